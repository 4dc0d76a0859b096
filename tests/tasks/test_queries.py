from dataclasses import replace

import pandas as pd
import pytest
from conftest import KINDS, knowledge_base
from odds import odds_model

import taxokg
from taxokg import InputError
from taxokg.kb.vocabulary import Details, Term


def ids(result):
    return [answer.id for answer in result.answers]


@pytest.fixture(params=["model", "evidence_model"])
def either(request):
    return request.getfixturevalue(request.param)


def test_an_unseen_term_is_placed_by_its_text(either):
    results = either.classify(f"giant {kind}" for kind in KINDS)
    assert [ids(result)[0] for result in results] == list(KINDS)
    assert [result.unseen for result in results] == [[f"giant {kind}"] for kind in KINDS]


def test_facts_place_a_term_for_one_call_only(either):
    before = either.classify("zork")
    for kind, (relation, place) in KINDS.items():
        facts = pd.DataFrame({"head": ["Zork"], "relation": [relation], "tail": [place.upper()]})
        [result] = either.classify("zork", facts=facts)
        assert (ids(result)[0], result.unseen) == (kind, ["Zork"])
    assert either.classify("zork") == before


def test_known_answers_are_left_out_or_come_first(either):
    [without], [including] = (either.classify("drib0", include_known=known, top=99) for known in (False, True))
    assert {"fish", "fruit", "tool"} <= set(ids(without)) and not {"drib0", "bird", "thing"} & set(ids(without))
    assert ids(including) == ["bird", *ids(without)]
    assert [answer.known for answer in including.answers] == [True] + [False] * len(without.answers)
    assert without.parents == including.parents == [Term("bird", "bird")]


def test_a_known_term_gets_a_further_parent_that_is_no_relative():
    relatives = {("fruit", other): 0.9 for other in ("berry", "drupe", "nut", "fruit")}
    model = odds_model(relatives | {("fruit", "root"): 0.4, ("pepo", "berry"): 0.8, ("berry", "organ"): 0.9})
    fruit, pepo, berry = model.classify(["fruit", "pepo", "berry"], top=1)
    assert [(ids(each), each.answers[0].probability) for each in (fruit, pepo)] == [
        (["root"], pytest.approx(0.4 * 0.25)),
        (["berry"], pytest.approx(0.8)),
    ]
    assert ids(berry) != ["organ"] and model.classify("organ")[0].answers == []
    assert model.predict(("fruit", "is_a", "?"), top=1)[0].answers == fruit.answers
    assert ids(model.classify("fruit", candidates=["nut"])[0]) == ["nut"]


def test_leaves_alone_share_the_probability():
    model = odds_model({("pepo", "fruit"): 0.9, ("pepo", "nut"): 0.1})
    assert ids(model.classify("pepo", leaves=True)[0]) == ["nut", "berry", "drupe", "root"]
    assert [exclusive for _, exclusive, _ in model.calls] == [True]


def test_a_row_brings_its_text_and_an_id_of_its_own_makes_a_new_term():
    model = odds_model({("N:1", "root"): 0.9})
    sheet = {"id": ["N:1", None, "root"], "label": ["nut", "nut", "tuber"], "definition": ["Hard.", "", ""]}
    results = model.classify(pd.DataFrame(sheet | {"rank": ["a", "b", "c"]}), top=1)
    new, known, clash = results
    assert (new.query, new.unseen, ids(new), known.parents) == ("N:1", ["N:1"], ["root"], [Term("fruit", "fruit")])
    assert "is that of 'root'" in clash.error
    assert model.calls[0][2].entities.details == {"N:1": Details(definition="Hard.")}
    frame = results.to_pandas()
    assert frame["request rank"].tolist() == ["a", "b", "c"] and frame["path"][0] == "organ > root"
    assert results.to_polars()["rank"].to_list() == [1, 1, None]


