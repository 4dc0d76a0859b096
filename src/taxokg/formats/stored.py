"""A knowledge base as the files that a model folder keeps it in."""

import gzip
import json
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from safetensors import numpy as numpy_files

from taxokg.formats.folder import read_folder
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.provenance import EdgeNotes, Provenance, Source
from taxokg.kb.vocabulary import Details, Vocabulary


def read_kb(folder: Path) -> KnowledgeBase:
    """A model's knowledge base alone."""
    return kb_from_files(read_folder(folder, only=("names.json", "graph.safetensors", "source.gz"))[1])


def kb_files(kb: KnowledgeBase) -> dict[str, bytes]:
    predicate_names, predicates = kb.predicates
    described = {
        "entities": _names_as_json(kb.entities),
        "relations": _names_as_json(kb.relations),
        "has_text": kb.has_text,
        "predicates": predicate_names,
        "origin": vars(replace(kb.provenance, notes=(), source=None)),
    }
    arrays: dict[str, Any] = {"edges": np.ascontiguousarray(kb.edges, np.int32)}
    if kb.provenance.notes:
        arrays |= {"weights": kb.confidences, "predicates": predicates.astype(np.int32)}
    files = {"graph.safetensors": numpy_files.save(arrays)}
    if source := kb.provenance.source:
        # As ASCII, since a file's name need not be valid Unicode.
        described["source"] = json.dumps({"name": source.name, "reading": source.reading}, default=list)
        files["source.gz"] = gzip.compress(source.content, compresslevel=1, mtime=0)
    return files | {"names.json": json.dumps(described, ensure_ascii=False).encode()}


def kb_from_files(files: Mapping[str, bytes]) -> KnowledgeBase:
    described, arrays = json.loads(files["names.json"]), numpy_files.load(files["graph.safetensors"])
    entities, relations = _names_from_json(described["entities"]), _names_from_json(described["relations"])
    edges, provenance = arrays["edges"].astype(np.int64), Provenance(**_with_tuples(described["origin"]))
    if "weights" in arrays:
        predicates = arrays["predicates"].astype(np.int64), tuple(described["predicates"])
        provenance = replace(provenance, notes=(EdgeNotes(entities, relations, edges, arrays["weights"], *predicates),))
    if "source.gz" in files:
        source = Source(content=gzip.decompress(files["source.gz"]), **json.loads(described["source"]))
        provenance = replace(provenance, source=source)
    return KnowledgeBase(entities, relations, has_text=described["has_text"], provenance=provenance).with_edges(edges)


def _names_as_json(names: Vocabulary) -> dict[str, Any]:
    details = {name: {key: value for key, value in vars(own).items() if value} for name, own in names.details.items()}
    return {"ids": names.ids, "labels": None if names.labels == names.ids else names.labels, "details": details}


def _names_from_json(stored: dict[str, Any]) -> Vocabulary:
    ids = tuple(stored["ids"])
    details = {name: Details(**_with_tuples(own)) for name, own in stored["details"].items()}
    return Vocabulary(ids, tuple(stored["labels"] or ids), details)


def _with_tuples(fields: dict[str, Any]) -> dict[str, Any]:
    return {key: _as_tuples(value) for key, value in fields.items()}


def _as_tuples(value: Any) -> Any:
    return tuple(map(_as_tuples, value)) if isinstance(value, list) else value
