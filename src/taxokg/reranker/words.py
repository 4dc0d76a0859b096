"""The words of each entity's label and text, as arrays that kernels can compare."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import polars as pl

from taxokg.arrays import Bools, Floats, Ints
from taxokg.kb.vocabulary import Vocabulary
from taxokg.kernels.jit import kernel, slicing
from taxokg.text.tokens import tokenize

CODES = 2**20  # words are hashed to this many numbers
LETTERS = 12
# The head noun of an English phrase stands before the first of these: "theory of ...", "a cell that ...".
_QUALIFIERS = "of in on at to by for from with without within into that which where who whose used , ( : ; .".split()  # noqa: SIM905
# Examples follow these: "includes berry and drupe", "such as oak".
_LISTING = r"(?i)\b(includ(es?|ing)|such as|for example|examples? (are|is)|e\.g\.|compris(es|ing))"
_LIST_MARK = "§"
# In "a kind of fish" the "of" ends nothing.
_KIND_OF = r"(?i)\b(kind|type|form|sort|branch|variety|class|group|genus|species|field|any|one)s? of\b"


class Words(NamedTuple):
    """Entity e has the words `codes[starts[e]:starts[e + 1]]`: those of its label, then its definition and synonyms."""

    starts: Ints
    codes: Ints
    is_qualifier: Bools  # of each word
    label_lengths: Ints
    list_starts: Ints  # where each text starts to list examples, or its length
    first_letters: np.ndarray  # of each label, as code points
    last_letters: np.ndarray  # the same, from its end backwards
    rarities: Floats  # of each code: its inverse document frequency among the labels

    @classmethod
    def of(cls, entities: Vocabulary) -> Words:
        described = [
            " ; ".join(filter(None, (definition, *synonyms)))
            for definition, synonyms in zip(entities.definitions, entities.synonyms, strict=True)
        ]
        labels, descriptions = (pl.Series(texts, dtype=pl.String) for texts in (entities.labels, described))
        label_words = tokenize(labels.to_list())
        descriptions = descriptions.str.replace_all(_KIND_OF, "$1").str.replace(_LISTING, f" ; {_LIST_MARK} ")
        words = label_words.list.concat(tokenize(descriptions.to_list()))
        is_listed = words.list.eval((pl.element() == _LIST_MARK).cum_max())
        label_counts = np.bincount(codes_of(label_words.explode()), minlength=CODES)
        lowered = labels.str.to_lowercase()
        return cls(
            starts=np.concatenate([[0], np.cumsum(_lengths(words))]),
            codes=codes_of(words.explode()),
            is_qualifier=words.explode().is_in(_QUALIFIERS).to_numpy().copy(),
            label_lengths=_lengths(label_words),
            list_starts=_lengths(words) - is_listed.list.sum().to_numpy(),
            first_letters=_code_points(lowered),
            last_letters=_code_points(lowered.str.reverse()),
            rarities=np.log1p(len(entities) / (label_counts.astype(np.float32) + 1)),
        )

    def joined(self, other: Words) -> Words:
        """With further entities, whose words are as rare as they are among these."""
        other = other._replace(starts=other.starts[1:] + self.starts[-1])
        return Words(*map(np.concatenate, zip(self[:-1], other[:-1], strict=True)), self.rarities)  # type: ignore[call-arg]


def codes_of(words: pl.Series) -> Ints:
    singular = words.str.replace(r"(..)ies$", "${1}y").str.replace(r"(..[^s])s$", "$1")
    return (singular.hash().to_numpy() % CODES).astype(np.int64)


def _lengths(lists: pl.Series) -> Ints:
    return lists.list.len().to_numpy().astype(np.int64)


def _code_points(texts: pl.Series) -> np.ndarray:
    return np.array(texts.to_list(), f"U{LETTERS}").view(np.uint32).reshape(-1, LETTERS)


@slicing
def text_of(words: Words, entity: int) -> Ints:
    return words.codes[words.starts[entity] : words.starts[entity + 1]]


@slicing
def label_of(words: Words, entity: int) -> Ints:
    return words.codes[words.starts[entity] : words.starts[entity] + words.label_lengths[entity]]


@kernel
def word_overlaps(words: Words, anchors: Ints, cosines: Floats, coverage: Floats) -> None:
    """For each anchor and entity: the cosine of their labels' words, and how much of its label the anchor's text has.

    Rare words weigh more.
    """
    found_in = np.zeros(CODES, np.uint8)  # 1 for a word of the anchor's text, 2 for one of its label
    for row, anchor in enumerate(anchors):
        own = 0.0
        for code in text_of(words, anchor):
            found_in[code] = 1
        for code in label_of(words, anchor):
            found_in[code] = 2
            own += words.rarities[code] ** 2
        for entity in range(cosines.shape[1]):
            start, stop = words.starts[entity], words.starts[entity] + words.label_lengths[entity]
            is_touched = 0
            for position in range(start, stop):
                is_touched |= found_in[words.codes[position]]
            if is_touched:
                total, in_text, in_label = 0.0, 0.0, 0.0
                for position in range(start, stop):
                    code = words.codes[position]
                    square = words.rarities[code] ** 2
                    total += square
                    in_text += square * (found_in[code] > 0)
                    in_label += square * (found_in[code] > 1)
                cosines[row, entity] = min(in_label / np.sqrt(own * total), 1)
                coverage[row, entity] = in_text / total
        for code in text_of(words, anchor):
            found_in[code] = 0
