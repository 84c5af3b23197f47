"""Fetch what an arrival needs. The objects come into the repo, and no ref moves."""

from __future__ import annotations

from hyphae.errors import HyphaeError, RecordError
from hyphae.git import objects, remotes, transfer
from hyphae.git.bundle import require_complete
from hyphae.git.repo import HEADS, Repo
from hyphae.git.work_tree.commits import commit_times, shallow_commits
from hyphae.machine.parcel.labels import own_labels
from hyphae.parcel import received
from hyphae.records.parcel import (
    MANIFEST,
    Label,
    Manifest,
    NewerFormatError,
    read_manifest,
)
from hyphae.store.store import Store
from hyphae.text.lines import command
from hyphae.travel.fetch import fetch_state

# The user is waiting for this very download, and a parcel may be 20 MiB.
FETCH_SECONDS = 300
DEPTHS = ("--deepen=20", "--deepen=200", "--deepen=2000", "--unshallow")


class RefusedParcelError(HyphaeError):
    def __init__(self, ref: str, machine: str, cause: RecordError) -> None:
        remedy = "Upgrade here" if isinstance(cause, NewerFormatError) else "Run `git hyphae leave` there again"
        super().__init__(
            f"The parcel from {machine} ({ref}) was refused: {cause}. Nothing was written.",
            f"{remedy}, or drop it: {command('git hyphae forget --force', machine)}",
            parcel=ref,
        )


class Sources:
    """The remotes as they stand now. Each is asked for its refs once."""

    def __init__(self, store: Store, repo: Repo) -> None:
        self._store, self._repo = store, repo
        self._terminal = store.caller.terminal
        self._listed: dict[tuple[str, str], dict[str, str]] = {}
        self.refused: list[HyphaeError] = []

    def fetch_news(self) -> None:
        store = self._store
        if not (remote := remotes.state_remote(store.repo)):
            raise HyphaeError("There is no remote to arrive from.", "Run: git remote add origin URL")
        if not (outcome := fetch_state(store)).ok:
            raise _unreachable(remote, outcome)

    def labels(self) -> list[Label]:
        self.refused = list(received.refusals(self._store))
        return own_labels(self._store)

    def manifest(self, label: Label) -> Manifest:
        try:
            return read_manifest(self._parcel(label).note(MANIFEST) or b"")
        except RecordError as error:
            raise self.refusal(label, error) from None

    def unpack(self, label: Label, commits: list[str]) -> None:
        """Bring the code of a parcel into the project's repo, and check that `commits` came whole."""
        parcel = self._parcel(label)
        received.fetch_code(self._store, parcel)
        self._fetch_prerequisites(label, parcel.prerequisites)
        received.unpack_code(self._store, parcel)
        try:
            require_complete(self._repo, commits)
        except RecordError as error:
            raise self.refusal(label, error) from None

    def refusal(self, label: Label, cause: RecordError) -> RefusedParcelError:
        return RefusedParcelError(self._parcel(label).refs[-1], label["machine"], cause)

    def _parcel(self, label: Label) -> received.Parcel:
        return next(parcel for parcel in received.parcels(self._store) if parcel.clone == label["clone"])

    def has_branch(self, remote: str, ref: str) -> bool:
        return remote in self._repo.config.remotes() and ref in self._list(self._repo, remote)

    def tip(self, remote: str, ref: str) -> str:
        """The commit that a branch of one of the project's remotes is at, fetched; empty when there is none."""
        if not self.has_branch(remote, ref):
            return ""
        tip = self._list(self._repo, remote)[ref]
        self._fetch_missing(self._repo, remote, ref, tip)
        return tip

    def connect(self, commit: str, tip: str, remote: str, ref: str) -> None:
        """Deepen a shallow clone until it shows how `commit` stands to `tip` of the remote's `ref`, or far enough."""
        for depth in DEPTHS[:-1]:
            if not (commit and tip and shallow_commits(self._repo)) or self._repo.merge_base(commit, tip):
                return
            self._fetch(remote, ref, options=[depth])

    def _fetch_prerequisites(self, label: Label, times: dict[str, int]) -> None:
        """By id, which most servers allow; then by fetching the branches, and deepening a shallow clone."""
        repo = self._repo

        def missing() -> list[str]:
            unnamed = times.keys() - {"", *repo.refs().values()}
            return sorted(unnamed - objects.present(repo, unnamed))

        names = sorted(repo.config.remotes(), key=lambda name: name != remotes.state_remote(repo))
        for remote in names if missing() else []:
            # A commit from before the cut would bring all history. Cutting at a later one would part it from ours.
            cut_at = min(commit_times(repo, shallow_commits(repo)), default=0)
            older = [commit for commit in missing() if times[commit] < cut_at]
            if older:
                self._fetch(remote, *older, options=["--depth=1"])
            if lacking := missing():
                self._fetch(remote, *lacking)
            for depth in ((), *([depth] for depth in DEPTHS)):
                if missing() and (not depth or shallow_commits(repo)):
                    heads = [ref for ref in self._list(repo, remote) if ref.startswith(HEADS)]
                    self._fetch(remote, *heads[:1000], options=list(depth))
        if lacking := missing():
            raise HyphaeError(
                f"The parcel from {label['machine']} builds on commit {lacking[0][:7]}, which no remote here has.",
                f"On {label['machine']}, run: git fetch && git hyphae leave",
            )

    def _fetch_missing(self, repo: Repo, remote: str, ref: str, commit: str) -> None:
        if commit not in repo.refs().values() and not objects.present(repo, [commit]):
            outcome = transfer.fetch(repo, remote, ref, terminal=self._terminal, timeout=FETCH_SECONDS)
            if not outcome.ok:
                raise _unreachable(remote, outcome)
            if not objects.present(repo, [commit]):
                raise HyphaeError(f"{ref} changed on {remote} just now.", "Nothing was written. Try again.")

    def _fetch(self, remote: str, *wanted: str, options: list[str] | None = None) -> None:
        if wanted:
            transfer.fetch(
                self._repo, remote, *wanted, options=options or [], terminal=self._terminal, timeout=FETCH_SECONDS
            )

    def _list(self, repo: Repo, remote: str) -> dict[str, str]:
        if (repo.root, remote) not in self._listed:
            patterns = (f"{HEADS}*",)
            listed = transfer.list_remote(repo, remote, *patterns, terminal=self._terminal)
            if not listed.outcome.ok:
                raise _unreachable(remote, listed.outcome)
            self._listed[repo.root, remote] = listed.tips
        return self._listed[repo.root, remote]


def _unreachable(remote: str, outcome: transfer.Outcome) -> HyphaeError:
    return HyphaeError(f"Could not fetch from {remote} ({outcome.reason}).", "Nothing was written. Try again later.")
