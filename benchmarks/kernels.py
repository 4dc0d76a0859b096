"""Each kernel beside the limit of one core: the same arithmetic on registers alone, or a plain copy of memory."""

import argparse
from collections.abc import Callable
from functools import partial

import numba
import numpy as np
import torch
from runner import seconds_of, table

from taxokg.kernels.aggregation import Segments, aggregate
from taxokg.kernels.measure_loops import DOT, L1, MODULI, SINES, with_term
from taxokg.kernels.measures import compare
from taxokg.kernels.row_updates import update_rows
from taxokg.kernels.simd import SIMD_WIDTH, broadcast, load, store_sums

ENTITIES, WIDTH, TURNS = 40_943, 256, 10**6
SUMS = 8 if SIMD_WIDTH == 8 else 12


def best_seconds(work: Callable[[], object]) -> float:
    return min(seconds_of(work) for _ in range(6))


def register_limit(measure: int) -> float:
    """Pairs a second, with as many independent sums as fit in the registers, and two loads for every four."""

    @numba.njit
    def terms(sums, qx, qy, a, b, c, d):
        return (
            with_term(measure, sums[0], qx, qy, a, b),
            with_term(measure, sums[1], qx, qy, b, c),
            with_term(measure, sums[2], qx, qy, c, d),
            with_term(measure, sums[3], qx, qy, d, a),
        )

    @numba.njit
    def spin(values):
        a, b, c, d = load(values, 0, 0), load(values, 1, 0), load(values, 2, 0), load(values, 3, 0)
        first = second = third = (broadcast(0), broadcast(0), broadcast(0), broadcast(0))
        for turn in range(TURNS):
            row = turn % 8 * 6
            first = terms(first, load(values, row, 0), load(values, row + 1, 0), a, b, c, d)
            second = terms(second, load(values, row + 2, 0), load(values, row + 3, 0), a, b, c, d)
            if SUMS == 12:
                third = terms(third, load(values, row + 4, 0), load(values, row + 5, 0), a, b, c, d)
        for row, sums in enumerate((first, second, third)):
            store_sums(values, 48 + row, 0, sums)

    values = torch.rand(51, SIMD_WIDTH).numpy()
    return SUMS * SIMD_WIDTH * TURNS / best_seconds(lambda: spin(values))


@torch.no_grad()
def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    torch.set_num_threads(1)
    vectors, everyone, rows = torch.randn(ENTITIES, WIDTH), torch.arange(ENTITIES)[None], []
    for name, measure in {"Dot product": DOT, "L1": L1, "Moduli": MODULI, "Sines": SINES}.items():
        rate = 100 * ENTITIES * WIDTH / 2 / best_seconds(lambda m=measure: compare(m, vectors[:100], vectors, everyone))
        rows.append([f"{name}, 10⁹ pairs of values/s", rate / 1e9, register_limit(measure) / 1e9])
    large, rng = torch.nn.Parameter(torch.from_numpy(np.ones((10**6, WIDTH), np.float32))), np.random.default_rng(0)
    copy, picks = np.ones(large.shape, np.float32), rng.integers(len(large), size=100_000)
    bandwidth = 2 * copy.nbytes / best_seconds(lambda: np.copyto(copy, large.detach().numpy())) / 1e9
    grads = torch.from_numpy(np.ones((len(picks), WIDTH), np.float32))
    step = partial(update_rows, large, torch.zeros(len(large)), torch.from_numpy(picks), grads, 0.1, True)
    rows.append(["Adagrad on random rows, GB/s", 3 * grads.nbytes / best_seconds(step) / 1e9, bandwidth])
    edges = Segments(np.arange(0, len(picks) + 1, 20), picks, picks % 50)
    seconds = best_seconds(lambda: aggregate(large, vectors, edges, multiply=False))
    rows.append(["Aggregating random rows, GB/s", grads.nbytes / seconds / 1e9, bandwidth])
    cells = [[name, f"{own:.1f}", f"{limit:.1f}", f"{own / limit:.0%}"] for name, own, limit in rows]
    table("One core", ["Kernel", "Rate", "Limit", "Share"], cells)


if __name__ == "__main__":
    main()
