from types import SimpleNamespace

import numpy as np
import pytest
from bs4 import BeautifulSoup
from conftest import toy_rows, write_rows
from odds import odds_model

import taxokg
from taxokg.evaluation.placing import evaluate_placing, thresholds
from taxokg.kb.vocabulary import Vocabulary


def test_figures_of_a_batch_beside_the_two_searches():
    model = odds_model(
        {("a", "fruit"): 0.9, ("b", "a"): 0.7, ("c", "root"): 0.5, ("c", "nut"): 0.3, ("unscored", "a"): 0.9}
    )
    kb = model.kb.with_names(Vocabulary.of(["a", "b", "c", "unscored"]))
    numbers = kb.entities.numbers
    vectors = np.eye(len(numbers), dtype=np.float32)
    for term, nearest in {"a": "nut", "b": "root", "c": "nut"}.items():
        vectors[numbers[term]] = vectors[numbers[nearest]]
    text = SimpleNamespace(encoder=True, widened=lambda _: SimpleNamespace(entities=vectors))
    right = kb.rows([("a", "is_a", "fruit"), ("b", "is_a", "a"), ("c", "is_a", "nut")])
    figures = evaluate_placing(model.scorer(kb), np.arange(len(model.kb.entities), len(numbers)), right, text)
    assert [figures[name] for name in ("queries", "hits@1", "hits@3", "mean_probability")] == pytest.approx(
        [3, 2 / 3, 1, 0.7]
    )
    searches = [
        figures[name][metric] for name in ("nearest_label", "nearest_sibling") for metric in ("hits@1", "hits@10")
    ]
    assert searches == pytest.approx([1 / 3, 2 / 3, 1 / 3, 1 / 3])


def test_thresholds_are_the_lowest_that_reach_each_precision():
    probabilities = np.repeat([0.955, 0.705, 0.405, 0.105], [10, 10, 10, 10])
    right = np.concatenate([np.arange(10) < count for count in (9, 9, 6, 0)])
    found = [(row["precision"], row["min_probability"], row["coverage"]) for row in thresholds(probabilities, right)]
    assert found == [(0.8, 0.11, 0.75), (0.9, 0.41, 0.5), (0.95, None, 0)]
    assert thresholds(np.full(3, 0.99), np.ones(3, bool))[0]["min_probability"] is None


def test_evaluate_takes_terms_with_parents_named_by_label(run, tmp_path):
    names = {name for row in toy_rows() for name in row[::2]}
    edges = write_rows(tmp_path / "edges.tsv", [(f"X:{head}", link, f"X:{tail}") for head, link, tail in toy_rows()])
    labels = write_rows(tmp_path / "labels.tsv", [("id", "label"), *((f"X:{name}", name) for name in sorted(names))])
    taxokg.train([edges, labels], tmp_path / "model", model="frequency")
    terms = tmp_path / "terms.csv"
    terms.write_text("label,definition,parent\nwren,A small bird.,Bird\ncod,,fish\nsaw,,X:tool\ndrib0,,fish\n")
    [report] = run("evaluate", tmp_path / "model", terms, "--json").json
    assert [report["placing"][name] for name in ("queries", "hits@1", "hits@10")] == pytest.approx([3, 1 / 3, 1])
    printed = run("evaluate", tmp_path / "model", terms, "--html", tmp_path / "report.html").out
    assert printed.startswith("Placing 3 new terms") and "33% (6% to 79%)" in printed
    page = BeautifulSoup((tmp_path / "report.html").read_text("utf-8"), "html.parser")
    assert page.h2.text == "Placing 3 new terms" and "first parent is right for 33% (6% to 79%)" in page.text
