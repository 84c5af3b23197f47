"""Getting the user's key onto a machine, and replacing it.

The danger is a second machine that makes a key of its own, so a key is made only where nothing shows that there is one.
No result holds the key: only a `Person` at a terminal is shown it.
"""

import os
from collections.abc import Sequence
from typing import Protocol

from hyphae.errors import HyphaeError
from hyphae.git import remotes
from hyphae.git.repo import KEY_VARIABLE
from hyphae.handoff.forget import retire
from hyphae.install.program import has_scripts
from hyphae.install.wiring import BeforeInit, set_refspec
from hyphae.machine.repos import home_users
from hyphae.parcel.intake import KeysOnRemote, fetch_parcels, keys_on_remote, own_refs_under_other_keys
from hyphae.parcel.key import (
    Key,
    MistypedKeyError,
    current_key,
    decode,
    environment_key,
    key_file,
    make_key,
    mark_shared,
    require_key,
    store_key,
    stored_keys,
)
from hyphae.parcel.outgoing import remove_refs
from hyphae.parcel.received import parcels
from hyphae.results import KeyChanged, KeyInfo
from hyphae.store.store import Report, Store, known_stores, open_store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import some_of
from hyphae.travel.advice import sentence
from hyphae.travel.send import Occasion, send
from hyphae.travel.waiting.overview import what_waits

FIRST_MACHINE = "Paste your key, or press Enter if this is your first machine: "
OTHER_MACHINE = "Paste your key (`git hyphae key` shows it on your other machine): "
WRONG_KEY = "That key does not open the work that your other machines have sent."
TWO_KEYS = "Work was sent under your name with another key, so those machines and this one cannot read each other."
TWO_KEYS_REMEDY = "run git hyphae key on the other machine, and paste that into: git hyphae key add"
NO_KEY = "This machine has no key, so nothing private travels, only shared threads and knowledge."
IF_LOST = "If that key is lost: git hyphae key new --force"


class Person(Protocol):
    """Whoever sits at the terminal."""

    def ask_unseen(self, question: str) -> str: ...
    def confirm(self, question: str) -> bool: ...
    def tell(self, text: str) -> None: ...
    def show_new_key(self, key: Key) -> None: ...


def key_info() -> KeyInfo:
    return {"status": "ok", "id": require_key().id, "from_environment": bool(environment_key())}


def settle_key(stores: Sequence[Store], report: Report, person: Person | None) -> bool:
    """For `init` and `setup`: ask for the key or make one, if there is none. Returns whether one has just come."""
    found = _keys_on_remotes(stores)
    is_elsewhere = any(remote.other for remote in found)
    if current_key():
        if any(remote.other_by_name for remote in found):
            report.notify(f"{TWO_KEYS} To join them, {TWO_KEYS_REMEDY}")
        return False
    if person and (key := ask_for_key(person, found, OTHER_MACHINE if is_elsewhere else FIRST_MACHINE)):
        keep_pasted_key(key)
        person.tell("That key fits." if _fits(key, found) else "Your key is stored.")
        return True
    is_known_to_be_first = bool(person) or (bool(stores) and all(remote.outcome.ok for remote in found))
    if is_elsewhere or not is_known_to_be_first:
        or_else = IF_LOST if is_elsewhere else "On your first machine: git hyphae key new"
        report.notify(f"{NO_KEY} Paste yours into: git hyphae key add. {or_else}")
        return False
    _make_key(report, person)
    return True


def ask_for_key(person: Person, found: Sequence[KeysOnRemote], question: str) -> Key | None:
    """Ask until the answer is a key that may be the user's, or is empty."""
    while text := person.ask_unseen(question).strip():
        try:
            key = decode(text)
        except MistypedKeyError as error:
            person.tell(error.message)
            continue
        if not _is_wrong(key, found):
            return key
        person.tell(WRONG_KEY)
    return None


def keep_pasted_key(key: Key) -> None:
    store_key(key)
    mark_shared(key)  # the user has it somewhere else, and needs no reminder to save it


def add_key(text: str, stores: Sequence[Store], report: Report, *, force: bool = False) -> KeyChanged:
    """Seal with this key from now on. The earlier one is kept for reading."""
    key, overriding = decode(text), environment_key()
    found = [] if _is_stored_key_damaged() else _keys_on_remotes(stores)
    if _is_wrong(key, found) and not force:
        raise HyphaeError(
            WRONG_KEY, "`git hyphae key` shows the right one there. To store this one anyway, add --force."
        )
    keep_pasted_key(key)
    if overriding not in (None, key):
        report.notify(f"{KEY_VARIABLE} is set, and is used in place of the stored key while it is.")
    return {"status": "added", "id": key.id, "fits": _fits(key, found), "sealed": seal_anew(stores)}


