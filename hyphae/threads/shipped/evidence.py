"""Keep this machine's evidence for "shipped" up to date. Every push calls this, so it is quick while nothing moved."""

from __future__ import annotations

from collections.abc import Sequence

from hyphae.errors import HyphaeError
from hyphae.git.history.branches import default_names
from hyphae.git.repo import HEADS
from hyphae.records.thread_version import Version
from hyphae.store.store import Store
from hyphae.system.files import file_id
from hyphae.threads.catalog import Catalog
from hyphae.threads.ownership import Ownership
from hyphae.threads.shipped.evidence_files import known_evidence


def record_evidence(store: Store, threads: Sequence[Version] | None = None) -> None:
    """Record what the branches of the open `threads` change. See `evidence_files.py`."""
    if not (repo := store.here):
        return
    ownership = Ownership(store)
    own = {
        evidence.branch: evidence
        for evidence in known_evidence(store)
        if not store.identity.is_elsewhere(evidence.machine, evidence.author)
        if evidence.project in ownership.ids_in_store()
    }
    untopical = {"", *default_names(repo)}
    begun: dict[str, list[int]] = {branch: [] for branch in own}
    for version in Catalog(store).open_threads() if threads is None else threads:
        if version.branch not in untopical and ownership.is_in_project(version):
            begun.setdefault(version.branch, []).append(version.created_at)
    section = f"evidence-of-{file_id('', repo.common_dir)}"
    looked_at = store.cache.load(section, {})
    present = {branch: (repo.refs().get(HEADS + branch, ""), sorted(times)) for branch, times in begun.items()}
    if not (moved := {branch: state for branch, state in present.items() if looked_at.get(branch) != state}):
        return
    from hyphae.threads.shipped.evidence_update import update_evidence

    try:
        with store.lock:
            update_evidence(store, repo, moved, own, ownership.ids_in_store()[0])
    except (HyphaeError, OSError) as error:
        store.report.notify(f"Other machines may not notice when this work ships. {error}")
    store.cache.save(section, present)
