"""What this clone's parcel should hold right now, as far as that can be told without reading the code."""

from __future__ import annotations

import zlib
from collections.abc import Iterable

from hyphae.conversation.sending import share
from hyphae.git.work_tree.changes import stashes
from hyphae.machine.parcel.ledger import Ledger, author_id
from hyphae.machine.parcel.survey import Unfinished, checksum, survey
from hyphae.records.parcel import branch_of
from hyphae.store.consent import agreed_to_code, code_veto
from hyphae.store.store import Store


class Contents:
    def __init__(self, store: Store, ledger: Ledger, pushed: Iterable[str]) -> None:
        """`pushed` holds the commits that a push is about to send."""
        assert store.here
        self.arrivals = ledger.arrivals()
        self.talk = share(store)
        self.drafts = self.talk.notes
        agreed = agreed_to_code(store)
        branches = _branches_of_threads(store) if agreed else set()
        # A branch that was taken over is looked at even without consent: its label says whether work stays here.
        self.works = survey(store.here, sorted({*branches, *self.arrivals}), pushed) if agreed or self.arrivals else []
        self.code: list[Unfinished] = [w for w in self.works if agreed and (w.folder or w.key in branches)]
        self.veto = code_veto(store) if self.code else ""
        if self.veto:
            self.code = []
        # A stash never travels, and one made on a branch since its take-over may hold what arrived.
        made_on = stashes(store.here) if self.arrivals else {}
        self.stashed = {
            key
            for key, arrival in self.arrivals.items()
            if branch_of(key) in (made_on[stash] for stash in made_on.keys() - set(arrival["stashes"]))
        }
        self._whose = (author_id(store), store.identity.machine)

    def fingerprint(self) -> str:
        """Changes when the parcel or its label would. Empty when there is nothing to say."""
        unfinished = {work.key for work in self.works} | self.stashed
        parts = (
            [(work.key, work.mark(), len(work.unpushed)) for work in self.code],
            [(key, arrival["time"], key in unfinished, key in self.stashed) for key, arrival in self.arrivals.items()],
            [(name, zlib.crc32(data)) for name, data in sorted(self.drafts.items())],
            self.veto,
        )
        return checksum((self._whose, sorted(parts[0]), parts[1:])) if any(parts) else ""


def _branches_of_threads(store: Store) -> set[str]:
    from hyphae.store.project_identity import identity_of
    from hyphae.threads.catalog import Catalog

    threads = [version for version in Catalog(store).open_threads() if version.branch]
    project = identity_of(store) if threads and store.is_home else None
    return {version.branch for version in threads if not project or project.owns(version)}
