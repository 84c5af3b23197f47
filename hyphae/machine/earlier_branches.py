"""The branches that this machine has lately pushed or stood on, and has not checked out now.

A fruit lists them, so that work which was pushed and then left for another branch is still news on the other machines.
"""

from __future__ import annotations

from hyphae.git import remotes
from hyphae.git.history.branches import default_names, other_name_on_remote
from hyphae.git.repo import HEADS, Repo
from hyphae.git.status import commit_in_one_line
from hyphae.machine.fruit_info import FruitInfo
from hyphae.machine.repo_state import Survey
from hyphae.records import Record
from hyphae.store.store import Store
from hyphae.text.times import SECOND, format_time, now, parse_time

MOST_BRANCHES = 5
KEPT_FOR = 7 * 24 * 3600 * SECOND


def note_earlier_branches(store: Store, surveys: list[Survey], previous: FruitInfo | None, pushed: list[str]) -> None:
    """Give each repo's entry its `earlier_branches`, newest first. `pushed` are the commits that are being pushed."""
    for survey in surveys:
        if not survey.repo or survey.entry.get("work_tree_of"):
            continue
        path = survey.entry["path"]
        before = _entries_of(path, previous.repos if previous else [])
        in_hand = [entry.get("branch") for entry in _entries_of(path, [other.entry for other in surveys])]
        skipped = {"", *default_names(survey.repo), *in_hand}
        listed = {item["branch"]: item for entry in before for item in entry["earlier_branches"]}
        just_left = [entry["branch"] for entry in before]
        if store.here and survey.repo.common_dir == store.here.common_dir:
            refs = store.here.refs().items()
            going = [ref.removeprefix(HEADS) for ref, tip in refs if ref.startswith(HEADS) and tip in pushed]
            branches = [branch for branch in dict.fromkeys([*going, *just_left, *listed]) if branch not in skipped]
            items = [_renewed(store.here, name, listed.get(name), pushed) for name in branches[: 2 * MOST_BRANCHES]]
        else:  # another project's are renewed when it is worked in
            items = [item for branch, item in listed.items() if branch not in skipped]
        recent = [item for item in items if item and now() - parse_time(item["left_at"]) < KEPT_FOR]
        if recent:
            survey.entry["earlier_branches"] = sorted(recent, key=lambda item: item["left_at"])[::-1][:MOST_BRANCHES]


def _entries_of(path: str, entries: list[Record]) -> list[Record]:
    return [entry for entry in entries if path in (entry["path"], entry.get("work_tree_of"))]


def _renewed(repo: Repo, branch: str, item: Record | None, pushed: list[str]) -> Record | None:
    """A branch as it was last pushed. None for one that was never pushed, or has been deleted here."""
    local, pushed_as = repo.refs().get(HEADS + branch), other_name_on_remote(repo, branch)
    remote = remotes.upstream(repo, branch)[0] or remotes.state_remote(repo)
    tracked = repo.refs().get(remotes.tracking_ref(repo, remote, HEADS + (pushed_as or branch)))
    if not (local and (tip := local if local in pushed else tracked)):
        return None
    # A fetch that moves the tracking ref is no new work of this machine's.
    if item and (tip != local or tip.startswith(item["last_commit"].partition(" ")[0])):
        return item | {"pushed_as": pushed_as}
    last_commit = commit_in_one_line(repo, tip)
    return {"branch": branch, "left_at": format_time(now()), "last_commit": last_commit, "pushed_as": pushed_as}
