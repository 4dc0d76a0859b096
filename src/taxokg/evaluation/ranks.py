"""Filtered ranks and best answers, a bounded chunk of queries at a time."""

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints, Reals
from taxokg.kb.adjacency import Adjacency
from taxokg.kernels.jit import kernel
from taxokg.kernels.selection import top_k
from taxokg.scorer import Scorer, queries_at_once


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
    queries: Ints  # the distinct (anchor, relation) pairs
    query_of_row: Ints
    scores: Floats  # of each row's own answer
    best_scores: Floats
    best: Ints  # for each query its best answers, the held-out ones included, and -1 where they run out


def rank(
    scorer: Scorer, rows: Ints, inverse: bool, pool: Pool, known: Adjacency, held_out: Adjacency, top: int
) -> Ranked:
    """The rank of each row's (anchor, relation, answer) among the candidates that are neither known nor held out."""
    queries, query_of_row = np.unique(rows[:, :2], axis=0, return_inverse=True)
    query_of_row = query_of_row.ravel()
    ranks, best = np.empty(len(rows)), np.full((len(queries), top), -1)
    own, best_scores = np.empty(len(rows), np.float32), np.full(best.shape, -np.inf, np.float32)
    size = queries_at_once(len(pool.candidates))
    for start in range(0, len(queries), size):
        chunk = queries[start : start + size]
        scores = scorer.score_candidates(chunk[:, 0], chunk[:, 1], inverse, pool.candidates)
        asked = np.flatnonzero((query_of_row >= start) & (query_of_row < start + len(chunk)))
        owners, directed = query_of_row[asked] - start, (chunk[:, 0], 2 * chunk[:, 1] + inverse)
        columns, held = pool.columns[rows[asked, 2]], np.zeros(len(asked), np.float32)
        held[columns >= 0] = scores[owners[columns >= 0], columns[columns >= 0]]
        own[asked] = held
        scores[pool.cells(known, *directed)] = -np.inf
        if top:
            columns, best_scores[start : start + len(chunk)] = top_k(scores, top)
            best[start : start + len(chunk)] = np.append(pool.candidates, -1)[columns]
        scores[pool.cells(held_out, *directed)] = -np.inf
        ranks[asked] = 1 + _places_above(scores, owners, own[asked])
    return Ranked(ranks, queries, query_of_row, own, best_scores, best)


@kernel
def _places_above(others: Floats, owners: Ints, scores: Floats) -> Reals:
    """A tie counts half."""
    ranks = np.empty(len(scores))
    for i, score in enumerate(scores):
        row, halves = others[owners[i]], 0
        for j in range(len(row)):
            halves += (row[j] > score) + (row[j] >= score)
        ranks[i] = halves / 2
    return ranks
