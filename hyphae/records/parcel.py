"""The two JSON records of a parcel: its label on the state ref, and the manifest beside its code.

Anyone who can push can write either, so every value is checked when it is read.
"""

from __future__ import annotations

from typing import Any, TypedDict

from hyphae.errors import RecordError
from hyphae.records.fields import FORMAT_VERSION, VERSION_KEY, is_newer

# For each clone, the newest serial of its work on a branch that has gone into the work at hand.
Lineage = dict[str, int]


class BranchSummary(TypedDict):
    serial: int  # microseconds; it rises whenever the work or its lineage changes
    head: str
    commits: int
    files: int
    complete: bool  # nothing of the branch stayed behind
    is_copy: bool  # unchanged since it arrived from another clone
    lineage: Lineage


class BranchWork(BranchSummary):
    index: str  # a commit on `head` whose tree is the index
    work_tree: str  # a commit on `index` with the unstaged and untracked files
    intent_to_add: dict[str, str]  # the mode of each path from `git add -N`
    filtered: list[str]  # stored as a clean filter gave them; other files are stored byte for byte
    remote: str
    remote_url: str
    remote_ref: str  # the upstream, or else the branch of the same name
    remote_tip: str  # where the sender last saw that ref
    has_upstream: bool
    stayed: list[str]


class TakeOver(TypedDict):
    time: int
    lineage: Lineage
    left_behind: bool  # the clone has work on the branch that is neither pushed nor in its parcel


class Origin(TypedDict):
    clone: str
    machine: str
    project: str  # these three are empty unless the store is a home repo
    project_url: str
    root_commit: str


class Label(Origin):
    drafts: str  # the commit on each of the two refs, or empty
    code: str
    branches: dict[str, BranchSummary]
    take_overs: dict[str, TakeOver]


class Manifest(Origin):
    prerequisites: dict[str, int]  # the commits that the bundle builds on, each with its time in seconds
    branches: dict[str, BranchWork]


CODE_LIMIT = 20 * 1024 * 1024
MANIFEST_LIMIT = 4 * 1024 * 1024
MANIFEST, BUNDLE = "manifest.json", "work.bundle"
# Work is filed under its branch. No branch has this name, or a colon, which sets further detached work trees apart.
DETACHED = "HEAD"


class NewerFormatError(RecordError):
    pass


class _ObjectId:
    """Stands in a shape for a full object id, or an empty text."""


_ORIGIN = {"clone": str, "machine": str, "project": str, "project_url": str, "root_commit": _ObjectId}
_SUMMARY = {
    "serial": int, "head": _ObjectId, "commits": int, "files": int, "complete": bool, "is_copy": bool,
    "lineage": {str: int},
}  # fmt: skip
_WORK = {
    **_SUMMARY, "index": _ObjectId, "work_tree": _ObjectId, "intent_to_add": {str: str}, "filtered": [str],
    "remote": str, "remote_url": str, "remote_ref": str, "remote_tip": _ObjectId, "has_upstream": bool,
    "stayed": [str],
}  # fmt: skip
_TAKE_OVER = {"time": int, "lineage": {str: int}, "left_behind": bool}
_LABEL = {
    **_ORIGIN, "drafts": _ObjectId, "code": _ObjectId, "branches": {str: _SUMMARY},
    "take_overs": {str: _TAKE_OVER},
}  # fmt: skip
_MANIFEST = {**_ORIGIN, "prerequisites": {_ObjectId: int}, "branches": {str: _WORK}}


def branch_of(key: str) -> str:
    """The branch that work is filed under; empty for a detached HEAD."""
    return "" if key.partition(":")[0] == DETACHED else key


def joined(*lineages: Lineage) -> Lineage:
    return dict(sorted(pair for lineage in lineages for pair in lineage.items()))  # the highest serial comes last


def read_label(data: bytes) -> Label:
    label: Label = _read(data, _LABEL)
    return label


def read_manifest(data: bytes) -> Manifest:
    manifest: Manifest = _read(data, _MANIFEST)
    return manifest


def write_record(record: Label | Manifest) -> bytes:
    import json

    return json.dumps({VERSION_KEY: FORMAT_VERSION, **record}, indent=1, sort_keys=True).encode() + b"\n"


def _read(data: bytes, shape: Any) -> Any:
    import json

    try:
        record = json.loads(data)
    except (ValueError, RecursionError):
        raise RecordError("it is not JSON") from None
    if isinstance(record, dict) and is_newer(record):
        raise NewerFormatError(f"it has the newer format {str(record[VERSION_KEY])[:20]!r}; upgrade git-hyphae")
    return _checked(record, shape, "its content")


def _checked(value: Any, shape: Any, name: str) -> Any:
    """`value` without unknown keys. A shape is a type, `[item]`, `{key type: item}` or `{"key": shape, ...}`."""
    if isinstance(shape, dict) and isinstance(value, dict):
        key_shape, item_shape = next(iter(shape.items()))
        if isinstance(key_shape, str):
            return {key: _checked(value.get(key), inner, key) for key, inner in shape.items()}
        return {_checked(key, key_shape, name): _checked(item, item_shape, name) for key, item in value.items()}
    if isinstance(shape, list) and isinstance(value, list):
        return [_checked(item, shape[0], name) for item in value]
    if shape is _ObjectId and isinstance(value, str):
        is_valid = len(value) in (0, 40, 64) and not value.strip("0123456789abcdef")
    elif shape is str and isinstance(value, str):
        # Git's bytes come as surrogate escapes. Any other surrogate, like a NUL, could be passed to no program.
        is_valid = "\0" not in value and not any("\ud800" <= c < "\udc80" or "\udd00" <= c <= "\udfff" for c in value)
    else:
        is_valid = type(value) is shape and 0 <= value < 1 << 60
    if not is_valid:
        raise RecordError(f"{name} is missing or malformed")
    return value
