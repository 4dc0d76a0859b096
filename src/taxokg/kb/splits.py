"""Seeded, disjoint splits into training, validation and test edges. Edges that say the same stay together."""

import logging
from collections.abc import Callable

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph

from taxokg.arrays import Ints
from taxokg.errors import InputError
from taxokg.kb.adjacency import expand
from taxokg.kb.graph import IS_A, Dataset, KnowledgeBase

log = logging.getLogger("taxokg")

TRAIN, VALID, TEST = range(3)
Shares = tuple[float, float]  # validation, test
FACT_SHARES = (0.05, 0.15)
TERM_SHARES = (0.10, 0.35)
FEWEST_EDGES_TO_VALIDATE = 20
MOST_HELD_OUT = 2000
# Two relations are inverses if this share of the rarer one's edges, and more than one, are the other's reversed.
_INVERSE_SHARE = 0.25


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


def validation_split(data: Dataset, seed: int) -> tuple[KnowledgeBase, KnowledgeBase]:
    """The edges to train and to validate on: as given, unless there is no validation edge that training lacks."""
    if not len(data.valid):
        return hold_out(data.train, seed)
    widened, edges = data.train.locate(data.valid)
    overlap = int(widened.states(edges).sum())
    if overlap:
        log.warning("%d of the %d validation edges are training edges too, and are left out.", overlap, len(edges))
    return (data.train, data.valid) if overlap < len(edges) else hold_out(data.train, seed)


def hold_out(kb: KnowledgeBase, seed: int) -> tuple[KnowledgeBase, KnowledgeBase]:
    """Training and validation edges, for a user who gave none. The training part keeps every name and number."""
    if len(kb) < FEWEST_EDGES_TO_VALIDATE:
        return kb, KnowledgeBase()
    terms = len(np.unique(kb.taxonomy[:, 0]))
    fact_share, term_share = (min(0.1, MOST_HELD_OUT / max(count, 1)) for count in (len(kb.facts), terms))
    parts = _paper(kb, (fact_share, 0), (term_share, 0), np.random.default_rng(seed))
    return kb.with_edges(kb.edges[parts == TRAIN]), kb.only(kb.edges[parts == VALID])


def twin_groups(kb: KnowledgeBase) -> Ints:
    """A group number for each edge. Edges of one group give each other away, so they are held out together.

    The twins of (h, r, t) are its mirror (t, r, h), and (t, r', h) where the data shows r' to be the inverse of r.
    That includes is-a and a relation such as "narrower". Groups are numbered from 0, in the order of their first edges.
    """
    return _components(len(kb), *_twins(kb))


def _components(count: int, first: Ints, second: Ints) -> Ints:
    links = sparse.coo_array((np.ones(len(first), bool), (first, second)), shape=(count, count))
    return csgraph.connected_components(links, directed=False)[1].astype(np.int64)


def _twins(kb: KnowledgeBase) -> tuple[Ints, Ints]:
    """The positions of every two edges that are twins."""
    forward, backward = _opposite_edges(kb)
    first, second = np.sort([kb.edges[forward, 1], kb.edges[backward, 1]], axis=0)
    _, kinds, counts = np.unique(first * len(kb.relations) + second, return_inverse=True, return_counts=True)
    rarer = np.minimum(kb.relation_counts[first], kb.relation_counts[second])
    are_twins = (first == second) | (counts[kinds] >= np.maximum(_INVERSE_SHARE * rarer, 2))
    return forward[are_twins], backward[are_twins]


def _opposite_edges(kb: KnowledgeBase) -> tuple[Ints, Ints]:
    """The positions of every two edges that join the same entities in opposite directions."""
    heads, _, tails = kb.edges.T
    # Sorted by these keys, the forward edges between two entities come just before the backward ones.
    keys = 2 * (np.minimum(heads, tails) * len(kb.entities) + np.maximum(heads, tails)) + (heads > tails)
    order = np.argsort(keys)
    keys = keys[order]
    forward = np.flatnonzero(keys % 2 == 0)
    opposite = keys[forward] + (heads != tails)[order[forward]]  # a loop runs both ways
    owners, backward = expand(*(np.searchsorted(keys, opposite, side) for side in ("left", "right")))
    return order[forward[owners]], order[backward]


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
    """The taxonomy by entity, so that a held-out term has no known parent, and the facts by group of twins."""
    is_a = np.flatnonzero(kb.edges[:, 1] == IS_A)
    same_child = np.flatnonzero(np.diff(kb.taxonomy[:, 0]) == 0)  # edges are sorted by head
    twins = _twins(kb)
    groups = _components(len(kb), np.append(twins[0], is_a[same_child]), np.append(twins[1], is_a[same_child + 1]))
    of_a_term = np.bincount(groups, kb.edges[:, 1] == IS_A) > 0
    parts = np.empty(len(of_a_term), np.int64)
    parts[of_a_term] = _deal(int(of_a_term.sum()), terms, rng)
    parts[~of_a_term] = _deal(int((~of_a_term).sum()), facts, rng)
    return parts[groups]


def _unseen_entity(kb: KnowledgeBase, facts: Shares, terms: Shares, rng: np.random.Generator) -> Ints:
    """Entities leave with all their edges. Concepts stay, as they are what new terms are placed under."""
    movable = np.setdiff1d(np.flatnonzero(kb.degrees), kb.concepts)
    entity_parts = np.full(len(kb.entities), TRAIN)
    entity_parts[movable] = _deal(len(movable), facts, rng)
    return entity_parts[kb.edges[:, ::2]].max(axis=1)


def _transductive(kb: KnowledgeBase, facts: Shares, terms: Shares, rng: np.random.Generator) -> Ints:
    """By group of twins, with one random edge of every name pinned to the training part."""
    groups, order = twin_groups(kb), rng.permutation(len(kb))
    pinned = np.zeros(groups.max(initial=-1) + 1, bool)
    pinned[groups[order[np.unique(kb.edges[order, ::2].ravel(), return_index=True)[1] // 2]]] = True
    pinned[groups[order[np.unique(kb.edges[order, 1], return_index=True)[1]]]] = True
    dealt = _deal(len(pinned), facts, rng)
    held, free = dealt[dealt != TRAIN], np.flatnonzero(~pinned)
    parts = np.full(len(pinned), TRAIN)
    if len(held) <= len(free):
        parts[rng.choice(free, len(held), replace=False)] = held
    return parts[groups]


_KINDS: dict[str, Callable[[KnowledgeBase, Shares, Shares, np.random.Generator], Ints]] = {
    "paper": _paper,
    "unseen-entity": _unseen_entity,
    "transductive": _transductive,
}
