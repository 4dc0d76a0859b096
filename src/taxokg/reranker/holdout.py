"""Edges kept from a learner, so that it can be examined on them. Terms leave as a release adds them."""

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Bools, Ints
from taxokg.kb.adjacency import DOWN, UP
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kb.splits import twin_groups

KEPT = -1
_MOST_CHILDREN, _LARGEST_BRANCH, _LARGEST_FAMILY = 12, 10, 4
# The chances that a term with children may leave at all, that its branch leaves with it, and that a leaf's siblings do.
_INNER_CHANCE, _BRANCH_CHANCE, _FAMILY_CHANCE = 0.6, 0.55, 0.2
_MOST_LEVELS = 32  # of new terms above one another


class HeldOut(NamedTuple):
    """Terms and facts of `whole`, in numbered groups that are hidden together. KEPT marks the rest."""

    whole: KnowledgeBase
    terms: Ints  # for each entity
    facts: Ints  # for each edge

    @classmethod
    def of(cls, kb: KnowledgeBase, terms: int, facts: int, rng: np.random.Generator) -> "HeldOut":
        """About that many terms and facts."""
        return cls(kb, _term_groups(kb, terms, rng), _fact_groups(kb, facts, rng))

    def with_entities(self, count: int, rng: np.random.Generator) -> "HeldOut":
        """With any entities for its terms, in a knowledge base that has no taxonomy."""
        terms, chosen = self.terms.copy(), rng.permutation(np.flatnonzero(self.whole.degrees))[:count]
        terms[chosen] = np.arange(len(chosen))
        return self._replace(terms=terms)

    def rest(self, whole_terms: bool) -> KnowledgeBase:
        """Without the facts and the terms' parents or, with `whole_terms`, as if those terms did not exist yet."""
        kb, is_held = self.whole, self.terms != KEPT
        to_parent = is_held[kb.edges[:, 0]] & (kb.edges[:, 1] == IS_A)
        if whole_terms:
            return without_terms(kb.with_edges(kb.edges[self.facts == KEPT]), is_held)
        return kb.with_edges(kb.edges[(self.facts == KEPT) & ~to_parent])

    def edges(self) -> Ints:
        """The facts, and the edges from the terms to their parents."""
        edges = self.whole.edges
        return edges[(self.facts != KEPT) | ((self.terms[edges[:, 0]] != KEPT) & (edges[:, 1] == IS_A))]


def without_terms(kb: KnowledgeBase, is_new: Bools) -> KnowledgeBase:
    """The new terms lose all their edges, and their children go to the nearest ancestors that stay."""
    taxonomy, facts = kb.taxonomy[~is_new[kb.taxonomy[:, 0]]], kb.facts[~is_new[kb.facts[:, ::2]].any(axis=1)]
    return kb.with_edges(np.concatenate([lifted(kb, taxonomy, is_new), facts]))


def lifted(kb: KnowledgeBase, edges: Ints, is_new: Bools) -> Ints:
    """Is-a edges, with each new parent replaced by its nearest ancestors that are not new."""
    done = [edges[~is_new[edges[:, 2]]]]
    for _ in range(_MOST_LEVELS):
        edges = edges[is_new[edges[:, 2]]]
        rows, above = kb.adjacency.answers(edges[:, 2], UP)
        edges = np.unique(np.column_stack([edges[rows, :2], above]), axis=0)
        done.append(edges[~is_new[edges[:, 2]] & (edges[:, 0] != edges[:, 2])])
    return np.concatenate(done)


def _term_groups(kb: KnowledgeBase, count: int, rng: np.random.Generator) -> Ints:
    """Mostly single leaves, with some inner terms, small branches, and all the children of one parent."""
    graph, groups = kb.adjacency, np.full(len(kb.entities), KEPT)
    children = np.bincount(kb.taxonomy[:, 2], minlength=len(groups))
    terms = np.unique(kb.taxonomy[:, 0])
    may_leave = (children[terms] <= _MOST_CHILDREN) & (rng.random(len(terms)) < _INNER_CHANCE)
    taken = 0
    for number, term in enumerate(rng.permutation(terms[may_leave | (children[terms] == 0)])):
        if taken >= count:
            break
        members = np.array([term])
        if children[term] and rng.random() < _BRANCH_CHANCE:
            for _ in range(3):
                members = np.union1d(members, graph.answers(members[:_LARGEST_BRANCH], DOWN)[1])
            members = members if len(members) <= min(_LARGEST_BRANCH, count) else np.array([term])
        elif not children[term] and rng.random() < _FAMILY_CHANCE:
            parent = graph.answers(members, UP)[1][:1]
            members = graph.answers(parent, DOWN)[1] if children[parent[0]] <= _LARGEST_FAMILY else members
        members = members[(groups[members] == KEPT) & (children[members] <= _MOST_CHILDREN)]
        groups[members] = number
        taken += len(members)
    return groups


def _fact_groups(kb: KnowledgeBase, count: int, rng: np.random.Generator) -> Ints:
    """A fact leaves with its mirror and its inverse twins. One that restates an is-a edge stays."""
    twins, is_a = twin_groups(kb), kb.edges[:, 1] == IS_A
    sizes = np.bincount(twins)
    sizes[twins[is_a]] = 0
    order = rng.permutation(np.flatnonzero(sizes))
    chosen = order[np.cumsum(sizes[order]) - sizes[order] < count]
    numbers = np.full(len(sizes), KEPT)
    numbers[chosen] = np.arange(len(chosen))
    return numbers[twins]
