"""What goes into a parcel, what stays behind, and what the remote is left with."""

import random

import pytest
from support.handover import (
    TOKEN,
    act,
    arrive,
    clone_fixture,
    clone_with_code,
    everything,
    half_done,
    leave,
    parcel_refs,
    standing,
)

from hyphae.handoff.leave import withdraw
from hyphae.machine.capture import fruit
from hyphae.store.store import open_store

FORBIDDING = "policy:\n  patches_cross_machine: false\n"
POINTER = "version https://git-lfs.github.com/spec/v1\noid sha256:00\nsize 1\n"

desk, laptop = clone_fixture("desk"), clone_fixture("laptop")


def staying(result):
    return {stay["kind"]: stay["files"] for stay in result["stays"]}


def all_objects(clone):
    return clone.run("sh", "-c", "git cat-file --batch-all-objects --batch | tr -d '\\000'").stdout


def test_the_code_is_kept_when_unchanged_sent_again_when_lost_and_removed_when_pushed(desk, origin):
    half_done(desk)
    before = everything(desk)
    planned = leave(desk, dry_run=True)
    assert planned["stays"] == [] and origin.out("for-each-ref", "refs/hyphae") == ""
    assert leave(desk)["sent"] == planned["sent"] == ["2 unpushed commits", "3 uncommitted files"]
    assert everything(desk) == before
    ((ref, first),) = parcel_refs(origin).items()
    assert leave(desk)["already_there"] == planned["sent"] and origin.rev(ref) == first

    origin.git("update-ref", "-d", ref)
    leave(desk)
    assert parcel_refs(origin)
    origin.git("update-ref", ref, "main")  # the lease no longer holds
    desk.write("queue.py", "changed\n")
    leave(desk)
    assert origin.rev(ref) not in (first, origin.rev("main"))

    desk.git("add", "-A")
    desk.git("commit", "-q", "-m", "Finish")
    desk.git("push", "-q")
    leave(desk)
    assert not parcel_refs(origin)


def test_a_copied_clone_gets_a_parcel_of_its_own_and_withdrawing_takes_the_code_off(desk, origin):
    desk.write("README.md", "half done\n")
    leave(desk)
    desk.machine.run("cp", "-a", "project", "copy")
    leave(type(desk)(desk.machine.path / "copy", desk.machine))
    assert len(parcel_refs(origin)) == 2
    desk.git("config", "hyphae.code", "false")
    with desk.inside():
        assert withdraw(open_store()) == ""
    assert len(parcel_refs(origin)) == 1


def test_secrets_travel_sealed_and_large_files_stay_behind_by_name(desk, laptop, origin):
    desk.commit("settings.py", f"token = '{TOKEN}'\n")
    desk.write(".env", f"TOKEN={TOKEN}\n")
    for name, megabytes in (("large.bin", 15), ("medium.bin", 6)):
        desk.write(name, bytes(megabytes << 20))
    result = leave(desk, "partial")
    assert staying(result) == {"too_large": ["large.bin"]}
    arrived = arrive(laptop)
    assert laptop.rev() == desk.rev() and arrived["restored"] == [".env", "medium.bin"] and len(arrived["stayed"]) == 1
    assert TOKEN not in all_objects(origin) and TOKEN not in str(result)


def test_a_commit_with_lfs_content_stays_with_the_changes_to_its_files(desk, laptop):
    for setting in ("clean", "smudge"):
        desk.git("config", f"filter.lfs.{setting}", "cat")
    good = desk.commit(".gitattributes", "*.bin filter=lfs\n")
    desk.commit("model.bin", POINTER)
    desk.commit("after.py")
    desk.write("after.py", "edited\n")
    desk.write("new.bin", "its very bytes\n")
    assert staying(leave(desk, "partial")) == {"lfs": ["model.bin"], "after_held_commit": ["after.py"]}
    assert arrive(laptop)["restored"] == ["new.bin"] and laptop.rev() == good


def test_a_branch_too_large_for_the_default_branch_builds_on_the_present_heads(desk, laptop, monkeypatch):
    monkeypatch.setattr("hyphae.work.snapshot.CODE_LIMIT", 50_000)
    dice = random.Random(1)
    desk.git("switch", "-q", "-c", "assets")
    desk.commit("pushed.bin", dice.randbytes(60_000))
    desk.git("push", "-q", "-u", "origin", "assets")
    fits = desk.commit("fits.bin", dice.randbytes(30_000))
    desk.commit("over.bin", dice.randbytes(30_000))
    desk.write("untracked.bin", dice.randbytes(30_000))
    desk.write("small.txt", "small\n")
    for _ in range(2):  # the second time the parcel is unchanged, and the same things stay
        assert [stay["files"] for stay in leave(desk, "partial")["stays"]] == [["over.bin"], ["untracked.bin"]]
    assert arrive(laptop)["restored"] == ["small.txt"] and laptop.rev() == fits


