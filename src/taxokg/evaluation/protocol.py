"""The TaxoKG paper's protocol: which queries are asked, among which candidates, and filtered by what."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from taxokg.arrays import Bools, Ints
from taxokg.evaluation.metrics import PerQuery, concept_metrics, evenness, fact_metrics, means, reliability
from taxokg.evaluation.ranks import Pool, Ranked, rank
from taxokg.kb.adjacency import oriented
from taxokg.kb.graph import KnowledgeBase
from taxokg.scorer import NOT_RERANKED, Scorer

Report = dict[str, Any]
TOP = 5
_CALIBRATED_TOP = 10


class TopAnswers(NamedTuple):
    """Queries in one direction, as (anchor, relation) rows, and the best answers to each."""

    inverse: bool
    queries: Ints
    best: Ints


class Evaluator:
    """The edges of `asked`, set as queries for a model that knows `kb`.

    The edges of `others` are filtered and their names are candidates, but the model never reads them: its scorer
    has to be made for `self.kb`, which has the further names and no further edge. Asked edges that `kb` has already
    are left out, and counted as `overlap`.
    """

    def __init__(self, kb: KnowledgeBase, asked: KnowledgeBase, others: Sequence[KnowledgeBase] = ()) -> None:
        located = []
        for part in (*others, asked):
            kb, edges = kb.locate(part)
            located.append(edges)
        self.kb = kb
        is_known = kb.states(located[-1])
        self.asked, self.overlap = kb.with_edges(located[-1][~is_known]), kb.with_edges(located[-1][is_known])
        known = kb.with_edges(np.concatenate([kb.edges, *located[:-1]]))
        everything = kb.with_edges(np.concatenate([known.edges, self.asked.edges]))
        self._answers = known.adjacency, self.asked.adjacency
        self.concepts = Pool(everything.concepts, len(kb.entities))
        # An entity that a file declares without any edge is a candidate too.
        in_facts = everything.in_facts | (everything.degrees == 0)
        self.entities = Pool(np.flatnonzero(in_facts), len(kb.entities))
        self.taxonomy, self.facts = self.asked.taxonomy, self.asked.facts

    def shorten(self, most: int, seed: int) -> None:
        """Ask about at most this many terms and facts. The filter and the candidates stay whole."""
        rng = np.random.default_rng(seed)
        terms = rng.permutation(np.unique(self.taxonomy[:, 0]))[:most]
        self.taxonomy = self.taxonomy[np.isin(self.taxonomy[:, 0], terms)]
        self.facts = rng.permutation(self.facts)[:most]

    def evaluate(self, scorer: Scorer, top: int = TOP) -> tuple[Report, list[TopAnswers]]:
        """The figures of both tasks, and the `top` answers behind freshness and diversity."""
        depth = max(top, _CALIBRATED_TOP) if scorer.calibrated else top
        concepts = self._ask(scorer, self.taxonomy, False, self.concepts, depth)
        tails, heads = (self._ask(scorer, self.facts, inverse, self.entities, depth) for inverse in (False, True))
        tops = [
            TopAnswers(inverse, ranked.queries, ranked.best[:, :top])
            for inverse, ranked in ((False, concepts), (False, tails), (True, heads))
        ]
        has_edges = self.kb.degrees > 0
        fact_seen = has_edges[self.facts[:, ::2]].all(axis=1) & (self.kb.relation_counts[self.facts[:, 1]] > 0)
        report = {
            "concepts": self._figures(
                concept_metrics(concepts.ranks, concepts.query_of_row),
                has_edges[concepts.queries[:, 0]],
                tops[:1],
            ),
            "facts": self._figures(
                fact_metrics(np.concatenate([tails.ranks, heads.ranks])), np.tile(fact_seen, 2), tops[1:]
            ),
        }
        report["concepts"]["overlap"], report["facts"]["overlap"] = len(self.overlap.taxonomy), len(self.overlap.facts)
        if scorer.calibrated:
            report["concepts"] |= self._calibration([(False, concepts)])
            report["facts"] |= self._calibration([(False, tails), (True, heads)])
        return report, tops

    def _calibration(self, sides: list[tuple[bool, Ranked]]) -> Report:
        """How well the probabilities of the best answers hold, and the share of right answers that were reranked."""
        scores, right = [], []
        for inverse, ranked in sides:
            rows = answer_rows(TopAnswers(inverse, ranked.queries, ranked.best))
            scores.append(ranked.best_scores[ranked.best >= 0])
            right.append(self.asked.states(oriented(rows, inverse)))
        reranked = np.concatenate([ranked.scores for _, ranked in sides]) > NOT_RERANKED
        recall = float(reranked.mean()) if len(reranked) else None
        return {"recall": recall, **reliability(expit(np.concatenate(scores)), np.concatenate(right))}

    def _ask(self, scorer: Scorer, edges: Ints, inverse: bool, pool: Pool, top: int) -> Ranked:
        return rank(scorer, oriented(edges, inverse), inverse, pool, *self._answers, top)

    def _figures(self, metrics: PerQuery, seen: Bools, tops: list[TopAnswers]) -> Report:
        figures: Report = means(metrics, np.ones_like(seen))
        if tops[0].best.shape[1]:
            rows = [answer_rows(each) for each in tops]
            answers = np.concatenate([each[:, 2] for each in rows])
            gold = sum(self.asked.states(oriented(r, p.inverse)).sum() for r, p in zip(rows, tops, strict=True))
            figures["freshness"] = float(1 - gold / len(answers)) if len(answers) else None
            figures["diversity"] = evenness(answers) if len(answers) else None
        return figures | {"seen": means(metrics, seen), "unseen": means(metrics, ~seen)}


def answer_rows(tops: TopAnswers) -> Ints:
    """Every answer as (anchor, relation, answer)."""
    rows = np.column_stack([np.repeat(tops.queries, tops.best.shape[1], axis=0), tops.best.ravel()])
    return rows[rows[:, 2] >= 0]


def headline(report: Report) -> float:
    """The one figure that validation follows: MAP and MRR, each weighted by the root of its number of queries."""
    tasks = [
        (report["concepts"]["map"], report["concepts"]["queries"]),
        (report["facts"]["mrr"], report["facts"]["queries"]),
    ]
    return float(np.average([figure or 0 for figure, _ in tasks], weights=[np.sqrt(count) for _, count in tasks]))
