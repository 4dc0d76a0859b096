"""The numbered names of entities or relations, and the resolver that finds the name a user means."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np

from taxokg.arrays import Ints
from taxokg.errors import InputError
from taxokg.kb.taxonomy import path_from_root, reach

EXACT = "exact"
SCOPES = (EXACT, "related", "broad", "narrow", "")  # how close a synonym's meaning is; "" where no file says
PATH_SEPARATOR = " > "
_CANDIDATES_SHOWN = 10


@dataclass(frozen=True)
class Term:
    id: str
    label: str


@dataclass(frozen=True)
class Details:
    """What is known of a name beside its label."""

    synonyms: tuple[str, ...] = ()
    definition: str = ""
    obsolete: bool = False
    # What its file says of it apart from edges, in N-Triples or OBO lines. Only a writer of that format reads these.
    rdf: tuple[str, ...] = ()
    obo: tuple[str, ...] = ()
    scopes: tuple[str, ...] = ()  # of the first synonyms, from SCOPES; the others have none
    replaced_by: str = ""  # the id to use in place of an obsolete name

    @property
    def scoped_synonyms(self) -> list[tuple[str, str]]:
        return list(zip_longest(self.synonyms, self.scopes[: len(self.synonyms)], fillvalue=""))

    @property
    def exact_synonyms(self) -> list[str]:
        """Those that mean the same as the label, as far as anyone has said."""
        return [text for text, scope in self.scoped_synonyms if scope in (EXACT, "")]

    def with_synonyms(self, scoped: Iterable[tuple[str, str]]) -> Details:
        """With these pairs of text and scope in place of its own. A repeated text keeps its first stated scope."""
        scope_of: dict[str, str] = {}
        for text, scope in scoped:
            scope_of[text] = scope_of.get(text) or scope
        scopes = tuple(scope_of.values())
        return replace(self, synonyms=tuple(scope_of), scopes=scopes if any(scopes) else ())

    def merged(self, other: Details) -> Details:
        definitions = [self.definition] if other.definition in self.definition else [self.definition, other.definition]
        return Details(
            definition=" ".join(definitions).strip(),
            obsolete=self.obsolete or other.obsolete,
            rdf=distinct(self.rdf + other.rdf),
            obo=distinct(self.obo + other.obo),
            replaced_by=self.replaced_by or other.replaced_by,
        ).with_synonyms(self.scoped_synonyms + other.scoped_synonyms)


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

    def label_of(self, name: str) -> str:
        """A name that is not here is its own label."""
        return self.labels[self.numbers[name]] if name in self.numbers else name

    @cached_property
    def by_folded_text(self) -> dict[str, list[str]]:
        """The ids that have a text as their id, label, exact synonym or end of an IRI, by `folded` text."""
        found = defaultdict(list)
        for name, label, details in zip(self.ids, self.labels, self.all_details, strict=True):
            for key in set(map(folded, {name, label, _iri_end(name), *details.exact_synonyms} - {""})):
                found[key].append(name)
        return dict(found)

    def find(self, text: str) -> int | None:
        """The number of the name that a user means. A knowledge base's `find_entity` takes paths too."""
        found = Resolver(self).find(text)
        return None if found is None else self.numbers[found]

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


@dataclass(frozen=True)
class Candidate(Term):
    path: tuple[str, ...]  # labels, from a root down to its own


class AmbiguousNameError(InputError):
    """A text fits several names."""

    def __init__(self, text: str, candidates: list[Candidate]) -> None:
        self.text, self.candidates = text, candidates
        shown = [
            f"{each.id!r} ({PATH_SEPARATOR.join(each.path)})" if each.path != (each.id,) else repr(each.id)
            for each in candidates[:_CANDIDATES_SHOWN]
        ]
        more = f" and {len(candidates) - len(shown)} more" if len(candidates) > len(shown) else ""
        super().__init__(f"{text!r} fits several names: {', '.join(shown)}{more}. Give one of these ids, or a path.")


class NearMissError(InputError):
    """A text to be stored is nearly a known name, so it may mean that name or a new one."""

    def __init__(self, text: str, known: Term) -> None:
        self.text, self.known = text, known
        super().__init__(
            f"{text!r} may be the known name {known.label!r}. Write {known.id!r} if it is, "
            f"or else add {text!r} as a new term first."
        )


