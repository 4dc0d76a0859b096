"""Make a review's changes within the text of a Turtle or N-Triples file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path

from pyoxigraph import BlankNode, RdfFormat, Triple

from taxokg.errors import InputError
from taxokg.formats.conventions import most_common, with_obsolete_marks
from taxokg.formats.files import ending
from taxokg.formats.rdf.graph import RDFS, RdfGraph
from taxokg.formats.rdf.revising import GraphReviser
from taxokg.formats.rdf.syntax import SYNTAXES, parsed_triples
from taxokg.formats.rdf.turtle_patch import TurtlePatch
from taxokg.formats.rdf.writing import kept_triples
from taxokg.formats.reading import further_is_a
from taxokg.formats.source import NotInPlace, source_reading
from taxokg.formats.vocabulary import SUBCLASS, TYPE, edges_with_predicates, iri_in, label_of
from taxokg.kb.difference import Difference, TermChange
from taxokg.kb.graph import IS_A_ID, Edge, KnowledgeBase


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
    habits = _is_a_habits(difference.before)
    parents = {tail for _, relation, tail in wanted if relation == IS_A_ID}
    instances = set()
    for edge in (edge for edge in wanted if edge not in stated):
        predicates = _like_its_neighbours(edge, habits) or wanted[edge]
        if TYPE in predicates and edge[0] in parents and edge[0] not in difference.before.entities.numbers:
            predicates = [SUBCLASS]  # a new term with children is a class, even among instances
        reviser.add_edge(edge, predicates)
        if TYPE in predicates:
            instances.add(edge[0])
    return instances


def _is_a_habits(kb: KnowledgeBase) -> dict[tuple[str, str], list[tuple[str, ...]]]:
    """How the file states the is-a edges of each "child" and each "parent"."""
    habits = defaultdict(list)
    for (child, relation, parent), predicates in edges_with_predicates(kb):
        if relation == IS_A_ID:
            habits["child", child].append(tuple(predicates))
            habits["parent", parent].append(tuple(predicates))
    return habits


def _like_its_neighbours(edge: Edge, habits: Mapping[tuple[str, str], list[tuple[str, ...]]]) -> list[str]:
    """A class stays a class and an instance an instance. A new term is like its siblings."""
    child, relation, parent = edge
    known = habits.get(("child", child)) or habits.get(("parent", parent), [])
    return list(most_common(known, ())) if relation == IS_A_ID else []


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
