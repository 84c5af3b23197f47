"""Work that cannot be right is refused by name, and an interrupted arrival can be finished or undone."""

import json
import shutil

import pytest
from support.handover import act, arrive, clone_with_code, everything, half_done, killed_at, leave, standing
from support.parcels import send

from hyphae.errors import HyphaeError
from hyphae.handoff.arrive import arrive as arrive_in
from hyphae.parcel.contents import Built, Code
from hyphae.store.notes import WORK_NOTE
from hyphae.work.manifest import State, Work, WorkManifest, write_manifest


def tree_of(clone, *entries):
    """Written by hand, since `git mktree` would refuse some of these."""
    raw = b"".join(f"{mode} {name}\0".encode() + bytes.fromhex(target) for mode, name, target in entries)
    return clone.out("hash-object", "-w", "-t", "tree", "--literally", clone.machine.write("tree", raw))


def send_work(clone, files, key="feature", changed=bytes):
    """Seal a tree as the files of a branch. `changed` may spoil the note."""
    main = clone.rev("main")
    commit = clone.out("commit-tree", "-p", main, "-m", "Files", files)
    note = changed(write_manifest(WorkManifest({key: Work(State(main, main, commit), serial=1, files=1)})))
    assert send(clone, code=Code(f"{commit}{note}", lambda: Built([commit], [main], notes={WORK_NOTE: note}))).ok


@pytest.fixture
def desk(world, origin):
    desk = clone_with_code(world, origin, "desk")
    half_done(desk)
    leave(desk)
    return desk


@pytest.mark.slow
@pytest.mark.git_version
def test_bad_work_is_refused_by_name_and_nothing_is_written(world, origin):
    desk, laptop = (clone_with_code(world, origin, name) for name in ("desk", "laptop"))
    before, text = everything(laptop), desk.rev("HEAD:README.md")
    inner, link = tree_of(desk, ("100755", "config", text)), desk.out("hash-object", "-w", "--stdin", stdin=".git")

    def refused(cause, *name):
        with pytest.raises(HyphaeError, match=f"The work from desk was refused: .*{cause}"):
            act(laptop, arrive_in, *name)

    send_work(desk, inner, changed=lambda note: note[:-5])
    refused("not JSON")
    send_work(desk, inner, changed=lambda note: json.dumps({**json.loads(note), "format_version": 2}).encode())
    refused("newer format '2'; upgrade")
    send_work(desk, inner, changed=lambda note: note.replace(desk.rev().encode(), b"1" * 40))
    refused("part of it is missing")
    send_work(desk, inner, "--orphan")
    refused("no name for a branch", "--orphan")
    for entries, cause in (
        ([("40000", "..", inner)], r"\.\./config leads outside"),
        ([("40000", ".GiT", inner)], r"\.GiT/config leads outside"),
        ([("120000", "up", link), ("40000", "up", inner)], "up/config leads outside"),
        ([("40000", ".hyphae", inner)], "hyphae's own"),
    ):
        send_work(desk, tree_of(desk, *entries))
        refused(cause)
    assert everything(laptop) == before and not (laptop.machine.path / "config").exists()


@pytest.mark.slow
@pytest.mark.parametrize("interrupted", ["arrive", "undo"])
def test_after_a_kill_at_any_step_arrive_or_undo_finishes_the_job(world, origin, desk, interrupted):
    laptop = clone_with_code(world, origin, "laptop")
    laptop.write("README.md", "to be set aside\n")
    before, saved = everything(laptop), laptop.path.with_name("saved")
    if interrupted == "undo":
        arrive(laptop, set_aside=True)
    shutil.copytree(laptop.path, saved, symlinks=True)
    options = {"undo": True} if interrupted == "undo" else {"set_aside": True}
    count = 0
    while killed_at(laptop, count, **options):
        if count % 2:
            act(laptop, arrive_in, undo=True)
            assert everything(laptop) == before, count
        else:
            act(laptop, arrive_in, set_aside=True)
            assert standing(laptop) == standing(desk), count
        shutil.rmtree(laptop.path)
        shutil.copytree(saved, laptop.path, symlinks=True)
        count += 1
    assert count > 10


def test_a_step_that_fails_takes_the_arrival_back(world, origin, desk):
    laptop = clone_with_code(world, origin, "laptop")
    before = everything(laptop)
    lock = laptop.write(".git/refs/heads/feature.lock", "")
    with pytest.raises(HyphaeError, match="could not move feature"):
        act(laptop, arrive_in)
    assert everything(laptop) == before
    lock.unlink()
    assert killed_at(laptop, 3)
    laptop.write("queue.py", "typed after the crash\n")
    assert arrive(laptop, status="blocked")["in_the_way"][0]["names"] == ["queue.py"]
    (laptop.path / "queue.py").unlink()
    assert "interrupted" in arrive(laptop)["message"] and standing(laptop) == standing(desk)


@pytest.mark.slow
@pytest.mark.git_version
def test_a_merge_that_is_killed_at_any_step_is_finished_or_undone(world, origin, desk):
    laptop = clone_with_code(world, origin, "laptop")
    laptop.git("switch", "-q", "feature")
    laptop.commit("queue.py", "from the laptop\n")
    laptop.write("README.md", "not committed\n")
    arrive(laptop, status="blocked")
    before, saved = everything(laptop), laptop.path.with_name("saved")
    shutil.copytree(laptop.path, saved, symlinks=True)
    arrive(laptop, merge=True, status="conflict")
    merged, count = standing(laptop), 0
    while True:
        shutil.rmtree(laptop.path)
        shutil.copytree(saved, laptop.path, symlinks=True)
        if not killed_at(laptop, count, merge=True):
            break
        if count % 2:
            act(laptop, arrive_in, undo=True)
            assert everything(laptop) == before, count
        else:
            act(laptop, arrive_in, merge=True)
            assert standing(laptop) == merged and laptop.rev("MERGE_HEAD") == desk.rev(), count
        count += 1
    assert count > 5
