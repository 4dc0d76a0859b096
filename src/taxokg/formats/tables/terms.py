"""A table with a term in each row: its id, text and parents. Child and parent pairs are the smallest of these."""

import logging
import re
from collections import defaultdict

import numpy as np
import polars as pl

from taxokg.errors import InputError
from taxokg.formats.edges import distinct_edges, with_weights
from taxokg.formats.tables.parents import Parents, listed, parent_codes
from taxokg.formats.tables.rows import NULLS, flags, refuse, split_list
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.vocabulary import NO_DETAILS, Details, Vocabulary, distinct

log = logging.getLogger("taxokg")

TEXT_ROLES = ("label", "synonyms", "definition", "obsolete", "replaced_by")


def read_terms(table: pl.DataFrame, source: object) -> KnowledgeBase:
    table = keyed(table, source)
    if "tree" in table:
        edges = _edges_of_codes(table, source)
    elif "parent" in table:
        edges = _edges_of_cells(with_weights(table, source), source)
    else:
        return KnowledgeBase(described(table, source))
    roots = _roots(table, edges)
    if len(roots):
        log.info("%s: %d term(s) have no parent.", source, len(roots))
    kb = distinct_edges(edges.with_columns(head="id", relation=pl.lit(IS_A_ID), tail="parent"), source)
    has_text = any(role in table for role in TEXT_ROLES)
    return kb.with_names(described(table, source) if has_text else Vocabulary.of(roots))


def key_roles(roles: list[str]) -> dict[str, str]:
    """Which of a table's roles serve as the `id` and, if there is one, the `label`."""
    names: list[str] = [role for role in ("id", "child", "label") if role in roles]
    if "tree" in roles and "id" not in roles:
        names.insert(0, "tree")
    return dict(zip(["id", "label"], names, strict=False))


def keyed(table: pl.DataFrame, source: object) -> pl.DataFrame:
    """`table` with the columns that `key_roles` chooses under those names."""
    keys = key_roles(table.columns)
    refuse(table, pl.col(keys["id"]) == "", source, f"the {keys['id']} is empty. Mend or remove the row.")
    table = table.with_columns(**keys).drop("child", strict=False)
    return table if "label" in keys else table.drop("label", strict=False)


def split_synonyms(cells: list[str]) -> tuple[str, ...]:
    lists = (split_list(cell) if (items := listed(cell)) is None else items for cell in cells if cell not in NULLS)
    return distinct(synonym for synonyms in lists for synonym in synonyms if synonym)


def described(table: pl.DataFrame, source: object) -> Vocabulary:
    """A term may have several rows, for its parents or its synonyms. Its first label is the one that counts."""
    table = table.with_columns(pl.col("^(definition|replaced_by)$").replace(list(NULLS), ""))
    if "obsolete" in table:
        table = table.with_columns(flags(table, "obsolete", source))
    labels: dict[str, str] = {}
    details: dict[str, Details] = defaultdict(Details)
    for row in table.iter_rows(named=True):
        name, label = row["id"], row.get("label", "")
        labels[name] = labels.get(name) or label
        further_label = () if label in ("", labels[name]) else (label,)
        own = Details(
            synonyms=further_label + split_synonyms(row.get("synonyms", [])),
            definition=row.get("definition", ""),
            obsolete=row.get("obsolete", False),
            replaced_by=row.get("replaced_by", ""),
        )
        if own != NO_DETAILS:
            details[name] = details[name].merged(own)
    return Vocabulary(tuple(labels), tuple(label or name for name, label in labels.items()), dict(details))


def _roots(table: pl.DataFrame, edges: pl.DataFrame) -> pl.Series:
    """By lines first, which compare faster than millions of names."""
    if "line" in edges:
        gives_edge = np.isin(table["line"].to_numpy(), edges["line"].to_numpy(), kind="table")
        table = table.filter(~gives_edge)
    children = edges["id"].filter(edges["id"].is_in(table["id"].implode()))
    return table["id"].filter(~table["id"].is_in(children.implode())).unique(maintain_order=True)


def _edges_of_cells(table: pl.DataFrame, source: object) -> pl.DataFrame:
    """A row for each parent, by its id."""
    parents, parent = Parents(table), pl.col("parent")
    rows = table.explode("parent", empty_as_null=False).filter(parent != "")
    choices = {cell: list(map(parents.ids_of, parents.names_in(cell))) for cell in parents.unusual_cells()}
    shared = [cell for cell, names in choices.items() if any(len(ids) > 1 for ids in names)]
    refuse(rows, parent.is_in(shared), source, "several terms have the parent's label. Give its id.")
    ids = {cell: [name for [name] in names] for cell, names in choices.items() if names != [[cell]]}
    if ids:
        found = pl.DataFrame([list(ids), list(ids.values())], {"parent": pl.String, "ids": pl.List(pl.String)})
        rows = rows.join(found, "parent", "left", maintain_order="left")
        rows = rows.with_columns(parent=pl.col("ids").fill_null(pl.concat_list(parent)))
        rows = rows.explode("parent", empty_as_null=False)
    # Databases often mark a root as its own parent.
    return rows.filter(parent != pl.col("id")) if "label" in table else rows


def _edges_of_codes(table: pl.DataFrame, source: object) -> pl.DataFrame:
    """A term lies under the term whose code its own continues. It can have several codes, as in MeSH."""
    owners: dict[str, str] = {}
    for name, cell in table.select("id", "tree").iter_rows():
        owners |= dict.fromkeys(filter(None, listed(cell) or re.split(r"\s*[|;,]\s*", cell)), name)
    pairs = [(owners[code], owners[parent]) for code, parent in parent_codes(owners).items()]
    if not pairs:
        raise InputError(f"{source}: no code continues another, as 01.1 does 01. Give --columns id,label instead.")
    edges = pl.DataFrame(pairs, ["id", "parent"], orient="row")
    return edges.filter(pl.col("id") != pl.col("parent"))
