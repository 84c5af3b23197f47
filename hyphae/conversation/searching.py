"""Find turns by their words. The words are looked up and weighed as in a search of knowledge."""

import sqlite3
from contextlib import closing
from typing import Any, cast

from hyphae.conversation.model import Turn
from hyphae.knowledge.index.database import Index
from hyphae.knowledge.index.full_text import FullText
from hyphae.search.ranking import term_strengths
from hyphae.search.terms import Vocabulary, look_up_query
from hyphae.text import words

MOST_HITS = 10
# What a word is worth to a turn, by how far before or after that turn it stands. An answer often lacks the words of
# its question.
_WORTH_BY_DISTANCE = {0: 1.0, -1: 0.5, -2: 0.5, 1: 0.3, 2: 0.3}


def search(turns: list[Turn], query: str) -> list[Turn]:
    """The best turns, the best first. Those that hold every word come before the others."""
    texts = [_text_of(turn) for turn in turns]
    as_typed = {place for place, text in enumerate(texts) if query.strip().lower() in text.lower()}
    if not (typed := words.typed_terms(query)):  # such as `->`
        return [turns[place] for place in sorted(as_typed, reverse=True)[:MOST_HITS]]
    scores, held = dict.fromkeys(range(len(turns)), 0.0), dict.fromkeys(range(len(turns)), 0)
    with closing(sqlite3.connect(":memory:")) as database:
        full_text = _TurnTexts(database, texts)
        terms = look_up_query(Vocabulary([full_text]), typed, is_typed=True, knows=None).terms
        for term in terms:
            strengths = term_strengths(full_text, term, set(scores))
            for place in scores:
                near = (worth * strengths.get(place + distance, 0) for distance, worth in _WORTH_BY_DISTANCE.items())
                scores[place] += term.weight * max(near)
                held[place] += place in strengths
    found = [place for place, score in scores.items() if score]
    found.sort(key=lambda place: (held[place] == len(terms), place in as_typed, scores[place], place), reverse=True)
    return [turns[place] for place in found[:MOST_HITS]]


def _text_of(turn: Turn) -> str:
    return "\n".join([turn.prompt, *(f"{step.text}\n{step.output}" for step in turn.steps)])


class _TurnTexts(FullText):
    """An index that lasts for one search. Each turn is a row's body."""

    def __init__(self, database: sqlite3.Connection, texts: list[str]) -> None:
        self._database, self._texts = database, texts
        self.index, self.size, self._counts = cast(Index, self), len(texts), {}
        database.execute(f'CREATE VIRTUAL TABLE words USING fts5 (title, tags, body, tokenize = "{words.TOKENIZER}")')
        folded = (words.storable(words.fold(words.with_identifier_parts(text))) for text in texts)
        database.executemany("INSERT INTO words (rowid, body) VALUES (?, ?)", enumerate(folded))

    def rows(self, query: str, *values: object) -> list[Any]:
        return self._database.execute(query, values).fetchall()

    def texts_holding(self, text: str, expression: str, limit: int) -> list[tuple[int, str]]:
        return [(place, whole) for place, whole in enumerate(self._texts) if text.lower() in whole.lower()][:limit]
