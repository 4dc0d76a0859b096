"""All that the default model learns besides its embedding model."""

import torch
from torch import Tensor, nn

from taxokg.reranker.calibration import Calibrator, GapFinder
from taxokg.reranker.combiner import EMPTY, Combiner
from taxokg.reranker.links import UP
from taxokg.reranker.sheets import Sheets

MEMBERS = 4


class Judge(nn.Module):
    """Several combiners. Each never sees the questions about one in four entities, so it can be checked on those."""

    blends: Tensor
    nonsense: Tensor

    def __init__(self, phrase_width: int) -> None:
        super().__init__()
        self.members = nn.ModuleList(Combiner() for _ in range(MEMBERS))
        self.calibrator, self.gaps = Calibrator(), GapFinder()
        # Without and with the embedding model, for facts and for parents: the weights of a score and of that model.
        self.register_buffer("blends", torch.tensor([1.0, 0]).repeat(2, 2, 1))
        self.register_buffer("nonsense", torch.zeros(2, phrase_width + 2))
        self.eval()

    @torch.no_grad()
    def scores(self, sheets: Sheets) -> Tensor:
        return torch.stack([member(sheets) for member in self.members]).mean(0)

    @torch.no_grad()
    def unbiased_scores(self, sheets: Sheets, given: Tensor) -> Tensor:
        """Each question's scores from the one member that was not fitted on it."""
        scores = torch.empty(sheets.candidates.shape)
        for number, member in enumerate(self.members):
            for rows in (given % MEMBERS == number).nonzero()[:, 0].split(128):
                scores[rows] = member(sheets.take(rows))
        return scores


def blended(blend: Tensor, scores: Tensor, sheets: Sheets) -> Tensor:
    """`blend` is one of a judge's two."""
    own, embedding = blend[(sheets.relations == UP).long(), :, None].unbind(1)
    return (own * scores + embedding * sheets.opinions[..., 0]).masked_fill(sheets.candidates < 0, EMPTY)
