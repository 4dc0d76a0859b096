"""Each formula against a slow one written straight from its paper."""

import math

import numpy as np
import pytest
import torch
from conftest import knowledge_base, random_rows
from torch.nn.functional import logsigmoid, prelu

from taxokg import Config
from taxokg.embedding.counting import Frequency, LtCag
from taxokg.embedding.decoders import DECODERS, to_polar
from taxokg.embedding.encoders import vocabulary_of
from taxokg.embedding.network import Network
from taxokg.embedding.training.losses import LOSSES
from taxokg.kernels.negatives import EXCLUDED
from taxokg.text.tokens import tokenize


def as_complex(vector):
    return torch.complex(*vector.chunk(2))


def correlation(first, second):
    return torch.stack([first @ second.roll(-shift) for shift in range(len(first))])


def hake(config, *vectors):
    if config.polar:
        (hm, hp), (rm, rp), (tm, tp) = ((as_complex(v).abs(), as_complex(v).angle()) for v in vectors)
    else:
        (hm, hp), (rm, rp), (tm, tp) = ((v.chunk(2)[1], v.chunk(2)[0] * math.pi) for v in vectors)
    delta = (hp + rp - tp) / (1 if config.phase_bound else 2)
    return -config.modulus_weight * (hm * rm - tm).norm() - config.phase_weight * delta.sin().abs().sum()


FORMULAS = {
    "transe": lambda c, h, r, t: -(h + r - t).abs().sum(),
    "distmult": lambda c, h, r, t: (h * r * t).sum(),
    "complex": lambda c, h, r, t: (as_complex(h) * as_complex(r) * as_complex(t).conj()).real.sum(),
    "hole": lambda c, h, r, t: r @ correlation(h, t) / len(h) ** 0.5,
    "rotate": lambda c, h, r, t: -(as_complex(h) * (1j * as_complex(r).angle()).exp() - as_complex(t)).abs().sum(),
    "hake": hake,
}


@pytest.mark.parametrize("inverse", [False, True])
@pytest.mark.parametrize(
    ("name", "settings"),
    [(name, {}) for name in FORMULAS]
    + [("hake", {"polar": polar, "phase_bound": bound}) for polar, bound in ((0, 0), (0, 1), (1, 0))],
)
def test_decoders(name, settings, inverse):
    torch.manual_seed(0)
    config = Config(modulus_weight=0.7, phase_weight=1.3, **settings)
    decoder, (heads, relations, tails) = DECODERS[name](config), torch.randn(3, 5, 12)
    anchors, answers = (tails, heads) if inverse else (heads, tails)
    query = decoder.query(decoder.entities(anchors), decoder.relations(relations), inverse)
    scores = decoder.score(query, decoder.entities(answers), torch.arange(5)[:, None])[:, 0]
    expected = [FORMULAS[name](config, *vectors) for vectors in zip(heads, relations, tails, strict=True)]
    torch.testing.assert_close(scores, torch.stack(expected), atol=1e-4, rtol=1e-4)


def test_the_cosine_decoder_starts_as_the_identity_and_then_scales_and_shifts():
    torch.manual_seed(0)
    decoder, (head, tail, stretch, shift) = DECODERS["cosine"](Config(dim=16)), torch.randn(4, 1, 16)
    assert DECODERS.keys() == {*FORMULAS, "cosine"}
    moved = head / head.norm() * (1 + 4 * stretch) + shift
    for relation, expected in ((decoder.identity()[None], head), (torch.cat([stretch, shift], 1), moved)):
        query = decoder.query(decoder.entities(head), relation, False)
        score = decoder.score(query, decoder.entities(tail), torch.zeros(1, 1, dtype=torch.int64))
        torch.testing.assert_close(score[0], 20 * torch.cosine_similarity(expected, tail))


