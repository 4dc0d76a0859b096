"""What every model offers to evaluation and to the tasks. A query is an anchor entity, a relation and a direction."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.errors import NotFiniteError
from taxokg.kb.adjacency import oriented

if TYPE_CHECKING:
    from taxokg.kb.graph import KnowledgeBase

SCORES_AT_ONCE = 2**22
_MOST_QUERIES, _ENOUGH_QUERIES, _MOST_SCORES = 4096, 64, 2**26
# Where scores are log odds: that of an edge which the knowledge base states, and the most that a candidate gets when
# retrieval leaves it out.
KNOWN, NOT_RERANKED = 40.0, -100.0


@dataclass(frozen=True)
class Reason:
    text: str
    weight: float  # how far the score falls without the features behind it
    edges: list[tuple[str, str, str]]  # the known edges that it cites, as ids


class Scored(NamedTuple):
    entity: int
    score: float
    reasons: Sequence[Reason] = ()
    gap: float = 1.0  # the chance that its query lacks an answer at all


class Scorer:
    """Scores over the names of one knowledge base. Higher is better. A subclass has to give `_scores`."""

    kb: KnowledgeBase
    calibrated = False  # whether the scores are log odds, given that the query lacks an answer

    def widened(self, kb: KnowledgeBase) -> Scorer:
        """The scorer for the same edges among more names."""
        return type(self)(kb)  # type: ignore[call-arg]

    def _scores(self, anchors: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        """`candidates` has one row that all queries share, or one row a query."""
        raise NotImplementedError

    def score_candidates(self, anchors: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        """Each query's score for each of `candidates`."""
        return finite(self._scores(anchors, relations, inverse, np.array(candidates[None])))

    def score_direction(self, edges: Ints, inverse: bool) -> Floats:
        """Each edge's score, as an answer for its tail or, if `inverse`, for its head."""
        chunks = np.split(oriented(edges, inverse), range(_MOST_QUERIES, len(edges), _MOST_QUERIES))
        scores = [self._scores(chunk[:, 0], chunk[:, 1], inverse, chunk[:, 2:].copy())[:, 0] for chunk in chunks]
        return finite(np.concatenate(scores))

    def score_triples(self, edges: Ints) -> Floats:
        """Each edge's score as a whole: the mean of its two directions."""
        return (self.score_direction(edges, False) + self.score_direction(edges, True)) / 2

    def score_relations(self, edges: Ints) -> Floats:
        """The scores of edges that differ only in their relation, as answers to which relation it is."""
        return self.score_triples(edges)

    def best_answers(
        self,
        anchors: Ints,
        relations: Ints,
        inverse: bool,
        candidates: Ints,
        top: int,
        *,
        exclusive: bool = False,
        explained: bool = True,
    ) -> list[list[Scored]]:
        """For each query, its best `top` of `candidates` that the knowledge base does not state, with their reasons.

        Where scores are log odds, the usual candidates compete for the probability too, unless `exclusive`.
        """
        found, size = [], queries_at_once(len(candidates))
        for start in range(0, len(anchors), size):
            chunk = anchors[start : start + size], relations[start : start + size]
            scores = self.score_candidates(*chunk, inverse, candidates)
            found += self._best_unknown(*chunk, inverse, candidates, scores, top)
        return found

    def _best_unknown(
        self, anchors: Ints, relations: Ints, inverse: bool, candidates: Ints, scores: Floats, top: int
    ) -> list[list[Scored]]:
        from taxokg.evaluation.ranks import Pool
        from taxokg.kernels.selection import best_columns

        pool = Pool(candidates, len(self.kb.entities))
        scores[pool.cells(self.kb.adjacency, anchors, 2 * relations + inverse)] = -np.inf
        return [[Scored(int(candidates[n]), float(row[n])) for n in best_columns(row, top)] for row in scores]

    def children_to_move(self, terms: Ints, parents: Ints) -> list[list[Scored]]:
        """For each new term, the children of its parent that would belong under it, best first. Often none."""
        return [[] for _ in terms]

    def explain(self, edges: Ints) -> list[list[Reason]]:
        """The reasons for each edge as a whole."""
        return [[] for _ in edges]


def queries_at_once(candidates: int) -> int:
    """Every chunk reads all the candidates from memory, so even among millions it takes several queries."""
    usual, most = (scores // max(candidates, 1) for scores in (SCORES_AT_ONCE, _MOST_SCORES))
    return min(max(usual, min(most, _ENOUGH_QUERIES), 1), _MOST_QUERIES)


def finite(scores: Floats) -> Floats:
    if not np.isfinite(scores).all():
        raise NotFiniteError("The model gave a score that is not a number. Train it again with a lower learning_rate.")
    return scores
