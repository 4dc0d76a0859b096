"""Excel workbooks. Each visible sheet is a table."""

import io
import logging
import re
import zipfile
import zlib
from collections.abc import Mapping
from datetime import date
from functools import reduce
from pathlib import Path
from typing import Any

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.files import read_bytes, require_room, room_for
from taxokg.formats.tables.rows import CELL_BYTES, Table, numbered_rows, place

log = logging.getLogger("taxokg")

MOST_ROWS = 2**20 - 1  # Excel's, less the header
_LARGEST_EXACT_NUMBER = 2**53
_FILLED_CELL = re.compile(rb"""\sr=["']([A-Za-z]{1,3})(\d{1,7})["'][^<>/]{0,99}>""")
_SHARED_TEXT = re.compile(rb"""t=["']s["'][^<>]{0,99}>\s*<[\w:]+>(\d{1,9})<""")


def workbook_tables(path: Path) -> list[Table]:
    sheets = [sheet for sheet in _sheets(path) if len(sheet.rows)]
    if all(map(_is_notes, sheets)):
        return sheets
    for sheet in filter(_is_notes, sheets):
        log.warning("%s: left out, as it has one column of text.", sheet.source)
    return [sheet for sheet in sheets if not _is_notes(sheet)]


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


def _sheets(path: Path) -> list[Table]:
    from python_calamine import CalamineError, CalamineWorkbook, SheetTypeEnum, SheetVisibleEnum

    raw, sheets = read_bytes(path), []
    try:
        _check_archive(raw, path)
        book = CalamineWorkbook.from_filelike(io.BytesIO(raw))
        for about in book.sheets_metadata:
            if about.visible != SheetVisibleEnum.Visible:
                log.warning("%s: left out the hidden sheet %r.", path, about.name)
            elif about.typ == SheetTypeEnum.WorkSheet:
                sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
                # With the blank rows at the top, a line is the row's number in Excel.
                grid = sheet.to_python(skip_empty_area=False)
                _fill_merged_cells(grid, sheet.merged_cell_ranges or [])
                sheets.append(_as_table(grid, f"{path}, sheet {about.name!r}"))
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, CalamineError) as error:
        raise InputError(f"{path}: is not a whole .xlsx workbook. Save it again, without a password.") from error
    return sheets


def _fill_merged_cells(grid: list[list[Any]], ranges: list[tuple[tuple[int, int], tuple[int, int]]]) -> None:
    """A merged cell holds for each of its rows. It is not repeated sideways, where it is a title or a wide cell."""
    for (top, left), (bottom, _) in ranges:
        for cells in grid[top + 1 : bottom + 1]:
            if left < len(cells):
                cells[left] = grid[top][left]


def _as_table(grid: list[list[Any]], source: str) -> Table:
    faults: dict[int, str] = {}
    for line, cells in enumerate(grid, 1):
        for column, value in enumerate(cells):
            if isinstance(value, float) and abs(value) > _LARGEST_EXACT_NUMBER:
                problem = "a number is too long for a workbook to keep its digits. Format the cells as text, and retype"
                faults.setdefault(column, f"{place(source, line)}: {problem} them, or skip the column with --columns.")
    texts = [list(map(_as_text, cells)) for cells in grid]
    return Table(source, numbered_rows(list(range(1, len(grid) + 1)), texts), faults=faults)


def _as_text(value: object) -> str:
    if isinstance(value, bool):
        return str(value).lower()
    if isinstance(value, float):
        # Excel shows 15 digits. Further ones are what binary arithmetic left over.
        return str(int(value)) if value.is_integer() else f"{value:.15g}"
    return f"{value} 00:00:00" if type(value) is date else str(value)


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


def _is_notes(sheet: Table) -> bool:
    rows = sheet.rows["cells"].head(200).to_list()
    filled_columns = {column for cells in rows for column, cell in enumerate(cells) if cell}
    return len(filled_columns) == 1 and not any(">" in cell for cells in rows for cell in cells)
