"""Questions about the whole knowledge base: which edges are missing, and which known ones look wrong."""

from dataclasses import replace

import numpy as np
from scipy.special import expit

from taxokg.arrays import Floats, Ints
from taxokg.errors import InputError
from taxokg.kb.adjacency import oriented
from taxokg.kb.graph import IS_A
from taxokg.model import Model
from taxokg.reranker.index import Index
from taxokg.reranker.links import DOWN, UP
from taxokg.reranker.scorer import EvidenceScorer
from taxokg.scorer import Reason

_QUESTIONS_AN_EDGE, _FEWEST_QUESTIONS = 3, 6000
_ANSWERS_A_QUESTION, _CHECKED_AN_EDGE = 5, 1.5
_DOUBT_FOLDS, _EXAMINED_AN_EDGE, _FEWEST_EXAMINED = 10, 20, 4000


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


def _best_answers(scorer: EvidenceScorer, questions: Ints, inverse: bool, each: int) -> tuple[Ints, Floats, Floats]:
    """The `each` best answers to the questions of one direction: edges, scores, and the chances of a gap."""
    given, directed = questions[questions[:, 1] % 2 == inverse].T
    found = [(np.empty((0, 3), np.int64), np.empty(0, np.float32), np.empty(0, np.float32))]
    for _, batch in scorer.batches(given, directed // 2, inverse):
        _, shortlists, _, odds, gaps = scorer.best(batch)
        candidates = shortlists.candidates
        odds[(candidates < 0) | (candidates == batch.given[:, None])] = -np.inf
        rows, places = np.nonzero((np.argsort(np.argsort(-odds)) < each) & np.isfinite(odds))
        edges = np.column_stack([batch.given[rows], batch.relations[rows] // 2, candidates[rows, places]])
        found.append((edges, odds[rows, places], gaps[rows]))
    edges, scores, gaps = map(np.concatenate, zip(*found, strict=True))
    return oriented(edges, inverse), scores, gaps


def doubtful_edges(model: Model, count: int) -> tuple[Ints, Floats]:
    """Up to `count` known edges with the probabilities that they get while hidden, lowest first.

    The embedding model has learned every edge, so it has no say. It only picks, in a large graph, the edges to examine.
    """
    scorer, kb = _scorer(model), model.kb
    fits = scorer.embedding.score_triples(kb.edges)
    fits -= (np.bincount(kb.edges[:, 1], fits) / np.maximum(kb.relation_counts[: kb.edges[:, 1].max() + 1], 1))[
        kb.edges[:, 1]
    ]
    # With its only edge hidden, nothing could speak for an entity as the answer.
    is_a, children = kb.edges[:, 1] == IS_A, np.bincount(kb.taxonomy[:, 2], minlength=len(kb.entities))
    can_judge = np.flatnonzero(np.where(is_a, children[kb.edges[:, 2]], kb.degrees[kb.edges[:, ::2]].min(1)) > 1)
    examined = can_judge[np.argsort(fits[can_judge], kind="stable")][: max(_EXAMINED_AN_EDGE * count, _FEWEST_EXAMINED)]
    examined = np.random.default_rng(0).permutation(examined)
    odds, folds = [], np.array_split(examined, 1 + _DOUBT_FOLDS * len(examined) // len(kb))
    for fold in folds:
        index = Index.of(
            kb.with_edges(np.delete(kb.edges, fold, 0)), scorer.index.text_embeddings, scorer.index.tables.words
        )
        odds.append(replace(scorer, index=index, signals_only=True).score_triples(kb.edges[fold]))
    order = np.argsort(np.concatenate(odds), kind="stable")[:count]
    return kb.edges[examined[order]], expit(np.concatenate(odds)[order])


def explained(model: Model, edges: Ints) -> list[list[Reason]]:
    return _scorer(model).explain(edges)


def _scorer(model: Model) -> EvidenceScorer:
    scorer = model.scorer(model.kb)
    if not isinstance(scorer, EvidenceScorer):
        raise InputError(f"The model {model.config.model} gives no probabilities. Train one without --model.")
    return scorer


def _open_questions(scorer: EvidenceScorer, relations: Ints | None, entities: Ints | None) -> Ints:
    """Rows of (given, directed relation), those that most likely lack an answer first."""
    kb, links = scorer.index.kb, scorer.index.tables.links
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
