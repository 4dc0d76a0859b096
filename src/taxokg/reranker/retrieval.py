"""Retrieval: each query's shortlist of candidates."""

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Bools, Floats, Ints
from taxokg.kb.adjacency import UP
from taxokg.kernels.jit import kernel
from taxokg.kernels.selection import keep_best
from taxokg.kernels.walks import NONE
from taxokg.reranker.batch import NAME, SHORTLIST, QueryBatch, at, products
from taxokg.reranker.features import FAMILIES, answers
from taxokg.text.encoder import on_grid

_BY_EMBEDDING = 32  # places of a shortlist
_LEAST_SUPPORT = 0.02
# Retrieval leans towards names like the anchor's, and like its related answers', this strongly.
_OWN_LEANING, _ANSWER_LEANING = 3.0, 2.0
# New candidates for each known term: up to the first they count in full, and past the second they are off topic.
_USUAL_NEW_SHARE, _MOST_NEW_SHARE = 0.25, 8


class Shortlists(NamedTuple):
    """The first SHORTLIST places are retrieved, the most supported first. The query's extra candidates follow."""

    candidates: Ints  # NONE where a place is empty
    support: Floats  # the logarithm of what retrieval ranks by
    offsets: Floats  # to add to a candidate's score


def retrieve(batch: QueryBatch) -> Shortlists:
    support, offsets = batch.cached(log_support), _offsets(batch)
    eligible = batch.eligible.copy()
    # Half the offset, as more would keep even a concept that the anchor's label ends in off the shortlist.
    leaning = support + offsets / 2
    by_support = _take_best(leaning, eligible, SHORTLIST - _BY_EMBEDDING)
    second = np.where(batch.has_embedding[:, None], batch.embedding_scores + offsets / 2, leaning)
    candidates = np.hstack([by_support, _take_best(second, eligible, _BY_EMBEDDING)])
    if (extra := batch.queries.extra) is not None:
        is_listed = (extra[:, :, None] == candidates[:, None]).any(-1)
        candidates = np.hstack([candidates, np.where(is_listed, NONE, extra)])
    return Shortlists(candidates, at(support, candidates), offsets[candidates])


def log_support(batch: QueryBatch) -> Floats:
    """The table of a fixed sum of the families' evidence, times the leanings."""
    table = batch.new_table() + _LEAST_SUPPORT
    for family in FAMILIES:
        if family.retrieve:
            family.retrieve(batch, table)
    np.log(table, out=table)
    table += _OWN_LEANING * batch.similarities[:, NAME]
    names, members = batch.index.text.entities, batch.cached(answers.members)
    related = answers.centroids(names, members.entities, members.weights)[:, answers.RELATED]
    if related.any():
        table += _ANSWER_LEANING * products(on_grid(related), names)
    return table


def _offsets(batch: QueryBatch) -> Floats:
    """For each entity. Where far more new parents are offered than a release adds, they share one chance."""
    is_new = batch.kb.degrees == 0
    share = np.count_nonzero(is_new & batch.queries.allowed) / max(int(np.count_nonzero(~is_new)), 1)
    discount = np.log(np.clip(share, _USUAL_NEW_SHARE, _MOST_NEW_SHARE) / _USUAL_NEW_SHARE)
    return np.where(is_new & (batch.relations[0] == UP), -discount, 0).astype(np.float32)


@kernel
def _take_best(table: Floats, eligible: Bools, size: int) -> Ints:
    """Each row's best eligible entities, which are then no longer eligible."""
    best, values = np.full((len(table), size), NONE), np.empty(size, np.float32)
    for row, scores in enumerate(table):
        count, lowest = 0, np.float32(-np.inf)
        for entity, score in enumerate(scores):
            if score > lowest and eligible[row, entity]:
                count = keep_best(best[row], values, count, entity, score)
                lowest = values[-1] if count == size else lowest
        for entity in best[row, :count]:
            eligible[row, entity] = False
    return best
