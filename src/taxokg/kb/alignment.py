"""Join a taxonomy and open triples by string match (section 4.2 of the TaxoKG paper)."""

import logging

import polars as pl

from taxokg.errors import InputError
from taxokg.kb.graph import IS_A_ID, KnowledgeBase

log = logging.getLogger("taxokg")


def aligned(
    taxonomy: KnowledgeBase,
    facts: KnowledgeBase,
    min_concept: int,
    min_entity: int,
    min_relation: int,
    sample: float,
    seed: int,
) -> KnowledgeBase:
    """The is-a edges of `taxonomy` and the facts of `facts` that meet, without the long tail of rare names."""
    if not 0 < sample <= 1:
        raise InputError("The share of facts to sample must be above 0 and at most 1.")
    pairs = _normalised(taxonomy.with_edges(taxonomy.taxonomy))
    triples = _normalised(facts.with_edges(facts.facts))
    terms = _ends(pairs).implode()
    triples = triples.filter(pl.col("head").is_in(terms) | pl.col("tail").is_in(terms))
    triples = triples.sample(fraction=sample, seed=seed)
    counts = _ends(triples).value_counts()
    frequent = counts.filter(pl.col("count") >= min_entity)["head"].implode()
    triples = triples.filter(pl.col("head").is_in(frequent) & pl.col("tail").is_in(frequent))
    triples = triples.filter(pl.len().over("relation") >= min_relation)
    pairs = pairs.filter(pl.col("head").is_in(_ends(triples).implode())).filter(pl.len().over("tail") >= min_concept)
    if pairs.is_empty():
        raise InputError(
            "No is-a edge is left after alignment. Check that the taxonomy and the facts share names, "
            "or lower --min-concept, --min-entity and --min-relation."
        )
    kept = len(pairs), len(taxonomy.taxonomy), len(triples), len(facts.facts)
    log.info("Alignment kept %d of %d is-a edges and %d of %d facts.", *kept)
    return KnowledgeBase.from_table(pl.concat([pairs, triples]))


def _normalised(kb: KnowledgeBase) -> pl.DataFrame:
    """Distinct edges between two different names, in lower case, with words apart."""

    def plain(column: pl.Expr) -> pl.Expr:
        return column.str.to_lowercase().str.replace_all(r"[\s_]+", " ").str.strip_chars()

    relation = plain(pl.col("relation").str.replace_all(r"(\p{Ll})(\p{Lu})", "$1 $2"))
    table = kb.to_table().with_columns(
        plain(pl.col("head", "tail")),
        # A relation of underscores alone must not turn into the taxonomy's id.
        pl.when(relation != IS_A_ID).then(relation).otherwise("relation"),
    )
    named = (pl.col("head") != "") & (pl.col("tail") != "")
    return table.filter(named & (pl.col("head") != pl.col("tail"))).unique().sort(pl.all())


def _ends(table: pl.DataFrame) -> pl.Series:
    return pl.concat([table["head"], table["tail"]])
