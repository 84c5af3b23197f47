"""Build the two commits of a parcel, and the label that describes them."""

from __future__ import annotations

import hashlib
from collections.abc import Callable

from hyphae.errors import HyphaeError
from hyphae.git import objects
from hyphae.git.bundle import writing_objects_to
from hyphae.machine.parcel.contents import Contents
from hyphae.machine.parcel.held import stays_of
from hyphae.machine.parcel.labels import origin_of
from hyphae.machine.parcel.ledger import CODE, DRAFTS, Sent, SentBranch, parcel_ref
from hyphae.machine.parcel.packing import Packed, counterpart, describe_work, last_seen, pack
from hyphae.machine.parcel.screening import select
from hyphae.machine.parcel.selection import Selection
from hyphae.records.parcel import BUNDLE, MANIFEST, MANIFEST_LIMIT, Label, Manifest, TakeOver, branch_of, write_record
from hyphae.store.allowed_secrets import text_holds_secret
from hyphae.store.store import Store
from hyphae.text.times import now


class Builder:
    """Works out `wanted`: what the remote should hold. A commit whose content has not changed is not made again."""

    def __init__(self, store: Store, contents: Contents, sent: Sent, outbox: str) -> None:
        """New objects go to the folder `outbox`."""
        self._store, self._contents, self._sent, self._outbox = store, contents, sent, outbox
        self._origin = origin_of(store, sent["clone"])
        self.code_ref, self.drafts_ref = (parcel_ref(store, sent["clone"], part) for part in (CODE, DRAFTS))
        self.wanted: Sent = {"clone": sent["clone"], "refs": {}, "contents": {}, "branches": {}}
        # A branch's name would stay in the state ref's history.
        self._selections = select(store, [work for work in contents.code if not text_holds_secret(store, work.key)])
        self._describe()

    @property
    def keeps_a_ref(self) -> bool:
        """Whether part of the parcel is taken to be on the remote already."""
        return any(self._sent["contents"].get(ref) == digest for ref, digest in self.wanted["contents"].items())

    def build(self, present_heads: Callable[[], list[str]]) -> None:
        wanted = self.wanted
        for ref, digest in list(wanted["contents"].items()):
            if self._sent["contents"].get(ref) == digest:
                wanted["refs"][ref] = self._sent["refs"][ref]
                if ref == self.code_ref:  # packing may have held back more than the selections know
                    then = self._sent["branches"]
                    wanted["branches"] = {
                        k: {**then.get(k, b), "mark": b["mark"]} for k, b in wanted["branches"].items()
                    }
            elif ref == self.drafts_ref:
                wanted["refs"][ref] = self._commit(self._contents.drafts)
            else:
                assert self._store.here
                packed = pack(self._store.here, self._selections, present_heads)
                self._describe_branches()
                if packed:
                    wanted["refs"][ref] = self._commit({MANIFEST: self._manifest(packed), BUNDLE: packed.bundle.data})
                else:
                    del wanted["contents"][ref]

    def _describe(self) -> None:
        self._describe_branches()
        if self._contents.drafts:
            self.wanted["contents"][self.drafts_ref] = _digest(sorted(self._contents.drafts.items()))
        if travelling := [selection for selection in self._selections if not selection.is_empty]:
            parts = {selection.work.key: self._essence(selection) for selection in travelling}
            self.wanted["contents"][self.code_ref] = _digest((self._origin, sorted(parts.items())))

    def _essence(self, selection: Selection) -> object:
        key, repo = selection.work.key, selection.repo
        upstream = (counterpart(repo, branch_of(key)), len(selection.commits) and last_seen(repo, branch_of(key)))
        stayed = (sorted(selection.held), selection.work.head, selection.work.operation)
        lineage = sorted(self.wanted["branches"][key]["summary"]["lineage"].items())
        return selection.digest(), selection.intent_to_add(), len(selection.commits), upstream, stayed, lineage

    def _describe_branches(self) -> None:
        earlier = [branch["summary"]["serial"] for branch in self._sent["branches"].values()]
        first_free = max(now(), max(earlier, default=0) + 1)
        # Among branches that change at once, the one that the user is on counts as the newest.
        for position, selection in enumerate(reversed(self._selections)):
            self.wanted["branches"][selection.work.key] = self._branch(selection, first_free + position)

    def _branch(self, selection: Selection, serial: int) -> SentBranch:
        key, digest = selection.work.key, selection.digest()
        arrival, before = self._contents.arrivals.get(key), self._sent["branches"].get(key)
        lineage = arrival["lineage"] if arrival else {}
        if before and (before["digest"], before["summary"]["lineage"]) == (digest, lineage):
            serial = before["summary"]["serial"]
        return {
            "summary": {
                "serial": serial,
                "head": selection.head,
                "commits": len(selection.commits),
                "files": len(selection.changes),
                "complete": selection.is_complete,
                "is_copy": bool(arrival and arrival["digest"] == digest),
                "lineage": lineage,
            },
            "digest": digest,
            "entries": selection.entries(),
            "held": sorted(selection.held),
            "mark": selection.work.mark(),
            "stays": stays_of(selection),
        }

    def _manifest(self, packed: Packed) -> bytes:
        manifest: Manifest = {**self._origin, "prerequisites": packed.bundle.prerequisites, "branches": {}}
        for selection in self._selections:
            if layers := packed.layers.get(key := selection.work.key):
                branch = self.wanted["branches"][key]
                stayed = [stay["cause"] for stay in branch["stays"]]
                manifest["branches"][key] = describe_work(selection, branch["summary"], layers, stayed)
        if len(data := write_record(manifest)) > MANIFEST_LIMIT:
            raise HyphaeError("Too many files have changed for one parcel.", "Commit them, or have git ignore them.")
        return data

    def _commit(self, files: dict[str, bytes]) -> str:
        repo = self._store.repo
        with writing_objects_to(repo, self._outbox):
            tree = objects.edit_tree(repo, "", files)
            return objects.commit_tree(repo, tree, "", "hyphae: parcel\n", terminal=self._store.caller.terminal)


def label_for(store: Store, contents: Contents, sent: Sent) -> bytes | None:
    """The label of a clone whose parcel is `sent`; None when it has nothing to say."""
    code, drafts = (sent["refs"].get(parcel_ref(store, sent["clone"], part), "") for part in (CODE, DRAFTS))
    summaries = {key: branch["summary"] for key, branch in sent["branches"].items()} if code else {}
    whole = {
        work.key
        for work in contents.code
        if work.key in summaries and summaries[work.key]["complete"]
        if sent["branches"][work.key]["mark"] == work.mark()
    }
    left_behind = ({work.key for work in contents.works} - whole) | contents.stashed
    take_overs: dict[str, TakeOver] = {
        key: {"time": arrival["time"], "lineage": arrival["lineage"], "left_behind": key in left_behind}
        for key, arrival in contents.arrivals.items()
    }
    label: Label = {
        **origin_of(store, sent["clone"]),
        "drafts": drafts,
        "code": code,
        "branches": {key: summary for key, summary in summaries.items() if summary["commits"] or summary["files"]},
        "take_overs": take_overs,
    }
    return write_record(label) if code or drafts or take_overs else None


def _digest(value: object) -> str:
    return hashlib.sha256(ascii(value).encode()).hexdigest()
