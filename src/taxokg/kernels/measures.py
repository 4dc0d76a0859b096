"""Compare queries with candidates, without a queries x candidates x dimension tensor.

With each vector read as complex numbers (first half real, second half imaginary), the measures are the sums of:
DOT the products, L1 the absolute differences, MODULI |q - c|, and SINES |sin(angle between q and c)| for unit ones.
"""

from functools import cache, partial
from importlib.util import find_spec
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.utils.checkpoint import checkpoint

from taxokg.arrays import Floats
from taxokg.kernels.measure_loops import DOT, L1, MODULI, SINES, loops
from taxokg.kernels.threads import in_parallel
from taxokg.kernels.tiles import tiled_loop

__all__ = ["DOT", "L1", "MODULI", "SINES", "compare", "plain_measure"]

_SMALLEST_MATRIX = 16
_MOST_PLAIN_ELEMENTS = 2**26


def compare(measure: int, queries: Tensor, table: Tensor, index: Tensor) -> Tensor:
    """The measure between each query and its candidates, as a (queries, candidates) tensor.

    The queries form `len(index)` consecutive groups of equal size (the last may be short), and group g meets
    `table[index[g]]`. So one row of `index` shares the candidates among all queries, and one row a query shares none.
    """
    group = max(-(-len(queries) // max(len(index), 1)), 1)
    # A matrix product rounds differently from batch to batch, so on a CPU it serves training only.
    if measure == DOT and group >= _SMALLEST_MATRIX and (torch.is_grad_enabled() or not queries.is_cpu):
        padded = functional.pad(queries, (0, 0, 0, group * len(index) - len(queries)))
        candidates = functional.embedding(index, table)
        return (padded.unflatten(0, (len(index), group)) @ candidates.mT).flatten(0, 1)[: len(queries)].float()
    if kernels := _kernels_for(queries.device.type):
        return kernels.apply(
            queries.float().contiguous(), table.float().contiguous(), index.contiguous(), measure, group
        )
    return compare_plainly(measure, queries, table, index, group)


@cache
def _kernels_for(device: str) -> type[torch.autograd.Function] | None:
    if device == "cuda" and find_spec("triton"):
        from taxokg.kernels.triton_measures import OnGpu

        return OnGpu
    return _MeasureOnCpu if device == "cpu" else None


def plain_measure(measure: int, queries: Tensor, candidates: Tensor) -> Tensor:
    """The measure in plain PyTorch, along the last dimension."""
    if measure == DOT:
        return (queries * candidates).sum(-1)
    if measure == L1:
        return (queries - candidates).abs().sum(-1)
    (qx, qy), (cx, cy) = queries.chunk(2, -1), candidates.chunk(2, -1)
    if measure == MODULI:
        return ((qx - cx).square() + (qy - cy).square() + 1e-20).sqrt().sum(-1)
    return (qy * cx - qx * cy).abs().sum(-1)


def compare_plainly(measure: int, queries: Tensor, table: Tensor, index: Tensor, group: int) -> Tensor:
    """`compare` for a device with no kernel, a bounded block at a time."""
    groups = torch.arange(len(queries), device=table.device) // group
    blocks = index.split(max(1, _MOST_PLAIN_ELEMENTS // queries.numel()), dim=1)

    def measured(block: Tensor) -> Tensor:
        return plain_measure(measure, queries[:, None], table[block if len(block) == 1 else block[groups]])

    if len(blocks) > 1 and torch.is_grad_enabled():  # else every block's temporaries would wait for the backward pass
        return torch.cat([checkpoint(measured, block, use_reentrant=False) for block in blocks], dim=1)
    return torch.cat([measured(block) for block in blocks], dim=1)


class _MeasureOnCpu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, queries: Tensor, table: Tensor, index: Tensor, measure: int, group: int) -> Tensor:
        ctx.save_for_backward(queries, table)
        ctx.measure = measure
        ctx.arrays = queries.detach().numpy(), table.detach().numpy(), index.numpy(), group
        out = np.empty((len(queries), index.shape[1]), np.float32)
        # Outside training there is one loop, and so one order of additions: an edge has one score, however asked.
        if len(index) == 1 or not any(ctx.needs_input_grad):
            loop, count = partial(tiled_loop(measure), *ctx.arrays), index.shape[1]
        else:
            loop, count = partial(loops(measure)[0], *ctx.arrays), len(out)
        in_parallel(lambda start, stop: loop(start, stop, out), count, out.size * queries.shape[1])
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        queries, table = ctx.saved_tensors
        weights = grads[0].contiguous().numpy()
        query_grads = np.zeros(queries.shape, np.float32)
        loop = loops(ctx.measure)[1]

        def run(start: int, stop: int) -> Floats:
            table_grads = np.zeros(table.shape, np.float32)  # one a thread: no race, and one order of additions
            loop(*ctx.arrays, start, stop, weights, query_grads, table_grads)
            return table_grads

        first, *others = in_parallel(run, len(weights), weights.size * queries.shape[1])
        return torch.from_numpy(query_grads), torch.from_numpy(sum(others, first)), None, None, None
