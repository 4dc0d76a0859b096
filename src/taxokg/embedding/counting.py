"""The models that need no training: LtCAG, and the most frequent answer."""

import numpy as np
from scipy.sparse import csr_array

from taxokg.arrays import Floats, Ints
from taxokg.kb.adjacency import oriented
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.scorer import Scorer


def _ones(rows: Ints, columns: Ints, shape: tuple[int, int]) -> csr_array:
    return csr_array((np.ones(len(rows), np.float32), (rows, columns)), shape)


def _pick(scores: csr_array, candidates: Ints) -> Floats:
    """Each row's entries at its candidates."""
    if len(candidates) == 1:
        return scores[:, candidates[0]].toarray()
    rows = np.repeat(np.arange(len(candidates)), candidates.shape[1])
    return scores[rows, candidates.ravel()].reshape(candidates.shape)


class Frequency(Scorer):
    """How often a candidate answers the relation. How often it answers any relation breaks ties."""

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb = kb
        shape = len(kb.relations), len(kb.entities)
        self.counts = [_ones(kb.edges[:, 1], kb.edges[:, end], shape) for end in (2, 0)]
        overall = [np.bincount(kb.facts[:, end], minlength=len(kb.entities)) for end in (2, 0)]
        self.tie_breaks = [(counts / (counts.max() + 1)).astype(np.float32) for counts in overall]

    def _scores(self, anchors: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        return _pick(self.counts[inverse][relations], candidates) + self.tie_breaks[inverse][candidates]


class LtCag(Scorer):
    """Learn to conceptualise and generalise, by counting.

    (x, r, y) scores half the share of x's children that have it plus half the share of x's parents that have it.
    (x is-a c) scores the mean Jaccard overlap of their outgoing and of their incoming (relation, neighbour) pairs.
    """

    def __init__(self, kb: KnowledgeBase) -> None:
        self.kb, self.entities = kb, len(kb.entities)
        parents = _ones(kb.taxonomy[:, 0], kb.taxonomy[:, 2], (self.entities, self.entities))
        halves = (side.multiply(0.5 / np.maximum(side.sum(1), 1)[:, None]) for side in (parents, parents.T))
        self.relatives = csr_array(sum(halves))
        # A pair is numbered by its place among the sorted keys. The last key stands for every pair that no fact has.
        self.pair_keys, self.has_pair = [], []
        for inverse in (False, True):
            owners, relations, neighbours = oriented(kb.facts, inverse).T
            keys, pairs = np.unique(relations * self.entities + neighbours, return_inverse=True)
            self.pair_keys.append(np.append(keys, np.iinfo(np.int64).max))
            self.has_pair.append(_ones(owners, pairs, (self.entities, len(keys) + 1)))
        self.pair_owners = [csr_array(matrix.T) for matrix in self.has_pair]
        self.heirs = csr_array(self.relatives.T)

    def _scores(self, anchors: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        scores = _pick(self._heads(anchors, relations) if inverse else self._tails(anchors, relations), candidates)
        is_a = relations == IS_A
        if is_a.any():
            scores[is_a] = self._overlaps(anchors[is_a], candidates if len(candidates) == 1 else candidates[is_a])
        return scores.astype(np.float32)

    def _tails(self, heads: Ints, relations: Ints) -> csr_array:
        shares = (self.relatives[heads] @ self.has_pair[0]).tocoo()
        pair_relations, tails = np.divmod(self.pair_keys[0][shares.col], self.entities)
        asked = pair_relations == relations[shares.row]
        return csr_array((shares.data[asked], (shares.row[asked], tails[asked])), (len(heads), self.entities))

    def _heads(self, tails: Ints, relations: Ints) -> csr_array:
        keys, asked = self.pair_keys[0], relations * self.entities + tails
        pairs = np.searchsorted(keys, asked)
        return self.pair_owners[0][np.where(keys[pairs] == asked, pairs, len(keys) - 1)] @ self.heirs

    def _overlaps(self, terms: Ints, candidates: Ints) -> Floats:
        overlaps = []
        for has_pair, owners in zip(self.has_pair, self.pair_owners, strict=True):
            shared, sizes = _pick(has_pair[terms] @ owners, candidates), np.diff(has_pair.indptr)
            overlaps.append(shared / np.maximum(sizes[terms, None] + sizes[candidates] - shared, 1))
        return np.mean(overlaps, axis=0)


COUNTING: dict[str, type[LtCag] | type[Frequency]] = {"ltcag": LtCag, "frequency": Frequency}
