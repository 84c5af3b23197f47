"""The tool hyphae_status."""

from hyphae.handoff.status import status, status_of_machine
from hyphae.mcp.tools import Reply, Tools
from hyphae.store.report import Report
from hyphae.store.store import Store

MOST_ROWS = 20
LISTS = ("waiting", "stays", "machines", "colleagues", "shipped")


def register(tools: Tools) -> None:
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
