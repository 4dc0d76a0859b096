"""What every model offers to evaluation and to queries."""

import numpy as np

from taxokg.errors import NotFiniteError
from taxokg.kb.names import Floats, Ints
from taxokg.kb.questions import oriented
from taxokg.team import ALONE, Team

SCORES_AT_ONCE = 2**22
_MOST_QUESTIONS, _ENOUGH_QUESTIONS, _MOST_SCORES = 4096, 64, 2**26
# Where scores are log odds: that of an edge which the knowledge base states, and the most that a candidate gets when
# retrieval leaves it out.
KNOWN, NOT_RERANKED = 40.0, -100.0


class Scorer:
    """Scores over the names of one knowledge base. Higher is better."""

    calibrated = False  # whether the scores are log odds
    team: Team = ALONE  # each of whose workers scores its share of the entities

    def _scores(self, given: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        """`candidates` has one row that all questions share, or one row a question."""
        raise NotImplementedError

    def against(self, given: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        """Each question's score for each of `candidates`."""
        return finite(self._scores(given, relations, inverse, np.array(candidates[None])))

    def single(self, edges: Ints, inverse: bool) -> Floats:
        """Each edge's score, as an answer for its tail or, if `inverse`, for its head."""
        chunks = np.split(oriented(edges, inverse), range(_MOST_QUESTIONS, len(edges), _MOST_QUESTIONS))
        scores = [self._scores(chunk[:, 0], chunk[:, 1], inverse, chunk[:, 2:].copy())[:, 0] for chunk in chunks]
        return finite(np.concatenate(scores))

    def whole(self, edges: Ints) -> Floats:
        """Each edge's score as a whole: the mean of its two directions."""
        return (self.single(edges, False) + self.single(edges, True)) / 2

    def between(self, edges: Ints) -> Floats:
        """The scores of edges that differ only in their relation, as answers to which relation it is."""
        return self.whole(edges)


def questions_at_once(candidates: int) -> int:
    """Every chunk reads all the candidates from memory, so even among millions it takes several questions."""
    usual, most = (scores // max(candidates, 1) for scores in (SCORES_AT_ONCE, _MOST_SCORES))
    return min(max(usual, min(most, _ENOUGH_QUESTIONS), 1), _MOST_QUESTIONS)


def finite(scores: Floats) -> Floats:
    if not np.isfinite(scores).all():
        raise NotFiniteError("The model gave a score that is not a number. Train it again with a lower learning_rate.")
    return scores
