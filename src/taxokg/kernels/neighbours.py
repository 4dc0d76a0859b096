"""The part of a graph that a batch's graph layer reads: its entities' neighbours, without the masked edges."""

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Bools, Floats, Ints
from taxokg.kb.adjacency import Adjacency
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kernels.aggregation import Segments
from taxokg.kernels.jit import inline, kernel

_GOLDEN = 0x9E3779B97F4A7C15


class EdgeMask(NamedTuple):
    """The edges that one training step does not see. It is worked out only for those that the step reaches."""

    hidden: Ints  # as `KnowledgeBase.keys` gives them
    drop_chances: Floats  # of a fact with 0, 1 or 2 ends in the taxonomy, or empty; an is-a edge has the first
    in_taxonomy: Bools  # for each entity
    seed: int


NO_MASK = EdgeMask(np.empty(0, np.int64), np.empty(0, np.float32), np.empty(0, bool), 0)


def neighbourhood(kb: KnowledgeBase, targets: Ints, kinds: str, mask: EdgeMask, fanout: int) -> tuple[Ints, Segments]:
    """The distinct `targets` followed by their other neighbours, and their visible edges in that numbering.

    Segment 2i has the edges into target i, and 2i + 1 those out of it: at most `fanout`, evenly spaced, unless that
    is 0. `kinds` is "taxonomy", "facts" or "both".
    """
    relations = IS_A + (kinds == "facts"), IS_A + 1 if kinds == "taxonomy" else len(kb.relations)
    nodes, *segments = _neighbourhood(kb.adjacency, targets, relations, mask, fanout or len(kb) + 1)
    return nodes, Segments(*segments)


@kernel
def _neighbourhood(graph: Adjacency, targets: Ints, kept_relations: tuple, mask: EdgeMask, fanout: int) -> tuple:
    most, entities = 0, len(graph.starts) - 1
    for node in targets:
        most += min(graph.bounds[graph.starts[node + 1]] - graph.bounds[graph.starts[node]], 2 * fanout)
    nodes, starts = np.empty(len(targets) + most, np.int64), np.zeros(2 * len(targets) + 1, np.int64)
    places = np.full(2 << int(np.log2(2 * min(len(nodes), entities) + 1)), -1, np.int32)
    hidden = np.full(2 << int(np.log2(8 * len(mask.hidden) + 1)), -1, np.int32)
    for position, key in enumerate(mask.hidden):
        hidden[_slot(hidden, mask.hidden, key)] = position
    for position, node in enumerate(targets):
        nodes[position] = node
        places[_slot(places, nodes, node)] = position
    sources, relations = np.empty(most, np.int64), np.empty(most, np.int64)
    found, kept = len(targets), 0
    for segment in range(2 * len(targets)):
        node, is_incoming = targets[segment // 2], 1 - segment % 2
        size = 0
        for group in range(graph.starts[node], graph.starts[node + 1]):
            size += _edges_in(graph, group, is_incoming, kept_relations)
        offset = int(_draw(mask.seed, ~(2 * node + segment % 2)) * size)
        group, passed = graph.starts[node], 0  # the segment's edges in the groups before this one
        for turn in range(min(size, fanout)):
            place = turn if size <= fanout else (turn * size + offset) // fanout
            while place >= passed + _edges_in(graph, group, is_incoming, kept_relations):
                passed += _edges_in(graph, group, is_incoming, kept_relations)
                group += 1
            source, relation = graph.targets[graph.bounds[group] + place - passed], graph.relations[group] // 2
            head, tail = (source, node) if is_incoming else (node, source)
            key = (head * (len(graph.relation_starts) // 2) + relation) * entities + tail
            if hidden[_slot(hidden, mask.hidden, key)] < 0 and not _is_dropped(mask, key, head, relation, tail):
                slot = _slot(places, nodes, source)
                if places[slot] < 0:
                    places[slot], nodes[found] = found, source
                    found += 1
                sources[kept], relations[kept] = places[slot], relation
                kept += 1
        starts[segment + 1] = kept
    return nodes[:found], starts, sources[:kept], relations[:kept]


@inline
def _edges_in(graph: Adjacency, group: int, is_incoming: int, kept_relations: tuple) -> int:
    """The size of a group that has this direction and one of these relations. Others count as empty."""
    directed = graph.relations[group]
    counts = directed % 2 == is_incoming and kept_relations[0] <= directed // 2 < kept_relations[1]
    return graph.bounds[group + 1] - graph.bounds[group] if counts else 0


@inline
def _is_dropped(mask: EdgeMask, key: int, head: int, relation: int, tail: int) -> bool:
    if not len(mask.drop_chances):
        return False
    ends = 0 if relation == IS_A else int(mask.in_taxonomy[head]) + int(mask.in_taxonomy[tail])
    return _draw(mask.seed, key) < mask.drop_chances[ends]


@inline
def _draw(seed: int, item: int) -> float:
    """A number from 0 to 1 that depends on these two alone: SplitMix64's mixing."""
    bits = np.uint64(seed) + np.uint64(item) * np.uint64(_GOLDEN)
    bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.int64(bits >> np.uint64(40)) / 2**24


@inline
def _slot(slots: Ints, items: Ints, item: int) -> int:
    """In a hash table of positions in `items`: where `item` is, or else the free slot for it."""
    slot = int(np.int64((np.uint64(item) * np.uint64(_GOLDEN)) >> np.uint64(32))) & (len(slots) - 1)
    while slots[slot] >= 0 and items[slots[slot]] != item:
        slot = (slot + 1) & (len(slots) - 1)
    return slot
