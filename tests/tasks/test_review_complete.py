from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from conftest import knowledge_base, rows_of, write_rows
from reviewing import counting_model, evidence_model

import taxokg
from taxokg import InputError
from taxokg.kb.vocabulary import Details
from taxokg.review.workspace import Workspace
from taxokg.tasks import suggestions as suggesting
from taxokg.tasks.complete import complete


@pytest.fixture
def folder(tmp_path):
    evidence_model().save(tmp_path / "model")
    return tmp_path / "model"


def edges(suggestions):
    return [suggestion.edge for suggestion in suggestions]


def test_the_rules_hold_whatever_the_model_proposes(tmp_path, monkeypatch):
    kb = knowledge_base([(child, "is_a", parent) for child, parent in ["ab", "bc", "xc", "yc", "zc", "oc"]])
    kb = replace(kb, entities=replace(kb.entities, details={"o": Details(obsolete=True)}))
    taxokg.train(kb, tmp_path, model="frequency")
    Workspace(tmp_path).decide(accept=[("z", "is_a", "a")], reject=[("x", "is_a", "a")])
    # Known, implied, a cycle, itself, obsolete twice, rejected, accepted, implied by that; then a ring, and one more.
    proposed = ["ab", "ac", "ca", "aa", "xo", "ox", "xa", "za", "zb", "xy", "yz", "bx", "xb"]
    rows = kb.rows([(child, "is_a", parent) for child, parent in proposed])
    monkeypatch.setattr(suggesting, "_FEWEST_ASKED", 1)  # so that the model has to be asked again
    monkeypatch.setattr(suggesting, "missing_edges", lambda _, count, **__: (rows[:count], np.ones(13)[:count]))
    monkeypatch.setattr(suggesting, "explained", lambda _, chosen: [[] for _ in chosen])
    assert [head + tail for head, _, tail in edges(complete(tmp_path, count=3))] == ["xy", "yz", "xb"]
    with pytest.raises(InputError, match="obsolete"):
        Workspace(tmp_path).decide(accept=[("x", "is_a", "o")])


def test_missing_edges_are_new_ordered_and_never_rejected_ones(folder):
    found = complete(folder, count=20)
    probabilities = [each.probability for each in found]
    assert len(set(edges(found)) - rows_of(evidence_model().kb)) == 20
    assert probabilities == sorted(probabilities, reverse=True)
    assert any(each.evidence for each in found)
    Workspace(folder).decide(reject=[found[0].edge])
    assert found[0].edge not in edges(complete(folder, count=20))


def test_filters(folder):
    assert {each.relation.id for each in complete(folder, count=5, relations="Swims In")} == {"swims in"}
    assert {each.relation.id for each in complete(folder, count=5, kind="parents")} == {"is_a"}
    assert "is_a" not in {each.relation.id for each in complete(folder, count=30, kind="facts")}
    birds = {"bird"} | {head for head, *rest in rows_of(evidence_model().kb) if rest == ["is_a", "bird"]}
    under = edges(complete(folder, count=10, under="bird"))
    assert len(under) == 10 and all(birds & {head, tail} for head, _, tail in under)
    all_found = complete(folder, count=30)
    least = all_found[10].probability
    assert complete(folder, count=30, min_probability=least) == [
        each for each in all_found if each.probability >= least
    ]


def test_doubtful_edges_are_known_ones_until_decided(folder):
    doubts = complete(folder, kind="doubtful", count=5)
    found = edges(doubts)
    assert all("instead" in doubt.evidence[0].text for doubt in doubts)
    assert len(set(found) & rows_of(evidence_model().kb)) == 5
    Workspace(folder).decide(accept=found[:1], reject=found[1:2])
    assert edges(complete(folder, kind="doubtful", count=3)) == found[2:]


def test_terms_get_parents_from_any_model_even_past_many_rejections(tmp_path):
    rows = [(f"member {n}.{m}", "is_a", f"kind {n:02}") for n in range(12) for m in range(12 - n)]
    folder = counting_model(rows, tmp_path / "model")
    Workspace(folder).decide(reject=[("newt", "is_a", f"kind {n:02}") for n in range(10)])
    found = complete(folder, terms=["newt", "eft", "newt"], count=1)
    assert edges(found) == [("newt", "is_a", "kind 10"), ("eft", "is_a", "kind 00")]
    assert edges(complete(folder, terms="eft", under="kind 05")) == [("eft", "is_a", "kind 05")]
    with pytest.raises(InputError, match="probabilit"):
        complete(folder)


def test_a_dismissed_duplicate_stays_away(folder):
    pair = ("tiurf1-fruit", "same_as", "tiurf1 fruit")  # the one with more edges is kept
    assert edges(complete(folder, kind="duplicates"))[0] == pair
    Workspace(folder).decide(reject=[pair[::-1]])
    assert pair not in edges(complete(folder, kind="duplicates"))


def test_the_command_writes_a_safe_new_table(folder, tmp_path, run):
    terms, output = write_rows(tmp_path / "terms.txt", [("=1+1 bird",)]), tmp_path / "parents.csv"
    printed = run("complete", folder, "--terms", terms, "-o", output, "--json").json
    table = pl.read_csv(output)
    assert table["tail"].to_list() == [each["tail"]["id"] for each in printed] and len(table) == 3
    assert not any(head.startswith("=") for head in table["head"])
    again = run("complete", folder, "-o", output)
    assert again.code == 2 and "exists" in again.err and pl.read_csv(output).equals(table)


@pytest.mark.parametrize(
    "options",
    ["--kind odd", "--relation flies", "--under nowhere", "--min-probability 2", "-o out.docx", "--facts facts.tsv"],
)
def test_bad_options_exit_2(folder, run, options):
    ran = run("complete", folder, *options.split())
    assert ran.code == 2 and ran.err.count("\n") == 1
