"""The small network that turns a candidate's signals into a score."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from taxokg.reranker.sheets import OPINIONS, SITUATIONS, Sheets
from taxokg.reranker.shortlist import FEATURES

EMPTY = -1e4  # the score of an empty place
_WIDTH, _CONDITION = 96, 32
_MOST_RELATIONS, _FEWEST_QUESTIONS = 1024, 20  # for weights of their own
_RELATION_DROPOUT = 0.2
_FIRST_TRUST = 0.3  # in the embedding model's log probability, until validation edges say better


class Combiner(nn.Module):
    """The prior, plus a share of the embedding model's opinions, plus two layers over all that is known of a candidate.

    The question sets the layers' gains. They start at nothing, so with few examples the score stays near the prior.
    """

    centres: Tensor
    scales: Tensor
    relations: Tensor  # the directed relations that have weights of their own, sorted; -1 fills the start

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("centres", torch.zeros(len(FEATURES)))
        self.register_buffer("scales", torch.ones(len(FEATURES)))
        self.register_buffer("relations", torch.full((_MOST_RELATIONS,), -1))
        self.situation, self.relation = nn.Linear(SITUATIONS, _CONDITION), nn.Embedding(_MOST_RELATIONS + 1, _CONDITION)
        self.first, self.opinion = nn.Linear(len(FEATURES), _WIDTH), nn.Linear(OPINIONS, _WIDTH, bias=False)
        self.second = nn.Linear(_WIDTH, _WIDTH // 2)
        self.gains, self.last = nn.Linear(_CONDITION, 2 * _WIDTH), nn.Linear(_CONDITION, _WIDTH // 2 + OPINIONS)
        for layer in (self.relation, self.opinion, self.gains, self.last):
            for weights in layer.parameters():
                nn.init.zeros_(weights)

    def forward(self, sheets: Sheets, bfloat16: bool = False) -> Tensor:
        condition = functional.silu(self.situation(sheets.situations) + self.relation(self._rows(sheets.relations)))
        gains, shifts = self.gains(condition)[:, None].chunk(2, -1)
        last, trust = self.last(condition)[..., None].split([_WIDTH // 2, OPINIONS], 1)
        weights = self.first.weight * self.scales  # standardising the weights is cheaper than standardising the inputs
        dtype = torch.bfloat16 if bfloat16 else torch.float32
        with torch.autocast("cpu", torch.bfloat16, enabled=bfloat16):
            hidden = functional.linear(
                sheets.features.to(dtype), weights, self.first.bias - (weights * self.centres).sum(1)
            )
            if sheets.opinions.any():
                hidden = hidden + self.opinion(sheets.opinions / 4)
            hidden = self.second(torch.addcmul(shifts.to(dtype), hidden, (1 + gains).to(dtype)).relu_()).relu_()
        learned = (hidden.float() @ last + sheets.opinions @ trust / 4)[..., 0] + _FIRST_TRUST * sheets.opinions[..., 0]
        return (sheets.priors + learned).masked_fill(sheets.candidates < 0, EMPTY)

    def _rows(self, relations: Tensor) -> Tensor:
        places = torch.searchsorted(self.relations, relations.contiguous()).clamp(max=_MOST_RELATIONS - 1)
        has_own = self.relations[places] == relations
        if self.training:
            has_own &= torch.rand(len(places)) > _RELATION_DROPOUT
        return (places + 1) * has_own

    def adapt(self, sheets: Sheets) -> None:
        """Take the scale of the features, and the relations common enough for weights of their own, from `sheets`."""
        some = sheets.take(slice(None, None, len(sheets.relations) // 1000 + 1))
        values = some.features[some.candidates >= 0].float()
        if len(values):
            self.centres[:], self.scales[:] = values.mean(0), 1 / (values.std(0, correction=0) + 0.1)
        relations, counts = sheets.relations.unique(return_counts=True)
        common = counts.topk(min(int((counts >= _FEWEST_QUESTIONS).sum()), _MOST_RELATIONS)).indices
        self.relations[_MOST_RELATIONS - len(common) :] = relations[common].sort().values
