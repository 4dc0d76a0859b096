"""The edges that carry messages, and the part of them that a batch needs."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kernels.aggregation import Segments
from taxokg.kernels.jit import inline, kernel


class Veil(NamedTuple):
    """What one training step does not see. It is worked out only for the edges that the step reaches."""

    hidden: Ints  # edge numbers
    chances: Floats  # for each edge, that it is dropped; or empty
    seed: int


NO_VEIL = Veil(np.empty(0, np.int64), np.empty(0, np.float32), 0)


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

    def around(self, targets: Ints, veil: Veil, fanout: int) -> tuple[Ints, Segments]:
        """The distinct `targets` followed by their other neighbours, and their visible edges in that numbering.

        A segment gives at most `fanout` edges, evenly spaced, unless that is 0.
        """
        nodes, *segments = _around(*self.segments, self.edge_numbers, targets, veil, fanout or len(self.edge_numbers))
        return nodes, Segments(*segments)


@inline
def _draw(seed: int, item: int) -> float:
    """A number from 0 to 1 that depends on these two alone: SplitMix64's mixing."""
    bits = np.uint64(seed) + np.uint64(item) * np.uint64(0x9E3779B97F4A7C15)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(40)) / 2**24


@inline
def _slot(slots: Ints, items: Ints, item: int) -> int:
    """In a hash table of positions in `items`: where `item` is, or else the free slot for it."""
    slot = (item * 0x9E3779B1) & (len(slots) - 1)
    while slots[slot] >= 0 and items[slots[slot]] != item:
        slot = (slot + 1) & (len(slots) - 1)
    return slot


@kernel
def _around(starts: Ints, sources: Ints, relations: Ints, edges: Ints, targets: Ints, veil: Veil, fanout: int) -> tuple:
    most = 0
    for node in targets:
        most += min(starts[2 * node + 2] - starts[2 * node], 2 * fanout)
    nodes, new_starts = np.empty(len(targets) + most, np.int64), np.zeros(2 * len(targets) + 1, np.int64)
    local = np.full(2 << int(np.log2(2 * min(len(nodes), len(starts) // 2) + 1)), -1, np.int32)
    hidden = np.full(2 << int(np.log2(8 * len(veil.hidden) + 1)), -1, np.int32)
    for position, edge in enumerate(veil.hidden):
        hidden[_slot(hidden, veil.hidden, edge)] = position
    for position, node in enumerate(targets):
        nodes[position] = node
        local[_slot(local, nodes, node)] = position
    new_sources, new_relations = np.empty(most, np.int64), np.empty(most, np.int64)
    found, kept = len(targets), 0
    for position in range(2 * len(targets)):
        segment = 2 * targets[position // 2] + position % 2
        size = starts[segment + 1] - starts[segment]
        offset = int(_draw(veil.seed, ~segment) * size)
        for turn in range(min(size, fanout)):
            entry = starts[segment] + (turn if size <= fanout else (turn * size + offset) // fanout)
            edge = edges[entry]
            is_dropped = len(veil.chances) and _draw(veil.seed, edge) < veil.chances[edge]
            if not is_dropped and hidden[_slot(hidden, veil.hidden, edge)] < 0:
                slot = _slot(local, nodes, sources[entry])
                if local[slot] < 0:
                    local[slot], nodes[found] = found, sources[entry]
                    found += 1
                new_sources[kept], new_relations[kept] = local[slot], relations[entry]
                kept += 1
        new_starts[position + 1] = kept
    return nodes[:found], new_starts, new_sources[:kept], new_relations[:kept]
