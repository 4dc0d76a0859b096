"""Names as bags of table rows: a phrase's tokens, or an id's one row."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import polars as pl

from taxokg.arrays import Ints
from taxokg.kb.adjacency import expand
from taxokg.kb.graph import KnowledgeBase

UNKNOWN = 0
MOST_TOKENS = 64
_IS_A_TEXT = "⊑"  # a token of its own, so that a fact "is a" and the taxonomy can differ
# A Chinese or Japanese character, a run of other letters and digits, or one symbol (which keeps C++ apart from C#).
_TOKEN = r"[\p{Han}\p{Hiragana}\p{Katakana}]|[\w&&[^_\p{Han}\p{Hiragana}\p{Katakana}]]+|[^\w\s]"


class Bags(NamedTuple):
    """Name i has the rows `rows[starts[i]:starts[i + 1]]`, and at least one."""

    starts: Ints
    rows: Ints

    @classmethod
    def of_lengths(cls, lengths: Ints, rows: Ints) -> Bags:
        return cls(np.concatenate([[0], np.cumsum(lengths)]), rows)

    @property
    def firsts(self) -> Ints:
        return self.rows[self.starts[:-1]]

    def take(self, names: Ints) -> Bags:
        starts, stops = self.starts[names], self.starts[names + 1]
        return Bags.of_lengths(stops - starts, self.rows[expand(starts, stops)[1]])

    def pooled(self, groups: Ints) -> Bags:
        """One bag for each group of names, with the rows of all its members."""
        members = self.take(np.argsort(groups, kind="stable"))
        return Bags(members.starts[np.concatenate([[0], np.cumsum(np.bincount(groups))])], members.rows)


def vocabulary_of(kb: KnowledgeBase) -> tuple[str, ...]:
    """The tokens of all labels. Token i has row i + 1."""
    return tuple(tokenize([*kb.entities.labels, *relation_texts(kb)]).explode().unique().sort())


def relation_texts(kb: KnowledgeBase) -> tuple[str, ...]:
    return (_IS_A_TEXT, *kb.relations.labels[1:])


def tokenize(texts: Sequence[str]) -> pl.Series:
    spaced = pl.Series(texts, dtype=pl.String).str.normalize("NFKC").str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2")
    tokens = spaced.str.to_lowercase().str.extract_all(_TOKEN).list.head(MOST_TOKENS).to_frame("tokens")
    return tokens.select(pl.when(pl.col("tokens").list.len() > 0).then("tokens").otherwise(pl.lit(["_"]))).to_series()


def token_bags(texts: Sequence[str], vocabulary: tuple[str, ...]) -> Bags:
    tokens = tokenize(texts)
    numbers = tokens.explode().cast(pl.Enum(vocabulary), strict=False).to_physical().cast(pl.Int64)
    return Bags.of_lengths(tokens.list.len().cast(pl.Int64).to_numpy(), (numbers + 1).fill_null(UNKNOWN).to_numpy())


def id_bags(names: int, rows: int) -> Bags:
    """Name i has row i + 1. Names that came after the table was made are unknown."""
    own = np.arange(1, names + 1)
    return Bags(np.arange(names + 1), np.where(own < rows, own, UNKNOWN))
