"""The work that the user's other machines have left on this project's branches, threads aside."""

from __future__ import annotations

import zlib
from typing import TYPE_CHECKING

from hyphae.conversation.drafts import Draft, known_drafts
from hyphae.git.commits import log_beyond
from hyphae.git.history.branches import default_names
from hyphae.git.remotes import is_same_place, state_remote, upstream
from hyphae.git.repo import DETACHED, HEADS, Repo
from hyphae.machine.fruits import BranchWork, FruitInfo, settled_fruits
from hyphae.parcel.received import parcels
from hyphae.records.capsule import Version
from hyphae.store.branches import branches_fetched_at, refs_as_fetched
from hyphae.store.notes import WORK_NOTE
from hyphae.store.project_identity import ProjectIdentity
from hyphae.store.seen import Saw
from hyphae.store.store import Store
from hyphae.system.files import expand
from hyphae.text.lines import command
from hyphae.work.presence import has_ledger
from hyphae.work.stays import STASH, UNCOMMITTED, UNPUSHED, left_in, stay_sentence

if TYPE_CHECKING:
    from hyphae.results import Stay
    from hyphae.threads.shipping import Shipping
    from hyphae.work.offers import Offer, Sender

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
        self.belongings = ""  # names the stashes and carried files that wait, when no branch does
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
            self.belongings,
            "taken over there, so the changes here are out of date" if self.was_finished_there else "",
        ]
        return next(filter(None, texts), "")

    @property
    def calls_for_arrive(self) -> bool:
        """Whether `arrive` would do more than print a thread's brief."""
        on_another_branch = bool(self.branch) and not (self.is_checked_out or self.is_gone)
        has_draft = self.draft and not self.is_gone
        brings_something = self.code or has_draft or self.new_commits or self.was_finished_there
        return self.own and self.in_this_project and bool(on_another_branch or brings_something or self.belongings)

    @property
    def command(self) -> str:
        """What to type in this clone to take it up."""
        if self.belongings:
            return ARRIVE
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


# The commits that the user pushed from another machine, and that this clone's branch lacks.


SECTION = "waiting-commits"
MOST_CACHED = 50


