"""What other machines have left on one branch: the unit that every message about waiting work renders."""

from __future__ import annotations

import zlib

from hyphae.conversation.model import Draft
from hyphae.machine.fruit_info import BranchWork, FruitInfo
from hyphae.records.thread_version import Version
from hyphae.text.lines import command
from hyphae.work.offers import Offer

ARRIVE, GERMINATE = "git hyphae arrive", "git hyphae germinate"


class Waiting:
    def __init__(self, branch: str, project: str, colleague: str, *, checked_out: bool) -> None:
        """`project` names another project of a home store, and `colleague` another author. Both are mostly empty."""
        self.branch, self.project, self.colleague, self.is_checked_out = branch, project, colleague, checked_out
        self.own, self.in_this_project = not colleague, not project
        self.machine, self.author, self.time = "", "", 0  # of the newest piece
        self.threads: list[Version] = []  # the pending ones, newest first
        self.draft: Draft | None = None  # from an agent's session
        self.code: Offer | None = None  # in a parcel
        self.left: BranchWork | None = None  # commits and files that a fruit shows to be on that machine alone
        self.new_commits: list[str] = []  # the subjects of pushed commits that the branch here lacks, newest first
        self.unpushed_subject = ""  # of that machine's last commit, if it has not been pushed
        self.was_finished_there = False  # this clone's parcel was taken over and pushed, so the copy here is stale
        self.is_gone = False  # the branch has been deleted everywhere
        self.was_in_hand = False  # that machine had the branch checked out where it last pushed
        self.commit = ""  # that machine's head, perhaps abbreviated
        self.marks: list[str] = []  # for the draft, the code and what was left
        self.commits_mark = ""

    def note(self, machine: str, author: str, time: int, mark: str = "") -> None:
        """Count in a piece of work."""
        if time > self.time or not self.machine:
            self.machine, self.author, self.time = machine, author, time
        if mark:
            self.marks.append(mark)

    def add_code(self, offer: Offer, author: str) -> None:
        """Offers come in the order in which `arrive` would take them."""
        if not self.code:
            self.code = offer
            self.note(offer.machine, author, offer.time, work_mark("code", offer.branch, offer.id))

    def add_draft(self, draft: Draft, mark: str = "") -> None:
        """Drafts come newest first."""
        self.draft, self.commit = self.draft or draft, self.commit or draft.commit
        self.note(draft.machine, draft.author, draft.updated_at, mark)

    def add_commits(self, work: BranchWork, tip: str, subjects: list[str]) -> None:
        """Pushed commits wait until the branch here has them, whatever was marked as taken."""
        self.new_commits, self.commits_mark = subjects, work_mark("commits", self.branch, tip)
        self.commit = self.commit or tip
        self.note(work.machine, work.author, work.time)

    @property
    def unpushed(self) -> int:
        return self.code.commits if self.code else self.left.unpushed if self.left else 0

    @property
    def uncommitted(self) -> int:
        return self.code.files if self.code else self.left.dirty_count if self.left else 0

    @property
    def summary(self) -> str:
        """What the work is about, in the user's own words where there are any."""
        texts = [
            *(thread.task for thread in self.threads),
            self.draft.first_prompt if self.draft else "",
            self.unpushed_subject,
            *self.new_commits,
            "taken over there, so the changes here are out of date" if self.was_finished_there else "",
        ]
        return next(filter(None, texts), "")

    @property
    def calls_for_arrive(self) -> bool:
        """Whether `arrive` would do more than print a thread's brief."""
        on_another_branch = bool(self.branch) and not (self.is_checked_out or self.is_gone)
        brings_something = self.code or self.draft or self.new_commits or self.was_finished_there
        return self.own and self.in_this_project and bool(on_another_branch or brings_something)

    @property
    def command(self) -> str:
        """What to type in this clone to take it up."""
        if self.calls_for_arrive:
            return command(ARRIVE, self.branch) if self.branch and self.branch.isprintable() else ARRIVE
        names = [thread.name for thread in self.threads]
        if not names and self.branch and self.in_this_project:
            names = [self.branch]  # its draft
        return command(GERMINATE, *names) if len(names) == 1 and names[0].isprintable() else GERMINATE


def fruit_mark(fruit: FruitInfo) -> str:
    return f"{fruit.machine!a} {fruit.timestamp}"


def work_mark(kind: str, branch: str, *facts: object) -> str:
    return f"{kind} {branch!a} {zlib.crc32(ascii(facts).encode()):08x}"
