"""The knowledge that a brief shows. A store with none does not load the index."""

from __future__ import annotations

import os

from hyphae.store.layout import KNOWLEDGE
from hyphae.store.store import Store

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence

    from hyphae.records import Record


def knowledge_for(
    store: Store, capsule: Record | None = None, *, files: Sequence[str] = (), prompts: Sequence[str] = ()
) -> list[dict[str, str]]:
    """The few facts and patterns that bear on a thread, each with `id`, `kind`, `title` and a short `body`."""
    signs = [store.state.path("projects"), *(f"{folder}/{KNOWLEDGE}" for folder in store.folders())]
    if not any(map(os.path.isdir, signs)):
        return []
    from hyphae.search.recall import recall

    return recall(store, {"task": " ".join(prompts), "relevant_files": " ".join(files)} | (capsule or {}))
