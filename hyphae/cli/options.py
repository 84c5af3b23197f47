"""Arguments and options that several commands take."""

from __future__ import annotations

import click

from hyphae.errors import HyphaeError

PUSH = click.option("--push", "then_push", is_flag=True, help="Go on to git hyphae push.")


def thread_names(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    """For tab completion: the open threads."""
    from hyphae.records.names import name_key
    from hyphae.store.store import open_store
    from hyphae.threads.catalog import Catalog

    try:
        threads = Catalog(open_store()).open_threads()
    except HyphaeError:
        return []
    return [thread.name for thread in threads if thread.key.startswith(name_key(typed)) and thread.name.isprintable()]
