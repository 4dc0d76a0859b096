"""Steps through an `Adjacency`, for use inside kernels. Every step is capped, so a hub costs no more than others."""

from taxokg.arrays import Ints
from taxokg.kb.adjacency import Adjacency
from taxokg.kernels.jit import in_place, slicing

NONE = -1  # in place of a group, an entry or an entity


@in_place
def spread(start: int, stop: int, most: int) -> range:
    """At most `most` evenly spaced positions."""
    return range(start, stop, max((stop - start + most - 1) // most, 1))


@in_place
def position_of(values: Ints, start: int, stop: int, wanted: int) -> int:
    """Where `wanted` stands in the sorted `values[start:stop]`, or NONE."""
    low, high = start, stop
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < wanted else (low, middle)
    return low if low < stop and values[low] == wanted else NONE


@in_place
def group_of(graph: Adjacency, entity: int, relation: int) -> int:
    """The group of an entity's answers under a directed relation, or NONE."""
    return position_of(graph.relations, graph.starts[entity], graph.starts[entity + 1], relation)


@in_place
def entries_of(graph: Adjacency, group: int, most: int) -> range:
    """Up to `most` entries of a group, which may be NONE."""
    return spread(graph.bounds[max(group, 0)], graph.bounds[group + 1], most)


@in_place
def size_of(graph: Adjacency, group: int) -> int:
    return graph.bounds[group + 1] - graph.bounds[max(group, 0)]


@in_place
def degree_of(graph: Adjacency, entity: int) -> int:
    return graph.bounds[graph.starts[entity + 1]] - graph.bounds[graph.starts[entity]]


@in_place
def relation_of(graph: Adjacency, entry: int) -> int:
    return graph.relations[graph.groups[entry]]


@slicing
def sample(graph: Adjacency, entity: int, scratch: Ints) -> Ints:
    """As many of an entity's entries as `scratch` holds. Each relation gets its part, however common the others are."""
    return scratch[: _sample(graph, entity, scratch)]


@in_place
def _sample(graph: Adjacency, entity: int, out: Ints) -> int:
    first, last, most = graph.starts[entity], graph.starts[entity + 1], len(out)
    each = most if degree_of(graph, entity) <= most else max(most // (last - first), 1)
    count = 0
    for group in spread(first, last, most):
        for entry in entries_of(graph, group, each):
            out[count] = entry
            count += 1
    return count
