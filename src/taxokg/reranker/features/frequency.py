"""Frequency: the candidate is a common answer to the relation asked, or to those worded like it."""

import numpy as np

from taxokg.kb.adjacency import Adjacency
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.selection import keep_best
from taxokg.kernels.walks import NONE, size_of
from taxokg.reranker.batch import QueryArrays, query_at, worded_like
from taxokg.reranker.family import Accumulator, add, begin, walking_family

_OWN, _WORDED = range(2)
_OWN_ANSWERS, _LIKE_RELATIONS, _ANSWERS_A_LIKE_RELATION = 256, 32, 32
_LEAST_COSINE = 0.2


@kernel
def _common_answers(graph: Adjacency, batch: QueryArrays, out: Accumulator) -> None:
    relations, weights = np.empty(_LIKE_RELATIONS, np.int64), np.empty(_LIKE_RELATIONS, np.float32)
    for row in range(len(batch.anchors)):
        begin(out, row)
        query, count = query_at(graph, batch, row), 0
        _add_commonest(graph, query.relation, _OWN_ANSWERS, _OWN, 1.0, out, row)
        for relation in range(query.relation % 2, len(query.used), 2):
            is_like = query.worded[relation // 2] > _LEAST_COSINE and relation != query.relation
            if is_like and graph.relation_starts[relation + 1] > graph.relation_starts[relation]:
                count = keep_best(relations, weights, count, relation, worded_like(query, relation))
        for place in range(count):
            weight = weights[place] / count**0.5
            _add_commonest(graph, relations[place], _ANSWERS_A_LIKE_RELATION, _WORDED, weight, out, row)


@in_place
def _add_commonest(
    graph: Adjacency, relation: int, most: int, column: int, weight: float, out: Accumulator, row: int
) -> None:
    start, stop = graph.relation_starts[relation ^ 1], graph.relation_starts[(relation ^ 1) + 1]
    anchors = graph.relation_starts[relation + 1] - graph.relation_starts[relation]
    for group in graph.by_relation[start : min(stop, start + most)]:
        share = weight * size_of(graph, group) / (anchors + 1)
        add(out, row, graph.owners[group], column, share, (graph.bounds[group], NONE, NONE))


FAMILY = walking_family(
    "frequency",
    {"own relation": 0.5, "relations worded alike": 1.0},
    lambda batch, out: _common_answers(batch.graph, batch.arrays, out),
    "It is a common answer, as in: {edges}.",
)
