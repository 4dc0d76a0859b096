"""The log of edits: one SQLite file in the model's folder. Nothing is deleted from it: undo marks an action."""

import sqlite3
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Annotated, Literal, NamedTuple

from pydantic import Field, TypeAdapter, ValidationError

from taxokg.errors import InputError
from taxokg.kb.edits import Edit
from taxokg.kb.graph import Edge

FILE = "decisions.sqlite"
VERSION = 2
_WAIT_SECONDS = 30  # for a writer in another process
_SCHEMA = (
    """CREATE TABLE actions (id INTEGER PRIMARY KEY, time TEXT NOT NULL, undone INTEGER NOT NULL, note TEXT NOT NULL,
       basis TEXT NOT NULL)""",
    """CREATE TABLE edits (action INTEGER NOT NULL REFERENCES actions, position INTEGER NOT NULL, edit TEXT NOT NULL,
       taken_in INTEGER NOT NULL DEFAULT 0, PRIMARY KEY (action, position))""",
    # Each action, undo and redo is an event, and makes a new revision.
    "CREATE TABLE events (revision INTEGER PRIMARY KEY, kind TEXT NOT NULL, action INTEGER NOT NULL, key TEXT UNIQUE)",
    # Every id that a new term has had. `name` is set for a term that format 1 knew by its name alone.
    "CREATE TABLE ids (id TEXT PRIMARY KEY, name TEXT)",
    "CREATE TABLE settings (name TEXT PRIMARY KEY, value TEXT NOT NULL)",
    # The source of a model that has taken in edits, by the fingerprint of that model's knowledge base.
    "CREATE TABLE sources (model TEXT NOT NULL, name TEXT NOT NULL, content BLOB NOT NULL, PRIMARY KEY (model, name))",
    f"PRAGMA user_version = {VERSION}",
)

EventKind = Literal["action", "undo", "redo"]


@dataclass(frozen=True)
class Basis:
    """What the source said, when an action was made, about the terms that it names. Keys are ids."""

    source: str  # its fingerprint
    sample: dict[str, str] = field(default_factory=dict)  # the labels of a few terms from all over it
    labels: dict[str, str] = field(default_factory=dict)
    new_labels: dict[str, str] = field(default_factory=dict)  # of the terms that only the log has
    relation_labels: dict[str, str] = field(default_factory=dict)
    definitions: dict[str, str] = field(default_factory=dict)
    tails: dict[str, dict[str, list[str]]] = field(default_factory=dict)  # by head and relation
    homonyms: dict[str, list[str]] = field(default_factory=dict)  # of each new term
    edges: dict[str, list[Edge]] = field(default_factory=dict)  # a few, of each term whose label says nothing


class Action(NamedTuple):
    """Edits that are made, and undone, together."""

    id: int
    time: str
    edits: Sequence[Edit]
    basis: Basis
    note: str = ""  # such as the file that `update` read
    undone: bool = False
    taken_in: frozenset[int] = frozenset()  # the positions of the edits that some source has stated


class Event(NamedTuple):
    kind: EventKind
    action: int


_EDIT: TypeAdapter[Edit] = TypeAdapter(Annotated[Edit, Field(discriminator="op")])
_BASIS = TypeAdapter(Basis)


