"""The code's share of the parcel: the note `work.json`, and the commits that it names."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, NamedTuple

from hyphae.errors import HyphaeError, explain
from hyphae.git import objects, transfer
from hyphae.git.repo import Repo
from hyphae.git.status import Status
from hyphae.parcel.contents import Built, Code
from hyphae.records.secrets import redact
from hyphae.store import consent
from hyphae.store.notes import WORK_NOTE
from hyphae.store.store import Store
from hyphae.system.files import MIB, home_as_tilde
from hyphae.text.lines import counted, shell_word, some_of
from hyphae.text.times import now
from hyphae.work import carry
from hyphae.work.files import Reason, blob_of
from hyphae.work.ledger import WorkLedger
from hyphae.work.manifest import (
    CODE_LIMIT,
    MANIFEST_LIMIT,
    Base,
    CarriedFiles,
    Stash,
    TakeOver,
    Work,
    WorkManifest,
    branch_of,
    write_manifest,
)
from hyphae.work.objects import Snapshots, digest
from hyphae.work.snapshot import Selection, Snapshot
from hyphae.work.status import MOST_IN_A_FOLDER
from hyphae.work.stays import MOST_FILES, OPERATION, PARCEL, POLICY, stay
from hyphae.work.survey import Survey, Unfinished, place_of, stashes_of, survey, upstream_of

if TYPE_CHECKING:
    from hyphae.results import Stay


class Share(NamedTuple):
    code: Code | None = None  # for `parcel.Contents`; None when this clone has never had anything to say
    manifest: WorkManifest = WorkManifest()
    stays: list["Stay"] = []  # what is held back, though the user agreed to send it
    veto: str = ""  # names the policy that forbids code


# It is given branches, and returns those whose changes are all in the default branch.
FindMerged = Callable[[list[str]], list[str]]


def share(
    store: Store,
    pushed: Iterable[str] = (),
    statuses: Mapping[str, Status] | None = None,
    find_merged: FindMerged = lambda _: [],
) -> Share:
    """As things will stand once the commits `pushed` have gone. It reads only files that changed since the last call.

    Without consent it still tells the other machines of take-overs. When git cannot read the clone, the code that went
    last stays on the remote, and `stays` gives the cause. `statuses` are those that were just taken, by work tree.
    """
    if not (repo := store.here):
        return Share()
    ledger, agreed, carries = WorkLedger(repo), consent.agreed_to_code(store), bool(carry.patterns(repo))
    if not (agreed or carries or ledger.has_something_to_tell):
        return Share()
    try:
        return _share(store, ledger, survey(repo, pushed, statuses), find_merged, agreed=agreed, carries=carries)
    except (HyphaeError, OSError) as failure:
        error = explain(failure)
        stays = [stay(PARCEL, error.message, error.hint or "Run: git hyphae leave", repo=home_as_tilde(repo.root))]
        if not (agreed and (sent := ledger.sent()).tips) or consent.code_veto(store):
            return Share(stays=stays)
        note, known = write_manifest(sent), [c for ref, c in repo.refs().items() if ref.startswith("refs/remotes/")]
        return Share(
            Code(digest(note), lambda: Built(sent.tips, known, Snapshots(repo).folder, {WORK_NOTE: note})), sent, stays
        )


def _share(
    store: Store, ledger: WorkLedger, found: Survey, merged: FindMerged, *, agreed: bool, carries: bool
) -> Share:
    veto = consent.code_veto(store) if agreed or carries else ""
    offer = _Offering(store, ledger, found, merged, code=agreed and not veto, carries=not veto)
    if offer.manifest.tips and offer.is_news and (veto := consent.unfetched_veto(store)):
        offer = _Offering(store, ledger, found, merged, code=False, carries=False)
    offer.remember()
    stays = offer.stays
    if veto and offer.has_work:
        stays.append(stay(POLICY, veto, "Commit and push your work, or have the policy changed."))
    is_silent = offer.manifest == WorkManifest() and not offer.is_news
    return Share(None if is_silent else Code(digest(offer.note), offer.build), offer.manifest, stays, veto)


def describe_code(manifest: WorkManifest) -> list[str]:
    """A phrase for each kind of work that it holds."""
    works, stashes = manifest.works.values(), len(manifest.stashes)
    carried = sum(len(files.entries) for files in manifest.carried.values())
    commits = list({work.state.head: work.commits for work in works if work.commits}.values())
    # Branches may share commits, so their counts cannot be added up.
    phrases = [f"the unpushed commits of {len(commits)} branches"] if len(commits) > 1 else []
    phrases += code_phrases(0 if phrases else sum(commits), sum(work.files for work in works))
    phrases += [counted(stashes, "stash", "stashes")] if stashes else []
    return phrases + ([counted(carried, "carried file")] if carried else [])


def code_phrases(commits: int, files: int) -> list[str]:
    """Such as "2 unpushed commits" and "1 uncommitted file"."""
    counts = ((commits, "unpushed commit"), (files, "uncommitted file"))
    return [counted(number, noun) for number, noun in counts if number]


def present_heads(store: Store, repo: Repo, *, ask: bool = True) -> list[str]:
    """The commits of tracking refs that the remotes still have. They are asked once for each state of those refs."""
    tracked = sorted({commit for ref, commit in repo.refs().items() if ref.startswith("refs/remotes/")})

    def list_heads() -> list[str] | None:
        if not ask:
            return None
        terminal = store.caller.terminal
        listed = [transfer.list_remote(repo, name, "refs/heads/*", terminal=terminal) for name in repo.config.remotes()]
        if not all(its.outcome.ok for its in listed):
            return None
        return sorted({commit for its in listed for commit in its.tips.values()})

    heads = store.cache.remember(
        "present-heads", (repo.common_dir, tracked), list_heads, keep=lambda it: it is not None
    )
    here = objects.present(repo, heads or [])
    # Where a branch has moved on since the last fetch, its tracking ref is all that this clone can name.
    return sorted(here) if heads and here.issuperset(heads) else sorted(here.union(tracked))


class _Offering:
    """One manifest, made from a survey and from what this clone offered before."""

    def __init__(
        self, store: Store, ledger: WorkLedger, found: Survey, find_merged: FindMerged, *, code: bool, carries: bool
    ) -> None:
        self._ledger, self._found, self._find_merged, self._code = ledger, found, find_merged, code
        self._store, self._repo = store, found.works[0].repo
        self._sent, self._offered, self._take_overs = ledger.sent(), ledger.offered(), ledger.take_overs()
        self._stashes = stashes_of(self._repo)
        self.stays: list[Stay] = []
        with Snapshots(self._repo) as self._snapshots:
            self._make(carries)
            if self.is_news and self.manifest.tips and not self._snapshots.is_whole(self.manifest.tips):
                self._snapshots.forget_answers()
                self._make(carries)
        if len(self.note) > MANIFEST_LIMIT:
            raise HyphaeError("Too many files have changed for one parcel.", "Commit them, or have git ignore them.")

    @property
    def is_news(self) -> bool:
        return self.manifest != self._sent

    @property
    def has_work(self) -> bool:
        return any(work.commits or work.changes for work in self._found.works) or bool(self._stashes)

    def remember(self) -> None:
        if self.manifest != self._offered:
            self._ledger.save_offered(self.manifest)

    def build(self) -> Built:
        return Built(self.manifest.tips, self._known, self._snapshots.folder, {WORK_NOTE: self.note}, self._on_sent)

    def _on_sent(self) -> None:
        manifest, ledger = self.manifest, self._ledger
        ledger.save_sent(manifest)
        listed = {stash.commit for stash in self._stashes}  # an autostash is in no list, and so cannot be dropped
        ledger.add_seen_stashes(stash.commit for stash in manifest.stashes if stash.commit in listed)
        for place, files in manifest.carried.items():
            ledger.add_seen_carried(place, {path: blob_of(entry) for path, entry in files.entries.items()})
        bases = [base.state.work_tree for its in ledger.take_overs().values() for base in its.bases.values()]
        with Snapshots(self._repo) as snapshots:
            is_withdrawn = bool(self._sent.tips) and not self._code
            snapshots.tidy([*manifest.tips, *ledger.offered().tips, *bases], now=is_withdrawn)

    def _make(self, carries: bool) -> None:
        snapshot = Snapshot(self._snapshots, self._found, self._ledger, self._take_overs)
        if carries:
            snapshot.take(self._stashes, lambda: present_heads(self._store, self._repo), code=self._code)
        self._known = snapshot.known
        stays = {its.work.key: stays_of(its) for its in snapshot.selections} if self._code else {}
        self.stays = [item for items in stays.values() for item in items]
        self.stays += stays_beside_branches(snapshot)
        works = self._works([its for its in snapshot.selections if self._code and its.is_unfinished], stays)
        carried = {place_of(its.work.repo): self._carried(its) for its in snapshot.selections if its.carried}
        present = {stash.commit for stash in self._stashes}
        places = {work.key: place_of(work.repo) for work in self._found.works if work.status}
        # A work tree that cannot be read just now has not dropped its changes.
        for key, place in self._sent.places.items():
            if self._code and place in self._found.unread and key in self._sent.works and key not in places:
                works[key], places[key] = self._sent.works[key], place
        # With one clean work tree, which branch it is on is the fruit's news.
        tells_places = self._code and bool(works or len(places) > 1)
        self.manifest = WorkManifest(
            works=works,
            current=self._current(works) if tells_places else "",
            places=places if tells_places else {},
            stashes=snapshot.stashes,
            dropped_stashes=[commit for commit in self._ledger.seen_stashes() if commit not in present],
            carried=carried,
            take_overs={key: self._take_over(key, its, works, snapshot) for key, its in self._take_overs.items()},
        )
        self.note = write_manifest(self.manifest)

    def _current(self, works: dict[str, Work]) -> str:
        """Merely running a command in another work tree is no news."""
        is_known = works == self._sent.works and any(work.key == self._sent.current for work in self._found.works)
        here = self._found.works[0]
        has_switched = self._sent.places.get(self._sent.current) == place_of(here.repo)
        return self._sent.current if is_known and not has_switched else here.key

    def _works(self, selections: list[Selection], stays: dict[str, list["Stay"]]) -> dict[str, Work]:
        earlier = [work.serial for manifest in (self._sent, self._offered) for work in manifest.works.values()]
        earlier += [serial for its in self._take_overs.values() for serial in its.lineage.values()]
        first_free, works = max(now(), max(earlier, default=0) + 1), {}
        merged = self._merged([its.work for its in selections if not its.work.status])
        # Among branches that change at once, the one that the user is on counts as the newest.
        for serial, selection in enumerate(reversed(selections), first_free):
            key, work = selection.work.key, selection.as_work()
            take_over = self._take_overs.get(key, TakeOver(0, {}))
            # A branch that is not checked out was last worked on when its commit was made.
            time = serial if selection.work.status else self._found.graph[selection.work.head].time * 1_000_000
            is_copy = bool(take_over.arrived and take_over.arrived.state == work.state and not work.stop)
            for before in (manifest.works.get(key) for manifest in (self._offered, self._sent)):
                if before and before.lineage == take_over.lineage and not before.is_copy:
                    is_copy = False  # going back to what arrived is an edit too
                if before and (before.state, before.stop, before.lineage) == (work.state, work.stop, take_over.lineage):
                    serial, time = before.serial, before.time
            works[key] = work._replace(
                serial=serial,
                time=time,
                lineage=take_over.lineage,
                is_copy=is_copy,
                is_merged=key in merged,
                upstream=upstream_of(self._repo, branch_of(key)),
                stayed=[item["cause"] for item in stays[key]],
            )
        return self._with_bases(works)

    def _merged(self, parked: list[Unfinished]) -> list[str]:
        """After a squash, git counts a branch's commits as unpushed. They still travel, in case the verdict errs."""
        if not parked:
            return []
        tips, base = {work.key: work.head for work in parked}, self._known[:1]
        return self._snapshots.answer(("merged", tips, base), lambda: self._find_merged(list(tips)))

    def _with_bases(self, works: dict[str, Work]) -> dict[str, Work]:
        """Bases travel beside the limit, unless they would double it."""
        snapshots, known = self._snapshots, self._known

        def can_travel(base: Base) -> bool:
            tips = [base.state.work_tree]
            return snapshots.answer(("whole", tips), lambda: snapshots.is_whole(tips))

        bases = {
            key: {clone: base for clone, base in its.bases.items() if can_travel(base)}
            for key, its in self._take_overs.items()
            if key in works
        }
        tips = [base.state.work_tree for its in bases.values() for base in its.values()]
        if tips and snapshots.answer(("size", tips, known), lambda: snapshots.size(tips, known)) > 2 * CODE_LIMIT:
            return works
        return {key: work._replace(bases=bases.get(key, {})) for key, work in works.items()}

    def _carried(self, selection: Selection) -> CarriedFiles:
        seen = self._ledger.seen_carried(place_of(selection.work.repo))
        earlier = {
            path: sorted(set(seen.get(path, [])) - {blob_of(entry)}) for path, entry in selection.carried.items()
        }
        return CarriedFiles(selection.carried_commit, selection.carried, earlier)

    def _take_over(self, key: str, take_over: TakeOver, works: dict[str, Work], snapshot: Snapshot) -> TakeOver:
        """It says whether work stays here. If none does and none is sent, the branch's work was pushed or dropped."""
        here = next((its for its in snapshot.selections if its.work.key == key), None)
        if key in works:
            has_work = not works[key].is_complete
        else:
            has_work = bool(here and not self._code and (here.work.commits or here.files.changes or here.files.held))
        unsent = (stash for stash in self._stashes if stash not in snapshot.stashes)
        has_stash = any(_is_made_since(stash, branch_of(key), take_over.time) for stash in unsent)
        return take_over._replace(left_behind=has_work or has_stash)


