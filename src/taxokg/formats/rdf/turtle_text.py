"""Turtle or N-Triples text cut into statements, predicates and objects, with all that lies between them kept.

The text is known to be valid, and what it means is left to the RDF parser: its triples come in the order of the text.
"""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from pyoxigraph import BlankNode, Triple

from taxokg.formats.source import NotInPlace

_WORD = r"""[^\s;,\[\]()"'<>\#\\.]"""
_TOKEN = re.compile(
    rf"""(?:\s++|\#[^\r\n]*+)*+(
        \"\"\"(?:[^"\\]++|\\.|"(?!""))*+\"\"\" | '''(?:[^'\\]++|\\.|'(?!''))*+'''
        | "(?:[^"\\]++|\\.)*+" | '(?:[^'\\]++|\\.)*+'
        | <[^<>\s]*+>
        | (?:\.(?=\d))?(?:{_WORD}++|\\.)(?:{_WORD}++|\\.|\.++(?={_WORD}))*+
        | .|\Z)""",
    re.VERBOSE | re.DOTALL,
)
_LINE_COMMENT = re.compile(r"[ \t]*#[^\r\n]*")
_DIRECTIVE_LENGTHS = {"@prefix": 4, "@base": 3, "@version": 3, "prefix": 3, "base": 2, "version": 2}  # in tokens
_NOT_FOLLOWED = "its Turtle has a form that cannot be edited, such as a list or a triple as a subject"


@dataclass(eq=False)
class Phrase:
    """A subject with its predicates, a predicate with its objects, or an object."""

    gap: str  # the punctuation, space and comments before it
    text: str
    node: Any = None
    parts: list[Phrase] = field(default_factory=list)
    end: str = ""

    def __str__(self) -> str:
        return self.text + "".join(part.gap + str(part) for part in self.parts) + self.end

    def insert(self, position: int, part: Phrase, separator: str) -> None:
        """`part` takes the place of the one at `position`, and so also the gap before it."""
        if position < len(self.parts):
            part.gap, self.parts[position].gap = self.parts[position].gap, separator
        elif self.parts:
            part.gap = separator
        self.parts.insert(position, part)

    def remove(self, part: Phrase) -> None:
        """With one separator. Comments stay."""
        position = self.parts.index(part)
        del self.parts[position]
        if position < len(self.parts):
            self.parts[position].gap = part.gap + _comments(self.parts[position].gap)
        elif self.parts:
            self.parts[-1].end += _comments(part.gap)


def _comments(gap: str) -> str:
    return re.sub(r"(#[^\r\n]*)|[;,]", r"\1", gap) if "#" in gap else ""


def statements_of(text: str, triples: list[Triple]) -> tuple[list[Phrase], str]:
    """The statements, whose phrases have the nodes of `triples`, and the text after them. Directives are gaps."""
    scanner = _Scanner(text)
    statements = list(scanner.statements())
    # What brackets hold in the place of an object is part of that object's text.
    objects = {triple.object for triple in triples if isinstance(triple.object, BlankNode)}
    nested = {node for node in objects if str(node) not in scanner.blank_labels}
    outer = [triple for triple in triples if triple.subject not in nested]
    places = [(statement, link, value) for statement in statements for link in statement.parts for value in link.parts]
    if len(places) != len(outer):
        raise NotInPlace(_NOT_FOLLOWED)
    for (statement, link, value), triple in zip(places, outer, strict=True):
        statement.node, link.node, value.node = triple.subject, triple.predicate, triple.object
    return statements, text[scanner.taken :]


class _Scanner:
    def __init__(self, text: str) -> None:
        self.text, self.taken = text, 0  # how much of the text the phrases hold
        self.blank_labels: set[str] = set()
        self._tokens = _TOKEN.finditer(text)
        self._token, self._start, self._end, self._last_end = "", 0, 0, 0
        self._advance()

    def statements(self) -> Iterator[Phrase]:
        while self._token:
            if length := _DIRECTIVE_LENGTHS.get(self._token.lower()):
                for _ in range(length):
                    self._advance()
            else:
                yield self._statement()

    def _statement(self) -> Phrase:
        """The brackets around a blank subject's predicates count as its text and as gaps."""
        start = self._start
        self._advance()
        if self.text[start] == "[" and self._token == "]":
            self._advance()
        statement = self._phrase(start)
        while self._token != ".":
            if self._token in (";", "]"):
                self._advance()
            else:
                statement.parts.append(self._predicate())
        comment = _LINE_COMMENT.match(self.text, self._end)
        end = comment.end() if comment else self._end
        statement.end, self.taken = self.text[self.taken : end], end
        self._advance()
        return statement

    def _predicate(self) -> Phrase:
        start = self._start
        self._advance()
        predicate = self._phrase(start)
        predicate.parts.append(self._object())
        while self._token == ",":
            self._advance()
            predicate.parts.append(self._object())
        return predicate

    def _object(self) -> Phrase:
        start, depth = self._start, 0
        while depth or self._token not in (",", ";", ".", "]"):
            depth += (self._token in ("[", "(")) - (self._token in ("]", ")"))
            self._advance()
        return self._phrase(start)

    def _phrase(self, start: int) -> Phrase:
        phrase = Phrase(self.text[self.taken : start], self.text[start : self._last_end])
        self.taken = self._last_end
        return phrase

    def _advance(self) -> None:
        match = next(self._tokens, None)
        if not match or match[1] in ("<", "~", "{|"):
            raise NotInPlace(_NOT_FOLLOWED)
        self._last_end = self._end
        self._token, (self._start, self._end) = match[1], match.span(1)
        if self._token.startswith("_:"):
            self.blank_labels.add(self._token)
