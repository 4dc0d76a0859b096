"""The hypergraph (Algorithm 1) and the normalised affinity (equation 1), which is never stored pair by pair."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from taxokg.arrays import Ints, Reals
from taxokg.kb.adjacency import expand, oriented
from taxokg.kb.graph import KnowledgeBase


class Hypergraph(NamedTuple):
    """Entities i and j have the affinity (shares[i] + shares[j]) x the weights of the hyperedges that hold both."""

    starts: Ints  # hyperedge l holds members[starts[l]:starts[l + 1]]
    members: Ints
    weights: Reals  # one over the square of the hyperedge's size
    shares: Reals  # one over the entity's row sum in H D^-2 H^T

    @classmethod
    def of(cls, kb: KnowledgeBase) -> Hypergraph:
        """A hyperedge for every set of two or more entities that answer the same query."""
        all_sizes, all_members = [], []
        for inverse in (False, True):
            rows = kb.with_edges(oriented(kb.edges, inverse)).edges
            sizes = np.unique(rows[:, 0] * len(kb.relations) + rows[:, 1], return_counts=True)[1]
            all_sizes.append(sizes[sizes > 1])
            all_members.append(rows[np.repeat(sizes > 1, sizes), 2])
        sizes, members = np.concatenate(all_sizes), np.concatenate(all_members)
        row_sums = np.bincount(members, np.repeat(1 / sizes, sizes), minlength=len(kb.entities))
        shares = np.divide(1, row_sums, out=np.zeros(len(row_sums)), where=row_sums > 0)
        return cls(np.concatenate([[0], np.cumsum(sizes)]), members, 1 / sizes**2, shares)

    def incidence(self) -> csr_array:
        """H transposed: a row for each hyperedge."""
        return csr_array((np.ones(len(self.members)), self.members, self.starts), (len(self.weights), len(self.shares)))

    def affinities(self, entity: int) -> Reals:
        """The affinity of every entity to `entity`."""
        incidence = self.incidence()
        own = incidence[:, [entity]].toarray()[:, 0]
        return (incidence.T @ (own * self.weights)) * (self.shares + self.shares[entity])

    def cut(self, largest: int) -> Hypergraph:
        """With each hyperedge above `largest` members in blocks. Affinity within a block stays exact."""
        sizes = np.diff(self.starts)
        blocks = -(-sizes // largest)
        owners, positions = expand(np.zeros_like(blocks), blocks)
        starts = np.append(self.starts[owners] + positions * sizes[owners] // blocks[owners], len(self.members))
        # Members whose other hyperedges weigh alike share a block, since the strongest pairs are among them.
        order = np.lexsort((self.shares[self.members], np.repeat(np.arange(len(sizes)), sizes)))
        return Hypergraph(starts, self.members[order], self.weights[owners], self.shares)
