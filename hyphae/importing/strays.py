"""Files that someone put under `.hyphae/`, where hyphae neither reads nor sends them."""

from __future__ import annotations

import os
from collections.abc import Iterator

from hyphae.errors import HyphaeError
from hyphae.importing.sources import MEMORY_ENDINGS, TEXT_ENDINGS, YAML_ENDINGS
from hyphae.results.install import Finding
from hyphae.store.layout import CONTENT_FOLDERS, FRUIT, PATCHES, SIDE_MARKER, STORE, is_content
from hyphae.store.store import Store
from hyphae.system.files import home_as_tilde
from hyphae.text.lines import command, some_of

CHECK = "stray files"
MOST_IN_COMMAND = 20


def stray_findings(store: Store) -> Iterator[Finding]:
    """For doctor: the stray files whose words are in no thread or node yet, and how to bring them in."""
    strays = list(_strays(store))
    states = _import_states(store, strays) if strays else {}
    if waiting := [path for path in strays if states.get(store.display(path)) is False]:
        typed = [_as_typed(store, path) for path in waiting[:MOST_IN_COMMAND]]
        yield {"check": CHECK, "message": _message(store, waiting), "fix": command("git hyphae import", *typed)}
    if others := [path for path in strays if store.display(path) not in states]:
        fix = f"move it out of {STORE}/; `git hyphae import` does not read such a file"
        yield {"check": CHECK, "message": _message(store, others), "fix": fix}


def _strays(store: Store) -> Iterator[str]:
    """Hidden files and the litter of editors and merge tools are no strays, and nor is a README."""
    if os.path.islink(store.folder):
        return
    for parent, folders, names in os.walk(store.folder):
        inside = parent[len(store.folder) + 1 :]
        folders[:] = sorted(name for name in folders if name[0] != "." and (inside or name != PATCHES))
        for name in sorted(names):
            path = os.path.join(inside, name)
            is_litter = name.startswith((".", "~$", "#")) or name.endswith(("~", ".orig", ".swp", ".bak"))
            is_merge_copy = inside in CONTENT_FOLDERS and name.lower().endswith(YAML_ENDINGS)
            if not (is_litter or is_merge_copy or is_content(path) or path in (FRUIT, SIDE_MARKER, "README.md")):
                yield os.path.join(parent, name)


def _import_states(store: Store, paths: list[str]) -> dict[str, bool]:
    """For each file that import can read, whether all of it has been imported."""
    from hyphae.importing.files import import_files

    readable = [path for path in paths if path.lower().endswith((*TEXT_ENDINGS, *MEMORY_ENDINGS, *YAML_ENDINGS))]
    # A store of its own, so that the trial's problems and notices do not reach the user.
    trial = Store(store.repo, store.here, store.cwd)
    try:
        result = import_files(trial, readable, dry_run=True)
    except HyphaeError:
        return {}
    rows = [(row["file"], row["change"]) for row in result["threads"]]
    rows += [(row["file"], row["change"]) for row in result["nodes"]]
    return {file: True for file, _ in rows} | {file: False for file, change in rows if change != "unchanged"}


def _message(store: Store, paths: list[str]) -> str:
    return f"Hyphae neither reads nor sends {some_of([store.display(path) for path in paths])}."


def _as_typed(store: Store, path: str) -> str:
    return home_as_tilde(path) if store.is_home else os.path.relpath(path, os.path.realpath(store.cwd))
