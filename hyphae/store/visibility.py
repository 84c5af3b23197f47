"""A thread is as visible as its branch: until that is on the remote, the thread travels only in the parcel.

A capsule names every place that its lines come from. A merge adds to those, and a save drops a private one only on
request or when its work is here. So `publishable` need only look at the capsule.
"""

import os
import re
import stat
from collections.abc import Collection

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects, remotes
from hyphae.git.history.branches import (
    RENAMED,
    checked_out,
    cut_from,
    default_branch,
    default_names,
    holds_work,
    last_work_on,
    moves_of,
    other_name_on_remote,
)
from hyphae.git.objects import is_commit_id
from hyphae.git.repo import HEADS, Repo
from hyphae.records.capsule import Version, summarise_file
from hyphae.records.fields import as_text
from hyphae.records.names import name_key
from hyphae.store.branches import refs_as_fetched, scan_capsules
from hyphae.store.cache import section_for
from hyphae.store.journal import Journal
from hyphae.store.layout import ACTIVE, HISTORY, KEEP, KNOWLEDGE, STORE, is_capsule, is_content
from hyphae.store.notes import UNPUSHED_NOTE, Notes
from hyphae.store.seen import Saw
from hyphae.store.store import Store, first_symlink
from hyphae.system.files import MIB, list_folder, read_text, remove_file, write_file
from hyphae.text.times import SECOND, parse_time


def publishable(store: Store, names: Collection[str], going: Collection[str] = ()) -> list[str]:
    """Those of the store's changed files that all who read the remote may see, once the branches `going` are there."""
    parts = () if store.setup.holds_other_projects else {name.partition("/")[0] for name in names} & {ACTIVE, HISTORY}
    versions = [
        Version(summary, file)
        for part in parts
        for name, summary in scan_capsules(store, store.content_folder, part)[0].items()
        if (file := f"{part}/{name}") in names
    ]
    private = {place.file for place in private_places(store, versions, going, names)}
    private |= _private_summaries(store, names, private)
    public = [name for name in names if name not in private]
    return [] if private and public == [KEEP] else public


def private_places(
    store: Store, versions: Collection[Version], going: Collection[str] = (), changed: Collection[str] = ()
) -> list[Version]:
    """Those places of these threads that the remote has never had. One may have lain in a `changed` file before."""
    doubtful = unpushed_places(store, versions, going)
    in_store = _marks_in_store(store, {*changed, *(place.file for place in doubtful)}) if doubtful else set()
    in_store -= _noted_unpushed(store.notes) if in_store else set()
    return [place for place in doubtful if _mark(place) not in in_store]


def note_unpushed(store: Store, places: Collection[Version] = (), others: Collection[Notes] = ()) -> None:
    """That the store has these threads, or those that `others` name, does not show their branch to have been pushed."""
    marks = set(map(_mark, places)).union(*map(_noted_unpushed, others))
    if marks and not marks <= _noted_unpushed(store.notes):
        with store.lock:
            text = "".join(f"{mark}\n" for mark in sorted(marks | _noted_unpushed(store.notes)))
            store.notes.write(UNPUSHED_NOTE, text.encode("utf-8", "surrogateescape"), durable=True)


def _noted_unpushed(notes: Notes) -> set[str]:
    return set(read_text(notes.path(UNPUSHED_NOTE)).split("\n")) - {""}


def unpushed_places(store: Store, versions: Collection[Version], going: Collection[str]) -> list[Version]:
    """As `private_places`, whatever has been committed."""
    places = [place for version in versions for place in version.places if place.branch not in going]
    if not places or store.setup.holds_other_projects:
        return []
    known = store.seen.marks(Saw.PUBLIC)
    if not (places := [place for place in places if _mark(place) not in known and not _is_on_remote(store, place)]):
        return []
    repo, default = store.repo, default_branch(store.repo)
    refs = [remotes.tracking_ref(repo, remotes.state_remote(repo), HEADS + default)]
    refs += [HEADS + default] if default in going else []
    tips = sorted({tip for ref in refs if (tip := refs_as_fetched(repo).get(ref))})
    return [place for place in places if not has_landed(store, place, tips)]


