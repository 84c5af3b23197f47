"""A parcel that is not as its sender sealed it is refused in one sentence, and nothing is written."""

import json
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from support.parcels import bare_clone, code_of, fetch, files_in, refs_of, send, take_all
from world import GIT

from hyphae.errors import HyphaeError
from hyphae.parcel import large_parts, layers, received
from hyphae.parcel.key import Flaw, RefusedError
from hyphae.parcel.manifest import LargePart, Manifest, read_manifest, write_manifest
from hyphae.records.shapes import to_json
from hyphae.store.store import open_store

MANIFEST = Manifest(
    "desk-1", "desk", "Dev", "host/a/b", "", "", "", "", 1, 2, "a" * 40, {"code": LargePart("b" * 40, ["c" * 40])}
)
quick = settings(derandomize=True, max_examples=150, deadline=None, database=None)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=5) | st.just("../x"),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=3), inner, max_size=2),
    max_leaves=4,
)


@pytest.fixture
def desk(world, origin):
    return bare_clone(world, origin, "desk")


@pytest.fixture
def laptop(world, origin):
    return bare_clone(world, origin, "laptop")


def blobs_of(remote, ref):
    show = (GIT, "-C", remote.path, "show")
    return [subprocess.run([*show, f"{ref}:{name}"], capture_output=True).stdout for name in remote.files(ref)]


def put(remote, ref, blobs):
    stream = b"commit %b\ncommitter Dev <dev@example.com> 0 +0000\ndata 0\n" % ref.encode()
    stream += b"".join(b"M 644 inline %04d\ndata %d\n%b\n" % (n, len(blob), blob) for n, blob in enumerate(blobs))
    subprocess.run([GIT, "-C", remote.path, "fast-import", "--quiet", "--force"], input=stream, check=True)


def test_each_change_to_the_notes_is_refused_and_the_last_good_ones_stay(world, origin, desk, laptop, monkeypatch):
    desk.commit()
    for text in (b"one", b"two", b"three"):
        send(desk, {"n": text}, {}, code_of(desk))
    kept = take_all(laptop)[0]
    send(desk, {"n": b"four"}, {}, code_of(desk))
    refs = refs_of(origin)
    *earlier, last = good = blobs_of(origin, refs["notes"])
    cases = [
        ([*earlier, last[:-1]], Flaw.DAMAGED),
        ([*earlier, last[:50] + bytes([last[50] ^ 1]) + last[51:]], Flaw.DAMAGED),
        ([*earlier[:-1], last], Flaw.DAMAGED),
        (blobs_of(origin, refs["code"]), Flaw.DAMAGED),
        ([b'{"machine": "desk"}'], Flaw.DAMAGED),
        ([*earlier, last[:5] + bytes(8) + last[13:]], Flaw.OTHER_KEY),
        ([*earlier, last[:4] + b"\2" + last[5:]], Flaw.NEWER),
        (earlier[:-1], Flaw.REPLAYED),
        ([*good, bytes(2_000_000)], Flaw.TOO_LARGE),
    ]
    monkeypatch.setattr(layers, "LAYER_LIMIT", 1_000_000)
    for blobs, flaw in cases:
        put(origin, refs["notes"], blobs)
        (parcel,), (notice,) = fetch(laptop)
        assert notice.startswith(f"The parcel from desk {flaw.value}, so it was not used.")
        assert files_in(parcel.folder) == kept
        with laptop.inside():
            assert [error.flaw for error in received.refusals(open_store())] == [flaw]
    send(desk, {"n": b"four"}, {}, code_of(desk), verify=True)
    assert take_all(laptop)[0]["n"] == b"four"

    put(origin, refs["notes"].replace("/notes/", "/notes/0")[:-19] + refs["notes"][-18:], good)  # another clone's ref
    other_project = world.remote("other")
    put(other_project, refs["notes"], good)
    (notice,) = fetch(laptop)[1]
    laptop.run("sh", "-c", notice.rpartition("To take it off: ")[2])
    assert Flaw.DAMAGED.value in notice and fetch(laptop)[1] == []
    found, (notice,) = fetch(laptop.machine.clone(other_project, init=None))
    assert found == [] and Flaw.OTHER_REPO.value in notice


def test_notes_that_unpack_beyond_the_limit_are_not_written(desk, laptop, monkeypatch):
    send(desk, {f"copy-{number}": bytes(100_000) for number in range(50)})
    monkeypatch.setattr(layers, "PART_LIMIT", 1_000_000)
    found, (notice,) = fetch(laptop)
    assert found == [] and Flaw.TOO_LARGE.value in notice and not (laptop.path / ".git/hyphae/received").exists()


def test_changed_code_is_refused_and_a_cut_download_is_made_again(origin, desk, laptop):
    for _ in range(2):
        head = desk.commit()
        send(desk, {}, {}, code_of(desk))
    ref = refs_of(origin)["code"]
    first, last = blobs_of(origin, ref)
    for blobs in ([first], [first, last[:-1]], [first[:-1], last], [last]):
        put(origin, ref, blobs)
        with pytest.raises((large_parts.NotSentError, RefusedError), match="from desk"):
            take_all(laptop)
        assert laptop.rev(f"{head}^{{commit}}") == ""
    send(desk, {}, {}, code_of(desk), verify=True)
    cut = laptop.machine.write("cut", '#!/bin/sh\n"$@" | head -c 700\n', executable=True)
    laptop.git("config", "--global", "uploadpack.packObjectsHook", cut)
    with pytest.raises(HyphaeError, match="Could not fetch"):
        take_all(laptop)
    laptop.git("config", "--global", "--unset", "uploadpack.packObjectsHook")
    take_all(laptop)
    laptop.git("fsck", "--full", head)


def test_a_remote_that_is_spelled_apart_or_a_shallow_clone_is_the_same_repo(world, origin, desk):
    desk.commit()
    desk.git("push", "-q")
    send(desk, {"n": b"one"})
    (renamed := world.root / "renamed.git").symlink_to(origin.path)
    (mounted := world.root / "project.git").symlink_to(origin.path)
    assert take_all(bare_clone(world, str(renamed), "laptop"))[0] == {"n": b"one"}
    assert take_all(world.machine("cloud").clone(f"file://{mounted}", None, "--depth=1", init=None))[0] == {"n": b"one"}


@quick
@given(st.sampled_from(Manifest._fields), values, st.binary(max_size=20))
def test_a_manifest_is_read_as_written_or_refused(name, value, noise):
    assert read_manifest(write_manifest(MANIFEST)) == MANIFEST
    record = to_json(MANIFEST) | {name: value}
    for data in (json.dumps(record).encode(), noise, write_manifest(MANIFEST)[: len(noise)]):
        try:
            manifest = read_manifest(data)
        except RefusedError as error:
            assert error.flaw is Flaw.DAMAGED
        else:
            assert to_json(manifest) == record and type(value) is type(getattr(MANIFEST, name))
            assert "/" not in manifest.clone and manifest.counter >= 0
