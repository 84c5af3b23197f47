"""Arguments and options that several commands take."""

from __future__ import annotations

import click

from hyphae.errors import HyphaeError

STDIN = "-"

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


def text_of(value: str) -> str:
    """An option's text, which is read from stdin if it is `-`."""
    if value != STDIN:
        return value
    from hyphae.system.streams import read_stdin
    from hyphae.text.decoding import decode

    # A command before the pipe that failed gives nothing, and that must not clear the field.
    if not (text := decode(read_stdin()).strip("\n")).strip():
        raise HyphaeError("Nothing was saved: stdin is empty.", 'Pipe the text in. To clear a field, give it "".')
    return text
