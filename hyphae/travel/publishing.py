"""The store's part in a send. By set-up: a commit on the pushed branch, the state ref, or the home."""

import time
from collections.abc import Collection, Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from hyphae.errors import HyphaeError
from hyphae.git import objects, remotes, transfer
from hyphae.git.history.branches import default_names
from hyphae.git.repo import HEADS
from hyphae.git.transfer import BEHIND, DONE, FAILED, READ_ONLY, REFUSED, UNKNOWN, Outcome, RefUpdate
from hyphae.machine.own_records import OwnRecords, follow_later_saves
from hyphae.places.copies import has_unpushed_capsules, home_destination, home_tip
from hyphae.store.branches import move_tracking_ref, note_unanswered
from hyphae.store.commit import CapsuleCommit, Screening, all_ours, commit_capsules, commit_message
from hyphae.store.layout import SAMPLE_PATHS, STORE, is_content
from hyphae.store.state_ref import RESUMES
from hyphae.store.store import Store
from hyphae.store.visibility import publishable
from hyphae.system.files import home_as_tilde, remove_file, write_file
from hyphae.travel import advice
from hyphae.travel.waiting.known import mark_own_branch_commit, mark_own_state_commit
from hyphae.work.stays import THREADS, stay

if TYPE_CHECKING:
    from hyphae.results import Stay


MOST_TRIES = 8
CHECK_SECONDS = 5


class Push(Protocol):
    def __call__(self, update: RefUpdate, options: Sequence[str] = ()) -> Outcome: ...


class PushedTip(NamedTuple):
    """The user's push sent `commit`, the tip of the checked-out `branch`, to `ref` on the remote."""

    branch: str
    commit: str
    ref: str
    options: list[str]  # its push options
    by_hand: str  # the same push as a `git hyphae push`

    @property
    def name_there(self) -> str:
        return self.ref.removeprefix(HEADS)


class Published(NamedTuple):
    outcome: Outcome = Outcome(DONE)
    names: Sequence[str] = ()  # the files that went, by their paths inside the store
    commit: str = ""  # hyphae's commit on the project's branch
    stays: Sequence["Stay"] = ()

    @property
    def ok(self) -> bool:
        return self.outcome.ok


class Publication:
    """With nothing to publish, this base does nothing."""

    def __init__(self, store: Store, names: Collection[str] = ()) -> None:
        self.store, self.repo, self.names = store, store.repo, list(names)

    @property
    def is_due(self) -> bool:
        return bool(self.names)

    def prepare(self) -> tuple[set[str], list[str]]:
        """Do what needs no network. Returns the records that the remote's store will have, and any new commit."""
        return set(), []

    def publish(self, push: Push) -> Published:
        return Published()

    def _push_commit(self, push: Push, update: RefUpdate, options: Sequence[str] = ()) -> Outcome:
        """Git LFS uploads from pre-push, which this push skips. Without the content, no clone could check out."""
        from hyphae.git.attributes import LFS, filters_of

        if LFS in filters_of(self.repo, SAMPLE_PATHS).values():
            remote, terminal = remotes.state_remote(self.repo), self.store.caller.terminal
            if not (uploaded := transfer.push_large_files(self.repo, remote, update.commit, terminal=terminal)).ok:
                return uploaded
        return push(update, options)


def publication_for(store: Store, own: OwnRecords, going: Collection[str], tip: PushedTip | None) -> Publication:
    if store.setup.is_side:
        names = publishable(store, own.for_state_ref, going)
        return OnStateRef(store, names, going) if names else Publication(store)
    if store.is_home and (own.uncommitted or own.records or has_unpushed_capsules(store)):
        return _InHome(store, own)
    if tip and (names := committable(store, own.uncommitted, going)):
        return _OnBranch(store, names, tip)
    return OnStateRef(store, own.for_state_ref, going) if own.for_state_ref else Publication(store)


def committable(store: Store, uncommitted: list[str], going: Collection[str]) -> list[str]:
    """The files for hyphae's commit on the project's branch. Among other people there are none, which is said once."""
    names = Screening(store, store.folder, publishable(store, uncommitted, going)).fit
    if names and (reason := store.setup.reason_not_to_commit()):
        if store.seen.is_first_time("no commit"):
            store.report.notify(
                f"This repo shows {reason}, so hyphae adds no commit to your branches. Threads reach your own machines "
                "all the same. To have those commits, run git hyphae init --in-repo. To share threads without them: "
                "git hyphae init --side"
            )
        return []
    return names


