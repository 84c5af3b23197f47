"""Three machines hold the same work and all send it. `status` and `arrive` agree on what is news."""

import pytest
from support.handover import act, arrive, clone_fixture, clone_with_code, leave, standing

from hyphae.handoff.status import status

desk, laptop, mini = clone_fixture("desk"), clone_fixture("laptop"), clone_fixture("mini")


def waiting(clone):
    return [(row["branch"], row["machine"]) for row in act(clone, status)["waiting"]]


def spread(source, *others):
    leave(source, status=None)
    for clone in others:
        arrive(clone, everywhere=True)
        leave(clone)


def assert_no_news(*clones):
    for clone in clones:
        assert waiting(clone) == []
        arrive(clone, everywhere=True, status="empty")


def test_an_identical_or_older_copy_is_no_news(world, origin, desk, laptop, mini):
    desk.write("README.md", "begun\n")
    desk.git("worktree", "add", "-q", "-b", "beside", "../beside")
    desk.write("../beside/beside.py", "begun\n")
    spread(desk, laptop, mini)
    assert_no_news(desk, laptop, mini)
    arrive(desk, status="empty")

    desk.write("later.py", "later\n")
    leave(desk)
    assert waiting(desk) == [] and waiting(laptop) == [("main", "desk")]
    assert arrive(laptop)["also_waiting"] == []
    leave(laptop)
    assert_no_news(desk, laptop)
    cloud = clone_with_code(world, origin, "cloud")
    assert [its["branch"] for its in arrive(cloud, everywhere=True)["results"]] == ["main", "beside"]
    assert standing(cloud) == standing(desk)


def test_going_back_to_an_earlier_state_is_news(desk, laptop, mini):
    desk.write("README.md", "first\n")
    spread(desk, laptop)
    laptop.write("README.md", "second\n")
    spread(laptop, desk)
    laptop.write("README.md", "first\n")
    spread(laptop, mini)
    arrive(desk)
    assert desk.read("README.md") == "first\n"


def test_what_was_deleted_here_comes_back_only_by_name(desk, laptop, mini):
    desk.git("worktree", "add", "-q", "-b", "beside", "../beside")
    desk.write("../beside/beside.py", "begun\n")
    desk.git("switch", "-q", "-c", "side")
    side = desk.commit()
    desk.git("switch", "-q", "main")
    desk.write("README.md", "begun\n")
    spread(desk, laptop, mini)
    laptop.git("worktree", "remove", "--force", "../beside")
    laptop.git("branch", "-qD", "side", "beside")
    laptop.git("reset", "-q", "--hard")
    leave(laptop)
    assert_no_news(laptop)
    assert arrive(laptop, "main")["restored"] == ["README.md"]
    laptop.git("reset", "-q", "--hard")
    arrive(laptop, "side")
    assert laptop.rev() == side


def test_a_rescue_branch_that_was_deleted_stays_deleted(desk, laptop, mini):
    desk.git("switch", "-q", "-c", "feat")
    desk.commit("README.md", "feat\n")
    desk.git("switch", "-q", "main")
    desk.commit("README.md", "main\n")
    desk.git("push", "-q")
    desk.git("rebase", "main", "feat", code=1)
    leave(desk, status=None)
    hint = arrive(laptop, "feat")["message"].rpartition(": ")[2]
    arrive(mini, "feat")
    leave(mini)
    laptop.run("sh", "-c", hint)
    leave(laptop)
    assert mini.rev("feat-rescue") and not laptop.rev("feat-rescue")
    assert waiting(laptop) == waiting(desk) == []


@pytest.mark.parametrize("began_here", [True, False])
def test_files_that_gave_way_to_another_branch_wait_again(desk, laptop, mini, began_here):
    first, second = (desk, mini) if began_here else (mini, desk)
    first.write("README.md", "begun\n")
    spread(first, second, laptop)
    laptop.git("worktree", "add", "-q", "-b", "other", "../other")
    laptop.write("../other/other.py", "new\n")
    leave(laptop)
    arrive(desk, "other")
    leave(desk)
    assert desk.read("README.md") != "begun\n" and [branch for branch, _ in waiting(desk)] == ["main"]
