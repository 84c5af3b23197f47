"""The sentence model, which turns a text into a vector of length 1."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from hyphae.text.words import as_prose, storable

if TYPE_CHECKING:
    from onnxruntime import InferenceSession
    from tokenizers import CompiledTokenizer

Vector = NDArray[np.float32]

DIMENSIONS = 384
# The model was trained on short texts, so a long body is read in passages, each under the title.
PASSAGE_TOKENS, TITLE_TOKENS, MOST_PASSAGES = 160, 48, 8
MOST_CHARACTERS = 8000
START, END = 101, 102  # the ids of [CLS] and [SEP]


class Model:
    def __init__(self, tokenizer: CompiledTokenizer, session: InferenceSession) -> None:
        self._tokenizer, self._session = tokenizer, session

    def knows(self, word: str) -> bool:
        """Whether the word is in the model's vocabulary whole."""
        return word.isascii() and len(self._tokens(word.strip("?!.,"))) == 1

    def embed_query(self, text: str) -> Vector:
        return self._embed(self._tokens(text)[:PASSAGE_TOKENS])

    def embed_note(self, title: str, body: str) -> list[Vector]:
        """One vector for each passage."""
        heading, tokens = self._tokens(f"{title}.")[:TITLE_TOKENS], self._tokens(body)[: MOST_PASSAGES * PASSAGE_TOKENS]
        passages = np.array_split(np.array(tokens, np.int64), max(1, -(-len(tokens) // PASSAGE_TOKENS)))
        return [self._embed([*heading, *passage]) for passage in passages]

    def _tokens(self, text: str) -> list[int]:
        prose = as_prose(storable(text[:MOST_CHARACTERS]))
        return list(self._tokenizer.encode(prose, add_special_tokens=False, padding=None, truncation=None).ids)

    def _embed(self, tokens: list[int]) -> Vector:
        """One text a run: in int8 the model scales a whole batch together, and a vector would depend on the others."""
        ids = np.array([[START, *tokens, END]], np.int64)
        inputs = {"input_ids": ids, "attention_mask": np.ones_like(ids), "token_type_ids": np.zeros_like(ids)}
        mean: Vector = self._session.run(None, inputs)[0][0].mean(axis=0)
        return mean / np.float32(np.sqrt((mean * mean).sum()))
