"""RDF, SKOS and OWL as a knowledge base. Statements that are no edges are kept as they stand, for writing back."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from taxokg.errors import InputError
from taxokg.formats.edges import Edge, report_left_out, stated_edges
from taxokg.formats.rdf_syntax import read_triples
from taxokg.formats.rdf_text import Said, chosen_language, described, property_name
from taxokg.formats.reading import Reading, further_is_a
from taxokg.formats.text import require_short
from taxokg.formats.vocabulary import (
    BROADER,
    DIRECT,
    HAS_OBO_ID,
    NARROWER,
    SOME,
    SUBCLASS,
    TAXONOMY,
    TYPE,
    expanded,
    id_of,
    iri_of,
    label_of,
)
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.provenance import Provenance
from taxokg.kb.spellings import W3C
from taxokg.kb.vocabulary import Vocabulary, local_name

_TAXONOMY = {expanded(name): name for name in TAXONOMY}
_VOCABULARY = tuple(W3C.values())
_CLASS_TYPES = [expanded(name) for name in ("skos:Concept", "owl:Class", "rdfs:Class")]
_TERM_TYPES = {*_CLASS_TYPES, expanded("owl:NamedIndividual")}
_SKOS_TYPES = {expanded("skos:Concept"), expanded("skos:ConceptScheme")}
_RESTRICTION = [expanded(name) for name in ("owl:onProperty", "owl:someValuesFrom", TYPE)]


class _Graph:
    """The triples of one file, by subject, and what their nodes are."""

    def __init__(self, triples: list[Triple]) -> None:
        self.about: dict[Any, list[Triple]] = defaultdict(list)
        self.types: dict[Any, set[str]] = defaultdict(set)
        self.skos_nodes: set[Any] = set()
        self.mentions = Counter[Any](triple.object for triple in triples if isinstance(triple.object, BlankNode))
        self.label_nodes: dict[Any, Literal] = {}  # SKOS-XL gives each label a node
        self.obo_ids: dict[Any, str] = {}
        for triple in triples:
            subject, predicate, value = triple.subject, triple.predicate.value, triple.object
            self.about[subject].append(triple)
            if isinstance(value, Literal):
                if predicate == W3C["skosxl"] + "literalForm":
                    self.label_nodes[subject] = value
                elif predicate == HAS_OBO_ID and NamedNode(iri_of(value.value)) == subject:
                    self.obo_ids[subject] = value.value
            elif _TAXONOMY.get(predicate) == TYPE and isinstance(value, NamedNode):
                self.types[subject].add(value.value)
            elif _TAXONOMY.get(predicate) in (BROADER, NARROWER):
                self.skos_nodes |= {subject, value}
        self.skos_nodes |= {node for node, types in self.types.items() if types & _SKOS_TYPES}
        self.headers = {node for node, types in self.types.items() if expanded("owl:Ontology") in types}
        self.headers -= self.skos_nodes

    def id(self, node: Any) -> str:
        return self.obo_ids.get(node) or id_of(node.value)

    def is_term(self, node: Any) -> bool:
        """Whether a node can be an entity: it has a name, and is no part of the vocabulary or the file's header."""
        is_named = isinstance(node, NamedNode) and not node.value.startswith(_VOCABULARY)
        return is_named and node not in self.headers and node not in self.label_nodes

    def said(self, node: Any) -> list[Said]:
        pairs = ((triple.predicate.value, triple.object) for triple in self.about.get(node, []))
        values = ((property_name(predicate), self.label_nodes.get(value, value)) for predicate, value in pairs)
        return [(name, value) for name, value in values if name and isinstance(value, Literal)]

    def is_declared(self, node: Any) -> bool:
        """Whether a node is an entity even without an edge."""
        types = self.types.get(node, set())
        is_property = any(name.endswith("Property") for name in types)
        return self.is_term(node) and bool(types & _TERM_TYPES or (self.said(node) and not is_property))

    def restriction(self, node: Any) -> tuple[NamedNode, Any] | None:
        """The property and class of a blank node that says "some" of a named class, and nothing else."""
        own = self.about.get(node, []) if isinstance(node, BlankNode) else []
        values = {triple.predicate.value: triple.object for triple in own}
        relation, tail = (values.get(predicate) for predicate in _RESTRICTION[:2])
        is_plain = len(values) == len(own) and values.keys() <= {*_RESTRICTION}
        return (relation, tail) if is_plain and isinstance(relation, NamedNode) and self.is_term(tail) else None