class PushedCommits:
    """Answers are cached by commit id, so a second look starts no git."""

    def __init__(self, store: Store, repo: Repo) -> None:
        self.store, self.repo = store, repo
        self.tracking_refs: list[str] = []  # of the branches that were asked about
        self.unfetched: set[str] = set()  # those whose commits may not all be here
        self._cached: dict[tuple[str, ...], list[str]] | None = None
        self._refs: dict[str, str] | None = None
        self._new: dict[tuple[str, ...], list[str]] = {}

    @property
    def refs(self) -> dict[str, str]:
        if self._refs is None:
            self._refs = refs_as_fetched(self.repo)
        return self._refs

    def base_tips(self) -> list[str]:
        """The commits of the default branches: the remotes', or with no remote the local one."""
        folders = [f"refs/remotes/{remote}/" for remote in self.repo.config.remotes()] or [HEADS]
        names = (folder + name for folder in folders for name in sorted(default_names(self.repo)))
        return list(dict.fromkeys(self.refs[name] for name in names if name in self.refs))

    def remote_tip(self, branch: str) -> tuple[str, str]:
        """The branch's tracking ref, and its commit as last fetched. Both are empty if it was never fetched."""
        for remote in (upstream(self.repo, branch)[0], state_remote(self.repo), *self.repo.config.remotes()):
            if commit := self.refs.get(ref := f"refs/remotes/{remote}/{branch}"):
                return ref, commit
        return "", ""

    def missing_here(self, work: BranchWork) -> tuple[str, list[str]]:
        """The branch's pushed tip, and the subjects of the user's commits there that this clone has not taken in."""
        ref, tip = self.remote_tip(work.branch)
        if work.pushed_as and not tip:
            ref, tip = self.remote_tip(work.pushed_as)
        self.tracking_refs.append(ref or f"refs/remotes/{state_remote(self.repo)}/{work.branch}")
        # A pull that names its branch fetches no other, and then the fruit is all there is to go by.
        if not tip or (not tip.startswith(work.commit) and self._is_newer_than_fetch(work)):
            self.unfetched.add(work.branch)
            if work.commit and not (work.unpushed or work.has_no_upstream):
                subjects = self._subjects(work.branch, "", work.commit)
                if subjects is None or not tip:
                    return work.commit, [work.subject] if subjects is None else subjects
                self.unfetched.remove(work.branch)
        return tip, (self._subjects(work.branch, ref, tip) or []) if tip else []

    def save(self) -> None:
        if self._new:
            self.store.cache.save(SECTION, dict([*(self._cached or {}).items(), *self._new.items()][-MOST_CACHED:]))

    def _is_newer_than_fetch(self, work: BranchWork) -> bool:
        remote = state_remote(self.repo)
        return branches_fetched_at(self.repo, remote, has_state_ref=self.store.is_in_project) < work.time

    def _subjects(self, branch: str, ref: str, tip: str) -> list[str] | None:
        """None when this clone lacks `tip`."""
        known = [*self.base_tips(), *filter(None, [self.repo.refs().get(HEADS + branch)])]
        if tip in known:
            return []
        if self._cached is None:
            self._cached = self.store.cache.load(SECTION, {})
        key = (branch, tip, *known)
        subjects = self._cached.get(key) if self._cached else None
        if subjects is None and (subjects := self._read(branch, ref, tip, known)) is not None:
            self._new[key] = subjects
        return subjects

    def _read(self, branch: str, ref: str, tip: str, known: list[str]) -> list[str] | None:
        from hyphae.store.commit import TRAILER

        commits = log_beyond(self.repo, tip, known, without_trailer=TRAILER)
        if commits is None:
            return None
        is_other = self.store.identity.is_other_author
        subjects = [
            commit.subject for commit in commits if not (is_other(commit.author) and is_other(commit.committer))
        ]
        if subjects and ref and HEADS + branch in self.repo.refs():
            from hyphae.git.history.rewrite import Relation, compare

            if compare(self.repo, branch, tip, ref).relation is Relation.REWRITTEN_HERE:
                return []  # they were taken in, and amended since
        return subjects


# The work that the user's other machines have left on this project's branches, threads aside.


