"""Where a table's rows start and what each column holds: by its header, by --columns, or by position."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from itertools import zip_longest
from typing import NamedTuple

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.tables.checks import REMEDY, check_first_row, check_shape, starts_with_header
from taxokg.formats.tables.headers import (
    PAIR,
    SKIP,
    TRIPLE,
    header_roles,
    is_column_name,
    is_layout,
    plain_name,
    role_of,
)
from taxokg.formats.tables.rows import Table, is_comment, place
from taxokg.kb.spellings import means_is_a

log = logging.getLogger("taxokg")

_MOST_TITLE_ROWS = 10
_SAMPLED_ROWS = 200

Columns = str | Sequence[str] | None
IsKnown = Callable[[str], bool] | None
RolesOf = Callable[[list[str]], list[str] | None]


class Layout(NamedTuple):
    roles: list[str]  # one for each column
    header: list[str]  # empty if there is none
    last_line: int  # of the comments, titles and header
    is_stated: bool = False  # by --columns
    is_template: bool = False  # for ROBOT, with its template strings as the header


def find_layout(table: Table, columns: Columns, is_known: IsKnown = None) -> Layout:
    by_position, by_name = _requested(columns)
    if by_name and (layout := find_header(table, lambda cells: _named_roles(cells, by_name))):
        return _reported(layout._replace(is_stated=True), table)
    if layout := find_header(table, _roles_in_text if table.names is None else header_roles):
        # One --columns serves all files of a command, so a header that leaves no doubt keeps its meaning.
        if not columns or (not _left_out(layout, table) and "tree" not in [*by_position, *by_name.values()]):
            if columns:
                log.info("%s: read by its own header, not by --columns.", table.source)
            return _reported(layout, table)
        if by_position:
            return _reported(_stated(by_position, layout.header, layout.last_line), table)
        if "tree" not in by_name.values():
            return _reported(layout, table)
    if by_name:
        raise InputError(f"{table.source}: has no header with the columns {', '.join(by_name)}. Check --columns.")
    return _by_position(table, by_position, is_known)


def find_header(table: Table, roles_of: RolesOf) -> Layout | None:
    """The header that `roles_of` knows. Above it can stand any number of comments, and titles that fill fewer cells."""
    if table.names is not None:
        roles = roles_of(table.names)
        return Layout(roles, table.names, 0) if roles else None
    comments = int(table.rows["cells"].list.first().str.starts_with("#").cum_min().sum())
    top, widest = table.rows.slice(comments, _MOST_TITLE_ROWS + 1).rows(), 0
    for titles, ((line, cells), below) in enumerate(zip_longest(top, top[1:])):
        in_two_rows = [(below[0], _joined(cells, below[1]))] if below and _continues(cells, below[1]) else []
        for last_line, header in [*in_two_rows, (line, cells)]:
            if _filled(header) > widest and (roles := roles_of(header)):
                if comments + titles:
                    log.info("%s: skipped %d row(s) above the header.", table.source, comments + titles)
                return Layout(roles, header, last_line)
        widest = max(widest, _filled(cells))
    if comments:  # the last one may be the header itself
        line, cells = table.rows.row(comments - 1)
        if (roles := roles_of(cells)) and _filled(cells) >= widest:
            return Layout(roles, cells, line)
    return None


def _continues(upper: list[str], lower: list[str]) -> bool:
    """Whether `lower` is the second row of a header: all usual names, or mostly so below a row of their groups."""
    usual = sum(map(_is_usual, lower))
    needed = _filled(lower) // 2 + 1 if 1 < _filled(upper) < _filled(lower) else _filled(lower)
    return len(lower) >= len(TRIPLE) and _filled(upper) > 1 and usual >= max(2, needed)


def _joined(upper: list[str], lower: list[str]) -> list[str]:
    """Two rows as one header. A name that the lower row repeats takes its group's too: `Parent ID`."""
    pairs = list(zip_longest(upper, lower, fillvalue=""))
    groups = pl.Series([above or None for above, _ in pairs], dtype=pl.String).forward_fill().fill_null("")
    return [
        f"{group} {name}" if name and lower.count(name) > 1 else name or above
        for group, (above, name) in zip(groups, pairs, strict=True)
    ]


def _roles_in_text(cells: list[str]) -> list[str] | None:
    """As `header_roles`, for a row that may be the first edge: `term, related to, concept` has two usual names."""
    roles = header_roles(cells)
    if roles and len(cells) == len(TRIPLE) and all(cells) and not {"id", "head"} & {*roles}:
        return None if roles[1] == SKIP or means_is_a(cells[1]) else roles
    return roles


def _requested(columns: Columns) -> tuple[list[str], dict[str, str]]:
    """What --columns says: roles by position, or the role of each named column."""
    if not columns:
        return [], {}
    items = [item.strip() for item in (columns.split(",") if isinstance(columns, str) else columns)]
    roles = [item if item == SKIP else role_of(item) for item in items]
    names = []
    if all("=" in item for item in items):
        roles, names = [role_of(item.partition("=")[0]) for item in items], [item.partition("=")[2] for item in items]
    elif not all(roles) and SKIP not in items and len(items) in (len(PAIR), len(TRIPLE)):
        roles, names = PAIR if len(items) == len(PAIR) else TRIPLE, items
    if not all(roles) or not is_layout(roles):
        raise InputError(
            f"--columns {','.join(items)} is no table. Give head,relation,tail or child,parent or id,label or "
            "tree,label or path; confidence, synonyms and definition can be added, and - skips a column."
        )
    by_name = {name.strip().casefold(): role for name, role in zip(names, roles, strict=False)}
    return [] if by_name else roles, by_name


