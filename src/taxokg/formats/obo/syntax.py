"""OBO text as frames of clauses. Every line keeps its own characters, and only the clauses in use are looked into."""

from __future__ import annotations

import re
from dataclasses import dataclass
from typing import NamedTuple

_END = r"(?:\r\n|\r|\n)"
# A backslash carries a line on, except into a clause that we learn from, a frame or a blank line.
_CONTINUATION = rf"\\(?>{_END})(?![ \t]*(?:\[\w+\]|(?:id|name|def|synonym|is_\w+|relationship|\w+_of):|{_END}))"
_LINE = re.compile(rf"(?=[\s\S])(?:[^\\\r\n]++|{_CONTINUATION}|\\[^\r\n]?)*+{_END}?")
_TAG = re.compile(r"[ \t]*(?:\[[ \t]*(?P<kind>\w+)[ \t]*\][ \t]*(?:!|\s*$)|(?P<tag>[\w.-]+)[ \t]*:[ \t]*)")
_QUOTED = r'"(?:[^"\\]++|\\.)*+"'
_QUALIFIERS = rf"\{{\s*[^\s={{}}]+\s*=(?:[^\"{{}}]++|{_QUOTED})*+\}}"
# A comment follows a space, so the name "X!Tandem" has none.
_TRAILER = rf"\s*+(?P<qualifiers>{_QUALIFIERS})?\s*+(?:(?<![^\s}}\]])!.*)?"
_VALUE = re.compile(rf"(?P<value>(?:\\.|{_QUOTED}|\s++|\w++|.)*?){_TRAILER}", re.DOTALL)
_QUALIFIER = re.compile(rf"([^\s={{}},]+)\s*=\s*({_QUOTED}|[^\s,}}]*)")
_QUOTATION = re.compile(r'"((?:[^"\\]++|\\.)*+)"?', re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", "W": " "}
_LETTERS = {letter: code for code, letter in _ESCAPES.items() if code != "W"}


class Clause(NamedTuple):
    """A line with its continuations and its line ending. A blank line, comment or stray text has the tag ""."""

    tag: str
    line: str

    @classmethod
    def of(cls, line: str) -> Clause:
        match = _TAG.match(line)
        return cls((match["tag"] or "").lower() if match else "", line)

    @property
    def text(self) -> str:
        """On one line, and without the space around it."""
        line = self.line.rstrip("\r\n")
        joined = re.sub(rf"\\{_END}", "", line) if "\\" in line else line
        return joined.lstrip() if joined.endswith("\\ ") else joined.strip()

    @property
    def value(self) -> str:
        """What follows the tag, less qualifiers and comment. Its escapes are still in it."""
        return self._parts()["value"]

    @property
    def qualifiers(self) -> dict[str, str]:
        given = self._parts()["qualifiers"] if "{" in self.line else None
        return {key: value.strip('"') for key, value in _QUALIFIER.findall(given or "")}

    @property
    def words(self) -> list[str]:
        """The value as ids. No id holds a bare "!", so here a comment needs no space before it."""
        value = re.split(r"(?<!\\)[!{]", self.value)[0]
        return [unescaped(word) for word in re.findall(r"(?:\\.|\S)+", value)]

    def with_value(self, value: str) -> Clause:
        """With the same qualifiers, comment and line ending."""
        parts = self._parts()
        start, end = parts.span("value")
        ending = self.line[len(self.line.rstrip("\r\n")) :]
        return Clause(self.tag, parts.string[:start] + value + parts.string[end:] + ending)

    def _parts(self) -> re.Match[str]:
        text = self.text
        tag = _TAG.match(text)
        parts = _VALUE.fullmatch(text, tag.end() if tag else 0)
        assert parts  # any text is a value
        return parts


@dataclass
class Frame:
    kind: str  # "term", "typedef" and so on, or "" for the file's header
    opening: str  # the line with the kind
    line: int
    clauses: list[Clause]

    @property
    def id(self) -> str:
        return next((" ".join(clause.words) for clause in self.clauses if clause.tag == "id"), "")

    @property
    def text(self) -> str:
        return self.opening + "".join(clause.line for clause in self.clauses)

    def line_of(self, clause: Clause) -> int:
        earlier = self.clauses[: self.clauses.index(clause)]
        return self.line + 1 + sum(other.line.count("\n") for other in earlier)


def frames_of(text: str) -> list[Frame]:
    """The header, and then each frame. Their texts add up to `text`."""
    frames, number = [Frame("", "", 0, [])], 1
    for line in _LINE.findall(text):
        match = _TAG.match(line)
        if match and match["kind"]:
            frames.append(Frame(match["kind"].lower(), line, number, []))
        else:
            frames[-1].clauses.append(Clause(match["tag"].lower() if match else "", line))
        number += line.count("\n")
    return frames


def quotation(value: str) -> tuple[str, str]:
    """The text of a definition or synonym, and what follows it. People forget the quotation marks."""
    if match := _QUOTATION.match(value):
        return unescaped(match[1]), value[match.end() :]
    rest = re.search(r"(?: (?:EXACT|RELATED|BROAD|NARROW)\b[^\[]*| )?(?:\[[^\[\]]*\])?$", value)
    assert rest  # it may be empty
    return unescaped(value[: rest.start()]), rest[0]


def unescaped(text: str) -> str:
    return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text) if "\\" in text else text


def escaped(text: str, special: str) -> str:
    return "".join(
        f"\\{_LETTERS.get(letter, letter)}" if letter in special or letter in _LETTERS or letter == "\\" else letter
        for letter in text
    )


def quoted(text: str) -> str:
    # fastobo takes a last backslash, even an escaped one, for the escape of the closing quotation mark.
    return '"' + escaped(text, '"') + (' "' if text.endswith("\\") else '"')


def written_id(name: str) -> str:
    if re.fullmatch(r"[A-Za-z][A-Za-z0-9+.-]*://[\w/#%?&=.:~+-]+", name):
        return name
    prefix, colon, local = name.partition(":")
    special = ' !{}":,[]'
    if re.fullmatch(r"[A-Za-z]\w*", prefix, re.ASCII) and local and not local.startswith("//"):
        return prefix + colon + escaped(local, special)
    return escaped(name, special)
