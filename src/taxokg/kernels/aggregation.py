"""Combine a node vector and a relation vector along every edge and reduce them, with no vector stored per edge."""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import kernel
from taxokg.kernels.threads import in_parallel
from taxokg.kernels.tiles import AHEAD, fetch_row


class Segments(NamedTuple):
    """Edges in consecutive segments: segment s has the edges from `starts[s]` up to `starts[s + 1]`."""

    starts: Ints
    nodes: Ints
    relations: Ints


def aggregate(nodes: Tensor, relations: Tensor, edges: Segments, *, multiply: bool, maximum: bool = False) -> Tensor:
    """For each segment, the sum or maximum of node - relation or node * relation. An empty segment gives zeros."""
    nodes, relations = nodes.float().contiguous(), relations.float().contiguous()
    if nodes.is_cpu:
        return _AggregateOnCpu.apply(nodes, relations, edges, multiply, maximum)
    return aggregate_plainly(nodes, relations, edges, multiply, maximum)


def aggregate_plainly(nodes: Tensor, relations: Tensor, edges: Segments, multiply: bool, maximum: bool) -> Tensor:
    """`aggregate` for a device with no kernel."""
    starts, sources, links = (torch.as_tensor(array, device=nodes.device) for array in edges)
    messages = nodes[sources] * relations[links] if multiply else nodes[sources] - relations[links]
    segments = torch.repeat_interleave(starts.diff())[:, None].expand_as(messages)
    zeros = nodes.new_zeros(len(starts) - 1, nodes.shape[1])
    return zeros.scatter_reduce(0, segments, messages, "amax" if maximum else "sum", include_self=False)


class _AggregateOnCpu(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, nodes: Tensor, relations: Tensor, edges: Segments, multiply: bool, maximum: bool) -> Tensor:
        ctx.save_for_backward(nodes, relations)
        out = np.empty((len(edges.starts) - 1, nodes.shape[1]), np.float32)
        winners = np.empty(out.shape if maximum else (0, 0), np.int32)
        ctx.arrays = nodes.detach().numpy(), relations.detach().numpy(), *edges, multiply, maximum, winners
        work = len(edges.nodes) * nodes.shape[1]
        in_parallel(lambda start, stop: _forward(*ctx.arrays, start, stop, out), len(out), work)
        return torch.from_numpy(out)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        weights, shapes = grads[0].contiguous().numpy(), [saved.shape for saved in ctx.saved_tensors]

        def run(start: int, stop: int) -> list[Floats]:
            own = [np.zeros(shape, np.float32) for shape in shapes]  # for each thread: no race, and one order
            _backward(*ctx.arrays, weights, start, stop, *own)
            return own

        parts = in_parallel(run, len(weights), len(ctx.arrays[3]) * weights.shape[1])
        return *(torch.from_numpy(sum(others, first)) for first, *others in zip(*parts, strict=True)), None, None, None


@kernel
def _forward(
    nodes: Floats,
    relations: Floats,
    starts: Ints,
    sources: Ints,
    links: Ints,
    multiply: bool,
    maximum: bool,
    winners: Ints,
    start: int,
    stop: int,
    out: Floats,
) -> None:
    for segment in range(start, stop):
        total = out[segment]
        for k in range(len(total)):
            total[k] = 0
        for edge in range(starts[segment], starts[segment + 1]):
            fetch_row(nodes, sources[min(edge + AHEAD, len(sources) - 1)])
            node, relation = nodes[sources[edge]], relations[links[edge]]
            if maximum:
                first, winner = edge == starts[segment], winners[segment]
                for k in range(len(total)):
                    message = node[k] * relation[k] if multiply else node[k] - relation[k]
                    if first or message > total[k]:
                        total[k], winner[k] = message, edge
            else:
                for k in range(len(total)):
                    total[k] += node[k] * relation[k] if multiply else node[k] - relation[k]


@kernel
def _backward(
    nodes: Floats,
    relations: Floats,
    starts: Ints,
    sources: Ints,
    links: Ints,
    multiply: bool,
    maximum: bool,
    winners: Ints,
    weights: Floats,
    start: int,
    stop: int,
    node_grads: Floats,
    relation_grads: Floats,
) -> None:
    won = np.empty(weights.shape[1], np.float32)
    for segment in range(start, stop):
        for edge in range(starts[segment], starts[segment + 1]):
            weight = weights[segment]
            if maximum:
                for k in range(len(won)):
                    won[k] = weight[k] if winners[segment, k] == edge else 0
                weight = won
            node, relation = nodes[sources[edge]], relations[links[edge]]
            node_grad, relation_grad = node_grads[sources[edge]], relation_grads[links[edge]]
            if multiply:
                for k in range(len(weight)):
                    node_grad[k] += weight[k] * relation[k]
                    relation_grad[k] += weight[k] * node[k]
            else:
                for k in range(len(weight)):
                    node_grad[k] += weight[k]
                    relation_grad[k] -= weight[k]
