"""What was held back from a parcel, in words: each cause with its remedy."""

from __future__ import annotations

from hyphae.machine.parcel.selection import HeldCommit, Reason, Selection
from hyphae.records.parcel import CODE_LIMIT, branch_of
from hyphae.records.secrets import redact
from hyphae.results.status import Stay
from hyphae.store.allowed_secrets import allow_file_command
from hyphae.system.files import MIB, home_as_tilde
from hyphae.text.lines import counted, some_of
from hyphae.work.stays import stay

MOST_FILES = 200
LIMIT = f"the parcel's limit of {CODE_LIMIT // MIB} MiB"
_CAUSES = {
    Reason.SECRET_NAME: "may hold a secret, going by the name",
    Reason.SECRET: "may hold a secret",
    Reason.TOO_LARGE: f"would go over {LIMIT}",
    Reason.LFS: "would need content that is only in Git LFS here",
    Reason.REPO: "cannot travel, being another repo's work",
    Reason.UNSAFE_NAME: "would be taken for .git or .hyphae on some disks",
    Reason.UNMERGED: "cannot travel while in conflict",
    Reason.UNREADABLE: "could not be read",
    Reason.AFTER_HELD_COMMIT: "would need a commit that stays behind",
}
_REMEDIES = {
    Reason.SECRET_NAME: "Carry secrets over by other means, and have git ignore such files.",
    Reason.TOO_LARGE: "Commit and push large files, or have git ignore them.",
    Reason.LFS: "Commit and push, or unstage them.",
    Reason.REPO: "Commit and push there.",
    Reason.UNSAFE_NAME: "Rename it.",
    Reason.UNMERGED: "Resolve the conflict, then run: git hyphae leave",
    Reason.UNREADABLE: "Check the permissions, then run: git hyphae leave",
    Reason.AFTER_HELD_COMMIT: "They travel when that commit does.",
}


def stays_of(selection: Selection) -> list[Stay]:
    work = selection.work
    repo, branch = home_as_tilde(work.repo.root), branch_of(work.key)
    by_reason: dict[Reason, list[str]] = {}
    for path, reason in selection.held.items():
        by_reason.setdefault(reason, []).append(path)
    stays = []

    def add(reason: Reason, cause: str, remedy: str, paths: list[str], count: int) -> None:
        files = _names(paths)
        stays.append(stay(reason.value, cause, remedy, repo=repo, branch=branch, count=count, files=files))

    if work.operation:
        paths = by_reason.pop(Reason.OPERATION, [])
        changes = f", with the changes to {some_of(_names(paths), total=len(paths))}" if paths else ""
        cause = (
            f"A {work.operation} is half done, and stays here{changes}. {branch or 'HEAD'} travels as it stood before."
        )
        add(Reason.OPERATION, cause, f"Finish or abort the {work.operation}, then run: git hyphae leave", paths, 1)
    if held := selection.held_commit:
        count = len(work.unpushed) - len(selection.commits)
        add(held.reason, _commit_cause(held, count), _commit_remedy(held, work.repo.root), held.paths, count)
    for reason, paths in by_reason.items():
        cause = f"{some_of(_names(paths), total=len(paths))} {_CAUSES[reason]}."
        remedy = _REMEDIES.get(reason) or f"Take it out. For a false alarm, run: {_allow(work.repo.root, paths)}"
        add(reason, cause, remedy, paths, len(paths))
    return stays


def _commit_cause(held: HeldCommit, count: int) -> str:
    later = f", with the {counted(count - 1, 'commit')} after it" if count > 1 else ""
    what = some_of(_names(held.paths), total=len(held.paths)) or "its message"
    return f"Commit {held.commit[:7]} stays here{later}: {what} {_CAUSES[held.reason]}."


def _commit_remedy(held: HeldCommit, root: str) -> str:
    if held.reason not in (Reason.SECRET, Reason.SECRET_NAME):
        return "Push the branch."
    can_allow = held.reason is Reason.SECRET and held.paths
    otherwise = f"run: {_allow(root, held.paths)}" if can_allow else "push the branch."
    return f"Take the secret out of that commit. For a false alarm, {otherwise}"


def _allow(root: str, paths: list[str]) -> str:
    """With whole paths, since the files may lie in another work tree than the one that the user is in."""
    return allow_file_command(*(home_as_tilde(f"{root}/{path}") for path in paths[:10]))


def _names(paths: list[str]) -> list[str]:
    return [redact(path) for path in paths[:MOST_FILES]]
