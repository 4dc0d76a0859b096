"""What each column of a table holds: by its header, by --columns, or by position."""

import logging
import re
from collections import Counter
from collections.abc import Callable, Sequence
from typing import NamedTuple

import polars as pl

from taxokg.errors import InputError
from taxokg.kb.spellings import means_is_a

log = logging.getLogger("taxokg")

TRIPLE = ["head", "relation", "tail"]
PAIR = ["child", "parent"]
SKIP = "-"
REPEATABLE = ("synonyms", "path")
_USUAL_NAMES = {
    "head": "head h subject subj s source from headentity entity1 headid subjectid",
    "relation": "relation r rel predicate pred p property relationship relationtype",
    "tail": "tail t object obj o target to tailentity entity2 tailid objectid",
    "confidence": "confidence conf weight score probability prob",
    "predicates": "statedas",
    "child": "child term entity hyponym narrower subclass subcategory childid",
    "parent": "parent concept category hypernym broader superclass parentid parentterm broaderterm parentcategory",
    "id": "id identifier code iri uri termid entityid conceptid categoryid",
    "label": "label name preflabel preferredlabel preferredterm title text",
    "synonyms": "synonym synonyms alias aliases altlabel altlabels",
    "definition": "definition def description gloss",
    "obsolete": "obsolete deprecated",
    "path": "path categorypath fullpath breadcrumb breadcrumbs level",
    SKIP: "headlabel relationlabel taillabel tailpath evidence",  # what `complete` writes beside its edges
}
_ROLES = {name: role for role, names in _USUAL_NAMES.items() for name in names.split()}
_TERM_ROLES = {"id", "child", "parent", "label", "synonyms", "definition", "obsolete", "confidence"}
_MOST_TITLE_ROWS = 10
_SAMPLED_ROWS = 200
_REMEDY = (
    "Name the columns head, relation and tail, or child and parent, "
    "or say which is which: --columns child=NAME,parent=NAME."
)

Columns = str | Sequence[str] | None


class Layout(NamedTuple):
    roles: list[str]  # one for each column
    header: list[str]  # empty if there is none
    last_line: int  # of the titles and header


def text_layout(rows: pl.DataFrame, source: object, columns: Columns) -> Layout:
    """The layout of a table that starts with `rows`, and may have titles and a header."""
    by_position, by_name = _requested(columns)
    layout = find_header(rows, source, lambda cells: _named_roles(cells, by_name))
    layout = layout or find_header(rows, source, usual_roles)
    if layout:
        return _reported(layout, source, overruled=bool(by_position))
    _require_named(by_name, source)
    body = rows if len(by_position) == 1 else _below_titles(rows, source)
    line, cells = body.row(0)
    if by_position and _are_usual(cells):
        log.info("%s, line %d: skipped as a header: %s.", source, line, " | ".join(cells))
        return Layout(by_position, cells, line)
    if by_position:
        log.info("%s: read as %s, from line %d on: %s.", source, ", ".join(by_position), line, " | ".join(cells))
        return Layout(by_position, [], line - 1)
    _check_first_row(cells, f"{source}, line {line}")
    return Layout(_roles_by_position(body, source), [], line - 1)


def record_layout(header: list[str], rows: pl.DataFrame, source: object, columns: Columns) -> Layout:
    """The layout of a table whose columns always have names, such as a data frame."""
    by_position, by_name = _requested(columns)
    if roles := _named_roles(header, by_name) or usual_roles(header):
        return _reported(Layout(roles, header, 0), source, overruled=bool(by_position))
    _require_named(by_name, source)
    if by_position:
        return Layout(by_position, header, 0)
    if _is_layout(roles := [_role(name) or SKIP for name in header]) and (
        len(roles) != len(TRIPLE) or "parent" not in roles
    ):
        return _reported(Layout(roles, header, 0), source)
    if _are_usual(header) or _misplaced(header):
        raise InputError(f"{source}: the columns {header} are ambiguous. {_REMEDY}")
    return Layout(_roles_by_position(rows, source), header, 0)


def find_header(rows: pl.DataFrame, source: object, roles_of: Callable[[list[str]], list[str] | None]) -> Layout | None:
    """The first row that `roles_of` knows. Only titles can stand above it, and they fill fewer cells."""
    widest = 0
    for titles, (line, cells) in enumerate(rows.head(_MOST_TITLE_ROWS).iter_rows()):
        if _filled(cells) > widest and (roles := roles_of(cells)):
            if titles:
                log.info("%s: skipped %d title row(s) above the header.", source, titles)
            return Layout(roles, cells, line)
        widest = max(widest, _filled(cells))
    return None


def usual_roles(cells: list[str]) -> list[str] | None:
    roles = [_role(cell) if cell else SKIP for cell in cells[: _width(cells)]]
    return roles if all(roles) and _is_layout(roles) else None


def _role(name: str) -> str:
    plain = re.sub(r"[\s_-]", "", name).lower().removeprefix("#")
    numbered = _ROLES.get(plain.rstrip("0123456789"))  # synonym 2, level 3
    return numbered if numbered in REPEATABLE else _ROLES.get(plain, "")


