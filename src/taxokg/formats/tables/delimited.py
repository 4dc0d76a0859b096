"""Text files whose cells are parted by tabs, commas or semicolons."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.files import read_text
from taxokg.formats.tables.rows import numbered_rows, trimmed
from taxokg.formats.text import MOST_CHARACTERS, in_one_form

_BLOCK = 2**23  # characters
_SAMPLED_LINES = 200
_FORMULA = r"'*[=+\-@]"


def read_tabbed(path: Path, encoding: str | None = None) -> pl.DataFrame:
    """The `line` number and `cells` of each row that is not blank. Only tabs have a meaning."""
    return trimmed(_split_at_tabs(read_text(path, encoding), 1), path)


def read_delimited(path: Path) -> pl.DataFrame:
    """As `read_tabbed`, for a table that a spreadsheet may have saved: tabs, commas or semicolons, and quotes."""
    return pl.concat(delimited_blocks(path))


def delimited_blocks(path: Path, encoding: str | None = None, separator: str | None = None) -> Iterator[pl.DataFrame]:
    """`read_delimited` a block at a time, which takes less memory."""
    text = read_text(path, encoding)
    separator = separator or _separator(text, path)
    if separator != "\t":
        yield _unguarded(_parse_csv(text, separator, path))
        return
    start, line = 0, 1
    while start <= len(text):
        end = text.find("\n", start + _BLOCK)
        block = text[start : end if end >= 0 else None]
        rows = _split_at_tabs(block, line)
        rows = trimmed(unquoted(rows) if '"' in block else rows, path)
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
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True, strict=True)
    lines, rows = [1], []
    try:
        for row in reader:
            rows.append(row)
            lines.append(reader.line_num + 1)
    except csv.Error as error:
        raise InputError(f"{path}, line {lines[-1]}: {error}. Check the quotation marks from there on.") from error
    return numbered_rows(lines[:-1], rows, path)


def is_one_column(text: str) -> bool:
    """Whether the lines are category paths, in which commas and semicolons are text: "Food, Drink > Tea"."""
    lines = _sampled_lines(text)
    paths = sum(">" in line for line in lines)
    if 3 * paths >= len(lines):
        lines = [re.sub("[,;] ", "", line) for line in lines]
    return paths > 0 and 2 * max(_regular_rows(lines, ","), _regular_rows(lines, ";")) < len(lines)


def _separator(text: str, path: Path) -> str:
    """Tabs if half the rows have any. Else commas or semicolons: whichever cuts more rows into equal parts."""
    lines = _sampled_lines(text)
    if 2 * sum("\t" in line for line in lines) >= len(lines) or is_one_column(text):
        return "\t"
    commas, semicolons = _regular_rows(lines, ","), _regular_rows(lines, ";")
    if commas == semicolons > 0:
        raise InputError(f"{path}: both commas and semicolons could part its cells. Add a header row, or use tabs.")
    return "," if commas > semicolons else ";" if semicolons else "\t"


def _sampled_lines(text: str) -> list[str]:
    return list(
        islice((line[:MOST_CHARACTERS] for line in text[:1_000_000].split("\n") if line.strip()), _SAMPLED_LINES)
    )


def _regular_rows(lines: list[str], separator: str) -> int:
    widths = Counter(len(next(csv.reader([line], delimiter=separator))) for line in lines)
    return max((count for width, count in widths.items() if width > 1), default=0)
