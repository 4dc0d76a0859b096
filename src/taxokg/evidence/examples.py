"""Sheets whose right answers are known."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from taxokg.evidence.index import Index
from taxokg.evidence.links import UP
from taxokg.evidence.sheets import BY_SIGNALS, Batch, Sheets, best_of, chunks, embedded, sheets_of
from taxokg.kb.names import Bools, Ints
from taxokg.models.scorer import Scorer


class Examples(NamedTuple):
    sheets: Sheets
    right: Tensor  # question x place
    given: Tensor

    def take(self, rows: Tensor) -> Examples:
        return Examples(self.sheets.take(rows), self.right[rows], self.given[rows])

    @classmethod
    def joined(cls, parts: Sequence[Examples]) -> Examples:
        sheets, right, given = zip(*parts, strict=True)
        return cls(Sheets.joined(sheets), torch.cat(right), torch.cat(given))


def examples(
    index: Index, hidden: Ints, concepts: Bools, entities: Bools, embedding: Scorer | None = None
) -> Iterator[Examples]:
    """The questions that rows of (given, directed relation, answer) make, in chunks. `index` must lack those edges.

    The kinds of question take turns, so that a caller who stops early has some of each.
    """
    relations, given = np.unique(hidden[:, 1::-1], axis=0).T
    count, base = len(entities), 2 * len(index.kb.relations)
    right = np.unique((hidden[:, 0] * base + hidden[:, 1]) * count + hidden[:, 2])
    kinds = np.where(relations == UP, 0, 1 + relations % 2)
    rng, queue = np.random.default_rng(0), []
    for kind in range(3):
        own = list(chunks(np.flatnonzero(kinds == kind), count))
        queue += [(turn / len(own), kind, own[number]) for turn, number in enumerate(rng.permutation(len(own)))]
    for _, kind, rows in sorted(queue, key=lambda item: item[:2]):
        batch = Batch(given[rows], relations[rows], entities if kind else concepts)
        chances = embedded(embedding, index, batch) if embedding else None
        named = np.empty((len(rows), 0), np.int64) if chances is None else best_of(chances, index, batch)
        found = index.shortlists(*batch, BY_SIGNALS, named)
        sheets = sheets_of(index, batch, found, chances)
        keys = (batch.given * base + batch.relations)[:, None] * count + found.candidates
        is_right = (right[np.searchsorted(right, keys) % len(right)] == keys) & (found.candidates >= 0)
        yield Examples(
            sheets._replace(features=sheets.features.half()), torch.from_numpy(is_right), torch.from_numpy(batch.given)
        )
