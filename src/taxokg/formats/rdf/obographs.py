"""OBO Graphs JSON as the OWL statements that it stands for."""

from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from taxokg.errors import InputError
from taxokg.formats.edges import report_left_out
from taxokg.formats.iris import HAS_OBO_ID, OBO_ID, OBO_IN_OWL, OBO_NAMESPACE, SUBCLASS, TYPE, expanded, iri_of
from taxokg.kb.vocabulary import local_name

_UNREAD = ("equivalentNodesSets", "domainRangeAxioms", "propertyChainAxioms")
_NOTES = "note(s) on edges, synonyms or definitions, such as their sources"
_TYPES = {"CLASS": "owl:Class", "INDIVIDUAL": "owl:NamedIndividual", "PROPERTY": "owl:ObjectProperty"}
_PROPERTY_TYPES = {"ANNOTATION": "owl:AnnotationProperty", "DATA": "owl:DatatypeProperty"}
_BUILT_IN = {
    "is_a": SUBCLASS,
    "type": TYPE,
    "subPropertyOf": "rdfs:subPropertyOf",
    "inverseOf": "owl:inverseOf",
}
_BUILT_IN |= {expanded(name): name for name in _BUILT_IN.values()} | {name: name for name in _BUILT_IN.values()}

Statement = tuple[Any, str, Any]  # nodes, with the predicate's name between them


def obographs_triples(document: Any, path: Path) -> list[Triple]:
    try:
        statements = [statement for graph in document["graphs"] for statement in _graph(graph)]
        unread = {key: sum(len(graph.get(key) or []) for graph in document["graphs"]) for key in _UNREAD}
        report_left_out(path, unread | {_NOTES: sum(map(_count_notes, document["graphs"]))})
        return [Triple(subject, _node(predicate), value) for subject, predicate, value in statements]
    except (KeyError, TypeError, AttributeError, ValueError) as error:
        problem = f"an entry has no {error}" if isinstance(error, KeyError) else "an entry has the wrong type of value"
        raise InputError(f"{path}: is not valid OBO Graphs JSON: {problem}. Mend it, or export it again.") from error


def _graph(graph: dict[str, Any]) -> Iterator[Statement]:
    if graph.get("id"):
        yield _node(graph["id"]), TYPE, _node("owl:Ontology")
        yield from _annotations(_node(graph["id"]), graph.get("meta") or {})
    nodes, edges = graph.get("nodes") or [], graph.get("edges") or []
    for entry in nodes:
        yield from _described(entry)
    individuals = {entry["id"] for entry in nodes if entry.get("type") == "INDIVIDUAL"}
    for edge in edges:
        head, relation, tail = edge["sub"], edge["pred"], edge["obj"]
        if relation in _BUILT_IN or {head, tail} <= individuals:
            yield _node(head), _BUILT_IN.get(relation, relation), _node(tail)
        else:
            yield _node(head), SUBCLASS, (restriction := BlankNode())
            yield from _some(restriction, relation, tail)
    for definition in graph.get("logicalDefinitionAxioms") or []:
        yield from _logical_definition(definition)
    # Short ids stay short.
    names = [*(entry["id"] for entry in nodes), *(edge[key] for edge in edges for key in ("sub", "pred", "obj"))]
    yield from ((_node(name), HAS_OBO_ID, Literal(name)) for name in dict.fromkeys(names) if OBO_ID.fullmatch(name))


def _count_notes(graph: dict[str, Any]) -> int:
    """The entries that say more than their statement holds."""
    entries = [*(graph.get("edges") or []), *(graph.get("logicalDefinitionAxioms") or [])]
    for node in graph.get("nodes") or []:
        meta = node.get("meta") or {}
        entries += [meta.get("definition") or {}, *(meta.get("synonyms") or []), *(meta.get("xrefs") or [])]
    return sum(any(map(entry.get, ("meta", "xrefs", "synonymType"))) for entry in entries)


def _described(entry: dict[str, Any]) -> Iterator[Statement]:
    node = _node(entry["id"])
    if kind := _PROPERTY_TYPES.get(entry.get("propertyType", "")) or _TYPES.get(entry.get("type", "")):
        yield node, TYPE, _node(kind)
    if entry.get("lbl"):
        yield node, "rdfs:label", Literal(str(entry["lbl"]))
    yield from _annotations(node, entry.get("meta") or {})


def _annotations(node: NamedNode, meta: dict[str, Any]) -> Iterator[Statement]:
    texts = [
        (OBO_NAMESPACE + "IAO_0000115", (meta.get("definition") or {}).get("val")),
        *((_synonym_property(own), own.get("val")) for own in meta.get("synonyms") or []),
        *(("rdfs:comment", comment) for comment in meta.get("comments") or []),
        *((OBO_IN_OWL + "hasDbXref", own.get("val")) for own in meta.get("xrefs") or []),
        *((own.get("pred"), own.get("val")) for own in meta.get("basicPropertyValues") or []),
    ]
    yield from ((node, predicate, Literal(str(text))) for predicate, text in texts if predicate and text)
    yield from ((node, OBO_IN_OWL + "inSubset", _node(subset)) for subset in meta.get("subsets") or [])
    if meta.get("deprecated"):
        yield node, "owl:deprecated", Literal(True)


def _synonym_property(synonym: dict[str, Any]) -> str:
    return OBO_IN_OWL + local_name(synonym.get("pred") or "hasRelatedSynonym")


def _logical_definition(definition: dict[str, Any]) -> Iterator[Statement]:
    restrictions = definition.get("restrictions") or []
    parts: list[Any] = [_node(genus) for genus in definition.get("genusIds") or []]
    for restriction in filter(None, restrictions):
        parts.append(BlankNode())
        yield from _some(parts[-1], restriction["propertyId"], restriction["fillerId"])
    # A null is a restriction that the format could not hold. Without it, the term is only under the intersection.
    link = "owl:equivalentClass" if all(restrictions) else SUBCLASS
    yield _node(definition["definedClassId"]), link, (holder := BlankNode())
    yield holder, TYPE, _node("owl:Class")
    link = "owl:intersectionOf"
    for part in parts:
        yield holder, link, (cell := BlankNode())
        yield cell, "rdf:first", part
        holder, link = cell, "rdf:rest"
    yield holder, link, _node("rdf:nil")


def _some(node: BlankNode, relation: str, tail: str) -> Iterator[Statement]:
    yield node, TYPE, _node("owl:Restriction")
    yield node, "owl:onProperty", _node(relation)
    yield node, "owl:someValuesFrom", _node(tail)


def _node(name: str) -> NamedNode:
    return NamedNode(iri_of(expanded(name)))
