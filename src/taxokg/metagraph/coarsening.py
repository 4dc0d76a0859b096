"""Choose the clusters, and sample the graph between them (equation 2)."""

import logging
import math
from bisect import bisect_left
from dataclasses import replace

import numpy as np

from taxokg.arrays import Ints
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.metagraph.affinity import Hypergraph
from taxokg.metagraph.linkage import affordable, clusters_after, merges

log = logging.getLogger("taxokg")

_DEEPER_AND_DEEPER = (0.65, 0.4, 0.0)  # late merges cost the most, so they are made only if they are needed
_MEMBERS_IN_A_LABEL = 10


def cluster(kb: KnowledgeBase, ratio: float | None) -> Ints:
    """Each entity's cluster, of floor(n x ratio). Without a ratio: as many as leave about half of the edges."""
    entities, hypergraph = len(kb.entities), affordable(Hypergraph.of(kb))

    def wanted(share: float) -> int:
        return entities - max(math.floor(round(entities * share, 6)), 1)

    def halves(count: int) -> bool:
        return expected_edges(kb, clusters_after(pairs[:count], entities)) <= len(kb) / 2

    for share in _DEEPER_AND_DEEPER if ratio is None else (ratio,):
        pairs = merges(hypergraph, wanted(share))
        if ratio is None and halves(len(pairs)):
            return clusters_after(pairs[: bisect_left(range(len(pairs)), True, key=halves)], entities)
        if len(pairs) < wanted(share):
            break
    if not len(hypergraph.weights):
        log.warning("No two entities share a relation and a neighbour, so there are no hyperedges and none merge.")
    elif len(pairs) < wanted(share):
        left = entities - len(pairs)
        log.warning("Too few hyperedges to merge as far as asked: %d entities form %d clusters.", entities, left)
    return clusters_after(pairs, entities)


def expected_edges(kb: KnowledgeBase, clusters: Ints) -> float:
    sizes, heads, tails = np.bincount(clusters), clusters[kb.edges[:, 0]], clusters[kb.edges[:, 2]]
    return float(((heads != tails) / (sizes[heads] * sizes[tails])).sum())


def super_entities(kb: KnowledgeBase, clusters: Ints) -> KnowledgeBase:
    """A knowledge base with no edges yet, whose entities are the clusters. A label lists a cluster's first members."""
    members: list[list[str]] = [[] for _ in range(clusters.max() + 1)]
    for number, label in zip(clusters.tolist(), kb.entities.labels, strict=True):
        members[number].append(label)
    ids = tuple(map(str, range(len(members))))
    labels = tuple("; ".join(names[:_MEMBERS_IN_A_LABEL]) for names in members) if kb.has_text else ids
    return replace(kb, entities=Vocabulary(ids, labels), edges=kb.edges[:0])


def sample_edges(coarse: KnowledgeBase, clusters: Ints, edges: Ints, rng: np.random.Generator) -> Ints:
    """Edges between clusters, each kept with the chance that a pair of their members has it."""
    mapped = np.stack([clusters[edges[:, 0]], edges[:, 1], clusters[edges[:, 2]]], axis=1)
    mapped = mapped[mapped[:, 0] != mapped[:, 2]]
    _, first, counts = np.unique(coarse.keys(mapped), return_index=True, return_counts=True)
    distinct, sizes = mapped[first], np.bincount(clusters)
    return distinct[rng.random(len(distinct)) < counts / (sizes[distinct[:, 0]] * sizes[distinct[:, 2]])]