class _OnBranch(Publication):
    """Hyphae's commit on top of the tip that the user has just pushed. If the remote refuses it, it is taken back."""

    def __init__(self, store: Store, names: list[str], tip: PushedTip) -> None:
        super().__init__(store, names)
        self.tip = tip
        self.commit: CapsuleCommit | None = None

    def prepare(self) -> tuple[set[str], list[str]]:
        try:
            self._require_no_obstacle()
            self.commit = commit_capsules(self.store, [self.tip.branch], self.names)
        except HyphaeError as error:
            remedy = "" if self.repo.operation() else f" To put them on the branch: {self.tip.by_hand}"
            self.store.report.notify(f"Threads stay uncommitted. {error}{remedy}")
        if not self.commit:
            return set(), []
        return set(self.commit.names if self.tip.name_there in default_names(self.repo) else ()), [self.commit.id]

    def publish(self, push: Push) -> Published:
        if not (commit := self.commit):
            return Published()
        store, tip, remote = self.store, self.tip, remotes.state_remote(self.repo)
        outcome = self._push_commit(push, RefUpdate(tip.ref, commit.id, lease=tip.commit), tip.options)
        if outcome.verdict in (FAILED, UNKNOWN):
            there = transfer.list_remote(self.repo, remote, tip.ref, timeout=CHECK_SECONDS)
            if there.tips.get(tip.ref) == commit.id:
                outcome = Outcome(DONE)
                move_tracking_ref(self.repo, remote, tip.ref, commit.id)
        if outcome.ok:
            mark_own_branch_commit(store, commit.parent, commit.id)
            return Published(outcome, commit.names, commit.id)
        if outcome.verdict == UNKNOWN:
            note_unanswered(self.repo, tip.ref, commit.id)
            store.report.notify(
                f"It is not known whether {remote} got hyphae's commit ({outcome.reason}). "
                f"HEAD moved to it, {commit.id[:7]}, and your next push settles that. Run: git push"
            )
        else:
            kept = f"Hyphae's commit {commit.id[:7]} stays, since {tip.branch} has moved on"
            start = "Threads stay uncommitted" if commit.take_back() else kept
            store.report.notify(f"{start}: {advice.commit_not_sent(store, outcome, tip.branch, tip.by_hand)}")
        return Published(outcome)

    def _require_no_obstacle(self) -> None:
        repo = self.repo
        if (repo.branch(), repo.head) != (self.tip.branch, self.tip.commit):
            raise HyphaeError("HEAD moved during the push.")
        if repo.is_tagged(repo.head):
            raise HyphaeError("HEAD is tagged, and a commit would move the branch past the tag.")
        if repo.is_submodule():
            raise HyphaeError("A commit in a submodule would leave its superproject modified.")


class OnStateRef(Publication):
    """A commit on top of the remote's tip. If another machine came first, it is made again after a merge."""

    def __init__(self, store: Store, names: Collection[str], going: Collection[str]) -> None:
        super().__init__(store, names)
        self.going = going

    def prepare(self) -> tuple[set[str], list[str]]:
        return set(self.names), []

    def publish(self, push: Push) -> Published:
        import random

        from hyphae.travel.fetch import fetch_state

        store, outcome = self.store, Outcome(DONE)
        for attempt in range(MOST_TRIES):
            parent = store.state.base
            try:
                outcome, names = self._try(push, parent)
            except HyphaeError as error:
                outcome = Outcome(FAILED, str(error).rstrip("."))
            if outcome.ok:
                remove_file(store.private.state_refusal)
                return Published(outcome, list(filter(is_content, names)))
            if outcome.verdict != BEHIND:
                break
            time.sleep(attempt * random.random() / 8)
            if not (fetched := fetch_state(store, branches=False)).ok or (store.state.base == parent and attempt):
                outcome = outcome if fetched.ok else fetched
                break
        if outcome.verdict in (REFUSED, READ_ONLY):
            write_file(store.private.state_refusal, outcome.reason, durable=False)
        return Published(outcome, stays=[advice.state_not_sent(store, outcome)])

    def _try(self, push: Push, parent: str) -> tuple[Outcome, list[str]]:
        store, state = self.store, self.store.state
        with store.lock:
            replaced = follow_later_saves(store)  # a fetch may have brought some, and they may be private
            self.names = [name for name in self.names if name not in replaced]
            changes = state.changes(self.names)
            if store.setup.is_side:  # a merge or a rewind may have added to them
                others = [name for name in changes if is_content(name) and name not in self.names]
                fit = Screening(store, state.folder, publishable(store, others, self.going)).fit
                self.names += [*fit, *(name for name in changes if not is_content(name))]
            changes = {name: data for name, data in changes.items() if name in self.names}
        if not changes:
            return Outcome(DONE), []
        message = commit_message(store, list(filter(is_content, changes)), "update the state ref")
        message += f"{RESUMES}: {state.lost_base}\n" if state.lost_base else ""
        tree = objects.edit_tree(self.repo, parent, changes)
        # A signer may ask for a passphrase, which nobody can give in the background.
        signs = store.caller.via != "hook:background"
        commit = objects.commit_tree(self.repo, tree, parent, message, terminal=store.caller.terminal, may_sign=signs)
        # This is always a fast-forward. The lease keeps it from bringing back history that the remote has dropped.
        outcome = push(RefUpdate(state.ref, commit, parent or None, is_tracked=False))
        if outcome.ok:
            state.mark_sent(parent, commit)
            mark_own_state_commit(store, parent, commit)
        return outcome, list(changes)


