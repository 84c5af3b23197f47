"""Git's own three-way merge, run beside the user's index and work tree.

`git merge-recursive` is the one merge that every supported git can run with an index and a folder of our choice.
"""

import os
from collections.abc import Sequence
from typing import NamedTuple

from hyphae.errors import HyphaeError
from hyphae.git.index import PLAIN_INDEX, scratch_index
from hyphae.git.repo import Repo
from hyphae.system.files import scratch_folder


class Merged(NamedTuple):
    tree: str  # a file in conflict is in it as git would leave it on disk, mostly with markers
    conflicts: dict[str, list[str]]  # for each path, its stages: "MODE ID STAGE"


def merge_commits(
    repo: Repo, bases: Sequence[str], ours: str, theirs: str, labels: tuple[str, str], tmp: str
) -> Merged:
    """`labels` name the two sides in conflict markers. `tmp` is a folder for scratch files."""
    with scratch_folder(tmp, "merge") as folder, scratch_index(repo, tmp) as index:
        env = {**index.env, "GIT_DIR": repo.git_dir, "GIT_WORK_TREE": folder}
        env |= {f"GITHEAD_{commit}": label for commit, label in zip((ours, theirs), labels, strict=True)}
        there = ("-C", folder, *PLAIN_INDEX)

        def listed(*options: str) -> list[str]:
            return repo.must(*there, "ls-files", "-z", *options, env=env).fields

        def for_paths(paths: list[str], *command: str) -> None:
            if paths:
                repo.must(*there, *command, "-z", "--stdin", stdin=os.fsencode("\0".join(paths) + "\0"), env=env)

        repo.must(*there, "read-tree", ours, env=env)
        # The attributes name merge drivers and filters, and git reads them from the work tree.
        for_paths(listed("--", ":(top,glob)**/.gitattributes"), "checkout-index", "--index")
        merging = repo.run(*there, "merge-recursive", *bases, "--", ours, theirs, env=env)
        conflicts: dict[str, list[str]] = {}
        for stage, _, path in (field.partition("\t") for field in listed("--unmerged")):
            conflicts.setdefault(path, []).append(stage)
        if not (merging.ok or conflicts):
            raise HyphaeError(f"Git could not merge: {merging.reason}.", "Nothing was changed.")
        if conflicts:
            is_folder = {path for path in conflicts if _is_folder(f"{folder}/{path}")}
            index.set_entries({path: "" if path in is_folder else _kept(its) for path, its in conflicts.items()})
            marked = [path for path in conflicts.keys() - is_folder if os.path.lexists(f"{folder}/{path}")]
            # Where a file and a folder clash, git puts the file beside it under another name.
            for_paths([*marked, *listed("--others")], "-c", "core.safecrlf=false", "update-index", "--add", "--replace")
        return Merged(repo.must(*there, "write-tree", env=env).text, conflicts)


def _kept(stages: list[str]) -> str:
    """The entry that stays in the work tree when git writes nothing there: ours, or else theirs."""
    entries = {stage[-1]: stage[:-2] for stage in stages}
    return entries.get("2") or entries.get("3", "")


def _is_folder(path: str) -> bool:
    return os.path.isdir(path) and not os.path.islink(path) and bool(os.listdir(path))
