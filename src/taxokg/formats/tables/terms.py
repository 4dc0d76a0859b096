"""A table with a term in each row: its id, text and parent. Child and parent pairs are the smallest of these."""

import logging
from collections import defaultdict

import polars as pl

from taxokg.formats.edges import distinct_edges, with_weights
from taxokg.formats.tables.rows import refuse, split_list
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.vocabulary import NO_DETAILS, Details, Vocabulary, distinct

log = logging.getLogger("taxokg")

_YES, _NO = ["true", "yes", "y", "1", "x"], ["false", "no", "n", "0", ""]


def read_terms(table: pl.DataFrame, source: object) -> KnowledgeBase:
    key, *label = (role for role in ("id", "child", "label") if role in table)
    refuse(table, pl.col(key) == "", source, f"the {key} is empty. Mend or remove the row.")
    table = table.rename(dict(zip([key, *label], ["id", "label"], strict=False)))
    has_text = not {"label", "synonyms", "definition", "obsolete"}.isdisjoint(table.columns)
    if "parent" not in table:
        return KnowledgeBase(_described(table, source))
    roots = table.filter(parent="")["id"]
    if len(roots):
        log.info("%s: %d row(s) have no parent.", source, len(roots))
    if label:
        table = _with_parents_by_id(table, source)
    edges = with_weights(table, source).filter(pl.col("parent") != "")
    kb = distinct_edges(edges.with_columns(head="id", relation=pl.lit(IS_A_ID), tail="parent"), source)
    return kb.with_names(_described(table, source) if has_text else Vocabulary.of(roots))


def split_synonyms(cells: list[str]) -> tuple[str, ...]:
    return distinct(synonym for cell in cells for synonym in split_list(cell))


def _described(table: pl.DataFrame, source: object) -> Vocabulary:
    """A term may have several rows, for its parents or its synonyms. Its first label is the one that counts."""
    if "obsolete" in table:
        flag = pl.col("obsolete").str.to_lowercase()
        refuse(table, ~flag.is_in(_YES + _NO), source, "write true or false under obsolete, or leave it empty.")
        table = table.with_columns(flag.is_in(_YES))
    labels: dict[str, str] = {}
    details: dict[str, Details] = defaultdict(Details)
    for row in table.iter_rows(named=True):
        name, label = row["id"], row.get("label", "")
        labels[name] = labels.get(name) or label
        synonyms = split_synonyms(row.get("synonyms", []))
        further_label = () if label in ("", labels[name]) else (label,)
        own = Details(further_label + synonyms, row.get("definition", ""), row.get("obsolete", False))
        if own != NO_DETAILS:
            details[name] = details[name].merged(own)
    return Vocabulary(tuple(labels), tuple(label or name for name, label in labels.items()), dict(details))


def _with_parents_by_id(table: pl.DataFrame, source: object) -> pl.DataFrame:
    """People fill the parent column with ids or with labels."""
    parent = pl.col("parent")
    labelled = table.filter(pl.col("label") != "", ~pl.col("label").is_in(table["id"].implode()))
    labelled = labelled.select("label", "id").unique()
    shared = labelled.filter(pl.col("label").is_duplicated())["label"]
    refuse(table, parent.is_in(shared.implode()), source, "several terms have the parent's label. Give its id.")
    return table.with_columns(parent.replace(dict(labelled.iter_rows())))
