"""Adagrad and SGD on the table rows of one batch."""

from functools import partial

import numpy as np
import torch
from torch import Tensor

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import kernel
from taxokg.kernels.threads import in_parallel
from taxokg.kernels.tiles import fetch_row

_FLOOR = 1e-30
_SHARES, _WORK_A_VALUE = 64, 16
_AHEAD = 8


def update_rows(table: Tensor, squares: Tensor, rows: Tensor, grads: Tensor, rate: float, adaptive: bool) -> None:
    """Take a step on `rows`, which may repeat, and add to their sums of squared gradients. It overwrites `grads`."""
    if table.is_cpu:
        arrays = table.detach().numpy(), squares.numpy(), rows.numpy(), grads.contiguous().numpy()
        in_parallel(partial(_update_rows, *arrays, rate, adaptive), _SHARES, _WORK_A_VALUE * grads.numel())
    else:
        update_rows_plainly(table, squares, rows, grads, rate, adaptive)


def update_rows_plainly(
    table: Tensor, squares: Tensor, rows: Tensor, grads: Tensor, rate: float, adaptive: bool
) -> None:
    """`update_rows` for a device with no kernel."""
    rows, places = torch.unique(rows, return_inverse=True)
    totals = table.new_zeros(len(rows), table.shape[1]).index_add_(0, places, grads)
    squares.index_add_(0, rows, totals.square().mean(1))
    table.index_add_(0, rows, totals / (squares[rows, None] + _FLOOR).sqrt() if adaptive else totals, alpha=-rate)


@kernel
def _update_rows(
    table: Floats, squares: Floats, rows: Ints, grads: Floats, rate: float, adaptive: bool, start: int, stop: int
) -> None:
    """Update the rows in the shares from `start` to `stop`. A repeated row's gradients add up in its first one."""
    slots, firsts, count = np.full(1 << int(np.log2(4 * len(rows) + 1)), -1), np.empty(len(rows), np.int64), 0
    for entry, row in enumerate(rows):
        if not start <= row // 16 % _SHARES < stop:  # 16 accumulators share a cache line
            continue
        slot = (row * 0x9E3779B1 >> 8) & (len(slots) - 1)
        while slots[slot] >= 0 and rows[slots[slot]] != row:
            slot = (slot + 1) & (len(slots) - 1)
        if slots[slot] < 0:
            slots[slot] = firsts[count] = entry
            count += 1
        else:
            total, grad = grads[slots[slot]], grads[entry]
            for k in range(len(total)):
                total[k] += grad[k]
    for position in range(count):
        ahead = firsts[min(position + _AHEAD, count - 1)]
        fetch_row(table, rows[ahead])
        fetch_row(grads, ahead)
        row, total, square = rows[firsts[position]], grads[firsts[position]], np.float32(0)
        for k in range(len(total)):
            square += total[k] * total[k]
        squares[row] += square / len(total)
        step, weights = np.float32(rate / np.sqrt(squares[row] + _FLOOR) if adaptive else rate), table[row]
        for k in range(len(total)):
            weights[k] -= step * total[k]
