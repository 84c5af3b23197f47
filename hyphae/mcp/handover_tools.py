"""The tools hyphae_leave and hyphae_arrive."""

from hyphae.handoff.arrive import arrive
from hyphae.handoff.leave import leave
from hyphae.handoff.leave_all import leave_all
from hyphae.mcp.tools import Reply, Tools, flag, text
from hyphae.results.handover import Arrived
from hyphae.store.store import Store

MOST_FILES = 50
LONGEST_DIFF = 20_000


def register(tools: Tools) -> None:
    @tools.add(
        "hyphae_leave",
        "Send threads and unfinished code. Moves no branch. Tell the user what stays.",
        dry_run=flag(),
        all=flag("In every repo"),
    )
    def hyphae_leave(store: Store, dry_run: bool = False, all: bool = False) -> Reply:
        return (leave_all if all or not store.here else leave)(store, dry_run=dry_run)

    @tools.add(
        "hyphae_arrive",
        "Go on with work from the user's other machine: switch to its branch, restore or merge its commits and files, "
        "and get the brief. If blocked, nothing changed: each --flag in the hints is an argument.",
        destructive=True,
        name=text("A thread or branch; default the newest"),
        dry_run=flag(),
        diff=flag(),
        merge=flag(),
        set_aside=flag("Ask the user first"),
        work_tree=flag(),
        no_fetch=flag(),
        undo=flag(),
        all=flag("Every repo and work tree"),
    )
    def hyphae_arrive(store: Store, name: str = "", all: bool = False, no_fetch: bool = False, **wishes: bool) -> Reply:
        return _shortened(arrive(store, name, everywhere=all, fetch=not no_fetch, **wishes))


def _shortened(result: Arrived) -> Arrived:
    """Each name costs the model tokens. The message still has the counts."""
    result["restored"] = result["restored"][:MOST_FILES]
    if aside := result.get("set_aside"):
        aside["files"], aside["commits"] = aside["files"][:MOST_FILES], aside["commits"][:MOST_FILES]
    if merged := result.get("merged"):
        for paths in (merged["here"], merged["there"], merged["both"]):
            del paths[MOST_FILES:]
    if len(diff := result.get("diff", "")) > LONGEST_DIFF:
        result["diff"] = f"{diff[:LONGEST_DIFF]}\n… cut here: the diff has {len(diff)} characters."
    for each in result.get("results", []):
        _shortened(each)
    return result
