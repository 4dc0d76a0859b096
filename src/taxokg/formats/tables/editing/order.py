"""Where a new row belongs in the order that a file already has."""

import re
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Mapping, Sequence
from itertools import pairwise
from typing import Any

from taxokg.formats.tables.editing.grid import Position

Levels = tuple[str, ...]  # the labels from a root down to a term
_MOSTLY = 0.9  # a file that is kept by hand has a few rows out of place
_SAMPLED_ROWS = 5000


class RowOrder:
    """Rows that are sorted by some columns, or grouped by one. Otherwise new rows go to the end."""

    def __init__(self, lines: list[int], cells: list[list[str]], columns: list[int]) -> None:
        """`columns` are those that the rows may be ordered by, the likeliest first."""
        self._lines, self._cells, self._count = lines, cells, 0
        keys = [_key(form, chosen) for chosen in (columns, *([own] for own in columns)) for form in _FORMS]
        self.sort_key = next((key for key in keys if _is_sorted(list(map(key, cells[:_SAMPLED_ROWS])))), None)
        by_column = {column: [_at(row, column) for row in cells] for column in columns}
        self._groups = {
            column: dict(zip(values, lines, strict=True)) for column, values in by_column.items() if _is_grouped(values)
        }

    def position(self, values: Mapping[int, str]) -> Position:
        self._count += 1
        cells = [values.get(column, "") for column in range(max(values) + 1)]
        if self.sort_key:
            row = bisect_right(self._cells, self.sort_key(cells), key=self.sort_key)
            return Position(self._lines[max(row - 1, 0)], row > 0, (1, self.sort_key(cells)))
        last_lines = (lines.get(_at(cells, column)) for column, lines in self._groups.items())
        return Position(next(filter(None, last_lines), self._lines[-1]), rank=(1, self._count))


class TreeOrder:
    """Rows in which each term is followed by all that lie below it."""

    def __init__(self, rows: Sequence[tuple[int, Levels]]) -> None:
        self._last_lines: dict[Levels, int] = {}
        self._children: dict[Levels, dict[str, int]] = defaultdict(dict)  # with their first lines
        for line, levels in rows:
            for depth, label in enumerate(levels):
                self._last_lines[levels[:depth]] = self._last_lines[levels[: depth + 1]] = line
                self._children[levels[:depth]].setdefault(label, line)
        siblings = [pair for labels in self._children.values() for pair in pairwise(map(str.casefold, labels))]
        self._is_alphabetical = _mostly([one <= other for one, other in siblings])
        self._ranks: dict[Levels, int] = {}

    def position(self, levels: Levels) -> Position:
        """Among its siblings by the alphabet if they are so ordered, and else after them."""
        depth = max(depth for depth in range(len(levels)) if levels[:depth] in self._last_lines)
        above, below = levels[:depth], range(depth, len(levels))
        if not self._is_alphabetical:
            ranks = [self._ranks.setdefault(levels[: at + 1], len(self._ranks)) for at in below]
            return Position(self._last_lines[above], rank=(-depth, ranks))
        names = [levels[at].casefold() for at in below]
        later = [line for label, line in self._children[above].items() if label.casefold() > names[0]]
        return Position(later[0] if later else self._last_lines[above], not later, (-depth, names))


def is_tree_order(paths: Sequence[Levels]) -> bool:
    """Whether a term mostly follows its parent, or another term below its parent, if any has come before."""
    seen, follows = set[Levels](), []
    for earlier, levels in pairwise(paths):
        seen.update(earlier[: depth + 1] for depth in range(len(earlier)))
        parent = levels[:-1]
        if parent in seen:
            follows.append(earlier[: len(parent)] == parent and earlier[: len(levels)] != levels)
    return _mostly(follows)


def _naturally(text: str) -> list[Any]:
    """A key by which T9 comes before T10."""
    return [(len(part), part) if at % 2 else part for at, part in enumerate(re.split(r"(\d+)", text.casefold()))]


_FORMS: list[Callable[[str], Any]] = [_naturally, str.casefold, str]


def _key(form: Callable[[str], Any], columns: list[int]) -> Callable[[list[str]], list[Any]]:
    return lambda cells: [form(_at(cells, column)) for column in columns]


def _is_sorted(keys: list[Any]) -> bool:
    steps = [one < other for one, other in pairwise(keys) if one != other]
    return (
        len(steps) > 1
        and _mostly(steps)
        and _mostly([one <= other for one, other in pairwise(keys[:: len(keys) // 20 + 1])])
    )


def _is_grouped(values: list[str]) -> bool:
    """Whether equal values stand together. Where none repeats, that says nothing."""
    repeats = len(values) - len(set(values))
    return repeats > 0 and sum(one == other for one, other in pairwise(values)) >= _MOSTLY * repeats


def _mostly(truths: list[bool]) -> bool:
    return bool(truths) and sum(truths) >= _MOSTLY * len(truths)


def _at(cells: list[str], column: int) -> str:
    return cells[column] if column < len(cells) else ""
