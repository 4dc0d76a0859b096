"""A knowledge base as a table of edges and a table of terms."""

import io
from pathlib import Path

import numpy as np
import polars as pl

from taxokg.errors import InputError
from taxokg.formats.files import ending
from taxokg.formats.iris import DIRECT, SUBCLASS
from taxokg.formats.tables.delimited import guarded
from taxokg.formats.tables.rows import joined_list
from taxokg.formats.tables.workbook import workbook_bytes
from taxokg.formats.text import MOST_CHARACTERS
from taxokg.kb.graph import IS_A_ID, IS_A_NAME, KnowledgeBase

TABLES = (".tsv", ".csv", ".xlsx", ".parquet", ".jsonl")


def edge_table(kb: KnowledgeBase, with_predicates: bool) -> pl.DataFrame:
    """Head, relation and tail, then the columns `confidence` and `stated as` if they have anything to say."""
    table = kb.to_table().with_columns(pl.col("relation").replace(IS_A_ID, IS_A_NAME))
    if not np.isnan(kb.confidences).all():
        # By way of text, so that 0.9 is not written as 0.8999999761581421.
        confidences = pl.Series(kb.confidences).fill_nan(None).cast(pl.String).cast(pl.Float64)
        table = table.with_columns(confidence=confidences)
    if with_predicates and count_predicates(kb, but=(SUBCLASS, DIRECT)):
        names, codes = kb.predicates
        table = table.with_columns(pl.Series("stated as", names)[codes])
    return table


def count_predicates(kb: KnowledgeBase, but: tuple[str, ...]) -> int:
    """How many edges have a predicate other than these."""
    names, codes = kb.predicates
    return int(np.array([not {*name.split()} <= {*but} for name in names])[codes].sum())


def term_table(kb: KnowledgeBase) -> pl.DataFrame:
    """The entities and relations that have text, and the entities that no edge names."""
    rows = {}
    for names, is_used in ((kb.relations, kb.relation_counts > 0), (kb.entities, kb.degrees > 0)):
        for name, label, details, used in zip(names.ids, names.labels, names.all_details, is_used, strict=True):
            texts = joined_list(details.synonyms), details.definition, "true" if details.obsolete else ""
            has_text = label != name or any(texts)
            if name != IS_A_ID and (has_text or not used if names is kb.entities else has_text and used):
                rows[name] = (name, label, *texts)
    schema = dict.fromkeys(["id", "label", "synonyms", "definition", "obsolete"], pl.String)
    table = pl.DataFrame(list(rows.values()), schema, orient="row")
    return table.drop(name for name in table.columns[2:] if (table[name] == "").all())


def taxonomy_table(kb: KnowledgeBase) -> pl.DataFrame:
    """The terms with their text, and a row for each parent."""
    terms = pl.DataFrame({"id": kb.entities.ids, "label": kb.entities.labels})
    parents = kb.with_edges(kb.taxonomy).to_table().select(id="head", parent="tail")
    table = terms.join(parents, "id", "left", maintain_order="left_right")
    return table.join(term_table(kb).drop("label"), "id", "left", maintain_order="left").fill_null("")


def table_bytes(tables: dict[str, pl.DataFrame], path: Path) -> bytes:
    """A workbook has a sheet for each of `tables`. Any other file has the first."""
    for table in tables.values():
        _require(table, pl.col(pl.String).str.len_chars() > MOST_CHARACTERS, "is too long for a cell", path)
    kind, table = ending(path), next(iter(tables.values()))
    if kind == ".xlsx":
        return workbook_bytes(tables, path)
    content = io.BytesIO()
    if kind == ".parquet":
        table.write_parquet(content)
    elif kind == ".jsonl":
        table.write_ndjson(content)
    else:
        breaks = r"[\t\n\r\x00]" if kind == ".tsv" else r"[\r\x00]"
        _require(
            table, pl.col(pl.String).str.contains(breaks), f"has a line break or tab that {kind} cannot hold", path
        )
        table = table.with_columns(
            guarded(pl.col(name)).alias(name) for name in table.select(pl.col(pl.String)).columns
        )
        table = table.with_columns(pl.col(pl.String).replace("", None))
        if kind == ".tsv":
            table.write_csv(content, separator="\t")
        else:
            # Excel needs the mark to see UTF-8, and the quotes where its own separator is the semicolon.
            table.write_csv(content, include_bom=True, quote_style="non_numeric")
    return content.getvalue()


def _require(table: pl.DataFrame, wrong: pl.Expr, problem: str, path: Path) -> None:
    for flags in table.select(wrong):
        if flags.any():
            text = table[flags.name].filter(flags)[0]
            raise InputError(f"{path}: {text[:60]!r} {problem}. Change it, or write .ttl instead.")
