"""Shortlists in the form that the networks read."""

from __future__ import annotations

from collections.abc import Collection, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from taxokg.arrays import Bools, Floats, Ints
from taxokg.reranker import tally
from taxokg.reranker.index import Index
from taxokg.reranker.links import DOWN, UP
from taxokg.reranker.shortlist import (
    ANSWER_COSINE,
    ANSWER_LEANING,
    FEATURES,
    LEAST_SUPPORT,
    OWN_COSINE,
    OWN_LEANING,
    SUPPORT,
    TIMES_ANSWERED,
    Shortlists,
)
from taxokg.scorer import Scorer

BY_SIGNALS, BY_EMBEDDING = 96, 32  # the places on a shortlist that each fills
SITUATIONS = 12 + 2 * tally.WAYS
OPINIONS = 2
_CELLS_AT_ONCE, _MOST_QUESTIONS = 2**22, 256

# Sums and counts span many powers of ten, so they are read on a log scale from these sizes up.
_KNEES = torch.tensor([1.0 if family == "counts" else 0.002 for _, family in FEATURES])
_IS_COSINE = torch.tensor([family in ("likeness", "profiles", "wording") for _, family in FEATURES])


class Sheets(NamedTuple):
    """One row a question."""

    candidates: Tensor  # -1 where a place is empty
    features: Tensor  # question x place x FEATURES
    priors: Tensor  # question x place: what a candidate scores before anything is learned
    opinions: Tensor  # question x place x OPINIONS, of the embedding model
    situations: Tensor  # question x SITUATIONS: what is known of the question itself
    relations: Tensor  # directed

    def take(self, rows: Tensor | slice) -> Sheets:
        return Sheets(*(values[rows] for values in self))

    def at(self, places: Tensor) -> Sheets:
        """With only some places of each shortlist."""
        rows = torch.arange(len(places))[:, None]
        candidates, features, priors, opinions = (values[rows, places] for values in self[:4])
        return Sheets(candidates, features, priors, opinions, self.situations, self.relations)

    @classmethod
    def joined(cls, parts: Sequence[Sheets]) -> Sheets:
        return cls(*map(torch.cat, zip(*parts, strict=True)))


class Batch(NamedTuple):
    """Questions in one direction, with the same candidates."""

    given: Ints
    relations: Ints  # directed
    allowed: Bools  # for each entity


def chunks(rows: Ints, entities: int) -> Iterator[Ints]:
    size = min(max(_CELLS_AT_ONCE // entities, 2), _MOST_QUESTIONS)
    return (rows[start : start + size] for start in range(0, len(rows), size))


def embedded(embedding: Scorer, index: Index, batch: Batch) -> Floats:
    """Every entity's log probability under the embedding model, among the allowed candidates that are not known."""
    inverse, everyone = bool(batch.relations[0] % 2), np.arange(len(batch.allowed))
    scores = embedding.score_candidates(batch.given, batch.relations // 2, inverse, everyone)
    return scores - _open(scores, index, batch).logsumexp(1, keepdim=True).nan_to_num(neginf=0).numpy()


def best_of(chances: Floats, index: Index, batch: Batch) -> Ints:
    """The embedding model's part of each shortlist."""
    best, places = _open(chances, index, batch).topk(min(BY_EMBEDDING, len(batch.allowed)))
    return np.pad(
        places.masked_fill(best.isinf(), -1).numpy(), ((0, 0), (0, BY_EMBEDDING - places.shape[1])), constant_values=-1
    )


def _open(scores: Floats, index: Index, batch: Batch) -> Tensor:
    kept = np.where(batch.allowed, scores, np.float32(-np.inf))
    kept[index.tables.links.answers(batch.given, batch.relations)] = -np.inf
    return torch.from_numpy(kept)


def sheets_of(index: Index, batch: Batch, found: Shortlists, chances: Floats | None) -> Sheets:
    raw, candidates = torch.from_numpy(found.features), torch.from_numpy(found.candidates)
    is_new = (raw[..., TIMES_ANSWERED] == 0) & torch.from_numpy(batch.relations == UP)[:, None]
    priors = _priors(raw) + is_new * float(np.log(index.discount(batch.allowed)))
    opinions = raw.new_zeros(*priors.shape, OPINIONS)
    if chances is not None:
        own = torch.from_numpy(chances).gather(1, candidates.clamp(min=0)).clamp(-30, 0)
        opinions = torch.stack([own + 4, 8 * (own / 4).exp() - 3], -1)
    situations = torch.from_numpy(_situations(index, batch.given, batch.relations, found.nearest))
    return Sheets(candidates, _scaled(raw), priors, opinions, situations, torch.tensor(batch.relations))


def without(sheets: Sheets, families: Collection[str]) -> Sheets:
    """The sheets as if the signals of some families had found nothing."""
    gone = torch.tensor([family in families for _, family in FEATURES])
    before = sheets.features.float()
    before = torch.where(_IS_COSINE, before / 3, (3 * before).expm1() * _KNEES)
    after, finders = before * ~gone, slice(1, 1 + tally.FINDERS)
    after[..., 0] -= (before - after)[..., finders] @ torch.from_numpy(SUPPORT)
    opinions = sheets.opinions.clamp(max=0) if "embedding" in families else sheets.opinions
    priors = sheets.priors + _priors(after) - _priors(before)
    return sheets._replace(features=_scaled(after), priors=priors, opinions=opinions)


def _priors(raw: Tensor) -> Tensor:
    leaning = OWN_LEANING * raw[..., OWN_COSINE] + ANSWER_LEANING * raw[..., ANSWER_COSINE]
    return raw[..., 0].clamp(min=LEAST_SUPPORT).log() + leaning


def _scaled(raw: Tensor) -> Tensor:
    return torch.where(_IS_COSINE, 3 * raw, (raw.clamp(min=0) / _KNEES).add_(1).log_().div_(3))


def _situations(index: Index, given: Ints, relations: Ints, nearest: Floats) -> Floats:
    links, edges = index.tables.links, index.kb.relation_counts[relations // 2]
    askers = np.maximum(np.diff(links.relation_starts), 1)
    answers, parents, children = (links.sizes(given, each) for each in np.broadcast_arrays(relations, UP, DOWN))
    degrees = index.kb.degrees[given]
    counts = [degrees, answers, parents, children, edges, edges / askers[relations], edges / askers[relations ^ 1]]
    flags = [relations == UP, relations == DOWN, relations % 2, degrees == 0, answers == 0]
    return np.column_stack([*(np.log1p(counts) / 2), *flags, 2 * np.minimum(nearest, 1.5)]).astype(np.float32) - 0.5
