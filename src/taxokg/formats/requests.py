"""What users ask about: requests for terms, candidates and queries. And the flat tables that the answers make."""

import os
import re
from collections import Counter
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.files import ending
from taxokg.formats.tables.delimited import read_tabbed, unquoted
from taxokg.formats.tables.frames import is_frame
from taxokg.formats.tables.headers import SKIP, TRIPLE
from taxokg.formats.tables.rows import columns, joined_list, refuse, split_list
from taxokg.formats.tables.sheets import Sheet, read_sheet
from taxokg.formats.tables.sources import BINARY_ENDINGS, tables_in
from taxokg.formats.text import tidied_name

if TYPE_CHECKING:
    import pandas as pd

ASKED = "?"
_TEXT_TABLES, _RECORDS = (".csv", ".tsv"), (".json", ".jsonl", ".ndjson")
_USE_A_HEADER = "Give one term a line, or a header with label and, if you like, definition, synonyms and id."
Item = TypeVar("Item")

# A name, a Path to a table or a plain list, a data frame, a Request, a dictionary with its fields, or a list of these.
Terms = Any


@dataclass(frozen=True)
class Request:
    """A term to place or classify. With an id of its own it is a new term, even where its label is in use."""

    label: str
    id: str = ""
    definition: str = ""
    synonyms: tuple[str, ...] = ()
    columns: dict[str, str] = field(default_factory=dict, hash=False)  # the other cells of its row

    @property
    def key(self) -> str:
        """What the results call it."""
        return self.id or self.label


def read_requests(terms: Terms) -> list[Request | InputError]:
    """A request for each row, in order. A bad row has its error in its place, so that the rest can be answered."""
    if isinstance(terms, InputError):
        return [terms]
    if isinstance(terms, os.PathLike):
        return _read_file(Path(terms))
    if is_frame(terms):
        return _read_table(terms, "The data frame, row") if len(terms) else []
    if isinstance(terms, Iterable) and not isinstance(terms, str | bytes | Mapping):
        return [request for each in terms for request in read_requests(each)]
    try:
        return [_request(terms)]
    except InputError as error:
        return [error]


def _request(term: Any) -> Request:
    if isinstance(term, Request):
        term = term.columns | {name: value for name, value in vars(term).items() if name != "columns"}
    if not isinstance(term, Mapping):
        return Request(tidied_name(term))
    others = {str(name): value for name, value in term.items() if value is not None}
    given = [str(others.pop(name, "")) for name in ("label", "id", "definition")]
    label, own_id, definition = (tidied_name(text) if text.strip() else "" for text in given)
    if not (label or own_id):
        raise InputError(f"A request needs a label, which {dict(term)!r:.80} lacks.")
    synonyms = others.pop("synonyms", ())
    synonyms = tuple(split_list(synonyms)) if isinstance(synonyms, str) else tuple(map(tidied_name, synonyms))
    return Request(label, own_id, definition, synonyms, {name: str(value) for name, value in others.items()})


def _read_file(path: Path) -> list[Request | InputError]:
    """In a plain list commas are text, and a first term such as "title" is no header."""
    place = f"{path}, {'record' if ending(path) in _RECORDS else 'line'}"
    if ending(path) in (*BINARY_ENDINGS, *_RECORDS):
        return _read_table(path, place)
    rows = unquoted(read_tabbed(path))
    if rows.is_empty():
        return []
    first_cells = re.split(r' *[\t,;"]+ *', "\t".join(rows["cells"][0]).lower())
    if ending(path) in _TEXT_TABLES or (len(first_cells) > 1 and {"label", "definition"} & set(first_cells)):
        return _read_table(path, place)
    return _read_list(rows, place)


def _read_table(source: Any, place: str) -> list[Request | InputError]:
    if sheet := read_sheet(source):
        return _read_sheet(sheet, place)
    rows = tables_in(source)[0].rows
    if 2 * sum(any(cells[1:]) for cells in rows["cells"].to_list()) > len(rows):
        raise InputError(f"{place} {rows['line'][0]}: there are several columns, but none of labels. {_USE_A_HEADER}")
    table = tables_in(source, form="whole")[0]
    return _read_list(pl.concat([table.rows, *table.further_blocks]), place)


def _read_list(rows: pl.DataFrame, place: str) -> list[Request | InputError]:
    return [
        InputError(f"{place} {line}: has several cells. {_USE_A_HEADER}") if any(cells[1:]) else Request(cells[0])
        for line, cells in rows.select("line", "cells").rows()
    ]


def _read_sheet(sheet: Sheet, place: str) -> list[Request | InputError]:
    repeats = Counter(sheet.header)
    others = {
        position: name if name and repeats[name] == 1 else f"{name or 'column'} {position + 1}"
        for position, (name, role) in enumerate(zip(sheet.header, sheet.roles, strict=False))
        if role == SKIP and (name or any(cells[position] for _, cells in sheet.rows))
    }
    requests: list[Request | InputError] = []
    for term, (line, cells) in zip(sheet.terms(), sheet.rows, strict=True):
        if any(cells[len(sheet.header) :]):
            requests.append(InputError(f"{place} {line}: has more cells than the header. Quote any text with a comma."))
        elif not (term.label or term.id):
            requests.append(InputError(f"{place} {line}: has no label. Fill it in, or remove the row."))
        else:
            own = {name: cells[position] for position, name in others.items()}
            requests.append(Request(term.label, term.id, term.definition, term.synonyms, own))
    return requests


def read_names(path: Path) -> list[str]:
    """One name a line. There is no header, and commas are text."""
    return columns(unquoted(read_tabbed(path)), ["name"], path)["name"].to_list()


def listed(items: Any) -> list[Any]:
    """One text, a file's lines, the cells of a frame with one column, another frame's rows, or a collection."""
    if isinstance(items, str):
        return [items]
    if isinstance(items, Path):
        return read_names(items)
    if is_frame(items):
        return [row[0] if len(row) == 1 else row for row in items.to_numpy().tolist()]
    return list(items)


def read_queries(path: Path) -> list[tuple[str, str, str]]:
    table = columns(unquoted(read_tabbed(path)), TRIPLE, path)
    refuse(table, pl.sum_horizontal(pl.col(TRIPLE) == ASKED) > 1, path, "a query can have ? in one position only.")
    return table.select(TRIPLE).rows()


class FlatList(list[Item]):
    """A list of results that is also a table."""

    def to_polars(self) -> pl.DataFrame:
        raise NotImplementedError

    def to_pandas(self) -> "pd.DataFrame":
        import pandas as pd

        return pd.DataFrame(self.to_polars().to_dict(as_series=False))  # Polars' own conversion needs PyArrow


def with_requests(table: pl.DataFrame, requests: list[Request]) -> pl.DataFrame:
    """`table`, followed by the text and the other cells of each row's request."""
    more = {
        "definition": [request.definition for request in requests],
        "synonyms": [joined_list(request.synonyms) for request in requests],
    }
    for name in dict.fromkeys(name for request in requests for name in request.columns):
        heading = name
        while heading.casefold() in map(str.casefold, [*table.columns, *more]):
            heading = f"request {heading}"
        more[heading] = [request.columns.get(name, "") for request in requests]
    return table.with_columns(pl.Series(name, cells, pl.String) for name, cells in more.items())
