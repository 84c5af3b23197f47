"""Fetch what an arrival needs. The objects come into the repo, and no ref moves."""

from hyphae.errors import HyphaeError
from hyphae.git import remotes, transfer
from hyphae.git.bundle import is_complete
from hyphae.git.commits import commit_times, shallow_commits
from hyphae.git.repo import HEADS, Repo
from hyphae.git.transfer import Outcome
from hyphae.parcel.large_parts import fetch_code, is_code_here, unpack_code
from hyphae.parcel.plain import PlainParcel
from hyphae.store.branches import gone_branches, refs_as_fetched
from hyphae.store.store import Store
from hyphae.travel.fetch import fetch_state
from hyphae.work.offers import Sender

# The user is waiting for this very download, and a parcel may be 20 MiB.
FETCH_SECONDS = 300
DEPTHS = ("--deepen=20", "--deepen=200", "--deepen=2000", "--unshallow")


class Sources:
    """The remotes as they stand now, each asked once. Where one cannot be asked, it stands as last fetched."""

    def __init__(self, store: Store, repo: Repo, *, fetch: bool) -> None:
        self._store, self._repo, self._terminal = store, repo, store.caller.terminal
        self._listed: dict[str, dict[str, str]] = {}
        self._unpacked: set[str] = set()
        self.is_offline = not fetch
        self.failure: HyphaeError | None = None  # why it is offline, unless that was asked for
        if not (remote := remotes.state_remote(store.repo)):
            raise HyphaeError("There is no remote to arrive from.", "Run: git remote add origin URL")
        if fetch:
            has_all = repo.config.all(f"remote.{remote}.fetch")[:1] == [f"+{HEADS}*:refs/remotes/{remote}/*"]
            if self._is_reached(remote, fetch_state(store)) and repo is store.repo and has_all:
                self._listed[remote] = self._as_last_fetched(remote)  # that fetch has brought every branch

    def unpack(self, sender: Sender) -> None:
        """Bring the code of a parcel into the project's repo, whole."""
        if isinstance(sender.parcel, PlainParcel):
            self._fetch_prerequisites(sender)
            sender.parcel.unpack(self._repo)
        elif sender.clone not in self._unpacked:
            if not self.is_offline:
                fetch_code(self._store, sender.parcel)
            elif not is_code_here(self._store, sender.parcel):
                cause = f"The code from {sender.machine} has not been fetched."
                raise self.failure or HyphaeError(cause, "Leave out --no-fetch.")
            self._fetch_prerequisites(sender)
            unpack_code(self._store, sender.parcel)
            self._unpacked.add(sender.clone)

    def has_branch(self, remote: str, ref: str) -> bool:
        return remote in self._repo.config.remotes() and ref in self._list(remote)

    def tip(self, remote: str, ref: str) -> str:
        """The commit that a branch of one of the project's remotes is at, fetched; empty when there is none."""
        if not self.has_branch(remote, ref):
            return ""
        tip = self._list(remote)[ref]
        if self._lacking([tip]):
            if self.is_offline:
                return ""
            if not (outcome := self._fetch(remote, ref)).ok:
                raise _unreachable(remote, outcome)
            if self._lacking([tip]):
                raise HyphaeError(f"{ref} changed on {remote} just now.", "Nothing was written. Try again.")
        return tip

    def connect(self, commit: str, tip: str, remote: str, ref: str) -> None:
        """Deepen a shallow clone until it shows how `commit` stands to `tip` of the remote's `ref`, or far enough."""
        for depth in () if self.is_offline else DEPTHS[:-1]:
            if not (commit and tip and shallow_commits(self._repo)) or self._repo.merge_base(commit, tip):
                return
            self._fetch(remote, ref, options=[depth])

    def is_whole(self, commit: str) -> bool:
        return not self._lacking([commit])

    def _lacking(self, commits: list[str]) -> list[str]:
        """A download that was cut leaves commits without their files, so being present is not enough."""
        unnamed = sorted(set(commits) - {"", *self._repo.refs().values()})
        if not unnamed or is_complete(self._repo, unnamed):
            return []
        return [commit for commit in unnamed if len(unnamed) == 1 or not is_complete(self._repo, [commit])]

    def _fetch_prerequisites(self, sender: Sender) -> None:
        """By id, which most servers allow; then by fetching the branches, and deepening a shallow clone."""
        repo, times = self._repo, sender.parcel.prerequisites
        missing, failure = self._lacking(list(times)), self.failure
        names = sorted(repo.config.remotes(), key=lambda name: name != remotes.state_remote(repo))
        for remote in names if missing and not self.is_offline else []:
            # A commit from before the cut would bring all history. Cutting at a later one would part it from ours.
            cut_at = min(commit_times(repo, shallow_commits(repo)), default=0)
            if older := [commit for commit in missing if times[commit] < cut_at]:
                self._fetch(remote, *older, options=["--depth=1"])
            if missing := self._lacking(missing):
                self._fetch(remote, *missing)
            for depth in ((), *([depth] for depth in DEPTHS)):
                if (missing := self._lacking(missing)) and (not depth or shallow_commits(repo)):
                    heads = list(self._list(remote))[:1000]
                    if heads and not (outcome := self._fetch(remote, *heads, options=list(depth))).ok:
                        failure = _unreachable(remote, outcome)
        if missing := self._lacking(missing):
            builds_on = f"The work from {sender.machine} builds on commit {missing[0][:7]}"
            if self.is_offline and not (failure or self.failure):
                raise HyphaeError(f"{builds_on}, which has not been fetched.", "Leave out --no-fetch.")
            remedy = f"On {sender.machine}, run: git fetch && git hyphae leave"
            raise failure or self.failure or HyphaeError(f"{builds_on}, which no remote here has.", remedy)

    def _fetch(self, remote: str, *wanted: str, options: list[str] | None = None) -> Outcome:
        return transfer.fetch(
            self._repo, remote, *wanted, options=options or [], terminal=self._terminal, timeout=FETCH_SECONDS
        )

    def _list(self, remote: str) -> dict[str, str]:
        if remote not in self._listed:
            listed = None
            if not self.is_offline:
                listed = transfer.list_remote(self._repo, remote, f"{HEADS}*", terminal=self._terminal)
            is_reached = listed and self._is_reached(remote, listed.outcome)
            self._listed[remote] = listed.tips if listed and is_reached else self._as_last_fetched(remote)
        return self._listed[remote]

    def _as_last_fetched(self, remote: str) -> dict[str, str]:
        prefix, gone = f"refs/remotes/{remote}/", {*gone_branches(self._repo), f"refs/remotes/{remote}/HEAD"}
        tips = refs_as_fetched(self._repo).items()
        return {
            HEADS + ref.removeprefix(prefix): tip for ref, tip in tips if ref.startswith(prefix) and ref not in gone
        }

    def _is_reached(self, remote: str, outcome: Outcome) -> bool:
        if not outcome.ok:
            self.is_offline, self.failure = True, _unreachable(remote, outcome)
        return outcome.ok


def _unreachable(remote: str, outcome: Outcome) -> HyphaeError:
    return HyphaeError(f"Could not fetch from {remote} ({outcome.reason}).", "Nothing was written. Try again later.")
