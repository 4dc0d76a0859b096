"""One log of edits: ids, text and names, from Python, `update` and HTTP."""

import shutil
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest
from conftest import rows_of, write_rows
from fastapi.testclient import TestClient
from reviewing import PLANTS, counting_model, exported, obo_text, plant_model

import taxokg
from taxokg import InputError, Model, update
from taxokg.kb.edits import AddSynonym, AddTerm, Dismiss, Merge, Move, Postpone, SetLabel
from taxokg.review.history import Counts
from taxokg.review.server.app import create_app
from taxokg.review.workspace import ConflictError, Workspace

ANIMALS = [
    ("turkey", "is_a", "bird"),
    ("wren", "is_a", "bird"),
    ("bird", "is_a", "animal"),
    ("Peru", "is_a", "country"),
    ("wing", "part_of", "bird"),
]
ZIGZAG = ("zigzag leaf", "is_a", "leaf")


@pytest.fixture
def plants(tmp_path):
    return Workspace(plant_model(tmp_path))


@pytest.fixture
def animals(tmp_path):
    return Workspace(counting_model(ANIMALS, tmp_path / "model"))


def id_of(space, label, ending="obo"):
    return exported(space.folder, ending).resolver.find_exact(label)


def test_an_id_is_minted_once_and_never_reused(plants):
    first = plants.decide(accept=[ZIGZAG])
    assert id_of(plants, "zigzag leaf") == "PX:0000006"
    second = plants.decide(accept=[("arrow root hair", "is_a", "root hair")])
    assert [id_of(plants, label) for label in ("zigzag leaf", "arrow root hair")] == ["PX:0000006", "PX:0000007"]
    plants.undo(second)
    plants.undo(first)
    plants.decide(accept=[("bent leaf", "is_a", "leaf")])
    plants.redo(first)
    assert [id_of(plants, label) for label in ("zigzag leaf", "bent leaf")] == ["PX:0000006", "PX:0000008"]


@pytest.mark.parametrize(
    ("style", "expected"),
    [
        ("PX:0090000..0090999", "PX:0090000"),
        ("PX:0000001..PX:0000099", "PX:0000006"),
        ("PX:0090000-0090999", "PX:0090000"),
        ("LAB", "LAB:0000001"),
        ("https://example.org/t/", "https://example.org/t/zigzag-leaf-"),
    ],
)
def test_the_user_can_give_a_range_a_prefix_or_a_namespace(plants, tmp_path, run, style, expected):
    assert run("update", plants.folder, write_rows(tmp_path / "new.tsv", [ZIGZAG]), "--ids", style).code == 0
    assert id_of(plants, "zigzag leaf").startswith(expected)


def test_a_table_with_numbered_ids_gets_the_next_number(tmp_path):
    table = pl.DataFrame({"id": ["T01", "T07"], "label": ["organ", "leaf"], "parent": ["", "T01"]})
    taxokg.train(table, tmp_path, model="frequency")
    Workspace(tmp_path).decide(accept=[ZIGZAG])
    assert list(Workspace(tmp_path).edited().added) == [("T08", "is_a", "T07")]


def test_a_range_that_is_wrong_or_used_up_is_refused(plants):
    for style in ("PX:9..PX:1", "two words", "PX:1..QX:9"):
        with pytest.raises(InputError, match="Give a range"):
            plants.set_ids(style)
    plants.set_ids("PX:0000100..0000100")
    plants.decide(accept=[ZIGZAG])
    with pytest.raises(InputError, match="used up"):
        plants.decide(accept=[("bent leaf", "is_a", "leaf")])


def test_an_owl_file_with_obo_iris_gets_more_of_them(tmp_path):
    head = "@prefix obo: <http://purl.obolibrary.org/obo/> . @prefix rdfs: <http://www.w3.org/2000/01/rdf-schema#> .\n"
    body = 'obo:PX_0000001 rdfs:label "organ" . obo:PX_0000002 rdfs:label "leaf"; rdfs:subClassOf obo:PX_0000001 .'
    (tmp_path / "source.ttl").write_text(head + body)
    taxokg.train(tmp_path / "source.ttl", tmp_path / "model", model="frequency")
    space = Workspace(tmp_path / "model")
    space.decide(accept=[ZIGZAG])
    update(space.folder, write_rows(tmp_path / "new.tsv", [("bent leaf", "is_a", "PX:0000002")]))
    kb, obo = exported(space.folder, "ttl"), "http://purl.obolibrary.org/obo/PX_000000"
    assert [kb.resolver.find(label) for label in ("zigzag leaf", "bent leaf")] == [obo + "3", obo + "4"]
    assert kb.parent_ids(obo + "4") == [obo + "2"]


