"""Edits within a table of terms, or of child and parent pairs."""

from collections import Counter, defaultdict
from collections.abc import Iterator

import polars as pl

from taxokg.formats.source import NotInPlace
from taxokg.formats.tables.editing.draft import Draft
from taxokg.formats.tables.editing.grid import Position
from taxokg.formats.tables.editing.order import Levels, TreeOrder, is_tree_order
from taxokg.formats.tables.editing.texts import TextEditor, joined_like
from taxokg.formats.tables.editing.triples import confidence_cell
from taxokg.formats.tables.headers import role_of
from taxokg.formats.tables.parents import Parents
from taxokg.formats.tables.terms import key_roles, keyed
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.taxonomy import path_from_root

_SEPARATORS = "|;, "


def edit_terms(draft: Draft) -> None:
    if not draft.layout.header:
        draft.leave_out(draft.after.degrees == 0, "term(s) that no edge names")
    draft.leave_out_unmarked()
    if draft.layout.header and not (draft.layout.is_stated or draft.layout.is_template):
        _add_columns(draft)
    keys = key_roles(draft.roles)
    draft.keep_text({*draft.roles, "label"} if "label" in keys else {*draft.roles} - {"label"})
    if "parent" not in draft.roles:
        _require_spelled_edges(draft)
    _TermEditor(draft).edit()


def _require_spelled_edges(draft: Draft) -> None:
    """Without a column for parents, only a code can say where a term lies."""
    after, changes = draft.after.entities.numbers, draft.changes
    is_spelled = all("tree" in draft.roles and child.startswith(parent) for child, _, parent in changes.added)
    if not is_spelled or any(child in after for child, _, _ in changes.removed):
        raise NotInPlace("it has no column for parents")


def _add_columns(draft: Draft) -> None:
    """For the kinds of text that the table has lacked so far. Rows without such text stay as they are."""
    roles = ["definition", "synonyms", *(["replaced_by"] if "obsolete" in draft.roles else [])]
    named = {*draft.roles, *map(role_of, draft.layout.header)}
    for role in roles:
        if role not in named and any(getattr(own, role) for own in draft.after.entities.details.values()):
            draft.grid.set(draft.layout.last_line, len(draft.roles), role)
            draft.roles.append(role)
            draft.notes.append(f"has a new column, {role}, which only the rows that need it fill")


