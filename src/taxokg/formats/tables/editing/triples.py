"""Edits within a table of triples."""

from collections import defaultdict
from collections.abc import Mapping

import numpy as np
import polars as pl

from taxokg.formats.iris import NARROWER, spelled_predicate
from taxokg.formats.source import NotInPlace
from taxokg.formats.tables.editing.draft import TableDraft
from taxokg.formats.tables.headers import TRIPLE
from taxokg.formats.tables.reading import RELATED, marked_edges
from taxokg.kb.graph import IS_A_ID, IS_A_NAME, Edge


def edit_triples(draft: TableDraft, successors: Mapping[str, str]) -> None:
    """A row whose term or relation was merged or renamed keeps its other cells. Any other edit adds or deletes rows."""
    draft.leave_out(draft.after.degrees == 0, "term(s) that no edge names")
    draft.keep_text(())
    changes, edges = draft.changes, marked_edges(draft.rows, draft.name, draft.reading)
    order = draft.order_by([column for role in TRIPLE for column in draft.columns(role)])
    spellings = draft.rows.get_column("relation", default=pl.repeat(RELATED, len(edges), eager=True))
    is_a_under = _is_a_spellings(edges.with_columns(spelling=spellings))

    removed, added, rewritten = set(changes.removed), set(changes.added), set[Edge]()
    emptied = {relation for _, relation, _ in removed} - _used_relations(draft)
    new_relations = {(head, tail): relation for head, relation, tail in changes.added}
    for (line, head, relation, tail), spelling in zip(edges.select("line", *TRIPLE).rows(), spellings, strict=True):
        edge = head, relation, tail
        if edge in removed:
            head, tail = successors.get(head, head), successors.get(tail, tail)
            edge = head, new_relations.get((head, tail), relation) if relation in emptied else relation, tail
            if edge not in added:
                draft.grid.delete(line)
                continue
            rewritten.add(edge)
        elif head not in draft.renamed and tail not in draft.renamed:
            continue
        for column, value in _cells(
            draft, edge, spelling if edge[1] == relation else edge[1] or is_a_under[edge[2]]
        ).items():
            draft.set(line, column, value)

    for edge in changes.added:
        if edge not in rewritten:
            values = _cells(draft, edge, edge[1] or is_a_under[edge[2]]) | confidence_cell(draft, edge)
            draft.grid.insert(order.position(values), values)


def confidence_cell(draft: TableDraft, edge: Edge) -> dict[int, str]:
    """An edge's confidence by its column, if it has one and the table has such a column."""
    kb, (head, relation, tail) = draft.after, edge
    if "confidence" not in draft.roles:
        return {}
    row = np.array([[kb.entities.numbers[head], kb.relations.numbers[relation], kb.entities.numbers[tail]]])
    confidence = kb.confidences[kb.positions(row)[0]]
    mark = "," if draft.rows["confidence"].str.contains(",").any() else "."
    return {draft.roles.index("confidence"): "" if np.isnan(confidence) else f"{confidence:.6g}".replace(".", mark)}


def _cells(draft: TableDraft, edge: Edge, spelling: str) -> dict[int, str]:
    head, tail = draft.written_id(edge[0]), draft.written_id(edge[2])
    if edge[1] == IS_A_ID and spelled_predicate(spelling, set()) == NARROWER:
        head, tail = tail, head
    if "relation" not in draft.roles and spelling != RELATED:
        raise NotInPlace("it has no column for relations")
    values = dict(zip(TRIPLE, (head, spelling, tail), strict=True))
    return {column: values[role] for column, role in enumerate(draft.roles) if role in values}


def _is_a_spellings(edges: pl.DataFrame) -> Mapping[str, str]:
    """By parent: how the rows of its other children spell is-a, or else how most rows do."""
    taxonomy = edges.filter(relation=IS_A_ID)
    fallback = "biolink:subclass_of" if edges["spelling"].str.starts_with("biolink:").all() else IS_A_NAME
    usual = min(taxonomy["spelling"].mode(), default=fallback)
    return defaultdict(lambda: usual, taxonomy.select("tail", "spelling").iter_rows())


def _used_relations(draft: TableDraft) -> set[str]:
    return {name for name, count in zip(draft.after.relations.ids, draft.after.relation_counts, strict=True) if count}
