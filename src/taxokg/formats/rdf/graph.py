"""What the triples of an RDF file mean: which nodes are terms, which statements are edges, and which are text."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Set
from functools import cache
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from taxokg.formats.iris import (
    BROADER,
    DEFINED,
    DIRECT,
    DOWNWARD,
    HAS_OBO_ID,
    NARROWER,
    OBO_IN_OWL,
    OBO_NAMESPACE,
    SOME,
    SUBCLASS,
    TAXONOMY,
    TYPE,
    expanded,
    id_of,
    iri_of,
    label_of,
    leads_down,
)
from taxokg.formats.rdf.text import DEPRECATED, NODE_VALUES, Text, property_name
from taxokg.kb.graph import IS_A_ID, Edge
from taxokg.kb.spellings import W3C
from taxokg.kb.taxonomy import reach
from taxokg.kb.vocabulary import local_name

RDF, RDFS, OWL, SKOS = (W3C[prefix] for prefix in ("rdf", "rdfs", "owl", "skos"))
CLASS_TYPES = (SKOS + "Concept", OWL + "Class", RDFS + "Class")
_VOCABULARY = tuple(W3C.values())
_SKOS_TYPES = [NamedNode(SKOS + name) for name in ("Concept", "ConceptScheme", "Collection")]
_NO_TERM_TYPES = {OWL + "Ontology", "http://www.w3.org/2003/11/swrl#Variable"}
_RESTRICTION = {OWL + "onProperty", OWL + "someValuesFrom", RDF + "type"}

# Files use these without declaring what they are. ISO 25964 makes its six sub-properties of SKOS's two.
_THESAURUS = "http://purl.org/iso25964/skos-thes#"
_KINDS = ("Generic", "Partitive", "Instantial")
_UPWARD = ["https://w3id.org/biolink/vocab/subclass_of", *(f"{_THESAURUS}broader{kind}" for kind in _KINDS)]
_DOWNWARD = ["https://w3id.org/biolink/vocab/superclass_of", *(f"{_THESAURUS}narrower{kind}" for kind in _KINDS)]

# Said of a class or concept, these describe its entry in the file and not the thing: who wrote it, and from what.
_PROVENANCE = (
    *("http://purl.org/dc/", "http://purl.org/pav/", "http://www.w3.org/ns/prov#", "http://xmlns.com/foaf/0.1/"),
    *("http://creativecommons.org/ns#", "http://purl.org/vocab/vann/", OBO_IN_OWL, OBO_NAMESPACE + "IAO_"),
)
_PROVENANCE_NAMES = {"creator", "contributor", "publisher", "license", "source", "supersededBy"}
_FACT_NAMES = {"subject", "relation", "hasPart", "isPartOf", "requires", "isRequiredBy", "spatial", "focus"}
_NOTES = {SKOS + name for name in ("note", "changeNote", "editorialNote", "historyNote", "example")}


class RdfGraph:
    def __init__(
        self, triples: list[Triple], prefixes: Mapping[str, str] = W3C, further_is_a: Set[str] = frozenset()
    ) -> None:
        self.triples = triples
        self.about: dict[Any, list[Triple]] = defaultdict(list)
        self.by_predicate: dict[str, list[Triple]] = defaultdict(list)
        for triple in triples:
            self.about[triple.subject].append(triple)
            self.by_predicate[triple.predicate.value].append(triple)
        self.mentions = Counter[Any](triple.object for triple in triples if not isinstance(triple.object, Literal))
        self.types: dict[Any, set[str]] = defaultdict(set)
        for node, kind in self._links(RDF + "type"):
            self.types[node].add(kind.value)

        self.taxonomy = self._taxonomy_predicates()  # how an edge records each, by IRI
        skos_classes, self._skos_nodes = self._skos_classes_and_nodes()
        self._classes = self._skos_nodes | self._of_type(set(CLASS_TYPES))
        self._classes |= {node for link in self._links(RDFS + "subClassOf") for node in link}
        self.taxonomy |= {iri: iri for iri in self._named_by(further_is_a, prefixes) if iri not in self.taxonomy}

        self._headers = self._of_type(_NO_TERM_TYPES) - self._skos_nodes
        self._text_nodes = self._nodes_of_text()
        self._no_terms = self._headers | skos_classes | self._properties() | self._text_nodes.keys()
        marks = (own for iri, own in self.by_predicate.items() if property_name(iri) == DEPRECATED)
        # What the file keeps a record of, as opposed to the individuals that it states facts about.
        self._entries = self._classes | self._no_terms | {mark.subject for own in marks for mark in own}
        self._provenance_predicates = {iri for iri in self.by_predicate if self._mostly_tells_provenance(iri)}
        self._no_terms |= self._nodes_of_provenance()
        self.short_ids = self._ids_of_obo()

    def id(self, node: Any) -> str:
        return self.short_ids.get(node) or id_of(node.value)

    def is_term(self, node: Any) -> bool:
        """Whether a node can be an entity: it has a name, and is no part of the schema or the file's own record."""
        return isinstance(node, NamedNode) and not node.value.startswith(_VOCABULARY) and node not in self._no_terms

    def is_declared(self, node: Any) -> bool:
        """Whether a node is an entity even without an edge."""
        types = self.types.get(node, set())
        is_typed = node in self._skos_nodes or not types.isdisjoint([*CLASS_TYPES, OWL + "NamedIndividual"])
        is_property = any(name.endswith("Property") for name in types)
        return self.is_term(node) and (is_typed or bool(self.texts(node) and not is_property))

    def values(self, node: Any, predicate: str) -> list[Any]:
        return [triple.object for triple in self.about.get(node, []) if triple.predicate.value == predicate]

    def texts(self, node: Any) -> list[Text]:
        """The statements that label or describe a node, or mark it as obsolete."""
        found = []
        for triple in self.about.get(node, []):
            if kind := property_name(triple.predicate.value):
                holders = [triple] if isinstance(triple.object, Literal) else self._text_nodes.get(triple.object, [])
                found += [Text(kind, holder.object, triple, holder) for holder in holders]  # type: ignore[arg-type]
        return found

    def edges(self, triple: Triple) -> list[tuple[Edge, str]]:
        """The edges that a triple states or, through a class expression, implies, each with its predicate."""
        subject, iri, value = triple.subject, triple.predicate.value, triple.object
        if isinstance(value, Literal):
            return []
        if iri == OWL + "equivalentClass" and isinstance(subject, BlankNode):
            subject, value = value, subject
        if not self.is_term(subject):
            return []
        head, predicate = self.id(subject), self.taxonomy.get(iri)
        if isinstance(value, BlankNode):
            if predicate == SUBCLASS and (target := self._restriction(value, alone=True)):
                return [((head, *target), SOME)]
            return [((head, *target), DEFINED) for target in self._conjuncts(iri, value) if target != (IS_A_ID, head)]
        if not self.is_term(value) or (predicate == TYPE and subject in self._skos_nodes):
            return []
        if predicate:
            child, parent = (self.id(value), head) if leads_down(predicate) else (head, self.id(value))
            return [((child, IS_A_ID, parent), predicate)]
        if _is_schema(iri) or self._is_provenance(triple):
            return []
        return [((head, self.id(triple.predicate), self.id(value)), DIRECT)]

    def _conjuncts(self, predicate: str, expression: BlankNode) -> Iterator[tuple[str, str]]:
        """The parents and facts that follow from being, or being under, an intersection of classes."""
        if predicate not in (RDFS + "subClassOf", OWL + "equivalentClass", OWL + "intersectionOf"):
            return
        steps = (OWL + "intersectionOf", RDF + "first", RDF + "rest")

        def parts(node: Any) -> list[Any]:
            return [part for step in steps for part in self.values(node, step)] if isinstance(node, BlankNode) else []

        for node in reach([expression], parts):
            if self.is_term(node):
                yield IS_A_ID, self.id(node)
            elif target := self._restriction(node, alone=False):
                yield target

    def _restriction(self, node: Any, alone: bool) -> tuple[str, str] | None:
        """The relation and tail of a blank node that says "some" of a named class. If `alone`, it says no more."""
        own = self.about.get(node, []) if isinstance(node, BlankNode) else []
        values = {triple.predicate.value: triple.object for triple in own}
        relation, tail = values.get(OWL + "onProperty"), values.get(OWL + "someValuesFrom")
        if alone and (len(values) < len(own) or not values.keys() <= _RESTRICTION):
            return None
        return (self.id(relation), self.id(tail)) if isinstance(relation, NamedNode) and self.is_term(tail) else None

    def _links(self, predicate: str) -> list[tuple[Any, NamedNode]]:
        triples = self.by_predicate.get(predicate, [])
        return [(triple.subject, triple.object) for triple in triples if isinstance(triple.object, NamedNode)]

    def _of_type(self, types: Set[str]) -> set[Any]:
        return {node for node, own in self.types.items() if not own.isdisjoint(types)}

    def _below(self, tops: list[NamedNode], predicate: str) -> list[NamedNode]:
        """`tops`, and the file's own classes or properties under them. SKOS's own, such as broadMatch, stay out."""
        children = defaultdict(list)
        for child, parent in self._links(predicate):
            if isinstance(child, NamedNode) and not child.value.startswith(_VOCABULARY):
                children[parent].append(child)
        return list(reach(tops, lambda node: children[node]))

    def _taxonomy_predicates(self) -> dict[str, str]:
        upward, downward = (
            self._below([*map(NamedNode, tops)], RDFS + "subPropertyOf")
            for tops in ([expanded(BROADER), expanded(SUBCLASS), *_UPWARD], [expanded(NARROWER), *_DOWNWARD])
        )
        predicates = {node.value: node.value for node in upward} | {
            node.value: DOWNWARD + node.value for node in downward
        }
        return predicates | {expanded(name): name for name in TAXONOMY}

    def _named_by(self, names: Set[str], prefixes: Mapping[str, str]) -> Iterator[str]:
        """--is-a may give a predicate's IRI in full, with a prefix, or by its end."""
        for iri in self.by_predicate if names else []:
            short = (f"{prefix}:{iri.removeprefix(start)}" for prefix, start in {**W3C, **prefixes}.items())
            if names & {name.casefold() for name in (iri, id_of(iri), local_name(iri), label_of(iri), *short)}:
                yield iri

    def _skos_classes_and_nodes(self) -> tuple[set[Any], set[Any]]:
        """The kinds of concept, and the concepts. With no concept in the file, the kinds are its taxonomy."""
        classes = self._below(_SKOS_TYPES, RDFS + "subClassOf")
        nodes = self._of_type({kind.value for kind in classes})
        nodes |= {node for name in (BROADER, NARROWER) for link in self._links(expanded(name)) for node in link}
        return set(classes) - nodes if nodes else set(), nodes

    def _properties(self) -> set[Any]:
        kinds = {kind for own in self.types.values() for kind in own if kind.startswith(_VOCABULARY)}
        return self._of_type({kind for kind in kinds if kind.endswith("Property")}) - self._classes

    def _nodes_of_text(self) -> dict[Any, list[Triple]]:
        """The nodes that only stand for a label, definition or note, each with the statements that hold its text."""
        forms = self.by_predicate.get(NODE_VALUES[0], [])
        nodes: dict[Any, tuple[str, ...]] = {triple.subject: NODE_VALUES for triple in forms}
        for iri, triples in self.by_predicate.items():
            if (kind := property_name(iri)) or iri in _NOTES:
                # A person's title or a ship's name may well be an entity, which has a label of its own.
                holders = NODE_VALUES[:2] if kind in ("title", "name") else NODE_VALUES
                nodes |= {own.object: holders for own in triples if own.object in self.about}
        found = {node: self._first_literals(node, holders) for node, holders in nodes.items()}
        return {node: own for node, own in found.items() if own and node not in self._classes}

    def _first_literals(self, node: Any, predicates: tuple[str, ...]) -> list[Triple]:
        literals = [triple for triple in self.about[node] if isinstance(triple.object, Literal)]
        by_predicate = ([own for own in literals if own.predicate.value == predicate] for predicate in predicates)
        return next(filter(None, by_predicate), [])

    def _mostly_tells_provenance(self, predicate: str) -> bool:
        """A creator is provenance in a thesaurus, and a fact in a graph of books."""
        uses = self.by_predicate[predicate]
        return _tells_provenance(predicate) and 2 * sum(own.subject in self._entries for own in uses) > len(uses)

    def _is_provenance(self, triple: Triple) -> bool:
        iri = triple.predicate.value
        describes_entry = triple.subject in self._entries and (_tells_provenance(iri) or bool(property_name(iri)))
        return iri not in self.taxonomy and (describes_entry or iri in self._provenance_predicates)

    def _nodes_of_provenance(self) -> set[Any]:
        """The authors and sources that the file describes only in order to cite them."""
        citing = (own for iri, own in self.by_predicate.items() if _tells_provenance(iri))
        cited = Counter(triple.object for own in citing for triple in own if self._is_provenance(triple))

        def has_facts(node: Any) -> bool:
            links = (own.predicate.value for own in self.about.get(node, []) if self.is_term(own.object))
            return not all(_is_schema(iri) or _tells_provenance(iri) for iri in links)

        only_cited = {node for node, count in cited.items() if count == self.mentions[node]} - self._classes
        return {node for node in only_cited if not has_facts(node)}

    def _ids_of_obo(self) -> dict[Any, str]:
        """An OBO id counts if its term's IRI is made from it, or if it is also the term's notation, as we write it."""
        stated = [(own.subject, own.object) for own in self.by_predicate.get(HAS_OBO_ID, [])]
        uses = Counter(value for _, value in stated)
        return {
            node: value.value
            for node, value in stated
            if isinstance(node, NamedNode) and isinstance(value, Literal) and value.value
            if iri_of(value.value) == node.value or (uses[value] == 1 and value in self.values(node, SKOS + "notation"))
        }


def _is_schema(predicate: str) -> bool:
    return predicate.startswith((RDF, RDFS, OWL)) and predicate not in (OWL + "sameAs", RDFS + "member")


@cache
def _tells_provenance(predicate: str) -> bool:
    name = local_name(predicate)
    if predicate.startswith(("http://schema.org/", "https://schema.org/")):
        return name in _PROVENANCE_NAMES
    return predicate in _NOTES or (predicate.startswith(_PROVENANCE) and name not in _FACT_NAMES)