@pytest.mark.parametrize(
    "rows", [[("animal", "is_a", "wren")], [("eel", "is_a", "eel")], [["a", "is_a", "b"], ["b", "is_a", "a"]]]
)
def test_update_refuses_cycles_and_self_loops(animals, tmp_path, rows):
    with pytest.raises(InputError, match="own ancestor"):
        update(animals.folder, write_rows(tmp_path / "new.tsv", [("owl", "is_a", "bird"), *rows]))
    assert animals.revision() == 0 and rows_of(Model.load(animals.folder).kb) == set(ANIMALS)


def test_update_corrects_text(plants):
    for definition in ("A flat orgen.", "A flat organ."):
        update(
            plants.folder, pl.DataFrame({"id": ["PX:0000002"], "label": ["foliage leaf"], "definition": [definition]})
        )
    for kb in (Model.load(plants.folder).kb, exported(plants.folder, "obo")):
        details = kb.entities.details["PX:0000002"]
        assert (kb.entities.label_of("PX:0000002"), details.definition) == ("foliage leaf", "A flat organ.")
        assert details.synonyms == ()


def test_a_row_that_labels_a_relation_makes_no_entity(animals):
    update(animals.folder, pl.DataFrame({"id": ["part_of"], "label": ["is part of"]}))
    kb = Model.load(animals.folder).kb
    assert kb.relations.label_of("part_of") == "is part of" and "part_of" not in kb.entities.ids


def test_a_row_with_an_id_names_the_term_that_was_accepted_by_name(plants):
    plants.decide(accept=[ZIGZAG])
    update(plants.folder)
    update(plants.folder, pl.DataFrame({"id": ["PX:0000500"], "label": ["zigzag leaf"], "definition": ["Bent."]}))
    kb = exported(plants.folder, "obo")
    assert kb.resolver.matches("zigzag leaf") == ["PX:0000500"] and kb.parent_ids("PX:0000500") == ["PX:0000002"]
    assert Model.load(plants.folder).kb.resolver.find("zigzag leaf") == "PX:0000500"


def test_a_new_term_s_text_lasts_from_complete_through_update_to_export(plants, tmp_path):
    requests = pl.DataFrame({"label": ["zigzag leaf"], "definition": ["A leaf, bent."], "synonyms": ["z-leaf | zig"]})
    taxokg.complete(plants.folder, tmp_path / "placed.csv", terms=requests, count=1)
    update(plants.folder, tmp_path / "placed.csv")
    for kb in (Model.load(plants.folder).kb, exported(plants.folder, "obo"), exported(plants.folder, "obo", False)):
        details = kb.entities.details["PX:0000006"]
        assert (details.definition, set(details.synonyms)) == ("A leaf, bent.", {"z-leaf", "zig"})
    taxokg.export(plants.folder, tmp_path / "added.tsv")
    [row] = pl.read_csv(tmp_path / "added.tsv", separator="\t").select("head", "head_label", "definition").rows()
    assert row == ("PX:0000006", "zigzag leaf", "A leaf, bent.")


def suggestions(*rows):
    header = ["head", "relation", "tail", "head_label", "tail_label", "children", "definition", "ticket"]
    return pl.DataFrame([(*row, *[""] * (len(header) - len(row))) for row in rows], header, orient="row")


def test_update_takes_a_table_of_suggestions_as_a_curator_edits_it(plants):
    table = suggestions(
        ("R2", "is_a", "R1", "petal", "lateral organ", "", "A coloured leaf.", "#12"),
        ("R1", "is_a", "PX:0000001", "lateral organ", "plant part", "PX:0000002"),
        ("frond", "same_as", "PX:0000002", "frond", "leaf"),
        ("tuber", "is_a", "", "tuber", "root"),
    )
    update(plants.folder, table.rename(lambda name: name.replace("_", " ").title()))
    update(plants.folder, table)  # which changes nothing more
    edited = plants.edited()
    paths = [[term.label for term in edited.path(edited.resolver.find(label))] for label in ("petal", "frond", "tuber")]
    top = "plant part"
    assert paths == [[top, "lateral organ", "petal"], [top, "lateral organ", "leaf"], [top, "root", "tuber"]]
    assert edited.details(edited.resolver.find("petal")).definition == "A coloured leaf."
    assert (
        plants.revision() == 1
        and str(plants.counts()) == "added edges: 4, removed edges: 1, new terms: 3, changed terms: 1"
    )


