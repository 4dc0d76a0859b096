"""Text files as numbered rows of cells."""

import csv
import gzip
import io
import logging
import re
import unicodedata
import zlib
from collections import Counter
from functools import partial
from itertools import islice
from pathlib import Path

import polars as pl

from taxokg.errors import InputError

log = logging.getLogger("taxokg")

MOST_BYTES = 2**31
MOST_CHARACTERS = 10_000
_BLOCK = 2**24
_SAMPLED_LINES = 200
_UTF8_LETTER = re.compile(rb"[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}")
_SURROGATE = re.compile("[\ud800-\udfff]")  # what Python makes of an argument that is not UTF-8
_SPACE, _NO_BREAK = " \t\n\ufeff", "\xa0"


def read_text(path: Path) -> str:
    """The text of a plain or gzipped file, with every line ending as a line feed."""
    from bs4 import UnicodeDammit

    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            raw = b"".join(islice(iter(partial(file.read, _BLOCK), b""), MOST_BYTES // _BLOCK + 1))
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path}: cannot be read ({getattr(error, 'strerror', None) or error}).") from error
    if len(raw) > MOST_BYTES:
        raise InputError(f"{path}: holds more than 2 GiB of text. Split it into several files.")
    if not raw:
        return ""
    decoded = UnicodeDammit(raw, user_encodings=["utf-8", "windows-1252"])
    text = decoded.unicode_markup or ""
    if decoded.original_encoding not in ("utf-8", "utf-16le", "utf-16be", "windows-1252") or "\0" in text:
        raise InputError(f"{path}: is not text in UTF-8, UTF-16 or Windows-1252. Save it as UTF-8 text.")
    if decoded.original_encoding == "windows-1252":
        if letter := _UTF8_LETTER.search(raw):  # read as Windows-1252, that letter would be garbled
            line = raw.count(b"\n", 0, letter.start()) + 1
            raise InputError(
                f"{path}, line {line}: is in UTF-8, but other text in the file is not. Save it all as UTF-8."
            )
        log.info("%s: not UTF-8, so read as Windows-1252.", path)
    return text.replace("\r\n", "\n").replace("\r", "\n")


def read_tabbed(path: Path) -> pl.DataFrame:
    """The `line` number and `cells` of each row that is not blank. Only tabs have a meaning."""
    return tidied(_split_at_tabs(read_text(path)), path)


def read_delimited(path: Path) -> pl.DataFrame:
    """As `read_tabbed`, for a table that a spreadsheet may have saved: tabs, commas or semicolons, and quotes."""
    text = read_text(path)
    separator = _separator(text, path)
    if separator != "\t":
        return tidied(_parse_csv(text, separator, path), path)
    rows = _split_at_tabs(text)
    return tidied(unquoted(rows) if '"' in text else rows, path)


def tidied(rows: pl.DataFrame, source: object) -> pl.DataFrame:
    """Rows without blank ones, and cells in one Unicode form without the space around them."""
    cells = pl.col("cells")
    tidy = pl.element().str.replace_all(_NO_BREAK, " ", literal=True).str.strip_chars(_SPACE).str.normalize("NFC")
    rows = rows.with_columns(cells.list.eval(tidy))
    longest = rows.select(cells.list.eval(pl.element().str.len_chars()).list.max()).to_series().fill_null(0)
    refuse(rows, longest > MOST_CHARACTERS, source, f"a cell is over {MOST_CHARACTERS:,} characters. Shorten it.")
    return rows.filter(longest > 0)


def tidied_name(text: object) -> str:
    """A name that came from no file, as `tidied` would leave it."""
    if not isinstance(text, str) or _SURROGATE.search(text):
        raise InputError(f"A name must be valid text, which {text!r} is not.")
    name = unicodedata.normalize("NFC", text.replace(_NO_BREAK, " ").strip(_SPACE))
    if not 0 < len(name) <= MOST_CHARACTERS:
        raise InputError(f"A name needs 1 to {MOST_CHARACTERS:,} characters, but one has {len(name):,}.")
    return name


def columns(rows: pl.DataFrame, names: list[str], source: object, optional: int = 0) -> pl.DataFrame:
    """The cells as named columns. Each row must fill all but the last `optional` of them, and no more."""
    cells = pl.col("cells")
    table = rows.with_columns(
        cells.list.get(position, null_on_oob=True).fill_null("").alias(name) for position, name in enumerate(names)
    )
    missing = pl.any_horizontal(pl.col(name) == "" for name in names[: len(names) - optional])
    extra = cells.list.slice(len(names)).list.join("") != ""
    problem = f"expected {len(names)} filled cell(s): {', '.join(names)}. Mend or remove the row."
    refuse(table, missing | extra, source, problem)
    return table.drop("cells")


def refuse(rows: pl.DataFrame, wrong: pl.Expr | pl.Series, source: object, problem: str) -> None:
    """Raise an error that names the first row that is `wrong`, if there is one."""
    lines = rows.filter(wrong)["line"]
    if len(lines):
        more = f" ({len(lines):,} rows in all.)" if len(lines) > 1 else ""
        raise InputError(f"{source}, line {lines[0]}: {problem}{more}")


def write_tabbed(table: pl.DataFrame, path: Path) -> None:
    table.write_csv(path, separator="\t", include_header=False, quote_style="never")


def _split_at_tabs(text: str) -> pl.DataFrame:
    lines = pl.Series("cells", [text]).str.split("\n").explode()
    return lines.str.split("\t").to_frame().with_row_index("line", offset=1)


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
    return pl.DataFrame({"line": lines[:-1], "cells": rows}, schema={"line": pl.UInt32, "cells": pl.List(pl.String)})


def _separator(text: str, path: Path) -> str:
    """Tabs if half the rows have any. Else commas or semicolons: whichever cuts more rows into equal parts."""
    lines = [line[:MOST_CHARACTERS] for line in text[:1_000_000].split("\n")[:_SAMPLED_LINES] if line.strip()]
    if 2 * sum("\t" in line for line in lines) >= len(lines):
        return "\t"

    def regular_rows(separator: str) -> int:
        widths = Counter(len(next(csv.reader([line], delimiter=separator))) for line in lines)
        return max((count for width, count in widths.items() if width > 1), default=0)

    commas, semicolons = regular_rows(","), regular_rows(";")
    if commas == semicolons > 0:
        raise InputError(f"{path}: both commas and semicolons could part its cells. Add a header row, or use tabs.")
    return "," if commas > semicolons else ";" if semicolons else "\t"
