"""A knowledge base as a new Turtle or N-Triples file."""

from pathlib import Path

from pyoxigraph import RdfFormat, Triple, parse, serialize

from taxokg.errors import InputError
from taxokg.formats.iris import (
    DEFINED,
    OBO_ID,
    TYPE,
    edges_stated_as,
    edges_with_predicates,
    is_iri,
    label_of,
)
from taxokg.formats.rdf.graph import RDF, RDFS, RdfGraph
from taxokg.formats.rdf.revising import GraphReviser
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.spellings import W3C


def rdf_bytes(kb: KnowledgeBase, syntax: RdfFormat, path: Path) -> bytes:
    """The statements kept from RDF sources, brought up to date, and the edges."""
    kept = kept_triples(kb)
    reviser = GraphReviser(RdfGraph(kept), kb)
    try:
        instances = _add_edges(reviser)
    except ValueError as error:
        raise InputError(f"{path}: an edge is stated as something that is no IRI ({error}). Mend it.") from error
    new_terms = _new_terms(kb)
    _describe_terms(reviser, new_terms, instances)
    _describe_relations(reviser)

    triples = dict.fromkeys([*(triple for triple in kept if triple not in reviser.removed), *reviser.added])
    # Turtle writes a subject once for the statements that follow each other.
    ordered = sorted(triples, key=lambda own: (str(own.subject), own.predicate.value != RDF + "type"))
    prefixes = {prefix: iri for prefix, iri in (W3C | dict(kb.provenance.prefixes)).items() if is_iri(iri)}
    return serialize(ordered, format=syntax, prefixes=prefixes) or b""


def kept_triples(kb: KnowledgeBase) -> list[Triple]:
    holders = [*kb.entities.details.values(), *kb.relations.details.values(), kb.provenance]
    lines = "\n".join(dict.fromkeys(line for own in holders for line in own.rdf))  # type: ignore[attr-defined]
    return [quad.triple for quad in parse(lines, RdfFormat.N_TRIPLES)]


def _add_edges(reviser: GraphReviser) -> set[str]:
    """Returns the entities that an edge gives a type."""
    kb, graph = reviser.kb, reviser.graph
    edges = dict(edges_with_predicates(kb))
    # The kept statements name things by the ids of their own file, which a twin file may have replaced.
    names = {*kb.entities.ids, *kb.relations.ids[1:]}
    graph.short_ids |= {reviser.node(name): name for name in names}
    definitions = [triple for triple in graph.triples if any(how == DEFINED for _, how in graph.edges(triple))]
    implied = reviser.remove_edges_not_in(edges.keys(), definitions).keys() & edges_stated_as(kb, DEFINED)
    for edge, predicates in edges.items():
        if edge not in implied:
            reviser.add_edge(edge, predicates)
    return {head for (head, relation, _), predicates in edges.items() if relation == IS_A_ID and TYPE in predicates}


def _new_terms(kb: KnowledgeBase) -> set[str]:
    """The entities that no RDF source has. An IRI elsewhere that has no text of its own is another file's term."""
    _, codes = kb.predicates
    in_source = kb.ends_of(kb.edges[codes > 0])
    new = set()
    for number, (name, details) in enumerate(zip(kb.entities.ids, kb.entities.all_details, strict=True)):
        is_bare = kb.entities.labels[number] in (name, label_of(name))
        is_elsewhere = not name.startswith(kb.provenance.namespace)
        is_known = kb.provenance.namespace and is_iri(name) and is_bare and (in_source[number] or is_elsewhere)
        if not details.rdf and (details.obo or not is_known):
            new.add(name)
    return new


def _describe_terms(reviser: GraphReviser, new_terms: set[str], instances: set[str]) -> None:
    kb = reviser.kb
    in_facts_only = (kb.degrees > 0) & ~kb.ends_of(kb.taxonomy)
    for number, (name, details) in enumerate(zip(kb.entities.ids, kb.entities.all_details, strict=True)):
        label = kb.entities.labels[number]
        if name in new_terms and name not in instances and (details.obo or not in_facts_only[number]):
            reviser.declare(name)
        joins_source = name in new_terms and bool(kb.provenance.namespace) and label != name
        reviser.revise_text(
            name, label, details, reviser.style.labels, _is_derived(kb, name, label) and not joins_source
        )
        reviser.keep_short_id(name)


def _describe_relations(reviser: GraphReviser) -> None:
    relations = reviser.kb.relations
    for name, label, details in list(zip(relations.ids, relations.labels, relations.all_details, strict=True))[1:]:
        # A relation needs no label that repeats its id, and one could land on an entity of the same id.
        if name in relations.details or name != label:
            reviser.revise_text(name, label, details, [RDFS + "label"], _is_derived(reviser.kb, name, label))
        reviser.keep_short_id(name)


def _is_derived(kb: KnowledgeBase, name: str, label: str) -> bool:
    """Whether a label only repeats an IRI, its end or an OBO id."""
    if OBO_ID.fullmatch(name) or name in kb.provenance.iris or "://" in name:
        return label in (name, label_of(name))
    return is_iri(name) and label == label_of(name)