def has_landed(store: Store, place: Version, commits: list[str]) -> bool:
    """Whether the thread's branch was merged here into one of these commits, after the thread was saved on it."""
    repo, branch = store.repo, place.branch

    def ask() -> bool:
        if not (tip := last_work_on(repo, branch)) or not any(holds_work(repo, commit, tip) for commit in commits):
            return False
        if place.commit != tip:  # what was saved on top of the merge is other work under the same name
            return not (is_commit_id(place.commit) and holds_work(repo, place.commit, tip))
        merges = (move for move in moves_of(repo, "HEAD") if move.note.startswith(f"merge {branch}:"))
        return not any(move.commit == tip and move.seconds < place.written_at // SECOND for move in merges)

    key = (place.stamp, place.commit, repo.refs().get(HEADS + branch), commits)
    return bool(branch) and store.cache.remember(section_for("landed", f"{place.key} {branch}"), key, ask)


def remember_public(store: Store, versions: Collection[Version], went: Collection[str] = ()) -> None:
    """Note the threads whose branch is on the remote, so that they stay public when it is merged and deleted."""
    if not store.setup.holds_other_projects:
        known = store.seen.marks(Saw.PUBLIC)
        places = {_mark(place): place for version in versions for place in version.places if place.branch}
        public = (mark for mark, it in places.items() if mark in known or it.branch in went or _is_on_remote(store, it))
        store.seen.add(Saw.PUBLIC, list(public))


def _is_on_remote(store: Store, version: Version) -> bool:
    """Whether the thread's branch is there. One that was saved on a detached HEAD goes by its commit."""
    repo, branch, remote = store.repo, version.branch, remotes.state_remote(store.repo)
    if not branch:
        if not re.fullmatch("[0-9a-f]{4,64}", version.commit):
            return True  # typed by hand, so it has nothing to wait for
        unpushed = repo.run("rev-list", "--max-count=1", version.commit, "--not", f"--remotes={remote}", "--")
        return unpushed.ok and not unpushed.text
    names = [branch] if _is_the_same_branch(repo, remote, version) else []
    # An upstream of another name may only be where the branch began.
    if (other := other_name_on_remote(repo, branch)) and any(
        move.note.startswith(f"{RENAMED}{other} ") for move in moves_of(repo, HEADS + branch)
    ):
        names.append(other)
    return any(remotes.tracking_ref(repo, remote, HEADS + name) in refs_as_fetched(repo) for name in names)


def _is_the_same_branch(repo: Repo, remote: str, version: Version) -> bool:
    """False for a branch that only shares its name with someone else's, or with an earlier one."""
    ref = HEADS + version.branch
    tracking = remotes.tracking_ref(repo, remote, ref)
    local, there = repo.refs().get(ref), refs_as_fetched(repo).get(tracking)
    if not there or remotes.upstream(repo, version.branch)[1] == ref or version.branch in default_names(repo):
        return True
    moves, is_news = moves_of(repo, tracking), there != repo.refs().get(tracking)
    if not local:
        is_news = is_news or any(move.seconds > version.created_at // SECOND for move in moves)
        return is_news or not is_commit_id(version.commit) or repo.is_ancestor(version.commit, there)
    # A tracking ref outlives its branch, so only what it has done since this one began counts.
    if start := cut_from(own := moves_of(repo, ref), version.branch):
        moves = [move for move in moves if (move.seconds, move.commit != start) > (own[-1].seconds, False)]
        if not (moves or is_news):
            return False
    return local == there or any(move.note == "update by push" for move in moves) or repo.is_ancestor(there, local)


def _private_summaries(store: Store, names: Collection[str], private: set[str]) -> set[str]:
    """A node that sums up a thread is first published together with the thread's closing, or after it."""
    nodes = () if store.setup.holds_other_projects else (name for name in names if name.startswith(KNOWLEDGE))
    if not (summed_up := {name: closing for name in nodes if (closing := _summarised_closing(store, name))}):
        return set()
    closings = scan_capsules(store, store.content_folder, HISTORY)[0]
    public = [Version(closings[name], name) for name in closings if f"{HISTORY}/{name}" not in private]
    # A name may have been used before, so the time counts too. The nodes of release 0.2 have none.
    known = {(version.key, time) for version in public for time in (version.closed_at, 0)}
    top = _top_of_store(store)
    return {name for name, it in summed_up.items() if it not in known and not (top and store.repo.resolve(top + name))}


def _summarised_closing(store: Store, name: str) -> tuple[str, int] | None:
    """The thread's key and the time of the closing that a node sums up; None for any other node."""
    try:
        if b"\nthread:" not in (data := store.read(name) or b""):
            return None
        from hyphae.records.reader import read_document

        node = read_document(data)
    except HyphaeError:
        return None
    key = name_key(as_text(node.get("thread")))
    return (key, parse_time(as_text(node.get("completed_at")))) if key else None


def _marks_in_store(store: Store, names: Collection[str]) -> set[str]:
    """The places of the committed versions of these files."""
    if not (top := _top_of_store(store)):
        return set()
    files = {top + name: name for name in names if is_capsule(name)}
    marks: set[str] = set()
    for path, data in objects.read_blobs(store.repo, list(files), MIB).items():
        try:
            marks.update(map(_mark, Version(summarise_file(data or b"", files[path]), files[path]).places))
        except RecordError:
            continue
    return marks


def _top_of_store(store: Store) -> str:
    """What git's name for a file of the committed store starts with; empty before the first commit."""
    if store.setup.is_side:
        return store.state.base and f"{store.state.base}:"
    return store.repo.head and f"{store.repo.head}:{STORE}/"


def _mark(version: Version) -> str:
    return f"{version.key} {version.created_at} {version.branch or version.commit}"


# An uncommitted file stays in the work tree across a switch. Off its own branch, `git add -A` must not find it.


RULES_HEAD = "# Written by hyphae: the threads of other branches that you have not pushed.\n/.gitignore\n"


def hide_private(store: Store) -> list[str]:
    """Have git ignore the records written here that the checked-out branch may not publish. Returns their names."""
    if not store.setup.rides_branches:
        return []
    going, kept = {checked_out(store.repo)} - {""}, _kept_versions(store)
    if not (rule_files(store) or unpushed_places(store, kept, going)):
        return []  # which spares a save a second look at every capsule
    names = _kept_here(store, ACTIVE) + _kept_here(store, HISTORY)
    closed = [ACTIVE + name.removeprefix(HISTORY) for name in names if name.startswith(HISTORY)]
    private = set(names).difference(publishable(store, names + closed, going))
    if any(name.startswith(HISTORY) for name in private):
        private |= _private_summaries(store, _kept_here(store, KNOWLEDGE), private)
    # No hook hears of `git stash pop`, so the rules for what it may bring back have to be there before.
    has_stash = os.path.exists(f"{store.repo.common_dir}/logs/refs/stash")
    absent = [version for version in kept if has_stash and version.file not in names]
    set_hidden(store, private | {place.file for place in private_places(store, absent, going)})
    return sorted(private)


def rule_files(store: Store) -> list[str]:
    return [f"{store.folder}/{part}/.gitignore" for part in (ACTIVE, HISTORY, KNOWLEDGE) if _rules_of(store, part)]


def _kept_versions(store: Store) -> list[Version]:
    scans = {part: scan_capsules(store, store.private.kept, part)[0] for part in (ACTIVE, HISTORY)}
    return [Version(summary, f"{part}/{name}") for part, found in scans.items() for name, summary in found.items()]


def set_hidden(store: Store, names: Collection[str]) -> None:
    untracked = set(names).difference(store.tracked(names))
    for part in (ACTIVE, HISTORY, KNOWLEDGE):
        path, own = f"{store.folder}/{part}/.gitignore", sorted(name for name in names if name.startswith(part))
        old, new = _rules_of(store, part), RULES_HEAD + "".join(map(_rule, own)) if own else ""
        for name in (f"{part}/{file}" for file in list_folder(f"{store.folder}/{part}")) if old or new else ():
            if name in own or _rule(name) in old:
                _set_writable(f"{store.folder}/{name}", writable=name not in untracked)
        if old and not new:
            remove_file(path)
        elif new != old and (old or not os.path.lexists(path)):  # else that file is the user's
            for name in (name for name in own if part != KNOWLEDGE and _rule(name) not in old):
                _keep_hand_edit(store, name)
            write_file(path, new, durable=False)


def is_hidden_as_private(store: Store, name: str) -> bool:
    return _rule(name) in _rules_of(store, name.partition("/")[0])


def _kept_here(store: Store, part: str) -> list[str]:
    names = (f"{part}/{file}" for file in list_folder(f"{store.private.kept}/{part}"))
    return [name for name in names if is_content(name) and os.path.lexists(f"{store.folder}/{name}")]


def _keep_hand_edit(store: Store, name: str) -> None:
    """A pull overwrites an ignored file without a word."""
    if (data := store.read(name)) and data.decode("utf-8", "surrogateescape") != read_text(
        f"{store.private.kept}/{name}"
    ):
        Journal(store.private, "threads").add(summarise_file(data, name)["key"], data)


def _set_writable(path: str, *, writable: bool) -> None:
    """No hook runs before git overwrites an ignored file, so an edit by hand could not be kept in time."""
    if stat.S_ISREG(mode := os.lstat(path).st_mode) and bool(mode & stat.S_IWUSR) != writable:
        os.chmod(path, mode ^ stat.S_IWUSR)


def _rules_of(store: Store, part: str) -> str:
    path = f"{store.folder}/{part}/.gitignore"
    is_plain = os.path.isfile(path) and not (os.path.islink(path) or first_symlink(store.folder, f"{part}/"))
    return text if is_plain and (text := read_text(path)).startswith(RULES_HEAD) else ""


def _rule(name: str) -> str:
    return "/" + "".join(f"\\{letter}" if letter in "*?[" else letter for letter in name.partition("/")[2]) + "\n"
