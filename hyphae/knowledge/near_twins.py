"""Find the nodes that say nearly the same as a new one."""

from __future__ import annotations

from collections.abc import Collection

from hyphae.knowledge.graph import Graph
from hyphae.knowledge.index.full_text import Selection
from hyphae.knowledge.indexed_node import Node
from hyphae.text import words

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
