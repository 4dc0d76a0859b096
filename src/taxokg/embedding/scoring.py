"""A network's scores, for evaluation and for the reranker."""

import copy
from functools import cached_property

import numpy as np
import torch
from torch import Tensor

from taxokg.arrays import Floats, Ints
from taxokg.embedding.decoders import Cosine
from taxokg.embedding.network import Network, View, rows
from taxokg.embedding.tuned_text import Role
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.scorer import Scorer
from taxokg.text.encoder import on_grid, unit


class NetworkScorer(Scorer):
    """A network's scores over one knowledge base, with every name encoded once."""

    @torch.no_grad()
    def __init__(self, network: Network, view: View, earlier: "NetworkScorer | None" = None) -> None:
        """`earlier` is a scorer for the same edges among fewer names, whose entities need no encoding again."""
        self.kb, self.view, self.network, self.decoder = view.kb, view, network.eval(), network.decoder
        self.directions = relation_directions(network, view)
        fresh = self._changed(earlier.kb) if earlier else np.arange(len(self.kb.entities))
        self.anchors: Tensor = self._filled(earlier.anchors if earlier else None, fresh, Role.ANCHOR)
        self.candidates: Tensor = self.anchors
        if network.config.is_bi_encoder:
            self.candidates = self._filled(earlier.candidates if earlier else None, fresh, Role.CANDIDATE)

    def widened(self, kb: KnowledgeBase) -> "NetworkScorer":
        return NetworkScorer(self.network, self.network.view(kb), self)

    @cached_property
    def anchor_vectors(self) -> Floats:
        """Each entity as an anchor, at unit length."""
        return self._unit_vectors(self.anchors)

    @cached_property
    def candidate_vectors(self) -> Floats:
        """Each entity as a candidate, at unit length. Only the bi-encoder's differ from `anchor_vectors`."""
        return self._unit_vectors(self.candidates) if self.network.config.is_bi_encoder else self.anchor_vectors

    def label_vectors(self, entities: Ints) -> Floats:
        """Rows of `anchor_vectors`, as they would be if `entities` had no definitions."""
        return self.with_labels_alone(entities).anchor_vectors[entities]

    def with_labels_alone(self, entities: Ints) -> "NetworkScorer":
        """The scorer that reads these anchors without their definitions. Only the text encoder tells them apart."""
        if self.network.config.encoder != "text":
            return self
        other = copy.copy(self)
        other.anchors = self._filled(self.anchors, entities, Role.LABEL)
        vars(other).pop("anchor_vectors", None)
        return other

    @torch.no_grad()
    def _scores(self, anchors: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        vectors, invert = self.directions[inverse]
        query = self.decoder.query(rows(self.anchors, anchors), rows(vectors, relations), invert)
        if not self.network.config.is_bi_encoder:
            return self.decoder.score(query, self.candidates, self.network.placed(candidates)).cpu().numpy()
        is_a = relations == IS_A
        queries = on_grid(query.cpu().numpy())
        queries[is_a] = (self.candidate_vectors if inverse else self.anchor_vectors)[anchors[is_a]]
        if not (inverse and is_a.any()):
            return _cosines(queries, self.candidate_vectors, candidates)
        # Is-a is learned from the child alone, so the child is the anchor in both directions.
        scores = np.empty((len(queries), candidates.shape[1]), np.float32)
        for chosen, table in ((is_a, self.anchor_vectors), (~is_a, self.candidate_vectors)):
            if chosen.any():
                own = candidates if len(candidates) == 1 else candidates[chosen]
                scores[chosen] = _cosines(queries[chosen], table, own)
        return scores

    def _changed(self, earlier: KnowledgeBase) -> Ints:
        """The entities that `earlier` lacks or, for the text encoder, has another text for."""
        old, names = earlier.entities, self.kb.entities
        new = np.arange(len(old), len(names))
        is_same = names.labels[: len(old)] == old.labels and names.all_details[: len(old)] == old.all_details
        if is_same or self.network.config.encoder != "text":
            return new
        texts = (zip(each.labels, each.all_details, strict=True) for each in (old, names))
        return np.append(np.flatnonzero([before != now for before, now in zip(*texts, strict=False)]), new)

    def _filled(self, earlier: Tensor | None, entities: Ints, role: Role) -> Tensor:
        """The vectors of all entities: `entities` are encoded, and the others are copied from `earlier`."""
        if earlier is not None and not len(entities):
            return earlier
        encoded = self.network.encode_all(self.view, entities, self.decoder.entities, role=role)
        if self.network.config.is_bi_encoder:
            encoded = torch.from_numpy(on_grid(encoded.cpu().numpy())).to(encoded.device)
        if earlier is None:
            return encoded
        # NumPy asks for huge pages, which makes the copy several times quicker.
        vectors = np.empty((*earlier.shape[:-2], len(self.kb.entities), earlier.shape[-1]), np.float32)
        vectors[..., : earlier.shape[-2], :] = earlier.cpu().numpy()
        vectors[..., entities, :] = encoded.cpu().numpy()
        return self.network.placed(vectors)

    def _unit_vectors(self, vectors: Tensor) -> Floats:
        if self.network.config.is_bi_encoder:
            return vectors.cpu().numpy()
        return on_grid(unit(vectors.movedim(-2, 0).flatten(1).cpu().numpy()))


def _cosines(queries: Floats, table: Floats, candidates: Ints) -> Floats:
    """The bi-encoder's scores. Vectors on the grid have exact products, so no score depends on its batch."""
    if len(candidates) > 1:
        return Cosine.scale * np.einsum("qd,qcd->qc", queries, table[candidates])
    is_all = np.array_equal(candidates[0], np.arange(len(table)))
    chosen = table if is_all else table[candidates[0]]
    return (torch.from_numpy(queries) @ torch.from_numpy(chosen).T).mul_(Cosine.scale).numpy()


def relation_directions(network: Network, view: View) -> list[tuple[Tensor, bool]]:
    relations = network.encode(view, np.zeros(1, np.int64), np.arange(len(view.kb.relations)))[1]
    directions = (network.directed(relations, inverse) for inverse in (False, True))
    return [(network.decoder.relations(vectors), invert) for vectors, invert in directions]