def _is_made_since(stash: Stash, branch: str, time: int) -> bool:
    """Such a stash may hold what arrived. Git begins its message with "WIP on BRANCH:" or "On BRANCH:"."""
    made_on = stash.message.partition(":")[0].replace("(no branch)", "").split(" ")[-1]
    return made_on == branch and stash.time >= time // 1_000_000


# What was held back from a snapshot, in words: each cause with its remedy.


_OVER_THE_LIMIT = f"would go over the parcel's limit of {CODE_LIMIT // MIB} MiB"
_WORDS = {
    Reason.TOO_LARGE: (_OVER_THE_LIMIT, "Commit and push large files, or have git ignore them."),
    Reason.LARGE_FOLDER: (
        f"stays whole, as an untracked folder of over {MOST_IN_A_FOLDER:,} files",
        "Have git ignore it, or stage it with git add.",
    ),
    Reason.WAS_IGNORED: (
        "was ignored on the branch or commit that was checked out before",
        "Have git ignore it here too, or to send it, stage it with git add.",
    ),
    Reason.LFS: ("would need content that is only in Git LFS here", "Commit and push, or unstage them."),
    Reason.REPO: ("cannot travel, being another repo's work", "Commit and push there."),
    Reason.POINTER: ("points at a commit that no remote of the submodule has", "Push in the submodule."),
    Reason.UNSAFE_NAME: ("would be taken for .git or .hyphae on some disks", "Rename it."),
    Reason.UNREADABLE: ("could not be read", "Check its permissions and its filter, then run: git hyphae leave"),
    Reason.AFTER_HELD_COMMIT: ("would need a commit that stays behind", "They travel when that commit does."),
}


