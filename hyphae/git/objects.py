"""Read and write blobs, trees and commits, with no index and no work tree."""

from __future__ import annotations

import hashlib
import time
import zlib
from collections.abc import Collection, Mapping

from hyphae.errors import HyphaeError
from hyphae.git.repo import OFFLINE, Repo
from hyphae.system.child_process import decode, encode, trace

FILE_MODES = ("100644", "100755")
# Reading can reach the network, in a partial clone.
READ_SECONDS = 30


def empty_tree(repo: Repo) -> str:
    return "4b825dc642cb6eb9a060e54bf8d69288fbee4904" if repo.hash_name == "sha1" else object_id(repo, b"", "tree")


def describe(repo: Repo, names: list[str]) -> list[tuple[str, str, int]]:
    """The id, type and size of each object name; empty for one that is missing."""
    if not names:
        return []
    listed = repo.run("cat-file", "--batch-check", stdin=encode("\n".join(names) + "\n"), timeout=READ_SECONDS)
    lines = listed.text.split("\n")
    described = []
    for line in lines + [""] * (len(names) - len(lines)):
        words = line.split(" ")
        found = len(words) == 3 and words[2].isdigit()
        described.append((words[0], words[1], int(words[2])) if found else ("", "", 0))
    return described


def read_blobs(repo: Repo, names: list[str], limit: int) -> dict[str, bytes | None]:
    """Blobs by name, with None for one over `limit`. A missing one is left out."""
    sizes = {name: size for name, (_, kind, size) in zip(names, describe(repo, names), strict=True) if kind == "blob"}
    blobs: dict[str, bytes | None] = {name: None for name, size in sizes.items() if size > limit}
    wanted = [name for name in sizes if name not in blobs]
    for start in range(0, len(wanted), 2000):
        batch = wanted[start : start + 2000]
        out = repo.must("cat-file", "--batch", stdin=encode("\n".join(batch) + "\n"), timeout=READ_SECONDS).out
        position = 0
        for name in batch:
            position = out.index(b"\n", position) + 1
            blobs[name] = out[position : position + sizes[name]]
            position += sizes[name] + 1
    return blobs


def list_files(repo: Repo, tree: str, *paths: str) -> dict[str, str]:
    """The regular files of a tree, each with its blob."""
    files = {}
    for field in repo.must("ls-tree", "-r", "-z", tree, "--", *paths).fields if tree else []:
        entry, _, path = field.partition("\t")
        mode, _, blob = entry.split(" ")
        if mode in FILE_MODES:
            files[path] = blob
    return files


def diff_trees(repo: Repo, pairs: list[tuple[str, str]], *options: str) -> list[dict[str, tuple[str, str]]]:
    """For each pair of trees, the paths that differ, with the old and new blob. Only a regular file has one."""
    if not pairs:
        return []
    request = "".join(f"{old} {new}\n" for old, new in pairs)
    out = decode(repo.must("diff-tree", "--stdin", "-r", "-z", "--no-renames", *options, stdin=request.encode()).out)
    diffs: list[dict[str, tuple[str, str]]] = []
    fields = iter(out.split("\0"))
    for field in fields:
        *headers, entry = field.split("\n")
        diffs.extend({} for _ in headers)
        if entry:
            diffs[-1][next(fields)] = blobs_of_entry(entry)
    if len(diffs) != len(pairs):
        raise HyphaeError("Git could not read a tree.", "Run: git fsck")
    return diffs


def diff_commits(repo: Repo, old: str, new: str, *paths: str) -> dict[str, tuple[str, str]]:
    """As `diff_trees`, for two commits. An empty name is a commit with no files."""
    ends = (old or empty_tree(repo), new or empty_tree(repo))
    fields = repo.must("diff-tree", "-r", "-z", "--no-renames", *ends, "--", *paths).fields
    return {path: blobs_of_entry(entry) for entry, path in zip(fields[::2], fields[1::2], strict=True)}


def blobs_of_entry(entry: str) -> tuple[str, str]:
    """The old and new blob in a line of raw diff output."""
    old_mode, new_mode, old, new, _ = entry[1:].split(" ")
    return (old if old_mode in FILE_MODES else "", new if new_mode in FILE_MODES else "")


