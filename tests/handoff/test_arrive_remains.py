"""What one machine still has of work that is done with, and what lies beside a branch."""

import pytest
from support.handover import arrive, clone_fixture, leave

desk, laptop = clone_fixture("desk"), clone_fixture("laptop")


def test_a_branch_that_was_squash_merged_does_not_wait_until_it_goes_on(desk, laptop):
    desk.git("switch", "-qc", "fix")
    desk.commit("fix.py")
    tip = desk.commit("fix.py")
    desk.git("switch", "-q", "main")
    desk.git("merge", "-q", "--squash", "fix")
    desk.git("commit", "-qm", "Fix it (#1)")
    desk.git("push", "-q")
    assert leave(desk)["stays"] == []
    laptop.git("pull", "-q")
    arrive(laptop, status="empty", everywhere=True)
    assert "fix" not in laptop.in_process("status").stdout
    assert arrive(laptop, "fix")["branch"] == "fix" and laptop.rev() == tip

    desk.git("switch", "-q", "fix")
    later = desk.commit("more.py")
    desk.git("switch", "-q", "main")
    leave(desk)
    assert arrive(laptop)["branch"] == "fix" and laptop.rev() == later


@pytest.mark.slow
@pytest.mark.parametrize("place", ["free", "taken"])
def test_arrive_all_brings_the_carried_files_of_every_work_tree(desk, laptop, place):
    desk.commit(".gitignore", ".env\n")
    desk.git("push", "-q")
    linked = desk.work_tree("agent")
    linked.git("push", "-qu", "origin", "agent")
    desk.in_process("carry", ".env")
    if place == "taken":
        laptop.git("fetch", "-q")
        laptop.git("worktree", "add", "-q", "../elsewhere", "agent")
    there = "../elsewhere/.env" if place == "taken" else "../project-agent/.env"
    for port in ("1", "2"):
        desk.write(".env", f"PORT={port}\n")
        linked.write(".env", f"PORT={port}\n")
        leave(desk)
        arrive(laptop, everywhere=True)
        assert laptop.read(".env") == laptop.read(there) == f"PORT={port}\n"
    linked.write(".env", "PORT=3\n")
    leave(desk)
    arrive(laptop, everywhere=True)
    assert (laptop.read(".env"), laptop.read(there)) == ("PORT=2\n", "PORT=3\n")
    arrive(laptop, everywhere=True, status="empty")


def test_a_stash_that_was_dropped_elsewhere_stays_and_is_named_once(desk, laptop):
    desk.write("README.md", "stashed\n")
    desk.git("stash", "-qm", "An idea")
    leave(desk)
    arrive(laptop)
    laptop.git("stash", "drop", "-q")
    leave(laptop)
    assert "dropped on laptop" in desk.in_process("arrive").stderr and "An idea" in desk.out("stash", "list")
    assert "dropped" not in desk.in_process("arrive").stderr


def test_edits_that_the_other_machine_discarded_come_back_with_undo(desk, laptop):
    desk.write("README.md", "an attempt\n")
    leave(desk)
    arrive(laptop)
    laptop.git("checkout", "-q", ".")
    leave(laptop)
    assert "set_aside" not in arrive(desk) and desk.status() == ""
    arrive(desk, undo=True, status="undone")
    assert desk.read("README.md") == "an attempt\n"
