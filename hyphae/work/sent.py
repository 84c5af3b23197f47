"""How much of a clone's unfinished work, as it stands now, is in a parcel on the remote."""

from collections.abc import Mapping

from hyphae.errors import HyphaeError
from hyphae.git.commits import reachable
from hyphae.git.repo import Repo
from hyphae.git.status import Status
from hyphae.parcel.contents import Part
from hyphae.parcel.ledger import held_parts
from hyphae.store.store import Store
from hyphae.work import carry
from hyphae.work.ledger import WorkLedger
from hyphae.work.manifest import Work, WorkManifest
from hyphae.work.offers import senders
from hyphae.work.presence import InParcel
from hyphae.work.survey import place_of, stashes_of, survey


def in_parcel(
    store: Store, repo: Repo, statuses: Mapping[str, Status] | None = None, about_to_go: WorkManifest | None = None
) -> InParcel:
    """It counts this clone's parcel, and what arrived here while the other clone's parcel still holds it.

    `about_to_go` stands in for this clone's parcel, in a dry run. When the clone cannot be read, nothing counts.
    """
    ledger, result = WorkLedger(repo), InParcel()
    if not (ledger.exists or carry.patterns(repo)):
        return result
    is_project = bool(store.here and store.here.common_dir == repo.common_dir)
    own = about_to_go or (ledger.sent() if not is_project or Part.CODE in held_parts(store) else WorkManifest())
    take_overs = ledger.take_overs()
    others = [its.manifest for its in senders(store) if its.in_this_project] if is_project and take_overs else []
    if not (own.tips or own.works or others or carry.patterns(repo)):
        return result
    from hyphae.work.objects import Snapshots
    from hyphae.work.share import present_heads, stays_beside_branches, stays_of
    from hyphae.work.snapshot import Snapshot

    try:
        found, stashes = survey(repo, statuses=statuses), stashes_of(repo)
        with Snapshots(repo) as snapshots:
            snapshot = Snapshot(snapshots, found, ledger, take_overs)
            snapshot.take(stashes, lambda: present_heads(store, repo, ask=False))
    except (HyphaeError, OSError):
        return result
    manifests = [own, *others]
    for selection in snapshot.selections:
        work, root = selection.work, selection.work.repo.root
        sent: list[Work] = [its.works[work.key] for its in manifests if work.key in its.works]
        is_as_sent = any((its.state, its.stop) == (selection.state, selection.stop) for its in sent)
        if is_as_sent:
            result.commits |= work.commits
            result.left_out += stays_of(selection)
        if not work.status:
            continue
        if is_as_sent:
            result.work_trees.add(root)
        carried = [its.carried[place].entries for its in manifests if (place := place_of(work.repo)) in its.carried]
        unsent = [path for path, entry in selection.carried.items() if all(its.get(path) != entry for its in carried)]
        hidden = [path for path in selection.paths if path not in work.status.changes]
        result.ignored[root] = [*selection.carried, *hidden]
        result.unsent_ignored[root] = unsent if is_as_sent else [*unsent, *hidden]
    for head in {work.state.head for its in manifests for work in its.works.values()} - result.commits:
        result.commits |= reachable(found.graph, head)
    gone = {stash.commit for its in manifests for stash in its.stashes}
    result.stashes = sum(stash.commit in gone or stash in snapshot.held_stashes for stash in stashes)
    result.left_out += stays_beside_branches(snapshot)
    return result