def stays_of(selection: Selection) -> list["Stay"]:
    work, stays = selection.work, []
    repo = home_as_tilde(work.repo.root)
    if work.operation:
        cause = (
            f"A {work.operation} is half done, and cannot travel itself. {work.branch or 'HEAD'} travels as it "
            "stood before, and the edits so far go to a rescue branch."
        )
        remedy = f"Finish or abort the {work.operation}, then run: git hyphae leave"
        stays.append(
            stay(OPERATION, cause, remedy, repo=repo, branch=work.branch, count=1, files=_names(selection.paths))
        )
    if held := selection.held_commit:
        count = len(work.commits) - selection.commits
        later = f", with the {counted(count - 1, 'commit')} after it" if count > 1 else ""
        where = "" if work.status else f" on {work.branch}"
        cause = (
            f"Commit {held.commit[:7]}{where} stays here{later}: {_some(held.paths) or 'it'} {_WORDS[held.reason][0]}."
        )
        files = _names(held.paths)
        stays.append(
            stay(held.reason.value, cause, "Push the branch.", repo=repo, branch=work.branch, count=count, files=files)
        )
    return stays + _by_reason(work.repo, work.branch, selection.files.held)


def stays_beside_branches(snapshot: Snapshot) -> list["Stay"]:
    """Carried files and stashes."""
    stays = [item for its in snapshot.selections for item in _by_reason(its.work.repo, "", its.held_carried)]
    if count := len(snapshot.held_stashes):
        cause = f"{counted(count, 'stash', 'stashes')} {_OVER_THE_LIMIT}."
        remedy = "Make a branch of each with git stash branch, and push that."
        repo = home_as_tilde(snapshot.selections[0].work.repo.root)
        stays.append(stay(Reason.TOO_LARGE.value, cause, remedy, repo=repo, count=count))
    return stays


def _by_reason(repo: Repo, branch: str, held: dict[str, Reason]) -> list["Stay"]:
    by_reason: dict[Reason, list[str]] = {}
    for path, reason in sorted(held.items()):
        by_reason.setdefault(reason, []).append(path)
    return [held_files(repo, branch, reason, paths) for reason, paths in by_reason.items()]


def held_files(repo: Repo, branch: str, reason: Reason, paths: Sequence[str]) -> "Stay":
    cause, remedy = _WORDS[reason]
    place = home_as_tilde(repo.root)
    if reason is Reason.POINTER:
        remedy = f"Push it: git -C {shell_word(f'{place}/{paths[0]}')} push origin HEAD:refs/heads/BRANCH"
    return stay(
        reason.value,
        f"{_some(paths)} {cause}.",
        remedy,
        repo=place,
        branch=branch,
        count=len(paths),
        files=_names(paths),
    )


def _some(paths: Sequence[str]) -> str:
    return some_of(_names(paths), total=len(paths))


def _names(paths: Sequence[str]) -> list[str]:
    """They are shown to agents too."""
    return [redact(path) for path in paths[:MOST_FILES]]
