"""The first vectors of entities and relations: from their tokens (equations 1 and 2), or from an id table."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import polars as pl
import torch
from torch import Tensor, nn
from torch.nn import functional

from taxokg.arrays import Ints
from taxokg.config import Config
from taxokg.embedding.layers import perceptron
from taxokg.kb.adjacency import expand
from taxokg.kb.graph import KnowledgeBase
from taxokg.text.embeddings import TextEmbeddings
from taxokg.text.tokens import MOST_TOKENS, tokenize

UNKNOWN = 0
_IS_A_TEXT = "⊑"  # a token of its own, so that a fact "is a" and the taxonomy can differ
_PHRASES_AT_ONCE = 2048


class Bags(NamedTuple):
    """Names as bags of table rows. Name i has the rows `rows[starts[i]:starts[i + 1]]`, and at least one."""

    starts: Ints
    rows: Ints

    @classmethod
    def of_lengths(cls, lengths: Ints, rows: Ints) -> Bags:
        return cls(np.concatenate([[0], np.cumsum(lengths)]), rows)

    @property
    def firsts(self) -> Ints:
        return self.rows[self.starts[:-1]]

    def take(self, names: Ints) -> Bags:
        starts, stops = self.starts[names], self.starts[names + 1]
        return Bags.of_lengths(stops - starts, self.rows[expand(starts, stops)[1]])

    def pooled(self, groups: Ints) -> Bags:
        """One bag for each group of names, with the rows of all its members."""
        members = self.take(np.argsort(groups, kind="stable"))
        return Bags(members.starts[np.concatenate([[0], np.cumsum(np.bincount(groups))])], members.rows)


def vocabulary_of(kb: KnowledgeBase) -> tuple[str, ...]:
    """The tokens of all labels. Token i has row i + 1."""
    return tuple(tokenize([*kb.entities.labels, *relation_texts(kb)]).explode().unique().sort())


def relation_texts(kb: KnowledgeBase) -> tuple[str, ...]:
    return (_IS_A_TEXT, *kb.relations.labels[1:])


def token_bags(texts: Sequence[str], vocabulary: tuple[str, ...]) -> Bags:
    tokens = tokenize(texts)
    numbers = tokens.explode().cast(pl.Enum(vocabulary), strict=False).to_physical().cast(pl.Int64)
    return Bags.of_lengths(tokens.list.len().cast(pl.Int64).to_numpy(), (numbers + 1).fill_null(UNKNOWN).to_numpy())


def id_bags(names: int, rows: int) -> Bags:
    """Name i has row i + 1. Names that came after the table was made are unknown."""
    own = np.arange(1, names + 1)
    return Bags(np.arange(names + 1), np.where(own < rows, own, UNKNOWN))


class EmbeddingTable(nn.Module):
    """Learned vectors, a row each. Row 0 stands in for what training has not seen."""

    uses: Tensor  # for each row, the number of edges that train it

    def __init__(self, rows: int, width: int, config: Config) -> None:
        super().__init__()
        self.weight = nn.Parameter(self.first_values(rows + 1, width, config))
        self.register_buffer("uses", torch.zeros(rows + 1))
        self.unknown_rate, self.token_dropout = config.unknown_rate, config.token_dropout
        self.sparse = config.optimizer in ("adagrad", "sgd")

    def first_values(self, rows: int, width: int, config: Config, generator: torch.Generator | None = None) -> Tensor:
        # NumPy asks for huge pages, so a row costs no walk through the page tables.
        return torch.from_numpy(np.empty((rows, width), np.float32)).normal_(std=config.init_scale, generator=generator)

    def count(self, *named: tuple[Bags, Ints]) -> None:
        """Set `uses`, from some names' bags and the number of edges of each name."""
        counts = (
            np.bincount(bags.rows, np.repeat(edges, np.diff(bags.starts)), len(self.uses)) for bags, edges in named
        )
        self.uses.copy_(torch.as_tensor(sum(counts)))

    def usable(self, rows: Ints | Tensor) -> Tensor:
        """`rows`, with the untrained ones as unknown. Training hides rare ones too, so that row 0 learns."""
        index = torch.as_tensor(rows, device=self.uses.device)
        uses = self.uses.index_select(0, index)
        chance = torch.rand_like(uses) if self.training else 1
        return torch.where((uses * chance > self.unknown_rate) & (chance >= self.token_dropout), index, UNKNOWN)

    def forward(self, rows: Ints | Tensor) -> Tensor:
        return self.take(self.usable(rows))

    def take(self, rows: Tensor) -> Tensor:
        return functional.embedding(rows, self.weight, sparse=self.sparse)

    @torch.no_grad()
    def copy_rows(self, sources: Ints, rows: Ints) -> None:
        self.weight[torch.as_tensor(rows)] = self.take(torch.as_tensor(sources, device=self.uses.device))


TableMaker = Callable[[int, int, Config], EmbeddingTable]


