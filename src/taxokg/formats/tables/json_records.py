"""JSON and JSON Lines: lists of records, and trees whose records hold their `children`."""

import json
from pathlib import Path
from typing import Any

from taxokg.errors import InputError
from taxokg.formats.files import read_text
from taxokg.formats.tables.rows import Records, Table, joined_list, numbered_rows, place

# Numbers stay as they are written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_NAMING_KEYS = ("id", "name", "label")


def json_lines_tables(path: Path, encoding: str | None) -> list[Table]:
    lines = enumerate(read_text(path, encoding).split("\n"), 1)
    return [_table({line: _parsed(text, path, line) for line, text in lines if text.strip()}, path)]


def json_tables(path: Path, encoding: str | None) -> list[Table]:
    value = _parsed(read_text(path, encoding), path, 1)
    return [_table(dict(enumerate(value if isinstance(value, list) else [value], 1)), Records(path))]


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {first_line + error.lineno - 1}: {error.msg}. Mend the JSON.") from error
    except RecursionError as error:
        raise InputError(f"{path}, line {first_line}: the JSON is nested too deeply. Flatten it.") from error


def _table(records: dict[int, Any], source: object) -> Table:
    """From records by their numbers. Objects have named columns, and arrays are rows like those of a CSV file."""
    are_objects = isinstance(next(iter(records.values()), None), dict)
    positions: dict[str, int] = {}
    rows, list_columns, faults = [], set(), dict[int, str]()
    for line, record in records.items():
        if not isinstance(record, dict if are_objects else list):
            raise InputError(f"{place(source, line)}: every record must be an object, or every one an array.")
        if isinstance(record, dict):
            for key in record:
                positions.setdefault(key, len(positions))
            record = [record.get(key) for key in positions]
        cells = []
        for column, value in enumerate(record):
            try:
                cells.append(joined_list(map(_text, value)) if isinstance(value, list) else _text(value))
            except ValueError as error:
                faults.setdefault(column, f"{place(source, line)}: {error}. Mend it, or skip it with --columns.")
                cells.append("?")
            if isinstance(value, list):
                list_columns.add(column)
        rows.append(cells)
    names = list(positions) if are_objects else None
    return Table(source, numbered_rows(list(records), rows, source), (), names, frozenset(list_columns), faults)


def _text(value: object) -> str:
    """An object stands for its id or name."""
    if isinstance(value, dict):
        value = next((value[key] for key in _NAMING_KEYS if key in value), value)
    if isinstance(value, dict | list):
        raise ValueError("a structure stands where text should")
    if isinstance(value, str):
        value.encode()  # JSON can spell half of a character, which no text can hold
        return value
    return "" if value is None else str(value).lower()
