"""What an arrival leaves for later: hints that work, files that travel back, and a word on what went."""

import os
import shlex

import pytest
from support.handover import arrive, clone_fixture, everything, leave
from world import Clone

from hyphae.work import snapshot

desk, laptop, mini = clone_fixture("desk"), clone_fixture("laptop"), clone_fixture("mini")


def hints(clone):
    return [row["command"] for row in clone.json("status")["waiting"]]


@pytest.mark.slow
def test_work_for_a_branch_with_its_own_work_tree_arrives_there_and_stops_waiting(desk, laptop):
    there = desk.work_tree("w2")
    there.write("w.txt", "one\n")
    there.save("w2", task="In a work tree")
    leave(there)
    leave(desk)
    path = arrive(laptop, everywhere=True)["results"][0]["path"]
    here = Clone(laptop.machine.path / path.removeprefix("~/"), laptop.machine)
    status = laptop.json("status")
    assert status["waiting"] == [] and [row["branch"] for row in status["machines"]] == ["main", "main"]
    arrive(laptop, status="empty")

    there.write("w.txt", "two\n")
    leave(there)
    arrive(laptop, status="blocked", set_aside=True)
    (hint,) = hints(laptop)
    assert f"cd {path}" in laptop.in_process(*shlex.split(hint)[2:]).stdout
    assert (here.read("w.txt"), laptop.out("branch", "--show-current")) == ("two\n", "main")
    arrive(laptop, status="undone", undo=True)
    assert here.read("w.txt") == "one\n"
    assert laptop.json("continue", "cursor")["folder"] == str(here.path) and here.read("w.txt") == "two\n"


@pytest.mark.slow
def test_a_carried_file_travels_back_until_its_pattern_is_removed_here(desk, laptop):
    desk.commit(".gitignore", ".env*\ncerts/\n")
    desk.write(".env", "one\n")
    desk.in_process("carry", ".env", "certs")
    desk.git("config", "--global", "hyphae.carry", "*")
    leave(desk)
    before = everything(laptop)
    assert arrive(laptop)["carry"] == [".env"]
    arrive(laptop, status="undone", undo=True)
    assert everything(laptop) == before
    arrive(laptop)
    laptop.write(".env", "two\n")
    leave(laptop)
    arrive(desk)
    assert desk.read(".env") == "two\n"

    laptop.in_process("carry", "--remove", ".env")
    desk.write(".env", "three\n")
    desk.write(".env.local", "new\n")
    desk.in_process("carry", ".env*")
    leave(desk)
    assert arrive(laptop)["carried"] == [".env", ".env.local"]
    assert laptop.json("carry")["patterns"] == []


@pytest.mark.slow
def test_an_uncommitted_file_that_goes_is_named_with_the_way_back(desk, laptop):
    desk.git("switch", "-qc", "f")
    desk.commit("old.txt")
    for name in ("n.txt", "kept.txt"):
        desk.write(name, "mine\n")
    leave(desk)
    arrive(laptop)
    laptop.git("clean", "-fq", "n.txt")
    laptop.git("rm", "-q", "old.txt")
    leave(laptop)
    assert arrive(desk, dry_run=True)["removed"] == ["n.txt"]
    assert "uncommitted here: n.txt. The way back: git hyphae arrive --undo" in arrive(desk)["message"]
    arrive(desk, status="undone", undo=True)
    assert desk.read("n.txt") == "mine\n"


@pytest.mark.slow
def test_reading_a_thread_leaves_its_branch_to_arrive_once(desk, laptop):
    desk.git("switch", "-qc", "plan")
    desk.save("plan", task="Only a plan")
    leave(desk)
    laptop.in_process("resume", "plan")
    assert arrive(laptop)["branch"] == "plan"
    laptop.git("switch", "-q", "main")
    laptop.git("branch", "-qD", "plan")
    arrive(laptop, status="empty")


@pytest.mark.slow
def test_a_rescue_branch_waits_only_while_its_stop_lasts_or_once_it_was_worked_on(desk, laptop, mini):
    desk.git("switch", "-qc", "other")
    desk.commit("a.py", "theirs\n")
    desk.git("switch", "-qc", "feat", "main")
    desk.commit("a.py", "ours\n")
    desk.git("rebase", "other", code=1)
    leave(desk)
    assert arrive(laptop, "feat")["rescue_branch"] == "feat-rescue"
    leave(laptop)
    assert "git hyphae arrive feat-rescue" in hints(mini)
    desk.git("rebase", "--abort")
    leave(desk)
    assert "git hyphae arrive feat-rescue" not in hints(mini)
    laptop.git("switch", "-q", "feat-rescue")
    laptop.commit("a.py", "resolved\n")
    laptop.git("switch", "-q", "feat")
    leave(laptop)
    assert "git hyphae arrive feat-rescue" in hints(mini)


@pytest.mark.parametrize(("owner", "step"), [(snapshot, "files_of"), (snapshot.Snapshot, "commit_files")])
def test_a_file_that_goes_during_a_send_does_not_stay_behind(desk, laptop, monkeypatch, owner, step):
    for name in ("u.py", "README.md", "kept.txt"):
        desk.write(name, "edited\n")
    original = getattr(owner, step)

    def after_deleting(*arguments):
        for name in {"u.py", "README.md"}.intersection(os.listdir(desk.path)):
            (desk.path / name).unlink()
        return original(*arguments)

    monkeypatch.setattr(owner, step, after_deleting)
    assert "unreadable_file" not in [item["kind"] for item in leave(desk, status=None)["stays"]]
    arrive(laptop)
    assert laptop.status() == desk.status()
