"""Whole jobs with and without each piece of specialist code. A piece stays only if a job is 20% slower without it."""

import argparse
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path
from statistics import median
from unittest.mock import patch

import numpy as np
from runner import seconds_of, table

import taxokg
from taxokg.embedding.training import trainer
from taxokg.kernels import measures, threads
from taxokg.kernels.measure_loops import loops

SETTINGS = {"model": "transe", "encoder": "ids", "dim": 192, "batch": 2048, "negatives": 128, "sharing": 256}


def plain_loop(measure: int) -> Callable[..., None]:
    """The loop that the compiler vectorises, in the place of the hand-written tiles."""

    def forward(queries, candidates, index, group, start, stop, out):
        scores = np.empty((len(queries), stop - start), np.float32)
        loops(measure)[0](queries, candidates, index[:, start:stop].copy(), group, 0, len(queries), scores)
        out[:, start:stop] = scores

    return forward


NO_FUSED_STEP = patch.object(trainer, "fused", lambda *_: None)
WITHOUT = {
    "Nothing": [],
    "The fused step": [NO_FUSED_STEP],
    "Hand-written SIMD, and so the fused step": [
        NO_FUSED_STEP,
        patch.object(measures, "tiled_loop", plain_loop),
    ],
    "PyTorch's OpenMP threads": [patch.object(threads, "_openmp", lambda _: None)],
}


def times(data: taxokg.Dataset, patches: list, **settings: int) -> tuple[float, float]:
    """The seconds of `train`, with its validation, and of `evaluate`."""
    with ExitStack() as stack:
        for each in patches:
            stack.enter_context(each)
        models = []
        training = seconds_of(lambda: models.append(taxokg.train(data, **SETTINGS, **settings)))
        return training, seconds_of(lambda: taxokg.evaluate(models[0], data))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a benchmark folder")
    parser.add_argument("--epochs", type=int, default=3)
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    data = taxokg.load(options.data)
    small = taxokg.Dataset(*(kb.only(kb.edges[:100]) for kb in data.parts.values()))
    for patches in WITHOUT.values():  # loads the kernels
        times(small, patches, steps=2)
    runs = [[times(data, patches, epochs=options.epochs) for patches in WITHOUT.values()] for _ in range(options.runs)]
    seconds = [[median(job) for job in zip(*variant, strict=True)] for variant in zip(*runs, strict=True)]
    rows = [
        [name, *(f"{own:.2f} s ({own / usual:.2f}x)" for own, usual in zip(variant, seconds[0], strict=True))]
        for name, variant in zip(WITHOUT, seconds, strict=True)
    ]
    table("Median seconds", ["Without", "`train`", "`evaluate`"], rows)


if __name__ == "__main__":
    main()
