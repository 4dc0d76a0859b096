"""split, align and inspect."""

import pytest
from conftest import knowledge_base, random_rows, rows_of, write_rows
from hypothesis import given
from hypothesis import strategies as st

import taxokg
from taxokg import Dataset, InputError


def ends(rows):
    return {end for head, _, tail in rows for end in (head, tail)}


@given(st.integers(0, 1000), st.sampled_from(["paper", "unseen-entity", "transductive"]))
def test_splits_are_seeded_disjoint_and_of_their_kind(seed, kind):
    rows = random_rows(seed, entities=60, edges=250)
    first, again, other = (taxokg.split(knowledge_base(rows), kind=kind, seed=s) for s in (seed, seed, seed + 1))
    train, valid, test = parts = [rows_of(part) for part in first.parts.values()]
    assert sorted(row for part in parts for row in part) == rows
    assert rows_of(again.test) == test != rows_of(other.test)
    assert valid
    if kind == "paper":
        terms = [{head for head, relation, _ in part if relation == "is_a"} for part in parts]
        assert sum(map(len, terms)) == len(set.union(*terms))
    elif kind == "transductive":
        assert ends(valid | test) <= ends(train)
        assert {row[1] for row in rows} == {row[1] for row in train}
    else:
        assert all(not ends([row]) <= ends(train) for row in valid)
        assert all(not ends([row]) <= ends(train | valid) for row in test)


def test_the_papers_shares():
    rows = [(f"e{n}", relation, "x") for n in range(100) for relation in ("is_a", "r")]
    parts = taxokg.split(knowledge_base(rows)).parts.values()
    assert [(len(part.taxonomy), len(part.facts)) for part in parts] == [(55, 80), (10, 5), (35, 15)]


def test_a_graph_too_sparse_for_a_split_names_one_that_works():
    kb = knowledge_base([(f"a{n}", "r", f"b{n}") for n in range(4)])
    with pytest.raises(InputError, match=r"too sparse for the transductive split\. Use --kind paper"):
        taxokg.split(kb, kind="transductive")
    assert [len(part) for part in taxokg.split(kb, kind="paper").parts.values()] == [2, 1, 1]
    with pytest.raises(InputError, match="No kind of split fits"):
        taxokg.split(knowledge_base([("a", "r", "b")]))


@pytest.mark.parametrize("shares", [{"valid": -0.1}, {"test": 1.0}, {"valid": 0, "test": 0}, {"test": float("nan")}])
def test_impossible_shares(toy, shares):
    with pytest.raises(InputError, match="shares"):
        taxokg.split(toy, **shares)


def test_splitting_keeps_labels_and_opaque_ids(tmp_path):
    write_rows(tmp_path / "train.txt", [row for row in random_rows(0) if row[1] != "is_a"])
    taxokg.split(tmp_path, tmp_path / "ids")
    assert not taxokg.load(tmp_path / "ids").train.has_text
    write_rows(tmp_path / "entity2text.txt", [("e1", "otter")])
    taxokg.split(tmp_path, tmp_path / "text")
    assert "otter" in taxokg.load(tmp_path / "text").whole().entities.labels


@pytest.fixture
def sources(tmp_path):
    pairs = [("Sea_Otter", "mammal"), ("seal", "mammal"), ("seal", "swimmer"), ("yak", "mammal"), ("seal", "seal")]
    facts = [
        ("sea otter", "AtLocation", "sea"),
        ("SEAL", "at_location", "sea"),
        ("seal", "AtLocation", "Sea"),  # the same again
        ("seal", "IsA", "sea otter"),
        ("seal", "eats", "krill"),  # krill is too rare
        ("seal", "likes", "seal"),
        ("ship", "AtLocation", "sea"),  # no end is in the taxonomy
    ]
    files = {"pairs": pairs, "first": facts[:3], "second": facts[3:]}
    return [write_rows(tmp_path / f"{name}.tsv", rows) for name, rows in files.items()]


def test_align(run, sources, tmp_path):
    pairs, *facts = sources
    ran = run("align", "--taxonomy", pairs, "--facts", *facts, "-o", tmp_path / "out", "--min-concept", 2)
    assert ran.code == 0, ran.err
    assert rows_of(taxokg.load(tmp_path / "out").whole()) == {
        ("sea otter", "is_a", "mammal"),
        ("seal", "is_a", "mammal"),
        ("sea otter", "at location", "sea"),
        ("seal", "at location", "sea"),
        ("seal", "is a", "sea otter"),
    }
    with pytest.raises(InputError, match="No is-a edge is left"):
        taxokg.align(pairs, facts, min_concept=2, min_relation=3)


def test_align_samples_facts():
    kb = knowledge_base([(f"e{n}", relation, "x") for n in range(100) for relation in ("is_a", "r")])
    pairs, facts = kb.only(kb.taxonomy), kb.only(kb.facts)
    assert len(taxokg.align(pairs, facts, sample=0.3, min_entity=1).whole().facts) == 30


def test_inspect():
    train = knowledge_base([("a", "is_a", "c"), ("b", "is_a", "c"), ("a", "r", "b")])
    test = knowledge_base([("a", "r", "b"), ("a", "is_a", "d"), ("e", "q", "b")])
    report = taxokg.inspect(Dataset(train, test=test))
    assert [report[key] for key in ("entities", "concepts", "relations", "facts", "taxonomy_edges")] == [5, 2, 2, 2, 3]
    assert report["unseen"] == {"test": {"entities": 0.5, "concepts": 1.0, "relations": 0.5}}
    assert report["overlap"] == {"train/test": {"facts": 1, "taxonomy_edges": 0, "terms": 1}}
    assert report["histograms"]["entities"] == {"1": 2, "2-3": 3}
