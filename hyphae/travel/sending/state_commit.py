"""Build the next commit of the state ref from what has not been sent."""

from __future__ import annotations

import os

from hyphae.git import objects
from hyphae.store.commit_checks import Screening
from hyphae.store.layout import ACTIVE, CONTENT_FOLDERS, EVENTS, PARCELS, POLICY, is_content
from hyphae.store.state.files import is_routine
from hyphae.store.state.ref_history import RESUMES
from hyphae.store.store import Store
from hyphae.system.files import list_folder


class StateCommit:
    """All that is unsent, on top of the remote's tip as last fetched. Make it while holding the store's lock.

    `held_back` has the cause and the remedy for each file that may not travel.
    """

    def __init__(self, store: Store, *, only_parcels: bool = False) -> None:
        """With `only_parcels` it holds only parcels' labels, and removals of machines' files."""
        self.store, self.id = store, ""
        self.changes = {
            name: data
            for name, data in unsent_state(store, thorough=True).items()
            if not only_parcels or name.startswith(f"{PARCELS}/") or (data is None and not is_content(name))
        }
        self.parent, self._lost_base = store.state.base, store.state.lost_base
        screening = Screening(store, store.state.folder, [name for name in self.changes if is_content(name)])
        fit = set(screening.fit)
        self.changes = {name: data for name, data in self.changes.items() if name in fit or not is_content(name)}
        self.held_back = screening.held_back()
        for name, error in store.state.unreadable.items():
            shown = store.display(store.state.path(name))
            self.held_back.append((f"{shown} stays behind ({error.cause}).", "Shorten or remove it."))
        self._redact_events()

    def write(self) -> None:
        """Set `id`, unless nothing has changed. Signing may prompt, so the lock need not be held."""
        from hyphae.store.commit_message import commit_message

        store = self.store
        if self.changes:
            tree = objects.edit_tree(store.repo, self.parent, self.changes)
            content = [name for name in self.changes if is_content(name)]
            message = commit_message(store, content, f"state from {store.identity.machine}")
            message += f"{RESUMES}: {self._lost_base}\n" if self._lost_base else ""
            self.id = objects.commit_tree(store.repo, tree, self.parent, message, terminal=store.caller.terminal)

    def _redact_events(self) -> None:
        """An event holds names and a session id. They are checked here, to keep the check off a session's start."""
        from hyphae.store.allowed_secrets import redact_text

        for name, data in self.changes.items():
            if data and name.startswith(f"{EVENTS}/"):
                text = data.decode("utf-8", "replace")
                if (redacted := redact_text(self.store, text)) != text:
                    self.changes[name] = redacted.encode()
                    self.store.state.write(name, self.changes[name])


def unsent_state(store: Store, *, thorough: bool = False) -> dict[str, bytes | None]:
    """What the state ref lacks. Unless `thorough`, only what is reason enough for a push: no fruit and no event."""
    state = store.state
    edited = [] if store.tracks_content else _edited_by_hand(store, CONTENT_FOLDERS if thorough else (ACTIVE,))
    if not (thorough or edited) and all(map(is_routine, state.unsent())):
        return {}
    return {name: data for name, data in state.changes(edited).items() if thorough or not is_routine(name)}


def _edited_by_hand(store: Store, folders: tuple[str, ...]) -> list[str]:
    """With --side, the capsules and nodes of the state folder that differ from what was sent."""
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
