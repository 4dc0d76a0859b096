"""Load whatever a user passes as DATA."""

import os
from functools import reduce
from pathlib import Path
from typing import Any

from taxokg.errors import InputError
from taxokg.formats.benchmark import find, read_concept_lists, read_named_triples, read_taxokg_bench
from taxokg.formats.openke import read_openke
from taxokg.formats.tables import read_frame, read_table
from taxokg.kb.base import Dataset, KnowledgeBase

# A path, a pandas or Polars frame, a KnowledgeBase, a Dataset, or a list of these.
Data = Any


def load(data: Data, *, find_is_a: bool = True) -> Dataset:
    """Read and merge `data`. A table goes to the training part; `find_is_a=False` keeps all its rows as facts."""
    if isinstance(data, list | tuple):
        sets = [load(source, find_is_a=find_is_a) for source in data]
        parts = ([each.parts[name] for each in sets] for name in Dataset().parts)
        return Dataset(*(reduce(KnowledgeBase.union, part, KnowledgeBase()) for part in parts))
    if isinstance(data, Dataset):
        return data
    if isinstance(data, KnowledgeBase):
        return Dataset(data)
    if hasattr(data, "columns"):
        return Dataset(read_frame(data, find_is_a=find_is_a))
    if not isinstance(data, str | os.PathLike):
        raise InputError(f"Cannot read a {type(data).__name__}. Give a path, a data frame or a KnowledgeBase.")
    path = Path(data)
    if path.is_dir():
        return _read_folder(path)
    if path.name.startswith("cg_pairs."):
        return Dataset(read_concept_lists(path))
    return Dataset(read_table(path, find_is_a=find_is_a and not path.name.startswith("oie_triples.")))


def _read_folder(folder: Path) -> Dataset:
    if find(folder, "train2id"):
        data = read_openke(folder)
    elif any(folder.glob("cg_pairs.*")) or any(folder.glob("oie_triples.*")):
        data = read_taxokg_bench(folder)
    else:
        data = read_named_triples(folder)
    if not any(map(len, data.parts.values())):
        raise InputError(
            f"{folder}: holds no edges. A data folder has cg_pairs.train.txt or oie_triples.train.txt, "
            "train.txt, or train2id.txt. Name any other file by itself."
        )
    return data
