"""Hierarchy, for is-a only: how well the anchor fits the candidate's children and parents."""

from collections.abc import Mapping

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kb.adjacency import DOWN, UP, Adjacency
from taxokg.kb.graph import IS_A
from taxokg.kernels.jit import kernel
from taxokg.kernels.walks import NONE, entries_of, group_of
from taxokg.reranker.batch import EMBEDDING, NAME, WORDS, QueryBatch
from taxokg.reranker.family import Explanation, Family, in_words
from taxokg.reranker.features.embedding import child_gains, evidence

_MOST_NEIGHBOURS = 128
_LEAST_COSINE = 0.25  # to be cited
_TABLES = {
    "name": lambda batch: batch.similarities[:, NAME],
    "words": lambda batch: batch.similarities[:, WORDS],
    "embedding": lambda batch: batch.similarities[:, EMBEDDING],
    "coverage": lambda batch: batch.coverage,
    "score as parent": lambda batch: batch.cached(evidence),
    "gain as child": lambda batch: batch.cached(child_gains),
}


@kernel
def _best_and_mean(graph: Adjacency, relation: int, table: Floats, anchors: Ints, candidates: Ints) -> Floats:
    """Of a table's values for each candidate's neighbours, other than the anchor."""
    out = np.zeros((len(candidates), candidates.shape[1], 2), np.float32)
    for row, place in np.ndindex(candidates.shape):
        if candidates[row, place] != NONE:
            best, total, count = 0.0, 0.0, 0
            for entry in entries_of(graph, group_of(graph, candidates[row, place], relation), _MOST_NEIGHBOURS):
                if graph.targets[entry] != anchors[row]:
                    value = table[row, graph.targets[entry]]
                    best, total, count = max(best, value), total + value, count + 1
            out[row, place, 0], out[row, place, 1] = best, total / max(count, 1)
    return out


def compute(batch: QueryBatch, candidates: Ints) -> Floats:
    if not batch.asks_is_a:
        return np.zeros((*candidates.shape, len(_COLUMNS)), np.float32)
    parts = []
    for table in (np.ascontiguousarray(table_of(batch)) for table_of in _TABLES.values()):
        children, parents = (_best_and_mean(batch.graph, side, table, batch.anchors, candidates) for side in (DOWN, UP))
        parts += [children, parents[..., :1]]
    return 3 * np.concatenate(parts, -1)


def explain(batch: QueryBatch, row: int, candidate: int, _: Mapping[str, float]) -> Explanation | None:
    if batch.relations[row] != UP:
        return None
    children = batch.graph.answers(np.array([candidate]), DOWN)[1]
    cosines = batch.similarities[row, NAME, children] * (children != batch.anchors[row])
    if cosines.max(initial=0) < _LEAST_COSINE:
        return None
    edges = np.array([[children[cosines.argmax()], IS_A, candidate]])
    names = batch.label(edges[0, 0]), batch.label(batch.anchors[row])
    return Explanation("{} is like {}, and {}.".format(*names, in_words(batch.kb, edges)), edges)


_COLUMNS = [f"{whose}: {table}" for table in _TABLES for whose in ("best child", "mean child", "best parent")]
FAMILY = Family("hierarchy", _COLUMNS, compute, explain)
