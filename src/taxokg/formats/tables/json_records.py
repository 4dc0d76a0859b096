"""JSON and JSON Lines: lists of records, alone or within a document."""

import json
import logging
import re
from pathlib import Path
from typing import Any

from taxokg.errors import InputError
from taxokg.formats.files import ending, read_text
from taxokg.formats.tables.headers import header_roles, role_of
from taxokg.formats.tables.json_trees import children_keys, field, flattened, name_of, nested_names
from taxokg.formats.tables.rows import Records, Table, joined_list, numbered_rows, place

log = logging.getLogger("taxokg")

# Numbers stay as they are written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_TOO_DEEP = "the JSON is nested too deeply. Flatten it."
_NO_TEXT = re.compile("[\0\ud800-\udfff]")
_SECOND_RECORD = re.compile(r"\s*\{.*\}\s*\n\s*\{")
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*\{")


def json_tables(path: Path, encoding: str | None) -> list[Table]:
    """One table, or one for each list in a document. People mix up the endings, so the text has the last word."""
    text = read_text(path, encoding)
    has_lines = _SECOND_RECORD.match(text) if ending(path) == ".json" else not _ARRAY_OF_OBJECTS.match(text)
    if has_lines:
        lines = enumerate(text.split("\n"), 1)
        return [_table([(number, _parsed(line, path, number)) for number, line in lines if line.strip()], path)]
    try:
        lists = _record_lists(_parsed(text, path, 1))
    except RecursionError as error:
        raise InputError(f"{path}: {_TOO_DEEP}") from error
    # Beside nodes and links, other lists may describe the file.
    tables = {key: records for key, records in lists.items() if any(map(_names_a_table, records[:100]))} or lists
    for key in lists.keys() - tables.keys():
        log.warning("%s: left out the list %r, which is no table of terms or edges.", path, key)
    return [
        _table(list(enumerate(records, 1)), Records(f"{path}, {key!r}" if len(lists) > 1 else path))
        for key, records in tables.items()
    ]


def _record_lists(value: Any) -> dict[str, list[Any]]:
    """The lists of records in a document, by their keys."""
    if not isinstance(value, dict):
        return {"": value if isinstance(value, list) else [value]}
    if name_of(value) and children_keys([value]):
        return {"": [value]}  # the root of a tree
    if lists := {key: inner for key, inner in value.items() if _is_list_of(inner, (dict, list))}:
        return lists
    objects = {key: inner for key, inner in value.items() if isinstance(inner, dict)}
    wrapped = [inner for inner in objects.values() if any(_is_list_of(items, dict) for items in inner.values())]
    if len(objects) == 1 and wrapped:
        return _record_lists(wrapped[0])
    if objects and all(map(name_of, objects.values())):
        return {"": [{"id": key} | record for key, record in objects.items()]}
    if objects:
        return _record_lists(wrapped[0]) if len(wrapped) == 1 else {"": nested_names(value)}
    if _names_a_table(value):
        return {"": [value]}
    # {"otter": ["mammal"]} and {"mammal": ["otter"]} look alike, so --columns must say which is the parent.
    lists = {key: inner if isinstance(inner, list) else [inner] for key, inner in value.items()}
    return {"": [{"key": key, "value": item} for key, items in lists.items() for item in items]}


def _names_a_table(record: Any) -> bool:
    if not isinstance(record, dict):
        return isinstance(record, list)
    return bool(header_roles(list(record)) or children_keys([record]) or "head" in map(role_of, record))


def _is_list_of(value: object, kind: type | tuple[type, ...]) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {first_line + error.lineno - 1}: {error.msg}. Mend the JSON.") from error
    except RecursionError as error:
        raise InputError(f"{path}, line {first_line}: {_TOO_DEEP}") from error


def _table(records: list[tuple[int, Any]], source: object) -> Table:
    """From records by their numbers. Objects have named columns, and arrays are rows like those of a CSV file."""
    if keys := children_keys(record for _, record in records):
        records = list(flattened(records, keys))
    are_objects = bool(records) and isinstance(records[0][1], dict)
    positions: dict[str, int] = {}
    rows, list_columns, faults = [], set(), dict[int, str]()
    for line, record in records:
        if not isinstance(record, dict if are_objects else list):
            raise InputError(f"{place(source, line)}: is unlike the first. Give all as objects, or all as arrays.")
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
    return Table(source, numbered_rows([line for line, _ in records], rows), (), names, frozenset(list_columns), faults)


def _text(value: object) -> str:
    """An object stands for its id or name."""
    if isinstance(value, dict):
        value = field(value, "id") or name_of(value) or value
    if isinstance(value, dict | list):
        raise ValueError("a structure stands where text should")
    if isinstance(value, str):
        if _NO_TEXT.search(value):
            raise ValueError("a text holds a NUL or half of a character")
        return value
    return "" if value is None else str(value).lower()
