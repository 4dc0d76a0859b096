"""Filtered ranks and best answers, a bounded chunk of questions at a time."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints, Reals
from taxokg.kb.adjacency import Adjacency
from taxokg.kernels.jit import kernel
from taxokg.kernels.selection import keep_best
from taxokg.scorer import Scorer, questions_at_once

_BLOCK = 128


class Pool:
    """The distinct entities that may answer."""

    def __init__(self, candidates: Ints, entities: int) -> None:
        self.candidates = candidates
        self.columns = np.full(entities, -1)
        self.columns[candidates] = np.arange(len(candidates))

    def cells(self, known: Adjacency, anchors: Ints, relations: Ints) -> tuple[Ints, Ints]:
        """Where the known answers to queries with directed `relations` stand in their table of scores."""
        rows, answers = known.answers(anchors, relations)
        columns = self.columns[answers]
        return rows[columns >= 0], columns[columns >= 0]


class Ranked(NamedTuple):
    ranks: Reals  # one for each row asked
    questions: Ints  # the distinct (given, relation) pairs
    question_of_row: Ints
    scores: Floats  # of each row's own answer
    best_scores: Floats
    best: Ints  # for each question its best answers, the held-out ones included, and -1 where they run out


def scored_chunks(scorer: Scorer, questions: Ints, inverse: bool, pool: Pool) -> Iterator[tuple[int, Ints, Floats]]:
    """Rows of (given, relation) a chunk at a time: where the chunk starts, its rows, and their scores."""
    size = questions_at_once(int(scorer.team.latest(len(pool.candidates))))
    for start in range(0, len(questions), size):
        chunk = questions[start : start + size]
        yield start, chunk, scorer.score_candidates(chunk[:, 0], chunk[:, 1], inverse, pool.candidates)


def rank(
    scorer: Scorer, rows: Ints, inverse: bool, pool: Pool, known: Adjacency, held_out: Adjacency, top: int
) -> Ranked:
    """The rank of each row's (given, relation, answer) among the candidates that are neither known nor held out."""
    team = scorer.team
    pool = Pool(pool.candidates[pool.candidates % team.size == team.rank], len(pool.columns))
    questions, question_of_row = np.unique(rows[:, :2], axis=0, return_inverse=True)
    question_of_row = question_of_row.ravel()
    ranks, best = np.empty(len(rows)), np.full((len(questions), top), -1)
    own, best_scores = np.empty(len(rows), np.float32), np.full(best.shape, -np.inf, np.float32)
    for start, chunk, scores in scored_chunks(scorer, questions, inverse, pool):
        asked = np.flatnonzero((question_of_row >= start) & (question_of_row < start + len(chunk)))
        owners, queries = question_of_row[asked] - start, (chunk[:, 0], 2 * chunk[:, 1] + inverse)
        columns, held = pool.columns[rows[asked, 2]], np.zeros(len(asked), np.float32)
        held[columns >= 0] = scores[owners[columns >= 0], columns[columns >= 0]]
        own[asked] = team.total(held)
        scores[pool.cells(known, *queries)] = -np.inf
        if top:
            columns, best_scores[start : start + len(chunk)] = _best_of_rows(scores, top)
            best[start : start + len(chunk)] = np.append(pool.candidates, -1)[columns]
        scores[pool.cells(held_out, *queries)] = -np.inf
        ranks[asked] = 1 + team.total(_places_above(scores, owners, own[asked]))
    return Ranked(ranks, questions, question_of_row, own, best_scores, best)


def best_columns(scores: Floats, top: int) -> Ints:
    """The first `top` of one fixed order: by score, then by position. A score of minus infinity is left out."""
    cut = max(len(scores) - top, 0)
    lowest = np.partition(scores, cut)[cut] if cut else -np.inf
    contenders = np.flatnonzero(scores >= max(lowest, np.finfo(scores.dtype).min))
    return contenders[np.argsort(-scores[contenders], kind="stable")[:top]]


@kernel
def _best_of_rows(scores: Floats, top: int) -> tuple[Ints, Floats]:
    """`best_columns` for a small `top`, with their scores, and -1 where they run out."""
    columns, values = np.full((len(scores), top), -1), np.full((len(scores), top), -np.inf, np.float32)
    for i, row in enumerate(scores):
        count = 0
        for start in range(0, len(row), _BLOCK):
            block, lowest, above = row[start : start + _BLOCK], values[i, -1], False
            for j in range(len(block)):  # this loop vectorises, and most blocks need no other
                above |= block[j] > lowest
            for j in range(len(block) if above else 0):
                if block[j] > values[i, -1]:
                    count = keep_best(columns[i], values[i], count, start + j, block[j])
    return columns, values


@kernel
def _places_above(rivals: Floats, owners: Ints, scores: Floats) -> Reals:
    """A tie counts half."""
    ranks = np.empty(len(scores))
    for i, score in enumerate(scores):
        row, halves = rivals[owners[i]], 0
        for j in range(len(row)):
            halves += (row[j] > score) + (row[j] >= score)
        ranks[i] = halves / 2
    return ranks
