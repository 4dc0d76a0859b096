"""What the jobs of all tools share: their data, their clocks and one ranker. It imports NumPy and PyTorch only."""

import json
import sys
import time
from collections import defaultdict
from collections.abc import Callable
from contextlib import redirect_stdout

import numpy as np
import torch

Scores = Callable[[torch.Tensor, torch.Tensor, bool], torch.Tensor]  # given, relations, inverse: for all entities
_SAMPLE = 2500


class Over(Exception):
    """Ends a tool's own loop, with the job's result."""


class Pace:
    """Call it after each step. Ends the job with the triples a second, from the steps after the second."""

    def __init__(self, triples: float, seconds: float = 4) -> None:
        self.triples, self.seconds, self.ticks = triples, seconds, []

    def __call__(self, *_: object) -> None:
        self.ticks.append(time.perf_counter())
        if len(self.ticks) > 3 and self.ticks[-1] - self.ticks[1] > self.seconds:
            raise Over({"rate": self.triples * (len(self.ticks) - 2) / (self.ticks[-1] - self.ticks[1])})


class Race:
    """Training seconds until the filtered MRR of a fixed sample reaches a mark. The checks are off the clock."""

    def __init__(self, data: dict, mark: float, limit: float, split: str = "test") -> None:
        self.mark, self.limit, self.seconds, self.curve = mark, limit, 0.0, []
        self.asked = np.random.default_rng(0).permutation(data[split])[:_SAMPLE]
        self.known = defaultdict(list)
        for head, relation, tail in np.concatenate([data[s] for s in {"train", "valid", split}]).tolist():
            self.known[head, relation, False].append(tail)
            self.known[tail, relation, True].append(head)
        self.start()

    def start(self) -> None:
        self.started = time.perf_counter()

    @torch.no_grad()
    def check(self, scores: Scores) -> None:
        self.seconds += time.perf_counter() - self.started
        ranks = []
        for inverse in (False, True):
            for chunk in torch.tensor(self.asked[:, ::-1].copy() if inverse else self.asked).split(250):
                table = scores(chunk[:, 0], chunk[:, 1], inverse).numpy()
                for row, (given, relation, answer) in zip(table, chunk.tolist(), strict=True):
                    own = row[answer]
                    row[self.known[given, relation, inverse]] = -np.inf
                    ranks.append(1 + np.count_nonzero(~(row < own)))
        self.curve.append((round(self.seconds, 2), round(float(np.mean(1 / np.array(ranks))), 4)))
        reached = self.curve[-1][1] >= self.mark
        if reached or self.seconds > self.limit:
            raise Over(
                {"seconds": self.seconds if reached and self.seconds <= self.limit else None, "curve": self.curve}
            )
        self.start()


def complex_scores(entities: torch.Tensor, for_tails: torch.Tensor, for_heads: torch.Tensor) -> Scores:
    """ComplEx by one matrix product, from complex tensors. It spares the benchmark the peers' own rankers."""
    flat = torch.view_as_real(entities).flatten(1)

    def scores(given: torch.Tensor, relations: torch.Tensor, inverse: bool) -> torch.Tensor:
        return (
            torch.view_as_real(entities[given] * (for_heads if inverse else for_tails)[relations]).flatten(1) @ flat.T
        )

    return scores


def translation_scores(entities: torch.Tensor, for_tails: torch.Tensor, for_heads: torch.Tensor, norm: int) -> Scores:
    return lambda given, links, inverse: (
        -torch.cdist(entities[given] + (for_heads if inverse else for_tails)[links], entities, norm)
    )


def run(*jobs: Callable[..., dict]) -> None:
    """The command line of a tool's script: JOB DATA.npz SETTINGS. Prints the result as JSON."""
    name, path, settings = sys.argv[1:]
    torch.manual_seed(0)
    try:
        with redirect_stdout(sys.stderr):
            result = {job.__name__: job for job in jobs}[name](dict(np.load(path)), **json.loads(settings))
    except Over as over:
        [result] = over.args
    print(json.dumps(result))
