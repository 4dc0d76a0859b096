"""`match`."""

import json

import polars as pl
import pytest
from conftest import knowledge_base

import taxokg
from taxokg import InputError

SUPPLIER = """Sport > Cricket > Bats > Junior Bats
Sport > Cricket > Helmet
Sport > Tennis > Tennis Rackets
Wildlife > Mammals > Bats
Wildlife > Mammals > Otters
Stationery > Pens
"""
SHOP = """Sports > Cricket > Bats
Sports > Cricket > Helmets
Sports > Tennis > Tennis Racquets
Sports > Tennis > Tennis Balls
Animals > Mammals > Bats
Animals > Mammals > Otters
"""
OBO = "format-version: 1.2\n\n[Term]\nid: {0}:1\nname: leaf\n\n[Term]\nid: {0}:2\nname: {1}\nis_a: {0}:1\n"


@pytest.fixture
def files(tmp_path):
    (tmp_path / "supplier.txt").write_text(SUPPLIER)
    (tmp_path / "shop.txt").write_text(SHOP)
    return tmp_path / "supplier.txt", tmp_path / "shop.txt"


def read_sssom(path):
    header = [line[1:] for line in path.read_text().splitlines() if line.startswith("#")]
    prefixes = json.loads("{" + ",".join(line for line in header if line.startswith("  ")) + "}")
    return prefixes, pl.read_csv(path, separator="\t", skip_rows=len(header))


@pytest.mark.parametrize("text_model", ["none", None])
def test_terms_map_by_name_and_by_place(files, text_model):
    mapping = taxokg.match(*files, text_model=text_model)
    found = {source: (predicate, target) for source, predicate, target in mapping[:, [0, 2, 3]].rows()}
    assert len(found) == len(mapping)
    assert found["Sport > Cricket > Bats"] == ("skos:exactMatch", "Sports > Cricket > Bats")
    assert found["Wildlife > Mammals > Bats"] == ("skos:exactMatch", "Animals > Mammals > Bats")
    assert found["Sport > Tennis > Tennis Rackets"] == ("skos:exactMatch", "Sports > Tennis > Tennis Racquets")
    assert found["Sport > Cricket > Bats > Junior Bats"] == ("skos:broadMatch", "Sports > Cricket > Bats")
    assert "Stationery > Pens" not in found
    assert mapping["confidence"].is_between(0, 1).all()


def test_a_table_keeps_the_ids_and_sssom_has_curies(files, tmp_path, run):
    for name in ("map.csv", "map.sssom.tsv"):
        ran = run("match", *files, "-o", tmp_path / name, "--text-model", "none")
        assert ran.code == 0, ran.err
    table, (prefixes, sssom) = pl.read_csv(tmp_path / "map.csv"), read_sssom(tmp_path / "map.sssom.tsv")
    assert table.columns[:7] == [
        *("subject_id", "subject_label", "predicate_id", "object_id", "object_label"),
        *("mapping_justification", "confidence"),
    ]
    assert table.drop("subject_id", "object_id").equals(sssom.drop("subject_id", "object_id"))
    assert "Sport > Cricket" in table["subject_id"]
    assert "source:Sport%20%3E%20Cricket" in sssom["subject_id"]
    assert {"source", "target", "skos", "semapv"} <= prefixes.keys()


def test_sssom_keeps_what_published_ids_stand_for(tmp_path):
    (tmp_path / "a.obo").write_text(OBO.format("AA", "leaf margin"))
    (tmp_path / "b.ttl").write_text(
        "@prefix AA: <http://b.example/> . @prefix s: <http://www.w3.org/2004/02/skos/core#> .\n"
        'AA:x s:prefLabel "leaves" . AA:y s:prefLabel "margin of leaf" ; s:broader AA:x .'
    )
    taxokg.match(tmp_path / "a.obo", tmp_path / "b.ttl", tmp_path / "map.sssom.tsv", text_model="none")
    prefixes, table = read_sssom(tmp_path / "map.sssom.tsv")
    expanded = [[prefixes[cell.split(":")[0]] + cell.split(":")[1] for cell in row] for row in table[:, [0, 3]].rows()]
    assert expanded == [
        ["http://purl.obolibrary.org/obo/AA_1", "http://b.example/x"],
        ["http://purl.obolibrary.org/obo/AA_2", "http://b.example/y"],
    ]


def test_unrelated_taxonomies_give_an_empty_mapping(files, tmp_path):
    (tmp_path / "a.obo").write_text(OBO.format("AA", "leaf margin"))
    assert taxokg.match(tmp_path / "a.obo", files[1], tmp_path / "map.sssom.tsv", text_model="none").is_empty()
    assert "subject_id" in read_sssom(tmp_path / "map.sssom.tsv")[1].columns


def test_bad_calls_are_refused(files, run):
    ran = run("match", *files, "-o", files[1].with_suffix(".png"))
    assert (ran.code, ".png" in ran.err) == (2, True)
    files[1].with_suffix(".csv").write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        taxokg.match(*files, files[1].with_suffix(".csv"))
    with pytest.raises(InputError, match="target has no terms with names"):
        taxokg.match(files[0], knowledge_base([("Q1", "is_a", "Q2")]))
