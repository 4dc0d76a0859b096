"""`align` on sources whose ids are not their names."""

import polars as pl
import pytest
from conftest import knowledge_base, rows_of

import taxokg

TERMS = """format-version: 1.2

[Term]
id: F:1
name: Fruit

[Term]
id: F:2
name: Aubergine
synonym: "eggplant" EXACT []
synonym: "nightshade" BROAD []
is_a: F:1

[Term]
id: F:3
name: Apple
is_a: F:1
"""


def joined(taxonomy, facts, **options):
    """Each fact comes with enough others for a split, which are left out of the result."""
    padding = [(head, "also", f"item {n}") for head, _, _ in facts for n in range(8)]
    aligned = taxokg.align(taxonomy, knowledge_base(facts + padding), min_concept=1, min_entity=1, **options)
    return {row for row in rows_of(aligned.whole()) if row[1] != "also"}


def test_labels_exact_synonyms_and_ids_join(tmp_path):
    (tmp_path / "terms.obo").write_text(TERMS)
    facts = [
        ("apple", "is", "red"),
        ("Eggplant", "is", "purple"),
        ("nightshade", "is", "toxic"),
        ("F:3", "has", "pips"),
    ]
    assert joined(tmp_path / "terms.obo", facts) == {
        ("apple", "is_a", "fruit"),
        ("aubergine", "is_a", "fruit"),
        ("apple", "is", "red"),
        ("apple", "has", "pips"),
        ("aubergine", "is", "purple"),
    }


@pytest.mark.parametrize("name", ["bats", "Bats"])
def test_a_name_that_fits_two_terms_joins_neither(caplog, name):
    rows = [("1", "Bats", "3"), ("2", "Bats", "4"), ("3", "Mammals", ""), ("4", "Sport", ""), ("5", "Cats", "3")]
    terms = pl.DataFrame(rows, schema=["id", "label", "parent"], orient="row")
    facts = [(name, "eat", "moths"), ("cats", "eat", "mice"), ("1", "live in", "caves")]
    assert joined(terms, facts) == {
        ("cats", "is_a", "mammals"),
        ("cats", "eat", "mice"),
        ("bats (1)", "is_a", "mammals"),
        ("bats (1)", "live in", "caves"),
    }
    assert "fit several terms" in caplog.text


def test_the_model_joins_only_on_request():
    taxonomy = knowledge_base([("Sea Otters", "is_a", "mammal"), ("seal", "is_a", "mammal")])
    facts = [("sea otter", "eats", "urchin"), ("seal", "eats", "cod"), ("river otter", "eats", "eel")]
    by_strings, by_model = joined(taxonomy, facts), joined(taxonomy, facts, join="model", text_model="none")
    assert by_strings == {("seal", "is_a", "mammal"), ("seal", "eats", "cod")}
    assert by_model == by_strings | {("sea otters", "is_a", "mammal"), ("sea otters", "eats", "urchin")}
    with pytest.raises(taxokg.InputError, match="no join 'fuzzy'"):
        joined(taxonomy, facts, join="fuzzy")
