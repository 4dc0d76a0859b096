"""What each step trains on. Batches are drawn on the training device, from PyTorch's random numbers."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from taxokg.arrays import Floats
from taxokg.config import Config
from taxokg.embedding.graph import NO_VEIL, Veil
from taxokg.embedding.training.distributed import ALONE, Team
from taxokg.embedding.training.losses import EXCLUDED
from taxokg.embedding.training.negatives import Answers, InBatchSampler, Negatives, NegativeSampler, drawn_from
from taxokg.embedding.training.process import seed_device
from taxokg.kb.adjacency import expand
from taxokg.kb.graph import IS_A, KnowledgeBase

_HALVINGS = 40


class Part(NamedTuple):
    """A batch's facts or its is-a edges, with the wrong answers for each direction that is asked."""

    edges: Tensor
    weights: Tensor
    negatives: dict[bool, Negatives]
    rivals: Tensor  # another relation for each edge, or none at all
    rival_log_weights: Tensor


class Batch(NamedTuple):
    parts: list[Part]
    veil: Veil

    @property
    def questions(self) -> int:
        return sum(len(part.edges) * len(part.negatives) for part in self.parts)


class Batches:
    def __init__(self, kb: KnowledgeBase, config: Config, team: Team = ALONE, texts: Tensor | None = None) -> None:
        """`texts` has the entities' text embeddings, by which hard negatives are found."""
        self.kb, self.config, self.team = kb, config, team
        self.edges = torch.tensor(kb.edges, device=config.device)
        # A small graph is still cut up, so that most of it stays visible while a batch is hidden.
        self.batches = max(-(-len(kb) // config.batch), min(len(kb), 4) if config.layers and config.hide_batch else 1)
        self.steps_per_epoch = self.batches * (2 if config.alternate else 1)
        self.known = [Answers.of(kb, inverse, config.device) for inverse in (False, True)]
        kinds, everyone = kb.edges[:, 1] == IS_A, np.arange(len(kb.entities))
        self.samplers = {
            (is_a, inverse): InBatchSampler(self.known[inverse], kb, config, texts)
            if config.decoder == "cosine"
            else NegativeSampler(
                self.known[inverse],
                kb.edges[kinds == is_a, 0 if inverse else 2],
                kb.concepts if is_a and not inverse else everyone,
                config,
            )
            for is_a in np.unique(kinds).tolist()
            for inverse in (False, True)
        }
        weights = np.where(kinds, np.float32(config.taxonomy_weight), np.float32(1)) * kb.weights
        self.weights = torch.as_tensor(weights, device=config.device)
        if config.weigh_rare:
            self.weights /= sum(known.spans.diff()[:, 0] for known in self.known) ** 0.5
        self.weights /= self.weights.mean().clamp(min=1e-9)
        self.relations = torch.as_tensor(np.flatnonzero(kb.relation_counts), device=config.device)
        self.drop_chances = drop_chances(kb, config) if config.layers and config.edge_dropout else NO_VEIL.chances
        self._shuffled = -1, self.relations

    def at(self, step: int, stage: int = 0) -> Batch:
        """Seeds the device from the step's number, so that a run can resume without a random state."""
        config = self.config
        epoch, position = divmod(step, self.steps_per_epoch)
        if self._shuffled[0] != epoch:
            seed_device(config, hash((config.seed, epoch)))
            self._shuffled = epoch, torch.randperm(len(self.kb), device=config.device)
        seed = hash((config.seed, stage, step, self.team.rank))
        seed_device(config, seed)
        position, side = divmod(position, 2) if config.alternate else (position, None)
        numbers = self._shuffled[1][
            position * len(self.kb) // self.batches : (position + 1) * len(self.kb) // self.batches
        ]
        numbers = self.team.share(numbers) if len(numbers) >= self.team.size else numbers
        sides = (False, True) if side is None else (bool(side),)
        if len(self.samplers) == len(self.known):  # one kind of edge
            by_kind = {next(iter(self.samplers))[0]: numbers}
        else:
            is_a = self.edges[numbers, 1] == IS_A
            by_kind = {False: numbers[~is_a], True: numbers[is_a]}
        directions = {False: sides, True: sides}
        if config.decoder == "cosine":  # each direction has its own anchors to read, and is-a is asked from the child
            directions = {False: (bool((epoch + position) % 2),), True: (False,)}
        parts = [self._part(chosen, is_a, directions[is_a]) for is_a, chosen in by_kind.items() if len(chosen)]
        return Batch(parts, self._veil(by_kind, seed) if config.layers else NO_VEIL)

    def _part(self, numbers: Tensor, is_a: bool, sides: tuple[bool, ...]) -> Part:
        edges = self.edges.index_select(0, numbers)
        negatives = {side: self.samplers[is_a, side].draw(numbers, edges[:, 2 * side]) for side in sides}
        return Part(edges, self.weights.index_select(0, numbers), negatives, *self._rivals(edges))

    def _rivals(self, edges: Tensor) -> tuple[Tensor, Tensor]:
        """Nothing else in training compares relations with each other, which (head, ?, tail) needs."""
        if not self.config.relation_negative:
            return self.relations[:0], self.weights[:0]
        frequent, uniform = (drawn_from(pool, len(edges)) for pool in (self.edges[:, 1], self.relations))
        rivals = torch.where(
            torch.rand(len(edges), device=edges.device) < self.config.frequent_share, frequent, uniform
        )
        entities, relations = len(self.kb.entities), len(self.kb.relations)
        true = self.known[0].holds((edges[:, 0] * relations + rivals) * entities + edges[:, 2])
        return rivals, torch.where(true, EXCLUDED, float(np.log(self.config.relation_negative)))

    def _veil(self, by_kind: dict[bool, Tensor], seed: int) -> Veil:
        hidden = [NO_VEIL.hidden]
        for is_a, numbers in by_kind.items() if self.config.hide_batch else ():
            # A new term has no parent at all, so a term that is asked about loses all of its own.
            hidden.append(expand(*self.known[0].spans[numbers].cpu().numpy().T)[1] if is_a else numbers.cpu().numpy())
        return Veil(np.concatenate(hidden), self.drop_chances, seed)


def drop_chances(kb: KnowledgeBase, config: Config) -> Floats:
    """Each edge's chance to be in a weighted sample, without replacement, of the share `edge_dropout` of the edges."""
    ends = kb.ends_of(kb.taxonomy)[kb.edges[:, ::2]].sum(axis=1) * (kb.edges[:, 1] != IS_A) * config.taxonomy_sampling
    weights, shares = 1 / (1 + 2 * np.arange(3)), np.bincount(ends, minlength=3) / len(kb)
    low, high = 0.0, 1000.0  # an edge is in if its exponential clock rings before a time between these
    for _ in range(_HALVINGS):
        middle = (low + high) / 2
        low, high = (middle, high) if shares @ -np.expm1(-weights * middle) < config.edge_dropout else (low, middle)
    return -np.expm1(-weights * low).astype(np.float32)[ends]
