"""know add: store a node or change one, and name the nodes that say nearly the same."""

import re
from collections.abc import Collection, Sequence

from hyphae.errors import HyphaeError, NotFoundError, UsageError
from hyphae.knowledge.graph import SUPERSEDES, Graph, Node, successors
from hyphae.knowledge.index.full_text import Selection
from hyphae.knowledge.results import Stored
from hyphae.knowledge.writing import (
    as_list,
    checked_fields,
    describe_stored,
    keep_in_journal,
    new_id,
    open_for_update,
    save_node,
)
from hyphae.places.other_stores import reachable_stores, store_name
from hyphae.projects.registry import Registry
from hyphae.records import Record
from hyphae.records.node import FACT
from hyphae.store.allowed_secrets import redact_for_save, redact_text
from hyphae.store.commit import after_save, merging_command
from hyphae.store.store import Store
from hyphae.text import words
from hyphae.text.lines import dropped_by_field

NOT_PULLED_YET = "This node has not come with a branch yet, and its new file can stop the pull that brings it."
RELATION = re.compile(r"\s*([\w-]{1,40})\s*:\s*(\S.*?)\s*")


def add_node(
    store: Store,
    *,
    kind: str | None = None,
    title: str | None = None,
    body: str | None = None,
    node_id: str | None = None,
    tags: Sequence[str] | None = None,
    relations: Sequence[str] = (),
    unrelate: Sequence[str] = (),
    supersedes: Sequence[str] = (),
) -> Stored:
    """Add a node, or with `node_id` change the given fields of one. Relations are `TYPE:ID`, and are added.

    A title and body that the project has already give that node, with the tags and relations added to it.
    """
    fields = checked_fields(kind, title, body, tags, is_new=node_id is None)
    added = [*map(_split_relation, as_list(relations)), *((SUPERSEDES, old.strip()) for old in as_list(supersedes))]
    removed = list(map(_split_relation, as_list(unrelate)))
    registry = Registry(reachable_stores(store) if node_id is not None or added else [store])
    with store.lock:
        scope = registry.scope.reread()  # another writer may have registered the project meanwhile
        project = scope.project_or_new()
        with Graph(registry.stores) as graph:
            resolved = [f"{relation}:{_target_id(graph, registry, target)}" for relation, target in added]
            newest = _with_same_text(graph, fields, scope.node_projects) if node_id is None else graph.find(node_id)
            if newest:
                own = own_copy(graph, newest)
                (file, before), is_only_a_copy = open_for_update(own), own.is_only_a_copy() and not store.setup.is_side
                twins, successor = [], successors(graph).get(newest.id)
            else:
                file, before = "", {"id": new_id(store), "kind": FACT, "body": "", "tags": [], "relations": []}
                is_only_a_copy = False
                twins, successor = _standing_twins(graph, fields, scope.node_projects, resolved), None
        node = before | fields
        node["relations"] = list(dict.fromkeys(_without(before["relations"], removed) + resolved))
        if f"{SUPERSEDES}:{node['id']}" in resolved:
            raise UsageError("A node cannot supersede itself.", "Give the new node another title or body.")
        if newest and node_id is None:
            node |= {key: before[key] for key in ("title", "body")}
            node["tags"] = list(dict.fromkeys(before["tags"] + node["tags"]))
        if newest and node_id is None and node == before:
            # The node may lie only on a branch that is dropped later. `know restore` then brings it back.
            keep_in_journal(store, node, file)
            stored = describe_stored(store, node, file, created=False)
            stored["unchanged"] = True
        else:
            node["project"] = node.get("project") or project.id
            stored = save_node(store, node, file, later_than=newest.time if newest else 0)
            if is_only_a_copy:
                store.report.notify(f"{NOT_PULLED_YET} If so, run: {merging_command(store)}")
        if newest and node_id is None:
            stored["redacted"] = redact_for_save(store, fields, "node", node["id"])
        scope.note_presence(project)
    after_save(store)
    stored["relations_added"] = resolved
    # Others' words reach an agent only when it asks for them.
    stored["similar"] = [{"id": it.id, "title": "(a colleague's node)" if it.colleague else it.title} for it in twins]
    if replaced := dropped_by_field(before, node, ("title", "body")):
        stored["replaced"] = replaced
    if successor:
        stored["superseded_by"] = successor
    return stored


