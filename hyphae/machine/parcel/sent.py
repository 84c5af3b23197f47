"""How much of a repo's unfinished work is in the parcel on the remote, as it stands now."""

from __future__ import annotations

from hyphae.git.repo import Repo
from hyphae.machine.parcel.ledger import Ledger
from hyphae.store.store import Store
from hyphae.text.lines import counted

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.machine.parcel.ledger import Sent
    from hyphae.results.status import Stay


class Carried:
    def __init__(self) -> None:
        self.work_trees: set[str] = set()  # untouched since they were sent, but for what `left_out` names
        self.branches: set[str] = set()  # the same for unpushed commits; "HEAD" is a detached one
        self.left_out: list[Stay] = []


def carried(store: Store, repo: Repo) -> Carried:
    result = Carried()
    if not (branches := Ledger(store, repo).sent()["branches"]):
        return result
    from hyphae.machine.parcel.survey import survey

    for work in survey(repo, branches):
        if sent := branches.get(work.key):
            is_untouched = sent["mark"] == work.mark()
            if is_untouched or sent["summary"]["head"] == work.head:
                result.branches.add(work.key.partition(":")[0])
            if is_untouched:
                result.work_trees.update(filter(None, [work.folder]))
                result.left_out += sent["stays"]
    return result


def describe_code(sent: Sent) -> list[str]:
    summaries = [branch["summary"] for branch in sent["branches"].values()]
    return code_phrases(sum(its["commits"] for its in summaries), sum(its["files"] for its in summaries))


def code_phrases(commits: int, files: int) -> list[str]:
    """Such as "2 unpushed commits" and "1 uncommitted file"."""
    counts = ((commits, "unpushed commit"), (files, "uncommitted file"))
    return [counted(number, noun) for number, noun in counts if number]
