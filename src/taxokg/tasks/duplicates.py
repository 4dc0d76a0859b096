"""Entities that may be one thing, and relations that may be: as suggestions, or merged above a threshold."""

import logging
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass
from itertools import takewhile
from typing import Unpack

import numpy as np
import polars as pl

from taxokg.arrays import Ints
from taxokg.errors import InputError
from taxokg.formats.loading import Data, load
from taxokg.formats.reading import Reading
from taxokg.formats.tables.writing import edge_table
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import SAME_AS, SAME_RELATION_AS, KeepApart, Merge
from taxokg.kb.graph import Edge, KnowledgeBase
from taxokg.matching.duplicates import ScoredPairs, find_duplicates
from taxokg.matching.matcher import Matcher
from taxokg.matching.reasons import reasons
from taxokg.matching.terms import Terms
from taxokg.scorer import Reason
from taxokg.text.embeddings import texts
from taxokg.text.language import encoder_for

log = logging.getLogger("taxokg")

_LEAST_PROBABILITY = 0.02
_MOST_RELATION_PAIRS = 50  # in a list of both kinds, which the phrases of open triples would swamp


class Duplicates:
    """The likely pairs of one knowledge base, best first. A pair is an edge whose head would merge into its tail."""

    def __init__(self, matcher: Matcher) -> None:
        self._scored = dict(zip((SAME_AS, SAME_RELATION_AS), find_duplicates(matcher), strict=True))
        self._rows: dict[Edge, int] = {}
        self.ranked: list[tuple[Edge, float]] = []
        for relation, scored in self._scored.items():
            self._add(relation, scored)
        self.ranked.sort(key=lambda pair: -pair[1])

    def _add(self, relation: str, scored: ScoredPairs) -> None:
        terms, rows = scored.comparison.left, np.flatnonzero(scored.probabilities >= _LEAST_PROBABILITY)
        ids, pairs = terms.vocabulary.ids, scored.comparison.pairs[rows]
        pairs = np.take_along_axis(pairs, np.argsort(_standing(terms)[pairs], axis=1), axis=1)
        for row, (merged, kept) in zip(rows.tolist(), pairs.tolist(), strict=True):
            self._rows[edge := (ids[merged], relation, ids[kept])] = row
            self.ranked.append((edge, float(scored.probabilities[row])))

    def undecided(
        self, edited: EditedKB, relations: Collection[str], entities: Collection[str] | None, min_probability: float
    ) -> Iterator[tuple[Edge, float, Edge]]:
        """The open pairs, best first: each as it reads after the merges so far, its probability, and as it was found.

        `relations` chooses among the two kinds, and `entities` keeps the pairs with an end among them.
        """
        given, room = set(), len(self.ranked) if SAME_AS not in relations else _MOST_RELATION_PAIRS
        for found, probability in takewhile(lambda pair: pair[1] >= min_probability, self.ranked):
            is_relation = found[1] == SAME_RELATION_AS
            if found[1] not in relations or (is_relation and not room):
                continue
            if entities is not None and (is_relation or not any(end in entities for end in found[::2])):
                continue
            head, tail = (edited.current_id(end, is_relation) for end in found[::2])
            edge, names = (head, found[1], tail), edited.names(is_relation)
            are_current = all(end in names and not names.details(end).obsolete for end in (head, tail))
            if are_current and edge not in given and not edited.is_decided(edge):
                given |= {edge, edge[::-1]}
                room -= is_relation
                yield edge, probability, found

    def reasons(self, edges: list[Edge]) -> list[list[Reason]]:
        found: dict[Edge, list[Reason]] = {}
        for relation, scored in self._scored.items():
            own = [edge for edge in edges if edge[1] == relation]
            rows = np.array([self._rows[edge] for edge in own], np.int64)
            found.update(zip(own, reasons(scored.comparison, rows), strict=True))
        return [found[edge] for edge in edges]


def _standing(terms: Terms) -> Ints:
    """A rank for each term. Of two, the higher one is kept: it has a definition, or more edges, or came first."""
    uses = terms.kb.relation_counts if terms.of_relations else terms.kb.degrees
    is_defined = np.array([bool(details.definition) for details in terms.details], bool)
    return np.argsort(np.lexsort((-np.arange(len(terms)), uses, is_defined)))


@dataclass(frozen=True)
class Deduplicated:
    kb: KnowledgeBase
    entities: dict[str, str]  # for the id of each merged entity, the id that was kept
    relations: dict[str, str]
    merges: pl.DataFrame  # head, relation, tail, probability and evidence of each pair that was merged

    @property
    def edges(self) -> pl.DataFrame:
        return edge_table(self.kb, with_predicates=False)


def deduplicate(
    data: Data,
    *,
    min_probability: float = 0.5,
    keep_apart: Iterable[tuple[str, str]] = (),
    text_model: str | None = None,
    **reading: Unpack[Reading],
) -> Deduplicated:
    """Merge the entities, and the relations, that are one thing with at least `min_probability`. Nothing is trained.

    No chain of merges joins a pair of names in `keep_apart`, or makes a cycle.
    """
    if not _LEAST_PROBABILITY <= min_probability <= 1:
        raise InputError(f"The least probability must be from {_LEAST_PROBABILITY} to 1.")
    kb = load(data, **reading).whole()
    edited = EditedKB(kb)
    for pair in keep_apart:
        edited.apply(_keep_apart(kb, pair))
    duplicates = Duplicates(Matcher(kb, encoder_for(texts(kb.entities), text_model)[1]))
    merged = {edge: chance for edge, chance in duplicates.ranked if chance >= min_probability and _merge(edited, edge)}

    def kept_ids(ids: tuple[str, ...], is_relation: bool) -> dict[str, str]:
        return {name: kept for name in ids if name and (kept := edited.current_id(name, is_relation)) != name}

    evidence = (" ".join(reason.text for reason in own) for own in duplicates.reasons(list(merged)))
    rows = [(*edge, chance, text) for (edge, chance), text in zip(merged.items(), evidence, strict=True)]
    schema = {
        "head": pl.String,
        "relation": pl.String,
        "tail": pl.String,
        "probability": pl.Float64,
        "evidence": pl.String,
    }
    merges = pl.DataFrame(rows, schema, orient="row")
    return Deduplicated(
        edited.knowledge_base(), kept_ids(kb.entities.ids, False), kept_ids(kb.relations.ids, True), merges
    )


def _keep_apart(kb: KnowledgeBase, pair: tuple[str, str]) -> KeepApart:
    if isinstance(pair, str) or len(pair) != 2:
        raise InputError(f"keep_apart takes a list of pairs of names, and {pair!r} is no pair.")
    for resolver, is_relation in ((kb.resolver, False), (kb.relation_resolver, True)):
        one, other = map(resolver.find, pair)
        if one is not None and other is not None:
            return KeepApart(one, other, is_relation=is_relation)
    raise InputError(f"{pair[0]!r} and {pair[1]!r} are not two entities or two relations of the data. Check the names.")


def _merge(edited: EditedKB, edge: Edge) -> bool:
    """Whether the pair, or what its ends have been merged into, could be merged."""
    is_relation = edge[1] == SAME_RELATION_AS
    term, into = (edited.current_id(end, is_relation) for end in edge[::2])
    if term == into:
        return False
    try:
        edited.apply(Merge(term, into, is_relation=is_relation))
    except InputError as refusal:
        log.info("%s", refusal)
        return False
    return True