def write_blobs(repo: Repo, contents: dict[str, bytes | None]) -> dict[str, str]:
    """Store each content and return its blob's id, as `edit_tree` takes it: empty for None."""
    new = NewObjects(repo)
    blobs = {path: "" if data is None else new.add("blob", data) for path, data in contents.items()}
    new.write()
    return blobs


def edit_tree(repo: Repo, tree: str, changes: Mapping[str, str | bytes | None]) -> str:
    """Write `tree` with each path set to a blob's id or a content, or removed for "" or None. Returns the new tree."""
    return edit_folders(repo, tree, changes)[""]


def edit_folders(repo: Repo, tree: str, changes: Mapping[str, str | bytes | None]) -> dict[str, str]:
    """As `edit_tree`, but returns the new tree of each folder that changes; the top is "".

    A folder that is left empty has an empty id. It takes two git processes, however many folders change.
    """
    folders = {""}
    for path in changes:
        while path := path.rpartition("/")[0]:
            folders.add(path)
    old_trees = _read_trees(repo, tree, sorted(folders)) if tree else {}
    new, new_trees = NewObjects(repo), {}

    def edit(folder: str, exists: bool, changes: Mapping[str, str | bytes | None]) -> str:
        if exists and folder not in old_trees:
            raise HyphaeError("Git could not read a tree.", "Run: git fsck")
        entries = parse_tree(repo, old_trees[folder]) if exists else {}
        inner: dict[str, dict[str, str | bytes | None]] = {}
        edited: dict[str, tuple[bytes, str]] = {}
        for path, change in changes.items():
            name, _, rest = path.partition("/")
            if rest:
                inner.setdefault(name, {})[rest] = change
            else:
                edited[name] = (FILE_MODE, new.add("blob", change) if isinstance(change, bytes) else change or "")
        for name, its_changes in inner.items():
            is_folder = entries.get(encode(name), (b"",))[0] == FOLDER_MODE
            edited[name] = (FOLDER_MODE, edit(f"{folder}/{name}" if folder else name, is_folder, its_changes))
        entries.update({encode(name): (mode, bytes.fromhex(oid)) for name, (mode, oid) in edited.items()})
        content = format_tree({name: entry for name, entry in entries.items() if entry[1]})
        new_trees[folder] = new.add("tree", content) if content else ""
        return new_trees[folder]

    edit("", bool(tree), changes)
    new.write()
    return new_trees


def _read_trees(repo: Repo, tree: str, folders: list[str]) -> dict[str, bytes]:
    """The raw tree at each of these paths that has one."""
    request = "".join(f"{tree}:{folder}\n" for folder in folders)
    out = repo.must("cat-file", "--batch=%(objecttype) %(objectsize)", stdin=encode(request), timeout=READ_SECONDS).out
    trees, position = {}, 0
    for folder in folders:
        start = out.index(b"\n", position) + 1
        kind, _, size = out[position : start - 1].rpartition(b" ")
        position = start + int(size) + 1 if size.isdigit() else start
        if kind == b"tree":
            trees[folder] = out[start : position - 1]
    return trees


def commit_message_of(repo: Repo, commit: str) -> str:
    return repo.run("cat-file", "commit", commit).text.partition("\n\n")[2] if commit else ""


def present(repo: Repo, ids: Collection[str]) -> set[str]:
    """Those of these objects that are in the clone. A partial clone is kept from fetching the others."""
    if unknown := set(ids) - repo.objects_seen:
        listed = repo.run("cat-file", "--batch-check=%(objectname)", stdin="\n".join(unknown).encode(), env=OFFLINE)
        repo.objects_seen |= unknown.intersection(listed.text.split("\n"))
    return repo.objects_seen.intersection(ids)


