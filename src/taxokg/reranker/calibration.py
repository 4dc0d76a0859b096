"""From the scores on a shortlist to the log odds that each candidate is a missing answer, and that any is."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from taxokg.reranker.combiner import EMPTY
from taxokg.reranker.sheets import BY_EMBEDDING, BY_SIGNALS, SITUATIONS, Sheets
from taxokg.reranker.shortlist import FEATURES


class Calibrator(nn.Module):
    """Beta calibration of a candidate's softmax share. The question sets the curve, which never changes the order."""

    def __init__(self) -> None:
        super().__init__()
        last = nn.Linear(24, 3)
        for weights in last.parameters():
            nn.init.zeros_(weights)
        self.curve = nn.Sequential(nn.Linear(SITUATIONS + 2, 24), nn.SiLU(), last)

    def forward(self, scores: Tensor, situations: Tensor) -> Tensor:
        # A candidate that is only there because it was asked about takes no share from the others.
        asked, retrieved = scores.tensor_split([max(scores.shape[1] - BY_EMBEDDING - BY_SIGNALS, 0)], 1)
        total = retrieved.logsumexp(1, keepdim=True).clamp(min=EMPTY / 100)
        logs = retrieved - total
        outline = torch.stack([-(logs.exp() * logs).sum(1) / 2, logs.amax(1).clamp(min=-6) / 2], 1)
        slope, bend, shift = self.curve(torch.cat([situations, outline], 1))[..., None].unbind(1)
        logs = torch.cat([functional.logsigmoid(asked - total), logs], 1)
        return slope.exp() * logs - bend.exp() * (1.05 - logs.exp()).log() + shift


class GapFinder(nn.Module):
    """The log odds that a question lacks an answer at all, in a knowledge base that lacks one edge in ten."""

    def __init__(self) -> None:
        super().__init__()
        last = nn.Linear(16, 1)
        nn.init.zeros_(last.weight)
        nn.init.constant_(last.bias, -2)
        self.layers = nn.Sequential(nn.Linear(SITUATIONS + len(FEATURES) + 1, 16), nn.SiLU(), last)

    def forward(self, outlines: Tensor) -> Tensor:
        return self.layers(outlines)[:, 0]


def outlines(scores: Tensor, sheets: Sheets) -> Tensor:
    """What a GapFinder reads: the question, the signals behind its likely answers, and how clear the best one is."""
    shares = scores.softmax(1)
    signals = (shares[:, None].to(sheets.features.dtype) @ sheets.features)[:, 0].float()
    return torch.cat([sheets.situations, signals, shares.amax(1, keepdim=True)], 1)
