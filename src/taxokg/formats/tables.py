"""A user's table of triples or of child/parent pairs, from a text file or a data frame."""

import logging
import re
from pathlib import Path
from typing import Any

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.text import columns, read_delimited, tidied
from taxokg.kb.base import IS_A_ID, KnowledgeBase, means_is_a

log = logging.getLogger("taxokg")

TRIPLE = ["head", "relation", "tail"]
PAIR = ["child", "parent"]
_USUAL_NAMES = {
    "head": "head h subject subj s source from headentity entity1",
    "relation": "relation r rel predicate pred p property relationship relationtype",
    "tail": "tail t object obj o target to tailentity entity2",
    "child": "child term entity hyponym narrower subclass",
    "parent": "parent concept category hypernym broader superclass",
}
_ROLES = {name: role for role, names in _USUAL_NAMES.items() for name in names.split()}
_MOST_TITLE_ROWS = 10
_NAME_THEM = "Name the columns head, relation and tail, or child and parent, in whichever order they stand."


def read_table(path: Path, *, find_is_a: bool = True) -> KnowledgeBase:
    names, rows = below_header(read_delimited(path), path)
    if rows.is_empty():
        raise InputError(f"{path}: has no rows. Give one edge a line: head, relation and tail, parted by tabs.")
    return _knowledge_base(names, rows, path, find_is_a)


def read_frame(frame: Any, *, find_is_a: bool = True) -> KnowledgeBase:
    """From a pandas or Polars frame. Its columns count by their names if those are usual ones, else by position."""
    header = [str(name) for name in frame.columns]
    if not isinstance(frame, pl.DataFrame):
        texts = frame.astype("string").fillna("")
        frame = pl.DataFrame([texts.iloc[:, position].tolist() for position in range(len(header))], orient="col")
    if frame.is_empty():
        raise InputError("The data frame has no rows.")
    cells = frame.select(cells=pl.concat_list(pl.all().cast(pl.String).fill_null("")))
    rows = tidied(cells.with_row_index("line", offset=1), "The data frame")
    names = _roles(header)
    if not names and _misplaced(header):
        raise InputError(f"The data frame's columns {header} are ambiguous. {_NAME_THEM}")
    return _knowledge_base(names, rows, "The data frame", find_is_a)


def below_header(rows: pl.DataFrame, source: object) -> tuple[list[str] | None, pl.DataFrame]:
    """The columns that a header names, if there is one, and the rows after it. A title may stand above a header."""
    for position, cells in enumerate(rows["cells"].head(_MOST_TITLE_ROWS).to_list()):
        if names := _roles(cells):
            if position:
                log.info("%s: skipped %d title row(s) above the header.", source, position)
            return names, rows.slice(position + 1)
        if sum(map(bool, cells)) > 1:
            # "tail, part of, dog" is a fair first edge, so one usual name among three cells is no sign of a header.
            if _misplaced(cells) and sum(len(cell) > 1 for cell in cells if _role(cell)) >= len(cells) - 1:
                raise InputError(f"{source}, line {rows['line'][position]}: is partly a header. {_NAME_THEM}")
            break
    return None, rows


def _role(cell: str) -> str:
    return _ROLES.get(re.sub(r"[\s_-]", "", cell).lower(), "")


def _misplaced(cells: list[str]) -> bool:
    """Whether reading the columns by position would go against a usual name among `cells`."""
    order = PAIR if len(cells) == len(PAIR) else TRIPLE
    return any(_role(cell) in order and _role(cell) != role for cell, role in zip(cells, order, strict=False))


def _roles(cells: list[str]) -> list[str] | None:
    filled = cells[: max((position + 1 for position, cell in enumerate(cells) if cell), default=0)]
    roles = [_role(cell) for cell in filled]
    return roles if sorted(roles) in (sorted(TRIPLE), sorted(PAIR)) else None


def _knowledge_base(names: list[str] | None, rows: pl.DataFrame, source: object, find_is_a: bool) -> KnowledgeBase:
    if names is None:
        two_cells = rows.select((pl.col("cells").list.slice(2).list.join("") == "").all()).item()
        names = PAIR if two_cells else TRIPLE
    table = columns(rows, names, source)
    if "parent" in names:
        if not find_is_a:
            raise InputError(f"{source}: has two columns, but facts need three: head, relation and tail.")
        log.info("%s: read as is-a edges, with the columns %s.", source, ", ".join(names))
        table = table.select(head="child", relation=pl.lit(IS_A_ID), tail="parent")
    elif find_is_a:
        spellings = [relation for relation in table["relation"].unique() if means_is_a(relation)]
        table = table.with_columns(pl.col("relation").replace(dict.fromkeys(spellings, IS_A_ID)))
    return distinct_edges(table, source)


def distinct_edges(table: pl.DataFrame, source: object) -> KnowledgeBase:
    kb = KnowledgeBase.from_table(table)
    if len(kb) < len(table):
        log.info("%s: %d repeated edge(s) count once.", source, len(table) - len(kb))
    return kb
