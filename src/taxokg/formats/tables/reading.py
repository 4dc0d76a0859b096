"""A user's table as a knowledge base, whichever kind of file its rows came from."""

import logging
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import reduce
from itertools import chain
from typing import Any

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.edges import distinct_edges, report_left_out, with_weights
from taxokg.formats.iris import NARROWER, PREDICATE_LIST, TAXONOMY, spelled_predicate
from taxokg.formats.paths import read_paths
from taxokg.formats.reading import Reading, further_is_a
from taxokg.formats.tables.delimited import LineForm
from taxokg.formats.tables.headers import PAIR, REPEATABLE, SKIP, TRIPLE, id_space, plain_name
from taxokg.formats.tables.layout import Layout, find_layout
from taxokg.formats.tables.outlines import is_outline, outline_terms
from taxokg.formats.tables.parents import spell_a_tree
from taxokg.formats.tables.rows import Table, columns, flags, is_comment, may_be_comment, refuse, split_list
from taxokg.formats.tables.sources import no_rows, tables_in
from taxokg.formats.tables.templates import read_template, template_layout
from taxokg.formats.tables.terms import key_roles, read_terms
from taxokg.kb.graph import IS_A_ID, KnowledgeBase

log = logging.getLogger("taxokg")

RELATED = "related to"  # the relation in a table that has only heads and tails


def read_table(source: Any, reading: Reading) -> KnowledgeBase:
    """From a file or a data frame. The sheets of a workbook are joined."""
    parts = []
    for table in tables_in(source, reading.get("encoding"), line_form(reading)):
        try:
            parts.append(_read(table, reading))
        except InputError as error:
            if "--columns" in str(error):
                raise
            raise InputError(f"{error} If the columns are misread, say what they hold with --columns.") from error
    return reduce(KnowledgeBase.union, parts)


def line_form(reading: Reading) -> LineForm:
    """What --columns leaves open of a text file's lines."""
    stated = reading.get("columns")
    return "whole" if stated in ("path", ["path"], ("path",)) else "cells" if stated else "any"


def _read(table: Table, reading: Reading) -> KnowledgeBase:
    source = table.source
    if not reading.get("columns") and is_outline(table):
        return read_terms(outline_terms(table), source)
    layout = layout_of(table, reading)
    blocks = named_blocks(table, layout)
    if "head" in layout.roles:
        rows = _compacted(marked_edges(block, source, reading).drop("line") for block in blocks)
    else:
        rows = pl.concat(blocks)
    if rows.is_empty():
        raise no_rows(source)
    if "head" in layout.roles:
        return distinct_edges(rows, source)
    if not reading.get("find_is_a", True) and {"parent", "path", "tree"} & {*layout.roles}:
        raise InputError(f"{source}: is a taxonomy, but facts need three columns: head, relation and tail.")
    if layout.is_template:
        return read_template(rows, layout, source)
    return read_paths(rows, source) if "path" in layout.roles else read_terms(rows, source)


def layout_of(table: Table, reading: Reading) -> Layout:
    layout = template_layout(table) or find_layout(table, reading.get("columns"), reading.get("is_known"))
    roles = layout.roles
    if not (layout.is_stated or layout.is_template or {"head", "path", "parent", "tree"} & {*roles}):
        cells = table.rows.filter(pl.col("line") > layout.last_line)["cells"]
        terms = cells.list.get(roles.index(key_roles(roles)["id"]), null_on_oob=True).fill_null("")
        _require_no_parents(cells, terms, layout, table.source)
        if "id" in roles and spell_a_tree(terms):
            log.info("%s: the hierarchy is read from the codes.", table.source)
            roles = ["tree" if role == "id" else role for role in roles]
    if "tree" in roles and "label" not in key_roles(roles):  # classifications call a class's name its description
        roles = ["label" if role == "definition" else role for role in roles]
    return layout._replace(roles=roles)


def named_blocks(table: Table, layout: Layout) -> Iterator[pl.DataFrame]:
    """`line`, and a column for each role. A role that several columns can have, such as synonyms, is a list."""
    table.require_readable(column for column, role in enumerate(layout.roles) if role != SKIP)
    names = [f"{role}:{column}" for column, role in enumerate(layout.roles)]
    needed = TRIPLE if "head" in layout.roles else [] if layout.header else PAIR
    for rows in chain([table.rows], table.further_blocks):
        block = columns(
            _body(rows, layout, table), names, table.source, [n for n in names if n.split(":")[0] in needed]
        )
        for column in table.list_columns.intersection(range(len(names))):
            block = _with_list(block, names[column])
        block, further_roles = _within_id_spaces(block, names, layout)
        block = block.select(
            "line",
            *(
                (pl.concat_list(f"^{role}:.*$") if role in REPEATABLE else pl.col(f"^{role}:.*$")).alias(role)
                for role in dict.fromkeys([*layout.roles, *further_roles])
                if role != SKIP
            ),
        )
        yield _affirmed(block, table.source) if layout.header else block


