"""The numbered names of entities or relations."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from taxokg.arrays import Ints
from taxokg.errors import InputError


@dataclass(frozen=True)
class Details:
    """What is known of a name beside its label."""

    synonyms: tuple[str, ...] = ()
    definition: str = ""
    obsolete: bool = False
    # What its file says of it apart from edges, in N-Triples or OBO lines. Only a writer of that format reads these.
    rdf: tuple[str, ...] = ()
    obo: tuple[str, ...] = ()

    def merged(self, other: Details) -> Details:
        definitions = [self.definition] if other.definition in self.definition else [self.definition, other.definition]
        return Details(
            distinct(self.synonyms + other.synonyms),
            " ".join(definitions).strip(),
            self.obsolete or other.obsolete,
            distinct(self.rdf + other.rdf),
            distinct(self.obo + other.obo),
        )


NO_DETAILS = Details()


@dataclass(frozen=True)
class Vocabulary:
    """Distinct ids with a label each. A name's number is its position."""

    ids: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()
    details: Mapping[str, Details] = field(default_factory=dict, hash=False)  # by id, for the names that have any

    @classmethod
    def of(cls, ids: Iterable[str]) -> Vocabulary:
        """Names that are their own labels."""
        names = distinct(ids)
        return cls(names, names)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.ids)}

    @cached_property
    def synonyms(self) -> tuple[tuple[str, ...], ...]:
        return tuple(details.synonyms for details in self.all_details)

    @cached_property
    def definitions(self) -> tuple[str, ...]:
        return tuple(details.definition for details in self.all_details)

    @property
    def all_details(self) -> list[Details]:
        """The details of every name, by position."""
        return [self.details.get(name, NO_DETAILS) for name in self.ids] if self.details else [NO_DETAILS] * len(self)

    def numbers_of(self, other: Vocabulary) -> Ints:
        """The number here of each name in `other`, or -1."""
        if other.ids == self.ids[: len(other)]:
            return np.arange(len(other))
        return np.array([self.numbers.get(name, -1) for name in other.ids], dtype=np.int64)

    @cached_property
    def _loose_matches(self) -> dict[str, list[int]]:
        matches = defaultdict(list)
        for number, pair in enumerate(zip(self.ids, self.labels, strict=True)):
            for key in {_folded(text) for text in pair}:
                matches[key].append(number)
        return dict(matches)

    @cached_property
    def _iri_ends(self) -> dict[str, list[int]]:
        matches = defaultdict(list)
        for number, name in enumerate(self.ids):
            if "://" in name and name != self.labels[number] and not (end := local_name(name)).isdigit():
                matches[end].append(number)
        return dict(matches)

    def find(self, text: str) -> int | None:
        """The name that a user means: by id, else label, else either in any letter case, else an IRI's end."""
        if text in self.numbers:
            return self.numbers[text]
        loose = self._loose_matches.get(_folded(text), []) or self._iri_ends.get(text, [])
        matches = [number for number in loose if self.labels[number] == text] or loose
        if len(matches) > 1:
            ids = ", ".join(repr(self.ids[number]) for number in matches)
            raise InputError(f"{text!r} fits several names: {ids}. Give one of these ids.")
        return matches[0] if matches else None

    def take(self, numbers: Ints) -> Vocabulary:
        chosen = numbers.tolist()
        ids = tuple(self.ids[n] for n in chosen)
        details = {name: self.details[name] for name in ids if name in self.details}
        return Vocabulary(ids, tuple(self.labels[n] for n in chosen), details)

    def joined(self, other: Vocabulary) -> tuple[Vocabulary, Ints]:
        """These names followed by the new ones of `other`, and the number there of each name in `other`.

        A name in both keeps the text of both: a second label becomes a synonym.
        """
        numbers = self.numbers_of(other)
        both = self._with_text_of(other, numbers) if other.details or other.labels != other.ids else self
        new = np.flatnonzero(numbers < 0)
        if not len(new):
            return both, numbers
        numbers[new] = len(self) + np.arange(len(new))
        added = other.take(new)
        return Vocabulary(both.ids + added.ids, both.labels + added.labels, {**both.details, **added.details}), numbers

    def _with_text_of(self, other: Vocabulary, numbers: Ints) -> Vocabulary:
        labels, details = list(self.labels), dict(self.details)
        for number, name, label, more in zip(numbers.tolist(), other.ids, other.labels, other.all_details, strict=True):
            if number < 0:
                continue
            if labels[number] == name:
                labels[number] = label
            elif label not in (name, labels[number]):
                more = Details((label,)).merged(more)
            if more is not NO_DETAILS:
                details[name] = details.get(name, NO_DETAILS).merged(more)
        merged = Vocabulary(self.ids, tuple(labels), details)
        return self if merged == self else merged

    def labelled(self, labels: Mapping[str, str]) -> Vocabulary:
        relabelled = tuple(labels.get(name, old) for name, old in zip(self.ids, self.labels, strict=True))
        return Vocabulary(self.ids, relabelled, self.details)


def local_name(iri: str) -> str:
    return re.split("[#/:]", iri.rstrip("#/"))[-1]


def distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
