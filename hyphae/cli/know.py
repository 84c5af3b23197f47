"""know: write, find and follow what was learned."""

from __future__ import annotations

import sys
import time

import click

from hyphae.cli import know_text
from hyphae.cli.invocation import Invocation, nearest_store, with_invocation
from hyphae.cli.terminal import emit, wrap
from hyphae.git.repo import NoRepoError
from hyphae.knowledge.results import DEPTH, HITS, LISTED, WALKED, MeaningEnabled
from hyphae.text.lines import DEFAULT_BUDGET, counted

# Fewer texts than this are done before a progress line would help.
FEWEST_SHOWN = 100
SECONDS_AT_TERMINAL, SECONDS_IN_LOG = 0.2, 10


class AnyTextCommand(click.Command):
    """Takes a word such as `--no-verify` or `->` as text, unless it is one of the command's own options."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        flags = {name: p.is_flag for p in self.get_params(ctx) if isinstance(p, click.Option) for name in p.opts}
        options: list[str] = []
        text: list[str] = []
        words = iter(args)
        for word in words:
            if word == "--":
                text += words
            elif word.partition("=")[0] not in flags:
                text.append(word)
            elif flags.get(word, True):
                options.append(word)
            elif (value := next(words, None)) is None:
                return super().parse_args(ctx, [*options, word])
            else:
                options += [word, value]
        return super().parse_args(ctx, [*options, *(["--", *text] if text else [])])


@click.group("know", no_args_is_help=False)
def know_command() -> None:
    """Keep and find what was learned about a project.

    Facts, patterns and session summaries are files under .hyphae/knowledge, and travel with git push and git pull.
    """


@know_command.command("add")
@click.option("--kind", metavar="KIND", help="fact (the default), pattern or session.")
@click.option("--title", help="What was learned, in one line. A new node needs one.")
@click.option("--body", help="The details; - reads them from standard input.")
@click.option("--id", "node_id", metavar="ID", help="Change the given fields of this node, and add none.")
@click.option("--tag", "--tags", "tags", multiple=True, help="A tag; may be repeated. These replace the node's tags.")
@click.option(
    "--relate", metavar="TYPE:ID", multiple=True, help="Add a relation to a node or project; may be repeated."
)
@click.option("--supersedes", metavar="ID", multiple=True, help="A node that this one replaces; may be repeated.")
@click.option("--unrelate", metavar="TYPE:ID", multiple=True, help="Remove a relation; may be repeated.")
@with_invocation
def add(
    invocation: Invocation,
    kind: str | None,
    title: str | None,
    body: str | None,
    node_id: str | None,
    tags: tuple[str, ...],
    relate: tuple[str, ...],
    supersedes: tuple[str, ...],
    unrelate: tuple[str, ...],
) -> None:
    """Store a fact, pattern or session summary, or change one.

    It belongs to the project of the current folder. The same title and body give the same node again. Any ID may be a
    unique prefix.
    """
    from hyphae.knowledge.adding import add_node
    from hyphae.system.files import read_stdin
    from hyphae.text.decoding import decode

    if body == "-":
        body = decode(read_stdin())
    result = add_node(
        invocation.store,
        kind=kind,
        title=title,
        body=body,
        node_id=node_id,
        tags=tags or None,
        relations=relate,
        unrelate=unrelate,
        supersedes=supersedes,
    )
    invocation.finish(result, know_text.stored)


@know_command.command("search", cls=AnyTextCommand)
@click.argument("text", nargs=-1, required=True)
@click.option("--kind", metavar="KIND", default="", help="Only this kind: fact, pattern, session or thread.")
@click.option("--limit", metavar="N", default=HITS, show_default=True, help="The most results to show.")
@click.option("--threads", is_flag=True, help="Search open and closed threads too.")
@click.option("--here", is_flag=True, help="Keep to this project and those that it links to.")
@with_invocation
def search(invocation: Invocation, text: tuple[str, ...], kind: str, limit: int, threads: bool, here: bool) -> None:
    """Search the knowledge of every project on this machine.

    Any text is a query: there are no operators. Word forms, the parts of identifiers and one typo match. After
    `know enable-meaning`, so do other words for the same thing.
    """
    from hyphae.search.query import search

    store, query = nearest_store(invocation), " ".join(text)
    with EmbeddingProgress(quiet=invocation.quiet) as progress:
        result = search(store, query, kind=kind, limit=limit, threads=threads, here=here, progress=progress)
    invocation.finish(result, know_text.found, read=True)


@know_command.command("list")
@click.option("--kind", metavar="KIND", default="", help="Only this kind: fact, pattern or session.")
@click.option("--tag", default="", help="Only the nodes with this tag.")
@click.option("--limit", metavar="N", default=LISTED, show_default=True, help="The most nodes to show.")
@click.option("--all", "everywhere", is_flag=True, help="Those of every project on this machine.")
@with_invocation
def list_command(invocation: Invocation, kind: str, tag: str, limit: int, everywhere: bool) -> None:
    """List this project's nodes, newest first."""
    from hyphae.knowledge.nodes import list_nodes

    result = list_nodes(nearest_store(invocation), kind=kind, tag=tag, limit=limit, everywhere=everywhere)
    invocation.finish(result, know_text.listed, read=True)


