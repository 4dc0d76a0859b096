"""Signals from the words that two names share."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from taxokg.arrays import Floats, Ints
from taxokg.embedding.phrases import tokenize
from taxokg.kb.vocabulary import Vocabulary
from taxokg.kernels.jit import in_place, slicing
from taxokg.text.embeddings import texts

WORDINGS = ("ends in it", "holds its words", "mentions it", "same start", "shared words")
WORD_CODES = 2**16
_LETTERS = 12


class Words(NamedTuple):
    """The words of each entity's text, as hashes. Its name comes first: the label up to a comma or a bracket."""

    starts: Ints
    codes: Ints
    name_lengths: Ints
    letters: np.ndarray  # the first ones of each name

    @classmethod
    def of(cls, entities: Vocabulary) -> Words:
        names = pl.Series(entities.labels, dtype=pl.String).str.replace(r"(?s)(.)(, | \(|: ).*", "$1")
        tokens = tokenize(texts(entities))
        codes = tokens.explode().str.replace(r"(..[^s])s$", "$1").hash().to_numpy().astype(np.int64)
        lengths = tokens.list.len().cast(pl.Int64).to_numpy()
        return cls(
            np.concatenate([[0], np.cumsum(lengths)]),
            codes,
            np.minimum(tokenize(names.to_list()).list.len().cast(pl.Int64).to_numpy(), lengths),
            np.array(names.str.to_lowercase().to_list(), f"U{_LETTERS}").view(np.uint32).reshape(-1, _LETTERS),
        )

    def joined(self, other: Words) -> Words:
        other = other._replace(starts=other.starts[1:] + self.starts[-1])
        return Words(*(np.concatenate(pair) for pair in zip(self, other, strict=True)))


@slicing
def text_of(words: Words, entity: int) -> Ints:
    return words.codes[words.starts[entity] : words.starts[entity + 1]]


@in_place
def last_word(words: Words, entity: int) -> int:
    return words.codes[words.starts[entity] + words.name_lengths[entity] - 1]


@in_place
def _place(phrase: Ints, text: Ints, start: int) -> int:
    """Where `phrase` first stands in `text` from `start` on, or -1."""
    for place in range(start, len(text) - len(phrase) + 1):
        same = 0
        while same < len(phrase) and text[place + same] == phrase[same]:
            same += 1
        if same == len(phrase):
            return place
    return -1


@in_place
def _share(part: Ints, text: Ints) -> float:
    found = 0
    for place in range(len(part)):
        found += _place(part[place : place + 1], text, 0) >= 0
    return found / len(part)


@in_place
def compare_words(words: Words, one: int, other: int, out: Floats) -> None:
    """What the text of `one` says of the name of `other`, in the order of WORDINGS."""
    text, length = text_of(words, one), words.name_lengths[one]
    name, others = text[:length], text_of(words, other)[: words.name_lengths[other]]
    mention, same = _place(others, text, length), 0
    while same < _LETTERS and words.letters[one, same] and words.letters[one, same] == words.letters[other, same]:
        same += 1
    out[0] = len(others) <= length and _place(others, name, length - len(others)) >= 0
    out[1] = _share(others, name)
    out[2] = 4 / (4 + mention - length) if mention >= 0 else 0
    letters = 4
    while letters < _LETTERS and words.letters[other, letters]:
        letters += 1
    out[3] = same / letters
    out[4] = _share(others, text)
