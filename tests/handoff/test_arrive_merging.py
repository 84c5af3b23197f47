"""Two machines' edits come together, and work trees, branches, stashes and carried files arrive."""

import os
import shutil

import pytest
from support.handover import act, arrive, clone_fixture, clone_with_code, everything, follow, leave, standing, stays
from world import Clone

from hyphae.errors import HyphaeError
from hyphae.handoff.arrive import arrive as arrive_in
from hyphae.handoff.status import status as status_of

pytestmark = pytest.mark.git_version
desk, laptop = clone_fixture("desk"), clone_fixture("laptop")
LINES = "".join(f"line {number}\n" for number in range(20))


def edit(clone, name, old, new):
    clone.write(name, clone.read(name).replace(old, new))


@pytest.fixture
def begun(desk, laptop):
    """Both have an unpushed commit, an edit to its file and two new files."""
    desk.git("switch", "-q", "-c", "feature")
    desk.commit("queue.py", LINES)
    edit(desk, "queue.py", "line 10\n", "begun\n")
    desk.write("new.py", LINES)
    desk.write("scratch.py", "to be deleted\n")
    leave(desk)
    arrive(laptop)


@pytest.mark.usefixtures("begun")
def test_edits_are_merged_from_the_state_that_both_began_at(desk, laptop):
    edit(desk, "new.py", "line 1\n", "desk\n")
    desk.write("desk.py", "desk\n")
    desk.git("add", "desk.py")
    leave(desk)  # so the common state is no longer the one that the desk last sent
    edit(laptop, "new.py", "line 18\n", "laptop\n")
    edit(laptop, "queue.py", "begun", "finished")
    (laptop.path / "scratch.py").unlink()
    leave(laptop)
    before = everything(desk)
    result = arrive(desk)
    assert result["merged"] == {"here": ["desk.py"], "there": ["queue.py", "scratch.py"], "both": ["new.py"]}
    assert "From here: desk.py. From laptop: queue.py, scratch.py. From both: new.py." in result["message"]
    assert "set_aside" not in result and desk.status() == "A  desk.py\n M queue.py\n?? new.py"
    assert desk.read("new.py") == LINES.replace("line 1\n", "desk\n").replace("line 18", "laptop")
    arrive(desk, undo=True, status="undone")
    assert everything(desk) == before

    arrive(desk)
    leave(desk)
    assert "merged" not in arrive(laptop) and standing(laptop) == standing(desk)


@pytest.mark.usefixtures("begun")
def test_commits_on_one_side_and_a_rename_on_the_other_merge_unasked(desk, laptop):
    edit(desk, "queue.py", "line 1\n", "desk\n")
    desk.git("commit", "-q", "-am", "Go on")
    head = desk.rev()
    laptop.git("mv", "queue.py", "jobs.py")
    leave(laptop)
    arrive(desk)
    assert desk.rev() == head and not (desk.path / "queue.py").exists()
    assert "desk\n" in desk.read("jobs.py") and "begun\n" in desk.read("jobs.py")


@pytest.mark.usefixtures("begun")
def test_edits_that_overlap_are_blocked_shown_and_merged_with_markers(desk, laptop):
    edit(desk, "queue.py", "begun", "by the desk")
    edit(laptop, "queue.py", "begun", "by the laptop")
    laptop.write("laptop.py", "new\n")
    leave(laptop)
    before = everything(desk)
    result = arrive(desk, status="blocked")
    shown = follow(desk, result, "--diff").stdout
    assert "-begun\n+by the laptop\n" in shown and "--diff" not in shown and everything(desk) == before
    assert "Conflicts in queue.py" in follow(desk, result, "--merge", code=1).stdout
    assert "<<<<<<< desk\nby the desk\n=======\nby the laptop\n>>>>>>> laptop\n" in desk.read("queue.py")
    assert "UU queue.py" in desk.status() and desk.read("laptop.py") == "new\n"
    arrive(desk, undo=True, status="undone")
    assert everything(desk) == before

    assert arrive(desk, merge=True, status="conflict")["conflicts"] == ["queue.py"]
    desk.write("queue.py", "settled\n")
    desk.git("add", "queue.py")
    leave(desk)
    arrive(laptop)
    assert standing(laptop) == standing(desk)


