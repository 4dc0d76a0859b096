"""An edge asked from one end: (given entity, relation) -> answer, forwards or under the inverse relation."""

import numpy as np

from taxokg.kb.base import KnowledgeBase
from taxokg.kb.names import Ints


def oriented(edges: Ints, inverse: bool) -> Ints:
    """Edges as rows of (given, relation, answer)."""
    return np.ascontiguousarray(edges[:, ::-1]) if inverse else edges


class KnownAnswers:
    """The answers that a knowledge base states, for questions in one direction. Later names have none."""

    def __init__(self, kb: KnowledgeBase, inverse: bool) -> None:
        rows = kb.with_edges(oriented(kb.edges, inverse)).edges
        self._relations = len(kb.relations)
        self._questions = rows[:, 0] * self._relations + rows[:, 1]
        self.answers = rows[:, 2].copy()

    def spans(self, given: Ints, relations: Ints) -> Ints:
        """Each question's (start, stop) in `answers`, where they stand in rising order."""
        questions = np.where(relations < self._relations, given * self._relations + relations, -1)
        return np.stack([np.searchsorted(self._questions, questions, side) for side in ("left", "right")], axis=1)

    def pairs(self, given: Ints, relations: Ints) -> tuple[Ints, Ints]:
        """Every known answer, as (position of its question, answer)."""
        questions, positions = expand(*self.spans(given, relations).T)
        return questions, self.answers[positions]


def expand(starts: Ints, stops: Ints) -> tuple[Ints, Ints]:
    """All positions of several ranges, as (number of the range, position)."""
    lengths = stops - starts
    owners = np.repeat(np.arange(len(lengths)), lengths)
    return owners, np.arange(len(owners)) + (stops - np.cumsum(lengths))[owners]
