"""Read and write blobs, trees and commits, with no index and no work tree."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git.repo import Repo
from hyphae.system.child_process import decode, encode

FILE_MODES = ("100644", "100755")
# Reading can reach the network, in a partial clone.
READ_SECONDS = 30


def object_id(repo: Repo, data: bytes, kind: str = "blob") -> str:
    import hashlib

    return hashlib.new(repo.hash_name, f"{kind} {len(data)}\0".encode() + data, usedforsecurity=False).hexdigest()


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
            diffs[-1][next(fields)] = _blobs_of(entry)
    if len(diffs) != len(pairs):
        raise HyphaeError("Git could not read a tree.", "Run: git fsck")
    return diffs


def diff_commits(repo: Repo, old: str, new: str, *paths: str) -> dict[str, tuple[str, str]]:
    """As `diff_trees`, for two commits. An empty name is a commit with no files."""
    ends = (old or empty_tree(repo), new or empty_tree(repo))
    fields = repo.must("diff-tree", "-r", "-z", "--no-renames", *ends, "--", *paths).fields
    return {path: _blobs_of(entry) for entry, path in zip(fields[::2], fields[1::2], strict=True)}


def _blobs_of(entry: str) -> tuple[str, str]:
    old_mode, new_mode, old, new, _ = entry[1:].split(" ")
    return (old if old_mode in FILE_MODES else "", new if new_mode in FILE_MODES else "")


def write_blobs(repo: Repo, contents: dict[str, bytes | None]) -> dict[str, str]:
    """Store each content. The result is fit for `edit_tree`: an empty id stands for None."""
    stream = b"".join(b"blob\ndata %d\n%b\n" % (len(data), data) for data in contents.values() if data is not None)
    if stream:
        repo.must("fast-import", "--quiet", stdin=stream)
    return {path: "" if data is None else object_id(repo, data) for path, data in contents.items()}


def edit_tree(repo: Repo, tree: str, changes: dict[str, str]) -> str:
    """`tree` with each path set to a blob, or removed for an empty id. An empty result is an empty id."""
    entries = {}
    for field in repo.must("ls-tree", "-z", tree).fields if tree else []:
        entry, _, name = field.partition("\t")
        entries[name] = entry
    folders: dict[str, dict[str, str]] = {}
    for path, blob in changes.items():
        name, _, rest = path.partition("/")
        if rest:
            folders.setdefault(name, {})[rest] = blob
        else:
            entries[name] = blob and f"100644 blob {blob}"
    for name, inner in folders.items():
        subtree = edit_tree(repo, entries.get(name, "").partition(" tree ")[2], inner)
        entries[name] = subtree and f"040000 tree {subtree}"
    listing = "".join(f"{entry}\t{name}\0" for name, entry in entries.items() if entry)
    return listing and repo.must("mktree", "-z", "--missing", stdin=encode(listing)).text


def commit_tree(repo: Repo, tree: str, parent: str, message: str, *, terminal: bool = False) -> str:
    # commit-tree ignores commit.gpgSign by itself.
    options = ["-S"] if repo.config.flag("commit.gpgsign") else []
    options += ["-p", parent] if parent else []
    made = repo.run("commit-tree", *options, tree or empty_tree(repo), stdin=encode(message), terminal=terminal)
    if not made.ok:
        hint = "Check your signing key." if "-S" in options else "Check user.name and user.email."
        raise HyphaeError(f"Git could not make a commit: {made.reason}.", hint)
    return made.text
