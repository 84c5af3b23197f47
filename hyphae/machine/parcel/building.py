"""Build the code of a parcel, and the label that describes them."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git import remotes, transfer
from hyphae.git.repo import Repo
from hyphae.git.work_tree.commits import shallow_commits
from hyphae.machine.parcel.contents import Contents
from hyphae.machine.parcel.held import stays_of
from hyphae.machine.parcel.labels import LABEL, origin_of
from hyphae.machine.parcel.ledger import Ledger, Sent, SentBranch
from hyphae.machine.parcel.packing import Packed, describe_work, objects_folder, pack
from hyphae.machine.parcel.screening import select
from hyphae.machine.parcel.selection import Selection
from hyphae.parcel import contents as parcel
from hyphae.records.parcel import MANIFEST, MANIFEST_LIMIT, Label, Manifest, TakeOver, write_record
from hyphae.store.allowed_secrets import text_holds_secret
from hyphae.store.consent import default_tip, veto_in_commits
from hyphae.store.store import Store
from hyphae.system.files import read_text
from hyphae.text.times import now


class Builder:
    """Works out `wanted`: what the remote should hold."""

    def __init__(self, store: Store, contents: Contents, ledger: Ledger) -> None:
        self._store, self.contents, self._ledger = store, contents, ledger
        ledger.clone_id(create=True)
        self.wanted = self._sent = ledger.sent()
        self._origin = origin_of(store, self._sent["clone"])

    def parcel_contents(self) -> parcel.Contents:
        talk = self.contents.talk
        return parcel.Contents(
            talk.notes, talk.files, parcel.Code(self.contents.fingerprint() + self._held_back(), self.build)
        )

    def _held_back(self) -> str:
        return read_text(self._store.private.allowed_values)

    def build(self) -> parcel.Built:
        store, repo = self._store, self._store.here
        assert repo
        self._check_unfetched_policy(repo)
        self.wanted = {"clone": self._sent["clone"], "branches": {}}
        self._selections = select(store, [w for w in self.contents.code if not text_holds_secret(store, w.key)])
        packed = pack(repo, self._selections, lambda: self._present_heads(repo))
        self._describe_branches()
        tips = [commits[-1] for commits in packed.layers.values()] if packed else []
        notes = {MANIFEST: self._manifest(packed)} if packed else {}
        if label := label_for(store, self.contents, self.wanted, tips[0] if tips else ""):
            notes[LABEL] = label
        known = packed.known if packed else []
        return parcel.Built(tips, known, objects_folder(repo), notes, lambda: self._ledger.save_sent(self.wanted))

    def _present_heads(self, repo: Repo) -> list[str]:
        terminal = self._store.caller.terminal
        listings = (transfer.list_remote(repo, r, "refs/heads/*", terminal=terminal) for r in repo.config.remotes())
        return [commit for listing in listings for commit in listing.tips.values()]

    def _check_unfetched_policy(self, repo: Repo) -> None:
        """A single-branch clone may never have seen the default branch. A shallow one would get all its history."""
        contents, remote = self.contents, remotes.state_remote(repo)
        if contents.code and remote and not default_tip(repo, remote) and not shallow_commits(repo):
            tips = transfer.fetch_tips(repo, remote, "HEAD", terminal=self._store.caller.terminal).tips
            places = {f"the default branch of {remote}": commit for commit in tips.values()}
            contents.veto = veto_in_commits(self._store, repo, places)
            contents.code = [] if contents.veto else contents.code

    def _describe_branches(self) -> None:
        earlier = [branch["summary"]["serial"] for branch in self._sent["branches"].values()]
        first_free = max(now(), max(earlier, default=0) + 1)
        # Among branches that change at once, the one that the user is on counts as the newest.
        for position, selection in enumerate(reversed(self._selections)):
            self.wanted["branches"][selection.work.key] = self._branch(selection, first_free + position)

    def _branch(self, selection: Selection, serial: int) -> SentBranch:
        key, digest = selection.work.key, selection.digest()
        arrival, before = self.contents.arrivals.get(key), self._sent["branches"].get(key)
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


def label_for(store: Store, contents: Contents, sent: Sent, code: str) -> bytes | None:
    """The label of a clone whose parcel is `sent`; None when it has nothing to say."""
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
        "drafts": "",
        "code": code,
        "branches": {key: summary for key, summary in summaries.items() if summary["commits"] or summary["files"]},
        "take_overs": take_overs,
    }
    return write_record(label) if code or take_overs else None
