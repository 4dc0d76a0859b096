"""Load whatever a user passes as DATA."""

import logging
import os
import re
from functools import reduce
from pathlib import Path
from typing import Any, Unpack

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.benchmark import find, read_concept_lists, read_named_triples, read_taxokg_bench
from taxokg.formats.openke import read_openke
from taxokg.formats.reading import Reading
from taxokg.formats.tables import read_frame, read_table
from taxokg.kb.base import Dataset, KnowledgeBase

log = logging.getLogger("taxokg")

_HELD_OUT = re.compile(r"(cg_pairs\.|oie_triples\.)?(dev|valid|(?P<test>test))\.\w+(\.gz)?")

# A path, a pandas or Polars frame, a KnowledgeBase, a Dataset, or a list of these.
Data = Any


def load(data: Data, *, find_is_a: bool = True, **reading: Unpack[Reading]) -> Dataset:
    """Read and merge `data`. A table goes to the training part; `find_is_a=False` keeps all its rows as facts."""
    if isinstance(data, list | tuple):
        sets = [load(source, find_is_a=find_is_a, **reading) for source in data]
        if len(sets) > 1:
            sets = [_in_named_split(*pair) for pair in zip(data, sets, strict=True)]
        parts = ([each.parts[name] for each in sets] for name in Dataset().parts)
        return Dataset(*(reduce(KnowledgeBase.union, part, KnowledgeBase()) for part in parts))
    if isinstance(data, Dataset):
        return data
    if isinstance(data, KnowledgeBase):
        return Dataset(data)
    if isinstance(data, pl.DataFrame) or (hasattr(data, "iloc") and hasattr(data, "columns")):
        return Dataset(read_frame(data, find_is_a=find_is_a))
    if not isinstance(data, str | os.PathLike):
        raise InputError(
            f"Cannot read a {type(data).__name__}. Give a path, a pandas or Polars DataFrame, or a KnowledgeBase."
        )
    path = Path(data)
    if path.is_dir():
        return _read_folder(path)
    if path.name.startswith("cg_pairs."):
        return Dataset(read_concept_lists(path))
    return Dataset(read_table(path, find_is_a=find_is_a and not path.name.startswith("oie_triples.")))


def _in_named_split(source: Data, data: Dataset) -> Dataset:
    """A shell pattern passes a folder's files one by one. Those that are named as held out stay held out."""
    is_file = isinstance(source, str | os.PathLike) and Path(source).is_file()
    match = _HELD_OUT.fullmatch(Path(source).name) if is_file else None
    if not match:
        return data
    log.info("%s: taken as %s edges, because of its name.", source, "test" if match["test"] else "validation")
    return Dataset(test=data.train) if match["test"] else Dataset(valid=data.train)


def _read_folder(folder: Path) -> Dataset:
    if find(folder, "train2id"):
        data, stems = read_openke(folder), r"(train|valid|test)2id"
    elif any(folder.glob("cg_pairs.*")) or any(folder.glob("oie_triples.*")):
        data, stems = read_taxokg_bench(folder), r"(cg_pairs|oie_triples)\.(train|dev|valid|test)"
    else:
        data, stems = read_named_triples(folder), r"(train|dev|valid|test)"
    if not any(map(len, data.parts.values())):
        raise InputError(
            f"{folder}: holds no edges. A data folder has cg_pairs.train.txt or oie_triples.train.txt, "
            "train.txt, or train2id.txt. Name any other file by itself."
        )
    like_splits = sorted(path.name for path in folder.iterdir() if re.search("train|dev|val|test", path.name.lower()))
    if unread := [name for name in like_splits if not re.fullmatch(stems + r"\.(txt|tsv)(\.gz)?", name)]:
        log.warning("%s: not read, as they are no part of this folder's layout: %s.", folder, ", ".join(unread))
    return data
