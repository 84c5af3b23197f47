"""Send the state ref, with the parcel and a commit for a branch in the same push."""

from __future__ import annotations

import os
import time
from collections.abc import Collection, Sequence

from hyphae.errors import HyphaeError
from hyphae.git import remotes, transfer
from hyphae.git.attributes import LFS, filters_of
from hyphae.git.outcome import BEHIND, DONE, FAILED, READ_ONLY, REFUSED, Outcome
from hyphae.git.transfer import RefUpdate
from hyphae.machine.fruit_saving import mark_sent, save_unless_saved
from hyphae.records import Record
from hyphae.results.status import Stay
from hyphae.store.commit_message import describe_files
from hyphae.store.layout import PATCHES, SAMPLE_PATHS, is_content
from hyphae.store.store import Store
from hyphae.system.files import remove_file, write_file
from hyphae.travel.sending import advice, state_place
from hyphae.travel.sending.obstacle import find_obstacle
from hyphae.travel.sending.parcels import Outgoing
from hyphae.travel.sending.state_commit import StateCommit
from hyphae.travel.waiting.seen import mark_own_state_commit
from hyphae.work.stays import THREADS, stay

MOST_TRIES = 8


class Delivery:
    """One send. Afterwards `state` is the outcome for the state ref, and `sent` holds the files that went on it."""

    def __init__(self, store: Store, snapshot: Record | None, parcel: Outgoing | None = None) -> None:
        """`snapshot` is a captured fruit to save and send. Without one, only what concerns parcels goes."""
        self.store, self.snapshot, self.parcel = store, snapshot, parcel
        self.remote = remotes.state_remote(store.repo)
        self.state = Outcome(FAILED)
        self.sent: dict[str, bytes | None] = {}
        self._held_back: list[tuple[str, str]] = []
        self._obstacle: Stay | None = None
        self._checked = self._started = False

    def obstacle(self) -> Stay | None:
        """Why nothing at all may go. The remote is asked at most once."""
        if not self._checked:
            self._checked, self._obstacle = True, find_obstacle(self.store)
            if self._obstacle:
                self.state = Outcome(FAILED, self._obstacle["cause"].rstrip("."))
        return self._obstacle

    def send(self, branch: RefUpdate | None = None, push_options: Sequence[str] = ()) -> Outcome:
        """Push `branch`, if given, and return how that went. The state and the parcel go along the first time."""
        if branch and not self.obstacle() and not (uploaded := self._upload_large_files(branch)).ok:
            return uploaded
        updates = [branch] if branch else []
        outcomes: dict[str, Outcome] = {}
        if not self._started:
            outcomes = self._send_all(updates, push_options)
        elif not self.obstacle():
            outcomes = self._push([updates], push_options)
        return outcomes.get(branch.ref, self.state) if branch else self.state

    def send_state_again(self) -> None:
        """Send what was written to the state folder since `send`."""
        if self.state.ok:
            self._send_state([], [], ())

    def went(self, *, carried: Collection[str] = (), besides: Collection[str] = ()) -> list[str]:
        """Phrases for what was sent, with the files that hyphae's commit `carried`. `besides` need no mention."""
        content = list({*carried, *(name for name in self.sent if is_content(name) and name not in besides)})
        patches = [name for name, data in self.sent.items() if name.startswith(PATCHES) and data is not None]
        items = describe_files(content).split(" and ") if content else []
        items += ["this machine's fruit"] if self.snapshot and self.state.ok else []
        items += [f"{len(patches)} patch(es) of uncommitted work"] if patches else []
        items += self.parcel.went if self.parcel else []
        return items or (["the state"] if self.sent and not besides else [])

    def stays(self) -> list[Stay]:
        """What did not go on the state ref, and why. The parcel reports for itself."""
        held = [stay(THREADS, cause, remedy) for cause, remedy in self._held_back]
        return held if self.state.ok else [self._obstacle or advice.state_not_sent(self.store, self.state), *held]

    def report(self, *, carried: Collection[str] = (), besides: Collection[str] = ()) -> tuple[list[str], str]:
        """What went, and one text on why the state ref did not. Whatever else stayed draws a notice."""
        troubles = [advice.sentence(item) for item in self.stays()]
        trouble = "" if self.state.ok else troubles.pop(0)
        # A parcel that failed together with the state ref failed for the same reason.
        if self.parcel and self.parcel.trouble and (self.state.ok or not self.parcel.failed):
            troubles.append(self.parcel.trouble)
        for text in troubles:
            self.store.report.notify(text)
        return self.went(carried=carried, besides=besides), trouble

    def _send_all(self, branch: list[RefUpdate], push_options: Sequence[str]) -> dict[str, Outcome]:
        self._started = True
        parcel = self.parcel.updates if self.parcel else []
        outcomes: dict[str, Outcome] = {}
        try:
            if not self.obstacle():
                outcomes = self._send_state(branch, parcel, push_options)
        finally:
            of_parcel = {update.ref: outcomes[update.ref] for update in parcel if update.ref in outcomes}
            label_changed = bool(self.parcel and self.parcel.finish(of_parcel))
        if label_changed:
            self.send_state_again()
        if self.state.verdict in (REFUSED, READ_ONLY):
            write_file(self.store.private.state_refusal, self.state.reason, durable=False)
        return outcomes

    def _send_state(
        self, branch: list[RefUpdate], parcel: list[RefUpdate], push_options: Sequence[str]
    ) -> dict[str, Outcome]:
        """Push until the state ref has gone or cannot. The other updates go with the first try alone."""
        first: dict[str, Outcome] = {}
        ref = self.store.unrefreshed_state.ref
        for attempt in range(MOST_TRIES):
            commit = self._build()
            # This is always a fast-forward. The lease keeps it from bringing back history that the remote has dropped.
            state = [RefUpdate(ref, commit.id, commit.parent or None)] if commit and commit.id else []
            outcomes = self._push([[], state, []] if attempt else [branch, state, parcel], push_options)
            first = first or outcomes
            self.state = outcomes.get(ref, self.state)
            if commit and self.state.ok:
                self._finish(commit)
            if not (commit and self.state.verdict == BEHIND and self._catch_up(attempt, commit.parent)):
                break
        return first

    def _build(self) -> StateCommit | None:
        store = self.store
        try:
            with store.lock:
                if self.snapshot is not None:
                    save_unless_saved(store, self.snapshot)
                commit = StateCommit(store, only_parcels=self.snapshot is None)
            commit.write()
        except HyphaeError as error:
            self.state = Outcome(FAILED, str(error).rstrip("."))
            return None
        self.state, self._held_back = Outcome(DONE), commit.held_back
        return commit

    def _push(self, groups: list[list[RefUpdate]], push_options: Sequence[str]) -> dict[str, Outcome]:
        """The first group is the branch, and `push_options` hold only for a push that has it."""

        def push(updates: list[RefUpdate]) -> dict[str, Outcome]:
            options = push_options if groups[0] and groups[0][0] in updates else ()
            return transfer.push(self.store.repo, self.remote, updates, *options, terminal=self.store.caller.terminal)

        outcomes = push([update for group in groups for update in group])
        refused = [group for group in groups if any(outcomes[update.ref].verdict == REFUSED for update in group)]
        if len(refused) > 1 and not any(outcome.ok for outcome in outcomes.values()):
            for group in refused:  # a pre-receive hook refuses all for the sake of one
                outcomes |= push(group)
        return outcomes

    def _upload_large_files(self, branch: RefUpdate) -> Outcome:
        """Git LFS uploads from pre-push, which this push skips. Without the content, no clone could check out."""
        repo = self.store.repo
        if LFS not in filters_of(repo, SAMPLE_PATHS):
            return Outcome(DONE)
        return transfer.push_large_files(repo, self.remote, branch.commit, terminal=self.store.caller.terminal)

    def _catch_up(self, attempt: int, parent: str) -> bool:
        """The remote's ref has moved: fetch it, to build on that. Returns whether another try can help."""
        from hyphae.travel.fetch import fetch_state

        time.sleep(attempt * os.urandom(1)[0] / 2000)
        if not (fetched := fetch_state(self.store, branches=False)).ok:
            self.state = fetched
        return fetched.ok and (self.store.state.base != parent or attempt == 0)

    def _finish(self, commit: StateCommit) -> None:
        store = self.store
        self.sent |= commit.changes
        if commit.id:
            store.unrefreshed_state.mark_sent(commit.parent, commit.id, commit.changes)
            mark_own_state_commit(store, commit.parent, commit.id)
            state_place.confirm_place(store)
            remove_file(store.private.state_refusal)
        if self.snapshot is not None:
            mark_sent(store, self.snapshot)
