"""The triples to remove from an RDF graph and to add to it, so that it says what a knowledge base says."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Set
from functools import cached_property
from itertools import count
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from taxokg.formats.conventions import most_common, warn_of_lost_definition
from taxokg.formats.iris import (
    BROADER,
    DEFINED,
    HAS_OBO_ID,
    NARROWER,
    OBO_ID,
    OBO_IN_OWL,
    OBO_NAMESPACE,
    SOME,
    SUBCLASS,
    TYPE,
    expanded,
    iri_in,
    iri_of,
    stated_link,
    usual_predicates,
)
from taxokg.formats.rdf import text as kinds
from taxokg.formats.rdf.graph import OWL, RDF, RDFS, SKOS, RdfGraph
from taxokg.formats.rdf.text import Text, described, replacements
from taxokg.kb.graph import IS_A_ID, Edge, KnowledgeBase
from taxokg.kb.provenance import READER_VERSION
from taxokg.kb.spellings import W3C
from taxokg.kb.vocabulary import Details

_XL = W3C["skosxl"]
_ANNOTATED = [OWL + "annotatedSource", OWL + "annotatedProperty", OWL + "annotatedTarget"]


class RdfStyle:
    """The types and properties that a file gives most of its terms, or else the usual ones of SKOS or OWL."""

    def __init__(self, graph: RdfGraph, kb: KnowledgeBase) -> None:
        nodes = [node for node in graph.about if graph.is_declared(node)]
        texts = [graph.texts(node) for node in nodes]
        self._uses = Counter(text.link.predicate.value for own in texts for text in own)
        by_skos = not {BROADER, NARROWER}.isdisjoint(usual_predicates(kb).get(IS_A_ID, "").split())
        usual_type = kb.provenance.term_type or (SKOS + "Concept" if by_skos else OWL + "Class")
        self._is_skos = by_skos or usual_type == SKOS + "Concept"
        self._is_obo = bool(kb.provenance.last_obo_id or kb.provenance.obo)

        types = [{own for own in graph.types.get(node, ()) if not graph.is_term(NamedNode(own))} for node in nodes]
        self.types = _held_by_most(types) or [usual_type]
        labels = [{text.link.predicate.value for text in own if text.kind in kinds.LABELS} for own in texts]
        self.labels = _held_by_most(labels) or [SKOS + "prefLabel" if self._is_skos else RDFS + "label"]
        self.deprecated = self._used([kinds.DEPRECATED]) or OWL + "deprecated"
        notes = "" if self._is_skos or self._is_obo else self._used(["description", "comment"])
        standard = OBO_NAMESPACE + "IAO_0000115" if self._is_obo and graph.triples else SKOS + "definition"
        self.definition = self._used(kinds.DEFINITIONS[:3]) or notes or standard
        standard = OBO_NAMESPACE + "IAO_0100001" if self._is_obo else "http://purl.org/dc/terms/isReplacedBy"
        self.replaced_by = most_common((own.predicate.value for own in replacements(graph.triples)), standard)

    def synonym(self, scope: str) -> str:
        unscoped = self._used(["altLabel", "alternateName", "IAO_0000118"])
        has_scopes = self._used(kinds.SCOPES)
        if (has_scopes and not unscoped) or (scope and (has_scopes or self._is_obo)):
            return f"{OBO_IN_OWL}has{(scope or 'related').title()}Synonym"
        return unscoped or (_XL if self.labels[0].startswith(_XL) else SKOS) + "altLabel"

    def _used(self, names: Iterable[str]) -> str:
        return next((iri for iri, _ in self._uses.most_common() if kinds.property_name(iri) in names), "")


def _held_by_most(terms: list[set[str]]) -> list[str]:
    counts = Counter(name for own in terms for name in own)
    return sorted(name for name, held in counts.items() if 2 * held > sum(map(bool, terms)))


class GraphReviser:
    """Collects `removed` and `added`. The graph itself stays as it is."""

    def __init__(self, graph: RdfGraph, kb: KnowledgeBase) -> None:
        self.graph, self.kb, self.style = graph, kb, RdfStyle(graph, kb)
        self.removed: set[Triple] = set()
        self.added: list[Triple] = []
        self.reworded: dict[Triple, Triple] = {}  # the removed triples that an added one stands in for
        # Version 1 took no edges from class expressions, and no text from nodes other than those of SKOS-XL.
        self._reads_all = kb.provenance.reader_version == READER_VERSION
        self._nodes: dict[str, NamedNode] = {}
        fresh = (BlankNode(f"new{number}") for number in count())
        self._blanks = (node for node in fresh if node not in graph.about)

    def node(self, name: str) -> NamedNode:
        if name not in self._nodes:
            self._nodes[name] = NamedNode(iri_in(self.kb, name))
        return self._nodes[name]

    def add(self, subject: Any, predicate: str, value: Any) -> None:
        self.added.append(Triple(subject, NamedNode(predicate), value))

    def remove(self, triple: Triple) -> None:
        """With the axioms that annotate it, and the blank or text nodes that nothing else would refer to."""
        self.removed.add(triple)
        axioms = self._axioms.get(triple, [])
        self.removed.update(own for axiom in axioms for own in self.graph.about[axiom])
        is_text = kinds.property_name(triple.predicate.value) and not self.graph.is_term(triple.object)
        unused = [triple.object] if isinstance(triple.object, BlankNode) or is_text else []
        if isinstance(triple.subject, BlankNode) and not self.graph.mentions[triple.subject]:
            unused.append(triple.subject)  # a class expression that comes before its name
        unused += [node for axiom in axioms for node in self.graph.values(axiom, _ANNOTATED[2]) if _is_blank(node)]
        for node in unused:
            if self.graph.mentions[node] <= 1 + len(axioms):
                inner = [own for own in self.graph.about.get(node, []) if own not in self.removed]
                self.removed.update(inner)
                unused += [own.object for own in inner if _is_blank(own.object)]

    @cached_property
    def _axioms(self) -> dict[Triple, list[Any]]:
        """The owl:Axiom nodes of each triple. One about a restriction may have its own copy of that."""
        axioms = defaultdict(list)
        for link in self.graph.by_predicate.get(_ANNOTATED[0], []):
            parts = [value for name in _ANNOTATED for value in self.graph.values(link.subject, name)[:1]]
            if len(parts) < 3 or not isinstance(parts[0], NamedNode) or not isinstance(parts[1], NamedNode):
                continue
            annotated = Triple(*parts)
            edges = self.graph.edges(annotated) if _is_blank(annotated.object) else []
            copies = [own for own in self.graph.about.get(parts[0], []) if edges and self.graph.edges(own) == edges]
            for triple in [own for own in copies if own.predicate == parts[1]] or [annotated]:
                axioms[triple].append(link.subject)
        return axioms

    def declare(self, name: str) -> None:
        for kind in self.style.types:
            self.add(self.node(name), expanded(TYPE), NamedNode(kind))

    def keep_short_id(self, name: str) -> None:
        """An OBO id is stated beside its IRI, so that it reads back as it was."""
        is_irregular = iri_in(self.kb, name) != iri_of(name)
        if is_irregular or OBO_ID.fullmatch(name):
            self.add(self.node(name), HAS_OBO_ID, Literal(name))
        if is_irregular:
            self.add(self.node(name), SKOS + "notation", Literal(name))

    def add_edge(self, edge: Edge, predicates: Iterable[str]) -> None:
        for predicate in predicates:
            subject, link, value = stated_link(edge, predicate)
            if edge[1] == IS_A_ID:
                self.add(self.node(subject), expanded(link), self.node(value))
            elif predicate == SOME:
                self.add(self.node(subject), expanded(SUBCLASS), restriction := next(self._blanks))
                self.add(restriction, expanded(TYPE), NamedNode(OWL + "Restriction"))
                self.add(restriction, OWL + "onProperty", self.node(link))
                self.add(restriction, OWL + "someValuesFrom", self.node(value))
            else:
                self.add(self.node(subject), self.node(link).value, self.node(value))

    def remove_edges_not_in(self, wanted: Set[Edge], triples: Iterable[Triple]) -> dict[Edge, set[str]]:
        """Returns the edges that `triples` still state, and how.

        Without one of its parts a logical definition would claim more than it did, so it goes whole.
        """
        stated = defaultdict(set)
        for triple in triples if self._reads_all else []:
            edges = self.graph.edges(triple)
            if all(edge in wanted for edge, _ in edges):
                for edge, predicate in edges:
                    stated[edge].add(predicate)
                continue
            self.remove(triple)
            (head, _, _), predicate = edges[0]
            if predicate == DEFINED:
                warn_of_lost_definition(self.kb, head)
        return stated

    def revise_text(self, name: str, label: str, details: Details, label_predicates: list[str], derived: bool) -> None:
        """`derived` says that reading would make this label from the id, so that it needs no statement."""
        node, language = self.node(name), self.kb.provenance.language
        texts = [text for text in self.graph.texts(node) if self._reads_all or text.is_literal or _is_xl(text)]
        # The terms of a second source may have been read in another language.
        if not any(_says(described(name, texts, tag), label, details) for tag in _languages(texts) - {language}):
            old_label, old, _ = described(name, texts, language)
            own = [text for text in texts if text.is_in(language)]
            labels = [text for text in own if text.kind in kinds.LABELS and text.text == old_label]
            if label != old_label and labels:
                self._replace(labels, label)
            elif not derived and label not in (text.text for text in texts if text.kind in kinds.LABELS):
                for predicate in label_predicates:
                    self._add_text(node, predicate, label)
            others = [text for text in own if text.kind in kinds.LABELS + kinds.SYNONYMS and text not in labels]
            self._revise_synonyms(node, others, details, label, unchanged=label == old_label)
            self._revise_definition(node, own, old.definition, details.definition)
        self._revise_obsolete(node, [text for text in texts if text.kind == kinds.DEPRECATED], details)

    def _revise_synonyms(self, node: Any, given: list[Text], details: Details, label: str, unchanged: bool) -> None:
        scopes, kept = dict(details.scoped_synonyms), {label}
        scoped = {(text.text, text.scope) for text in given}
        for text in given:
            scope = scopes.get(text.text)
            is_rescoped = scope and text.scope and (text.text, scope) not in scoped
            if (scope is not None and not is_rescoped) or not text.text or (text.text == label and unchanged):
                kept.add(text.text)
            else:
                self.remove(text.link)
        for synonym, scope in scopes.items():
            if synonym not in kept:
                self._add_text(node, self.style.synonym(scope), synonym)

    def _revise_definition(self, node: Any, texts: list[Text], old: str, new: str) -> None:
        given = [text for text in texts if text.kind in kinds.DEFINITIONS and text.text == old]
        # A note may have stood in for a definition. It stays a note when the term gets a real one.
        is_note = self.style.definition not in (text.link.predicate.value for text in given)
        is_note &= all(text.kind in kinds.DEFINITIONS[3:] for text in given)
        if new == old:
            return
        if not new:
            for text in given:
                self.remove(text.link)
        elif is_note and (not given or kinds.property_name(self.style.definition) in kinds.DEFINITIONS[:3]):
            self._add_text(node, self.style.definition, new)
        else:
            self._replace(given, new)

    def _revise_obsolete(self, node: NamedNode, flags: list[Text], details: Details) -> None:
        was_obsolete = any(flag.is_true for flag in flags)
        links = replacements(self.graph.about.get(node, []))
        if details.obsolete != was_obsolete:
            for triple in [*(flag.link for flag in flags), *(links if was_obsolete else [])]:
                self.remove(triple)
            if details.obsolete:
                self.add(node, self.style.deprecated, Literal(True))
        if details.obsolete and details.replaced_by:
            replacement = self.node(details.replaced_by)
            if not any(replacement == self.node(link.object.value) for link in links):  # type: ignore[union-attr]
                for link in links:
                    self.remove(link)
                self.add(node, self.style.replaced_by, replacement)

    def _add_text(self, node: Any, predicate: str, text: str) -> None:
        literal = Literal(text, language=self.kb.provenance.language or None)
        if predicate.startswith(_XL):
            self.add(node, predicate, holder := next(self._blanks))
            self.add(holder, RDF + "type", NamedNode(_XL + "Label"))
            self.add(holder, _XL + "literalForm", literal)
        else:
            self.add(node, predicate, literal)

    def _replace(self, texts: list[Text], new: str) -> None:
        """The new text keeps the old one's property, language and annotations, such as its sources."""
        for text in texts:
            holder, literal = text.holder, Literal(new, language=text.literal.language)
            if _is_blank(holder.subject):  # written within brackets, and so replaced whole
                self.add(text.link.subject, text.link.predicate.value, copy := next(self._blanks))
                for own in self.graph.about[holder.subject]:
                    if not _is_blank(own.object):
                        self.add(copy, own.predicate.value, literal if own == holder else own.object)
                self.remove(text.link)
                continue
            targets = [Triple(axiom, NamedNode(_ANNOTATED[2]), text.literal) for axiom in self._axioms.get(holder, [])]
            for triple in [holder, *targets]:
                self.removed.add(triple)
                self.add(triple.subject, triple.predicate.value, literal)
                self.reworded[triple] = self.added[-1]


def _is_blank(node: Any) -> bool:
    return isinstance(node, BlankNode)


def _is_xl(text: Text) -> bool:
    return text.holder.predicate.value == _XL + "literalForm"


def _languages(texts: list[Text]) -> set[str]:
    return {text.literal.language for text in texts if text.literal.language}


def _says(description: tuple[str, Details, int], label: str, details: Details) -> bool:
    own_label, own, _ = description
    return (own_label, own.synonyms, own.definition) == (label, details.synonyms, details.definition)
