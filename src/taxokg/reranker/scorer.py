"""The default model's scores: retrieve, describe, rank, calibrate."""

from collections.abc import Callable, Iterator
from functools import cached_property, partial
from typing import NamedTuple, TypeVar

import numpy as np
import torch
from scipy.special import expit, log_expit, logit, logsumexp
from torch import Tensor, nn

from taxokg.arrays import Bools, Floats, Ints
from taxokg.kb.adjacency import DOWN, oriented
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.reranker import domain
from taxokg.reranker.batch import SHORTLIST, Queries, QueryBatch
from taxokg.reranker.calibration import UNCHANGED
from taxokg.reranker.explanations import MOST_REASONS, reasons
from taxokg.reranker.feature_batch import KINDS, FeatureBatch, featurize, map_batches
from taxokg.reranker.folds import usual_candidates
from taxokg.reranker.index import GraphIndex
from taxokg.reranker.ranker import Ranker
from taxokg.reranker.retrieval import log_support, retrieve
from taxokg.scorer import KNOWN, NOT_RERANKED, Reason, Scored, Scorer, finite

Result = TypeVar("Result")

_RELATIONS_RERANKED, _UNRELATED = 24, -10.0
_LEAST_TO_MOVE = 0.4  # the probability from which a child is listed


class Reranker(nn.Module):
    """All that the default model learns besides its embedding model."""

    calibration: Tensor  # a slope and a shift for each kind of query
    domain_tests: Tensor

    def __init__(self, ranker: Ranker, text_width: int) -> None:
        super().__init__()
        self.ranker = ranker
        self.register_buffer("calibration", torch.tensor(UNCHANGED).repeat(len(KINDS), 1))
        self.register_buffer("domain_tests", torch.zeros(len(domain.TESTS), text_width + domain.COEFFICIENTS))


class _Reranked(NamedTuple):
    features: FeatureBatch
    candidates: Ints
    log_odds: Floats  # of each place, and minus infinity for an empty one
    gaps: Floats


