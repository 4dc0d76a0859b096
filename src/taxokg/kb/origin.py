"""What a knowledge base remembers of its files: confidences, and what is needed to write them again."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from taxokg.kb.names import Floats, Ints, Names, distinct


@dataclass(frozen=True, eq=False)
class EdgeNotes:
    """The weight and predicate of the edges of one file.

    Notes number their own names, so they stay true however a knowledge base is cut, renumbered or joined.
    """

    entities: Names
    relations: Names
    edges: Ints
    weights: Floats  # NaN where none was given
    predicates: Ints  # positions in `predicate_names`
    predicate_names: tuple[str, ...]  # "" stands for none


@dataclass(frozen=True, eq=False)
class Origin:
    notes: tuple[EdgeNotes, ...] = ()
    prefixes: Mapping[str, str] = field(default_factory=dict)
    language: str = ""  # the tag of the labels
    term_type: str = ""  # the IRI of the type that most terms have, such as skos:Concept
    # Statements that belong to no one entity, such as a header or OWL axioms: N-Triples lines, and OBO frames.
    rdf: tuple[str, ...] = ()
    obo: tuple[str, ...] = ()

    def merged(self, other: Origin) -> Origin:
        if other is self:
            return self
        return Origin(
            self.notes + tuple(notes for notes in other.notes if notes not in self.notes),
            {**other.prefixes, **self.prefixes},
            self.language or other.language,
            self.term_type or other.term_type,
            distinct(self.rdf + other.rdf),
            self.obo or other.obo,
        )

    def of_a_part(self) -> Origin:
        """Without the statements about the whole."""
        return replace(self, rdf=(), obo=())