class _InHome(Publication):
    """Commit the home's records, move that commit onto the remote's tip, and push. The user's own work there stays."""

    def __init__(self, store: Store, own: OwnRecords) -> None:
        super().__init__(store, Screening(store, store.folder, own.uncommitted).fit)
        self.landing = [name for name, data in own.records.items() if self._is_in_work_tree(name, data)]

    @property
    def is_due(self) -> bool:
        return bool(self.names) or has_unpushed_capsules(self.store)

    def prepare(self) -> tuple[set[str], list[str]]:
        return set(self.landing if self.is_due else ()), []

    def publish(self, push: Push) -> Published:
        store, repo, commit, outcome = self.store, self.repo, None, Outcome(REFUSED)
        place = home_as_tilde(repo.root)
        try:
            commit = commit_capsules(store) if self.names else None
            if not (commit or has_unpushed_capsules(store)):
                return Published()
            outcome, base = self._push_on_top(push)
            if outcome.ok:  # another project's push may have taken the files along, which leaves none
                changed = objects.diff_commits(repo, base, repo.head)
                return Published(outcome, [path[len(STORE) + 1 :] for path in changed])
            if outcome.verdict != UNKNOWN:
                raise HyphaeError(f"The push failed ({outcome.reason}).")
            note_unanswered(repo, home_destination(store), repo.head)
            cause = f"It is not known whether the remote of {place} got the threads ({outcome.reason})."
        except HyphaeError as error:
            if commit:
                commit.take_back()
            cause = f"Threads are not on the branch of {place} yet. {error}"
        return Published(outcome, stays=[stay(THREADS, cause, self._remedy(), repo=place)])

    def _push_on_top(self, push: Push) -> tuple[Outcome, str]:
        """Push HEAD, after moving hyphae's commits onto the remote's tip. Returns the outcome, and that tip."""
        from hyphae.travel.fetch import fetch_state
        from hyphae.travel.replant import mark_home_taken_in, replant

        store, repo = self.store, self.repo
        if repo.operation() or not repo.branch():
            raise HyphaeError("It is not on a branch, or a merge or rebase is in progress.")
        if not all_ours(repo, home_tip(store)):
            fetch_state(store)  # the user may have pushed them from another clone
        for _ in range(MOST_TRIES):
            if not all_ours(repo, fetched := home_tip(store)):
                raise HyphaeError("It has commits of yours that the remote lacks.")
            if fetched:
                replant(store, fetched)
                mark_home_taken_in(store, fetched)
            # The lease keeps this fast-forward from bringing back commits that the remote has dropped since the fetch.
            lease = fetched if fetched and repo.is_ancestor(fetched, repo.head) else None
            outcome = self._push_commit(push, RefUpdate(home_destination(store), repo.head, lease))
            if outcome.verdict != BEHIND:
                return outcome, fetched
            if not (refetched := fetch_state(store)).ok:
                raise HyphaeError(f"The fetch failed ({refetched.reason}).")
        raise HyphaeError("Other pushes kept coming first.")

    def _remedy(self) -> str:
        """Never a plain `git hyphae sync`, which would push the project's branch too."""
        repo = self.repo
        if repo.branch() and not repo.operation() and not all_ours(repo, home_tip(self.store)):
            return f"To push it all: {advice.git_for(self.store)} hyphae sync"
        return f"To try again: {advice.LEAVE}"

    def _is_in_work_tree(self, name: str, data: bytes) -> bool:
        try:
            return self.store.read(name) == data
        except HyphaeError:
            return False
