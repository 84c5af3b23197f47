"""Every pull announces, and the hook that hears it stays out of the way."""

import json

import pytest
from world import HEADLINE

LISTENER = ".git/hooks/reference-transaction"
SETUPS = {"in-repo": (), "side": ("--side",), "home": ("--home", "~/notes")}


def leave_on_a_branch(clone, name):
    clone.git("switch", "-q", "-c", name, "main")
    clone.save(name, task=f"Work on {name}")
    clone.git("push", "-q", "-u", "origin", name)


def traced(clone, *arguments):
    """Run git. Returns its stderr, and the command line of each git process and of each child of one."""
    log = clone.machine.write("trace", "")
    said = clone.git(*arguments, env={"GIT_TRACE2_EVENT": str(log)}).stderr
    events = map(json.loads, log.read_text().splitlines())
    return said, [(event["event"], " ".join(event["argv"])) for event in events if "argv" in event]


def connections(commands):
    return sum(kind == "start" and "upload-pack" in words for kind, words in commands)


def python_starts(clone):
    return clone.read(".git/hyphae/firings").count("\n") if (clone.path / ".git/hyphae/firings").exists() else 0


def add_branches(remote, prefix, count):
    tip = remote.rev("main")
    remote.git("update-ref", "--stdin", stdin="".join(f"create refs/heads/{prefix}{n} {tip}\n" for n in range(count)))


@pytest.mark.slow
@pytest.mark.git_version
@pytest.mark.parametrize("setup", SETUPS)
def test_a_pull_that_is_up_to_date_announces_once(world, origin, setup):
    notes, clones = world.remote("notes"), []
    for machine in map(world.machine, ("desk", "laptop")):
        if setup == "home":
            machine.clone(notes, init=None)
        clones.append(machine.clone(origin, init=SETUPS[setup]))
    desk, laptop = clones

    leave_on_a_branch(desk, "plain")
    assert "hyphae]" not in laptop.git("fetch").stderr  # as an editor does in the background
    pulled = laptop.git("pull")
    assert "Already up" in pulled.stdout and "hyphae]" not in pulled.stdout
    assert pulled.stderr.count(HEADLINE.format(1)) == 1 and "Work on plain" in pulled.stderr

    leave_on_a_branch(desk, "named")
    laptop.commit()  # with this, a pull that rebases moves REBASE_HEAD alone
    assert "Work on named" in laptop.git("pull", "--rebase", "origin", "main").stderr
    assert not laptop.rev("origin/named")

    laptop.git("pull")
    starts = python_starts(laptop)
    for words, extra in (((), setup == "home"), (("origin", "main"), True)):
        said, commands = traced(laptop, "pull", *words)
        assert "hyphae]" not in said and connections(commands) == 1 + extra
    assert python_starts(laptop) == starts


@pytest.mark.slow
def test_a_pull_that_ends_without_a_hook_is_announced_next(work, personal):
    work.commit("README.md", "theirs\n")
    work.save("first", task="t")
    work.git("push")
    personal.commit("README.md", "mine\n")
    assert "hyphae]" not in personal.git("pull", code=1).stderr
    personal.git("add", "README.md")
    assert HEADLINE.format(1) in personal.git("commit", "--no-edit").stderr

    work.commit("README.md", "theirs again\n")
    work.save("second", task="t")
    work.git("push")
    personal.write("README.md", "uncommitted\n")
    personal.git("pull", code=None)
    assert "second" in personal.hyphae("repos", "list").stderr
    assert "second" not in personal.hyphae("repos", "list").stderr


@pytest.mark.git_version
def test_it_never_moves_and_hears_a_pull_of_many_branches(work, personal, origin):
    """A hook that vanishes just as another git starts it aborts that git's commit."""
    listener = personal.path / LISTENER
    before = listener.stat()
    add_branches(origin, "topic-", 40)
    leave_on_a_branch(work, "retry")
    assert personal.git("pull").stderr.count(HEADLINE.format(1)) == 1
    assert (listener.stat().st_ino, listener.stat().st_ctime_ns) == (before.st_ino, before.st_ctime_ns)


