"""Outlines: one name a row, indented below its parent."""

import re
from collections import defaultdict

import polars as pl

from taxokg.formats.tables.rows import Table, refuse
from taxokg.kb.vocabulary import PATH_SEPARATOR

_BULLET = re.compile(r"^[-*+•]\s+")
_SAMPLED_ROWS = 10_000


def indented_rows(text: str) -> list[list[str]]:
    """Each line with an empty cell for each level of its indent, as a spreadsheet holds an outline."""
    rows, indents = [], list[int]()
    for line in text.expandtabs(4).split("\n"):
        if name := line.strip():
            indent = len(line) - len(line.lstrip())
            indents = [*(own for own in indents if own < indent), indent]
        rows.append([""] * (len(indents) - 1) + [_BULLET.sub("", name)])
    return rows


def is_outline(table: Table) -> bool:
    places = table.rows.head(_SAMPLED_ROWS)["cells"].list.eval((pl.element() != "").arg_true())
    return table.names is None and (places.list.len() == 1).all() and places.list.first().n_unique() > 1


def outline_terms(table: Table) -> pl.DataFrame:
    """The outline as a table of terms."""
    rows = pl.concat([table.rows, *table.further_blocks]).filter(~pl.col("cells").list.first().str.starts_with("# "))
    filled = pl.col("cells").list.eval(pl.element() != "")
    refuse(rows, filled.list.sum() > 1, table.source, "a row of an outline has one name. Mend or remove the row.")
    rows = rows.select("line", depth=filled.list.arg_max(), label=pl.col("cells").list.join(""))
    parents, above = [], list[tuple[int, int]]()
    for row, depth in enumerate(rows["depth"]):
        while above and above[-1][0] >= depth:
            above.pop()
        parents.append(above[-1][1] if above else None)
        above.append((depth, row))
    ids = tree_ids(rows["label"].to_list(), parents)
    return rows.with_columns(id=pl.Series(ids), parent=pl.Series([["" if at is None else ids[at]] for at in parents]))


def tree_ids(names: list[str], parents: list[int | None]) -> list[str]:
    """A node's id is its name, or its path if the name stands under several parents, as `Other` does.

    `parents` has the position of each node's parent, which comes before it.
    """
    under, paths = defaultdict(set), list[str]()
    for name, parent in zip(names, parents, strict=True):
        paths.append(name if parent is None else paths[parent] + PATH_SEPARATOR + name)
        if parent is not None:
            under[name].add(paths[parent])
    return [
        path if len(under[name]) > 1 or (parent is not None and names[parent] == name) else name
        for name, parent, path in zip(names, parents, paths, strict=True)
    ]
