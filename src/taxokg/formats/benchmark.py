"""Benchmark folders of named edges: TaxoKG-Bench's layout, and train.txt / valid.txt / test.txt."""

from dataclasses import replace
from pathlib import Path

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.tables import TRIPLE, below_header, distinct_edges
from taxokg.formats.text import columns, read_tabbed, refuse, write_tabbed
from taxokg.kb.base import IS_A_ID, Dataset, KnowledgeBase
from taxokg.kb.names import Names

_SPLITS = {"train": ["train"], "valid": ["dev", "valid"], "test": ["test"]}


def find(folder: Path, *stems: str) -> Path | None:
    """The one file with any of these stems, plain or gzipped."""
    endings = (".txt", ".txt.gz", ".tsv", ".tsv.gz")
    found = [path for stem in stems for ending in endings if (path := folder / f"{stem}{ending}").is_file()]
    if len(found) > 1:
        raise InputError(f"{folder}: holds both {found[0].name} and {found[1].name}. Keep one of them.")
    return found[0] if found else None


def read_taxokg_bench(folder: Path) -> Dataset:
    def part(splits: list[str]) -> KnowledgeBase:
        pairs = find(folder, *(f"cg_pairs.{split}" for split in splits))
        triples = find(folder, *(f"oie_triples.{split}" for split in splits))
        return (read_concept_lists(pairs) if pairs else KnowledgeBase()).union(_read_triples(triples))

    return labelled(Dataset(*map(part, _SPLITS.values())), folder, has_text=True)


def read_named_triples(folder: Path) -> Dataset:
    parts = (_read_triples(find(folder, *splits)) for splits in _SPLITS.values())
    return labelled(Dataset(*parts), folder, has_text=False)


def read_concept_lists(path: Path) -> KnowledgeBase:
    """One entity a line, then all its concepts."""
    cells = pl.col("cells")
    rows = read_tabbed(path).select(
        "line", head=cells.list.first(), tail=cells.list.slice(1).list.eval(pl.element().filter(pl.element() != ""))
    )
    incomplete = (pl.col("head") == "") | (pl.col("tail").list.len() == 0)
    refuse(rows, incomplete, path, "expected an entity and its concepts, parted by tabs. Mend or remove the row.")
    return distinct_edges(rows.explode("tail").with_columns(relation=pl.lit(IS_A_ID)), path)


def labelled(data: Dataset, folder: Path, has_text: bool) -> Dataset:
    """`data` with the folder's entity2text and relation2text as labels. They add no names."""
    entities, relations = (_read_labels(find(folder, f"{kind}2text")) for kind in ("entity", "relation"))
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


def require_writable_names(kb: KnowledgeBase) -> None:
    for name in (*kb.entities.ids, *kb.entities.labels, *kb.relations.ids, *kb.relations.labels):
        if "\t" in name or "\n" in name or "\r" in name:
            raise InputError(f"{name!r} holds a tab or a line break, which a benchmark folder cannot. Rename it.")


def _read_triples(path: Path | None) -> KnowledgeBase:
    if path is None:
        return KnowledgeBase()
    names, rows = below_header(read_tabbed(path), path)
    return distinct_edges(columns(rows, names if names and "head" in names else TRIPLE, path), path)


def _read_labels(path: Path | None) -> dict[str, str]:
    if path is None:
        return {}
    table = columns(read_tabbed(path), ["id", "text"], path, optional=1).filter(pl.col("text") != "")
    return dict(table.select("id", "text").iter_rows())


def _write_labels(names: Names, path: Path) -> None:
    table = pl.DataFrame({"id": names.ids, "text": names.labels}, schema={"id": pl.String, "text": pl.String})
    table = table.filter((pl.col("id") != pl.col("text")) & (pl.col("id") != IS_A_ID))
    if len(table):
        write_tabbed(table, path)