@pytest.mark.git_version
def test_a_revert_of_our_commit_is_answered_with_the_command_that_was_meant(work):
    work.commit("mine.txt")
    work.save("retry", task="t")
    work.git("push")
    warning = work.git("revert", "--no-edit", "HEAD").stderr
    assert warning.count("You reverted hyphae's commit") == 1
    assert "hyphae" not in work.run("sh", "-c", warning.rpartition(": ")[2]).stderr
    assert not (work.path / "mine.txt").exists() and work.capsule("retry")["task"] == "t"


def test_every_pull_false_takes_it_out_of_a_side_clone_only(work):
    work.git("config", "hyphae.everyPull", "false")
    work.hyphae("list")
    assert (work.path / LISTENER).exists()
    work.hyphae("init", "--side")
    work.hyphae("list")
    assert not (work.path / LISTENER).exists()


@pytest.mark.git_version
def test_a_push_of_many_branches_carries_and_a_push_puts_it_back(work, origin):
    work.commit()
    work.git("update-ref", "--stdin", stdin="".join(f"create refs/heads/a{n} HEAD\n" for n in range(30)))
    work.save("retry", task="t")
    work.git("push", "--all")
    assert ".hyphae/active/retry.yaml" in origin.files("main")
    (work.path / LISTENER).unlink()
    work.git("push")
    assert (work.path / LISTENER).exists()


def test_a_linked_work_tree_hears_and_the_switches_silence_it(work, personal):
    tree = personal.work_tree("side")
    tree.git("branch", "-q", "-u", "origin/main")
    leave_on_a_branch(work, "retry")
    assert "hyphae]" not in tree.git("pull", env={"HYPHAE_SKIP": "1"}).stderr
    assert "hyphae]" not in tree.git("-c", "hyphae.enabled=false", "pull").stderr
    assert HEADLINE.format(1) in tree.git("pull", env={"HYPHAE_SKIP": "False"}).stderr


def test_a_fetch_that_fails_leaves_the_pull_alone(work, origin):
    work.git("remote", "add", "mirror", origin.url)
    work.git("remote", "set-url", "origin", work.machine.path / "gone.git")
    pulled = work.git("pull", "mirror", "main")
    assert "Could not fetch your other machines' news from origin" in pulled.stderr


def test_unreadable_capsules_are_counted_on_a_pull(world, work, origin):
    colleague = world.host.clone(origin, init=None)
    for number in range(60):
        colleague.write(f".hyphae/active/broken-{number}.yaml", b"task: \0")
    colleague.git("add", "-A")
    colleague.git("commit", "-qm", "Break them")
    colleague.git("push", "-q")
    lines = work.git("pull", "-q").stderr.splitlines()
    assert len(lines) == 4 and "57 more files cannot be read" in lines[-1]


def test_lines_that_another_tool_adds_keep_their_stdin_and_their_veto(work, origin):
    listener = work.path / LISTENER
    text = listener.read_text() + 'cat >> .git/moved; test "$1" != prepared || test ! -e .git/refuse\n'
    listener.write_text(text)
    add_branches(origin, "topic-", 12)
    work.git("fetch")
    assert work.read(".git/moved").count("refs/remotes/origin/topic-9\n") >= 2
    work.save("retry", task="t")
    work.git("push")
    assert ".hyphae/active/retry.yaml" in origin.files("main")
    work.hyphae("uninstall")
    work.write(".git/refuse", "")
    work.git("branch", "refused", code=128)
    assert listener.read_text() == text


@pytest.mark.slow
@pytest.mark.git_version
def test_a_pull_that_rebases_announces_once_it_is_back_on_the_branch(personal, work):
    personal.save("there", task="Work on it")
    personal.git("push", "-q")
    work.commit("mine.txt")
    assert "Run: git hyphae germinate there" in work.git("pull", "--rebase", "origin", "main").stderr

    leave_on_a_branch(personal, "later")
    assert "Work on later" in work.git("pull", "--rebase=merges").stderr


@pytest.mark.slow
def test_a_pull_that_handed_over_changes_stop_names_arrive(personal, work):
    work.git("config", "hyphae.code", "true")
    work.write("README.md", "half done\n")
    work.hyphae("leave")
    personal.hyphae("arrive")
    personal.git("commit", "-qam", "Finish it")
    personal.git("push", "-q")
    assert "Run: git hyphae arrive" in work.git("pull", code=1).stderr