class _TermEditor:
    def __init__(self, draft: Draft) -> None:
        self.draft, self.texts = draft, TextEditor(draft)
        self.key_columns = {key: draft.roles.index(role) for key, role in key_roles(draft.roles).items()}
        self.parent_columns = draft.columns("parent")
        if draft.layout.is_template:  # its other columns of classes state types, equivalence or facts
            plain = [
                column for column in self.parent_columns if draft.layout.header[column].startswith(("SC %", "C %"))
            ]
            self.parent_columns = plain or self.parent_columns
        self.lines: dict[str, list[int]] = defaultdict(list)
        for line in draft.cells:
            self.lines[draft.cell(line, self.key_columns["id"])].append(line)
        self.lines = {term: lines for term, lines in self.lines.items() if term in draft.before.entities.numbers}
        rows = keyed(draft.rows.filter(pl.col(key_roles(draft.roles)["id"]) != ""), draft.name)
        self.parents = Parents(rows if self.parent_columns else rows.with_columns(parent=[""]))
        self.label_counts = Counter(draft.after.entities.labels)
        self._learn_style()

    def _learn_style(self) -> None:
        draft = self.draft
        lines = [line for own in self.lines.values() for line in own]
        cells = Counter(draft.cell(line, column) for line in lines for column in self.parent_columns[:1])
        names = {cell: self.parents.names_in(cell) for cell in cells}
        self.no_parent = next((cell for cell, _ in cells.most_common() if not names[cell]), None)
        self.model_list = next((cell for cell in cells if len(names[cell]) > 1), "")
        is_label = [name not in draft.before.entities.numbers for own in names.values() for name in own]
        self.names_by_label = "label" in self.key_columns and 2 * sum(is_label) > len(is_label)
        self.order = draft.order_by([*self.key_columns.values(), *self.parent_columns[:1]])
        rows = sorted((lines[0], _levels(term, draft)) for term, lines in self.lines.items())
        self.tree = TreeOrder(rows) if not self.order.sort_key and is_tree_order([own for _, own in rows]) else None

    def edit(self) -> None:
        draft, changes = self.draft, self.draft.changes
        lost: dict[str, list[str]] = defaultdict(list)
        gained: dict[str, list[str]] = defaultdict(list)
        for edges, parents in ((changes.removed, lost), (changes.added, gained)):
            for child, relation, parent in edges:
                if relation != IS_A_ID:
                    raise NotInPlace("it has no column for facts")
                parents[child].append(parent)
        changed = {change.id: change for change in changes.terms}
        for term, lines in self.lines.items():
            if term not in draft.after.entities.numbers:
                for line in lines:
                    draft.grid.delete(line)
                continue
            lines = self._change_parents(term, lines, lost[term], gained[term])
            for line in lines if term in changed or term in draft.renamed else []:
                self._change_name(term, line)
            if term in changed:
                self.texts.change(changed[term], lines)
            self._add_rows(term, gained.pop(term), lines)
        for term, degree in zip(draft.after.entities.ids, draft.after.degrees, strict=True):
            is_new_root = term in changed and (self.no_parent is not None or changed[term].label_changed)
            has_text = term in changed and any(self.texts.cells_of(term).values())
            if term not in self.lines and (gained[term] or not degree or is_new_root or has_text):
                self._add_rows(term, gained[term] or [""], [])

    def _change_name(self, term: str, line: int) -> None:
        draft = self.draft
        draft.set(line, self.key_columns["id"], draft.written_id(term))
        column, old_label = self.key_columns.get("label"), draft.before.entities.label_of(term)
        if column is not None and draft.label(term) != old_label:
            draft.set(line, column, draft.label(term))

    def _change_parents(self, term: str, lines: list[int], lost: list[str], gained: list[str]) -> list[int]:
        """A gained parent takes a lost one's place, or a free cell, and leaves `gained`. Returns the rows that stay."""
        draft, emptied = self.draft, []
        for line in lines:
            for column in self.parent_columns:
                cell = draft.cell(line, column)
                old = self.parents.names_in(cell)
                new = list(self._replaced(old, lost, gained))
                if new != old:
                    draft.set(line, column, self._parent_cell(new, cell, column))
                    emptied += [] if new or len(self.parent_columns) > 1 else [line]
        for column in self.parent_columns if gained else []:
            cell = draft.cell(lines[0], column)
            if not (old := self.parents.names_in(cell)) or self.model_list:
                taken = [gained.pop(0) for _ in (list(gained) if self.model_list else gained[:1])]
                draft.set(lines[0], column, self._parent_cell([*old, *map(self._name, taken)], cell, column))
        if draft.layout.header and emptied == lines:
            emptied = emptied[1:]  # the term is now a root
        for line in emptied:
            if not self._has_text_of_its_own(line, [own for own in lines if own not in emptied]):
                draft.grid.delete(line)
                lines = [own for own in lines if own != line]
        return lines

    def _replaced(self, names: list[str], lost: list[str], gained: list[str]) -> Iterator[str]:
        for name in names:
            [parent, *_] = self.parents.ids_of(name.strip("'") if self.draft.layout.is_template else name)
            if parent in lost:
                yield from [self._name(gained.pop(0))] if gained else []
            elif parent in self.draft.renamed or (name != parent and self._label_is_outdated(parent, name)):
                yield self._name(parent)
            else:
                yield name

    def _label_is_outdated(self, parent: str, name: str) -> bool:
        draft = self.draft
        was_label = parent in draft.before.entities.numbers and name.strip("'") == draft.before.entities.label_of(
            parent
        )
        return was_label and self._unique_label(parent) != name.strip("'")

    def _has_text_of_its_own(self, line: int, others: list[int]) -> bool:
        draft = self.draft
        columns = [column for column, role in enumerate(draft.roles) if role not in ("parent", "confidence", "-")]
        own = ((column, draft.cell(line, column)) for column in columns)
        return bool(others) and any(
            cell and all(cell != draft.cell(at, column) for at in others) for column, cell in own
        )

    def _add_rows(self, term: str, parents: list[str], lines: list[int]) -> None:
        """A row for each parent, or one for all where the table lists them. They copy the term's first row."""
        draft = self.draft
        if not parents:
            return
        texts = {"id": draft.written_id(term), "label": draft.label(term)}
        values = {at: texts[key] for key, at in self.key_columns.items()} | self.texts.cells_of(term)
        values = dict(enumerate(draft.cells[lines[0]])) | dict.fromkeys(self.parent_columns, "") if lines else values
        for group in [parents] if self.model_list else [[parent] for parent in parents]:
            names = [self._name(parent) for parent in group if parent]
            values |= {column: self._parent_cell(names, "", column) for column in self.parent_columns[:1]}
            values |= confidence_cell(draft, (term, IS_A_ID, group[0])) if group[0] else {}
            draft.grid.insert(self._position(term, lines, values), values)

    def _position(self, term: str, lines: list[int], values: dict[int, str]) -> Position:
        if lines:
            return Position(lines[-1], rank=(-len(self.draft.cells),))
        return self.tree.position(_levels(term, self.draft)) if self.tree else self.order.position(values)

    def _parent_cell(self, names: list[str], old_cell: str, column: int) -> str:
        if not names:
            return (self.no_parent or "") if column == self.parent_columns[0] else ""
        model = old_cell if len(self.parents.names_in(old_cell)) > 1 else self.model_list
        return joined_like(names, model, _SEPARATORS) if model else names[0]

    def _name(self, parent: str) -> str:
        return (self.names_by_label and self._unique_label(parent)) or self.draft.written_id(parent)

    def _unique_label(self, term: str) -> str:
        """Its label if that can stand for it, or else an empty text."""
        label, names = self.draft.label(term), self.draft.after.entities
        return label if self.label_counts[label] == 1 and label not in names.numbers else ""


def _levels(term: str, draft: Draft) -> Levels:
    """The labels down to a term. Those that have rows count as the file had them, since rows do not move."""

    def holder(name: str) -> KnowledgeBase:
        return draft.before if name in draft.before.entities.numbers else draft.after

    way = path_from_root(term, lambda name: holder(name).parent_ids(name))
    return tuple(holder(name).entities.label_of(name) for name in way)
