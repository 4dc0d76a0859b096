"""The numbered names of entities or relations."""

from __future__ import annotations

import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from taxokg.errors import InputError

Ints = NDArray[np.int64]
Floats = NDArray[np.float32]
Reals = NDArray[np.float64]
Bools = NDArray[np.bool_]


@dataclass(frozen=True)
class Names:
    """Distinct ids with a label each. A name's number is its position."""

    ids: tuple[str, ...] = ()
    labels: tuple[str, ...] = ()

    @classmethod
    def of(cls, ids: Iterable[str]) -> Names:
        """Names that are their own labels."""
        distinct = tuple(dict.fromkeys(ids))
        return cls(distinct, distinct)

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def numbers(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.ids)}

    @cached_property
    def _loose_matches(self) -> dict[str, list[int]]:
        matches = defaultdict(list)
        for number, pair in enumerate(zip(self.ids, self.labels, strict=True)):
            for key in {_folded(text) for text in pair}:
                matches[key].append(number)
        return dict(matches)

    def find(self, text: str) -> int | None:
        """The name that a user means: by id, else by label, else by either in any letter case."""
        if text in self.numbers:
            return self.numbers[text]
        loose = self._loose_matches.get(_folded(text), [])
        matches = [number for number in loose if self.labels[number] == text] or loose
        if len(matches) > 1:
            ids = ", ".join(repr(self.ids[number]) for number in matches)
            raise InputError(f"{text!r} fits several names: {ids}. Give one of these ids.")
        return matches[0] if matches else None

    def take(self, numbers: Ints) -> Names:
        chosen = numbers.tolist()
        return Names(tuple(self.ids[n] for n in chosen), tuple(self.labels[n] for n in chosen))

    def joined(self, other: Names) -> tuple[Names, Ints]:
        """These names followed by the new ones of `other`, and the number there of each name in `other`."""
        numbers = np.array([self.numbers.get(name, -1) for name in other.ids], dtype=np.int64)
        new = np.flatnonzero(numbers < 0)
        if not len(new):
            return self, numbers
        numbers[new] = len(self) + np.arange(len(new))
        added = other.take(new)
        return Names(self.ids + added.ids, self.labels + added.labels), numbers

    def labelled(self, labels: dict[str, str]) -> Names:
        return Names(self.ids, tuple(labels.get(name, old) for name, old in zip(self.ids, self.labels, strict=True)))


def _folded(text: str) -> str:
    return unicodedata.normalize("NFC", text).casefold()
