"""A rewritten history is never merged, and a tracking ref moves only for a branch that was taken in."""

import shlex

import pytest
from support.repos import picture

from hyphae.api import Hyphae


def run(clone, action="sync", *arguments, **options):
    """The outcome for the clone's own repo."""
    with clone.inside():
        return getattr(Hyphae(), action)(*arguments, **options)["results"][0]


def follow_advice(clone, outcome):
    clone.run(*shlex.split(outcome["message"].rpartition(": ")[2]))


def drop_the_leak(clone):
    clone.git("rm", "-q", "leak.txt")
    clone.git("commit", "-q", "--amend", "--allow-empty", "--no-edit")


@pytest.fixture
def other(world, origin):
    """A clone without hyphae that has pushed a file by mistake."""
    clone = world.host.clone(origin, init=None)
    clone.commit("leak.txt")
    clone.git("push", "-q")
    return clone


@pytest.fixture
def mine(world, origin, other):
    """Cloned after the mistake, so its tracking ref has no reflog."""
    clone = world.machine("work").clone(origin)
    clone.git("config", "--global", "--unset", "pull.rebase")
    return clone


@pytest.mark.git_version
@pytest.mark.parametrize("fetched", [False, True])
def test_with_no_commit_of_its_own_the_branch_follows(mine, other, origin, fetched):
    drop_the_leak(other)
    other.git("push", "-qf")
    if fetched:
        mine.git("fetch", "-q")
        assert "follow the rewrite of origin/main" in run(mine, dry_run=True)["steps"]
    old = mine.rev()
    mine.write(".hyphae/active/retry.yaml", "task: Retry\n")
    mine.write("README.md", "edited\n")
    outcome = run(mine)
    assert outcome["status"] == "synced" and old[:12] in " ".join(outcome["steps"])
    assert (origin.rev("main^"), origin.files("main")) == (
        other.rev(),
        [".hyphae/.gitattributes", ".hyphae/active/retry.yaml", "README.md"],
    )
    assert mine.status() == " M README.md" and mine.rev() == mine.rev("origin/main")


@pytest.mark.git_version
def test_with_a_commit_of_its_own_it_stops_and_the_advice_works(mine, other, origin):
    other.git("push", "-qf", "origin", "HEAD^:main")  # a rewind, which a plain push would undo
    mine.commit("mine.txt")
    before = picture(mine), mine.rev("origin/main"), origin.rev("main")
    for outcome in (run(mine, "pull_repos", ["."]), run(mine)):
        assert outcome["status"] == "rewritten"
        assert (picture(mine), mine.rev("origin/main"), origin.rev("main")) == before
    follow_advice(mine, outcome)
    assert run(mine)["status"] == "synced" and origin.files("main") == ["README.md", "mine.txt"]


def test_a_merge_of_the_two_histories_is_not_pushed(mine, other, origin):
    drop_the_leak(other)
    other.git("push", "-qf")
    mine.commit("mine.txt")
    mine.git("pull", "-q", "--no-rebase", "--no-edit")
    outcome = run(mine)
    assert outcome["status"] == "rewritten"
    follow_advice(mine, outcome)
    assert run(mine)["status"] == "synced" and origin.files("main") == ["README.md", "mine.txt"]


def test_germinate_pull_follows_and_moves_no_other_tracking_ref(mine, other):
    drop_the_leak(other)
    other.git("push", "-qf", "origin", "main", "main:topic")
    mine.write("leak.txt", "edited\n")
    assert "leak.txt" in run(mine, "pull_repos", ["."])["message"] and mine.rev("origin/main") == mine.rev()
    mine.git("restore", "leak.txt")
    assert run(mine, "pull_repos", ["."])["status"] == "pulled"
    assert (mine.rev(), mine.rev("origin/main"), mine.rev("origin/topic")) == (other.rev(), other.rev(), "")


def test_an_amend_here_is_not_merged_and_the_lease_stays_armed(mine, other, origin):
    drop_the_leak(mine)
    outcome = run(mine)
    assert outcome["status"] == "rewritten" and outcome["message"].endswith("git push --force-with-lease")
    theirs = other.commit("theirs.txt")
    other.git("push", "-q")
    assert "force-with-lease" not in run(mine)["message"]
    mine.git("push", "--force-with-lease", code=1)
    assert origin.rev("main") == theirs


def test_commits_that_the_user_took_off_the_remote_stay_here(mine, origin):
    head = mine.rev()
    mine.git("push", "-qf", "origin", "HEAD^:main")
    assert run(mine)["status"] == "rewritten"
    assert (mine.rev(), origin.files("main")) == (head, ["README.md"])


def test_what_went_to_a_push_url_was_not_dropped_by_the_upstream(world, origin):
    fork, clone = world.remote("fork", empty=True), world.machine("work").clone(origin, init=None)
    clone.git("config", "remote.origin.pushurl", fork.url)
    head = clone.commit()
    clone.git("push", "-q")
    assert run(clone)["status"] == "synced" and clone.rev() == fork.rev("main") == head


@pytest.mark.slow
def test_a_home_does_not_send_back_a_thread_that_was_purged(world, origin):
    notes, machine = world.remote("notes"), world.machine("work")
    machine.clone(notes, init=None)
    project = machine.clone(origin, init=("--home", "~/notes"))
    project.save("private", task="t")
    project.git("push")
    purged = notes.rev("main")
    notes.git("update-ref", "refs/heads/main", "main^")
    project.save("retry", task="t")
    project.git("push")
    assert notes.files("main") == [".hyphae/active/retry.yaml", "README.md"]
    notes.git("merge-base", "--is-ancestor", purged, "main", code=1)


@pytest.mark.slow
def test_with_a_push_url_to_a_fork_sync_pushes_there_and_sees_a_rewrite_of_it(world, mine, other, origin):
    fork = world.remote("fork", empty=True)
    mine.git("config", "remote.origin.pushurl", fork.url)
    mine.hyphae("init")
    for name in ("one.txt", "two.txt"):
        mine.commit(name)
        assert run(mine)["status"] == "synced" and fork.rev("main") == mine.rev() != origin.rev("main")
    fork.git("update-ref", "refs/heads/main", "main~1")
    assert run(mine)["status"] == "rewritten" and "two.txt" not in fork.files("main")
