"""The known edges that look least likely."""

import numpy as np
from scipy.special import expit

from taxokg.arrays import Floats, Ints
from taxokg.errors import InputError
from taxokg.kb.graph import IS_A
from taxokg.kb.splits import twin_groups
from taxokg.model import Model
from taxokg.reranker.index import GraphIndex
from taxokg.reranker.scorer import RerankerScorer

_FOLDS, _EXAMINED_AN_EDGE, _FEWEST_EXAMINED = 10, 20, 4000


def doubtful_edges(model: Model, count: int) -> tuple[Ints, Floats]:
    """Up to `count` known edges with the probabilities that they get while hidden, lowest first.

    The embedding model has learned most edges, so it has no say. It only picks, in a large graph, those to examine.
    """
    scorer, kb = model.scorer(model.kb), model.kb
    if not isinstance(scorer, RerankerScorer):
        raise InputError(f"The model {model.config.model} gives no probabilities. Train one without --model.")
    examined = _least_fitting(scorer, max(_EXAMINED_AN_EDGE * count, _FEWEST_EXAMINED))
    examined = np.random.default_rng(0).permutation(examined)
    odds, twins = [], twin_groups(kb)
    for fold in np.array_split(examined, 1 + _FOLDS * len(examined) // len(kb)):
        visible = kb.with_edges(kb.edges[~np.isin(twins, twins[fold])])
        index = GraphIndex.of(visible, scorer.index.text, None, scorer.index.words)
        odds.append(RerankerScorer(index, scorer.reranker).score_triples(kb.edges[fold]))
    order = np.argsort(np.concatenate(odds), kind="stable")[:count]
    return kb.edges[examined[order]], expit(np.concatenate(odds)[order])


def _least_fitting(scorer: RerankerScorer, count: int) -> Ints:
    """The edges whose embedding scores lie furthest below their relation's mean."""
    kb, relations = scorer.kb, scorer.kb.edges[:, 1]
    assert scorer.index.embedding is not None
    fits = scorer.index.embedding.score_triples(kb.edges)
    fits -= np.bincount(relations, fits)[relations] / kb.relation_counts[relations]
    # With its only edge hidden, nothing could speak for an entity as the answer.
    children = np.bincount(kb.taxonomy[:, 2], minlength=len(kb.entities))
    edges_left = np.where(relations == IS_A, children[kb.edges[:, 2]], kb.degrees[kb.edges[:, ::2]].min(1)) - 1
    testable = np.flatnonzero(edges_left)
    return testable[np.argsort(fits[testable], kind="stable")][:count]
