"""Edits within a table of terms, or of child and parent pairs."""

from collections import defaultdict
from collections.abc import Iterator
from itertools import product

from taxokg.formats.source import NotInPlace
from taxokg.formats.tables.editing.cells import ParentCells, TextCells
from taxokg.formats.tables.editing.draft import TableDraft
from taxokg.formats.tables.editing.grid import Position
from taxokg.formats.tables.editing.order import Levels, TreeOrder, is_tree_order
from taxokg.formats.tables.editing.triples import confidence_cell
from taxokg.formats.tables.headers import SKIP, role_of
from taxokg.formats.tables.terms import key_roles
from taxokg.kb.difference import TermChange
from taxokg.kb.graph import IS_A_ID, Edge, KnowledgeBase
from taxokg.kb.taxonomy import path_from_root


def edit_terms(draft: TableDraft) -> None:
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


def _require_spelled_edges(draft: TableDraft) -> None:
    """Without a column for parents, only a code can say where a term lies."""
    after, changes = draft.after.entities.numbers, draft.changes
    is_spelled = all("tree" in draft.roles and child.startswith(parent) for child, _, parent in changes.added)
    if not is_spelled or any(child in after for child, _, _ in changes.removed):
        raise NotInPlace("it has no column for parents")


def _add_columns(draft: TableDraft) -> None:
    """For the kinds of text that the table has lacked so far. Rows without such text stay as they are."""
    roles = ["definition", "synonyms", *(["replaced_by"] if "obsolete" in draft.roles else [])]
    named = {*draft.roles, *map(role_of, draft.layout.header)}
    for role in roles:
        if role not in named and any(getattr(own, role) for own in draft.after.entities.details.values()):
            draft.grid.set(draft.layout.last_line, len(draft.roles), role)
            draft.roles.append(role)
            draft.notes.append(f"has a new column, {role}, which only the rows that need it fill")


