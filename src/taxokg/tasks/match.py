"""`match`: map one taxonomy to another. `align`: join a taxonomy and open triples."""

import logging
from collections.abc import Set
from pathlib import Path
from typing import Literal, Unpack, get_args

import numpy as np
import polars as pl

from taxokg.errors import InputError
from taxokg.formats.loading import Data, load
from taxokg.formats.operations import Output, split
from taxokg.formats.reading import Reading
from taxokg.formats.sssom import BROAD_MATCH, COLUMNS, EXACT_MATCH, JUSTIFICATION, write_mapping
from taxokg.formats.tables.writing import TABLES
from taxokg.kb.alignment import aligned, equal_names
from taxokg.kb.graph import Dataset, KnowledgeBase
from taxokg.matching.comparison import LIKELY
from taxokg.matching.mapping import counterparts
from taxokg.matching.matcher import Matcher
from taxokg.matching.terms import PhraseVectors
from taxokg.review.exporting import require_new
from taxokg.text.embeddings import names_have_meaning, texts
from taxokg.text.encoder import ENGLISH_MODEL, TextEncoder
from taxokg.text.language import encoder_for

log = logging.getLogger("taxokg")

Join = Literal["strings", "model"]


def match(
    source: Data,
    target: Data,
    output: Output = None,
    *,
    min_probability: float = 0,
    text_model: str | None = None,
    **reading: Unpack[Reading],
) -> pl.DataFrame:
    """A row for each term of `source` that has a counterpart in `target`: the same thing, or the nearest above it.

    `output` names a new file to write them to: SSSOM if it ends in .sssom.tsv, or else a table.
    """
    if not 0 <= min_probability <= 1:
        raise InputError("The least probability must be from 0 to 1.")
    if output is not None:
        require_new(Path(output), TABLES)
    left, right = _taxonomy(source, "source", reading), _taxonomy(target, "target", reading)
    found = counterparts(left, right, PhraseVectors(_text_encoder(left, right, text_model)))
    rows = [
        (
            left.entities.ids[each.source],
            left.entities.labels[each.source],
            EXACT_MATCH if each.is_same else BROAD_MATCH,
            right.entities.ids[each.target],
            right.entities.labels[each.target],
            JUSTIFICATION,
            round(each.probability, 4),
            each.explanation,
        )
        for each in found
        if each.probability >= min_probability
    ]
    mapping = pl.DataFrame(rows, COLUMNS, orient="row")
    exact, terms = (mapping["predicate_id"] == EXACT_MATCH).sum(), int((~left.obsolete).sum())
    counts = (f"{count:,}" for count in (terms, exact, len(mapping) - exact, terms - len(mapping)))
    log.info("Of %s terms, %s have an exact match, %s a broader one, and %s none.", *counts)
    if output is not None:
        write_mapping(mapping, left, right, Path(output))
    return mapping


def _text_encoder(first: KnowledgeBase, second: KnowledgeBase, name: str | None) -> TextEncoder:
    """Unless one is named, the multilingual model if either side is not in English."""
    chosen, encoder = encoder_for(texts(first.entities), name)
    return encoder if name or chosen != ENGLISH_MODEL else encoder_for(texts(second.entities), None)[1]


def _taxonomy(data: Data, role: str, reading: Reading) -> KnowledgeBase:
    kb = load(data, **reading).whole()
    if not names_have_meaning(kb):
        raise InputError(f"The {role} has no terms with names that are words. Give a file that has their labels.")
    return kb


def align(
    taxonomy: Data,
    facts: Data,
    output: Output = None,
    *,
    min_concept: int = 3,
    min_entity: int = 2,
    min_relation: int = 1,
    sample: float = 1.0,
    seed: int = 0,
    join: Join = "strings",
    text_model: str | None = None,
    **reading: Unpack[Reading],
) -> Dataset:
    """Join a taxonomy and open triples by their names, drop rare names, and split the result as the paper does.

    `join` is "strings" for equal names, as in the paper, or "model" to add the names that are likely one thing.
    """
    if join not in get_args(Join):
        raise InputError(f"There is no join {join!r}. Choose from: {', '.join(get_args(Join))}.")
    if text_model is not None and join != "model":
        raise InputError("A text model is for the join by model. Add --join model, or leave it out.")
    pairs = load(taxonomy, **reading).whole()
    triples = load(facts, find_is_a=False, encoding=reading.get("encoding"), language=reading.get("language")).whole()
    if not len(pairs.taxonomy):
        raise InputError("The taxonomy has no is-a edges. Give rows of child and parent, or triples with is_a.")
    if strays := len(pairs.facts) + len(triples.taxonomy):
        log.warning("Left out %d edge(s): facts in the taxonomy's files, or a taxonomy in the facts' files.", strays)
    matches = equal_names(triples.entities, pairs.entities)
    if join == "model":
        matches |= _likely_terms(triples, pairs, matches.keys(), text_model)
    joined = aligned(pairs, triples, matches, min_concept, min_entity, min_relation, sample, seed)
    return split(joined, output, seed=seed)


def _likely_terms(
    facts: KnowledgeBase, taxonomy: KnowledgeBase, joined: Set[str], text_model: str | None
) -> dict[str, str]:
    """For the entities of the facts that have not `joined` a term, the term that they more likely are than not."""
    rest = facts.entities.take(np.flatnonzero([name not in joined for name in facts.entities.ids]))
    matcher = Matcher(taxonomy, _text_encoder(taxonomy, facts, text_model))
    found = matcher.same_terms(rest, top=1, min_probability=LIKELY, repeats=False)
    likely = {name: own[0].id for name, own in zip(rest.ids, found, strict=True) if own}
    log.info("Equal names joined %s entities, and the model %s more.", f"{len(joined):,}", f"{len(likely):,}")
    return likely
