"""A knowledge base as Turtle or N-Triples."""

import hashlib
import re
from collections.abc import Iterator
from pathlib import Path

import numpy as np
from pyoxigraph import BlankNode, Literal, NamedNode, RdfFormat, Triple, parse, serialize

from taxokg.errors import InputError
from taxokg.formats.text import tidied_text
from taxokg.formats.vocabulary import (
    BROADER,
    DIRECT,
    HAS_OBO_ID,
    NARROWER,
    OBO_ID,
    OWN_NAMESPACE,
    SOME,
    SUBCLASS,
    TYPE,
    edges_with_predicates,
    expanded,
    iri_of,
    is_iri,
    label_of,
    usual_predicates,
)
from taxokg.kb.graph import IS_A, IS_A_ID, KnowledgeBase
from taxokg.kb.spellings import W3C
from taxokg.kb.vocabulary import NO_DETAILS, Details, Vocabulary


def rdf_bytes(kb: KnowledgeBase, syntax: RdfFormat, path: Path) -> bytes:
    entities = [NamedNode(_entity_iri(name, kb)) for name in kb.entities.ids]
    relations = [NamedNode(iri_of(name)) for name in kb.relations.ids]
    stated_by_skos = {BROADER, NARROWER} & {*usual_predicates(kb).get(IS_A_ID, "").split()}
    term_type = kb.provenance.term_type or expanded("skos:Concept" if stated_by_skos else "owl:Class")
    label = _node("skos:prefLabel" if term_type == expanded("skos:Concept") else "rdfs:label")
    try:
        edges = list(_edge_triples(kb, entities, relations))
    except ValueError as error:
        raise InputError(f"{path}: an edge is stated as something that is no IRI ({error}). Mend it.") from error
    # A relation needs no label that repeats its id, and one could land on an entity of the same id.
    described = [
        number
        for number, name in enumerate(kb.relations.ids)
        if number != IS_A
        and (name in kb.relations.details or name != kb.relations.labels[number] or OBO_ID.fullmatch(name))
    ]
    predicates = [relations[number] for number in described]
    triples = [
        *(Triple(entities[number], _node(TYPE), NamedNode(term_type)) for number in _untyped(kb, entities, edges)),
        *_text_triples(kb.entities, entities, label, kb.provenance.language),
        *_text_triples(kb.relations.take(np.array(described)), predicates, _node("rdfs:label"), ""),
        *_parsed(kb.provenance.rdf),
        *edges,
    ]
    # Turtle writes a subject once for the statements that follow each other.
    ordered = sorted(dict.fromkeys(triples), key=lambda own: (str(own.subject), own.predicate != _node(TYPE)))
    prefixes = {prefix: iri for prefix, iri in (W3C | dict(kb.provenance.prefixes)).items() if is_iri(iri)}
    return serialize(ordered, format=syntax, prefixes=prefixes) or b""


def _node(name: str) -> NamedNode:
    return NamedNode(expanded(name))


def _entity_iri(name: str, kb: KnowledgeBase) -> str:
    """A term that is new to an RDF source joins its namespace. The digest keeps it from taking another term's IRI."""
    iri, namespace = iri_of(name), kb.provenance.namespace
    was_in_rdf = kb.entities.details.get(name, NO_DETAILS).rdf
    if not iri.startswith(OWN_NAMESPACE) or namespace in ("", OWN_NAMESPACE) or was_in_rdf:
        return iri
    words = re.findall("[a-z0-9]+", name.lower())[:8]
    return namespace + "-".join([*words, hashlib.sha256(name.encode()).hexdigest()[:8]])


def _edge_triples(kb: KnowledgeBase, entities: list[NamedNode], relations: list[NamedNode]) -> Iterator[Triple]:
    for number, (head, relation, tail, predicates) in enumerate(edges_with_predicates(kb)):
        subject, value = entities[head], entities[tail]
        for predicate in predicates:
            if relation == IS_A:
                ends = (value, subject) if predicate == NARROWER else (subject, value)
                yield Triple(ends[0], _node(SUBCLASS if predicate in (DIRECT, SOME) else predicate), ends[1])
            elif predicate == SOME:
                restriction = BlankNode(f"some{number}")
                yield Triple(subject, _node(SUBCLASS), restriction)
                yield Triple(restriction, _node(TYPE), _node("owl:Restriction"))
                yield Triple(restriction, _node("owl:onProperty"), relations[relation])
                yield Triple(restriction, _node("owl:someValuesFrom"), value)
            else:
                yield Triple(subject, relations[relation], value)


def _untyped(kb: KnowledgeBase, entities: list[NamedNode], edges: list[Triple]) -> Iterator[int]:
    """The entities to declare as classes or concepts. An RDF source's own terms keep the types that it gave them."""
    instances = {triple.subject for triple in edges if triple.predicate == _node(TYPE)}
    in_facts_only = (kb.degrees > 0) & ~kb.ends_of(kb.taxonomy)
    for number, (name, details) in enumerate(zip(kb.entities.ids, kb.entities.all_details, strict=True)):
        from_rdf = details.rdf or (kb.provenance.namespace and is_iri(name))
        if not from_rdf and entities[number] not in instances and (details.obo or not in_facts_only[number]):
            yield number


def _text_triples(names: Vocabulary, nodes: list[NamedNode], label: NamedNode, language: str) -> Iterator[Triple]:
    """The statements kept from an RDF source, then whatever text they do not already give."""
    for name, node, own_label, details in zip(names.ids, nodes, names.labels, names.all_details, strict=True):
        kept = _parsed(details.rdf)
        yield from kept
        values = [triple.object for triple in kept if isinstance(triple.object, Literal)]
        given = {tidied_text(value.value) for value in values}
        # Reading derives these labels from the id again.
        if is_iri(name) or OBO_ID.fullmatch(name):
            given |= {own_label} & {label_of(name), name if "://" in name else ""}
        for predicate, text in _texts(own_label, details, label):
            if text and text not in given:
                yield Triple(node, predicate, Literal(text, language=language or None))
        if details.obsolete and not any(triple.predicate.value.endswith("deprecated") for triple in kept):
            yield Triple(node, _node("owl:deprecated"), Literal(True))
        if OBO_ID.fullmatch(name):
            yield Triple(node, NamedNode(HAS_OBO_ID), Literal(name))


def _texts(label: str, details: Details, label_predicate: NamedNode) -> Iterator[tuple[NamedNode, str]]:
    yield label_predicate, label
    for synonym in details.synonyms:
        yield _node("skos:altLabel"), synonym
    yield _node("skos:definition"), details.definition


def _parsed(lines: tuple[str, ...]) -> list[Triple]:
    return [quad.triple for quad in parse("\n".join(lines), RdfFormat.N_TRIPLES)] if lines else []
