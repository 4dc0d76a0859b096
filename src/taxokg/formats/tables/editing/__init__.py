"""Write a knowledge base's edits into the text of the table that it was read from."""

import re
from collections import Counter

from taxokg.formats.source import NotInPlace
from taxokg.formats.tables.editing.draft import TableDraft, successors
from taxokg.formats.tables.editing.paths import edit_paths
from taxokg.formats.tables.editing.terms import edit_terms
from taxokg.formats.tables.editing.triples import edit_triples
from taxokg.formats.tables.headers import SKIP
from taxokg.formats.tables.terms import key_roles
from taxokg.kb.difference import Difference
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.provenance import Source

_LIKE_AN_ID = re.compile(r"\S*[\d:]\S*")


def edit_table(text: str, source: Source, changes: Difference, unedited: KnowledgeBase) -> TableDraft:
    """`unedited` is the knowledge base before its edits, which may hold more than this one file."""
    draft = TableDraft(text, source, changes.before, changes.after)
    if "path" not in draft.roles and "label" not in key_roles(draft.roles):
        draft.renamed = _new_names(unedited, changes.after)
    if "head" not in draft.roles and len(draft.after.facts) and not draft.layout.is_template:
        if draft.name.suffix.lower() != ".txt":  # whose own format, category paths, holds none either
            raise NotInPlace("it has no column for facts")
        draft.notes.append(f"has no column for {len(draft.after.facts):,} fact(s)")
        draft.after = draft.after.with_edges(draft.after.taxonomy)
    if "head" in draft.roles:
        edit_triples(draft, successors(changes))
    elif "path" in draft.roles:
        edit_paths(draft)
    else:
        edit_terms(draft)
    skipped = [name for name, role in zip(draft.layout.header, draft.roles, strict=False) if name and role == SKIP]
    if skipped and draft.changes and not draft.layout.is_template:
        draft.notes.append(f"check the changed rows under {', '.join(skipped)}, which taxokg neither reads nor fills")
    return draft


def _new_names(unedited: KnowledgeBase, edited: KnowledgeBase) -> dict[str, str]:
    """Where a file's names are words, a new label takes the place of the name. Where they are ids, they stay."""
    old, new = unedited.entities, edited.entities
    if old.labels != old.ids or 2 * sum(bool(_LIKE_AN_ID.fullmatch(name)) for name in old.ids) > len(old):
        return {}
    counts = Counter(new.labels)
    pairs = zip(new.ids, new.labels, strict=True)
    return {name: label for name, label in pairs if counts[label] == 1 and label not in new.numbers}
