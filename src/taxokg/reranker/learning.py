"""Fit the combiners and the calibrator to examples."""

import copy
import time
from collections.abc import Callable, Sequence

import torch
from torch import Tensor, nn
from torch.nn import functional

from taxokg.embedding.training.schedule import progress
from taxokg.reranker.calibration import outlines
from taxokg.reranker.combiner import EMPTY, Combiner
from taxokg.reranker.examples import Examples
from taxokg.reranker.judge import MEMBERS, Judge, blended
from taxokg.reranker.links import UP
from taxokg.reranker.sheets import BY_EMBEDDING, BY_SIGNALS

_BATCH, _PASSES, _FEWEST_STEPS = 64, 2, 40
_FEWEST_TO_ADJUST = 1000  # validation questions
_CALIBRATION_STEPS = 400
_LEVELLING = 0.2
_BESIDE_EMBEDDING, _BLEND_STIFFNESS, _MOST_TO_BLEND = 0.85, 100, 8000


def fit_members(judge: Judge, folds: Examples, seconds: float | None, bfloat16: bool) -> None:
    for member in judge.members:
        assert isinstance(member, Combiner)
        member.adapt(folds.sheets)
    _fit_each(judge, folds, _PASSES, 0.01, seconds, bfloat16)


def adjust_members(judge: Judge, valid: Examples, seconds: float | None, bfloat16: bool) -> None:
    """Go on with validation edges: only these are hidden from the embedding model too. Undone unless it helps."""
    if len(valid.given) < _FEWEST_TO_ADJUST:
        return
    usable = valid.take(valid.right.any(1))

    def losses() -> Tensor:
        each = _losses(judge.unbiased_scores(usable.sheets, usable.given), usable)
        return torch.zeros(2).index_add_(0, (usable.sheets.relations == UP).long(), each)

    before, weights = losses(), copy.deepcopy(judge.state_dict())
    _fit_each(judge, valid, 2, min(len(valid.given) / 2e6, 0.005), seconds, bfloat16)
    after = losses()
    if after.sum() >= before.sum() or (after > 1.01 * before).any():
        judge.load_state_dict(weights)


def calibrate(judge: Judge, parts: Sequence[tuple[Examples, Tensor]]) -> None:
    """`parts` has the examples from folds and then any from validation edges, each with their unbiased scores."""

    def widened(values: Tensor, filler: float) -> Tensor:
        return functional.pad(values, (BY_EMBEDDING + BY_SIGNALS - values.shape[1], 0), value=filler)

    judge.blends[0] = _fit_blend(judge.blends[0], *parts[0])
    judge.blends[1] = judge.blends[0] * _BESIDE_EMBEDDING
    if len(parts) > 1:
        judge.blends[1] = _fit_blend(judge.blends[1], *parts[1])
    pairs = zip(judge.blends, parts, strict=False)
    scores = torch.cat([widened(blended(blend, own, examples.sheets), EMPTY) for blend, (examples, own) in pairs])
    right = torch.cat([widened(examples.right.float(), 0) for examples, _ in parts])
    right *= 1 - 1 / (right.sum() + 2)  # Platt's target: a few examples without a miss do not make an answer certain
    situations = torch.cat([examples.sheets.situations for examples, _ in parts])
    lacking = torch.cat([examples.lacking for examples, _ in parts]).nonzero()[:, 0]
    rows = _with_more_terms(lacking, torch.cat([examples.sheets.relations for examples, _ in parts]))

    def loss(batch: Tensor) -> Tensor:
        odds, weights = judge.calibrator(scores[batch], situations[batch]), (scores[batch] > EMPTY) / len(batch)
        return functional.binary_cross_entropy_with_logits(odds, right[batch], weights, reduction="sum")

    _descend(judge.calibrator, loss, rows, min(_CALIBRATION_STEPS, len(scores)), 128, 0.01, None)
    _fit_gaps(judge, *parts[0])


def _fit_gaps(judge: Judge, folds: Examples, scores: Tensor) -> None:
    """Only a sample of the questions that lack nothing was asked, which raises the odds by a known factor."""
    seen, raised = outlines(blended(judge.blends[0], scores, folds.sheets), folds.sheets), folds.stands_for.log()

    def loss(batch: Tensor) -> Tensor:
        odds = judge.gaps(seen[batch]) + raised[batch]
        return functional.binary_cross_entropy_with_logits(odds, folds.lacking[batch].float())

    _descend(judge.gaps, loss, torch.arange(len(seen)), min(_CALIBRATION_STEPS, len(seen) // 8 + 1), 512, 0.01, None)


def _fit_blend(start: Tensor, examples: Examples, scores: Tensor) -> Tensor:
    """The blend under which the right answers are most likely. Few examples leave it near `start`."""
    rows = examples.right.any(1).nonzero()[:, 0]
    rows = rows[:: len(rows) // _MOST_TO_BLEND + 1]
    sheets, right, scores = examples.sheets.take(rows), examples.right[rows], scores[rows]
    blend = start.clone().requires_grad_()
    optimizer = torch.optim.LBFGS([blend], line_search_fn="strong_wolfe")

    def loss() -> Tensor:
        optimizer.zero_grad()
        misfit = (_surprises(blended(blend, scores, sheets), right).sum(1) / right.sum(1)).sum()
        total = (misfit + _BLEND_STIFFNESS * (blend - start).square().sum()) / (len(rows) + 1)
        total.backward()
        return total

    optimizer.step(loss)
    return blend.detach().clamp(min=torch.tensor([0.1, -1]))


def _with_more_terms(rows: Tensor, relations: Tensor) -> Tensor:
    """Questions for a parent are often few, but matter as much as the rest."""
    terms = rows[relations[rows] == UP]
    return torch.cat([rows, *[terms] * min((len(rows) - len(terms)) // max(len(terms), 1), 3)])


def _fit_each(
    judge: Judge, examples: Examples, passes: int, rate: float, seconds: float | None, bfloat16: bool
) -> None:
    for number, member in enumerate(judge.members):
        rows = ((examples.given % MEMBERS != number) & examples.right.any(1)).nonzero()[:, 0]
        rows = _with_more_terms(rows, examples.sheets.relations)

        def loss(batch: Tensor, member: nn.Module = member) -> Tensor:
            taken = examples.take(batch)
            return _losses(member(taken.sheets, bfloat16), taken).mean()

        steps = max(passes * len(rows) // _BATCH, min(len(rows), _FEWEST_STEPS))
        _descend(member, loss, rows, steps, min(_BATCH, len(rows)), rate, seconds and seconds / MEMBERS)


def _losses(scores: Tensor, examples: Examples) -> Tensor:
    """For each question, a cross-entropy that levels off, so that answers which nothing points to do not lead."""
    each = -(-_LEVELLING * _surprises(scores, examples.right)).expm1() / _LEVELLING
    return each.sum(1) / examples.right.sum(1) ** torch.where(examples.sheets.relations == UP, 1, 0.3)


def _surprises(scores: Tensor, right: Tensor) -> Tensor:
    """Minus the log share of each right answer against all the wrong ones."""
    return functional.softplus(scores.masked_fill(right, EMPTY).logsumexp(1, keepdim=True) - scores) * right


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