class IdEncoder(nn.Module):
    """A learned vector for each entity and relation."""

    def __init__(self, config: Config, kb: KnowledgeBase, relation_width: int, entity_table: TableMaker) -> None:
        super().__init__()
        self.entity_table = entity_table(len(kb.entities), config.dim, config)
        self.relation_table = EmbeddingTable(len(kb.relations), relation_width, config)

    def bags(self, kb: KnowledgeBase) -> tuple[Bags, Bags]:
        entity_rows, relation_rows = len(self.entity_table.uses), len(self.relation_table.uses)
        return id_bags(len(kb.entities), entity_rows), id_bags(len(kb.relations), relation_rows)

    def count_uses(self, kb: KnowledgeBase, entities: Bags, relations: Bags) -> None:
        self.entity_table.count((entities, kb.degrees))
        self.relation_table.count((relations, kb.relation_counts))

    def spread(self, entities: Bags) -> None:
        """A bag of several ids is trained in its first row. Copy that row to the others."""
        self.entity_table.copy_rows(np.repeat(entities.firsts, np.diff(entities.starts)), entities.rows)

    def forward(self, entities: Bags, relations: Bags) -> tuple[Tensor, Tensor]:
        return self.entity_table(entities.firsts), self.relation_table(relations.firsts)


class PhraseEncoder(nn.Module):
    """A linear map of the frozen text embeddings, which is added to another encoder's vectors."""

    def __init__(self, config: Config, text_embeddings: TextEmbeddings, relation_width: int) -> None:
        super().__init__()
        self.dropout = nn.Dropout(config.phrase_dropout)
        # The text encoder reads the entities' phrases itself.
        width = text_embeddings.entities.shape[1]
        self.entity_layer = None if config.encoder == "text" else nn.Linear(width, config.dim)
        self.relation_layer = nn.Linear(text_embeddings.relations.shape[1], relation_width)
        for layer in filter(None, (self.entity_layer, self.relation_layer)):
            nn.init.normal_(layer.weight, std=config.phrase_scale)
        if config.is_bi_encoder:  # every relation starts as the identity
            for weights in self.relation_layer.parameters():
                nn.init.zeros_(weights)

    def forward(
        self, phrases: tuple[Tensor, Tensor], entities: Tensor, relations: Tensor
    ) -> tuple[Tensor | float, Tensor]:
        vectors = self._read(self.entity_layer, phrases[0], entities) if self.entity_layer else 0.0
        return vectors, self._read(self.relation_layer, phrases[1], relations)

    def _read(self, layer: nn.Linear, phrases: Tensor, numbers: Tensor) -> Tensor:
        distinct, places = numbers.unique(return_inverse=True)
        return layer(self.dropout(phrases.index_select(0, distinct))).float().index_select(0, places)


class TokenEncoder(nn.Module):
    """A learned vector for each token, composed into one for each name."""

    def __init__(self, config: Config, vocabulary: tuple[str, ...], relation_width: int) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.composition = config.composition
        self.table = EmbeddingTable(len(vocabulary), config.token_dim, config)
        self.reader = (
            _SEQUENCE_MODELS[config.composition](config.token_dim) if config.composition in _SEQUENCE_MODELS else None
        )
        self.entity_layer = perceptron(config.token_dim, config.dim, config.dropout)
        self.relation_layer = perceptron(config.token_dim, relation_width, config.dropout)

    def count_uses(self, kb: KnowledgeBase, entities: Bags, relations: Bags) -> None:
        self.table.count((entities, kb.degrees), (relations, kb.relation_counts))

    def bags(self, kb: KnowledgeBase) -> tuple[Bags, Bags]:
        return token_bags(kb.entities.labels, self.vocabulary), token_bags(relation_texts(kb), self.vocabulary)

    def forward(self, entities: Bags, relations: Bags) -> tuple[Tensor, Tensor]:
        lengths = np.concatenate([np.diff(entities.starts), np.diff(relations.starts)])
        phrases = self.compose(Bags.of_lengths(lengths, np.concatenate([entities.rows, relations.rows])))
        entity_phrases, relation_phrases = phrases.split([len(entities.starts) - 1, len(relations.starts) - 1])
        return self.entity_layer(entity_phrases), self.relation_layer(relation_phrases)

    def compose(self, bags: Bags) -> Tensor:
        weight = self.table.weight
        if self.reader is None:
            starts = torch.as_tensor(bags.starts[:-1], device=weight.device)
            sparse = self.table.sparse and self.composition != "max"  # PyTorch has no sparse gradient for max
            return functional.embedding_bag(
                self.table.usable(bags.rows), weight, starts, mode=self.composition, sparse=sparse
            )
        # Phrases of one length go through together, so none is padded and none depends on its batch.
        lengths = np.minimum(np.diff(bags.starts), MOST_TOKENS)
        order = np.argsort(lengths, kind="stable")
        rows = bags.starts[order, None] + np.arange(lengths.max())
        tokens = self.table(bags.rows[rows[np.arange(lengths.max()) < lengths[order, None]]])
        sizes, counts = np.unique(lengths, return_counts=True)
        phrases = [
            self.reader(block)
            for size, alike in zip(sizes.tolist(), tokens.split((sizes * counts).tolist()), strict=True)
            for block in alike.unflatten(0, (-1, size)).split(_PHRASES_AT_ONCE)
        ]
        return torch.cat(phrases)[np.argsort(order)]


class _Recurrent(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.gru = nn.GRU(width, width, batch_first=True)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.gru(tokens)[1][0]


class _Attentive(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.randn(MOST_TOKENS, width) * 0.02)
        self.layer = nn.TransformerEncoderLayer(width, 4, 2 * width, dropout=0, batch_first=True, norm_first=True)

    def forward(self, tokens: Tensor) -> Tensor:
        return self.layer(tokens + self.positions[: tokens.shape[1]]).mean(1)


_SEQUENCE_MODELS = {"gru": _Recurrent, "transformer": _Attentive}
