"""Counts: the candidate's edges, and the shape of the taxonomy around it."""

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kb.adjacency import UP
from taxokg.reranker.batch import QueryBatch
from taxokg.reranker.family import Family
from taxokg.reranker.index import GraphIndex

_SHAPE = ("parents", "children", "siblings", "share of leaves among children", "share of leaves among siblings")


def _shape(index: GraphIndex) -> Floats:
    """Where the siblings are all leaves, as instances are, a leaf seldom gains a child."""
    (lower, _, upper), entities = index.kb.taxonomy.T, len(index.kb.entities)
    parents, children = np.bincount(lower, minlength=entities), np.bincount(upper, minlength=entities)
    leaves = np.bincount(upper, children[lower] == 0, entities)
    siblings = np.bincount(lower, children[upper] - 1, entities)
    leaf_siblings = np.bincount(lower, leaves[upper] - (children[lower] == 0), entities)
    counts = np.log1p([parents, children, siblings]) / 2
    return np.column_stack([*counts, leaves / (children + 1), leaf_siblings / (siblings + 1)]).astype(np.float32)


def compute(batch: QueryBatch, candidates: Ints) -> Floats:
    flat, relations = candidates.ravel(), batch.relations.repeat(candidates.shape[1])
    degrees, is_concept = batch.kb.degrees[flat], batch.index.is_concept[flat]
    counts = degrees, batch.graph.sizes(flat, relations ^ 1), batch.graph.sizes(flat, relations)
    flags = flat == batch.anchors.repeat(candidates.shape[1]), degrees == 0, ~is_concept & (relations == UP)
    shape = batch.index.per_entity(_shape)[flat]
    return np.column_stack([*np.log1p(counts) / 2, *flags, shape]).reshape(*candidates.shape, -1)


_COLUMNS = ("edges", "as the answer", "as the anchor", "is the anchor", "is new", "is a childless parent", *_SHAPE)
FAMILY = Family("counts", _COLUMNS, compute)
