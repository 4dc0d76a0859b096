"""Folds: known edges hidden a part at a time and asked about, in the ways that serving asks."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from taxokg.arrays import Bools, Floats, Ints
from taxokg.kb.adjacency import DOWN, UP
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kb.splits import twin_groups
from taxokg.reranker.batch import Queries
from taxokg.reranker.holdout import KEPT, HeldOut, lifted, without_terms

_FOLD_SHARE = 0.1  # of the terms or facts, at most; also the share of edges that `gaps` takes to be missing
_COMPLETE_SHARE = 0.125  # queries that lack nothing, for each hidden edge
_DECOYS = 4


class Fold(NamedTuple):
    visible: KnowledgeBase
    hidden: Ints  # rows of (anchor, directed relation, answer)
    query_sets: list[Queries]
    # For each query of each set: how far sampling has raised its log odds of lacking an answer. NaN teaches nothing.
    gap_offsets: list[Floats]


def folds(held: HeldOut, rng: np.random.Generator, *, release_passes: int, gaps: bool) -> Iterator[Fold]:
    """Folds over what `held` marks. In turn its terms are new, and its edges missing."""
    kb, has_details = held.whole, bool(held.whole.entities.details)
    term_folds = _fold_count(held.terms, len(np.unique(kb.taxonomy[:, 0])) or len(kb.entities))
    # Where there are definitions, the second pass does without. In the third, each term is placed by itself.
    releases = (
        release_fold(kb, _part(held.terms, number, term_folds, turn), turn == 1 and has_details, turn != 2, rng)
        for turn in range(release_passes)
        for number in range(term_folds)
    )
    count = max(term_folds, _fold_count(held.facts, len(kb.facts))) if gaps else 0
    missing = (
        _gap_fold(kb, _part(held.terms, number, count), _part(held.facts, number, count), number, rng)
        for number in range(count)
    )
    for pair in zip_longest(missing, releases):
        yield from (fold for fold in pair if fold and len(fold.hidden) and len(fold.visible))


def _fold_count(groups: Ints, total: int) -> int:
    return int(np.ceil(np.count_nonzero(groups != KEPT) / max(_FOLD_SHARE * total, 1) - 0.05))


def _part(groups: Ints, number: int, count: int, turn: int = 0) -> Bools:
    """One of `count` parts of the groups. Each turn deals them differently."""
    return (groups != KEPT) & (groups // (1 + turn) % count == number)


def directed(edges: Ints) -> Ints:
    """Edges as rows of (anchor, directed relation, answer): all from their heads, then all from their tails."""
    return np.concatenate([edges * (1, 2, 1), edges[:, ::-1] * (1, 2, 1) + (0, 1, 0)])


def labels_only(kb: KnowledgeBase, is_bare: Bools) -> KnowledgeBase:
    """Some entities lose their definitions and synonyms, as a term has none when it is typed in."""
    bare = {kb.entities.ids[entity] for entity in np.flatnonzero(is_bare)}
    details = {name: own for name, own in kb.entities.details.items() if name not in bare}
    return replace(kb, entities=replace(kb.entities, details=details))


def release_fold(kb: KnowledgeBase, is_new: Bools, bare: bool, offered: bool, rng: np.random.Generator) -> Fold:
    """Some terms have only their text. Each is asked for its parent, its children and some of its facts.

    If they are `offered` as each other's parents, a direct parent is right, and otherwise the nearest old ancestor.
    """
    visible = without_terms(kb, is_new)
    visible = labels_only(visible, is_new) if bare else visible
    usual = usual_candidates(visible)
    direct = kb.taxonomy[is_new[kb.taxonomy[:, 0]]]
    nearest = lifted(kb, direct, is_new)
    parents = direct if offered else nearest
    query_sets = [_queries(parents, usual | (is_new & offered))]

    # Those whose parent is left with no child are what filing items under leaves is like.
    is_leaf = usual & (np.bincount(visible.concepts, minlength=len(usual)) == 0)
    query_sets.append(_queries(direct[is_leaf[direct[:, 2]]], is_leaf))

    placed = rng.permutation(nearest[visible.adjacency.sizes(nearest[:, 2], DOWN) > 0])
    placed = placed[np.unique(placed[:, 0], return_index=True)[1]]
    query_sets.append(Queries(placed[:, 0], np.full(len(placed), DOWN), usual, parents=placed[:, 2]))
    children = np.column_stack([kb.taxonomy[:, 2], np.full(len(kb.taxonomy), DOWN), kb.taxonomy[:, 0]])

    facts = rng.permutation(directed(kb.facts))
    facts = facts[is_new[facts[:, 0]] & (offered | ~is_new[facts[:, 2]])]
    asked = facts[np.unique(facts[:, 0], return_index=True)[1]]  # one relation a term, so that hubs do not take over
    query_sets += _fact_queries(asked, usual | (is_new & offered))
    gap_offsets = _no_gaps(query_sets)

    # Relations drawn blindly show how often a new term has no such fact.
    if len(kb.facts):
        terms = np.flatnonzero(is_new)
        blind = np.column_stack([terms, 2 * rng.choice(kb.facts[:, 1], len(terms))])
        query_sets.append(_queries(blind, usual | (is_new & offered)))
        gap_offsets.append(np.zeros(len(terms), np.float32))
    return Fold(visible, np.concatenate([parents, children[is_new[children[:, 0]]], facts]), query_sets, gap_offsets)


def edge_fold(visible: KnowledgeBase, edges: Ints, concepts: Bools, entities: Bools) -> Fold:
    """Validation edges as the user gave them. A parent is sought among the concepts, and among all terms."""
    is_a = edges[:, 1] == IS_A
    facts, among_all = directed(edges[~is_a]), usual_candidates(visible)
    query_sets = [_queries(edges[is_a], concepts), _queries(edges[is_a], among_all), *_fact_queries(facts, entities)]
    return Fold(visible, np.concatenate([edges[is_a], facts]), query_sets, _no_gaps(query_sets))


def _gap_fold(kb: KnowledgeBase, is_term: Bools, is_fact: Bools, number: int, rng: np.random.Generator) -> Fold:
    """Some facts are missing. Some terms lack all their parents, and some lack one."""
    is_a = kb.edges[:, 1] == IS_A
    to_parent = rng.permutation(np.flatnonzero(is_a & is_term[kb.edges[:, 0]]))
    is_first = np.zeros(len(to_parent), bool)
    is_first[np.unique(kb.edges[to_parent, 0], return_index=True)[1]] = True
    loses_all = rng.random(len(kb.entities)) < 0.7
    gone = is_fact.copy()
    gone[to_parent[is_first | loses_all[kb.edges[to_parent, 0]]]] = True
    twins = twin_groups(kb)
    visible = kb.with_edges(kb.edges[~np.isin(twins, twins[gone])])

    parents, facts = kb.edges[gone & is_a], directed(kb.edges[gone & ~is_a])
    usual = usual_candidates(kb)
    concepts = usual if number % 3 == 1 or not len(kb.facts) else _with_decoys(visible, kb.concepts, rng)
    graph, hidden = visible.adjacency, np.concatenate([parents, facts])
    known = np.column_stack([graph.owners, graph.relations])
    roots = np.flatnonzero(usual & (graph.sizes(np.arange(len(usual)), UP) == 0))
    has_parent = graph.sizes(parents[:, 0], UP) > 0
    strata = [
        (parents[~has_parent], np.column_stack([roots, np.full_like(roots, UP)]), concepts, gone[is_a]),
        (parents[has_parent], known[known[:, 1] == UP], concepts, gone[is_a]),
        *((facts[facts[:, 1] % 2 == side], _facts_asked(known, side), usual, gone[~is_a]) for side in (0, 1)),
    ]
    query_sets, gap_offsets = [], []
    for lacking, others, allowed, is_gone in strata:
        complete, offset = _complete_queries(others, lacking, is_gone, rng)
        query_sets.append(_queries(np.concatenate([lacking[:, :2], complete]), allowed))
        gap_offsets.append(np.full(len(query_sets[-1].anchors), offset, np.float32))
    children = directed(parents)[len(parents) :: 8]
    query_sets.append(_queries(children, usual))
    hidden = np.concatenate([hidden, directed(parents)[len(parents) :]])
    return Fold(visible, hidden, query_sets, gap_offsets + _no_gaps(query_sets[-1:]))


def _facts_asked(queries: Ints, side: int) -> Ints:
    return queries[(queries[:, 1] > DOWN) & (queries[:, 1] % 2 == side)]


def _complete_queries(queries: Ints, lacking: Ints, is_gone: Bools, rng: np.random.Generator) -> tuple[Ints, float]:
    """A sample of the `queries` that lack nothing, and how far that raises the log odds of lacking an answer."""
    complete = queries[~np.isin(queries @ (2**32, 1), lacking[:, :2] @ (2**32, 1))]
    if not is_gone.any():
        return complete[:0], np.nan
    size = min(int(_COMPLETE_SHARE * is_gone.sum()) + 4, len(complete))
    sampled = (size + 0.5) / (len(complete) + 0.5)
    return complete[rng.choice(len(complete), size, replace=False)], np.log(is_gone.mean() / _FOLD_SHARE / sampled)


def _with_decoys(visible: KnowledgeBase, concepts: Ints, rng: np.random.Generator) -> Bools:
    """A concept whose children are all hidden is still offered. So are other leaves, else that would betray it."""
    offered = np.bincount(concepts, minlength=len(visible.entities)) > 0
    emptied = len(concepts) - len(visible.concepts)
    offered[rng.permutation(np.flatnonzero(~offered & (visible.degrees > 0)))[: _DECOYS * emptied]] = True
    return offered


def usual_candidates(kb: KnowledgeBase) -> Bools:
    return (kb.degrees > 0) & ~kb.obsolete


def _queries(rows: Ints, allowed: Bools) -> Queries:
    anchors, relations = np.unique(rows[:, :2], axis=0).T
    return Queries(anchors, relations, allowed)


def _fact_queries(rows: Ints, allowed: Bools) -> list[Queries]:
    return [_queries(rows[rows[:, 1] % 2 == side], allowed) for side in (0, 1)]


def _no_gaps(query_sets: list[Queries]) -> list[Floats]:
    return [np.full(len(queries.anchors), np.nan, np.float32) for queries in query_sets]