class _TermEditor:
    def __init__(self, draft: TableDraft) -> None:
        self.draft = draft
        self.key_columns = {key: draft.roles.index(role) for key, role in key_roles(draft.roles).items()}
        self.lines: dict[str, list[int]] = {}  # of each term that has rows
        for line in draft.cells:
            if (term := draft.cell(line, self.key_columns["id"])) in draft.before.entities.numbers:
                self.lines.setdefault(term, []).append(line)
        self.texts = TextCells(draft)
        self.parents = ParentCells(draft, (line for lines in self.lines.values() for line in lines))
        self.order = draft.order_by([*self.key_columns.values(), *self.parents.columns[:1]])
        rows = [] if self.order.sort_key else [(lines[0], _levels(term, draft)) for term, lines in self.lines.items()]
        self.tree = TreeOrder(rows) if is_tree_order([levels for _, levels in rows]) else None

    def edit(self) -> None:
        draft = self.draft
        lost, gained = _parents_by_child(draft.changes.removed), _parents_by_child(draft.changes.added)
        changed = {change.id: change for change in draft.changes.terms}
        for term, lines in self.lines.items():
            if term not in draft.after.entities.numbers:
                for line in lines:
                    draft.grid.delete(line)
                continue
            unplaced = gained[term]
            lines = self._without(self._replace_parents(lines, lost[term], unplaced), lines)
            self._fill_free_cells(lines[:1], unplaced)
            if term in changed or term in draft.renamed:
                self._change_name(term, lines)
            if term in changed:
                self.texts.change(changed[term], lines)
            self._add_rows(term, unplaced, lines)
        for term, degree in zip(draft.after.entities.ids, draft.after.degrees, strict=True):
            if term not in self.lines and (gained[term] or not degree or self._needs_row(changed.get(term))):
                self._add_rows(term, gained[term] or [""], [])

    def _needs_row(self, change: TermChange | None) -> bool:
        """Whether a root that its children's rows name needs one of its own."""
        if change is None:
            return False
        has_text = change.label_changed or any(self.texts.of_new_row(change.id).values())
        return has_text or self.parents.root_mark is not None

    def _change_name(self, term: str, lines: list[int]) -> None:
        draft = self.draft
        for line in lines:
            draft.set(line, self.key_columns["id"], draft.written_id(term))
            if "label" in self.key_columns and draft.label(term) != draft.before.entities.label_of(term):
                draft.set(line, self.key_columns["label"], draft.label(term))

    def _replace_parents(self, lines: list[int], lost: list[str], unplaced: list[str]) -> list[int]:
        """Parents from `unplaced` take the places of lost ones. Returns the rows that are left without any."""
        emptied = []
        for line, column in product(lines, self.parents.columns):
            cell = self.draft.cell(line, column)
            old = self.parents.names_in(cell)
            new = list(self._replaced(old, lost, unplaced))
            if new != old:
                self.draft.set(line, column, self.parents.cell(new, column, cell))
                if not new and len(self.parents.columns) == 1:
                    emptied.append(line)
        return emptied

    def _replaced(self, names: list[str], lost: list[str], unplaced: list[str]) -> Iterator[str]:
        for name in names:
            parent = self.parents.id_of(name)
            if parent not in lost:
                yield self.parents.name_for(parent) if self.parents.is_outdated(name) else name
            elif unplaced:
                yield self.parents.name_for(unplaced.pop(0))

    def _without(self, emptied: list[int], lines: list[int]) -> list[int]:
        """Delete the emptied rows, and return the rest. A new root keeps one, and so does text that no other has."""
        draft = self.draft
        kept = [line for line in lines if line not in emptied] or (lines[:1] if draft.layout.header else [])
        texts = [column for column, role in enumerate(draft.roles) if role not in ("parent", "confidence", SKIP)]
        held = {(column, draft.cell(line, column)) for line in kept for column in texts} if emptied else set()
        for line in set(emptied).difference(kept):
            if kept and any(draft.cell(line, at) and (at, draft.cell(line, at)) not in held for at in texts):
                kept.append(line)
            else:
                draft.grid.delete(line)
        return sorted(kept)

    def _fill_free_cells(self, lines: list[int], unplaced: list[str]) -> None:
        """Parents from `unplaced` go into empty cells, or join a cell where the table lists several."""
        for line, column in product(lines, self.parents.columns):
            cell = self.draft.cell(line, column)
            names = self.parents.names_in(cell)
            while unplaced and (self.parents.model_list or not names):
                names = [*names, self.parents.name_for(unplaced.pop(0))]
                self.draft.set(line, column, self.parents.cell(names, column, cell))

    def _add_rows(self, term: str, parents: list[str], lines: list[int]) -> None:
        """A row for each parent, or one for all where the table lists them. They copy the term's first row."""
        draft = self.draft
        if not parents:
            return
        if lines:
            values = dict(enumerate(draft.cells[lines[0]])) | dict.fromkeys(self.parents.columns, "")
        else:
            names = {"id": draft.written_id(term), "label": draft.label(term)}
            values = {column: names[key] for key, column in self.key_columns.items()} | self.texts.of_new_row(term)
        for group in [parents] if self.parents.model_list else [[parent] for parent in parents]:
            written = [self.parents.name_for(parent) for parent in group if parent]
            values |= {column: self.parents.cell(written, column) for column in self.parents.columns[:1]}
            if written:
                values |= confidence_cell(draft, (term, IS_A_ID, group[0]))
            draft.grid.insert(self._position(term, lines, values), values)

    def _position(self, term: str, lines: list[int], values: dict[int, str]) -> Position:
        if lines:
            return Position(lines[-1])
        return self.tree.position(_levels(term, self.draft)) if self.tree else self.order.position(values)


def _parents_by_child(edges: list[Edge]) -> dict[str, list[str]]:
    parents = defaultdict(list)
    for child, relation, parent in edges:
        if relation != IS_A_ID:
            raise NotInPlace("it has no column for facts")
        parents[child].append(parent)
    return parents


def _levels(term: str, draft: TableDraft) -> Levels:
    """The labels down to a term. Those that have rows count as the file had them, since rows do not move."""

    def holder(name: str) -> KnowledgeBase:
        return draft.before if name in draft.before.entities.numbers else draft.after

    way = path_from_root(term, lambda name: holder(name).parent_ids(name))
    return tuple(holder(name).entities.label_of(name) for name in way)