def commit_tree(repo: Repo, tree: str, parent: str, message: str, *, terminal: bool = False) -> str:
    # commit-tree ignores commit.gpgSign by itself.
    options = ["-S"] if repo.config.flag("commit.gpgsign") else []
    options += ["-p", parent] if parent else []
    made = repo.run("commit-tree", *options, tree or empty_tree(repo), stdin=encode(message), terminal=terminal)
    if not made.ok:
        hint = "Check your signing key." if "-S" in options else "Check user.name and user.email."
        raise HyphaeError(f"Git could not make a commit: {made.reason}.", hint)
    return made.text


# Git's own encoding of trees and packs, so that all the objects of a commit are written by one process.


Entries = dict[bytes, tuple[bytes, bytes]]  # by name, the mode and the raw id

FILE_MODE, FOLDER_MODE = b"100644", b"40000"
PACK_TYPES = {"tree": 2, "blob": 3}


def object_id(repo: Repo, data: bytes, kind: str = "blob") -> str:
    return _digest(repo, f"{kind} {len(data)}\0".encode() + data).hex()


def parse_tree(repo: Repo, data: bytes) -> Entries:
    id_size = 20 if repo.hash_name == "sha1" else 32
    entries, position = {}, 0
    while position < len(data):
        end = data.index(b"\0", position)
        mode, _, name = data[position:end].partition(b" ")
        position = end + 1 + id_size
        entries[name] = (mode.lstrip(b"0"), data[end + 1 : position])  # some old tools pad a mode with a zero
    return entries


def format_tree(entries: Entries) -> bytes:
    """Git sorts a folder as if its name ended in a slash."""
    names = sorted(entries, key=lambda name: name + b"/" if entries[name][0] == FOLDER_MODE else name)
    return b"".join(b"%b %b\0%b" % (entries[name][0], name, entries[name][1]) for name in names)


class NewObjects:
    """Collects blobs and trees, and has git store them all at once."""

    def __init__(self, repo: Repo) -> None:
        self.repo = repo
        self._packed: dict[str, bytes] = {}

    def add(self, kind: str, data: bytes) -> str:
        """Returns the object's id."""
        # A pack gives the type and the size's low four bits, then seven bits a byte while the high bit is set.
        header, size = bytearray([PACK_TYPES[kind] << 4 | len(data) & 0x0F]), len(data) >> 4
        while size:
            header[-1] |= 0x80
            header.append(size & 0x7F)
            size >>= 7
        self._packed[oid := object_id(self.repo, data, kind)] = bytes(header) + zlib.compress(data, 1)
        return oid

    def write(self) -> None:
        if self._packed:
            pack = b"PACK" + (2).to_bytes(4) + len(self._packed).to_bytes(4) + b"".join(self._packed.values())
            self.repo.must("unpack-objects", "-q", stdin=pack + _digest(self.repo, pack))


def _digest(repo: Repo, data: bytes) -> bytes:
    return hashlib.new(repo.hash_name, data, usedforsecurity=False).digest()


# Pygit2 reads many objects with no process, but takes as long to import as git takes for hundreds. So a few are left to
# git, as is all that pygit2 cannot do: open a SHA-256 or reftable repo, or fetch what a partial clone lacks.


MANY = 200


def read_many_blobs(repo: Repo, ids: list[str], limit: int) -> dict[str, bytes | None]:
    """As `objects.read_blobs`. Pygit2 loads a blob whole, so the caller leaves out those that may be huge."""
    blobs = _read_with_library(repo, ids, limit) if len(ids) >= MANY and repo.hash_name == "sha1" else {}
    return blobs | read_blobs(repo, [blob for blob in ids if blob not in blobs], limit)


def _read_with_library(repo: Repo, ids: list[str], limit: int) -> dict[str, bytes | None]:
    import pygit2

    started = time.monotonic()
    try:
        library = pygit2.Repository(repo.common_dir)
        found = {blob: library.get(blob) for blob in ids}
    except (pygit2.GitError, OSError, ValueError):
        return {}
    blobs = {name: blob for name, blob in found.items() if isinstance(blob, pygit2.Blob)}
    trace(["pygit2", "read", f"{len(blobs)} blob(s)"], started)
    return {name: blob.data if blob.size <= limit else None for name, blob in blobs.items()}
