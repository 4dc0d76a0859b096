"""All that the default model learns besides its embedding model."""

import torch
from torch import Tensor, nn

from taxokg.evidence.calibration import Calibrator
from taxokg.evidence.combiner import Combiner
from taxokg.evidence.sheets import Sheets

MEMBERS = 4


class Judge(nn.Module):
    """Several combiners. Each never sees the questions about one in four entities, so it can be checked on those."""

    nonsense: Tensor

    def __init__(self, phrase_width: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(Combiner() for _ in range(MEMBERS))
        self.calibrator = Calibrator()
        self.register_buffer("nonsense", torch.zeros(2, phrase_width + 2))
        self.eval()

    @torch.no_grad()
    def scores(self, sheets: Sheets) -> Tensor:
        sheets = sheets._replace(features=sheets.features.float())
        return torch.stack([member(sheets) for member in self.members]).mean(0)

    @torch.no_grad()
    def unbiased_scores(self, sheets: Sheets, given: Tensor) -> Tensor:
        """Each question's scores from the one member that was not fitted on it."""
        scores = torch.empty(sheets.candidates.shape)
        for number, member in enumerate(self.members):
            for rows in (given % MEMBERS == number).nonzero()[:, 0].split(128):
                scores[rows] = member(sheets.take(rows))
        return scores
