"""The perceptron that the paper uses throughout, from parts that are quick on a CPU."""

from typing import Any

import torch
from torch import Tensor, nn
from torch.nn import functional


class Dropout(nn.Module):
    """Dropout that draws one random byte a value, which is several times quicker on a CPU than nn.Dropout."""

    def __init__(self, rate: float) -> None:
        super().__init__()
        self.dropped = min(round(rate * 256), 255)

    def forward(self, values: Tensor) -> Tensor:
        if not self.training or not self.dropped:
            return values
        words = torch.empty(-(-values.numel() // 8), dtype=torch.int64, device=values.device).random_(-(2**63), None)
        draws = words.view(torch.uint8)[: values.numel()].view(values.shape)
        kept = draws.to(values.dtype).sub_(self.dropped - 1).clamp_(0, 1)
        return values * kept.mul_(256 / (256 - self.dropped))


class PReLU(nn.Module):
    """nn.PReLU, whose own backward pass is not vectorised on a CPU."""

    def __init__(self) -> None:
        super().__init__()
        self.slope = nn.Parameter(torch.tensor([0.25]))

    def forward(self, values: Tensor) -> Tensor:
        return _Leaky.apply(values, self.slope) if values.is_cpu else functional.prelu(values, self.slope)


class _Leaky(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, slope: Tensor) -> Tensor:
        ctx.save_for_backward(values)
        ctx.slope = slope.item()
        return functional.leaky_relu(values, ctx.slope)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, Tensor]:
        (values,), (grad,) = ctx.saved_tensors, grads
        slope_grad = values.clamp(max=0).mul_(grad).sum().float()
        return torch.ops.aten.leaky_relu_backward(grad, values, ctx.slope, False), slope_grad[None]


def linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A layer that starts by keeping its input's size. PyTorch's own start lets the bias drown small vectors."""
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=inputs**-0.5)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def perceptron(inputs: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(Dropout(dropout), linear(inputs, outputs), PReLU())


@torch.no_grad()
def shift_output(module: nn.Module, shift: Tensor | float) -> None:
    """Add to the bias of the last linear layer in `module`."""
    [layer for layer in module.modules() if isinstance(layer, nn.Linear)][-1].bias.add_(shift)
