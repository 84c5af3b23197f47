"""What commits changed. Each query takes many commits at once, so that 500 branches cost no more processes than one.

Diffs come from plumbing where it can give them, since the user's diff settings cannot change its output.
"""

from collections.abc import Collection, Iterable
from typing import NamedTuple

from hyphae.git.objects import blobs_of_entry
from hyphae.git.repo import Repo
from hyphae.system.child_process import encode

# For each path, "MODE BLOB" before and after. An empty one is a file that does not exist.
Changes = dict[str, tuple[str, str]]
# An older and a newer commit.
Span = tuple[str, str]

SECONDS = 5
# How far back the base is searched, and how many commits of a branch are named.
MOST_COMMITS = 5000
# More paths than this would not fit on a command line, so the whole tree is compared.
MOST_PATHS = 1000


class Hunk(NamedTuple):
    """Lines that were replaced. `start` and `end` count the lines of the old file that come before each."""

    start: int
    end: int
    removed: list[bytes]
    added: list[bytes]


class Fork(NamedTuple):
    """Where a branch leaves the base, and its `commits` since then, newest first. With none, `point` is its tip."""

    point: str
    commits: list[str]


def commits_outside(repo: Repo, tips: Collection[str], bases: list[str]) -> dict[str, list[str]]:
    """The commits that `tips` have and `bases` lack, each with its parents."""
    request = _lines([*tips, *(f"^{base}" for base in bases)])
    listed = repo.must("rev-list", "--parents", "--stdin", stdin=request, timeout=SECONDS).text.split("\n")
    return {ids[0]: ids[1:] for line in listed if (ids := line.split())}


def forks_of(repo: Repo, tips: Collection[str], bases: list[str]) -> dict[str, Fork]:
    """For each tip. The point is empty for a branch that shares no history with the bases."""
    if not tips:
        return {}
    parents = commits_outside(repo, tips, bases)
    forks = {}
    for tip in tips:
        own: dict[str, None] = {}
        points, waiting = set(), [tip]
        while waiting:
            if (commit := waiting.pop()) not in parents:
                points.add(commit)
            elif commit not in own:
                own[commit] = None
                waiting += parents[commit][::-1]
        # There are several once the base has been merged into the branch.
        point = repo.run("merge-base", tip, *bases).text if len(points) > 1 else next(iter(points), "")
        forks[tip] = Fork(point, list(own))
    return forks


def first_parent_line(repo: Repo, tip: str, *, after: str = "") -> dict[str, list[str]]:
    """The commits that a branch itself went through, newest first, each with its parents."""
    ends = [tip, f"^{after}"] if after else [tip]
    listed = repo.must("rev-list", "--first-parent", "--parents", f"-n{MOST_COMMITS}", *ends, "--", timeout=SECONDS)
    return {ids[0]: ids[1:] for line in listed.text.split("\n") if (ids := line.split())}


def changes_in(repo: Repo, spans: Iterable[Span], paths: Collection[str] = ()) -> dict[Span, Changes]:
    """The files that differ across each span; with `paths`, at least those among them."""
    found: dict[Span, Changes] = {span: {} for span in spans}
    if not found:
        return found
    fields = iter(
        _diff(repo, found, paths, "--always", "-z", "--no-renames").decode("utf-8", "surrogateescape").split("\0")
    )
    in_turn = iter(found.values())
    changes: Changes = {}
    for field in fields:
        if field.startswith(":"):
            changes[next(fields)] = _sides(field)
        elif field:
            changes = next(in_turn)
    return found


def renames_in(repo: Repo, span: Span) -> dict[str, str]:
    """The new path of each file that was renamed."""
    fields = repo.must("diff-tree", "-r", "-z", "-M", "--diff-filter=R", *span, timeout=SECONDS).fields
    return dict(zip(fields[1::3], fields[2::3], strict=True))


def hunks_in(repo: Repo, spans: Collection[Span], paths: Collection[str]) -> dict[tuple[str, str], list[Hunk]]:
    """The hunks of each changed file, by `blobs_of` its change. A binary file, or one over 1 MiB, has none."""
    return _hunks(_diff(repo, spans, paths, "--no-renames", *_PATCH)) if spans else {}


def hunks_between(repo: Repo, old_blob: str, new_blob: str) -> list[Hunk]:
    # No plumbing command compares two blobs.
    options = ("--no-color", "--inter-hunk-context=0", *_PATCH)
    return next(iter(_hunks(repo.must("diff", *options, old_blob, new_blob, timeout=SECONDS).out).values()), [])


