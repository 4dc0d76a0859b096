"""The edges that the knowledge base most likely lacks."""

from functools import partial

import numpy as np
from scipy.special import expit

from taxokg.arrays import Bools, Floats, Ints
from taxokg.embedding.training.trainer import OnProgress
from taxokg.errors import InputError
from taxokg.kb.adjacency import DOWN, UP, oriented
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kb.taxonomy import Ancestry, parents
from taxokg.model import Model
from taxokg.scorer import NOT_RERANKED, Reason, Scorer

_QUERIES_AN_EDGE, _FEWEST_QUERIES, _QUERIES_A_STEP = 3, 6000, 512
_ANSWERS_A_QUERY, _CHECKED_AN_EDGE = 5, 1.5


def missing_edges(
    model: Model,
    count: int,
    *,
    relations: Ints | None = None,
    entities: Ints | None = None,
    on_progress: OnProgress | None = None,
) -> tuple[Ints, Floats]:
    """Up to `count` unknown edges with their probabilities, best first: of `relations`, with an end in `entities`.

    The queries most likely to lack an answer are asked. Their best answers are then scored from the other end too.
    Nobody says here that an answer is missing, so a probability includes the chance that one is.
    """
    scorer, kb = _scorer(model), model.kb
    queries = _open_queries(kb, relations, entities)[: max(_QUERIES_AN_EDGE * count, _FEWEST_QUERIES)]
    each = max(_ANSWERS_A_QUERY, 2 * count // max(len(queries), 1))
    edges, odds, gaps, from_tail = _answers(scorer, queries, each, on_progress or (lambda *_: None))
    order = np.argsort(-expit(odds) * gaps, kind="stable")
    order = order[~_are_settled_by_taxonomy(kb, edges[order])]
    firsts = np.sort(np.unique(kb.keys(edges[order]), return_index=True)[1])
    order = order[firsts[: int(_CHECKED_AN_EDGE * count) + 100]]
    edges, odds, gaps, from_tail = edges[order], odds[order], gaps[order], from_tail[order]
    for inverse in (False, True):
        rows = (from_tail != inverse) & (edges[:, 1] != IS_A)
        odds[rows] = (odds[rows] + scorer.score_direction(edges[rows], inverse)) / 2
    chances = expit(odds) * gaps
    best = np.argsort(-chances, kind="stable")[:count]
    return edges[best], chances[best]


def _answers(scorer: Scorer, queries: Ints, each: int, on_progress: OnProgress) -> tuple[Ints, Floats, Floats, Bools]:
    """The `each` best answers to the queries: edges, scores, the chances of a gap, and whether the tail was given."""
    candidates = np.flatnonzero((scorer.kb.degrees > 0) & ~scorer.kb.obsolete)
    rows, scores, done = [], [], 0
    for inverse in (False, True):
        own = queries[queries[:, 1] % 2 == inverse]
        for start in range(0, len(own), _QUERIES_A_STEP):
            anchors, directed = own[start : start + _QUERIES_A_STEP].T
            best = scorer.best_answers(anchors, directed // 2, inverse, candidates, each, explained=False)
            for anchor, relation, answers in zip(anchors, directed // 2, best, strict=True):
                kept = [answer for answer in answers if answer.entity != anchor and answer.score > NOT_RERANKED]
                rows += [(anchor, relation, answer.entity, inverse) for answer in kept]
                scores += [(answer.score, answer.gap) for answer in kept]
            done += len(anchors)
            on_progress("Searching", done / len(queries), f"{done:,} of {len(queries):,} queries")
    table, (odds, gaps) = np.array(rows, np.int64).reshape(-1, 4), np.array(scores, np.float32).reshape(-1, 2).T
    edges, from_tail = table[:, :3], table[:, 3] > 0
    return np.where(from_tail[:, None], oriented(edges, True), edges), odds, gaps, from_tail


def _are_settled_by_taxonomy(kb: KnowledgeBase, edges: Ints) -> Bools:
    """Is-a edges to an ancestor or a descendant. In a deep taxonomy they would crowd out all the others."""
    above = Ancestry(partial(parents, kb)).is_at_or_above
    return np.array(
        [link == IS_A and (above(tail, head) or above(head, tail)) for head, link, tail in edges.tolist()], bool
    )


def explained(model: Model, edges: Ints) -> list[list[Reason]]:
    return _scorer(model).explain(edges)


def _scorer(model: Model) -> Scorer:
    scorer = model.scorer(model.kb)
    if not scorer.calibrated:
        raise InputError(f"The model {model.config.model} gives no probabilities. Train one without --model.")
    return scorer


def _open_queries(kb: KnowledgeBase, relations: Ints | None, entities: Ints | None) -> Ints:
    """Rows of (anchor, directed relation), those that most likely lack an answer first."""
    adjacency = kb.adjacency
    sizes, anchor_counts = np.diff(adjacency.bounds), np.diff(adjacency.relation_starts)
    # Where a relation's queries mostly have one answer, one that has it lacks no other.
    several = np.bincount(adjacency.relations, sizes > 1, len(anchor_counts)) / (anchor_counts + 1)
    chances = np.where(sizes > 1, sizes**0.5, several[adjacency.relations])
    orphans = np.flatnonzero(adjacency.sizes(np.arange(len(kb.entities)), UP) == 0)
    orphans = orphans[: len(orphans) if len(kb.taxonomy) else 0]
    anchors = np.concatenate([adjacency.owners, orphans])
    directed = np.concatenate([adjacency.relations, np.full(len(orphans), UP)])
    chances = np.concatenate([chances, np.log1p(kb.degrees[orphans]) / 2 + anchor_counts[UP] / len(kb.entities)])
    wanted = (directed != DOWN) & ~kb.obsolete[anchors]
    if relations is not None:
        wanted &= np.isin(directed // 2, relations)
    if entities is not None:
        wanted &= np.isin(anchors, entities)
    return np.column_stack([anchors, directed])[wanted][np.argsort(-chances[wanted], kind="stable")]
