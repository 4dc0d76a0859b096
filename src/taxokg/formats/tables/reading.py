"""A user's table as a knowledge base, whichever kind of file its rows came from."""

import logging
from collections.abc import Iterable
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import chain
from typing import Any

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.edges import distinct_edges, with_weights
from taxokg.formats.paths import read_paths
from taxokg.formats.reading import Reading, further_is_a
from taxokg.formats.tables.headers import PAIR, REPEATABLE, SKIP, TRIPLE, Layout, record_layout, text_layout
from taxokg.formats.tables.rows import Table, columns, refuse
from taxokg.formats.tables.sources import no_rows, tables_in
from taxokg.formats.tables.terms import read_terms
from taxokg.formats.vocabulary import NARROWER, PREDICATE_LIST, TAXONOMY, spelled_predicate
from taxokg.kb.graph import IS_A_ID, KnowledgeBase

log = logging.getLogger("taxokg")


def read_table(source: Any, reading: Reading) -> KnowledgeBase:
    """From a file or a data frame. The sheets of a workbook are joined."""
    one_column = reading.get("columns") in ("path", ["path"], ("path",))
    tables = tables_in(source, reading.get("encoding"), one_column)
    return reduce(KnowledgeBase.union, (_read(table, reading) for table in tables))


def _read(table: Table, reading: Reading) -> KnowledgeBase:
    if table.names is None:
        layout = text_layout(table.rows, table.source, reading.get("columns"))
    else:
        layout = record_layout(table.names, table.rows, table.source, reading.get("columns"))
    table.require_readable(column for column, role in enumerate(layout.roles) if role != SKIP)
    return from_layout(layout, chain([table.rows], table.further_blocks), table.source, reading)


def from_layout(layout: Layout, blocks: Iterable[pl.DataFrame], source: object, reading: Reading) -> KnowledgeBase:
    tables = (_named_columns(rows, layout, source) for rows in blocks)
    if "relation" in layout.roles:
        table = _compacted(_edges(table, source, reading) for table in tables)
    else:
        table = pl.concat(tables)
    if table.is_empty():
        raise no_rows(source)
    if "relation" in layout.roles:
        return distinct_edges(table, source)
    if not reading.get("find_is_a", True) and {"parent", "path"} & {*layout.roles}:
        raise InputError(f"{source}: is a taxonomy, but facts need three columns: head, relation and tail.")
    return read_paths(table, source) if "path" in layout.roles else read_terms(table, source)


def _named_columns(rows: pl.DataFrame, layout: Layout, source: object) -> pl.DataFrame:
    """`line`, and a column for each role. A role that several columns have, such as synonyms, is a list."""
    rows = rows.filter(pl.col("line") > layout.last_line)
    if layout.header and layout.last_line:
        is_header = rows["cells"] == pl.Series([layout.header])
        if is_header.any():  # files that were joined end to end
            log.info("%s: skipped %d repeat(s) of the header.", source, is_header.sum())
            rows = rows.filter(~is_header)
    names = [f"{role}:{position}" for position, role in enumerate(layout.roles)]
    needed = TRIPLE if "relation" in layout.roles else [] if layout.header else PAIR
    table = columns(rows, names, source, [name for name in names if name.partition(":")[0] in needed])
    return table.select(
        "line",
        *(
            (pl.concat_list(f"^{role}:.*$") if role in REPEATABLE else pl.col(f"^{role}:.*$")).alias(role)
            for role in dict.fromkeys(layout.roles)
            if role != SKIP
        ),
    )


def _compacted(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One table that holds each name once. A second thread numbers a block's names while the next block is split."""
    entity, relation = (pl.Categorical(pl.Categories.random()) for _ in range(2))
    types = pl.Schema({"head": entity, "relation": relation, "tail": entity})
    with ThreadPoolExecutor(1) as pool:
        return pl.concat(pool.map(lambda table: table.cast(types), tables), how="diagonal")


def _edges(table: pl.DataFrame, source: object, reading: Reading) -> pl.DataFrame:
    """Triples with the taxonomy marked, and with the weights and predicates that they give."""
    table = with_weights(table, source)
    relations = table["relation"].unique().to_list() if reading.get("find_is_a", True) else []
    further = further_is_a(reading)
    spellings = {name: own for name in relations if (own := spelled_predicate(name, further)) is not None}
    relation, head, tail = pl.col("relation"), pl.col("head"), pl.col("tail")
    predicate = relation.replace_strict(spellings, default="", return_dtype=pl.String)
    if NARROWER in spellings.values():
        downwards = predicate == NARROWER
        table = table.with_columns(
            head=pl.when(downwards).then(tail).otherwise(head), tail=pl.when(downwards).then(head).otherwise(tail)
        )
    if "predicates" in table:
        stated = pl.col("predicates")
        problem = f"'stated as' takes IRIs, {', '.join(TAXONOMY)}, direct or some. Mend or empty the cell."
        refuse(table, ~stated.str.contains(PREDICATE_LIST), source, problem)
        table = table.with_columns(predicate=pl.when(stated != "").then(stated).otherwise(predicate))
    elif any(spellings.values()):
        table = table.with_columns(predicate=predicate)
    is_a = relation.is_in(list(spellings))
    table = table.with_columns(relation=pl.when(is_a).then(pl.lit(IS_A_ID)).otherwise(relation))
    return table.drop("line", "predicates", strict=False)
