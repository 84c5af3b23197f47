"""Read and write blobs, trees and commits, with no index and no work tree."""

import hashlib
import io
import os
import time
from collections.abc import Collection, Iterable, Mapping

from hyphae.errors import HyphaeError
from hyphae.git.repo import OFFLINE, Repo
from hyphae.system.child_process import decode, encode, trace

FILE_MODES = ("100644", "100755")
# Reading can reach the network, in a partial clone.
READ_SECONDS = 30
MANY = 200  # blobs, from which on pygit2 repays its import
NEVER_WRITTEN = b"refs/hyphae/never-written"


def object_id(repo: Repo, data: bytes, kind: str = "blob") -> str:
    return hashlib.new(repo.hash_name, f"{kind} {len(data)}\0".encode() + data, usedforsecurity=False).hexdigest()


def is_commit_id(text: str) -> bool:
    return len(text) in (40, 64) and not text.strip("0123456789abcdef")


def empty_tree(repo: Repo) -> str:
    return object_id(repo, b"", "tree")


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


def blob_sizes(repo: Repo, names: Collection[str]) -> dict[str, int]:
    """A missing one is left out. Git is not asked about an id whose size it has already given."""
    sizes = {name: repo.blob_sizes[name] for name in names if name in repo.blob_sizes}
    unknown = [name for name in names if name not in sizes]
    for name, (blob, kind, size) in zip(unknown, describe(repo, unknown), strict=True):
        if kind == "blob":
            sizes[name] = repo.blob_sizes[blob] = size
    return {name: sizes[name] for name in names if name in sizes}


def read_blobs(repo: Repo, names: list[str], limit: int) -> dict[str, bytes | None]:
    """Blobs by name, with None for one over `limit`. A missing one is left out."""
    sizes = blob_sizes(repo, names)
    blobs: dict[str, bytes | None] = {name: None for name, size in sizes.items() if size > limit}
    wanted = [name for name in sizes if name not in blobs]
    for start in range(0, len(wanted), 2000):
        batch = wanted[start : start + 2000]
        asked = encode("\n".join(batch) + "\n")
        out = io.BytesIO(repo.must("cat-file", "--batch", stdin=asked, timeout=READ_SECONDS).out)
        for name in batch:
            if (size := out.readline().split()[-1]).isdigit():
                blobs[name] = out.read(int(size))
                out.readline()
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
    if stream := [b"blob\n" + _counted(data) for data in contents.values() if data is not None]:
        _fast_import(repo, stream)
    return {path: "" if data is None else object_id(repo, data) for path, data in contents.items()}


def edit_tree(repo: Repo, tree: str, changes: Mapping[str, str | bytes | None]) -> str:
    """Write `tree` with each path set to a blob's id or a content, or removed for "" or None. Returns the new tree."""
    return edit_folders(repo, tree, changes)[""]


def edit_folders(repo: Repo, tree: str, changes: Mapping[str, str | bytes | None]) -> dict[str, str]:
    """As `edit_tree`, but returns the new tree of each folder that changes: "" is the top, and an empty id no files."""
    # fast-import writes trees only for a commit, which no ref ever names.
    stream = [b"commit %b\ncommitter hyphae <hyphae@localhost> 0 +0000\ndata 0\n" % NEVER_WRITTEN]
    if tree:
        stream.append(b'M 040000 %b ""\n' % repo.must("rev-parse", "--verify", f"{tree}^{{tree}}").text.encode())
    folders = {""}
    for path, change in changes.items():
        if isinstance(change, bytes):
            stream.append(b"M 100644 inline %b\n%b" % (quoted(path), _counted(change)))
        else:
            stream.append(b"M 100644 %b %b\n" % (change.encode(), quoted(path)) if change else b"D %b\n" % quoted(path))
        while path := path.rpartition("/")[0]:
            folders.add(path)
    stream += [*(b"ls %b\n" % quoted(folder) for folder in folders), b"\nreset %b\n\n" % NEVER_WRITTEN]
    answers = (line.split() for line in _fast_import(repo, stream).split("\n"))
    trees = (words[2] if words[0] == "040000" and words[2] != empty_tree(repo) else "" for words in answers)
    return dict(zip(folders, trees, strict=True))


def quoted(path: str) -> bytes:
    """A path in C quotes, for the commands that take no -z."""
    escaped = encode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"')
    return b'"' + escaped.replace(b"\n", b"\\n").replace(b"\r", b"\\r") + b'"'


def reading_also(folders: Iterable[str]) -> dict[str, str]:
    """The variable by which git reads more folders of objects. A bare colon would end a name."""
    listed = ":".join(os.fsdecode(quoted(folder)) for folder in dict.fromkeys(folders))
    return {"GIT_ALTERNATE_OBJECT_DIRECTORIES": listed}


def writing_to(repo: Repo, folder: str, also: Iterable[str] = ()) -> Repo:
    """The repo, but with new objects going to `folder`. Among its own they would pile up until a gc."""
    others = reading_also([f"{repo.common_dir}/objects", *also])
    other = repo.with_env({**repo.env, "GIT_OBJECT_DIRECTORY": folder, **others})
    other.objects_seen = set()
    return other


def _counted(data: bytes) -> bytes:
    return b"data %d\n%b\n" % (len(data), data)


def _fast_import(repo: Repo, stream: list[bytes]) -> str:
    """With `--done`, a stream that was cut short is refused, so it can never write its ref."""
    return repo.must(
        "-c", "core.ignoreCase=false", "fast-import", "--quiet", "--done", stdin=b"".join(stream) + b"done\n"
    ).text


def commit_message_of(repo: Repo, commit: str) -> str:
    return repo.run("cat-file", "commit", commit).text.partition("\n\n")[2] if commit else ""


def present(repo: Repo, ids: Collection[str]) -> set[str]:
    """Those of these objects that are in the clone. A partial clone is kept from fetching the others."""
    if unknown := set(ids) - repo.objects_seen:
        listed = repo.run("cat-file", "--batch-check=%(objectname)", stdin="\n".join(unknown).encode(), env=OFFLINE)
        repo.objects_seen |= unknown.intersection(listed.text.split("\n"))
    return repo.objects_seen.intersection(ids)


def commit_tree(
    repo: Repo, tree: str, parent: str, message: str, *, terminal: bool = False, may_sign: bool = True
) -> str:
    # commit-tree ignores commit.gpgSign by itself.
    options = ["-S"] if may_sign and repo.config.flag("commit.gpgsign") else []
    options += ["-p", parent] if parent else []
    made = repo.run("commit-tree", *options, tree or empty_tree(repo), stdin=encode(message), terminal=terminal)
    if not made.ok:
        hint = "Check your signing key." if "-S" in options else "Check user.name and user.email."
        raise HyphaeError(f"Git could not make a commit: {made.reason}.", hint)
    return made.text


# Pygit2 reads many objects with no process, but takes as long to import as git takes for hundreds. So a few are left to
# git, as is all that pygit2 cannot do: open a SHA-256 or reftable repo, or fetch what a partial clone lacks.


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
