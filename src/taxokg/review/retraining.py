"""Training into a folder that has a log: the model learns from its new source with the edits that still hold."""

from __future__ import annotations

import logging
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from taxokg.errors import InputError
from taxokg.formats.folder import locked
from taxokg.formats.stored import read_kb
from taxokg.kb.edits import AddTerm
from taxokg.kb.graph import Dataset, KnowledgeBase
from taxokg.review.history import counts, held_back
from taxokg.review.migration import migrate
from taxokg.review.replay import Replay, replay
from taxokg.review.staleness import DONE, fingerprint, is_stated
from taxokg.review.store import FILE, transaction
from taxokg.review.workspace import Folder, Workspace

if TYPE_CHECKING:
    from taxokg.model import Model

log = logging.getLogger("taxokg")

_SHOWN = 5


def with_edits(data: Dataset, folder: Folder | None) -> Dataset:
    """What to train on: `data` with the edits in the folder's log, if it has one."""
    if folder is None or not (Path(folder) / FILE).exists():
        return data
    replayed = _replayed(Path(folder), data.train)
    if summary := str(counts(replayed)):
        log.info("%s has a log of edits, which the new model takes in (%s).", folder, summary)
    warn_of_held_back(replayed, folder)
    kb = replayed.edited.knowledge_base()
    if len(data.train) and not len(kb):
        raise InputError(f"The edits in {folder} remove every edge. Undo some, or train into another folder.")
    return replace(data, train=kb)


def save_trained(model: Model, source: KnowledgeBase, folder: Folder) -> None:
    """Save a model that was trained on `with_edits`. The log keeps `source`, and notes what that has taken in."""
    if not (Path(folder) / FILE).exists():
        model.save(folder)
        return
    with locked(Path(folder)):
        workspace = Workspace(folder)
        workspace.save_model(model, source)
        replayed = workspace.replay()
        taken_in = [
            (action.id, position)
            for action in replayed.actions
            for position, status in enumerate(replayed.statuses.get(action.id, ()))
            if status == DONE
            and (isinstance(action.edits[position], AddTerm) or is_stated(action.edits[position], source))
        ]
        with workspace.transaction(write=True) as stored:
            stored.mark_taken_in(taken_in)


def warn_of_held_back(replayed: Replay, folder: Folder) -> None:
    if held := held_back(replayed):
        message = "%d edit(s) no longer fit the source, and are held back. `taxokg edits %s` lists them."
        log.warning(message, len(held), folder)
        for each in held[:_SHOWN]:
            log.warning("  %s (action %d). %s", each.text, each.action, each.reason)


def _replayed(folder: Path, source: KnowledgeBase) -> Replay:
    """Decisions of format 1 are migrated now, while the model that they were made on is still there."""

    def old_kb() -> KnowledgeBase:
        try:
            return read_kb(folder)
        except InputError:  # training again is the remedy for a damaged model
            return source

    with transaction(folder, lambda stored: migrate(stored, old_kb()), write=True) as stored:
        return replay(source, fingerprint(source), stored.actions())
