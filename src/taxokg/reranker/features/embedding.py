"""The embedding model's scores. All are 0 where it has no say."""

from collections.abc import Mapping

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.reranker.batch import QueryBatch, at, products
from taxokg.reranker.family import Explanation, Family
from taxokg.reranker.index import GraphIndex

_LOWEST = -12.0  # log probability, below which all are alike
_LEAST_PROBABILITY = 0.1  # to be mentioned
_GAIN_FROM = -0.4


def evidence(batch: QueryBatch) -> Floats:
    """The table of log probabilities, from 0 for no support to 1 for certainty."""
    return (1 - batch.embedding_scores.clip(_LOWEST, 0) / _LOWEST) * batch.has_embedding[:, None]


def _cosines(batch: QueryBatch) -> tuple[Floats, Floats]:
    """For a tuned text encoder, the tables of how well each entity fits above the anchor, and below it."""
    if batch.index.embedding is None or not (batch.index.has_tuned_text and batch.asks_is_a):
        return batch.new_table(), batch.new_table()
    as_child, as_parent = batch.index.embedding.anchor_vectors, batch.index.embedding.candidate_vectors
    return products(as_child[batch.anchors], as_parent), products(as_parent[batch.anchors], as_child)


def _present_fits(index: GraphIndex) -> Floats:
    """How well each entity fits below the best of its present parents."""
    assert index.embedding is not None
    children, _, parents = index.kb.taxonomy.T
    as_child, as_parent = index.embedding.anchor_vectors, index.embedding.candidate_vectors
    fits = np.zeros(len(index.kb.entities), np.float32)
    np.maximum.at(fits, children, np.einsum("ij,ij->i", as_child[children], as_parent[parents]))
    return fits


def child_gains(batch: QueryBatch) -> Floats:
    """The table of how much better each entity would fit below the anchor than where it is, counted from far worse."""
    if not (batch.index.has_tuned_text and batch.asks_is_a):
        return batch.new_table()
    return (batch.cached(_cosines)[1] - batch.index.per_entity(_present_fits) - _GAIN_FROM).clip(0)


def compute(batch: QueryBatch, candidates: Ints) -> Floats:
    has_say = batch.has_embedding[:, None]
    probabilities = np.exp(at(batch.embedding_scores, candidates).clip(max=0)) * has_say
    tables = batch.cached(evidence), *batch.cached(_cosines), batch.cached(child_gains)
    return 3 * np.stack([probabilities, probabilities**0.25, *(at(table, candidates) for table in tables)], -1)


def explain(batch: QueryBatch, row: int, candidate: int, values: Mapping[str, float]) -> Explanation | None:
    if values["probability"] < 3 * _LEAST_PROBABILITY:
        return None
    scores = batch.embedding_scores[row]
    rank = 1 + np.count_nonzero((scores > scores[candidate]) & batch.eligible[row])
    model = "text encoder, tuned on the known edges," if batch.index.has_tuned_text else "embedding model"
    return Explanation(f"The {model} ranks it {'first' if rank == 1 else f'number {rank}'}.")


_COLUMNS = ("probability", "root of probability", "log probability", "fit above", "fit below", "gain as child")
FAMILY = Family("embedding", _COLUMNS, compute, explain)
