"""The TaxoKG paper's metrics, from filtered ranks."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from taxokg.arrays import Bools, Floats, Ints, Reals

PerQuery = dict[str, NDArray[np.floating]]
MAP_DEPTH = 15
FEW_QUERIES = 100  # a figure from fewer is shown with its interval
_Z = 1.96  # of a 95% interval


def concept_metrics(ranks: Reals, terms: Ints) -> PerQuery:
    """AP@15 and P@k of terms 0, 1, ..., given the filtered rank of each of their gold concepts."""
    order = np.lexsort((ranks, terms))
    ranks, terms = ranks[order], terms[order]
    golds = np.bincount(terms)
    # A filtered rank skips the term's other gold concepts. In one list, those ranked above take their places again.
    hits = np.arange(len(terms)) - (np.cumsum(golds) - golds)[terms] + 1
    places = ranks + hits - 1
    precisions = np.bincount(terms, hits / places * (places <= MAP_DEPTH))
    return {
        "map": precisions / np.minimum(golds, MAP_DEPTH),
        **{f"p@{k}": np.bincount(terms, places <= k) / k for k in (1, 3, 10)},
    }


def fact_metrics(ranks: Reals) -> PerQuery:
    return {"mrr": 1 / ranks, "mr": ranks, **{f"hits@{k}": (ranks <= k) * 1.0 for k in (1, 3, 10, 30, 50)}}


def means(metrics: PerQuery, chosen: Bools) -> dict[str, Any]:
    """The mean of each metric over the chosen queries, their number, and the intervals of the metrics from 0 to 1."""
    count = int(chosen.sum())
    figures = {name: float(values[chosen].mean()) if count else None for name, values in metrics.items()}
    intervals = {name: interval(mean, count) for name, mean in figures.items() if mean is not None and name != "mr"}
    return {**figures, "queries": count, "intervals": intervals}


def interval(mean: float, count: int) -> list[float]:
    """Wilson's 95% interval for a share. It is on the wide side for any other mean of values from 0 to 1."""
    centre = mean * count + _Z**2 / 2
    margin = _Z * (count * mean * (1 - mean) + _Z**2 / 4) ** 0.5
    return [round(bound / (count + _Z**2), 4) + 0.0 for bound in (centre - margin, centre + margin)]


def figure_text(figures: dict[str, Any], name: str, style: str = ".3f") -> str:
    """One of `figures` as people read it: with its interval, if it comes from few queries."""
    value = figures.get(name)
    if not isinstance(value, float):
        return "-" if value is None else f"{value:,}"
    text = f"{value:{style}}" if value < 10 else f"{value:,.1f}"
    bounds = figures.get("intervals", {}).get(name)
    return (
        f"{text} ({bounds[0]:{style}} to {bounds[1]:{style}})" if bounds and figures["queries"] < FEW_QUERIES else text
    )


def reliability(probabilities: Floats, right: Bools) -> dict[str, Any]:
    """The share of right answers in each tenth of the range of probability, and the expected calibration error."""
    tenths = np.minimum(probabilities * 10, 9).astype(np.int64)
    bins = [
        {
            "probability": float(probabilities[own].mean()),
            "observed": float(right[own].mean()),
            "answers": int(own.sum()),
        }
        for own in (tenths == tenth for tenth in np.unique(tenths))
    ]
    gaps = sum(abs(each["probability"] - each["observed"]) * each["answers"] for each in bins)
    return {"ece": gaps / len(right) if bins else None, "reliability": bins}


def evenness(answers: Ints) -> float:
    """Pielou's evenness: 1 when all the answers given come up equally often."""
    shares = np.unique(answers, return_counts=True)[1] / len(answers)
    return float(-(shares * np.log(shares)).sum() / np.log(len(shares))) if len(shares) > 1 else 0.0
