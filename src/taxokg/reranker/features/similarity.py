"""Similarity: the candidate itself is like the anchor, in its text or in its place in the graph."""

from collections.abc import Mapping

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.reranker.batch import NEIGHBOURS, SIMILARITIES, QueryBatch
from taxokg.reranker.family import Explanation, Family

_SCALE, _ALIKE_FROM = 3, 0.25


def compute(batch: QueryBatch, candidates: Ints) -> Floats:
    return _SCALE * np.take_along_axis(batch.similarities, candidates[:, None], 2).transpose(0, 2, 1)


def explain(batch: QueryBatch, row: int, candidate: int, values: Mapping[str, float]) -> Explanation | None:
    both = f"{batch.label(batch.anchors[row])} and {batch.label(candidate)}"
    if (cosine := values["by name"] / _SCALE) >= _ALIKE_FROM:
        return Explanation(f"{both} are close in meaning (cosine {cosine:.2f}).")
    return Explanation(f"{both} have neighbours in common.") if values["by neighbours"] > 0 else None


def retrieve(batch: QueryBatch, table: Floats) -> None:
    table += 0.1 * batch.similarities[:, NEIGHBOURS]


FAMILY = Family("similarity", [f"by {way}" for way in SIMILARITIES], compute, explain, retrieve)
