"""A BERT model whose top layers are trained, while the outputs of its lower layers are computed once and kept."""

import logging
from collections.abc import Iterable, Sequence
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from taxokg.kernels.jit import has_bfloat16
from taxokg.text.bert import Bert, Weights, batches_by_length, mean_pooled

log = logging.getLogger("taxokg")

MOST_KEPT_BYTES = 2**30
_TEXTS_AT_ONCE = 8192


class TunedBert(nn.Module):
    """Texts to mean-pooled vectors. Its parameters are copies of the top `tuned_layers` of `bert`."""

    def __init__(self, bert: Bert, tuned_layers: int, most_pieces: int, bfloat16: bool) -> None:
        super().__init__()
        self.bert, self.most_pieces, self.wants_bfloat16 = bert, most_pieces, bfloat16
        self.frozen_layers = max(bert.depth - tuned_layers, 0)
        tops = (bert.layer(n, torch.device("cpu"), torch.float32) for n in range(self.frozen_layers, bert.depth))
        self.layers = nn.ModuleList(
            nn.ParameterDict({name: nn.Parameter(value.clone()) for name, value in top.items()}) for top in tops
        )
        self.kept: dict[str, Tensor] = {}  # the frozen layers' output for a text

    def keep(self, texts: Iterable[str]) -> None:
        """Run the frozen layers on the first of `texts` that fit in memory, and keep the outputs.

        This is done before training, not step by step, so that a resumed run rounds as the first one did.
        """
        missing = [text for text in dict.fromkeys(texts) if text not in self.kept]
        for start in range(0, len(missing), _TEXTS_AT_ONCE):
            if sum(states.nbytes for states in self.kept.values()) > MOST_KEPT_BYTES:
                return
            if len(missing) > _TEXTS_AT_ONCE:
                log.info("Reading texts for tuning: %d of %d.", start, len(missing))
            self.kept |= self._frozen_states(missing[start : start + _TEXTS_AT_ONCE])

    def forward(self, texts: Sequence[str]) -> Tensor:
        starts = range(0, len(texts), _TEXTS_AT_ONCE)
        return torch.cat([self._vectors(texts[start : start + _TEXTS_AT_ONCE]) for start in starts])

    def _vectors(self, texts: Sequence[str]) -> Tensor:
        fresh = self._frozen_states([text for text in dict.fromkeys(texts) if text not in self.kept])
        inputs = [fresh[text] if text in fresh else self.kept[text] for text in texts]
        device, dtype = self._arithmetic()
        batches, vectors = list(batches_by_length([len(states) for states in inputs])), []
        for batch in [np.concatenate(batches)] if self.training else batches:
            lengths, states = [len(inputs[n]) for n in batch], torch.cat([inputs[n] for n in batch]).float()
            states = self.bert.through(cast(Sequence[Weights], self.layers), states, lengths, dtype)
            vectors.append(mean_pooled(states, lengths))
        return torch.cat(vectors).index_select(0, torch.as_tensor(np.argsort(np.concatenate(batches)), device=device))

    @torch.no_grad()
    def _frozen_states(self, texts: list[str]) -> dict[str, Tensor]:
        pieces = self.bert.pieces(texts, self.most_pieces)
        found: dict[str, Tensor] = {}
        for batch in batches_by_length([len(own) for own in pieces]):
            chosen = [pieces[n] for n in batch]
            states = self.bert.states(chosen, self.frozen_layers, *self._arithmetic()).half()
            found.update(zip((texts[n] for n in batch), states.split([len(own) for own in chosen]), strict=True))
        return found

    def _arithmetic(self) -> tuple[torch.device, torch.dtype]:
        device = next(self.parameters()).device
        return device, torch.bfloat16 if self.wants_bfloat16 and has_bfloat16(device.type) else torch.float32
