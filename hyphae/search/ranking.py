"""The one ranking behind search, recall and context.

Hits come in tiers: an identifier exactly as typed, then every word, then the rest. Inside a tier the score decides:
BM25 divided by the sum of the query words' weights, plus the cosine between the texts when the model is on.
Beside the model, words count for less when the store knows few of them.
"""

from __future__ import annotations

from enum import Enum
from typing import TYPE_CHECKING, NamedTuple

from hyphae.knowledge.graph import SPARE_ROWS, Graph, Node, successors
from hyphae.knowledge.index.full_text import CROWD, FullText, Selection
from hyphae.search.terms import BEGINNING, Lookup, Term, Vocabulary, look_up_query, match_every
from hyphae.text import words
from hyphae.text.words import holds_identifier

if TYPE_CHECKING:
    from hyphae.search.meaning.similarity import Meaning, Similarity

LEAST_CANDIDATES = 50
# Holding a word at all counts for this share, however long the text is (as in BM25+).
PRESENCE = 0.5
# Beside the model, words count in full once the store knows this share of the query's, by weight.
WELL_KNOWN = 0.8
# A hit that lacks a word is weak below this score with the model, and below this share of the words' weight without.
SURE_SCORE, SURE_COVERAGE = 0.4, 0.5
# Below this cosine, a node that shares no word with the query is no hit at all.
LEAST_COSINE = 0.1


class Match(Enum):
    EXACT = "exact"  # every word, and the identifiers among them as they were typed
    FULL = "full"
    TYPO = "typo"  # every word, once a typo is corrected
    PARTIAL = "partial"
    MEANING = "meaning"  # no word


TIERS = {Match.EXACT: 0, Match.FULL: 1, Match.TYPO: 2, Match.PARTIAL: 3, Match.MEANING: 3}


class Query(NamedTuple):
    text: str  # what the model reads
    terms: list[str]
    is_typed: bool = False  # a person's own query, in which typos are forgiven and compounds are taken apart

    @classmethod
    def typed(cls, text: str) -> Query:
        return cls(text.strip(), words.typed_terms(text), is_typed=True)


class Ranked(NamedTuple):
    node: Node
    match: Match
    score: float
    cosine: float
    weak: bool
    superseded_by: str

    @property
    def has_every_word(self) -> bool:
        return self.match in (Match.EXACT, Match.FULL)


class Ranking(NamedTuple):
    hits: list[Ranked]
    terms: list[str]  # the words that were looked for in the end
    corrected: dict[str, str]


def rank(graph: Graph, query: Query, selection: Selection, limit: int, meaning: Meaning | None = None) -> Ranking:
    """The best `limit` nodes for a query."""
    if not query.terms:
        return Ranking(_Ranker(graph, selection, limit).holding(query.text), [query.text], {})
    lookup = look_up_query(
        Vocabulary(graph.full_texts(selection)),
        query.terms,
        is_typed=query.is_typed,
        knows=meaning.model.knows if meaning else None,
    )
    text = " ".join(lookup.corrected.get(words.plain(word), word) for word in query.text.split())
    similarity = meaning.similarity(graph, selection, text) if meaning else None
    hits = _Ranker(graph, selection, limit).hits(lookup, similarity)
    return Ranking(hits, [term.text for term in lookup.terms], lookup.corrected)


def best_of(hits: list[Ranked], limit: int) -> list[Ranked]:
    """The first `limit` in order. A superseded node comes last, though weak hits do not push it off the list."""
    ordered = sorted(hits, key=lambda hit: (TIERS[hit.match], -round(hit.score, 6), -hit.node.time, hit.node.id))
    if any(hit.superseded_by for hit in hits):
        chosen = set(sorted(ordered, key=lambda hit: (hit.weak, bool(hit.superseded_by)))[:limit])
        ordered = sorted(filter(chosen.__contains__, ordered), key=lambda hit: bool(hit.superseded_by))
    return ordered[:limit]


class _Candidate(NamedTuple):
    full_text: FullText
    id: str
    time: int
    match: Match
    score: float
    cosine: float
    weak: bool