def test_the_polar_mapping_is_safe_at_the_origin():
    vectors = torch.tensor([[0.0, 3, 1e-30, 0, 4, -1e-30]], requires_grad=True)
    modulus, phase = to_polar(vectors)
    torch.testing.assert_close(modulus, torch.tensor([[0.0, 5, 0]]))
    torch.testing.assert_close(phase, torch.tensor([[1, 0.6, 1, 0, 0.8, 0]]))
    (modulus.sum() + phase.sum()).backward()
    assert vectors.grad.isfinite().all()


def dense(layer, vector):
    _, linear, activation = layer
    return prelu((linear.weight @ vector + linear.bias)[None], activation.slope)[0]


OPERATORS = {"subtract": torch.sub, "multiply": torch.mul, "correlate": correlation}


def neighbours(kb, node):
    """(neighbour, relation) over the edges into the node, and over those out of it."""
    return [(h, r) for h, r, t in kb.edges if t == node], [(t, r) for h, r, t in kb.edges if h == node]


def encoded(**settings):
    torch.manual_seed(0)
    kb = knowledge_base([(f"{h} x", f"{r} y y", t) for h, r, t in random_rows(0, 12, 3, 20)] + [("e1 x", "is_a", "e2")])
    network = Network(Config(encoder="tokens", dim=6, token_dim=8, init_scale=1, **settings), kb, vocabulary_of(kb))
    view = network.eval().view(kb)
    network.count_uses(view)
    first = network.inputs(view.entities, view.relations)
    return kb, network, first, network.encode(view, np.arange(len(kb.entities)), np.arange(len(kb.relations)))


@pytest.mark.parametrize("composition", ["mean", "sum", "max", "gru", "transformer"])
def test_equations_1_and_2(composition):
    kb, network, (entities, _), _ = encoded(composition=composition)
    inputs = network.inputs
    compose = {"mean": torch.mean, "sum": torch.sum, "max": torch.amax}.get(composition)
    for label, vector in zip(kb.entities.labels, entities, strict=True):
        tokens = inputs.table.weight[[1 + network.vocabulary.index(token) for token in label.split()]]
        phrase = compose(tokens, 0) if compose else inputs.reader(tokens[None])[0]
        torch.testing.assert_close(vector, dense(inputs.entity_layer, phrase))


@pytest.mark.parametrize("operator", OPERATORS)
@pytest.mark.parametrize("aggregation", ["mean", "sum", "max"])
def test_equations_3_to_6(operator, aggregation):
    kb, network, (nodes, links), (entities, relations) = encoded(layers=2, operator=operator, aggregation=aggregation)
    torch.testing.assert_close(relations, torch.stack([dense(network.relation_output, link) for link in links]))
    for depth, layer in enumerate(network.layers):
        if depth:
            links = [dense(layer.update_relations, link) for link in links]
        updated = []
        for node in range(len(kb.entities)):
            message, sides = torch.zeros(6), neighbours(kb, node)
            for weight, side in zip(layer.directions.weight.chunk(2, 1), sides, strict=True):
                composed = [OPERATORS[operator](nodes[u], links[r]) for u, r in side]
                if aggregation == "max" and composed:
                    composed = [torch.stack(composed).amax(0)]
                message = message + sum(weight @ each for each in composed)
            message = message / (sum(map(len, sides)) if aggregation == "mean" else 1)
            updated.append(dense(layer.update, torch.cat([nodes[node], message])))
        nodes = torch.stack(updated)
    torch.testing.assert_close(entities, nodes, atol=1e-3, rtol=1e-4)


def test_rgcn_has_one_matrix_for_each_relation_and_direction():
    kb, network, (nodes, links), (entities, _) = encoded(layers=1, layer="rgcn", bases=3)
    layer = network.layers[0]
    _, linear, activation = layer.update
    own, *bases = linear.weight.chunk(4, 1)
    for node, vector in enumerate(entities):
        messages = [
            sum(a * basis for a, basis in zip(layer.coefficients(links[r]).chunk(2)[side], bases, strict=True))
            @ nodes[u]
            for side, pairs in enumerate(neighbours(kb, node))
            for u, r in pairs
        ]
        total = own @ nodes[node] + sum(messages) / len(messages) + linear.bias
        torch.testing.assert_close(vector, prelu(total[None], activation.slope)[0])


