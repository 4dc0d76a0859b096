"""Map the terms of one taxonomy to those of another."""

from dataclasses import dataclass

import numpy as np

from taxokg.arrays import Ints, Reals
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.taxonomy import ancestors, depths, parents
from taxokg.matching import search
from taxokg.matching.comparison import LIKELY, Comparison, at_most_one
from taxokg.matching.graph_features import Surroundings
from taxokg.matching.network import BROADER
from taxokg.matching.reasons import reasons
from taxokg.matching.terms import PhraseVectors, Terms

_SURE = 0.9  # to be the same as a target term that is taken, or to go outside the parent's counterpart
_LEFT_OVER = 0.3  # to go to a term inside the parent's counterpart that no other term has
_ROUNDS = 3


@dataclass(frozen=True)
class Counterpart:
    source: int
    target: int
    is_same: bool  # else the target term is above the source term
    probability: float
    explanation: str


def counterparts(source: KnowledgeBase, target: KnowledgeBase, phrases: PhraseVectors) -> list[Counterpart]:
    """For each source term, the target term that it is, or else the nearest one above it, if there is one.

    Equal labels give the first matches. Each round then scores all pairs by how their relatives were matched.
    """
    comparison = compare(source, target, phrases)
    matched = equal_labels(comparison)
    for _ in range(_ROUNDS):
        look_at_relatives(comparison, matched, phrases)
        same = at_most_one(comparison.probabilities(), comparison.pairs[:, 0])
        matched = assigned(comparison, same)

    rows = matched[matched >= 0]
    found = {}
    for row, why in zip(rows.tolist(), reasons(comparison, rows), strict=True):
        term, other = comparison.pairs[row].tolist()
        found[term] = Counterpart(term, other, True, float(same[row]), " ".join(reason.text for reason in why))
    _add_broader(found, comparison, same)
    return [found[term] for term in sorted(found)]


def compare(source: KnowledgeBase, target: KnowledgeBase, phrases: PhraseVectors) -> Comparison:
    left, right = Terms(source), Terms(target)
    index = search.TextIndex(right, search.term_vectors(right, phrases))
    pairs = search.usable(index.candidates(left, search.term_vectors(left, phrases)), left, right)
    corpus = max(right, left, key=lambda side: len(side.names) - len(side))  # the one with more synonyms
    return Comparison("mapping", left, right, pairs, phrases, corpus)


def equal_labels(comparison: Comparison) -> Ints:
    """For each source term the row of its pair, where the two have a name that no rival has, or else -1."""
    features = comparison.features
    return assigned(comparison, np.minimum(features["left_rival_name"], features["right_rival_name"]))


def assigned(comparison: Comparison, probabilities: Reals) -> Ints:
    """For each source term the row of the pair that it gets, or -1. The most likely pairs choose first."""
    matched, taken = np.full(len(comparison.left), -1), set()
    order = np.argsort(-probabilities, kind="stable")
    for row in order[probabilities[order] >= LIKELY].tolist():
        term, other = comparison.pairs[row].tolist()
        if matched[term] < 0 and (other not in taken or probabilities[row] >= _SURE):
            matched[term] = row
            taken.add(other)
    return matched


def look_at_relatives(comparison: Comparison, matched: Ints, phrases: PhraseVectors) -> None:
    """A matched source term joins the group of its target term, and any other is a group by itself."""
    left, right = comparison.left, comparison.right
    groups, count = len(right) + np.arange(len(left)), len(right) + len(left)
    groups[matched >= 0] = comparison.pairs[matched[matched >= 0], 1]
    comparison.look_at_edges(
        Surroundings.of_entities(left, groups, count, phrases),
        Surroundings.of_entities(right, np.arange(len(right)), count, phrases),
    )


def _add_broader(found: dict[int, Counterpart], comparison: Comparison, same: Reals) -> None:
    """From the top down, a term without a match takes its parent's counterpart, unless its name points elsewhere."""
    source, target, pairs = comparison.left, comparison.right, comparison.pairs
    # A term that is the same as another is also covered by it.
    covered = np.minimum(same + at_most_one(comparison.probabilities(BROADER), pairs[:, 0]), 1)
    best = np.flatnonzero(search.ranks_within(pairs[:, 0], covered) == 0)
    by_name = dict(zip(pairs[best, 0].tolist(), best.tolist(), strict=True))
    has_no_match = np.maximum(1 - np.bincount(pairs[:, 0], same, len(source)), 1 - LIKELY)
    target_depths, taken = depths(target.kb), {own.target for own in found.values()}

    def least_probability(other: int, inherited: Counterpart | None) -> float:
        """What a term found by name needs, to replace the `inherited` one."""
        if inherited is None:
            return LIKELY
        if inherited.target not in ancestors(target.kb, other):
            return _SURE
        return LIKELY if other in taken else _LEFT_OVER

    for term in np.argsort(depths(source.kb), kind="stable").tolist():
        if term in found or not source.in_use[term]:
            continue
        above = [found[parent] for parent in parents(source.kb, term) if parent in found]
        inherited = max(above, key=lambda own: (own.is_same, target_depths[own.target], own.probability), default=None)
        other, probability = (
            (int(pairs[row, 1]), float(covered[row])) if (row := by_name.get(term, -1)) >= 0 else (-1, 0)
        )
        is_new = probability >= _LEFT_OVER and (inherited is None or inherited.target != other)
        if is_new and probability >= least_probability(other, inherited):
            explanation = f"Its name suggests the same as, or a kind of, “{target.labels[other].text}”."
            found[term] = Counterpart(term, other, False, probability, explanation)
        elif inherited:
            explanation = f"Its parent “{source.labels[inherited.source].text}” maps there."
            probability = inherited.probability * float(has_no_match[term])
            found[term] = Counterpart(term, inherited.target, False, probability, explanation)