class _Ranker:
    def __init__(self, graph: Graph, selection: Selection, limit: int) -> None:
        self.graph, self.limit = graph, limit
        self.full_texts = graph.full_texts(selection)
        self.successors = successors(graph)
        self.wanted = max(LEAST_CANDIDATES, limit + SPARE_ROWS) + len(self.successors)

    def holding(self, text: str) -> list[Ranked]:
        """For text with no word in it, such as `->`, which the full-text index does not see."""
        candidates = [
            _Candidate(full_text, node_id, time, Match.EXACT, 1, 0, weak=False)
            for full_text in (self.full_texts if text else ())
            for _, node_id, time, _ in full_text.identities(dict(full_text.texts_holding(text, "", self.wanted)))
        ]
        return self._best(candidates)

    def hits(self, lookup: Lookup, similarity: Similarity | None) -> list[Ranked]:
        return self._best([hit for full_text in self.full_texts for hit in self._score(full_text, lookup, similarity)])

    def _score(self, full_text: FullText, lookup: Lookup, similarity: Similarity | None) -> list[_Candidate]:
        exact = self._exact_matches(full_text, lookup.terms)
        versions = {*exact, *self._word_matches(full_text, lookup.terms)}
        if similarity:
            versions.update(full_text.with_text_keys(similarity.nearest(full_text.index, self.wanted)))
        strength, coverage, held = (dict.fromkeys(versions, 0.0) for _ in range(3))
        total_weight = sum(term.weight for term in lookup.terms)
        trust = _trust_in_words(lookup.terms) if similarity else 1
        for term in lookup.terms if versions else ():
            whole = _strengths(full_text, term.spellings, versions)
            begun = _strengths(full_text, {term.beginning: BEGINNING} if term.beginning else {}, versions)
            for version, value in (begun | whole).items():
                strength[version] += value * term.weight / total_weight * (1 if term.is_code else trust)
                coverage[version] += term.weight / total_weight
                held[version] += version in whole
        identities = full_text.identities(versions)
        cosines = similarity.cosines(full_text.index, [key for *_, key in identities]) if similarity else {}
        candidates = []
        for version, node_id, time, key in identities:
            cosine = cosines.get(key, 0.0)
            score = strength[version] + cosine + exact.get(version, 0)
            if held[version] == len(lookup.terms) and not lookup.taken_apart:
                match = Match.TYPO if lookup.corrected else Match.EXACT if version in exact else Match.FULL
                candidates.append(_Candidate(full_text, node_id, time, match, score, cosine, weak=False))
            elif coverage[version] or cosine >= LEAST_COSINE:
                match = Match.PARTIAL if coverage[version] else Match.MEANING
                weak = score < SURE_SCORE if similarity else coverage[version] <= SURE_COVERAGE
                candidates.append(_Candidate(full_text, node_id, time, match, score, cosine, weak))
        return candidates

    def _word_matches(self, full_text: FullText, terms: list[Term]) -> list[int]:
        """The best with every word; then, unless those are enough, the best with some. Rare words are asked apart."""
        every_word = match_every(terms)
        found = full_text.best(every_word, self.wanted) if every_word else []
        if len(found) < self.wanted:
            known = [term for term in terms if not term.is_unknown]
            if rare := [term.loose_expression for term in known if term.count <= CROWD]:
                found += full_text.best(" OR ".join(rare), 2 * self.wanted)
            common = [term.loose_expression for term in known if term.count > CROWD]
            if common and len(set(found)) < self.wanted:
                found += full_text.best(" OR ".join(common), self.wanted)
        return found

    def _exact_matches(self, full_text: FullText, terms: list[Term]) -> dict[int, float]:
        """The nodes with every word that hold the query's identifiers as typed. The same letter case adds a point."""
        identifiers = [term.identifier for term in terms if term.identifier]
        if not (identifiers and (every_word := match_every(terms))):
            return {}
        return {
            version: float(all(holds_identifier(text, name) for name in identifiers))
            for version, text in full_text.texts_holding(max(identifiers, key=len), every_word, 4 * self.wanted)
            if all(holds_identifier(text.lower(), name.lower()) for name in identifiers)
        }

    def _best(self, candidates: list[_Candidate]) -> list[Ranked]:
        """Only as many nodes are read as can make the list."""
        candidates.sort(key=lambda found: (TIERS[found.match], -round(found.score, 6), -found.time, found.id))
        hits: list[Ranked] = []
        standing = 0
        for found in candidates:
            if standing < self.limit and (node := self.graph.get_from(found.full_text.index, found.id)):
                successor = self.successors.get(node.id, "")
                hits.append(Ranked(node, found.match, found.score, found.cosine, found.weak, successor))
                standing += not successor
        return best_of(hits, self.limit)


def _trust_in_words(terms: list[Term]) -> float:
    """From 0 to 1. A query whose words no node holds is in other words, and the few that do match are mostly chance."""
    known = sum(term.weight for term in terms if term.spellings) / sum(term.weight for term in terms)
    return min(1, known / WELL_KNOWN) ** 2


def term_strengths(full_text: FullText, term: Term, versions: set[int]) -> dict[int, float]:
    """How strongly each text holds a word, or failing that a longer one that begins with it."""
    begun = _strengths(full_text, {term.beginning: BEGINNING} if term.beginning else {}, versions)
    return begun | _strengths(full_text, term.spellings, versions)


def _strengths(full_text: FullText, spellings: dict[str, float], versions: set[int]) -> dict[int, float]:
    """How strongly each node holds a word, by the best of its spellings."""
    best: dict[int, float] = {}
    for phrase, worth in spellings.items():
        for version, strength in full_text.strengths(phrase, versions).items():
            best[version] = max(best.get(version, 0), worth * (PRESENCE + (1 - PRESENCE) * strength))
    return best
