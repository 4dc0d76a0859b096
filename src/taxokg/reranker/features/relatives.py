"""Relatives: the anchor's parents, children and siblings have the answer, by the relation asked or one worded alike."""

import numpy as np

from taxokg.arrays import Ints
from taxokg.kb.adjacency import DOWN, UP, Adjacency
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.walks import NONE, entries_of, group_of, relation_of, sample, size_of
from taxokg.reranker.batch import Query, QueryArrays, query_at, worded_like
from taxokg.reranker.family import Accumulator, add, begin, walking_family

_PARENTS, _CHILDREN, _SIBLINGS = range(3)
_MOST_PARENTS, _MOST_CHILDREN, _MOST_SIBLINGS, _EDGES_A_RELATIVE = 12, 32, 12, 24


@kernel
def _ask_relatives(graph: Adjacency, batch: QueryArrays, out: Accumulator) -> None:
    scratch = np.empty(_EDGES_A_RELATIVE, np.int64)
    for row in range(len(batch.anchors)):
        begin(out, row)
        query = query_at(graph, batch, row)
        parents, children = group_of(graph, query.anchor, UP), group_of(graph, query.anchor, DOWN)
        for child in entries_of(graph, children, _MOST_CHILDREN):
            share = 1 / min(size_of(graph, children), _MOST_CHILDREN)
            _add_answers(graph, query, NONE, child, _CHILDREN, share, scratch, out, row)
        for parent in entries_of(graph, parents, _MOST_PARENTS):
            share, siblings = 1 / min(size_of(graph, parents), _MOST_PARENTS), graph.mirrors[parent]
            _add_answers(graph, query, NONE, parent, _PARENTS, share, scratch, out, row)
            share /= min(size_of(graph, siblings), _MOST_SIBLINGS)
            for sibling in entries_of(graph, siblings, _MOST_SIBLINGS):
                _add_answers(graph, query, parent, sibling, _SIBLINGS, share, scratch, out, row)


@in_place
def _add_answers(
    graph: Adjacency,
    query: Query,
    first: int,
    last: int,
    column: int,
    share: float,
    scratch: Ints,
    out: Accumulator,
    row: int,
) -> None:
    """Add the answers of the relative that the entries `first` (or NONE) and `last` lead to."""
    relative = graph.targets[last]
    if relative == query.anchor:
        return
    share *= graph.strengths[last]
    for entry in entries_of(graph, group_of(graph, relative, query.relation), _EDGES_A_RELATIVE):
        add(out, row, graph.targets[entry], column, share * graph.strengths[entry], (first, last, entry))
    for entry in sample(graph, relative, scratch):
        if relation_of(graph, entry) != query.relation:
            part = share * graph.strengths[entry] * worded_like(query, relation_of(graph, entry))
            add(out, row, graph.targets[entry], column, part, (first, last, entry))


FAMILY = walking_family(
    "relatives",
    {"parents": 1.0, "children": 1.0, "siblings": 1.0},
    lambda batch, out: _ask_relatives(batch.graph, batch.arrays, out),
    "Relatives in the taxonomy: {edges}.",
)
