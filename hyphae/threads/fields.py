"""Change a capsule's fields as a save asks, and tell what that does to words which were there."""

from __future__ import annotations

import os
from shlex import quote

from hyphae.projects.identity import project_id
from hyphae.records.capsule_fields import TEXT_FIELDS
from hyphae.records.thread_version import Version
from hyphae.store.store import Store
from hyphae.system.paths import home_as_tilde
from hyphae.text.budget import CUT
from hyphae.threads.catalog import Catalog
from hyphae.threads.listing import holding_branch
from hyphae.threads.writing import last_save_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

    from hyphae.records import Record

# How much text before a cut mark shows that it came from the saved field.
ANCHOR = 40


def apply_fields(store: Store, capsule: Record, fields: Mapping[str, Any], *, append: bool) -> list[str]:
    """Returns the fields whose earlier text is no longer there."""
    replaced = []
    for field, value in fields.items():
        old = capsule.get(field) if isinstance(capsule.get(field), str) else ""
        if isinstance(value, str):
            value = value.replace("\r\n", "\n")
            value = home_as_tilde(_from_top(store, value) if field == "relevant_files" else value)
            if old and append:  # a client may send the task with every call
                value = f"{old.removesuffix(chr(10))}\n{value}" if value and (field, value) != ("task", old) else old
            elif old:
                value = _uncut(old, value)
                replaced += [field] * (old.strip() not in value)
        if value == "" and field not in TEXT_FIELDS:
            capsule.pop(field, None)
        else:
            capsule[field] = value
    return replaced


def cautions(catalog: Catalog, name: str, replaced: list[str]) -> list[str]:
    """What the writer may not know of the thread that they are saving."""
    store, versions, here = catalog.store, catalog.named(name), catalog.writable(name)
    log, said = f"git hyphae log {quote(name)}", []
    if last_save_time(store, name) > max((version.time for version in versions), default=0):
        said.append(f"The save of '{name}' before this one was gone. To see it: {log}")
    if not (versions and (started := here[0] if here and here[0].is_open else versions[0]).is_open):
        return said
    if not versions[0].is_open:
        said.append(f"'{name}' was closed. This save opens it again, from the older copy on this branch.")
    elif versions[0].stamp != started.stamp and (branch := holding_branch(store, versions[0])):
        merging = "Run: git hyphae sync" if store.is_home or branch == store.repo.branch() else "A merge keeps both."
        said.append(f"This save lacks a newer version of '{name}', from {versions[0].machine} on {branch}. {merging}")
    if replaced and (owner := other_owner(store, started)):
        said.append(f"This replaced {', '.join(replaced)} in the thread of {owner}. To see the earlier text: {log}")
    return said


def other_owner(store: Store, version: Version) -> str:
    """The colleague, or in a home the other project, whose thread this is; empty when it is one's own."""
    if store.identity.is_other_author(version.author):
        return version.author
    is_foreign = store.is_home and store.here and version.project not in ("", project_id(store.here))
    return f"the project {version.project_name}" if is_foreign else ""


def _uncut(old: str, new: str) -> str:
    """An agent that got a field cut to its budget may send that back with a line more. The rest must not go."""
    before, cut, after = new.rpartition(CUT)
    while cut:
        anchor = before[-ANCHOR:]
        end = len(before) if old.startswith(before) else old.find(anchor) + ANCHOR if anchor in old else 0
        if len(anchor) == ANCHOR and end and old[end : end + 1] not in ("", CUT):
            return before + old[end:].rstrip("\n") + after
        before, cut, between = before.rpartition(CUT)
        after = between + CUT + after
    return new


def _from_top(store: Store, files: str) -> str:
    """Paths from the top of the project mean the same in another clone."""
    if not store.here:
        return files
    root = store.here.root
    files = files.replace(root + "/", "")
    if (folder := os.path.relpath(os.path.realpath(store.cwd), root)) == ".":
        return files

    def placed(item: str) -> str:
        path = os.path.normpath(f"{folder}/{item.strip()}")
        is_local = item.strip().isprintable() and item.strip() and not path.startswith("..")
        moves = is_local and os.path.lexists(f"{root}/{path}") and not os.path.lexists(f"{root}/{item.strip()}")
        return item.replace(item.strip(), path) if moves else item

    return "\n".join(",".join(map(placed, line.split(","))) for line in files.split("\n"))
