"""Training again into a folder that has a log."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from conftest import rows_of, write_rows
from reviewing import PLANTS, counting_model, exported, plant_model

import taxokg
from taxokg import Model, update
from taxokg.kb.edits import AddTerm, MarkObsolete, Merge, Move, SetDefinition, SetLabel
from taxokg.review.workspace import Workspace


def taxonomy(pairs):
    return [(child, "is_a", parent) for child, parent in pairs.split()]


def retrained(tmp_path, pairs, *later, accept="", reject=""):
    space = Workspace(counting_model(taxonomy(pairs), tmp_path / "model"))
    space.decide(taxonomy(accept), taxonomy(reject))
    for each in later:
        counting_model(taxonomy(each), space.folder)
    return space


def assert_is(space, pairs, held_back):
    assert rows_of(exported(space.folder)) == rows_of(Model.load(space.folder).kb) == set(taxonomy(pairs))
    assert [each.state for each in space.held_back()] == held_back and space.counts().held_back == len(held_back)


def test_edges_from_update_outlast_training_and_are_exported(tmp_path, caplog):
    folder, new = counting_model(taxonomy("ar br"), tmp_path / "model"), [("n", "is_a", "a"), ("n", "eats", "b")]
    update(folder, write_rows(tmp_path / "new.tsv", new))
    for _ in range(2):
        with caplog.at_level("INFO"):
            counting_model(taxonomy("ar br cr"), folder)
        assert rows_of(Model.load(folder).kb) == {*taxonomy("ar br cr"), *new}
        assert rows_of(exported(folder, with_kb=False)) == set(new)
    assert "added edges: 2, new terms: 1" in caplog.text
    assert rows_of(Workspace(folder).edited().source) == set(taxonomy("ar br cr"))


def test_what_the_source_has_taken_in_is_done(tmp_path):
    space = retrained(tmp_path, "ar br xa", "ar br xb nb", accept="xb nb", reject="xa")
    assert_is(space, "ar br xb nb", [])
    assert str(space.counts()) == "done: 4"


@pytest.mark.parametrize("sources", [["ar br cr xa xb", "ar br cr xa"], ["ar br cr xa xc"]])
def test_an_edge_that_the_source_has_corrected_does_not_come_back(tmp_path, sources):
    assert_is(retrained(tmp_path, "ar br cr xa", *sources, accept="xb"), sources[-1], ["stale"])


def test_an_edit_makes_no_cycle_with_a_new_edge(tmp_path):
    assert_is(retrained(tmp_path, "ar br", "ar br ba", accept="ab"), "ar br ba", ["conflict"])


def test_half_a_move_is_not_made(tmp_path):
    assert_is(retrained(tmp_path, "ar br xa", "ar xa", accept="xb", reject="xa"), "ar xa", ["stale", "stale"])


def test_an_edit_does_not_attach_to_a_later_homonym(tmp_path):
    assert_is(retrained(tmp_path, "ar br", "ar br nb", accept="na"), "ar br nb", ["conflict", "stale"])
    space = Workspace(plant_model(tmp_path / "obo"))
    space.decide(accept=[("blade", "is_a", "leaf")])
    plant_model(tmp_path / "obo", PLANTS | {9: ("blade", 3)})
    assert not space.edited().added and "of its own" in space.held_back()[0].reason


def test_a_new_term_is_found_under_the_id_that_the_source_gave_it(tmp_path):
    space = Workspace(plant_model(tmp_path))
    space.decide(accept=[("blade", "is_a", "leaf"), ("tip", "is_a", "blade")])
    plant_model(tmp_path, PLANTS | {9: ("blade", 2)})
    assert list(space.edited().added) == [("PX:0000007", "is_a", "PX:0000009")] and not space.held_back()


def test_a_minted_id_that_the_source_has_given_to_another_term_is_a_conflict(tmp_path):
    space = Workspace(plant_model(tmp_path))
    space.decide(accept=[("blade", "is_a", "leaf")])
    plant_model(tmp_path, PLANTS | {6: ("tuber", 3)})
    assert not space.edited().added and "PX:0000006 for 'tuber'" in space.held_back()[0].reason
    assert space.held_back()[1].text == "Add “blade” is a “leaf”"
    space.decide(accept=[("blade", "is_a", "leaf")])
    space.undo(1)
    assert list(space.edited().added) == [("PX:0000007", "is_a", "PX:0000002")] and not space.held_back()


@pytest.mark.parametrize("labels", [True, False])
def test_other_data_under_the_same_numeric_ids_is_left_alone(tmp_path, labels):
    def train(names, parents):
        table = pl.DataFrame({"id": list("123456"), "label": names.split(), "parent": parents.split(",")})
        return taxokg.train(table if labels else table.drop("label"), tmp_path / "model", model="frequency").kb

    train("animal bird fish wren eel bat", ",1,1,2,3,2")
    space = Workspace(tmp_path / "model")
    space.edit([Move("6", "3")])
    other = train("tool saw drill bit jig hand", "5,5,4,5,,2")
    assert other.parent_ids("6") == ["2"] and space.counts().held_back == 2
    assert train("animal bird fish wren eel bat", ",1,1,2,3,2").parent_ids("6") == ["3"]


def test_every_kind_of_edit_is_done_once_its_export_is_the_source(tmp_path):
    space = Workspace(plant_model(tmp_path))
    space.decide(accept=[("blade", "is_a", "simple leaf")], terms=[AddTerm("blade", "", "Flat.", ("lamina",))])
    space.edit([Move("blade", "root"), SetLabel("blade", "leaf blade"), SetDefinition("leaf", "Green.")])
    space.edit([Merge("simple leaf", "leaf"), MarkObsolete("root hair")])
    taxokg.export(space.folder, tmp_path / "next.obo", with_kb=True)
    taxokg.train(tmp_path / "next.obo", space.folder, model="frequency")
    assert str(space.counts()).startswith("done: ") and not space.held_back()
    assert rows_of(Model.load(space.folder).kb) == rows_of(taxokg.load(tmp_path / "next.obo").train)


def test_text_that_the_source_has_changed_too_is_held_back(tmp_path):
    def train(label, definition):
        table = pl.DataFrame(
            {"id": ["1", "2"], "label": ["bird", label], "parent": ["", "1"], "definition": ["", definition]}
        )
        return taxokg.train(table, tmp_path / "model", model="frequency").kb.entities

    train("wren", "Small.")
    Workspace(tmp_path / "model").edit([SetDefinition("wren", "Tiny."), SetLabel("wren", "wrens")])
    names = train("wren", "Brown.")
    assert (names.labels[1], names.definitions[1]) == ("wrens", "Brown.")
    assert train("house wren", "Small.").labels[1] == "house wren"


def test_held_back_edits_are_shown_and_can_be_undone(tmp_path, run):
    space = retrained(tmp_path, "ar br", accept="ab")
    source = write_rows(tmp_path / "source.tsv", taxonomy("ar br ba"))
    assert "Add “a” is a “b” (action 1)" in run("train", source, "-o", space.folder, "--model", "frequency").err
    assert "held back" in run("export", space.folder, "-o", tmp_path / "all.tsv", "--with-kb").err
    [shown] = run("edits", space.folder, "--json").json
    assert shown["counts"]["held_back"] == 1 and "own ancestor" in shown["held_back"][0]["reason"]
    assert "conflict" in run("edits", space.folder).out
    assert "Undone: Add" in run("edits", space.folder, "--undo", 1).err and not space.held_back()


def test_decisions_of_format_1_are_checked_against_the_model_they_were_made_on(tmp_path):
    shutil.unpack_archive(Path(__file__).parents[1] / "fixtures" / "decisions-1.zip", tmp_path)
    rows = rows_of(taxokg.load(tmp_path / "animals.tsv").train) | {("whale", "is_a", "cetacean")}
    kb = Model.load(counting_model(sorted(rows), tmp_path / "animals")).kb
    assert kb.parent_ids("seal") == ["mammal"] and "mammal" not in kb.parent_ids("whale")


def test_a_new_term_whose_parent_is_gone_is_not_exported(tmp_path):
    space = retrained(tmp_path, "ar br", "ar", accept="nb")
    assert_is(space, "ar", ["stale"])
    assert "n" not in exported(space.folder, "obo").entities.ids


def test_unrelated_data_takes_in_nothing(tmp_path):
    assert_is(retrained(tmp_path, "ar br", "xy", accept="nm"), "xy", ["stale"] * 3)
