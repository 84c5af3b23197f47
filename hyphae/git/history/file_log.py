"""Which files a range of commits changed, with their blobs."""

from __future__ import annotations

from hyphae.git.objects import blobs_of_entry
from hyphae.git.repo import Repo

LOG_SECONDS = 5


class FileChange:
    """`old` is empty for a new file, and `new` for a deleted one. `seconds` is the commit's author date."""

    def __init__(self, path: str, old: str, new: str, seconds: int) -> None:
        self.path, self.old, self.new, self.seconds = path, old, new, seconds


def file_changes(repo: Repo, revisions: list[str], path: str) -> list[FileChange]:
    """The changes under `path`, newest first. `revisions` may hold options of `git log` too."""
    options = ("--no-show-signature", "--raw", "--root", "--no-abbrev", "--no-renames", "--no-follow", "-z")
    logged = repo.run(
        "--literal-pathspecs", "log", *options, "--format=%at", "--ignore-missing", *revisions, "--", path,
        timeout=LOG_SECONDS,
    )  # fmt: skip
    changes, seconds = [], 0
    fields = iter(logged.fields if logged.ok else [])
    for field in fields:
        if field.strip().isdigit():
            seconds = int(field)
        elif (entry := field.lstrip("\n")).startswith(":"):
            changes.append(FileChange(next(fields), *blobs_of_entry(entry), seconds))
    return changes
