"""A sheet of terms as people write one: a header that names a label, and any other columns."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import polars as pl

from taxokg.formats.tables.headers import SKIP, sheet_roles
from taxokg.formats.tables.layout import RolesOf, find_header
from taxokg.formats.tables.rows import refuse_long
from taxokg.formats.tables.sources import tables_in
from taxokg.formats.tables.terms import split_synonyms


class TermRow(NamedTuple):
    line: int
    id: str  # empty where the sheet gives none, as are the others
    label: str
    definition: str
    synonyms: tuple[str, ...]


class Sheet(NamedTuple):
    header: list[str]
    roles: list[str]  # for each column: id, label, definition, synonyms, or - for any other
    rows: list[tuple[int, list[str]]]  # each row's line, and at least a cell for each column

    def terms(self) -> list[TermRow]:
        terms = []
        for line, cells in self.rows:
            by_role = dict(zip(self.roles, cells, strict=False))
            synonyms = [cell for role, cell in zip(self.roles, cells, strict=False) if role == "synonyms"]
            texts = by_role.get("id", ""), by_role["label"], by_role.get("definition", "")
            terms.append(TermRow(line, *texts, split_synonyms(synonyms)))
        return terms


def read_sheet(source: Any, encoding: str | None = None) -> Sheet | None:
    """The first table in a file or data frame whose header names a label. None if there is none, as in a plain list."""
    return _first_sheet(source, encoding, sheet_roles)


def read_records(
    source: Any, needed: Sequence[str], encoding: str | None = None
) -> list[tuple[int, dict[str, str]]] | None:
    """Each row's line and its cells by column, from the first table whose header has all the `needed` names.

    Names are in lower case, with underscores for spaces.
    """

    def names_in(header: list[str]) -> list[str] | None:
        names = [cell.lower().replace(" ", "_") for cell in header]
        names = [SKIP if name in names[:column] else name for column, name in enumerate(names)]  # the first counts
        return names if {*needed} <= {*names} else None

    sheet = _first_sheet(source, encoding, names_in)
    return sheet and [(line, dict(zip(sheet.roles, cells, strict=False))) for line, cells in sheet.rows]


def _first_sheet(source: Any, encoding: str | None, roles_of: RolesOf) -> Sheet | None:
    for table in tables_in(source, encoding):
        if layout := find_header(table, roles_of):
            used = [column for column, role in enumerate(layout.roles) if role != SKIP]
            table.require_readable(used)
            rows = pl.concat([table.rows, *table.further_blocks]).filter(pl.col("line") > layout.last_line)
            cells = pl.col("cells").list.gather(used, null_on_oob=True)
            refuse_long(rows, cells.list.eval(pl.element().str.len_chars()).list.max(), table.source)
            padded = [(line, cells + [""] * (len(layout.header) - len(cells))) for line, cells in rows.iter_rows()]
            return Sheet(layout.header, layout.roles, padded)
    return None
