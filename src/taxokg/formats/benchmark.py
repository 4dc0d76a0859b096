"""Benchmark folders of named edges: TaxoKG-Bench's layout, and train.txt / valid.txt / test.txt."""

import logging
from dataclasses import replace
from pathlib import Path

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.edges import distinct_edges
from taxokg.formats.headers import TRIPLE, find_header, usual_roles
from taxokg.formats.text import columns, read_tabbed, refuse, write_tabbed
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
    header = find_header(rows, path, usual_roles)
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
