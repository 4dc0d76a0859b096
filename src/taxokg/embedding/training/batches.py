"""What each step trains on. Batches are drawn on the training device, from PyTorch's random numbers."""

from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from taxokg.arrays import Floats
from taxokg.config import Config
from taxokg.embedding.training.distributed import SINGLE_PROCESS, ProcessGroup
from taxokg.embedding.training.negatives import InBatchSampler, KnownAnswers, Negatives, NegativeSampler, drawn_from
from taxokg.kb.adjacency import UP
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kernels.negatives import EXCLUDED
from taxokg.kernels.neighbours import NO_MASK, EdgeMask

_HALVINGS = 40


class BatchPart(NamedTuple):
    """A batch's facts or its is-a edges, with the negatives for each direction that is asked."""

    edges: Tensor
    weights: Tensor
    negatives: dict[bool, Negatives]  # by whether the direction is the inverse
    negative_relations: Tensor  # another relation for each edge, or none at all
    relation_log_weights: Tensor  # of those


class TrainingBatch(NamedTuple):
    parts: list[BatchPart]
    mask: EdgeMask

    @property
    def queries(self) -> int:
        return sum(len(part.edges) * len(part.negatives) for part in self.parts)


class Batches:
    """The batch of each step. `texts` has the entities' text embeddings, by which hard negatives are found."""

    def __init__(
        self, kb: KnowledgeBase, config: Config, workers: ProcessGroup = SINGLE_PROCESS, texts: Tensor | None = None
    ) -> None:
        self.kb, self.config, self.workers = kb, config, workers
        self.edges, self.known = torch.tensor(kb.edges, device=config.device), KnownAnswers(kb, config.device)
        # A small graph is still cut up, so that most of it stays visible while a batch is hidden.
        self.batches = max(-(-len(kb) // config.batch), min(len(kb), 4) if config.layers and config.hide_batch else 1)
        self.steps_per_epoch = self.batches * (2 if config.alternate else 1)
        self.kinds = np.unique(kb.edges[:, 1] == IS_A).tolist()
        self.is_in_batch = config.decoder == "cosine"
        sampler = partial(InBatchSampler, texts=texts) if self.is_in_batch else NegativeSampler
        self.samplers = {
            (is_a, inverse): sampler(self.known, is_a, inverse, config)
            for is_a in self.kinds
            for inverse in (False, True)
        }
        self.weights = torch.as_tensor(_edge_weights(kb, config), device=config.device)
        self.relations = torch.as_tensor(np.flatnonzero(kb.relation_counts), device=config.device)
        self.dropout = _edge_dropout(kb, config) if config.layers and config.edge_dropout else NO_MASK
        self._shuffled = -1, self.relations

    def at(self, step: int, stage: int = 0) -> TrainingBatch:
        """Seeds the device from the step's number, so that a run can resume without a random state."""
        config = self.config
        epoch, position = divmod(step, self.steps_per_epoch)
        if self._shuffled[0] != epoch:
            seed_device(config, hash((config.seed, epoch)))
            self._shuffled = epoch, torch.randperm(len(self.kb), device=config.device)
        seed = hash((config.seed, stage, step, self.workers.rank))
        seed_device(config, seed)
        position, side = divmod(position, 2) if config.alternate else (position, None)
        start, stop = (place * len(self.kb) // self.batches for place in (position, position + 1))
        numbers = self._shuffled[1][start:stop]
        numbers = self.workers.share(numbers) if len(numbers) >= self.workers.size else numbers
        if len(self.kinds) == 1:
            by_kind = {self.kinds[0]: numbers}
        else:
            is_a = self.edges[numbers, 1] == IS_A
            by_kind = {False: numbers[~is_a], True: numbers[is_a]}
        directions = dict.fromkeys(by_kind, (False, True) if side is None else (bool(side),))
        if self.is_in_batch:  # each direction has its own anchors to read, and is-a is asked from the child
            directions = {False: (bool((epoch + position) % 2),), True: (False,)}
        parts = [self._part(chosen, is_a, directions[is_a]) for is_a, chosen in by_kind.items() if len(chosen)]
        return TrainingBatch(parts, self._mask(numbers, seed) if config.layers else NO_MASK)

    def _part(self, numbers: Tensor, is_a: bool, directions: tuple[bool, ...]) -> BatchPart:
        edges = self.edges.index_select(0, numbers)
        negatives = {
            inverse: self.samplers[is_a, inverse].draw(numbers, edges[:, 2 * inverse]) for inverse in directions
        }
        return BatchPart(edges, self.weights.index_select(0, numbers), negatives, *self._negative_relations(edges))

    def _negative_relations(self, edges: Tensor) -> tuple[Tensor, Tensor]:
        """Nothing else in training compares relations with each other, which (head, ?, tail) needs."""
        if not self.config.relation_negative:
            return self.relations[:0], self.weights[:0]
        frequent, uniform = (drawn_from(pool, len(edges)) for pool in (self.edges[:, 1], self.relations))
        drawn = torch.where(torch.rand(len(edges), device=edges.device) < self.config.frequent_share, frequent, uniform)
        is_true = self.kb.states(torch.stack([edges[:, 0], drawn, edges[:, 2]], 1).cpu().numpy())
        log_weights = np.where(is_true, EXCLUDED, np.log(self.config.relation_negative)).astype(np.float32)
        return drawn, torch.as_tensor(log_weights, device=edges.device)

    def _mask(self, numbers: Tensor, seed: int) -> EdgeMask:
        if not self.config.hide_batch:
            return self.dropout._replace(seed=seed)
        edges = self.kb.edges[numbers.cpu().numpy()]
        # A new term has no parent at all, so a term that is asked about loses all of its own.
        terms = edges[edges[:, 1] == IS_A, 0]
        owners, parents = self.kb.adjacency.answers(terms, UP)
        to_parents = np.stack([terms[owners], np.full_like(parents, IS_A), parents], axis=1)
        return self.dropout._replace(hidden=self.kb.keys(np.concatenate([edges, to_parents])), seed=seed)


def seed_device(config: Config, seed: int) -> None:
    """Seed the training device alone. `torch.manual_seed` would also seed every other, and takes far longer."""
    torch.default_generator.manual_seed(seed)
    if config.device.startswith("cuda"):
        with torch.cuda.device(config.device):
            torch.cuda.manual_seed(seed)
    elif config.device != "cpu":
        torch.manual_seed(seed)


def _edge_weights(kb: KnowledgeBase, config: Config) -> Floats:
    """Each edge's weight in the loss. Their mean is 1."""
    weights = np.where(kb.edges[:, 1] == IS_A, config.taxonomy_weight * kb.weights, kb.weights)
    if config.weigh_rare:
        heads, relations, tails = kb.edges.T
        weights = weights / np.sqrt(
            kb.adjacency.sizes(heads, 2 * relations) + kb.adjacency.sizes(tails, 2 * relations + 1)
        )
    return (weights / max(weights.mean(), 1e-9)).astype(np.float32)


def _edge_dropout(kb: KnowledgeBase, config: Config) -> EdgeMask:
    """The mask that drops a weighted sample, without replacement, of the share `edge_dropout` of the edges."""
    in_taxonomy = kb.ends_of(kb.taxonomy) & config.taxonomy_sampling
    ends = in_taxonomy[kb.edges[:, ::2]].sum(axis=1) * (kb.edges[:, 1] != IS_A)
    weights, shares = 1 / (1 + 2 * np.arange(3)), np.bincount(ends, minlength=3) / len(kb)
    low, high = 0.0, 1000.0  # an edge is in if its exponential clock rings before a time between these
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if shares @ -np.expm1(-weights * middle) < config.edge_dropout else (low, middle)
    return NO_MASK._replace(drop_chances=-np.expm1(-weights * low).astype(np.float32), in_taxonomy=in_taxonomy)
