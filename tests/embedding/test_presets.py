"""The contract that every preset keeps, with each encoder."""

import numpy as np
import pytest
from conftest import KINDS, SMALL
from fit import embedding_scorer, ranks_of

import taxokg
from taxokg.embedding.decoders import DECODERS, Decoder
from taxokg.embedding.presets import PRESETS
from taxokg.kb.adjacency import oriented
from taxokg.kernels.measures import L1


def quick(name):
    """The papers' rates are meant for tens of thousands of steps."""
    settings = SMALL | {"model": name, "epochs": 80, "batch": 64}
    if "paper" in name:
        settings |= {"optimizer": "adam", "learning_rate": 0.02, "dropout": 0, "init_scale": 0.1}
    return settings


def mean_rank(model, kb):
    return np.mean([ranks_of(model, kb.facts, inverse) for inverse in (False, True)])


@pytest.mark.parametrize("encoder", ["tokens", "ids"])
@pytest.mark.parametrize("name", PRESETS)
def test_contract(name, encoder, toy, tmp_path):
    trained = taxokg.train(toy, tmp_path / "model", encoder=encoder, **quick(name))
    model = taxokg.Model.load(tmp_path / "model")

    chance = len(toy.entities) / 2
    assert mean_rank(model, toy) < chance / 8

    queries = [("never seen", "swims in", "?"), ("?", "never heard of", "river"), ("bird", "?", "tree")]
    results = model.predict(queries, top=3)
    assert results == trained.predict(queries, top=3)
    assert [result.unseen for result in results] == [["never seen"], ["never heard of"], []]
    assert all(len(result.answers) == 3 for result in results)

    scorer, everyone = embedding_scorer(model), np.arange(len(toy.entities))
    edges = np.random.default_rng(0).integers([len(everyone), len(toy.relations), len(everyone)], size=(60, 3))
    edges = np.concatenate([edges, toy.edges])
    for inverse in (False, True):
        anchors, relations, answers = oriented(edges, inverse).T
        among_all = scorer.score_candidates(anchors, relations, inverse, everyone)[np.arange(len(edges)), answers]
        np.testing.assert_allclose(scorer.score_direction(edges, inverse), among_all, rtol=1e-5, atol=1e-6)


@pytest.mark.parametrize(
    "settings",
    [
        *({"composition": name} for name in ("sum", "max", "gru", "transformer")),
        *({"loss": name, "margin": 3} for name in ("self-adversarial", "margin")),
        {"loss": "softplus", "decoder": "distmult"},
        {"operator": "correlate", "aggregation": "max"},
        {"operator": "multiply", "aggregation": "sum", "layers": 2},
        {"optimizer": "radam", "schedule": "one-cycle"},
        {"optimizer": "adagrad", "learning_rate": 0.05},
        {"neighbours": "taxonomy", "polar": False},
        {"neighbours": "facts", "phase_bound": False, "taxonomy_sampling": False},
    ],
    ids=str,
)
def test_hakegcn_learns_with_each_switch(settings, toy):
    assert mean_rank(taxokg.train(toy, epochs=40, **SMALL, **settings), toy) < 3


def test_a_new_decoder_takes_one_class_and_one_preset(monkeypatch, toy):
    """The example in docs/models.md."""

    class ScaleE(Decoder):
        measure = L1

        def query(self, entity, relation, inverse):
            return entity * relation

    monkeypatch.setitem(DECODERS, "scalee", ScaleE)
    monkeypatch.setitem(PRESETS, "scalee", {"decoder": "scalee"})
    model = taxokg.train(toy, epochs=150, **SMALL | {"model": "scalee"})
    for kind, (relation, place) in KINDS.items():
        assert model.predict((f"new {kind}", relation, "?"))[0].answers[0].id == place
