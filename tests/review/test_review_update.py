import numpy as np
import polars as pl
import pytest
from conftest import rows_of, write_rows
from reviewing import counting_model, evidence_model

import taxokg
from taxokg import InputError, Model
from taxokg.formats import folder as model_files
from taxokg.review.exporting import export
from taxokg.review.updating import Changes, update
from taxokg.review.workspace import Workspace

WREN, WRONG = ("wren", "is_a", "bird"), ("loot5 tool", "is_a", "fish")
SKOS = """@prefix skos: <http://www.w3.org/2004/02/skos/core#> . @prefix : <http://example.org/> .
:1 a skos:Concept; skos:prefLabel "Animals"@en .
:2 a skos:Concept; skos:prefLabel "Birds"@en; skos:broader :1 .
"""


@pytest.fixture
def space(tmp_path):
    evidence_model().save(tmp_path / "model")
    return Workspace(tmp_path / "model")


def test_update_takes_files_and_decisions_and_keeps_numbers(space, tmp_path, caplog):
    old, refused = space.model().kb, ("wren", "is_a", "tool")
    space.decide(accept=[WREN], reject=[WRONG, refused])
    new = [("owl", "is_a", "night bird"), ("owl", "hunts", "wren")]
    assert update(space.folder, write_rows(tmp_path / "new.tsv", [*new, refused])) == Changes(3, 1, 3, 1, 0)
    assert "Left out 1" in caplog.text
    model, graph = space.state()
    assert rows_of(model.kb) == rows_of(old) - {WRONG} | {WREN, *new}
    assert model.kb.entities.ids[: len(old.entities)] == old.entities.ids
    assert set(graph.added) == {WREN, *new}
    [result] = model.predict(("owl", "hunts", "?"), include_known=True)
    assert (result.unseen, result.answers[0].id) == ([], "wren")
    assert "night bird" in [answer.id for answer in model.classify("barn owl")[0].answers]
    assert update(space.folder) == Changes(0, 0, 0, 0, 0)


def test_a_decision_in_the_model_can_be_undone_or_reversed(space):
    action = space.decide(accept=[WREN])
    update(space.folder)
    space.undo(action)
    assert update(space.folder).removed_edges == 1
    space.redo(action)
    assert update(space.folder).added_edges == 1
    space.decide(reject=[WREN])
    assert update(space.folder).removed_edges == 1


def test_vectors_leave_out_a_term_that_was_taken_back(space, tmp_path):
    known, action = space.model().kb.entities.ids, space.decide(accept=[WREN])
    update(space.folder)
    space.undo(action)
    update(space.folder)
    assert export(space.folder, tmp_path / "vectors.npz", vectors=True) == len(known)
    assert tuple(np.load(tmp_path / "vectors.npz")["ids"]) == known


@pytest.mark.parametrize("parents", ["abcdefgh", "abbbbbbb"])
def test_pairs_under_known_parents_need_no_header(tmp_path, parents):
    folder = counting_model([(f"{letter} kind", "is_a", "thing") for letter in "abcdefgh"], tmp_path / "model")
    codes = write_rows(tmp_path / "codes.tsv", [(f"T{n}", f"{letter} kind") for n, letter in enumerate("abcdefgh")])
    with pytest.raises(InputError, match="--columns"):
        update(folder, codes)
    pairs = [(f"new {own}", f"{parent} kind") for own, parent in zip("stuvwxyz", parents, strict=True)]
    assert update(folder, write_rows(tmp_path / "pairs.tsv", pairs)) == Changes(8, 0, 8, 0, 0)


def test_another_confidence_for_a_known_edge_is_counted(tmp_path, caplog):
    rows = [("owl", "hunts", "wren", "0.3"), ("owl", "hunts", "vole", "0.7")]
    taxokg.train(write_rows(tmp_path / "old.tsv", rows), tmp_path / "model", model="frequency")
    update(tmp_path / "model", write_rows(tmp_path / "new.tsv", [rows[0], (*rows[1][:3], "0.9")]))
    assert "1 known edge(s) keep the confidence" in caplog.text


