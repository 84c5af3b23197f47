"""Choose the knowledge that bears on a thread. Showing none is better than showing what merely shares a word."""

from __future__ import annotations

from hyphae.knowledge.index.sources import Sources
from hyphae.projects.identity import project_id
from hyphae.projects.registry import Registry
from hyphae.store.other_stores import reachable_stores
from hyphae.store.store import Store
from hyphae.text import words

TYPE_CHECKING = False
if TYPE_CHECKING:
    from hyphae.knowledge.graph import Node
    from hyphae.records import Record

MOST_NODES, CANDIDATES, BODY_WIDTH = 3, 30, 240
# One word of the thread's subject in a node's title is enough. Otherwise it takes two words.
ENOUGH = 2
SUBJECT, DETAILS = ("thread_name", "task"), ("next_steps", "open_questions", "decisions", "relevant_files")
_COMMONPLACE = """about add after again all also always any before change check code could done each every file files
finish first fix get just keep last make more must need needs never new next not now old once one only other out over
run same see set some src still task test tests thing too try two update use used uses using way work would write yet"""
COMMONPLACE = words.FILLERS | frozenset(_COMMONPLACE.split())


def recall(store: Store, capsule: Record) -> list[dict[str, str]]:
    registry = Registry([store])
    if registry.scope.project and registry.scope.project.links:
        registry = Registry(reachable_stores(store))
    subject = _terms(capsule, SUBJECT)
    terms = list(dict.fromkeys(subject + _terms(capsule, DETAILS)))[: words.MOST_TERMS]
    if not terms or (len(registry.stores) == 1 and Sources(store).is_empty):
        return []
    from hyphae.knowledge.graph import Graph

    projects = [*registry.scope.node_projects, *registry.linked()]
    if store.is_home and (own := capsule.get("project")) and own not in projects and own != project_id(store.here):
        projects = [own]  # resumed from another project's folder
    with Graph(registry.stores) as graph:
        candidates = graph.matching(words.match_any(terms), CANDIDATES, ("fact", "pattern"), projects)
    weights = {node: _weight(node, subject, terms) for node in candidates}
    return [
        {
            "id": node.id,
            "kind": node.kind,
            "title": node.title[:BODY_WIDTH],
            "body": words.snippet(node.body, terms, BODY_WIDTH),
        }
        for node in sorted(candidates, key=lambda node: -weights[node])[:MOST_NODES]
        if weights[node] >= ENOUGH
    ]


def _terms(capsule: Record, fields: tuple[str, ...]) -> list[str]:
    text = words.plain(" ".join(capsule.get(field, "")[:2000] for field in fields))
    found = words.split_runs([word for word in dict.fromkeys(words.WORD.findall(text)) if word not in COMMONPLACE])
    return [word for word in found if not word.isdigit() and (len(word) > 2 or words.is_unspaced(word[0]))]


def _weight(node: Node, subject: list[str], terms: list[str]) -> int:
    heading = " ".join([node.title, *node.tags])
    return words.count_present(subject, heading) + words.count_present(terms, f"{heading} {node.body[:20_000]}")
