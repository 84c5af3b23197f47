"""What is sent comes out the same, and a turn uploads only what it changed."""

import random

import pytest
from support.parcels import bare_clone, code_of, fetch, refs_of, send, take_all

from hyphae.parcel.contents import Contents, Part
from hyphae.parcel.ledger import changed_parts
from hyphae.store.store import open_store

pytestmark = pytest.mark.git_version


@pytest.fixture
def desk(world, origin):
    return bare_clone(world, origin, "desk")


@pytest.fixture
def laptop(world, origin):
    return bare_clone(world, origin, "laptop")


def changed(clone, *contents, ignoring=()):
    with clone.inside():
        return changed_parts(open_store(), Contents(*contents), ignoring)


def noise(size, seed=0):
    return random.Random(seed).randbytes(size // 2).hex("\n", 30).encode()


def test_each_part_arrives_as_it_changes_and_leaves(origin, desk, laptop, world):
    notes, talk = {'a/b c\n"é.yaml': b"one", "gone/x": b"two", "events/1": b""}, {"turns/1": b"hello"}
    head = desk.commit("queue.py", "first\n")
    assert send(desk, notes, talk, code_of(desk)).sent == list(Part)
    assert take_all(laptop) == ({**notes, "head": head.encode()}, talk)
    assert changed(desk, notes, talk, code_of(desk)) == send(desk, notes, talk, code_of(desk)).sent == []
    assert changed(desk, notes | {"events/1": b"new"}, talk, code_of(desk), ignoring=["events/"]) == []

    notes = {"gone": b"now a file"}
    desk.git("commit", "-q", "--amend", "-m", "Reworded")
    head = desk.commit("queue.py", "second\n")
    assert changed(desk, notes, talk, code_of(desk)) == send(desk, notes, talk, code_of(desk)).sent
    for reader in (laptop, bare_clone(world, origin, "fresh")):
        assert take_all(reader) == ({**notes, "head": head.encode()}, talk)
        assert reader.out("show", f"{head}:queue.py") == "second"
        reader.git("fsck", "--full", head)
        assert "hyphae" not in reader.out("for-each-ref") + desk.out("for-each-ref")

    assert set(send(desk, notes).removed) == {Part.CODE, Part.CONVERSATIONS}
    assert take_all(laptop) == (notes, {}) and list(refs_of(origin)) == ["notes"]
    assert changed(desk, notes) == [] and fetch(desk)[0] == []


@pytest.mark.slow
def test_one_line_in_ten_megabytes_costs_under_twenty_kilobytes(origin, desk, world):
    uploaded = origin.path / "uploaded"
    desk.git("config", "remote.origin.receivepack", f"tee '{uploaded}' | git receive-pack")
    files = {"notes": noise(300_000), "talk": noise(1_000_000, 1), "code": noise(10_000_000, 2)}

    def turn():
        desk.git("reset", "-q", "--soft", "origin/main")  # as with uncommitted work, no snapshot descends from the last
        desk.commit("data.txt", files["code"])
        assert send(desk, {"n": files["notes"]}, {"t": files["talk"]}, code_of(desk)).ok

    desk.commit()
    send(desk, {"n": b"small at first"}, {"t": b"too"}, code_of(desk))
    turn()
    assert uploaded.stat().st_size > 4_000_000
    files = {name: data[:5000] + b"one more line\n" + data[5000:] for name, data in files.items()}
    before = int(origin.out("count-objects", "-v").split()[3])
    turn()
    assert uploaded.stat().st_size < 20_000 and int(origin.out("count-objects", "-v").split()[3]) - before < 60
    fresh = bare_clone(world, origin, "fresh")
    assert take_all(fresh) == ({"n": files["notes"], "head": desk.rev().encode()}, {"t": files["talk"]})
    assert fresh.rev(f"{desk.rev()}:data.txt") == desk.rev("HEAD:data.txt")


@pytest.mark.slow
def test_it_begins_afresh_when_layers_outgrow_the_content_or_their_base_is_gone(origin, desk, laptop):
    def layers(part):
        return len(origin.files(refs_of(origin)[part]))

    counts = []
    for seed in range(5):
        send(desk, {}, {"t": noise(800_000, seed)})
        counts.append(layers("conversations"))
        assert take_all(laptop)[1] == {"t": noise(800_000, seed)}
    assert counts == [1, 2, 3, 4, 1] and layers("notes") == 5
    send(desk, {}, afresh=True)
    assert layers("notes") == 1 and origin.out("rev-list", "--count", refs_of(origin)["notes"]) == "1"

    first = desk.rev()
    for _ in range(2):  # the second time, the commit that the first layer builds on has left the remote
        desk.git("reset", "-q", "--hard", first)
        desk.commit("pushed.txt")
        desk.git("push", "-q", "-f")
        desk.commit()
        send(desk, {}, {}, code_of(desk))
    assert layers("code") == 1 and list(fetch(laptop)[0][0].prerequisites) == [desk.rev("origin/main")]


@pytest.mark.parametrize("kind", ["partial", "shallow", "sha256"])
def test_other_kinds_of_clone_send_and_read(world, kind):
    origin = world.remote("other", *(["--object-format=sha256"] if kind == "sha256" else []))
    origin.git("config", "uploadpack.allowFilter", "true")
    asked = origin.write("asked", "")
    options = {"partial": ["--filter=blob:none"], "shallow": ["--depth=1"], "sha256": []}[kind]
    desk, laptop = (world.machine(name).clone(f"file://{origin.url}", None, *options, init=None) for name in "ab")
    for number in range(6):
        head = desk.commit("README.md")
        assert send(desk, {"n": b"%d" % number}, {"t": b"%d" % number}, code_of(desk)).ok
    laptop.git("config", "remote.origin.uploadpack", f"echo >> '{asked}'; git upload-pack")
    assert take_all(laptop) == ({"n": b"5", "head": head.encode()}, {"t": b"5"})
    assert laptop.rev(f"{head}:README.md") == desk.rev("HEAD:README.md") and len(asked.read_text()) <= 6
    laptop.git("fsck")
