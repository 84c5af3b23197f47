"""The hand-over in a large repo, and what many hand-overs leave on the remote."""

import os

from benchmark.handover import Pair
from benchmark.timing import Command
from world import Remote

COLUMNS = ("hand-over", "measured")
RUNS = 5
HAND_OVERS = 1000


def many_files(bench):
    pair = Pair(bench, files=50_000)
    timers = {"`leave`": pair.leave(), "`arrive`": pair.arrive(), "`git status`": Command(pair.desk, "git", "status")}
    for work, units in zip(timers, bench.units(*timers.values(), runs=RUNS), strict=True):
        yield f"{work}, 50,000 files, 20 of them changed", f"{units:.0f} units"


def growth(bench):
    """Two machines take turns: each changes 20 files and leaves, and the other arrives."""
    pair = Pair(bench)
    remote = Remote(pair.desk.out("remote", "get-url", "origin"), pair.desk.env)

    def kibibytes():
        remote.git("gc", "-q", "--prune=now")
        return sum(path.stat().st_size for path in (remote.path / "objects/pack").glob("*.pack")) / 1024

    before, here, there = kibibytes(), pair.desk, pair.laptop
    for _ in range(HAND_OVERS):
        pair.edit(here)
        here.hyphae("leave")
        there.hyphae("arrive")
        here, there = there, here
    yield f"the remote's growth after {HAND_OVERS:,} hand-overs and a gc", f"{kibibytes() - before:.0f} KiB"


def many_branches(bench):
    for work_trees, branches in ((3, 10), (30, 100)):
        pair = Pair(bench)
        for number in range(branches):
            pair.desk.git("switch", "-q", "-c", f"idea-{number}", "main")
            pair.desk.commit()
        pair.desk.git("switch", "-q", "feature")
        for number in range(work_trees):
            pair.desk.work_tree(f"agent-{number}").write("draft.txt", f"{number}\n")
        leave = Command(pair.desk, "git", "hyphae", "leave", before=pair.edit, expect="Nothing stays behind")
        (units,) = bench.units(leave, runs=RUNS)
        yield (
            f"`leave`, {work_trees} work trees and {branches} branches",
            f"{units:.0f} units, {leave.megabytes():.0f} MB",
        )

        def leave_everywhere(desk=pair.desk):
            for tree in desk.path.parent.glob(f"{desk.path.name}-agent-*"):
                (tree / "draft.txt").write_text(os.urandom(8).hex())
            desk.hyphae("leave")

        arrive = Command(pair.laptop, "git", "hyphae", "arrive", "--all", before=leave_everywhere, expect="agent-0")
        (units,) = bench.units(arrive, runs=RUNS)
        yield (
            f"`arrive --all`, {work_trees} changed work trees and {branches} branches",
            f"{units:.0f} units, {arrive.megabytes():.0f} MB",
        )


def untouched_files(bench):
    plain, heavy, crowded = Pair(bench), Pair(bench), Pair(bench)
    for number in range(100):
        heavy.desk.write(f"data/{number}.bin", os.urandom(100_000))
    for number in range(20_000):
        crowded.desk.write(f"node_modules/p{number % 500}/{number}.js", "")
    timers = {
        "nothing else": plain.leave(),
        "10 MB of untouched new files": Command(heavy.desk, "git", "hyphae", "leave", before=heavy.edit, expect="Sent"),
        "an untracked folder of 20,000 files": Command(
            crowded.desk, "sh", "-c", "! git hyphae leave", before=crowded.edit, expect="node_modules/"
        ),
    }
    for beside, units in zip(timers, bench.units(*timers.values(), runs=RUNS), strict=True):
        yield f"`leave`, 20 changed files beside {beside}", f"{units:.0f} units"


def ten_repos(bench):
    machine = bench.machine("desk")
    clones = [machine.clone(bench.remote(), init=["--code"]) for _ in range(10)]

    def edit():
        for clone in clones:
            clone.write("README.md", os.urandom(8).hex())

    one = Command(clones[0], "git", "hyphae", "leave", before=edit, expect="Sent")
    every = Command(machine, "git", "hyphae", "leave", before=edit, expect="Safe to close the lid")
    plain = bench.clone(init=None)
    alone, together, push = bench.units(one, every, Command(plain, "git", "push", before=plain.commit), runs=RUNS)
    yield "`leave --all`, ten repos, beyond the pushes", f"{(together - 10 * push) / (alone - push):.1f} times one"


CASES = [many_files, many_branches, untouched_files, ten_repos, growth]
