"""Entity vectors from a text model that is tuned on the knowledge base's own edges."""

import hashlib
from enum import IntEnum
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from taxokg.arrays import Ints
from taxokg.config import Config
from taxokg.embedding.encoders import Bags, EmbeddingTable, id_bags
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.text.bert import Bert
from taxokg.text.encoder import as_words
from taxokg.text.tuning import TunedBert


class Role(IntEnum):
    """What an entity is read as. Only the bi-encoder tells candidates from anchors."""

    ANCHOR = 0  # "label: definition"
    CANDIDATE = 1  # "type: label"
    LABEL = 2  # an anchor without its definition


def text_of(names: Vocabulary, number: int, role: int) -> str:
    label, details = as_words(names.labels[number]), names.details.get(names.ids[number])
    if role == Role.CANDIDATE:
        return f"type: {label}"
    if role == Role.LABEL or details is None:
        return label
    return f"{label}: {about}" if (about := details.definition or ", ".join(details.synonyms)) else label


class TunedTextEncoder(nn.Module):
    """After training it stores the vectors of the known entities, so that a saved model encodes only new texts."""

    stored_vectors: Tensor  # (entities, roles, dim)
    stored_digests: Tensor  # (entities, roles), of the texts that those were made from

    def __init__(self, config: Config, kb: KnowledgeBase, relation_width: int, bert: Bert) -> None:
        super().__init__()
        self.config = config
        self.roles = (Role.ANCHOR, Role.CANDIDATE) if config.is_bi_encoder else (Role.ANCHOR,)
        self.text_model = TunedBert(bert, config.tuned_layers, config.text_pieces, config.bfloat16)
        self.entity_layer: nn.Module = nn.Identity()
        if not config.is_bi_encoder or config.dim != bert.width:
            self.entity_layer = nn.Linear(bert.width, config.dim)
            nn.init.normal_(self.entity_layer.weight, std=config.phrase_scale)
            nn.init.zeros_(self.entity_layer.bias)
        self.relation_table = EmbeddingTable(len(kb.relations), relation_width, config)
        self.register_buffer("stored_vectors", torch.empty(0))
        self.register_buffer("stored_digests", torch.empty(0))
        self.register_load_state_dict_pre_hook(_make_room)

    def count_uses(self, kb: KnowledgeBase, entities: Bags, relations: Bags) -> None:
        self.relation_table.count((relations, kb.relation_counts))

    def bags(self, kb: KnowledgeBase) -> tuple[Bags, Bags]:
        """An entity's one row is its number among the names."""
        numbers = np.arange(len(kb.entities) + 1)
        return Bags(numbers, numbers[:-1]), id_bags(len(kb.relations), len(self.relation_table.uses))

    def forward(self, entities: Bags, relations: Bags, names: Vocabulary, roles: Ints) -> tuple[Tensor, Tensor]:
        return self._entities(names, entities.firsts, roles), self.relation_table(relations.firsts)

    def _entities(self, names: Vocabulary, numbers: Ints, roles: Ints) -> Tensor:
        if self.training:
            is_bare = (torch.rand(len(numbers), device=self._device) < self.config.definition_dropout).cpu().numpy()
            roles = np.where(is_bare & (roles == Role.ANCHOR), Role.LABEL, roles)
        texts = _texts(names, numbers, roles)
        if not len(self.stored_digests):
            return self._encoded(texts)
        # The digest tells whether a stored vector serves: the anchor's does for a label that has no definition.
        places = np.minimum(numbers, len(self.stored_digests) - 1), np.where(roles == Role.LABEL, Role.ANCHOR, roles)
        cells = tuple(map(torch.as_tensor, places))
        vectors = self.stored_vectors[cells].float()
        if len(new := np.flatnonzero(self.stored_digests[cells].cpu().numpy() != _digests(texts))):
            vectors[torch.as_tensor(new)] = self._encoded([texts[n] for n in new])
        return vectors

    def begin_training(self, names: Vocabulary) -> None:
        self.stored_vectors, self.stored_digests = (torch.empty(0, device=self._device) for _ in range(2))
        roles = [*self.roles[::-1], Role.LABEL] if self.config.definition_dropout else self.roles[::-1]
        self.text_model.keep(text_of(names, number, role) for role in roles for number in range(len(names)))

    @torch.no_grad()
    def store(self, names: Vocabulary) -> None:
        """Keep the vectors of `names`, and let go of the frozen layers' outputs."""
        numbers, roles = np.repeat(np.arange(len(names)), len(self.roles)), np.tile(self.roles, len(names))
        vectors, texts = self.eval()._entities(names, numbers, roles), _texts(names, numbers, roles)
        self.stored_vectors = vectors.half().view(len(names), len(self.roles), -1)
        self.stored_digests = torch.as_tensor(_digests(texts), device=self._device).view(len(names), -1)
        self.text_model.kept = {}

    def _encoded(self, texts: list[str]) -> Tensor:
        places = {text: place for place, text in enumerate(dict.fromkeys(texts))}
        with torch.autocast("cpu", enabled=False):  # the text model chooses its own precision
            vectors = self.entity_layer(functional.normalize(self.text_model(list(places))))
        vectors = vectors if self.training else vectors.half().float()  # as it would be stored
        return vectors.index_select(0, torch.tensor([places[text] for text in texts], device=self._device))

    @property
    def _device(self) -> torch.device:
        return self.relation_table.uses.device


def _texts(names: Vocabulary, numbers: Ints, roles: Ints) -> list[str]:
    return [text_of(names, number, role) for number, role in zip(numbers.tolist(), roles.tolist(), strict=True)]


def _digests(texts: list[str]) -> Ints:
    return np.frombuffer(bytearray().join(hashlib.blake2b(x.encode(), digest_size=8).digest() for x in texts), "<i8")


def _make_room(inputs: TunedTextEncoder, state: dict[str, Tensor], prefix: str, *_: Any) -> None:
    """Before weights are loaded: give the stored arrays the shapes of those that come."""
    for name in ("stored_vectors", "stored_digests"):
        setattr(inputs, name, torch.empty_like(state[prefix + name], device=inputs._device))
