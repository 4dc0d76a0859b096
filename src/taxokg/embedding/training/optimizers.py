"""Optimisers. Adagrad and SGD touch only the table rows of the batch."""

from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from taxokg.arrays import Floats, Ints
from taxokg.config import Config
from taxokg.kernels.jit import kernel
from taxokg.kernels.threads import in_parallel
from taxokg.kernels.tiles import fetch_row

_FLOOR = 1e-30
_SHARES, _WORK_A_VALUE = 64, 16
_AHEAD = 8


def optimizer_for(network: nn.Module, config: Config) -> torch.optim.Optimizer:
    """Its groups carry their `share` of the learning rate."""
    named = [(name, value) for name, value in network.named_parameters() if "text_model" not in name]
    matrices = [value for name, value in named if value.dim() > 1 and "table" not in name]
    others = [value for name, value in named if value.dim() == 1 or "table" in name]
    parameters = [{"params": others, "share": 1.0}, {"params": matrices, "share": config.layer_rate}]
    if tuned := [value for name, value in network.named_parameters() if "text_model" in name]:
        parameters.append({"params": tuned, "share": config.text_learning_rate / config.learning_rate})
    rate, fused = config.learning_rate, config.device.startswith(("cpu", "cuda"))
    match config.optimizer:
        case "adamw":
            return torch.optim.AdamW(parameters, rate, (0.9, 0.99), weight_decay=config.weight_decay, fused=fused)
        case "adam":
            return torch.optim.Adam(parameters, rate, weight_decay=config.l2_decay, fused=fused)
        case "radam":
            return torch.optim.RAdam(parameters, rate, weight_decay=config.l2_decay)
    return RowOptimizer(parameters, {"lr": rate, "adaptive": config.optimizer == "adagrad"})


class RowOptimizer(torch.optim.Optimizer):
    """SGD, or Adagrad with one accumulator a row."""

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for parameter in group["params"]:
                if parameter.grad is None:
                    continue
                table, grad = parameter.view(len(parameter), -1), parameter.grad
                if not self.state[parameter]:
                    self.state[parameter]["squares"] = table.new_zeros(len(table))
                squares = self.state[parameter]["squares"]
                if table.is_cpu:
                    rows = grad._indices()[0].numpy() if grad.is_sparse else np.arange(len(table))
                    values = (grad._values() if grad.is_sparse else grad).reshape(len(rows), -1).contiguous().numpy()
                    arrays = table.detach().numpy(), squares.numpy(), rows, values
                    update = partial(_update_rows, *arrays, group["lr"], group["adaptive"])
                    in_parallel(update, _SHARES, _WORK_A_VALUE * values.size)
                else:
                    update_plainly(table, squares, grad, group["lr"], group["adaptive"])


def update_plainly(table: Tensor, squares: Tensor, grad: Tensor, rate: float, adaptive: bool) -> None:
    """The same update for a device with no kernel."""
    if grad.is_sparse:
        rows, places = grad._indices()[0].unique(return_inverse=True)
        values = table.new_zeros(len(rows), table.shape[1]).index_add_(0, places, grad._values())
    else:
        rows, values = torch.arange(len(table), device=table.device), grad.reshape(table.shape)
    squares.index_add_(0, rows, values.square().mean(1))
    table.index_add_(0, rows, values / (squares[rows, None] + _FLOOR).sqrt() if adaptive else values, alpha=-rate)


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
