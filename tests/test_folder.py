import json
import os
import shutil
from itertools import count
from pathlib import Path

import pytest
from conftest import rows_of, same_weights

import taxokg
from taxokg import InputError, Model, storage
from taxokg.review.workspace import Workspace


@pytest.fixture
def folder(model_folder, tmp_path):
    return shutil.copytree(model_folder, tmp_path / "model")


@pytest.mark.parametrize("replacing", [False, True])
def test_a_save_that_dies_at_any_write_leaves_the_old_state(folder, toy, monkeypatch, replacing):
    new, target = taxokg.train(toy, model="transe", epochs=1), folder if replacing else folder.with_name("new")
    for fatal in range(5):
        writes = count()

        def fsync(_, fatal=fatal, writes=writes):
            if next(writes) == fatal:
                raise OSError("No space left on device")

        monkeypatch.setattr(os, "fsync", fsync)
        with pytest.raises(OSError, match="No space"):
            new.save(target)
        assert (
            Model.load(target).config.model == "hakegcn" if replacing else list(target.iterdir()) == [target / ".lock"]
        )
    monkeypatch.undo()
    new.save(target)
    assert Model.load(target).config.model == "transe"
    assert len([path for path in target.iterdir() if path.name != ".lock"]) == 5


def test_replacing_a_model_keeps_other_files(folder, toy):
    (folder / "notes.txt").write_text("mine")
    taxokg.train(toy, folder, model="frequency")
    assert (folder / "notes.txt").read_text() == "mine"
    assert not list(folder.glob("weights-*"))


def test_an_empty_folder_is_filled_in_place_and_a_killed_saves_leavings_go(tmp_path, toy, monkeypatch):
    (tmp_path / "weights-0123456789abcdef.safetensors").touch()
    (tmp_path / ".model.json.01234567.partial").mkdir()
    monkeypatch.chdir(tmp_path)
    taxokg.train(toy, ".", model="frequency")
    assert Model.load(".").config.model == "frequency"
    assert not list(tmp_path.glob("weights-*")) + list(tmp_path.glob("*.partial"))


@pytest.mark.parametrize("name", ["thesis.txt", "model.json"])
def test_nothing_but_a_model_is_overwritten(tmp_path, toy, name):
    (tmp_path / name).write_text('{"format": 1}')
    for output in (tmp_path, tmp_path / name, tmp_path / name / "below"):
        with pytest.raises(InputError, match="Choose another path"):
            taxokg.train(toy, output, model="frequency")
    assert [path.read_text() for path in tmp_path.iterdir()] == ['{"format": 1}']


@pytest.mark.parametrize("pattern", ["model.json", "names-*", "graph-*", "weights-*"])
def test_a_truncated_file_is_an_error(folder, pattern):
    [path] = folder.glob(pattern)
    path.write_bytes(path.read_bytes()[:-9])
    with pytest.raises(InputError, match="train again"):
        Model.load(folder)


@pytest.mark.parametrize(("change", "message"), [({"format": 99}, "Upgrade"), ({"validation": None}, "altered")])
def test_a_newer_or_edited_manifest_is_an_error(folder, change, message):
    manifest = folder / "model.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | change))
    with pytest.raises(InputError, match=message):
        Model.load(folder)


def test_whoever_can_read_one_file_of_a_model_can_read_all(model_folder):
    assert len({path.stat().st_mode for path in model_folder.glob("[!.]*")}) == 1


def test_a_folder_of_format_1_opens_whole(tmp_path):
    shutil.unpack_archive(Path(__file__).with_name("fixtures") / "format-1.zip", tmp_path)
    expected = json.loads((tmp_path / "expected.json").read_text())
    model, graph = Workspace(tmp_path / "model").state()
    assert sorted(map(list, rows_of(model.kb))) == expected["edges"]
    assert [[*edge, accepted] for edge, accepted in graph.verdicts.items()] == expected["decisions"]
    for name, answers in expected["answers"].items():
        model = Model.load(tmp_path / name)
        [result] = model.classify("giant fish", top=3)
        if model.config.evidence:  # fitted again
            assert result.answers[0].id == max(answers, key=answers.get)
        else:
            assert {answer.id: answer.score for answer in result.answers} == pytest.approx(answers, abs=0.05)


@pytest.mark.parametrize("is_writable", [True, False])
def test_a_folder_with_other_columns_is_fitted_again_once(evidence_model, tmp_path, monkeypatch, caplog, is_writable):
    with monkeypatch.context() as patch:
        patch.setitem(storage._COLUMNS, "candidate", ["a feature that is gone"])
        evidence_model.save(tmp_path)

    def refuse(*_):
        raise PermissionError(13, "Permission denied")

    if not is_writable:
        monkeypatch.setattr(os, "fsync", refuse)
    for load in range(2):
        caplog.clear()
        model = Model.load(tmp_path)
        assert ("fitted again from" in caplog.text) == (load == 0 or not is_writable)
        assert rows_of(model.kb) == rows_of(evidence_model.kb)
        assert same_weights(model, evidence_model)
