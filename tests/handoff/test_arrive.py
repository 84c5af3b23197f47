"""What `arrive` does when this clone, or the branch, is not simply behind."""

import os
import shlex

import pytest
from support.handover import act, arrive, clone_fixture, clone_with_code, everything, follow, half_done, leave, standing

from hyphae.errors import NotFoundError
from hyphae.handoff.arrive import arrive as arrive_in
from hyphae.handoff.germinate import germinate
from hyphae.handoff.status import status
from hyphae.machine.what_stays import what_stays
from hyphae.work.manifest import CODE_LIMIT

desk, laptop = clone_fixture("desk"), clone_fixture("laptop")


def kinds(result):
    return {obstacle["kind"]: obstacle["names"] for obstacle in result["in_the_way"]}


def there_and_changed(desk, laptop):
    half_done(desk)
    leave(desk)
    arrive(laptop)
    laptop.write("queue.py", "from the laptop\n")


@pytest.mark.slow
def test_a_dry_run_changes_nothing_and_undo_refuses_to_lose_newer_work(desk, laptop):
    half_done(desk)
    leave(desk)
    laptop.write("unrelated.txt", "mine\n")
    before = everything(laptop)
    assert arrive(laptop, undo=True, status="empty")
    planned = arrive(laptop, dry_run=True)
    assert (planned["commits"], planned["restored"]) == (2, ["queue.py", "retry.py", "tools/run.sh"])
    assert everything(laptop) == before
    with pytest.raises(NotFoundError, match="Work is waiting on: feature"):
        act(laptop, arrive_in, "nonsense")

    arrive(laptop, "feature")
    stays = act(laptop, lambda store: {"stays": what_stays(store)})["stays"]
    assert "unpushed" not in [stay["kind"] for stay in stays]  # the desk's parcel still holds those commits
    assert laptop.read("unrelated.txt") == "mine\n" and laptop.out("rev-parse", "--abbrev-ref", "@{-1}") == "main"
    arrived = laptop.read("queue.py")
    laptop.write("queue.py", "newer\n")
    assert kinds(arrive(laptop, undo=True, status="blocked")) == {"newer_work": ["queue.py"]}
    assert arrive(laptop, "feature")["restored"] == [] and laptop.read("queue.py") == "newer\n"
    laptop.write("queue.py", arrived)
    arrive(laptop, undo=True, status="undone")
    assert everything(laptop) == before
    assert arrive(laptop)["commits"] == 2  # the take-over was withdrawn


@pytest.mark.slow
def test_work_that_was_touched_since_blocks_and_can_be_set_aside_past_a_gc(desk, laptop):
    there_and_changed(desk, laptop)
    laptop.git("commit", "-q", "-a", "--amend", "-m", "Reworded")
    leave(laptop)
    desk.write("tools/run.sh", "touched since\n")
    late = desk.commit("late.txt")
    before = everything(desk)
    result = arrive(desk, status="blocked")
    assert kinds(result) == {"commits": [late]}
    assert everything(desk) == before

    hint = shlex.split(result["in_the_way"][0]["remedy"].rpartition(": ")[2])
    aside = desk.json(*hint[2:])["set_aside"]
    assert standing(desk) == standing(laptop) and late in aside["commits"]
    assert desk.machine.read(f"{aside['folder'][2:]}/files/tools/run.sh") == "touched since\n"
    desk.git("reflog", "expire", "--expire=now", "--all")
    desk.git("gc", "-q", "--prune=now")
    arrive(desk, undo=True, status="undone")
    assert everything(desk) == before


@pytest.mark.slow
def test_a_file_that_stayed_behind_blocks_nothing_and_work_that_never_took_over_does(world, origin, desk, laptop):
    there_and_changed(desk, laptop)
    laptop.write("tools/run.sh", bytes(CODE_LIMIT + 1))
    leave(laptop, "partial")
    assert "tools/run.sh would go over" in arrive(desk)["stayed"][0]
    assert (desk.read("queue.py"), desk.read("tools/run.sh")) == ("from the laptop\n", "#!/bin/sh\n")

    cloud = clone_with_code(world, origin, "cloud")
    cloud.git("switch", "-q", "feature")
    cloud.write("queue.py", "on its own\n")
    leave(cloud)
    result = arrive(desk, status="blocked")
    assert result["machine"] == "cloud" and kinds(result) == {"changes": ["queue.py"]}


