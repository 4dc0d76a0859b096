"""What each step trains on. A step's batch depends only on the seed and the step's number, so a run can resume."""

from typing import NamedTuple

import numpy as np

from taxokg.kb.base import IS_A, KnowledgeBase
from taxokg.kb.names import Bools, Floats, Ints
from taxokg.models.config import Config
from taxokg.training.losses import EXCLUDED
from taxokg.training.negatives import Negatives, NegativeSampler, answer_spans


class Part(NamedTuple):
    """A batch's facts or its is-a edges, with the wrong answers for each direction that is asked."""

    edges: Ints
    weights: Floats
    negatives: dict[bool, Negatives]
    rivals: Ints  # another relation for each edge, or none at all
    rival_log_weights: Floats


class Batch(NamedTuple):
    parts: list[Part]
    visible: Bools | None  # the edges that carry messages

    @property
    def questions(self) -> int:
        return sum(len(part.edges) * len(part.negatives) for part in self.parts)


class Batches:
    def __init__(self, kb: KnowledgeBase, config: Config) -> None:
        self.kb, self.config = kb, config
        self.is_a = kb.edges[:, 1] == IS_A
        # A small graph is still cut up, so that most of it stays visible while a batch is hidden.
        self.batches = max(-(-len(kb) // config.batch), min(len(kb), 4) if config.layers and config.hide_batch else 1)
        self.steps_per_epoch = self.batches * (2 if config.alternate else 1)
        known = [answer_spans(kb, inverse) for inverse in (False, True)]
        everyone = np.arange(len(kb.entities))
        self.samplers = {
            (is_a, inverse): NegativeSampler(
                kb,
                known[inverse],
                edges[:, 0 if inverse else 2],
                kb.concepts if is_a and not inverse else everyone,
                config,
            )
            for is_a, edges in ((False, kb.facts), (True, kb.taxonomy))
            for inverse in (False, True)
        }
        self.weights = np.where(self.is_a, config.taxonomy_weight, 1).astype(np.float32) * kb.weights
        if config.weigh_rare:
            self.weights /= np.sqrt(sum(spans[:, 1] - spans[:, 0] for _, spans in known))
        self.weights /= max(self.weights.mean(), 1e-9)
        self.relations = np.flatnonzero(kb.relation_counts)
        self.drop_weights = np.ones(len(kb))
        if config.taxonomy_sampling:
            ends_in_taxonomy = kb.ends_of(kb.taxonomy)[kb.edges[:, ::2]].sum(axis=1)
            self.drop_weights = np.where(self.is_a, 1, 1 / (1 + 2 * ends_in_taxonomy))
        self._shuffled: tuple[int, Ints] = (-1, everyone)

    def at(self, step: int) -> Batch:
        config = self.config
        epoch, position = divmod(step, self.steps_per_epoch)
        if self._shuffled[0] != epoch:
            self._shuffled = epoch, np.random.default_rng([config.seed, 0, epoch]).permutation(len(self.kb))
        position, side = divmod(position, 2) if config.alternate else (position, None)
        numbers = self._shuffled[1][position :: self.batches]
        rng = np.random.default_rng([config.seed, 1, step])
        parts = []
        for is_a in (False, True):
            chosen = numbers[self.is_a[numbers] == is_a]
            if len(chosen):
                edges = self.kb.edges.take(chosen, 0)
                sides = (False, True) if side is None else (bool(side),)
                negatives = {
                    inverse: self.samplers[is_a, inverse].draw(chosen, edges[:, 2 * inverse].copy(), rng)
                    for inverse in sides
                }
                parts.append(Part(edges, self.weights[chosen], negatives, *self._rivals(edges, rng)))
        return Batch(parts, self._visible(numbers, rng) if config.layers else None)

    def _rivals(self, edges: Ints, rng: np.random.Generator) -> tuple[Ints, Floats]:
        """Nothing else in training compares relations with each other, which (head, ?, tail) needs."""
        if not self.config.relation_negative:
            return edges[:0, 1], self.weights[:0]
        frequent, uniform = (
            pool[rng.integers(len(pool), size=len(edges))] for pool in (self.kb.edges[:, 1], self.relations)
        )
        rivals = np.where(rng.random(len(edges)) < self.config.frequent_share, frequent, uniform)
        true = self.kb.states(np.stack([edges[:, 0], rivals, edges[:, 2]], axis=1))
        return rivals, np.where(true, EXCLUDED, np.log(self.config.relation_negative)).astype(np.float32)

    def _visible(self, batch: Ints, rng: np.random.Generator) -> Bools:
        visible = np.ones(len(self.kb), bool)
        dropped = int(self.config.edge_dropout * len(visible))
        if dropped:
            # The smallest of these keys are a weighted sample without replacement.
            keys = rng.standard_exponential(len(visible)) / self.drop_weights
            visible[np.argpartition(keys, dropped)[:dropped]] = False
        if self.config.hide_batch:
            visible[batch] = False
            # A new term has no parent at all, so a term that is asked about loses all of its own.
            asked = np.zeros(len(self.kb.entities), bool)
            asked[self.kb.edges[batch[self.is_a[batch]], 0]] = True
            visible[self.is_a & asked[self.kb.edges[:, 0]]] = False
        return visible
