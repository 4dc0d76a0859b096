"""Make a review's changes within the text of a Turtle or N-Triples file."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from pyoxigraph import BlankNode, RdfFormat, Triple

from taxokg.errors import InputError
from taxokg.formats.conventions import predicates_for, with_obsolete_marks
from taxokg.formats.files import ending
from taxokg.formats.iris import TYPE, edges_with_predicates, iri_in, label_of
from taxokg.formats.rdf.graph import RDFS, RdfGraph
from taxokg.formats.rdf.revising import GraphReviser
from taxokg.formats.rdf.syntax import SYNTAXES, parsed_triples
from taxokg.formats.rdf.turtle_patch import TurtlePatch
from taxokg.formats.rdf.writing import kept_triples
from taxokg.formats.reading import further_is_a
from taxokg.formats.source import NotInPlace, source_reading
from taxokg.kb.difference import Difference, TermChange
from taxokg.kb.graph import KnowledgeBase


def edit_turtle(text: str, difference: Difference) -> str:
    source = difference.before.provenance.source
    path = Path(source.name if source else "source.ttl")
    triples, prefixes = _parsed(text, path)
    # A further file that `update` took in brings its own statements along.
    known = {*kept_triples(difference.before)}
    brought = [triple for triple in kept_triples(difference.after) if triple not in known]
    further = further_is_a(source_reading(difference.before))
    graph = RdfGraph(list(dict.fromkeys(triples + brought)), prefixes, further)
    reviser = GraphReviser(graph, difference.after)
    instances = _revise_edges(reviser, difference)
    _revise_names(reviser, difference, instances)
    added = [*(triple for triple in brought if triple not in reviser.removed), *reviser.added]
    expected = {*triples} - reviser.removed | {*added}

    patch = TurtlePatch(text, triples, prefixes, is_n_triples=SYNTAXES[ending(path)] == RdfFormat.N_TRIPLES)
    present = {*triples}
    for before, after in reviser.reworded.items():
        if before in present:
            patch.replace(before, after)
            present.add(after)
    patch.add([triple for triple in added if triple not in present], graph.is_term)
    patch.remove(sorted(present - expected, key=str))
    return _checked(patch.text(), expected, path)


def _checked(text: str, expected: set[Triple], path: Path) -> str:
    """The caller compares edges and text. This also covers the statements that we do not learn from."""
    with suppress(InputError):
        if _outline(_parsed(text, path)[0]) == _outline(expected):
            return text
    raise NotInPlace("a statement to change is written in a form that cannot be edited")


def _parsed(text: str, path: Path) -> tuple[list[Triple], dict[str, str]]:
    return parsed_triples(text.replace("\r\n", "\n").replace("\r", "\n"), SYNTAXES[ending(path)], path)


def _outline(triples: Iterable[Triple]) -> list[str]:
    """The distinct triples without the names of their blank nodes, which differ from one reading to the next."""
    return sorted(" ".join("_" if isinstance(node, BlankNode) else str(node) for node in own) for own in {*triples})


def _revise_edges(reviser: GraphReviser, difference: Difference) -> set[str]:
    """Returns the entities that a new edge gives a type."""
    wanted = dict(edges_with_predicates(difference.after))
    stated = reviser.remove_edges_not_in(wanted.keys(), reviser.graph.triples)
    missing = predicates_for([edge for edge in wanted if edge not in stated], difference)
    for edge, predicates in missing.items():
        reviser.add_edge(edge, predicates)
    return {head for (head, _, _), predicates in missing.items() if TYPE in predicates}


def _revise_names(reviser: GraphReviser, difference: Difference, instances: set[str]) -> None:
    for term in with_obsolete_marks(difference):
        if term.is_new and _is_elsewhere(term, difference.after):
            continue
        if term.is_new and term.id not in instances and not term.new.rdf:
            reviser.declare(term.id)
        if term.is_new:
            reviser.keep_short_id(term.id)
        needs_no_label = not term.is_new and not term.label_changed
        reviser.revise_text(term.id, term.label, term.new, reviser.style.labels, needs_no_label)
    for relation in difference.relations:
        needs_no_label = not relation.label_changed
        reviser.revise_text(relation.id, relation.label, relation.new, [RDFS + "label"], needs_no_label)
    dropped = {reviser.node(name) for name in difference.dropped_terms}
    for triple in reviser.graph.triples if dropped else []:
        if triple.subject in dropped or triple.object in dropped:
            reviser.remove(triple)


def _is_elsewhere(term: TermChange, kb: KnowledgeBase) -> bool:
    """An IRI in another namespace, with no text of its own, is another file's term."""
    has_text = term.label != label_of(term.id) or term.new.synonyms or term.new.definition
    return not has_text and not iri_in(kb, term.id).startswith(kb.provenance.namespace)
