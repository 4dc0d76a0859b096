"""What a knowledge base remembers of its files: confidences, and what is needed to write them again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

from taxokg.arrays import Floats, Ints
from taxokg.kb.vocabulary import Vocabulary, distinct

# Ontologies are read with their logical definitions, qualifiers and text nodes since version 2. A writer must not
# take the edges and text that version 1 never read for ones that a curator removed.
READER_VERSION = 2


@dataclass(frozen=True, eq=False)
class EdgeNotes:
    """The weight and predicate of the edges of one file.

    Notes number their own names, so they stay true however a knowledge base is cut, renumbered or joined.
    """

    entities: Vocabulary
    relations: Vocabulary
    edges: Ints
    weights: Floats  # NaN where none was given
    predicates: Ints  # positions in `predicate_names`
    predicate_names: tuple[str, ...]  # "" stands for none


@dataclass(frozen=True)
class Source:
    """A text file as it was read, unzipped but not decoded."""

    name: str
    content: bytes = field(repr=False)
    reading: Mapping[str, Any] = field(default_factory=dict)  # the keywords that `load` was given


@dataclass(frozen=True, eq=False)
class Provenance:
    notes: tuple[EdgeNotes, ...] = ()
    prefixes: Mapping[str, str] = field(default_factory=dict)
    language: str = ""  # the tag of the labels
    term_type: str = ""  # the IRI of the type that most terms have, such as skos:Concept
    namespace: str = ""  # where most terms' IRIs lie, and so where new ones go
    last_obo_id: str = ""  # the highest id with the usual prefix, after which new ones follow
    # Statements that belong to no one entity, such as OWL axioms: N-Triples lines, and an OBO header and frames.
    rdf: tuple[str, ...] = ()
    obo: tuple[str, ...] = ()
    source: Source | None = None  # the file that an export edits in place
    iris: Mapping[str, str] = field(default_factory=dict)  # by id or "prefix:", where a file's rules decide it
    reader_version: int = 1

    def merged(self, other: Provenance) -> Provenance:
        if other is self:
            return self
        return Provenance(
            self.notes + tuple(notes for notes in other.notes if notes not in self.notes),
            {**other.prefixes, **self.prefixes},
            self.language or other.language,
            self.term_type or other.term_type,
            self.namespace or other.namespace,
            _later(self.last_obo_id, other.last_obo_id),
            distinct(self.rdf + other.rdf),
            distinct(self.obo + other.obo),
            self._shared_source(other),
            {**other.iris, **self.iris},
            min((own.reader_version for own in (self, other) if own._is_of_ontology), default=READER_VERSION),
        )

    def _shared_source(self, other: Provenance) -> Source | None:
        """The file that can take in what the other one says. An ontology says more than an edit could carry over."""
        if not other._is_of_ontology or other.source == self.source:
            return self.source
        return None if self._is_of_ontology else other.source

    @property
    def _is_of_ontology(self) -> bool:
        return bool(self.namespace or self.rdf or self.obo)

    def renamed(self, entities: Mapping[str, str], relations: Mapping[str, str]) -> Provenance:
        """For a knowledge base in which some names have other ids."""

        def anew(names: Vocabulary, ids: Mapping[str, str]) -> Vocabulary:
            return replace(names, ids=tuple(ids.get(name, name) for name in names.ids))

        notes = (
            replace(own, entities=anew(own.entities, entities), relations=anew(own.relations, relations))
            for own in self.notes
        )
        return replace(self, notes=tuple(notes))

    def of_a_part(self) -> Provenance:
        """Without the statements about the whole. An OBO header stays, as it declares what the terms use."""
        # As under version 1, a logical definition stands although its edges are missing.
        return replace(self, rdf=(), obo=self.obo[:1], source=None, reader_version=1)


def _later(own: str, other: str) -> str:
    same_prefix = own.partition(":")[0] == other.partition(":")[0]
    return max(own, other, key=lambda name: (len(name), name)) if same_prefix else own or other
