"""Evaluate a model on held-out edges."""

import logging
import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from taxokg.errors import InputError
from taxokg.evaluation.placing import evaluate_placing
from taxokg.evaluation.protocol import Evaluator, Report
from taxokg.evaluation.validity import read_validity, write_sheet
from taxokg.formats.loading import Data, load
from taxokg.kb.graph import KnowledgeBase, renumbered
from taxokg.kb.vocabulary import Vocabulary
from taxokg.model import Model
from taxokg.scorer import Scorer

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

    A table or frame has no splits, so all its edges are asked, and its new terms are also placed as one batch.
    `sheet` names a new CSV file for the top five answers to `sample` queries of each task, for people to judge.
    `judged` names such a sheet, filled in, and adds validity.
    """
    if judged is not None:
        verdicts = read_validity(Path(judged))
        figures = evaluate(model, data, split=split, sheet=sheet, sample=sample) if data is not None else {}
        return figures | {task: figures.get(task, {}) | validity for task, validity in verdicts.items()}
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
        split, parts["train"] = "train", _with_known_ids(model.kb, parts["train"])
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
    scorer = model.scorer(evaluator.kb)
    report, best = evaluator.evaluate(scorer)
    if sheet is not None:
        write_sheet(Path(sheet), evaluator.kb, best, sample, model.config.seed)
    return (_placing(model, scorer, evaluator.asked) if split == "train" else {}) | report


def _with_known_ids(kb: KnowledgeBase, table: KnowledgeBase) -> KnowledgeBase:
    """A table may name the model's terms by label or path. A name that is only a parent cannot be a new term."""
    names, only_parents = table.entities, set(np.setdiff1d(table.concepts, table.taxonomy[:, 0]).tolist())
    ids = list(names.ids)
    for number, (name, label) in enumerate(zip(names.ids, names.labels, strict=True)):
        if name == label:
            ids[number] = (kb.resolver.find if number in only_parents else kb.resolver.find_exact)(name) or name
    new = np.array([number for number, name in enumerate(ids) if name not in kb.entities.numbers], np.int64)
    if unknown := [ids[number] for number in new if number in only_parents and ids[number] == names.labels[number]]:
        log.warning("%d parent(s) are not in the model and have no row, such as %r.", len(unknown), unknown[0])
    entities = names.take(new).joined(Vocabulary.of(ids))[0]
    numbers = np.array([entities.numbers[name] for name in ids], np.int64)
    return replace(table, entities=entities).with_edges(
        renumbered(table.edges, numbers, np.arange(len(table.relations)))
    )


def _placing(model: Model, scorer: Scorer, asked: KnowledgeBase) -> Report:
    """The batch is the table's terms that the taxonomy lacks, those without a right parent included."""
    kb = scorer.kb
    is_listed = asked.ends_of(asked.taxonomy) | (asked.degrees == 0) & (
        np.arange(len(kb.entities)) >= len(model.kb.entities)
    )
    terms = np.flatnonzero(is_listed & ~kb.ends_of(kb.taxonomy))
    if not (len(kb.taxonomy) and np.isin(terms, asked.taxonomy[:, 0]).any()):
        return {}
    text_embeddings = model.network.text_embeddings if model.network else None
    return {"placing": evaluate_placing(scorer, terms, asked.taxonomy, text_embeddings)}
