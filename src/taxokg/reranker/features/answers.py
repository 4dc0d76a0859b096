"""Answers: the candidate is like the anchor's known answers, the relation's usual ones, or the other front runners."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kb.adjacency import Adjacency
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.selection import keep_best
from taxokg.kernels.walks import NONE, entries_of, relation_of, sample, size_of, spread
from taxokg.reranker.batch import SIMILARITIES, QueryArrays, QueryBatch, query_at, worded_like
from taxokg.reranker.family import Explanation, Family, in_words, log_scaled

_CENTROIDS = ("known answers", "related answers", "usual answers", "front runners")
_KNOWN, RELATED, _USUAL, _FRONT = range(len(_CENTROIDS))
_MEMBERS, _FRONT_RUNNERS, _CLOSEST = 64, 12, 20
_LEAST_COSINE = 0.3  # to be cited


class Members(NamedTuple):
    """The entities that are averaged, and their weights: query x centroid x member."""

    entities: Ints
    weights: Floats
    closest: Ints  # query x rank: the anchor's entries whose relations are worded most like the one asked, or NONE
    closeness: Floats


def members(batch: QueryBatch) -> Members:
    shape, closest = (len(batch.anchors), len(_CENTROIDS), _MEMBERS), (len(batch.anchors), _CLOSEST)
    found = Members(
        np.zeros(shape, np.int64), np.zeros(shape, np.float32), np.full(closest, NONE), np.zeros(closest, np.float32)
    )
    _find_members(batch.graph, batch.arrays, found)
    return found


@kernel
def _find_members(graph: Adjacency, batch: QueryArrays, out: Members) -> None:
    scratch = np.empty(2 * _MEMBERS, np.int64)
    for row in range(len(batch.anchors)):
        query, entities, weights = query_at(graph, batch, row), out.entities[row], out.weights[row]
        for place, entry in enumerate(entries_of(graph, query.known, _MEMBERS)):
            entities[_KNOWN, place], weights[_KNOWN, place] = graph.targets[entry], 1
        for place, entry in enumerate(sample(graph, query.anchor, scratch[:_MEMBERS])):
            entities[RELATED, place] = graph.targets[entry]
            weights[RELATED, place] = worded_like(query, relation_of(graph, entry)) + 0.02
        start, stop = graph.relation_starts[query.relation], graph.relation_starts[query.relation + 1]
        for place, position in enumerate(spread(start, stop, _MEMBERS)):
            group = graph.by_relation[position]
            entities[_USUAL, place] = graph.targets[graph.bounds[group] + position % size_of(graph, group)]
            weights[_USUAL, place] = 1
        count = 0
        for entry in sample(graph, query.anchor, scratch):
            closeness = worded_like(query, relation_of(graph, entry))
            if closeness > 0.05:
                closeness *= graph.strengths[entry]
                count = keep_best(out.closest[row], out.closeness[row], count, entry, closeness)


@kernel
def centroids(vectors: Floats, entities: Ints, weights: Floats) -> Floats:
    """The weighted means of rows of `vectors`: query x centroid x dimension."""
    means = np.zeros((len(entities), entities.shape[1], vectors.shape[1]), np.float32)
    for row, centroid in np.ndindex(entities.shape[:2]):
        mean, total = means[row, centroid], weights[row, centroid].sum()
        for place, weight in enumerate(weights[row, centroid]):
            if weight > 0:
                vector, share = vectors[entities[row, centroid, place]], np.float32(weight / total)
                for axis in range(len(mean)):
                    mean[axis] += share * vector[axis]
    return means


@in_place
def _dot(first: Floats, second: Floats) -> float:
    total = np.float32(0)
    for axis in range(len(first)):
        total += first[axis] * second[axis]
    return float(total)


@kernel
def _cosines(vectors: Floats, means: Floats, candidates: Ints) -> Floats:
    cosines = np.zeros((len(candidates), candidates.shape[1], means.shape[1]), np.float32)
    for row, place, centroid in np.ndindex(cosines.shape):
        cosines[row, place, centroid] = _dot(vectors[candidates[row, place]], means[row, centroid])
    return cosines


@kernel
def _like_each_answer(graph: Adjacency, names: Floats, found: Members, candidates: Ints) -> Floats:
    """A sum over the closest known answers, in which only those very like the candidate count."""
    sums = np.zeros((len(candidates), candidates.shape[1], 1), np.float32)
    for row, place in np.ndindex(candidates.shape):
        candidate = candidates[row, place]
        for rank, entry in enumerate(found.closest[row]):
            if entry != NONE and graph.targets[entry] != candidate:
                cosine = max(_dot(names[candidate], names[graph.targets[entry]]), 0)
                sums[row, place, 0] += cosine**3 * found.closeness[row, rank]
    return sums


def compute(batch: QueryBatch, candidates: Ints) -> Floats:
    found, front = batch.cached(members), candidates[:, :_FRONT_RUNNERS]
    found.entities[:, _FRONT, :_FRONT_RUNNERS] = front
    found.weights[:, _FRONT, :_FRONT_RUNNERS] = (front >= 0) / np.arange(1, _FRONT_RUNNERS + 1)
    parts = [
        3 * _cosines(vectors, centroids(vectors, found.entities, found.weights), candidates)
        for vectors in batch.index.vector_spaces
    ]
    each = _like_each_answer(batch.graph, batch.index.text.entities, found, candidates)
    return np.concatenate([*parts, log_scaled(each)], -1)


def explain(batch: QueryBatch, row: int, candidate: int, _: Mapping[str, float]) -> Explanation | None:
    entries, names = batch.cached(members).closest[row], batch.index.text.entities
    entries = entries[entries != NONE]
    answers = batch.graph.targets[entries]
    cosines = (names[answers] * names[candidate]).sum(1) * (answers != candidate)
    if cosines.max(initial=0) < _LEAST_COSINE:
        return None
    edges = batch.graph.edges(entries[[cosines.argmax()]])
    return Explanation(f"It is like a known answer: {in_words(batch.kb, edges)}.", edges)


_COLUMNS = [f"{centroid} by {way}" for way in SIMILARITIES[:3] for centroid in _CENTROIDS]
FAMILY = Family("answers", [*_COLUMNS, "each known answer by name"], compute, explain)
