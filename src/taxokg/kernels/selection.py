"""The best few of many scores. All of it has one order: by score, then by position."""

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import in_place, kernel

_BLOCK = 128
_MOST_INSERTED = 256  # beyond this, a sort is quicker than keeping a list in order


def top_k(scores: Floats, k: int) -> tuple[Ints, Floats]:
    """Each row's best `k` columns and their scores. Minus infinity is left out, and -1 fills a row that runs out."""
    if k <= _MOST_INSERTED:
        return _top_k(np.ascontiguousarray(scores), k)
    padded = np.pad(scores, ((0, 0), (0, max(k - scores.shape[1], 0))), constant_values=-np.inf)
    columns = np.argsort(-padded, axis=1, kind="stable")[:, :k]
    values = np.take_along_axis(padded, columns, axis=1)
    return np.where(values > -np.inf, columns, -1), values


def best_columns(scores: Floats, k: int) -> Ints:
    """`top_k` of one row, without the filling."""
    columns = top_k(scores[None], min(k, len(scores)))[0][0]
    return columns[columns >= 0]


@kernel
def _top_k(scores: Floats, k: int) -> tuple[Ints, Floats]:
    columns, values = np.full((len(scores), k), -1), np.full((len(scores), k), -np.inf, scores.dtype)
    for i, row in enumerate(scores[: len(scores) if k else 0]):
        count = 0
        for start in range(0, len(row), _BLOCK):
            block, lowest, above = row[start : start + _BLOCK], values[i, -1], False
            for j in range(len(block)):  # this loop vectorises, and most blocks need no other
                above |= block[j] > lowest
            for j in range(len(block) if above else 0):
                if block[j] > values[i, -1]:
                    count = keep_best(columns[i], values[i], count, start + j, block[j])
    return columns, values


@in_place
def keep_best(items: Ints, values: Floats, count: int, item: int, value: float) -> int:
    """Put `item` among the `count` kept so far, best first and earlier first, if it fits. Returns the new count."""
    place = min(count, len(items) - 1)
    if count == len(items) and value <= values[place]:
        return count
    while place and values[place - 1] < value:
        items[place], values[place] = items[place - 1], values[place - 1]
        place -= 1
    items[place], values[place] = item, value
    return min(count + 1, len(items))
