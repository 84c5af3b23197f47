"""The command that sends a branch's commits must never undo a rewrite or skip a review."""

import pytest


def follow_the_advice(clone):
    [stay] = [item for item in clone.json("status")["stays"] if item["kind"] == "unpushed"]
    clone.run("sh", "-c", stay["command"])


@pytest.mark.slow
@pytest.mark.git_version
@pytest.mark.parametrize("has_fetched", [True, False])
def test_a_commit_that_the_remote_dropped_is_not_pushed_again(work, personal, origin, has_fetched):
    work.commit("leaked.txt")
    work.git("push", "-q")
    personal.git("pull", "-q")
    work.git("reset", "-q", "--hard", "HEAD~")
    work.git("push", "-q", "--force")
    if has_fetched:
        personal.git("fetch", "-q")
        follow_the_advice(personal)
    else:
        personal.commit("mine.txt")
        [stay] = [item for item in personal.json("status")["stays"] if item["kind"] == "unpushed"]
        assert "would bring them back" in stay["remedy"]
        personal.run("sh", "-c", stay["command"], code=1)  # sync names the rebase
    assert "leaked.txt" not in origin.files("main")


def test_an_amended_commit_replaces_the_pushed_one(work, origin):
    work.commit("leaked.txt")
    work.git("push", "-q")
    work.git("mv", "leaked.txt", "fine.txt")
    work.git("commit", "-q", "--amend", "--no-edit")
    follow_the_advice(work)
    assert origin.rev("main") == work.rev() and "leaked.txt" not in origin.files("main")


def test_in_a_review_set_up_the_commit_goes_for_review(work, origin):
    before = origin.rev("main")
    work.git("config", "remote.origin.push", "HEAD:refs/for/main")
    commit = work.commit()
    follow_the_advice(work)
    assert (origin.rev("main"), origin.rev("refs/for/main")) == (before, commit)


@pytest.mark.slow
def test_commits_that_this_clone_has_too_are_not_said_to_be_only_elsewhere(world, origin):
    desk, laptop = (world.machine(name).clone(origin, init=["--code"]) for name in ("desk", "laptop"))
    desk.git("switch", "-q", "-c", "export")
    desk.commit()
    desk.hyphae("leave")
    laptop.hyphae("arrive")
    laptop.git("switch", "-q", "main")
    laptop.hyphae("leave")
    assert [machine["only_there"] for machine in desk.json("status")["machines"][1:]] == [[]]
