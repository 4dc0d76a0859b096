"""A delimited text in which cells and rows can be changed, while every other character stays."""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping
from typing import Any, NamedTuple

import polars as pl

from taxokg.formats.source import NotInPlace
from taxokg.formats.tables.delimited import guarded

_LINE = re.compile(r"[^\r\n]*(?:\r\n|\r|\n)|[^\r\n]+")
_SAMPLED_ROWS = 200


class Position(NamedTuple):
    """Where a new row goes. New rows in one place are sorted by `rank`."""

    line: int
    is_after: bool = True
    rank: tuple[Any, ...] = ()


class Grid:
    """Rows are known by the line that they start on. New cells are quoted and spaced as their column's are."""

    def __init__(self, text: str, separator: str, lines: list[int], width: int) -> None:
        """`lines` are those of the rows below the header."""
        self.separator, self.width = separator, width
        self._lines: list[str] = _LINE.findall(text)
        line_ends = Counter(line[len(line.rstrip("\r\n")) :] for line in self._lines[:_SAMPLED_ROWS])
        self._line_end = max(filter(None, line_ends), key=line_ends.__getitem__, default="\n")
        self._ends_open = not text.endswith(("\n", "\r"))
        self._lines[-1] += self._line_end if self._ends_open else ""
        self._new: dict[tuple[int, bool], list[tuple[tuple[Any, ...], str]]] = defaultdict(list)
        quoted = "" if separator == "\t" else r' *"(?:[^"]|"")*(?:"|\Z)|'  # between tabs, quotes hide nothing
        self._cell = re.compile(rf"{quoted}[^{separator}\r\n]*")
        self._sample = [self._cells(line)[0] for line in lines[:_SAMPLED_ROWS]]
        self._is_ragged = any(len(cells) < width for cells in self._sample)

    def set(self, line: int, column: int, value: str) -> None:
        cells, line_end = self._cells(line)
        if value or column < len(cells):
            cells += [self._written(at, "") for at in range(len(cells), column + 1)]
            cells[column] = self._written(column, value, like=cells[column])
            self._lines[line - 1] = self.separator.join(cells) + line_end

    def delete(self, line: int) -> None:
        self._cells(line)
        self._lines[line - 1] = ""

    def insert(self, position: Position, values: Mapping[int, str]) -> None:
        width = max([0 if self._is_ragged else self.width, *(column + 1 for column in values if values[column])])
        row = self.separator.join(self._written(column, values.get(column, "")) for column in range(width))
        self._cells(position.line)
        self._new[position[:2]].append((position.rank, row + self._line_end))

    def text(self) -> str:
        lines = self._lines.copy()
        for (line, is_after), rows in self._new.items():
            new = "".join(row for _, row in sorted(rows, key=lambda ranked: ranked[0]))
            lines[line - 1] = lines[line - 1] + new if is_after else new + lines[line - 1]
        text = "".join(lines)
        return text.removesuffix("\n").removesuffix("\r") if self._ends_open else text

    def _cells(self, line: int) -> tuple[list[str], str]:
        """A row's cells as they are written, and its line end. A row of several lines is first joined into one."""
        for later in range(line, len(self._lines) + 1):
            row, cells, start = self._lines[line - 1], list[str](), 0
            while not cells or row[start - 1 : start] == self.separator:
                cells.append(self._cell.match(row, start)[0])  # type: ignore[index]
                start += len(cells[-1]) + 1
            if start <= len(row) or not row:
                break
            self._lines[line - 1], self._lines[later] = row + self._lines[later], ""
        return cells, row[start - 1 :]

    def _written(self, column: int, value: str, like: str = "") -> str:
        """`value` in the manner of the cell that it replaces, or else of most in its column that are as full."""
        if self.separator == "\t" and re.search("[\t\r\n]", value):
            raise NotInPlace(f"a cell between tabs cannot hold {value[:40]!r}")
        own = [cells[column] for cells in self._sample if column < len(cells)]
        models = [cell for cell in own if bool(cell.strip(' "')) == bool(value)] or own
        by_choice = [cell for cell in models if not self._needs_quotes(cell.strip(' "'))]
        is_quoted = 2 * sum(cell.lstrip().startswith('"') for cell in by_choice) > len(by_choice)
        is_spaced = like.startswith(" ") if like else 2 * sum(cell.startswith(" ") for cell in models) > len(models)
        cell = pl.select(guarded(pl.lit(value))).item()
        if is_quoted or self._needs_quotes(cell):
            cell = '"' + cell.replace('"', '""') + '"'
        return " " * is_spaced + cell

    def _needs_quotes(self, value: str) -> bool:
        if self.separator == "\t":
            return len(value) > 1 and value[0] == value[-1] == '"'
        return any(mark in value for mark in (self.separator, '"', "\n", "\r"))
