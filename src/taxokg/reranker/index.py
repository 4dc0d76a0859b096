"""A knowledge base made ready for gathering signals."""

from __future__ import annotations

from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise

import numpy as np
import torch
from scipy.sparse import csr_array

from taxokg.arrays import Bools, Floats, Ints
from taxokg.kb.graph import KnowledgeBase
from taxokg.kernels.threads import in_parallel
from taxokg.reranker import tally
from taxokg.reranker.links import UP
from taxokg.reranker.profiles import LIKE_ANSWERS, aim_probes
from taxokg.reranker.question import Room
from taxokg.reranker.rules import Rules, mine
from taxokg.reranker.shortlist import ANSWER_LEANING, FEATURES, OWN_LEANING, Asked, Shortlists, Tables, fill
from taxokg.reranker.wording import Words
from taxokg.text.embeddings import TextEmbeddings
from taxokg.text.encoder import on_grid, unit

_CONTEXT_WIDTH, _USAGE_WIDTH = 128, 48
_OWN_NAME = 0.3  # an entity is part of its own context, so that a new term has one
_FEWEST_NEW_CONCEPTS = 30
_RIVALS_AN_ENTITY = 8  # the rest of a longer vocabulary is mostly about other things
_WORK_A_QUESTION = 500_000


@dataclass(frozen=True, eq=False)
class Index:
    kb: KnowledgeBase
    text_embeddings: TextEmbeddings
    tables: Tables
    roles: Floats  # for each directed relation, what it links
    rules: dict[int, Rules] = field(default_factory=dict)  # of the directed relations asked so far

    @classmethod
    def of(cls, kb: KnowledgeBase, text_embeddings: TextEmbeddings, words: Words | None = None) -> Index:
        links, entities, directed = kb.adjacency, len(kb.entities), 2 * len(kb.relations)
        sizes, owners = np.diff(links.bounds), links.owners[links.groups]
        degrees = np.bincount(owners, minlength=entities)
        rarities = sizes[links.mirrors] ** -0.5, degrees[links.targets] ** -0.5
        lengths = np.sqrt([np.bincount(owners, rarity, entities) for rarity in rarities]).astype(np.float32)
        # The axes of the phrase vectors come in the order of their variance, so the first ones make a short vector.
        gist = text_embeddings.entities[:, :_CONTEXT_WIDTH]
        neighbours = _matrix(owners, links.targets, links.strengths * rarities[1] ** 0.5, entities, entities)
        context = unit(neighbours @ gist + _OWN_NAME * gist)
        rarity = np.log1p(entities / np.maximum(np.diff(links.relation_starts), 1))[links.relations]
        uses = _matrix(
            links.owners,
            links.relations,
            np.log1p(np.bincount(links.groups, links.strengths)) * rarity,
            entities,
            directed,
        )
        usage = unit(uses @ _relation_codes(text_embeddings.relations))
        askers = unit(uses.T @ np.hstack([gist[:, :_USAGE_WIDTH], context[:, :_USAGE_WIDTH]]))
        roles = unit(np.hstack([askers, askers[np.arange(directed) ^ 1]]))
        views = text_embeddings.entities, context, usage
        spans = np.cumsum([0, *(view.shape[1] for view in views)])
        return cls(
            kb,
            text_embeddings,
            Tables(links, words or Words.of(kb.entities), on_grid(np.hstack(views)), spans, lengths),
            on_grid(roles),
        )

    def widened(self, kb: KnowledgeBase, text_embeddings: TextEmbeddings) -> Index:
        """For the same edges among more names, without reading the edges again."""
        _, words, old, spans, lengths = self.tables
        if len(kb.entities) > len(old):
            words = words.joined(Words.of(kb.entities.take(np.arange(len(old), len(kb.entities)))))
        vectors = np.pad(old, ((0, len(kb.entities) - len(old)), (0, 0)))
        vectors[len(old) :, : spans[1]] = text_embeddings.entities[len(old) :]
        vectors[len(old) :, spans[1] : spans[2]] = on_grid(unit(text_embeddings.entities[len(old) :, :_CONTEXT_WIDTH]))
        lengths = np.pad(lengths, ((0, 0), (0, len(vectors) - len(old))))
        roles = np.pad(self.roles, ((0, 2 * len(kb.relations) - len(self.roles)), (0, 0)))
        tables = Tables(kb.adjacency, words, vectors, spans, lengths)
        return replace(self, kb=kb, text_embeddings=text_embeddings, tables=tables, roles=roles)

    def shortlists(
        self, given: Ints, relations: Ints, allowed: Bools, size: int, named: Ints, citing: bool = False
    ) -> Shortlists:
        """For each question its `named` candidates, then the `size` most promising of those `allowed`."""
        asked, shape = self._asked(given, relations, allowed, named), (len(given), named.shape[1] + size)
        out = Shortlists(
            np.full(shape, -1),
            np.zeros((*shape, len(FEATURES)), np.float32),
            np.zeros((len(given), 2 * tally.WAYS), np.float32),
            np.full((len(given) if citing else 0, shape[1], tally.COUNT, 3), -1),
        )

        def run(start: int, stop: int) -> None:
            room = Room.empty(len(allowed), len(self.tables.links.owners))
            fill(self.tables, asked, start, stop, tally.Tally.empty(len(allowed), citing), room, out)

        in_parallel(run, len(given), len(given) * _WORK_A_QUESTION)
        return out

    @cached_property
    def is_concept(self) -> Bools:
        return np.bincount(self.kb.concepts, minlength=len(self.kb.entities)) > 0

    def discount(self, allowed: Bools) -> float:
        """For a parent that has no child yet. Whatever chance there is of one, all such candidates share it."""
        rivals = min(np.count_nonzero(allowed > self.is_concept), _RIVALS_AN_ENTITY * np.count_nonzero(self.kb.degrees))
        return 1 / (1 + int(rivals) / _FEWEST_NEW_CONCEPTS)

    def _asked(self, given: Ints, relations: Ints, allowed: Bools, named: Ints) -> Asked:
        vectors = torch.from_numpy(self.tables.vectors)
        alike = torch.from_numpy(np.zeros((len(given), tally.WAYS, len(vectors)), np.float32))
        for way, (start, stop) in enumerate(pairwise(self.tables.spans)):
            if self.text_embeddings.encoder or way == tally.USAGE:  # the others are zeros where names mean nothing
                torch.mm(vectors[given, start:stop], vectors[:, start:stop].T, out=alike[:, way])
        distinct, kinds = np.unique(relations, return_inverse=True)
        worded, used = _cosines(self.text_embeddings.relations, distinct // 2), _cosines(self.roles, distinct)
        given, relations = np.array(given), np.array(relations)
        probes = aim_probes(self.tables.links, self.tables.vectors, given, relations, kinds, worded)
        names = vectors[:, : self.tables.spans[1]]
        answers = torch.from_numpy(on_grid(probes[:, LIKE_ANSWERS, : names.shape[1]]))
        leanings = np.ones((len(given), len(vectors)), np.float32)
        if self.text_embeddings.encoder:
            exponents = torch.addmm(alike[:, tally.NAME], answers, names.T, beta=OWN_LEANING, alpha=ANSWER_LEANING)
            leanings = exponents.exp_().numpy()
        # A steeper discount would keep even a concept that the term's own name ends in off the shortlist.
        if (relations == UP).any() and (discount := self.discount(allowed)) < 1:
            leanings[relations == UP] *= np.where(self.is_concept, np.float32(1), np.float32(discount**0.5))
        self._mine([relation for relation in distinct.tolist() if relation not in self.rules])
        rules = [self.rules[relation] for relation in distinct.tolist()]
        starts = np.cumsum([0, *(len(each.chains) for each in rules)])
        joined = Rules(*map(np.concatenate, zip(*rules, strict=True)))
        allowed, named = np.array(allowed), np.array(named, order="C")
        return Asked(
            given, relations, alike.numpy(), probes, leanings, kinds, worded, used, starts, joined, allowed, named
        )

    def _mine(self, relations: list[int]) -> None:
        def run(start: int, stop: int) -> None:
            self.rules.update((relation, mine(self.tables.links, relation)) for relation in relations[start:stop])

        in_parallel(run, len(relations), len(relations) * _WORK_A_QUESTION)


def _matrix(rows: Ints, columns: Ints, values: np.ndarray, *shape: int) -> csr_array:
    return csr_array((values.astype(np.float32), (rows, columns)), shape)


def _cosines(vectors: Floats, rows: Ints) -> Floats:
    cosines = (torch.from_numpy(vectors[rows]) @ torch.from_numpy(vectors).T).numpy()
    cosines[np.arange(len(rows)), rows] = 1  # also for a name with no vector
    return cosines


def _relation_codes(text_embeddings: Floats) -> Floats:
    """A vector for each directed relation: its meaning, and fixed noise that keeps those worded alike apart."""
    noise = unit(np.random.default_rng(0).standard_normal((len(text_embeddings), _USAGE_WIDTH), np.float32))
    gist = unit(text_embeddings[:, :_USAGE_WIDTH])
    noise[:, : gist.shape[1]] += 1.5 * gist
    return np.kron(unit(noise), np.eye(2, dtype=np.float32))
