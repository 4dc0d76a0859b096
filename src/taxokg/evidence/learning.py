"""Fit the combiners and the calibrator to examples."""

import copy
import time
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from taxokg.evidence.calibration import Calibrator
from taxokg.evidence.combiner import EMPTY, Combiner
from taxokg.evidence.examples import Examples
from taxokg.evidence.judge import MEMBERS, Judge
from taxokg.evidence.links import UP
from taxokg.evidence.sheets import BY_EMBEDDING, BY_SIGNALS
from taxokg.training.schedule import progress

_BATCH, _PASSES, _FEWEST_STEPS = 64, 3, 40
_FEWEST_TO_ADJUST = 1000  # validation questions
_CALIBRATION_STEPS = 400


def fit_members(judge: Judge, folds: Examples, seconds: float | None) -> None:
    for member in judge.members:
        assert isinstance(member, Combiner)
        member.adapt(folds.sheets)
    _fit_each(judge, folds, _PASSES, 0.01, seconds)


def adjust_members(judge: Judge, valid: Examples, seconds: float | None) -> None:
    """Go on with validation edges: only these are hidden from the embedding model too. Undone unless it helps."""
    if len(valid.given) < _FEWEST_TO_ADJUST:
        return
    usable = valid.take(valid.right.any(1))

    def losses() -> Tensor:
        each = _losses(judge.unbiased_scores(usable.sheets, usable.given), usable)
        return torch.zeros(2).index_add_(0, (usable.sheets.relations == UP).long(), each)

    before, weights = losses(), copy.deepcopy(judge.state_dict())
    _fit_each(judge, valid, 2, min(len(valid.given) / 2e6, 0.005), seconds)
    after = losses()
    if after.sum() >= before.sum() or (after > 1.01 * before).any():
        judge.load_state_dict(weights)


def fit_calibrator(calibrator: Calibrator, parts: Sequence[tuple[Examples, Tensor]]) -> None:
    """`parts` has the examples from folds and then any from validation edges, each with their unbiased scores."""

    def widened(values: Tensor, filler: float) -> Tensor:
        return functional.pad(values, (BY_EMBEDDING + BY_SIGNALS - values.shape[1], 0), value=filler)

    scores = torch.cat([widened(own, EMPTY) for _, own in parts])
    right = torch.cat([widened(examples.right.float(), 0) for examples, _ in parts])
    situations = torch.cat([examples.sheets.situations for examples, _ in parts])
    is_up = torch.cat([examples.sheets.relations == UP for examples, _ in parts])
    complete = torch.arange(len(scores)) >= len(parts[0][1])
    # Questions for a parent are often few, but matter as much as the rest.
    rows = torch.cat([torch.arange(len(scores)), *[(is_up | complete).nonzero()[:, 0]] * 3])

    def loss(batch: Tensor) -> Tensor:
        odds = calibrator(scores[batch], situations[batch], complete[batch])
        weights = (scores[batch] > EMPTY) / len(batch)
        return functional.binary_cross_entropy_with_logits(odds, right[batch], weights, reduction="sum")

    _descend(calibrator, loss, rows, min(_CALIBRATION_STEPS, len(scores)), 128, 0.01, None)


def _fit_each(judge: Judge, examples: Examples, passes: int, rate: float, seconds: float | None) -> None:
    for number, member in enumerate(judge.members):
        rows = ((examples.given % MEMBERS != number) & examples.right.any(1)).nonzero()[:, 0]

        def loss(batch: Tensor, member: nn.Module = member) -> Tensor:
            taken = examples.take(batch)
            return _losses(member(taken.sheets), taken).mean()

        steps = max(passes * len(rows) // _BATCH, min(len(rows), _FEWEST_STEPS))
        _descend(member, loss, rows, steps, min(_BATCH, len(rows)), rate, seconds and seconds / MEMBERS)


def _losses(scores: Tensor, examples: Examples) -> Tensor:
    """For each question, the cross-entropy of each right answer against all the wrong ones."""
    wrong = scores.masked_fill(examples.right, EMPTY).logsumexp(1, keepdim=True)
    return (functional.softplus(wrong - scores) * examples.right).sum(1) / examples.right.sum(1) ** 0.6


def _descend(
    module: nn.Module,
    loss: Callable[[Tensor], Tensor],
    rows: Tensor,
    steps: int,
    batch: int,
    rate: float,
    seconds: float | None,
) -> None:
    if not len(rows):
        return
    optimizer = torch.optim.AdamW(module.parameters(), rate, (0.9, 0.99), weight_decay=0.1, fused=True)
    order = torch.cat([rows[torch.randperm(len(rows))] for _ in range(steps * batch // len(rows) + 1)])
    module.train()
    started = time.monotonic()
    for step in range(steps):
        done = progress(step, steps, time.monotonic() - started, seconds)
        if done >= 1:
            break
        optimizer.param_groups[0]["lr"] = rate * min((step + 1) / 20, 1 - done)
        loss(order[step * batch :][:batch]).backward()
        optimizer.step()
        optimizer.zero_grad()
    module.eval()
