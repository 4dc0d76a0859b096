"""Ids for new terms, in the style of the source or in one that the user gives."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import count
from typing import NamedTuple

from taxokg.errors import InputError
from taxokg.formats.vocabulary import OWN_NAMESPACE
from taxokg.kb.graph import KnowledgeBase

_DIGITS = 7  # as the OBO Foundry has them
_NUMBERED = re.compile(r"(?P<prefix>\S*?)(?P<first>[0-9]+)(?:\.\.(?:(?P=prefix))?(?P<last>[0-9]+))?")
_GLOBAL_ID = re.compile(r"\w+:\S+")


class IdRange(NamedTuple):
    prefix: str
    digits: int
    first: int
    last: int | None = None


def parse_id_style(text: str) -> IdRange | str:
    """A range ("PO:0090000..0090999"), a first id, a prefix ("PO"), or a namespace, which is returned as it is."""
    if numbered := _NUMBERED.fullmatch(text):
        first, last = int(numbered["first"]), int(numbered["last"]) if numbered["last"] else None
        if (last is None or first <= last) and not re.search(r"[0-9]-|\.\.", numbered["prefix"].rpartition("/")[2]):
            return IdRange(numbered["prefix"], len(numbered["first"]), first, last)
    elif re.fullmatch(r"\w+://[^\s<>\"{}|^`\\]+[/#]", text):
        return text
    elif re.fullmatch(r"[A-Za-z]\w*[:-]?|\w+://[^\s<>\"{}|^`\\]+_", text):
        return IdRange(text if text[-1] in ":_-" else f"{text}:", _DIGITS, 1)
    raise InputError(
        f"{text!r} does not say how to make ids. Give a range (PO:0090000..0090999), a first id, a prefix (PO), "
        "or a namespace (https://example.org/terms/)."
    )


def is_global_id(name: str) -> bool:
    """An IRI, or an id with a prefix."""
    return bool(_GLOBAL_ID.fullmatch(name))


class IdMinter:
    """Never gives an id that the source has, or that is in `used`. Where terms have no ids, a label is its own."""

    def __init__(self, source: KnowledgeBase, used: Iterable[str], style: str = "") -> None:
        self._source, self._used = source, set(used)
        self.style = parse_id_style(style) if style else _style_of(source)
        self._numbers: Iterator[str] | None = None

    def reserve(self, name: str) -> None:
        self._used.add(name)

    def mint(self, label: str) -> str:
        """Only where there is a `style`."""
        if isinstance(self.style, IdRange):
            self._numbers = self._numbers or self._numbered(self.style)
            candidates = self._numbers
        else:
            candidates = (f"{self.style}{_slug(label, attempt)}" for attempt in count())
        name = next(each for each in candidates if each not in self._used and each not in self._source.entities.numbers)
        self.reserve(name)
        return name

    def _numbered(self, ids: IdRange) -> Iterator[str]:
        """After the highest that is in use: a gap may be an id that was withdrawn."""
        known = (
            *self._source.entities.ids,
            *self._source.relations.ids,
            self._source.provenance.last_obo_id,
            *self._used,
        )
        ends = (name.removeprefix(ids.prefix) for name in known if name.startswith(ids.prefix))
        numbers = [int(end) for end in ends if end.isascii() and end.isdigit()]
        highest = max((number for number in numbers if ids.last is None or number <= ids.last), default=0)
        for number in count(max(ids.first, highest + 1)):
            if ids.last is not None and number > ids.last:
                raise InputError(
                    f"The ids up to {ids.prefix}{ids.last:0{ids.digits}} are used up. Give more with --ids."
                )
            yield f"{ids.prefix}{number:0{ids.digits}}"


def _style_of(source: KnowledgeBase) -> IdRange | str:
    if source.provenance.last_obo_id:
        prefix, _, digits = source.provenance.last_obo_id.partition(":")
        return IdRange(f"{prefix}:", len(digits), int(digits) + 1)
    return "" if source.provenance.namespace == OWN_NAMESPACE else source.provenance.namespace


def _slug(label: str, attempt: int) -> str:
    """The label's words, and a digest that keeps it from taking another term's IRI."""
    words = re.findall("[a-z0-9]+", label.lower())[:8]
    return "-".join([*words, hashlib.sha256(label.encode() + b"\0" * attempt).hexdigest()[:8]])