@pytest.mark.slow
def test_take_overs_outrank_clocks_and_an_untouched_arrival_gives_way(world, origin, desk, laptop, monkeypatch):
    half_done(desk)
    leave(desk)
    arrive(laptop)
    desk.write("queue.py", "later\n")
    with monkeypatch.context() as ahead:
        ahead.setattr("time.time_ns", lambda: 4_000_000_000 * 10**9)
        leave(desk)
    arrive(laptop)
    assert standing(laptop) == standing(desk)
    laptop.write("queue.py", "last\n")
    leave(laptop)
    cloud = clone_with_code(world, origin, "cloud")
    assert arrive(cloud)["machine"] == "laptop" and cloud.read("queue.py") == "last\n"
    arrive(cloud, status="empty")


def test_without_code_it_switches_follows_a_rewrite_and_says_what_stayed(world, origin, laptop):
    desk = world.machine("desk").clone(origin, init=None)
    half_done(desk)
    assert {stay["kind"] for stay in leave(desk)["stays"]} == {"unpushed", "uncommitted"}
    result = arrive(laptop)
    assert laptop.rev() == origin.rev("feature") == laptop.rev("@{upstream}") and result["restored"] == []
    assert "2 unpushed commits" in result["stayed"][0] and "git hyphae init --code" in result["stayed"][0]

    desk.git("reset", "-q", "--hard", "main")
    desk.commit("other.py")
    desk.git("push", "-q", "-f")
    leave(desk)
    own = laptop.commit("own.py")
    assert kinds(arrive(laptop, status="blocked")) == {"commits": [own]}
    assert laptop.rev("origin/feature") != desk.rev()
    laptop.git("reset", "-q", "--hard", "HEAD~")
    arrive(laptop)
    assert laptop.rev() == desk.rev() and laptop.in_sync()


@pytest.mark.slow
def test_a_branch_that_moved_on_keeps_its_commits_and_its_lease(world, origin, desk, laptop):
    colleague = world.machine("theirs", author="Colleague").clone(origin, init=None)
    desk.write("README.md", "half done\n")
    leave(desk)
    colleague.commit()
    colleague.git("push", "-q")
    laptop.git("pull", "-q")
    arrive(laptop)
    assert laptop.rev() == colleague.rev() and laptop.status() == " M README.md"
    arrive(laptop, undo=True, status="undone")

    half_done(desk)
    leave(desk)
    colleague.git("fetch", "-q")
    colleague.git("switch", "-q", "feature")
    colleague.commit()
    colleague.git("push", "-q")
    assert "origin has newer commits" in arrive(laptop)["message"]
    assert "stale info" in laptop.git("push", "--force-with-lease", code=1).stderr
    arrive(laptop, undo=True, status="undone")

    colleague.git("push", "-q", "-f", "origin", "main:feature")
    assert "rewritten" in kinds(arrive(laptop, status="blocked"))


def test_what_else_is_in_the_way_is_named(desk, laptop):
    half_done(desk)
    leave(desk)
    laptop.write(".git/info/exclude", "/tools\n")
    outside = laptop.machine.path / "outside"
    outside.mkdir()
    (laptop.path / "tools").symlink_to(outside)
    laptop.write("queue.py", "untracked\n")
    laptop.write("README.md", "other work\n")
    before = everything(laptop)
    assert kinds(arrive(laptop, status="blocked")) == {"changes": ["README.md", "queue.py"], "ignored": ["tools"]}
    (laptop.path / "tools").unlink()
    laptop.write("tools/run.sh", "ignored\n")
    assert kinds(arrive(laptop, status="blocked", set_aside=True)) == {"ignored": ["tools/run.sh"]}
    assert everything(laptop)[1:] == before[1:] and os.listdir(outside) == []

    laptop.git("branch", "feature/old")
    assert kinds(arrive(laptop, status="blocked")) == {"branch_name": ["feature/old"]}
    laptop.git("branch", "-D", "feature/old")
    laptop.write(".git/info/exclude", "")
    other = laptop.work_tree("feature")
    result = arrive(laptop, status="blocked", set_aside=True)
    assert kinds(result) == {"work_tree": ["~/project-feature"]}
    follow(laptop, result, "--work-tree")
    assert standing(other) == standing(desk)


