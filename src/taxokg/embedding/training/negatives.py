"""Wrong answers to train against."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from taxokg.arrays import Floats, Ints
from taxokg.config import Config
from taxokg.embedding.training.losses import EXCLUDED
from taxokg.kb.adjacency import UP, oriented
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kernels.jit import in_place, kernel

_FEW_ANSWERS = 16
_LOOKALIKES = 10
_GRANDPARENT_SHARE = 0.5


class Answers(NamedTuple):
    """The right answers in one direction. A key is a question's number times `entities`, plus an answer."""

    keys: Tensor  # sorted
    spans: Tensor  # for each edge, the (start, stop) of its question's keys
    entities: int

    @classmethod
    def of(cls, kb: KnowledgeBase, inverse: bool, device: str) -> Answers:
        keys = kb.keys(oriented(kb.edges, inverse))
        order = np.argsort(keys)
        keys = keys[order]
        is_first = np.diff(keys // len(kb.entities), prepend=-1) > 0
        bounds, spans = np.append(np.flatnonzero(is_first), len(kb)), np.empty((len(kb), 2), np.int32)
        for side, values in enumerate((bounds[:-1], bounds[1:])):
            spans[order, side] = np.repeat(values, np.diff(bounds))
        return cls(torch.as_tensor(keys, device=device), torch.as_tensor(spans, device=device), len(kb.entities))

    def holds(self, keys: Tensor) -> Tensor:
        return self.keys[torch.searchsorted(self.keys, keys).clamp_(max=len(self.keys) - 1)] == keys


class NegativeArrays(NamedTuple):
    """`Negatives` for a kernel."""

    drawn: Ints
    log_weights: Floats
    given: Ints
    spans: Ints
    keys: Ints
    entities: int
    use_given: bool


class Negatives(NamedTuple):
    drawn: Tensor  # a row of entities for each group of questions
    log_weights: Tensor  # of each of those
    given: Tensor  # of each question
    spans: Tensor  # of each question, in `answers`
    answers: Answers
    use_given: bool  # as a wrong answer

    def by_question(self) -> Tensor:
        """Each question's log weights, with its right answers excluded: for the given entity, then for its group's."""
        return torch.from_numpy(_weigh_all(self.arrays())) if self.drawn.is_cpu else self.by_question_plainly()

    def by_question_plainly(self) -> Tensor:
        count, given, entities = len(self.given), self.given[:, None], self.answers.entities
        groups = torch.arange(count, device=given.device) // -(-count // len(self.drawn))
        candidates, log_weights = torch.cat([given, self.drawn[groups]], 1), self.log_weights[groups]
        if self.use_given:
            log_weights = log_weights.masked_fill(candidates[:, 1:] == given, EXCLUDED)
        log_weights = torch.nn.functional.pad(log_weights, (1, 0), value=0 if self.use_given else EXCLUDED)
        questions = self.answers.keys[self.spans[:, :1]] // entities
        return log_weights.masked_fill(self.answers.holds(questions * entities + candidates), EXCLUDED)

    def arrays(self) -> NegativeArrays:
        tensors = self.drawn, self.log_weights, self.given, self.spans, self.answers.keys
        drawn, log_weights, given, spans, keys = (each.contiguous().numpy() for each in tensors)
        return NegativeArrays(drawn, log_weights, given, spans, keys, self.answers.entities, self.use_given)


class NegativeSampler:
    """For one kind of edge in one direction: draws from `pool`, partly by how often each entity is in `usual`."""

    def __init__(self, answers: Answers, usual: Ints, pool: Ints, config: Config) -> None:
        self.answers, self.config, self.takes_all = answers, config, len(pool) <= config.negatives
        frequent = int(config.negatives * config.frequent_share)  # at least one draw is uniform
        uniform = config.negatives - frequent
        expected = frequent * np.bincount(usual, minlength=answers.entities) / len(usual) + uniform / len(pool)
        log_weights = np.zeros(len(expected), np.float32) if self.takes_all else -np.log(expected, dtype=np.float32)
        self.log_weights = torch.as_tensor(log_weights, device=config.device)
        sources = (usual, frequent), (pool, uniform)
        self.sources = [(torch.as_tensor(each, device=config.device), size) for each, size in sources if size]

    def draw(self, numbers: Tensor, given: Tensor) -> Negatives:
        """For the edges with these `numbers`."""
        if self.takes_all:
            drawn = self.sources[-1][0][None]
        else:
            groups = -(-len(numbers) // (self.config.sharing or len(numbers)))
            drawn = torch.cat([drawn_from(each, groups * size).view(groups, size) for each, size in self.sources], 1)
        log_weights = self.log_weights.index_select(0, drawn.view(-1)).view(drawn.shape)
        spans = self.answers.spans.index_select(0, numbers)
        return Negatives(drawn, log_weights, given, spans, self.answers, self.config.self_negative)


class InBatchSampler:
    """Negatives as retrieval models take them: the batch's answers, and a hard one for each query.

    A hard negative is an entity whose text is like the anchor's or, for half of the is-a queries, a grandparent.
    """

    def __init__(self, answers: Answers, kb: KnowledgeBase, config: Config, texts: Tensor | None) -> None:
        self.answers, self.kb, self.config, self.texts = answers, kb, config, texts
        self.pool = np.flatnonzero(kb.degrees)  # an entity without edges may be a held-out term's parent
        self.pool_texts = None if texts is None else texts[torch.as_tensor(self.pool)]

    def draw(self, numbers: Tensor, given: Tensor) -> Negatives:
        edges = self.kb.edges[numbers.cpu().numpy()]
        anchors = given.cpu().numpy()
        right = edges[:, 0] + edges[:, 2] - anchors
        coins, picks = torch.rand(2, len(edges), device=given.device).cpu().numpy()
        hard = self._lookalikes(given, picks)
        starts, stops = self.kb.adjacency.spans(right, UP)
        climbs = (edges[:, 1] == IS_A) & (stops > starts) & (coins < _GRANDPARENT_SHARE)
        hard[climbs] = self.kb.adjacency.targets[(starts + (picks * (stops - starts)).astype(np.int64))[climbs]]
        pools = [right, hard, anchors] if self.config.self_negative else [right, hard]
        drawn = torch.as_tensor(np.unique(np.concatenate(pools))[None], device=given.device)
        spans = self.answers.spans.index_select(0, numbers)
        return Negatives(drawn, torch.zeros(drawn.shape, device=given.device), given, spans, self.answers, False)

    def _lookalikes(self, anchors: Tensor, picks: Floats) -> Ints:
        if self.texts is None or self.pool_texts is None:
            return self.pool[(picks * len(self.pool)).astype(np.int64)]
        cosines = self.texts[anchors] @ self.pool_texts.T
        nearest = cosines.topk(min(_LOOKALIKES, len(self.pool))).indices.cpu().numpy()
        return self.pool[nearest[np.arange(len(nearest)), (picks * nearest.shape[1]).astype(np.int64)]]


def drawn_from(values: Tensor, count: int) -> Tensor:
    return values.take(torch.randint(len(values), (count,), device=values.device))


@kernel
def _weigh_all(negatives: NegativeArrays) -> Floats:
    out = np.empty((len(negatives.given), 1 + negatives.drawn.shape[1]), np.float32)
    places = np.empty(negatives.drawn.shape[1], np.int64)
    for question in range(len(out)):
        out[question, 0] = weigh(negatives, question, out[question, 1:], places)
    return out


@in_place
def weigh(negatives: NegativeArrays, question: int, out: Floats, places: Ints) -> float:
    """Fill in a question's log weights, with its right answers excluded. Returns that of the given entity."""
    group = question // -(-len(negatives.given) // len(negatives.drawn))
    row, log_weights, given = negatives.drawn[group], negatives.log_weights[group], negatives.given[question]
    right = negatives.keys[negatives.spans[question, 0] : negatives.spans[question, 1]]
    base = right[0] - right[0] % negatives.entities
    excluded, itself = np.float32(EXCLUDED), given if negatives.use_given else -1
    for j in range(len(row)):
        out[j] = excluded if row[j] == itself else log_weights[j]
    if len(right) <= _FEW_ANSWERS:
        for key in right:
            answer = key - base
            itself = -1 if answer == given else itself
            for j in range(len(row)):
                out[j] = excluded if row[j] == answer else out[j]
        return 0 if itself >= 0 else EXCLUDED
    # Binary searches that go in step, so that none waits for a branch or for its own last load.
    size, own = len(right), 0
    for j in range(len(row)):
        places[j] = 0
    while size > 1:
        step = size // 2
        size -= step
        own += step * (right[own + step] <= base + given)
        for j in range(len(row)):
            places[j] += step * (right[np.uint64(places[j] + step)] <= base + row[j])
    for j in range(len(row)):
        out[j] = excluded if right[np.uint64(places[j])] == base + row[j] else out[j]
    return 0 if itself >= 0 and right[own] != base + given else EXCLUDED
