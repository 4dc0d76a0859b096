"""The edges of a knowledge base, laid out for walking.

Every edge is an entry at both its ends. Relation r read from the head is the directed relation 2r, and from the tail
2r + 1. A group is one entity's entries under one directed relation: the known answers to one question.
"""

from __future__ import annotations

from taxokg.arrays import Ints
from taxokg.kb.adjacency import DOWN, UP, Adjacency
from taxokg.kernels.jit import in_place, slicing

Links = Adjacency
__all__ = ["DOWN", "UP"]


@in_place
def spread(start: int, stop: int, most: int) -> range:
    """At most `most` evenly spaced positions. Every walk is cut by this, so that hubs cost no more than others."""
    return range(start, stop, max((stop - start + most - 1) // most, 1))


@in_place
def entries_of(links: Links, group: int, most: int) -> range:
    """No entries if `group` is -1."""
    return spread(links.bounds[max(group, 0)], links.bounds[group + 1], most)


@in_place
def size_of(links: Links, group: int) -> int:
    return links.bounds[group + 1] - links.bounds[max(group, 0)]


@in_place
def degree_of(links: Links, entity: int) -> int:
    return links.bounds[links.starts[entity + 1]] - links.bounds[links.starts[entity]]


@in_place
def group_of(links: Links, entity: int, relation: int) -> int:
    return position_of(links.relations, links.starts[entity], links.starts[entity + 1], relation)


@in_place
def position_of(values: Ints, start: int, stop: int, wanted: int) -> int:
    """Where `wanted` stands in the sorted `values[start:stop]`, or -1."""
    low, high = start, stop
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < wanted else (low, middle)
    return low if low < stop and values[low] == wanted else -1


@slicing
def sample(links: Links, entity: int, most: int, room: Ints) -> Ints:
    """Up to `most` of an entity's entries, in `room`. Each relation gets its part, however common the others are."""
    return room[: _sample(links, entity, most, room)]


@in_place
def _sample(links: Links, entity: int, most: int, room: Ints) -> int:
    first, last = links.starts[entity], links.starts[entity + 1]
    each = most if degree_of(links, entity) <= most else max(most // (last - first), 1)
    count = 0
    for group in spread(first, last, most):
        for entry in entries_of(links, group, each):
            room[count] = entry
            count += 1
    return count