def test_an_uncommitted_thread_does_not_stop_the_trip_back(desk, laptop):
    desk.save("retry", task="Survive a restart", next_steps="Write the test")
    desk.write("README.md", "half done\n")
    leave(desk)
    arrive(laptop)
    assert not (laptop.path / ".hyphae/active/retry.yaml").exists()
    laptop.save("retry", next_steps="Ship it")
    laptop.git("add", "-A")
    laptop.git("commit", "-q", "-m", "Go on")
    leave(laptop)
    assert "Ship it" in arrive(desk)["brief"]
    assert desk.status() == "" and desk.capsule("retry")["next_steps"] == "Ship it"


@pytest.mark.slow
def test_all_arrives_in_every_repo(world, desk, laptop):
    library = world.remote("library")
    desk_library, laptop_library = (
        clone.machine.clone(library, None, "-c", "hyphae.code=true") for clone in (desk, laptop)
    )
    laptop.hyphae("init")
    for clone in (desk, desk_library):
        clone.write("README.md", "half done\n")
        leave(clone)
    result = laptop.machine.json("arrive", "--all")
    assert {(each["path"], each["status"]) for each in result["results"]} == {
        ("~/project", "arrived"),
        ("~/library", "arrived"),
    }
    assert laptop.status() == laptop_library.status() == " M README.md"


@pytest.mark.slow
@pytest.mark.git_version
@pytest.mark.parametrize("kind", ["sparse", "partial", "no_fetch_by_id"])
def test_unusual_clones(world, origin, desk, kind):
    desk.commit("docs/guide.md")
    desk.git("push", "-q")
    half_done(desk)
    desk.commit("docs/guide.md", "changed\n")
    leave(desk)
    desk.git("push", "-q", "origin", desk.out("commit-tree", "-p", "main", "-m", "On", "main^{tree}") + ":main")
    origin.git("config", "uploadpack.allowFilter", "true")
    options = {
        "sparse": ["--sparse"],
        "partial": ["--filter=blob:none"],
        "no_fetch_by_id": ["--depth=1", "-c", "protocol.version=0"],
    }
    other = clone_with_code(world, f"file://{origin.url}", "other", *options[kind])
    before = everything(other)
    arrive(other)
    assert standing(other)[:2] == standing(desk)[:2] and other.read("queue.py") == desk.read("queue.py")
    assert (other.path / "docs").exists() == (kind != "sparse")
    arrive(other, undo=True, status="undone")
    assert everything(other) == before


def test_filters_run_on_both_sides_and_line_ends_are_kept(desk, laptop, origin):
    for clone in (desk, laptop):
        for step in ("clean", "smudge"):
            clone.git("config", f"filter.cipher.{step}", "tr a-z n-za-m")
    desk.commit(".gitattributes", "*.private filter=cipher\n*.txt text=auto\n")
    desk.commit("old.private", "committed words\n")
    desk.write("new.private", "plain words\n")
    desk.write("dos.txt", "one\r\ntwo\r\n")
    leave(desk)
    arrive(laptop)
    assert standing(laptop) == standing(desk)
    stored = laptop.run("sh", "-c", "git cat-file --batch-all-objects --batch | tr -d '\\000'").stdout
    assert "cynva jbeqf" in stored and "plain words" not in stored


def test_after_a_merge_elsewhere_the_desk_follows_to_main_without_its_stale_copy(desk, laptop):
    there_and_changed(desk, laptop)
    laptop.git("add", "-A")
    laptop.git("commit", "-q", "-m", "Finish")
    laptop.git("push", "-q", "origin", "feature:main", ":feature")
    laptop.git("switch", "-q", "main")
    laptop.git("pull", "-q")
    leave(laptop)
    assert "set_aside" not in arrive(desk)
    assert standing(desk) == standing(laptop)
    arrive(desk, status="empty")
    desk.git("branch", "-f", "feature", "main")
    assert kinds(arrive(desk, undo=True, status="blocked")) == {"newer_work": ["the branch feature"]}


