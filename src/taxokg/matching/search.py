"""Candidate pairs: the few terms on the right that each term on the left may be. Rows are (left, right)."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator
from itertools import chain

import numpy as np
from rapidfuzz import fuzz
from scipy.sparse import csr_array

from taxokg.arrays import Floats, Ints
from taxokg.kernels.selection import top_k
from taxokg.matching.names import Name
from taxokg.matching.terms import PhraseVectors, Terms
from taxokg.text.encoder import unit

_BY_MEANING, _BY_WORDS, _BY_NEIGHBOURS = 6, 4, 3  # candidates a term
_LARGEST_BLOCK = 12  # of the terms that share a key, how many each is paired with
_MOST_POSTINGS = 300  # a word or a neighbour that more terms have finds nothing in particular
_LEAST_LIKENESS = 75  # percent of letters
_MOST_EXACT_PRODUCTS = 10**8
_PROBES = 8  # clusters that a query looks into
_SCORES_AT_ONCE, _QUERIES_AT_ONCE = 2**22, 2000


class TextIndex:
    """The terms on the right, ready to be searched by their names and by their `vectors`."""

    def __init__(self, terms: Terms, vectors: Floats) -> None:
        self.terms, self.vectors = terms, vectors
        self._blocks: dict[object, list[int]] = defaultdict(list)
        for term in np.flatnonzero(terms.in_use).tolist():
            for key in _keys(terms, term, is_query=False):
                self._blocks[key].append(term)
        self._columns = {word: column for column, word in enumerate(terms.word_counts)}
        self._rarities = np.array([terms.rarity(word) for word in self._columns], np.float32)
        self._words = _InvertedIndex(self._word_matrix(terms.names))
        self._sorted = {
            step: sorted((label.key[::step], n) for n, label in enumerate(terms.labels)) for step in (1, -1)
        }

    def candidates(self, left: Terms, vectors: Floats) -> Ints:
        """Pairs that share a name or its initials, have rare words in common, sort together, or are near as vectors."""
        itself = int(left is self.terms)  # then each term finds itself first
        spelled = np.array([*self._sharing_keys(left), *self._sorting_together(left)], np.int64).reshape(-1, 2)
        names = self._words.most_overlapping(self._word_matrix(left.names), _BY_WORDS + itself)
        worded = np.column_stack([_owners(left)[names[:, 0]], _owners(self.terms)[names[:, 1]]])
        return np.concatenate([spelled, worded, nearest(vectors, self.vectors, _BY_MEANING + itself)])

    def _sharing_keys(self, left: Terms) -> Iterator[tuple[int, int]]:
        for term in range(len(left)):
            for key in _keys(left, term, is_query=True):
                for other in _nearby(self._blocks.get(key, []), term if left is self.terms else 0):
                    yield term, other

    def _sorting_together(self, left: Terms) -> Iterator[tuple[int, int]]:
        """Labels that are neighbours when sorted forwards or backwards. A typo spoils only one of the orders."""
        for step, order in self._sorted.items():
            for term, label in enumerate(left.labels):
                key = label.key[::step]
                place = bisect_left(order, (key, 0))
                for other_key, other in order[max(place - 1, 0) : place + 1]:
                    if fuzz.ratio(key, other_key) >= _LEAST_LIKENESS:
                        yield term, other

    def _word_matrix(self, names: list[Name]) -> csr_array:
        cells = [[self._columns[word] for word in name.words if word in self._columns] for name in names]
        indices, starts = np.fromiter(chain.from_iterable(cells), np.int64), np.cumsum([0, *map(len, cells)])
        return csr_array((self._rarities[indices], indices, starts), (len(names), len(self._columns)))


class _InvertedIndex:
    def __init__(self, rows: csr_array) -> None:
        self._lengths = np.sqrt((rows * rows).sum(axis=1))
        is_rare = np.bincount(rows.indices, minlength=rows.shape[1]) <= _MOST_POSTINGS
        self._postings = csr_array((rows * is_rare).T)
        self._postings.eliminate_zeros()

    def most_overlapping(self, queries: csr_array, count: int) -> Ints:
        """Each query with the `count` rows that have the highest cosine in their rarer columns."""
        pairs = [np.empty((0, 2), np.int64)]
        for start in range(0, queries.shape[0], _QUERIES_AT_ONCE):
            overlaps = (queries[start : start + _QUERIES_AT_ONCE] @ self._postings).tocoo()
            best = ranks_within(overlaps.row, overlaps.data / self._lengths[overlaps.col]) < count
            pairs.append(np.column_stack([overlaps.row[best] + start, overlaps.col[best]]))
        return np.concatenate(pairs)


def by_neighbours(neighbours: csr_array) -> Ints:
    """Pairs of terms on one side that have most of their rarer neighbours in common."""
    return _InvertedIndex(neighbours).most_overlapping(neighbours, _BY_NEIGHBOURS + 1)


def usable(pairs: Ints, left: Terms, right: Terms) -> Ints:
    """The distinct pairs of terms in use. Within one knowledge base each stands once, the shorter label first."""
    pairs = pairs[left.in_use[pairs[:, 0]] & right.in_use[pairs[:, 1]]]
    if left is right:
        pairs = np.sort(pairs[pairs[:, 0] != pairs[:, 1]], axis=1)
        lengths = np.array([len(label.key) for label in left.labels], np.int64)[pairs]
        pairs = np.where(lengths[:, :1] > lengths[:, 1:], pairs[:, ::-1], pairs)
    return np.column_stack(np.divmod(np.unique(pairs[:, 0] * len(right) + pairs[:, 1]), max(len(right), 1)))


def term_vectors(terms: Terms, phrases: PhraseVectors) -> Floats:
    """The label's vector plus the mean of those of all its names."""
    names = phrases.of([name.text for name in terms.names])
    return unit(names[terms.first_names] + np.add.reduceat(names, terms.first_names) / terms.name_counts[:, None])


