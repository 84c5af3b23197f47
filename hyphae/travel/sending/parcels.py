"""The parcel's part in a push: whether it has changed, which refs to send, and what came of it.

A clone that has agreed to nothing and has never arrived pays for two lookups in its config and one stat.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from hyphae.errors import HyphaeError, explain
from hyphae.git import remotes
from hyphae.git.transfer import Outcome, RefUpdate
from hyphae.machine.parcel.contents import Contents
from hyphae.machine.parcel.ledger import PARCEL, Ledger
from hyphae.results.status import Stay
from hyphae.store.consent import agreed_to_code, allows_drafts
from hyphae.store.store import Store
from hyphae.travel.sending.parcel_shipment import Shipment


def has_changed(store: Store, pushed: Iterable[str] = ()) -> bool:
    """Whether the parcel or its label is out of date, once the commits `pushed` have gone."""
    if not _takes_part(store):
        return False
    from hyphae.machine.parcel.contents import Contents

    ledger = Ledger(store)
    try:
        return not _is_current(store, ledger, Contents(store, ledger, pushed))
    except HyphaeError:
        return True  # the send meets the same failure, and reports it


class Outgoing:
    """Make it before the state commit, since it writes the label. Push `updates`, then always call `finish`.

    Nothing here raises. `stays` holds what does not travel, and `failed` says whether the send itself is the cause.
    """

    def __init__(self, store: Store, pushed: Iterable[str] = (), *, verify: bool = False, dry_run: bool = False):
        """With `verify` the remote is asked whether it still holds what was sent. A `dry_run` needs no `finish`."""
        self._store = store
        self._shipment: Shipment | None = None
        self.updates: list[RefUpdate] = []
        self.went: list[str] = []
        self.stays: list[Stay] = []
        self.failed = False
        self.branches: list[str] = []  # whose code the parcel is to hold
        if _takes_part(store) and remotes.state_remote(store.repo):
            try:
                self._prepare(pushed, verify, dry_run)
            except (HyphaeError, OSError) as error:
                self._give_up(explain(error))
            except BaseException:
                self._close()
                raise

    @property
    def trouble(self) -> str:
        return " ".join(f"Not in the parcel: {stay['cause']} {stay['remedy']}" for stay in self.stays)

    def finish(self, outcomes: dict[str, Outcome]) -> bool:
        """Record how the push went. True when the label had to be corrected, so that the state must go again."""
        if not (shipment := self._shipment):
            return False
        try:
            is_corrected = shipment.record(outcomes)
            self.went, self.stays = shipment.went(), shipment.stays()
            self.failed = any(stay["kind"] == PARCEL for stay in self.stays)
            return is_corrected
        except (HyphaeError, OSError) as error:
            self._give_up(explain(error))
            return False
        finally:
            self._close()

    def _prepare(self, pushed: Iterable[str], verify: bool, dry_run: bool) -> None:
        from hyphae.machine.parcel.contents import Contents

        store, ledger = self._store, Ledger(self._store)
        contents = Contents(store, ledger, pushed)
        if _is_current(store, ledger, contents) and not (verify and ledger.fingerprint):
            return
        from hyphae.travel.sending.parcel_shipment import Shipment

        self._shipment = shipment = Shipment(store, ledger, contents)
        shipment.prepare(verify=verify or not _has_label(store, ledger), dry_run=dry_run)
        self.updates, self.branches = shipment.updates, [work.key.partition(":")[0] for work in contents.code]
        if dry_run:
            self.went, self.stays = shipment.went(), shipment.stays()
            self._close()

    def _give_up(self, error: HyphaeError) -> None:
        from hyphae.work.stays import stay

        self._close()
        self.updates, self.failed = [], True
        self.stays = [stay(PARCEL, error.message, error.hint or "Run: git hyphae leave")]

    def _close(self) -> None:
        if self._shipment:
            self._shipment.close()
        self._shipment = None


def _takes_part(store: Store) -> bool:
    return bool(store.here) and (agreed_to_code(store) or allows_drafts(store) or Ledger(store).exists)


def _is_current(store: Store, ledger: Ledger, contents: Contents) -> bool:
    return contents.fingerprint() == ledger.fingerprint and _has_label(store, ledger)


def _has_label(store: Store, ledger: Ledger) -> bool:
    """False after `forget` on another machine, or a purge of the state ref."""
    from hyphae.machine.parcel.labels import label_path

    is_due = ledger.fingerprint and (ledger.sent()["refs"] or ledger.arrivals())
    return not is_due or os.path.exists(store.state.path(label_path(store, ledger.clone_id())))
