"""A learned model: inputs, graph layers and a decoder."""

import copy
from collections.abc import Callable
from functools import cached_property
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from taxokg.arrays import Floats, Ints
from taxokg.config import Config
from taxokg.embedding.decoders import DECODERS, Cosine
from taxokg.embedding.dense import perceptron, shift_output
from taxokg.embedding.graph import NO_VEIL, Graph, Veil
from taxokg.embedding.inputs import IdInputs, PhraseInputs, TokenInputs
from taxokg.embedding.layers import LAYERS
from taxokg.embedding.phrases import Bags
from taxokg.embedding.text_inputs import Role, TextInputs
from taxokg.embedding.training.distributed import ALONE, Team
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.scorer import Scorer
from taxokg.text.embeddings import TextEmbeddings
from taxokg.text.encoder import on_grid, unit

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
    names: Vocabulary  # whose texts the text encoder reads; a metagraph has those of the graph it was made from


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
        directions = 2 if config.reciprocal else 1
        decoded_width = config.dim * DECODERS[config.decoder].relation_parts * directions
        input_width = config.dim if config.layers else decoded_width
        self.inputs: TokenInputs | IdInputs | TextInputs
        if config.encoder == "text":
            assert text_embeddings and text_embeddings.encoder and text_embeddings.encoder.bert
            self.inputs = TextInputs(config, kb, input_width, text_embeddings.encoder.bert)
        elif config.encoder == "tokens":
            self.inputs = TokenInputs(config, vocabulary, input_width)
        else:
            self.inputs = IdInputs(config, kb, input_width, team)
        has_text = text_embeddings is not None and text_embeddings.encoder is not None
        self.phrases = PhraseInputs(config, text_embeddings, input_width) if text_embeddings and has_text else None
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
        return View(kb, entities, relations, graph, text_embeddings, resident, kb.entities)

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
            if len(values) > len(old[name]):
                old[name] = torch.cat([old[name], torch.zeros_like(values[len(old[name]) :])])
        wider.load_state_dict(old)
        return wider.eval()

    def count_uses(self, view: View) -> None:
        """Note the table rows that the edges of `view` will train. All others count as unknown."""
        entity_table, relation_table = self.inputs.tables
        entity_table.uses.zero_()
        relation_table.uses.zero_()
        if self.config.encoder != "text":
            entity_table.count(view.entities, view.kb.degrees)
        relation_table.count(view.relations, view.kb.relation_counts)

    def encode(
        self,
        view: View,
        entities: Ints | Tensor,
        relations: Ints | Tensor,
        veil: Veil = NO_VEIL,
        roles: Ints | Role = Role.ANCHOR,
    ) -> tuple[Tensor, Tensor]:
        """The vectors of `entities` and `relations`, from the visible edges within reach of the layers."""
        entities, relations = self.placed(entities), self.placed(relations)
        if self.config.encoder == "ids" and view.graph is None:
            firsts = view.resident.entity_rows[entities], view.resident.relation_rows[relations]
            vectors, links = (table(own) for table, own in zip(self.inputs.tables, firsts, strict=True))
            return self._with_phrases(view, entities, relations, vectors, links)
        if self.config.encoder == "text" and view.graph is None:
            bags = view.entities.take(entities.cpu().numpy()), view.relations.take(relations.cpu().numpy())
            vectors, links = self._with_phrases(view, entities, relations, *self._inputs(view, *bags, roles))
            # The bi-encoder's is-a is the identity, so that its score is a plain product of anchor and candidate.
            return vectors, links * (relations != IS_A)[:, None] if self.config.is_bi_encoder else links
        return self._encode_bags(view, entities.cpu().numpy(), relations.cpu().numpy(), veil)

    def _inputs(
        self, view: View, entities: Bags, relations: Bags, roles: Ints | Role = Role.ANCHOR
    ) -> tuple[Tensor, Tensor]:
        if not isinstance(self.inputs, TextInputs):
            return self.inputs(entities, relations)
        vectors = self.inputs.entities(view.names, entities.firsts, np.broadcast_to(roles, len(entities.firsts)))
        return vectors, self.inputs.relation_table(relations.firsts)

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
        inputs = self._inputs(view, view.entities.take(nodes), view.relations.take(np.flatnonzero(used)))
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
    def encode_all(
        self, view: View, entities: Ints, form: Callable[[Tensor], Tensor], most: int = 0, role: Role = Role.ANCHOR
    ) -> Tensor:
        """The `form` of many entities' vectors, a bounded number at a time. Workers give the same `most` entities."""
        out, start = None, 0
        for numbers in np.array_split(entities, max(len(entities), most) // _ENCODED_AT_ONCE + 1):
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
