"""A batch of queries, with what several feature families need to know of it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np
import torch

from taxokg.arrays import Bools, Floats, Ints
from taxokg.kb.adjacency import DOWN, UP, Adjacency
from taxokg.kernels.jit import in_place, kernel, slicing
from taxokg.kernels.walks import degree_of, entries_of, group_of, sample, size_of, spread
from taxokg.reranker.index import GraphIndex, bare_ids
from taxokg.reranker.words import word_overlaps

Value = TypeVar("Value")

SHORTLIST = 128  # the candidates that retrieval picks for a query; any that the caller adds come after them

# The ways in which two entities can be similar: by their text, their neighbours' text, the relations that they have,
# the facts and the neighbours that they share, a mix of those five, their labels' words, and the embedding model.
SIMILARITIES = ("name", "context", "usage", "facts", "neighbours", "mix", "words", "embedding")
NAME, CONTEXT, USAGE, FACTS, NEIGHBOURS, MIX, WORDS, EMBEDDING = range(len(SIMILARITIES))
_MIX = np.array([2, 1, 0.5, 1, 1], np.float32) / 5.5
_CELLS_AT_ONCE, _FEWEST_QUERIES, _MOST_QUERIES = 2**20, 4, 64


class Queries(NamedTuple):
    """Queries in one direction that share their candidates. Either all ask about is-a, or none does."""

    anchors: Ints
    relations: Ints  # directed
    allowed: Bools  # for each entity, whether retrieval may pick it
    extra: Ints | None = None  # for each query, candidates to score beside those retrieved, or -1
    parents: Ints | None = None  # to ask which children of these parents belong under the anchors

    def take(self, rows: Ints) -> Queries:
        extra, parents = (None if each is None else each[rows] for each in (self.extra, self.parents))
        return Queries(self.anchors[rows], self.relations[rows], self.allowed, extra, parents)

    def chunks(self) -> Iterator[Ints]:
        """Rows for batches of a bounded size. Equal relations stay together, as they share some of the work."""
        size = min(max(_CELLS_AT_ONCE // len(self.allowed), _FEWEST_QUERIES), _MOST_QUERIES)
        order = np.argsort(self.relations, kind="stable")
        return (order[start : start + size] for start in range(0, len(order), size))


class QueryArrays(NamedTuple):
    """A batch as kernels take it. `query_at` gives one row."""

    anchors: Ints
    relations: Ints
    similarities: Floats
    relation_rows: Ints  # of each query, in the next two
    worded: Floats
    used: Floats


class Query(NamedTuple):
    anchor: int
    relation: int  # directed
    known: int  # the group of its known answers, or NONE
    similarities: Floats  # SIMILARITIES x entity
    worded: Floats  # for each relation, the cosine of its text with that of the relation asked
    used: Floats  # for each directed relation, the cosine of its role with that of the relation asked


@dataclass(eq=False)
class QueryBatch:
    """Everything here is worked out on first use. A "table" has a row for each query and a column for each entity."""

    index: GraphIndex
    queries: Queries
    _values: dict[Callable[[QueryBatch], Any], Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.kb, self.graph = self.index.kb, self.index.kb.adjacency
        self.anchors, self.relations = np.array(self.queries.anchors), np.array(self.queries.relations)
        self.asks_is_a = bool(self.relations[0] in (UP, DOWN))
        self.is_insertion = self.queries.parents is not None

    def cached(self, make: Callable[[QueryBatch], Value]) -> Value:
        """`make(batch)`, worked out once."""
        if make not in self._values:
            self._values[make] = make(self)
        return self._values[make]

    def new_table(self) -> Floats:
        return np.zeros((len(self.anchors), len(self.kb.entities)), np.float32)

    def label(self, entity: int) -> str:
        return f"“{self.kb.entities.labels[entity]}”"

    @cached_property
    def eligible(self) -> Bools:
        """The table of the candidates that retrieval may pick."""
        if self.queries.parents is None:
            eligible = np.tile(self.queries.allowed, (len(self.anchors), 1))
        else:
            eligible = np.zeros((len(self.anchors), len(self.kb.entities)), bool)
            eligible[self.graph.answers(self.queries.parents, DOWN)] = True
            eligible &= self.queries.allowed
        eligible[self.graph.answers(self.anchors, self.relations)] = False
        if self.relations[0] == UP:
            eligible &= ~self.index.per_entity(bare_ids)
        if self.asks_is_a:
            eligible[np.arange(len(self.anchors)), self.anchors] = False
        return eligible

    @cached_property
    def has_embedding(self) -> Bools:
        """For each query, whether the embedding model has a say.

        An id table knows nothing of a term without edges, and adds nothing to the other features in finding a parent.
        """
        if self.index.has_tuned_text:
            return np.ones(len(self.anchors), bool)
        return (self.kb.degrees[self.anchors] > 0) & (self.index.embedding is not None and not self.asks_is_a)

    @cached_property
    def embedding_scores(self) -> Floats:
        """The table of the embedding model's log probabilities among the eligible, or zeros where it has no say."""
        if self.index.embedding is None or not self.has_embedding.any():
            return self.new_table()
        inverse, everyone = bool(self.relations[0] % 2), np.arange(len(self.kb.entities))
        scores = self.index.embedding.score_candidates(self.anchors, self.relations // 2, inverse, everyone)
        totals = torch.from_numpy(np.where(self.eligible, scores, np.float32(-np.inf))).logsumexp(1, keepdim=True)
        return (scores - totals.nan_to_num(neginf=0).numpy()) * self.has_embedding[:, None]

    @cached_property
    def similarities(self) -> Floats:
        """Query x SIMILARITIES x entity: how like the anchor each entity is."""
        return self._compared[0]

    @cached_property
    def coverage(self) -> Floats:
        """The table of how much of each entity's label stands in the anchor's text."""
        return self._compared[1]

    @cached_property
    def _compared(self) -> tuple[Floats, Floats]:
        index, coverage = self.index, self.new_table()
        tables = np.zeros((len(self.anchors), len(SIMILARITIES), len(self.kb.entities)), np.float32)
        for way, vectors in zip((NAME, CONTEXT, USAGE), index.vector_spaces, strict=True):
            if (own := vectors[self.anchors]).any():
                tables[:, way] = products(own, vectors)
        if index.embedding is not None and self.has_embedding.any():
            vectors = index.embedding.anchor_vectors
            tables[:, EMBEDDING] = products(vectors[self.anchors] * self.has_embedding[:, None], vectors)
        if index.text.encoder:  # else the names are ids, and their words mean nothing
            word_overlaps(index.words, self.anchors, tables[:, WORDS], coverage)
        _shared_edges(self.graph, index.cached(_edge_norms), self.anchors, tables)
        return tables, coverage

    @cached_property
    def arrays(self) -> QueryArrays:
        distinct, rows = np.unique(self.relations, return_inverse=True)
        worded, used = _cosines(self.index.text.relations, distinct // 2), _cosines(self.index.roles, distinct)
        return QueryArrays(self.anchors, self.relations, self.similarities, rows, worded, used)


def at(table: Floats, candidates: Ints) -> Floats:
    """A table's values for each query's candidates."""
    return np.take_along_axis(table, candidates, 1)


def products(queries: Floats, vectors: Floats) -> Floats:
    """All dot products. NumPy's own would start threads that compete with PyTorch's."""
    return (torch.from_numpy(queries) @ torch.from_numpy(vectors).T).numpy()


def _cosines(vectors: Floats, rows: Ints) -> Floats:
    cosines = products(vectors[rows], vectors)
    cosines[np.arange(len(rows)), rows] = 1  # also for a name with no vector
    return cosines


def _edge_norms(index: GraphIndex) -> Floats:
    """The length of each entity's vector of facts, and of its vector of neighbours."""
    graph = index.kb.adjacency
    rarities = np.diff(graph.bounds)[graph.mirrors] ** -0.5, index.kb.degrees[graph.targets] ** -0.5
    squares = [np.bincount(graph.owners[graph.groups], rarity, len(index.kb.entities)) for rarity in rarities]
    return np.sqrt(squares).astype(np.float32)


@kernel
def _shared_edges(graph: Adjacency, norms: Floats, anchors: Ints, tables: Floats) -> None:
    """Fill in the cosines over shared facts and over shared neighbours, where rare ones weigh more, and the mix."""
    scratch = np.empty(96, np.int64)
    for row, anchor in enumerate(anchors):
        facts, neighbours, mix = tables[row, FACTS], tables[row, NEIGHBOURS], tables[row, MIX]
        for entry in sample(graph, anchor, scratch):
            holders, middle = graph.mirrors[entry], graph.targets[entry]
            weight = graph.strengths[entry] * size_of(graph, holders) ** -0.5 / norms[0, anchor]
            for other in entries_of(graph, holders, 768):
                facts[graph.targets[other]] += weight / norms[0, graph.targets[other]]
            weight = graph.strengths[entry] * degree_of(graph, middle) ** -0.5 / norms[1, anchor]
            for other in spread(graph.bounds[graph.starts[middle]], graph.bounds[graph.starts[middle + 1]], 512):
                neighbours[graph.targets[other]] += weight / norms[1, graph.targets[other]]
        for way in range(MIX):
            part, weight = tables[row, way], _MIX[way]
            for entity in range(len(mix)):
                mix[entity] += weight * part[entity]


@slicing
def query_at(graph: Adjacency, batch: QueryArrays, row: int) -> Query:
    anchor, relation, own = batch.anchors[row], batch.relations[row], batch.relation_rows[row]
    known = group_of(graph, anchor, relation)
    return Query(anchor, relation, known, batch.similarities[row], batch.worded[own], batch.used[own])


@in_place
def worded_like(query: Query, relation: int) -> float:
    """From 0 to 1: how far a directed relation says what the one asked says."""
    return max(query.worded[relation // 2], 0) ** 3 if relation % 2 == query.relation % 2 else 0


@in_place
def used_like(query: Query, relation: int) -> float:
    """From 0 to 1: how far a directed relation links the same kinds of things as the one asked."""
    return 0.05 + 0.95 * max(query.used[relation], 0) ** 2