def test_an_unlikely_match_beside_a_parent_makes_no_synonym(plants, caplog):
    table = suggestions(
        ("tuber", "is_a", "PX:0000001"), ("tuber", "same_as", "PX:0000003"), ("frond", "same_as", "PX:0000002")
    )
    update(plants.folder, table.with_columns(probability=pl.Series([0.9, 0.3, 0.3])))
    edited = plants.edited()
    assert [edited.resolver.find(label) for label in ("tuber", "frond")] == ["PX:0000006", "PX:0000002"]
    assert "'tuber' is more likely new" in caplog.text


def test_a_label_that_was_edited_without_its_id_is_refused(plants):
    with pytest.raises(InputError, match="tail_label says 'root'"):
        update(plants.folder, suggestions(("tuber", "is_a", "PX:0000002", "tuber", "root")))


def test_reversing_a_new_term_s_only_edge_leaves_no_trace_in_the_export(plants):
    plants.decide(accept=[ZIGZAG])
    update(plants.folder)
    plants.decide(reject=[ZIGZAG])
    assert len(exported(plants.folder, "obo").entities) == len(PLANTS)
    plants.undo(1)
    assert len(exported(plants.folder, "obo").entities) == len(PLANTS)


def test_undoing_an_acceptance_and_its_reversal_leaves_no_edge(animals):
    edge = ("wren", "is_a", "country")
    acceptance = animals.decide(accept=[edge])
    update(animals.folder)
    reversal = animals.decide(reject=[edge])
    animals.undo(acceptance)
    animals.undo(reversal)
    update(animals.folder)
    assert rows_of(exported(animals.folder)) == rows_of(Model.load(animals.folder).kb) == set(ANIMALS)


def test_undo_keeps_a_term_that_a_later_action_uses(plants):
    first = plants.decide(accept=[ZIGZAG], terms=[AddTerm("zigzag leaf", definition="Bent.")])
    plants.decide(accept=[("zigzag leaf", "is_a", "root")])
    assert plants.undo(first) == "Add “zigzag leaf” is a “leaf”"
    assert plants.edited().parents("PX:0000006") == ["PX:0000003"]
    assert plants.edited().details("PX:0000006").definition == "Bent."


def test_writing_never_merges_or_splits_on_a_guess(animals, tmp_path):
    turkey = ("Turkey", "is_a", "country")
    rows = write_rows(tmp_path / "new.tsv", [turkey])
    for write in (lambda: animals.decide(accept=[turkey]), lambda: update(animals.folder, rows)):
        with pytest.raises(InputError, match="'turkey'"):
            write()
    update(animals.folder, rows, similar="new")
    update(animals.folder, write_rows(tmp_path / "more.tsv", [("owl", "is_a", "Bird"), ("beak", "part of", "bird")]))
    update(animals.folder, write_rows(tmp_path / "same.tsv", [("Wren", "eats", "owl")]), similar="same")
    added = {turkey, ("owl", "is_a", "bird"), ("beak", "part_of", "bird"), ("wren", "eats", "owl")}
    assert rows_of(exported(animals.folder, with_kb=False)) == added


def test_a_new_term_may_share_a_label(animals):
    animals.edit([AddTerm("turkey"), Move("turkey", "country")])
    assert animals.edited().parents("turkey") == ["bird"] and animals.edited().parents("turkey (2)") == ["country"]


def test_same_as_records_a_synonym_or_merges_and_can_be_undone(plants):
    plants.decide(accept=[("frond", "same_as", "leaf")])
    merge = plants.decide(accept=[("simple leaf", "same_as", "leaf")])
    update(plants.folder)
    kb = exported(plants.folder, "obo")
    assert set(kb.entities.details["PX:0000002"].exact_synonyms) == {"frond", "simple leaf"}
    assert kb.entities.details["PX:0000004"].replaced_by == "PX:0000002" and len(kb.entities) == len(PLANTS)
    assert plants.edited().request_state("frond") == "synonym"
    plants.undo(merge)
    update(plants.folder)
    assert Model.load(plants.folder).kb.parent_ids("PX:0000004") == ["PX:0000002"]
    plants.decide(reject=[("leaf", "same_as", "simple leaf")])
    with pytest.raises(InputError, match="kept apart"):
        plants.edit([Merge("simple leaf", "leaf")])


