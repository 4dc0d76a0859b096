"""One question as the kernels see it, and their working memory."""

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import in_place

MOST_SAMPLED = 8192


class Question(NamedTuple):
    given: int
    relation: int  # directed
    known: int  # the group of its known answers, or -1
    alike: Floats  # way x entity: how like `given` each entity is
    worded: Floats  # for each relation, the cosine of its text with that of the relation asked
    used: Floats  # for each directed relation, the cosine of what it links with what the relation asked links


class Room(NamedTuple):
    """Arrays that a kernel may overwrite, so that it makes none of its own."""

    entries: Ints  # a row for each step of a walk
    items: Ints
    values: Floats
    by_entity: Floats  # zeros, and left so
    by_group: Floats  # zeros, and left so

    @classmethod
    def empty(cls, entities: int, groups: int) -> "Room":
        entries, items = np.empty((3, MOST_SAMPLED), np.int64), np.empty(MOST_SAMPLED, np.int64)
        return cls(entries, items, *(np.zeros(size, np.float32) for size in (MOST_SAMPLED, entities, groups)))


@in_place
def worded_like(cosines: Floats, asked: int, relation: int) -> float:
    """From 0 to 1: how far a directed relation says what the one asked says."""
    return max(cosines[relation // 2], 0) ** 3 if relation % 2 == asked % 2 else 0


@in_place
def used_like(question: Question, relation: int) -> float:
    """From 0 to 1: how far a directed relation links the same kinds of things as the question's."""
    return 0.05 + 0.95 * max(question.used[relation], 0) ** 2
