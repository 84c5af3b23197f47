""" "Nothing stays behind" is true whenever it is said."""

import pytest
from support.handover import arrive, clone_fixture, leave

from hyphae.machine import repo_state, what_stays

desk, laptop = clone_fixture("desk"), clone_fixture("laptop")


def staying(clone):
    """As `status` sees it."""
    return {stay["kind"]: stay for stay in clone.json("status", "--no-fetch")["stays"] if stay["kind"] != "state"}


def follow(clone, stay):
    clone.run("sh", "-c", stay["command"])


def test_all_kinds_of_work_stay_until_they_are_sent_and_again_once_they_change(desk, monkeypatch):
    for module in (repo_state, what_stays):
        monkeypatch.setattr(module, "MOST_BRANCHES", 1)
    for branch in ("one", "two"):
        desk.git("switch", "-qc", branch, "main")
        desk.commit()
    desk.git("switch", "-q", "main")
    desk.write("README.md", "stashed\n")
    desk.git("stash", "-q")
    desk.git("worktree", "add", "-q", "--detach", ".claude/worktrees/x")
    desk.write(".claude/worktrees/x/agent.py", "1\n")
    desk.git("-C", ".claude/worktrees/x", "commit", "-q", "--allow-empty", "-m", "On no branch")
    before = staying(desk)
    assert set(before) == {"unpushed", "stash", "uncommitted"} and before["uncommitted"]["files"] == ["agent.py"]
    assert leave(desk, dry_run=True)["stays"] == [] and staying(desk) == before
    follow(desk, before["stash"])
    assert staying(desk) == {}

    desk.git("branch", "-f", "two", desk.out("commit-tree", "-p", "two", "-m", "More", "two^{tree}"))
    desk.write(".claude/worktrees/x/agent.py", "2\n")
    after = staying(desk)
    assert set(after) == {"unpushed", "uncommitted"} and after["unpushed"]["branch"] == "two"
    assert "Nothing stays behind" in desk.in_process("leave").stdout


def test_an_ignored_file_that_a_thread_names_stays_until_it_is_carried(desk):
    desk.commit(".gitignore", "data/\n")
    desk.write("data/seed.sql", "1\n")
    desk.save("seed", task="Load the seed", relevant_files="README.md, data/seed.sql")
    [stay] = leave(desk)["stays"]
    assert (stay["kind"], stay["files"]) == ("ignored", ["data/seed.sql"])
    follow(desk, stay)
    assert staying(desk)["uncommitted"]["files"] == ["data/seed.sql"]
    left = leave(desk)
    assert "1 carried file" in left["sent"] and left["stays"] == []
    desk.write("data/seed.sql", "2\n")
    assert staying(desk)["uncommitted"]["files"] == ["data/seed.sql"]


@pytest.mark.git_version
def test_a_submodules_commit_stays_until_it_is_pushed_there(world, desk):
    desk.git("submodule", "add", "-q", world.remote("lib").url, "lib")
    desk.git("commit", "-qm", "Add lib")
    assert leave(desk)["stays"] == []
    desk.git("-C", "lib", "commit", "-q", "--allow-empty", "-m", "Only here")
    desk.git("commit", "-qam", "Move the pointer")
    for _ in ("in the parcel", "pushed"):
        [stay] = leave(desk, "partial")["stays"]
        assert (stay["kind"], stay["files"]) == ("submodule_commit", ["lib"])
        desk.git("push", "-q")
    desk.git("config", "hyphae.code", "false")
    assert leave(desk)["stays"] == [stay]
    desk.run("sh", "-c", stay["remedy"].partition(": ")[2])
    assert leave(desk)["stays"] == []


def test_an_ignored_env_file_is_named_once_and_a_commit_on_two_branches_counts_once(desk):
    desk.commit(".gitignore", ".env\n")
    desk.git("branch", "twin")
    desk.write(".env", "PORT=1\n")
    left = desk.in_process("leave")
    assert "git hyphae carry .env" in left.stderr and ": 1 unpushed commit." in left.stdout
    assert "carry" not in desk.in_process("leave").stderr


@pytest.mark.git_version
@pytest.mark.parametrize("flag", ["--skip-worktree", "--assume-unchanged"])
def test_an_edit_that_git_was_told_to_overlook_is_named_until_it_is_shown(desk, flag):
    desk.commit("untouched.cfg")
    linked = desk.work_tree("linked")
    for tree in (desk, linked):
        tree.git("update-index", flag, "README.md", "untouched.cfg")
        tree.write("README.md", "only here\n")
    found = leave(desk)["stays"]
    assert [(stay["kind"], stay["files"]) for stay in found] == [("hidden", ["README.md"])] * 2
    for stay in found:
        follow(desk, stay)
    left = leave(desk)
    assert left["stays"] == [] and "2 uncommitted files" in left["sent"]


@pytest.mark.git_version
def test_untracked_files_that_git_status_hides_are_named_unless_they_travel(desk, laptop):
    laptop.write("tools/arrived.sh", "1\n")
    leave(laptop)
    desk.git("config", "status.showUntrackedFiles", "no")
    arrive(desk)
    desk.git("worktree", "add", "-q", "--detach", ".claude/worktrees/x")
    assert leave(desk)["stays"] == []
    desk.write("tools/new.sh", "2\n")
    desk.write("Documents/private.pdf", "3\n")
    assert staying(desk)["hidden"]["files"] == ["Documents/", "tools/new.sh"]


def test_changes_in_a_submodule_that_git_status_passes_over_are_named(world, desk):
    desk.git("submodule", "add", "-q", world.remote("lib").url, "lib")
    desk.git("config", "submodule.lib.ignore", "dirty")
    assert leave(desk)["stays"] == []
    desk.write("lib/README.md", "only here\n")
    assert [(stay["kind"], stay["files"]) for stay in leave(desk)["stays"]] == [("hidden", ["lib"])]