@know_command.command("show")
@click.argument("node_id", metavar="ID")
@with_invocation
def show(invocation: Invocation, node_id: str) -> None:
    """Print a node with its relations in both directions, or a thread by its name."""
    from hyphae.search.query import show

    invocation.finish(show(nearest_store(invocation), node_id), know_text.shown, read=True)


@know_command.command("context")
@click.option("--budget", metavar="TOKENS", default=DEFAULT_BUDGET, show_default=True, help="The most to print.")
@click.option("--query", metavar="TEXT", default="", help="Put first what bears on this.")
@with_invocation
def context(invocation: Invocation, budget: int, query: str) -> None:
    """Print what a session should know about this project.

    That is its recent sessions, facts and patterns, those of linked projects, and what depends on it.
    """
    from hyphae.search.context import context

    invocation.finish(context(invocation.store, budget=budget, query=query), know_text.context, read=True)


@know_command.command("walk")
@click.argument("start", metavar="[ID]", default="")
@click.option("--depth", metavar="N", default=DEPTH, show_default=True, help="How many relations to follow.")
@click.option("--limit", metavar="N", default=WALKED, show_default=True, help="The most nodes to visit.")
@click.option("--format", "form", type=click.Choice(["tree", "mermaid"]), default="tree", help="How to draw it.")
@with_invocation
def walk(invocation: Invocation, start: str, depth: int, limit: int, form: str) -> None:
    """Draw what lies around a node or a project.

    Without an ID it starts at this project. Relations are followed in both directions.
    """
    from hyphae.cli.know_text import mermaid, tree
    from hyphae.knowledge.nodes import walk

    result = walk(nearest_store(invocation), start, depth=depth, limit=limit)
    invocation.finish(result, mermaid if form == "mermaid" else tree, read=True)


@know_command.command("delete")
@click.argument("node_id", metavar="ID")
@with_invocation
def delete(invocation: Invocation, node_id: str) -> None:
    """Delete a node, here and on every machine that pulls."""
    from hyphae.knowledge.nodes import delete_node

    invocation.finish(delete_node(invocation.store, node_id), know_text.deleted)


@know_command.command("restore")
@click.argument("node_id", metavar="[ID]", default="")
@with_invocation
def restore(invocation: Invocation, node_id: str) -> None:
    """Bring back lost nodes, or undo a deletion.

    Without an ID: those that git clean, git reset or the removal of a work tree took. With one: a deleted node.
    """
    from hyphae.knowledge.nodes import restore_nodes

    invocation.finish(restore_nodes(invocation.store, node_id), know_text.restored)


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


@know_command.command("enable-meaning")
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


@know_command.command("disable-meaning")
@with_invocation
def disable_meaning(invocation: Invocation) -> None:
    """Remove the model, and search by words alone."""
    from hyphae.search.meaning import enabling

    invocation.finish(enabling.disable_meaning(), lambda _: "Search by meaning is off on this machine.")


def _enabled(result: MeaningEnabled) -> str:
    indexed = f" Indexed {counted(result['embedded'], 'note')}." if result["embedded"] else ""
    return wrap(f"Search by meaning is on, with the model in {result['path']}.{indexed}")
