"""Links: the anchor and the candidate are linked already, by a relation like the one asked or by any."""

import numpy as np

from taxokg.kb.adjacency import Adjacency
from taxokg.kernels.jit import kernel
from taxokg.kernels.walks import NONE, relation_of, sample
from taxokg.reranker.batch import QueryArrays, query_at, used_like, worded_like
from taxokg.reranker.family import Accumulator, add, begin, walking_family

_WORDED, _REVERSED, _USED, _ANY = range(4)
_MOST_EDGES = 8192


@kernel
def _follow_links(graph: Adjacency, batch: QueryArrays, out: Accumulator) -> None:
    scratch = np.empty(_MOST_EDGES, np.int64)
    for row in range(len(batch.anchors)):
        begin(out, row)
        query = query_at(graph, batch, row)
        for entry in sample(graph, query.anchor, scratch):
            target, relation, strength = graph.targets[entry], relation_of(graph, entry), graph.strengths[entry]
            cited = entry, NONE, NONE
            add(out, row, target, _WORDED, strength * worded_like(query, relation), cited)
            add(out, row, target, _REVERSED, strength * worded_like(query, relation ^ 1), cited)
            add(out, row, target, _USED, strength * used_like(query, relation), cited)
            add(out, row, target, _ANY, strength, cited)


FAMILY = walking_family(
    "links",
    {"worded alike": 1.0, "worded alike, reversed": 1.0, "used alike": 1.0, "any": 0.05},
    lambda batch, out: _follow_links(batch.graph, batch.arrays, out),
    "The two are linked already: {edges}.",
)
