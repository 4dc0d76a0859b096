"""Edits of the cells that hold a term's synonyms, definition and obsolete mark."""

import json
import re
from collections.abc import Iterable

from taxokg.formats.tables.editing.draft import Draft
from taxokg.formats.tables.parents import listed
from taxokg.formats.tables.rows import joined_list
from taxokg.formats.tables.terms import split_synonyms
from taxokg.kb.difference import TermChange

_TRUE_FOR = {"false": "true", "FALSE": "TRUE", "False": "True", "no": "yes", "No": "Yes", "n": "y", "N": "Y", "0": "1"}


class TextEditor:
    def __init__(self, draft: Draft) -> None:
        self._draft = draft
        cells = (draft.cell(line, column) for line in draft.cells for column in draft.columns("synonyms"))
        self._model_list = next((cell for cell in cells if len(split_synonyms([cell])) > 1), "")
        marks = sorted({draft.cell(line, column) for line in draft.cells for column in draft.columns("obsolete")})
        self._true = next(
            (_TRUE_FOR.get(mark, mark) for mark in marks if mark in (*_TRUE_FOR, *_TRUE_FOR.values())), "true"
        )

    def cells_of(self, term: str) -> dict[int, str]:
        """For a new row, by column."""
        details = self._draft.details(term)
        texts = {"definition": details.definition, "obsolete": self._true * details.obsolete}
        texts["replaced_by"] = self._draft.written_id(details.replaced_by)
        cells = {column: texts[role] for column, role in enumerate(self._draft.roles) if role in texts}
        return cells | self._with_synonyms(dict.fromkeys(self._draft.columns("synonyms"), ""), details.synonyms)

    def change(self, change: TermChange, lines: list[int]) -> None:
        """A term's text goes where its rows have any, and else into the first."""
        draft, cells = self._draft, self.cells_of(change.id)
        for column, role in enumerate(draft.roles):
            if column in cells and role != "synonyms" and getattr(change.old, role) != getattr(change.new, role):
                for line in [line for line in lines if draft.cell(line, column)] or lines[:1]:
                    draft.set(line, column, cells[column])
        for line in lines:
            own = {column: draft.cell(line, column) for column in draft.columns("synonyms")}
            for column, cell in own.items():
                if {*(synonyms := split_synonyms([cell]))} & {*change.removed_synonyms}:
                    own[column] = self._joined([each for each in synonyms if each not in change.removed_synonyms], cell)
            for column, cell in self._with_synonyms(own, change.added_synonyms if line == lines[0] else []).items():
                draft.set(line, column, cell)

    def _with_synonyms(self, cells: dict[int, str], synonyms: Iterable[str]) -> dict[int, str]:
        """Each goes into the first empty column, and else joins the last."""
        for synonym in synonyms:
            column = next((column for column, cell in cells.items() if not split_synonyms([cell])), max(cells))
            cells[column] = self._joined([*split_synonyms([cells[column]]), synonym], cells[column])
        return cells

    def _joined(self, synonyms: list[str], old_cell: str) -> str:
        return joined_like(synonyms, old_cell if "|" in old_cell or listed(old_cell) is not None else self._model_list)


def joined_like(items: list[str], model: str, separators: str = "|") -> str:
    """Several values as one cell, parted as those of the cell `model` are."""
    if listed(model) is not None:
        return repr(items) if "'" in model[:3] else json.dumps(items, ensure_ascii=False)
    found = (re.search(rf" *{re.escape(separator)} *", model) for separator in separators)
    return next((own[0] for own in found if own), " | ").join(joined_list([item]) for item in items)