def read_rdf(path: Path, reading: Reading) -> KnowledgeBase:
    triples, prefixes = read_triples(path, reading.get("encoding"))
    graph = _Graph(triples)
    edges, kept = _edges(triples, graph, _taxonomy_predicates(triples, prefixes, further_is_a(reading)))
    kb = stated_edges(edges)
    nodes = {graph.id(node): node for node in graph.about if isinstance(node, NamedNode)}
    declared = [name for name, node in nodes.items() if graph.is_declared(node) and name not in kb.relations.numbers]
    kb = kb.with_names(Vocabulary.of(sorted(declared)))
    if not kb.entities:
        raise InputError(f"{path}: has no terms and no statements between named things. Check that it is RDF.")

    said = {name: graph.said(nodes.get(name)) for name in (*kb.entities.ids, *kb.relations.ids[1:])}
    language = chosen_language((each for own in said.values() for each in own), reading.get("language"), path)
    texts = {name: described(name, own, language) for name, own in said.items()}
    statements: dict[str | None, list[str]] = defaultdict(list)  # by id, and under None those of no one name
    for triple in kept:
        owner = graph.id(triple.subject) if isinstance(triple.subject, NamedNode) else None
        statements[owner if owner in texts and not isinstance(triple.object, BlankNode) else None].append(f"{triple} .")

    def names(ids: tuple[str, ...]) -> Vocabulary:
        details = {name: replace(texts[name][1], rdf=tuple(statements[name])) for name in ids}
        labels = tuple(texts[name][0] for name in ids)
        require_short([*ids, *labels, *(text for own in details.values() for text in own.synonyms)], path)
        return Vocabulary(ids, labels, details)

    _report(path, kept, used=sum(count for _, _, count in texts.values()))
    types = (name for node in nodes.values() for name in _CLASS_TYPES if name in graph.types.get(node, ()))
    iris = (iri_of(name) for name in kb.entities.ids)
    namespace = _most_common(iri.removesuffix(local_name(iri)) for iri in iris)
    provenance = Provenance(
        kb.provenance.notes, prefixes, language, _most_common(types), namespace, rdf=tuple(statements[None])
    )
    return replace(kb, provenance=provenance).with_names(names(kb.entities.ids), names(kb.relations.ids[1:]))


def _taxonomy_predicates(triples: list[Triple], prefixes: dict[str, str], further: set[str]) -> dict[str, str]:
    """By IRI. --is-a may give an IRI in full, with a prefix, or by its end."""
    predicates = dict(_TAXONOMY)
    for iri in {triple.predicate.value for triple in triples}:
        short = (f"{prefix}:{iri.removeprefix(start)}" for prefix, start in (W3C | prefixes).items())
        if further & {name.casefold() for name in (iri, id_of(iri), local_name(iri), label_of(iri), *short)}:
            predicates.setdefault(iri, iri)
    return predicates


def _edges(triples: list[Triple], graph: _Graph, taxonomy: dict[str, str]) -> tuple[dict[Edge, set[str]], list[Triple]]:
    """The edges with their predicates, and the other triples."""
    edges: dict[Edge, set[str]] = defaultdict(set)
    others, restrictions = [], set()
    for triple in triples:
        subject, value, predicate = triple.subject, triple.object, taxonomy.get(triple.predicate.value)
        if not graph.is_term(subject) or (predicate == TYPE and subject in graph.skos_nodes):
            others.append(triple)
        elif predicate == SUBCLASS and (restriction := graph.restriction(value)):
            edges[graph.id(subject), graph.id(restriction[0]), graph.id(restriction[1])].add(SOME)
            if graph.mentions[value] == 1:
                restrictions.add(value)
        elif not graph.is_term(value):
            others.append(triple)
        elif predicate:
            child, parent = (value, subject) if predicate == NARROWER else (subject, value)
            edges[graph.id(child), IS_A_ID, graph.id(parent)].add(predicate)
        else:
            edges[graph.id(subject), graph.id(triple.predicate), graph.id(value)].add(DIRECT)
    return edges, [triple for triple in others if triple.subject not in restrictions]


def _report(path: Path, kept: list[Triple], used: int) -> None:
    literals = sum(isinstance(triple.object, Literal) for triple in kept)
    others = [triple for triple in kept if not isinstance(triple.object, Literal)]
    blank = sum(isinstance(triple.subject, BlankNode) or isinstance(triple.object, BlankNode) for triple in others)
    counts = {
        "literal(s)": max(literals - used, 0),
        "statement(s) with blank nodes": blank,
        "statement(s) of vocabulary, such as owl:Class": len(others) - blank,
    }
    report_left_out(path, counts, " Writing RDF puts them back.")


def _most_common(values: Iterable[str]) -> str:
    return next((value for value, _ in Counter(values).most_common(1)), "")