@pytest.mark.usefixtures("begun")
@pytest.mark.parametrize("file", ["other.py", "same.py"])
def test_commits_on_both_sides_take_a_merge(desk, laptop, file):
    ours, theirs = desk.commit("same.py", "desk\n"), laptop.commit(file, "laptop\n")
    leave(laptop)
    before = everything(desk)
    assert arrive(desk, status="blocked")["in_the_way"][0]["names"] == [ours] and everything(desk) == before
    status = "conflict" if file == "same.py" else "arrived"
    arrive(desk, merge=True, status=status)
    arrive(desk, undo=True, status="undone")
    assert everything(desk) == before and not desk.rev("MERGE_HEAD")
    arrive(desk, merge=True, status=status)
    if status == "conflict":
        desk.git("merge", "--abort")
        leave(desk)  # the laptop's commit was not taken over after all
        assert arrive(laptop, status="blocked")["in_the_way"][0]["names"] == [theirs]
        arrive(desk, merge=True, status=status)
        desk.write(file, "both\n")
        desk.git("add", file)
        desk.git("commit", "-q", "--no-edit")
    assert desk.out("log", "-1", "--format=%P") == f"{ours} {theirs}" and "begun" in desk.read("queue.py")
    leave(desk)
    arrive(laptop)
    assert standing(laptop) == standing(desk)


@pytest.mark.usefixtures("begun")
def test_work_that_was_stashed_here_arrives_whole_again(desk, laptop):
    desk.git("stash", "-q")
    laptop.write("laptop.py", "new\n")
    leave(laptop)
    arrive(desk)
    assert standing(desk) == standing(laptop)


@pytest.mark.usefixtures("begun")
def test_work_that_was_pushed_there_merges_with_later_edits_here(desk, laptop):
    edit(desk, "new.py", "line 1\n", "desk\n")
    (desk.path / "new.py").chmod(0o600)
    leave(desk)
    edit(laptop, "new.py", "line 18\n", "laptop\n")
    laptop.git("add", "-A")
    laptop.git("commit", "-q", "-m", "Finish")
    laptop.git("push", "-q", "-u", "origin", "feature")
    leave(laptop)
    assert arrive(desk)["merged"]["both"] == ["new.py"] and desk.rev() == laptop.rev()
    assert desk.out("diff", "--numstat") == "1\t1\tnew.py" and (desk.path / "new.py").stat().st_mode & 0o77 == 0


def test_work_on_a_detached_head_goes_there_and_back(desk, laptop):
    desk.git("switch", "-q", "--detach")
    desk.commit()
    desk.write("desk.py", "new\n")
    for here, there in ((desk, laptop), (laptop, desk)):
        here.commit(f"by-{here.machine.name}.py")
        leave(here)
        arrive(there)
        assert standing(there) == standing(here)


def test_all_makes_work_trees_and_branches_and_keeps_them_up_to_date(desk, laptop):
    places = {"nested": ".claude/worktrees/x", "beside": "../beside"}
    for branch, place in places.items():
        desk.git("worktree", "add", "-q", "-b", branch, place)
        desk.write(f"{place}/{branch}.py", "begun\n")
    desk.git("switch", "-q", "-c", "parked")
    parked = desk.commit()
    desk.git("switch", "-q", "main")
    desk.write("README.md", "half done\n")
    leave(desk)
    before = everything(laptop)
    assert len(arrive(laptop, everywhere=True, dry_run=True)["results"]) == 4 and everything(laptop) == before
    arrive(laptop, everywhere=True)
    arrive(laptop, undo=True, status="undone")
    assert everything(laptop) == before and not (laptop.path / "../beside").exists()

    for text in ("begun\n", "gone on\n"):
        desk.write("../beside/beside.py", text)
        leave(desk)
        arrive(laptop, everywhere=True)
        for place in places.values():
            here, there = (Clone((clone.path / place).resolve(), clone.machine) for clone in (laptop, desk))
            assert standing(here) == standing(there)
    assert laptop.rev("parked") == parked and laptop.read("README.md") == "half done\n"
    arrive(laptop, everywhere=True, status="empty")


