"""Shortlists with their features, as the ranker reads them. Fitting and serving both get them from here."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from torch import Tensor

from taxokg.arrays import Floats, Ints
from taxokg.kb.adjacency import DOWN, UP
from taxokg.kernels.threads import in_parallel
from taxokg.reranker.batch import SIMILARITIES, Queries, QueryBatch
from taxokg.reranker.features import FAMILIES, votes
from taxokg.reranker.index import GraphIndex
from taxokg.reranker.retrieval import retrieve

Result = TypeVar("Result")

FACT, PARENT, INSERTION = KINDS = range(3)  # of query
COLUMNS = ["retrieval: support", *(f"{family.name}: {column}" for family in FAMILIES for column in family.columns)]
QUERY_COLUMNS = [
    *("edges", "answers", "parents", "children", "label words", "other words"),
    *("relation's edges", "answers an anchor", "anchors an answer", "candidates"),
    *("asks for a parent", "asks for a child", "is inverse", "is an insertion", "is new", "has no answer"),
    *("has embedding", "has tuned text", "has text", "childless candidates", "new candidates"),
    *(f"nearest voter by {way}" for way in SIMILARITIES),
]
_BATCHES_A_THREAD, _WORK_A_BATCH = 4, 10**8


class FeatureBatch(NamedTuple):
    """One row a query."""

    candidates: Tensor  # query x place, and -1 where a place is empty
    features: Tensor  # query x place x COLUMNS
    offsets: Tensor  # query x place
    query_features: Tensor  # query x QUERY_COLUMNS
    relations: Tensor  # directed
    kinds: Tensor

    def take(self, rows: Tensor | slice) -> FeatureBatch:
        return FeatureBatch(*(values[rows] for values in self))


def featurize(batch: QueryBatch) -> FeatureBatch:
    candidates, support, offsets = retrieve(batch)
    parts: list[np.ndarray] = [support[..., None] / 3]
    for family in FAMILIES:
        parts.append(family.compute(batch, candidates))
        if parts[-1].shape != (expected := (*candidates.shape, len(family.columns))):
            raise ValueError(f"The family {family.name!r} gave the shape {parts[-1].shape}, not {expected}.")
    features = np.concatenate(parts, -1, dtype=np.float32)
    features[candidates < 0] = 0
    kinds = np.where(batch.relations == UP, PARENT, INSERTION if batch.is_insertion else FACT)
    arrays = candidates, features, offsets, _query_features(batch), batch.relations, kinds
    return FeatureBatch(*map(torch.from_numpy, arrays))


def map_batches(
    work: Callable[[QueryBatch], Result], index: GraphIndex, query_sets: Sequence[Queries]
) -> Iterator[tuple[int, Ints, Result]]:
    """For each batch, on all threads: the number of its set, its rows there, and the result of `work`.

    The sets take turns, so that a caller who stops early has some of each.
    """
    pending = []
    for number, queries in enumerate(query_sets):
        chunks = list(queries.chunks())
        turns = np.random.default_rng(0).permutation(len(chunks)) / max(len(chunks), 1)
        pending += [(turn, number, rows) for turn, rows in zip(turns, chunks, strict=True)]
    queue = iter(sorted(pending, key=lambda item: item[:2]))
    while group := list(islice(queue, _BATCHES_A_THREAD * torch.get_num_threads())):

        def run(start: int, stop: int, group: list = group) -> list[tuple[int, Ints, Result]]:
            own = group[start:stop]
            return [(number, rows, work(QueryBatch(index, query_sets[number].take(rows)))) for _, number, rows in own]

        for results in in_parallel(run, len(group), len(group) * _WORK_A_BATCH):
            yield from results


def _query_features(batch: QueryBatch) -> Floats:
    """In the order of QUERY_COLUMNS."""
    index, graph, anchors, relations = batch.index, batch.graph, batch.anchors, batch.relations
    degrees, answers = batch.kb.degrees[anchors], graph.sizes(anchors, relations)
    label_words = index.words.label_lengths[anchors]
    other_words = index.words.starts[anchors + 1] - index.words.starts[anchors] - label_words
    of_anchor = degrees, answers, graph.sizes(anchors, UP), graph.sizes(anchors, DOWN), label_words, other_words

    edges, askers = batch.kb.relation_counts[relations // 2], np.maximum(np.diff(graph.relation_starts), 1)
    of_relation = edges, edges / askers[relations], edges / askers[relations ^ 1], batch.eligible.sum(1)

    flags = relations == UP, relations == DOWN, relations % 2, batch.is_insertion, degrees == 0, answers == 0
    inputs = batch.has_embedding, index.has_tuned_text, index.text.encoder is not None
    allowed = batch.queries.allowed
    childless, new = (np.count_nonzero(allowed & ~each) for each in (index.is_concept, batch.kb.degrees > 0))
    pool = np.array([childless, 4 * new]).clip(max=allowed.sum()) / max(allowed.sum(), 1)
    nearest = 2 * batch.cached(votes.voters).similarities[..., 0].clip(max=1.5)
    columns = *np.log1p([*of_anchor, *of_relation]) / 2, *flags, *inputs, *pool, *nearest.T
    return np.column_stack(np.broadcast_arrays(*columns)).astype(np.float32) - 0.5
