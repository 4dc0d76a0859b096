from dataclasses import replace

import pytest
from conftest import knowledge_base

from taxokg.kb.taxonomy import Ancestry, ancestors, descendants, path_from_root, reach
from taxokg.kb.vocabulary import AmbiguousNameError, Details, NearMissError

LABELS = {
    "1": "Apparel",
    "2": "Shoes",
    "3": "Sneakers",
    "4": "Dog Supplies",
    "5": "Sneakers",
    "6": "Boots",
    "7": "Boots",
}
DETAILS = {
    "2": Details(("Footwear", "Leather goods", "Kicks"), scopes=("exact", "related")),
    "7": Details(obsolete=True, replaced_by="6"),
}


@pytest.fixture
def shop():
    kb = knowledge_base(
        [*((child, "is_a", parent) for child, parent in ["21", "32", "54", "62"]), ("7", "part_of", "1")]
    )
    return replace(kb, entities=replace(kb.entities.labelled(LABELS), details=DETAILS))


def test_reading_forgives_case_and_takes_exact_synonyms(shop):
    texts = ["2", "Shoes", "SHOES", "footwear", "Kicks", "Leather goods", "Shoe"]
    assert list(map(shop.resolver.find, texts)) == ["2"] * 5 + [None, None]


def test_an_obsolete_term_gives_way(shop):
    assert shop.resolver.find("Boots") == shop.resolver.find("7") == shop.resolver.find_exact("Boots") == "6"


def test_an_ambiguous_label_names_its_candidates_and_a_path_picks_one(shop):
    with pytest.raises(AmbiguousNameError, match="Apparel > Shoes > Sneakers") as caught:
        shop.find_entity("sneakers")
    paths = {each.id: each.path for each in caught.value.candidates}
    assert paths == {"3": ("Apparel", "Shoes", "Sneakers"), "5": ("Dog Supplies", "Sneakers")}
    texts = ["Shoes > Sneakers", "apparel>sneakers", "Dog Supplies > Sneakers", "Boots > Sneakers"]
    assert list(map(shop.resolver.find, texts)) == ["3", "3", "5", None]


def test_writing_never_guesses(shop):
    assert [shop.resolver.find_for_writing(text) for text in ("Shoes", "Shoes > Sneakers", "Hats")] == ["2", "3", None]
    for text in ("shoes", "Footwear"):
        with pytest.raises(NearMissError, match="'Shoes'"):
            shop.resolver.find_for_writing(text)


def test_a_relation_is_one_however_its_words_are_joined(shop):
    assert {shop.relation_resolver.find_for_writing(text) for text in ("part of", "Part-Of", "part_of")} == {"part_of"}
    assert shop.find_relation("Is A") == 0


def test_synonyms_keep_their_scopes_when_details_merge():
    merged = Details(("a", "b")).merged(Details(("b", "c", "d"), scopes=("narrow", "exact")))
    assert merged.scoped_synonyms == [("a", ""), ("b", "narrow"), ("c", "exact"), ("d", "")]
    assert merged.exact_synonyms == ["a", "c", "d"]


def test_the_walks_agree_among_cycles():
    kb = knowledge_base([(child, "is_a", parent) for child, parent in ["ab", "bc", "cb", "cd", "ea", "ed", "fg", "gf"]])
    ancestry, ids = Ancestry(kb.parent_ids), kb.entities.ids
    for number, name in enumerate(ids):
        above = {other for other in ids if ancestry.is_at_or_above(other, name)}
        assert above == {name, *(ids[each] for each in ancestors(kb, number))} == set(reach([name], kb.parent_ids))
        assert all(number in ancestors(kb, below) for below in descendants(kb, number))
    assert path_from_root("e", kb.parent_ids) == ["d", "e"] and path_from_root("f", kb.parent_ids) == ["g", "f"]
