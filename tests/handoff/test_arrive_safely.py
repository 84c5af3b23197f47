"""A parcel that is damaged or forged is refused by name, and an interrupted arrival can be finished or undone."""

import json
import os
import shutil

import pytest
from support.handover import (
    act,
    arrive,
    clone_with_code,
    everything,
    half_done,
    killed_at,
    leave,
    parcel_refs,
    standing,
)

from hyphae.errors import HyphaeError
from hyphae.handoff.arrive import arrive as arrive_in
from hyphae.work.manifest import CODE_LIMIT


class Forger:
    """Rewrites a parcel on the remote, as anyone who can push could."""

    def __init__(self, origin):
        self.origin = origin
        ((self.ref, self.genuine),) = parcel_refs(origin).items()
        self.manifest = json.loads(origin.out("show", f"{self.ref}:manifest.json"))
        self.bundle = origin.git("cat-file", "blob", f"{self.ref}:work.bundle").stdout

    def blob(self, text):
        path = self.origin.write("forged", os.fsencode(text))
        return self.origin.out("hash-object", "-w", path)

    def tree(self, *entries):
        """Written by hand, since `git mktree` would refuse some of these."""
        raw = b"".join(f"{mode} {name}\0".encode() + bytes.fromhex(target) for mode, name, target in entries)
        return self.origin.out("hash-object", "-w", "-t", "tree", "--literally", self.origin.write("forged", raw))

    def publish(self, manifest, bundle):
        text = manifest if isinstance(manifest, str) else json.dumps(manifest)
        tree = self.tree(("100644", "manifest.json", self.blob(text)), ("100644", "work.bundle", self.blob(bundle)))
        self.origin.git("update-ref", self.ref, self.origin.out("commit-tree", "-m", "Forged", tree))

    def publish_files(self, *entries):
        main = self.origin.rev("main")
        commit = self.origin.out("commit-tree", "-p", main, "-m", "Forged", self.tree(*entries))
        script = f"printf '# v2 git bundle\\n\\n' >pack; echo {commit} | git pack-objects -q --revs --stdout >>pack"
        self.origin.run("sh", "-c", script)
        work = {**self.manifest["branches"]["feature"], "head": main, "index": main, "work_tree": commit}
        self.publish(
            {**self.manifest, "branches": {"feature": work}}, os.fsdecode((self.origin.path / "pack").read_bytes())
        )


@pytest.fixture
def desk(world, origin):
    desk = clone_with_code(world, origin, "desk")
    half_done(desk)
    leave(desk)
    return desk


@pytest.mark.git_version
def test_a_bad_parcel_is_refused_by_name_and_nothing_is_written(world, origin, desk):
    laptop = clone_with_code(world, origin, "laptop")
    forger, before = Forger(origin), everything(laptop)
    manifest, bundle, text = forger.manifest, forger.bundle, forger.blob("text\n")
    inner = forger.tree(("100755", "config", text))

    def refused(cause, name=None):
        with pytest.raises(HyphaeError, match=f"The parcel from desk .{forger.ref}. was refused: .*{cause}"):
            act(laptop, arrive_in, name)

    origin.git("update-ref", forger.ref, "main")
    refused("it has no manifest.json")
    for forged, data, cause in (
        ("{not json", bundle, "not JSON"),
        ({**manifest, "format_version": 2}, bundle, "newer format '2'; upgrade"),
        ({**manifest, "prerequisites": {"--upload-pack=x": 1}}, bundle, "prerequisites is missing or malformed"),
        (manifest, bundle[:-40], "cannot unpack"),
        (manifest, "x" * (CODE_LIMIT + 1), "over the limit of 20 MiB"),
    ):
        forger.publish(forged, data)
        refused(cause)
    forger.publish({**manifest, "branches": {"--orphan": manifest["branches"]["feature"]}}, bundle)
    refused("no name for a branch", "--orphan")
    for entries, cause in (
        ([("40000", "..", inner)], r"\.\./config leads outside"),
        ([("40000", ".GiT", inner)], r"\.GiT/config leads outside"),
        ([("120000", "up", forger.blob(".git")), ("40000", "up", inner)], "up/config leads outside"),
        ([("40000", ".hyphae", inner)], "hyphae's own"),
    ):
        forger.publish_files(*entries)
        refused(cause)
    assert everything(laptop) == before and not (laptop.machine.path / "config").exists()

    origin.git("update-ref", "-d", forger.ref)
    assert "no longer on the remote" in arrive(laptop, dry_run=True)["notices"][0]
    leave(desk)
    origin.git("update-ref", "-d", "refs/hyphae/state")  # the ref alone is enough
    arrive(laptop)
    assert standing(laptop) == standing(desk)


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
