"""The measures on a GPU, forward and backward. Only this module needs Triton, which PyTorch's CUDA build brings."""

from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from taxokg.kernels import measure_loops

_DOT, _L1, _MODULI = (tl.constexpr(each) for each in (measure_loops.DOT, measure_loops.L1, measure_loops.MODULI))
_MOST_QUERIES, _CELLS, _PAIRS = 16, 256, 16  # a program's tile: queries, queries x candidates, and pairs of values


@triton.jit
def _pairs(vectors, rows, present, columns, half):  # type: ignore[no-untyped-def]
    places = rows.to(tl.int64)[:, None] * (2 * half) + columns[None, :]
    mask = present[:, None] & (columns < half)[None, :]
    return tl.load(vectors + places, mask, 0.0), tl.load(vectors + places + half, mask, 0.0), places, mask


@triton.jit
def _queries_of(block, group, count, QUERIES: tl.constexpr):  # type: ignore[no-untyped-def]
    """A block lies within one group. Gives that group, the block's queries, and which of them exist."""
    blocks = tl.cdiv(group, QUERIES)
    within = (block % blocks) * QUERIES + tl.arange(0, QUERIES)
    rows = (block // blocks) * group + within
    return (block // blocks).to(tl.int64), rows.to(tl.int64), (within < group) & (rows < count)


@triton.jit
def _signed(weight, value):  # type: ignore[no-untyped-def]
    return tl.where(value > 0, weight, tl.where(value < 0, -weight, 0.0))


@triton.jit
def _forward(  # type: ignore[no-untyped-def]
    queries, table, index, out, count, group, others, half,
    MEASURE: tl.constexpr, QUERIES: tl.constexpr, OTHERS: tl.constexpr, PAIRS: tl.constexpr,
):  # fmt: skip
    blocks = tl.cdiv(others, OTHERS)  # only a grid's first axis may be longer than 65,535
    own_group, rows, present = _queries_of(tl.program_id(0) // blocks, group, count, QUERIES)
    places = (tl.program_id(0) % blocks) * OTHERS + tl.arange(0, OTHERS)
    candidates = tl.load(index + own_group * others + places, places < others, 0)
    total = tl.zeros((QUERIES, OTHERS, PAIRS), tl.float32)
    for start in range(0, half, PAIRS):
        qx, qy, _, _ = _pairs(queries, rows, present, start + tl.arange(0, PAIRS), half)
        cx, cy, _, _ = _pairs(table, candidates, places < others, start + tl.arange(0, PAIRS), half)
        ax, ay, bx, by = qx[:, None, :], qy[:, None, :], cx[None, :, :], cy[None, :, :]
        if MEASURE == _DOT:
            total += ax * bx + ay * by
        elif MEASURE == _L1:
            total += tl.abs(ax - bx) + tl.abs(ay - by)
        elif MEASURE == _MODULI:
            total += tl.sqrt((ax - bx) * (ax - bx) + (ay - by) * (ay - by))
        else:
            total += tl.abs(ay * bx - ax * by)
    mask = present[:, None] & (places < others)[None, :]
    tl.store(out + rows[:, None] * others + places[None, :], tl.sum(total, 2), mask)


@triton.jit
def _backward(  # type: ignore[no-untyped-def]
    queries, table, index, weights, query_grads, table_grads, count, group, others, half,
    MEASURE: tl.constexpr, QUERIES: tl.constexpr, OTHERS: tl.constexpr, PAIRS: tl.constexpr,
):  # fmt: skip
    own_group, rows, present = _queries_of(tl.program_id(0), group, count, QUERIES)
    columns = tl.program_id(1) * PAIRS + tl.arange(0, PAIRS)
    qx, qy, query_places, query_mask = _pairs(queries, rows, present, columns, half)
    total_x, total_y = tl.zeros((QUERIES, PAIRS), tl.float32), tl.zeros((QUERIES, PAIRS), tl.float32)
    for start in range(0, others, OTHERS):
        places = start + tl.arange(0, OTHERS)
        candidates = tl.load(index + own_group * others + places, places < others, 0)
        cx, cy, table_places, table_mask = _pairs(table, candidates, places < others, columns, half)
        cells = present[:, None] & (places < others)[None, :]
        weight = tl.load(weights + rows[:, None] * others + places[None, :], cells, 0.0)[:, :, None]
        ax, ay, bx, by = qx[:, None, :], qy[:, None, :], cx[None, :, :], cy[None, :, :]
        if MEASURE == _DOT:
            by_ax, by_ay, by_bx, by_by = weight * bx, weight * by, weight * ax, weight * ay
        elif MEASURE == _L1:
            by_ax, by_ay = _signed(weight, ax - bx), _signed(weight, ay - by)
            by_bx, by_by = -by_ax, -by_ay
        elif MEASURE == _MODULI:
            scale = weight / tl.sqrt((ax - bx) * (ax - bx) + (ay - by) * (ay - by) + 1e-20)
            by_ax, by_ay = (ax - bx) * scale, (ay - by) * scale
            by_bx, by_by = -by_ax, -by_ay
        else:
            sign = _signed(weight, ay * bx - ax * by)
            by_ax, by_ay, by_bx, by_by = -sign * by, sign * bx, sign * ay, -sign * ax
        total_x += tl.sum(by_ax, 1)
        total_y += tl.sum(by_ay, 1)
        tl.atomic_add(table_grads + table_places, tl.sum(by_bx, 0), table_mask, sem="relaxed")
        tl.atomic_add(table_grads + table_places + half, tl.sum(by_by, 0), table_mask, sem="relaxed")
    tl.store(query_grads + query_places, total_x, query_mask)
    tl.store(query_grads + query_places + half, total_y, query_mask)


def tile_for(measure: int, group: int) -> dict[str, int]:
    queries = min(triton.next_power_of_2(group), _MOST_QUERIES)
    return {"MEASURE": measure, "QUERIES": queries, "OTHERS": min(_CELLS // queries, 64), "PAIRS": _PAIRS}


class OnGpu(torch.autograd.Function):
    """Takes what `measures.compare` does, contiguous and in float32, and the size of a group."""

    @staticmethod
    def forward(ctx: Any, queries: Tensor, table: Tensor, index: Tensor, measure: int, group: int) -> Tensor:
        ctx.save_for_backward(queries, table, index)
        ctx.tile, ctx.sizes = tile_for(measure, group), (len(queries), group, index.shape[1], queries.shape[1] // 2)
        ctx.blocks = len(index) * triton.cdiv(group, ctx.tile["QUERIES"])
        out = queries.new_empty(len(queries), index.shape[1])
        grid = (ctx.blocks * triton.cdiv(index.shape[1], ctx.tile["OTHERS"]),)
        with torch.cuda.device_of(queries):
            _forward[grid](queries, table, index, out, *ctx.sizes, **ctx.tile)
        return out

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor | None, ...]:
        queries, table, index = ctx.saved_tensors
        found, grid = (
            (torch.empty_like(queries), torch.zeros_like(table)),
            (ctx.blocks, triton.cdiv(ctx.sizes[3], _PAIRS)),
        )
        with torch.cuda.device_of(queries):
            _backward[grid](queries, table, index, grads[0].contiguous(), *found, *ctx.sizes, **ctx.tile)
        return *found, None, None, None