def _is_layout(roles: list[str]) -> bool:
    held = set(roles) - {SKIP}
    if any(roles.count(role) > 1 for role in held.difference(REPEATABLE)):
        return False
    if "path" in held:
        return held <= {"id", "path"}
    if "relation" in held:
        return set(TRIPLE) <= held <= {*TRIPLE, "confidence", "predicates"}
    names = len(held & {"id", "child", "label"})
    return len(held) > 1 and held <= _TERM_ROLES and names in (1, 2) and ("parent" in held or "confidence" not in held)


def _requested(columns: Columns) -> tuple[list[str], dict[str, str]]:
    """What --columns says: roles by position, or the role of each named column."""
    if not columns:
        return [], {}
    items = [item.strip() for item in (columns.split(",") if isinstance(columns, str) else columns)]
    roles = [item if item == SKIP else _role(item) for item in items]
    names = []
    if all("=" in item for item in items):
        roles, names = [_role(item.partition("=")[0]) for item in items], [item.partition("=")[2] for item in items]
    elif not all(roles) and SKIP not in items and len(items) in (len(PAIR), len(TRIPLE)):
        roles, names = PAIR if len(items) == len(PAIR) else TRIPLE, items
    if not all(roles) or not _is_layout(roles):
        raise InputError(
            f"--columns {','.join(items)} is no table. Give head,relation,tail or child,parent or id,label or path; "
            "confidence, synonyms and definition can be added, and - skips a column."
        )
    by_name = {name.strip().casefold(): role for name, role in zip(names, roles, strict=False)}
    return [] if by_name else roles, by_name


def _named_roles(cells: list[str], by_name: dict[str, str]) -> list[str] | None:
    names = [cell.casefold() for cell in cells]
    found = by_name and all(names.count(name) == 1 for name in by_name)
    return [by_name.get(name, SKIP) for name in names] if found else None


def _require_named(by_name: dict[str, str], source: object) -> None:
    if by_name:
        raise InputError(f"{source}: has no header with the columns {', '.join(by_name)}. Check --columns.")


def _reported(layout: Layout, source: object, overruled: bool = False) -> Layout:
    if overruled:
        log.info("%s: read by its own header, not by --columns.", source)
    skipped = [name or "(no name)" for name, role in zip(layout.header, layout.roles, strict=False) if role == SKIP]
    if skipped:
        log.info("%s: left out the column(s) %s.", source, ", ".join(skipped))
    return layout


def _below_titles(rows: pl.DataFrame, source: object) -> pl.DataFrame:
    """Without the rows of one cell that stand above wider ones."""
    top = rows.head(_MOST_TITLE_ROWS).rows()
    titles = next((position for position, (_, cells) in enumerate(top) if _filled(cells) > 1), 0)
    for line, cells in top[:titles]:
        log.warning("%s, line %d: skipped as a title: %.80s", source, line, "".join(cells))
    return rows.slice(titles)


def _check_first_row(cells: list[str], place: str) -> None:
    """Refuse or point out a first row that is no header, but may have been meant as one."""
    names = [cell for cell in cells if cell]
    usual = sum(len(name) > 1 for name in names if _role(name))
    if len(names) < 2 or any(map(means_is_a, names)):
        return
    if _are_usual(names):
        raise InputError(f"{place}: has usual column names, but they make no table. {_REMEDY}")
    # "tail, part of, dog" is a fair first edge, so one usual name among three cells is no sign of a header.
    if (usual >= 2 and len(names) > len(TRIPLE)) or (usual >= len(names) - 1 and _misplaced(names)):
        raise InputError(f"{place}: is partly a header. {_REMEDY}")
    if usual >= len(names) - 1:
        log.warning("%s: read as an edge: %s. If it is a header, give --columns.", place, " | ".join(names))


def _are_usual(cells: list[str]) -> bool:
    return all(_role(cell) for cell in cells if cell) and any(len(cell) > 1 for cell in cells)


def _misplaced(cells: list[str]) -> bool:
    """Whether reading the columns by position would go against a usual name among `cells`."""
    order = PAIR if len(cells) == len(PAIR) else TRIPLE
    return any(_role(cell) in order and _role(cell) != role for cell, role in zip(cells, order, strict=False))


def _roles_by_position(rows: pl.DataFrame, source: object) -> list[str]:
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
    if width == 3 and are_shares and any(len(cell) > 1 for cell in lasts):
        log.warning(
            "%s: the numbers are read as tails. Give --columns child,parent,confidence if they are not.", source
        )
    if roles == PAIR and 2 * sum(">" in cell for cell in lasts) > len(lasts) and ">" not in "".join(firsts):
        log.warning("%s: read as pairs. If it holds category paths, give --columns path or id,path.", source)
    elif roles != TRIPLE:
        log.info("%s: has no header, so is read as %s.", source, ", ".join(roles))
    return [SKIP] * indent + roles


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _width(cells: list[str]) -> int:
    return max((position + 1 for position, cell in enumerate(cells) if cell), default=0)


def sheet_roles(cells: list[str]) -> list[str] | None:
    """The roles in a sheet of terms, if `cells` name a label."""
    roles = [_role(cell) for cell in cells]
    if "label" not in roles:
        roles = ["label" if role == "child" else role for role in roles]
    kept = [role if role in ("id", "label", "definition", "synonyms") else SKIP for role in roles]
    kept = [role if role == "synonyms" or kept.index(role) == column else SKIP for column, role in enumerate(kept)]
    return kept if "label" in kept else None
