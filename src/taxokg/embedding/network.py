"""A learned model: inputs, graph layers and a decoder."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from taxokg.arrays import Floats, Ints
from taxokg.config import Config
from taxokg.embedding.decoders import DECODERS
from taxokg.embedding.dense import perceptron, shift_output
from taxokg.embedding.graph import NO_VEIL, Graph, Veil
from taxokg.embedding.inputs import IdInputs, PhraseInputs, TokenInputs
from taxokg.embedding.layers import LAYERS
from taxokg.embedding.phrases import Bags
from taxokg.embedding.training.distributed import ALONE, Team
from taxokg.kb.graph import KnowledgeBase
from taxokg.scorer import Scorer
from taxokg.text.embeddings import TextEmbeddings

SHARDED = "entity_table.weight"  # the end of the name of the weights that workers share out
_ENCODED_AT_ONCE = 2**15


class Resident(NamedTuple):
    """What a view keeps on the network's device."""

    entity_rows: Tensor  # the first of each bag
    relation_rows: Tensor
    phrases: tuple[Tensor, Tensor] | None


class View(NamedTuple):
    """A knowledge base as a network reads it."""

    kb: KnowledgeBase
    entities: Bags
    relations: Bags
    graph: Graph | None
    text_embeddings: TextEmbeddings | None
    resident: Resident