class RerankerScorer(Scorer):
    """A score is the log odds that the candidate is a missing answer, given that the query has one."""

    calibrated = True

    def __init__(self, index: GraphIndex, reranker: Reranker) -> None:
        self.kb, self.index, self.reranker = index.kb, index, reranker

    def widened(self, kb: KnowledgeBase) -> "RerankerScorer":
        assert self.index.embedding is not None
        embedding = self.index.embedding.widened(kb)
        assert embedding.view.text_embeddings is not None
        return RerankerScorer(self.index.widened(kb, embedding.view.text_embeddings, embedding), self.reranker)

    def score_candidates(self, anchors: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        def work(batch: QueryBatch) -> Floats:
            return self._table(batch, self._rerank(batch))[:, candidates]

        scores = np.empty((len(anchors), len(candidates)), np.float32)
        for rows, own in self._map(work, Queries(anchors, 2 * relations + inverse, self._mask(candidates))):
            scores[rows] = own
        return finite(scores)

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
        def work(batch: QueryBatch) -> list[list[Scored]]:
            reranked = self._rerank(batch)
            scores, gaps = self._table(batch, reranked)[:, candidates], reranked.gaps.tolist()
            best = self._best_unknown(batch.anchors, batch.relations // 2, inverse, candidates, scores, top)
            best = [[each._replace(gap=gap) for each in own] for own, gap in zip(best, gaps, strict=True)]
            return self._with_reasons(batch, reranked, best) if explained else best

        pool = self._mask(candidates)
        queries = Queries(anchors, 2 * relations + inverse, pool)
        if not exclusive and (self._usual > pool).any():
            queries = queries._replace(allowed=pool | self._usual, extra=self._shortlists(queries))
        return self._each(work, queries)

    def score_direction(self, edges: Ints, inverse: bool) -> Floats:
        def work(batch: QueryBatch) -> Floats:
            reranked = self._rerank(batch)
            return np.take_along_axis(reranked.log_odds, _places_of_extra(batch, reranked), 1)[:, 0]

        scores = np.array(self._each(work, self._edge_queries(edges, inverse)), np.float32)
        return finite(np.where(self.kb.states(edges), np.float32(KNOWN), scores))

    def score_triples(self, edges: Ints) -> Floats:
        """An is-a edge is scored from its child alone: a parent may lack any number of children."""
        scores, facts = self.score_direction(edges, False), edges[:, 1] != IS_A
        scores[facts] = (scores[facts] + self.score_direction(edges[facts], True)) / 2
        return scores

    def score_relations(self, edges: Ints) -> Floats:
        """By Bayes' rule: how usual the relation is for each end, times how likely the other end is as its answer."""
        assert self.index.embedding is not None
        kb, known = self.kb, self.kb.states(edges)
        usual = (kb.relation_counts[edges[:, 1]] + 0.5) / len(kb)
        own_uses = [kb.adjacency.sizes(edges[:, 2 * side], 2 * edges[:, 1] + side) for side in (0, 1)]
        priors = np.log(own_uses + 3 * usual).mean(0)
        guesses = np.where(known, -np.inf, self.index.embedding.score_triples(edges) + priors)
        scores = np.where(known, KNOWN, NOT_RERANKED + guesses - guesses.max(initial=-1e9))

        chosen = np.argsort(-guesses, kind="stable")[: min(_RELATIONS_RERANKED, int((~known).sum()))]
        directions = [self.score_direction(edges[chosen], inverse) for inverse in (False, True)]
        logs = log_expit(directions).mean(0) + priors[chosen]
        # The ends may not be related at all, so even a lone candidate is not certain.
        shares = np.exp(logs - logsumexp([*logs, _UNRELATED]))
        heads, relations, tails = edges[chosen].T
        _, of_entities, of_relations = self._domain_scores
        shares *= of_entities(heads) * of_relations(relations) * of_entities(tails)
        scores[chosen] = logit(shares).clip(NOT_RERANKED + 1, KNOWN - 1)
        return finite(scores.astype(np.float32))

    def children_to_move(self, terms: Ints, parents: Ints) -> list[list[Scored]]:
        def work(batch: QueryBatch) -> list[list[Scored]]:
            _, candidates, log_odds, _ = self._rerank(batch)
            found = []
            for children, odds in zip(candidates, log_odds, strict=True):
                order = np.argsort(-odds, kind="stable")[: np.count_nonzero(odds >= logit(_LEAST_TO_MOVE))]
                found.append([Scored(int(children[place]), float(odds[place])) for place in order])
            return found

        asked = np.flatnonzero(self.kb.adjacency.sizes(parents, DOWN))
        queries = Queries(terms[asked], np.full(len(asked), DOWN), self._usual, parents=parents[asked])
        found = dict(zip(asked.tolist(), self._each(work, queries), strict=True))
        return [found.get(row, []) for row in range(len(terms))]

    def explain(self, edges: Ints) -> list[list[Reason]]:
        """The reasons from the head, and for a fact those from the tail too."""

        def work(batch: QueryBatch) -> list[list[Reason]]:
            reranked = self._rerank(batch)
            places = _places_of_extra(batch, reranked)
            return [own for [own] in reasons(self.reranker.ranker, batch, reranked.features, places)]

        found, facts = self._each(work, self._edge_queries(edges, False)), np.flatnonzero(edges[:, 1] != IS_A)
        for row, more in zip(facts, self._each(work, self._edge_queries(edges[facts], True)), strict=True):
            new = [reason for reason in more if not any(_says_the_same(reason, old) for old in found[row])]
            found[row] = sorted(found[row] + new, key=lambda reason: -reason.weight)[:MOST_REASONS]
        return found

    @torch.no_grad()
    def _rerank(self, batch: QueryBatch) -> _Reranked:
        features = featurize(batch)
        ranking, candidates = self.reranker.ranker(features), features.candidates.numpy()
        slopes, shifts = self.reranker.calibration[features.kinds].T[..., None]
        log_odds = (slopes * ranking.log_odds + shifts).double().numpy()

        on_topic, of_entities, of_relations = self._domain_scores
        of_queries = np.minimum(on_topic(batch.anchors), of_entities(batch.anchors))
        factors = (of_queries * of_relations(batch.relations // 2))[:, None] * of_entities(candidates.clip(0))
        with np.errstate(divide="ignore"):
            log_odds = np.log(factors) - np.logaddexp(-log_odds, np.log1p(-factors))  # the probability times that
        log_odds = np.where(candidates < 0, -np.inf, log_odds.clip(NOT_RERANKED + 1, KNOWN - 1)).astype(np.float32)
        needs_parent = (self.kb.degrees[batch.anchors] == 0) & batch.asks_is_a
        gaps = np.where(needs_parent, 1, expit(ranking.gaps.numpy()))
        return _Reranked(features, candidates, log_odds, gaps)

    def _table(self, batch: QueryBatch, reranked: _Reranked) -> Floats:
        """Every entity's score. Those off the shortlist follow in the embedding model's order, or else retrieval's."""
        rough = np.where(batch.has_embedding[:, None], batch.embedding_scores, batch.cached(log_support))
        table = rough - rough.max(1, keepdims=True) + np.float32(NOT_RERANKED)
        rows, places = np.nonzero(reranked.candidates >= 0)
        table[rows, reranked.candidates[rows, places]] = reranked.log_odds[rows, places]
        table[batch.graph.answers(batch.anchors, batch.relations)] = KNOWN
        return table

    def _with_reasons(self, batch: QueryBatch, reranked: _Reranked, best: list[list[Scored]]) -> list[list[Scored]]:
        places = np.full((len(best), min(max(map(len, best)), reranked.candidates.shape[1])), -1)
        for row, answers in enumerate(best):
            entities = np.array([answer.entity for answer in answers if answer.score > NOT_RERANKED])
            places[row, : len(entities)] = (reranked.candidates[row] == entities[:, None]).argmax(1)
        found = map(iter, reasons(self.reranker.ranker, batch, reranked.features, places))
        pairs = zip(best, found, strict=True)
        return [[answer._replace(reasons=next(own, [])) for answer in answers] for answers, own in pairs]

    def _shortlists(self, queries: Queries) -> Ints:
        if queries.allowed.sum() <= SHORTLIST:
            return np.tile(np.flatnonzero(queries.allowed), (len(queries.anchors), 1))
        return np.array(self._each(lambda batch: retrieve(batch).candidates, queries)).reshape(-1, SHORTLIST)

    def _edge_queries(self, edges: Ints, inverse: bool) -> Queries:
        anchors, relations, answers = oriented(edges, inverse).T
        return Queries(anchors, 2 * relations + inverse, self._usual, extra=answers[:, None])

    def _map(self, work: Callable[[QueryBatch], Result], queries: Queries) -> Iterator[tuple[Ints, Result]]:
        """The rows of each batch, and the result of `work` for it."""
        parts = [np.flatnonzero((queries.relations <= DOWN) == is_a) for is_a in (False, True)]
        for number, rows, result in map_batches(work, self.index, [queries.take(part) for part in parts]):
            yield parts[number][rows], result

    def _each(self, work: Callable[[QueryBatch], Result], queries: Queries) -> list:
        """`work` gives a result for each query of a batch. These are they, in the order of `queries`."""
        results: list = [None] * len(queries.anchors)
        for rows, own in self._map(work, queries):
            for row, result in zip(rows.tolist(), own, strict=True):  # type: ignore[call-overload]
                results[row] = result
        return results

    def _mask(self, entities: Ints) -> Bools:
        return np.bincount(entities, minlength=len(self.kb.entities)) > 0

    @cached_property
    def _usual(self) -> Bools:
        return usual_candidates(self.kb)

    @cached_property
    def _domain_scores(self) -> list[domain.DomainScores]:
        """In the order of `domain.TESTS`."""
        text, tests = self.index.text, self.reranker.domain_tests.numpy()
        of_entities = partial(domain.DomainScores, vectors=text.entities, has_edges=self.kb.degrees > 0)
        is_used = (self.kb.relation_counts > 0) | (np.arange(len(self.kb.relations)) == IS_A)
        of_relations = domain.DomainScores(tests[domain.RANDOM_RELATIONS], text.relations, is_used)
        return [of_entities(tests[domain.ORDINARY_WORDS]), of_entities(tests[domain.RANDOM_ENTITIES]), of_relations]


def _places_of_extra(batch: QueryBatch, reranked: _Reranked) -> Ints:
    """Where each query's one extra candidate stands, retrieved or not."""
    return (reranked.candidates == batch.queries.extra).argmax(1)[:, None]


def _says_the_same(first: Reason, second: Reason) -> bool:
    return first.text == second.text or bool(first.edges and sorted(first.edges) == sorted(second.edges))