def test_a_bare_arrive_finds_a_nested_work_tree_and_a_busy_clone_is_offered_one(desk, laptop):
    desk.git("worktree", "add", "-q", "-b", "fix", ".claude/worktrees/x")
    desk.write(".claude/worktrees/x/fix.py", "begun\n")
    leave(desk)
    shown = arrive(laptop, diff=True)
    assert shown["branch"] == "fix" and "+begun" in shown["diff"] and "README" not in shown["diff"]
    laptop.write("README.md", "busy\n")
    assert "~/project/.claude/worktrees/x" in follow(laptop, arrive(laptop, status="blocked"), "--work-tree").stdout
    assert laptop.read("README.md") == "busy\n" and laptop.read(".claude/worktrees/x/fix.py") == "begun\n"


def test_a_stash_joins_once_and_one_that_was_dropped_stays_dropped(world, origin, desk, laptop):
    def stashes(clone):
        return clone.out("stash", "list", "--format=%gs").splitlines()

    for name in ("first", "second"):
        desk.write("README.md", f"{name}\n")
        desk.git("stash", "-q", "-m", name)
    leave(desk)
    arrive(laptop)
    arrive(laptop, undo=True, status="undone")
    assert stashes(laptop) == [] and act(laptop, status_of)["waiting"][0]["summary"] == "2 stashes"
    assert len(arrive(laptop)["stashes"]) == 2 and stashes(laptop) == stashes(desk)
    laptop.git("stash", "drop", "-q")
    arrive(laptop, status="empty")
    leave(laptop)
    cloud = clone_with_code(world, origin, "cloud")
    arrive(cloud)
    assert stashes(cloud) == stashes(laptop) == ["On main: first"]
    cloud.git("stash", "pop", "-q")
    assert cloud.read("README.md") == "first\n"


def test_edits_at_the_stop_of_a_rebase_arrive_on_a_rescue_branch(desk, laptop):
    desk.git("switch", "-q", "-c", "feature")
    head = desk.commit("README.md", "feature\n")
    desk.git("switch", "-q", "main")
    desk.commit("README.md", "main\n")
    desk.git("push", "-q")
    desk.git("rebase", "main", "feature", code=1)
    desk.write("README.md", "half resolved\n")
    leave(desk, status=None)
    result = arrive(laptop, "feature")
    assert "on the branch feature-rescue" in result["message"] and "only on desk" not in result["brief"]
    assert laptop.rev() == head and laptop.out("show", f"{result['rescue_branch']}:README.md") == "half resolved"


def test_a_carried_file_stays_ignored_and_never_overwrites_a_different_one(desk, laptop):
    desk.write(".git/info/exclude", ".env\n")
    desk.git("config", "hyphae.carry", ".env")
    for text in ("one\n", "two\n"):
        desk.write(".env", text)
        leave(desk)
        assert [row["summary"] for row in act(laptop, status_of)["waiting"]] == ["carried .env"]
        assert arrive(laptop)["carried"] == [".env"] and act(laptop, status_of)["waiting"] == []
        assert laptop.read(".env") == text and laptop.status() == ""
    assert (laptop.path / ".env").stat().st_mode & 0o077 == 0
    laptop.write(".env", "mine\n")
    desk.write(".env", "three\n")
    leave(desk)
    assert arrive(laptop, status="empty")["message"].startswith(".env differs") and laptop.read(".env") == "mine\n"
    (laptop.path / ".env").rename(laptop.machine.path / "env")
    arrive(laptop)
    assert laptop.read(".env") == "three\n"


