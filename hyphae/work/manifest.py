"""The note `work.json`: what a clone's unfinished work is, which commits hold it, and whose work it has taken over.

An entry is git's "MODE ID" for a path. An empty text is a commit or an entry that does not exist.
"""

import json
from typing import NamedTuple

from hyphae.errors import RecordError
from hyphae.git.repo import DETACHED
from hyphae.records.fields import FORMAT_VERSION, VERSION_KEY, is_newer
from hyphae.records.shapes import ObjectId, from_json, to_json
from hyphae.system.files import MIB, too_large

CODE_LIMIT = 20 * MIB
MANIFEST_LIMIT = 4 * MIB
MAIN_WORK_TREE = "."
# After a clone's id, as the source of a rescue branch. A branch of that name in the clone itself is other work.
AT_A_STOP = "/stop"

# For each clone, the newest serial of its work on a branch that has gone into the work at hand.
Lineage = dict[str, int]


class State(NamedTuple):
    """A branch with its uncommitted changes, as commits. Equal content gives equal ids on every machine."""

    head: ObjectId = ""
    # A commit on `head` whose tree is the index; `head` itself when nothing is staged.
    index: ObjectId = ""  # type: ignore[assignment]  # it hides a tuple's method
    work_tree: ObjectId = ""  # a commit on `index` with the unstaged and untracked files; `index` when there are none

    @property
    def has_changes(self) -> bool:
        return self.work_tree != self.head


class Base(NamedTuple):
    """A clone's work as it was sent and taken over. Two machines that went on from it are merged from there."""

    serial: int
    state: State


class Upstream(NamedTuple):
    """The branch on a remote that work belongs to."""

    remote: str = ""
    url: str = ""  # without credentials, and the same on every machine
    ref: str = ""
    tip: ObjectId = ""  # where the sender last saw that ref
    is_set: bool = False  # else `ref` merely has the branch's name


class Stop(NamedTuple):
    """Where a half-done rebase, merge or the like stands. A file in conflict is unstaged, with its markers."""

    operation: str
    state: State


class Work(NamedTuple):
    """One branch on one machine.

    Files are stored as `git add` would store them. What arrived and the sender cannot see or keep, such as a path
    outside its sparse cone or a file mode, is passed on as it came. So all that differs from a base is a real edit.
    """

    state: State  # during a `stop`, the branch as it stood before
    serial: int = 0  # above all in its lineage; it rises whenever the work or its lineage changes
    time: int = 0  # of the last change, in microseconds by the sender's clock
    commits: int = 0  # that no remote has
    files: int = 0
    lineage: Lineage = {}
    bases: dict[str, Base] = {}  # by clone: those of its take-over whose objects travel
    is_copy: bool = False  # unchanged since it was taken over
    is_merged: bool = False  # the default branch has all its changes, as after a squash; so it does not wait
    upstream: Upstream = Upstream()
    stop: Stop | None = None
    intent_to_add: dict[str, str] = {}  # the mode of each path from `git add -N`
    raw: list[str] = []  # stored byte for byte: LFS files, and CRLF that no checkout restores
    unseen: list[str] = []  # on the sender's disk, yet not in `state`; "FOLDER/" is a folder
    unresolved: list[str] = []  # the paths in conflict, which travel as plain edits
    stayed: list[str] = []  # a sentence for each thing that stayed behind

    @property
    def is_complete(self) -> bool:
        return not self.stayed

    @property
    def tips(self) -> list[str]:
        """The commits whose objects are all of this work."""
        states = (self.state, self.stop and self.stop.state, *(base.state for base in self.bases.values()))
        return [state.work_tree for state in states if state and state.work_tree]


class TakeOver(NamedTuple):
    """A clone's latest arrival at a branch."""

    time: int
    lineage: Lineage
    source: str = ""  # the clone whose work it was; empty when no code came
    machine: str = ""
    bases: dict[str, Base] = {}  # by clone: the source's work, and the bases that it had
    left_behind: bool = False  # in a manifest: the clone has work on the branch that is neither pushed nor sent
    gave_way: bool = False  # an arrival at another branch has since removed its files, which another clone has

    @property
    def arrived(self) -> Base | None:
        """The work that came, before any merge here."""
        return self.bases.get(self.source)


class Stash(NamedTuple):
    commit: ObjectId  # `git stash store` keeps it, so it names the stash on every machine
    message: str
    time: int  # in seconds


class CarriedFiles(NamedTuple):
    """The ignored files of one work tree that `carry` names, byte for byte."""

    commit: ObjectId  # it has no parent and no other file
    entries: dict[str, str]
    earlier: dict[str, list[ObjectId]]  # for each path, the blobs that the sender has sent or taken before


class WorkManifest(NamedTuple):
    """A key is a branch; or DETACHED, with ":NAME" after it in a linked work tree.

    A place is a work tree's path from the main one, such as "." or "../fix".
    """

    works: dict[str, Work] = {}  # by key
    current: str = ""  # the key of the work tree that sent it
    places: dict[str, str] = {}  # by key, for every work tree, also a clean one
    stashes: list[Stash] = []  # the newest first
    dropped_stashes: list[ObjectId] = []
    carried: dict[str, CarriedFiles] = {}  # by place
    take_overs: dict[str, TakeOver] = {}  # by key

    @property
    def tips(self) -> list[str]:
        """The commits that the parcel's code must hold."""
        tips = [tip for work in self.works.values() for tip in work.tips]
        tips += [stash.commit for stash in self.stashes] + [files.commit for files in self.carried.values()]
        return list(dict.fromkeys(tips))


class NewerFormatError(RecordError):
    pass


def branch_of(key: str) -> str:
    """The branch that work is filed under; empty for a detached HEAD."""
    return "" if key.partition(":")[0] == DETACHED else key


def joined(*lineages: Lineage) -> Lineage:
    return dict(sorted(pair for lineage in lineages for pair in lineage.items()))  # the highest serial comes last


def write_manifest(manifest: WorkManifest) -> bytes:
    return json.dumps({VERSION_KEY: FORMAT_VERSION, **to_json(manifest)}, sort_keys=True).encode()


def read_manifest(data: bytes) -> WorkManifest:
    """Raises RecordError. Every value has its type; whether a path or a branch's name is safe is for `arrive`."""
    if len(data) > MANIFEST_LIMIT:
        raise too_large(MANIFEST_LIMIT)
    try:
        record = json.loads(data)
    except (ValueError, RecursionError):
        raise RecordError("it is not JSON") from None
    if isinstance(record, dict) and is_newer(record):
        raise NewerFormatError(f"it has the newer format {str(record[VERSION_KEY])[:20]!r}; upgrade git-hyphae")
    return from_json(WorkManifest, record)
