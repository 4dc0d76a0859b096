"""Sheets whose right answers are known."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from taxokg.arrays import Bools
from taxokg.reranker.hiding import Fold
from taxokg.reranker.index import Index
from taxokg.reranker.links import UP
from taxokg.reranker.sheets import BY_SIGNALS, Batch, Sheets, best_of, chunks, embedded, sheets_of
from taxokg.scorer import Scorer


class Examples(NamedTuple):
    sheets: Sheets
    right: Tensor  # question x place
    given: Tensor
    lacking: Tensor  # whether the question has a hidden answer, on its shortlist or not
    stands_for: Tensor  # how many questions that lack nothing there are, for each one asked beside this one

    def take(self, rows: Tensor) -> Examples:
        return Examples(self.sheets.take(rows), *(values[rows] for values in self[1:]))

    @classmethod
    def joined(cls, parts: Iterable[Examples], expected: int = 0) -> Examples:
        """Each part is copied as it comes. Kept until the end, they would pin four times their size in the heap."""
        columns: list[Tensor] = []
        count, sheet_columns = 0, len(Sheets._fields)
        for part in parts:
            own, stop = [*part.sheets, *part[1:]], count + len(part.given)
            columns = columns or [values.new_empty(2 * expected, *values.shape[1:]) for values in own]
            for column, values in zip(columns, own, strict=True):
                if stop > len(column):
                    column.resize_(2 * stop, *values.shape[1:])
                column[count:stop] = values
            count = stop
        columns = [column[:count] for column in columns]
        return cls(Sheets(*columns[:sheet_columns]), *columns[sheet_columns:])


def examples(
    index: Index, fold: Fold, concepts: Bools, entities: Bools, embedding: Scorer | None = None
) -> Iterator[Examples]:
    """The questions of a fold, in chunks. `index` must lack its hidden edges.

    The kinds of question take turns, so that a caller who stops early has some of each.
    """
    count, base, hidden = len(entities), 2 * len(index.kb.relations), fold.hidden
    relations, given = np.unique(np.concatenate([hidden[:, :2], fold.whole])[:, ::-1], axis=0).T
    right = np.unique((hidden[:, 0] * base + hidden[:, 1]) * count + hidden[:, 2])
    lacking = np.isin(given * base + relations, right // count)
    stands_for = np.array(fold.stands_for, np.float32)[(relations == UP).astype(np.int64)]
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
        known = is_right, batch.given, lacking[rows], stands_for[rows]
        yield Examples(sheets._replace(features=sheets.features.half()), *map(torch.from_numpy, known))
