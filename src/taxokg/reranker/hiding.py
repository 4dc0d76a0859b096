"""Known edges turned into questions, by hiding them a fold at a time."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from taxokg.arrays import Bools, Ints
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.reranker.links import UP

_GAP_FOLDS, _NEWCOMER_FOLDS = 10, 4
_FACTS_WANTED, _TERMS_WANTED, _NEWCOMERS_WANTED = 16_000, 4_000, 1_200
_WHOLE_SHARE = 0.125  # questions that lack nothing, for each hidden edge
QUESTIONS_WANTED = 2 * _FACTS_WANTED + _TERMS_WANTED


class Fold(NamedTuple):
    visible: KnowledgeBase
    hidden: Ints  # rows of (given, directed relation, answer)
    bare: Ints  # entities that show only their label, as a term does when it is typed in
    whole: Ints  # a sample of the questions that lack no answer, as rows of (given, directed relation)
    stands_for: tuple[float, float]  # how many such questions each one stands for: of facts, and of parents


def directed(edges: Ints, columns: int = 3) -> Ints:
    """Edges as rows of (given, directed relation, answer): all from their heads, then all from their tails."""
    rows = np.concatenate([edges[:, :columns], edges[:, ::-1][:, :columns]])
    rows[:, 1] *= 2
    rows[len(edges) :, 1] += 1
    return rows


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
    is_term = np.bincount(kb.taxonomy[:, 0], minlength=len(kb.entities)) > 0
    roots = np.flatnonzero((kb.degrees > 0) > is_term)
    facts = _portions(np.flatnonzero(~is_a), _GAP_FOLDS, _FACTS_WANTED, rng)
    terms = _portions(np.flatnonzero(is_term), _GAP_FOLDS, _TERMS_WANTED, rng)
    for number in range(max(len(facts), len(terms))):
        gone = np.zeros(len(kb), bool)
        gone[facts[number] if number < len(facts) else []] = True
        orphaned = is_a & np.isin(kb.edges[:, 0], terms[number] if number < len(terms) else [])
        hidden = np.concatenate([directed(kb.edges[gone]), kb.edges[orphaned]])
        of_facts = _whole(directed(kb.edges[~gone & ~is_a], 2), directed(kb.edges[gone]), gone[~is_a], rng)
        of_parents = _whole(np.column_stack([roots, np.full_like(roots, UP)]), kb.edges[orphaned], orphaned[is_a], rng)
        yield _fold(kb, gone | orphaned, hidden, np.unique(kb.edges[orphaned, 0])[::2], of_facts, of_parents)


def _newcomers(kb: KnowledgeBase, rng: np.random.Generator) -> Iterator[Fold]:
    """Some entities are new altogether, and single is-a edges are missing."""
    is_a = kb.edges[:, 1] == IS_A
    movable = np.setdiff1d(np.flatnonzero(kb.degrees), kb.concepts, assume_unique=True)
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
        hidden = np.concatenate([rows[asked], directed(kb.edges[single & ~touched])])
        of_parents = _whole(kb.edges[is_a & ~touched, :2], kb.edges[single], single[is_a], rng)
        yield _fold(kb, touched | single, hidden, new[::2], (hidden[:0, :2], 1), of_parents)


def _whole(questions: Ints, hidden: Ints, gone: Bools, rng: np.random.Generator) -> tuple[Ints, float]:
    """Some `questions` with no hidden answer, and how many each stands for where one edge in ten is missing."""
    base = max(questions[:, 1].max(initial=0), hidden[:, 1].max(initial=0)) + 1
    codes = np.sort(questions[:, 0] * base + questions[:, 1])
    kept = np.diff(codes, prepend=-1) > 0
    lacking = hidden[:, 0] * base + hidden[:, 1]
    kept[
        np.searchsorted(codes, lacking)[np.searchsorted(codes, lacking, "right") > np.searchsorted(codes, lacking)]
    ] = False
    if not len(hidden) or not len(codes := codes[kept]):
        return questions[:0], 1
    chosen = rng.choice(codes, min(int(_WHOLE_SHARE * len(hidden)) + 4, len(codes)), replace=False)
    return np.column_stack(np.divmod(chosen, base)), len(codes) / len(chosen) * gone.mean() * _GAP_FOLDS


def _fold(kb: KnowledgeBase, gone: Bools, hidden: Ints, bare: Ints, *whole: tuple[Ints, float]) -> Fold:
    questions, stands_for = zip(*whole, strict=True)
    return Fold(kb.with_edges(kb.edges[~gone]), hidden, bare, np.concatenate(questions), stands_for)
