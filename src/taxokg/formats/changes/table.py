"""Changes as a table with labels, for people to read."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import polars as pl

from taxokg.kb.difference import Difference, TermChange
from taxokg.kb.graph import IS_A_ID


class ChangeRow(NamedTuple):
    change: str
    id: str
    old: str = ""
    new: str = ""
    relation: str = ""
    old_id: str = ""
    new_id: str = ""


def change_table(difference: Difference) -> pl.DataFrame:
    """A row for each change. Those of one term stand together, and new terms come first."""
    rows = [
        *(row for term in difference.terms for row in _term_rows(term, difference, "term")),
        *_edge_rows(difference),
        *(ChangeRow("remove term", name) for name in difference.dropped_terms),
    ]
    new = {term.id for term in difference.terms if term.is_new}
    rows.sort(key=lambda row: (row.id not in new, difference.label(row.id).casefold(), row.id))
    labels = [difference.label(row.id) for row in rows]
    for relation in difference.relations:
        own = list(_term_rows(relation, difference, "relation"))
        rows, labels = rows + own, labels + [relation.label] * len(own)
    table = pl.DataFrame(rows, dict.fromkeys(ChangeRow._fields, pl.String), orient="row")
    table = table.with_columns(label=pl.Series(labels, dtype=pl.String))
    return table.select("change", "label", "relation", "old", "new", "id", "old_id", "new_id")


def _term_rows(term: TermChange, difference: Difference, kind: str) -> Iterator[ChangeRow]:
    if term.is_new:
        yield ChangeRow(f"new {kind}", term.id, new=term.label)
    elif term.label_changed:
        yield ChangeRow("change label", term.id, term.old_label, term.label)
    if term.definition_changed:
        verb = "remove" if not term.new.definition else "change" if term.old.definition else "add"
        yield ChangeRow(f"{verb} definition", term.id, term.old.definition, term.new.definition)
    for synonym in term.removed_synonyms + term.rescoped_synonyms:
        yield ChangeRow("remove synonym", term.id, old=synonym)
    for synonym in term.added_synonyms + term.rescoped_synonyms:
        yield ChangeRow(" ".join(filter(None, ["add", term.scope(synonym), "synonym"])), term.id, new=synonym)
    replacement = term.new.replaced_by
    if term.made_obsolete or replacement not in ("", term.old.replaced_by):
        relation = "replaced by" if replacement else ""
        yield ChangeRow("obsolete", term.id, "", difference.label(replacement), relation, new_id=replacement)
    elif term.old.obsolete and not term.new.obsolete:
        yield ChangeRow("restore", term.id)


def _edge_rows(difference: Difference) -> Iterator[ChangeRow]:
    """A term that loses one parent and gains one has moved."""
    lost, gained = _only_parents(difference.removed), _only_parents(difference.added)
    moved = lost.keys() & gained.keys()
    label, is_a = difference.label, "is a"
    for name in moved:
        yield ChangeRow("move", name, label(lost[name]), label(gained[name]), is_a, lost[name], gained[name])
    for verb, edges in (("remove", difference.removed), ("add", difference.added)):
        for head, relation, tail in edges:
            if relation == IS_A_ID and head in moved:
                continue
            kind, link = ("parent", is_a) if relation == IS_A_ID else ("fact", difference.relation_label(relation))
            side = {"old": label(tail), "old_id": tail} if verb == "remove" else {"new": label(tail), "new_id": tail}
            yield ChangeRow(f"{verb} {kind}", head, relation=link, **side)


def _only_parents(edges: list[tuple[str, str, str]]) -> dict[str, str]:
    """The parent of each term that has just one among `edges`."""
    pairs = [(head, tail) for head, relation, tail in edges if relation == IS_A_ID]
    counts = Counter(head for head, _ in pairs)
    return {head: tail for head, tail in pairs if counts[head] == 1}
