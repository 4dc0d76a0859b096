"""pandas and Polars data frames, and Parquet files."""

import io
from pathlib import Path
from typing import Any

import numpy as np
import polars as pl

from taxokg.errors import InputError
from taxokg.formats.files import read_bytes, require_room
from taxokg.formats.tables.rows import CELL_BYTES, Table, joined_list, rows_of_frame


def is_frame(data: object) -> bool:
    return isinstance(data, pl.DataFrame) or (hasattr(data, "iloc") and hasattr(data, "columns"))


def frame_table(frame: Any, source: object = "The data frame") -> Table:
    names = [str(name) for name in frame.columns]
    texts, list_columns, faults = {}, set(), {}
    for position, name in enumerate(names):
        try:
            is_polars = isinstance(frame, pl.DataFrame)
            column = frame.to_series(position) if is_polars else _from_pandas(frame.iloc[:, position])
            if isinstance(column.dtype, pl.List | pl.Array):
                list_columns.add(position)
            texts[str(position)] = _as_text(column)
        except (TypeError, UnicodeError, pl.exceptions.PolarsError):
            faults[position] = f"{source}: the column {name!r} is not text or numbers. Choose others with --columns."
            texts[str(position)] = pl.repeat("", len(frame), eager=True)
    rows = rows_of_frame(pl.DataFrame(texts or {"0": pl.Series([], dtype=pl.String)}))
    return Table(source, rows, names=names, list_columns=frozenset(list_columns), faults=faults)


def parquet_table(path: Path) -> Table:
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
    return frame_table(frame, path)


def _as_text(column: pl.Series) -> pl.Series:
    values = column.dtype.inner if isinstance(column.dtype, pl.List | pl.Array) else column.dtype
    if values.is_nested() or values == pl.Object or (values != column.dtype and values.is_float()):
        raise TypeError("structures and vectors are no names")
    if column.dtype.is_nested():
        lists = column.cast(pl.List(pl.String)).list.drop_nulls().to_list()
        return pl.Series([joined_list(items or ()) for items in lists], dtype=pl.String)
    if column.dtype.is_float():
        column = column.fill_nan(None)
        # A gap turns a column of whole numbers into floats, as the parents of a pandas frame's roots do.
        if column.has_nulls() and ((column == column.round()) & (column.abs() <= 2**53)).all():
            column = column.cast(pl.Int64)
    return column.cast(pl.String)


def _from_pandas(column: Any) -> pl.Series:
    """Without Polars' own conversion, which needs PyArrow and one type a column."""
    if column.dtype == np.float64:
        return pl.Series(column.to_numpy())
    values = [None if is_gap else value for value, is_gap in zip(column.tolist(), column.isna(), strict=True)]
    kinds = set(map(type, values))
    if dict in kinds:
        raise TypeError("structures are no names")
    if kinds.isdisjoint((list, tuple, set, np.ndarray)):
        return pl.Series(column.astype("string").fillna("").tolist(), dtype=pl.String)
    return pl.Series([_items(value) for value in values], dtype=pl.List(pl.String))


def _items(value: object) -> list[str]:
    items = list(value) if isinstance(value, list | tuple | set | np.ndarray) else [value]
    if any(isinstance(item, dict | list | float | np.floating) for item in items):
        raise TypeError("structures and vectors are no names")
    return [str(item) for item in items if item is not None]
