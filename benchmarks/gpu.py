"""Training and ranking on a GPU: the Triton kernels beside plain and compiled PyTorch, on a generated graph."""

import argparse
import time
from functools import partial
from unittest.mock import patch

import numpy as np
import torch
from generate import generate
from runner import table

import taxokg
from taxokg.embedding.scoring import NetworkScorer
from taxokg.kernels import measures

MODELS = {"transe": {"dim": 200}, "rotate": {"dim": 512}, "hake": {"dim": 512}}


def rates(data: taxokg.Dataset, model: str, device: str) -> tuple[float, float]:
    """Triples and queries a second. Both read their results back, so the clock waits for the device."""
    ticks, settings = [], {"model": model, "encoder": "ids", "batch": 4096, "epochs": 2, **MODELS[model]}
    trained = taxokg.train(data, device=device, on_progress=lambda *_: ticks.append(time.perf_counter()), **settings)
    network, everyone = trained.network.to(device), np.arange(len(trained.kb.entities))
    scorer, seconds = NetworkScorer(network, network.view(trained.kb)), []
    for _ in range(5):
        started = time.perf_counter()
        scorer.score_candidates(everyone[:256], np.ones(256, np.int64), False, everyone)
        seconds.append(time.perf_counter() - started)
    return 4096 / np.median(np.diff(ticks)), 256 / np.median(seconds)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--entities", type=int, default=40_000)
    parser.add_argument("--models", nargs="+", choices=MODELS, default=list(MODELS))
    options, rows = parser.parse_args(), []
    kb = taxokg.load(generate(options.entities, 10 * options.entities)).train
    data = taxokg.Dataset(kb, kb.only(kb.edges[:10]))
    for model in options.models:
        measure = partial(rates, data, model, options.device)
        results = [measure()]
        torch.compiler.reset()
        # Compiled, the measure needs no temporaries, so it is not cut into blocks.
        for form, most in (
            (measures.compare_plainly, measures._MOST_PLAIN_ELEMENTS),
            (torch.compile(measures.compare_plainly), 2**62),
        ):
            without_kernels = {"_kernels_for": lambda _: None, "compare_plainly": form, "_MOST_PLAIN_ELEMENTS": most}
            with patch.multiple(measures, **without_kernels):
                results.append(measure())
        for work, (own, *others) in zip(
            ("training, triples/s", "ranking, queries/s"), zip(*results, strict=True), strict=True
        ):
            rows.append([f"{model} {work}", *(f"{rate:,.0f}" for rate in (own, *others)), f"{own / max(others):.1f}x"])
    name = torch.cuda.get_device_name() if options.device == "cuda" else options.device
    table(name, ["Work", "Kernels", "Plain PyTorch", "Compiled PyTorch", "Over the faster"], rows)


if __name__ == "__main__":
    main()
