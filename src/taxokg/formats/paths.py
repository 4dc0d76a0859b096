"""Category paths: `A > B > C`, with or without an id in front."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import polars as pl

from taxokg.errors import InputError
from taxokg.formats.edges import distinct_edges, report_left_out
from taxokg.formats.tables.delimited import guarded, is_one_column
from taxokg.formats.tables.rows import refuse
from taxokg.formats.text import MOST_CHARACTERS
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary

log = logging.getLogger("taxokg")

_BETWEEN = " > "
MOST_LEVELS = 200
# Google's `3237 - A > B` and Shopify's `gid://shop/ap-1 : A > B`.
_WITH_ID = r"^(?:(\d+)\s+-|([^>]+?)\s+:)\s+(.*)$"
_COMMENT = r"^#(\s|$)"


def read_paths(table: pl.DataFrame, source: object) -> KnowledgeBase:
    """From the columns `line`, `path` (a list of cells) and perhaps `id`. A node without an id has its path as id."""
    table = table.with_columns(pl.col("path").list.join(">").str.strip_chars_end(">"))
    rows = table.filter(~pl.col("path").str.contains(_COMMENT))
    report_left_out(source, {"comment line(s)": len(table) - len(rows)})
    if "id" not in rows:
        rows = _with_ids(rows, source)
    rows = rows.select("line", "id", levels=pl.col("path").str.split(">").list.eval(pl.element().str.strip_chars()))
    refuse(rows, pl.col("levels").list.contains(""), source, "a level of the path is empty. Name every level.")
    refuse(
        rows, pl.col("levels").list.len() > MOST_LEVELS, source, f"a path has over {MOST_LEVELS} levels. Shorten it."
    )
    rows = rows.with_columns(path=pl.col("levels").list.join(_BETWEEN))
    rows = rows.with_columns(id=pl.when(pl.col("id") != "").then("id").otherwise("path"))
    renamed = pl.col("levels").list.last() != pl.col("levels").list.last().first().over("id")
    refuse(rows, renamed, source, "gives an earlier id to another category. Give each category its own id.")

    # Where two ids have one path, a child belongs to the nearest of them above it.
    ids = dict(rows.reverse().select("path", "id").iter_rows())
    labels: dict[str, str] = {}
    edges = []
    for name, levels, path in rows.select("id", "levels", "path").iter_rows():
        ids[path], labels[name] = name, levels[-1]
        for depth in range(len(levels) - 1, 0, -1):
            above = _BETWEEN.join(levels[:depth])
            is_listed = above in ids
            parent = ids.setdefault(above, above)
            edges.append((name, IS_A_ID, parent))
            if is_listed:
                break
            name, labels[parent] = parent, levels[depth - 1]
    if not edges:
        raise InputError(f"{source}: has no path of two levels. Write one category a line, such as A > B > C.")
    kb = distinct_edges(pl.DataFrame(edges, ["head", "relation", "tail"], orient="row"), source)
    if rows["id"][0] not in kb.entities.numbers:
        log.warning("%s, line %d: read as a category. If it is a title, start it with '# '.", source, rows["line"][0])
    return kb.with_names(Vocabulary(tuple(labels), tuple(labels.values())))


def _with_ids(rows: pl.DataFrame, source: object) -> pl.DataFrame:
    """Ids are taken off the front only if most lines have one."""
    parts = rows["path"].str.extract_groups(_WITH_ID).struct.unnest()
    if 2 * parts["3"].count() <= len(rows):
        return rows.with_columns(id=pl.lit(""))
    rows = rows.with_columns(id=parts["1"].fill_null(parts["2"]), rest=parts["3"])
    is_title = (pl.col("id").cum_count() == 0) & ~pl.col("path").str.contains(">")
    report_left_out(source, {"title line(s)": len(rows.filter(is_title))})
    rows = rows.filter(~is_title)
    refuse(rows, pl.col("id").is_null(), source, "has no id in front, as other lines have. Add one.")
    return rows.with_columns(path="rest")


def path_lines(kb: KnowledgeBase, path: Path) -> tuple[str, int]:
    """The text of a file of paths, and how many entities it does not keep the identity of."""
    ids, labels = kb.entities.ids, kb.entities.labels
    if not len(kb.taxonomy):
        raise InputError(f"{path}: category paths need is-a edges, and there are none. Write .tsv instead.")
    _require_writable(labels, r"[>\t\n\r]", path)
    walk = list(_walk(kb, path))
    foreign = {node for node, own in walk if ids[node] not in (own, labels[node])}
    if any(_BETWEEN in name for name in ids) or not (foreign or len(walk) > len(ids)):
        lines = [own for _, own in walk]
        lost = foreign | set(np.flatnonzero(np.bincount([node for node, _ in walk]) > 1).tolist())
    else:
        _require_writable(ids, r"[>\t\n\r]|\s:(\s|$)|^\d+\s+-(\s|$)", path)
        mark = " - " if all(re.fullmatch("[0-9]+", name) for name in ids) else " : "
        lines, lost = [ids[node] + mark + own for node, own in walk], set()
    _require_writable(tuple(lines), _COMMENT, path)
    return _as_text(lines), len(lost)


def _as_text(lines: list[str]) -> str:
    """Lines are quoted only where their own commas or quotation marks would be misread."""
    lines = pl.select(guarded(pl.lit(pl.Series(lines)))).to_series().to_list()
    if not is_one_column("\n".join(lines)) or any(line[0] == line[-1] == '"' for line in lines):
        lines = ['"' + line.replace('"', '""') + '"' for line in lines]
    return "\n".join(lines) + "\n"


def _walk(kb: KnowledgeBase, path: Path) -> Iterator[tuple[int, str]]:
    """Each entity with its path, once under every parent, depth first. Its children follow its first line."""
    labels, children = kb.entities.labels, defaultdict(list)
    for child, _, parent in kb.taxonomy.tolist():
        children[parent].append(child)
    has_parent = np.bincount(kb.taxonomy[:, 0], minlength=len(labels)) > 0
    # Concepts start first, so that the first lines show the format. What is left after the roots hangs on a cycle.
    starts = sorted(range(len(labels)), key=lambda node: (has_parent[node], node not in children, labels[node]))
    seen = set()
    for start in starts:
        stack = [] if start in seen else [(start, labels[start], 1)]
        while stack:
            node, own, depth = stack.pop()
            if depth > MOST_LEVELS or len(own) + len(kb.entities.ids[node]) + len(" : '") > MOST_CHARACTERS:
                raise InputError(f"{path}: the path to {labels[node]!r} is too long to read back. Write .tsv instead.")
            yield node, own
            if node not in seen:
                seen.add(node)
                below = sorted(children.get(node, []), key=labels.__getitem__, reverse=True)
                stack += [(child, own + _BETWEEN + labels[child], depth + 1) for child in below]


def _require_writable(texts: tuple[str, ...], unwritable: str, path: Path) -> None:
    for text in texts:
        if found := re.search(unwritable, text):
            raise InputError(f"{path}: a path cannot hold the {found[0]!r} in {text!r}. Rename it, or write .tsv.")
