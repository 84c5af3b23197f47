"""Work on a branch that no remote has: uncommitted files in this clone, and what other machines' fruits tell of."""

from __future__ import annotations

from typing import Any

from hyphae.git.history.branches import work_trees_by_branch
from hyphae.git.repo import Repo
from hyphae.records.names import is_record_file
from hyphae.store.layout import in_store
from hyphae.store.store import Store
from hyphae.threads.ownership import Ownership


class Unsent:
    """What one machine's latest fruit says of one branch."""

    machine: str
    author: str
    time: int
    branch: str
    remote: str
    root_commit: str
    is_first_repo: bool  # a fruit lists the repo of its store first
    head = ""  # the start of the commit's id, if the branch was checked out
    commits = 0
    file_count = 0
    files: tuple[str, ...] = ()
    is_unpublished = False

    def __init__(self, row: dict[str, Any]) -> None:
        self.__dict__ = row.copy()


def unsent_elsewhere(store: Store, ownership: Ownership) -> dict[str, list[Unsent]]:
    """By branch, for the project that the user works in. A fruit that cannot be read is named by `status`."""
    summaries, _ = store.cache.scan("unsent", store.state.path("fruits"), is_record_file, _rows)
    found: dict[str, list[Unsent]] = {}
    for unsent in (Unsent(row) for _, rows in sorted(summaries.items()) for row in rows):
        is_elsewhere = store.identity.is_elsewhere(unsent.machine, unsent.author)
        is_stores_repo = unsent.is_first_repo and store.is_in_project
        if is_elsewhere and (is_stores_repo or ownership.project.is_repo(unsent.remote, unsent.root_commit)):
            found.setdefault(unsent.branch, []).append(unsent)
    return found


def is_dirty_here(repo: Repo, branch: str) -> bool:
    """Whether a work tree of this clone is on the branch, with uncommitted changes outside the store."""
    if not (root := work_trees_by_branch(repo).get(branch)):
        return False
    from hyphae.git.status import STATUS_SECONDS, Status

    return not all(
        map(in_store, Status(repo if root == repo.root else repo.linked(root), timeout=STATUS_SECONDS).dirty)
    )


def _rows(data: bytes, _file: str) -> list[dict[str, Any]]:
    from hyphae.records.fruit import read_fruit
    from hyphae.text.times import parse_time

    fruit = read_fruit(data)
    writer = {"machine": fruit["machine"], "author": fruit["author"], "time": parse_time(fruit["timestamp"])}
    rows: dict[tuple[str, ...], dict[str, Any]] = {}

    def row_of(entry: dict[str, Any], branch: str) -> dict[str, Any]:
        place = {"remote": entry["remote"], "root_commit": entry["root_commit"], "branch": branch}
        is_first = all(entry[key] == fruit["repos"][0][key] for key in ("remote", "root_commit"))
        return rows.setdefault(tuple(place.values()), writer | place | {"is_first_repo": is_first})

    for entry in fruit["repos"]:
        row = row_of(entry, entry["branch"])
        row.update(head=entry["last_commit"].partition(" ")[0], is_unpublished=entry["no_upstream"])
        if entry["dirty_count"]:
            row.update(file_count=entry["dirty_count"], files=tuple(entry["dirty_files"]))
        for described in (entry, *entry["earlier_branches"]):
            if described["pushed_as"]:  # so no remote has it under this name
                row_of(entry, described["branch"])["is_unpublished"] = True
        for unpushed in entry["unpushed_branches"]:
            row_of(entry, unpushed["branch"])["commits"] = unpushed["commits"]
    return [row for row in rows.values() if row.get("commits") or row.get("file_count") or row.get("is_unpublished")]
