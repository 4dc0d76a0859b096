"""Candidate pairs: the few terms on the right that each term on the left may be. Rows are (left, right)."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator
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
_SCORES_AT_ONCE = 2**22


def by_text(left: Terms, right: Terms, left_vectors: Floats, right_vectors: Floats) -> Ints:
    """Pairs that share a name or its initials, have rare words in common, sort together, or lie close as vectors."""
    itself = int(left is right)  # then each term finds itself first
    found = [
        _sharing_keys(left, right),
        _sharing_words(left, right, _BY_WORDS + itself),
        *_sorting_together(left, right),
        nearest(left_vectors, right_vectors, _BY_MEANING + itself),
    ]
    return np.concatenate(found)


def by_neighbours(left: csr_array, right: csr_array) -> Ints:
    """Pairs that have most of their rarer neighbours in common."""
    return _most_overlapping(left, right, _BY_NEIGHBOURS + int(left is right))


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


def _sharing_keys(left: Terms, right: Terms) -> Ints:
    blocks = defaultdict(list)
    for term in np.flatnonzero(right.in_use).tolist():
        for key in set(_keys(right, term, "name", "initials")):
            blocks[key].append(term)
    pairs = []
    for term in range(len(left)):
        for key in set(_keys(left, term, "initials", "name")):
            pairs += [(term, other) for other in _nearby(blocks.get(key, []), term * len(right) // len(left))]
    return np.array(pairs, np.int64).reshape(-1, 2)


def _keys(terms: Terms, term: int, as_acronym: str, as_expansion: str) -> Iterator[tuple[str, object]]:
    """What to look a term up by. The two sides swap the tags, so that initials meet names and never other initials."""
    for name in (*terms.names_of[term], *terms.loose_names(term)):
        yield from (("key", name.key), ("key", name.core), ("words", name.word_set), (as_acronym, name.core))
        yield from ((as_expansion, letters) for letters in name.initials)


def _nearby(block: list[int], position: int) -> list[int]:
    """A large block's members around `position`, so that all of them are chained and none is paired with all."""
    if len(block) <= _LARGEST_BLOCK:
        return block
    start = min(max(bisect_left(block, position) - _LARGEST_BLOCK // 2, 0), len(block) - _LARGEST_BLOCK)
    return block[start : start + _LARGEST_BLOCK]


def _sharing_words(left: Terms, right: Terms, count: int) -> Ints:
    columns = {word: column for column, word in enumerate(right.word_counts)}
    rarities = np.array([right.rarity(word) for word in columns], np.float32)

    def matrix(names: list[Name]) -> csr_array:
        cells = [[columns[word] for word in name.words if word in columns] for name in names]
        indices = np.fromiter(chain.from_iterable(cells), np.int64)
        starts = np.cumsum([0, *map(len, cells)])
        return csr_array((rarities[indices], indices, starts), (len(names), len(columns)))

    pairs = _most_overlapping(matrix(left.names), matrix(right.names), count)
    return np.column_stack([_owners(left)[pairs[:, 0]], _owners(right)[pairs[:, 1]]])


def _most_overlapping(left: csr_array, right: csr_array, count: int) -> Ints:
    """For each row on the left, the rows on the right with the highest cosine, through an inverted index."""
    lengths = np.sqrt((right * right).sum(axis=1))
    is_rare = np.bincount(right.indices, minlength=right.shape[1]) <= _MOST_POSTINGS
    postings = csr_array((right * is_rare).T)
    postings.eliminate_zeros()
    pairs, step = [np.empty((0, 2), np.int64)], _SCORES_AT_ONCE // _MOST_POSTINGS // 8
    for start in range(0, left.shape[0], step):
        overlaps = (left[start : start + step] @ postings).tocoo()
        best = ranks_within(overlaps.row, overlaps.data / lengths[overlaps.col]) < count
        pairs.append(np.column_stack([overlaps.row[best] + start, overlaps.col[best]]))
    return np.concatenate(pairs)


def _sorting_together(left: Terms, right: Terms) -> Iterable[Ints]:
    """Labels that are neighbours when sorted forwards or backwards. A typo spoils only one of the orders."""
    for step in (1, -1):
        keys = [label.key[::step] for label in right.labels]
        order = sorted(range(len(keys)), key=keys.__getitem__)
        pairs = []
        for term, label in enumerate(left.labels):
            key = label.key[::step]
            place = bisect_left(order, key, key=keys.__getitem__)
            near = order[max(place - 1, 0) : place + 1]
            pairs += [(term, other) for other in near if fuzz.ratio(key, keys[other]) >= _LEAST_LIKENESS]
        yield np.array(pairs, np.int64).reshape(-1, 2)


def _owners(terms: Terms) -> Ints:
    return np.repeat(np.arange(len(terms)), terms.name_counts)
