"""The tables in a file of any table format, or in a data frame."""

from pathlib import Path
from typing import Any

from taxokg.errors import InputError
from taxokg.formats.files import ending, read_text
from taxokg.formats.tables.delimited import LineForm, delimited_table
from taxokg.formats.tables.frames import frame_table, is_frame, parquet_table
from taxokg.formats.tables.json_records import json_tables
from taxokg.formats.tables.rows import Table
from taxokg.formats.tables.workbook import workbook_tables

_WORKBOOKS, _PARQUET = (".xlsx", ".xlsm"), (".parquet", ".pq")
BINARY_ENDINGS = (*_WORKBOOKS, *_PARQUET)


def tables_in(source: Any, encoding: str | None = None, form: LineForm = "cells") -> list[Table]:
    """At least one table, and none without rows. `form` is for text files."""
    tables = [frame_table(source)] if is_frame(source) else _tables_in_file(Path(source), encoding, form)
    if not any(len(table.rows) for table in tables):
        raise no_rows("The data frame" if is_frame(source) else source)
    return [table for table in tables if len(table.rows)]


def no_rows(source: object) -> InputError:
    return InputError(f"{source}: has no rows. Give one edge a row: head, relation and tail.")


def _tables_in_file(path: Path, encoding: str | None, form: LineForm) -> list[Table]:
    kind = ending(path)
    if kind in _WORKBOOKS:
        return workbook_tables(path)
    if kind in _PARQUET:
        return [parquet_table(path)]
    if kind in (".json", ".jsonl", ".ndjson"):
        return json_tables(path, encoding)
    return [delimited_table(read_text(path, encoding), path, form)]
