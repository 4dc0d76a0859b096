"""Load whatever a user passes as DATA."""

import logging
import os
import re
from dataclasses import replace
from functools import reduce
from pathlib import Path
from typing import Any, Unpack

import numpy as np

from taxokg.errors import InputError
from taxokg.formats.benchmarks import find, read_concept_lists, read_named_triples, read_openke, read_taxokg_bench
from taxokg.formats.files import ending
from taxokg.formats.ontologies import is_ontology, read_ontology, with_shared_ids
from taxokg.formats.reading import Reading
from taxokg.formats.source import with_source
from taxokg.formats.tables.frames import is_frame
from taxokg.formats.tables.reading import read_table
from taxokg.formats.tables.sources import BINARY_ENDINGS
from taxokg.kb.graph import Dataset, KnowledgeBase

log = logging.getLogger("taxokg")

_HELD_OUT = re.compile(r"(cg_pairs\.|oie_triples\.)?(dev|valid|(?P<test>test))\.\w+(\.gz)?")
_UNREAD = (".xls", ".ods", ".zip", ".bz2", ".xz")

# A path, a pandas or Polars frame, a KnowledgeBase, a Dataset, or a list of these.
Data = Any


def load(data: Data, **reading: Unpack[Reading]) -> Dataset:
    """Read and merge `data`. A file's ending names its format, and its edges go to the training part.

    The keywords `columns`, `is_a`, `encoding` and `language` are the command line's options of those names.
    """
    if unknown := reading.keys() - Reading.__annotations__.keys():
        raise TypeError(f"load() got an unexpected keyword argument {min(unknown)!r}")
    if isinstance(data, Dataset):
        return data
    if isinstance(data, KnowledgeBase):
        return Dataset(data)
    sources = data if isinstance(data, list | tuple) else [data]
    sets = [_read(source, reading) for source in sources]
    if len(sets) > 1:
        sets = [_in_named_split(*pair) for pair in zip(sources, sets, strict=True)]
    parts = (with_shared_ids([each.parts[name] for each in sets]) for name in Dataset().parts)
    return Dataset(*(_with_relation_text(reduce(KnowledgeBase.union, part, KnowledgeBase())) for part in parts))


def _read(source: Data, reading: Reading) -> Dataset:
    if isinstance(source, Dataset | KnowledgeBase | list | tuple):
        return load(source, **reading)
    if is_frame(source):
        return Dataset(read_table(source, reading))
    if not isinstance(source, str | os.PathLike):
        raise InputError(
            f"Cannot read a {type(source).__name__}. Give a path, a pandas or Polars DataFrame, or a KnowledgeBase."
        )
    path = Path(source)
    if path.is_dir():
        return _read_folder(path, reading.get("encoding"))
    if path.name.startswith("cg_pairs."):
        return Dataset(read_concept_lists(path, reading.get("encoding")))
    if path.name.startswith("oie_triples."):
        reading = {**reading, "find_is_a": False}
    if ending(path) in _UNREAD:
        raise InputError(f"{path}: {ending(path)} files are not read. Unpack it, or save it as .xlsx, .csv or .ttl.")
    reader = read_ontology if is_ontology(path, reading) else read_table
    kb = reader(path, reading)
    return Dataset(kb if ending(path) in BINARY_ENDINGS else with_source(kb, path, reading))


def _with_relation_text(kb: KnowledgeBase) -> KnowledgeBase:
    """A table of labels may name relations too. Those rows are their text, and add no entities."""
    if not kb.entities.details and kb.entities.labels == kb.entities.ids:
        return kb
    numbers = kb.entities.numbers_of(kb.relations)
    moved = numbers[(numbers >= 0) & (kb.degrees[numbers] == 0)]
    if not len(moved):
        return kb
    kept = np.setdiff1d(np.arange(len(kb.entities)), moved)
    edges = kb.edges.copy()
    edges[:, ::2] = np.searchsorted(kept, edges[:, ::2])
    relations = kb.relations.joined(kb.entities.take(moved))[0]
    return replace(kb, entities=kb.entities.take(kept), relations=relations).with_edges(edges)


def _in_named_split(source: Data, data: Dataset) -> Dataset:
    """A shell pattern passes a folder's files one by one. Those that are named as held out stay held out."""
    is_file = isinstance(source, str | os.PathLike) and Path(source).is_file()
    match = _HELD_OUT.fullmatch(Path(source).name) if is_file else None
    if not match:
        return data
    log.info("%s: taken as %s edges, because of its name.", source, "test" if match["test"] else "validation")
    return Dataset(test=data.train) if match["test"] else Dataset(valid=data.train)


def _read_folder(folder: Path, encoding: str | None) -> Dataset:
    if find(folder, "train2id"):
        data, stems = read_openke(folder, encoding), r"(train|valid|test)2id"
    elif any(folder.glob("cg_pairs.*")) or any(folder.glob("oie_triples.*")):
        data, stems = read_taxokg_bench(folder, encoding), r"(cg_pairs|oie_triples)\.(train|dev|valid|test)"
    else:
        data, stems = read_named_triples(folder, encoding), r"(train|dev|valid|test)"
    if not any(map(len, data.parts.values())):
        raise InputError(
            f"{folder}: holds no edges. A data folder has cg_pairs.train.txt or oie_triples.train.txt, "
            "train.txt, or train2id.txt. Name any other file by itself."
        )
    like_splits = sorted(path.name for path in folder.iterdir() if re.search("train|dev|val|test", path.name.lower()))
    if unread := [name for name in like_splits if not re.fullmatch(stems + r"\.(txt|tsv)(\.gz)?", name)]:
        log.warning("%s: not read, as they are no part of this folder's layout: %s.", folder, ", ".join(unread))
    return data
