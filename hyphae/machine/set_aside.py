"""What arrivals have left in a clone that the user must hear of: the only copy of some work, or a move half made.

handoff/arrival/move.py writes the records.
"""

from __future__ import annotations

import os
from typing import TYPE_CHECKING, Any, NamedTuple

from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.git.status import read_on_disk
from hyphae.git.work_tree.refs import commits_only_in
from hyphae.store.layout import PrivateFiles
from hyphae.system.files import home_as_tilde, list_folder, load_json, read_text
from hyphae.text.lines import command, counted, shell_word, some_of
from hyphae.work.stays import stay

if TYPE_CHECKING:
    from hyphae.results import Stay


# How far a move has come. Once it is PLACED, the files and the index are done and only refs and notes remain.
STARTED, PLACED, DONE, UNDONE = "started", "placed", "done", "undone"
SET_ASIDE, HALF_ARRIVED = "set_aside", "half_arrived"  # kinds of `Stay`
DETACHED_TIP = "refs/set-aside/work-tree"


class OnlyCopy(NamedTuple):
    """The work that a move took out of the clone, and that exists nowhere else."""

    files: list[str]
    commits: list[str]  # the newest first


def only_copy_in(saved: dict[str, Any]) -> OnlyCopy:
    """Of a record's move.json. One that does not say what was superseded is taken to hold the only copy of all."""
    if not saved or saved["state"] == UNDONE:
        return OnlyCopy([], [])
    if "only_copy" in saved:
        return OnlyCopy(*saved["only_copy"])
    before = saved["move"]["before"]
    files = [path for path, (entry, raw) in before["files"].items() if entry and raw]
    tips = [*before["branches"].values(), *([] if before["branch"] else [before["head"]])]
    return OnlyCopy([], []) if saved["undoes"] else OnlyCopy(files, list(filter(None, tips)))


def is_merging(repo: Repo, saved: dict[str, Any]) -> bool:
    """Whether the work tree of a record is in the middle of a merge."""
    return os.path.exists(f"{repo.common_dir}/{saved['work_tree']}/MERGE_HEAD")


def lost_to_abort(repo: Repo, saved: dict[str, Any]) -> list[str]:
    """The files whose uncommitted edits went into an arrival's merge, if that has ended without a commit."""
    if not saved.get("at_risk") or saved["state"] != DONE or is_merging(repo, saved):
        return []
    after = saved["move"]["after"]
    parents = [after["head"], after["git_files"]["MERGE_HEAD"].strip()]
    merges = repo.run("rev-list", "--merges", "--parents", "--all", "--reflog", "--not", *parents, "--").text
    if any(line.split()[1:] == parents for line in merges.split("\n")):
        return []
    return [path for path in saved["at_risk"] if path not in only_copy_in(saved).files]


def set_aside_stays(repo: Repo) -> list[Stay]:
    """For a clone with all of its work trees."""
    parent, stays = PrivateFiles(repo).set_aside, []
    for folder in (f"{parent}/{name}" for name in list_folder(parent)):
        if not (saved := load_json(f"{folder}/move.json")):
            continue
        place = home_as_tilde(root_of(repo, saved["work_tree"]))
        if saved["state"] in (STARTED, PLACED) and place:
            finish = f"git -C {shell_word(place)} hyphae arrive"
            cause = "an arrival was interrupted"
            stays.append(stay(HALF_ARRIVED, cause, "To go back, add --undo. To go on", command=finish, repo=place))
            continue
        files, commits = only_copy_in(saved)
        if any(missing := still_missing(repo, folder, OnlyCopy([*files, *lost_to_abort(repo, saved)], commits))):
            stays.append(_stay(home_as_tilde(folder), saved["move"]["before"], missing, place))
    return stays


def still_missing(repo: Repo, folder: str, work: OnlyCopy) -> OnlyCopy:
    """Less what the user has put back since."""
    present = objects.present(repo, work.commits)
    unreached = commits_only_in(repo, list(present), [], other_refs=True) if present else []
    commits = [commit for commit in work.commits if commit not in present or commit in unreached]
    return OnlyCopy([path for path in work.files if not _is_back(repo, folder, path)], commits)


def _is_back(repo: Repo, folder: str, path: str) -> bool:
    try:
        with open(f"{folder}/files/{path}", "rb") as copy:
            return copy.read() == read_on_disk(repo, path) and not os.path.exists(f"{folder}/staged/{path}")
    except OSError:
        return False


def _stay(folder: str, before: dict[str, Any], work: OnlyCopy, place: str) -> Stay:
    parts, ways = [], []
    if work.files:
        parts.append(f"changes to {some_of(work.files)}")
        ways.append(f"The files are in {folder}/files.")
    if work.commits:
        parts.append(counted(len(work.commits), "commit"))
        ref = next((ref for ref, commit in before["branches"].items() if commit == work.commits[0]), DETACHED_TIP)
        fetch = command("git fetch", f"{folder}/work.bundle", f"{ref}:set-aside/{os.path.basename(folder)}")
        ways.append(f"`{fetch}` makes a branch of the commits.")
    remedy = " ".join([*ways, f"Once you need none of it: {command('rm -r', folder)}"])
    cause = f"an arrival set aside the only copy of {' and '.join(parts)}"
    count = len(work.files) + len(work.commits)
    return stay(SET_ASIDE, cause, remedy, repo=place, branch=before["branch"], count=count, files=work.files)


def work_tree_name(repo: Repo) -> str:
    """It stays the same when the clone is moved."""
    return os.path.relpath(repo.git_dir, repo.common_dir)


def root_of(repo: Repo, name: str) -> str:
    """Empty when that work tree has been removed."""
    if name == ".":
        return repo.main_root
    dot_git = read_text(f"{repo.common_dir}/{name}/gitdir").rstrip("\n")
    return dot_git and os.path.dirname(os.path.normpath(os.path.join(repo.common_dir, name, dot_git)))
