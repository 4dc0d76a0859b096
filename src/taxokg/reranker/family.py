"""What a feature family declares, and the helper for families that gather evidence by walking the graph."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.walks import NONE
from taxokg.reranker.batch import QueryBatch

_MOST_EVIDENCE = 2**15  # pieces, for one query and one family
_SMALLEST_SUM = 0.002  # sums span many powers of ten, so they are read on a log scale from this size up
_ENTITY, _COLUMN, _CITED = 0, 1, 2  # the columns of a piece of evidence; three entries are cited


class Explanation(NamedTuple):
    text: str
    edges: Ints = np.empty((0, 3), np.int64)  # the known edges that it cites


class Family(NamedTuple):
    """Columns that describe a candidate. A value is at most a few units in size, and 0 means "no evidence"."""

    name: str
    columns: Sequence[str]
    # From a batch and its candidates (query x place) to query x place x column. A candidate of -1 is an empty place,
    # whose values are ignored.
    compute: Callable[[QueryBatch, Ints], Floats]
    # From a batch, a query's row in it, a candidate and its values by column to a sentence, or None if none is true.
    explain: Callable[[QueryBatch, int, int, Mapping[str, float]], Explanation | None] | None = None
    # Adds to the table from which retrieval picks. Only a family that can find candidates needs it.
    retrieve: Callable[[QueryBatch, Floats], None] | None = None


class Accumulator(NamedTuple):
    """Pieces of evidence, one query after another."""

    stops: Ints  # query q has the pieces stops[q]:stops[q + 1]
    pieces: np.ndarray
    values: Floats


@in_place
def begin(out: Accumulator, row: int) -> None:
    """Call this for every query, in order, before adding to it."""
    out.stops[row + 1] = out.stops[row]


@in_place
def add(out: Accumulator, row: int, entity: int, column: int, value: float, cited: tuple[int, int, int]) -> None:
    """Count one piece of evidence for `entity`. It rests on up to three entries of the adjacency, or NONE."""
    place = out.stops[row + 1]
    if value > 0 and place - out.stops[row] < _MOST_EVIDENCE:
        out.pieces[place, _ENTITY], out.pieces[place, _COLUMN], out.values[place] = entity, column, value
        out.pieces[place, _CITED], out.pieces[place, _CITED + 1], out.pieces[place, _CITED + 2] = cited
        out.stops[row + 1] = place + 1


def walking_family(
    name: str, columns: Mapping[str, float], walk: Callable[[QueryBatch, Accumulator], None], sentence: str | None
) -> Family:
    """A family whose columns are sums of the evidence that `walk` adds. `columns` has their weights in retrieval.

    `sentence` words the largest piece, and may name {anchor}, its {edges}, and the {other} end of the last edge.
    """
    weights = np.array(list(columns.values()), np.float32)

    def evidence(batch: QueryBatch) -> Accumulator:
        size = len(batch.anchors) * _MOST_EVIDENCE
        stops = np.zeros(len(batch.anchors) + 1, np.int64)
        out = Accumulator(stops, np.empty((size, _CITED + 3), np.int32), np.empty(size, np.float32))
        if not batch.is_insertion:  # a new term has no edges to walk from
            walk(batch, out)
        return out

    def retrieve(batch: QueryBatch, table: Floats) -> None:
        _add_weighted(batch.cached(evidence), weights, table)

    def compute(batch: QueryBatch, candidates: Ints) -> Floats:
        return log_scaled(_sums(batch.cached(evidence), candidates, len(columns), len(batch.kb.entities)))

    def explain(batch: QueryBatch, row: int, candidate: int, _: Mapping[str, float]) -> Explanation | None:
        entries = _largest_piece(batch.cached(evidence), row, candidate)
        if sentence is None or not len(entries):
            return None
        edges = batch.graph.edges(entries)
        other = edges[-1, 0] if edges[-1, 2] == candidate else edges[-1, 2]
        names = {"anchor": batch.label(batch.anchors[row]), "other": batch.label(other)}
        return Explanation(sentence.format(**names, edges=in_words(batch.kb, edges)), edges)

    return Family(name, list(columns), compute, explain, retrieve)


def log_scaled(sums: Floats) -> Floats:
    return np.log1p(sums / _SMALLEST_SUM) / 3


def in_words(kb: KnowledgeBase, edges: Ints) -> str:
    labels = kb.entities.labels
    return "; ".join(
        f"“{labels[head]}” {'is under' if relation == IS_A else kb.relations.labels[relation]} “{labels[tail]}”"
        for head, relation, tail in edges.tolist()
    )


def _largest_piece(evidence: Accumulator, row: int, candidate: int) -> Ints:
    start, stop = evidence.stops[row : row + 2]
    own = start + np.flatnonzero(evidence.pieces[start:stop, _ENTITY] == candidate)
    if not len(own):
        return own
    entries = evidence.pieces[own[evidence.values[own].argmax()], _CITED:]
    return entries[entries != NONE]


@kernel
def _add_weighted(evidence: Accumulator, weights: Floats, table: Floats) -> None:
    for row in range(len(table)):
        for place in range(evidence.stops[row], evidence.stops[row + 1]):
            entity, column = evidence.pieces[place, _ENTITY], evidence.pieces[place, _COLUMN]
            table[row, entity] += weights[column] * evidence.values[place]


@kernel
def _sums(evidence: Accumulator, candidates: Ints, columns: int, entities: int) -> Floats:
    sums = np.zeros((len(candidates), candidates.shape[1], columns), np.float32)
    places = np.zeros(entities + 1, np.int32)  # counted from 1; the last takes the empty places
    for row, own in enumerate(candidates):
        for place, candidate in enumerate(own):
            places[candidate] = place + 1
        for piece in range(evidence.stops[row], evidence.stops[row + 1]):
            place = places[evidence.pieces[piece, _ENTITY]] - 1
            if place >= 0:
                sums[row, place, evidence.pieces[piece, _COLUMN]] += evidence.values[piece]
        for candidate in own:
            places[candidate] = 0
    return sums
