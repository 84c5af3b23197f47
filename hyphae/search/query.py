"""know search and know show: find the best nodes and threads of every store on this machine, and open any hit."""

from __future__ import annotations

from typing import TYPE_CHECKING

from hyphae.errors import HyphaeError, UsageError
from hyphae.knowledge.graph import Graph, Node
from hyphae.knowledge.index.full_text import Selection
from hyphae.knowledge.index.sources import Entry, Sources
from hyphae.knowledge.results import HITS, MOST_NODES, TITLE_WIDTH, Found, Hit, Shown
from hyphae.places.other_stores import reachable_stores, store_name
from hyphae.projects.registry import Registry
from hyphae.records.capsule import Version, read_capsule, summarise
from hyphae.records.fields import FIELDS, TEXT_FIELDS
from hyphae.records.names import name_key
from hyphae.records.node import KINDS, checked_kind
from hyphae.search.meaning.availability import Progress, open_meaning
from hyphae.search.ranking import Match, Query, Ranked, Ranking, best_of, rank
from hyphae.store.layout import ACTIVE, HISTORY
from hyphae.store.store import Store
from hyphae.text import words
from hyphae.threads.catalog import Catalog

if TYPE_CHECKING:
    from hyphae.search.meaning.similarity import Meaning


def search(
    store: Store,
    query: str,
    *,
    kind: str = "",
    limit: int = HITS,
    threads: bool = False,
    here: bool = False,
    progress: Progress | None = None,
) -> Found:
    """Threads are searched when asked for, and when no node holds every word.

    `here` keeps to this project and those that it links to. `progress` hears of the texts that are embedded first.
    """
    kind = checked_kind(kind, (*KINDS, THREAD)) if kind.strip() else ""
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves nothing to show.", "Give 1 or more.")
    meaning = open_meaning(store, progress=progress, suggest=True)
    finder = _Finder(Registry(reachable_stores(store)), Query.typed(query), limit, meaning, here=here)
    if kind != THREAD:
        finder.add_nodes(kind)
    if kind == THREAD or threads:
        finder.add_threads(weak_too=True)
    elif not kind and not finder.has_every_word():
        finder.add_threads(weak_too=meaning is None)
    return finder.result()


class _Finder:
    def __init__(self, registry: Registry, query: Query, limit: int, meaning: Meaning | None, *, here: bool) -> None:
        self.registry, self.query, self.meaning = registry, query, meaning
        self.limit = min(limit, MOST_NODES)
        self.linked = registry.linked()
        self.projects = [*registry.scope.node_projects, *self.linked] if here else None
        self.rankings: list[Ranking] = []
        self.closed: dict[Ranked, bool] = {}  # for each hit that is a thread

    def add_nodes(self, kind: str) -> None:
        with Graph(self.registry.stores) as graph:
            selection = Selection([kind] if kind else (), self.projects)
            self.rankings.append(rank(graph, self.query, selection, self.limit, self.meaning))

    def add_threads(self, *, weak_too: bool) -> None:
        # A thread carries the id of its whole repo, also where the project is one folder of it.
        projects = None if self.projects is None else [*self.projects, *self.registry.scope.repo_ids]
        with Graph(self.registry.stores, thread_sources) as graph:
            ranking = rank(graph, self.query, Selection((), projects), 2 * self.limit, self.meaning)
        self.closed = one_for_each_thread([hit for hit in ranking.hits if weak_too or not hit.weak])
        self.rankings.append(ranking._replace(hits=list(self.closed)))

    def has_every_word(self) -> bool:
        return any(hit.has_every_word for ranking in self.rankings for hit in ranking.hits)

    def result(self) -> Found:
        is_partial = not self.has_every_word()
        # Nodes and threads are corrected apart, and a word that either of them holds was no typo.
        rankings = [ranking for ranking in self.rankings if ranking.hits and (is_partial or not ranking.corrected)]
        source = {hit: ranking for ranking in rankings for hit in ranking.hits}
        hits = best_of(list(source), self.limit)
        found: Found = {
            "status": "found" if hits else "empty",
            "results": [self._described(hit, source[hit].terms) for hit in hits],
            "partial": bool(hits) and is_partial and all(hit.match is not Match.TYPO for hit in hits),
            "meaning": self.meaning is not None,
        }
        if corrected := {typed: word for hit in hits[::-1] for typed, word in source[hit].corrected.items()}:
            found["corrected"] = corrected
        return found

    def _described(self, hit: Ranked, terms: list[str]) -> Hit:
        node = hit.node
        described: Hit = {
            "id": node.id,
            "kind": node.kind,
            "title": node.title[:TITLE_WIDTH],
            "project": node.project,
            "project_name": self.registry.name_of(node.project),
            "snippet": _snippet(node, terms),
            "match": hit.match.value,
            "weak": hit.weak,
        }
        if hit in self.closed:
            described.update({"id": node.title, "kind": THREAD, "closed": self.closed[hit]})
        if node.colleague:
            described["author"] = node.colleague
        if hit.superseded_by:
            described["superseded_by"] = hit.superseded_by
        if node.project in self.linked:
            described["via_project"], described["via_relation"] = node.project, self.linked[node.project]
        return described