def test_commits_that_the_remote_has_dropped_travel_in_the_bundle(world, origin, desk):
    half_done(desk)
    origin.git("update-ref", "-d", "refs/heads/feature")
    origin.git("gc", "-q", "--prune=now")
    leave(desk)
    laptop = clone_with_code(world, origin, "laptop")
    arrive(laptop)
    assert standing(laptop)[1:] == standing(desk)[1:] and laptop.rev() == desk.rev()


@pytest.mark.git_version
def test_every_work_tree_and_every_branch_travels(desk, laptop):
    desk.git("switch", "-q", "-c", "parked")
    parked = desk.commit()
    desk.save("later", task="Come back to this")
    desk.git("switch", "-q", "-c", "forgotten", "main")
    desk.commit()
    desk.git("switch", "-q", "--detach", "main")
    desk.commit()
    desk.write("README.md", "hidden from git status\n")
    desk.git("update-index", "--skip-worktree", "README.md")
    desk.write("detached.txt", "new\n")
    linked = desk.work_tree("linked")
    linked.write("linked.txt", "new\n")
    assert [stay["files"] for stay in leave(desk)["stays"]] == [["README.md"]]

    assert arrive(laptop, "later")["branch"] == "parked" and laptop.rev() == parked
    result = arrive(laptop)
    assert (result["branch"], result["restored"], result["also_waiting"]) == (
        "",
        ["detached.txt"],
        ["linked", "forgotten"],
    )
    assert laptop.rev() == desk.rev() and "hidden" not in all_objects(laptop)
    other = laptop.work_tree("spare")
    arrive(other, "linked")
    assert standing(other) == standing(linked)


@pytest.mark.git_version
def test_mid_rebase_the_branch_travels_as_it_stood(desk, laptop):
    desk.git("switch", "-q", "-c", "feature")
    stood = desk.commit("README.md", "feature\n")
    desk.git("switch", "-q", "main")
    desk.commit("README.md", "main\n")
    desk.git("push", "-q")
    desk.git("rebase", "main", "feature", code=1)
    before = everything(desk)
    assert staying(leave(desk)) == {"operation": ["README.md"]}
    assert everything(desk) == before
    result = arrive(laptop)
    assert (result["branch"], laptop.rev(), laptop.status()) == ("feature", stood, "")
    assert "rebase is half done" in result["stayed"][0]


def test_lfs_pointers_and_other_repos_are_named(desk):
    desk.write("model.bin", POINTER)
    desk.git("add", "model.bin")
    desk.git("init", "-q", "vendor")
    desk.write("git~1/config", "text\n")
    expected = {"lfs": ["model.bin"], "submodule": ["vendor"], "unsafe_name": ["git~1/config"]}
    assert staying(leave(desk, "partial")) == expected


def test_a_policy_forbids_code_wherever_it_lies(world, origin, desk):
    half_done(desk)
    leave(desk)
    for text in (FORBIDDING, "policy: [\n"):
        desk.write(".hyphae/policy.yaml", text)
        assert "policy" in staying(leave(desk, "partial")) and parcel_refs(origin) == {}
    (desk.path / ".hyphae/policy.yaml").write_text("policy:\n  other: 1\n")
    leave(desk)
    assert parcel_refs(origin)

    admin = world.machine("admin", author="Admin").clone(origin, init=None)
    admin.commit(".hyphae/policy.yaml", FORBIDDING)
    admin.git("push", "-q")
    desk.git("fetch", "-q")
    narrow = clone_with_code(world, origin, "narrow", "--single-branch", "--branch=feature")
    narrow.write("queue.py", "changed\n")
    for clone in (desk, narrow):
        assert "the default branch of origin" in str(leave(clone, "partial")["stays"])
    assert parcel_refs(origin) == {}


def test_a_remote_that_refuses_everything_or_is_gone_is_named(desk, laptop, origin):
    origin.hook("pre-receive", "echo 'closed for the night' >&2; exit 1")
    desk.write("README.md", "half done\n")
    result = leave(desk, "partial")
    assert "closed for the night" in result["stays"][0]["cause"] and not result["reached_remote"]
    assert staying(result)["uncommitted"] == ["README.md"]

    (origin.path / "hooks/pre-receive").unlink()
    origin.path.rename(moved := origin.path.with_name("away"))
    assert not leave(desk, "partial")["reached_remote"]
    moved.rename(origin.path)
    leave(desk)
    assert arrive(laptop)["restored"] == ["README.md"]


def test_the_fruit_warns_only_of_what_the_parcel_lacks(desk):
    half_done(desk)
    desk.git("init", "-q", "vendor")
    leave(desk, status="partial")
    [warning] = act(desk, fruit)["warnings"]
    assert "vendor cannot travel" in warning
