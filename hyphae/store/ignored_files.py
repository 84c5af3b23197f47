"""This machine's own files in the work tree: the fruit, the tag and patches. None may ever show in `git status`.

Hyphae's rules in `info/exclude` rank below every `.gitignore`, so a tracked rule such as `!*.yaml` exposes them.
"""

import os

from hyphae.git.attributes import is_ignored
from hyphae.store.layout import FRUIT, PATCHES, STORE, TAG
from hyphae.store.store import Store
from hyphae.system.files import remove_file, write_file

# The nearest .gitignore outranks all above it. Each of these ignores itself too.
RULES = {
    "": f"# Written by hyphae: this machine's own files.\n/.gitignore\n/{FRUIT}\n/{TAG}\n/{PATCHES}/\n.hyphae-*.tmp\n",
    PATCHES: "# Written by hyphae: diffs of uncommitted work.\n*\n",
}


def machine_file(store: Store, name: str) -> str:
    """Where to write a file such as `fruit.yaml` or `patches/NAME`; empty if git tracks it or would show it there.

    An untracked copy that a newly pulled rule has exposed is removed, unless it is a patch.
    """
    path, folder = store.ignored_path(name), os.path.dirname(name)
    if folder:  # a diff must be safe from rules that arrive later, too
        _add_rules(store, folder)
    if is_ignored(store.repo, f"{STORE}/{name}"):
        return path
    if store.tracked([name]):
        return ""
    if _add_rules(store, folder) and is_ignored(store.repo, f"{STORE}/{name}"):
        return path
    if not folder:
        remove_file(path)
    return ""


def _add_rules(store: Store, folder: str) -> bool:
    """False where the folder has a .gitignore already, which may be the user's."""
    path = store.path_in(store.folder, os.path.join(folder, ".gitignore"))
    if os.path.lexists(path):
        return False
    write_file(path, RULES[folder], durable=False)
    return True
