"""Phrase vectors. These tests download the default text model, once."""

import os
import socket
import sqlite3

import numpy as np
import pytest
from conftest import knowledge_base
from tiny_bert import write_tiny_bert

import taxokg
from taxokg import Config, InputError, Model
from taxokg.embedding.presets import PRESETS
from taxokg.embedding.training.run import configure
from taxokg.text import bert, cache
from taxokg.text.encoder import MULTILINGUAL_MODEL, TextEncoder, on_grid, unit
from taxokg.text.language import other_language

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
    assert encoder.bert
    monkeypatch.setattr(bert, "is_plain_bert", lambda files: False)
    np.testing.assert_allclose(quick, TextEncoder(encoder.archive).vectors(phrases), atol=1e-3)


@pytest.mark.parametrize(
    ("settings", "is_ours"),
    [
        ({"prefix": "bert.", "config": {"architectures": ["BertForMaskedLM"]}}, True),
        ({"sentence_bert_config": {"max_seq_length": 9}}, True),
        ({"sentence_bert_config": {"max_seq_length": None}, "tokenizer_config": {"model_max_length": 12}}, True),
        ({"tokenizer_config": {"do_lower_case": False}}, True),
        ({"tokenizer_config": {"strip_accents": False}}, True),
        ({"tokenizer_config": {"do_lower_case": False}, "sentence_bert_config": {"do_lower_case": True}}, True),
        ({"config_sentence_transformers": {"truncate_dim": 8}}, False),
    ],
    ids=str,
)
def test_a_model_with_other_settings_gives_sentence_transformers_vectors(settings, is_ours, tmp_path):
    from sentence_transformers import SentenceTransformer

    folder, phrases = write_tiny_bert(tmp_path, **settings), ["Otter", "Crème brûlée, a DESSERT", "word " * 300]
    encoder = TextEncoder.fetch(folder)
    assert bool(encoder.bert) == is_ours
    expected = SentenceTransformer(folder, device="cpu").encode(phrases)
    np.testing.assert_allclose(unit(encoder._encode(phrases)), unit(expected), atol=1e-5)


def test_bfloat16_gives_nearly_the_same_vectors(encoder, monkeypatch):
    phrases = ["otter", "sea otter: a marine mammal of the northern Pacific", "crème brûlée"]
    exact = unit(encoder.bert(phrases))
    monkeypatch.setattr(bert, "has_bfloat16", lambda: True)
    monkeypatch.setattr(bert, "_BULK", 1)
    rounded = unit(encoder.bert(phrases))
    assert (exact != rounded).any()
    assert (exact * rounded).sum(1).min() > 0.9995


def test_a_cached_model_needs_no_hub_and_shows_no_bar(encoder, monkeypatch, capfd):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    assert TextEncoder.fetch("all-MiniLM-L6-v2").archive == encoder.archive
    assert (attempts, capfd.readouterr().err) == ([], "")


GERMAN = "Hund, Katze, Pferd, Tier, Vogel, Amsel, Fisch, Lachs, Obst, Apfel, Birne"


@pytest.mark.parametrize(
    ("names", "language"),
    [
        (GERMAN, "de"),
        ("chien, cheval, mammifère, oiseau, merle, poisson, truite, pomme, cerise, légume, vélo, marteau", "fr"),
        ("собака, кошка, лошадь, птица, рыба, яблоко", "ru"),
        ("dog, cat, bird, Schnauzer, Dachshund, pretzel, kindergarten", None),
        ("Quercus robur, Canis lupus, Felis catus, Rosaceae, Arabidopsis thaliana, Mammalia, Turdus merula", None),
        ("musculus biceps brachii, arteria carotis interna, nervus vagus, os frontale, corpus callosum", None),
        ("ibuprofen, naproxen, atorvastatin, metformin, omeprazole, amoxicillin, rituximab, imatinib, losartan", None),
        ("BRCA1, TP53, EGFR, KRAS, PTEN, MTOR, BRAF, Wnt, kinase", None),
    ],
)
def test_only_another_living_language_is_not_english(encoder, names, language):
    assert other_language(names.split(", "), encoder.tokenizer) == language


def test_other_languages_get_the_multilingual_model_unless_one_is_stated(encoder, monkeypatch):
    monkeypatch.setattr(TextEncoder, "fetch", lambda name: encoder)  # the multilingual one takes half a gigabyte
    kb = knowledge_base([(name, "is_a", "Ding") for name in GERMAN.split(", ")])
    assert configure(Config(), kb)[0].text_model == MULTILINGUAL_MODEL
    assert configure(Config(text_model=DEFAULT), kb)[0].text_model == DEFAULT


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


def test_a_small_taxonomy_is_modest_about_what_does_not_belong(encoder):
    kinds = {
        "mammal": "dog cat horse cow otter whale",
        "bird": "eagle sparrow owl duck hen swan",
        "fish": "trout salmon cod shark tuna carp",
        "insect": "ant bee wasp moth beetle fly",
    }
    rows = [(name, "is_a", kind) for kind, names in kinds.items() for name in names.split()]
    model = taxokg.train(knowledge_base(rows + [(kind, "is_a", "animal") for kind in kinds]))
    members = {"pig": "mammal", "penguin": "bird", "parrot": "bird", "herring": "fish", "hornet": "insect"}
    best = [result.answers[0] for result in model.classify(list(members), top=1)]
    assert [answer.id for answer in best] == list(members.values())
    assert min(answer.probability for answer in best) > 0.5
    outsiders = model.classify(["river", "umbrella", "laptop", "democracy", "violin", "banana", "submarine"], top=1)
    assert max(result.answers[0].probability for result in outsiders) < 0.2
