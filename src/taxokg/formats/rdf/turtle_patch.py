"""Add triples to Turtle or N-Triples text and remove others, in the text's own layout."""

import re
from bisect import bisect
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Set
from typing import Any

from pyoxigraph import BlankNode, Literal, NamedNode, Triple

from taxokg.formats.conventions import KeyOrder, is_sorted, line_ending, most_common, place_among
from taxokg.formats.rdf.graph import RDF, RDFS, SKOS
from taxokg.formats.rdf.turtle_text import Phrase, statements_of

_STANDARD_ORDER = [RDF + "type", SKOS + "prefLabel", RDFS + "label", SKOS + "altLabel", SKOS + "definition"]
_LOCAL_NAME = re.compile(r"\w(?:[\w.-]*[\w-])?", re.ASCII)
_HEADING = re.compile(r"(\s*###\s+)\S+://\S+(\s+)")  # Protégé's comment above each subject


class TurtlePatch:
    def __init__(self, text: str, triples: list[Triple], prefixes: Mapping[str, str], is_n_triples: bool) -> None:
        self._statements, self._rest = statements_of(text, triples)
        self._is_n_triples = is_n_triples
        self._about: dict[Any, list[Phrase]] = defaultdict(list)
        for statement in self._statements:
            self._about[statement.node].append(statement)
        self._followers: dict[Phrase, list[Phrase]] = defaultdict(list)  # new statements, by the one before them
        self._nested: dict[Any, list[Triple]] = {}  # the triples of new blank nodes
        self._layout = _Layout(self._statements, line_ending(text))
        subjects = ([link.node.value for each in own for link in each.parts] for own in self._about.values())
        self._order = KeyOrder(subjects, _STANDARD_ORDER)
        # Only a prefix that is declared at the top is known everywhere.
        top = self._statements[0].gap
        self._prefixes = {name: iri for name, iri in prefixes.items() if re.search(rf"\s{re.escape(name)}:\s*<", top)}
        links = [link for statement in self._statements for link in statement.parts]
        self._spellings = {
            value.node: value.text for link in links for value in link.parts if value.node == Literal(True)
        }
        self._spellings |= {link.node: link.text for link in links if link.node.value == RDF + "type"}

    def patched(self, removed: Set[Triple], added: Iterable[Triple], is_term: Callable[[Any], bool]) -> str:
        """A new subject goes among the terms: in order if the file keeps them sorted, and else last."""
        by_subject: dict[Any, list[Triple]] = defaultdict(list)
        for triple in dict.fromkeys(added):
            by_subject[triple.subject].append(triple)
        fresh = [node for node in by_subject if node not in self._about]
        self._nested = {node: by_subject.pop(node) for node in fresh if isinstance(node, BlankNode)}
        terms = [statement for statement in self._statements if is_term(statement.node)] or self._statements
        names = [statement.node.value for statement in terms]
        ranked = sorted(range(len(terms)), key=names.__getitem__) if is_sorted(names) else []
        for subject, triples in by_subject.items():
            if old := list(self._about.get(subject, [])):
                previous = old[-1]
            else:
                place = bisect(ranked, subject.value, key=names.__getitem__)
                previous = terms[ranked[max(place - 1, 0)]] if ranked else terms[-1]
            for triple in self._in_order(triples):
                self._add(triple, self._last_with(triple, old) or previous)
        for triple in removed:
            self._remove(triple)
        return self._text(is_in_order=bool(ranked))

    @staticmethod
    def _last_with(triple: Triple, statements: list[Phrase]) -> Phrase | None:
        return next((own for own in statements[::-1] if any(link.node == triple.predicate for link in own.parts)), None)

    def _in_order(self, triples: list[Triple]) -> list[Triple]:
        ordered: list[Triple] = []
        for triple in triples:
            ordered.insert(self._order.place([own.predicate.value for own in ordered], triple.predicate.value), triple)
        return ordered

    def _add(self, triple: Triple, previous: Phrase) -> None:
        layout, statements = self._layout, self._about[triple.subject]
        value = Phrase(layout.before_object(triple.predicate), self._spelled(triple.object), triple.object)
        link = Phrase(layout.after_subject, self._spelled(triple.predicate), triple.predicate, [value])
        alike = [(own, each) for own in statements for each in own.parts if each.node == triple.predicate]
        if not statements or not layout.has_semicolons:
            subject = (
                statements[0].text if statements and "[" not in statements[0].text else self._spelled(triple.subject)
            )
            statements.append(
                Phrase(layout.before_statement(triple.subject), subject, triple.subject, [link], layout.end)
            )
            self._followers[previous].append(statements[-1])
        elif alike and layout.has_commas:
            _, link = alike[-1]
            link.insert(place_among([each.text for each in link.parts], value.text), value, layout.comma(link))
        else:
            statement = alike[-1][0] if alike else statements[0]
            keys = [each.node.value for each in statement.parts]
            place = (
                statement.parts.index(alike[-1][1]) + 1 if alike else self._order.place(keys, triple.predicate.value)
            )
            statement.insert(place, link, layout.semicolon(statement))
        if self._is_n_triples:
            for inner in self._nested.get(triple.object, []):
                self._add(inner, previous)

    def _remove(self, triple: Triple) -> None:
        """A triple within an object's brackets goes with that object."""
        for statement in self._about.get(triple.subject, []):
            for link in [each for each in statement.parts if each.node == triple.predicate]:
                for value in [each for each in link.parts if each.node == triple.object]:
                    link.remove(value)
                if not link.parts:
                    statement.remove(link)

    def _spelled(self, node: Any) -> str:
        if self._is_n_triples:
            return str(node)
        if node in self._spellings or node == Literal(True):
            return self._spellings.get(node, "true")
        if node in self._nested:
            pairs = (f"{self._spelled(own.predicate)} {self._spelled(own.object)}" for own in self._nested[node])
            return f"[ {' ; '.join(pairs)} ]"
        if not isinstance(node, NamedNode):
            return str(node)
        ends = {name: node.value.removeprefix(iri) for name, iri in self._prefixes.items()}
        fitting = [name for name, end in ends.items() if _LOCAL_NAME.fullmatch(end)]
        prefix = min(fitting, key=lambda name: len(ends[name]), default=None)
        return "a" if node.value == RDF + "type" else str(node) if prefix is None else f"{prefix}:{ends[prefix]}"

    def _text(self, is_in_order: bool) -> str:
        pieces, gap_left = [], None
        for statement in self._statements:
            gap = statement.gap if gap_left is None else gap_left + statement.gap.lstrip()
            is_emptied = statement.node is not None and not statement.parts
            gap_left = gap if is_emptied else None
            pieces += [] if is_emptied else [gap, str(statement)]
            followers = self._followers.get(statement, [])
            if is_in_order and not self._is_n_triples:
                followers.sort(key=lambda new: (new.node != statement.node, new.node.value))
            for new in followers:
                pieces += [new.gap if gap_left is None else gap_left, str(new)]
                gap_left = None
        return "".join(pieces) + (gap_left or "").rstrip() + self._rest


