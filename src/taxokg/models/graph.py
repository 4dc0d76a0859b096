"""The edges that carry messages, and the part of them that a batch needs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from taxokg.kb.base import IS_A, KnowledgeBase
from taxokg.kb.names import Bools, Ints
from taxokg.kernels.aggregation import Segments
from taxokg.kernels.jit import kernel


class Graph(NamedTuple):
    """Entity v's neighbours: segment 2v has the heads of edges into v, and 2v + 1 the tails of edges out of it."""

    segments: Segments
    edge_numbers: Ints

    @classmethod
    def of(cls, kb: KnowledgeBase, neighbours: str) -> Graph:
        is_a = kb.edges[:, 1] == IS_A
        numbers = np.flatnonzero({"both": np.ones_like(is_a), "taxonomy": is_a, "facts": ~is_a}[neighbours])
        heads, relations, tails = kb.edges[numbers].T
        segments = np.concatenate([2 * tails, 2 * heads + 1])
        order = np.argsort(segments, kind="stable")
        starts = np.concatenate([[0], np.cumsum(np.bincount(segments, minlength=2 * len(kb.entities)))])
        sources = np.concatenate([heads, tails])[order]
        return cls(Segments(starts, sources, np.tile(relations, 2)[order]), np.tile(numbers, 2)[order])

    def around(self, targets: Ints, visible: Bools) -> tuple[Ints, Segments]:
        """The distinct `targets` followed by their other neighbours, and their visible edges in that numbering."""
        nodes, *segments = _around(*self.segments, self.edge_numbers, targets, visible)
        return nodes, Segments(*segments)


@kernel
def _around(starts: Ints, sources: Ints, relations: Ints, edges: Ints, targets: Ints, visible: Bools) -> tuple:
    local = np.full(len(starts) // 2, -1)
    most = 0
    for position, node in enumerate(targets):
        local[node] = position
        most += starts[2 * node + 2] - starts[2 * node]
    nodes, new_starts = np.empty(len(targets) + most, np.int64), np.zeros(2 * len(targets) + 1, np.int64)
    new_sources, new_relations = np.empty(most, np.int64), np.empty(most, np.int64)
    found, kept = len(targets), 0
    for position, node in enumerate(targets):
        nodes[position] = node
        for side in range(2):
            for entry in range(starts[2 * node + side], starts[2 * node + side + 1]):
                if visible[edges[entry]]:
                    source = sources[entry]
                    if local[source] < 0:
                        local[source], nodes[found] = found, source
                        found += 1
                    new_sources[kept], new_relations[kept] = local[source], relations[entry]
                    kept += 1
            new_starts[2 * position + side + 1] = kept
    return nodes[:found], new_starts, new_sources[:kept], new_relations[:kept]
