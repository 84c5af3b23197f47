"""A fruit that has been read, and the work that it shows on each branch."""

from __future__ import annotations

from hyphae.git.repo import DETACHED
from hyphae.records import Record
from hyphae.store.project_identity import ProjectIdentity
from hyphae.text.times import parse_time
from hyphae.work.stays import folder_name


class FruitInfo:
    def __init__(self, path: str, record: Record, written: Record, time: int) -> None:
        self.path, self.record = path, record
        self.written = written  # what the user wrote: it carries over into the next fruit
        self.timestamp: str = record["timestamp"]
        self.time = time
        self.machine: str = record["machine"]
        self.author: str = record["author"]
        self.installation: str = record["installation"]
        self.thread_count: int = record["thread_count"]
        self.repos: list[Record] = record["repos"]

    def read(self) -> Record:
        return self.record

    def work_in(self, project: ProjectIdentity, *, holds_store: bool) -> dict[str, BranchWork]:
        """By branch, for each one of a project that was checked out there, had unpushed commits or was just left.

        `holds_store` says that the project is the store's own repo. A fruit lists that first, under whatever URL.
        """
        entries = [entry for entry in self.repos if _is_entry_of(entry, project)]
        if holds_store and self.repos and self.repos[0]["root_commit"] + self.repos[0]["remote"] and not entries:
            entries = [entry for entry in self.repos if self.repos[0]["path"] in (entry["path"], entry["work_tree_of"])]
        found: dict[str, BranchWork] = {}
        # Of two clones that stand on one branch, the one with something left in it counts.
        for entry in sorted(entries, key=lambda entry: not (entry["dirty_count"] or entry["unpushed"])):
            found.setdefault(entry["branch"], BranchWork(self, entry, entry["branch"]))
        for entry in entries:
            for branch in (item["branch"] for item in (*entry["unpushed_branches"], *entry["earlier_branches"])):
                found.setdefault("" if branch == DETACHED else branch, BranchWork(self, entry, branch))
        return found


class BranchWork:
    """How one branch stood on another machine."""

    def __init__(self, fruit: FruitInfo, entry: Record, branch: str) -> None:
        """`entry` is the work tree that had the branch checked out, else the repo that lists it."""
        self.fruit, self.entry, self.branch = fruit, entry, branch
        self.machine, self.author, self.time = fruit.machine, fruit.author, fruit.time
        self.is_checked_out = entry["branch"] == branch
        listed = (other["commits"] for other in entry["unpushed_branches"] if other["branch"] == branch)
        self.unpushed: int = next(listed, entry["unpushed"] if self.is_checked_out else 0)
        earlier = next((item for item in entry["earlier_branches"] if item["branch"] == branch), None)
        self.was_left = bool(earlier) and not self.is_checked_out  # pushed, and then left for another branch
        if earlier and self.was_left:
            self.time = parse_time(earlier["left_at"])
        described = entry if self.is_checked_out else earlier or {}
        self.pushed_as: str = described.get("pushed_as", "")  # its name on the remote, if that is another
        # Of a branch that was left, only the pushed tip is described.
        head: str = described.get("last_commit", "") if self.is_checked_out or not self.unpushed else ""
        commit, _, self.subject = head.partition(" ")
        tips = (tip.partition(" ") for tip in entry["unpushed_tips"])
        commit = commit or next((tip for tip, _, name in tips if name == branch), "")
        # Abbreviated, and checked because it is given to git.
        self.commit: str = commit if len(commit) >= 4 and not commit.strip("0123456789abcdef") else ""
        self.has_no_upstream: bool = self.is_checked_out and entry["no_upstream"]
        self.dirty_count: int = entry["dirty_count"] if self.is_checked_out else 0
        self.dirty_files: list[str] = entry["dirty_files"] if self.is_checked_out else []
        self.stashes: int = entry["stashes"]


def _is_entry_of(entry: Record, project: ProjectIdentity) -> bool:
    if entry["remote"] or entry["root_commit"]:
        return project.is_repo(entry["remote"], entry["root_commit"])
    return not entry["problem"] and folder_name(entry["path"]) == folder_name(project.repo.main_root)  # an older fruit