class _Layout:
    """The punctuation and space that the text mostly has between its phrases."""

    def __init__(self, statements: list[Phrase], newline: str) -> None:
        links = [link for statement in statements for link in statement.parts]
        self._links: dict[Any, list[Phrase]] = defaultdict(list)
        for link in links:
            self._links[link.node].append(link)
        self.has_commas = any(len(link.parts) > 1 for link in links)
        self.has_semicolons = any(len(statement.parts) > 1 for statement in statements)
        # Where nothing shows how to give a second object, a comma is the usual way.
        self.has_commas |= all(len({link.node for link in own.parts}) == len(own.parts) for own in statements)
        self.after_subject = _usual((own.parts[0].gap for own in statements if own.parts), " ")
        self.end = _usual((own.end for own in statements), " .")
        self._semicolon = _usual(_separators(statements), f" ;{newline}    ")
        self._comma = _usual(_separators(links), ", ")
        gaps = [own.gap for own in statements[1:]]
        self._between = _usual((gap for gap in gaps if gap.isspace() and newline in gap), newline)
        self._heading = most_common(
            (match.groups() if (match := _HEADING.fullmatch(gap)) else None for gap in gaps), None
        )

    def before_statement(self, subject: Any) -> str:
        return subject.value.join(self._heading) if self._heading else self._between

    def before_object(self, predicate: NamedNode) -> str:
        return _usual((link.parts[0].gap for link in self._links[predicate][:100]), " ")

    def semicolon(self, statement: Phrase) -> str:
        return _usual(_separators([statement]), self._semicolon)

    def comma(self, link: Phrase) -> str:
        return _usual(_separators([link]), "") or _usual(_separators(self._links[link.node]), self._comma)


def _separators(phrases: list[Phrase]) -> Iterable[str]:
    return (part.gap for phrase in phrases for part in phrase.parts[1:])


def _usual(gaps: Iterable[str], default: str) -> str:
    return most_common((gap for gap in gaps if "#" not in gap and "]" not in gap), default)
