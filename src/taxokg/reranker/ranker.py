"""The ranker: one small network from a shortlist's features to each candidate's log odds."""

from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from taxokg.reranker.batch import SHORTLIST
from taxokg.reranker.feature_batch import COLUMNS, QUERY_COLUMNS, FeatureBatch

EMPTY = -1e4  # the score of an empty place
_WIDE, _NARROW, _CONDITION = 96, 48, 32
_MOST_RELATIONS, _FEWEST_QUERIES = 1024, 20  # for weights of their own
_RELATION_DROPOUT, _COLUMN_DROPOUT = 0.2, 0.15


class RankerOutput(NamedTuple):
    scores: Tensor  # query x place
    log_odds: Tensor  # in the same order: that the candidate is a missing answer, if the query lacks one
    gaps: Tensor  # for each query, the log odds that it lacks one, in a knowledge base that lacks one edge in ten


class Ranker(nn.Module):
    """A linear score, corrected by two layers that also see the query and the shortlist's leading candidates.

    A head turns a candidate's softmax share into log odds, by a rising curve that depends on the query: several
    answers may be right, or none. Only retrieved candidates compete, so asking about another changes no score.
    """

    relations: Tensor  # the directed relations that have weights of their own, sorted; -1 fills the start

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("relations", torch.full((_MOST_RELATIONS,), -1))
        self.query = nn.Linear(len(QUERY_COLUMNS), _CONDITION)
        self.relation = nn.Embedding(_MOST_RELATIONS + 1, _CONDITION)
        self.linear = nn.Linear(len(COLUMNS), 1, bias=False)
        self.first, self.gains = nn.Linear(len(COLUMNS), _WIDE), nn.Linear(_CONDITION, 2 * _WIDE)
        self.second, self.leaders = nn.Linear(_WIDE, _NARROW), nn.Linear(_WIDE, _NARROW, bias=False)
        self.last = nn.Linear(_CONDITION, _NARROW)
        self.head = nn.Sequential(nn.Linear(_CONDITION + _WIDE + 2, _CONDITION), nn.SiLU(), nn.Linear(_CONDITION, 4))
        for layer in (self.relation, self.linear, self.gains, self.leaders, self.last, self.head[-1]):
            for weights in layer.parameters():
                nn.init.zeros_(weights)
        self.eval()

    def forward(self, batch: FeatureBatch, bfloat16: bool = False) -> RankerOutput:
        condition = functional.silu(self.query(batch.query_features) + self.relation(self._rows(batch.relations)))
        is_empty, dtype = batch.candidates < 0, torch.bfloat16 if bfloat16 else torch.float32
        features = batch.features.to(dtype)
        if self.training:  # a query loses a column for all its candidates, so they still compare
            features = features * functional.dropout(torch.ones_like(features[:, :1]), _COLUMN_DROPOUT)
        gains, shifts = self.gains(condition).to(dtype)[:, None].chunk(2, -1)
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            wide = torch.addcmul(shifts, self.first(features), 1 + gains).relu_()
            # The first column is retrieval's support, which is the score before anything is learned.
            rough = 3 * batch.features[..., 0].float() + self.linear(features)[..., 0].float() + batch.offsets
            rough = rough.masked_fill(is_empty, EMPTY)
            narrow = (self.second(wide) + self.leaders(_weighted_mean(wide, rough))[:, None]).relu_()
        scores = rough + (narrow.float() @ self.last(condition)[..., None])[..., 0] * ~is_empty

        retrieved, extra = scores[:, :SHORTLIST], scores[:, SHORTLIST:]
        total = retrieved.logsumexp(1, keepdim=True).clamp(min=EMPTY / 100)
        log_shares = retrieved - total
        entropy, best = -(log_shares.exp() * log_shares).sum(1), log_shares.amax(1).clamp(min=-6)
        outline = torch.column_stack([condition, _weighted_mean(wide, scores).float(), entropy / 2, best / 2])
        slope, bend, shift, gaps = self.head(outline)[..., None].unbind(1)
        log_shares = torch.cat([log_shares, functional.logsigmoid(extra - total)], 1)
        log_odds = slope.exp() * log_shares - bend.exp() * (1.05 - log_shares.exp()).log() + shift
        return RankerOutput(scores, log_odds, gaps[:, 0])

    def _rows(self, relations: Tensor) -> Tensor:
        places = torch.searchsorted(self.relations, relations.contiguous()).clamp(max=_MOST_RELATIONS - 1)
        has_own = self.relations[places] == relations
        if self.training:
            has_own &= torch.rand(len(places)) > _RELATION_DROPOUT
        return (places + 1) * has_own

    def choose_relations(self, asked: Tensor) -> None:
        """Give weights of their own to the directed relations that are asked about often enough."""
        relations, counts = asked.unique(return_counts=True)
        common = counts.topk(min(int((counts >= _FEWEST_QUERIES).sum()), _MOST_RELATIONS)).indices
        self.relations[_MOST_RELATIONS - len(common) :] = relations[common].sort().values


def _weighted_mean(hidden: Tensor, scores: Tensor) -> Tensor:
    """The retrieved candidates' hidden vectors, weighted by their softmax shares."""
    shares = scores[:, None, :SHORTLIST].softmax(-1).to(hidden.dtype)
    return (shares @ hidden[:, :SHORTLIST])[:, 0]
