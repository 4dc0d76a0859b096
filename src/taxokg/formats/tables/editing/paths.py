"""Edits within a file of category paths. A renamed or moved category changes the lines of all below it."""

import re
from collections import Counter
from itertools import pairwise

import numpy as np

from taxokg.formats.edges import stated_edges
from taxokg.formats.paths import MOST_LEVELS, WITH_ID, joined_path, lie_below, node_chains, path_rows, separator_in
from taxokg.formats.source import NotInPlace
from taxokg.formats.tables.editing.cells import TextCells
from taxokg.formats.tables.editing.draft import TableDraft
from taxokg.formats.tables.editing.order import Levels, TreeOrder, is_tree_order
from taxokg.kb.graph import IS_A_ID
from taxokg.kb.taxonomy import path_from_root
from taxokg.kb.vocabulary import Vocabulary

Chain = tuple[str, ...]  # the ids from a root down to a category


def edit_paths(draft: TableDraft) -> None:
    draft.leave_out_unmarked()
    draft.keep_text({*draft.roles, "label"})
    _PathEditor(draft).edit()


class _PathEditor:
    def __init__(self, draft: TableDraft) -> None:
        self.draft, self.texts, self.columns = draft, TextCells(draft), draft.columns("path")
        self.rows = path_rows(draft.rows, draft.name)
        self.chains = {row.line: chain for row, chain in zip(self.rows, node_chains(self.rows), strict=True)}
        self.has_ids = any(row.id for row in self.rows)
        self.with_ids = {row.id for row in self.rows}
        if not self.has_ids:
            _copy_under_further_parents(draft)
        self.old_levels = {row.line: row.levels for row in self.rows}
        self.changed = {change.id: change for change in draft.changes.terms}
        cells = [draft.cell(row.line, self.columns[0]) for row in self.rows]
        self.separator = separator_in(cells)
        self.id_fronts = {} if "id" in draft.roles or not self.has_ids else _fronts(list(self.chains), cells)
        self.front_widths = Counter(map(len, self.id_fronts.values()))
        labels = [draft.cell(row.line, column) for row in self.rows for column in draft.columns("label")]
        paths = [[draft.cell(row.line, column) for column in self.columns] for row in self.rows]
        ends = [[own.rpartition(">")[2].strip() for own in cells if own] for cells in paths]
        self.label_is_apart = bool(labels) and lie_below(labels, ends)

    def edit(self) -> None:
        draft, terms = self.draft, self.draft.after.entities.numbers
        chains = {line: self._new_chain(chain) for line, chain in self.chains.items() if chain[-1] in terms}
        # Of the rows that now say the same, one that has not changed stays.
        line_of: dict[Chain, int] = {}
        for line, chain in sorted(chains.items(), key=lambda row: row[1] != self.chains[row[0]]):
            line_of.setdefault(chain, line)
        kept = {line: chain for line, chain in chains.items() if chain == self.chains[line] or line_of[chain] == line}
        for line in self.chains.keys() - kept.keys():
            draft.grid.delete(line)

        in_tree_order = is_tree_order([row.levels for row in self.rows])
        moved = {line: chain for line, chain in kept.items() if in_tree_order and chain != self.chains[line]}
        staying = [(line, self._levels(chain)) for line, chain in kept.items() if line not in moved]
        tree = TreeOrder(staying) if in_tree_order and staying else None
        order = draft.order_by(self.columns)
        for line, chain in kept.items():
            self._change_row(line, chain)
        missing = self._missing(list(kept.values()))
        new_rows = [(chain, dict(enumerate(draft.cells[line]))) for line, chain in moved.items()]
        new_rows += [(chain, self._cells(chain) | self.texts.of_new_row(chain[-1])) for chain in missing]
        for line in moved:
            draft.grid.delete(line)
        for chain, values in new_rows:
            draft.grid.insert(tree.position(self._levels(chain)) if tree else order.position(values), values)
        for chain in [*kept.values(), *(chain for chain, _ in new_rows)]:
            self._note_ids(chain)

    def _new_chain(self, old: Chain) -> Chain:
        """The old way up as far as its edges still hold, and from there the category's new way."""
        start = len(old) - 1
        while start and old[start - 1] in self.draft.after.parent_ids(old[start]):
            start -= 1
        top = old[start]
        parents = self.draft.after.parent_ids(top)
        if not parents or (not start and self.draft.before.parent_ids(top)):
            return old[start:]
        gained = [parent for parent in parents if parent not in self.draft.before.parent_ids(top)]
        return (*self._way_to((gained or parents)[0]), *old[start:])

    def _way_to(self, term: str) -> Chain:
        return tuple(path_from_root(term, self.draft.after.parent_ids))

    def _missing(self, kept: list[Chain]) -> list[Chain]:
        """The rows to add: for the edges that no row shows, and for the categories that need a row of their own."""
        kb = self.draft.after
        shown = {pair for chain in kept for pair in pairwise(chain)}
        ways = {chain[-1]: chain for chain in reversed(kept)}
        unshown = [(parent, child) for child, _, parent in kb.edge_ids(kb.taxonomy) if (parent, child) not in shown]
        chains = {*kept, *((*(ways.get(parent) or self._way_to(parent)), child) for parent, child in unshown)}
        # A level that a path only passes through has neither id nor text.
        starts = {chain[:depth] for chain in chains for depth in range(1, len(chain))}
        has_text = {term for term, change in self.changed.items() if change.is_new or change.old != change.new}
        chains |= {start for start in starts if self._has_id(start[-1]) or start[-1] in has_text}
        named = {chain[-1] for chain in chains | starts}
        chains |= {(term,) for term in kb.entities.ids if term not in named}
        return sorted(chains.difference(kept), key=lambda chain: (self._levels(chain), chain))

    def _change_row(self, line: int, chain: Chain) -> None:
        if self._levels(chain) != self.old_levels[line]:
            for column, value in self._cells(chain, self.id_fronts.get(line, "")).items():
                self.draft.set(line, column, value)
        if change := self.changed.get(chain[-1]):
            self.texts.change(change, [line])

    def _cells(self, chain: Chain, front: str = "") -> dict[int, str]:
        draft, levels = self.draft, self._levels(chain)
        name = chain[-1] if self._has_id(chain[-1]) else ""
        cells = dict.fromkeys(draft.columns("id"), name) | dict.fromkeys(draft.columns("label"), levels[-1])
        levels = levels[:-1] if self.label_is_apart else levels
        if len(levels) > (MOST_LEVELS if len(self.columns) == 1 else len(self.columns)):
            raise NotInPlace(f"it has too few levels for {draft.label(chain[-1])!r}")
        if len(self.columns) > 1:
            return cells | dict.fromkeys(self.columns, "") | dict(zip(self.columns, levels, strict=False))
        front = front or (self._front(chain[-1]) if self.id_fronts else "")
        return cells | {self.columns[0]: front + joined_path(levels, self.separator)}

    def _front(self, name: str) -> str:
        """An id as the other lines have theirs: before a dash or a colon, which may be aligned."""
        [(width, count)] = self.front_widths.most_common(1)
        mark = " - " if name.isdigit() and next(iter(self.id_fronts.values())).rstrip().endswith("-") else " : "
        is_aligned = 2 * count > len(self.id_fronts) and any("  " in front for front in self.id_fronts.values())
        return name.ljust(width - len(mark) if is_aligned else 0) + mark

    def _has_id(self, term: str) -> bool:
        return self.has_ids and (term in self.with_ids or term not in self.draft.before.entities.numbers)

    def _note_ids(self, chain: Chain) -> None:
        """A category without an id reads back under its path."""
        for depth, term in enumerate(chain, 1):
            if not self._has_id(term):
                self.draft.renamed[term] = joined_path(self._levels(chain[:depth]))

    def _levels(self, chain: Chain) -> Levels:
        return tuple(map(self.draft.label, chain))


