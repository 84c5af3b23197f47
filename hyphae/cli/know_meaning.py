"""know enable-meaning and disable-meaning, and the progress line of embedding."""

from __future__ import annotations

import sys
import time

import click

from hyphae.cli.invocation import Invocation, with_invocation
from hyphae.cli.know_store import nearest_store
from hyphae.cli.terminal import emit, wrap
from hyphae.git.repo import NoRepoError
from hyphae.results.knowledge import MeaningEnabled
from hyphae.text.lines import counted

# Fewer texts than this are done before a progress line would help.
FEWEST_SHOWN = 100
SECONDS_AT_TERMINAL, SECONDS_IN_LOG = 0.2, 10


class EmbeddingProgress:
    """A context manager, and the function that is told of progress. It writes to stderr."""

    def __init__(self, *, quiet: bool) -> None:
        self._quiet, self._in_place = quiet, sys.stderr is not None and sys.stderr.isatty()
        self._due, self._is_unfinished = 0.0, False

    def __enter__(self) -> EmbeddingProgress:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        if self._is_unfinished and self._in_place:
            emit("", err=True)
        if self._is_unfinished and error is KeyboardInterrupt:
            emit("Stopped. What was indexed is kept, and the next run goes on from there.", err=True)

    def __call__(self, done: int, total: int) -> None:
        if self._quiet or total < FEWEST_SHOWN or (done < total and time.monotonic() < self._due):
            return
        self._due = time.monotonic() + (SECONDS_AT_TERMINAL if self._in_place else SECONDS_IN_LOG)
        self._is_unfinished = done < total
        line = f"Indexing by meaning: {done:,} of {total:,}"
        if self._in_place:
            print(f"\r{line}", end="" if self._is_unfinished else "\n", file=sys.stderr, flush=True)
        else:
            emit(line, err=True)


@click.command("enable-meaning")
@click.option("--from", "folder", metavar="FOLDER", default="", help="Take the model from here, with no download.")
@with_invocation
def enable_meaning(invocation: Invocation, folder: str) -> None:
    """Let search find notes that say it in other words.

    This downloads a 23 MB model once for this machine, and indexes what is stored. It needs the extra [meaning].
    After Ctrl-C, run it again to go on.
    """
    from hyphae.search.meaning import enabling

    def on_download(model: str) -> None:
        if not invocation.quiet:
            emit(f"Downloading {model} (23 MB) from Hugging Face", err=True)

    try:
        store = nearest_store(invocation)
    except NoRepoError:
        store = None
    with EmbeddingProgress(quiet=invocation.quiet) as progress:
        result = enabling.enable_meaning(store, folder=folder, progress=progress, on_download=on_download)
    invocation.finish(result, _enabled)


@click.command("disable-meaning")
@with_invocation
def disable_meaning(invocation: Invocation) -> None:
    """Remove the model, and search by words alone."""
    from hyphae.search.meaning import enabling

    invocation.finish(enabling.disable_meaning(), lambda _: "Search by meaning is off on this machine.")


def _enabled(result: MeaningEnabled) -> str:
    indexed = f" Indexed {counted(result['embedded'], 'note')}." if result["embedded"] else ""
    return wrap(f"Search by meaning is on, with the model in {result['path']}.{indexed}")