def _named_roles(cells: list[str], by_name: dict[str, str]) -> list[str] | None:
    names = [cell.casefold() for cell in cells]
    if any(names.count(name) != 1 for name in by_name):
        return None
    return _stated([by_name.get(name, SKIP) for name in names], cells, 0).roles


def _stated(roles: list[str], header: list[str], last_line: int) -> Layout:
    """The layout that --columns gives. The header's further columns are skipped, but none that negates rows."""
    roles = roles + [SKIP] * (len(header) - len(roles))
    for column, name in enumerate(header):
        if roles[column] == SKIP and role_of(name) == "negated" and is_layout([*roles, "negated"]):
            roles[column] = "negated"
    return Layout(roles, header, last_line, is_stated=True)


def _by_position(table: Table, stated: list[str], is_known: IsKnown) -> Layout:
    """The layout of a table that has no header, or none that is known."""
    source = table.source
    if table.names is not None:
        if stated:
            return _reported(_stated(stated, table.names, 0), table)
        if table.list_columns:
            raise InputError(f"{source}: the columns {', '.join(table.names)} are not known, and hold lists. {REMEDY}")
        check_first_row(table.names, str(source), is_header=True)
        return Layout(_likely_roles(table.rows, source, is_known), table.names, 0)
    rows = table.rows if len(stated) == 1 else _below_titles(table.rows, source)
    line, cells = rows.row(0)
    if stated and starts_with_header(rows, stated, place(source, line)):
        log.info("%s: skipped as a header: %s.", place(source, line), " | ".join(cells))
        return _reported(_stated(stated, cells, line), table)
    if stated:
        log.info("%s: read as %s, from line %d on: %s.", source, ", ".join(stated), line, " | ".join(cells))
        return Layout(stated, [], line - 1, is_stated=True)
    check_first_row(cells, place(source, line))
    roles = _likely_roles(rows, source, is_known)
    names_a_known_term = is_known is not None and any(is_known(cell) and not is_column_name(cell) for cell in cells)
    if "path" not in roles and not names_a_known_term and starts_with_header(rows, roles, place(source, line)):
        raise InputError(f"{place(source, line)}: seems to be a header, but its names are not known. {REMEDY}")
    return Layout(roles, [], line - 1)


def _below_titles(rows: pl.DataFrame, source: object) -> pl.DataFrame:
    """Without the comments and the rows of one cell that stand above wider ones."""
    plain = rows.filter(~pl.col("cells").list.first().str.starts_with("#")).head(_SAMPLED_ROWS)
    width = max(plain["cells"].list.len().mode(), default=0)
    comments = int(rows.select(is_comment(width).cum_min().sum()).item()) if width else 0
    if comments:
        log.info("%s: skipped %d comment line(s).", source, comments)
    top = rows.slice(comments, _MOST_TITLE_ROWS).rows()
    titles = next((position for position, (_, cells) in enumerate(top) if _filled(cells) > 1), 0)
    for line, cells in top[:titles]:
        log.warning("%s: skipped as a title: %.80s", place(source, line), "".join(cells))
    return rows.slice(comments + titles)


def _likely_roles(rows: pl.DataFrame, source: object, is_known: IsKnown) -> list[str]:
    """By the number of columns and what they hold."""
    sample = rows["cells"].head(_SAMPLED_ROWS).to_list()
    indent = min(next(position for position, cell in enumerate(cells) if cell) for cells in sample)
    [(width, _)] = Counter(_width(cells) - indent for cells in sample).most_common(1)
    full = [cells[indent : indent + width] for cells in sample if _width(cells) - indent == width]
    firsts, lasts = [cells[0] for cells in full], [cells[-1] for cells in full]
    has_paths = any(">" in cell for cell in lasts)
    are_shares = all(re.fullmatch(r"0([.,]\d+)?|1([.,]0+)?", cell) for cell in lasts)
    if width == 1 and has_paths:
        roles = ["path"]
    elif width == 2:
        are_ids = all(re.fullmatch(r"\S*[\d:]\S*", cell) for cell in firsts) and len(set(lasts)) == len(lasts)
        roles = ["id", "path"] if has_paths and are_ids else PAIR
    else:
        roles = [*TRIPLE, "confidence"] if width == 4 and are_shares else TRIPLE
    check_shape(rows, [SKIP] * indent + roles, source, is_known)
    if width == 3 and are_shares and any(len(cell) > 1 for cell in lasts):
        log.warning(
            "%s: the numbers are read as tails. Give --columns child,parent,confidence if they are not.", source
        )
    if roles == PAIR and 2 * sum(">" in cell for cell in lasts) > len(lasts) and ">" not in "".join(firsts):
        log.warning("%s: read as pairs. If it holds category paths, give --columns path or id,path.", source)
    elif roles != TRIPLE:
        log.info("%s: has no header, so is read as %s.", source, ", ".join(roles))
    return [SKIP] * indent + roles


def _reported(layout: Layout, table: Table) -> Layout:
    if names := _left_out(layout, table):
        log.info("%s: left out the column(s) %s (%d in all).", table.source, ", ".join(names), len(names))
    return layout


def _left_out(layout: Layout, table: Table) -> list[str]:
    """The names of the skipped columns, without those that have neither a name nor content."""
    body = table.rows.filter(pl.col("line") > layout.last_line)["cells"]
    return [
        name or "(no name)"
        for column, (name, role) in enumerate(zip(layout.header, layout.roles, strict=False))
        if role == SKIP and (name or (column and (body.list.get(column, null_on_oob=True) != "").any()))
    ]


def _is_usual(cell: str) -> bool:
    return len(plain_name(cell)) > 1 and bool(role_of(cell))


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _width(cells: list[str]) -> int:
    return max((position + 1 for position, cell in enumerate(cells) if cell), default=0)
