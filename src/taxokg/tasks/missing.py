"""The edges that the knowledge base most likely lacks."""

import numpy as np
from scipy.special import expit

from taxokg.arrays import Floats, Ints
from taxokg.errors import InputError
from taxokg.kb.adjacency import DOWN, UP, oriented
from taxokg.kb.graph import IS_A
from taxokg.model import Model
from taxokg.scorer import NOT_RERANKED, Reason, Scorer

_QUESTIONS_AN_EDGE, _FEWEST_QUESTIONS = 3, 6000
_ANSWERS_A_QUESTION, _CHECKED_AN_EDGE = 5, 1.5


def missing_edges(
    model: Model, count: int, *, relations: Ints | None = None, entities: Ints | None = None
) -> tuple[Ints, Floats]:
    """Up to `count` unknown edges with their probabilities, best first: of `relations`, with an end in `entities`.

    The questions most likely to lack an answer are asked. Their best answers are then scored from the other end too.
    Nobody says here that an answer is missing, so a probability includes the chance that one is.
    """
    scorer, kb = _scorer(model), model.kb
    questions = _open_questions(scorer, relations, entities)[: max(_QUESTIONS_AN_EDGE * count, _FEWEST_QUESTIONS)]
    each = max(_ANSWERS_A_QUESTION, 2 * count // max(len(questions), 1))
    sides = [_best_answers(scorer, questions, inverse, each) for inverse in (False, True)]
    edges, odds, gaps = map(np.concatenate, zip(*sides, strict=True))
    order = np.argsort(-expit(odds) * gaps, kind="stable")
    firsts = np.sort(np.unique(kb.keys(edges[order]), return_index=True)[1])
    order = order[firsts[: int(_CHECKED_AN_EDGE * count) + 100]]
    edges, odds, from_tail = edges[order], odds[order], order >= len(sides[0][0])
    for inverse in (False, True):
        rows = (from_tail != inverse) & (edges[:, 1] != IS_A)
        odds[rows] = (odds[rows] + scorer.score_direction(edges[rows], inverse)) / 2
    chances = expit(odds) * gaps[order]
    best = np.argsort(-chances, kind="stable")[:count]
    return edges[best], chances[best]


def _best_answers(scorer: Scorer, queries: Ints, inverse: bool, each: int) -> tuple[Ints, Floats, Floats]:
    """The `each` best answers to the queries of one direction: edges, scores, and the chances of a gap."""
    anchors, directed = queries[queries[:, 1] % 2 == inverse].T
    candidates = np.flatnonzero((scorer.kb.degrees > 0) & ~scorer.kb.obsolete)
    best = scorer.best_answers(anchors, directed // 2, inverse, candidates, each, explained=False)
    found = [
        ((anchor, relation, answer.entity), answer)
        for anchor, relation, answers in zip(anchors, directed // 2, best, strict=True)
        for answer in answers
        if answer.entity != anchor and answer.score > NOT_RERANKED
    ]
    edges = np.array([edge for edge, _ in found], np.int64).reshape(-1, 3)
    scores, gaps = np.array([(answer.score, answer.gap) for _, answer in found], np.float32).reshape(-1, 2).T
    return oriented(edges, inverse), scores, gaps


def explained(model: Model, edges: Ints) -> list[list[Reason]]:
    return _scorer(model).explain(edges)


def _scorer(model: Model) -> Scorer:
    scorer = model.scorer(model.kb)
    if not scorer.calibrated:
        raise InputError(f"The model {model.config.model} gives no probabilities. Train one without --model.")
    return scorer


def _open_questions(scorer: Scorer, relations: Ints | None, entities: Ints | None) -> Ints:
    """Rows of (given, directed relation), those that most likely lack an answer first."""
    kb, links = scorer.kb, scorer.kb.adjacency
    sizes, askers = np.diff(links.bounds), np.diff(links.relation_starts)
    # Where a relation's questions mostly have one answer, one that has it lacks no other.
    several = np.bincount(links.relations, sizes > 1, len(askers)) / (askers + 1)
    chances = np.where(sizes > 1, sizes**0.5, several[links.relations])
    orphans = np.flatnonzero(links.sizes(np.arange(len(kb.entities)), np.full(len(kb.entities), UP)) == 0)
    orphans = orphans[: len(orphans) if len(kb.taxonomy) else 0]
    given = np.concatenate([links.owners, orphans])
    directed = np.concatenate([links.relations, np.full(len(orphans), UP)])
    chances = np.concatenate([chances, np.log1p(kb.degrees[orphans]) / 2 + askers[UP] / len(kb.entities)])
    wanted = (directed != DOWN) & ~kb.obsolete[given]
    if relations is not None:
        wanted &= np.isin(directed // 2, relations)
    if entities is not None:
        wanted &= np.isin(given, entities)
    return np.column_stack([given, directed])[wanted][np.argsort(-chances[wanted], kind="stable")]