@pytest.mark.git_version
def test_a_shallow_clone_deepens_as_far_as_the_branch_began(world, origin):
    commits = (
        f"commit refs/heads/main\ncommitter Dev <d@example.com> {1700000001 + n} +0000\ndata 1\nx\n" for n in range(60)
    )
    first, *later = commits
    origin.git("fast-import", "--quiet", stdin="".join([first, "from main^0\n", *later]))
    desk = clone_with_code(world, origin, "desk")
    desk.git("switch", "-q", "-c", "feature", "main~10")
    desk.commit()
    leave(desk)
    cloud = clone_with_code(world, f"file://{origin.url}", "cloud", "--depth=1")
    arrive(cloud)
    assert cloud.out("merge-base", "main", "feature") == desk.rev("main~10")
    assert cloud.out("rev-parse", "--is-shallow-repository") == "true"
    assert leave(cloud)["sent"][-1:] == ["1 unpushed commit"]


def test_what_arrived_and_was_stashed_comes_back_as_a_stash(desk, laptop):
    desk.write("README.md", "from the desk\n")
    leave(desk)
    arrive(laptop)
    laptop.git("stash", "-q")
    laptop.write("other.txt", "new\n")
    leave(laptop)
    assert "set_aside" not in arrive(desk) and desk.status() == "?? other.txt"
    assert desk.out("show", "stash:README.md") == "from the desk"


@pytest.mark.slow
def test_work_that_arrived_waits_again_when_the_next_arrival_puts_it_away(desk, laptop):
    desk.git("worktree", "add", "-q", "-b", "other", "../other")
    desk.write("../other/other.txt", "new\n")
    desk.write("README.md", "half done\n")
    leave(desk)
    arrive(laptop, "main")
    arrive(laptop, "other", set_aside=True)
    arrive(laptop, status="undone", undo=True)
    assert arrive(laptop, status="blocked")["also_waiting"] == []

    arrive(laptop, "other", set_aside=True)
    leave(laptop)
    assert "set_aside" not in arrive(desk, "main") and desk.read("README.md") == "half done\n"
    assert arrive(laptop, "main")["restored"] == ["README.md"]


@pytest.mark.slow
def test_an_untouched_copy_is_no_news_at_its_source_and_the_brief_names_only_the_latest_parcel(
    world, origin, desk, laptop
):
    half_done(desk)
    leave(desk)
    arrive(laptop)
    leave(laptop)
    assert act(desk, status)["waiting"] == []

    cloud = clone_with_code(world, origin, "cloud")
    brief = arrive(cloud)["brief"]
    assert "in the parcel from laptop" in brief and "from desk" not in brief
    cloud.write("large.bin", bytes(CODE_LIMIT + 1))
    cloud.write("queue.py", "from the cloud\n")
    leave(cloud, status="partial")
    brief = arrive(laptop, set_aside=True)["brief"]
    assert "on cloud and partly in its parcel" in brief and "only on" not in brief
    leave(laptop)
    assert [row["code"] for row in act(desk, status)["waiting"]] == [True]


def test_commits_that_came_from_here_are_not_said_to_be_only_there(world, origin, desk):
    desk.commit()
    leave(desk)
    laptop = world.machine("laptop").clone(origin, init=None)
    arrive(laptop)
    leave(laptop)
    assert [row["only_there"] for row in act(desk, status)["machines"]] == [[], []]


def test_a_deleted_branch_is_nowhere_to_arrive_at_or_switch_to(origin, desk, laptop):
    desk.git("switch", "-q", "-c", "feature")
    desk.commit()
    desk.git("push", "-q", "-u", "origin", "feature")
    desk.save("retry", task="Survive a restart")
    desk.git("config", "hyphae.code", "false")
    leave(desk)
    assert [row["command"] for row in act(laptop, status)["waiting"]] == ["git hyphae arrive feature"]
    origin.out("branch", "-D", "feature")
    menu = act(laptop, germinate, force_fetch=True)
    assert [row["command"] for row in menu["waiting"]] == ["git hyphae germinate retry"]
    assert "action" not in menu["repos"][0] and "gone" in menu["repos"][0]["notes"][0]
