"""Loose votes: the entities most like the anchor give what they reach by relations like the one asked."""

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kb.adjacency import Adjacency
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.selection import keep_best
from taxokg.kernels.walks import NONE, degree_of, relation_of, sample
from taxokg.reranker.batch import MIX, SIMILARITIES, Query, QueryArrays, query_at, used_like, worded_like
from taxokg.reranker.family import Accumulator, add, begin, walking_family
from taxokg.reranker.features.votes import softmax

_WAYS = MIX + 1
_VOTERS, _EDGES_A_VOTER = 16, 64


@kernel
def _vote(graph: Adjacency, batch: QueryArrays, out: Accumulator) -> None:
    voters, scratch = np.empty(_VOTERS, np.int64), np.empty(_EDGES_A_VOTER, np.int64)
    nearest, shares = np.empty(_VOTERS, np.float32), np.empty(_VOTERS, np.float32)
    for row in range(len(batch.anchors)):
        begin(out, row)
        query = query_at(graph, batch, row)
        for way in range(_WAYS):
            count = _nearest(graph, query, way, voters, nearest)
            softmax(nearest, shares)
            for place in range(count):
                share = shares[place] * degree_of(graph, voters[place]) ** -0.25
                for entry in sample(graph, voters[place], scratch):
                    target, relation, cited = graph.targets[entry], relation_of(graph, entry), (entry, NONE, NONE)
                    part = share * graph.strengths[entry]
                    add(out, row, target, way, part * worded_like(query, relation), cited)
                    add(out, row, target, _WAYS + way, part * used_like(query, relation), cited)


@in_place
def _nearest(graph: Adjacency, query: Query, way: int, voters: Ints, nearest: Floats) -> int:
    for place in range(len(nearest)):
        nearest[place] = 0
    similarities, count, lowest = query.similarities[way], 0, np.float32(0)
    for entity in range(len(similarities)):
        if similarities[entity] > lowest and entity != query.anchor and degree_of(graph, entity):
            count = keep_best(voters, nearest, count, entity, similarities[entity])
            lowest = nearest[-1]
    return count


FAMILY = walking_family(
    "loose votes",
    {f"worded alike, by {way}": 1.0 for way in SIMILARITIES[:_WAYS]}
    | {f"used alike, by {way}": 0.5 for way in SIMILARITIES[:_WAYS]},
    lambda batch, out: _vote(batch.graph, batch.arrays, out),
    "{other} is like {anchor}, and {edges}.",
)
