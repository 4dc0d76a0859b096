"""The edges of a knowledge base, laid out for walking.

Every edge is an entry at both its ends. Relation r read from the head is the directed relation 2r, and from the tail
2r + 1. A group is one entity's entries under one directed relation: the known answers to one question.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from taxokg.kb.base import KnowledgeBase
from taxokg.kb.names import Floats, Ints
from taxokg.kb.questions import expand
from taxokg.kernels.jit import in_place, kernel, slicing

UP, DOWN = 0, 1  # is-a as a directed relation: to parents, and to children


class Links(NamedTuple):
    starts: Ints  # entity e has the groups starts[e]:starts[e + 1], in the order of their relations
    owners: Ints  # of each group
    relations: Ints  # of each group
    bounds: Ints  # group g has the entries bounds[g]:bounds[g + 1], in the order of their targets
    targets: Ints  # of each entry
    groups: Ints  # of each entry
    mirrors: Ints  # of each entry: the group of the same edge at its other end
    strengths: Floats  # of each entry: its edge's confidence
    relation_starts: Ints  # directed relation d has the groups by_relation[relation_starts[d]:relation_starts[d + 1]]
    by_relation: Ints  # the largest first

    @classmethod
    def of(cls, kb: KnowledgeBase) -> Links:
        (heads, links, tails), directed = kb.edges.T, 2 * len(kb.relations)
        questions = np.concatenate([heads * directed + 2 * links, tails * directed + 2 * links + 1])
        order = np.argsort(questions, kind="stable")  # the edges are sorted, so each group's targets are too
        is_first = np.diff(questions[order], prepend=-1) > 0
        groups, bounds = np.cumsum(is_first) - 1, np.append(np.flatnonzero(is_first), len(order))
        owners, relations = np.divmod(questions[order][is_first], directed)
        group_of_end = np.empty_like(groups)
        group_of_end[order] = groups
        return cls(
            _starts(owners, len(kb.entities)),
            owners,
            relations,
            bounds,
            np.concatenate([tails, heads])[order],
            groups,
            np.roll(group_of_end, len(kb))[order],
            np.tile(_strengths(kb.weights), 2)[order],
            _starts(relations, directed),
            np.lexsort((-np.diff(bounds), relations)),
        )

    def widened(self, kb: KnowledgeBase) -> Links:
        """For the same edges among more names."""
        return self._replace(
            starts=np.pad(self.starts, (0, len(kb.entities) + 1 - len(self.starts)), "edge"),
            relation_starts=np.pad(
                self.relation_starts, (0, 2 * len(kb.relations) + 1 - len(self.relation_starts)), "edge"
            ),
        )

    def sizes(self, given: Ints, relations: Ints) -> Ints:
        """How many answers each question has."""
        return np.diff(_spans(self, np.array(given), np.array(relations)))[:, 0]

    def answers(self, given: Ints, relations: Ints) -> tuple[Ints, Ints]:
        """Every known answer, as (position of its question, answer)."""
        questions, entries = expand(*_spans(self, np.array(given), np.array(relations)).T)
        return questions, self.targets[entries]

    def edges(self, entries: Ints) -> Ints:
        """Entries as rows of (head, relation, tail)."""
        groups = self.groups[entries]
        relations, inverse = np.divmod(self.relations[groups], 2)
        rows = np.stack([self.owners[groups], relations, self.targets[entries]], axis=1)
        return np.where(inverse[:, None], rows[:, ::-1], rows)


def _strengths(weights: Floats) -> Floats:
    """Confidences come as shares or as counts, so they are taken relative to a typical one."""
    return np.minimum(weights / np.median(weights[weights > 0]), np.float32(1.5)) if weights.any() else weights


def _starts(items: Ints, count: int) -> Ints:
    return np.concatenate([[0], np.cumsum(np.bincount(items, minlength=count))])


@kernel
def _spans(links: Links, given: Ints, relations: Ints) -> Ints:
    spans = np.empty((len(given), 2), np.int64)
    for row in range(len(given)):
        group = group_of(links, given[row], relations[row])
        spans[row, 0], spans[row, 1] = links.bounds[max(group, 0)], links.bounds[group + 1]
    return spans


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
