"""The pending change, as rows to read, as a diff of the source file, and as a file to download."""

import difflib
import logging
import tempfile
import threading
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from taxokg.errors import InputError
from taxokg.formats.changes.table import change_table
from taxokg.formats.files import decoded, ending
from taxokg.formats.writing import WRITTEN
from taxokg.kb.difference import Difference
from taxokg.kb.edited import EditedKB
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Term
from taxokg.review.exporting import export
from taxokg.review.workspace import Workspace

log = logging.getLogger("taxokg")

_MOST_LINES = 5000  # of a diff


@dataclass(frozen=True)
class PendingChange:
    total: int
    rows: list[dict[str, str]]  # as `export --changes table` writes them
    without_parent: list[Term]  # the new terms that have none, and the terms that have lost their last


@dataclass(frozen=True)
class FileDiff:
    lines: list[str]
    total: int
    warnings: list[str]


@lru_cache(maxsize=1)
def _change_rows(edited: EditedKB) -> list[dict[str, str]]:
    return change_table(Difference.between(edited.source, edited.knowledge_base())).to_dicts()


def pending_change(edited: EditedKB, count: int) -> PendingChange:
    rows = _change_rows(edited)
    detached = [head for head, relation, _ in edited.removed if relation == edited.is_a]
    names = dict.fromkeys([*edited.new_entities(), *detached] if len(edited.source.taxonomy) else [])
    current = (name for name in names if edited.has_term(name) and not edited.details(name).obsolete)
    return PendingChange(len(rows), rows[:count], [edited.term(name) for name in current if not edited.parents(name)])


class _Warnings(logging.Handler):
    """Collects what this thread warns of."""

    def __init__(self) -> None:
        super().__init__(logging.WARNING)
        self.thread = threading.get_ident()
        self.messages: list[str] = []

    def emit(self, record: logging.LogRecord) -> None:
        if record.thread == self.thread:
            self.messages.append(record.getMessage())


def exported(workspace: Workspace, name: str, **options: Any) -> tuple[bytes, list[str]]:
    """What `export` writes to a file of this name, and what it warns of."""
    warnings = _Warnings()
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, name)
        log.addHandler(warnings)
        try:
            export(workspace.folder, path, **options)
        except InputError as error:
            raise InputError(str(error).replace(str(path), name)) from error
        finally:
            log.removeHandler(warnings)
        return path.read_bytes(), [message.replace(str(path), name).strip() for message in warnings.messages]


def editable_source(kb: KnowledgeBase) -> str | None:
    """The name of the source file, if it is one text file in a format that `export` writes."""
    source = kb.provenance.source
    is_text = source is not None and ending(Path(source.name)) in {*WRITTEN} - {".xlsx", ".parquet"}
    return Path(source.name).name if source and is_text else None


def file_diff(workspace: Workspace) -> FileDiff:
    """From the source file to `export --with-kb` in the same format."""
    kb = workspace.edited().source
    name, source = editable_source(kb), kb.provenance.source
    if name is None or source is None:
        raise InputError("The source is not one text file of a format that taxokg writes, so there is no diff of it.")
    content, warnings = exported(workspace, name, with_kb=True)
    before, after = (
        decoded(raw, Path(name), source.reading.get("encoding"))[0].splitlines() for raw in (source.content, content)
    )
    lines = list(difflib.unified_diff(before, after, n=2, lineterm=""))[2:]
    return FileDiff(lines[:_MOST_LINES], len(lines), warnings)
