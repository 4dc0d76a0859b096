"""What the features read of a knowledge base. It is built once for each set of edges."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import polars as pl
from scipy.sparse import csr_array

from taxokg.arrays import Bools, Floats, Ints
from taxokg.embedding.scoring import NetworkScorer
from taxokg.kb.graph import KnowledgeBase
from taxokg.reranker.words import Words
from taxokg.text.embeddings import TextEmbeddings
from taxokg.text.encoder import on_grid, unit

Table = TypeVar("Table")

_CONTEXT_WIDTH, _USAGE_WIDTH = 128, 48
_BARE_ID = r"^(https?://\S+[/#])?[A-Za-z]+[:_]\d{4,}$"
_OWN_NAME = 0.3  # an entity is part of its own context, so that a new term has one


@dataclass(frozen=True, eq=False)
class GraphIndex:
    kb: KnowledgeBase
    text: TextEmbeddings
    embedding: NetworkScorer | None  # None where the embedding model has learned the edges that will be asked about
    words: Words
    contexts: Floats  # for each entity, a unit vector of its neighbours' names
    usages: Floats  # for each entity, a unit vector of the relations that it has
    roles: Floats  # for each directed relation, a unit vector of the kinds of things that it links
    _tables: dict[Hashable, Any] = field(default_factory=dict)

    @classmethod
    def of(
        cls, kb: KnowledgeBase, text: TextEmbeddings, embedding: NetworkScorer | None, words: Words | None = None
    ) -> GraphIndex:
        graph, entities, directed = kb.adjacency, len(kb.entities), 2 * len(kb.relations)
        # The axes of the text embeddings come in the order of their variance, so the first ones make a short vector.
        names = text.entities[:, :_CONTEXT_WIDTH]
        weights = graph.strengths * kb.degrees[graph.targets] ** -0.25
        neighbours = _matrix(weights, graph.owners[graph.groups], graph.targets, entities, entities)
        contexts = unit(neighbours @ names + _OWN_NAME * names)

        rarities = np.log1p(entities / np.maximum(np.diff(graph.relation_starts), 1))
        weights = np.log1p(np.bincount(graph.groups, graph.strengths)) * rarities[graph.relations]
        uses = _matrix(weights, graph.owners, graph.relations, entities, directed)
        usages = unit(uses @ _relation_vectors(text.relations))

        anchors = unit(uses.T @ np.hstack([names[:, :_USAGE_WIDTH], contexts[:, :_USAGE_WIDTH]]))
        roles = unit(np.hstack([anchors, anchors[np.arange(directed) ^ 1]]))
        words = words or Words.of(kb.entities)
        return cls(kb, text, embedding, words, on_grid(contexts), on_grid(usages), on_grid(roles))

    def widened(self, kb: KnowledgeBase, text: TextEmbeddings, embedding: NetworkScorer) -> GraphIndex:
        """For the same edges among more names, without reading the edges again."""
        new = np.arange(len(self.kb.entities), len(kb.entities))
        return replace(
            self,
            kb=kb,
            text=text,
            embedding=embedding,
            words=self.words.joined(Words.of(kb.entities.take(new))) if len(new) else self.words,
            contexts=np.concatenate([self.contexts, on_grid(unit(text.entities[new, :_CONTEXT_WIDTH]))]),
            usages=_padded(self.usages, len(kb.entities)),
            roles=_padded(self.roles, 2 * len(kb.relations)),
        )

    def cached(self, make: Callable[..., Table], *arguments: Hashable) -> Table:
        """`make(index, *arguments)`, worked out once for these edges."""
        key = make, *arguments
        if key not in self._tables:
            self._tables[key] = make(self, *arguments)
        return self._tables[key]

    def per_entity(self, make: Callable[[GraphIndex], np.ndarray]) -> np.ndarray:
        """A cached table with a row for each entity. Names that came after it was made have zeros."""
        return _padded(self.cached(make), len(self.kb.entities))

    @property
    def has_tuned_text(self) -> bool:
        return self.embedding is not None and self.embedding.network.config.encoder == "text"

    @property
    def vector_spaces(self) -> tuple[Floats, Floats, Floats]:
        return self.text.entities, self.contexts, self.usages

    @cached_property
    def is_concept(self) -> Bools:
        return np.bincount(self.kb.concepts, minlength=len(self.kb.entities)) > 0


def bare_ids(index: GraphIndex) -> Bools:
    """Among named terms, those known only by an id such as BFO:0000040. Nothing can be said to fit under them."""
    labels = pl.Series(index.kb.entities.labels, dtype=pl.String)
    is_bare = labels.str.contains(_BARE_ID).to_numpy()
    return is_bare & (is_bare.mean() < 0.5)


def _padded(table: Floats, rows: int) -> Floats:
    if len(table) >= rows:
        return table[:rows]
    return np.concatenate([table, np.zeros((rows - len(table), *table.shape[1:]), table.dtype)])


def _matrix(values: np.ndarray, rows: Ints, columns: Ints, *shape: int) -> csr_array:
    return csr_array((values.astype(np.float32), (rows, columns)), shape)


def _relation_vectors(text: Floats) -> Floats:
    """A vector for each directed relation: its text, and fixed noise that keeps those worded alike apart."""
    vectors = unit(np.random.default_rng(0).standard_normal((len(text), _USAGE_WIDTH), np.float32))
    worded = unit(text[:, :_USAGE_WIDTH])
    vectors[:, : worded.shape[1]] += 1.5 * worded
    return np.kron(unit(vectors), np.eye(2, dtype=np.float32))
