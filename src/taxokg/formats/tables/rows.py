"""What every kind of table is read into: frames with the `line` number and the text `cells` of each row."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.text import MOST_CHARACTERS, NO_BREAK, SPACE

CELL_BYTES = 16  # what a cell takes in memory, however short
NULLS = ("NULL", r"\N")  # how databases export an empty cell
_YES, _NO = ["true", "yes", "y", "1", "1.0", "x"], ["false", "no", "n", "0", "0.0", "", "null", r"\n", "none"]


@dataclass(frozen=True)
class Table:
    """The rows of one file, sheet or frame, before anything is known of what its columns mean."""

    source: object  # what messages call it
    rows: pl.DataFrame  # all of them, or the first block of a large file
    further_blocks: Iterable[pl.DataFrame] = ()
    names: list[str] | None = None  # of the columns, where the format keeps them apart from the rows
    list_columns: frozenset[int] = frozenset()  # whose cells were lists, and are now parted by bars
    faults: Mapping[int, str] = field(default_factory=dict)  # by column: the error to raise if that column is used

    def require_readable(self, columns: Iterable[int]) -> None:
        for column in columns:
            if column in self.faults:
                raise InputError(self.faults[column])


class Records(str):
    """The name of a source whose rows are counted as records, since they are no lines."""


def place(source: object, line: int) -> str:
    return f"{source}, {'record' if isinstance(source, Records) else 'line'} {line}"


def joined_list(items: Iterable[str]) -> str:
    """Several values as one cell."""
    return " | ".join(item.replace("|", r"\|") for item in items)


def split_list(cell: str) -> list[str]:
    items = (item.replace(r"\|", "|").strip() for item in re.split(r"(?<!\\)\|", cell))
    return list(filter(None, items))


def numbered_rows(lines: list[int], cells: list[list[str]]) -> pl.DataFrame:
    rows = pl.DataFrame({"line": lines, "cells": cells}, schema={"line": pl.UInt32, "cells": pl.List(pl.String)})
    return _tidied(rows)


def rows_of_frame(texts: pl.DataFrame) -> pl.DataFrame:
    return _tidied(texts.select(cells=pl.concat_list(pl.all().fill_null(""))).with_row_index("line", offset=1))


def _tidied(rows: pl.DataFrame) -> pl.DataFrame:
    """Rows without blank ones, and cells as `tidied_text` leaves them."""
    one_form = pl.element().str.replace_all(NO_BREAK, " ", literal=True).str.normalize("NFC")
    return trimmed(rows.with_columns(pl.col("cells").list.eval(one_form)))


def trimmed(rows: pl.DataFrame) -> pl.DataFrame:
    """Without the space around cells, and without blank rows."""
    cells = pl.col("cells")
    rows = rows.with_columns(cells.list.eval(pl.element().str.strip_chars(SPACE)))
    return rows.filter(cells.list.eval(pl.element().str.len_bytes()).list.max() > 0)


def may_be_comment(first_cell: pl.Expr) -> pl.Expr:
    """Or the fence around a table that was copied from Markdown."""
    return first_cell.str.starts_with("#") | first_cell.str.starts_with("```")


def is_comment(width: int) -> pl.Expr:
    """For each row, whether it starts with `# ` and does not fill a table of `width` columns, as `# of legs` may."""
    cells = pl.col("cells")
    is_alone = cells.list.slice(1).list.join("") == ""
    marked = cells.list.first().str.contains(r"^#+(\s|$)") & (is_alone | (cells.list.len() != width))
    return marked | (may_be_comment(cells.list.first()) & (cells.list.len() == 1) & (width > 1))


def columns(rows: pl.DataFrame, names: list[str], source: object, needed: list[str] | None = None) -> pl.DataFrame:
    """The cells as named columns. Each row must fill those that are `needed` (by default all), and have no more.

    A column whose name starts with `-` is left out.
    """
    cells, kept = pl.col("cells"), [name for name in names if not name.startswith("-")]
    table = rows.with_columns(
        cells.list.get(names.index(name), null_on_oob=True).fill_null("").alias(name) for name in kept
    )
    missing = [pl.col(name) == "" for name in (names if needed is None else needed)]
    has_more = (rows["cells"].list.len() > len(names)).any()
    extra = cells.list.slice(len(names)).list.join("") != "" if has_more else pl.lit(False)
    shown = ", ".join(name.partition(":")[0] for name in names)
    problem = f"expected {len(names)} cell(s): {shown}. Mend or remove the row."
    refuse(table, pl.any_horizontal(extra, *missing), source, problem)
    may_be_long = table.filter(pl.any_horizontal(pl.col(kept).str.len_bytes() > MOST_CHARACTERS))
    refuse_long(may_be_long, pl.max_horizontal(pl.col(kept).str.len_chars()), source)
    return table.drop("cells")


def flags(table: pl.DataFrame, name: str, source: object) -> pl.Series:
    """A column of true and false. SSSOM writes `Not` in the one that negates."""
    texts, yes = table[name].str.to_lowercase(), [*_YES, "not"] if name == "negated" else _YES
    refuse(table, ~texts.is_in(yes + _NO), source, f"write true or false under {name}, or leave it empty.")
    return texts.is_in(yes)


def refuse_long(rows: pl.DataFrame, longest: pl.Expr, source: object) -> None:
    refuse(rows, longest > MOST_CHARACTERS, source, f"a cell is over {MOST_CHARACTERS:,} characters. Shorten it.")


def refuse(rows: pl.DataFrame, wrong: pl.Expr | pl.Series, source: object, problem: str) -> None:
    """Raise an error that names the first row that is `wrong`, if there is one."""
    lines = rows.filter(wrong)["line"]
    if len(lines):
        more = f" ({len(lines):,} rows in all.)" if len(lines) > 1 else ""
        raise InputError(f"{place(source, lines[0])}: {problem}{more}")
