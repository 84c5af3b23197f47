"""After `git branch -m`, a thread is still its branch's."""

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
