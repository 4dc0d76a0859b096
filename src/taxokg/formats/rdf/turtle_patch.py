"""Add triples to Turtle or N-Triples text and remove others, in the text's own layout."""

from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from pyoxigraph import BlankNode, Triple

from taxokg.formats.conventions import KeyOrder, is_sorted, line_ending, place_among
from taxokg.formats.rdf.turtle_layout import TurtleLayout
from taxokg.formats.rdf.turtle_text import Phrase, statements_of


class TurtlePatch:
    """Add before removing, so that a predicate whose only object changes keeps its place."""

    def __init__(self, text: str, triples: list[Triple], prefixes: Mapping[str, str], is_n_triples: bool) -> None:
        self._statements, self._rest = statements_of(text, triples)
        self._layout = TurtleLayout(self._statements, prefixes, line_ending(text), is_n_triples)
        self._about: dict[Any, list[Phrase]] = defaultdict(list)
        for statement in self._statements:
            self._about[statement.node].append(statement)
        self._followers: dict[Phrase, list[Phrase]] = defaultdict(list)  # new statements, by the old one before them
        self._nested: dict[Any, list[Triple]] = {}  # the triples of new blank nodes

    def replace(self, old: Triple, new: Triple) -> None:
        """Two triples that differ in their objects."""
        for link in (link for statement in self._about[old.subject] for link in statement.parts):
            for value in link.parts:
                if (link.node, value.node) == (old.predicate, old.object):
                    value.node, value.text = new.object, self._spelled(new.object)

    def add(self, triples: list[Triple], is_term: Callable[[Any], bool]) -> None:
        """A new subject goes among the terms: in order if the file keeps them sorted, and else last."""
        by_subject: dict[Any, list[Triple]] = defaultdict(list)
        for triple in dict.fromkeys(triples):
            is_nested = isinstance(triple.subject, BlankNode) and triple.subject not in self._about
            (self._nested if is_nested else by_subject).setdefault(triple.subject, []).append(triple)
        order = self._layout.predicate_order(triple.predicate for triple in triples)
        last_statements = {own.node.value: own for own in self._statements if is_term(own.node)}
        names = sorted(last_statements) if is_sorted([*last_statements]) else []
        last = next((own for own in reversed(self._statements) if is_term(own.node)), self._statements[-1])

        for subject in sorted(by_subject, key=lambda node: (node not in self._about, node.value if names else "")):
            old = list(self._about[subject])
            neighbour = last_statements[names[max(bisect(names, subject.value) - 1, 0)]] if names else last
            for triple in _in_order(by_subject[subject], order):
                alike = [own for own in old if any(link.node == triple.predicate for link in own.parts)]
                self._add(triple, order, previous=(alike or old or [neighbour])[-1])

    def _add(self, triple: Triple, order: KeyOrder, previous: Phrase) -> None:
        layout, statements = self._layout, self._about[triple.subject]
        value = Phrase(layout.before_object(triple.predicate), self._spelled(triple.object), triple.object)
        link = Phrase(layout.after_subject, layout.spelled(triple.predicate), triple.predicate, [value])
        if statements and layout.has_semicolons:
            self._join(statements, link, order)
            return
        gap, subject = layout.before_statement(triple.subject), layout.spelled(triple.subject)
        statements.append(Phrase(gap, subject, triple.subject, [link], layout.end))
        self._followers[previous].append(statements[-1])
        for inner in self._nested.get(triple.object, []) if layout.is_n_triples else []:
            self._add(inner, order, previous)

    def _join(self, statements: list[Phrase], link: Phrase, order: KeyOrder) -> None:
        """Put a predicate with its one object among those of its subject."""
        layout, [value] = self._layout, link.parts
        alike = [(statement, own) for statement in statements for own in statement.parts if own.node == link.node]
        if not alike:
            place = order.place([own.node.value for own in statements[0].parts], link.node.value)
            statements[0].insert(place, link, layout.semicolon(statements[0]))
            return
        statement, own = alike[-1]
        if layout.has_commas:
            own.insert(place_among([each.text for each in own.parts], value.text), value, layout.comma(own))
        else:
            statement.insert(statement.parts.index(own) + 1, link, layout.semicolon(statement))

    def _spelled(self, node: Any) -> str:
        if node not in self._nested or self._layout.is_n_triples:
            return self._layout.spelled(node)
        pairs = (f"{self._spelled(own.predicate)} {self._spelled(own.object)}" for own in self._nested[node])
        return f"[ {' ; '.join(pairs)} ]"

    def remove(self, triples: Iterable[Triple]) -> None:
        """A triple within an object's brackets goes with that object."""
        for triple in triples:
            for statement in self._about.get(triple.subject, []):
                for link in [own for own in statement.parts if own.node == triple.predicate]:
                    for value in [own for own in link.parts if own.node == triple.object]:
                        link.remove(value)
                    if not link.parts:
                        statement.remove(link)

    def text(self) -> str:
        """An emptied statement leaves the gap before it, which may hold directives and comments, to the next one."""
        pieces, left = [], None
        for old in self._statements:
            for statement in (old, *self._followers.get(old, [])):
                gap = statement.gap if left is None else left + statement.gap.lstrip()
                left = None if statement.parts else gap
                pieces += [gap, str(statement)] if statement.parts else []
        return "".join(pieces) + (left or "").rstrip() + self._rest


def _in_order(triples: list[Triple], order: KeyOrder) -> list[Triple]:
    ordered: list[Triple] = []
    for triple in triples:
        ordered.insert(order.place([own.predicate.value for own in ordered], triple.predicate.value), triple)
    return ordered
