"""Seeded, disjoint splits into training, validation and test edges."""

from collections.abc import Callable

import numpy as np

from taxokg.arrays import Ints
from taxokg.errors import InputError
from taxokg.kb.graph import IS_A, Dataset, KnowledgeBase

TRAIN, VALID, TEST = range(3)
Shares = tuple[float, float]  # validation, test
FACT_SHARES = (0.05, 0.15)
TERM_SHARES = (0.10, 0.35)
FEWEST_EDGES_TO_VALIDATE = 20
MOST_HELD_OUT = 2000


def split_edges(kb: KnowledgeBase, kind: str, valid: float | None, test: float | None, seed: int) -> Dataset:
    """Split `kb` in the way that `kind` names. `valid` and `test` replace that kind's usual shares."""
    if kind not in _KINDS:
        raise InputError(f"There is no split called {kind!r}. Choose from: {', '.join(_KINDS)}.")
    facts, terms = (
        (usual[0] if valid is None else valid, usual[1] if test is None else test)
        for usual in (FACT_SHARES, TERM_SHARES)
    )
    if min(facts) < 0 or not 0 < sum(facts) < 1 or not sum(terms) < 1:
        raise InputError("The validation and test shares cannot be negative, and must add up to between 0 and 1.")

    def attempt(name: str) -> Ints | None:
        parts = _KINDS[name](kb, facts, terms, np.random.default_rng(seed))
        filled = np.bincount(parts, minlength=3) > 0
        return parts if all(filled >= [True, facts[0] > 0, facts[1] > 0]) else None

    parts = attempt(kind)
    if parts is None:
        working = [name for name in _KINDS if attempt(name) is not None]
        remedy = f"Use --kind {working[0]}." if working else "No kind of split fits: add edges or raise the shares."
        raise InputError(f"These {len(kb)} edges are too few or too sparse for the {kind} split. {remedy}")
    return Dataset(*(kb.only(kb.edges[parts == part]) for part in (TRAIN, VALID, TEST)))


def hold_out(kb: KnowledgeBase, seed: int) -> tuple[KnowledgeBase, KnowledgeBase]:
    """Training and validation edges, for a user who gave none. The training part keeps every name and number."""
    if len(kb) < FEWEST_EDGES_TO_VALIDATE:
        return kb, KnowledgeBase()
    terms = len(np.unique(kb.taxonomy[:, 0]))
    fact_share, term_share = (min(0.1, MOST_HELD_OUT / max(count, 1)) for count in (len(kb.facts), terms))
    parts = _paper(kb, (fact_share, 0), (term_share, 0), np.random.default_rng(seed))
    return kb.with_edges(kb.edges[parts == TRAIN]), kb.only(kb.edges[parts == VALID])


def _deal(count: int, shares: Shares, rng: np.random.Generator) -> Ints:
    """A random part for each of `count` items. Where there are enough, no part that was asked for stays empty."""
    # Rounding first keeps 100 * .55 from falling to 54.
    cuts = np.floor(np.round(count * np.array([1 - sum(shares), 1 - shares[1]]), 6)).astype(np.int64)
    held = np.diff([*cuts, count])
    if count >= 3:
        held = np.maximum(held, np.array(shares) > 0)
    if held.sum() >= count:
        held = np.minimum(held, max(count - 1, 0) // 2)
    return rng.permutation(np.repeat([TRAIN, VALID, TEST], [count - held.sum(), *held]))


def _paper(kb: KnowledgeBase, facts: Shares, terms: Shares, rng: np.random.Generator) -> Ints:
    """The taxonomy by entity, so that a held-out term has no known parent, and the facts by triple."""
    parts = np.empty(len(kb), np.int64)
    is_a = kb.edges[:, 1] == IS_A
    children, child_of_edge = np.unique(kb.taxonomy[:, 0], return_inverse=True)
    parts[is_a] = _deal(len(children), terms, rng)[child_of_edge]
    parts[~is_a] = _deal(len(kb.facts), facts, rng)
    return parts


def _unseen_entity(kb: KnowledgeBase, facts: Shares, terms: Shares, rng: np.random.Generator) -> Ints:
    """Entities leave with all their edges. Concepts stay, as they are what new terms are placed under."""
    movable = np.setdiff1d(np.flatnonzero(kb.degrees), kb.concepts)
    entity_parts = np.full(len(kb.entities), TRAIN)
    entity_parts[movable] = _deal(len(movable), facts, rng)
    return entity_parts[kb.edges[:, ::2]].max(axis=1)


def _transductive(kb: KnowledgeBase, facts: Shares, terms: Shares, rng: np.random.Generator) -> Ints:
    """By edge, with one random edge of every name pinned to the training part."""
    order = rng.permutation(len(kb))
    pinned = np.zeros(len(kb), bool)
    pinned[order[np.unique(kb.edges[order, ::2].ravel(), return_index=True)[1] // 2]] = True
    pinned[order[np.unique(kb.edges[order, 1], return_index=True)[1]]] = True
    dealt = _deal(len(kb), facts, rng)
    held, free = dealt[dealt != TRAIN], np.flatnonzero(~pinned)
    parts = np.full(len(kb), TRAIN)
    if len(held) <= len(free):
        parts[rng.choice(free, len(held), replace=False)] = held
    return parts


_KINDS: dict[str, Callable[[KnowledgeBase, Shares, Shares, np.random.Generator], Ints]] = {
    "paper": _paper,
    "unseen-entity": _unseen_entity,
    "transductive": _transductive,
}
