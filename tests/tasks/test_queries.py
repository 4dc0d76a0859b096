from dataclasses import replace

import pandas as pd
import pytest
from conftest import KINDS, knowledge_base

import taxokg
from taxokg import InputError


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
    [without], [including] = (either.classify("drib0", include_known=known) for known in (False, True))
    assert sorted(ids(without)) == ["fish", "fruit", "thing", "tool"]
    assert ids(including) == ["bird", *ids(without)]
    assert [answer.known for answer in including.answers] == [True, False, False, False, False]


def test_a_term_is_not_its_own_concept(either):
    assert "bird" not in ids(either.classify("bird")[0])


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
    for name, message in (("bank", "'1', '2'"), ("TURKEY", "'Turkey', 'turkey'")):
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
