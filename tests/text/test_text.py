"""Phrase vectors. These tests download the default text model, once."""

import os
import socket
import sqlite3

import numpy as np
import pytest
from conftest import knowledge_base

import taxokg
from taxokg import InputError, Model
from taxokg.embedding.presets import PRESETS
from taxokg.text import bert, cache
from taxokg.text.encoder import TextEncoder, on_grid, unit

DEFAULT = PRESETS["evidence"]["text_model"]


@pytest.fixture(scope="module")
def encoder():
    try:
        return TextEncoder.fetch(DEFAULT)
    except InputError as error:
        if os.environ.get("CI"):
            raise
        pytest.skip(str(error))


def test_the_quick_path_gives_sentence_transformers_vectors(encoder, monkeypatch):
    phrases = ["otter", "Crème brûlée, a dessert", "位于", "word " * 300]
    quick = encoder.vectors(phrases)
    monkeypatch.setattr(bert, "is_plain_bert", lambda files: False)
    assert isinstance(encoder._encode, bert.Bert)
    np.testing.assert_allclose(quick, TextEncoder(encoder.archive).vectors(phrases), atol=1e-3)


def test_a_saved_model_knows_words_offline_and_doubts_nonsense(encoder, tmp_path, monkeypatch):
    kinds = {
        "fruit": "apple pear plum cherry peach mango banana grape melon lemon fig kiwi",
        "vehicle": "car truck bus van tram bicycle scooter tractor taxi lorry wagon jeep",
        "animal": "dog cat horse cow sheep goat wolf fox deer bear otter rabbit",
    }
    rows = [(name, "is_a", kind) for kind, names in kinds.items() for name in names.split()]
    taxokg.train(knowledge_base(rows), tmp_path / "model", epochs=20, dim=32)
    monkeypatch.setattr(socket, "socket", None)
    model = Model.load(tmp_path / "model")
    best = [result.answers[0] for result in model.classify(["apricot", "minivan", "donkey", "xkqzv wrrpt", "h4x9zq"])]
    assert [answer.id for answer in best[:3]] == list(kinds)
    assert min(answer.probability for answer in best[:3]) > 0.4
    assert max(answer.probability for answer in best[3:]) < 0.15
    assert model.predict(("dog", "is_a", "xkqzv wrrpt"))[0].answers[0].probability < 0.05


def test_a_script_that_the_model_cannot_read_is_compared_by_spelling(encoder):
    whale, shark, apple = encoder.vectors(["蓝鲸", "鲸鲨", "苹蕉"]).astype(np.float32)
    assert encoder.unknown_shares(["蓝鲸", "crème"]).tolist() == [1, 0]
    assert abs(whale @ apple) < 0.2 < whale @ shark < 0.8


def test_phrases_are_encoded_once_and_a_broken_cache_is_passed_over(own_phrase_cache, caplog):
    met = []

    def encode(phrases):
        met.extend(phrases)
        return TextEncoder().vectors(phrases)

    first, second = cache.cached("m", ["a", "bb"], encode), cache.cached("m", ["bb", "c", "a"], encode)
    assert met == ["a", "bb", "c"]
    assert (second[[2, 0]] == first).all()
    with sqlite3.connect(own_phrase_cache / "phrases-1-m.sqlite") as store:
        assert store.execute("SELECT count(*) FROM vectors").fetchone() == (3,)
    (own_phrase_cache / "phrases-1-broken.sqlite").write_text("not a database" * 100)
    assert (cache.cached("broken", ["a", "bb"], encode) == first).all()
    assert "without the cache" in caplog.text


def test_dot_products_on_the_grid_are_exact():
    vectors = on_grid(unit(np.random.default_rng(0).standard_normal((50, 384), np.float32)))
    assert (vectors @ vectors.T == vectors.astype(np.float64) @ vectors.T.astype(np.float64)).all()
