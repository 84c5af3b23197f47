"""After `git branch -m`, a thread is still its branch's."""

import time

import pytest
from support.threads import rows, save
from world import git_version

SET_UPS = {"in the repo": [], "side": ["--side"]}


def saved_then_renamed(clone):
    clone.git("switch", "-q", "-c", "wip")
    clone.commit()
    saved = save(clone, task="Survive a restart")
    clone.git("branch", "-m", "retries")
    return saved


@pytest.mark.slow
@pytest.mark.parametrize(
    ("set_up", "sending"),
    [
        ("in the repo", "push -u origin retries"),
        ("in the repo", "hyphae push -u origin retries"),
        ("side", "hyphae leave"),
    ],
)
def test_the_other_machine_gets_the_thread_on_the_new_name(world, origin, set_up, sending):
    work, personal = (
        world.machine(name).clone(origin, init=["--code", *SET_UPS[set_up]]) for name in ("work", "personal")
    )
    saved = saved_then_renamed(work)
    assert "'retry' follows wip to its new name" in work.git(*sending.split()).stderr
    arrived = personal.json("arrive")
    assert arrived["branch"] == "retries" and "Survive a restart" in arrived["brief"]
    assert rows(personal)["retry"]["timestamp"][:19] == saved["timestamp"][:19]


@pytest.mark.git_version
@pytest.mark.parametrize("options", [[], ["--ref-format=reftable"]], ids=["files", "reftable"])
def test_a_listing_and_a_nameless_save_know_the_new_name(world, origin, options):
    if options and git_version() < (2, 45):
        pytest.skip("this git has no reftable")
    work = world.machine("work").clone(origin, None, *options)
    saved_then_renamed(work)
    assert rows(work)["retry"]["branch"] == "retries" and "branch_gone" not in rows(work)["retry"]
    assert save(work, None, next_steps="Test it")["thread"] == "retry"
    assert work.capsule("retry")["branch"] == "retries"


def test_a_thread_stays_when_its_name_is_in_use_again_or_was_the_default_branch(work):
    save(work, "on-main", task="Plan")
    work.git("branch", "-m", "main", "wip")
    save(work, task="Survive a restart")
    work.git("branch", "-m", "retries")
    work.git("branch", "wip")
    work.hyphae("leave")
    assert (work.capsule("on-main")["branch"], work.capsule("retry")["branch"]) == ("main", "wip")


def test_a_thread_of_an_earlier_branch_of_that_name_stays(work):
    work.git("switch", "-q", "-c", "wip")
    work.commit()
    save(work, task="Given up")
    work.git("switch", "-q", "main")
    work.git("branch", "-D", "wip")
    later = {"GIT_COMMITTER_DATE": f"{int(time.time()) + 60} +0000"}
    work.git("switch", "-q", "-c", "wip", env=later)
    work.git("branch", "-m", "billing", env=later)
    work.hyphae("leave")
    assert (rows(work)["retry"]["branch"], rows(work)["retry"]["branch_gone"]) == ("wip", True)


@pytest.mark.parametrize("place", ["not checked out", "in a linked work tree"])
def test_a_branch_that_is_not_checked_out_here_is_followed_too(world, origin, personal, place):
    work = world.machine("work").clone(origin, init=["--code"])
    if place == "not checked out":
        saved_then_renamed(work)
        work.git("switch", "-q", "main")
    else:
        linked = work.work_tree("wip")
        linked.commit()
        save(linked, task="Survive a restart")
        linked.git("branch", "-m", "retries")
    work.hyphae("leave")
    arrived = personal.json("arrive", "retry")
    assert (arrived["branch"], arrived["commits"]) == ("retries", 1)
    assert (work.path / ".hyphae/active/retry.yaml").exists() == (place == "not checked out")


@pytest.mark.slow
def test_a_pushed_branch_arrives_by_its_former_name_and_no_file_changes(work, personal):
    work.git("switch", "-q", "-c", "wip")
    work.commit()
    save(work, task="Survive a restart")
    work.git("push", "-q", "-u", "origin", "wip")
    work.git("branch", "-m", "retries")
    work.hyphae("leave")
    assert work.status() == ""

    personal.git("pull", "-q")
    assert rows(personal)["retry"]["branch"] == "retries" and "branch_gone" not in rows(personal)["retry"]
    assert "Survive a restart" in personal.json("arrive")["brief"]
    assert (personal.out("branch", "--show-current"), personal.rev()) == ("retries", work.rev())
    assert personal.out("rev-parse", "--abbrev-ref", "@{upstream}") == "origin/wip"


@pytest.mark.slow
def test_after_a_renaming_elsewhere_the_former_name_neither_waits_nor_stays_behind(world, origin):
    desk, laptop = (world.machine(name).clone(origin, init=["--side", "--code"]) for name in ("desk", "laptop"))
    desk.git("switch", "-q", "-c", "wip")
    desk.commit()
    desk.write("README.md", "half done\n")
    desk.hyphae("leave")
    laptop.hyphae("arrive")
    laptop.git("branch", "-m", "retries")
    laptop.write("README.md", "nearly done\n")
    laptop.hyphae("leave")
    arrived = desk.json("arrive")
    assert (arrived["branch"], arrived["also_waiting"]) == ("retries", [])
    assert desk.json("leave")["stays"] == []