def blobs_of(change: tuple[str, str]) -> tuple[str, str]:
    return change[0].partition(" ")[2], change[1].partition(" ")[2]


def subjects_of(repo: Repo, commits: list[str], *paths: str) -> list[str]:
    """The subjects of those of `commits` that this clone has and that touch `paths`, in the order given."""
    options = ("--no-walk=unsorted", "--ignore-missing", "--no-show-signature", "--format=%s", "--stdin")
    listed = repo.run("log", *options, "--", *paths, stdin=_lines(commits), timeout=SECONDS) if commits else None
    return listed.text.split("\n") if listed and listed.out else []


def blobs_in_history(repo: Repo, start: str, pathspecs: list[str], most_commits: int) -> dict[str, str]:
    """Each version that the files have had, newest first, with the short id of the oldest commit that has it."""
    options = (start, "--full-history", "-m", "--raw", "--no-abbrev", "--no-renames", "--no-show-signature")
    logged = repo.run("log", *options, f"--max-count={most_commits}", "--format=%H", "--", *pathspecs)
    commit, commit_of = "", {}
    for line in logged.text.split("\n"):
        if not line.startswith(":"):
            commit = line[:7] or commit
        elif (blob := line.split(" ")[3]).strip("0"):
            commit_of[blob] = commit
    return commit_of


def branches_holding(repo: Repo, commit: str) -> list[str]:
    """The local and remote-tracking refs that contain a commit."""
    options = ("--format=%(refname)", "--contains", commit, "refs/heads", "refs/remotes")
    return repo.run("for-each-ref", *options, timeout=SECONDS).text.split()


_PATCH = ("-p", "-U0", "--full-index", "--no-ext-diff", "--no-textconv")


def _diff(repo: Repo, spans: Iterable[Span], paths: Collection[str], *options: str) -> bytes:
    settings = ("--literal-pathspecs", "-c", "core.bigFileThreshold=1m")
    limit = sorted(paths) if len(paths) <= MOST_PATHS else []
    request = _lines(f"{new} {old}" for old, new in spans)
    return repo.must(
        *settings, "diff-tree", "--stdin", "-r", *options, "--", *limit, stdin=request, timeout=SECONDS
    ).out


def _hunks(patch: bytes) -> dict[tuple[str, str], list[Hunk]]:
    found: dict[tuple[str, str], list[Hunk]] = {}
    hunks: list[Hunk] = []
    for line in patch.split(b"\n"):
        if line.startswith(b"diff "):
            hunks = []
        elif line.startswith(b"index "):
            old, new = (blob if blob.strip("0") else "" for blob in line.split()[1].decode().split(".."))
            found[old, new] = hunks
        elif line.startswith(b"@@ -"):
            first, _, count = line.split()[1][1:].partition(b",")
            length = int(count or 1)
            start = int(first) - 1 if length else int(first)  # an insertion names the line before it
            hunks.append(Hunk(start, start + length, [], []))
        elif hunks and line.startswith((b"-", b"+")):
            (hunks[-1].added if line.startswith(b"+") else hunks[-1].removed).append(line[1:])
    return found


def _sides(entry: str) -> tuple[str, str]:
    old_mode, new_mode, old, new, _ = entry[1:].split(" ")
    return (f"{old_mode} {old}" if old.strip("0") else "", f"{new_mode} {new}" if new.strip("0") else "")


def _lines(lines: Iterable[str]) -> bytes:
    return encode("".join(f"{line}\n" for line in lines))


class FileChange:
    """`old` is empty for a new file, and `new` for a deleted one. `seconds` is the commit's author date."""

    def __init__(self, path: str, old: str, new: str, seconds: int) -> None:
        self.path, self.old, self.new, self.seconds = path, old, new, seconds


def file_changes(repo: Repo, revisions: list[str], path: str) -> list[FileChange]:
    """The changes under `path`, newest first. `revisions` may hold options of `git log` too."""
    options = ("--no-show-signature", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-follow", "-z")
    logged = repo.run(
        "--literal-pathspecs", "log", *options, "--format=%at", "--ignore-missing", *revisions, "--", path,
        timeout=SECONDS,
    )  # fmt: skip
    changes, seconds = [], 0
    fields = iter(logged.fields if logged.ok else [])
    for field in fields:
        if field.strip().isdigit():
            seconds = int(field)
        elif (entry := field.lstrip("\n")).startswith(":"):
            changes.append(FileChange(next(fields), *blobs_of_entry(entry), seconds))
    return changes
