"""Lists of terms, candidates and queries. They have no header, and commas in them are text."""

from pathlib import Path

import polars as pl

from taxokg.formats.tables.delimited import read_tabbed, unquoted
from taxokg.formats.tables.headers import TRIPLE
from taxokg.formats.tables.rows import columns, refuse

ASKED = "?"


def read_names(path: Path) -> list[str]:
    return columns(unquoted(read_tabbed(path)), ["name"], path)["name"].to_list()


def read_queries(path: Path) -> list[tuple[str, str, str]]:
    table = columns(unquoted(read_tabbed(path)), TRIPLE, path)
    refuse(table, pl.sum_horizontal(pl.col(TRIPLE) == ASKED) > 1, path, "a query can have ? in one position only.")
    return table.select(TRIPLE).rows()