def _within_id_spaces(block: pl.DataFrame, names: list[str], layout: Layout) -> tuple[pl.DataFrame, list[str]]:
    """In Neo4j, person 1 is not film 1, so the id is `1 (Person)`. Also returns the roles of the columns it adds."""
    headers, further_roles = dict(zip(names, layout.header, strict=False)), []
    for name, header in headers.items():
        role, space = name.split(":")[0], id_space(header)
        if not space or role not in ("head", "tail", "id"):
            continue
        if role == "id" and "label" not in key_roles(layout.roles):
            block, further_roles = block.with_columns(pl.col(name).alias("label:id")), ["label"]
        parents = [own for own in headers if own.startswith("parent:") and plain_name(headers[own]) != "nodelabels"]
        cells, ids = pl.col(name, *parents), block[name].filter(block[name] != "").implode()
        block = block.with_columns(pl.when(cells.is_in(ids)).then(cells + f" ({space})").otherwise(cells))
    return block, further_roles


def _affirmed(block: pl.DataFrame, source: object) -> pl.DataFrame:
    """Without the rows that deny an edge, or that say in SSSOM's words that there is none."""
    is_denied = flags(block, "negated", source) if "negated" in block else pl.repeat(False, len(block), eager=True)
    for end in {"head", "tail"}.intersection(block.columns):
        is_denied |= block[end] == "sssom:NoTermFound"
    report_left_out(source, {"negated row(s)": int(is_denied.sum())})
    return block.filter(~is_denied).drop("negated", strict=False)


def _body(rows: pl.DataFrame, layout: Layout, table: Table) -> pl.DataFrame:
    """Without what stands above the first row, repeats of the header, and comments."""
    rows = rows.filter(pl.col("line") > layout.last_line)
    if table.names is not None:
        return rows
    firsts = rows["cells"].list.first()
    if layout.header and (firsts == layout.header[0]).any():  # files that were joined end to end
        is_header = rows["cells"] == pl.Series([layout.header])
        report_left_out(table.source, {"repeat(s) of the header": int(is_header.sum())})
        rows = rows.filter(~is_header)
    if pl.select(may_be_comment(pl.lit(firsts)).any()).item():
        body = rows.filter(~is_comment(len(layout.roles)))
        report_left_out(table.source, {"comment line(s)": len(rows) - len(body)})
        return body
    return rows


def _with_list(block: pl.DataFrame, name: str) -> pl.DataFrame:
    """A list of heads or tails gives a row for each, and a list of levels is a path."""
    role = name.split(":")[0]
    if role not in (*TRIPLE, "path"):
        return block
    items = pl.Series(name, list(map(split_list, block[name])), pl.List(pl.String))
    if role == "path":
        return block.with_columns(items.list.eval(pl.element().str.replace_all(">", r"\>")).list.join(" > "))
    return block.with_columns(items).explode(name, empty_as_null=False)


def _require_no_parents(cells: pl.Series, terms: pl.Series, layout: Layout, source: object) -> None:
    """Refuse to skip a column that names another row's term in most rows."""
    for column, (name, role) in enumerate(zip(layout.header, layout.roles, strict=False)):
        values = cells.list.get(column, null_on_oob=True).fill_null("")
        refers = values.is_in(terms.implode()) & (values != terms)
        if (
            role == SKIP
            and name
            and refers.sum() >= max(len(terms) / 2, 1, 0.9 * (len(values.filter(values != "")) - 1))
        ):
            raise InputError(
                f"{source}: the column {name!r} names other rows' terms. If those are the parents, give "
                f"--columns id=NAME,label=NAME,parent={name}. If not, give --columns without it."
            )


def marked_edges(table: pl.DataFrame, source: object, reading: Reading) -> pl.DataFrame:
    """Triples with the taxonomy marked, and with the weights and predicates that they give."""
    table = with_weights(table if "relation" in table else table.with_columns(relation=pl.lit(RELATED)), source)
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
    return table.drop("predicates", strict=False)


def _compacted(tables: Iterable[pl.DataFrame]) -> pl.DataFrame:
    """One table that holds each name once. A second thread numbers a block's names while the next block is split."""
    entity, relation = (pl.Categorical(pl.Categories.random()) for _ in range(2))
    types = pl.Schema({"head": entity, "relation": relation, "tail": entity})
    with ThreadPoolExecutor(1) as pool:
        return pl.concat(pool.map(lambda table: table.cast(types), tables), how="diagonal")
