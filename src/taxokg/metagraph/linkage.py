"""Average-linkage clustering on the affinity, in memory that grows with the hypergraph and not with its pairs.

A cluster's nearest neighbour is found by walking its hyperedges. Under average linkage a merge never raises a third
cluster's best affinity, so an outdated value is still an upper bound, and is renewed only when it tops the heap.
"""

import heapq
import logging

import numpy as np
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components

from taxokg.arrays import Ints, Reals
from taxokg.kernels.jit import kernel
from taxokg.metagraph.affinity import Hypergraph

log = logging.getLogger("taxokg")

MOST_PAIRS = 10**9
_SMALLEST_BLOCK = 32


def affordable(hypergraph: Hypergraph) -> Hypergraph:
    """The hypergraph itself if it has at most `MOST_PAIRS` pairs. Else its largest hyperedges are cut until it has."""
    sizes = np.diff(hypergraph.starts)
    whole = largest = int(sizes.max(initial=0))
    while largest > _SMALLEST_BLOCK and sizes @ np.minimum(sizes, largest) > MOST_PAIRS:
        largest //= 2
    if largest == whole:
        return hypergraph
    log.info("Clustering is approximate: %d hyperedge(s) are cut into blocks of %d.", (sizes > largest).sum(), largest)
    return hypergraph.cut(largest)


def merges(hypergraph: Hypergraph, count: int) -> Ints:
    """The first `count` merges, strongest first, as a member of each side. Fewer, if affinity runs out before."""
    by_entity = hypergraph.incidence().tocsc()
    return _merges(*hypergraph, by_entity.indptr.astype(np.int64), by_entity.indices.astype(np.int64), count)


def clusters_after(pairs: Ints, entities: int) -> Ints:
    """Each entity's cluster, numbered from 0 in the order of their first members."""
    links = coo_array((np.ones(len(pairs)), (pairs[:, 0], pairs[:, 1])), (entities, entities))
    return connected_components(links, directed=False)[1].astype(np.int64)


@kernel
def _merges(
    starts: Ints, members: Ints, weights: Reals, shares: Reals, entity_starts: Ints, hyperedges: Ints, count: int
) -> Ints:
    entities = len(shares)
    cluster_of, sizes, following = np.arange(entities), np.ones(entities, np.int64), np.arange(entities)
    sums, near = np.zeros(entities), np.empty(entities, np.int64)
    held, held_shares, own = np.zeros(len(weights)), np.zeros(len(weights)), np.empty(len(weights), np.int64)
    pairs, merged = np.empty((count, 2), np.int64), 0
    # An entry is (-affinity, size, cluster, its neighbour, the neighbour's size). A size shows whether a cluster has
    # changed since, and among equals the smallest merge first, so that a star does not become one clump.
    heap = [(-np.inf, 1, entity, entity, 0) for entity in range(entities)]
    while heap and merged < count:
        _, size, cluster, other, other_size = heapq.heappop(heap)
        if sizes[cluster] != size:
            continue
        if other_size and sizes[other] == other_size:
            pairs[merged, 0], pairs[merged, 1] = cluster, other
            merged += 1
            if other_size > size:
                cluster, other = other, cluster
            member = other
            for _ in range(sizes[other]):
                cluster_of[member], member = cluster, following[member]
            following[cluster], following[other] = following[other], following[cluster]  # joins the two rings
            sizes[cluster], sizes[other] = size + other_size, 0

        touched, member = 0, cluster
        for _ in range(sizes[cluster]):
            for hyperedge in hyperedges[entity_starts[member] : entity_starts[member + 1]]:
                if held[hyperedge] == 0:
                    own[touched] = hyperedge
                    touched += 1
                held[hyperedge] += weights[hyperedge]
                held_shares[hyperedge] += weights[hyperedge] * shares[member]
            member = following[member]
        found = 0
        for hyperedge in own[:touched]:
            for member in members[starts[hyperedge] : starts[hyperedge + 1]]:
                other = cluster_of[member]
                if sums[other] == 0:
                    near[found] = other
                    found += 1
                sums[other] += held_shares[hyperedge] + held[hyperedge] * shares[member]
            held[hyperedge] = held_shares[hyperedge] = 0
        best, nearest = np.float32(0), cluster
        for other in near[:found]:
            affinity = np.float32(sums[other] / (sizes[other] * sizes[cluster]))  # rounded, so that equals tie
            sums[other] = 0
            if other != cluster and (affinity > best or (affinity == best and sizes[other] < sizes[nearest])):
                best, nearest = affinity, other
        if nearest != cluster:
            heapq.heappush(heap, (-np.float64(best), sizes[cluster], cluster, nearest, sizes[nearest]))
    return pairs[:merged]
