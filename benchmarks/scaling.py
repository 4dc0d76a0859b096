"""Seconds an epoch against the number of edges, on growing samples of one data set."""

import time
from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import torch

import taxokg

MODELS = {"transe": "TransE", "hake": "HAKE", "rgcn": "R-GCN", "compgcn": "CompGCN", "hakegcn": "HakeGCN"}
SHARES = (1 / 8, 1 / 4, 1 / 2, 1)


def epoch_seconds(kb: taxokg.KnowledgeBase, model: str) -> float:
    """The median step of two epochs, times the steps in one. Start-up and validation are left out."""
    ticks: list[float] = []
    data = taxokg.Dataset(kb, kb.only(kb.edges[:1]))
    taxokg.train(data, model=model, epochs=2, on_progress=lambda *_: ticks.append(time.perf_counter()))
    return float(np.median(np.diff(ticks))) * len(ticks) / 2


def draw(data: Path, path: Path, threads: int) -> dict[str, list[float]]:
    """Save the plot, and return its points."""
    torch.set_num_threads(threads)
    whole = taxokg.load(data).whole()
    shuffled = np.random.default_rng(0).permutation(whole.edges)
    samples = [whole.only(shuffled[: int(share * len(whole))]) for share in SHARES]
    seconds = {name: [epoch_seconds(kb, model) for kb in samples] for model, name in MODELS.items()}
    picture, axes = plt.subplots(figsize=(6.5, 4), layout="constrained")
    for name, points in seconds.items():
        axes.plot([len(kb) for kb in samples], points, "o-", label=name)
    title = f"Samples of {data.name}, {threads} thread(s)"
    axes.set(xlabel="Edges", ylabel="Seconds an epoch", title=title, xlim=(0, None), ylim=(0, None))
    axes.grid(alpha=0.3)
    axes.legend()
    picture.savefig(path, dpi=100)
    return {"Edges": [len(kb) for kb in samples], **seconds}