@pytest.mark.parametrize("operator", OPERATORS)
def test_compgcn(operator):
    kb, network, (nodes, links), (entities, _) = encoded(layers=1, layer="compgcn", operator=operator)
    layer, compose = network.layers[0], OPERATORS[operator]
    own, *directions = layer.directions.weight.chunk(3, 1)
    for node, vector in enumerate(entities):
        sides = zip(directions, neighbours(kb, node), strict=True)
        messages = [weight @ compose(nodes[u], links[r]) for weight, pairs in sides for u, r in pairs]
        total = own @ compose(nodes[node], layer.loop[0]) + sum(messages) / len(messages) + layer.directions.bias
        torch.testing.assert_close(vector, total.tanh())


@pytest.mark.parametrize("name", LOSSES)
def test_losses_leave_out_excluded_answers(name):
    right, wrong, weights = torch.tensor(-1.0), torch.tensor([-3.0, 0.5]), torch.tensor([2.0, 5.0])
    expected = {
        "softmax": -(right.exp() / (right.exp() + weights @ wrong.exp())).log(),
        "self-adversarial": -logsigmoid(2 + right) - (0.5 * wrong).softmax(0) @ logsigmoid(-wrong - 2),
        "margin": torch.tensor((0 + 3.5) / 2),
        "softplus": -logsigmoid(right) - logsigmoid(-wrong).mean(),
    }[name]
    scores = torch.tensor([[-3.0, 99, 0.5]] * 2)
    log_weights = torch.tensor([[math.log(2), EXCLUDED, math.log(5)], [EXCLUDED] * 3])
    some, none = LOSSES[name](right.repeat(2), scores, log_weights, Config(margin=2, temperature=0.5))
    torch.testing.assert_close(some, expected)
    assert none < some


@pytest.mark.parametrize("seed", range(3))
def test_ltcag_and_frequency(seed):
    kb = knowledge_base(random_rows(seed, 8, 2, 60))
    facts, taxonomy = set(map(tuple, kb.facts.tolist())), kb.taxonomy.tolist()

    def jaccard(first, second):
        return len(first & second) / max(len(first | second), 1)

    def ltcag(x, r, y):
        if r == 0:
            outgoing = ({(link, t) for h, link, t in facts if h == node} for node in (x, y))
            incoming = ({(link, h) for h, link, t in facts if t == node} for node in (x, y))
            return (jaccard(*outgoing) + jaccard(*incoming)) / 2
        relatives = [c for c, _, p in taxonomy if p == x], [p for c, _, p in taxonomy if c == x]
        return sum(sum((z, r, y) in facts for z in side) / max(len(side), 1) for side in relatives) / 2

    edges = np.array(list(np.ndindex(8, 3, 8)))
    for inverse in (False, True):
        np.testing.assert_allclose(
            LtCag(kb).score_direction(edges, inverse), [ltcag(*edge) for edge in edges], atol=1e-6
        )
        end = 0 if inverse else 2
        counts = [sum(e[1] == edge[1] and e[end] == edge[end] for e in kb.edges) for edge in edges]
        assert np.floor(Frequency(kb).score_direction(edges, inverse)).tolist() == counts


def test_tokens():
    texts = ["AtLocation", "New_York  City", "C++", "हिन्दी भाषा", "位于", "___", "Ｆull"]  # noqa: RUF001
    expected = [
        ["at", "location"],
        ["new", "york", "city"],
        ["c", "+", "+"],
        ["हिन्दी", "भाषा"],
        ["位", "于"],
        ["_"],
        ["full"],
    ]
    assert tokenize(texts).to_list() == expected
