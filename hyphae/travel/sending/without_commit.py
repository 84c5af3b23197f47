"""Send all that is hyphae's with no commit on a branch of the project, as `leave` does."""

from __future__ import annotations

from dataclasses import dataclass

from hyphae.git.outcome import DONE, Outcome
from hyphae.git.status import Status
from hyphae.records import Record
from hyphae.results.status import Stay
from hyphae.store.commit_checks import Screening, uncommitted
from hyphae.store.commit_message import describe_files
from hyphae.store.layout import is_content
from hyphae.store.store import Store
from hyphae.travel.home import send_home_capsules
from hyphae.travel.sending.backup import Backup, is_encrypted
from hyphae.travel.sending.delivery import Delivery
from hyphae.travel.sending.parcels import Outgoing
from hyphae.travel.sending.state_commit import unsent_state
from hyphae.work.stays import THREADS, stay


@dataclass
class Sent:
    items: list[str]  # phrases, such as "2 threads"
    files: list[str]  # the capsules and nodes that went, by their paths inside the store
    state: Outcome  # for the state ref
    stays: list[Stay]  # what could not be sent, but for the parcel, which keeps its own


def send_without_commit(
    store: Store,
    snapshot: Record | None,
    *,
    status: Status | None = None,
    parcel: Outgoing | None = None,
    dry_run: bool = False,
) -> Sent:
    """Send the fruit `snapshot`, the parcel, and the threads and knowledge of every work tree and branch.

    A home repo does get a commit. Without a snapshot only the parcel, its label and removals go: whoever withdraws a
    parcel may be leaving this remote, and their unsent threads must not go there. `status` is the one that the capture
    of the snapshot read.
    """
    delivery = Delivery(store, snapshot, parcel)
    if dry_run:
        return _plan(delivery)
    on_branch: list[str] = []
    stays: list[Stay] = []
    if snapshot is not None and not delivery.obstacle():
        changed = uncommitted(store, status)
        held_back = Screening(store, store.folder, changed).held_back()
        stays += [stay(THREADS, cause, remedy) for cause, remedy in held_back]
        if store.is_home:
            home = send_home_capsules(store, delivery)
            on_branch, stays = home.names, stays + home.stays
        elif (backup := _backup_of_everything(store, changed)).names and is_encrypted(store):
            cause = "Threads stay behind: a git filter guards them, and a copy on the state ref would go around it."
            stays.append(stay(THREADS, cause, "Run: git hyphae push"))
        else:
            backup.write()
    delivery.send()
    files = [*on_branch, *filter(is_content, delivery.sent)]
    return Sent(delivery.went(carried=on_branch), files, delivery.state, delivery.stays() + stays)


def _backup_of_everything(store: Store, changed: list[str]) -> Backup:
    backup = Backup(store, changed, with_nodes=True)
    backup.add_other_work_trees()
    backup.add_unpushed_commits("--branches", *filter(None, [store.repo.head]))
    return backup


def _plan(delivery: Delivery) -> Sent:
    store, parcel = delivery.store, delivery.parcel
    if obstacle := delivery.obstacle():
        return Sent([], [], delivery.state, [obstacle])
    changed = uncommitted(store)
    screening = Screening(store, store.folder, changed)
    waiting = changed if store.is_home else _backup_of_everything(store, changed).names
    held = set(changed).difference(screening.fit)
    files = [name for name in dict.fromkeys([*waiting, *unsent_state(store)]) if is_content(name) and name not in held]
    items = describe_files(files).split(" and ") if files else []
    items += ["this machine's fruit"] if delivery.snapshot else []
    stays = [stay(THREADS, cause, remedy) for cause, remedy in screening.held_back()]
    return Sent(items + (parcel.went if parcel else []), files, Outcome(DONE), stays)
