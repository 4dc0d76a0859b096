"""Text files whose cells are parted by tabs, commas or semicolons."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice, takewhile
from pathlib import Path
from typing import Literal

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.files import read_text
from taxokg.formats.tables.outlines import indented_rows
from taxokg.formats.tables.rows import Table, numbered_rows, refuse_long, trimmed
from taxokg.formats.text import MOST_CHARACTERS, in_one_form

_BLOCK = 2**23  # characters
_SAMPLED_LINES = 200
_FORMULA = r"'*[=+\-@]"

# What a line may be: one cell; cells; or cells or else a name in an outline.
LineForm = Literal["whole", "cells", "any"]


def read_tabbed(path: Path, encoding: str | None = None) -> pl.DataFrame:
    """The `line` number and `cells` of each row that is not blank. Only tabs have a meaning."""
    rows = trimmed(_split_at_tabs(read_text(path, encoding), 1))
    refuse_long(rows, pl.col("cells").list.eval(pl.element().str.len_chars()).list.max(), path)
    return rows


def read_delimited(path: Path) -> pl.DataFrame:
    """As `read_tabbed`, for a table that a spreadsheet may have saved: tabs, commas or semicolons, and quotes."""
    text = read_text(path)
    return pl.concat(_blocks(text, separator_of(text, path), path))


def delimited_table(text: str, path: Path, form: LineForm) -> Table:
    if form == "any" and _is_indented(text):
        rows = indented_rows(text)
        return Table(path, numbered_rows(list(range(1, len(rows) + 1)), rows))
    blocks = _blocks(text, "\t" if form == "whole" else separator_of(text, path), path)
    return Table(path, next((rows for rows in blocks if len(rows)), numbered_rows([], [])), blocks)


def _blocks(text: str, separator: str, path: Path) -> Iterator[pl.DataFrame]:
    """The rows, for tabs a block at a time, which takes less memory."""
    if separator != "\t":
        yield _unguarded(_parse_csv(text, separator, path))
        return
    start, line = 0, 1
    while start <= len(text):
        end = text.find("\n", start + _BLOCK)
        block = text[start : end if end >= 0 else None]
        rows = _split_at_tabs(block, line)
        rows = trimmed(unquoted(rows) if '"' in block else rows)
        yield _unguarded(rows) if "'" in block else rows
        start, line = start + len(block) + 1, line + block.count("\n") + 1


def write_tabbed(table: pl.DataFrame, path: Path) -> None:
    table.write_csv(path, separator="\t", include_header=False, quote_style="never")


def guarded(cell: pl.Expr) -> pl.Expr:
    """An apostrophe in front keeps a spreadsheet from running a cell as a formula. Reading takes it off again."""
    is_number = cell.str.contains(r"^-[0-9]+(\.[0-9]+)?$")
    return pl.when(cell.str.contains(f"^{_FORMULA}") & ~is_number).then("'" + cell).otherwise(cell)


def _unguarded(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.with_columns(pl.col("cells").list.eval(pl.element().str.replace(f"^'({_FORMULA})", "$1")))


def _split_at_tabs(text: str, first_line: int) -> pl.DataFrame:
    # Whole texts take one Unicode form twenty times as fast as their cells do.
    lines = pl.read_lines(in_one_form(text).encode() + b"\n").to_series()
    return lines.str.split("\t").to_frame("cells").with_row_index("line", offset=first_line)


def unquoted(rows: pl.DataFrame) -> pl.DataFrame:
    """Only a cell that is quoted whole was quoted by a program: `pipe 5"` must not swallow the next rows."""
    cell = pl.element()
    inside = cell.str.strip_prefix('"').str.strip_suffix('"').str.replace_all('""', '"', literal=True)
    plain = pl.when(cell.str.contains(r'^"([^"]|"")*"$')).then(inside).otherwise(cell)
    return rows.with_columns(pl.col("cells").list.eval(plain))


def _parse_csv(text: str, separator: str, path: Path) -> pl.DataFrame:
    # Quotation marks in the comments at the top need not come in pairs.
    comments = takewhile(lambda line: line.startswith("#") or not line.strip(), io.StringIO(text))
    rows = [next(csv.reader([line[:MOST_CHARACTERS]], delimiter=separator)) for line in comments]
    reader = csv.reader(
        islice(io.StringIO(text), len(rows), None), delimiter=separator, skipinitialspace=True, strict=True
    )
    lines = list(range(1, len(rows) + 2))
    first = lines[-1]
    try:
        for row in reader:
            rows.append(row)
            lines.append(first + reader.line_num)
    except csv.Error as error:
        remedy = "Check the quotation marks from there on, or give --columns path if each line is a category path."
        raise InputError(f"{path}, line {lines[-1]}: {error}. {remedy}") from error
    return numbered_rows(lines[:-1], rows)


def is_one_column(text: str) -> bool:
    """Whether the lines are category paths, in which commas and semicolons are text: "Food, Drink > Tea"."""
    lines = _sampled_lines(text)
    paths = sum(">" in line for line in lines)
    if 3 * paths >= len(lines):
        lines = [re.sub("[,;] ", "", line) for line in lines]
    return paths > 0 and 2 * max(_regular_rows(lines, ","), _regular_rows(lines, ";")) < len(lines)


def separator_of(text: str, path: Path) -> str:
    """Tabs if half the rows have any. Else commas, semicolons or bars: whichever cuts most rows into equal parts."""
    lines = _sampled_lines(text)
    if 2 * sum("\t" in line for line in lines) >= len(lines) or is_one_column(text):
        return "\t"
    counts = {separator: _regular_rows(lines, separator) for separator in ",;|"}
    if counts[","] == counts[";"] >= max(counts["|"], 1):
        raise InputError(
            f"{path}: both commas and semicolons could part its cells. "
            "Add a header row or use tabs, or give --columns path if each line is a category path."
        )
    return max(counts, key=counts.__getitem__) if any(counts.values()) else "\t"


def _is_indented(text: str) -> bool:
    """Whether the lines are an outline: single names, a good part of them indented further than the first."""
    lines = _sampled_lines(text)
    indents = [len(line) - len(line.lstrip()) for line in lines]
    if not lines or 4 * sum(indent > indents[0] for indent in indents) < len(lines):
        return False
    has_cells = max(_regular_rows(lines, separator) for separator in ",;|") > 0.8 * len(lines)
    has_paths = 2 * sum(">" in line for line in lines) > len(lines)
    return not (has_cells or has_paths or any("\t" in line.strip() for line in lines))


def _sampled_lines(text: str) -> list[str]:
    """The first lines that are not blank, and no comments unless there is nothing else."""
    lines = [line for line in text[:1_000_000].split("\n") if line.strip()]
    plain = (line for line in lines if not line.startswith("#"))
    return [line[:MOST_CHARACTERS] for line in list(islice(plain, _SAMPLED_LINES)) or lines[:_SAMPLED_LINES]]


def _regular_rows(lines: list[str], separator: str) -> int:
    widths = Counter(len(next(csv.reader([line], delimiter=separator))) for line in lines)
    return max((count for width, count in widths.items() if width > 1), default=0)
