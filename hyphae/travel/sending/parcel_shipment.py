"""One sending of a parcel: bring the remote's two refs, and the label, in line with what the clone holds."""

from __future__ import annotations

import contextlib
import shutil

from hyphae.git import remotes, transfer
from hyphae.git.bundle import ALTERNATES, alternate
from hyphae.git.transfer import Outcome, RefUpdate
from hyphae.git.work_tree.commits import shallow_commits
from hyphae.machine.parcel.building import Builder, label_for
from hyphae.machine.parcel.contents import Contents
from hyphae.machine.parcel.labels import label_path
from hyphae.machine.parcel.ledger import CODE, DRAFTS, PARCEL, Ledger, Sent, parcel_ref
from hyphae.machine.parcel.sent import describe_code
from hyphae.results.status import Stay
from hyphae.store.consent import default_tip, veto_in_commits
from hyphae.store.store import Store
from hyphae.system.lock import Lock
from hyphae.text.lines import counted
from hyphae.work.stays import stay

# The fingerprint while a push is under way. If it is found later, nobody knows what the remote got.
UNSETTLED = "unsettled"
NOT_TRIED = Outcome(transfer.FAILED, "the push did not run")


class Shipment:
    def __init__(self, store: Store, ledger: Ledger, contents: Contents) -> None:
        self._store, self._ledger, self._contents = store, ledger, contents
        self._remote = remotes.state_remote(store.repo)
        self._outbox = f"{ledger.folder}/outbox"
        self._cleanup = contextlib.ExitStack()
        self.updates: list[RefUpdate] = []
        self.failures: dict[str, Outcome] = {}
        self._listed = Outcome(transfer.DONE)  # of asking the remote what it holds

    def prepare(self, *, verify: bool, dry_run: bool) -> None:
        store, ledger = self._store, self._ledger
        self._cleanup.enter_context(Lock(f"{ledger.folder}/lock", store.lock.seconds))
        self._cleanup.callback(shutil.rmtree, self._outbox, ignore_errors=True)
        ledger.clone_id(create=True)
        self._sent = sent = ledger.sent()
        self._fingerprint = self._contents.fingerprint()
        self._check_unfetched_policy()
        builder = Builder(store, self._contents, sent, self._outbox)
        if ledger.fingerprint == UNSETTLED or (verify and builder.keeps_a_ref):
            self._listed = self._ask_remote(sent)
        builder.build(self._present_heads)
        self._wanted = wanted = builder.wanted
        for ref in sorted({*sent["refs"], *wanted["refs"]}):
            if (commit := wanted["refs"].get(ref, "")) != sent["refs"].get(ref, ""):
                self.updates.append(RefUpdate(ref, commit, sent["refs"].get(ref, "")))
        if dry_run:
            return
        if self.updates:
            ledger.fingerprint = UNSETTLED
            store.repo.env[ALTERNATES] = alternate(self._outbox)
            self._cleanup.callback(lambda: store.repo.env.pop(ALTERNATES, None))
        self._write_label(wanted)

    def record(self, outcomes: dict[str, Outcome]) -> bool:
        """Returns whether the label had to be corrected."""
        outcomes = self._with_fresh_leases(outcomes)
        results = {update.ref: outcomes.get(update.ref, NOT_TRIED) for update in self.updates}
        self.failures = {ref: outcome for ref, outcome in results.items() if not outcome.ok}
        wanted, sent = self._wanted, self._sent
        held: Sent = {**wanted, "refs": dict(wanted["refs"]), "contents": dict(wanted["contents"])}
        for ref in self.failures:
            for now, before in ((held["refs"], sent["refs"]), (held["contents"], sent["contents"])):
                now.pop(ref, None)
                now.update({ref: before[ref]} if ref in before else {})
            if ref.endswith(f"/{CODE}"):
                held["branches"] = sent["branches"]
        self._ledger.save_sent(held)
        if not self.failures and (self.updates or self._listed.ok):
            self._ledger.fingerprint = self._fingerprint
        return self._write_label(held)

    def close(self) -> None:
        self._cleanup.close()

    def went(self) -> list[str]:
        """A phrase for each ref that went, or will."""
        phrases = []
        for update in (update for update in self.updates if update.ref not in self.failures):
            part = update.ref.rpartition("/")[2]
            if not update.commit:
                phrases.append(f"the removal of the parcel's {part}")
            elif part == DRAFTS:
                phrases.append(counted(len(self._contents.drafts), "draft"))
            else:
                phrases += describe_code(self._wanted)
        return phrases

    def stays(self) -> list[Stay]:
        stays = [its for branch in self._wanted["branches"].values() for its in branch["stays"]]
        if self._contents.veto:
            stays.append(stay("policy", self._contents.veto, "Commit and push your work, or have the policy changed."))
        if not (self.updates or self._listed.ok):
            cause = f"{self._remote} could not be asked what it holds of the parcel ({self._listed.reason})."
            stays.append(stay(PARCEL, cause, "Run: git hyphae leave"))
        deleted = {update.ref for update in self.updates if not update.commit}
        for ref, outcome in self.failures.items():
            part = ref.rpartition("/")[2]
            if outcome.verdict == transfer.REFUSED and ref not in deleted:
                cause = f"{self._remote} refused {ref} ({outcome.reason}), so the {part} cannot travel."
                remedy = "A parcel never goes on a branch. Use a home repo for it: git hyphae init --home PATH"
            elif outcome is NOT_TRIED and ref not in deleted:  # the state's own line gives the cause and the remedy
                cause, remedy = f"The parcel's {part} stayed behind too.", "It goes when the state does."
            else:
                done = f"taken off {self._remote}" if ref in deleted else "sent"
                cause, remedy = f"The parcel's {part} could not be {done} ({outcome.reason}).", "Run: git hyphae leave"
            stays.append(stay(PARCEL, cause, remedy))
        return stays

    def _write_label(self, sent: Sent) -> bool:
        store = self._store
        path, label = label_path(store, sent["clone"]), label_for(store, self._contents, sent)
        if store.state.read(path) == label:
            return False
        store.state.write(path, label)
        return True

    def _ask_remote(self, sent: Sent) -> Outcome:
        """Correct `sent` by what the remote really holds."""
        refs = sorted({*sent["refs"], *(parcel_ref(self._store, sent["clone"], part) for part in (CODE, DRAFTS))})
        source = remotes.state_source(self._store.repo)
        listed = transfer.list_remote(self._store.repo, source, *refs, terminal=self._store.caller.terminal)
        if listed.outcome.ok:
            sent["contents"] = {r: its for r, its in sent["contents"].items() if listed.tips.get(r) == sent["refs"][r]}
            sent["refs"] = {ref: listed.tips[ref] for ref in refs if ref in listed.tips}
        return listed.outcome

    def _with_fresh_leases(self, outcomes: dict[str, Outcome]) -> dict[str, Outcome]:
        """Only this clone writes these refs, so a lost lease means that they were deleted or a push landed late."""
        stale = [u for u in self.updates if u.ref in outcomes and outcomes[u.ref].verdict == transfer.BEHIND]
        if not (stale and self._ask_remote(self._sent).ok):
            return outcomes
        again = [RefUpdate(update.ref, update.commit, self._sent["refs"].get(update.ref, "")) for update in stale]
        outcomes = outcomes | {update.ref: Outcome(transfer.DONE) for update in again}
        again = [update for update in again if update.commit != update.lease]
        terminal = self._store.caller.terminal
        return outcomes | (transfer.push(self._store.repo, self._remote, again, terminal=terminal) if again else {})

    def _present_heads(self) -> list[str]:
        repo = self._store.here
        assert repo
        terminal = self._store.caller.terminal
        listings = (transfer.list_remote(repo, r, "refs/heads/*", terminal=terminal) for r in repo.config.remotes())
        return [commit for listing in listings for commit in listing.tips.values()]

    def _check_unfetched_policy(self) -> None:
        """A single-branch clone may never have seen the default branch. A shallow one would get all its history."""
        repo, contents = self._store.here, self._contents
        assert repo
        remote = remotes.state_remote(repo)
        if contents.code and remote and not default_tip(repo, remote) and not shallow_commits(repo):
            tips = transfer.fetch_tips(repo, remote, "HEAD", terminal=self._store.caller.terminal).tips
            places = {f"the default branch of {remote}": commit for commit in tips.values()}
            contents.veto = veto_in_commits(self._store, repo, places)
            contents.code = [] if contents.veto else contents.code
