"""The knowledge base, and a data set of three of them."""

from __future__ import annotations

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from taxokg.arrays import Bools, Floats, Ints
from taxokg.errors import InputError
from taxokg.kb import taxonomy as walks
from taxokg.kb.adjacency import Adjacency
from taxokg.kb.provenance import EdgeNotes, Provenance
from taxokg.kb.spellings import means_is_a
from taxokg.kb.vocabulary import Resolver, Term, Vocabulary

if TYPE_CHECKING:
    import polars as pl

# Relation 0 is the taxonomy. Its id is the one that no cell can hold, so a benchmark's own "is_a" stays a fact.
IS_A = 0
IS_A_ID = ""
IS_A_NAME = "is_a"
_TAXONOMY_ONLY = Vocabulary((IS_A_ID,), (IS_A_NAME,))

Edge = tuple[str, str, str]  # the ids of head, relation and tail, with `KnowledgeBase.is_a` for the taxonomy


@dataclass(frozen=True)
class Link:
    """An edge with its labels."""

    head: Term
    relation: Term
    tail: Term

    @property
    def edge(self) -> Edge:
        return self.head.id, self.relation.id, self.tail.id


@dataclass(frozen=True, eq=False, repr=False)
class KnowledgeBase:
    """A taxonomy and a graph of facts. `edges` holds sorted, distinct rows of (head, relation, tail) numbers."""

    entities: Vocabulary = field(default_factory=Vocabulary)
    relations: Vocabulary = _TAXONOMY_ONLY
    edges: Ints = field(default_factory=lambda: np.empty((0, 3), np.int64))
    has_text: bool = True  # False when the names are opaque ids
    provenance: Provenance = field(default_factory=Provenance)

    @classmethod
    def from_table(cls, table: pl.DataFrame) -> KnowledgeBase:
        """From the text columns head, relation and tail, where the relation `IS_A_ID` marks taxonomy edges.

        The columns `weight` and `predicate` are optional, and null for an edge that has none.
        """
        import polars as pl

        entities, ends = _numbered(pl.concat([table["head"], table["tail"]], rechunk=False))
        taxonomy = pl.Series([IS_A_ID]).cast(table["relation"].dtype)  # sorts first, as relation 0 must
        relations, links = _numbered(pl.concat([taxonomy, table["relation"]], rechunk=False))
        edges = np.stack([ends[: len(table)], links[1:], ends[len(table) :]], axis=1, dtype=np.int64)
        provenance = Provenance()
        if "weight" in table or "predicate" in table:
            none = pl.repeat(None, len(table), eager=True)
            weights = table.get_column("weight", default=none).cast(pl.Float32).to_numpy()
            names, codes = _numbered(table.get_column("predicate", default=none).cast(pl.String).fill_null(""))
            provenance = Provenance(
                (EdgeNotes(entities, relations, edges, weights, codes.astype(np.int64), names.ids),)
            )
        return cls(entities, relations.labelled({IS_A_ID: IS_A_NAME}), provenance=provenance).with_edges(edges)

    def to_table(self) -> pl.DataFrame:
        import polars as pl

        entities, relations = (pl.Series(names.ids, dtype=pl.String) for names in (self.entities, self.relations))
        heads, links, tails = self.edges.T
        return pl.DataFrame({"head": entities[heads], "relation": relations[links], "tail": entities[tails]})

    def __len__(self) -> int:
        return len(self.edges)

    def __repr__(self) -> str:
        return f"KnowledgeBase({len(self.entities)} entities, {len(self.facts)} facts, {len(self.taxonomy)} is-a edges)"

    @cached_property
    def taxonomy(self) -> Ints:
        return self.edges[self.edges[:, 1] == IS_A]

    @cached_property
    def facts(self) -> Ints:
        return self.edges[self.edges[:, 1] != IS_A]

    @cached_property
    def concepts(self) -> Ints:
        """The entities that are the parent of something."""
        return np.flatnonzero(np.bincount(self.taxonomy[:, 2]))

    @cached_property
    def obsolete(self) -> Bools:
        """For each entity, whether its file says that it is no longer to be used."""
        return np.array([details.obsolete for details in self.entities.all_details], dtype=bool)

    @cached_property
    def confidences(self) -> Floats:
        """For each edge, the highest confidence that a file gave it, or NaN."""
        given = np.full(len(self), np.nan, np.float32)
        for notes, rows, positions in self._noted():
            np.fmax.at(given, positions, notes.weights[rows])
        return given

    @cached_property
    def weights(self) -> Floats:
        """For each edge, its confidence, or 1."""
        return np.nan_to_num(self.confidences, nan=1)

    @cached_property
    def predicates(self) -> tuple[tuple[str, ...], Ints]:
        """How the files state edges: the distinct predicates, of which "" is the first, and each edge's among them."""
        names, codes = {"": 0}, np.zeros(len(self), np.int64)
        for notes, rows, positions in self._noted():
            own_codes = np.array([names.setdefault(name, len(names)) for name in notes.predicate_names], np.int64)
            unset = codes[positions] == 0
            np.maximum.at(codes, positions[unset], own_codes[notes.predicates[rows[unset]]])
        return tuple(names), codes

    def _noted(self) -> Iterator[tuple[EdgeNotes, Ints, Ints]]:
        """Each file's notes, their rows that are edges here, and the positions of those edges."""
        for notes in self.provenance.notes:
            entities, relations = self.entities.numbers_of(notes.entities), self.relations.numbers_of(notes.relations)
            edges = renumbered(notes.edges, entities, relations)
            rows = np.flatnonzero((edges >= 0).all(axis=1))
            rows = rows[self.states(edges[rows])]
            yield notes, rows, self.positions(edges[rows])

    @cached_property
    def adjacency(self) -> Adjacency:
        return Adjacency.of(self.edges, self.weights, len(self.entities), len(self.relations))

    @cached_property
    def degrees(self) -> Ints:
        return np.bincount(self.edges[:, ::2].ravel(), minlength=len(self.entities))

    @cached_property
    def in_facts(self) -> Bools:
        return self.ends_of(self.facts)

    @cached_property
    def relation_counts(self) -> Ints:
        return np.bincount(self.edges[:, 1], minlength=len(self.relations))

    @cached_property
    def keeps_is_a_as_fact(self) -> bool:
        """True for a benchmark with a relation such as `is_a` and no taxonomy: more rows of it are facts too."""
        return not len(self.taxonomy) and any(map(means_is_a, self.relations.ids))

    @cached_property
    def is_a(self) -> str:
        """The taxonomy's name in an `Edge`, unless a benchmark has taken that name for a plain relation."""
        return IS_A_ID if self.keeps_is_a_as_fact and IS_A_NAME in self.relations.numbers else IS_A_NAME

    @property
    def resolver(self) -> Resolver:
        return Resolver(self.entities, self.parent_ids)

    @property
    def relation_resolver(self) -> Resolver:
        return Resolver(self.relations, hidden={IS_A_ID: ""}, is_relation=True)

    def find_entity(self, text: str) -> int | None:
        """The number of the entity that a user means. Raises `AmbiguousNameError` if several fit."""
        found = self.resolver.find(text)
        return None if found is None else self.entities.numbers[found]

    def find_relation(self, text: str) -> int | None:
        """The number of the relation that a user means. Any usual spelling of is-a is the taxonomy."""
        if self.names_taxonomy(text):
            return IS_A
        found = self.relation_resolver.find(text)
        return None if found is None else self.relations.numbers[found]

    def names_taxonomy(self, text: str) -> bool:
        """Whether a relation's name spells is-a, and is not that of one of the facts here."""
        if not means_is_a(text):
            return False
        is_own_fact = text in self.relations.numbers or text in self.relations.labels[1:]
        return not is_own_fact or (text == IS_A_NAME and len(self.taxonomy) > 0)

    def parent_ids(self, entity: str) -> list[str]:
        number = self.entities.numbers.get(entity)
        return [] if number is None else [self.entities.ids[parent] for parent in walks.parents(self, number)]

    def edge_ids(self, rows: Ints) -> list[Edge]:
        entities, relations = self.entities.ids, self.relations.ids
        return [(entities[head], relations[link] or self.is_a, entities[tail]) for head, link, tail in rows.tolist()]

    def rows(self, edges: Collection[Edge]) -> Ints:
        """Edges as numbers, with -1 for each name that is not here."""
        entity, relation = self.entities.numbers.get, self.relation_number
        rows = [(entity(head, -1), relation(link), entity(tail, -1)) for head, link, tail in edges]
        return np.array(rows, np.int64).reshape(-1, 3)

    def relation_number(self, relation: str) -> int:
        """Of the relation of an `Edge`, or -1."""
        return IS_A if relation == self.is_a else self.relations.numbers.get(relation, -1)

    def ends_of(self, edges: Ints) -> Bools:
        """For each entity, whether one of `edges` touches it."""
        return np.bincount(edges[:, ::2].ravel(), minlength=len(self.entities)) > 0

    def keys(self, edges: Ints) -> Ints:
        """One integer an edge, in the order of `self.edges`."""
        return np.ravel_multi_index(tuple(edges.T), self._shape)

    def states(self, edges: Ints) -> Bools:
        """For each of `edges`, whether this knowledge base has it."""
        own, asked = self._own_keys, self.keys(edges)
        return np.searchsorted(own, asked, "right") > np.searchsorted(own, asked)

    def has(self, edge: Edge) -> bool:
        """As `states`, for one edge by its ids."""
        head, tail = self.entities.numbers.get(edge[0]), self.entities.numbers.get(edge[2])
        relation = self.relation_number(edge[1])
        if head is None or tail is None or relation < 0:
            return False
        key = (head * len(self.relations) + relation) * len(self.entities) + tail
        position = self._own_keys.searchsorted(key)
        return bool(position < len(self) and self._own_keys[position] == key)

    def positions(self, edges: Ints) -> Ints:
        """Where each of `edges`, which it must have, lies in `self.edges`."""
        return np.searchsorted(self._own_keys, self.keys(edges))

    def edges_of(self, entity: int) -> Ints:
        """The edges with `entity` at either end."""
        adjacency = self.adjacency
        return adjacency.edges(np.arange(*adjacency.bounds[adjacency.starts[entity : entity + 2]]))

    @cached_property
    def _own_keys(self) -> Ints:
        return self.keys(self.edges)

    @property
    def _shape(self) -> tuple[int, int, int]:
        entities = max(len(self.entities), 1)
        if entities**2 * len(self.relations) >= 2**63:
            counts = f"{entities:,} entities and {len(self.relations):,} relations"
            raise InputError(
                f"{counts} are too many: entities x entities x relations must be below 2^63. Drop rare ones."
            )
        return entities, len(self.relations), entities

    def with_edges(self, edges: Ints) -> KnowledgeBase:
        """The same names with other edges."""
        keys = self.keys(edges)
        keys.sort()
        is_first = np.ones(len(keys), bool)
        is_first[1:] = keys[1:] != keys[:-1]
        # Divided in place: with millions of edges, fresh memory costs more than the arithmetic.
        keys, rows = keys[is_first], np.empty((np.count_nonzero(is_first), 3), np.int64)
        np.divmod(keys, self._shape[2], out=(keys, rows[:, 2]))
        np.divmod(keys, self._shape[1], out=(rows[:, 0], rows[:, 1]))
        rows.flags.writeable = False
        return replace(self, edges=rows)

    def with_names(self, entities: Vocabulary, relations: Vocabulary = _TAXONOMY_ONLY) -> KnowledgeBase:
        """The same edges, with further names or further text for its own."""
        return replace(self, entities=self.entities.joined(entities)[0], relations=self.relations.joined(relations)[0])

    def extended(self, entities: Vocabulary, relations: Vocabulary) -> KnowledgeBase:
        """With names that start with its own. What is known of the edges carries over, so none is read again."""
        wider = replace(self, entities=entities, relations=relations)
        more = len(entities) - len(self.entities), len(relations) - len(self.relations)
        vars(wider).update(
            {name: getattr(self, name) for name in ("taxonomy", "facts", "concepts")},
            **{name: np.pad(getattr(self, name), (0, more[0])) for name in ("degrees", "in_facts", "obsolete")},
            relation_counts=np.pad(self.relation_counts, (0, more[1])),
            adjacency=self.adjacency.widened(len(entities), len(relations)),
        )
        return wider

    def only(self, edges: Ints) -> KnowledgeBase:
        """Some edges, with just the names that they use."""
        entities, ends = np.unique(edges[:, ::2].ravel(), return_inverse=True)
        relations, links = np.unique(np.append(edges[:, 1], IS_A), return_inverse=True)
        names = self.entities.take(entities), self.relations.take(relations)
        part = KnowledgeBase(*names, has_text=self.has_text, provenance=self.provenance.of_a_part())
        return part.with_edges(np.stack([ends[::2], links[:-1], ends[1::2]], axis=1))

    def without_entities(self, numbers: Ints) -> KnowledgeBase:
        """Without some entities that have no edges."""
        entities = self.entities.take(np.setdiff1d(np.arange(len(self.entities)), numbers))
        edges = renumbered(self.edges, entities.numbers_of(self.entities), np.arange(len(self.relations)))
        return replace(self, entities=entities).with_edges(edges)

    def locate(self, other: KnowledgeBase) -> tuple[KnowledgeBase, Ints]:
        """This knowledge base with the new names of `other` appended, and the edges of `other` in those numbers."""
        entities, entity_numbers = self.entities.joined(other.entities)
        relations, relation_numbers = self.relations.joined(other.relations)
        widened = replace(
            self, entities=entities, relations=relations, provenance=self.provenance.merged(other.provenance)
        )
        return widened, renumbered(other.edges, entity_numbers, relation_numbers)

    def union(self, other: KnowledgeBase) -> KnowledgeBase:
        """The names and edges of both. Numbers in this one keep their meaning."""
        if not other.entities:
            return self
        if not self.entities:
            return other
        widened, edges = self.locate(other)
        both = widened.with_edges(np.concatenate([self.edges, edges]))
        return replace(both, has_text=self.has_text or other.has_text)


