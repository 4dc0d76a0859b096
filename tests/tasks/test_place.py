from dataclasses import asdict
from graphlib import TopologicalSorter

import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import rows_of
from fastapi.testclient import TestClient
from odds import PLANTS, odds_model
from reviewing import counting_model

import taxokg
from taxokg import InputError, complete
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import AddEdge, AddTerm, Dismiss, RejectEdge
from taxokg.kb.vocabulary import Details, Vocabulary
from taxokg.review.server import create_app
from taxokg.tasks.place import Placer

NESTED = {("pepo", "fleshy"): 0.8, ("pepo", "berry"): 0.1, ("fleshy", "fruit"): 0.6, ("fleshy", "organ"): 0.2}


def pairs(suggestions):
    return [(each.head.id, each.tail.id) for each in suggestions]


@pytest.fixture
def folder(tmp_path):
    return counting_model([(child, "is_a", parent) for child, parent in PLANTS], tmp_path / "model")


def test_a_leaf_or_another_request_is_a_parent_and_comes_first():
    found = complete(odds_model(NESTED | {("hazel", "nut"): 0.9}), terms=["pepo", "hazel", "fleshy"], count=1)
    assert pairs(found) == [("fleshy", "fruit"), ("pepo", "fleshy"), ("hazel", "nut")]
    assert [term.id for term in found[1].path] == ["organ", "fruit", "fleshy"]


def test_of_two_that_choose_each_other_the_one_that_loses_less_gives_way():
    model = odds_model({("a", "b"): 0.55, ("a", "root"): 0.05, ("b", "a"): 0.6, ("b", "nut"): 0.35})
    found = complete(model, terms=["a", "b"], count=2)
    assert [pairs(found)[n] for n in (0, 2, 3)] == [("b", "nut"), ("a", "b"), ("a", "root")]
    assert ("b", "a") not in pairs(found)


def test_a_batch_that_prefers_itself_makes_a_forest_in_any_order_and_in_few_calls():
    rng, terms = np.random.default_rng(0), [f"t{n}" for n in range(60)]
    model = odds_model({(one, other): rng.uniform(0.1, 0.9) for one in terms for other in terms})
    found, again = (complete(model, terms=rng.permutation(terms).tolist()) for _ in range(2))
    assert sorted(map(str, map(asdict, found))) == sorted(map(str, map(asdict, again)))
    assert [size for size, *_ in model.calls] == [60] * 4
    parents = {term: [each for each in found if each.head.id == term] for term in terms}
    TopologicalSorter({term: [each.tail.id for each in own] for term, own in parents.items()}).prepare()
    heads = [each.head.id for each in found]
    for term, own in parents.items():
        assert len(own) == 3 and own[0].path[0].id == "organ"
        assert [each.probability for each in own] == sorted((each.probability for each in own), reverse=True)
        assert all(heads.index(each.tail.id) < heads.index(term) for each in own if each.tail.id in terms)


def test_nothing_hangs_from_a_request_that_is_left_out(caplog):
    model = odds_model(NESTED)
    assert len(complete(model, terms=["pepo", "fleshy"], min_probability=0.5)) == 2
    assert complete(model, terms=["pepo", "fleshy"], min_probability=0.7) == []
    assert "2 of the terms" in caplog.text


def test_children_come_from_the_nearest_existing_ancestor():
    model = odds_model(NESTED, {("fleshy", "fruit"): {"berry": 0.9, "drupe": 0.7}, ("pepo", "fruit"): {"berry": 0.6}})
    table = complete(model, terms=["pepo", "fleshy"], count=2).to_polars()
    assert table["children"].to_list() == ["berry | drupe", "", "berry", ""]
    assert table["children_labels"][0] == "berry (0.90); drupe (0.70)"


def test_leaves_subtrees_and_facts():
    model, terms = odds_model(NESTED), ["pepo", "fleshy"]
    assert {tail for _, tail in pairs(complete(model, terms=terms, leaves=True, count=9))} == {
        "berry",
        "drupe",
        "nut",
        "root",
    }
    assert all(exclusive for _, exclusive, _ in model.calls)
    assert pairs(complete(model, terms=terms, under="root", count=1)) == [("fleshy", "root"), ("pepo", "fleshy")]
    found = complete(model, terms="fleshy", relations="Part_of", count=1)
    assert [(each.relation.id, each.probability) for each in found] == [
        ("is_a", pytest.approx(0.6)),
        ("part of", pytest.approx(0.2 * 0.25)),
    ]
    assert pairs(found) == [("fleshy", "fruit"), ("fleshy", "organ")]  # it is no part of what it is
    with pytest.raises(InputError, match="no relation 'eats'"):
        complete(model, terms="fleshy", relations="eats")


def test_a_known_label_is_flagged_unless_the_row_has_an_id():
    model = odds_model({("nut", "root"): 0.8, ("N:1", "root"): 0.8, ("nut", "organ"): 0.9})
    found = complete(model, terms=[{"label": "nut"}, {"label": "nut", "id": "N:1"}], count=1)
    assert [(*each.edge, each.probability) for each in found] == [
        ("nut", "same_as", "nut", 1),
        ("nut", "is_a", "root", pytest.approx(0.2)),
        ("N:1", "is_a", "root", pytest.approx(0.8)),
    ]


