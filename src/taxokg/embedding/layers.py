"""The paper's perceptron, and the graph layers.

A graph layer takes the vectors of a batch's nodes and relations, and returns new vectors for the first nodes: those
that `edges` has segments for. It aggregates first and multiplies by its weights after, so no dense layer runs per edge.
"""

from collections.abc import Callable

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from taxokg.config import Config
from taxokg.kernels.aggregation import Segments, aggregate


class PReLU(nn.Module):
    """nn.PReLU, with its weight under the name that model folders have."""

    def __init__(self) -> None:
        super().__init__()
        self.slope = nn.Parameter(torch.tensor([0.25]))

    def forward(self, values: Tensor) -> Tensor:
        return functional.prelu(values, self.slope)


def linear(inputs: int, outputs: int, bias: bool = True) -> nn.Linear:
    """A layer that starts by keeping its input's size. PyTorch's own start lets the bias drown small vectors."""
    layer = nn.Linear(inputs, outputs, bias)
    nn.init.normal_(layer.weight, std=inputs**-0.5)
    if bias:
        nn.init.zeros_(layer.bias)
    return layer


def perceptron(inputs: int, outputs: int, dropout: float) -> nn.Module:
    return nn.Sequential(nn.Dropout(dropout), linear(inputs, outputs), PReLU())


@torch.no_grad()
def shift_output(module: nn.Module, shift: Tensor | float) -> None:
    """Add to the bias of the last linear layer in `module`."""
    [layer for layer in module.modules() if isinstance(layer, nn.Linear)][-1].bias.add_(shift)


def correlate(first: Tensor, second: Tensor) -> Tensor:
    """Circular correlation along the last dimension."""
    return torch.fft.irfft(torch.fft.rfft(first.float()).conj() * torch.fft.rfft(second.float()), first.shape[-1])


_OPERATORS: dict[str, Callable[[Tensor, Tensor], Tensor]] = {
    "subtract": torch.sub,
    "multiply": torch.mul,
    "correlate": correlate,
}


def messages(
    nodes: Tensor, relations: Tensor, edges: Segments, operator: str, aggregation: str, sides: int = 2
) -> Tensor:
    """For each target, the aggregates of its `sides` segments, side by side. A mean is over all the target's edges."""
    if operator != "correlate":
        totals = aggregate(nodes, relations, edges, multiply=operator == "multiply", maximum=aggregation == "max")
    elif aggregation == "max":
        # A maximum does not pass through the Fourier transform, so this one pairing needs a vector an edge.
        each = correlate(nodes[edges.nodes], relations[edges.relations])
        direct = Segments(edges.starts, np.arange(len(each)), np.zeros(len(each), np.int64))
        totals = aggregate(each, each.new_zeros(1, each.shape[1]), direct, multiply=False, maximum=True)
    else:
        # In Fourier space it is a complex product: four real products, each summed over the edges.
        node, relation = torch.fft.rfft(nodes.float()), torch.fft.rfft(relations.float())
        left = torch.cat([node.real, node.imag, node.real, node.imag], 1)
        right = torch.cat([relation.real, relation.imag, relation.imag, relation.real], 1)
        rr, ii, ri, ir = aggregate(left, right, edges, multiply=True).chunk(4, 1)
        totals = torch.fft.irfft(torch.complex(rr + ii, ri - ir), nodes.shape[1])
    totals = totals.view(-1, sides * nodes.shape[1])
    if aggregation == "mean":
        return totals * torch.as_tensor(1 / np.maximum(np.diff(edges.starts[::sides]), 1)).to(totals)[:, None]
    return totals


class Layer(nn.Module):
    feeds_decoder = False  # whether the decoder reads the relations that the layers have updated

    def __init__(self, config: Config, first: bool) -> None:
        super().__init__()
        self.operator, self.aggregation = config.operator, config.aggregation
        self.dropout = nn.Dropout(config.dropout)
        self.update_relations: nn.Module = nn.Identity()  # applied to the relations on their way into this layer


class HakeGcnLayer(Layer):
    """Equations 3 to 6."""

    def __init__(self, config: Config, first: bool) -> None:
        super().__init__(config, first)
        self.directions = linear(2 * config.dim, config.dim, bias=False)  # W_O beside W_I
        self.update = perceptron(2 * config.dim, config.dim, config.dropout)
        if not first:
            self.update_relations = perceptron(config.dim, config.dim, config.dropout)

    def forward(self, nodes: Tensor, relations: Tensor, edges: Segments) -> Tensor:
        gathered = self.directions(messages(nodes, relations, edges, self.operator, self.aggregation))
        return self.update(torch.cat([nodes[: len(gathered)], gathered], 1))


class CompGcnLayer(Layer):
    """CompGCN (Vashishth et al. 2020): a weight for each direction and one for a learned self-loop relation."""

    feeds_decoder = True

    def __init__(self, config: Config, first: bool) -> None:
        super().__init__(config, first)
        self.loop = nn.Parameter(
            torch.ones(1, config.dim) if config.operator == "multiply" else torch.eye(1, config.dim)
        )
        self.directions = linear(3 * config.dim, config.dim)
        if not first:
            self.update_relations = linear(config.dim, config.dim, bias=False)

    def forward(self, nodes: Tensor, relations: Tensor, edges: Segments) -> Tensor:
        gathered = messages(nodes, relations, edges, self.operator, self.aggregation)
        own = _OPERATORS[self.operator](nodes[: len(gathered)], self.loop)
        return self.directions(self.dropout(torch.cat([own, gathered], 1))).tanh()


class RGcnLayer(Layer):
    """R-GCN (Schlichtkrull et al. 2018) with basis decomposition.

    A relation's coefficients are computed from its vector, so their cost does not grow with the number of relation
    phrases, and an unseen phrase has some.
    """

    def __init__(self, config: Config, first: bool) -> None:
        super().__init__(config, first)
        self.coefficients = linear(config.dim, 2 * config.bases)
        nn.init.normal_(self.coefficients.bias)  # else no message flows until the relations have grown
        self.update = perceptron((1 + config.bases) * config.dim, config.dim, config.dropout)  # W_0 beside the bases

    def forward(self, nodes: Tensor, relations: Tensor, edges: Segments) -> Tensor:
        # An inverse relation has coefficients of its own, so both directions can share one segment.
        sides = np.repeat(np.arange(len(edges.starts) - 1) % 2, np.diff(edges.starts))
        directed = Segments(edges.starts[::2].copy(), edges.nodes, 2 * edges.relations + sides)
        coefficients = self.coefficients(relations).reshape(2 * len(relations), -1)
        by_basis = [
            messages(nodes, basis[:, None].expand(-1, nodes.shape[1]), directed, "multiply", self.aggregation, sides=1)
            for basis in coefficients.unbind(1)
        ]
        return self.update(torch.cat([nodes[: len(by_basis[0])], *by_basis], 1))


LAYERS: dict[str, type[Layer]] = {"hakegcn": HakeGcnLayer, "compgcn": CompGcnLayer, "rgcn": RGcnLayer}
