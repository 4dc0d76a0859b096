"""What a review adds, as a template for `robot template`: a row for each term, under two rows of headings."""

import logging
from collections import defaultdict
from collections.abc import Iterator

import polars as pl
from pyoxigraph import NamedNode

from taxokg.formats.conventions import predicates_for
from taxokg.formats.iris import (
    OBO_IN_OWL,
    OBO_NAMESPACE,
    SOME,
    SUBCLASS,
    TYPE,
    edges_stated_as,
    iri_in,
    short_name,
    stated_link,
)
from taxokg.formats.rdf.graph import OWL, RDFS, RdfGraph
from taxokg.formats.rdf.revising import RdfStyle
from taxokg.formats.rdf.writing import kept_triples
from taxokg.kb.difference import Difference, TermChange
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.spellings import W3C

log = logging.getLogger("taxokg")

Column = tuple[str, str]  # the heading for people, and the template string
Cell = tuple[str, Column, str]  # a term's id, a column, and a value

_PARENT, _INSTANCE_OF = ("Parent", "SC %"), ("Instance of", "TI %")
_KNOWN_PREFIXES = {"oboInOwl": OBO_IN_OWL} | {prefix: W3C[prefix] for prefix in ("rdf", "rdfs", "owl", "skos")}


def robot_template(difference: Difference) -> pl.DataFrame:
    """The first row holds the template strings. A term's second value gets a second column, so none needs escapes."""
    kb = difference.after
    graph = RdfGraph(kept_triples(kb))
    style = RdfStyle(graph, kb)
    terms = sorted(difference.terms, key=lambda term: not term.is_new)
    texts = [cell for term in terms for cell in _text_cells(term, style, kb)]
    rows: dict[str, dict[Column, list[str]]] = defaultdict(lambda: defaultdict(list))
    for name, column, value in [*texts, *_edge_cells(difference)]:
        rows[name][column].append(value)
    _warn_of_the_rest(difference)
    if guarded := [text for _, _, text in texts if text.startswith(("=", "+", "-", "@"))]:
        message = "%d text(s), such as %r, get an apostrophe in front, against formulas. Take it off before ROBOT runs."
        log.warning(message, len(guarded), guarded[0])

    instances = {head for head, _, _ in edges_stated_as(kb, TYPE)}
    instances |= {name for name, row in rows.items() if _INSTANCE_OF in row}

    def type_of(name: str) -> str:
        """ROBOT takes a row without a type for a class."""
        own = sorted(graph.types.get(NamedNode(iri_in(kb, name)), ()))
        usual = OWL + "NamedIndividual" if name in instances else style.types[0]
        kind = own[0] if own and usual not in own else usual
        return _name(kb, OWL + "Class" if kind == RDFS + "Class" else kind)

    table = {"ID": ["ID", *(_name(kb, name) for name in rows)], "Type": ["TYPE", *map(type_of, rows)]}
    columns = dict.fromkeys(column for row in rows.values() for column in row)
    for heading, template in sorted(columns, key=_column_rank):
        values = [row[heading, template] for row in rows.values()]
        for place in range(max(map(len, values))):
            table[_unused(heading, table)] = [template, *(own[place] if place < len(own) else "" for own in values)]
    return pl.DataFrame(table)


def _column_rank(column: Column) -> int:
    firsts = ("label", "definition", "synonym", "parent")
    return next((rank for rank, word in enumerate(firsts) if column[0].lower().endswith(word)), len(firsts))


def _text_cells(term: TermChange, style: RdfStyle, kb: KnowledgeBase) -> Iterator[Cell]:
    def column(heading: str, predicate: str) -> Column:
        if language := kb.provenance.language:
            return heading, f"AL {_name(kb, predicate)}@{language}"
        return heading, "LABEL" if predicate == RDFS + "label" else f"A {_name(kb, predicate)}"

    if term.is_new and (term.label_changed or ":" not in term.id):  # a bare id is another ontology's
        yield from ((term.id, column("Label", predicate), term.label) for predicate in style.labels)
    if term.new.definition and not term.old.definition:
        definition = OBO_NAMESPACE + "IAO_0000115" if kb.provenance.obo else style.definition
        yield term.id, column("Definition", definition), term.new.definition
    for synonym in term.added_synonyms:
        scope = term.scope(synonym) or ("related" if kb.provenance.obo else "")
        yield term.id, column(f"{scope} synonym".strip().capitalize(), style.synonym(scope)), synonym


def _edge_cells(difference: Difference) -> Iterator[Cell]:
    kb = difference.after
    for edge, predicates in predicates_for(difference.added, difference).items():
        for predicate in predicates:
            subject, link, value = stated_link(edge, predicate)
            if predicate == SOME and edge[1] != IS_A_ID:
                column = difference.relation_label(link), f"SC {_in_expression(kb, link)} some %"
                yield subject, column, _in_expression(kb, value)
            elif link in (SUBCLASS, TYPE):
                yield subject, _PARENT if link == SUBCLASS else _INSTANCE_OF, _in_expression(kb, value)
            else:
                yield subject, (difference.relation_label(link), f"AI {_name(kb, link)}"), _name(kb, value)


def _name(kb: KnowledgeBase, name: str) -> str:
    """In full, unless ROBOT knows its prefix."""
    short = short_name(kb, name)
    known = (short.replace(iri, f"{prefix}:") for prefix, iri in _KNOWN_PREFIXES.items() if short.startswith(iri))
    return next(known, short)


def _in_expression(kb: KnowledgeBase, name: str) -> str:
    """Manchester syntax puts a full IRI in angle brackets."""
    short = _name(kb, name)
    return f"<{short}>" if "://" in short or short.startswith("urn:") else short


def _unused(heading: str, table: dict[str, list[str]]) -> str:
    headings = (f"{heading} {number}" if number > 1 else heading for number in range(1, len(table) + 2))
    return next(each for each in headings if each not in table)


def _warn_of_the_rest(difference: Difference) -> None:
    def takes_away(term: TermChange) -> bool:
        rewritten = term.label_changed or (term.definition_changed and bool(term.old.definition))
        return (
            rewritten or bool(term.removed_synonyms + term.rescoped_synonyms) or term.new.obsolete != term.old.obsolete
        )

    changed = sum(takes_away(term) for term in difference.terms if not term.is_new) + len(difference.dropped_terms)
    if changed or difference.removed:
        message = "A ROBOT template only adds. It leaves out %d removed edge(s) and other changes to %d term(s)."
        log.warning(message + " KGCL or --with-kb has them.", len(difference.removed), changed)
