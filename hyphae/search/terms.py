"""A query's words, each with the spellings under which the indexes hold it."""

import math
from collections.abc import Callable
from itertools import pairwise
from typing import NamedTuple

from hyphae.knowledge.index.full_text import CROWD, FullText
from hyphae.text import words
from hyphae.text.words import holds_identifier, identifier_in, one_typo_away, split_identifier, two_word_spellings

# What a match is worth, against 1 for the word as it was typed.
RESPACED, BEGINNING = 0.8, 0.5
SHORTEST_BEGINNING = 4
SPELLINGS_AT_ONCE = 100
MOST_TYPOS = 2


class Term:
    def __init__(self, typed: str) -> None:
        self.text = words.plain(typed)
        self.identifier = identifier_in(typed)
        self.parts = words.plain(split_identifier(typed))
        self.spellings: dict[str, float] = {}  # the FTS5 phrases that count as this word, each with its worth
        self.beginning = ""  # a phrase for the longer words that start with it, if there are any
        self.count = 0  # how many nodes hold it
        self.weight = 0.0  # its inverse document frequency

    @property
    def expression(self) -> str:
        return f"({' OR '.join(self.spellings)})"

    @property
    def loose_expression(self) -> str:
        return f"({' OR '.join(filter(None, [*self.spellings, self.beginning]))})"

    @property
    def is_code(self) -> bool:
        """Whether it is an identifier that does not also pass for prose, as `user-facing` and `API` do."""
        return bool(self.identifier) and not (self.parts == self.text and self.identifier.replace("-", "").isalpha())

    @property
    def is_unknown(self) -> bool:
        return not (self.spellings or self.beginning)


class Vocabulary:
    """The words of several indexes, counted together so that their hits can be compared."""

    def __init__(self, full_texts: list[FullText]) -> None:
        self._full_texts = full_texts
        self._size = sum(full_text.size for full_text in full_texts)

    def count(self, expression: str) -> int:
        return sum(full_text.count(expression) for full_text in self._full_texts)

    def look_up(self, typed: list[str]) -> list[Term]:
        """`env var` is also found as `envvar`, `threadsafe` as `thread-safe`, and `RetryQueue` as `retry_queue`."""
        terms = list(map(Term, typed))
        for term in terms:
            self._add_spellings(term, [term.text], 1)
            self._add_spellings(term, [term.parts, *two_word_spellings(term.text)], RESPACED)
            if len(pieces := words.WORD.findall(term.text)) > 1 and all(map(str.isalpha, pieces)):
                self._add_spellings(term, ["".join(pieces)], RESPACED)
        for pair in pairwise(terms):
            for term in pair if all(term.text.isalnum() for term in pair) else ():
                self._add_spellings(term, [pair[0].text + pair[1].text], RESPACED)
        for term in terms:
            self._weigh(term)
        return terms

    def correction(self, term: Term) -> str:
        """The commonest known word that is one typo away from an unknown one; empty if there is none."""
        known = self._known(one_typo_away(term.text.strip("?!.,")))
        if not known:
            return ""
        commonest = max(known, key=lambda word: self.count(words.phrase(word)))
        # Several spellings may share its stem. The one that a node really holds is the one to show.
        alike = [word for word in known if self.count(words.phrase(word)) == self.count(words.phrase(commonest))]
        return next(filter(self._is_written, alike), commonest)

    def _is_written(self, word: str) -> bool:
        found = (row for full_text in self._full_texts for row in full_text.texts_holding(word, words.phrase(word), 5))
        return any(holds_identifier(text.lower(), word) for _, text in found)

    def _add_spellings(self, term: Term, spellings: list[str], worth: float) -> None:
        for spelling in self._known(spellings):
            term.spellings.setdefault(words.phrase(spelling), worth)

    def _known(self, spellings: list[str]) -> list[str]:
        """Those that some node holds. Most are in none, so they are asked for many at a time."""
        known = []
        for start in range(0, len(spellings), SPELLINGS_AT_ONCE):
            batch = spellings[start : start + SPELLINGS_AT_ONCE]
            if len(batch) <= 2 or self.count(words.match_any(batch)):
                known += [spelling for spelling in batch if self.count(words.phrase(spelling))]
        return known

    def _weigh(self, term: Term) -> None:
        term.count = self.count(" OR ".join(term.spellings)) if term.spellings else 0
        if term.count <= CROWD and term.text.isalpha() and len(term.text) >= SHORTEST_BEGINNING:
            beginning = words.phrase(term.text) + "*"
            if self.count(beginning) > self.count(words.phrase(term.text)):
                term.beginning = beginning
                term.count = term.count or self.count(beginning)
        term.weight = math.log(1 + (self._size - term.count + 0.5) / (term.count + 0.5))


class Lookup(NamedTuple):
    terms: list[Term]
    corrected: dict[str, str]  # each mistyped word, with what it was taken for
    taken_apart: bool = False  # a compound was not found, and its pieces stand in for it


def look_up_query(
    vocabulary: Vocabulary, typed: list[str], *, is_typed: bool, knows: Callable[[str], bool] | None
) -> Lookup:
    """The words as they are; failing that with their typos corrected; failing that in pieces.

    A word that the model `knows` is no typo, even if no node holds it.
    """
    terms = vocabulary.look_up(typed)
    unknown = [term for term in terms if term.is_unknown]
    if not is_typed:
        return Lookup(terms, {})
    mistyped = [term for term in unknown if not (knows and knows(term.text))] if len(unknown) <= MOST_TYPOS else []
    if corrected := {term.text: word for term in mistyped if (word := vocabulary.correction(term))}:
        mended = vocabulary.look_up([corrected.get(words.plain(word), word) for word in typed])
        # A correction must make some node hold every word, unless nothing at all is found without it.
        if len(unknown) == len(terms) or (match_every(mended) and vocabulary.count(match_every(mended))):
            return Lookup(mended, corrected)
    if all(_pieces_of(term) == [term.text] for term in unknown):
        return Lookup(terms, {})
    pieces = (_pieces_of(term) if term.is_unknown else [word] for word, term in zip(typed, terms, strict=True))
    distinct = list(dict.fromkeys(piece for group in pieces for piece in group))
    return Lookup(vocabulary.look_up(distinct[: words.MOST_TERMS]), {}, taken_apart=True)


def match_every(terms: list[Term]) -> str:
    """The expression for the nodes that hold every term; empty when none can."""
    return " AND ".join(term.expression for term in terms) if all(term.spellings for term in terms) else ""


def _pieces_of(term: Term) -> list[str]:
    """The words inside a term that is not found whole: those of a path or identifier, or of a sentence in Chinese."""
    pieces = words.split_runs([term.text])
    if pieces == [term.text] and term.identifier:
        pieces = [piece for piece in words.telling_words(term.parts) if len(piece) > 2]
    return pieces or [term.text]