def _numbered(column: pl.Series) -> tuple[Vocabulary, NDArray[np.int32]]:
    """The distinct texts of a text or categorical column in rising order, and each row's number among them."""
    import polars as pl

    coded = column.cast(pl.Categorical(pl.Categories.random())) if column.dtype == pl.String else column
    codes = coded.to_physical().to_numpy()
    row_of_code = np.full(int(codes.max(initial=0)) + 1, -1, np.int32)
    row_of_code[codes] = np.arange(len(codes), dtype=np.int32)
    present = np.flatnonzero(row_of_code >= 0)
    texts = coded.gather(row_of_code[present]).cast(pl.String)
    order = texts.arg_sort().to_numpy()
    numbers = np.zeros(len(row_of_code), np.int32)
    numbers[present[order]] = np.arange(len(present))
    ids = tuple(texts.gather(order).to_list())
    return Vocabulary(ids, ids), numbers[codes]


def renumbered(edges: Ints, entities: Ints, relations: Ints) -> Ints:
    """`edges` with each entity and relation replaced by its entry in these arrays."""
    heads, links, tails = edges.T
    return np.stack([entities[heads], relations[links], entities[tails]], axis=1)


@dataclass(frozen=True)
class Dataset:
    """Training, validation and test edges. Each part numbers its own names, so none leaks into another."""

    train: KnowledgeBase = field(default_factory=KnowledgeBase)
    valid: KnowledgeBase = field(default_factory=KnowledgeBase)
    test: KnowledgeBase = field(default_factory=KnowledgeBase)

    @property
    def parts(self) -> dict[str, KnowledgeBase]:
        return {"train": self.train, "valid": self.valid, "test": self.test}

    def whole(self) -> KnowledgeBase:
        return self.train.union(self.valid).union(self.test)
