"""Benchmark folders: TaxoKG-Bench's layout, train.txt / valid.txt / test.txt, and OpenKE's numbered files."""

import logging
from dataclasses import replace
from pathlib import Path

import numpy as np
import polars as pl

from taxokg.arrays import Ints
from taxokg.errors import InputError
from taxokg.formats.edges import distinct_edges
from taxokg.formats.tables.delimited import read_tabbed, write_tabbed
from taxokg.formats.tables.headers import TRIPLE, header_roles
from taxokg.formats.tables.layout import find_header
from taxokg.formats.tables.rows import Table, columns, refuse
from taxokg.kb.graph import IS_A_ID, Dataset, KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary

log = logging.getLogger("taxokg")

_SPLITS = {"train": ["train"], "valid": ["dev", "valid"], "test": ["test"]}


def find(folder: Path, *stems: str) -> Path | None:
    """The one file with any of these stems, plain or gzipped."""
    endings = (".txt", ".txt.gz", ".tsv", ".tsv.gz")
    found = [path for stem in stems for ending in endings if (path := folder / f"{stem}{ending}").is_file()]
    if len(found) > 1:
        raise InputError(f"{folder}: holds both {found[0].name} and {found[1].name}. Keep one of them.")
    return found[0] if found else None


def read_taxokg_bench(folder: Path, encoding: str | None) -> Dataset:
    def part(splits: list[str]) -> KnowledgeBase:
        pairs = find(folder, *(f"cg_pairs.{split}" for split in splits))
        triples = find(folder, *(f"oie_triples.{split}" for split in splits))
        taxonomy = read_concept_lists(pairs, encoding) if pairs else KnowledgeBase()
        return taxonomy.union(_read_triples(triples, encoding))

    return labelled(Dataset(*map(part, _SPLITS.values())), folder, encoding, has_text=True)


def read_named_triples(folder: Path, encoding: str | None) -> Dataset:
    parts = (_read_triples(find(folder, *splits), encoding) for splits in _SPLITS.values())
    return labelled(Dataset(*parts), folder, encoding, has_text=False)


def read_concept_lists(path: Path, encoding: str | None) -> KnowledgeBase:
    """One entity a line, then all its concepts."""
    cells = pl.col("cells")
    rows = read_tabbed(path, encoding).select(
        "line", head=cells.list.first(), tail=cells.list.slice(1).list.eval(pl.element().filter(pl.element() != ""))
    )
    incomplete = (pl.col("head") == "") | (pl.col("tail").list.len() == 0)
    refuse(rows, incomplete, path, "expected an entity and its concepts, parted by tabs. Mend or remove the row.")
    return distinct_edges(rows.explode("tail").with_columns(relation=pl.lit(IS_A_ID)), path)


def labelled(data: Dataset, folder: Path, encoding: str | None, has_text: bool) -> Dataset:
    """`data` with the folder's entity2text and relation2text as labels. They add no names."""
    entities, relations = (_read_labels(find(folder, f"{kind}2text"), encoding) for kind in ("entity", "relation"))
    return Dataset(
        *(
            replace(
                part,
                entities=part.entities.labelled(entities),
                relations=part.relations.labelled(relations),
                has_text=has_text or bool(entities),
            )
            for part in data.parts.values()
        )
    )


def write_benchmark(data: Dataset, folder: Path) -> None:
    """Write in TaxoKG-Bench's layout or, for facts among opaque ids, as train.txt / valid.txt / test.txt."""
    whole = data.whole()
    require_writable_names(whole)
    _warn_of_losses(data)
    for name, part in data.parts.items():
        table = part.to_table()
        facts, pairs = table.filter(pl.col("relation") != IS_A_ID), table.filter(relation=IS_A_ID)
        if whole.has_text or len(whole.taxonomy):
            lists = pairs.group_by("head", maintain_order=True).agg(pl.col("tail").str.join("\t"))
            write_tabbed(lists, folder / f"cg_pairs.{_SPLITS[name][0]}.txt")
            write_tabbed(facts, folder / f"oie_triples.{_SPLITS[name][0]}.txt")
        else:
            write_tabbed(facts, folder / f"{name}.txt")
    _write_labels(whole.entities, folder / "entity2text.txt")
    _write_labels(whole.relations, folder / "relation2text.txt")


def _warn_of_losses(data: Dataset) -> None:
    details = [own for part in data.parts.values() for own in part.entities.details.values()]
    has_more_text = any(own.synonyms or own.definition or own.obsolete for own in details)
    if has_more_text or any((part.weights != 1).any() for part in data.parts.values()):
        log.warning("A benchmark folder holds edges and labels: no synonyms, definitions, obsolete marks or weights.")


def require_writable_names(kb: KnowledgeBase) -> None:
    for name in (*kb.entities.ids, *kb.entities.labels, *kb.relations.ids, *kb.relations.labels):
        if "\t" in name or "\n" in name or "\r" in name:
            raise InputError(f"{name!r} holds a tab or a line break, which a benchmark folder cannot. Rename it.")


def _read_triples(path: Path | None, encoding: str | None) -> KnowledgeBase:
    if path is None:
        return KnowledgeBase()
    rows, names = read_tabbed(path, encoding), TRIPLE
    header = find_header(Table(path, rows), header_roles)
    if header and sorted(header.roles) == sorted(TRIPLE):
        rows, names = rows.filter(pl.col("line") > header.last_line), header.roles
    return distinct_edges(columns(rows, names, path), path)


def _read_labels(path: Path | None, encoding: str | None) -> dict[str, str]:
    if path is None:
        return {}
    table = columns(read_tabbed(path, encoding), ["id", "text"], path, ["id"]).filter(pl.col("text") != "")
    return dict(table.select("id", "text").iter_rows())


def _write_labels(names: Vocabulary, path: Path) -> None:
    table = pl.DataFrame({"id": names.ids, "text": names.labels}, schema={"id": pl.String, "text": pl.String})
    table = table.filter((pl.col("id") != pl.col("text")) & (pl.col("id") != IS_A_ID))
    if len(table):
        write_tabbed(table, path)


def read_openke(folder: Path, encoding: str | None) -> Dataset:
    """Numbered names in entity2id and relation2id, and `head tail relation` numbers in train2id."""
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
