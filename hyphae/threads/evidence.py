"""Keep this machine's evidence for "shipped" up to date. Every push calls this, so it is quick while nothing moved."""

from __future__ import annotations

from hyphae.errors import HyphaeError
from hyphae.git.repo import HEADS
from hyphae.store.store import Store
from hyphae.system.paths import file_id
from hyphae.threads.catalog import Catalog
from hyphae.threads.ownership import Ownership

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hyphae.records.thread_version import Version


def record_evidence(store: Store, threads: Sequence[Version] | None = None) -> None:
    """Record what the branches of the open `threads` change. See `evidence_files.py`."""
    if not (repo := store.here):
        return
    ownership, begun = Ownership(store), dict[str, list[int]]()
    for version in Catalog(store).open_threads() if threads is None else threads:
        if version.branch not in ("", "main", "master") and ownership.is_in_project(version):
            begun.setdefault(version.branch, []).append(version.created_at)
    section = f"evidence-of-{file_id('', repo.common_dir)}"
    recorded = store.cache.load(section, {})
    present = {branch: (repo.refs().get(HEADS + branch, ""), sorted(times)) for branch, times in begun.items()}
    if present == recorded:
        return
    from hyphae.threads.evidence_update import update_evidence

    moved = {branch: state for branch, state in present.items() if recorded.get(branch) != state}
    try:
        with store.lock:
            update_evidence(store, repo, moved, begun)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"Other machines may not notice when this work ships. {error}")
    store.cache.save(section, present)
