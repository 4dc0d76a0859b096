"""The curator's list of requested terms. What is added or reworded on the page is kept beside the log of edits."""

import tempfile
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from pydantic import BaseModel, ValidationError

from taxokg.errors import InputError
from taxokg.formats.requests import Request, read_requests
from taxokg.request_terms import merged_rows
from taxokg.review.store import Log
from taxokg.review.workspace import ConflictError, Workspace

VERSION = 1
_SETTING = "requests"


@dataclass(frozen=True)
class Listed:
    given: Request  # as its sheet has it, so that the same sheet can be added again
    current: Request  # as the curator has reworded it


@dataclass(frozen=True)
class Intake:
    added: int
    repeated: int  # rows of a request that was listed already
    problems: list[str]  # of the rows that are not listed


class _Versioned(BaseModel):
    version: int = VERSION


class _StoredList(_Versioned):
    requests: list[Listed]


class RequestList:
    """The rows of `serve --terms`, then the stored ones. A request's name is the id or label that it came with."""

    def __init__(self, workspace: Workspace, served: Sequence[Request | InputError]) -> None:
        self._workspace = workspace
        self._served: dict[str, Listed] = {}
        self.served_problems = _add_rows(self._served, served).problems

    def entries(self) -> dict[str, Listed]:
        with self._workspace.transaction() as log:
            return self._read(log)

    def stored_text(self) -> str:
        with self._workspace.transaction() as log:
            return log.setting(_SETTING)

    def add(self, rows: Sequence[Request | InputError]) -> Intake:
        if not rows:
            raise InputError("There are no terms in this. Give one term a line, or a table with a column of labels.")
        with self._workspace.transaction(write=True) as log:
            entries = self._read(log)
            intake = _add_rows(entries, rows)
            self._write(log, entries)
        return intake

    def reword(self, name: str, seen: Request, wanted: Request) -> None:
        """Give a request the label, definition and synonyms of `wanted`, if it still has those of `seen`."""
        with self._workspace.transaction(write=True) as log:
            entries = self._read(log)
            if name not in entries:
                raise ConflictError(f"Not saved: the request {name!r} is no longer in the list.")
            old = entries[name].current
            if _text(old) not in (_text(seen), _text(wanted)):
                raise ConflictError(f"Not saved: {old.label!r} was reworded elsewhere in the meantime. Look again.")
            new = replace(old, label=wanted.label, definition=wanted.definition, synonyms=wanted.synonyms)
            if any(other != name and new.key in (other, each.current.key) for other, each in entries.items()):
                raise InputError(f"{new.label!r} is in the list already. Dismiss one, or choose another name.")
            self._write(log, entries | {name: replace(entries[name], current=new)})

    def remove(self, names: Iterable[str]) -> None:
        """Those of `serve --terms` stay, since their file has them."""
        leaving = set(names) - self._served.keys()
        with self._workspace.transaction(write=True) as log:
            self._write(log, {name: each for name, each in self._read(log).items() if name not in leaving})

    def _read(self, log: Log) -> dict[str, Listed]:
        if not (text := log.setting(_SETTING)):
            return dict(self._served)
        place = f"{self._workspace.folder}: its list of requests"
        try:
            if (version := _Versioned.model_validate_json(text).version) > VERSION:
                raise InputError(f"{place} has version {version}, and this taxokg reads {VERSION}. Upgrade taxokg.")
            stored = _StoredList.model_validate_json(text).requests
        except ValidationError as error:
            raise InputError(f"{place} is damaged. Restore decisions.sqlite from a copy.") from error
        return self._served | {each.given.key: each for each in stored}

    def _write(self, log: Log, entries: dict[str, Listed]) -> None:
        own = [each for name, each in entries.items() if each is not self._served.get(name)]
        log.set_setting(_SETTING, _StoredList(requests=own).model_dump_json())


def read_upload(content: bytes, file_name: str) -> list[Request | InputError]:
    """The rows of a file that came over HTTP. Its name gives the format, and stands in the messages."""
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "upload" + "".join(Path(file_name).suffixes[-2:]))
        path.write_bytes(content)

        def reworded(error: InputError) -> InputError:
            return InputError(str(error).replace(str(path), file_name))

        try:
            return [reworded(row) if isinstance(row, InputError) else row for row in read_requests(path)]
        except InputError as error:
            raise reworded(error) from error


def _add_rows(entries: dict[str, Listed], rows: Sequence[Request | InputError]) -> Intake:
    before, problems = len(entries), []
    names = {each.current.key: name for name, each in entries.items()}
    for row in rows:
        if isinstance(row, InputError):
            problems.append(str(row))
            continue
        name = names.get(row.key, row.key)
        try:
            entries[name] = _with_row(entries[name], row) if name in entries else Listed(row, row)
        except InputError as error:
            problems.append(str(error))
    added = len(entries) - before
    return Intake(added, len(rows) - added - len(problems), problems)


def _with_row(entry: Listed, row: Request) -> Listed:
    """A further row may bring synonyms or a first definition. One that brings nothing leaves the curator's text be."""
    if row.key != entry.given.key:
        return replace(entry, current=merged_rows(entry.current, row))
    given = merged_rows(entry.given, row)
    if given == entry.given:
        return entry
    return Listed(given, merged_rows(entry.current, replace(row, label=entry.current.label)))


def _text(request: Request) -> tuple[str, str, tuple[str, ...]]:
    return request.label, request.definition, request.synonyms
