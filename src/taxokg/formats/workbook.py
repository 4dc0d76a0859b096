"""Excel workbooks. Each visible sheet is a table."""

import io
import logging
import re
import zipfile
import zlib
from collections.abc import Mapping
from functools import reduce
from pathlib import Path

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.files import read_bytes, require_room, room_for
from taxokg.formats.reading import Reading
from taxokg.formats.tables import from_rows, no_rows
from taxokg.formats.text import CELL_BYTES, rows_of_frame
from taxokg.kb.graph import KnowledgeBase

log = logging.getLogger("taxokg")

MOST_ROWS = 2**20 - 1  # Excel's, less the header
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,3})(\d{1,7})["'][^<>/]{0,99}>""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]{0,99}>\s*<[\w:]+>(\d{1,9})<""")


def read_workbook(path: Path, reading: Reading) -> KnowledgeBase:
    sheets = {name: rows for name, rows in _sheets(path).items() if len(rows)}
    if not sheets:
        raise no_rows(path)
    tables = {name: rows for name, rows in sheets.items() if not _is_notes(rows)} or sheets
    for name in sheets.keys() - tables.keys():
        log.warning("%s: left out the sheet %r, which has one column of text.", path, name)
    parts = (from_rows(iter([rows]), f"{path}, sheet {name!r}", reading) for name, rows in tables.items())
    return reduce(KnowledgeBase.union, parts)


def workbook_bytes(sheets: Mapping[str, pl.DataFrame], path: Path) -> bytes:
    import xlsxwriter  # type: ignore[import-untyped]

    if any(len(table) > MOST_ROWS for table in sheets.values()):
        raise InputError(f"{path}: a sheet holds at most {MOST_ROWS:,} rows. Write .tsv or .parquet instead.")
    content = io.BytesIO()
    with xlsxwriter.Workbook(content, {"in_memory": True}) as book:
        # The text format also keeps a cell as it is when someone edits it.
        text, bold = book.add_format({"num_format": "@"}), book.add_format({"bold": True})
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            sheet.set_column(0, table.width - 1, 36)
            sheet.freeze_panes(1, 0)
            sheet.write_row(0, 0, table.columns, bold)
            for row, cells in enumerate(table.iter_rows(), 1):
                for column, cell in enumerate(cells):
                    if isinstance(cell, float):
                        sheet.write_number(row, column, cell)
                    elif cell and cell.startswith("<r>"):  # XlsxWriter would take it for its own markup
                        sheet.write_rich_string(row, column, cell[0], cell[1], cell[2:], text)
                    elif cell:
                        sheet.write_string(row, column, cell, text)
    return content.getvalue()


def _sheets(path: Path) -> dict[str, pl.DataFrame]:
    import fastexcel

    raw, sheets = read_bytes(path), {}
    try:
        _check_archive(raw, path)
        book = fastexcel.read_excel(raw)
        for name in book.sheet_names:
            # skip_rows=0 keeps the blank rows at the top, so that a line is the row's number in Excel.
            sheet = book.load_sheet(name, header_row=None, skip_rows=0, dtypes="string")
            if sheet.visible != "visible":
                log.warning("%s: left out the hidden sheet %r.", path, name)
            elif sheet.width:
                sheets[name] = rows_of_frame(sheet.to_polars(), f"{path}, sheet {name!r}")
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, fastexcel.FastExcelError) as error:
        raise InputError(f"{path}: is not a whole .xlsx workbook. Save it again, without a password.") from error
    return sheets


def _check_archive(raw: bytes, path: Path) -> None:
    """A sheet is unpacked, then laid out as a grid with a copy of a shared text in each cell. All of it must fit."""
    with zipfile.ZipFile(io.BytesIO(raw)) as archive:
        require_room(path, sum(part.file_size for part in archive.infolist()), len(raw))
        parts = {part.filename.lower(): archive.read(part) for part in archive.infolist()}
    shared = [len(text) for text in re.split(rb"<(?:\w+:)?si\b", parts.get("xl/sharedstrings.xml", b""))[1:]]
    for xml in parts.values():
        copies = (int(match[1]) for match in _SHARED_TEXT.finditer(xml))
        require_room(path, sum(shared[number] for number in copies if number < len(shared)), len(raw))
        width = height = 0
        for cell in _FILLED_CELL.finditer(xml):
            column = reduce(lambda number, letter: 26 * number + letter % 32, cell[1], 0)
            width, height = max(width, column), max(height, int(cell[2]))
        if width * height * CELL_BYTES > room_for(len(raw)):
            span = f"{height:,} rows and {width:,} columns"
            raise InputError(f"{path}: a sheet spans {span}. Clear the cells outside the table.")
        if errors := xml.count(b' t="e"'):
            log.warning("%s: %d cell(s) with an error such as #N/A are read as empty.", path, errors)


def _is_notes(rows: pl.DataFrame) -> bool:
    return all(sum(map(bool, cells)) == 1 and ">" not in "".join(cells) for cells in rows["cells"].head(200).to_list())
