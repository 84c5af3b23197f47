"""What a switch of branches has uncovered: paths that the commit before it ignored, and the one after it does not.

Hyphae may never have seen them ignored, so the rules are read from the two commits.
"""

import contextlib
import os
from collections.abc import Collection

from hyphae.git import objects
from hyphae.git.repo import Repo
from hyphae.git.status import folders_above
from hyphae.git.work_tree.files import is_unsafe_path
from hyphae.store.layout import PrivateFiles
from hyphae.system.files import MIB, scratch_folder, write_file

RULES = ".gitignore"


def uncovered(repo: Repo, old: str, new: str, paths: Collection[str]) -> list[str]:
    """The outermost of `paths` and of the folders above them. A folder ends in a slash."""
    if not repo.run("diff-tree", "-r", "--name-only", old, new, "--", f":(glob)**/{RULES}").out:
        return []
    folders = {folder for path in paths for folder in folders_above(path)}
    names = folders.union(path.rstrip("/") for path in paths)
    found = _ignored_by(repo, old, names, folders) - _ignored_by(repo, new, names, folders)
    return [name + "/" * (name in folders) for name in found if found.isdisjoint(folders_above(name))]


def _ignored_by(repo: Repo, commit: str, names: set[str], folders: set[str]) -> set[str]:
    """Git is asked beside the work tree, in a folder that has only the commit's rules."""
    files = objects.list_files(repo, commit).items()
    rules = {path: blob for path, blob in files if os.path.basename(path) == RULES and not is_unsafe_path(path)}
    texts = objects.read_blobs(repo, list(rules.values()), MIB)
    with scratch_folder(PrivateFiles(repo).tmp, "rules") as scratch:
        for path, blob in rules.items():
            write_file(f"{scratch}/{path}", texts.get(blob) or b"", durable=False)
        for folder in folders:  # a rule may hold only for folders
            with contextlib.suppress(OSError):
                os.makedirs(f"{scratch}/{folder}")
        asked = os.fsencode("".join(f"./{name}\0" for name in names))  # without "./", a colon would be magic
        env = {"GIT_DIR": repo.git_dir, "GIT_WORK_TREE": scratch}
        listed = repo.run("-C", scratch, "check-ignore", "--no-index", "-z", "--stdin", stdin=asked, env=env)
    return {name.removeprefix("./") for name in listed.fields}