def test_a_model_answers_to_a_merged_name(animals):
    animals.edit([Merge("wren", "turkey")])
    update(animals.folder)
    model = Model.load(animals.folder)
    assert model.kb.resolver.find("wren") == "turkey" and "wren" not in exported(animals.folder).entities.ids
    assert model.predict(("wren", "is_a", "bird"))[0].answers[0].known


def test_requests_are_dismissed_or_put_off(animals):
    animals.edit([Dismiss("dodo"), Postpone("moa")])
    animals.decide(accept=[("owl", "is_a", "bird")])
    states = [animals.edited().request_state(name) for name in ("dodo", "moa", "owl", "emu")]
    assert states == ["dismissed", "postponed", "placed", "open"]


def test_counts_keep_the_kinds_apart_and_match_the_export(animals):
    animals.decide(
        accept=[("owl", "is_a", "bird"), ANIMALS[0], ANIMALS[1]], reject=[ANIMALS[4], ("Peru", "is_a", "bird")]
    )
    animals.decide(accept=[("owl", "is_a", "bird")])
    assert animals.counts() == Counts(1, 1, 1, 0, kept_edges=2, rejected_suggestions=1, done=0, held_back=0)
    assert len(exported(animals.folder, with_kb=False)) == 1 and len(exported(animals.folder)) == len(ANIMALS)


def test_an_action_is_safe_to_retry_and_a_conflict_is_reported(animals):
    seen = animals.revision()
    action = animals.edit([SetLabel("wren", "Wren")], revision=seen, key="one")
    assert animals.edit([SetLabel("wren", "Wren")], revision=seen, key="one") == action and animals.revision() == 1
    other = Workspace(animals.folder)
    other.decide(accept=[("owl", "is_a", "bird")], revision=seen)
    with pytest.raises(ConflictError, match="Label “wren” “Wren”"):
        other.edit([Move("wren", "animal")], revision=seen)
    assert animals.undo(action, key="two") == animals.undo(action, key="two") and animals.revision() == 3


def test_the_api_writes_the_same_log(plants):
    client = TestClient(create_app(plants.folder), base_url="http://localhost:8000")
    body = {
        "accept": [["organ", "is_a", "plant part"]],
        "terms": [{"label": "organ", "definition": "A unit."}],
        "edits": [{"op": "insert", "term": "organ", "children": ["leaf", "root"]}],
        "revision": 0,
        "key": "k",
    }
    done = client.post("/api/decisions", json=body).json()
    assert client.post("/api/decisions", json=body).json() == done and done["revision"] == 1
    assert [term["label"] for term in client.get("/api/entity?name=leaf").json()["path"]] == [
        "plant part",
        "organ",
        "leaf",
    ]
    summary = client.get("/api/summary").json()
    assert (summary["counts"]["added_edges"], summary["counts"]["removed_edges"], summary["pending"]) == (3, 2, 5)
    late = {"edits": [{"op": "move", "term": "leaf", "parent": "root"}], "revision": 0}
    assert client.post("/api/decisions", json=late).status_code == 409
    assert client.post("/api/decisions", json={"edits": [{"op": "keep_statements", "term": ""}]}).status_code == 422
    assert client.delete("/api/decisions/1").json()["text"] == done["text"]
    assert [entry["action"] for entry in client.get("/api/decisions?undone=true").json()] == [1]
    assert client.post("/api/decisions/1/redo").json()["revision"] == 3
    assert client.get("/api/search?text=organ").json()[0]["new"]


def test_update_keeps_what_an_ontology_says_of_its_new_terms(plants, tmp_path):
    (tmp_path / "more.obo").write_text(obo_text({9: ("petal", 2)}) + "xref: FAO:17\n")
    update(plants.folder, tmp_path / "more.obo")
    taxokg.export(plants.folder, tmp_path / "all.obo", with_kb=True)
    assert "xref: FAO:17" in (tmp_path / "all.obo").read_text()
    assert exported(plants.folder, "obo").entities.label_of("PX:0000002") == "leaf"


