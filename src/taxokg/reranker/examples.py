"""Feature batches whose right answers are known."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import torch
from torch import Tensor

from taxokg.embedding.network import Network
from taxokg.embedding.scoring import NetworkScorer
from taxokg.kb.graph import KnowledgeBase
from taxokg.reranker.feature_batch import FeatureBatch, featurize, map_batches
from taxokg.reranker.folds import Fold
from taxokg.reranker.index import GraphIndex


@dataclass(frozen=True)
class Examples:
    batch: FeatureBatch
    right: Tensor  # query x place
    lacking: Tensor  # whether the query has a hidden answer, on its shortlist or not
    gap_offsets: Tensor  # as in `Fold`

    def __len__(self) -> int:
        return len(self.right)

    def take(self, rows: Tensor | slice) -> Examples:
        return Examples(self.batch.take(rows), self.right[rows], self.lacking[rows], self.gap_offsets[rows])

    @classmethod
    def joined(cls, parts: Iterable[Examples], expected: int = 0) -> Examples | None:
        """Each part is copied as it comes. Kept until the end, they would pin four times their size in the heap."""
        columns: list[Tensor] = []
        count = 0
        for part in parts:
            own, stop = [*part.batch, part.right, part.lacking, part.gap_offsets], count + len(part)
            columns = columns or [values.new_empty(2 * expected, *values.shape[1:]) for values in own]
            for column, values in zip(columns, own, strict=True):
                if stop > len(column):
                    column.resize_(2 * stop, *values.shape[1:])
                column[count:stop] = values
            count = stop
        columns = [column[:count] for column in columns]
        return cls(FeatureBatch(*columns[:-3]), *columns[-3:]) if count else None


def fold_index(kb: KnowledgeBase, whole: KnowledgeBase, network: Network, with_embedding: bool) -> GraphIndex:
    """For `kb`, which has the names of `whole` and perhaps more, but other edges and perhaps less text."""
    assert network.text_embeddings is not None
    text = network.text_embeddings.widened(kb)
    if kb.entities.details is not whole.entities.details:
        bare = [whole.entities.numbers[name] for name in whole.entities.details if name not in kb.entities.details]
        text = text.reread(kb.entities, np.array(bare, np.int64))
    return GraphIndex.of(kb, text, NetworkScorer(network, network.view(kb)) if with_embedding else None)


def examples(index: GraphIndex, fold: Fold) -> Iterator[Examples]:
    """The fold's queries, a batch at a time. `index` is that of its visible edges, so no feature knows an answer."""
    shape = len(index.kb.entities), 2 * len(index.kb.relations), len(index.kb.entities)
    hidden = np.unique(np.ravel_multi_index(tuple(fold.hidden.T), shape))
    for number, rows, batch in map_batches(featurize, index, fold.query_sets):
        queries, candidates = fold.query_sets[number].take(rows), batch.candidates.numpy()
        firsts = np.ravel_multi_index((queries.anchors, queries.relations, 0), shape)
        keys = firsts[:, None] + candidates
        right = (hidden[np.searchsorted(hidden, keys) % len(hidden)] == keys) & (candidates >= 0)
        lacking = np.searchsorted(hidden, firsts + shape[2]) > np.searchsorted(hidden, firsts)
        known = right, lacking, fold.gap_offsets[number][rows]
        yield Examples(batch._replace(features=batch.features.half()), *map(torch.from_numpy, known))
