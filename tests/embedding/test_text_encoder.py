"""The tuned text encoder, on a tiny BERT."""

import time
from dataclasses import replace

import numpy as np
import pytest
import torch
from conftest import interrupt_at, knowledge_base, random_rows
from stand_in import stand_in_device
from tiny_bert import write_tiny_bert

from taxokg import Config, Dataset, InputError, KnowledgeBase
from taxokg.embedding.network import Network
from taxokg.embedding.scoring import NetworkScorer
from taxokg.embedding.training.batches import Batches
from taxokg.embedding.training.run import Job, configure, train_network
from taxokg.kb.adjacency import oriented
from taxokg.kb.graph import IS_A
from taxokg.kb.vocabulary import Details, Vocabulary
from taxokg.kernels.negatives import EXCLUDED
from taxokg.text import tuning
from taxokg.text.bert import Bert

QUICK = {"steps": 60, "text_learning_rate": 0.01, "learning_rate": 0.01, "bfloat16": False}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write_tiny_bert(tmp_path_factory.mktemp("bert"))


@pytest.fixture(scope="module")
def kb(toy):
    details = {name: Details(definition=f"one {name[:4]}") for name in toy.entities.ids[::2]}
    return replace(toy, entities=replace(toy.entities, details=details))


def trained(kb, folder, job=None, **settings):
    config, encoder = configure(Config(**{"text_model": folder} | QUICK | settings), kb)
    return train_network(config, encoder, Dataset(kb), kb, KnowledgeBase(), job or Job(time.monotonic()))


def scorer_of(network, kb, earlier=None):
    return NetworkScorer(network, network.view(kb), earlier)


def share_right(network, kb, edges, candidates=None):
    candidates = np.arange(len(kb.entities)) if candidates is None else candidates
    scores = scorer_of(network, kb).score_candidates(edges[:, 0], edges[:, 1], False, candidates)
    scores[edges[:, :1] == candidates] = -np.inf  # a term is never offered as its own answer
    return (candidates[scores.argmax(1)] == edges[:, 2]).mean()


@pytest.fixture(scope="module")
def network(kb, folder):
    return trained(kb, folder).network


@pytest.fixture
def read(monkeypatch):
    """The texts that go through the text model."""
    texts, pieces = [], Bert.pieces
    monkeypatch.setattr(Bert, "pieces", lambda bert, own, most: texts.extend(own) or pieces(bert, own, most))
    return texts


def test_the_default_model_is_a_bi_encoder_only_where_that_can_work(kb, folder):
    def encoder(kb, **settings):
        return configure(Config(**{"text_model": folder} | settings), kb)[0].encoder

    facts = knowledge_base([(f"a {head}", relation, f"a {tail}") for head, relation, tail in random_rows(0)])
    opaque = knowledge_base([(f"Q{n}", "is_a", "Q0") for n in range(1, 20)])
    assert encoder(kb) == encoder(facts, encoder="text") == "text"
    assert encoder(facts) == encoder(opaque) == encoder(kb, text_model="none") == "ids"
    assert encoder(kb, decoder="complex") == encoder(kb, layers=1) == "ids"
    with pytest.raises(InputError, match="needs names that are words"):
        encoder(opaque, encoder="text")


def test_it_learns_is_a_edges_and_facts(network, kb):
    assert share_right(network, kb, kb.taxonomy) > 0.8
    assert share_right(network, kb, kb.facts) > 0.8


def test_steps_follow_the_edges_and_epochs_bound_them(kb, folder):
    assert trained(kb, folder, steps=None).history[-1]["step"] == 21
    assert trained(kb, folder, steps=None, epochs=3).history[-1]["step"] == 6


@pytest.mark.parametrize("model", ["hakegcn", "complex"])
def test_other_models_can_use_it(model, kb, folder):
    network = trained(kb, folder, model=model, encoder="text", dim=32, phrase_scale=0.3).network
    assert share_right(network, kb, kb.taxonomy, kb.concepts) > 0.6  # they train against concepts alone


def test_it_can_be_pretrained_on_a_metagraph(kb, folder):
    network = trained(kb, folder, pretrain="metagraph", pretrain_epochs=2).network
    assert share_right(network, kb, kb.taxonomy) > 0.8


def test_every_way_to_a_score_gives_the_same(network, kb):
    scorer, everyone = scorer_of(network, kb), np.arange(len(kb.entities))
    for inverse in (False, True):
        anchors, relations, answers = oriented(kb.edges, inverse).T
        among_all = scorer.score_candidates(anchors, relations, inverse, everyone)
        assert (scorer.score_direction(kb.edges, inverse) == among_all[np.arange(len(kb)), answers]).all()
        assert (scorer.score_candidates(anchors[:1], relations[:1], inverse, everyone[::2]) == among_all[0, ::2]).all()
        children, _, parents = kb.taxonomy.T
        cosines = (scorer.anchor_vectors[children] * scorer.candidate_vectors[parents]).sum(1)
        assert (scorer.score_direction(kb.taxonomy, inverse) == 20 * cosines).all()
    np.testing.assert_allclose(np.linalg.norm(scorer.anchor_vectors, axis=1), 1, atol=1e-3)


