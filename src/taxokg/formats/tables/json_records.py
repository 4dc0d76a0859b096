"""JSON and JSON Lines: lists of records, and trees whose records hold their `children`."""

import json
import logging
import re
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path
from typing import Any

from taxokg.errors import InputError
from taxokg.formats.files import ending, read_text
from taxokg.formats.tables.headers import header_roles, plain_name, role_of
from taxokg.formats.tables.outlines import tree_ids
from taxokg.formats.tables.rows import Records, Table, joined_list, numbered_rows, place

log = logging.getLogger("taxokg")

# Numbers stay as they are written.
_DECODER = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=lambda _: None)
_NO_TEXT = re.compile("[\0\ud800-\udfff]")
_SECOND_RECORD = re.compile(r"\s*\{.*\}\s*\n\s*\{")
_ARRAY_OF_OBJECTS = re.compile(r"\s*\[\s*\{")
_CHILDREN = "_?children|child(ren)?(ids|nodes)|narrower|sub(categories|classes|topics|terms|concepts|types|groups)"


def json_tables(path: Path, encoding: str | None) -> list[Table]:
    """One table, or one for each list in a document. People mix up the endings, so the text has the last word."""
    text = read_text(path, encoding)
    has_lines = _SECOND_RECORD.match(text) if ending(path) == ".json" else not _ARRAY_OF_OBJECTS.match(text)
    if has_lines:
        lines = enumerate(text.split("\n"), 1)
        return [_table_of({number: _parsed(line, path, number) for number, line in lines if line.strip()}, path)]
    lists = _record_lists(_parsed(text, path, 1))
    # Beside nodes and links, other lists may describe the file.
    tables = {key: records for key, records in lists.items() if records and _names_a_table(records[0])} or lists
    for key in lists.keys() - tables.keys():
        log.warning("%s: left out the list %r, which is no table of terms or edges.", path, key)
    return [
        _table_of(dict(enumerate(records, 1)), Records(f"{path}, {key!r}" if len(lists) > 1 else path))
        for key, records in tables.items()
    ]


def _record_lists(value: Any) -> dict[str, list[Any]]:
    """The lists of records in a document, by their keys."""
    if not isinstance(value, dict):
        return {"": value if isinstance(value, list) else [value]}
    lists = {key: own for key, own in value.items() if _is_list_of(own, (dict, list))}
    if _name(value) and any(_is_children_key(key) for key in value):
        return {"": [value]}  # the root of a tree
    if lists:
        return lists
    objects = {key: own for key, own in value.items() if isinstance(own, dict)}
    is_wrapped_tree = len(objects) == 1 and any(map(_children, objects.values()))
    if objects and len(objects) == len(value) and all(map(_name, objects.values())):
        return {"": [own if is_wrapped_tree else {"id": key} | own for key, own in objects.items()]}
    wrapped = [own for own in objects.values() if any(_is_list_of(inner, dict) for inner in own.values())]
    if len(wrapped) == 1:
        return _record_lists(wrapped[0])
    if objects:
        return {"": _nested_names(value)}
    if _names_a_table(value):
        return {"": [value]}
    # {"otter": ["mammal"]} and {"mammal": ["otter"]} look alike, so --columns must say which is the parent.
    items = ((key, item) for key, own in value.items() for item in (own if isinstance(own, list) else [own]))
    return {"": [{"key": key, "value": item} for key, item in items]}


def _nested_names(value: Any) -> list[Any]:
    """{"animal": {"mammal": ["otter"]}} as records with children."""
    if isinstance(value, dict):
        return [{"name": key, "children": _nested_names(own)} for key, own in value.items()]
    return value if isinstance(value, list) else []


def _table_of(records: dict[int, Any], source: object) -> Table:
    is_tree = any(isinstance(record, dict) and any(_children(record)) for record in records.values())
    return _table(list(_flattened(records)) if is_tree else list(records.items()), source)


def _flattened(records: dict[int, Any]) -> Iterator[tuple[int, dict[str, Any]]]:
    """Every record of some trees, with the `id` and `parent` that its place gives it unless it has its own."""
    nodes: list[tuple[int, dict[str, Any], int | None]] = []
    stack: list[tuple[int, Any, int | None]] = [(line, record, None) for line, record in reversed(records.items())]
    while stack:
        line, record, parent = stack.pop()
        record = record if isinstance(record, dict) else {"": record}  # a child that is given by its id or name
        stack += [(line, child, len(nodes)) for child in reversed(_children(record))]
        nodes.append((line, record, parent))
    names = [_name(record) or str(record.get("") or "") for _, record, _ in nodes]
    by_place = tree_ids(names, [parent for _, _, parent in nodes])
    has_ids = any(_field(record, "id") for _, record, _ in nodes)
    ids = [
        _field(record, "id") or (record.get("") if has_ids else "") or own
        for (_, record, _), own in zip(nodes, by_place, strict=True)
    ]
    for (line, record, parent), name, own_id in zip(nodes, names, ids, strict=True):
        rest = {key: value for key, value in record.items() if key and not _is_children_key(key)}
        rest = {key: value for key, value in rest.items() if _role(key) not in ("id", "label", "child", "parent")}
        stated = [value for key, value in record.items() if plain_name(key) in ("parent", "parentid", "parents")]
        placed = stated[0] if stated else None if parent is None else ids[parent]
        yield line, {"id": own_id, "label": "" if has_ids and "" in record else name, "parent": placed} | rest


def _children(record: dict[str, Any]) -> list[Any]:
    return [child for key, own in record.items() if isinstance(own, list) and _is_children_key(key) for child in own]


@lru_cache(maxsize=1024)
def _is_children_key(key: str) -> bool:
    return re.fullmatch(_CHILDREN, plain_name(key)) is not None


_role = lru_cache(maxsize=1024)(role_of)


def _field(record: dict[str, Any], role: str) -> str:
    """The text under the key that has `role`, or under the key of that very name if there are several."""
    fields = (record[key] for key in (role, *record) if key in record and _role(key) == role)
    return next((own for own in fields if isinstance(own, str) and own), "")


def _name(record: dict[str, Any]) -> str:
    return _field(record, "label") or _field(record, "child") or _field(record, "id")


def _names_a_table(record: Any) -> bool:
    if not isinstance(record, dict):
        return isinstance(record, list)
    return bool(header_roles(list(record)) or any(_is_children_key(key) or _role(key) == "head" for key in record))


def _is_list_of(value: object, kind: type | tuple[type, ...]) -> bool:
    return isinstance(value, list) and bool(value) and all(isinstance(item, kind) for item in value)


def _parsed(text: str, path: Path, first_line: int) -> Any:
    try:
        return _DECODER.decode(text)
    except json.JSONDecodeError as error:
        raise InputError(f"{path}, line {first_line + error.lineno - 1}: {error.msg}. Mend the JSON.") from error
    except RecursionError as error:
        raise InputError(f"{path}, line {first_line}: the JSON is nested too deeply. Flatten it.") from error


def _table(records: list[tuple[int, Any]], source: object) -> Table:
    """From records by their numbers. Objects have named columns, and arrays are rows like those of a CSV file."""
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
        value = _field(value, "id") or _name(value) or value
    if isinstance(value, dict | list):
        raise ValueError("a structure stands where text should")
    if isinstance(value, str):
        if _NO_TEXT.search(value):
            raise ValueError("a text holds a NUL or half of a character")
        return value
    return "" if value is None else str(value).lower()
