"""OpenKE folders: numbered names in entity2id and relation2id, and `head tail relation` numbers in train2id."""

from pathlib import Path

import numpy as np
import polars as pl

from taxokg.arrays import Ints
from taxokg.errors import InputError
from taxokg.formats.benchmark import find, labelled
from taxokg.formats.text import columns, read_tabbed, refuse
from taxokg.kb.graph import Dataset, KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary


def read_openke(folder: Path, encoding: str | None) -> Dataset:
    entities, relations = (_read_names(folder, kind, encoding) for kind in ("entity", "relation"))
    declared = KnowledgeBase(
        Vocabulary.of(entities["name"]), KnowledgeBase().relations.joined(Vocabulary.of(relations["name"]))[0]
    )
    train, valid, test = (
        _read_edges(find(folder, f"{split}2id"), entities["number"], relations["number"])
        for split in ("train", "valid", "test")
    )
    # Every declared entity belongs to the knowledge base, whether or not a training edge uses it.
    data = Dataset(declared.with_edges(train), declared.only(valid), declared.only(test))
    return labelled(data, folder, encoding, has_text=False)


def _counted_rows(path: Path, encoding: str | None = None) -> pl.DataFrame:
    """The rows after the count line, as `line` and `text`."""
    rows = read_tabbed(path, encoding).select("line", text=pl.col("cells").list.join("\t").str.strip_chars())
    if rows.is_empty() or rows["text"][0] != str(len(rows) - 1):
        raise InputError(
            f"{path}, line 1: should be the number of rows below it, {max(len(rows) - 1, 0)}. "
            "Check that the file is whole, then correct the count."
        )
    return rows.slice(1)


def _read_names(folder: Path, kind: str, encoding: str | None) -> pl.DataFrame:
    path = find(folder, f"{kind}2id")
    if path is None:
        raise InputError(f"{folder}: has train2id.txt but no {kind}2id.txt. An OpenKE folder needs both.")
    rows = _counted_rows(path, encoding).with_columns(
        name=pl.col("text").str.extract(r"^(.*\S)\s+\d+$"),
        number=pl.col("text").str.extract(r"\s(\d+)$").cast(pl.Int64, strict=False),
    )
    refuse(rows, pl.col("name").is_null() | pl.col("number").is_null(), path, "expected a name, then its number.")
    repeated = ~pl.col("name").is_first_distinct() | ~pl.col("number").is_first_distinct()
    refuse(rows, repeated, path, "repeats an earlier name or number. Give each name one number of its own.")
    return rows.sort("number")


def _read_edges(path: Path | None, entities: pl.Series, relations: pl.Series) -> Ints:
    if path is None:
        return np.empty((0, 3), np.int64)
    rows = _counted_rows(path).select("line", cells=pl.col("text").str.extract_all(r"\S+"))
    table = columns(rows, ["head", "tail", "relation"], path)
    positions = []
    for column, numbers in (("head", entities), ("relation", relations), ("tail", entities)):
        values = table[column].cast(pl.Int64, strict=False)
        undeclared = ~values.is_in(numbers.implode()).fill_null(False)
        refuse(table, undeclared, path, f"the {column} is not a declared number. The order is: head tail relation.")
        positions.append(np.searchsorted(numbers.to_numpy(), values.to_numpy()))
    return np.stack(positions, axis=1) + np.array([0, 1, 0])  # relation 0 is the taxonomy
