"""The commits that the user pushed from another machine, and that this clone's branch lacks."""

from __future__ import annotations

from hyphae.git.history.branches import default_names
from hyphae.git.remotes import state_remote, upstream
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import commits_beyond
from hyphae.machine.fruit_info import BranchWork
from hyphae.store.branches import branches_fetched_at
from hyphae.store.fetched_branches import refs_as_fetched
from hyphae.store.store import Store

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
        from hyphae.store.commit_message import TRAILER

        commits = commits_beyond(self.repo, tip, known, without_trailer=TRAILER)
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
