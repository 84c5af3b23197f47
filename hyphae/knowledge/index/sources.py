"""Where the files are that an index is derived from: folders on this machine, and unmerged branches."""

from __future__ import annotations

import os
from collections.abc import Callable

from hyphae.knowledge.deletions import deleted_nodes
from hyphae.knowledge.index.entry import Entry, node_entry
from hyphae.knowledge.state_ref_copies import backup_folder, copies_that_count
from hyphae.knowledge.work_tree_copies import orphan_folders
from hyphae.store.layout import KNOWLEDGE, STORE
from hyphae.store.store import Store
from hyphae.system.child_process import encode
from hyphae.system.files import list_folder, read_text, remove_file, remove_if_empty


class Sources:
    def __init__(self, store: Store, parts: tuple[str, ...], read_entry: Callable[[bytes, str], Entry]) -> None:
        """`parts` are folders of the store. `read_entry` is given a file's content and its path inside the store."""
        self.store, self.read_entry = store, read_entry
        self.name = parts[0]
        # Of two versions with one timestamp, the one in the earlier folder wins.
        self.folders = [
            path for folder in store.folders() for part in parts if os.path.lexists(path := f"{folder}/{part}")
        ]
        self.backup = ""  # one of the folders, which loses every tie, even to a branch
        self.backup_names: list[str] = []  # the files in it that count
        self.blobs = _on_branches(store, parts)
        self.deleted: dict[str, int] = {}  # for each id, the time up to which its versions do not count

    @property
    def is_empty(self) -> bool:
        return not (self.folders or self.blobs)


def node_sources(store: Store) -> Sources:
    sources = Sources(store, (KNOWLEDGE,), node_entry)
    sources.folders += _orphans(store)
    if (backup := backup_folder(store)) in sources.folders:
        sources.backup, sources.backup_names = backup, copies_that_count(store, backup)
    sources.deleted = deleted_nodes(store)
    return sources


def _orphans(store: Store) -> list[str]:
    """The folders of spare copies from removed work trees. A copy that HEAD has committed is removed first."""
    folders, head = orphan_folders(store), store.repo.head
    if not folders or not head or store.cache.load("orphans") == (folders, head):
        return folders
    from hyphae.git.objects import object_id

    committed = _blobs_written(store, [head], (KNOWLEDGE,))
    for folder in folders:
        for path in (f"{folder}/{file}" for file in list_folder(folder)):
            if object_id(store.repo, encode(read_text(path))) in committed:
                remove_file(path)
        remove_if_empty(folder)
    store.cache.save("orphans", (folders, head))
    return orphan_folders(store)


def _on_branches(store: Store, parts: tuple[str, ...]) -> list[str]:
    """`BLOB PATH` for each file that a branch wrote and HEAD has not merged."""
    repo = store.repo
    tips = {commit for ref, commit in repo.refs().items() if not ref.startswith("refs/hyphae/")} - {repo.head}
    if not tips and not repo.is_sparse:
        return []
    section, inputs = f"unmerged-{parts[0]}", (repo.head, repo.is_sparse, sorted(tips))
    cached_inputs, blobs = store.cache.load(section) or (None, [])
    if cached_inputs != inputs:
        from hyphae.store.branches import files_on_branches

        files = files_on_branches(store, *parts)
        # A branch also carries what it was cut with, which HEAD may since have deleted.
        revisions = [*tips, *([f"^{repo.head}"] if repo.head else [])]
        written = _blobs_written(store, revisions, parts) if files and tips else set()
        blobs = sorted(f"{blob} {path}" for (path, blob), refs in files.items() if blob in written or "HEAD" in refs)
        if blobs or store.exists:
            store.cache.save(section, (inputs, blobs))
    return list(blobs)


def _blobs_written(store: Store, revisions: list[str], parts: tuple[str, ...]) -> set[str]:
    """The blobs that these commits put under some folders of the store."""
    options = ("--format=", "--raw", "-c", "--root", "--no-abbrev", "--no-renames", "--no-show-signature", "--no-color")
    paths = [f"{STORE}/{part}/" for part in parts]
    request = "".join(f"{revision}\n" for revision in revisions).encode()
    logged = store.repo.must("log", *options, "--no-follow", "--full-history", "--stdin", "--", *paths, stdin=request)
    return {line.partition("\t")[0].split(" ")[-2] for line in logged.text.split("\n") if line.startswith(":")}
