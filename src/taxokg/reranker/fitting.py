"""Fit the ranker to examples."""

import time

import torch
from torch import Tensor
from torch.nn import functional

from taxokg.config import checked
from taxokg.embedding.training.optimizers import Optimizer
from taxokg.embedding.training.schedule import progress
from taxokg.reranker.examples import Examples
from taxokg.reranker.feature_batch import FACT, INSERTION, QUERY_COLUMNS
from taxokg.reranker.ranker import EMPTY, Ranker, RankerOutput

_BATCH, _WARM_UP_STEPS = 64, 20
_ADAMW = checked({"optimizer": "adamw", "layer_rate": 1, "weight_decay": 0.1, "device": "cpu"})
_LEVELLING = 0.2
_ODDS_WEIGHT, _GAP_WEIGHT = 0.2, 0.2
_TAXONOMY_REPEATS, _EMBEDDING_REPEATS = 4, 2  # at most
_RATE_AN_EXAMPLE, _LOWEST_RATE, _HIGHEST_RATE = 6e-7, 0.001, 0.007


def tuning_rate(examples: Examples) -> float:
    """The fewer the examples, the less they may move the prior."""
    return min(max(_RATE_AN_EXAMPLE * len(examples), _LOWEST_RATE), _HIGHEST_RATE)


def fit(
    ranker: Ranker, examples: Examples, *, passes: float, rate: float, seconds: float | None, bfloat16: bool
) -> None:
    """With AdamW. The learning rate rises to `rate`, and falls to 0 as the steps or the `seconds` run out."""
    rows = _balanced(examples)
    steps = max(int(passes * len(rows) / _BATCH), 1)
    order = torch.cat([rows[torch.randperm(len(rows))] for _ in range(steps * _BATCH // len(rows) + 1)])
    optimizer = Optimizer(ranker, _ADAMW)
    ranker.train()
    started = time.monotonic()
    for step in range(steps):
        done = progress(step, steps, time.monotonic() - started, seconds)
        if done >= 1:
            break
        taken = examples.take(order[step * _BATCH :][:_BATCH])
        loss(ranker(taken.batch, bfloat16), taken).backward()
        torch.nn.utils.clip_grad_norm_(ranker.parameters(), 2)
        optimizer.step(rate * min((step + 1) / _WARM_UP_STEPS, 1 - done))
    ranker.eval()


def _balanced(examples: Examples) -> Tensor:
    """Rows to draw from. Queries about the taxonomy, and those with embedding scores, repeat where they are few."""
    rows = torch.arange(len(examples))
    has_embedding = examples.batch.query_features[:, QUERY_COLUMNS.index("has embedding")] > 0
    for is_wanted, most in ((examples.batch.kinds != FACT, _TAXONOMY_REPEATS), (has_embedding, _EMBEDDING_REPEATS)):
        wanted = rows[is_wanted[rows]]
        rows = torch.cat([rows, *[wanted] * min((len(rows) - len(wanted)) // max(len(wanted), 1), most)])
    return rows


def loss(ranking: RankerOutput, examples: Examples) -> Tensor:
    """The order of the candidates, their log odds, and whether the query lacks an answer."""
    right, kinds = examples.right, examples.batch.kinds
    # Each right answer against all the wrong ones. It levels off, so that answers which nothing points to do not lead.
    wrong = ranking.scores.masked_fill(right, EMPTY).logsumexp(1, keepdim=True)
    surprises = -(-_LEVELLING * functional.softplus(wrong - ranking.scores) * right).expm1() / _LEVELLING
    answers = right.sum(1).clamp(min=1)
    order = surprises.sum(1) / answers ** torch.where(kinds == FACT, 0.3, 1)

    has_odds = (examples.batch.candidates >= 0) & asked_for_odds(examples)[:, None]
    odds = functional.binary_cross_entropy_with_logits(ranking.log_odds, right.float(), has_odds, reduction="none")
    odds = odds.sum(1) / answers**0.5

    offsets, lacking = examples.gap_offsets, examples.lacking.float()
    gaps = functional.binary_cross_entropy_with_logits(ranking.gaps + offsets.nan_to_num(), lacking, ~offsets.isnan())
    return order.mean() + _ODDS_WEIGHT * odds.mean() + _GAP_WEIGHT * gaps


def asked_for_odds(examples: Examples) -> Tensor:
    """Log odds take it that an answer is missing, except that a new term need not have children."""
    return examples.lacking | (examples.batch.kinds == INSERTION)
