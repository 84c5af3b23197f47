"""The branches that this machine has lately pushed or stood on, and has not checked out now.

A fruit lists them, so that work which was pushed and then left for another branch is still news on the other machines.
"""

from __future__ import annotations

from hyphae.git.repo import HEADS
from hyphae.machine.fruit_info import USUAL_DEFAULT_BRANCHES, FruitInfo
from hyphae.store.store import Store
from hyphae.text.times import format_time, now, parse_time

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.machine.repo_state import Survey

MOST_BRANCHES = 5
KEPT_FOR = 7 * 24 * 3600 * 1_000_000


def note_earlier_branches(store: Store, surveys: list[Survey], previous: FruitInfo | None, pushed: list[str]) -> None:
    """Give each repo's entry its `earlier_branches`, newest first. `pushed` are the commits that are being pushed."""
    for survey in surveys:
        entry = survey.entry
        if not survey.repo or entry.get("work_tree_of"):
            continue
        left_at = _in_previous_fruit(previous, entry["path"]) if previous else {}
        if store.here and survey.repo.common_dir == store.here.common_dir:
            tips = {ref.removeprefix(HEADS): tip for ref, tip in store.here.refs().items() if ref.startswith(HEADS)}
            left_at = {branch: now() for branch, tip in tips.items() if tip in pushed} | left_at
            left_at = {branch: time for branch, time in left_at.items() if branch in tips}
        work_trees = (other.entry for other in surveys if other.entry.get("work_tree_of") == entry["path"])
        skipped = {"", *USUAL_DEFAULT_BRANCHES, entry["branch"], *(tree.get("branch") for tree in work_trees)}
        kept = [branch for branch, time in left_at.items() if branch not in skipped and now() - time < KEPT_FOR]
        if kept := sorted(kept, key=lambda branch: (-left_at[branch], branch))[:MOST_BRANCHES]:
            entry["earlier_branches"] = [{"branch": branch, "left_at": format_time(left_at[branch])} for branch in kept]


def _in_previous_fruit(previous: FruitInfo, path: str) -> dict[str, int]:
    """Each branch of the repo at `path` that the previous fruit names, with the time at which it was left."""
    entries = [entry for entry in previous.repos if path in (entry["path"], entry["work_tree_of"])]
    earlier = (item for entry in entries for item in entry["earlier_branches"])
    left_at = {item["branch"]: parse_time(item["left_at"]) for item in earlier}
    return left_at | {entry["branch"]: now() for entry in entries}
