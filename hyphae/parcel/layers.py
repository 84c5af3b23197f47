"""One mechanism for every part of a parcel: a chain of sealed layers.

What a part holds is git commits; files become a commit in a private object folder. A layer is a thin pack of what is
new since the layer before, after one line of header. Each is sealed to its slot, its part and the layer before it,
so none can be moved, swapped or left out. The commit on the remote holds the layers as files named by their number.
"""

import contextlib
import os
import re
from collections.abc import Iterable, Iterator, Mapping, Sequence

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.parcel.contents import Part
from hyphae.parcel.key import Flaw, Key, RefusedError, seal, unseal
from hyphae.parcel.remote import Slot
from hyphae.system.files import MIB, files_under, load_json, remove_file, save_json, write_file

LAYER_LIMIT = 64 * MIB
PART_LIMIT = 4 * LAYER_LIMIT  # for all the layers of a part, and for its files once they are unpacked
MOST_LAYERS = 500
BATCH_BYTES = 8 * MIB
MOST_FILES = 100_000
LAYER_ENTRY = re.compile(r"100644 blob ([0-9a-f]+) +([0-9]+)\t([0-9]{4})")


def with_objects(repo: Repo, folder: str, also: Iterable[str] = ()) -> Repo:
    """The repo with a private folder of objects, which is made if need be."""
    os.makedirs(folder, 0o700, exist_ok=True)
    os.makedirs(f"{folder}/pack", exist_ok=True)
    private = objects.writing_to(repo, folder, filter(None, also))
    private.env["GIT_NO_REPLACE_OBJECTS"] = "1"
    return private


def commit_files(
    repo: Repo,
    files: Mapping[str, bytes | str | None],
    parent: str = "",
    *,
    header: bytes = b"committer hyphae <hyphae@localhost> 0 +0000\ndata 0\n",
    from_scratch: bool = False,
) -> str:
    """A commit that sets each file to a content or a blob's id, or removes it for None."""
    stream = [
        b"commit %b\nmark :1\n" % objects.NEVER_WRITTEN,
        header,
        b"from %b\n" % parent.encode() if parent else b"",
    ]
    stream += [b"deleteall\n"] if from_scratch else []
    for name, content in sorted(files.items(), key=lambda file: file[1] is not None):
        path = b'"%b"' % b"".join(b"\\%03o" % byte for byte in os.fsencode(name))
        if isinstance(content, bytes):
            stream += [b"M 100644 inline %b\ndata %d\n" % (path, len(content)), content, b"\n"]
        else:
            stream.append(b"M 100644 %b %b\n" % (content.encode(), path) if content else b"D %b\n" % path)
    stream.append(b"\nget-mark :1\nreset %b\n\n" % objects.NEVER_WRITTEN)  # an empty branch is not written
    settings = ("-c", "core.ignoreCase=false", "-c", "core.compression=1")
    return repo.must(*settings, "fast-import", "--quiet", stdin=b"".join(stream)).text


def seal_layer(key: Key, slot: Slot, part: Part, before: str, header: bytes, pack: bytes) -> bytes:
    """`before` is the id of the layer before; empty for the first."""
    if len(content := header + b"\n" + pack) > LAYER_LIMIT:
        raise HyphaeError(f"The {part} would take over {LAYER_LIMIT // MIB} MiB in the parcel.")
    return seal(key, content, (slot.name, part, before))


def layer_name(number: int) -> str:
    return f"{number:04}"


def list_layers(repo: Repo, commit: str) -> list[str]:
    """The blobs of a fetched commit, in order. Nothing is read that is larger than a part may be."""
    (_, kind, size), (_, _, tree_size) = objects.describe(repo, [commit, f"{commit}^{{tree}}"])
    if max(size, tree_size) > MIB:
        raise RefusedError(Flaw.TOO_LARGE)
    listed = repo.run("ls-tree", "-l", "-z", commit)
    entries = [found for field in listed.fields if (found := LAYER_ENTRY.fullmatch(field))]
    names = [layer_name(number) for number in range(len(listed.fields))]
    if kind != "commit" or not listed.ok or [entry[3] for entry in entries] != names:
        raise RefusedError(Flaw.DAMAGED)
    sizes = [int(entry[2]) for entry in entries]
    if len(sizes) > MOST_LAYERS or sum(sizes) > PART_LIMIT or max(sizes, default=0) > LAYER_LIMIT * 1.1:
        raise RefusedError(Flaw.TOO_LARGE)
    repo.blob_sizes |= {entry[1]: int(entry[2]) for entry in entries}
    return [entry[1] for entry in entries]


def open_layers(
    repo: Repo, keys: Sequence[Key], slot: Slot, part: Part, layers: Sequence[str], start: int = 0
) -> Iterator[tuple[bytes, bytes]]:
    """The header and the pack of each layer from `start` on, verified."""
    room = PART_LIMIT
    keys = [key for key in keys if key.id == slot.key_id]
    for number, blob in enumerate(_read_in_batches(repo, layers[start:]), start):
        place = (slot.name, part, layers[number - 1] if number else "")
        content = unseal(keys, blob, place, min(LAYER_LIMIT, room))
        room -= len(content)
        header, _, pack = content.partition(b"\n")
        yield header, pack


def _read_in_batches(repo: Repo, ids: Sequence[str]) -> Iterator[bytes]:
    """A forged chain is refused at its first bad layer, with little more than that in memory."""
    batches: list[list[str]] = [[]]
    total, sizes = 0, objects.blob_sizes(repo, ids)
    for blob in ids:
        size = sizes.get(blob, 0)
        if (total := total + size) > BATCH_BYTES:
            batches.append([])
            total = size
        batches[-1].append(blob)
    for batch in batches:
        blobs = objects.read_blobs(repo, batch, PART_LIMIT)
        yield from (blobs.get(blob) or b"" for blob in batch)


def store_pack(repo: Repo, pack: bytes) -> None:
    """Only for a pack that has been verified. A failure is this machine's, such as a full disk."""
    repo.must("-c", "core.compression=1", "index-pack", "--stdin", "--fix-thin", stdin=pack)


def write_files(repo: Repo, commit: str, folder: str) -> None:
    """Make `folder` hold the files of a verified commit. Only those that differ from the last time are written."""
    wanted, size = {}, 0
    for field in repo.must("ls-tree", "-r", "-l", "-z", commit).fields:
        entry, _, name = field.partition("\t")
        mode, _, blob, length = entry.split()
        if mode != "100644" or not length.isdigit() or {"", ".", ".."}.intersection(name.split("/")):
            raise RefusedError(Flaw.DAMAGED)
        wanted[name], repo.blob_sizes[blob], size = blob, int(length), size + int(length)
    if size > PART_LIMIT or len(wanted) > MOST_FILES:
        raise RefusedError(Flaw.TOO_LARGE)
    listing = f"{folder}.json"
    written = load_json(listing)
    present = set(files_under(folder))
    changed = {name: blob for name, blob in wanted.items() if written.get(name) != blob or name not in present}
    contents = objects.read_blobs(repo, list(changed.values()), PART_LIMIT)
    remove_file(listing)  # so that all is written again if this is cut short
    for name in present - wanted.keys():
        os.unlink(f"{folder}/{name}")
        with contextlib.suppress(OSError):
            os.removedirs(os.path.dirname(f"{folder}/{name}"))
    os.makedirs(folder, 0o700, exist_ok=True)
    for name, blob in changed.items():
        write_file(f"{folder}/{name}", contents[blob] or b"", 0o600, durable=False)
    save_json(listing, wanted)
