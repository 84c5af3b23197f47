"""The part of drift that is about other machines: the work on a thread's branch that no branch of the remote has."""

from __future__ import annotations

import os

from hyphae.machine.parcel.offers import Offer
from hyphae.records.thread_version import Version
from hyphae.results.threads import Drift
from hyphae.store.layout import PARCELS
from hyphae.store.store import Store
from hyphae.text.lines import command, counted, one_line, some_of
from hyphae.threads.shipped.shipping import Shipping

MOST_FILES = 20


class Elsewhere:
    """`offers` are parcels that wait to be taken over, and `stranded` is what no parcel holds."""

    def __init__(self, store: Store, shipping: Shipping, version: Version) -> None:
        self.repo, self.branch = shipping.repo, version.branch
        unsent = [
            work
            for work in shipping.unsent_on(self.branch)
            if work.author == version.author or not store.identity.is_other_author(work.author)
        ]
        self.files = {path for work in unsent for path in work.files}
        self.offers: list[Offer] = []
        self.stranded = unsent
        if os.path.isdir(store.state.path(PARCELS)):
            from hyphae.machine.parcel.offers import in_parcels, offers

            self.offers = [offer for offer in offers(store) if offer.in_this_project and offer.branch == self.branch]
            packed = in_parcels(store)
            self.stranded = [work for work in unsent if (work.machine, self.branch) not in packed]
        self.has_commits = any(work.commits or work.is_unpublished for work in self.stranded)

    def add_to(self, drift: Drift, tip: str, *, are_commits_in_base: bool) -> None:
        """`tip` is the branch as far as this clone has it."""
        for offer in self.offers[:1]:
            arrive = command("git hyphae arrive", *filter(None, [self.branch]))
            drift["notes"].append(f"Unfinished code from {one_line(offer.machine, 100)} waits. To bring it: {arrive}")
        for work in self.stranded:
            machine, branch = one_line(work.machine, 100), self.branch or "a detached HEAD"
            is_here = work.head.isalnum() and tip and self.repo.is_ancestor(work.head, tip)
            if work.commits and not (is_here or are_commits_in_base):
                drift["unpushed_there"] += work.commits
                exist = "exists" if work.commits == 1 else "exist"
                drift["notes"].append(f"{counted(work.commits, 'commit')} on {branch} {exist} only on {machine}.")
            elif work.is_unpublished and not tip:
                drift["notes"].append(f"The branch {branch} exists only on {machine}.")
            if work.files:
                drift["uncommitted_there"] = [*drift["uncommitted_there"], *work.files][:MOST_FILES]
                drift["notes"].append(f"Left uncommitted on {machine}: {some_of(work.files, total=work.file_count)}")
