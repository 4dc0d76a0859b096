"""The parents that a table's cells name, and those that codes such as 01.1.2 spell."""

import ast
import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property

import polars as pl

from taxokg.formats.tables.rows import NULLS, split_list

# What programs and people write for "none". Any of these could also be a name, such as NA for Namibia.
_MAYBE_NULL = {"null", "none", "nil", "nan", "na", "n/a", "#n/a", "<na>", "-", "0", "-1", "0.0", "-1.0"}
_WHOLE_NUMBER = re.compile(r"0*(\d+?)(\.0+)?")
_LIKE_AN_ID = re.compile(r"\S*[^\W\d]\S*[\d:/]\S*")


class Parents:
    """Reads the `parent` cells of a table whose terms are under `id`, and perhaps have a `label`."""

    def __init__(self, table: pl.DataFrame) -> None:
        self._rows = table.explode("parent", empty_as_null=False)
        self._has_labels = "label" in table

    def unusual_cells(self) -> list[str]:
        """The cells that may not be one parent's id as they stand."""
        if self._has_labels:
            return self._others.to_list()
        cells = self._rows["parent"]
        is_unusual = cells.str.contains(r"[|;,\[{]|^\d+\.0+$")
        short = cells.filter(cells.str.len_bytes() <= max(map(len, _MAYBE_NULL))).unique()
        nulls = short.filter(short.str.to_lowercase().is_in(_MAYBE_NULL) | short.is_in(NULLS))
        return [*cells.filter(is_unusual).unique(), *nulls]

    def names_in(self, cell: str) -> list[str]:
        """The parents in a cell, as they are written."""
        if self._is_known(cell):
            return [cell]
        if not cell or self._is_null(cell):
            return []
        if (items := listed(cell)) is not None:
            return items
        if "|" in cell:
            return split_list(cell)
        if re.fullmatch(r"[^;&]+(;[^\s;]+)+", cell):  # in a name, a space follows a semicolon
            return cell.split(";")
        for separator in ";, ":
            parts = [part.strip() for part in cell.split(separator) if part.strip()]
            if len(parts) > 1 and self._are_parents(parts, cell, separator):
                return parts
        return [cell]

    def ids_of(self, name: str) -> list[str]:
        """The terms that a name may stand for. One that the table lacks is a new term."""
        if name in self._ids:
            return [name]
        if name in self._labels:
            return self._labels[name]
        if number := _WHOLE_NUMBER.fullmatch(name):  # a spreadsheet or pandas has made 1.0 of 1, or 1 of 01
            if (number[2] or self._has_labels) and len(ids := self._numbers.get(number[1], [])) == 1:
                return ids
            if number[2] and self._has_floats:
                return [number[1]]
        return [name]

    def _are_parents(self, parts: list[str], cell: str, separator: str) -> bool:
        """`Food, Drink` is one name if Food lies under it, and `Paris, Texas` if nothing is called Texas."""
        if separator == " ":
            return self._has_labels and all(part in self._ids for part in parts) and _LIKE_AN_ID.match(cell) is not None
        if any((part, cell) in self._pairs for part in parts):
            return False
        return all(self._is_known(part) or part in self._lone_cells or _LIKE_AN_ID.fullmatch(part) for part in parts)

    def _is_known(self, name: str) -> bool:
        return name in self._ids or name in self._labels

    def _is_null(self, cell: str) -> bool:
        return cell in NULLS or (cell.lower() in _MAYBE_NULL and (self._has_labels or self._is_closed))

    @cached_property
    def _others(self) -> pl.Series:
        """The cells that are no ids."""
        cells = self._rows["parent"].unique()
        return cells.filter((cells != "") & ~cells.is_in(self._rows["id"].implode()))

    @cached_property
    def _is_closed(self) -> bool:
        """Whether the parents have rows of their own, so that one without a row is the mark of a root."""
        return len(self._others) == 1 and self._rows["parent"].n_unique() > 1

    @cached_property
    def _has_floats(self) -> bool:
        return any(cell.endswith(".0") and cell[:-2] in self._ids for cell in self._others)

    @cached_property
    def _ids(self) -> set[str]:
        return set(self._rows["id"])

    @cached_property
    def _lone_cells(self) -> set[str]:
        return set(self._others)

    @cached_property
    def _pairs(self) -> set[tuple[str, str]]:
        rows = self._rows.filter(pl.col("parent").str.contains("[;,]"))
        return {pair for name in ("id", "label") if name in rows for pair in rows.select(name, "parent").iter_rows()}

    @cached_property
    def _labels(self) -> dict[str, list[str]]:
        labelled = self._rows.filter(pl.col("label") != "").select("label", "id") if self._has_labels else None
        return {} if labelled is None else _grouped(labelled.unique(maintain_order=True).iter_rows())

    @cached_property
    def _numbers(self) -> dict[str, list[str]]:
        return _grouped((number[1], name) for name in self._ids if (number := _WHOLE_NUMBER.fullmatch(name)))


def listed(cell: str) -> list[str] | None:
    """The items of a list as JSON, Python or PostgreSQL write one into a cell, if it is one."""
    if cell[:1] + cell[-1:] not in ("[]", "{}") or not re.match(r"""^.\s*(["'\d]|.$)""", cell):
        return None
    try:
        items = ast.literal_eval(f"[{cell[1:-1]}]")
    except (ValueError, SyntaxError, TypeError, RecursionError, MemoryError):
        return None
    return [str(item).strip() for item in items] if all(isinstance(item, str | int) for item in items) else None


def parent_codes(codes: Iterable[str]) -> dict[str, str]:
    """For each code that has one, the longest other code that it starts with."""
    codes = list(codes)
    stems = {code.rstrip("."): code for code in codes}
    if len({*map(len, stems)}) == 1 and all(map(str.isdigit, stems)):  # padded, as 10101500 lies under 10100000
        stems = {re.sub("(00)+$", "", code): code for code in codes}
    parts = [re.split("[./-]", stem) for stem in stems]
    has_parts = 2 * sum(len(own) > 1 for own in parts) > len(parts)
    # 1.11 follows 1.10 where parts count up, but lies under 1.1 where each digit is a level, as in 01.11 or A00.01.
    widths = {len(own[0]) for own in parts if len(own) > 1}
    by_digit = not has_parts or (max(map(len, parts)) == 2 and len(widths) == 1 and widths != {1})
    parents = {}
    for stem, code in stems.items():
        ends = (end for end in range(len(stem) - 1, 0, -1) if by_digit or stem[end] in "./-" or stem[:end].isalpha())
        if parent := next((stems[stem[:end]] for end in ends if stem[:end] in stems), None):
            parents[code] = parent
    return parents


def spell_a_tree(ids: pl.Series) -> bool:
    """Whether most ids are dotted codes, nearly all of which continue another: 01, 01.1, 01.1.1."""
    ids = ids.str.strip_suffix(".")
    dotted = ids.filter(ids.str.contains(r"^[A-Z]?\d+(\.\d+)+$"))
    continued = dotted.str.replace(r"\.\d+$", "").is_in(ids.implode())
    return 2 * len(dotted) > len(ids) and continued.sum() >= 0.9 * len(dotted)


def _grouped(pairs: Iterable[tuple[str, ...]]) -> dict[str, list[str]]:
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return dict(groups)
