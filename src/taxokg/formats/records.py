"""Tables whose columns always have names: data frames, Parquet and JSON Lines."""

import io
import json
from pathlib import Path
from typing import Any

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.files import read_bytes, read_text, require_room
from taxokg.formats.headers import record_layout
from taxokg.formats.reading import Reading
from taxokg.formats.tables import from_layout, from_rows, no_rows
from taxokg.formats.terms import joined_synonyms
from taxokg.formats.text import CELL_BYTES, numbered_rows, rows_of_frame
from taxokg.kb.graph import KnowledgeBase


def is_frame(data: object) -> bool:
    return isinstance(data, pl.DataFrame) or (hasattr(data, "iloc") and hasattr(data, "columns"))


def read_frame(frame: Any, reading: Reading, source: object = "The data frame") -> KnowledgeBase:
    """From a pandas or Polars frame."""
    header = [str(name) for name in frame.columns]
    if not len(frame) or not header:
        raise no_rows(source)
    if isinstance(frame, pl.DataFrame):
        texts = [_polars_texts(column, source) for column in frame]
    else:
        texts = [_pandas_texts(frame.iloc[:, position]) for position in range(len(header))]
    rows = rows_of_frame(pl.DataFrame({str(position): own for position, own in enumerate(texts)}), source)
    return _from_records(header, rows, source, reading)


def read_parquet(path: Path, reading: Reading) -> KnowledgeBase:
    raw = read_bytes(path)
    try:
        table = pl.scan_parquet(io.BytesIO(raw))
        cells = table.select(pl.len()).collect().item() * len(table.collect_schema())
        require_room(path, cells * CELL_BYTES, len(raw))
        frame = table.collect()
        # A text that is stored once may stand in every row.
        lengths = frame.select(pl.col(pl.String).str.len_bytes().cast(pl.Int64).sum())
        require_room(path, int(lengths.to_numpy().sum()), len(raw))
    except (pl.exceptions.PolarsError, pl.exceptions.PanicException) as error:
        raise InputError(f"{path}: is not a whole Parquet file ({error}). Save or copy it again.") from error
    return read_frame(frame, reading, path)


def read_json_lines(path: Path, reading: Reading) -> KnowledgeBase:
    """One object a line, or one array. Numbers stay as they are written."""
    decoder = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str)
    positions: dict[str, int] = {}
    lines, rows = [], []
    for line, text in enumerate(read_text(path, reading.get("encoding")).split("\n"), 1):
        if not text.strip():
            continue
        try:
            record = decoder.decode(text)
            if isinstance(record, dict):
                for key in record:
                    positions.setdefault(key, len(positions))
                record = [record.get(key) for key in positions]
            elif positions or not isinstance(record, list):
                raise ValueError("not an object")
            rows.append([_cell(value) for value in record])
        except (ValueError, RecursionError) as error:
            problem = getattr(error, "msg", error)
            raise InputError(f"{path}, line {line}: {problem}. Give one flat JSON object a line.") from error
        lines.append(line)
    table = numbered_rows(lines, rows, path)
    return (
        _from_records(list(positions), table, path, reading) if positions else from_rows(iter([table]), path, reading)
    )


def _from_records(header: list[str], rows: pl.DataFrame, source: object, reading: Reading) -> KnowledgeBase:
    if rows.is_empty():
        raise no_rows(source)
    return from_layout(record_layout(header, rows, source, reading.get("columns")), [rows], source, reading)


def _cell(value: object) -> str:
    if isinstance(value, list):
        return joined_synonyms(tuple(map(_cell, value)))
    if isinstance(value, dict):
        raise ValueError("an object stands where text should")
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a character, which no text can hold
        return value
    return "" if value is None else str(value).lower()


def _pandas_texts(column: Any) -> pl.Series:
    if column.dtype == object:
        column = column.map(lambda cell: _cell(list(cell)) if isinstance(cell, list | tuple) else cell)
    return pl.Series(column.astype("string").fillna("").tolist(), dtype=pl.String)


def _polars_texts(column: pl.Series, source: object) -> pl.Series:
    try:
        if column.dtype == pl.List:
            return pl.Series([_cell(cells) for cells in column.cast(pl.List(pl.String)).to_list()], dtype=pl.String)
        return column.cast(pl.String)
    except pl.exceptions.PolarsError as error:
        raise InputError(f"{source}: the column {column.name!r} is not text or numbers. Drop or convert it.") from error
