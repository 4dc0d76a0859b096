"""Evaluate a model on held-out edges."""

import logging
import os
from pathlib import Path

from taxokg.errors import InputError
from taxokg.evaluation.judging import read_validity, write_sheet
from taxokg.evaluation.protocol import Evaluator, Report
from taxokg.formats.loading import Data, load
from taxokg.model import Model

log = logging.getLogger("taxokg")


def evaluate(
    model: Model,
    data: Data = None,
    *,
    split: str = "test",
    sheet: str | os.PathLike[str] | None = None,
    sample: int = 100,
    judged: str | os.PathLike[str] | None = None,
) -> Report:
    """The model's figures on one split of `data` or, without `data`, the validation figures kept from training.

    A table or frame has no splits, so all its edges are asked. `sheet` names a new CSV file for the top five answers
    to `sample` queries of each task, for people to judge. `judged` names such a sheet, filled in, and adds validity.
    """
    if judged is not None:
        verdicts = read_validity(Path(judged))
        figures = evaluate(model, data, split=split, sheet=sheet, sample=sample) if data is not None else {}
        return {task: figures.get(task, {}) | validity for task, validity in verdicts.items()}
    if data is None:
        if sheet is not None:
            raise InputError("A sheet is drawn from held-out data. Give DATA too.")
        if model.validation is None:
            raise InputError("This model had too few edges to validate on, so it keeps no figures. Give DATA.")
        return model.validation
    if split not in ("test", "valid"):
        raise InputError(f"The split is test or valid, not {split!r}.")
    if sheet is not None and Path(sheet).exists():
        raise InputError(f"{sheet}: already exists, and may hold verdicts. Choose another path.")
    parts = load(data, find_is_a=not model.kb.keeps_is_a_as_fact).parts
    is_folder = isinstance(data, str | os.PathLike) and Path(data).is_dir()
    if not (is_folder or len(parts["valid"]) or len(parts["test"])):
        split = "train"
    asked = parts.pop(split)
    if not len(asked):
        other = "valid" if split == "test" else "test"
        remedy = f"Use --split {other}." if len(parts.get(other, ())) else "Leave DATA out for the validation figures."
        raise InputError(f"The data has no {split} edges. {remedy}")
    if split == "valid":
        del parts["test"]  # settings are chosen on these figures, so not even the filter may know the test edges
    evaluator = Evaluator(model.kb, asked, list(parts.values()))
    if not len(evaluator.asked):
        raise InputError(f"The model already has all {len(asked):,} edges asked. Give edges that it has not seen.")
    if overlap := len(evaluator.overlap):
        log.warning("The model already has %d of the %d edges asked, so they are left out.", overlap, len(asked))
    report, proposals = evaluator.evaluate(model.scorer(evaluator.kb))
    if sheet is not None:
        write_sheet(Path(sheet), evaluator.kb, proposals, sample, model.config.seed)
    return report
