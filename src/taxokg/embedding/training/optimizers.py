"""The optimisers. Adagrad, with one accumulator a row, and SGD touch only the table rows of the batch.

The Adam family runs on PyTorch's functions, not its classes: those import its compiler, which takes over a second and
sets an environment variable.
"""

from collections import defaultdict

import torch
from torch import Tensor, nn
from torch.optim.adam import adam
from torch.optim.adamw import adamw
from torch.optim.radam import radam

from taxokg.config import Config
from taxokg.kernels.row_updates import update_rows

_EPSILON = 1e-8


class Optimizer:
    """The one that `config.optimizer` names, with PyTorch's names for its state."""

    def __init__(self, network: nn.Module, config: Config) -> None:
        self.config = config
        self.state: dict[Tensor, dict[str, Tensor]] = defaultdict(dict)
        self.groups: dict[float, list[Tensor]] = defaultdict(list)  # by their share of the learning rate
        for name, weights in network.named_parameters():
            if "text_model" in name:
                share = config.text_learning_rate / config.learning_rate
            else:
                share = config.layer_rate if weights.dim() > 1 and "table" not in name else 1.0
            self.groups[share].append(weights)

    @torch.no_grad()
    def step(self, rate: float) -> None:
        """Use up the gradients."""
        update = self._update_rows if self.config.optimizer in ("adagrad", "sgd") else self._update_by_moments
        for share, group in self.groups.items():
            if grads := {weights: weights.grad for weights in group if weights.grad is not None}:
                update(grads, rate * share)
            for weights in grads:
                weights.grad = None

    def _update_rows(self, grads: dict[Tensor, Tensor], rate: float) -> None:
        for weights, grad in grads.items():
            table, state = weights.view(len(weights), -1), self.state[weights]
            if not state:
                state["squares"] = table.new_zeros(len(table))
            update_rows(table, state["squares"], *_rows_and_values(grad), rate, self.config.optimizer == "adagrad")

    def _update_by_moments(self, grads: dict[Tensor, Tensor], rate: float) -> None:
        name = self.config.optimizer
        fused = name != "radam" and self.config.device.startswith(("cpu", "cuda"))
        for weights in (own for own in grads if not self.state[own]):
            step = torch.zeros((), device=weights.device if fused else "cpu")
            self.state[weights] = {
                "step": step,
                **{key: torch.zeros_like(weights) for key in ("exp_avg", "exp_avg_sq")},
            }
        means, squares, steps = ([self.state[own][key] for own in grads] for key in ("exp_avg", "exp_avg_sq", "step"))
        tensors = list(grads), list(grads.values()), means, squares
        if name == "radam":
            radam(*tensors, steps, beta1=0.9, beta2=0.999, lr=rate, weight_decay=self.config.l2_decay, eps=_EPSILON)
            return
        update, beta2, decay = (
            (adamw, 0.99, self.config.weight_decay) if name == "adamw" else (adam, 0.999, self.config.l2_decay)
        )
        update(
            *tensors,
            [],
            steps,
            fused=fused,
            amsgrad=False,
            maximize=False,
            beta1=0.9,
            beta2=beta2,
            lr=rate,
            weight_decay=decay,
            eps=_EPSILON,
        )


def _rows_and_values(grad: Tensor) -> tuple[Tensor, Tensor]:
    """The rows that have a gradient, which may repeat, and those gradients."""
    if not grad.is_sparse:
        return torch.arange(len(grad), device=grad.device), grad.reshape(len(grad), -1)
    if hasattr(grad, "_indices") and hasattr(grad, "_values"):  # PyTorch's way around the sort that `coalesce` takes
        return grad._indices()[0], grad._values()
    grad = grad.coalesce()
    return grad.indices()[0], grad.values()