def test_without_a_network_it_uses_what_was_fetched_and_says_how_old_that_is(origin, desk, laptop):
    desk.write("README.md", "half done\n")
    leave(desk)
    laptop.in_process("status")
    with pytest.raises(HyphaeError, match="Leave out --no-fetch"):
        act(laptop, arrive_in, fetch=False)
    arrive(laptop, dry_run=True)
    shutil.move(origin.path, f"{origin.path}.away")
    for options in ({"fetch": False}, {}):
        result = arrive(laptop, **options)
        assert "last fetched" in result["message"] and "s ago" in result["message"] and not result["fetched"]
        assert ("Could not fetch" in result["message"]) == (not options) and standing(laptop) == standing(desk)
        arrive(laptop, undo=True, status="undone")


def test_old_code_is_not_passed_off_as_new_and_a_missing_key_is_named(world, origin, desk, laptop, monkeypatch):
    desk.write("README.md", "half done\n")
    with monkeypatch.context() as earlier:
        earlier.setattr("time.time_ns", lambda: 1_700_000_000 * 10**9)
        leave(desk)
    desk.save("retry", task="Go on")
    desk.git("add", ".hyphae")
    desk.git("commit", "-q", "-m", "Save")
    desk.git("push", "-q")
    result = arrive(laptop)
    assert "older than the last known work on desk: it was sealed at 2023-11-14 22:13 UTC" in result["message"]
    assert result["sealed_at"].startswith("2023-11-14")
    keyless = world.machine("keyless", key=False).clone(origin, init=None)
    assert "git hyphae key add" in (done := keyless.in_process("arrive", code=None)).stdout + done.stderr


@pytest.mark.parametrize("is_aborted", [True, False])
def test_own_edits_that_an_aborted_merge_discards_are_kept_and_named(desk, laptop, is_aborted):
    desk.commit("same.py", "desk\n")
    leave(desk)
    laptop.commit("same.py", "laptop\n")
    laptop.write("staged.py", "only here\n")
    laptop.git("add", "staged.py")
    assert "set_aside" not in arrive(laptop, merge=True, status="conflict") and not stays(laptop, "set_aside")
    if is_aborted:
        laptop.git("merge", "--abort")
        assert stays(laptop, "set_aside")[0]["files"] == ["staged.py"]
        arrive(laptop, merge=True, status="conflict")
    laptop.write("same.py", "both\n")
    laptop.git("commit", "-q", "-a", "--no-edit")
    laptop.write("staged.py", "later\n")
    assert bool(stays(laptop, "set_aside")) == is_aborted
    for record in (laptop.path / ".git/hyphae/set-aside").iterdir():
        os.utime(record, (0, 0))
    desk.write("desk.py", "new\n")
    leave(desk)
    arrive(laptop)
    kept = [path.read_text() for path in laptop.path.glob(".git/hyphae/set-aside/*/files/staged.py")]
    assert kept == ["only here\n"] * is_aborted


def test_conflicts_that_were_left_unresolved_are_named_on_each_later_machine(world, origin, desk, laptop):
    for clone in (desk, laptop):
        clone.write("README.md", f"{clone.machine.name}\n")
    leave(desk)
    arrive(laptop, merge=True, status="conflict")
    leave(laptop)
    for clone in (desk, clone_with_code(world, origin, "mini")):
        assert "unresolved on laptop, so look for markers in README.md" in arrive(clone)["message"]
        leave(clone)


def test_the_work_tree_that_an_arrival_makes_is_no_rival_for_its_thread(desk, laptop):
    desk.git("switch", "-q", "-c", "fix")
    desk.write("fix.py", "begun\n")
    desk.save("mend", task="Mend the queue")
    leave(desk)
    result = arrive(laptop, work_tree=True)
    assert "Mend the queue" in result["brief"] and "also live" not in str(result)
