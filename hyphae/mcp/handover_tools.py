"""The tools hyphae_leave, hyphae_arrive and hyphae_status."""

from hyphae.handoff.arrive import arrive
from hyphae.handoff.leave import leave, leave_all
from hyphae.handoff.status import status, status_of_machine
from hyphae.mcp.tools import Reply, Tools, flag, text
from hyphae.results import Arrived
from hyphae.store.store import Report, Store

MOST_FILES = 50
LONGEST_DIFF = 20_000


def register(tools: Tools) -> None:
    _register_moves(tools)
    _register_status(tools)


def _register_moves(tools: Tools) -> None:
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
    if "removed" in result:
        del result["removed"][MOST_FILES:]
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


MOST_ROWS = 20
LISTS = ("waiting", "stays", "machines", "colleagues", "shipped")


def _register_status(tools: Tools) -> None:
    @tools.add("hyphae_status", "What waits from the user's other machines, and what exists only here.", read_only=True)
    def hyphae_status(store: Store) -> Reply:
        return _first_rows(status(store))


def outside_any_repo(folder: str) -> Reply:
    report = Report()
    return report.added_to(_first_rows(status_of_machine(folder, report)))


def _first_rows(reply: Reply) -> Reply:
    """A long list is cut, and `totals` says how long it was."""
    totals = {key: len(reply[key]) for key in LISTS if len(reply[key]) > MOST_ROWS}
    return {**reply, **{key: reply[key][:MOST_ROWS] for key in totals}, "totals": totals} if totals else reply
