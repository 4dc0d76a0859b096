"""The edges of a knowledge base, indexed by both their ends.

Relation r read from the head is the directed relation 2r, and read from the tail it is 2r + 1. A query is an anchor
entity and a directed relation. Every edge is an entry at each of its ends, and a group is the entries that answer one
query.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints

UP, DOWN = 0, 1  # is-a as a directed relation: to parents, and to children
_MOST_STRENGTH = 1.5


class Adjacency(NamedTuple):
    """Compressed sparse rows, in two levels. It is a tuple of arrays so that kernels can take it."""

    starts: Ints  # entity e has the groups starts[e]:starts[e + 1], in the order of their relations
    owners: Ints  # the anchor of each group
    relations: Ints  # the directed relation of each group
    queries: Ints  # the two above as one sorted key
    bounds: Ints  # group g has the entries bounds[g]:bounds[g + 1], in the order of their targets
    targets: Ints  # of each entry
    groups: Ints  # of each entry
    mirrors: Ints  # of each entry: the group of the same edge at its other end
    strengths: Floats  # of each entry: its edge's confidence, relative to a typical one
    relation_starts: Ints  # directed relation d has the groups by_relation[relation_starts[d]:relation_starts[d + 1]]
    by_relation: Ints  # the largest first

    @classmethod
    def of(cls, edges: Ints, weights: Floats, entities: int, relations: int) -> Adjacency:
        """`edges` must be sorted, as a knowledge base's are."""
        heads, links, tails = edges.T
        keys = np.concatenate([_key(heads, 2 * links), _key(tails, 2 * links + 1)])
        order = np.argsort(keys, kind="stable")
        keys = keys[order]
        is_first = np.diff(keys, prepend=-1) > 0
        groups = np.cumsum(is_first) - 1
        bounds = np.append(np.flatnonzero(is_first), len(order))
        owners, directed = np.divmod(keys[is_first], 2**32)
        group_of_end = np.empty_like(groups)
        group_of_end[order] = groups
        return cls(
            starts=_starts(owners, entities),
            owners=owners,
            relations=directed,
            queries=keys[is_first],
            bounds=bounds,
            targets=np.concatenate([tails, heads])[order],
            groups=groups,
            mirrors=np.roll(group_of_end, len(edges))[order],
            strengths=np.tile(_strengths(weights), 2)[order],
            relation_starts=_starts(directed, 2 * relations),
            by_relation=np.lexsort((-np.diff(bounds), directed)),
        )

    def widened(self, entities: int, relations: int) -> Adjacency:
        """For the same edges among more names."""
        return self._replace(
            starts=np.pad(self.starts, (0, entities + 1 - len(self.starts)), "edge"),
            relation_starts=np.pad(self.relation_starts, (0, 2 * relations + 1 - len(self.relation_starts)), "edge"),
        )

    def spans(self, anchors: Ints, relations: Ints | int) -> tuple[Ints, Ints]:
        """Where the entries of each query start and stop. Relations are directed."""
        keys = _key(anchors, relations)
        first, after = (np.searchsorted(self.queries, keys, side) for side in ("left", "right"))
        return self.bounds[first], self.bounds[after]

    def sizes(self, anchors: Ints, relations: Ints | int) -> Ints:
        """How many answers each query has."""
        starts, stops = self.spans(anchors, relations)
        return stops - starts

    def answers(self, anchors: Ints, relations: Ints | int) -> tuple[Ints, Ints]:
        """Every known answer, as (position of its query, answer)."""
        queries, entries = expand(*self.spans(anchors, relations))
        return queries, self.targets[entries]

    def edges(self, entries: Ints) -> Ints:
        """Entries as rows of (head, relation, tail)."""
        groups = self.groups[entries]
        relations, inverse = np.divmod(self.relations[groups], 2)
        rows = np.stack([self.owners[groups], relations, self.targets[entries]], axis=1)
        return np.where(inverse[:, None], rows[:, ::-1], rows)


def oriented(edges: Ints, inverse: bool) -> Ints:
    """Edges as rows of (anchor, relation, answer)."""
    return np.ascontiguousarray(edges[:, ::-1]) if inverse else edges


def expand(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """All positions of several ranges, as (number of the range, position)."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(lengths))[owners]


def _key(anchors: Ints, relations: Ints | int) -> Ints:
    return np.asarray(anchors, np.int64) * 2**32 + relations


def _starts(items: Ints, count: int) -> Ints:
    return np.concatenate([[0], np.cumsum(np.bincount(items, minlength=count))])


def _strengths(weights: Floats) -> Floats:
    """Confidences come as shares or as counts, so they are taken relative to their median."""
    if not weights.any():
        return weights
    return np.minimum(weights / np.median(weights[weights > 0]), np.float32(_MOST_STRENGTH))
