"""Whether a requested term exists already."""

from dataclasses import replace

import pytest
from conftest import knowledge_base

from taxokg.kb.vocabulary import Details, Vocabulary
from taxokg.matching.matcher import Matcher

PARTS = ["Feathers", "cork cambium", "inner ear", "seven leaves", "root hair", "leaf margin", "beak", "old wing"]
DETAILS = {
    "cork cambium": Details(("phellogen", "bark layer"), "A meristem that produces cork.", scopes=("exact", "related")),
    "beak": Details(definition="The horny projecting jaws of a bird."),
    "old wing": Details(obsolete=True),
}


def body_parts():
    kb = knowledge_base([(name, "is_a", "body part") for name in PARTS])
    return replace(kb, entities=replace(kb.entities, details=DETAILS))


@pytest.fixture(scope="module", params=["spelling", "meaning"])
def matcher(request, english):
    return Matcher(body_parts(), english if request.param == "meaning" else None)


def likely(matcher, *labels, **details):
    terms = Vocabulary(tuple(f"R{n}" for n in range(len(labels))), labels, details)
    return [[same.id for same in own] for own in matcher.same_terms(terms, min_probability=0.5)]


def test_other_spellings_and_exact_synonyms_exist(matcher):
    found = likely(matcher, "Feather", "phellogen", "Root-Hairs", "margin of leaf")
    assert found == [["Feathers"], ["cork cambium"], ["root hair"], ["leaf margin"]]


def test_other_numbers_opposites_kinds_and_obsolete_terms_do_not(matcher):
    assert likely(matcher, "outer ear", "eight leaves", "root hair tip", "umbrella", "old wings") == [[]] * 5


def test_a_definition_about_something_else_tells_homonyms_apart(english):
    matcher = Matcher(body_parts(), english)
    assert likely(matcher, "beak", R0=Details(definition="Slang for magistrate or schoolmaster.")) == [[]]
    assert likely(matcher, "beak", R0=Details(definition="The bill of a bird, with which it pecks.")) == [["beak"]]


def test_a_repeat_points_at_the_earlier_request(matcher):
    first, second, third = matcher.same_terms(Vocabulary.of(["tail fan", "talon", "Tail fans"]), min_probability=0.5)
    assert (first, second) == ([], [])
    assert [(same.id, same.listed) for same in third] == [("tail fan", True)]


def test_the_reason_names_the_synonym(matcher):
    [[exact], [related]] = matcher.same_terms(Vocabulary.of(["phellogen", "bark layer"]), top=1)
    assert exact.reasons[0].text == "“phellogen” is a synonym of “cork cambium”."
    assert related.id == "cork cambium"
    assert related.probability < exact.probability


def test_a_known_term_is_not_its_own_match_and_no_terms_have_no_answers(matcher):
    assert matcher.same_terms(Vocabulary.of(["beak"]), min_probability=0.5) == [[]]
    assert matcher.same_terms(Vocabulary()) == []


def test_synonyms_teach_which_words_may_be_swapped():
    organs = ["liver", "spleen", "kidney", "heart", "tongue", "ovary", "thymus", "thyroid", "testis"]
    plain = knowledge_base([(f"enlarged {organ}", "is_a", f"{organ} anomaly") for organ in organs])
    details = {f"enlarged {organ}": Details((f"big {organ}",)) for organ in organs[1:]}
    taught = replace(plain, entities=replace(plain.entities, details=details))
    before, after = (
        {same.id: same for same in Matcher(kb).same_terms(Vocabulary.of(["big liver"]), 9, 0)[0]}["enlarged liver"]
        for kb in (plain, taught)
    )
    assert before.probability < 0.5 < after.probability
    assert "Known synonyms that differ in just the same way (“big” and “enlarged”): 8." in [
        r.text for r in after.reasons
    ]
