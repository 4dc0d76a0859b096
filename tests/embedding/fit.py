"""How well a model fits the edges that it was trained on, which `evaluate` refuses to say."""

import numpy as np

from taxokg.embedding.scoring import NetworkScorer
from taxokg.evaluation.ranks import Pool, rank
from taxokg.kb.adjacency import oriented


def embedding_scorer(model):
    """Without the reranker, for which a known edge always comes first."""
    return NetworkScorer(model.network, model.network.view(model.kb)) if model.network else model.scorer(model.kb)


def ranks_of(model, edges, inverse, candidates=None):
    kb = model.kb
    pool = Pool(np.arange(len(kb.entities)) if candidates is None else candidates, len(kb.entities))
    nothing = kb.with_edges(edges[:0]).adjacency
    return rank(embedding_scorer(model), oriented(edges, inverse), inverse, pool, nothing, kb.adjacency, 0).ranks
