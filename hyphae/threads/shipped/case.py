"""The question whether one branch has shipped, and git's answer to it."""

from __future__ import annotations

from collections.abc import Sequence

from hyphae.threads.shipped.evidence_files import Evidence


class Case:
    """All that is known of a branch: the commit of each of its refs, and what machines have recorded."""

    known_tip = ""  # a commit of the branch that no ref may name any more
    # The time of the thread's last save, and the commit that was checked out.
    saved_at, saved_on = 0, ""
    is_from_elsewhere = False

    def __init__(self, branch: str, tips: dict[str, str], evidence: list[Evidence]) -> None:
        self.branch, self.tips, self.evidence = branch, tips, evidence

    def key(self) -> str:
        """Changes whenever the verdict may, unless the base has moved."""
        records = [f"{one.tip}@{one.time}" for one in self.evidence]
        return " ".join([self.branch, self.known_tip, self.saved_on, str(self.saved_at), *self.tips.values(), *records])


class Verdict:
    """A branch changes `files`. If that has landed, its `commits` are in `base` since the commit `landing`."""

    def __init__(self, files: list[str], base: str = "", landing: str = "", commits: Sequence[str] = ()) -> None:
        self.files, self.base, self.landing, self.commits = files, base, landing, list(commits)