def nearest(queries: Floats, vectors: Floats, count: int) -> Ints:
    """Each query with its `count` nearest vectors. Among very many it looks only into the nearest clusters."""
    if len(queries) * len(vectors) <= _MOST_EXACT_PRODUCTS:
        return _exactly_nearest(queries, vectors, count)[0]
    centres = _cluster_centres(vectors)
    homes, probes = _exactly_nearest(vectors, centres, 1)[0], _exactly_nearest(queries, centres, _PROBES)[0]
    pairs, scores = [], []
    for centre in np.unique(homes[:, 1]):
        members, asking = homes[homes[:, 1] == centre, 0], probes[probes[:, 1] == centre, 0]
        found, cosines = _exactly_nearest(queries[asking], vectors[members], count)
        pairs.append(np.column_stack([asking[found[:, 0]], members[found[:, 1]]]))
        scores.append(cosines)
    every = np.concatenate(pairs)
    return every[ranks_within(every[:, 0], np.concatenate(scores)) < count]


def ranks_within(groups: Ints, scores: np.ndarray) -> Ints:
    """Each score's place in its group, from 0 for the highest."""
    order = np.lexsort((-scores, groups))
    ranks = np.empty(len(order), np.int64)
    ranks[order] = np.arange(len(order)) - np.searchsorted(groups[order], groups[order])
    return ranks


def _exactly_nearest(queries: Floats, vectors: Floats, count: int) -> tuple[Ints, Floats]:
    count, step = min(count, len(vectors)), max(_SCORES_AT_ONCE // max(len(vectors), 1), 1)
    best, cosines = np.empty((len(queries), count), np.int64), np.empty((len(queries), count), np.float32)
    for start in range(0, len(queries) if count else 0, step):
        part = slice(start, start + step)
        best[part], cosines[part] = top_k(queries[part] @ vectors.T, count)
    return np.column_stack([np.repeat(np.arange(len(queries)), count), best.ravel()]), cosines.ravel()


def _cluster_centres(vectors: Floats) -> Floats:
    """A few steps of spherical k-means on a sample."""
    count = int(2 * len(vectors) ** 0.5)
    sample = vectors[np.random.default_rng(0).permutation(len(vectors))[: 30 * count]]
    centres = sample[:count]
    for _ in range(4):
        members, homes = _exactly_nearest(sample, centres, 1)[0].T
        centres = unit(csr_array((np.ones(len(sample), np.float32), (homes, members))) @ sample)
    return centres


def _keys(terms: Terms, term: int, is_query: bool) -> set[object]:
    """What a term is found by. Queries swap the two marks, so that initials meet a name and never other initials."""
    as_name, as_initials = "<>" if is_query else "><"
    keys: set[object] = set()
    for name in (*terms.names_of[term], *terms.loose_names(term)):
        keys.update((name.key, name.core, name.word_set), (as_initials + letters for letters in name.initials))
        if len(name.words) <= 2:
            keys.add(as_name + name.core)
    return keys


def _nearby(block: list[int], position: int) -> list[int]:
    """A large block's members around `position`, so that all of them are chained and none is paired with all."""
    if len(block) <= _LARGEST_BLOCK:
        return block
    start = min(max(bisect_left(block, position) - _LARGEST_BLOCK // 2, 0), len(block) - _LARGEST_BLOCK)
    return block[start : start + _LARGEST_BLOCK]


def _owners(terms: Terms) -> Ints:
    return np.repeat(np.arange(len(terms)), terms.name_counts)
