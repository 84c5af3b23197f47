"""How much of a repo's unfinished work is in the parcel on the remote, as it stands now."""

from __future__ import annotations

from hyphae.git.repo import Repo
from hyphae.machine.parcel.ledger import Arrival, Ledger, Sent
from hyphae.results.status import Stay
from hyphae.store.store import Store
from hyphae.text.lines import counted


class Carried:
    def __init__(self) -> None:
        self.work_trees: set[str] = set()  # untouched since they were sent, but for what `left_out` names
        self.branches: set[str] = set()  # the same for unpushed commits; "HEAD" is a detached one
        self.left_out: list[Stay] = []


def carried(store: Store, repo: Repo) -> Carried:
    """It counts this clone's parcel, and what arrived here while the other clone's parcel still holds it."""
    result, ledger = Carried(), Ledger(store, repo)
    branches, arrivals = ledger.sent()["branches"], _still_in_their_parcels(store, ledger)
    if not (branches or arrivals):
        return result
    from hyphae.machine.parcel.survey import survey

    for work in survey(repo, [*branches, *arrivals]):
        sent, arrival = branches.get(work.key), arrivals.get(work.key)
        heads = [*([sent["summary"]["head"]] if sent else []), *([arrival["head"]] if arrival else [])]
        is_as_sent = bool(sent and sent["mark"] == work.mark())
        if is_as_sent or work.head in heads:
            result.branches.add(work.key.partition(":")[0])
        if work.folder and (is_as_sent or (arrival and work.has_only(arrival["entries"]))):
            result.work_trees.add(work.folder)
        result.left_out += sent["stays"] if sent and is_as_sent else []
    return result


def _still_in_their_parcels(store: Store, ledger: Ledger) -> dict[str, Arrival]:
    if not (arrivals := ledger.arrivals()):
        return {}
    from hyphae.machine.parcel.labels import own_labels

    held = {
        (label["clone"], key, its["serial"]) for label in own_labels(store) for key, its in label["branches"].items()
    }
    return {key: its for key, its in arrivals.items() if (its["source"], key, its["serial"]) in held}


def describe_code(sent: Sent) -> list[str]:
    summaries = [branch["summary"] for branch in sent["branches"].values()]
    return code_phrases(sum(its["commits"] for its in summaries), sum(its["files"] for its in summaries))


def code_phrases(commits: int, files: int) -> list[str]:
    """Such as "2 unpushed commits" and "1 uncommitted file"."""
    counts = ((commits, "unpushed commit"), (files, "uncommitted file"))
    return [counted(number, noun) for number, noun in counts if number]
