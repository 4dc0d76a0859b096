"""A learned model: inputs, graph layers and a decoder."""

from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from taxokg.kb.base import KnowledgeBase
from taxokg.kb.names import Bools, Floats, Ints
from taxokg.models.config import Config
from taxokg.models.decoders import DECODERS
from taxokg.models.dense import perceptron, shift_output
from taxokg.models.graph import Graph
from taxokg.models.inputs import IdInputs, PhraseInputs, TokenInputs
from taxokg.models.layers import LAYERS
from taxokg.models.phrases import Bags
from taxokg.models.scorer import Scorer
from taxokg.text.meanings import Meanings


class View(NamedTuple):
    """A knowledge base as a network reads it."""

    kb: KnowledgeBase
    entities: Bags
    relations: Bags
    graph: Graph | None
    meanings: Meanings | None = None


class Network(nn.Module):
    def __init__(
        self, config: Config, kb: KnowledgeBase, vocabulary: tuple[str, ...], meanings: Meanings | None = None
    ) -> None:
        super().__init__()
        self.config, self.vocabulary, self.meanings = config, vocabulary, meanings
        decoded_width = config.dim * (2 if config.reciprocal else 1)
        input_width = config.dim if config.layers else decoded_width
        self.inputs = (
            TokenInputs(config, vocabulary, input_width)
            if config.encoder == "tokens"
            else IdInputs(config, kb, input_width)
        )
        has_text = meanings is not None and meanings.reader is not None
        self.phrases = PhraseInputs(config, meanings, input_width) if meanings and has_text else None
        self.layers = nn.ModuleList(LAYERS[config.layer](config, first=depth == 0) for depth in range(config.layers))
        self.relation_output = perceptron(config.dim, decoded_width, 0) if config.layers else nn.Identity()
        self.decoder = DECODERS[config.decoder](config)
        if config.identity_start and (config.layers or config.encoder == "tokens"):
            entity_maker = self.layers[-1] if config.layers else self.inputs.get_submodule("entity_layer")
            relation_maker = self.relation_output if config.layers else self.inputs.get_submodule("relation_layer")
            shift_output(entity_maker, self.decoder.entity_start())
            shift_output(relation_maker, self.decoder.identity().repeat(decoded_width // config.dim))

    def view(self, kb: KnowledgeBase) -> View:
        return View(kb, *self.inputs.bags(kb), self.graph(kb), self.meanings and self.meanings.widened(kb))

    def widened(self, kb: KnowledgeBase, meanings: Meanings | None) -> "Network":
        """A copy with room for the further names of `kb`. Their own rows count as untrained."""
        with torch.random.fork_rng(devices=[]):
            wider = Network(self.config, kb, self.vocabulary, meanings)
        old = self.state_dict()
        for name, values in wider.state_dict().items():
            values.zero_()[: len(old[name])] = old[name]
        return wider.eval()

    def graph(self, kb: KnowledgeBase) -> Graph | None:
        return Graph.of(kb, self.config.neighbours) if self.layers else None

    def count_uses(self, view: View) -> None:
        """Note the table rows that the edges of `view` will train. All others count as unknown."""
        entity_table, relation_table = self.inputs.tables
        entity_table.uses.zero_()
        relation_table.uses.zero_()
        entity_table.count(view.entities, view.kb.degrees)
        relation_table.count(view.relations, view.kb.relation_counts)

    def encode(
        self, view: View, entities: Ints, relations: Ints, visible: Bools | None = None
    ) -> tuple[Tensor, Tensor]:
        """The vectors of `entities` and `relations`, from the `visible` edges within reach of the layers."""
        if self.config.encoder == "ids" and view.graph is None:
            return self._first_vectors(view, entities, relations)
        nodes, entity_positions = np.unique(entities, return_inverse=True)
        hops = []
        if view.graph is not None:
            for _ in self.layers:
                nodes, edges = view.graph.around(nodes, np.ones(len(view.kb), bool) if visible is None else visible)
                hops.append(edges)
        used = np.zeros(len(view.kb.relations), bool)
        for numbers in (relations, *(edges.relations for edges in hops)):
            used[numbers] = True
        local = np.cumsum(used) - 1
        vectors, first_links = self._first_vectors(view, nodes, np.flatnonzero(used))
        links = first_links
        for layer, edges in zip(self.layers, reversed(hops), strict=True):
            links = layer.get_submodule("update_relations")(links)
            vectors = layer(vectors, links, edges._replace(relations=local[edges.relations]))
        decoded = links if LAYERS[self.config.layer].feeds_decoder else first_links
        return rows(vectors, entity_positions).float(), self.relation_output(rows(decoded, local[relations])).float()

    def _first_vectors(self, view: View, entities: Ints, relations: Ints) -> tuple[Tensor, Tensor]:
        vectors, links = self.inputs(view.entities.take(entities), view.relations.take(relations))
        if self.phrases is None or view.meanings is None:
            return vectors, links
        read = self.phrases(view.meanings, entities, relations)
        return vectors + read[0], links + read[1]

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
        self.decoder = network.eval().decoder
        kept = min(earlier.entities.shape[-2], len(view.kb.entities) - 1) if earlier else 0
        numbers = np.arange(kept, len(view.kb.entities)), np.arange(len(view.kb.relations))
        entities, relations = network.encode(view, *numbers)
        self.entities: Tensor = self.decoder.entities(entities)
        if earlier:
            self.entities = torch.cat([earlier.entities[..., :kept, :], self.entities], -2)
        directions = (network.directed(relations, inverse) for inverse in (False, True))
        self.directions = [(self.decoder.relations(vectors), invert) for vectors, invert in directions]

    @torch.no_grad()
    def _scores(self, given: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        vectors, invert = self.directions[inverse]
        query = self.decoder.query(rows(self.entities, given), rows(vectors, relations), invert)
        return self.decoder.score(query, self.entities, candidates).cpu().numpy()