def test_an_ambiguous_label_does_not_stop_a_list_and_a_path_picks_one(run, tmp_path):
    (tmp_path / "paths.txt").write_text("Men > Shirts\nWomen > Shirts\nWomen > Skirts\n")
    taxokg.train(tmp_path / "paths.txt", tmp_path / "model", model="frequency")
    ran = run("classify", tmp_path / "model", "Shirts", "Skirts", "Men > Shirts", "--json")
    shirts, *others = ran.json
    assert [each["path"] for each in shirts["ambiguous"]] == [["Men", "Shirts"], ["Women", "Shirts"]]
    assert shirts["answers"] == [] and shirts["error"] in ran.err
    assert [(each["parents"][0]["label"], each["answers"][0]["label"]) for each in others] == [
        ("Women", "Men"),
        ("Men", "Women"),
    ]
    assert "Known parents: Women" in run("classify", tmp_path / "model", "Shirts", "Skirts").out
    both = taxokg.Model.load(tmp_path / "model").predict([("Shirts", "is_a", "?"), ("Skirts", "is_a", "?")])
    assert [(bool(each.error), len(each.answers)) for each in both] == [(True, 0), (False, 1)]


@pytest.mark.parametrize("query", [("?", "swims in", "river"), ("qq", "kept in", "?"), ("qq", "?", "shed")])
def test_one_order_whatever_top_is_and_whatever_else_is_asked(either, query):
    [everything] = either.predict(query, top=1000)
    scores = [answer.score for answer in everything.answers]
    assert scores == sorted(scores, reverse=True)
    for top in (1, 2, 7):
        assert ids(either.predict(query, top=top)[0]) == ids(everything)[:top]
    among_others = either.predict([("another one", "is_a", "?"), query], top=1000)[1]
    assert {a.id: a.score for a in among_others.answers} == pytest.approx(
        {a.id: a.score for a in everything.answers}, abs=1e-4
    )


def test_ties_keep_the_order_of_the_candidates(toy):
    model, candidates = taxokg.train(toy, model="frequency"), ["z", "y", "bird", "x", "y"]
    assert [ids(model.classify("q", candidates=candidates, top=top)[0]) for top in (2, 9)] == [
        ["bird", "z"],
        ["bird", "z", "y", "x"],
    ]


def test_candidates_may_be_unseen(either):
    [result] = either.classify("giant fish", candidates=["shed", "fish", "mineral"])
    assert {answer.id: answer.unseen for answer in result.answers} == {"shed": False, "fish": False, "mineral": True}


def test_relations_are_ranked_as_whole_triples(model):
    [result] = model.predict(("giant fish", "?", "river"))
    assert ids(result)[0] == "swims in"
    assert "is_a" in ids(result)
    for answer in result.answers:
        [whole] = model.predict(("giant fish", answer.id, "river"))
        assert whole.answers[0].score == pytest.approx(answer.score)


def test_names_are_found_by_id_label_or_case_unless_that_is_ambiguous():
    kb = knowledge_base([("1", "is_a", "Turkey"), ("2", "is_a", "turkey"), ("3", "is_a", "Café")])
    kb = replace(kb, entities=kb.entities.labelled({"1": "bank", "2": "bank", "3": "Shop"}))
    model = taxokg.train(kb, model="frequency")
    for name, parent in (("1", "Turkey"), ("Shop", "Café"), (" shop ", "Café")):
        assert ids(model.classify(name, include_known=True)[0])[0] == parent
    assert model.classify(["turkey", "CAFE\u0301"])[1].unseen == []
    for name, message in (("bank", r"'1' \(Turkey > bank\), '2' \(turkey > bank"), ("TURKEY", "'Turkey', 'turkey'")):
        with pytest.raises(InputError, match=message):
            model.classify(name)


def test_a_model_without_a_taxonomy_classifies_among_given_candidates_only():
    model = taxokg.train(knowledge_base([("a", "r", "b")]), model="frequency")
    with pytest.raises(InputError, match="--candidates"):
        model.classify("a")
    assert ids(model.classify("a", candidates=["b"])[0]) == ["b"]


@pytest.mark.parametrize("term", ["", " ", None, 7, "caf\udce9", "x" * 10_001], ids=range(6))
def test_a_term_must_be_text_of_a_sane_length(model, term):
    with pytest.raises(InputError, match="A name"):
        model.classify([term])


def test_frames_of_terms_and_queries(model):
    assert model.classify(pd.DataFrame({"term": ["a", "b"]})) == model.classify(["a", "b"])
    assert model.predict(pd.DataFrame([("a", "r", "?")])) == model.predict(("a", "r", "?"))


def test_a_query_of_numbers_is_an_error(model):
    with pytest.raises(InputError, match="valid text"):
        model.predict((7, "r", "?"))


def test_candidates_from_a_path(model, tmp_path):
    (tmp_path / "candidates.txt").write_text("fish\n")
    assert ids(model.classify("cod", candidates=tmp_path / "candidates.txt")[0]) == ["fish"]
