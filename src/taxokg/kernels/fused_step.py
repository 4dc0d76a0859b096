"""A training step of an id table in one kernel: gather, query, measure, softmax and gradients, a tile at a time."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import allocating, in_place, inline, kernel
from taxokg.kernels.measure_loops import DOT, with_term
from taxokg.kernels.negatives import NegativeArrays, weigh
from taxokg.kernels.simd import SIMD_WIDTH, Simd, broadcast, store, store_sums
from taxokg.kernels.threads import in_parallel
from taxokg.kernels.tiles import (
    TILE,
    add_all_gradients,
    add_pair,
    add_pair_gradients,
    aligned_zeros,
    measure_all,
    pack,
    padded_half,
    pair_at,
    unpack,
)

QUERY, BY_ENTITY, BY_RELATION = range(3)  # a direction's forms
_LEAST_EXPONENT = np.float32(-32)
_TAYLOR = tuple(np.float32(1 / order) for order in range(7, 0, -1))


class FusedStep(NamedTuple):
    """One part of a batch, cut into pieces whose edges share their negatives. Direction 1 is the inverse."""

    table: Floats
    rows: Ints  # of the table: the heads, the tails, and for each direction every piece's negatives
    piece: int  # edges in one
    negatives: tuple[NegativeArrays, NegativeArrays]
    relations: Floats  # for each distinct relation, what its queries are made with: one row a direction
    relation_of_edge: Ints
    forms: Floats  # direction x kind x form
    weights: Floats  # of each edge's loss
    least: float  # a negative with a smaller slope gets none
    penalty: float
    power: int
    paired: bool  # whether the penalty takes the size of a complex number


def fused_step(measure: int, step: FusedStep, grads: Floats) -> tuple[float, Floats]:
    """Fills in `grads`, a row for each of `step.rows`. Returns the loss and the gradients of `step.relations`."""

    def run(first: int, last: int) -> tuple[float, Floats]:
        relation_grads = np.empty_like(step.relations)
        return step_loop(measure)(step, first, last, grads, relation_grads), relation_grads

    work = len(step.weights) * step.negatives[0].drawn.shape[1] * grads.shape[1]
    losses, relation_grads = zip(*in_parallel(run, -(-len(step.weights) // step.piece), work), strict=True)
    return sum(losses), sum(relation_grads[1:], relation_grads[0])


@inline
def _form_row(form: Floats, row: int, ux: Simd, uy: Simd, vx: Simd, vy: Simd) -> Simd:
    return (
        ux * (form[row, 0, 2] + form[row, 0, 0] * vx + form[row, 0, 1] * vy)
        + uy * (form[row, 1, 2] + form[row, 1, 0] * vx + form[row, 1, 1] * vy)
        + form[row, 2, 0] * vx
        + form[row, 2, 1] * vy
    )


@in_place
def _add_form(form: Floats, first: Floats, i: int, second: Floats, j: int, out: Floats, k: int, half: int) -> None:
    """For each pair of values: (x, y, 1) of one vector, times the form, times (x, y, 1) of the other."""
    for x in range(0, half, SIMD_WIDTH):
        (ux, uy), (vx, vy) = pair_at(first, i, x, half), pair_at(second, j, x, half)
        add_pair(out, k, x, half, _form_row(form, 0, ux, uy, vx, vy), _form_row(form, 1, ux, uy, vx, vy))


@in_place
def _clear(packed: Floats, count: int, half: int) -> None:
    for row in range(count):
        for x in range(0, 2 * half, SIMD_WIDTH):
            store(packed, row, x, broadcast(0))


@inline
def _measure_own(
    measure: int, queries: Floats, i: int, answers: Floats, anchors: Floats, half: int, out: Floats
) -> None:
    right = itself = broadcast(0)
    for x in range(0, half, SIMD_WIDTH):
        qx, qy = pair_at(queries, i, x, half)
        right = with_term(measure, right, qx, qy, *pair_at(answers, i, x, half))
        itself = with_term(measure, itself, qx, qy, *pair_at(anchors, i, x, half))
    store_sums(out, 0, 0, (right, itself, right, itself))


@inline
def _exp(exponent: Any) -> Any:
    """For exponents up to 0, as exp(x / 32) ** 32. Unlike the C library's, it vectorises."""
    small, value = max(exponent, _LEAST_EXPONENT) / -_LEAST_EXPONENT, np.float32(1)
    for factor in _TAYLOR:
        value = np.float32(1) + value * small * factor
    for _ in range(5):
        value *= value
    return np.float32(0) if exponent < _LEAST_EXPONENT else value


@in_place
def _softmax(
    values: Floats, log_weights: Floats, itself: float, right: float, sign: float, weight: float, least: float
) -> tuple:
    """Turn the negatives' measures into the loss's slopes. Returns the loss, and the slopes of the other two."""
    base, bits = max(right, itself), np.int32(0)
    for j in range(len(values)):
        values[j] = sign * values[j] + log_weights[j] - base
        bits = max(bits, np.float32(values[j]).view(np.int32))  # positive floats order as integers, which vectorises
    excess, total = np.int32(bits).view(np.float32), np.float32(0)
    for j in range(len(values)):
        values[j] = _exp(values[j] - excess)
        total += values[j]
    of_right, of_itself = _exp(right - base - excess), _exp(itself - base - excess)
    total += of_right + of_itself
    scale = sign * weight / total
    for j in range(len(values)):
        values[j] = values[j] * scale if abs(values[j] * scale) > least else np.float32(0)
    return weight * (np.log(total) + base + excess - right), of_right * scale - sign * weight, of_itself * scale