class Branches:
    """`items` has what parcels, drafts and fruits tell, as of the last fetch.

    Every pull with news builds this, so each source's modules are loaded only when it has something to tell.
    """

    def __init__(self, store: Store, *, with_taken: bool = False) -> None:
        self.store = store
        self.fruits = settled_fruits(store)  # first, since it may change which name counts as this machine's
        self.checked_out = store.here.branch() if store.here else ""
        self.defaults = default_names(store.here or store.repo)
        self.items: dict[str, Waiting] = {}
        self.offers: list[Offer] = []  # in every project of the store
        self._senders: list[Sender] = []
        self.commits: PushedCommits | None = None
        self._project: ProjectIdentity | None = None
        self._shipping: Shipping | None = None
        self._taken = () if with_taken else store.seen.marks(Saw.TAKEN)
        if store.here and (received := parcels(store)):
            taken_until = {}
            if has_ledger(store.here) or any(parcel.note(WORK_NOTE) for parcel in received):
                taken_until = self._add_code(with_taken=with_taken)
            self._add_drafts(taken_until)
        for fruit in filter(self._shows_work, self.fruits.from_own_machines()):
            for branch, work in self._work_of(fruit).items():
                if work.is_checked_out or branch in self.items:
                    self._add_branch_work(branch, work)
                elif work.was_left:
                    self._add_pushed_commits(work)
            self._put_first(fruit)
        if self.commits:
            self.commits.save()

    @property
    def project(self) -> ProjectIdentity | None:
        if self._project is None:
            from hyphae.store.project_identity import identity_of

            self._project = identity_of(self.store)
        return self._project

    @property
    def shipping(self) -> Shipping:
        if self._shipping is None:
            from hyphae.threads.shipping import Shipping

            self._shipping = Shipping(self.store)
        return self._shipping

    def item(self, branch: str) -> Waiting:
        if branch not in self.items:
            self.items[branch] = Waiting(branch, "", "", checked_out=branch == self.checked_out)
        return self.items[branch]

    def add_belongings(self) -> None:
        """Every arrival brings stashes and carried files, so they are named only when nothing else calls for one."""
        senders = [sender for sender in self._senders if sender.in_this_project]
        has_any = any(sender.manifest.stashes or sender.manifest.carried for sender in senders)
        if not (self.store.here and has_any) or any(item.calls_for_arrive for item in self.items.values()):
            return
        from hyphae.work.belongings import waiting_belongings

        if found := waiting_belongings(self.store.here, senders):
            item, (sender, phrase) = self.item(self.checked_out), found
            mark = work_mark("belongings", "", sender.manifest.stashes, sender.manifest.carried)
            item.belongings = phrase
            item.note(sender.machine, self.store.identity.author, sender.parcel.sealed_at, mark)

    def only_on(self, fruit: FruitInfo) -> list[str]:
        """The work that exists on a fruit's machine alone, a sentence each."""
        return [stay_sentence(item) for item in self.stays_on(fruit)]

    def stays_on(self, fruit: FruitInfo) -> list[Stay]:
        stays = [item for entry in fruit.repos for item in left_in(entry, fruit.machine)]
        if stays and fruit in self.fruits.from_own_machines():
            paths = {work.entry["path"] for work in self._work_of(fruit).values()}
            paths |= {entry["work_tree_of"] for entry in fruit.repos if entry["path"] in paths}
            stays = [item for item in stays if not self._is_in_a_parcel(fruit, item, item["repo"] in paths)]
            stays = [item for item in stays if not (item["repo"] in paths and self._is_elsewhere_too(fruit, item))]
        return stays

    def branch_on(self, fruit: FruitInfo) -> str:
        """The branch of this project that a fruit's machine had checked out."""
        return next((branch for branch, work in self._work_of(fruit).items() if work.is_checked_out), "")

    def last_branch_on(self, fruit: FruitInfo) -> str:
        """As `branch_on`, but that of the work tree that the fruit was made in, however busy another one is."""
        works = (work for work in self._work_of(fruit).values() if work.is_checked_out)
        return next((work.branch for work in works if not work.entry["work_tree_of"]), self.branch_on(fruit))

    def is_gone(self, branch: str, since: int) -> bool:
        """Whether a branch that was on the remote at time `since` has been deleted there, and is not here."""
        if branch in ("", *self.defaults) or self.shipping.exists(branch, since=since):
            return False
        return not any(work.has_no_upstream for work in self.fruits.work_on(branch))

    def _put_first(self, fruit: FruitInfo) -> None:
        """Of the branches that a machine left together, the one that it stood on leads, as it does for `arrive`."""
        item = self.items.get(self.branch_on(fruit))
        if item and item.machine == fruit.machine:
            item.time, item.was_in_hand = max(item.time, fruit.time), True

    def _work_of(self, fruit: FruitInfo) -> dict[str, BranchWork]:
        return fruit.work_in(self.project, holds_store=self.store.is_in_project) if self.project else {}

    def _is_in_a_parcel(self, fruit: FruitInfo, item: Stay, is_this_project: bool) -> bool:
        """A home holds the parcels of its other projects too."""
        url = next(entry["remote"] for entry in fruit.repos if entry["path"] == item["repo"])
        for sender in (sender for sender in self._senders if sender.machine == fruit.machine):
            is_its_repo = bool(url) and is_same_place(expand(url) if url[0] == "~" else url, sender.parcel.project_url)
            if sender.in_this_project if is_this_project else is_its_repo:
                if item["kind"] == STASH and len(sender.manifest.stashes) >= item["count"]:
                    return True
                branch = "" if item["branch"] == DETACHED else item["branch"]
                if item["kind"] in (UNCOMMITTED, UNPUSHED) and branch in sender.whole_branches:
                    return True
        return False

    def _is_elsewhere_too(self, fruit: FruitInfo, item: Stay) -> bool:
        """Whether the commits that a fruit counts as left behind are here, or have been merged as a squash."""
        branch = "" if item["branch"] == DETACHED else item["branch"]
        if item["kind"] != UNPUSHED:
            return False
        work = self._work_of(fruit).get(branch)
        return bool(work and self._has_its_commits(work)) or self._has_shipped(branch)

    def _has_its_commits(self, work: BranchWork) -> bool:
        tip = self.store.here.refs().get(HEADS + work.branch, "") if self.store.here else ""
        return bool(work.commit) and tip.startswith(work.commit)

    def _has_shipped(self, branch: str, commit: str = "") -> bool:
        return branch not in ("", *self.defaults) and self.shipping.of_branch(branch, commit).shipped

    def _add_code(self, *, with_taken: bool) -> dict[tuple[str, str], int]:
        """Returns up to what time each machine's work on each branch was taken over."""
        from hyphae.work.manifest import branch_of
        from hyphae.work.offers import finished_elsewhere, offers, senders, take_overs

        store = self.store
        self._senders = senders(store)
        self.offers = offers(store, self._senders)
        for offer in self.offers:
            if offer.in_this_project:
                self.item(offer.branch).add_code(offer, store.identity.author)
        for key, sender in finished_elsewhere(store, self._senders).items():
            item, time = self.item(branch_of(key)), sender.manifest.take_overs[key].time
            item.was_finished_there = True
            item.note(sender.machine, store.identity.author, time, work_mark("finished", key, time))
        return {} if with_taken else take_overs(store)

    def _add_drafts(self, taken_until: dict[tuple[str, str], int]) -> None:
        store = self.store
        for draft in known_drafts(store):
            mark = work_mark("draft", draft.branch, draft.machine, draft.updated_at)
            is_taken = mark in self._taken or draft.updated_at <= taken_until.get((draft.machine, draft.branch), 0)
            if store.identity.is_elsewhere(draft.machine, draft.author) and not is_taken:
                self.item(draft.branch).add_draft(draft, mark)

    def _missing_commits(self, work: BranchWork) -> tuple[str, list[str]]:
        if not (self.store.here and work.branch) or work.branch in self.defaults:
            return "", []  # a plain pull brings those
        if self.commits is None:
            self.commits = PushedCommits(self.store, self.store.here)
        tip, subjects = self.commits.missing_here(work)
        return tip, subjects if subjects and self.shipping.exists(work.branch, since=work.time) else []

    def _add_branch_work(self, branch: str, work: BranchWork) -> None:
        """Fruits come newest first, and the first to tell of a branch describes it."""
        left_mark = work_mark("left", branch, work.machine, work.unpushed and work.commit, work.dirty_files)
        own = (sender for sender in self._senders if sender.machine == work.machine and sender.in_this_project)
        is_settled = left_mark in self._taken or any(branch in sender.whole_branches for sender in own)
        has_left = bool((work.unpushed and not self._has_its_commits(work)) or work.dirty_count) and not is_settled
        tip, subjects = self._missing_commits(work)
        if not (has_left or subjects or branch in self.items) or self._has_shipped(branch, work.commit):
            return
        item = self.item(branch)
        item.unpushed_subject = item.unpushed_subject or (work.subject if work.unpushed else "")
        item.commit = item.commit or (work.commit if work.unpushed else tip or work.commit)
        if has_left:
            item.left = item.left or work
            item.note(work.machine, work.author, work.time, left_mark)
        if subjects:
            item.add_commits(work, tip, subjects)

    def _add_pushed_commits(self, work: BranchWork) -> None:
        """Of a branch that its machine has left, nothing else waits."""
        tip, subjects = self._missing_commits(work)
        if subjects and not self._has_shipped(work.branch, tip):
            self.item(work.branch).add_commits(work, tip, subjects)

    def _shows_work(self, fruit: FruitInfo) -> bool:
        return any(
            any(entry[key] for key in ("dirty_count", "unpushed_branches", "earlier_branches"))
            or entry["branch"] not in self.defaults
            for entry in fruit.repos
        )
