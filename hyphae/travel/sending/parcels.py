"""The parcel's part in a push: whether it has changed, which refs to send, and what came of it."""

import contextlib
from collections.abc import Iterable

from hyphae.errors import HyphaeError, explain
from hyphae.git import remotes
from hyphae.git.transfer import Outcome, RefUpdate
from hyphae.machine.parcel.building import Builder
from hyphae.machine.parcel.contents import Contents
from hyphae.machine.parcel.ledger import PARCEL, Ledger
from hyphae.machine.parcel.sent import describe_code
from hyphae.parcel import outgoing
from hyphae.parcel.contents import Part
from hyphae.results.status import Stay
from hyphae.store.consent import agreed_to_code, allows_drafts
from hyphae.store.store import Store
from hyphae.text.lines import counted
from hyphae.work.stays import stay


def has_changed(store: Store, pushed: Iterable[str] = ()) -> bool:
    """Whether the parcel is out of date, once the commits `pushed` have gone."""
    try:
        return bool(builder := _builder(store, pushed)) and outgoing.has_changed(store, builder.parcel_contents())  # type: ignore[union-attr]
    except HyphaeError:
        return True  # the send meets the same failure, and reports it


class Outgoing:
    """Push `updates`, then always call `finish`. Nothing here raises."""

    def __init__(
        self,
        store: Store,
        pushed: Iterable[str] = (),
        *,
        verify: bool = False,
        dry_run: bool = False,
        afresh: bool = False,
    ):
        self._store, self._cleanup = store, contextlib.ExitStack()
        self._outgoing: outgoing.Outgoing | None = None
        self.updates: list[RefUpdate] = []
        self.went: list[str] = []
        self.sent_parts: list[Part] = []
        self.stays: list[Stay] = []
        self.failed = False
        self.branches: list[str] = []  # whose code the parcel is to hold
        try:
            if not (builder := _builder(store, pushed)):
                return
            self._builder, contents = builder, builder.parcel_contents()
            self.branches = [work.key.partition(":")[0] for work in builder.contents.code]
            if dry_run:
                builder.build()
                self._describe(outgoing.changed_parts(store, contents))
            else:
                self._outgoing = outgoing.Outgoing(store, contents, verify=verify, afresh=afresh)
                self.updates = self._cleanup.enter_context(self._outgoing).updates
        except (HyphaeError, OSError) as error:
            self._give_up(explain(error))

    @property
    def trouble(self) -> str:
        return " ".join(f"Not in the parcel: {stay['cause']} {stay['remedy']}" for stay in self.stays)

    def finish(self, outcomes: dict[str, Outcome]) -> bool:
        sending, self._outgoing = self._outgoing, None
        with self._cleanup:
            if not (sending and outcomes):
                if sending and self.updates:
                    self._give_up(HyphaeError("The parcel stayed behind too.", "It goes when the state does."))
                return False
            try:
                delivered = sending.finish(outcomes)
            except (HyphaeError, OSError) as error:
                self._give_up(explain(error))
                return False
        self._describe(delivered.sent)
        self.went += [f"the removal of the parcel's {part}" for part in delivered.removed]
        for part, outcome in delivered.failures.items():
            cause = f"The parcel's {part} could not be sent ({outcome.reason})."
            self.stays.append(stay(PARCEL, cause, "Run: git hyphae leave"))
        self.failed = not delivered.ok
        return False

    def _describe(self, parts: list[Part]) -> None:
        builder, self.sent_parts = self._builder, parts
        drafts = builder.contents.drafts
        self.went = describe_code(builder.wanted) if Part.CODE in parts else []
        self.went += [counted(len(drafts), "draft")] if drafts and parts else []
        self.stays = [its for branch in builder.wanted["branches"].values() for its in branch["stays"]]
        if veto := builder.contents.veto:
            self.stays.append(stay("policy", veto, "Commit and push your work, or have the policy changed."))

    def _give_up(self, error: HyphaeError) -> None:
        self._outgoing, self.updates, self.failed = None, [], True
        self.stays = [stay(PARCEL, error.message, error.hint or "Run: git hyphae leave")]


def _builder(store: Store, pushed: Iterable[str]) -> Builder | None:
    ledger = Ledger(store)
    if not (store.here and remotes.state_remote(store.repo)):
        return None
    if not (agreed_to_code(store) or allows_drafts(store) or ledger.exists):
        return None
    contents = Contents(store, ledger, pushed)
    return Builder(store, contents, ledger) if ledger.exists or contents.fingerprint() else None
