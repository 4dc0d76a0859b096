"""Weigh each query's negatives, and take its right answers out of them."""

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import in_place, kernel

# Added to a negative's score to take it out. Finite, so that a query with no negative has a zero loss.
EXCLUDED = -1e9
_FEW_ANSWERS = 16


class NegativeArrays(NamedTuple):
    """The negatives of some queries. Consecutive queries share a row of them."""

    drawn: Ints
    log_weights: Floats  # of each of those
    anchors: Ints  # of each query
    groups: Ints  # of each query, in the adjacency
    bounds: Ints  # the adjacency's
    targets: Ints  # the adjacency's
    with_anchor: bool  # whether a query's anchor is a negative too


@kernel
def log_weights_by_query(negatives: NegativeArrays) -> Floats:
    """A row for each query: the log weight of its anchor, then those of its negatives."""
    out = np.empty((len(negatives.anchors), 1 + negatives.drawn.shape[1]), np.float32)
    places = np.empty(negatives.drawn.shape[1], np.int64)
    for query in range(len(out)):
        out[query, 0] = weigh(negatives, query, out[query, 1:], places)
    return out


@in_place
def weigh(negatives: NegativeArrays, query: int, out: Floats, places: Ints) -> float:
    """Fill in a query's log weights, with its right answers excluded. Returns that of its anchor."""
    shared = query // -(-len(negatives.anchors) // len(negatives.drawn))
    row, log_weights, anchor = negatives.drawn[shared], negatives.log_weights[shared], negatives.anchors[query]
    group = negatives.groups[query]
    right = negatives.targets[negatives.bounds[group] : negatives.bounds[group + 1]]
    excluded, itself = np.float32(EXCLUDED), anchor if negatives.with_anchor else -1
    for j in range(len(row)):
        out[j] = excluded if row[j] == itself else log_weights[j]
    if len(right) <= _FEW_ANSWERS:
        for answer in right:
            itself = -1 if answer == anchor else itself
            for j in range(len(row)):
                out[j] = excluded if row[j] == answer else out[j]
        return 0 if itself >= 0 else EXCLUDED
    # Binary searches that go in step, so that none waits for a branch or for its own last load.
    size, own = len(right), 0
    for j in range(len(row)):
        places[j] = 0
    while size > 1:
        step = size // 2
        size -= step
        own += step * (right[own + step] <= anchor)
        for j in range(len(row)):
            places[j] += step * (right[np.uint64(places[j] + step)] <= row[j])
    for j in range(len(row)):
        out[j] = excluded if right[np.uint64(places[j])] == row[j] else out[j]
    return 0 if itself >= 0 and right[own] != anchor else EXCLUDED
