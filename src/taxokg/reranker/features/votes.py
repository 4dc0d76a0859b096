"""Votes: the entities most like the anchor that have the relation give their answers."""

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kb.adjacency import Adjacency
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.selection import keep_best
from taxokg.kernels.walks import NONE, entries_of, size_of
from taxokg.reranker.batch import SIMILARITIES, QueryArrays, QueryBatch, query_at
from taxokg.reranker.family import Accumulator, add, begin, walking_family

_VOTERS, _ANSWERS_A_VOTER = 48, 64


class Voters(NamedTuple):
    """Query x SIMILARITIES x rank, the nearest first."""

    groups: Ints  # of their answers
    similarities: Floats  # 0 where the voters run out


def voters(batch: QueryBatch) -> Voters:
    shape = len(batch.anchors), len(SIMILARITIES), _VOTERS
    found = Voters(np.empty(shape, np.int64), np.zeros(shape, np.float32))
    _find_voters(batch.graph, batch.arrays, found)
    return found


@kernel
def _find_voters(graph: Adjacency, batch: QueryArrays, out: Voters) -> None:
    for row in range(len(batch.anchors)):
        query = query_at(graph, batch, row)
        askers = graph.by_relation[graph.relation_starts[query.relation] : graph.relation_starts[query.relation + 1]]
        owners = graph.owners[askers]
        for way, similarities in enumerate(query.similarities):
            groups, nearest, count = out.groups[row, way], out.similarities[row, way], 0
            for place, owner in enumerate(owners):
                if similarities[owner] > nearest[-1] and owner != query.anchor:
                    count = keep_best(groups, nearest, count, askers[place], similarities[owner])


@in_place
def softmax(similarities: Floats, out: Floats) -> None:
    """Of falling similarities, without the zeros. The temperature follows their spread, so it suits every measure."""
    temperature, total = (similarities[0] - similarities[-1]) / 4 + 1e-4, 1e-30
    for place, similarity in enumerate(similarities):
        out[place] = np.exp((similarity - similarities[0]) / temperature) if similarity > 0 else 0
        total += out[place]
    for place in range(len(out)):
        out[place] /= total


@kernel
def _vote(graph: Adjacency, found: Voters, out: Accumulator) -> None:
    shares = np.empty(_VOTERS, np.float32)
    for row in range(len(found.groups)):
        begin(out, row)
        for way in range(found.groups.shape[1]):
            softmax(found.similarities[row, way], shares)
            for group, share in zip(found.groups[row, way], shares):  # noqa: B905 (Numba's zip has no `strict`)
                if share > 0:
                    share *= size_of(graph, group) ** -0.25
                    for entry in entries_of(graph, group, _ANSWERS_A_VOTER):
                        add(out, row, graph.targets[entry], way, share * graph.strengths[entry], (entry, NONE, NONE))


FAMILY = walking_family(
    "votes",
    {f"by {way}": 1.0 for way in SIMILARITIES},
    lambda batch, out: _vote(batch.graph, batch.cached(voters), out),
    "{other} is like {anchor}, and {edges}.",
)
