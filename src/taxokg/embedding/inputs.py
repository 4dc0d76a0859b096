"""The first vectors of entities and relations: from their tokens (equations 1 and 2), or from an id table."""

from functools import partial

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from taxokg.arrays import Ints
from taxokg.config import Config
from taxokg.embedding.dense import Dropout, perceptron
from taxokg.embedding.phrases import MOST_TOKENS, UNKNOWN, Bags, id_bags, relation_texts, token_bags
from taxokg.embedding.training.distributed import ALONE, Team
from taxokg.kb.graph import KnowledgeBase
from taxokg.text.embeddings import TextEmbeddings

_PHRASES_AT_ONCE = 2048


class Table(nn.Module):
    """Learned rows, of which each worker of `team` holds its share. Row 0 stands in for what training has not seen."""

    uses: Tensor

    def __init__(self, rows: int, width: int, config: Config, team: Team = ALONE) -> None:
        super().__init__()
        # NumPy asks for huge pages, so a row costs no walk through the page tables.
        values = torch.from_numpy(np.empty((len(team.share(range(rows + 1))), width), np.float32))
        shard_seed = torch.Generator().manual_seed(hash((config.seed, team.rank))) if team.size > 1 else None
        self.weight, self.team = nn.Parameter(values.normal_(std=config.init_scale, generator=shard_seed)), team
        self.register_buffer("uses", torch.zeros(rows + 1))
        self.unknown_rate, self.token_dropout = config.unknown_rate, config.token_dropout
        self.sparse = config.optimizer in ("adagrad", "sgd")

    def count(self, bags: Bags, edges_by_name: Ints) -> None:
        uses = np.bincount(bags.rows, np.repeat(edges_by_name, np.diff(bags.starts)), minlength=len(self.uses))
        self.uses += torch.as_tensor(uses).to(self.uses)

    def usable(self, rows: Ints | Tensor) -> Tensor:
        """`rows`, with the untrained ones as unknown. Training hides rare ones too, so that row 0 learns."""
        index = torch.as_tensor(rows, device=self.uses.device)
        uses = self.uses.index_select(0, index)
        chance = torch.rand_like(uses) if self.training else 1
        return torch.where((uses * chance > self.unknown_rate) & (chance >= self.token_dropout), index, UNKNOWN)

    def forward(self, rows: Ints | Tensor) -> Tensor:
        return self.take(self.usable(rows))

    def take(self, rows: Tensor) -> Tensor:
        look_up = partial(functional.embedding, weight=self.weight, sparse=self.sparse)
        return look_up(rows) if self.team.size == 1 else self.team.fetch(rows, look_up)

    def gather(self) -> None:
        """Leave the team. Its first worker has the whole table afterwards."""
        self.weight, self.team = nn.Parameter(self.team.gathered(self.weight.detach())), ALONE


class IdInputs(nn.Module):
    def __init__(self, config: Config, kb: KnowledgeBase, relation_width: int, team: Team) -> None:
        super().__init__()
        self.entity_table = Table(len(kb.entities), config.dim, config, team)
        self.relation_table = Table(len(kb.relations), relation_width, config)

    @property
    def tables(self) -> tuple[Table, Table]:
        return self.entity_table, self.relation_table

    def bags(self, kb: KnowledgeBase) -> tuple[Bags, Bags]:
        entity_rows, relation_rows = (len(table.uses) for table in self.tables)
        return id_bags(len(kb.entities), entity_rows), id_bags(len(kb.relations), relation_rows)

    @torch.no_grad()
    def spread(self, entities: Bags) -> None:
        """A bag of several ids is trained in its first row. Copy that row to the others."""
        table, firsts = self.entity_table, np.repeat(entities.firsts, np.diff(entities.starts))
        own = entities.rows % table.team.size == table.team.rank
        rows, sources = (torch.as_tensor(each[own], device=table.uses.device) for each in (entities.rows, firsts))
        table.weight[rows // table.team.size] = table.take(sources)

    def forward(self, entities: Bags, relations: Bags) -> tuple[Tensor, Tensor]:
        return self.entity_table(entities.firsts), self.relation_table(relations.firsts)


class PhraseInputs(nn.Module):
    """What pre-trained phrase vectors add to the other inputs."""

    def __init__(self, config: Config, text_embeddings: TextEmbeddings, relation_width: int) -> None:
        super().__init__()
        self.dropout = Dropout(config.phrase_dropout)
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


class TokenInputs(nn.Module):
    def __init__(self, config: Config, vocabulary: tuple[str, ...], relation_width: int) -> None:
        super().__init__()
        self.vocabulary = vocabulary
        self.composition = config.composition
        self.table = Table(len(vocabulary), config.token_dim, config)
        self.reader = _READERS[config.composition](config.token_dim) if config.composition in _READERS else None
        self.entity_layer = perceptron(config.token_dim, config.dim, config.dropout)
        self.relation_layer = perceptron(config.token_dim, relation_width, config.dropout)

    @property
    def tables(self) -> tuple[Table, Table]:
        return self.table, self.table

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


_READERS = {"gru": _Recurrent, "transformer": _Attentive}
