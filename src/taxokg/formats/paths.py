"""Category paths: `A > B > C`, with or without an id in front."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from taxokg.errors import InputError
from taxokg.formats.edges import report_left_out
from taxokg.formats.tables.delimited import guarded, is_one_column
from taxokg.formats.tables.rows import NULLS, place, refuse
from taxokg.formats.tables.terms import described
from taxokg.formats.text import MOST_CHARACTERS
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.vocabulary import PATH_SEPARATOR, Vocabulary

log = logging.getLogger("taxokg")

MOST_LEVELS = 200
# Google's `3237 - A > B` and Shopify's `gid://shop/ap-1 : A > B`.
WITH_ID = r"^(?:(\d+)\s+-|([^>]+?)\s+:)\s+(.*)$"
_COMMENT = r"^#(\s|$)"
_ANY_SEPARATOR = re.compile(r" ?(?:[-=]?>>?) ?")
_ESCAPED = r"\>"  # a > within a name


class PathRow(NamedTuple):
    line: int
    id: str  # empty if the row gives none
    levels: tuple[str, ...]


def read_paths(table: pl.DataFrame, source: object) -> KnowledgeBase:
    """From the columns `line`, `path` (a list of cells) and perhaps `id` and text."""
    rows = path_rows(table, source)
    labels: dict[str, str] = {}
    edges = []
    for row, chain in zip(rows, node_chains(rows), strict=True):
        if labels.setdefault(chain[-1], row.levels[-1]) != row.levels[-1]:
            problem = "gives an earlier id to another category. Give each category its own id."
            raise InputError(f"{place(source, row.line)}: {problem}")
        labels |= dict(zip(chain, row.levels, strict=True))
        edges += [(child, IS_A_ID, parent) for parent, child in pairwise(chain)]
    if not edges:
        raise InputError(f"{source}: has no path of two levels. Write one category a line, such as A > B > C.")
    kb = KnowledgeBase.from_table(pl.DataFrame(list(dict.fromkeys(edges)), ["head", "relation", "tail"], orient="row"))
    report_left_out(source, {"repeated path(s)": len(rows) - len({row[1:] for row in rows})})
    if (rows[0].id or joined_path(rows[0].levels)) not in kb.entities.numbers:
        log.warning("%s: read as a category. If it is a title, start it with '# '.", place(source, rows[0].line))
    kb = kb.with_names(Vocabulary(tuple(labels), tuple(labels.values())))
    if set(table.columns) <= {"line", "id", "path", "label"}:
        return kb
    ids = pl.DataFrame([(row.line, row.id or joined_path(row.levels)) for row in rows], ["line", "id"], orient="row")
    return kb.with_names(described(table.drop("id", "label", strict=False).join(ids, "line"), source))


def path_rows(table: pl.DataFrame, source: object) -> list[PathRow]:
    rows = table.filter(~pl.col("path").list.first().str.contains(_COMMENT))
    report_left_out(source, {"comment line(s)": len(table) - len(rows)})
    if (rows["path"].list.len() > 1).any():
        paths = _filled_down(rows["path"].to_list())
    else:
        rows = rows.with_columns(pl.col("path").list.first())
        rows = rows if "id" in rows else _with_ids(rows, source)
        paths = _split(rows["path"].to_list())
    if "label" in rows and lie_below(rows["label"], paths) and max(map(len, paths)) > 1:
        paths = [[*levels, label] if label else levels for levels, label in zip(paths, rows["label"], strict=True)]
    refuse(
        rows,
        pl.Series([not (own and all(own)) for own in paths], dtype=pl.Boolean),
        source,
        "a level of the path is empty. Name every level.",
    )
    refuse(
        rows,
        pl.Series([len(own) > MOST_LEVELS for own in paths], dtype=pl.Boolean),
        source,
        f"a path has over {MOST_LEVELS} levels. Shorten it.",
    )
    ids = rows["id"] if "id" in rows else [""] * len(rows)
    return [PathRow(line, name, tuple(levels)) for line, name, levels in zip(rows["line"], ids, paths, strict=True)]


def node_chains(rows: list[PathRow]) -> Iterator[tuple[str, ...]]:
    """For each row, the ids of its levels. A node without an id has its path as id."""
    # Where two ids have one path, a child belongs to the nearest of them above it.
    ids = {row.levels: row.id for row in reversed(rows)}
    for row in rows:
        ids[row.levels] = row.id
        starts = (row.levels[:depth] for depth in range(1, len(row.levels) + 1))
        yield tuple(ids.get(start) or joined_path(start) for start in starts)


def joined_path(levels: Iterable[str], separator: str = PATH_SEPARATOR) -> str:
    return separator.join(level.replace(">", _ESCAPED) for level in levels)


def separator_in(paths: list[str]) -> str:
    """What most of the paths have between their levels, with the spaces around it."""
    found = Counter(separator for path in paths[:1000] for separator in _ANY_SEPARATOR.findall(path))
    return max(found, key=found.__getitem__, default=PATH_SEPARATOR)


def lie_below(labels: Iterable[str], paths: list[list[str]]) -> bool:
    """Whether a table's paths mostly lead to the parents of its labels, and not to the labels themselves."""
    ends = [levels[-1].casefold() if levels else "" for levels in paths]
    return 2 * sum(label.casefold() not in ("", end) for label, end in zip(labels, ends, strict=True)) > len(paths)


def _split(paths: list[str]) -> list[list[str]]:
    separator = separator_in(paths)
    # Where separators have spaces around them, the sign in "Tanks (>50 l)" is none.
    between = re.compile(r"(?<!\\)" + separator.strip() + (r"(?![\d=])" if separator.endswith(" ") else ""))
    return [
        _without_blank_end([level.strip().replace(_ESCAPED, ">") for level in between.split(path)]) for path in paths
    ]


def _filled_down(rows: list[list[str]]) -> list[list[str]]:
    """From a column for each level. Blank cells on the left stand for those above them."""
    paths: list[list[str]] = []
    for cells in map(_without_blank_end, rows):
        blanks = next((column for column, cell in enumerate(cells) if cell), 0)
        can_fill = paths and len(paths[-1]) >= blanks
        paths.append(paths[-1][:blanks] + cells[blanks:] if can_fill else cells)
    return paths


def _without_blank_end(levels: list[str]) -> list[str]:
    while levels and levels[-1] in ("", *NULLS):
        levels.pop()
    return levels


def _with_ids(rows: pl.DataFrame, source: object) -> pl.DataFrame:
    """Ids are taken off the front only if most lines have one."""
    parts = rows["path"].str.extract_groups(WITH_ID).struct.unnest()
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
    _require_writable(labels, r"[\t\n\r]", path)
    walk = list(_walk(kb, path))
    foreign = {node for node, own in walk if ids[node] not in (own, labels[node])}
    if any(PATH_SEPARATOR in name for name in ids) or not (foreign or len(walk) > len(ids)):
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
    labels, children = [joined_path([label]) for label in kb.entities.labels], defaultdict(list)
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
                stack += [(child, own + PATH_SEPARATOR + labels[child], depth + 1) for child in below]


def _require_writable(texts: tuple[str, ...], unwritable: str, path: Path) -> None:
    for text in texts:
        if found := re.search(unwritable, text):
            raise InputError(f"{path}: a path cannot hold the {found[0]!r} in {text!r}. Rename it, or write .tsv.")
