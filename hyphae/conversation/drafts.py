"""Drafts: the unfinished conversations, by branch and machine."""

from typing import TYPE_CHECKING, NamedTuple

from hyphae.parcel.received import parcels
from hyphae.store.consent import allows_drafts
from hyphae.store.notes import CONVERSATIONS_NOTE
from hyphae.store.store import Store
from hyphae.text.lines import one_line
from hyphae.text.times import format_time

if TYPE_CHECKING:
    from hyphae.results import DraftSummary


class Draft(NamedTuple):
    """One machine's unfinished conversations on one branch, as announcements and listings tell of them."""

    branch: str
    machine: str
    author: str
    host: str
    first_prompt: str
    updated_at: int
    commit: str

    def summary(self) -> "DraftSummary":
        return {
            "branch": self.branch,
            "machine": self.machine,
            "host": self.host,
            "first_prompt": one_line(self.first_prompt, 200),
            "last_updated": format_time(self.updated_at),
        }


def known_drafts(store: Store) -> list[Draft]:
    """One for each branch and machine, newest first. Offline, and it reads no turn."""
    if not (allows_drafts(store) or any(parcel.note(CONVERSATIONS_NOTE) for parcel in parcels(store))):
        return []
    from hyphae.conversation.catalog import Endings, known_conversations

    if not (known := known_conversations(store)):
        return []
    endings, drafts = Endings(store), {}
    for branch in {branch for one in known for branch in one.about.branches}:
        # A session that went from the trunk to a branch was planning or beginning that branch.
        there = [one for one in known if branch in one.about.branches]
        there = [one for one in there if branch not in endings.trunks or one.about.branch == branch]
        first_prompt = ""
        for about in (one.about for one in endings.unfinished(branch, there)):
            use = about.branches[branch]
            began_on = next((about.branches[name] for name in endings.trunks if name in about.branches), use)
            is_new_work = about.began_at <= endings.closed_at(branch)
            asked = use.last_prompt if is_new_work else min(began_on, use, key=lambda one: one.asked_at).first_prompt
            first_prompt = first_prompt or asked
            drafts[branch, about.machine] = Draft(
                branch, about.machine, about.author, about.host, first_prompt, use.updated_at, use.commit
            )
    return sorted(drafts.values(), key=lambda draft: -draft.updated_at)
