"""know search: ranked full text over every store on this machine."""

from __future__ import annotations

from hyphae.errors import UsageError
from hyphae.knowledge import defaults
from hyphae.knowledge.graph import Graph, Node
from hyphae.knowledge.index.sources import thread_sources
from hyphae.projects.registry import Registry
from hyphae.store.other_stores import reachable_stores
from hyphae.store.store import Store
from hyphae.text import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.results.knowledge import Found, Hit

THREAD = "thread"
KINDS = ("fact", "pattern", "session", THREAD)
MOST_RESULTS = 1_000_000
# More are fetched than are shown, since the stores' rankings are then merged by a measure of their own.
LEAST_CANDIDATES = 30


def search(
    store: Store, query: str, *, kind: str = "", limit: int = defaults.HITS, threads: bool = False, here: bool = False
) -> Found:
    """Whatever holds every word; failing that, `partial` hits with some of them.

    Threads are searched when asked for, and when no node matches. `here` keeps to this project and those it links to.
    """
    kind = kind.strip().lower().removesuffix("_summary")
    if kind not in ("", *KINDS):
        raise UsageError(f"'{kind}' is not a kind.", f"Choose from: {', '.join(KINDS)}.")
    if limit < 1:
        raise UsageError(f"A limit of {limit} leaves nothing to show.", "Give 1 or more.")
    finder = _Finder(Registry(reachable_stores(store)), query.strip(), min(limit, MOST_RESULTS), here)
    whole, partial = ([], []) if kind == THREAD else finder.nodes(kind)
    if kind == THREAD or threads or not (kind or whole):
        whole_threads, partial_threads = finder.threads()
        whole, partial = whole + whole_threads, partial + partial_threads
    results = (whole or partial)[:limit]
    return {"status": "found" if results else "empty", "results": results, "partial": bool(results and not whole)}


class _Finder:
    def __init__(self, registry: Registry, query: str, limit: int, here: bool) -> None:
        self.registry, self.query, self.limit = registry, query, limit
        self.terms = words.terms_of(query)
        self.linked = registry.linked()
        self.projects = [*registry.scope.node_projects, *self.linked] if here else None

    def nodes(self, kind: str) -> tuple[list[Hit], list[Hit]]:
        with Graph(self.registry.stores) as graph:
            whole, partial = self._match(graph, [kind] if kind else [], self.projects)
        return list(map(self._hit, whole)), list(map(self._hit, partial))

    def threads(self) -> tuple[list[Hit], list[Hit]]:
        projects = self.projects
        if projects is not None:
            from hyphae.projects.identity import project_id

            projects = [*projects, project_id(self.registry.scope.repo)]  # a thread belongs to its whole repo
        with Graph(self.registry.stores, thread_sources) as graph:
            whole, partial = self._match(graph, [], projects)
        return self._thread_hits(whole), self._thread_hits(partial)

    def _match(self, graph: Graph, kinds: list[str], projects: list[str] | None) -> tuple[list[Node], list[Node]]:
        if not self.terms:
            return (graph.holding(self.query, self.limit, kinds, projects) if self.query else [])[: self.limit], []
        count = max(self.limit, LEAST_CANDIDATES)
        if whole := graph.matching(words.match_all(self.terms), count, kinds, projects):
            return sorted(whole, key=lambda node: -words.count_present(self.terms, node.title))[: self.limit], []
        pieces = words.split_runs(self.terms)
        partial = graph.matching(words.match_any(pieces, prefixes=True), count, kinds, projects)
        partial.sort(key=lambda node: -words.count_present(pieces, " ".join([node.title, *node.tags, node.body])))
        return [], partial[: self.limit]

    def _hit(self, node: Node) -> Hit:
        hit: Hit = {
            "id": node.id,
            "kind": node.kind,
            "title": node.title[:300],
            "project": node.project,
            "project_name": self.registry.name_of(node.project),
            "snippet": self._snippet(node),
        }
        if node.project in self.linked:
            hit["via_project"], hit["via_relation"] = node.project, self.linked[node.project]
        return hit

    def _snippet(self, node: Node) -> str:
        terms = words.split_runs(self.terms) or [self.query]
        only_in_title = not words.count_present(terms, node.body) and words.count_present(terms, node.title)
        return words.snippet(
            f"{node.title}: {node.body}".removesuffix(": ") if only_in_title else node.body or node.title, terms
        )

    def _thread_hits(self, threads: list[Node]) -> list[Hit]:
        """One for each name. An old branch may hold as open a thread that has been closed since."""
        from hyphae.records.names import name_key
        from hyphae.threads.catalog import Catalog

        stores = {thread.store for thread in threads}
        still_open = {store: {version.key for version in Catalog(store).open_threads()} for store in stores}
        hits: dict[tuple[Store, str], Hit] = {}
        for thread in threads:
            key = name_key(thread.title)
            closed = key not in still_open[thread.store]
            if thread.kind == "closed" or not closed:
                hit: Hit = {**self._hit(thread), "id": thread.title, "kind": THREAD, "closed": closed}
                hits.setdefault((thread.store, key), hit)
        return list(hits.values())