def new_key(stores: Sequence[Store], report: Report, person: Person | None, *, force: bool = False) -> KeyChanged:
    """Make a key. An earlier one is trusted no more, and what it sealed leaves the remotes of this machine's clones."""
    if environment_key():
        raise HyphaeError(f"{KEY_VARIABLE} is set, and would be used in place of a new key.", "Unset it first.")
    if force and _is_stored_key_damaged():
        os.replace(key_file(), f"{key_file()}.damaged")
    if replaces := bool(current_key()):
        _retire_parcels(list(filter(_is_set_up, stores)), force=force)
    if force:  # what a lost key sealed can be neither read nor forgotten
        for store in stores:
            remove_refs(store, own_refs_under_other_keys(store))
    key = _make_key(report, person)
    if replaces:
        report.notify("Your other machines need the new key. On each, run: git hyphae key add")
    return {"status": "created", "id": key.id, "fits": False, "sealed": seal_anew(stores)}


def seal_anew(stores: Sequence[Store]) -> list[str]:
    """Have each clone pull and send under the present key. Returns the paths of those whose parcel went."""
    sealed = []
    for store in filter(_is_set_up, stores):
        try:
            set_refspec(store)
            if send_parcel(store):
                sealed.append(_path_of(store))
        except (HyphaeError, OSError) as error:
            store.report.notify(f"{_path_of(store)} has sent nothing under this key yet. {error}")
    return sealed


def send_parcel(store: Store) -> bool:
    """Send this clone's parcel if the remote lacks any of it, and say whether it is there now."""
    if not (current_key() and remotes.state_remote(store.repo)):
        return False
    sent = send(store, Occasion(only_parcel=True))
    if not sent.reached_remote:
        store.report.notify(sentence(sent.stays[0]))
    return sent.reached_remote


def clones_here(folder: str, report: Report, *, terminal: bool = False) -> list[Store]:
    """The store of each clone that is set up on this machine, and of the one around `folder` even if it is not."""
    folders, stores = [folder, *known_stores()], {}
    for path in folders:
        try:
            store = open_store(path)
        except HyphaeError:
            continue  # no repo, or no longer one
        if not store.here or store.here.common_dir in stores:
            continue
        store.report, store.caller.terminal = report, terminal
        folders += [project for project in home_users(store) if project not in folders]
        if path == folder or _is_set_up(store):
            stores[store.here.common_dir] = store
    return list(stores.values())


def _is_stored_key_damaged() -> bool:
    try:
        stored_keys()
    except MistypedKeyError:
        return True
    return False


def _is_set_up(store: Store) -> bool:
    return bool(store.here and has_scripts(store.here) and not BeforeInit(store.here).is_home_only)


def _make_key(report: Report, person: Person | None) -> Key:
    store_key(key := make_key(), keep_earlier=False)
    if person:
        person.show_new_key(key)
    else:
        report.notify("Made your key, which your other machines will ask for. To see it: git hyphae key")
    return key


def _retire_parcels(stores: Sequence[Store], *, force: bool) -> None:
    """Nothing is taken off until every remote has been looked at, since a new key cannot open what is left."""
    anyway = "To replace the key anyway: git hyphae key new --force"
    reached = []
    for store in (store for store in stores if remotes.state_remote(store.repo)):
        if (fetched := fetch_parcels(store, terminal=store.caller.terminal)).ok:
            reached.append(store)
            continue
        cause = f"The remote of {_path_of(store)} cannot be reached ({fetched.reason}), and may hold work of yours."
        if not force:
            raise HyphaeError(cause, f"Try again later. {anyway}")
        store.report.notify(f"{cause} The old key still opens that.")
    if not force and (waiting := [_path_of(store) for store in reached if what_waits(store)]):
        raise HyphaeError(
            f"Work from another machine is waiting in {some_of(waiting)}, and a new key would not open it.",
            f"Bring it here first: git hyphae arrive --all. {anyway}",
        )
    for store in reached:
        if others := parcels(store):
            retire(store, others)


def _keys_on_remotes(stores: Sequence[Store]) -> list[KeysOnRemote]:
    one_a_repo = {store.repo.common_dir: store for store in stores if remotes.state_remote(store.repo)}
    return [keys_on_remote(store) for store in one_a_repo.values()]


def _fits(key: Key, found: Sequence[KeysOnRemote]) -> bool:
    return any(key.id in remote.ids for remote in found)


def _is_wrong(key: Key, found: Sequence[KeysOnRemote]) -> bool:
    """Where the user has sent nothing yet, there is nothing to hold a key against."""
    return any(remote.other for remote in found) and not _fits(key, found)


def _path_of(store: Store) -> str:
    return home_as_tilde((store.here or store.repo).main_root)
