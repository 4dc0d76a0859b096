"""Losses, one value a question, from the right answer's score and the wrong ones'."""

import torch
from torch import Tensor
from torch.nn.functional import softplus

from taxokg.config import Config

# Added to a wrong answer's score to take it out. Finite, so that a question with no wrong answer has a zero loss.
EXCLUDED = -1e9


def softmax_loss(right: Tensor, wrong: Tensor, log_weights: Tensor, config: Config) -> Tensor:
    """Cross-entropy against all wrong answers, their sum estimated from the sample by importance weights."""
    return -torch.cat([right[:, None], wrong + log_weights], 1).log_softmax(1)[:, 0]


def self_adversarial_loss(right: Tensor, wrong: Tensor, log_weights: Tensor, config: Config) -> Tensor:
    """Equations 11 and 12."""
    wrong = _without_excluded(wrong, log_weights)
    chances = _without_excluded(config.temperature * wrong.detach(), log_weights).softmax(1)
    return softplus(-config.margin - right) + (chances * softplus(config.margin + wrong)).sum(1)


def margin_loss(right: Tensor, wrong: Tensor, log_weights: Tensor, config: Config) -> Tensor:
    return _mean_of_included((config.margin + wrong - right[:, None]).relu(), log_weights)


def softplus_loss(right: Tensor, wrong: Tensor, log_weights: Tensor, config: Config) -> Tensor:
    return softplus(-right) + _mean_of_included(softplus(wrong), log_weights)


def _without_excluded(values: Tensor, log_weights: Tensor) -> Tensor:
    return values.masked_fill(log_weights <= EXCLUDED, EXCLUDED)


def _mean_of_included(values: Tensor, log_weights: Tensor) -> Tensor:
    included = log_weights > EXCLUDED
    return (values * included).sum(1) / included.sum(1).clamp(min=1)


LOSSES = {
    "softmax": softmax_loss,
    "self-adversarial": self_adversarial_loss,
    "margin": margin_loss,
    "softplus": softplus_loss,
}
