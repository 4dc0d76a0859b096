"""Entities of one knowledge base that may be one thing, and relations that may be."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy.cluster.hierarchy import DisjointSet

from taxokg.arrays import Bools, Ints, Reals
from taxokg.matching import search
from taxokg.matching.comparison import LIKELY, Comparison, Use
from taxokg.matching.graph_features import Surroundings
from taxokg.matching.matcher import Matcher
from taxokg.matching.terms import PhraseVectors, Terms

_REGROUPINGS = 2
_FEWEST_SHARED = 3  # neighbours, where names say nothing


@dataclass(frozen=True)
class ScoredPairs:
    comparison: Comparison
    probabilities: Reals


def find_duplicates(matcher: Matcher) -> tuple[ScoredPairs, ScoredPairs]:
    """The candidate pairs of entities, and of relations.

    Entities are scored in rounds, since "Apple" and "Apple Inc." share more neighbours once those are merged too.
    """
    phrases = matcher.phrases()
    entities = compare_entities(matcher, phrases)
    for _ in range(_REGROUPINGS):
        groups = regroup(entities, entities.probabilities(), phrases)
    relations = compare_relations(matcher, groups, phrases)
    return _without_conflicts(entities), _without_conflicts(relations)


def _without_conflicts(comparison: Comparison) -> ScoredPairs:
    """A pair is marked down if, with the likely ones, it would join two terms that a rule keeps apart."""
    groups = _groups(comparison, comparison.probabilities())
    keys = np.sort(groups[comparison.pairs], axis=1) @ np.array([len(groups), 1])
    comparison.features["conflict"] = np.isin(keys, keys[_differ(comparison)]).astype(np.float32)
    return ScoredPairs(comparison, comparison.probabilities())


def _differ(comparison: Comparison) -> Bools:
    """The pairs that no chain may join. That two relations have nothing in common is too little for that."""
    return np.any([applies for rule, applies in comparison.objections().items() if rule != "unrelated"], axis=0)


def compare_entities(matcher: Matcher, phrases: PhraseVectors) -> Comparison:
    terms, has_text = matcher.terms, matcher.has_text
    around = Surroundings.of_entities(terms, np.arange(len(terms)), len(terms), phrases)
    pairs = [search.by_neighbours(around.neighbours)]
    if has_text:
        pairs.append(matcher.index.candidates(terms, matcher.index.vectors))
    return _compared("duplicates", terms, np.concatenate(pairs), around, phrases, has_text)


def regroup(entities: Comparison, probabilities: Reals, phrases: PhraseVectors) -> Ints:
    """Compare the edges anew, with the likely pairs as one neighbour. Returns each entity's group."""
    terms = entities.left
    groups = _groups(entities, probabilities)
    around = Surroundings.of_entities(terms, groups, len(terms), phrases)
    entities.look_at_edges(around, around)
    return groups


def compare_relations(matcher: Matcher, entity_groups: Ints, phrases: PhraseVectors) -> Comparison:
    terms, has_text = Terms(matcher.kb, of_relations=True), matcher.has_text
    around = Surroundings.of_relations(terms, entity_groups, phrases)
    pairs = [search.by_neighbours(around.neighbours)]
    if has_text:
        vectors = search.term_vectors(terms, phrases)
        pairs.append(search.TextIndex(terms, vectors).candidates(terms, vectors))
    return _compared("relations", terms, np.concatenate(pairs), around, phrases, has_text)


def _compared(
    use: Use, terms: Terms, pairs: Ints, around: Surroundings, phrases: PhraseVectors, has_text: bool
) -> Comparison:
    pairs = search.usable(pairs, terms, terms)
    if not has_text:
        first, second = (around.neighbours[column] for column in pairs.T)
        pairs = pairs[((first * second) > 0).sum(axis=1) >= _FEWEST_SHARED]
    comparison = Comparison(use, terms, terms, pairs, phrases)
    comparison.look_at_edges(around, around)
    # Someone who gave two terms an id each has already decided once that they are two.
    has_id = np.array(
        [name != label for name, label in zip(terms.vocabulary.ids, terms.vocabulary.labels, strict=True)], bool
    )
    comparison.features["own_ids"] = (has_id[pairs[:, 0]] & has_id[pairs[:, 1]]).astype(np.float32)
    # Among few names, initials or a word in common are less often chance.
    comparison.features["few_terms"] = np.full(
        len(comparison.pairs), np.clip(4 - np.log10(len(terms) + 1), 0, 2), np.float32
    )
    if not has_text:
        comparison.reading = "edges"
    return comparison


def _groups(comparison: Comparison, probabilities: Reals) -> Ints:
    order = np.argsort(-probabilities, kind="stable")
    likely = comparison.pairs[order[probabilities[order] >= LIKELY]]
    return clusters(len(comparison.left), likely, comparison.pairs[_differ(comparison)])


def clusters(count: int, same: Ints, apart: Ints) -> Ints:
    """A group for each of `count` terms. The pairs of `same` join in order, but never a pair of `apart`."""
    groups = DisjointSet(range(count))
    barred: dict[int, set[int]] = defaultdict(set)  # by a group's root, the terms that it may not take in
    for first, second in apart.tolist():
        barred[first].add(second)
        barred[second].add(first)
    for pair in same.tolist():
        fewer, more = sorted((groups[term] for term in pair), key=lambda root: len(barred[root]))
        if fewer != more and not any(groups[term] == more for term in barred[fewer]):
            groups.merge(fewer, more)
            barred[more] |= barred.pop(fewer)
            barred[groups[more]] = barred.pop(more)
    return np.array([groups[term] for term in range(count)], np.int64)
