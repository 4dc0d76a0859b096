"""Changes that lie over a source knowledge base, so that making one takes no time that grows with the source."""

from __future__ import annotations

from collections import defaultdict
from copy import copy
from dataclasses import replace
from typing import Self

import numpy as np

from taxokg.kb import taxonomy
from taxokg.kb.adjacency import DOWN, UP
from taxokg.kb.graph import IS_A_ID, Edge, KnowledgeBase, Link, renumbered
from taxokg.kb.provenance import EdgeNotes, Provenance
from taxokg.kb.vocabulary import NO_DETAILS, Details, Resolver, Term, Vocabulary, distinct

_FACTS = -1  # beside UP and DOWN: an entity's edges of any other relation


class EditedNames:
    """The entities or the relations of a source, with new names, new text, and names that have given way to others."""

    def __init__(self, source: Vocabulary) -> None:
        self.source = source
        self.texts: dict[str, tuple[str, Details]] = {}  # label and details, of the new and the changed
        self.successors: dict[str, str] = {}  # of the names that were merged or given another id
        self.gone: set[str] = set()  # those of them that did not stay as obsolete
        self._overrides: Vocabulary | None = None

    def copy(self) -> EditedNames:
        twin = copy(self)
        twin.texts, twin.successors, twin.gone = dict(self.texts), dict(self.successors), set(self.gone)
        return twin

    def __contains__(self, name: str) -> bool:
        return (name in self.texts or name in self.source.numbers) and name not in self.gone

    def label(self, name: str) -> str:
        return self.texts[name][0] if name in self.texts else self.source.label_of(name)

    def details(self, name: str) -> Details:
        return self.texts[name][1] if name in self.texts else self.source.details.get(name, NO_DETAILS)

    def current_id(self, name: str) -> str:
        while name in self.successors:
            name = self.successors[name]
        return name

    def put(self, name: str, label: str, details: Details) -> None:
        self.texts[name], self._overrides = (label, details), None

    def new(self) -> list[str]:
        return [name for name in self.texts if name not in self.source.numbers and name not in self.gone]

    def changed(self) -> list[str]:
        """The source's names that are gone, or have other text."""
        source = self.source
        retold = [
            name
            for name in self.texts
            if self.texts[name] != (source.label_of(name), source.details.get(name, NO_DETAILS))
        ]
        return [name for name in distinct([*retold, *self.gone]) if name in source.numbers]

    def overrides(self) -> Vocabulary:
        if self._overrides is None:
            self._overrides = self._vocabulary(list(self.texts))
        return self._overrides

    def hidden(self) -> dict[str, str]:
        return {name: self.current_id(name) for name in self.successors}

    def vocabulary(self, left_out: set[str]) -> Vocabulary:
        """The source's names in their order, then the new ones."""
        if not (self.texts or self.gone):
            return self.source
        left_out = left_out | self.gone
        return self._vocabulary([name for name in (*self.source.ids, *self.new()) if name not in left_out])

    def _vocabulary(self, ids: list[str]) -> Vocabulary:
        details = {name: own for name in ids if (own := self.details(name)) is not NO_DETAILS and own != NO_DETAILS}
        for name, own in details.items():
            if own.replaced_by in self.successors:
                details[name] = replace(own, replaced_by=self.current_id(own.replaced_by))
        return Vocabulary(tuple(ids), tuple(map(self.label, ids)), details)