@dataclass(frozen=True)
class Resolver:
    """Finds the id that a user means by a text. Reading is forgiving; writing never merges or splits on a guess.

    A path such as "Shoes > Sneakers" picks, among the names that fit its last step, those below the other steps.
    """

    names: Vocabulary
    parents: Callable[[str], Sequence[str]] = lambda _: ()
    overrides: Vocabulary = field(default_factory=Vocabulary)  # new names, and new text for some of `names`
    hidden: Mapping[str, str] = field(default_factory=dict)  # ids that are gone, each with its successor or ""
    is_relation: bool = False  # "part of", "Part-of" and `part_of` are one relation, but may be several entities

    def find(self, text: str) -> str | None:
        """By id, else label, else either in any letter case, else an IRI's end, else an exact synonym, else a path."""
        found = self._one(text, forgiving=True)
        if found is None:
            return None
        replacement = self._details(found).replaced_by
        return replacement if self._has(replacement) and self._details(found).obsolete else found

    def find_exact(self, text: str) -> str | None:
        """By id, exact label or path only."""
        return self._one(text, forgiving=False)

    def find_for_writing(self, text: str) -> str | None:
        """As `find_exact`, but a text counts as new only if no known name is close to it."""
        found = self.find_exact(text)
        if found is None and (close := self.find(text)) is not None:
            raise NearMissError(text, Term(close, self._label(close)))
        return found

    def matches(self, text: str, *, forgiving: bool = True) -> list[str]:
        """All the ids that fit a text equally well. An obsolete name counts only if no other fits."""
        if self._has(text):
            return [text]
        if self.hidden.get(text):
            return [self.hidden[text]]
        tiers = self._tiers(text, forgiving)
        current = [[name for name in tier if not self._details(name).obsolete] for tier in tiers]
        return next(filter(None, current + tiers), None) or self._by_path(text, forgiving)

    def _one(self, text: str, forgiving: bool) -> str | None:
        found = self.matches(text, forgiving=forgiving)
        if len(found) > 1:
            raise AmbiguousNameError(text, [Candidate(name, self._label(name), self._path(name)) for name in found])
        return found[0] if found else None

    def _tiers(self, text: str, forgiving: bool) -> list[list[str]]:
        """The ids that fit in each way, the surest way first."""
        key = folded(text)
        close = [name for name in self.names.by_folded_text.get(key, []) if name not in self.overrides.numbers]
        close = [name for name in close + self.overrides.by_folded_text.get(key, []) if self._has(name)]
        fold = folded if self.is_relation else _in_any_case
        same_label = [name for name in close if self._label(name) == text]
        any_case = [name for name in close if fold(text) in (fold(name), fold(self._label(name)))]
        if not forgiving:
            return [same_label, any_case] if self.is_relation else [same_label]
        iri_end = [name for name in close if _iri_end(name) == text]
        synonym = [name for name in close if text in self._details(name).exact_synonyms]
        synonym_in_any_case = [name for name in close if fold(text) in map(fold, self._details(name).exact_synonyms)]
        return [same_label, any_case, iri_end, synonym, synonym_in_any_case]

    def _by_path(self, text: str, forgiving: bool) -> list[str]:
        *above, last = (step.strip() for step in text.split(PATH_SEPARATOR.strip()))
        if not above or not all(above) or not last:
            return []
        fold = _in_any_case if forgiving else str
        steps = [fold(step) for step in above]

        def is_directly_below(name: str) -> bool:
            level = {name}
            for step in reversed(steps):
                level = {up for each in level for up in self.parents(each) if fold(self._label(up)) == step}
            return bool(level)

        def is_below(name: str) -> bool:
            return set(steps) <= {fold(self._label(up)) for up in reach(self.parents(name), self.parents)}

        fitting = distinct(name for tier in self._tiers(last, forgiving) for name in tier)
        return list(filter(is_directly_below, fitting)) or list(filter(is_below, fitting))

    def _path(self, name: str) -> tuple[str, ...]:
        return tuple(map(self._label, path_from_root(name, self.parents)))

    def _holder(self, name: str) -> Vocabulary:
        return self.overrides if name in self.overrides.numbers else self.names

    def _has(self, name: str) -> bool:
        return bool(name) and name in self._holder(name).numbers and name not in self.hidden

    def _label(self, name: str) -> str:
        return self._holder(name).label_of(name)

    def _details(self, name: str) -> Details:
        return self._holder(name).details.get(name, NO_DETAILS)


def local_name(iri: str) -> str:
    return re.split("[#/:]", iri.rstrip("#/"))[-1]


def distinct(texts: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(texts))


def folded(text: str) -> str:
    """In lower case, with spaces for underscores and hyphens."""
    return _in_any_case(text).replace("_", " ").replace("-", " ")


def _in_any_case(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()


def _iri_end(name: str) -> str:
    end = local_name(name) if "://" in name else ""
    return "" if end.isdigit() else end