@in_place
def _penalise(step: FusedStep, vectors: tuple, count: int, half: int, sums: Floats) -> float:
    total, factor = broadcast(0), broadcast(step.penalty * step.power)
    for row in range(count):
        for x in range(0, half, SIMD_WIDTH):
            vx, vy = sx, sy = pair_at(vectors[0], row, x, half)
            if step.power == 3 and step.paired:
                size = np.sqrt(vx * vx + vy * vy)
                sx, sy = vx * size, vy * size
            elif step.power == 3:
                sx, sy = vx * abs(vx), vy * abs(vy)
            total = total + sx * vx + sy * vy
            add_pair(vectors[1], row, x, half, factor * sx, factor * sy)
    store_sums(sums, 0, 0, (total, total, total, total))
    return step.penalty * sums[0, 0]


@cache
def step_loop(measure: int) -> Callable[..., float]:
    """Gives the loss of some pieces. Writes their share of the gradients of `step.rows`, and of `step.relations`."""

    @kernel
    def run(step: FusedStep, first_piece: int, last_piece: int, grads: Floats, relation_grads: Floats) -> float:
        edges, half = len(step.weights), padded_half(step.table.shape[1])
        sizes = step.negatives[0].drawn.shape[1], step.negatives[1].drawn.shape[1]
        starts = 2 * edges, 2 * edges + -(-edges // step.piece) * sizes[0]
        ends, drawn = (
            (_with_gradients(TILE, half), _with_gradients(TILE, half)),
            (_with_gradients(sizes[0], half), _with_gradients(sizes[1], half)),
        )
        queries, relations = _with_gradients(TILE, half), _with_gradients(len(step.relations), half)
        scratch = aligned_zeros(TILE + 2, max(sizes)), np.empty(max(sizes), np.int64)
        pack(step.relations, np.arange(len(step.relations)), relations[0])
        loss = 0.0
        for piece in range(first_piece, last_piece):
            for side in range(2):
                pack(step.table, step.rows[starts[side] + piece * sizes[side] :][: sizes[side]], drawn[side][0])
            stop = min((piece + 1) * step.piece, edges)
            for first in range(piece * step.piece, stop, TILE):
                count = min(TILE, stop - first)
                for side in range(2):
                    pack(step.table, step.rows[side * edges + first :][:count], ends[side][0])
                for side in range(2):
                    loss += _tile_loss(
                        measure, step, side, first, count, ends, relations, queries, drawn[side], scratch
                    )
                for side in range(2):
                    loss += _penalise(step, ends[side], count, half, scratch[0]) if step.penalty else 0
                    unpack(ends[side][1], grads[side * edges + first :][:count])
            for side in range(2):
                unpack(drawn[side][1], grads[starts[side] + piece * sizes[side] :][: sizes[side]])
        unpack(relations[1], relation_grads)
        return loss

    return run


@allocating
def _with_gradients(rows: int, half: int) -> tuple[Floats, Floats]:
    """For packed vectors and their gradients."""
    return aligned_zeros(rows, 2 * half), aligned_zeros(rows, 2 * half)


@inline
def _tile_loss(
    measure: int,
    step: FusedStep,
    side: int,
    first: int,
    count: int,
    ends: tuple,
    relations: tuple,
    queries: tuple,
    drawn: tuple,
    scratch: tuple,
) -> float:
    """The loss of a tile's queries in one direction. Adds its gradients."""
    anchors, answers, forms, half = ends[side], ends[1 - side], step.forms[side], padded_half(step.table.shape[1])
    negatives, (values, places), sign = step.negatives[side], scratch, np.float32(1 if measure == DOT else -1)
    size, own, log_weights, loss = negatives.drawn.shape[1], values[TILE:], values[TILE + 1], 0.0
    _clear(queries[0], count, half)
    _clear(queries[1], count, half)
    for i in range(count):
        _add_form(
            forms[QUERY], anchors[0], i, relations[0], 2 * step.relation_of_edge[first + i] + side, queries[0], i, half
        )
    measure_all(measure, queries[0], count, drawn[0], half, values)
    for i in range(count):
        _measure_own(measure, queries[0], i, answers[0], anchors[0], half, own)
        right, itself = (
            sign * own[0, 0],
            sign * own[0, 1] + np.float32(weigh(negatives, first + i, log_weights, places)),
        )
        weight, least = step.weights[first + i], np.float32(step.least)
        surprise, by_right, by_itself = _softmax(values[i, :size], log_weights, itself, right, sign, weight, least)
        loss += surprise
        values[i, size : len(drawn[0])] = 0
        add_pair_gradients(measure, by_right, queries, i, answers, i, half)
        add_pair_gradients(measure, by_itself, queries, i, anchors, i, half)
    add_all_gradients(measure, values, queries, count, drawn, half)
    for i in range(count):
        relation = 2 * step.relation_of_edge[first + i] + side
        _add_form(forms[BY_ENTITY], queries[1], i, relations[0], relation, anchors[1], i, half)
        _add_form(forms[BY_RELATION], queries[1], i, anchors[0], i, relations[1], relation, half)
    return loss
