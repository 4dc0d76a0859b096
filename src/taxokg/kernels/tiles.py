"""The measures between all of a few queries and all of some candidates, a tile of registers at a time.

Their vectors are first packed: each half is padded with zeros to whole registers, and rows start on a cache line.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import allocating, in_place, inline, kernel
from taxokg.kernels.measure_loops import DOT, slopes, with_term
from taxokg.kernels.simd import SIMD_WIDTH, Simd, broadcast, load, prefetch, store, store_sums

TILE = 64  # vectors that are packed at once
_LINE = 16  # floats
AHEAD = 4  # rows, for `fetch_row`
_QUERIES = 2 if SIMD_WIDTH == 8 else 4  # in a tile of registers: AVX2 has 16 of those, and AVX-512 and NEON have 32


@inline
def padded_half(width: int) -> int:
    return -(-(width // 2) // SIMD_WIDTH) * SIMD_WIDTH


@allocating
def aligned_zeros(rows: int, columns: int) -> Floats:
    """Zeros, with rows to fill the last tile. A spare line after each keeps them out of one another's cache sets."""
    rows, columns = -(-rows // 4) * 4, -(-columns // _LINE) * _LINE + _LINE
    values = np.zeros(rows * columns + _LINE, np.float32)
    skipped = -np.int64(values.ctypes.data // 4) % _LINE
    return values[skipped : skipped + rows * columns].reshape(rows, columns)


@inline
def fetch_row(table: Floats, row: int) -> None:
    for column in range(0, table.shape[1], _LINE):
        prefetch(table, row, column)


@inline
def _copy(source: Floats, row: int, second: int, out: Floats, place: int, out_second: int, half: int) -> None:
    """One vector, whose second half starts at `second` in the source and at `out_second` in the copy."""
    if half < SIMD_WIDTH:
        for x in range(half):
            out[place, x], out[place, out_second + x] = source[row, x], source[row, second + x]
        return
    for block in range(0, half, SIMD_WIDTH):
        x = min(block, half - SIMD_WIDTH)  # the last block overlaps the one before
        store(out, place, x, load(source, row, x))
        store(out, place, out_second + x, load(source, row, second + x))


@in_place
def pack(table: Floats, rows: Ints, out: Floats) -> None:
    half = table.shape[1] // 2
    for place in range(len(rows)):
        fetch_row(table, rows[min(place + AHEAD, len(rows) - 1)])
        _copy(table, rows[place], half, out, place, padded_half(table.shape[1]), half)


@in_place
def unpack(packed: Floats, out: Floats) -> None:
    """Move the first packed vectors into `out`, and leave zeros."""
    half, second = out.shape[1] // 2, padded_half(out.shape[1])
    for row in range(len(out)):
        _copy(packed, row, second, out, row, half, half)
        for x in range(0, 2 * second, SIMD_WIDTH):
            store(packed, row, x, broadcast(0))


@inline
def pair_at(packed: Floats, row: int, x: int, half: int) -> tuple[Simd, Simd]:
    return load(packed, row, x), load(packed, row, half + x)


@inline
def add_pair(packed: Floats, row: int, x: int, half: int, first: Simd, second: Simd) -> None:
    store(packed, row, x, load(packed, row, x) + first)
    store(packed, row, half + x, load(packed, row, half + x) + second)


@inline
def _with_terms(measure: int, sums: tuple, query: tuple, candidates: tuple) -> tuple:
    (a, b, c, d), (qx, qy) = candidates, query
    return (
        with_term(measure, sums[0], qx, qy, *a),
        with_term(measure, sums[1], qx, qy, *b),
        with_term(measure, sums[2], qx, qy, *c),
        with_term(measure, sums[3], qx, qy, *d),
    )


@inline
def _four_at(packed: Floats, row: int, x: int, half: int, distinct: int = 4) -> tuple:
    return (
        pair_at(packed, row, x, half),
        pair_at(packed, row + 1, x, half),
        pair_at(packed, row + 2 % distinct, x, half),
        pair_at(packed, row + 3 % distinct, x, half),
    )


@inline
def measure_all(measure: int, queries: Floats, count: int, candidates: Floats, half: int, out: Floats) -> None:
    """The first `count` queries against all the candidates. Every pair is added up in the same order."""
    nothing = (broadcast(0), broadcast(0), broadcast(0), broadcast(0))
    for j in range(0, len(candidates), 4):
        for i in range(0, count - count % _QUERIES, _QUERIES):
            a = b = c = d = nothing
            for x in range(0, half, SIMD_WIDTH):
                four = _four_at(candidates, j, x, half)
                a = _with_terms(measure, a, pair_at(queries, i, x, half), four)
                b = _with_terms(measure, b, pair_at(queries, i + 1, x, half), four)
                if _QUERIES == 4:
                    c = _with_terms(measure, c, pair_at(queries, i + 2, x, half), four)
                    d = _with_terms(measure, d, pair_at(queries, i + 3, x, half), four)
            store_sums(out, i, j, a)
            store_sums(out, i + 1, j, b)
            if _QUERIES == 4:
                store_sums(out, i + 2, j, c)
                store_sums(out, i + 3, j, d)
        for i in range(count - count % _QUERIES, count):
            a = nothing
            for x in range(0, half, SIMD_WIDTH):
                a = _with_terms(measure, a, pair_at(queries, i, x, half), _four_at(candidates, j, x, half))
            store_sums(out, i, j, a)


@inline
def add_pair_gradients(
    measure: int, weight: float, queries: tuple, i: int, candidates: tuple, j: int, half: int
) -> None:
    """Add one pair's gradients. `queries` and `candidates` are each (vectors, gradients)."""
    for x in range(0, half, SIMD_WIDTH):
        (qx, qy), (cx, cy) = pair_at(queries[0], i, x, half), pair_at(candidates[0], j, x, half)
        by_qx, by_qy, by_cx, by_cy = slopes(measure, broadcast(weight), qx, qy, cx, cy)
        add_pair(queries[1], i, x, half, by_qx, by_qy)
        add_pair(candidates[1], j, x, half, by_cx, by_cy)


@inline
def _with_gradient(weight: float, query: tuple, candidate: tuple, query_grad: tuple, grad: tuple) -> tuple:
    by_qx, by_qy, by_cx, by_cy = slopes(DOT, broadcast(weight), query[0], query[1], candidate[0], candidate[1])
    return (query_grad[0] + by_qx, query_grad[1] + by_qy), (grad[0] + by_cx, grad[1] + by_cy)


@inline
def add_all_gradients(measure: int, weights: Floats, queries: tuple, count: int, candidates: tuple, half: int) -> None:
    """Add the gradients of `measure_all`, pair by pair unless so few weights are zero that tiles are quicker."""
    others, pairs = len(candidates[0]), 0
    for i in range(count):
        for j in range(others):
            pairs += weights[i, j] != 0
    tiled = count - count % _QUERIES if measure == DOT and 4 * pairs > count * others else 0
    for x in range(0, half if tiled else 0, SIMD_WIDTH):
        for i in range(0, tiled, _QUERIES):
            four = _four_at(queries[0], i, x, half, _QUERIES)
            a, b, c, d = _four_at(queries[1], i, x, half, _QUERIES)
            for j in range(others):
                candidate, grad = pair_at(candidates[0], j, x, half), pair_at(candidates[1], j, x, half)
                a, grad = _with_gradient(weights[i, j], four[0], candidate, a, grad)
                b, grad = _with_gradient(weights[i + 1, j], four[1], candidate, b, grad)
                if _QUERIES == 4:
                    c, grad = _with_gradient(weights[i + 2, j], four[2], candidate, c, grad)
                    d, grad = _with_gradient(weights[i + 3, j], four[3], candidate, d, grad)
                _store_pair(candidates[1], j, x, half, grad)
            _store_pair(queries[1], i, x, half, a)
            _store_pair(queries[1], i + 1, x, half, b)
            if _QUERIES == 4:
                _store_pair(queries[1], i + 2, x, half, c)
                _store_pair(queries[1], i + 3, x, half, d)
    for i in range(tiled, count):
        for j in range(others):
            if weights[i, j] != 0:
                add_pair_gradients(measure, weights[i, j], queries, i, candidates, j, half)


@inline
def _store_pair(packed: Floats, row: int, x: int, half: int, pair: tuple) -> None:
    store(packed, row, x, pair[0])
    store(packed, row, half + x, pair[1])


@cache
def tiled_loop(measure: int) -> Callable[..., None]:
    """The loop in which each `group` of queries meets a row of `index`: here, its columns from `start` to `stop`."""

    @kernel
    def forward(queries: Floats, table: Floats, index: Ints, group: int, start: int, stop: int, out: Floats) -> None:
        half, numbers = padded_half(table.shape[1]), np.arange(len(queries))
        packed, candidates = aligned_zeros(group, 2 * half), aligned_zeros(TILE, 2 * half)
        values = aligned_zeros(group, TILE)
        for first_query in range(0, len(queries), group):
            members, rows = numbers[first_query : first_query + group], index[first_query // group]
            pack(queries, members, packed)
            for first in range(start, stop, TILE):
                count = min(TILE, stop - first)
                pack(table, rows[first : first + count], candidates)
                measure_all(measure, packed, len(members), candidates[: -(-count // 4) * 4], half, values)
                for i in range(len(members)):
                    own, row = out[first_query + i, first : first + count], values[i]
                    for j in range(count):
                        own[j] = row[j]

    return forward