class Network(nn.Module):
    def __init__(
        self,
        config: Config,
        kb: KnowledgeBase,
        vocabulary: tuple[str, ...],
        text_embeddings: TextEmbeddings | None = None,
        team: Team = ALONE,
    ) -> None:
        super().__init__()
        self.config, self.vocabulary, self.text_embeddings = config, vocabulary, text_embeddings
        decoded_width = config.dim * (2 if config.reciprocal else 1)
        input_width = config.dim if config.layers else decoded_width
        self.inputs = (
            TokenInputs(config, vocabulary, input_width)
            if config.encoder == "tokens"
            else IdInputs(config, kb, input_width, team)
        )
        has_text = text_embeddings is not None and text_embeddings.encoder is not None
        self.phrases = PhraseInputs(config, text_embeddings, input_width) if text_embeddings and has_text else None
        self.layers = nn.ModuleList(LAYERS[config.layer](config, first=depth == 0) for depth in range(config.layers))
        self.relation_output = perceptron(config.dim, decoded_width, 0) if config.layers else nn.Identity()
        self.decoder = DECODERS[config.decoder](config)
        if config.identity_start and (config.layers or config.encoder == "tokens"):
            entity_maker = self.layers[-1] if config.layers else self.inputs.get_submodule("entity_layer")
            relation_maker = self.relation_output if config.layers else self.inputs.get_submodule("relation_layer")
            shift_output(entity_maker, self.decoder.entity_start())
            shift_output(relation_maker, self.decoder.identity().repeat(decoded_width // config.dim))

    def view(self, kb: KnowledgeBase) -> View:
        return self.view_of(kb, *self.inputs.bags(kb), self.text_embeddings and self.text_embeddings.widened(kb))

    def view_of(
        self, kb: KnowledgeBase, entities: Bags, relations: Bags, text_embeddings: TextEmbeddings | None = None
    ) -> View:
        phrases = (
            (self.placed(text_embeddings.entities), self.placed(text_embeddings.relations))
            if text_embeddings and self.phrases
            else None
        )
        resident = Resident(self.placed(entities.firsts), self.placed(relations.firsts), phrases)
        graph = Graph.of(kb, self.config.neighbours) if self.layers else None
        return View(kb, entities, relations, graph, text_embeddings, resident)

    def placed(self, values: np.ndarray | Tensor) -> Tensor:
        """On this network's device."""
        usable = values if isinstance(values, Tensor) else np.require(values, requirements=["C", "W"])
        return torch.as_tensor(usable, device=self.inputs.tables[1].uses.device)

    def widened(self, kb: KnowledgeBase, text_embeddings: TextEmbeddings | None) -> "Network":
        """A copy with room for the further names of `kb`. Their own rows count as untrained."""
        with torch.random.fork_rng(devices=[]):
            wider = Network(self.config, kb, self.vocabulary, text_embeddings)
        old = self.state_dict()
        for name, values in wider.state_dict().items():
            values.zero_()[: len(old[name])] = old[name]
        return wider.eval()

    def count_uses(self, view: View) -> None:
        """Note the table rows that the edges of `view` will train. All others count as unknown."""
        entity_table, relation_table = self.inputs.tables
        entity_table.uses.zero_()
        relation_table.uses.zero_()
        entity_table.count(view.entities, view.kb.degrees)
        relation_table.count(view.relations, view.kb.relation_counts)

    def encode(
        self, view: View, entities: Ints | Tensor, relations: Ints | Tensor, veil: Veil = NO_VEIL
    ) -> tuple[Tensor, Tensor]:
        """The vectors of `entities` and `relations`, from the visible edges within reach of the layers."""
        entities, relations = self.placed(entities), self.placed(relations)
        if self.config.encoder == "ids" and view.graph is None:
            firsts = view.resident.entity_rows[entities], view.resident.relation_rows[relations]
            vectors, links = (table(own) for table, own in zip(self.inputs.tables, firsts, strict=True))
            return self._with_phrases(view, entities, relations, vectors, links)
        return self._encode_bags(view, entities.cpu().numpy(), relations.cpu().numpy(), veil)

    def _encode_bags(self, view: View, entities: Ints, relations: Ints, veil: Veil) -> tuple[Tensor, Tensor]:
        nodes, entity_positions = np.unique(entities, return_inverse=True)
        hops = []
        if view.graph is not None:
            for _ in self.layers:
                nodes, edges = view.graph.around(nodes, veil, self.config.fanout)
                hops.append(edges)
        used = np.zeros(len(view.kb.relations), bool)
        for numbers in (relations, *(edges.relations for edges in hops)):
            used[numbers] = True
        local = np.cumsum(used) - 1
        inputs = self.inputs(view.entities.take(nodes), view.relations.take(np.flatnonzero(used)))
        vectors, first_links = self._with_phrases(view, self.placed(nodes), self.placed(np.flatnonzero(used)), *inputs)
        links = first_links
        for layer, edges in zip(self.layers, reversed(hops), strict=True):
            links = layer.get_submodule("update_relations")(links)
            vectors = layer(vectors, links, edges._replace(relations=local[edges.relations]))
        decoded = links if LAYERS[self.config.layer].feeds_decoder else first_links
        return rows(vectors, entity_positions).float(), self.relation_output(rows(decoded, local[relations])).float()

    def _with_phrases(
        self, view: View, entities: Tensor, relations: Tensor, vectors: Tensor, links: Tensor
    ) -> tuple[Tensor, Tensor]:
        if self.phrases is None or view.resident.phrases is None:
            return vectors, links
        read = self.phrases(view.resident.phrases, entities, relations)
        return vectors + read[0], links + read[1]

    @torch.no_grad()
    def encode_all(self, view: View, entities: Ints, form: Callable[[Tensor], Tensor], most: int = 0) -> Tensor:
        """The `form` of many entities' vectors, a bounded number at a time. Workers give the same `most` entities."""
        out, start = None, 0
        for numbers in np.array_split(entities, max(len(entities), most) // _ENCODED_AT_ONCE + 1):
            vectors = form(self.encode(view, numbers, numbers[:1] * 0)[0])
            out = vectors.new_empty(*vectors.shape[:-2], len(entities), vectors.shape[-1]) if out is None else out
            out[..., start : start + len(numbers), :], start = vectors, start + len(numbers)
        assert out is not None
        return out

    def directed(self, relations: Tensor, inverse: bool) -> tuple[Tensor, bool]:
        """The relation vectors for one direction, and whether the decoder has to invert them itself."""
        return (relations.chunk(2, -1)[inverse], False) if self.config.reciprocal else (relations, inverse)


def rows(vectors: Tensor, numbers: Ints) -> Tensor:
    return vectors.index_select(-2, torch.tensor(numbers, device=vectors.device))


class NetworkScorer(Scorer):
    """A network's scores over one knowledge base, with every name encoded once."""

    @torch.no_grad()
    def __init__(self, network: Network, view: View, earlier: "NetworkScorer | None" = None) -> None:
        """`earlier` is a scorer for the same edges among fewer names, whose entities need no encoding again."""
        self.kb, self.network, self.decoder = view.kb, network.eval(), network.decoder
        kept = min(earlier.entities.shape[-2], len(view.kb.entities) - 1) if earlier else 0
        self.entities: Tensor = network.encode_all(view, np.arange(kept, len(view.kb.entities)), self.decoder.entities)
        if earlier:
            self.entities = torch.from_numpy(np.concatenate([earlier.entities[..., :kept, :], self.entities], -2))
        self.directions = relation_directions(network, view)

    @torch.no_grad()
    def _scores(self, given: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        vectors, invert = self.directions[inverse]
        query = self.decoder.query(rows(self.entities, given), rows(vectors, relations), invert)
        return self.decoder.score(query, self.entities, self.network.placed(candidates)).cpu().numpy()


class ShardScorer(Scorer):
    """Scores for one worker's share of the entities. All the workers must be asked the same questions."""

    @torch.no_grad()
    def __init__(self, network: Network, view: View, team: Team) -> None:
        self.network, self.view, self.team, everyone = network.eval(), view, team, np.arange(len(view.kb.entities))
        self.entities = network.encode_all(view, team.share(everyone), network.decoder.entities, len(everyone))
        self.directions = relation_directions(network, view)

    @torch.no_grad()
    def _scores(self, given: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        decoder, (vectors, invert) = self.network.decoder, self.directions[inverse]
        query = decoder.query(
            self.network.encode_all(self.view, given, decoder.entities), rows(vectors, relations), invert
        )
        return decoder.score(query, self.entities, self.network.placed(candidates // self.team.size)).cpu().numpy()


def relation_directions(network: Network, view: View) -> list[tuple[Tensor, bool]]:
    relations = network.encode(view, np.zeros(1, np.int64), np.arange(len(view.kb.relations)))[1]
    directions = (network.directed(relations, inverse) for inverse in (False, True))
    return [(network.decoder.relations(vectors), invert) for vectors, invert in directions]
