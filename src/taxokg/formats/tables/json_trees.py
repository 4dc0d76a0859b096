"""JSON records that hold their `children`, as flat records that name their parents."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

from taxokg.formats.tables.headers import plain_name, role_of
from taxokg.formats.tables.outlines import tree_ids

Record = dict[str, Any]
_CHILDREN = "children|child(ren)?(ids|nodes)|narrower|sub(categories|classes|topics|terms|concepts|types|groups)"


class _TreeNode(NamedTuple):
    line: int  # of the outermost record
    record: Record
    parent: int | None  # a position among the nodes


def children_keys(records: Iterable[Any]) -> set[str]:
    """The keys that hold children: by their names, or because their records have that key again."""
    lists = (item for record in records if isinstance(record, dict) for item in record.items())
    return {
        key
        for key, items in lists
        if isinstance(items, list)
        and items
        and (_names_children(key) or any(isinstance(item, dict) and isinstance(item.get(key), list) for item in items))
        and role_of(key) != "parent"
    }


def flattened(records: list[tuple[int, Any]], keys: set[str]) -> Iterator[tuple[int, Record]]:
    """Every record of some trees, with the `id` and `parent` that its place gives it unless it has its own."""
    has_ids = any(isinstance(record, dict) and field(record, "id") for _, record in records)
    nodes = _nodes(records, keys, "id" if has_ids else "name")
    by_place = tree_ids([name_of(node.record) for node in nodes], [node.parent for node in nodes])
    ids = [field(node.record, "id") or own for node, own in zip(nodes, by_place, strict=True)]
    for (line, record, parent), own_id in zip(nodes, ids, strict=True):
        flat = {"id": own_id, "label": _label(record), "parent": None if parent is None else ids[parent]}
        for key, value in record.items():
            if plain_name(key) in ("parent", "parentid", "parents"):
                flat["parent"] = value
            elif not _holds_children(key, keys) and role_of(key) not in ("id", "label", "child"):
                flat[key] = value
        yield line, flat


def nested_names(value: Any) -> list[Any]:
    """{"animal": {"mammal": ["otter"]}} as records with children."""
    if isinstance(value, dict):
        return [{"name": key, "children": nested_names(below)} for key, below in value.items()]
    return value if isinstance(value, list) else []


def field(record: Record, role: str) -> str:
    """The text under the key that has `role`, or under the key of that very name if there are several."""
    values = (record[key] for key in (role, *record) if key in record and role_of(key) == role)
    return next((value for value in values if isinstance(value, str) and value), "")


def name_of(record: Record) -> str:
    return _label(record) or field(record, "id")


def _label(record: Record) -> str:
    return field(record, "label") or field(record, "child")


def _nodes(records: list[tuple[int, Any]], keys: set[str], plain_key: str) -> list[_TreeNode]:
    """Depth first. A child that is only a text becomes a record with that text under `plain_key`."""
    nodes: list[_TreeNode] = []
    stack = [_TreeNode(line, record, None) for line, record in reversed(records)]
    while stack:
        node = stack.pop()
        if not isinstance(node.record, dict):
            node = node._replace(record={plain_key: node.record})
        lists = (value for key, value in node.record.items() if _holds_children(key, keys) and isinstance(value, list))
        stack += reversed([_TreeNode(node.line, child, len(nodes)) for children in lists for child in children])
        nodes.append(node)
    return nodes


def _holds_children(key: str, keys: set[str]) -> bool:
    return key in keys or _names_children(key)


@lru_cache(maxsize=1024)
def _names_children(key: str) -> bool:
    return re.fullmatch(_CHILDREN, plain_name(key)) is not None