def _copy_under_further_parents(draft: TableDraft) -> None:
    """Without ids, a category's second line makes a second category."""
    kb, copies, labels = draft.after, {}, {}
    for child in np.flatnonzero(np.bincount(kb.taxonomy[:, 0]) > 1):
        name = kb.entities.ids[child]
        for parent in sorted(kb.parent_ids(name), key=lambda own: own not in draft.before.parent_ids(name))[1:]:
            copy = f"{name}\0{parent}"  # an id that no other term can have
            copies[copy, IS_A_ID, parent], labels[copy] = (name, kb.is_a, parent), draft.label(name)
    if copies:
        draft.notes.append(
            f"has {len(copies):,} line(s) for further parents, which read back as categories of their own"
        )
        kb = kb.with_edges(np.delete(kb.edges, kb.positions(kb.rows(list(copies.values()))), axis=0))
        kb = kb.with_names(Vocabulary(tuple(labels), tuple(labels.values())))
        draft.after = kb.union(stated_edges(dict.fromkeys(copies, ())))


def _fronts(lines: list[int], cells: list[str]) -> dict[int, str]:
    """What each line has before its path."""
    matches = ((line, re.match(WITH_ID, cell)) for line, cell in zip(lines, cells, strict=True))
    return {line: match.string[: match.start(3)] for line, match in matches if match}
