"""RDF, SKOS and OWL as a knowledge base. Statements that are no edges are kept as they stand, for writing back."""

from collections import Counter, defaultdict
from dataclasses import replace
from pathlib import Path

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from taxokg.errors import InputError
from taxokg.formats.conventions import most_common
from taxokg.formats.edges import report_left_out, stated_edges
from taxokg.formats.iris import DEFINED, OBO_IN_OWL, SOME, iri_of, last_obo_id, obo_id_of
from taxokg.formats.rdf.graph import CLASS_TYPES, RdfGraph
from taxokg.formats.rdf.text import chosen_language, described, replacements
from taxokg.formats.reading import Reading, further_is_a
from taxokg.formats.text import require_short
from taxokg.kb.graph import Edge, KnowledgeBase
from taxokg.kb.provenance import READER_VERSION, Provenance
from taxokg.kb.vocabulary import Vocabulary, local_name


def read_rdf(triples: list[Triple], prefixes: dict[str, str], path: Path, reading: Reading) -> KnowledgeBase:
    graph = RdfGraph(triples, prefixes, further_is_a(reading))
    edges, kept = _edges(graph)
    kb = stated_edges(edges)
    nodes = {graph.id(node): node for node in graph.about if isinstance(node, NamedNode)}
    declared = [name for name, node in nodes.items() if graph.is_declared(node) and name not in kb.relations.numbers]
    kb = kb.with_names(Vocabulary.of(sorted(declared)))
    if not kb.entities:
        raise InputError(f"{path}: has no terms and no statements between named things. Check that it is RDF.")

    texts = {name: graph.texts(nodes.get(name)) for name in (*kb.entities.ids, *kb.relations.ids[1:])}
    language = chosen_language((text for own in texts.values() for text in own), reading.get("language"), path)
    descriptions = {name: described(name, own, language) for name, own in texts.items()}
    statements: dict[str | None, list[str]] = defaultdict(list)  # by id, and under None those of no one name
    for triple in kept:
        owner = graph.id(triple.subject) if isinstance(triple.subject, NamedNode) else None
        statements[owner if owner in texts and not isinstance(triple.object, BlankNode) else None].append(f"{triple} .")

    def names(ids: tuple[str, ...]) -> Vocabulary:
        labels, details = tuple(descriptions[name][0] for name in ids), {}
        for name in ids:
            own = descriptions[name][1]
            replaced_by = _replacement(graph, nodes[name]) if own.obsolete else ""
            details[name] = replace(own, rdf=tuple(statements[name]), replaced_by=replaced_by)
        require_short([*ids, *labels, *(text for own in details.values() for text in own.synonyms)], path)
        return Vocabulary(ids, labels, details)

    _report(path, kept, used=sum(count for _, _, count in descriptions.values()))
    provenance = replace(
        _term_conventions(graph, nodes, kb.entities.ids),
        notes=kb.provenance.notes,
        prefixes=prefixes,
        language=language,
        rdf=tuple(statements[None]),
    )
    return replace(kb, provenance=provenance).with_names(names(kb.entities.ids), names(kb.relations.ids[1:]))


def _edges(graph: RdfGraph) -> tuple[dict[Edge, set[str]], list[Triple]]:
    """The edges with their predicates, and the triples that those would not bring back."""
    edges: dict[Edge, set[str]] = defaultdict(set)
    others, restrictions = [], set()
    for triple in graph.triples:
        predicate = DEFINED
        for edge, predicate in graph.edges(triple):
            edges[edge].add(predicate)
        if predicate == DEFINED:
            others.append(triple)
        elif predicate == SOME and graph.mentions[triple.object] == 1:
            restrictions.add(triple.object)
    kept = [triple for triple in others if triple.subject not in restrictions]
    return {edge: own - {DEFINED} or own for edge, own in edges.items()}, kept


def _replacement(graph: RdfGraph, node: NamedNode) -> str:
    """OWL editions of OBO files give it as an IRI, or as the text of an id."""
    for triple in replacements(graph.about[node]):
        value = triple.object
        if isinstance(value, NamedNode | Literal) and value.value:
            return graph.id(value if isinstance(value, NamedNode) else NamedNode(iri_of(value.value)))
    return ""


def _term_conventions(graph: RdfGraph, nodes: dict[str, NamedNode], terms: tuple[str, ...]) -> Provenance:
    """How the file names and types its terms."""
    types = (name for node in nodes.values() for name in CLASS_TYPES if name in graph.types.get(node, ()))
    iris = [nodes[name].value if name in nodes else iri_of(name) for name in terms]
    # A thesaurus may point to more outside terms than it has of its own.
    own_iris = [nodes[name].value for name in terms if name in nodes and graph.is_declared(nodes[name])] or iris
    former = [own.object for own in graph.by_predicate.get(OBO_IN_OWL + "hasAlternativeId", [])]
    irregular = {name: node.value for name, node in nodes.items() if name != node.value != iri_of(name)}
    return Provenance(
        term_type=most_common(types, ""),
        namespace=most_common((iri.removesuffix(local_name(iri)) for iri in own_iris), ""),
        last_obo_id=last_obo_id(
            [*map(obo_id_of, own_iris), *(own.value for own in former if isinstance(own, Literal))]
        ),
        iris={name: iri_of(name) for name in terms if ":" not in name} | irregular,
        reader_version=READER_VERSION,
    )


def _report(path: Path, kept: list[Triple], used: int) -> None:
    counts = Counter[str]({"literal(s)": -used})
    for triple in kept:
        if isinstance(triple.object, Literal):
            counts["literal(s)"] += 1
        elif isinstance(triple.subject, BlankNode) or isinstance(triple.object, BlankNode):
            counts["statement(s) with blank nodes"] += 1
        else:
            counts["statement(s) of vocabulary, schema or provenance, such as owl:Class"] += 1
    report_left_out(path, +counts, " Writing RDF puts them back.")
