"""`export`: the accepted edges, the reviewed knowledge base, or the model's vectors, as a new file."""

import io
import logging
import os
from pathlib import Path

import numpy as np
import polars as pl

from taxokg.errors import InputError
from taxokg.formats.output import write_file
from taxokg.formats.writing import WRITTEN, require_writable, write
from taxokg.model import Model
from taxokg.review.index import Index
from taxokg.review.workspace import Folder, Workspace

log = logging.getLogger("taxokg")

_VECTORS = (".parquet", ".npz")


def export(model: Folder, output: str | os.PathLike[str], *, with_kb: bool = False, vectors: bool = False) -> int:
    """Write the accepted edges in the format of `output`'s ending, and return how many rows that makes.

    `with_kb` writes them with the knowledge base, less the rejected edges. `vectors` writes the entities' vectors.
    """
    path = Path(output)
    if vectors and (with_kb or path.suffix.lower() not in _VECTORS):
        raise InputError("Vectors go to a .parquet or .npz file of their own, with their names and without edges.")
    require_new(path, _VECTORS if vectors else WRITTEN)
    trained, graph = Workspace(model).state()
    if vectors:
        write_file(path, _vector_file(trained, path.suffix.lower()))
        return len(trained.kb.entities)
    kb = graph.knowledge_base()
    if not with_kb:
        if not graph.accepted:
            raise InputError("No new edge has been accepted yet. Review some, or export the whole knowledge base.")
        if removed := sum(known and not graph.verdicts[edge] for edge, known in graph.was_known.items()):
            log.warning("This file cannot show the %d edges that you removed. --with-kb leaves them out.", removed)
        kb = kb.only(Index(kb).rows(graph.accepted))
    write(kb, path)
    return len(kb)


def require_new(path: Path, endings: tuple[str, ...]) -> None:
    """A model does not know where its sources lie, so any file could be one."""
    require_writable(path, endings)
    if path.exists():
        raise InputError(f"{path}: already exists. Remove it or choose another path.")


def _vector_file(model: Model, ending: str) -> bytes:
    names, vectors, file = model.kb.entities, model.vectors(), io.BytesIO()
    if ending == ".npz":
        np.savez_compressed(file, ids=np.array(names.ids), labels=np.array(names.labels), vectors=vectors)
    else:
        pl.DataFrame({"id": names.ids, "label": names.labels, "vector": vectors}).write_parquet(file)
    return file.getvalue()
