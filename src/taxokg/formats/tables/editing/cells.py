"""The cells that hold a term's parents, synonyms, definition and obsolete mark, written in the table's own style."""

import json
import re
from collections import Counter
from collections.abc import Iterable

import polars as pl

from taxokg.formats.tables.editing.draft import TableDraft
from taxokg.formats.tables.parents import Parents, listed
from taxokg.formats.tables.rows import joined_list
from taxokg.formats.tables.terms import key_roles, keyed, split_synonyms
from taxokg.kb.difference import TermChange

_TRUE_FOR = {"false": "true", "FALSE": "TRUE", "False": "True", "no": "yes", "No": "Yes", "n": "y", "N": "Y", "0": "1"}


class ParentCells:
    """Parents go by id or by label, and several are listed in one cell only where the table does that already."""

    def __init__(self, draft: TableDraft, lines: Iterable[int]) -> None:
        self._draft, self.columns = draft, draft.columns("parent")
        if draft.layout.is_template:  # its other columns of classes state types, equivalence or facts
            strings = draft.layout.header
            self.columns = [at for at in self.columns if strings[at].startswith(("SC %", "C %"))] or self.columns
        keys = key_roles(draft.roles)
        rows = keyed(draft.rows.filter(pl.col(keys["id"]) != ""), draft.name)
        self._reader = Parents(rows if self.columns else rows.with_columns(parent=[""]))
        self._label_counts = Counter(draft.after.entities.labels)

        cells = Counter(draft.cell(line, column) for line in lines for column in self.columns[:1])
        names = {cell: self.names_in(cell) for cell, _ in cells.most_common()}
        self.root_mark = next((cell for cell, own in names.items() if not own), None)  # None if no root has a row
        self.model_list = next((cell for cell, own in names.items() if len(own) > 1), "")
        are_labels = [name not in draft.before.entities.numbers for own in names.values() for name in own]
        self._go_by_label = "label" in keys and 2 * sum(are_labels) > len(are_labels)

    def names_in(self, cell: str) -> list[str]:
        return self._reader.names_in(cell)

    def id_of(self, name: str) -> str:
        return self._reader.ids_of(self._unquoted(name))[0]

    def name_for(self, parent: str) -> str:
        return (self._go_by_label and self._unique_label(parent)) or self._draft.written_id(parent)

    def is_outdated(self, name: str) -> bool:
        """Whether the parent that `name` stood for has been renamed, or now shares that label with another term."""
        parent, before = self.id_of(name), self._draft.before.entities
        was_label = name != parent and parent in before.numbers and self._unquoted(name) == before.label_of(parent)
        return parent in self._draft.renamed or (was_label and self._unique_label(parent) != self._unquoted(name))

    def cell(self, names: list[str], column: int, old_cell: str = "") -> str:
        if not names:
            return (self.root_mark or "") if column == self.columns[0] else ""
        model = old_cell if len(self.names_in(old_cell)) > 1 else self.model_list
        return _joined_like(names, model, separators="|;, ") if model else names[0]

    def _unquoted(self, name: str) -> str:
        return name.strip("'") if self._draft.layout.is_template else name

    def _unique_label(self, term: str) -> str:
        """Its label if that can stand for it, or else an empty text."""
        label = self._draft.label(term)
        return label if self._label_counts[label] == 1 and label not in self._draft.after.entities.numbers else ""


class TextCells:
    def __init__(self, draft: TableDraft) -> None:
        self._draft = draft
        cells = (draft.cell(line, column) for line in draft.cells for column in draft.columns("synonyms"))
        self._model_list = next((cell for cell in cells if len(split_synonyms([cell])) > 1), "")
        marks = sorted({draft.cell(line, column) for line in draft.cells for column in draft.columns("obsolete")})
        self._true = next(
            (_TRUE_FOR.get(mark, mark) for mark in marks if mark in (*_TRUE_FOR, *_TRUE_FOR.values())), "true"
        )

    def of_new_row(self, term: str) -> dict[int, str]:
        """By column."""
        details = self._draft.details(term)
        texts = {"definition": details.definition, "obsolete": self._true * details.obsolete}
        texts["replaced_by"] = self._draft.written_id(details.replaced_by)
        cells = {column: texts[role] for column, role in enumerate(self._draft.roles) if role in texts}
        return cells | self._with_synonyms(dict.fromkeys(self._draft.columns("synonyms"), ""), details.synonyms)

    def change(self, change: TermChange, lines: list[int]) -> None:
        """A term's text goes where its rows have any, and else into the first."""
        draft, cells = self._draft, self.of_new_row(change.id)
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
        return _joined_like(synonyms, old_cell if "|" in old_cell or listed(old_cell) is not None else self._model_list)


def _joined_like(items: list[str], model: str, separators: str = "|") -> str:
    """Several values as one cell, parted as those of the cell `model` are."""
    if listed(model) is not None:
        return repr(items) if "'" in model[:3] else json.dumps(items, ensure_ascii=False)
    found = (re.search(rf" *{re.escape(separator)} *", model) for separator in separators)
    return next((own[0] for own in found if own), " | ").join(joined_list([item]) for item in items)
