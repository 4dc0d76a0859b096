"""What the edges of two terms say about their being one thing.

Neighbours are compared by group: terms that are already taken for one thing share a group, on either side.
"""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array, hstack

from taxokg.arrays import Floats, Ints
from taxokg.kb.graph import KnowledgeBase
from taxokg.matching.terms import PhraseVectors, Terms, paired_products
from taxokg.matching.text_features import Features
from taxokg.text.encoder import unit

_LEVELS = 5  # of ancestors
_OFTEN_RESTATED, _MANY_HEADS = 0.3, 5
_PAIRS_AT_ONCE = 50_000
_ALIAS = re.compile(
    r"(known|referred.to).as|same.?as|called|synonym|alias|abbreviat|acronym|short.for|stands?.for|renamed", re.I
)


@dataclass(frozen=True)
class Surroundings:
    """A row for each term. In the sparse matrices a column is a group, or for relations a pair of groups."""

    groups: Ints
    parents: csr_array
    ancestors: csr_array
    children: csr_array
    neighbours: csr_array  # in facts, weighted by rarity
    directed: csr_array  # the same, with a column for each direction
    links: csr_array  # the neighbours that a fact sets it apart from
    aliases: csr_array  # those of which a fact says that they are another name
    topics: Floats  # the mean vector of its neighbours' labels
    roles: Floats  # that of its facts' relations, negated where it is the tail
    parent_topics: Floats

    @classmethod
    def of_entities(cls, terms: Terms, groups: Ints, group_count: int, phrases: PhraseVectors) -> Surroundings:
        kb, count = terms.kb, len(terms)
        to_groups = _matrix(np.arange(count), groups, (count, group_count))
        up = _matrix(kb.taxonomy[:, 0], kb.taxonomy[:, 2], (count, count))
        above = up
        for _ in range(_LEVELS - 1):
            above = _ones(up + up @ above)
        heads, relations, tails = kb.facts.T
        out = _matrix(heads, tails, (count, count))
        is_alias = says_alias(kb)[relations]
        aliases = _matrix(heads[is_alias], tails[is_alias], (count, count))
        links = _matrix(heads[~is_alias], tails[~is_alias], (count, count))
        shape = count, len(kb.relations)
        roles = _matrix(heads, relations, shape) - _matrix(tails, relations, shape)
        labels = phrases.of([label.text for label in terms.labels])
        return cls(
            groups,
            parents=_ones(up @ to_groups),
            ancestors=_ones(above @ to_groups),
            children=_ones(up.T @ to_groups),
            neighbours=_weighted((out + out.T) @ to_groups),
            directed=_weighted(hstack([out @ to_groups, out.T @ to_groups], format="csr")),
            links=_ones(links @ to_groups),
            aliases=_ones(aliases @ to_groups),
            topics=unit(_weighted(out + out.T) @ labels),
            roles=unit(roles @ phrases.of(kb.relations.labels)),
            parent_topics=unit((up + above) @ labels),
        )

    @classmethod
    def of_relations(cls, terms: Terms, entity_groups: Ints, phrases: PhraseVectors) -> Surroundings:
        """A relation's neighbours are the pairs that it links. Its roles are its heads, and its topics its tails."""
        count, entities = len(terms), max(len(entity_groups), 1)
        relations, (heads, tails) = terms.kb.facts[:, 1], entity_groups[terms.kb.facts[:, ::2]].T
        linked = np.unique(heads * entities + tails, return_inverse=True)[1]
        ends = [_matrix(relations, end, (count, entities)) for end in (heads, tails)]
        pairs, none = _matrix(relations, linked, (count, len(linked))), csr_array((count, count), dtype=np.float32)
        labels = phrases.of(terms.kb.entities.labels)  # a group's number is that of one of its members
        return cls(
            np.arange(count),
            **dict.fromkeys(("parents", "ancestors", "children", "aliases"), none),
            neighbours=_weighted(pairs),
            directed=_weighted(hstack(ends, format="csr")),
            links=_never_restating(pairs, ends[0]),
            topics=unit(ends[1] @ labels),
            roles=unit(ends[0] @ labels),
            parent_topics=np.zeros((count, 1), np.float32),
        )


