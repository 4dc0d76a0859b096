"""Known edges turned into questions, by hiding them a fold at a time."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from taxokg.kb.base import IS_A, KnowledgeBase
from taxokg.kb.names import Bools, Ints

_GAP_FOLDS, _NEWCOMER_FOLDS = 10, 4
_FACTS_WANTED, _TERMS_WANTED, _NEWCOMERS_WANTED = 16_000, 4_000, 1_200
QUESTIONS_WANTED = 2 * _FACTS_WANTED + _TERMS_WANTED


class Fold(NamedTuple):
    visible: KnowledgeBase
    hidden: Ints  # rows of (given, directed relation, answer)
    bare: Ints  # entities that show only their label, as a term does when it is typed in


def directed(edges: Ints) -> Ints:
    """Edges as rows of (given, directed relation, answer): all from their heads, then all from their tails."""
    return np.concatenate([edges * [1, 2, 1], edges[:, ::-1] * [1, 2, 1] + [0, 1, 0]])


def folds(kb: KnowledgeBase, seed: int) -> Iterator[Fold]:
    """As many folds as it takes to ask enough. The first two cover every kind of question."""
    rng = np.random.default_rng([seed, 2])
    for pair in zip_longest(_gaps(kb, rng), _newcomers(kb, rng)):
        yield from (fold for fold in pair if fold and len(fold.hidden))


def _portions(items: Ints, count: int, wanted: int, rng: np.random.Generator, most: int | None = None) -> list[Ints]:
    """Disjoint parts, each at most one in `count` of the items, that hold up to `wanted` of them together."""
    chosen = rng.permutation(items)[:wanted]
    size = max(-(-len(items) // count), 1)
    return np.split(chosen, range(size, len(chosen), size))[:most]


def _gaps(kb: KnowledgeBase, rng: np.random.Generator) -> Iterator[Fold]:
    """Single facts are missing, and some terms have no parents yet."""
    is_a = kb.edges[:, 1] == IS_A
    facts = _portions(np.flatnonzero(~is_a), _GAP_FOLDS, _FACTS_WANTED, rng)
    terms = _portions(np.unique(kb.taxonomy[:, 0]), _GAP_FOLDS, _TERMS_WANTED, rng)
    for number in range(max(len(facts), len(terms))):
        gone = np.zeros(len(kb), bool)
        gone[facts[number] if number < len(facts) else []] = True
        orphaned = is_a & np.isin(kb.edges[:, 0], terms[number] if number < len(terms) else [])
        hidden = np.concatenate([directed(kb.edges[gone]), kb.edges[orphaned]])
        yield _fold(kb, gone | orphaned, hidden, np.unique(kb.edges[orphaned, 0])[::2])


def _newcomers(kb: KnowledgeBase, rng: np.random.Generator) -> Iterator[Fold]:
    """Some entities are new altogether, and single is-a edges are missing."""
    is_a = kb.edges[:, 1] == IS_A
    movable = np.setdiff1d(np.flatnonzero(kb.degrees), kb.concepts)
    singles = _portions(np.flatnonzero(is_a), _GAP_FOLDS, _NEWCOMERS_WANTED, rng)
    for number, new in enumerate(_portions(movable, _GAP_FOLDS, _NEWCOMERS_WANTED, rng, _NEWCOMER_FOLDS)):
        touched, single = np.isin(kb.edges[:, ::2], new).any(axis=1), np.zeros(len(kb), bool)
        single[singles[number] if number < len(singles) else []] = True
        rows = rng.permutation(directed(kb.edges[touched]))
        rows = rows[np.isin(rows[:, 0], new)]
        # One relation a newcomer, besides is-a, so that hubs do not take over.
        relation = np.zeros(len(kb.entities), np.int64)
        relation[rows[:, 0]] = rows[:, 1]
        asked = (rows[:, 1] == IS_A) | (rows[:, 1] == relation[rows[:, 0]])
        yield _fold(
            kb, touched | single, np.concatenate([rows[asked], directed(kb.edges[single & ~touched])]), new[::2]
        )


def _fold(kb: KnowledgeBase, gone: Bools, hidden: Ints, bare: Ints) -> Fold:
    return Fold(kb.with_edges(kb.edges[~gone]), hidden, bare)
