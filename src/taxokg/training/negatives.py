"""Wrong answers to train against."""

from typing import NamedTuple

import numpy as np

from taxokg.kb.base import KnowledgeBase
from taxokg.kb.names import Floats, Ints
from taxokg.kb.questions import KnownAnswers, oriented
from taxokg.kernels.jit import inline, kernel
from taxokg.models.config import Config
from taxokg.training.losses import EXCLUDED


class Negatives(NamedTuple):
    entities: Ints
    groups: Ints  # an index into `entities`, a row for each group of questions
    log_weights: Floats  # for each question: the given entity as an answer, then its group's row


class NegativeSampler:
    """For one kind of edge in one direction: draws from `pool`, partly by how often each entity answers."""

    def __init__(self, kb: KnowledgeBase, known: KnownAnswers, answers: Ints, pool: Ints, config: Config) -> None:
        self.known, self.answers, self.pool, self.config = known, np.ascontiguousarray(answers), pool, config
        self.frequent = int(config.negatives * config.frequent_share)  # at least one draw is uniform
        counts = np.bincount(answers, minlength=len(kb.entities))
        expected = self.frequent * counts / max(len(answers), 1) + (config.negatives - self.frequent) / max(
            len(pool), 1
        )
        self.takes_all = len(pool) <= config.negatives
        self.log_weights = np.zeros(len(counts), np.float32) if self.takes_all else -np.log(expected, dtype=np.float32)

    def draw(self, edges: Ints, inverse: bool, rng: np.random.Generator) -> Negatives:
        config = self.config
        if self.takes_all:
            drawn = self.pool[None]
        else:
            groups = -(-len(edges) // (config.sharing or len(edges)))
            frequent = rng.choice(self.answers, (groups, self.frequent))
            drawn = np.sort(np.hstack([frequent, rng.choice(self.pool, (groups, config.negatives - self.frequent))]))
        given, relations, _ = oriented(edges, inverse).T.copy()
        spans = self.known.spans(given, relations)
        log_weights = _weigh(drawn, self.log_weights, given, config.self_negative, self.known.answers, spans)
        entities, index = np.unique(drawn, return_inverse=True)
        return Negatives(entities, index.reshape(drawn.shape), log_weights)


@kernel
def _weigh(drawn: Ints, log_weights: Floats, given: Ints, use_given: bool, answers: Ints, spans: Ints) -> Floats:
    """Each question's log weights, with its right answers excluded. The rows of `drawn` are sorted."""
    group = -(-len(given) // len(drawn))
    out = np.empty((len(given), 1 + drawn.shape[1]), np.float32)
    for i in range(len(given)):
        row, right = drawn[i // group], answers[spans[i, 0] : spans[i, 1]]
        out[i, 0] = 0 if use_given and not _holds(right, given[i]) else EXCLUDED
        for j in range(len(row)):
            out[i, 1 + j] = log_weights[row[j]]
        if use_given:
            _exclude(out[i], row, given[i])
        # Search the longer list for the items of the shorter one.
        if len(right) < len(row):
            for answer in right:
                _exclude(out[i], row, answer)
        else:
            for j in range(len(row)):
                if _holds(right, row[j]):
                    out[i, 1 + j] = EXCLUDED
    return out


@inline
def _first_at_least(values: Ints, wanted: int) -> int:
    low, high = 0, len(values)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if values[middle] < wanted else (low, middle)
    return low


@inline
def _holds(values: Ints, wanted: int) -> bool:
    position = _first_at_least(values, wanted)
    return position < len(values) and values[position] == wanted


@inline
def _exclude(log_weights: Floats, row: Ints, entity: int) -> None:
    position = _first_at_least(row, entity)
    while position < len(row) and row[position] == entity:
        log_weights[1 + position] = EXCLUDED
        position += 1
