"""The Numba loops behind `measures`. A vector is read as pairs (x, y): its first half and its second."""

from collections.abc import Callable
from functools import cache

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import inline, kernel
from taxokg.kernels.simd import Simd, signed

DOT, L1, MODULI, SINES = range(4)
_ZERO, _TINY = np.float32(0), np.float32(1e-20)


@inline
def with_term(measure: int, total: Simd, qx: Simd, qy: Simd, cx: Simd, cy: Simd) -> Simd:
    """`total` plus the measure of one pair: of numbers, or of registers full of them."""
    if measure == DOT:
        return total + qx * cx + qy * cy
    if measure == L1:
        return total + (abs(qx - cx) + abs(qy - cy))
    if measure == MODULI:
        return total + np.sqrt((qx - cx) * (qx - cx) + (qy - cy) * (qy - cy))
    return total + abs(qy * cx - qx * cy)


@inline
def slopes(measure: int, weight: Simd, qx: Simd, qy: Simd, cx: Simd, cy: Simd) -> tuple[Simd, ...]:
    """`weight` times the term's derivatives by qx, qy, cx and cy."""
    if measure == DOT:
        return weight * cx, weight * cy, weight * qx, weight * qy
    if measure == SINES:
        sign = signed(weight, qy * cx - qx * cy)
        return -sign * cy, sign * cx, sign * qy, -sign * qx
    dx, dy = qx - cx, qy - cy
    if measure == L1:
        dx, dy = signed(weight, dx), signed(weight, dy)
    else:
        scale = weight / np.sqrt(dx * dx + dy * dy + _TINY)
        dx, dy = dx * scale, dy * scale
    return dx, dy, -dx, -dy


@cache
def loops(measure: int) -> tuple[Callable[..., None], Callable[..., None]]:
    """The forward and backward loop of one measure. As a constant of the closure, it costs no branch."""

    @kernel
    def forward(queries: Floats, table: Floats, index: Ints, group: int, start: int, stop: int, out: Floats) -> None:
        half, last = np.uint64(queries.shape[1] // 2), index.shape[1] - 1
        for first in range(start - start % group, stop, group):
            rows = index[first // group]
            # Four candidates stay in cache while the group's queries pass. Repeating the last one to fill the four
            # gives every pair the same order of additions, so a score never depends on the batch it is in.
            for j0 in range(0, last + 1, 4):
                j1, j2, j3 = min(j0 + 1, last), min(j0 + 2, last), min(j0 + 3, last)
                c0, c1, c2, c3 = table[rows[j0]], table[rows[j1]], table[rows[j2]], table[rows[j3]]
                for i in range(max(first, start), min(first + group, stop)):
                    query = queries[i]
                    s0 = s1 = s2 = s3 = _ZERO
                    for x in range(half):
                        qx, qy = query[x], query[x + half]
                        s0 = with_term(measure, s0, qx, qy, c0[x], c0[x + half])
                        s1 = with_term(measure, s1, qx, qy, c1[x], c1[x + half])
                        s2 = with_term(measure, s2, qx, qy, c2[x], c2[x + half])
                        s3 = with_term(measure, s3, qx, qy, c3[x], c3[x + half])
                    out[i, j0], out[i, j1], out[i, j2], out[i, j3] = s0, s1, s2, s3

    @kernel
    def backward(
        queries: Floats,
        table: Floats,
        index: Ints,
        group: int,
        start: int,
        stop: int,
        weights: Floats,
        query_grads: Floats,
        table_grads: Floats,
    ) -> None:
        half = np.uint64(queries.shape[1] // 2)
        for i in range(start, stop):
            query, query_grad, rows = queries[i], query_grads[i], index[i // group]
            for j in range(len(rows)):
                weight = weights[i, j]
                if weight == 0:
                    continue
                candidate, candidate_grad = table[rows[j]], table_grads[rows[j]]
                for x in range(half):
                    pairs = query[x], query[x + half], candidate[x], candidate[x + half]
                    qx, qy, cx, cy = slopes(measure, weight, *pairs)
                    query_grad[x] += qx
                    query_grad[x + half] += qy
                    candidate_grad[x] += cx
                    candidate_grad[x + half] += cy

    return forward, backward
