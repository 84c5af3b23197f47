"""Send the state ref, with a commit for a branch in the same push if there is one."""

from __future__ import annotations

import os
import time

from hyphae.errors import HyphaeError
from hyphae.git import objects, remotes
from hyphae.git.remotes import BEHIND, FAILED, REFUSED, SENT
from hyphae.store.commit import commit_message, describe_files, fit_to_send
from hyphae.store.layout import ACTIVE, CONTENT_FOLDERS, PATCHES, POLICY, is_content
from hyphae.store.store import Store
from hyphae.system.files import list_folder

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records import Record

    Outcome = tuple[str, str]

MOST_TRIES = 8


def unsent_state(store: Store, *, thorough: bool = False) -> dict[str, bytes | None]:
    """What the state ref lacks. Unless `thorough`, only what is reason enough for a push: no fruit and no event."""
    state = store.state
    edited = _edited_by_hand(store, CONTENT_FOLDERS if thorough else (ACTIVE,)) if store.is_side else []
    if not (thorough or edited or any(not name.startswith(("fruits/", "events/")) for name in state.unsent())):
        return {}
    changes = state.changes(edited)
    return {name: data for name, data in changes.items() if thorough or not name.startswith(("fruits/", "events/"))}


def _edited_by_hand(store: Store, folders: tuple[str, ...]) -> list[str]:
    state, repo = store.state, store.repo
    sent = objects.list_files(repo, state.base, POLICY, *folders)
    edited = [POLICY] if os.path.exists(state.path(POLICY)) else []
    for folder in folders:
        if list_folder(state.path(folder)):
            blobs, _ = store.cache.scan(
                "blobs",
                state.path(folder),
                lambda name: is_content(f"{ACTIVE}/{name}"),
                lambda data, _: objects.object_id(repo, data),
            )
            edited += [f"{folder}/{name}" for name, blob in blobs.items() if sent.get(f"{folder}/{name}") != blob]
    return edited


class Delivery:
    """Sends the state as it stands. Each outcome is one of git.remotes' four, with git's reason."""

    def __init__(self, store: Store, snapshot: Record | None) -> None:
        """`snapshot` is a captured fruit to save and send."""
        self.store, self.snapshot = store, snapshot
        self.remote = remotes.state_remote(store.repo)
        self.state: Outcome = (FAILED, "")
        self.sent: dict[str, bytes | None] = {}
        self.branch_options: list[str] = []
        self._started = False

    def send(self, ref: str = "", commit: str = "") -> Outcome:
        """Push `commit` to `ref`, if given, and return how that went. The state goes along the first time."""
        branch = {ref: commit} if commit else {}
        if self._started:
            return self._push(branch)[ref] if branch else (SENT, "")
        self._started = True
        outcome = (SENT, "")
        for attempt in range(MOST_TRIES):
            parent, built, changes = self._build()
            state = {self.store.state.ref: built} if built else {}
            outcomes = self._push(branch | state)
            if branch and state and all(verdict == REFUSED for verdict, _ in outcomes.values()):
                outcomes = self._push(branch) | self._push(state)  # a pre-receive hook refuses all for the sake of one
            outcome, branch = outcomes.get(ref, outcome) if branch else outcome, {}
            if built:
                self.state = outcomes[self.store.state.ref]
            if self.state[0] == SENT:
                self._finish(parent, built, changes)
            if self.state[0] != BEHIND or not self._catch_up(attempt, parent):
                break
        return outcome

    def report(self) -> tuple[list[str], str]:
        """What went on the state ref, and if nothing did, why and what to type."""
        verdict, reason = self.state
        if verdict == SENT:
            content = [name for name in self.sent if is_content(name)]
            patches = [name for name, data in self.sent.items() if name.startswith(PATCHES) and data is not None]
            went = [describe_files(content)] if content else []
            went += ["this machine's fruit"] if self.snapshot else ["the state"] if self.sent and not went else []
            return went + ([f"{len(patches)} patch(es) of uncommitted work"] if patches else []), ""
        if verdict == REFUSED:
            return [], (
                f"{self.remote} refused {self.store.state.ref} ({reason}), so the fruit stays behind. "
                "Use a branch for it: git config hyphae.ref refs/heads/hyphae-state"
            )
        return [], f"The state ref was not sent ({reason}). Run: git hyphae push"

    def _build(self) -> tuple[str, str, dict[str, bytes | None]]:
        """A commit on the remote's tip as last fetched; none if there is nothing to send or it cannot be made."""
        from hyphae.machine.capture import save_fruit

        store = self.store
        try:
            with store.lock:
                if self.snapshot is not None and "timestamp" not in self.snapshot:
                    save_fruit(store, self.snapshot)
                changes, parent = unsent_state(store, thorough=True), store.state.base
                written = [name for name in changes if is_content(name)]
                for name in set(written) - set(fit_to_send(store, store.state.folder, written)):
                    del changes[name]
            if not changes:
                self.state = (SENT, "")
                return parent, "", {}
            tree = objects.edit_tree(store.repo, parent, objects.write_blobs(store.repo, changes))
            message = commit_message(store, written, f"state from {store.identity.machine}")
            return (
                parent,
                objects.commit_tree(store.repo, tree, parent, message, terminal=store.caller.terminal),
                changes,
            )
        except HyphaeError as error:
            self.state = (FAILED, str(error).rstrip("."))
            return "", "", {}

    def _push(self, commits: dict[str, str]) -> dict[str, Outcome]:
        store = self.store
        options = self.branch_options if commits.keys() - {store.state.ref} else []
        return (
            remotes.push(store.repo, self.remote, commits, *options, terminal=store.caller.terminal) if commits else {}
        )

    def _catch_up(self, attempt: int, parent: str) -> bool:
        """Another machine got there first: fetch its commit, to build on that."""
        from hyphae.travel.fetch import fetch_store

        time.sleep(attempt * os.urandom(1)[0] / 2000)
        if reason := fetch_store(self.store, branches=False):
            self.state = (FAILED, reason)
        return not reason and (self.store.state.base != parent or attempt == 0)

    def _finish(self, parent: str, commit: str, changes: dict[str, bytes | None]) -> None:
        from hyphae.machine.capture import mark_sent
        from hyphae.travel.announce import known_versions, mark_known

        self.sent = changes
        if commit:
            self.store.state.mark_sent(parent, commit, changes)
            if not parent or f"{parent} tip" in known_versions(self.store):
                mark_known(self.store, [f"{commit} tip"])
        if self.snapshot is not None:
            mark_sent(self.store, self.snapshot)