class Log:
    """The file during one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.run, self._run_many = connection.execute, connection.executemany

    def create_tables(self) -> None:
        for statement in _SCHEMA:
            self.run(statement)

    def revision(self) -> int:
        return self.run("SELECT coalesce(max(revision), 0) FROM events").fetchone()[0]

    def events_after(self, revision: int) -> list[Event]:
        return list(map(Event._make, self.run("SELECT kind, action FROM events WHERE revision > ?", (revision,))))

    def event_with(self, key: str | None) -> Event | None:
        row = self.run("SELECT kind, action FROM events WHERE key = ?", (key,)).fetchone()
        return row and Event(*row)

    def actions(self) -> list[Action]:
        """Oldest first, with the undone ones."""
        actions = []
        for number, time, undone, note, basis in self.run("SELECT * FROM actions ORDER BY id").fetchall():
            rows = self.run("SELECT edit, taken_in FROM edits WHERE action = ? ORDER BY position", (number,)).fetchall()
            edits = [_EDIT.validate_json(edit) for edit, _ in rows]
            taken_in = frozenset(position for position, (_, is_taken) in enumerate(rows) if is_taken)
            actions.append(Action(number, time, edits, _BASIS.validate_json(basis), note, bool(undone), taken_in))
        return actions

    def add(self, edits: Sequence[Edit], basis: Basis, note: str = "", key: str | None = None) -> Action:
        [number] = self.run("SELECT coalesce(max(id), 0) + 1 FROM actions").fetchone()
        action = Action(number, datetime.now(UTC).isoformat(timespec="seconds"), edits, basis, note)
        self.insert(action, key)
        return action

    def insert(self, action: Action, key: str | None = None) -> None:
        basis = _BASIS.dump_json(action.basis).decode()
        self.run(
            "INSERT INTO actions VALUES (?, ?, ?, ?, ?)", (action.id, action.time, action.undone, action.note, basis)
        )
        rows = ((action.id, position, _as_json(edit)) for position, edit in enumerate(action.edits))
        self._run_many("INSERT INTO edits (action, position, edit) VALUES (?, ?, ?)", rows)
        self._add_event("action", action.id, key)

    def set_undone(self, action: int, undone: bool, key: str | None) -> None:
        self.run("UPDATE actions SET undone = ? WHERE id = ?", (undone, action))
        self._add_event("undo" if undone else "redo", action, key)

    def _add_event(self, kind: EventKind, action: int, key: str | None) -> None:
        self.run("INSERT INTO events (kind, action, key) VALUES (?, ?, ?)", (kind, action, key))

    def mark_taken_in(self, edits: Sequence[tuple[int, int]]) -> None:
        """`edits` are pairs of action and position."""
        self._run_many("UPDATE edits SET taken_in = 1 WHERE action = ? AND position = ?", edits)

    def used_ids(self) -> dict[str, str | None]:
        return dict(self.run("SELECT id, name FROM ids"))

    def add_ids(self, ids: Mapping[str, str | None]) -> None:
        self._run_many("INSERT OR IGNORE INTO ids VALUES (?, ?)", ids.items())

    def setting(self, name: str) -> str:
        row = self.run("SELECT value FROM settings WHERE name = ?", (name,)).fetchone()
        return row[0] if row else ""

    def set_setting(self, name: str, value: str) -> None:
        self.run("INSERT OR REPLACE INTO settings VALUES (?, ?)", (name, value))

    def source_files(self, model: str) -> dict[str, bytes]:
        return dict(self.run("SELECT name, content FROM sources WHERE model = ?", (model,)))

    def keep_source(self, model: str, files: Mapping[str, bytes]) -> None:
        self.run("DELETE FROM sources WHERE model = ?", (model,))
        self._run_many("INSERT INTO sources VALUES (?, ?, ?)", [(model, *file) for file in files.items()])

    def drop_other_sources(self, model: str) -> None:
        self.run("DELETE FROM sources WHERE model != ?", (model,))


def _as_json(edit: Edit) -> str:
    """Read back at once, since an edit with a field of the wrong type would make the whole log unreadable."""
    text = _EDIT.dump_json(edit, warnings=False)
    try:
        _EDIT.validate_json(text)
    except ValidationError as error:
        raise InputError(f"{edit} cannot be stored: {error.errors()[0]['msg']}.") from error
    return text.decode()


@contextmanager
def transaction(folder: Path, migrate: Callable[[Log], None], *, write: bool = False) -> Iterator[Log]:
    """Changes are on the disk when the block ends, and dropped if it raises. Writers take turns.

    Reading changes no file, so a model on a read-only disk can be served. `migrate` brings format 1 up to date.
    """
    path = folder / FILE
    # An empty file is one that a first writer has yet to commit to.
    on_disk = write or (path.exists() and path.stat().st_size > 0)
    try:
        with closing(_connect(path if on_disk else ":memory:")) as connection, closing(_connect(":memory:")) as copy:
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            version = _version(connection, path)
            if version == 1 and not write:
                connection.backup(copy)
                connection = copy
                connection.execute("BEGIN")
            log = Log(connection)
            if version == 0:
                log.create_tables()
            elif version == 1:
                migrate(log)
            yield log
            connection.execute("COMMIT" if write else "ROLLBACK")
    except sqlite3.OperationalError as error:
        raise OSError(f"{path}: cannot be used ({error}). Nothing was changed.") from error
    except (sqlite3.DatabaseError, ValidationError) as error:
        raise InputError(f"{path}: is damaged ({error}). Restore it, or move it away to start afresh.") from error


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=_WAIT_SECONDS, isolation_level=None)
    connection.execute("PRAGMA synchronous = EXTRA")
    return connection


def _version(connection: sqlite3.Connection, path: Path) -> int:
    """0 for an empty file."""
    [version] = connection.execute("PRAGMA user_version").fetchone()
    if version > VERSION:
        raise InputError(f"{path}: has version {version}, and this taxokg reads {VERSION}. Upgrade taxokg.")
    if version < 1 and connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        raise InputError(f"{path}: is not a file of decisions. Move it out of the model's folder.")
    return version