def test_a_stored_network_reads_only_new_and_changed_texts(network, kb, read):
    loaded = Network(network.config, kb, (), network.text_embeddings)
    loaded.load_state_dict(network.state_dict())
    scorer = scorer_of(loaded, kb)
    assert not read
    assert (scorer.anchor_vectors == scorer_of(network, kb).anchor_vectors).all()

    wider = kb.with_names(Vocabulary(("fish", "new"), ("fish", "new bird"), {"fish": Details(definition="swims")}))
    view, changed = loaded.view(wider), [kb.entities.numbers["fish"], len(kb.entities)]
    read.clear()
    widened = NetworkScorer(loaded, view, scorer)
    assert sorted(text.partition(": ")[0] for text in read) == ["fish", "new bird", "type"]
    assert np.flatnonzero((widened.anchor_vectors[:-1] != scorer.anchor_vectors).any(1)).tolist() == changed[:1]
    updated = loaded.widened(wider, view.text_embeddings)
    read.clear()
    assert (scorer_of(updated, wider).anchor_vectors == widened.anchor_vectors).all()
    assert not read


def test_an_anchor_can_be_read_from_its_label_alone(network, kb, toy):
    scorer, chosen = scorer_of(network, kb), np.arange(6)
    bare = scorer.label_vectors(chosen)
    np.testing.assert_allclose(bare, scorer_of(network, toy).anchor_vectors[chosen], atol=1e-3)
    assert (bare == scorer.anchor_vectors[chosen]).all(1).tolist() == [False, True] * 3


def test_a_term_does_not_depend_on_its_batch(network, kb):
    terms = [f"new{'x' * n} fish" for n in range(30)]
    together = scorer_of(network, kb.with_names(Vocabulary.of(terms))).anchor_vectors[-1]
    alone = scorer_of(network, kb.with_names(Vocabulary.of(terms[-1:]))).anchor_vectors[-1]
    np.testing.assert_allclose(alone, together, atol=1e-3)


def test_no_true_answer_is_a_negative(network, kb):
    batches = Batches(kb, network.config, texts=torch.from_numpy(network.text_embeddings.entities))
    for part in (part for step in range(4) for part in batches.at(step).parts):
        ((inverse, negatives),) = part.negatives.items()
        assert not (inverse and part.edges[0, 1] == IS_A)
        for edge, log_weights in zip(part.edges.numpy(), negatives.by_query(), strict=True):
            edges = np.tile(edge, (negatives.drawn.shape[1], 1))
            edges[:, 0 if inverse else 2] = negatives.drawn[0]
            assert (kb.states(edges) == (log_weights[1:] == EXCLUDED).numpy()).all()


def test_an_entity_without_edges_is_no_negative(network, kb):
    part = kb.with_edges(kb.edges[(kb.edges[:, ::2] % 3 > 0).all(1)])
    for texts in (None, torch.from_numpy(network.text_embeddings.entities)):
        parts = Batches(part, network.config, texts=texts).at(0).parts
        assert all(part.degrees[own.drawn[0]].all() for each in parts for own in each.negatives.values())


@pytest.mark.parametrize("bfloat16", [False, True])
def test_a_resumed_run_ends_as_an_unbroken_one(bfloat16, kb, folder, tmp_path, monkeypatch):
    monkeypatch.setattr(tuning, "has_bfloat16", lambda _: True)
    job, settings = Job(time.monotonic(), tmp_path / "checkpoint"), {"steps": 8, "bfloat16": bfloat16}
    with pytest.raises(KeyboardInterrupt):
        trained(kb, folder, replace(job, on_progress=interrupt_at(3)), **settings)
    whole = trained(kb, folder, **settings).network.state_dict()
    for _ in range(2):  # the second time, from the checkpoint that a finished network leaves
        resumed = trained(kb, folder, replace(job, resume=True), **settings).network.state_dict()
        assert all(torch.equal(resumed[name], whole[name]) for name in whole)


def test_it_learns_when_the_frozen_outputs_do_not_fit_in_memory(kb, folder, monkeypatch):
    monkeypatch.setattr(tuning, "MOST_KEPT_BYTES", -1)
    assert share_right(trained(kb, folder).network, kb, kb.taxonomy) > 0.8


def test_it_trains_on_another_device(kb, folder):
    with stand_in_device() as device:
        network = trained(kb, folder, device=device, steps=2).network
    assert np.isfinite(scorer_of(network, kb).anchor_vectors).all()
