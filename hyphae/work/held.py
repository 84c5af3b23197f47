"""What was held back from a snapshot, in words: each cause with its remedy."""

from collections.abc import Sequence

from hyphae.git.repo import Repo
from hyphae.records.secrets import redact
from hyphae.results import Stay
from hyphae.system.files import MIB, home_as_tilde
from hyphae.text.lines import counted, shell_word, some_of
from hyphae.work.files import Reason
from hyphae.work.manifest import CODE_LIMIT
from hyphae.work.snapshot import Selection, Snapshot
from hyphae.work.status import MOST_IN_A_FOLDER
from hyphae.work.stays import MOST_FILES, OPERATION, stay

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


def stays_of(selection: Selection) -> list[Stay]:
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


def stays_beside_branches(snapshot: Snapshot) -> list[Stay]:
    """Carried files and stashes."""
    stays = [item for its in snapshot.selections for item in _by_reason(its.work.repo, "", its.held_carried)]
    if count := len(snapshot.held_stashes):
        cause = f"{counted(count, 'stash', 'stashes')} {_OVER_THE_LIMIT}."
        remedy = "Make a branch of each with git stash branch, and push that."
        repo = home_as_tilde(snapshot.selections[0].work.repo.root)
        stays.append(stay(Reason.TOO_LARGE.value, cause, remedy, repo=repo, count=count))
    return stays


def _by_reason(repo: Repo, branch: str, held: dict[str, Reason]) -> list[Stay]:
    by_reason: dict[Reason, list[str]] = {}
    for path, reason in sorted(held.items()):
        by_reason.setdefault(reason, []).append(path)
    return [held_files(repo, branch, reason, paths) for reason, paths in by_reason.items()]


def held_files(repo: Repo, branch: str, reason: Reason, paths: Sequence[str]) -> Stay:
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