def own_copy(graph: Graph, node: Node) -> Node:
    """The node as the caller's store has it. Only that one can be changed."""
    for copy in graph.copies(node.id):
        if copy.store is graph.store:
            return copy
    raise HyphaeError(
        f"The node {node.id} belongs to the store in {store_name(node.store)}, and is never copied into another.",
        "Run the command there.",
    )


def _with_same_text(graph: Graph, fields: Record, projects: list[str]) -> Node | None:
    """The caller's store's node with this title and body, as typed or as they would be stored."""
    title, body = fields["title"], fields.get("body", "")
    same = graph.with_text(title, body, projects) or graph.with_text(
        redact_text(graph.store, title), redact_text(graph.store, body), projects
    )
    return same if same and any(copy.store is graph.store for copy in graph.copies(same.id)) else None


def _standing_twins(graph: Graph, fields: Record, projects: list[str], relations: list[str]) -> list[Node]:
    """The near twins, less those that are superseded and those that the new node refers to."""
    twins = near_twins(graph, fields["title"], fields.get("body", ""), projects)
    known = {*successors(graph), *(relation.partition(":")[2] for relation in relations)} if twins else set()
    return [twin for twin in twins if twin.id not in known]


def _split_relation(text: str) -> tuple[str, str]:
    if not (parts := RELATION.fullmatch(text[:300])):
        raise UsageError(f"'{text[:80]}' is not a relation.", "Write TYPE:ID, such as supports:3f9a.")
    return parts[1], parts[2]


def _target_id(graph: Graph, registry: Registry, target: str) -> str:
    if target in registry.projects:
        return target
    try:
        return graph.find(target).id
    except HyphaeError as error:
        kind = NotFoundError if isinstance(error, NotFoundError) else HyphaeError
        raise kind(f"{error.message} Nothing was saved.", error.hint, **error.details) from None


def _without(relations: list[str], removed: list[tuple[str, str]]) -> list[str]:
    for kind, target in removed:
        fitting = [relation for relation in relations if relation.startswith(f"{kind}:{target}")]
        if len(fitting) != 1:
            raise HyphaeError(
                f"'{kind}:{target}' fits {len(fitting)} of this node's relations.",
                f"It has: {', '.join(relations[:20]) or 'none'}.",
            )
        relations = [relation for relation in relations if relation not in fitting]
    return relations


MOST_TWINS, CANDIDATES = 3, 20
# The share of words that two nodes must have in common: in their titles, or in title and body together.
TITLES_ALIKE, TEXTS_ALIKE = 0.75, 0.6
WORDS_LOOKED_UP = 24
COMPARED_CHARACTERS = 5000


def near_twins(graph: Graph, title: str, body: str, projects: Collection[str]) -> list[Node]:
    """Most alike first."""
    looked_up = words.telling_words(f"{title} {body[:COMPARED_CHARACTERS]}")[:WORDS_LOOKED_UP]
    title_roots, text_roots = _roots(title), _roots(f"{title} {body}")
    likeness: dict[Node, float] = {}
    for full_text in graph.full_texts(Selection((), projects)) if looked_up else ():
        versions = full_text.best(words.match_any(looked_up), CANDIDATES)
        for _, node_id, _, _ in full_text.identities(versions):
            if node := graph.get_from(full_text.index, node_id):
                in_all = _shared(text_roots, _roots(f"{node.title} {node.body}"))
                if in_all >= TEXTS_ALIKE or _shared(title_roots, _roots(node.title)) >= TITLES_ALIKE:
                    likeness[node] = in_all
    return sorted(likeness, key=lambda node: (-likeness[node], node.id))[:MOST_TWINS]


def _roots(text: str) -> set[str]:
    return set(map(words.rough_root, words.telling_words(text[:COMPARED_CHARACTERS])))


def _shared(one: set[str], other: set[str]) -> float:
    """Dice's coefficient, from 0 to 1."""
    return 2 * len(one & other) / (len(one) + len(other) or 1)
