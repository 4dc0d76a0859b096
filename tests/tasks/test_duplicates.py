"""Duplicates: listed, accepted and exported, or merged on a frame."""

import re
from dataclasses import replace
from pathlib import Path

import pandas as pd
import polars as pl
import pytest
from conftest import knowledge_base, rows_of

import taxokg
from taxokg import InputError
from taxokg.matching.matcher import Matcher
from taxokg.review.workspace import Workspace
from taxokg.tasks import duplicates
from taxokg.tasks.duplicates import Duplicates

FACTS = [
    ("Acme", "makes", "Rocket 2"),
    ("Acme", "makes", "Rocket 3"),
    ("Acme", "makes", "Acme Anvil"),
    ("Acme", "based in", "Tucson"),
    ("Acme Inc.", "MAKES", "Rocket 2"),
    ("ACME", "is based in", "Tucson"),
    ("Northern Power Tools", "makes", "Driller X"),
    ("Northern Power Tools", "makes", "Driller S"),
    ("Northern Power Tools", "based in", "Oslo"),
    ("NPT", "MAKES", "Driller X"),
    ("NPT", "based in", "Oslo"),
]
MERGED = {
    ("Acme", "makes", "Rocket 2"),
    ("Acme", "makes", "Rocket 3"),
    ("Acme", "makes", "Acme Anvil"),
    ("Acme", "based in", "Tucson"),
    ("Northern Power Tools", "makes", "Driller X"),
    ("Northern Power Tools", "makes", "Driller S"),
    ("Northern Power Tools", "based in", "Oslo"),
}
FRAME = pd.DataFrame(FACTS, columns=["subject", "predicate", "object"])


def likely(kb, encoder=None):
    return {frozenset(edge[::2]) for edge, chance in Duplicates(Matcher(kb, encoder)).ranked if chance >= 0.5}


@pytest.fixture
def folder(tmp_path):
    taxokg.train(FRAME, tmp_path / "model", model="frequency")
    return tmp_path / "model"


@pytest.mark.parametrize("text_model", ["none", None])
def test_a_frame_gets_one_name_for_each_thing(text_model):
    result = taxokg.deduplicate(FRAME, text_model=text_model)
    assert result.entities == {"Acme Inc.": "Acme", "ACME": "Acme", "NPT": "Northern Power Tools"}
    assert result.relations == {"MAKES": "makes", "is based in": "based in"}
    assert set(result.edges.rows()) == MERGED
    assert set(result.kb.entities.details["Acme"].synonyms) == {"Acme Inc.", "ACME"}
    evidence = result.merges.filter(pl.col("head") == "NPT")["evidence"].item()
    assert "“NPT” is the initials of “Northern Power Tools”." in evidence
    assert "Both are linked to “Driller X” and “Oslo”." in evidence


def test_no_chain_of_merges_joins_what_is_kept_apart():
    result = taxokg.deduplicate(FRAME, keep_apart=[("ACME", "Acme Inc."), ("makes", "MAKES")], text_model="none")
    assert len({result.entities.get(name, name) for name in ("Acme", "ACME", "Acme Inc.")}) == 2
    assert "MAKES" not in result.relations


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_probability": 0}, "least probability"),
        ({"keep_apart": ("Acme", "ACME")}, "list of pairs"),
        ({"keep_apart": [("Acme", "Ajax")]}, "not two entities"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(InputError, match=message):
        taxokg.deduplicate(FRAME, text_model="none", **options)


def test_accepting_all_likely_pairs_merges_them(folder, tmp_path):
    found = taxokg.complete(folder, kind="duplicates", min_probability=0.5)
    assert [each.probability for each in found] == sorted((each.probability for each in found), reverse=True)
    assert all(each.evidence for each in found)
    Workspace(folder).decide(accept=[each.edge for each in found])
    assert taxokg.complete(folder, kind="duplicates", min_probability=0.5) == []
    taxokg.export(folder, tmp_path / "clean.tsv", with_kb=True)
    assert rows_of(taxokg.load(tmp_path / "clean.tsv").train) == MERGED


def test_a_pair_follows_the_merges_of_its_ends(folder):
    Workspace(folder).decide(accept=[("Acme", "same_as", "ACME")])
    pairs = [{each.head.id, each.tail.id} for each in taxokg.complete(folder, kind="duplicates")]
    assert pairs.count({"Acme Inc.", "ACME"}) == 1
    assert not any("Acme" in pair for pair in pairs)


def test_relations_can_be_listed_alone_and_do_not_swamp_the_entities(folder, monkeypatch):
    def relations(**options):
        return [each.relation.id for each in taxokg.complete(folder, kind="duplicates", min_probability=0.5, **options)]

    monkeypatch.setattr(duplicates, "_MOST_RELATION_PAIRS", 1)
    assert relations().count("same_relation_as") == 1
    assert relations(relations="same_relation_as") == ["same_relation_as"] * 2
    assert set(relations(relations="same_as")) == {"same_as"}
    with pytest.raises(InputError, match="same_as or same_relation_as"):
        relations(relations="makes")


def test_duplicates_come_from_text_and_from_structure():
    spellings = [
        "colour",
        "colours",
        "ascending colon",
        "descending colon",
        "vitamin b1",
        "vitamin b2",
        "T-shirt",
        "t shirt",
    ]
    kb = knowledge_base([(name, "is_a", "thing") for name in spellings])
    assert likely(kb) == {frozenset({"colour", "colours"}), frozenset({"T-shirt", "t shirt"})}
    twins = [(twin, "borders", other) for twin in ("Q1", "Q2") for other in ("Q7", "Q8", "Q9")]
    opaque = replace(knowledge_base([*twins, ("Q3", "borders", "Q7")]), has_text=False)
    assert [set(edge) for edge, _ in Duplicates(Matcher(opaque)).ranked] == [{"Q1", "same_as", "Q2"}]


def test_equal_labels_on_different_paths_are_two_things(english, tmp_path):
    paths = ["Animals > Mammals > Bats", "Animals > Mammals > Cats", "Sport > Cricket > Bats", "Sport > Cricket > Ball"]
    (tmp_path / "shop.txt").write_text("\n".join([*paths, "Sport > Cricket > Balls"]))
    assert likely(taxokg.load(tmp_path / "shop.txt").train, english) == {frozenset({paths[3], paths[3] + "s"})}


def test_inverse_relations_are_two(english):
    facts = [("dawn", "precedes", "noon"), ("noon", "preceded by", "dawn"), ("car", "has part", "wheel")]
    assert likely(knowledge_base([*facts, ("wheel", "part of", "car")]), english) == set()


def test_the_documented_example_runs(capsys):
    page = (Path(__file__).parents[2] / "docs/matching.md").read_text("utf-8")
    [example] = re.findall(r"```python\n(.*?)```", page, re.DOTALL)
    exec(example, {})
    assert capsys.readouterr().out == example.rpartition("# ")[2]
