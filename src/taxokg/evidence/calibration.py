"""From the scores on a shortlist to the log odds that each candidate is a missing answer."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from taxokg.evidence.combiner import EMPTY
from taxokg.evidence.sheets import BY_EMBEDDING, BY_SIGNALS, SITUATIONS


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
