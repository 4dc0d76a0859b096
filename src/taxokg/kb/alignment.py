"""Join a taxonomy and open triples by their names (section 4.2 of the TaxoKG paper)."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Mapping

import polars as pl

from taxokg.arrays import Ints
from taxokg.errors import InputError
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary

log = logging.getLogger("taxokg")


def aligned(
    taxonomy: KnowledgeBase,
    facts: KnowledgeBase,
    matches: Mapping[str, str],
    min_concept: int,
    min_entity: int,
    min_relation: int,
    sample: float,
    seed: int,
) -> KnowledgeBase:
    """The is-a edges of `taxonomy` and the facts of `facts` that meet, without the long tail of rare names.

    `matches` gives the id of the term that an entity of the facts is.
    """
    if not 0 < sample <= 1:
        raise InputError("The share of facts to sample must be above 0 and at most 1.")
    term_names = dict(zip(taxonomy.entities.ids, _plain_names(taxonomy.entities), strict=True))
    pairs = _table(taxonomy, taxonomy.taxonomy, list(term_names.values()))
    triples = _table(facts, facts.facts, _joined_names(facts.entities, term_names, matches))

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


def equal_names(entities: Vocabulary, terms: Vocabulary) -> dict[str, str]:
    """The term that each entity is: by id, else by label, else by an exact synonym, where just one term fits."""
    names = _plain_names(terms)
    by_label: dict[str, dict[str, str]] = defaultdict(dict)  # the ids of the terms that fit, by their plain names
    by_synonym: dict[str, dict[str, str]] = defaultdict(dict)
    for term, label, name, details in zip(terms.ids, terms.labels, names, terms.all_details, strict=True):
        if not details.obsolete:
            by_label[_plain(label)][name] = term
            for synonym in details.exact_synonyms:
                by_synonym[_plain(synonym)][name] = term
    by_id = {_plain(term): term for term in terms.ids}

    matches, ambiguous = {}, []
    for entity, label, details in zip(entities.ids, entities.labels, entities.all_details, strict=True):
        texts = [_plain(text) for text in (label, *details.exact_synonyms)]
        fitting = next((index[text] for text in texts for index in (by_label, by_synonym) if text in index), {})
        if entity in terms.numbers:
            matches[entity] = entity
        elif len(fitting) == 1:
            [matches[entity]] = fitting.values()
        elif fitting:
            ambiguous.append(label)
        elif _plain(entity) in by_id:
            matches[entity] = by_id[_plain(entity)]
    if ambiguous:
        log.warning("Names that fit several terms, and so join none: %d, such as %r.", len(ambiguous), ambiguous[0])
    return matches


def _plain_names(entities: Vocabulary) -> list[str]:
    """Each label in lower case. Entities that have ids of their own and share a label are told apart by those ids."""
    labels = [_plain(label) for label in entities.labels]
    uses = Counter(labels)
    return [
        label if uses[label] == 1 or _plain(entity) == label else f"{label} ({_plain(entity)})"
        for entity, label in zip(entities.ids, labels, strict=True)
    ]


def _joined_names(entities: Vocabulary, term_names: Mapping[str, str], matches: Mapping[str, str]) -> list[str]:
    """A matched entity takes its term's name. No other entity may have the name of a term."""
    taken = set(term_names.values())
    return [
        term_names[matches[entity]] if entity in matches else f"{name} (in facts)" if name and name in taken else name
        for entity, name in zip(entities.ids, _plain_names(entities), strict=True)
    ]


def _table(kb: KnowledgeBase, edges: Ints, names: list[str]) -> pl.DataFrame:
    """Distinct edges between two different `names`, with the relations' labels as words."""
    # A relation of underscores alone must not turn into the taxonomy's id.
    words = [_plain(_CAMEL_CASE.sub(" ", label)) or label for label in kb.relations.labels[1:]]
    entities, relations = pl.Series(names, dtype=pl.String), pl.Series([IS_A_ID, *words])
    heads, links, tails = edges.T
    table = pl.DataFrame({"head": entities[heads], "relation": relations[links], "tail": entities[tails]})
    named = (pl.col("head") != "") & (pl.col("tail") != "")
    return table.filter(named & (pl.col("head") != pl.col("tail"))).unique().sort(pl.all())


_CAMEL_CASE = re.compile(r"(?<=[a-zß-öø-ÿ])(?=[A-ZÀ-ÖØ-Þ])")


def _plain(name: str) -> str:
    return " ".join(name.lower().replace("_", " ").split())


def _ends(table: pl.DataFrame) -> pl.Series:
    return pl.concat([table["head"], table["tail"]])