def _never_restating(pairs: csr_array, heads: csr_array) -> csr_array:
    """Relations whose facts other relations often restate, and which share many heads, yet not one fact.

    So "has its headquarters in" and "operates in" stay apart, even if both are at times written "is based in".
    """
    restated = pairs @ (pairs.sum(axis=0) > 1).astype(np.float32)
    is_often_restated = (restated >= _OFTEN_RESTATED * pairs.sum(axis=1))[:, None]
    pairs, heads = csr_array(pairs * is_often_restated), csr_array(heads * is_often_restated)
    return _ones(_ones(heads @ heads.T >= _MANY_HEADS) - _ones(pairs @ pairs.T))


def says_alias(kb: KnowledgeBase) -> np.ndarray:
    """For each relation, whether it gives another name, as "is also known as" does."""
    return np.array([bool(_ALIAS.search(label)) for label in kb.relations.labels])


def graph_features(left: Surroundings, right: Surroundings, pairs: Ints) -> Features:
    first, second = pairs.T

    def overlap(own: csr_array, other: csr_array) -> Floats:
        parts = (slice(start, start + _PAIRS_AT_ONCE) for start in range(0, len(pairs), _PAIRS_AT_ONCE))
        return np.concatenate([np.zeros(0), *((own[first[n]] * other[second[n]]).sum(axis=1) for n in parts)])

    def shares(own: csr_array, other: csr_array) -> tuple[Floats, Floats, Floats]:
        """The overlap, and its share of each side."""
        shared = overlap(own, other)
        sizes = (own * own).sum(axis=1)[first], (other * other).sum(axis=1)[second]
        return shared, shared / np.maximum(sizes[0], 1e-6), shared / np.maximum(sizes[1], 1e-6)

    def size(own: csr_array, terms: Ints) -> Floats:
        return np.log1p(np.diff(own.indptr)[terms])

    left_itself, right_itself = (
        _matrix(np.arange(len(side.groups)), side.groups, side.parents.shape) for side in (left, right)
    )
    # An ancestor that has no counterpart says nothing either way.
    on_both = (left_itself.sum(axis=0) > 0) & (right_itself.sum(axis=0) > 0)
    left_above, right_above = (_weighted(side.ancestors * on_both) for side in (left, right))
    _, left_ancestors, right_ancestors = shares(left_above, right_above)
    children, left_children, right_children = shares(left.children, right.children)
    neighbours, left_neighbours, right_neighbours = shares(left.neighbours, right.neighbours)
    _, left_directed, right_directed = shares(left.directed, right.directed)
    features = {
        "same_parent": overlap(left.parents, right.parents) > 0,
        "left_ancestors_shared": np.minimum(left_ancestors, 1),
        "right_ancestors_shared": np.minimum(right_ancestors, 1),
        "left_placed": size(left_above, first) > 0,
        "right_placed": size(right_above, second) > 0,
        "left_parent_above": overlap(left.parents, right.ancestors) > 0,
        "left_parent_matched": (left.parents @ on_both.astype(np.float32))[first] > 0,
        "right_is_parent": overlap(left.parents, right_itself) > 0,
        "right_is_above": overlap(left.ancestors, right_itself) > 0,
        "left_is_above": overlap(left_itself, right.ancestors) > 0,
        "children_shared": np.log1p(children),
        "children_share": np.maximum(left_children, right_children),
        "left_children": np.minimum(size(left.children, first), 2),
        "right_children": np.minimum(size(right.children, second), 2),
        "neighbours_shared": np.log1p(neighbours),
        "left_neighbours_shared": left_neighbours,
        "right_neighbours_shared": right_neighbours,
        "directed_shared": np.sqrt(left_directed * right_directed),
        "left_neighbours": size(left.neighbours, first),
        "right_neighbours": size(right.neighbours, second),
        "linked": overlap(left.links, right_itself) + overlap(left_itself, right.links) > 0,
        "alias": overlap(left.aliases, right_itself) + overlap(left_itself, right.aliases) > 0,
        "topics_meaning": paired_products(left.topics, first, right.topics, second),
        "roles_meaning": paired_products(left.roles, first, right.roles, second),
        "ancestors_meaning": paired_products(left.parent_topics, first, right.parent_topics, second),
    }
    return {name: values.astype(np.float32) for name, values in features.items()}


def _matrix(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    return _ones(csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape))


def _ones(matrix: csr_array) -> csr_array:
    return csr_array(matrix > 0, dtype=np.float32)


def _weighted(matrix: csr_array) -> csr_array:
    """Ones, less for a column that many rows have."""
    matrix = _ones(matrix)
    matrix.data /= np.sqrt(np.log2(1 + np.bincount(matrix.indices)))[matrix.indices]
    return matrix
