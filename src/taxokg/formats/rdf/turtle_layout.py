"""How a Turtle or N-Triples text spells its nodes, orders its predicates and spaces its phrases."""

import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from typing import Any

from pyoxigraph import Literal, NamedNode

from taxokg.formats.conventions import KeyOrder, is_sorted, most_common
from taxokg.formats.rdf.graph import RDF, RDFS, SKOS
from taxokg.formats.rdf.turtle_text import Phrase

_TYPE = NamedNode(RDF + "type")
_STANDARD_ORDER = [SKOS + "prefLabel", RDFS + "label", SKOS + "altLabel", SKOS + "definition"]
_LOCAL_NAME = re.compile(r"\w(?:[\w.-]*[\w-])?", re.ASCII)
_HEADING = re.compile(r"(\s*###\s+)\S+://\S+(\s+)")  # Protégé's comment above each subject


class TurtleLayout:
    def __init__(self, statements: list[Phrase], prefixes: Mapping[str, str], newline: str, is_n_triples: bool) -> None:
        self.is_n_triples = is_n_triples
        self._statements = statements
        links = [link for statement in statements for link in statement.parts]
        self._links: dict[Any, list[Phrase]] = defaultdict(list)
        for link in links:
            self._links[link.node].append(link)

        # Only a prefix that is declared at the top is known everywhere.
        declared = set(re.findall(r"([\w.-]*):\s*<", statements[0].gap))
        self._prefixes = {name: iri for name, iri in prefixes.items() if name in declared}
        relative = (own for own in statements if own.text.startswith("<") and own.text != str(own.node))
        self._base = most_common((own.node.value.removesuffix(own.text[1:-1]) for own in relative), "")
        truths = (value.text for link in links for value in link.parts if value.node == Literal(True))
        types = (link.text for link in self._links[_TYPE])
        self._keywords = {Literal(True): most_common(truths, "true"), _TYPE: most_common(types, "a")}

        self.has_semicolons = any(len(statement.parts) > 1 for statement in statements)
        repeats_predicates = any(len({link.node for link in own.parts}) < len(own.parts) for own in statements)
        self.has_commas = any(len(link.parts) > 1 for link in links) or not repeats_predicates
        self.after_subject = _usual((own.parts[0].gap for own in statements if own.parts), " ")
        self.end = _usual((own.end for own in statements), " .")
        self._semicolon = _usual(_separators(statements), f" ;{newline}    ")
        self._comma = _usual(_separators(links), ", ")
        self._commas = {node: _usual(_separators(own), self._comma) for node, own in self._links.items()}
        gaps = [statement.gap for statement in statements[1:]]
        self._between = _usual((gap for gap in gaps if gap.isspace() and newline in gap), newline)
        self._heading = most_common((match and match.groups() for match in map(_HEADING.fullmatch, gaps)), None)

    def spelled(self, node: Any) -> str:
        if self.is_n_triples:
            return str(node)
        if node in self._keywords:
            return self._keywords[node]
        prefixes = self._prefixes.items() if isinstance(node, NamedNode) else ()
        ends = {name: node.value.removeprefix(iri) for name, iri in prefixes}
        fitting = [name for name, end in ends.items() if _LOCAL_NAME.fullmatch(end)]
        prefix = min(fitting, key=lambda name: len(ends[name]), default=None)
        if prefix is not None:
            return f"{prefix}:{ends[prefix]}"
        end = node.value.removeprefix(self._base) if isinstance(node, NamedNode) else ""
        return f"<{end}>" if _LOCAL_NAME.fullmatch(end.removeprefix("#")) else str(node)

    def predicate_order(self, new: Iterable[NamedNode]) -> KeyOrder:
        """Programs sort predicates by their IRIs or as they are spelled, and a new one then has its place."""
        by_subject: dict[Any, list[str]] = defaultdict(list)
        for statement in self._statements:
            by_subject[statement.node] += [link.node.value for link in statement.parts]
        iris = {node.value for node in (*self._links, *new)} - {_TYPE.value}
        habits = {tuple(iri for iri in own if iri != _TYPE.value) for own in by_subject.values()}
        standard = _STANDARD_ORDER
        for keys in ({iri: iri for iri in iris}, {iri: self.spelled(NamedNode(iri)) for iri in iris}):
            if len(iris) > len(_STANDARD_ORDER) and all(is_sorted([keys[iri] for iri in own]) for own in habits):
                standard = sorted(iris, key=keys.__getitem__)
        return KeyOrder(by_subject.values(), [_TYPE.value, *standard])

    def before_statement(self, subject: Any) -> str:
        return subject.value.join(self._heading) if self._heading else self._between

    def before_object(self, predicate: NamedNode) -> str:
        return _usual((link.parts[0].gap for link in self._links[predicate][:100]), " ")

    def semicolon(self, statement: Phrase) -> str:
        return _usual(_separators([statement]), self._semicolon)

    def comma(self, link: Phrase) -> str:
        return _usual(_separators([link]), self._commas.get(link.node, self._comma))


def _separators(phrases: list[Phrase]) -> Iterable[str]:
    return (part.gap for phrase in phrases for part in phrase.parts[1:])


def _usual(gaps: Iterable[str], default: str) -> str:
    """The most common one that holds no comment and closes no brackets."""
    return most_common((gap for gap in gaps if "#" not in gap and "]" not in gap), default)
