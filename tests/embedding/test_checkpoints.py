"""What a checkpoint resumes with, and the checkpoint that taxokg 0.1 left at step 7 of `SETTINGS` on `data()`."""

import shutil
from pathlib import Path

import polars as pl
import pytest
from conftest import interrupt_at, toy_rows

import taxokg
from taxokg import InputError
from taxokg.formats.folder import checkpoint_path

SETTINGS = {"model": "hakegcn", "dim": 8, "token_dim": 8, "negatives": 16, "epochs": 15, "bfloat16": False}


def data(confidence=0.5, definition="has feathers"):
    edges = pl.DataFrame(toy_rows(), schema=["head", "relation", "tail"], orient="row")
    return [edges.with_columns(confidence=confidence), pl.DataFrame({"id": ["bird"], "definition": [definition]})]


@pytest.mark.parametrize("change", [{"confidence": 0.6}, {"definition": "lays eggs"}], ids=str)
def test_changed_data_does_not_resume(tmp_path, change):
    with pytest.raises(KeyboardInterrupt):
        taxokg.train(data(), tmp_path / "model", on_progress=interrupt_at(2), **SETTINGS)
    with pytest.raises(InputError, match="other data or settings"):
        taxokg.train(data(**change), tmp_path / "model", resume=True, **SETTINGS)


@pytest.fixture
def interrupted(tmp_path):
    shutil.copy(
        Path(__file__).parents[1] / "fixtures" / "checkpoint-1.safetensors", checkpoint_path(tmp_path / "model")
    )
    return tmp_path / "model"


def test_a_checkpoint_of_format_1_resumes(interrupted, caplog):
    lines = []
    model = taxokg.train(
        data(), interrupted, resume=True, on_progress=lambda *shown: lines.append(shown[2]), **SETTINGS
    )
    assert lines[0].startswith("step 8,")
    assert model.history[-1]["step"] == 60
    assert "did not record the confidences" in caplog.text


@pytest.mark.parametrize(
    ("definition", "settings", "cause"),
    [
        ("lays eggs", SETTINGS, "other data or settings"),
        ("has feathers", SETTINGS | {"seed": 1}, "other data or settings"),
        ("has feathers", {"text_model": "none"}, "default model learned other edges"),
    ],
)
def test_a_checkpoint_of_format_1_says_why_it_cannot_resume(interrupted, definition, settings, cause):
    with pytest.raises(InputError, match=f"{cause}.*Resume with taxokg 0.1"):
        taxokg.train(data(definition=definition), interrupted, resume=True, **settings)
    assert checkpoint_path(interrupted).exists()