def test_a_failed_update_leaves_the_old_model(space, tmp_path, run, monkeypatch):
    space.decide(accept=[WREN])
    assert run("update", space.folder, tmp_path / "missing.tsv").code == 2
    write = model_files.write_file

    def full_disk(path, content):
        if path.name == model_files.MANIFEST:
            raise OSError("No space left on device")
        write(path, content)

    monkeypatch.setattr(model_files, "write_file", full_disk)
    assert run("update", space.folder).code == 1
    assert rows_of(Model.load(space.folder).kb) == rows_of(evidence_model().kb)
    assert list(space.edited().added) == [WREN]


def test_a_table_may_name_entities_by_label(tmp_path):
    (tmp_path / "source.ttl").write_text(SKOS)
    taxokg.train(tmp_path / "source.ttl", tmp_path / "model", model="frequency")
    update(tmp_path / "model", write_rows(tmp_path / "new.tsv", [("Wrens", "is_a", "Birds")]))
    kb = Model.load(tmp_path / "model").kb
    assert kb.parent_ids(kb.resolver.find_exact("Wrens")) == ["http://example.org/2"]
    update(tmp_path / "model", pl.DataFrame({"child": ["Tits"], "parent": ["Birds"], "confidence": [0.25]}))
    assert sorted(Model.load(tmp_path / "model").kb.weights) == [0.25, 1, 1]
    assert update(tmp_path / "model", pl.DataFrame({"id": ["Tits"], "synonyms": ["Titmice"]})) == Changes(0, 0, 0, 0, 1)


def test_an_update_cannot_empty_a_model(tmp_path):
    taxokg.train(write_rows(tmp_path / "one.tsv", [WREN]), tmp_path / "model", model="frequency")
    Workspace(tmp_path / "model").decide(reject=[WREN])
    with pytest.raises(InputError, match="no edge"):
        update(tmp_path / "model")


@pytest.mark.parametrize("name", ["suggested.tsv", "suggested.xlsx", "suggested.jsonl"])
def test_update_takes_what_complete_writes(space, tmp_path, name):
    found = taxokg.complete(space.folder, tmp_path / name, count=3)
    update(space.folder, tmp_path / name)
    assert rows_of(space.model().kb) - rows_of(evidence_model().kb) == {each.edge for each in found} != set()


def test_export_writes_the_accepted_edges_alone_or_with_the_rest(space, tmp_path, run):
    assert "No new edge" in run("export", space.folder, "-o", tmp_path / "none.tsv").err
    space.decide(accept=[WREN, ("bird", "is_a", "thing")], reject=[WRONG])
    export(space.folder, tmp_path / "accepted.csv")
    assert run("export", space.folder, "-o", tmp_path / "all.tsv", "--with-kb").code == 0
    assert rows_of(taxokg.load(tmp_path / "accepted.csv").train) == {WREN}
    assert rows_of(taxokg.load(tmp_path / "all.tsv").train) == rows_of(evidence_model().kb) - {WRONG} | {WREN}


def test_export_uses_the_source_s_predicate_and_never_replaces_it(tmp_path):
    source = tmp_path / "source.ttl"
    source.write_text(SKOS)
    taxokg.train(source, tmp_path / "model", model="frequency")
    Workspace(tmp_path / "model").decide(accept=[("Wrens", "is_a", "Birds")])
    export(tmp_path / "model", tmp_path / "accepted.nt")
    assert "skos/core#broader> <http://example.org/2>" in (tmp_path / "accepted.nt").read_text()
    with pytest.raises(InputError, match="exists"):
        export(tmp_path / "model", source, with_kb=True)
    assert source.read_text() == SKOS


def test_vectors_come_with_their_names(space, tmp_path):
    model = space.model()
    for name in ("v.npz", "v.parquet"):
        export(space.folder, tmp_path / name, vectors=True)
    arrays, table = np.load(tmp_path / "v.npz"), pl.read_parquet(tmp_path / "v.parquet")
    assert arrays["ids"].tolist() == table["id"].to_list() == list(model.kb.entities.ids)
    assert np.array_equal(arrays["vectors"], model.vectors())
    assert np.array_equal(table["vector"].to_numpy(), model.vectors())
    with pytest.raises(InputError, match="npz"):
        export(space.folder, tmp_path / "v.ttl", vectors=True)
