"""A sheet of terms as people write one: a header that names a label, and any other columns."""

from typing import Any, NamedTuple

import polars as pl

from taxokg.formats.tables.headers import find_header, sheet_roles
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
    for table in tables_in(source, encoding):
        if table.names is not None:
            roles, header, last_line = sheet_roles(table.names), table.names, 0
        elif layout := find_header(table.rows, table.source, sheet_roles):
            roles, header, last_line = layout
        else:
            continue
        if roles:
            table.require_readable(column for column, role in enumerate(roles) if role != "-")
            rows = pl.concat([table.rows, *table.further_blocks]).filter(pl.col("line") > last_line)
            return Sheet(
                header, roles, [(line, cells + [""] * (len(header) - len(cells))) for line, cells in rows.rows()]
            )
    return None
