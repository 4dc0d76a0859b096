"""A learned model: an encoder, graph layers and a decoder."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from taxokg.arrays import Ints
from taxokg.config import Config
from taxokg.embedding.decoders import DECODERS
from taxokg.embedding.encoders import Bags, EmbeddingTable, IdEncoder, PhraseEncoder, TableMaker, TokenEncoder
from taxokg.embedding.layers import LAYERS, perceptron, shift_output
from taxokg.embedding.tuned_text import Role, TunedTextEncoder
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.kernels.neighbours import NO_MASK, EdgeMask, neighbourhood
from taxokg.text.embeddings import TextEmbeddings

_ENCODED_AT_ONCE = 2**15


class View(NamedTuple):
    """A knowledge base as a network reads it. Its tensors are on the network's device."""

    kb: KnowledgeBase
    names: Vocabulary  # whose texts the text encoder reads; a metagraph has those of the graph it was made from
    entities: Bags
    relations: Bags
    entity_rows: Tensor  # the first of each bag
    relation_rows: Tensor
    text_embeddings: TextEmbeddings | None
    phrases: tuple[Tensor, Tensor] | None  # the text embeddings of the entities and of the relations


class Network(nn.Module):
    """Every learned model. `vocabulary` has the token encoder's tokens, and `entity_table` makes the id encoder's."""

    def __init__(
        self,
        config: Config,
        kb: KnowledgeBase,
        vocabulary: tuple[str, ...],
        text_embeddings: TextEmbeddings | None = None,
        entity_table: TableMaker = EmbeddingTable,
    ) -> None:
        super().__init__()
        self.config, self.vocabulary, self.text_embeddings = config, vocabulary, text_embeddings
        directions = 2 if config.reciprocal else 1
        decoded_width = config.dim * DECODERS[config.decoder].relation_parts * directions
        input_width = config.dim if config.layers else decoded_width
        self.inputs: TokenEncoder | IdEncoder | TunedTextEncoder
        if config.encoder == "text":
            assert text_embeddings and text_embeddings.encoder and text_embeddings.encoder.bert
            self.inputs = TunedTextEncoder(config, kb, input_width, text_embeddings.encoder.bert)
        elif config.encoder == "tokens":
            self.inputs = TokenEncoder(config, vocabulary, input_width)
        else:
            self.inputs = IdEncoder(config, kb, input_width, entity_table)
        has_text = text_embeddings is not None and text_embeddings.encoder is not None
        self.phrases = PhraseEncoder(config, text_embeddings, input_width) if text_embeddings and has_text else None
        self.layers = nn.ModuleList(LAYERS[config.layer](config, first=depth == 0) for depth in range(config.layers))
        self.relation_output = perceptron(config.dim, decoded_width, 0) if config.layers else nn.Identity()
        self.decoder = DECODERS[config.decoder](config)
        if config.identity_start and (config.layers or config.encoder != "ids") and not config.is_bi_encoder:
            entity_maker, relation_maker = self._last_modules()
            shift_output(entity_maker, self.decoder.entity_start())
            shift_output(relation_maker, self.decoder.identity().repeat(directions))

    def _last_modules(self) -> tuple[nn.Module, nn.Module]:
        """Those that make the entity and the relation vectors that the decoder reads."""
        if self.layers:
            return self.layers[-1], self.relation_output
        relation_inputs = self.phrases if self.phrases and self.config.encoder == "text" else self.inputs
        return self.inputs.get_submodule("entity_layer"), relation_inputs.get_submodule("relation_layer")

    def view(self, kb: KnowledgeBase) -> View:
        text_embeddings = self.text_embeddings and self.text_embeddings.widened(kb)
        return self.view_of(kb, kb.entities, *self.inputs.bags(kb), text_embeddings)

    def view_of(
        self, kb: KnowledgeBase, names: Vocabulary, entities: Bags, relations: Bags, text: TextEmbeddings | None = None
    ) -> View:
        phrases = (self.placed(text.entities), self.placed(text.relations)) if text and self.phrases else None
        firsts = self.placed(entities.firsts), self.placed(relations.firsts)
        return View(kb, names, entities, relations, *firsts, text, phrases)

    def placed(self, values: np.ndarray | Tensor) -> Tensor:
        """On this network's device."""
        usable = values if isinstance(values, Tensor) else np.require(values, requirements=["C", "W"])
        return torch.as_tensor(usable, device=next(self.inputs.parameters()).device)

    def widened(self, kb: KnowledgeBase, text_embeddings: TextEmbeddings | None) -> "Network":
        """A copy with room for the further names of `kb`. Their own rows count as untrained."""
        with torch.random.fork_rng(devices=[]):
            wider = Network(self.config, kb, self.vocabulary, text_embeddings)
        old = self.state_dict()
        for name, values in wider.state_dict().items():
            if len(values) > len(old[name]):
                old[name] = torch.cat([old[name], torch.zeros_like(values[len(old[name]) :])])
        wider.load_state_dict(old)
        if isinstance(wider.inputs, TunedTextEncoder):
            wider.inputs.store(kb.entities)
        return wider.eval()

    def count_uses(self, view: View) -> None:
        """Note the table rows that the edges of `view` will train. All others count as unknown."""
        self.inputs.count_uses(view.kb, view.entities, view.relations)

    def encode(
        self,
        view: View,
        entities: Ints | Tensor,
        relations: Ints | Tensor,
        mask: EdgeMask = NO_MASK,
        roles: Ints | Role = Role.ANCHOR,
    ) -> tuple[Tensor, Tensor]:
        """The vectors of `entities` and `relations`, from the visible edges within reach of the layers."""
        entities, relations = self.placed(entities), self.placed(relations)
        if isinstance(self.inputs, IdEncoder) and not self.layers:  # nothing leaves the device
            vectors = self.inputs.entity_table(view.entity_rows[entities])
            relation_vectors = self.inputs.relation_table(view.relation_rows[relations])
            return self._with_phrases(view, entities, relations, vectors, relation_vectors)
        numbers = entities.cpu().numpy(), relations.cpu().numpy()
        if self.config.is_bi_encoder:
            vectors, relation_vectors = self._first_vectors(view, *numbers, roles)
            # Is-a is the identity, so that its score is a plain product of anchor and candidate.
            return vectors, relation_vectors * (relations != IS_A)[:, None]
        return self._through_layers(view, *numbers, mask, roles)

    def _through_layers(
        self, view: View, entities: Ints, relations: Ints, mask: EdgeMask, roles: Ints | Role
    ) -> tuple[Tensor, Tensor]:
        """Each distinct name is encoded once."""
        nodes, entity_positions = np.unique(entities, return_inverse=True)
        hops = []
        for _ in self.layers:
            nodes, edges = neighbourhood(view.kb, nodes, self.config.neighbours, mask, self.config.fanout)
            hops.append(edges)
        used = np.zeros(len(view.kb.relations), bool)
        for numbers in (relations, *(edges.relations for edges in hops)):
            used[numbers] = True
        local = np.cumsum(used) - 1
        vectors, first_relations = self._first_vectors(view, nodes, np.flatnonzero(used), roles)
        relation_vectors = first_relations
        for layer, edges in zip(self.layers, reversed(hops), strict=True):
            relation_vectors = layer.get_submodule("update_relations")(relation_vectors)
            vectors = layer(vectors, relation_vectors, edges._replace(relations=local[edges.relations]))
        decoded = relation_vectors if LAYERS[self.config.layer].feeds_decoder else first_relations
        return rows(vectors, entity_positions).float(), self.relation_output(rows(decoded, local[relations])).float()

    def _first_vectors(self, view: View, entities: Ints, relations: Ints, roles: Ints | Role) -> tuple[Tensor, Tensor]:
        """The encoder's output."""
        bags = view.entities.take(entities), view.relations.take(relations)
        if isinstance(self.inputs, TunedTextEncoder):
            vectors = self.inputs(*bags, view.names, np.broadcast_to(roles, len(entities)))
        else:
            vectors = self.inputs(*bags)
        return self._with_phrases(view, self.placed(entities), self.placed(relations), *vectors)

    def _with_phrases(
        self, view: View, entities: Tensor, relations: Tensor, vectors: Tensor, relation_vectors: Tensor
    ) -> tuple[Tensor, Tensor]:
        if self.phrases is None or view.phrases is None:
            return vectors, relation_vectors
        added = self.phrases(view.phrases, entities, relations)
        return vectors + added[0], relation_vectors + added[1]

    @torch.no_grad()
    def encode_all(
        self, view: View, entities: Ints, form: Callable[[Tensor], Tensor], role: Role = Role.ANCHOR
    ) -> Tensor:
        """The `form` of many entities' vectors, a bounded number at a time."""
        out, start = None, 0
        for numbers in np.array_split(entities, len(entities) // _ENCODED_AT_ONCE + 1):
            vectors = form(self.encode(view, numbers, numbers[:1] * 0, roles=role)[0])
            out = vectors.new_empty(*vectors.shape[:-2], len(entities), vectors.shape[-1]) if out is None else out
            out[..., start : start + len(numbers), :], start = vectors, start + len(numbers)
        assert out is not None
        return out

    def directed(self, relations: Tensor, inverse: bool) -> tuple[Tensor, bool]:
        """The relation vectors for one direction, and whether the decoder has to invert them itself."""
        return (relations.chunk(2, -1)[inverse], False) if self.config.reciprocal else (relations, inverse)


def rows(vectors: Tensor, numbers: Ints) -> Tensor:
    return vectors.index_select(-2, torch.tensor(numbers, device=vectors.device))
