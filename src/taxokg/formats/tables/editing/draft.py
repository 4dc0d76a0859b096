"""A source table under edit: its text, its rows as they were read, and the knowledge base that it is to hold."""

from collections import Counter
from collections.abc import Collection, Mapping
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import polars as pl

from taxokg.arrays import Bools
from taxokg.formats.files import with_line_feeds
from taxokg.formats.reading import Reading
from taxokg.formats.source import NotInPlace
from taxokg.formats.tables.delimited import delimited_table, separator_of
from taxokg.formats.tables.editing.grid import Grid
from taxokg.formats.tables.editing.order import RowOrder
from taxokg.formats.tables.outlines import is_outline
from taxokg.formats.tables.reading import layout_of, line_form, named_blocks
from taxokg.formats.tables.terms import key_roles
from taxokg.kb.difference import Difference
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.provenance import Provenance, Source
from taxokg.kb.vocabulary import NO_DETAILS, Details, Vocabulary


class TableDraft:
    def __init__(self, text: str, source: Source, before: KnowledgeBase, after: KnowledgeBase) -> None:
        self.before, self.after = before, after
        self.reading, self.name = cast(Reading, source.reading), Path(source.name)
        self.renamed: dict[str, str] = {}  # the terms that have another id in the file
        self.notes: list[str] = []  # for the user
        plain, form = with_line_feeds(text), line_form(self.reading)
        table = delimited_table(plain, self.name, form)
        table = replace(table, rows=pl.concat([table.rows, *table.further_blocks]), further_blocks=())
        if form == "any" and is_outline(table):
            raise NotInPlace("it is an outline")
        self.layout = layout_of(table, self.reading)
        self.roles = list(self.layout.roles)
        self.rows = pl.concat(named_blocks(table, self.layout))
        body = table.rows.join(self.rows.select("line"), "line", "semi", maintain_order="left")
        self.cells: dict[int, list[str]] = dict(body.iter_rows())
        separator = "\t" if form == "whole" else separator_of(plain, self.name)
        self.grid = Grid(text, separator, list(self.cells), len(self.roles))

    def columns(self, role: str) -> list[int]:
        return [column for column, own in enumerate(self.roles) if own == role]

    def cell(self, line: int, column: int) -> str:
        return self.cells[line][column] if column < len(self.cells[line]) else ""

    def set(self, line: int, column: int, value: str) -> None:
        if value != self.cell(line, column):
            self.cells[line] += [""] * (column + 1 - len(self.cells[line]))
            self.cells[line][column] = value
            self.grid.set(line, column, value)

    def order_by(self, columns: list[int]) -> RowOrder:
        return RowOrder(list(self.cells), [list(cells) for cells in self.cells.values()], columns)

    def written_id(self, term: str) -> str:
        return self.renamed.get(term, term)

    def label(self, term: str) -> str:
        return self.after.entities.label_of(term)

    def details(self, term: str) -> Details:
        return self.after.entities.details.get(term, NO_DETAILS)

    @cached_property
    def changes(self) -> Difference:
        """To be asked once `after` has been cut down to what the file can hold."""
        return Difference.between(self.before, self.after)

    def leave_out(self, is_left_out: Bools, what: str) -> None:
        """Take some terms out of `after`."""
        if is_left_out.any():
            self.notes.append(f"leaves out {is_left_out.sum():,} {what}")
            self.after = self.after.without_entities(np.flatnonzero(is_left_out))

    def leave_out_unmarked(self) -> None:
        """In a table that cannot mark them, obsolete terms would pass for roots."""
        if "obsolete" not in self.roles:
            self.leave_out(self.after.obsolete & (self.after.degrees == 0), "obsolete term(s), as no column marks them")

    def keep_text(self, roles: Collection[str]) -> None:
        """Take from `after` all text but that of these roles."""
        names, lost, details = self.after.entities, Counter[str](), {}
        for name, own in names.details.items():
            given = {role: value for role in ("synonyms", "definition") if (value := getattr(own, role))}
            lost.update(given.keys() - roles)
            given |= {"obsolete": own.obsolete, "replaced_by": own.replaced_by}
            details[name] = Details(**{role: value for role, value in given.items() if role in roles})
        labels = names.labels if "label" in roles else names.ids
        pairs = zip(names.ids, names.labels, labels, strict=True)
        lost["label"] = sum(own != kept and name not in self.renamed for name, own, kept in pairs)
        self.notes += [f"has no column for the {role} of {count:,} term(s)" for role, count in lost.items() if count]
        self.after = replace(self.after, entities=Vocabulary(names.ids, labels, details))

    def expected(self) -> KnowledgeBase:
        """What the edited text must read as."""
        names = self.after.entities
        ids = tuple(map(self.written_id, names.ids))
        if len(set(ids)) < len(ids):
            raise NotInPlace("two terms would have the same name in it")
        has_labels = "path" in self.roles or "label" in key_roles(self.roles)
        details = {
            self.written_id(name): replace(own, replaced_by=self.written_id(own.replaced_by))
            for name, own in names.details.items()
        }
        entities = Vocabulary(ids, names.labels if has_labels else ids, details)
        return replace(self.after, entities=entities, provenance=Provenance())


def successors(changes: Difference) -> Mapping[str, str]:
    """The term that each merged one went into: its replacement, or the one that has its name as a new synonym."""
    heirs = {synonym: change.id for change in changes.terms for synonym in (*change.added_synonyms, change.label)}
    found = {name: heirs.get(changes.label(name), "") for name in changes.dropped_terms}
    found |= {change.id: change.new.replaced_by for change in changes.terms if change.made_obsolete}
    return {name: heir for name, heir in found.items() if heir}
