"""Fetch the drafts of the user's other clones into plain files. No ref is left to hold them."""

from __future__ import annotations

import os

from hyphae.git import objects, remotes
from hyphae.machine.parcel.labels import own_labels
from hyphae.machine.parcel.ledger import DRAFTS, parcel_ref
from hyphae.machine.parcel.received import drafts_folder
from hyphae.records.parcel import Label
from hyphae.store.store import Store
from hyphae.system.files import MIB, list_folder, read_text, remove_file, remove_if_empty, write_file

MOST_DRAFTS = 200
# Names the drafts commit that the label gave when the folder was filled.
FETCHED = ".commit"


def fetch_drafts(store: Store, seconds: float = 5, *, terminal: bool = False) -> str:
    """Call it after the state ref was fetched. It uses the network only if a label names new drafts.

    Returns why it failed, if it did.
    """
    labels = [label for label in own_labels(store) if label["drafts"]]
    for clone in set(list_folder(store.private.received_drafts)) - {label["clone"] for label in labels}:
        _fill(f"{store.private.received_drafts}/{clone}", {})
    new = [label for label in labels if read_text(f"{drafts_folder(store, label)}/{FETCHED}") != label["drafts"]]
    if not new:
        return ""
    from hyphae.git.transfer import fetch_tips

    refs = [parcel_ref(store, label["clone"], DRAFTS) for label in new]
    # With a `*`, a ref that has gone since is no error.
    patterns = (f"{ref}*" for ref in refs)
    fetched = fetch_tips(store.repo, remotes.state_source(store.repo), *patterns, terminal=terminal, timeout=seconds)
    if not fetched.outcome.ok:
        return fetched.outcome.reason
    for label, ref in zip(new, refs, strict=True):
        files = _read_drafts(store, label, fetched.tips.get(ref, ""))
        with store.lock:
            _fill(drafts_folder(store, label), {**files, FETCHED: label["drafts"].encode()})
    return ""


def _read_drafts(store: Store, label: Label, commit: str) -> dict[str, bytes]:
    """The files get numbers for names, since anyone who can push could have chosen theirs."""
    is_commit = commit and objects.describe(store.repo, [commit])[0][1] == "commit"
    blobs = list(objects.list_files(store.repo, commit).values())[:MOST_DRAFTS] if is_commit else []
    contents = objects.read_blobs(store.repo, blobs, MIB)
    if None in contents.values() or (commit and not is_commit):
        store.report.notify(f"Drafts from {label['machine']} were refused: they are damaged or over 1 MiB each.")
    return {str(number): data for number, data in enumerate(contents.values()) if data}


def _fill(folder: str, files: dict[str, bytes]) -> None:
    for name in set(list_folder(folder)) - files.keys():
        remove_file(os.path.join(folder, name))
    for name, data in files.items():
        write_file(f"{folder}/{name}", data, 0o600, durable=False)
    remove_if_empty(folder)