def _snippet(node: Node, terms: list[str]) -> str:
    """It shows a word of the query, so it begins with the title where only the title has one."""
    only_in_title = not words.count_present(terms, node.body) and words.count_present(terms, node.title)
    text = f"{node.title}: {node.body}".removesuffix(": ") if only_in_title else node.body or node.title
    return words.snippet(text, terms)


def show(store: Store, name: str) -> Shown:
    """A node's whole id comes first, then a thread's name, then the start of an id. A thread is not resumed."""
    from hyphae.knowledge.nodes import show_node

    try:
        node = show_node(store, name)
    except HyphaeError:
        if thread := _thread_named(store, name):
            return thread
        raise
    return node if node["id"] == name else _thread_named(store, name) or node


def _thread_named(store: Store, name: str) -> Shown | None:
    for other in reachable_stores(store):
        catalog = Catalog(other, name)
        if versions := catalog.named(name):
            return _shown(catalog, versions[0])
    return None


def _shown(catalog: Catalog, version: Version) -> Shown:
    capsule = catalog.read_whole(version)
    fields = sorted((field for field in FIELDS if field.heading), key=lambda field: field.rank)
    texts = {field.heading: capsule.get(field.name, "").strip() for field in fields}
    return {
        "status": "found",
        "id": version.name,
        "kind": THREAD,
        "title": version.name,
        "body": "\n\n".join(f"{heading}:\n{text}" for heading, text in texts.items() if text),
        "tags": [],
        "relations": [],
        "referenced_by": [],
        "project": version.project,
        "project_name": version.project_name,
        "timestamp": version.timestamp,
        "machine": version.machine,
        "author": version.author,
        "session_id": capsule.get("session_id", ""),
        "store": store_name(catalog.store),
        "closed": not version.is_open,
    }


# Threads as the search index sees them.


THREAD = "thread"
OPEN, CLOSED = "open", "closed"


def thread_sources(store: Store) -> Sources:
    return Sources(store, (ACTIVE, HISTORY), _thread_entry)


def one_for_each_thread(hits: list[Ranked]) -> dict[Ranked, bool]:
    """The best hit for each name, and whether that thread is closed by now, which an old branch may not know."""
    if not hits:
        return {}
    stores = {hit.node.store for hit in hits}
    still_open = {(store, version.key) for store in stores for version in Catalog(store).open_threads()}
    best: dict[tuple[Store, str], Ranked] = {}
    for hit in hits:
        thread = (hit.node.store, name_key(hit.node.title))
        if hit.node.kind == CLOSED or thread in still_open:
            best.setdefault(thread, hit)
    return {hit: thread not in still_open for thread, hit in best.items()}


def _thread_entry(data: bytes, path: str) -> Entry:
    """A name has one entry while it is open, and one for each time that it was closed."""
    part, _, file = path.rpartition("/")
    capsule = read_capsule(data, file)
    version = Version(summarise(capsule, in_history=part == HISTORY), file)
    fields = dict.fromkeys(("task", "completion_summary", *TEXT_FIELDS))
    return Entry(
        id=version.key if version.is_open else f"{version.key}\n{version.closed_at}",
        time=version.time,
        kind=OPEN if version.is_open else CLOSED,
        project=version.project,
        author=version.author,
        title=version.name,
        body="\n".join(capsule[field] for field in fields if capsule.get(field)),
    )
