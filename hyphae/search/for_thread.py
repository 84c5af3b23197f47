"""The knowledge that a brief shows. A store with none does not load the index."""

import os
from collections.abc import Sequence

from hyphae.errors import HyphaeError
from hyphae.places.copies import Copies
from hyphae.records import Record
from hyphae.store.branches import files_on_branches
from hyphae.store.layout import KNOWLEDGE, PROJECTS
from hyphae.store.store import Store


def knowledge_for(
    store: Store, capsule: Record | None = None, *, files: Sequence[str] = (), prompts: Sequence[str] = ()
) -> list[dict[str, str]]:
    """The few facts and patterns that bear on some work, each with `id`, `kind`, `title` and a short `body`.

    The work is a thread's capsule, or the files and prompts of a draft, or both. A failure costs only this part.
    """
    folders = [*store.folders(), *Copies(store).folders]
    signs = [f"{folder}/{part}" for folder in folders for part in (KNOWLEDGE, PROJECTS)]
    if not (any(map(os.path.isdir, signs)) or files_on_branches(store, KNOWLEDGE)):
        return []
    from hyphae.search.recall import recall

    try:
        return recall(store, capsule or {}, files, prompts)
    except (HyphaeError, OSError) as error:
        store.report.notify(f"The project's knowledge was left out. {error}")
        return []
