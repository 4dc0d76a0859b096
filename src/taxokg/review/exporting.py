"""`export`: the new edges, the edited knowledge base, or the model's vectors, as a new file."""

from __future__ import annotations

import gzip
import io
import logging
import os
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
import polars as pl

from taxokg.errors import InputError
from taxokg.formats.changes.writing import CHANGE_ENDINGS, write_changes
from taxokg.formats.files import ending, is_gzipped
from taxokg.formats.ontologies import with_inherited_schemes
from taxokg.formats.output import write_file
from taxokg.formats.tables.rows import joined_list
from taxokg.formats.tables.writing import TABLES, edge_table, table_bytes, term_table
from taxokg.formats.writing import WRITTEN, require_writable, write, write_edited
from taxokg.kb.difference import Difference
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import SetId
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import NO_DETAILS
from taxokg.review.history import Counts, counts
from taxokg.review.retraining import warn_of_held_back
from taxokg.review.updating import placeholder
from taxokg.review.workspace import Folder, Workspace

if TYPE_CHECKING:
    from taxokg.model import Model

log = logging.getLogger("taxokg")

_VECTORS = (".parquet", ".npz")


def export(
    model: Folder,
    output: str | os.PathLike[str],
    *,
    with_kb: bool = False,
    vectors: bool = False,
    changes: str | None = None,
    terms: str | os.PathLike[str] | None = None,
) -> int:
    """Write the edges that the edits add, in the format of `output`'s ending, and return how many rows that makes.

    `with_kb` writes the whole knowledge base, as edited. `vectors` writes the entities' vectors. `changes` writes
    every change as "kgcl", as a "robot" template or as a "table" with labels. A .kgcl file needs no `changes`.
    `terms` is a second file, for a table of the labels, synonyms and definitions.
    """
    path = Path(output)
    changes = changes or ("kgcl" if ending(path) == ".kgcl" else None)
    if changes and (with_kb or vectors or changes not in CHANGE_ENDINGS):
        raise InputError("The changes go to a file of their own, as kgcl, robot or table.")
    if vectors and (with_kb or path.suffix.lower() not in _VECTORS):
        raise InputError("Vectors go to a .parquet or .npz file of their own, with their names and without edges.")
    require_new(path, _VECTORS if vectors else CHANGE_ENDINGS[changes] if changes else WRITTEN)
    if terms is not None:
        if vectors or Path(terms).resolve() == path.resolve():
            raise InputError("The terms go to a second file, beside one of edges or changes.")
        require_new(Path(terms), TABLES)
    workspace = Workspace(model)
    if vectors:
        return _write_vectors(workspace.model(), path)
    replayed = workspace.replay()
    warn_of_held_back(replayed, model)
    is_for_ontology = changes or ending(path) not in (*TABLES, ".txt")
    edited = _with_reserved_ids(workspace, replayed.edited) if is_for_ontology else replayed.edited
    kb = edited.knowledge_base()
    if changes:
        rows = write_changes(
            Difference.between(edited.source, with_inherited_schemes(edited.source, kb)), path, changes
        )
    elif with_kb:
        write_edited(edited.source, kb, path)
        rows = len(kb)
    else:
        rows = _write_added(edited, kb, counts(replayed), path)
    if terms is not None:
        _write_table("terms", term_table(kb), Path(terms))
    return rows


def _write_table(name: str, table: pl.DataFrame, path: Path) -> None:
    content = table_bytes({name: table}, path)
    write_file(path, gzip.compress(content) if is_gzipped(path) else content)


def _with_reserved_ids(workspace: Workspace, edited: EditedKB) -> EditedKB:
    """The terms that format 1 accepted go by their names, but in an ontology by the ids that were kept for them."""
    with workspace.transaction() as stored:
        reserved = {name: own for own, name in stored.used_ids().items() if name is not None}
    edited = edited.copy()
    for name in edited.entities.new():
        if name in reserved and not edited.has_term(reserved[name]):
            edited.apply(SetId(name, reserved[name]))
    return edited


def _write_added(edited: EditedKB, whole: KnowledgeBase, totals: Counts, path: Path) -> int:
    if not edited.added:
        raise InputError("No new edge has been accepted yet. Review some, or export with --with-kb or --changes.")
    if totals.removed_edges or totals.changed_terms:
        unshown = {"edge(s) that you removed": totals.removed_edges, "term(s) that you changed": totals.changed_terms}
        listed = ", or ".join(f"the {count:,} {what}" for what, count in unshown.items() if count)
        log.warning("This file cannot show %s. --with-kb and --changes can.", listed)
    kb = whole.only(whole.rows(edited.added))
    new = {name for name in edited.new_entities() if edited.entities.texts[name] != (name, NO_DETAILS)}
    if new and ending(path) in TABLES and ending(path) != ".xlsx":  # a workbook has a sheet of terms
        _write_table("edges", _with_text(kb, new, path), path)
    else:
        write(kb, path)
    return len(kb)


def _with_text(kb: KnowledgeBase, new: set[str], path: Path) -> pl.DataFrame:
    """The edges with labels, and with the text of each new head, under the headers that `update` reads."""
    names, (heads, _, tails) = kb.entities, kb.edges.T.tolist()
    details = [
        names.details.get(names.ids[head], NO_DETAILS) if names.ids[head] in new else NO_DETAILS for head in heads
    ]
    return edge_table(kb, with_predicates=ending(path) != ".jsonl").with_columns(
        head_label=pl.Series([names.labels[head] for head in heads]),
        tail_label=pl.Series([names.labels[tail] for tail in tails]),
        definition=pl.Series([own.definition for own in details]),
        synonyms=pl.Series([joined_list(own.synonyms) for own in details]),
    )


def require_new(path: Path, endings: tuple[str, ...]) -> None:
    """A model does not know where its sources lie, so any file could be one."""
    require_writable(path, endings)
    if path.exists():
        raise InputError(f"{path}: already exists. Remove it or choose another path.")


def _write_vectors(model: Model, path: Path) -> int:
    terms = np.flatnonzero([name != placeholder(number) for number, name in enumerate(model.kb.entities.ids)])
    names, vectors, file = model.kb.entities.take(terms), model.vectors()[terms], io.BytesIO()
    if path.suffix.lower() == ".npz":
        np.savez_compressed(file, ids=np.array(names.ids), labels=np.array(names.labels), vectors=vectors)
    else:
        pl.DataFrame({"id": names.ids, "label": names.labels, "vector": vectors}).write_parquet(file)
    write_file(path, file.getvalue())
    return len(terms)
