"""Negatives: the wrong answers that a query is trained against."""

from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from taxokg.arrays import Floats, Ints
from taxokg.config import Config
from taxokg.kb.adjacency import UP
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kernels.negatives import EXCLUDED, NegativeArrays, log_weights_by_query

_LOOKALIKES = 10
_GRANDPARENT_SHARE = 0.5


class KnownAnswers:
    """What training needs of the adjacency, on the training device."""

    def __init__(self, kb: KnowledgeBase, device: str) -> None:
        self.kb, self.adjacency, self.device = kb, kb.adjacency, device
        # Read from the head, the adjacency's entries are the edges in their own order.
        entries = (self.adjacency.relations % 2 == 0)[self.adjacency.groups]
        by_direction = self.adjacency.groups[entries], self.adjacency.mirrors[entries]
        self.groups = [torch.as_tensor(groups, device=device) for groups in by_direction]  # of each edge's query

    def holds(self, groups: Tensor, candidates: Tensor) -> Tensor:
        """Whether each candidate is a right answer to the query that its group stands for."""
        keys = groups * len(self.kb.entities) + candidates
        return self._keys[torch.searchsorted(self._keys, keys).clamp_(max=len(self._keys) - 1)] == keys

    @cached_property
    def _keys(self) -> Tensor:
        keys = self.adjacency.groups * len(self.kb.entities) + self.adjacency.targets
        return torch.as_tensor(keys, device=self.device)


class Negatives(NamedTuple):
    """For the queries of some edges in one direction. Consecutive queries share a row of `drawn`."""

    drawn: Tensor
    log_weights: Tensor  # of each of those
    anchors: Tensor  # of each query
    groups: Tensor  # of each query, in the adjacency
    known: KnownAnswers
    with_anchor: bool  # whether a query's anchor is a negative too

    def by_query(self) -> Tensor:
        """Each query's log weights, with its right answers excluded: for its anchor, then for its row of `drawn`."""
        return torch.from_numpy(log_weights_by_query(self.arrays())) if self.drawn.is_cpu else self.by_query_plainly()

    def by_query_plainly(self) -> Tensor:
        """`by_query` for a device with no kernel."""
        count, anchors = len(self.anchors), self.anchors[:, None]
        shared = torch.arange(count, device=anchors.device) // -(-count // len(self.drawn))
        candidates, log_weights = torch.cat([anchors, self.drawn[shared]], 1), self.log_weights[shared]
        if self.with_anchor:
            log_weights = log_weights.masked_fill(candidates[:, 1:] == anchors, EXCLUDED)
        log_weights = torch.nn.functional.pad(log_weights, (1, 0), value=0 if self.with_anchor else EXCLUDED)
        return log_weights.masked_fill(self.known.holds(self.groups[:, None], candidates), EXCLUDED)

    def arrays(self) -> NegativeArrays:
        drawn, log_weights, anchors, groups = (each.contiguous().numpy() for each in self[:4])
        graph = self.known.adjacency
        return NegativeArrays(drawn, log_weights, anchors, groups, graph.bounds, graph.targets, self.with_anchor)


class NegativeSampler:
    """Random negatives for one kind of edge in one direction, partly drawn by how often each is an answer."""

    def __init__(self, known: KnownAnswers, is_a: bool, inverse: bool, config: Config) -> None:
        kb = known.kb
        usual = kb.edges[(kb.edges[:, 1] == IS_A) == is_a, 0 if inverse else 2]
        pool = kb.concepts if is_a and not inverse else np.arange(len(kb.entities))
        self.known, self.inverse, self.config, self.takes_all = known, inverse, config, len(pool) <= config.negatives
        frequent = int(config.negatives * config.frequent_share)  # at least one draw is uniform
        uniform = config.negatives - frequent
        expected = frequent * np.bincount(usual, minlength=len(kb.entities)) / len(usual) + uniform / len(pool)
        log_weights = np.zeros(len(expected), np.float32) if self.takes_all else -np.log(expected, dtype=np.float32)
        self.log_weights = torch.as_tensor(log_weights, device=config.device)
        sources = (usual, frequent), (pool, uniform)
        self.sources = [(torch.as_tensor(each, device=config.device), size) for each, size in sources if size]

    def draw(self, numbers: Tensor, anchors: Tensor) -> Negatives:
        """For the edges with these `numbers`."""
        if self.takes_all:
            drawn = self.sources[-1][0][None]
        else:
            rows = -(-len(numbers) // (self.config.sharing or len(numbers)))
            drawn = torch.cat([drawn_from(each, rows * size).view(rows, size) for each, size in self.sources], 1)
        log_weights = self.log_weights.index_select(0, drawn.view(-1)).view(drawn.shape)
        groups = self.known.groups[self.inverse].index_select(0, numbers)
        return Negatives(drawn, log_weights, anchors, groups, self.known, self.config.self_negative)


class InBatchSampler:
    """Negatives as retrieval models take them: the batch's answers, and a hard one for each query.

    A hard negative is an entity whose text is like the anchor's or, for half of the is-a queries, a grandparent.
    `texts` has the entities' text embeddings.
    """

    def __init__(self, known: KnownAnswers, is_a: bool, inverse: bool, config: Config, texts: Tensor | None) -> None:
        self.known, self.is_a, self.inverse, self.config, self.texts = known, is_a, inverse, config, texts
        self.pool = np.flatnonzero(known.kb.degrees)  # an entity without edges may be a held-out term's parent

    def draw(self, numbers: Tensor, anchors: Tensor) -> Negatives:
        answers = self.known.kb.edges[numbers.cpu().numpy(), 0 if self.inverse else 2]
        coins, picks = torch.rand(2, len(answers), device=anchors.device).cpu().numpy()
        hard = self._lookalikes(anchors, picks)
        if self.is_a:
            starts, stops = self.known.adjacency.spans(answers, UP)
            entries = starts + (picks * (stops - starts)).astype(np.int64)
            climbs = (stops > starts) & (coins < _GRANDPARENT_SHARE)
            hard[climbs] = self.known.adjacency.targets[entries[climbs]]
        pools = [answers, hard, anchors.cpu().numpy()] if self.config.self_negative else [answers, hard]
        drawn = torch.as_tensor(np.unique(np.concatenate(pools))[None], device=anchors.device)
        groups = self.known.groups[self.inverse].index_select(0, numbers)
        return Negatives(drawn, torch.zeros(drawn.shape, device=anchors.device), anchors, groups, self.known, False)

    def _lookalikes(self, anchors: Tensor, picks: Floats) -> Ints:
        if self.texts is None:
            return self.pool[(picks * len(self.pool)).astype(np.int64)]
        cosines = (self.texts[anchors] @ self.texts.T)[:, torch.as_tensor(self.pool)]
        nearest = cosines.topk(min(_LOOKALIKES, len(self.pool))).indices.cpu().numpy()
        return self.pool[nearest[np.arange(len(nearest)), (picks * nearest.shape[1]).astype(np.int64)]]


def drawn_from(values: Tensor, count: int) -> Tensor:
    return values.take(torch.randint(len(values), (count,), device=values.device))
