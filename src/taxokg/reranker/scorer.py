"""The default model's scores: retrieve a shortlist, rerank it, and calibrate."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from scipy.special import log_expit, logit, logsumexp

from taxokg.arrays import Bools, Floats, Ints
from taxokg.embedding.network import NetworkScorer
from taxokg.kb.adjacency import oriented
from taxokg.kb.graph import IS_A
from taxokg.reranker.calibration import outlines
from taxokg.reranker.index import Index
from taxokg.reranker.judge import Judge, blended
from taxokg.reranker.links import DOWN, UP
from taxokg.reranker.sense import Senses
from taxokg.reranker.sheets import BY_EMBEDDING, BY_SIGNALS, Batch, Sheets, best_of, chunks, embedded, sheets_of
from taxokg.reranker.shortlist import Shortlists
from taxokg.scorer import KNOWN, NOT_RERANKED, Reason, Scored, Scorer, finite

_RELATIONS_RERANKED, _UNRELATED = 24, -10.0


class Reranked(NamedTuple):
    batch: Batch
    found: Shortlists
    sheets: Sheets
    scores: Floats  # of each place on each shortlist
    gaps: Floats  # for each question, the chance that it lacks an answer at all


@dataclass(eq=False)
class EvidenceScorer(Scorer):
    """A score is the log odds that the candidate is a missing answer, given that the question has one."""

    index: Index
    embedding: NetworkScorer
    judge: Judge
    unbiased: bool = False  # for validation edges, on which the judge was fitted
    signals_only: bool = False  # for edges that the embedding model has learned
    calibrated = True

    def __post_init__(self) -> None:
        self.kb = self.index.kb

    def best_answers(
        self, anchors: Ints, relations: Ints, inverse: bool, candidates: Ints, top: int, *, exclusive: bool = False
    ) -> list[list[Scored]]:
        from taxokg.reranker.reasons import reasons

        found = {}
        for rows, scores, reranked in self.rankings(anchors, relations, inverse, candidates, citing=True):
            best = self._best_unknown(anchors[rows], relations[rows], inverse, candidates, scores, top)
            why = reasons(self, *reranked[:3], [[n for n, score, _ in each if score > NOT_RERANKED] for each in best])
            for row, each, explained in zip(rows.tolist(), best, map(iter, why), strict=True):
                found[row] = [answer._replace(reasons=next(explained, ())) for answer in each]
        return [found[row] for row in range(len(anchors))]

    def gap_probabilities(self, anchors: Ints, relations: Ints, inverse: bool) -> Floats:
        gaps = np.empty(len(anchors), np.float32)
        for rows, batch in self.batches(anchors, relations, inverse):
            gaps[rows] = self.best(batch).gaps
        return gaps

    def explain(self, edges: Ints) -> list[list[Reason]]:
        from taxokg.reranker.reasons import edge_reasons

        return edge_reasons(self, edges)

    def score_candidates(self, given: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        scores = np.empty((len(given), len(candidates)), np.float32)
        for rows, own, _ in self.rankings(given, relations, inverse, candidates):
            scores[rows] = own
        return scores

    def rankings(
        self, given: Ints, relations: Ints, inverse: bool, candidates: Ints, citing: bool = False
    ) -> Iterator[tuple[Ints, Floats, Reranked]]:
        """A batch at a time: its rows, their scores for `candidates`, and what those rest on."""
        pool = np.zeros(len(self.index.kb.entities), bool)
        pool[candidates] = True
        for rows, usual in self.batches(given, relations, inverse):
            batch = usual._replace(allowed=usual.allowed | pool)
            chances = embedded(self.embedding, self.index, batch)
            asked = self._best_in(usual._replace(allowed=pool), chances) if (usual.allowed > pool).any() else None
            reranked = self._rerank(batch, chances, asked, citing)
            # The last column takes the empty places.
            everyone = np.pad(chances + NOT_RERANKED, ((0, 0), (0, 1)))
            np.put_along_axis(everyone, reranked.found.candidates, reranked.scores, 1)
            everyone[self.index.tables.links.answers(batch.given, batch.relations)] = KNOWN
            yield rows, finite(everyone.take(candidates, 1)), reranked

    def score_direction(self, edges: Ints, inverse: bool) -> Floats:
        given, relations, answers = oriented(edges, inverse).T
        scores = np.empty(len(edges), np.float32)
        # A parent that is no concept has to beat all the other entities that are none.
        is_unusual = (relations == IS_A) & ~self._usual[int(inverse)][answers]
        for unusual in (False, True):
            chosen = np.flatnonzero(is_unusual == unusual)
            for own, batch in self.batches(given[chosen], relations[chosen], inverse):
                rows, batch = chosen[own], batch._replace(allowed=self._usual[DOWN]) if unusual else batch
                chances = embedded(self.embedding, self.index, batch)
                outside = np.where(batch.allowed[answers[rows]], -np.inf, chances[np.arange(len(rows)), answers[rows]])
                reranked = self._rerank(batch, chances - np.logaddexp(0, outside)[:, None], answers[rows, None])
                scores[rows] = reranked.scores[reranked.found.candidates == answers[rows, None]]
        return finite(np.where(self.index.kb.states(edges), np.float32(KNOWN), scores))

    def score_triples(self, edges: Ints) -> Floats:
        """An is-a edge is judged from its child alone: a parent may lack any number of children."""
        scores, facts = self.score_direction(edges, False), edges[:, 1] != IS_A
        scores[facts] = (scores[facts] + self.score_direction(edges[facts], True)) / 2
        return scores

    def score_relations(self, edges: Ints) -> Floats:
        """By Bayes' rule: how usual the relation is for each end, times how likely the other end is as its answer."""
        kb, links, known = self.index.kb, self.index.tables.links, self.index.kb.states(edges)
        usual = (kb.relation_counts[edges[:, 1]] + 0.5) / len(kb)
        own_uses = [links.sizes(edges[:, 2 * side], 2 * edges[:, 1] + side) for side in (0, 1)]
        priors = np.log(own_uses + 3 * usual).mean(0)
        guesses = np.where(known, -np.inf, self.embedding.score_triples(edges) + priors)
        scores = np.where(known, KNOWN, NOT_RERANKED + guesses - guesses.max(initial=-1e9))
        chosen = np.argsort(-guesses, kind="stable")[: min(_RELATIONS_RERANKED, int((~known).sum()))]
        heads, relations, tails = edges[chosen].T
        logs = (
            log_expit([self.score_direction(edges[chosen], inverse) for inverse in (False, True)]).mean(0)
            + priors[chosen]
        )
        # The ends may not be related at all, so even a lone candidate is not certain.
        shares = np.exp(logs - logsumexp([*logs, _UNRELATED]))
        sense = self._entity_senses(heads) * self._relation_senses(relations) * self._entity_senses(tails)
        scores[chosen] = logit(shares * sense).clip(NOT_RERANKED + 1, KNOWN - 1)
        return finite(scores.astype(np.float32))

    def best(self, batch: Batch) -> Reranked:
        return self._rerank(batch, embedded(self.embedding, self.index, batch), None)

    def batches(self, given: Ints, relations: Ints, inverse: bool) -> Iterator[tuple[Ints, Batch]]:
        """The questions in batches, each with its rows and the usual candidates."""
        directed = 2 * relations + inverse
        order = np.argsort(directed, kind="stable")
        for is_a in (False, True):
            usual = self._usual[int(inverse) if is_a else None]
            for rows in chunks(order[(relations[order] == IS_A) == is_a], len(usual)):
                yield rows, Batch(given[rows], directed[rows], usual)

    @cached_property
    def _usual(self) -> dict[int | None, Bools]:
        kb = self.index.kb
        pools = {UP: self.index.is_concept, DOWN: kb.degrees > 0}
        return {kind: pool & ~kb.obsolete for kind, pool in (pools | {None: kb.in_facts}).items()}

    def _best_in(self, batch: Batch, chances: Floats) -> Ints:
        """The shortlist among a caller's own candidates. The usual ones still compete for the probability."""
        if batch.allowed.sum() <= BY_EMBEDDING + BY_SIGNALS:
            return np.tile(np.flatnonzero(batch.allowed), (len(batch.given), 1))
        return self.index.shortlists(*batch, BY_SIGNALS, best_of(chances, self.index, batch)).candidates

    @torch.no_grad()
    def _rerank(self, batch: Batch, chances: Floats, asked: Ints | None, citing: bool = False) -> Reranked:
        named = best_of(chances, self.index, batch)
        if self.signals_only:
            named[:] = -1
        found = self.index.shortlists(*batch, BY_SIGNALS, named if asked is None else np.hstack([asked, named]), citing)
        sheets, judge = sheets_of(self.index, batch, found, None if self.signals_only else chances), self.judge
        scores = judge.unbiased_scores(sheets, torch.tensor(batch.given)) if self.unbiased else judge.scores(sheets)
        scores = blended(judge.blends[int(not self.signals_only)], scores, sheets)
        odds = judge.calibrator(scores, sheets.situations).double()
        of_questions = self._entity_senses(batch.given) * self._relation_senses(batch.relations // 2)
        sense = torch.from_numpy(of_questions[:, None] * self._entity_senses(found.candidates.clip(0))).double()
        odds = sense.log() - torch.logaddexp(-odds, (-sense).log1p())  # the probability times `sense`
        gaps = judge.gaps(outlines(scores, sheets)).sigmoid()
        return Reranked(batch, found, sheets, odds.clamp(NOT_RERANKED + 1, KNOWN - 1).float().numpy(), gaps.numpy())

    @cached_property
    def _entity_senses(self) -> Senses:
        return Senses(self.judge.nonsense.numpy()[0], self.index.text_embeddings.entities, self.index.kb.degrees > 0)

    @cached_property
    def _relation_senses(self) -> Senses:
        counts = self.index.kb.relation_counts
        has_edges = (counts > 0) | (np.arange(len(counts)) == IS_A)
        return Senses(self.judge.nonsense.numpy()[1], self.index.text_embeddings.relations, has_edges)
