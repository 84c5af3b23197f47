"""Keep a thread with its branch after `git branch -m`."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git.history.branches import USUAL_BASES, former_names
from hyphae.store.store import Store
from hyphae.threads.catalog import Catalog

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.records.thread_version import Version


def left_on_former_name(store: Store, catalog: Catalog | None = None) -> list[Version]:
    """The user's open threads that were saved on the checked-out branch while it had another name."""
    repo = store.here
    former = former_names(repo, repo.branch()) if repo and repo.branch() else {}
    # Whoever renames main to a topic's name does not mean every thread that was ever saved there.
    if not former.keys() - USUAL_BASES:
        return []
    catalog = catalog or Catalog(store)
    return [
        version
        for version in catalog.open_threads()
        if version.branch in former.keys() - USUAL_BASES and not catalog.ownership.other_owner(version)
        if version.written_at // 1_000_000 <= former[version.branch]  # else another machine has gone on with it
    ]


def follow_renamed_branch(store: Store) -> None:
    """Write the new name into those threads. No hook hears of a renaming, so each save and send looks for one."""
    if not (store.here and left_on_former_name(store)):
        return
    with store.lock:
        catalog = Catalog(store)
        for version in left_on_former_name(store, catalog):
            try:
                _move(catalog, version.name, store.here.branch())
            except HyphaeError as error:
                store.report.notify(f"The thread '{version.name}' still names the branch {version.branch}. {error}")
            else:
                store.report.notify(
                    f"The thread '{version.name}' follows {version.branch} to its new name.", routine=True
                )


def _move(catalog: Catalog, name: str, branch: str) -> None:
    from hyphae.records.format_version import require_writable
    from hyphae.records.thread_version import based_on
    from hyphae.threads.stamping import stamp_save
    from hyphae.threads.writing import next_time, starting_point, write_open

    capsule, sources = starting_point(catalog, name)
    require_writable(capsule, f"the thread '{name}'")
    capsule.update(branch=branch, based_on=based_on(sources))
    # The time hardly moves, so that the brief still tells all that has happened since the user's own save.
    stamp_save(catalog, capsule, next_time(catalog, name, by_clock=False))
    write_open(catalog.store, catalog, capsule)
