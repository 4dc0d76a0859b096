"""A knowledge base looked up by ids, which is how decisions and the page speak of it."""

from collections import defaultdict
from collections.abc import Collection
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import polars as pl

from taxokg.arrays import Ints
from taxokg.errors import InputError
from taxokg.formats.text import tidied_name
from taxokg.kb.graph import IS_A, IS_A_ID, IS_A_NAME, KnowledgeBase, means_is_a
from taxokg.kb.vocabulary import NO_DETAILS, Details, Vocabulary
from taxokg.review.store import Edge


@dataclass(frozen=True)
class Term:
    id: str
    label: str


@dataclass(frozen=True)
class Link:
    """An edge with its labels."""

    head: Term
    relation: Term
    tail: Term

    @property
    def edge(self) -> Edge:
        return self.head.id, self.relation.id, self.tail.id


class Index:
    """Made once for a model. A name that the knowledge base lacks is its own id and label, and has no edges."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        # The taxonomy's name in an Edge, unless a benchmark has taken that name for a plain relation.
        self.is_a = IS_A_ID if kb.keeps_is_a_as_fact and IS_A_NAME in kb.relations.numbers else IS_A_NAME

    def term(self, entity: str) -> Term:
        return _term(self.kb.entities, entity)

    def link(self, edge: Edge) -> Link:
        head, relation, tail = edge
        return Link(self.term(head), _term(self.kb.relations, relation), self.term(tail))

    def details(self, entity: str) -> Details:
        return self.kb.entities.details.get(entity, NO_DETAILS)

    def entity_id(self, text: str) -> str:
        """The id that a user means by an id or a label."""
        return _id(self.kb.entities, text)

    def relation_id(self, text: str) -> str:
        return self.is_a if self.is_a and means_is_a(text) else _id(self.kb.relations, text)

    def edge_ids(self, edge: Edge) -> Edge:
        return self.entity_id(edge[0]), self.relation_id(edge[1]), self.entity_id(edge[2])

    def current_id(self, stored: str) -> str:
        """Today's id of an entity that was named earlier. A term accepted by name may since have been given an id."""
        try:
            return self.entity_id(stored)
        except InputError:  # the name now fits several entities, so it stays a term of its own
            return stored

    def current_ids(self, stored: Edge) -> Edge:
        head, relation, tail = stored
        with suppress(InputError):
            relation = self.relation_id(relation)
        return self.current_id(head), relation, self.current_id(tail)

    def relation_number(self, relation: str) -> int:
        """-1 for a new relation."""
        return IS_A if relation == self.is_a else self.kb.relations.numbers.get(relation, -1)

    def edges(self, rows: Ints) -> list[Edge]:
        entities, relations = self.kb.entities.ids, self.kb.relations.ids
        return [(entities[head], relations[link] or self.is_a, entities[tail]) for head, link, tail in rows.tolist()]

    def rows(self, edges: Collection[Edge]) -> Ints:
        """Edges as numbers, with -1 for each new name."""
        numbers = self.kb.entities.numbers
        rows = [
            (numbers.get(head, -1), self.relation_number(link), numbers.get(tail, -1)) for head, link, tail in edges
        ]
        return np.array(rows, np.int64).reshape(-1, 3)

    def stated(self, edges: Collection[Edge]) -> dict[Edge, bool]:
        """For each of `edges`, whether the knowledge base has it."""
        rows = self.rows(edges)
        stated = rows.min(axis=1, initial=0) >= 0
        stated[stated] = self.kb.states(rows[stated])
        return dict(zip(edges, stated.tolist(), strict=True))

    def touching(self, entity: str) -> Ints:
        """The rows with `entity` at either end."""
        number, edges = self.kb.entities.numbers.get(entity, -1), self.kb.edges
        return edges[(edges[:, 0] == number) | (edges[:, 2] == number)]

    @cached_property
    def parents(self) -> dict[str, list[str]]:
        return self._grouped(self.kb.taxonomy[:, [0, 2]])

    @cached_property
    def children(self) -> dict[str, list[str]]:
        return self._grouped(self.kb.taxonomy[:, [2, 0]])

    @cached_property
    def texts(self) -> pl.DataFrame:
        """Every label and synonym in lower case, with its entity's id."""
        names = self.kb.entities
        synonyms = [(entity, text) for entity, details in names.details.items() for text in details.synonyms]
        rows = [*zip(names.ids, names.labels, strict=True), *synonyms]
        table = pl.DataFrame(rows, schema={"id": pl.String, "text": pl.String}, orient="row")
        return table.with_columns(pl.col("text").str.to_lowercase())

    def _grouped(self, pairs: Ints) -> dict[str, list[str]]:
        """For each first entity of a pair, the second ones in the order of their labels."""
        ids, labels, groups = self.kb.entities.ids, self.kb.entities.labels, defaultdict(list)
        for key, member in sorted(pairs.tolist(), key=lambda pair: labels[pair[1]].casefold()):
            groups[ids[key]].append(ids[member])
        return dict(groups)


def _term(names: Vocabulary, name: str) -> Term:
    return Term(name, names.labels[names.numbers[name]] if name in names.numbers else name)


def _id(names: Vocabulary, text: str) -> str:
    if text and text in names.numbers:
        return text
    text = tidied_name(text)
    number = names.find(text)
    return text if number is None else names.ids[number] or IS_A_NAME