def test_export_needs_neither_weights_nor_pytorch(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "format-1.zip", tmp_path)
    for path in (tmp_path / "model").iterdir():
        if path.name.startswith(("weights", "judge", "phrases", "text")):
            path.unlink()
    program = "import sys, taxokg; taxokg.export('model', 'all.tsv', with_kb=True); sys.exit('torch' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], cwd=tmp_path, check=True)
    assert len(taxokg.load(tmp_path / "all.tsv").train) > 50


@pytest.mark.parametrize("name", ["plants.obo", "plants.tsv", "animals.tsv"])
def test_decisions_of_format_1_export_the_same_statements(tmp_path, name):
    """The archive has folders that version 0.1.0 reviewed and updated, and what it exported from them."""
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "decisions-1.zip", tmp_path)
    stem, ending = name.split(".")
    folder, stored = tmp_path / stem, (tmp_path / stem / "decisions.sqlite").read_bytes()

    def check():
        for part, with_kb in (("added", False), ("whole", True)):
            old, new = taxokg.load(tmp_path / f"{stem}-{part}.{ending}").train, exported(folder, ending, with_kb)
            assert rows_of(new) == rows_of(old) and "same_as" in new.relations.ids
            assert {*zip(new.entities.ids, new.entities.labels, strict=True)} == {
                *zip(old.entities.ids, old.entities.labels, strict=True)
            }

    check()
    assert (folder / "decisions.sqlite").read_bytes() == stored
    space = Workspace(folder)
    space.undo(space.decide(accept=[("a new term", "is_a", space.edited().roots[0])]))
    update(folder)
    check()
    assert not space.held_back()


def test_a_later_sheet_may_use_the_same_request_numbers(plants):
    for label in ("petal", "sepal"):
        assert plants.edited().request_state("1", label) == "open"
        update(plants.folder, suggestions(("1", "is_a", "PX:0000002", label)))
    assert [id_of(plants, label) for label in ("petal", "sepal")] == ["PX:0000006", "PX:0000007"]
    with pytest.raises(InputError, match="is the id of 'root'"):
        update(plants.folder, suggestions(("PX:0000003", "is_a", "PX:0000002", "bract")))


def test_a_request_never_replaces_the_definition_of_a_known_term(animals):
    update(animals.folder, pl.DataFrame({"label": ["wren"], "definition": ["A small bird."]}))
    update(animals.folder, suggestions(("wren", "is_a", "animal", "wren", "", "", "Brown.")))
    assert animals.edited().details("wren").definition == "A small bird."


def test_a_term_that_was_taken_back_can_be_requested_again(animals):
    action = animals.decide(accept=[("owl", "is_a", "bird")])
    update(animals.folder)
    animals.undo(action)
    assert update(animals.folder).removed_edges == 1
    assert taxokg.complete(animals.folder, terms="owl")[0].unseen
    animals.decide(accept=[("owl", "is_a", "animal")])
    update(animals.folder)
    assert Model.load(animals.folder).kb.parent_ids("owl") == ["animal"]


def test_text_that_a_file_of_triples_cannot_hold_goes_to_a_table_of_terms(animals, tmp_path, run):
    animals.decide(accept=[("owl", "is_a", "bird")], terms=[AddTerm("owl", "", "A night bird.", ("hooter",))])
    files = tmp_path / "edges.tsv", tmp_path / "terms.tsv"
    assert run("export", animals.folder, "--with-kb", "-o", files[0], "--terms", files[1]).code == 0
    details = taxokg.load(list(files)).train.entities.details["owl"]
    assert (details.definition, details.synonyms) == ("A night bird.", ("hooter",))


def test_a_row_with_an_id_in_another_place_is_not_taken_for_the_accepted_term(plants):
    plants.decide(accept=[("tip", "is_a", "leaf")])
    row = pl.DataFrame({"id": ["PX:0000500"], "label": ["tip"], "parent": ["PX:0000003"]})
    with pytest.raises(InputError, match="--similar"):
        update(plants.folder, row)
    update(plants.folder, row, similar="new")
    assert plants.edited().resolver.matches("tip") == ["PX:0000006", "PX:0000500"]


@pytest.mark.parametrize("edit", [AddSynonym("wren", "jenny", "close"), AddTerm(7), SetLabel("wren", " ")])
def test_a_malformed_edit_is_refused_and_leaves_the_log_readable(animals, edit):
    with pytest.raises(InputError):
        animals.edit([edit])
    assert Workspace(animals.folder).history() == []
