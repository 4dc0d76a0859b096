"""Wrong answers to train against."""

from typing import NamedTuple

import numpy as np

from taxokg.kb.base import KnowledgeBase
from taxokg.kb.names import Floats, Ints
from taxokg.kb.questions import oriented
from taxokg.kernels.jit import in_place, kernel
from taxokg.models.config import Config
from taxokg.training.losses import EXCLUDED

_FEW_ANSWERS = 16


class Negatives(NamedTuple):
    drawn: Ints  # a row of entities for each group of questions
    log_weights: Floats  # of each of those
    given: Ints  # of each question
    spans: Ints  # of each question: where its right answers stand in `answers`, in rising order
    answers: Ints
    use_given: bool  # as a wrong answer

    def by_question(self) -> Floats:
        """Each question's log weights: for the given entity as an answer, then for its group's row."""
        return _weigh_all(self)


def answer_spans(kb: KnowledgeBase, inverse: bool) -> tuple[Ints, Ints]:
    """The answers of all questions in one direction, and for each edge the (start, stop) of its own question's."""
    keys = kb.keys(oriented(kb.edges, inverse))
    order = np.argsort(keys)
    questions, answers = np.divmod(keys[order], len(kb.entities))
    is_first = np.diff(questions, prepend=-1) > 0
    bounds, numbers = np.append(np.flatnonzero(is_first), len(kb)), np.empty(len(kb), np.int64)
    numbers[order] = np.cumsum(is_first) - 1
    return answers, np.stack([bounds[numbers], bounds[numbers + 1]], 1)


class NegativeSampler:
    """For one kind of edge in one direction: draws from `pool`, partly by how often each entity is in `usual`."""

    def __init__(self, kb: KnowledgeBase, known: tuple[Ints, Ints], usual: Ints, pool: Ints, config: Config) -> None:
        (self.answers, self.spans), self.usual, self.pool, self.config = known, usual, pool, config
        self.frequent = int(config.negatives * config.frequent_share)  # at least one draw is uniform
        counts, uniform = np.bincount(usual, minlength=len(kb.entities)), config.negatives - self.frequent
        expected = self.frequent * counts / max(len(usual), 1) + uniform / max(len(pool), 1)
        self.takes_all = len(pool) <= config.negatives
        self.log_weights = np.zeros(len(counts), np.float32) if self.takes_all else -np.log(expected, dtype=np.float32)

    def draw(self, numbers: Ints, given: Ints, rng: np.random.Generator) -> Negatives:
        """For the edges with these `numbers`."""
        config = self.config
        if self.takes_all:
            drawn = self.pool[None]
        else:
            groups = -(-len(numbers) // (config.sharing or len(numbers)))
            sizes = (self.usual, self.frequent), (self.pool, config.negatives - self.frequent)
            drawn = np.hstack([each[rng.integers(len(each), size=(groups, size))] for each, size in sizes if size])
        spans = self.spans.take(numbers, 0)
        return Negatives(drawn, self.log_weights[drawn], given, spans, self.answers, config.self_negative)


@kernel
def _weigh_all(negatives: Negatives) -> Floats:
    out = np.empty((len(negatives.given), 1 + negatives.drawn.shape[1]), np.float32)
    places = np.empty(negatives.drawn.shape[1], np.int64)
    for question in range(len(out)):
        out[question, 0] = weigh(negatives, question, out[question, 1:], places)
    return out


@in_place
def weigh(negatives: Negatives, question: int, out: Floats, places: Ints) -> float:
    """Fill in a question's log weights, with its right answers excluded. Returns that of the given entity."""
    group = question // -(-len(negatives.given) // len(negatives.drawn))
    row, log_weights, given = negatives.drawn[group], negatives.log_weights[group], negatives.given[question]
    right = negatives.answers[negatives.spans[question, 0] : negatives.spans[question, 1]]
    excluded, itself = np.float32(EXCLUDED), given if negatives.use_given else -1
    for j in range(len(row)):
        out[j] = excluded if row[j] == itself else log_weights[j]
    if len(right) <= _FEW_ANSWERS:
        for answer in right:
            itself = -1 if answer == given else itself
            for j in range(len(row)):
                out[j] = excluded if row[j] == answer else out[j]
        return 0 if itself >= 0 else EXCLUDED
    # Binary searches that go in step, so that none waits for a branch or for its own last load.
    size, own = len(right), 0
    for j in range(len(row)):
        places[j] = 0
    while size > 1:
        step = size // 2
        size -= step
        own += step * (right[own + step] <= given)
        for j in range(len(row)):
            places[j] += step * (right[np.uint64(places[j] + step)] <= row[j])
    for j in range(len(row)):
        out[j] = excluded if right[np.uint64(places[j])] == row[j] else out[j]
    return 0 if itself >= 0 and right[own] != given else EXCLUDED
