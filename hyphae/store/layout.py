"""Which files hyphae knows. It commits, sends and checks out no others."""

from __future__ import annotations

from hyphae.records.names import is_record_file

STORE = ".hyphae"
ACTIVE, HISTORY, KNOWLEDGE, PROJECTS = "active", "history", "knowledge", "projects"
CONTENT_FOLDERS = (ACTIVE, HISTORY, KNOWLEDGE, PROJECTS)
POLICY = "policy.yaml"
FRUIT, TAG, PATCHES = "fruit.yaml", ".last-germination.yaml", "patches"
# Without it, closing the last thread looks to git like renaming active/, and new threads then conflict.
KEEP = "active/.gitkeep"
# Hyphae's first commit adds it, so that `git archive` and a hosting site's downloads leave the store out.
NOT_IN_ARCHIVES = ".gitattributes"
FRUITS, EVENTS, PARCELS, BRANCHES = "fruits", "events", "parcels", "branches"  # on a state ref that 0.2 wrote
SIDE_MARKER = "side.yaml"
# One of each kind, to ask which of git's attributes hold for the store.
SAMPLE_PATHS = [f"{STORE}/{POLICY}", *(f"{STORE}/{folder}/any.yaml" for folder in CONTENT_FOLDERS)]


def is_content(path: str) -> bool:
    """Whether a path inside the store is something that people write."""
    folder, _, name = path.partition("/")
    return path in (POLICY, KEEP) or (folder in CONTENT_FOLDERS and _is_plain(name) and is_record_file(name))


def is_state(path: str) -> bool:
    """Whether a path belongs on the state ref."""
    folder, *names = path.split("/")
    if not all(map(_is_plain, names)):
        return False
    if folder in (PARCELS, BRANCHES):
        return len(names) == 1 and names[0].endswith(".json")
    if folder in (FRUITS, "reminders"):
        return len(names) == 1 and is_record_file(names[0])
    if folder in (EVENTS, PATCHES):
        return len(names) == 2 and names[1].endswith(".yaml" if folder == EVENTS else ".patch")
    return path == SIDE_MARKER or is_content(path)


def in_store(path: str) -> bool:
    """Whether a path from the top of a work tree is under the store."""
    return path.startswith(STORE + "/") or path == STORE


def _is_plain(name: str) -> bool:
    """Whether a name is one that is safe to write as a single file or folder, and is not hidden."""
    return bool(name) and name[0] != "." and len(name) < 255 and not any(bad in name for bad in "/\\\n\r")