def test_rows_for_one_term_are_joined_and_a_bad_one_is_reported(caplog):
    sheet = pd.DataFrame(
        [("pepo", "A gourd.", "a"), ("pepo", None, "b"), (None, "Nameless.", "c"), ("pepo", "A dog.", "d")],
        columns=["label", "definition", "by"],
    )
    table = complete(odds_model(NESTED), terms=sheet, count=1).to_pandas()
    assert table[["head", "tail", "definition", "by"]].to_numpy().tolist() == [["pepo", "berry", "A gourd.", "a | b"]]
    assert "row 3: has no label" in caplog.text and "'pepo' is in the list twice" in caplog.text


def test_decisions_change_the_batch_without_any_scoring():
    model = odds_model(NESTED | {("fleshy", "pepo"): 0.3})
    placer, edited = Placer(model, ["pepo", "fleshy"]), EditedKB(model.kb)
    placer.suggest(edited, 1)
    calls, dismissed = len(model.calls), edited.copy()
    dismissed.apply(Dismiss("fleshy"))
    assert pairs(placer.suggest(dismissed, 1)) == [("pepo", "berry")]
    for edit in (AddTerm("pepo", "X:1", request="pepo"), AddTerm("fleshy", "X:2", request="fleshy")):
        edited.apply(edit)
    edited.apply(AddEdge("X:1", "is_a", "X:2"))
    edited.apply(RejectEdge("fleshy", "is_a", "fruit"))
    assert dict(pairs(placer.suggest(edited, 1))) == {"X:2": "organ", "X:1": "berry"}
    assert len(model.calls) == calls


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_the_table_goes_to_update_with_its_text_and_children(folder, tmp_path, ending):
    model = odds_model(NESTED, {("fleshy", "fruit"): {"berry": 0.9}}, taxokg.Model.load(folder).kb)
    sheet = [{"label": "pepo", "definition": "=A gourd.", "synonyms": ["melon"], "tail": "x"}, "fleshy", "nut"]
    complete(model, tmp_path / f"out.{ending}", terms=sheet, min_probability=0.5)
    taxokg.update(folder, tmp_path / f"out.{ending}")
    kb = taxokg.Model.load(folder).kb
    moved = {*PLANTS, ("fleshy", "fruit"), ("pepo", "fleshy"), ("berry", "fleshy")} - {("berry", "fruit")}
    assert {row[::2] for row in rows_of(kb)} == moved
    assert (kb.entities.details["pepo"].definition, kb.entities.details["pepo"].synonyms) == ("=A gourd.", ("melon",))


def test_the_command_and_the_api_give_the_same_lines(folder, tmp_path, run):
    rows = [{"id": "N:1", "label": "pepo", "definition": "A gourd.", "by": "a"}, {"id": "root", "label": "tuber"}]
    pl.DataFrame(rows).write_csv(tmp_path / "terms.csv")
    ran = run("complete", folder, "--terms", tmp_path / "terms.csv", "--leaves", "--json")
    client = TestClient(create_app(folder), base_url="http://127.0.0.1")
    reply = client.post("/api/complete", json={"terms": rows, "leaves": True}).json()
    assert reply["suggestions"] == ran.json and {line["head"]["id"] for line in ran.json} == {"N:1"}
    assert reply["problems"][0] in ran.err
    assert client.post("/api/classify", json={"term": rows[0]}).json()["request"]["columns"] == {"by": "a"}
    assert "fruit > berry" in run("complete", folder, "--terms", tmp_path / "terms.csv", "--leaves").out


def test_a_request_may_take_up_the_label_of_an_obsolete_term():
    kb = odds_model({}).kb.with_names(Vocabulary(("X:9",), ("pepo",), {"X:9": Details(obsolete=True)}))
    found = complete(odds_model({("pepo", "X:9"): 0.9, ("pepo", "berry"): 0.1}, kb=kb), terms="pepo", count=1)
    assert pairs(found) == [("pepo", "berry")]


def test_a_request_that_is_likely_to_exist_says_so_first_and_its_parents_become_unlikely():
    model = odds_model({("nuts", "nut"): 0.9, ("nuts", "fruit"): 0.5, ("pepo", "berry"): 0.8})
    model.same = {"nuts": {"nut": 0.8}, "pepo": {"berry": 0.2}}
    assert [(*each.edge, each.probability) for each in complete(model, terms=["nuts", "pepo"], count=1)] == [
        ("nuts", "same_as", "nut", 0.8),
        ("nuts", "is_a", "nut", pytest.approx(0.9 * 0.2)),
        ("pepo", "is_a", "berry", pytest.approx(0.8)),
        ("pepo", "same_as", "berry", 0.2),
    ]
    [result] = model.classify("nuts")
    assert [(same.id, same.probability) for same in result.same_as] == [("nut", 0.8)]
    assert result.answers[0].probability == pytest.approx(0.9 * 0.2)
    assert complete(model, terms="nuts", leaves=True)[0].probability == pytest.approx(0.9)


def test_requests_that_repeat_each_other_are_not_each_others_parents():
    model = odds_model({("pepo", "pepos"): 0.9, ("pepos", "pepo"): 0.9})
    model.same = {"pepos": {"pepo": 0.8}}
    found = complete(model, terms=["pepo", "pepos"])
    assert [each.edge for each in found if "pepo" in each.tail.id] == [("pepos", "same_as", "pepo")]


def test_any_model_finds_the_requests_that_exist_or_repeat(folder):
    found = complete(folder, terms=["Drupes", "sea grape", "Sea-grape"])
    likely = {frozenset(each.edge[::2]) for each in found if each.relation.id == "same_as" and each.probability > 0.5}
    assert likely == {frozenset(["Drupes", "drupe"]), frozenset(["sea grape", "Sea-grape"])}