class Overlay:
    """A source and its changes, read by id. A name that it lacks is its own label, and has no edges."""

    def __init__(self, source: KnowledgeBase) -> None:
        self.source, self.is_a = source, source.is_a
        self.entities, self.relations = EditedNames(source.entities), EditedNames(source.relations)
        self.added: dict[Edge, tuple[float | None, str]] = {}  # each with its confidence and predicate
        self.removed: dict[Edge, None] = {}
        self.provenance = Provenance()  # what further files said of themselves
        # By entity and UP, DOWN or _FACTS. An entry stays when its last edge goes, to show that it had one.
        self._added_at: dict[tuple[str, int], dict[Edge, None]] = defaultdict(dict)
        self._source_neighbours: dict[tuple[str, int], list[str]] = {}  # a cache that copies share
        self._forget_walks()

    def _forget_walks(self) -> None:
        self._roots: list[str] | None = None
        self._paths: dict[str, tuple[list[Term], int]] = {}  # each as the start of a list that a deep chain shares

    def copy(self) -> Self:
        twin = copy(self)
        twin.entities, twin.relations = self.entities.copy(), self.relations.copy()
        twin.added, twin.removed = dict(self.added), dict(self.removed)
        twin._added_at = defaultdict(dict, {key: dict(edges) for key, edges in self._added_at.items()})
        return twin

    def names(self, is_relation: bool) -> EditedNames:
        return self.relations if is_relation else self.entities

    @property
    def resolver(self) -> Resolver:
        return Resolver(self.source.entities, self.parents, self.entities.overrides(), self.entities.hidden())

    @property
    def relation_resolver(self) -> Resolver:
        hidden = self.relations.hidden() | {IS_A_ID: ""}
        return Resolver(self.source.relations, overrides=self.relations.overrides(), hidden=hidden, is_relation=True)

    def has_term(self, name: str, is_relation: bool = False) -> bool:
        return name in self.names(is_relation) or (is_relation and name == self.is_a)

    def current_id(self, name: str, is_relation: bool = False) -> str:
        """The id after any merges."""
        return self.names(is_relation).current_id(name)

    def term(self, entity: str) -> Term:
        return Term(entity, self.entities.label(entity))

    def details(self, entity: str) -> Details:
        return self.entities.details(entity)

    def link(self, edge: Edge) -> Link:
        head, relation, tail = edge
        return Link(self.term(head), Term(relation, self.relations.label(relation)), self.term(tail))

    def has(self, edge: Edge) -> bool:
        return edge in self.added or (edge not in self.removed and self.source.has(edge))

    def parents(self, entity: str) -> list[str]:
        return self._neighbours(entity, UP)

    def children(self, entity: str) -> list[str]:
        return self._neighbours(entity, DOWN)

    def path(self, entity: str) -> list[Term]:
        """From a root down to `entity`."""
        below: dict[str, None] = {}
        top = entity
        while top not in self._paths and top not in below and len(parents := self.parents(top)) == 1:
            below[top], top = None, parents[0]
        if top in below:  # a cycle, which has no top
            return list(map(self.term, taxonomy.path_from_root(entity, self.parents)))
        known, length = self._paths.get(top, ([], 0))
        path = known[:length] or list(map(self.term, taxonomy.path_from_root(top, self.parents)))
        path += map(self.term, reversed(below))
        for length, step in enumerate([top, *reversed(below)], len(path) - len(below)):
            self._paths.setdefault(step, (path, length))
        return list(path)

    @property
    def roots(self) -> list[str]:
        """Enough concepts to reach the whole taxonomy: those with no parent, and one of each cycle that has none."""
        if self._roots is None:
            known = [self.source.entities.ids[number] for number in self.source.concepts.tolist()]
            added = [tail for _, relation, tail in self.added if relation == self.is_a]
            concepts = [each for each in distinct(known + added) if self.children(each)]
            roots = [concept for concept in concepts if not self.parents(concept)]
            reached = taxonomy.reach(roots, self.children)
            for concept in concepts:
                if concept not in reached:
                    roots.append(self.path(concept)[0].id)
                    reached |= taxonomy.reach(roots[-1:], self.children)
            self._roots = sorted(roots, key=lambda root: self.entities.label(root).casefold())
        return self._roots

    def edges_of(self, name: str, is_relation: bool = False) -> list[Edge]:
        """The edges with an entity at either end, or those of a relation. The added ones come first."""
        source = self.source
        if is_relation:
            added = [edge for edge in self.added if edge[1] == name]
            rows = source.edges[source.edges[:, 1] == source.relation_number(name)]
        else:
            added = [edge for kind in (UP, DOWN, _FACTS) for edge in self._added_at.get((name, kind), ())]
            number = source.entities.numbers.get(name)
            rows = source.edges[:0] if number is None else source.edges_of(number)
        return [edge for edge in dict.fromkeys(added + source.edge_ids(rows)) if edge not in self.removed]

    def new_entities(self) -> list[str]:
        """Those that the source lacks. One that has lost all its edges was taken back, and is left out."""
        return [name for name in self.entities.new() if not self._has_lost_its_edges(name)]

    def keep_only_with_edges(self, *entities: str) -> None:
        """Treat new entities as if they had lost an edge: they are left out for as long as they have none."""
        for entity in entities:
            self._added_at.setdefault((entity, _FACTS), {})

    def knowledge_base(self) -> KnowledgeBase:
        """With the changes carried out. The source's names keep their order."""
        source = self.source
        if not (self.added or self.removed or self.entities.texts or self.relations.texts):
            return source
        entities = self.entities.vocabulary(left_out={*self.entities.new()} - {*self.new_entities()})
        relations = self.relations.vocabulary(left_out={*self.relations.new()} - {edge[1] for edge in self.added})
        kept = source.edges[~np.isin(source.keys(source.edges), source.keys(source.rows(self.removed)))]
        kept = renumbered(kept, entities.numbers_of(source.entities), relations.numbers_of(source.relations))
        entity, relation = entities.numbers, relations.numbers | {self.is_a: 0}
        added = np.array([(entity[h], relation[r], entity[t]) for h, r, t in self.added], np.int64).reshape(-1, 3)
        provenance = replace(source.provenance.merged(self.provenance), source=source.provenance.source)
        if any(note != (None, "") for note in self.added.values()):
            confidences = np.array([confidence for confidence, _ in self.added.values()], np.float32)
            predicates = Vocabulary.of(["", *(predicate for _, predicate in self.added.values())])
            codes = np.array([predicates.numbers[predicate] for _, predicate in self.added.values()], np.int64)
            notes = EdgeNotes(entities, relations, added, confidences, codes, predicates.ids)
            provenance = replace(provenance, notes=(*provenance.notes, notes))
        kb = KnowledgeBase(entities, relations, has_text=source.has_text, provenance=provenance)
        return kb.with_edges(np.concatenate([kept, added]))

    def _put(self, edge: Edge, note: tuple[float | None, str] = (None, "")) -> None:
        if edge in self.removed:
            del self.removed[edge]
        elif not self.has(edge):
            self.added[edge] = note
            for key in self._keys(edge):
                self._added_at[key][edge] = None

    def _drop(self, edge: Edge) -> None:
        if edge in self.added:
            del self.added[edge]
            for key in self._keys(edge):
                self._added_at[key].pop(edge, None)
        elif self.has(edge):
            self.removed[edge] = None

    def note(self, edge: Edge) -> tuple[float | None, str]:
        """The confidence and predicate of an edge."""
        if edge in self.added or not self.source.provenance.notes:
            return self.added.get(edge, (None, ""))
        [position] = self.source.positions(self.source.rows([edge]))
        confidence, (names, codes) = float(self.source.confidences[position]), self.source.predicates
        return None if np.isnan(confidence) else confidence, names[codes[position]]

    def _keys(self, edge: Edge) -> list[tuple[str, int]]:
        head, relation, tail = edge
        return [(head, UP), (tail, DOWN)] if relation == self.is_a else [(head, _FACTS), (tail, _FACTS)]

    def _has_lost_its_edges(self, entity: str) -> bool:
        added = [self._added_at[entity, kind] for kind in (UP, DOWN, _FACTS) if (entity, kind) in self._added_at]
        return bool(added) and not any(added)

    def _neighbours(self, entity: str, direction: int) -> list[str]:
        """The added ones first, where the curator will see them, and then the source's by label."""
        key, names = (entity, direction), self.source.entities
        if key not in self._source_neighbours:
            walk = taxonomy.parents if direction == UP else taxonomy.children
            numbers = walk(self.source, names.numbers[entity]) if entity in names.numbers else []
            numbers.sort(key=lambda number: names.labels[number].casefold())
            self._source_neighbours[key] = [names.ids[number] for number in numbers]
        stated = self._source_neighbours[key]
        if self.removed and direction == UP:
            stated = [parent for parent in stated if (entity, self.is_a, parent) not in self.removed]
        elif self.removed:
            stated = [child for child in stated if (child, self.is_a, entity) not in self.removed]
        added = self._added_at.get(key)
        return [edge[2 if direction == UP else 0] for edge in added] + stated if added else stated
