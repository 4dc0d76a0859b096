"""Ids for new terms, in the style of the source or in one that the user gives."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import count
from typing import NamedTuple

from taxokg.errors import InputError
from taxokg.formats.iris import OBO_NAMESPACE, OWN_NAMESPACE
from taxokg.formats.ontologies import slug
from taxokg.kb.graph import KnowledgeBase

_DIGITS = 7  # as the OBO Foundry has them
_RANGE = re.compile(r"(?P<prefix>\S*?)(?P<first>[0-9]+)(?:\.\.|-)(?:(?P=prefix))?(?P<last>[0-9]+)")
_NUMBERED = re.compile(r"(?P<prefix>[A-Za-z_]*[:_-]?|[A-Za-z]\w*:|\w+://\S*?)(?P<first>[0-9]+)")
_GLOBAL_ID = re.compile(r"\w+:\S+")


class IdRange(NamedTuple):
    prefix: str
    digits: int
    first: int
    last: int | None = None


def parse_id_style(text: str) -> IdRange | str:
    """A range ("PO:0090000..0090999"), a first id, a prefix ("PO"), or a namespace, which is returned as it is."""
    if ends := _RANGE.fullmatch(text):
        if int(ends["first"]) <= int(ends["last"]):
            return IdRange(ends["prefix"], len(ends["first"]), int(ends["first"]), int(ends["last"]))
    elif start := _NUMBERED.fullmatch(text):
        return IdRange(start["prefix"], len(start["first"]), int(start["first"]))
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
        self._given_style = style
        self._numbers: Iterator[str] | None = None

    @cached_property
    def style(self) -> IdRange | str:
        return parse_id_style(self._given_style) if self._given_style else _style_of(self._source)

    @property
    def is_for_ontology(self) -> bool:
        """Whether only an IRI or a prefixed id will do."""
        return bool(self._source.provenance.last_obo_id or self._source.provenance.namespace) and bool(self.style)

    def reserve(self, name: str) -> None:
        self._used.add(name)

    def mint(self, label: str) -> str:
        """Only where there is a `style`."""
        if isinstance(self.style, IdRange):
            self._numbers = self._numbers or self._numbered(self.style)
            candidates = self._numbers
        else:
            candidates = (self.style + slug(label + " " * attempt) for attempt in count())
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
    provenance = source.provenance
    if last := provenance.last_obo_id:
        prefix, _, digits = last.partition(":")
        has_iris = provenance.namespace == OBO_NAMESPACE and not provenance.obo and last not in source.entities.numbers
        return IdRange(f"{OBO_NAMESPACE}{prefix}_" if has_iris else f"{prefix}:", len(digits), int(digits) + 1)
    if provenance.namespace:
        return "" if provenance.namespace == OWN_NAMESPACE else provenance.namespace
    return _style_of_table(source)


def _style_of_table(source: KnowledgeBase) -> IdRange | str:
    """Where most terms have a label and an id such as T123 or 3237, new ones get the next numbers."""
    names = source.entities
    ids = (
        [] if names.labels == names.ids else [n for n, label in zip(names.ids, names.labels, strict=True) if n != label]
    )
    numbered = list(filter(None, map(_NUMBERED.fullmatch, ids)))
    for prefix, total in Counter(match["prefix"] for match in numbered).most_common(1):
        if 2 * total > len(names):
            return IdRange(prefix, min(len(match["first"]) for match in numbered if match["prefix"] == prefix), 1)
    return ""
