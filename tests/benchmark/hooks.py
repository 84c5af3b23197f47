"""What the hooks add to everyday git commands that bring no news."""

import itertools

from benchmark import stores
from benchmark.targets import pair
from benchmark.timing import Command
from world import git_version

COLUMNS = ("added to", "units", "at most")


def row(work, units, target=None):
    return work, f"{units:.1f}{' (missed)' * bool(target and units > target)}", f"{target:g}" if target else ""


def for_this_git(target):
    """From 2.54 on, git calls the listener about twice as often."""
    return target * (2 if git_version() >= (2, 54) else 1)


def added(bench, clones, *words, before=lambda clone: None):
    """The units that a git command takes longer in the first clone, which has hyphae, than in the second."""
    timers = [Command(clone, "git", *words, before=lambda clone=clone: before(clone)) for clone in clones]
    with_hooks, without = bench.units(*timers)
    return with_hooks - without


def commits_and_switches(bench):
    *clones, _ = pair(bench)
    for clone in clones:
        clone.git("switch", "-c", "other")
    yield row("a commit", added(bench, clones, "commit", "--allow-empty", "-m", "Empty"), for_this_git(1))
    yield row("a switch", added(bench, clones, "switch", "-"))


def fetches(bench):
    *clones, url = pair(bench)
    rounds = itertools.count()

    def move_200_branches(clone):
        commit = clone.out("--git-dir", url, "commit-tree", "main^{tree}", "-p", "main", "-m", f"Round {next(rounds)}")
        updates = "".join(f"update refs/heads/topic-{number} {commit}\n" for number in range(200))
        clone.git("--git-dir", url, "update-ref", "--stdin", stdin=updates)

    yield row("a fetch of 200 refs", added(bench, clones, "fetch", before=move_200_branches))


def rebases(bench):
    *clones, _ = pair(bench)
    for clone in clones:
        clone.git("switch", "-c", "long")
        for number in range(30):
            clone.commit(f"file-{number}")

    def move_main(clone):
        commit = clone.out("commit-tree", "main^{tree}", "-p", "main", "-m", "Onward")
        clone.git("update-ref", "refs/heads/main", commit)

    yield row("a rebase of 30 commits", added(bench, clones, "rebase", "main", before=move_main))


def pulls(bench):
    ours, plain, url = pair(bench)
    sender = bench.clone(url, "personal", init=None)

    def send_code(_):
        sender.commit()
        sender.git("push")

    target = for_this_git(2)
    yield row("a pull that is up to date", added(bench, (ours, plain), "pull"), target)
    yield row("a pull that brings only code", added(bench, (ours, plain), "pull", before=send_code), target)

    project = stores.filled(bench, {})
    project.machine.clone(bench.remote(), "notes", init=None)
    project.hyphae("init", "--home", "~/notes")
    for work, clone, words in (("that names its branch", ours, ("origin", "main")), ("with a home repo", project, ())):
        timers = Command(clone, "git", "pull", *words), Command(plain, "git", "pull", *words)
        with_hooks, without, fetch = bench.units(*timers, Command(plain, "git", "fetch"))
        yield row(f"a pull {work}, beyond one fetch", with_hooks - without - fetch)


CASES = [commits_and_switches, fetches, rebases, pulls]
