"""The network that turns a pair's features into probabilities. `benchmarks/fit_matching.py` fits its weights."""

from __future__ import annotations

import json
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from typing import Literal

import numpy as np

from taxokg.arrays import Floats
from taxokg.matching.text_features import Features

# What there is to go by: a text model, the letters of names, or only the edges between opaque ids.
Reading = Literal["meaning", "spelling", "edges"]

SAME, BROADER = 0, 1  # the outputs: the two are one thing; the right one is the nearest above the left one
_PAIRS_AT_ONCE = 100_000


@dataclass(frozen=True)
class PairNetwork:
    """One hidden layer. A feature that a comparison lacks counts as zero."""

    features: tuple[str, ...]
    typical: Floats  # each feature's mean over the candidate pairs that were two things
    hidden: Floats
    hidden_bias: Floats
    output: Floats
    output_bias: Floats

    def log_odds(self, features: Features, rows: np.ndarray, without: tuple[str, ...] = ()) -> Floats:
        """Both outputs for some pairs. The features named in `without` take their typical values."""
        log_odds = np.empty((len(rows), 2), np.float32)
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            part = rows[start : start + _PAIRS_AT_ONCE]
            inputs = np.zeros((len(self.features), len(part)), np.float32)
            for values, name, typical in zip(inputs, self.features, self.typical, strict=True):
                if name in features:
                    values[:] = typical if name in without else features[name][part]
            hidden = np.maximum(inputs.T @ self.hidden + self.hidden_bias, 0)
            log_odds[start : start + len(part)] = hidden @ self.output + self.output_bias
        return log_odds


@cache
def shipped(reading: Reading) -> PairNetwork:
    weights = json.loads(files("taxokg.matching").joinpath("weights.json").read_text())[reading]
    features = tuple(weights.pop("features"))
    return PairNetwork(features, **{name: np.array(values, np.float32) for name, values in weights.items()})
