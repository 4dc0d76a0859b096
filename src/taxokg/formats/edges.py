"""The last step of every reader: from a list of edges to a knowledge base."""

import logging
from collections.abc import Iterable, Mapping

import polars as pl

from taxokg.formats.tables.rows import refuse
from taxokg.kb.graph import Edge, KnowledgeBase

log = logging.getLogger("taxokg")


def distinct_edges(table: pl.DataFrame, source: object) -> KnowledgeBase:
    kb = KnowledgeBase.from_table(table)
    if len(kb) < len(table):
        log.info("%s: %d repeated edge(s) count once.", source, len(table) - len(kb))
    return kb


def stated_edges(predicates: Mapping[Edge, Iterable[str]]) -> KnowledgeBase:
    """From edges that each have the predicates which state them."""
    rows = [(*edge, " ".join(sorted(own))) for edge, own in predicates.items()]
    schema = dict.fromkeys(["head", "relation", "tail", "predicate"], pl.String)
    return KnowledgeBase.from_table(pl.DataFrame(rows, schema, orient="row"))


def with_weights(table: pl.DataFrame, source: object) -> pl.DataFrame:
    """`table` with its `confidence` text, if it has any, as the numbers `weight`: 0.9, 0,9 or 90%."""
    if "confidence" not in table:
        return table
    text, weight = pl.col("confidence"), pl.col("weight")
    thousands = text.str.contains(r"^[1-9]\d{0,2},\d{3}$") & (text != "1,000")
    refuse(table, thousands, source, "the confidence's comma could mark decimals or thousands. Write it without one.")
    number = text.str.strip_chars_end(" %").str.replace(",", ".", literal=True).cast(pl.Float32, strict=False)
    table = table.with_columns(weight=pl.when(text.str.ends_with("%")).then(number / 100).otherwise(number))
    sound = (weight.is_finite() & (weight >= 0)).fill_null(False)
    refuse(table, (text != "") & ~sound, source, "the confidence must be a number from 0 up. Mend or empty the cell.")
    return table.drop("confidence")


def report_left_out(source: object, counts: Mapping[str, int], remark: str = "") -> None:
    if parts := [f"{count:,} {what}" for what, count in counts.items() if count]:
        log.info("%s: left out %s.%s", source, ", ".join(parts), remark)
