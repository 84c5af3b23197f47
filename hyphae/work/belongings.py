"""Which of the other clones' stashes and carried files are news here. `status` tells of those that `arrive` takes."""

from enum import Enum, auto

from hyphae.git.repo import Repo
from hyphae.git.work_tree.files import FilesOnDisk, FileVersion, is_unsafe_path
from hyphae.store.layout import in_store
from hyphae.text.lines import counted, some_of
from hyphae.work.ledger import WorkLedger
from hyphae.work.manifest import (
    CarriedFiles,
    Stash,
)
from hyphae.work.offers import Sender
from hyphae.work.survey import place_of, stashes_of


class Carried(Enum):
    """How another clone's carried file stands to the one here."""

    SAME = auto()
    OLDER = auto()  # this clone has gone on from it, or deleted it
    NEWER = auto()  # there is none here, or one that the sender has had
    DIFFERENT = auto()


def carried_paths(files: CarriedFiles) -> list[str]:
    return [path for path in files.entries if not (is_unsafe_path(path) or in_store(path))]


def compare_carried(files: CarriedFiles, path: str, found: FileVersion, seen: list[str]) -> Carried:
    """`seen` are the versions that this clone has sent or taken."""
    blob, is_outdated = FileVersion(files.entries[path]).blob, found.blob in files.earlier.get(path, [])
    if found.blob == blob:
        return Carried.SAME
    if blob in seen:
        return Carried.DIFFERENT if found.entry and is_outdated else Carried.OLDER
    return Carried.NEWER if is_outdated or not found.entry else Carried.DIFFERENT


def new_stashes(repo: Repo, senders: list[Sender]) -> list[tuple[Sender, Stash]]:
    """Each joins once. One that was dropped on any machine joins no other."""
    if not any(sender.manifest.stashes for sender in senders):
        return []
    dropped = (commit for sender in senders for commit in sender.manifest.dropped_stashes)
    known = {*(its.commit for its in stashes_of(repo)), *WorkLedger(repo).seen_stashes(), *dropped}
    return [(its, stash) for its in senders for stash in reversed(its.manifest.stashes) if stash.commit not in known]


def waiting_belongings(repo: Repo, senders: list[Sender]) -> tuple[Sender, str] | None:
    """The newest sender with any, and a phrase for all that an arrival in this work tree would bring."""
    seen, stashes = WorkLedger(repo).seen_carried(place_of(repo)), new_stashes(repo, senders)
    carried: dict[str, Sender] = {}
    for sender in senders:
        if files := sender.manifest.carried.get(place_of(repo)):
            unseen = [p for p in carried_paths(files) if FileVersion(files.entries[p]).blob not in seen.get(p, [])]
            for path, found in FilesOnDisk(repo, unseen).versions.items():
                if compare_carried(files, path, found, []) is Carried.NEWER:
                    carried.setdefault(path, sender)
    phrases = [f"carried {some_of(sorted(carried), 3)}"] if carried else []
    phrases += [counted(len({stash.commit for _, stash in stashes}), "stash", "stashes")] if stashes else []
    clones = {sender.clone for sender in (*carried.values(), *(sender for sender, _ in stashes))}
    return next(((sender, " and ".join(phrases)) for sender in senders if sender.clone in clones), None)
