"""What arrives beside a branch: stashes, the files that `carry` names, and the edits at a rebase's stop."""

import itertools
import os
import re

from hyphae.errors import HyphaeError
from hyphae.git.index import index_entries
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import EXECUTABLE, LINK
from hyphae.git.work_tree.files import FilesOnDisk, FileVersion, obstacles
from hyphae.handoff.arrival.move import Move
from hyphae.handoff.arrival.plan import clashing_branch
from hyphae.handoff.arrival.sources import Sources
from hyphae.machine.choices import read_choices
from hyphae.store.store import Store
from hyphae.text.lines import one_line
from hyphae.text.times import SECOND, now
from hyphae.work.belongings import Carried, carried_paths, compare_carried, new_stashes
from hyphae.work.carry import is_named, patterns_to_take_on
from hyphae.work.ledger import WorkLedger
from hyphae.work.manifest import AT_A_STOP, MAIN_WORK_TREE, Base, CarriedFiles, State, TakeOver
from hyphae.work.offers import Offer, Sender
from hyphae.work.survey import place_of, stashes_of


class Belongings:
    """Adds them to a move. A parcel that cannot be read costs only its own."""

    def __init__(self, store: Store, repo: Repo, sources: Sources, move: Move) -> None:
        self._store, self._repo, self._sources, self._move = store, repo, sources, move
        self._ledger = WorkLedger(repo)
        self.stashes: list[str] = []  # their messages
        self.carried: list[str] = []
        self.patterns = move.after.patterns  # those that this clone takes on, so that its edits travel back
        self.different: dict[str, str] = {}  # carried files that are left as they are here, each with its machine
        self.rescue, self.operation = "", ""  # the branch for the edits at a stop, and what had stopped

    def add_all(self, senders: list[Sender], offer: Offer | None) -> None:
        self._add_stashes(senders)
        if offer:
            manifest = offer.sender.manifest
            if files := manifest.carried.get(manifest.places.get(offer.key, MAIN_WORK_TREE)):
                self._add_carried(offer.sender, files, restores=True)
            self._add_rescue_branch(offer)
        for sender in senders:
            if files := sender.manifest.carried.get(self._place_on(sender)):
                self._add_carried(sender, files, restores=False)

    def _place_on(self, sender: Sender) -> str:
        """The sender's counterpart of this work tree. A linked one may lie elsewhere there, on the same branch."""
        own, theirs = place_of(self._repo), sender.manifest.places.get(self._move.after.branch, MAIN_WORK_TREE)
        return own if MAIN_WORK_TREE in (own, theirs) else theirs

    def _is_unpacked(self, sender: Sender) -> bool:
        try:
            self._sources.unpack(sender)
        except HyphaeError as error:
            self._store.report.notify(f"The stashes and carried files of {sender.machine} were left out. {error}")
            return False
        return True

    def _add_stashes(self, senders: list[Sender]) -> None:
        new = [stash for sender, stash in new_stashes(self._repo, senders) if self._is_unpacked(sender)]
        self._move.after.stashes = {stash.commit: stash.message for stash in sorted(new, key=lambda its: its.time)}
        self.stashes = list(self._move.after.stashes.values())

    def _add_carried(self, sender: Sender, files: CarriedFiles, *, restores: bool) -> None:
        """A file here is replaced only if the sender has had this very version. One that was deleted here comes back
        only with `restores`.
        """
        repo, move, seen = self._repo, self._move, self._ledger.seen_carried(place_of(self._repo))
        taken = {*move.after.files, *move.after.index, *self.different}
        paths = [path for path in carried_paths(files) if path not in taken]
        disk, tracked, wanted = FilesOnDisk(repo, paths), index_entries(repo, paths), {}
        for path in paths:
            found, version = disk.versions[path], FileVersion(files.entries[path], raw=True)
            is_known = version.blob in seen.get(path, [])
            standing = compare_carried(files, path, found, seen.get(path, []))
            if standing is Carried.SAME:
                move.after.carried |= {} if is_known else {path: version.blob}
            elif standing is Carried.OLDER and (found.entry or not restores):
                continue
            elif tracked[path] or obstacles(repo, {path: version}) or standing is Carried.DIFFERENT:
                self.different[path] = sender.machine
            elif version.is_file and self._is_unpacked(sender):
                private = 0 if version.mode == LINK else 0o700 if version.mode == EXECUTABLE else 0o600
                wanted[path] = version._replace(permissions=found.permissions or private)
                move.before.files[path] = found
                move.after.carried |= {} if is_known else {path: version.blob}
        move.after.files |= wanted
        self.carried += wanted
        if came := [path for path in paths if path in wanted or path in move.after.carried]:
            theirs = choices.carry if (choices := read_choices(sender.parcel)) else []
            new = patterns_to_take_on(repo, [its for its in theirs if any(is_named(p, [its]) for p in came)], paths)
            self.patterns += [pattern for pattern in new if pattern not in self.patterns]
        if wanted:
            names = os.fsencode("\0".join(wanted) + "\0")
            ignored = repo.run("check-ignore", "-z", "--stdin", stdin=names).fields
            move.after.excludes += [_exclude_line(path) for path in wanted if path not in ignored]

    def _add_rescue_branch(self, offer: Offer) -> None:
        """One commit holds the files as they lay at the stop. The same stop gives the same commit."""
        repo, stop = self._repo, offer.work.stop
        if not stop or stop.state.work_tree in ("", offer.work.state.head):
            return
        commit, self.operation = stop.state.head, stop.operation
        if stop.state.has_changes:
            who = {"NAME": "hyphae", "EMAIL": "hyphae@localhost", "DATE": f"@{offer.work.time // SECOND} +0000"}
            env = {f"GIT_{role}_{key}": value for role in ("AUTHOR", "COMMITTER") for key, value in who.items()}
            message = f"Edits in a half-done {stop.operation} on {offer.machine}"
            parent = ["-p", commit] if commit else []
            commit = repo.must("commit-tree", *parent, "-m", message, f"{stop.state.work_tree}^{{tree}}", env=env).text
        first = f"{offer.branch or 'detached'}-rescue"
        names = itertools.chain([first], (f"{first}-{number}" for number in itertools.count(2)))
        free = (name for name in names if repo.refs().get(HEADS + name, commit) == commit)
        self.rescue = next(name for name in free if not clashing_branch(repo, name))
        if (ref := HEADS + self.rescue) not in repo.refs():
            self._move.before.branches[ref], self._move.after.branches[ref] = "", commit
            # Other machines make the same branch. Noted like this, theirs are copies of this one, and no news.
            source, base = offer.clone + AT_A_STOP, Base(offer.work.serial, State(commit, commit, commit))
            self._move.before.take_overs[self.rescue] = self._ledger.take_overs().get(self.rescue)
            self._move.after.take_overs[self.rescue] = TakeOver(
                now(), {source: base.serial}, source, offer.machine, {source: base}
            )


def mention_dropped_stashes(store: Store, repo: Repo, senders: list[Sender]) -> None:
    """Once for each. Only the user deletes a stash, but they should know that it is done with."""
    dropped = {commit: sender.machine for sender in senders for commit in sender.manifest.dropped_stashes}
    for stash in stashes_of(repo) if dropped else ():
        if stash.commit in dropped and store.seen.is_first_time(f"dropped {stash.commit}"):
            name, machine = one_line(stash.message, 100), dropped[stash.commit]
            store.report.notify(
                f"The stash '{name}' was popped or dropped on {machine}, and is still in your list here."
            )


def _exclude_line(path: str) -> str:
    return "/" + re.sub(r"([\\*?\[ ])", r"\\\1", path).replace("\n", "?")
