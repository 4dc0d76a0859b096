"""The curator's decisions: a log in one SQLite file in the model's folder.

Edges are kept as ids, never as numbers, so they outlive any model. Nothing is deleted: undo marks an action.
"""

import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from taxokg.errors import InputError

FILE = "decisions.sqlite"
VERSION = 1
_WAIT_SECONDS = 30  # for a writer in another process
_SCHEMA = (
    "CREATE TABLE actions (id INTEGER PRIMARY KEY, time TEXT NOT NULL, undone INTEGER NOT NULL DEFAULT 0)",
    """CREATE TABLE decisions (action INTEGER NOT NULL REFERENCES actions, head TEXT NOT NULL,
       relation TEXT NOT NULL, tail TEXT NOT NULL, accepted INTEGER NOT NULL, known INTEGER NOT NULL)""",
    f"PRAGMA user_version = {VERSION}",
)

Edge = tuple[str, str, str]  # ids, with "is_a" for the taxonomy


class Decision(NamedTuple):
    edge: Edge
    accepted: bool
    known: bool  # the model had the edge when this was decided


class Action(NamedTuple):
    """Decisions that are made, and undone, together."""

    id: int
    time: str
    decisions: list[Decision]


class Log:
    """The file during one transaction."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._run = connection.execute

    def revision(self) -> tuple[int, int]:
        """Changes with every action and every undo."""
        return self._run("SELECT count(*), coalesce(sum(undone), 0) FROM actions").fetchone()

    def actions(self) -> list[Action]:
        """Those that are not undone, oldest first."""
        rows = self._run(
            """SELECT id, time, head, relation, tail, accepted, known FROM decisions JOIN actions ON id = action
               WHERE NOT undone ORDER BY decisions.rowid"""
        )
        found: dict[int, Action] = {}
        for number, time, head, relation, tail, accepted, known in rows:
            decision = Decision((head, relation, tail), bool(accepted), bool(known))
            found.setdefault(number, Action(number, time, [])).decisions.append(decision)
        return list(found.values())

    def add(self, decisions: Sequence[Decision]) -> int:
        time = datetime.now(UTC).isoformat(timespec="seconds")
        number = self._run("INSERT INTO actions (time) VALUES (?)", (time,)).lastrowid
        assert number is not None
        for edge, accepted, known in decisions:
            self._run("INSERT INTO decisions VALUES (?, ?, ?, ?, ?, ?)", (number, *edge, accepted, known))
        return number

    def undo(self, action: int) -> None:
        self._run("UPDATE actions SET undone = 1 WHERE id = ?", (action,))


@contextmanager
def transaction(folder: Path, *, write: bool = False) -> Iterator[Log]:
    """Changes are on the disk when the block ends, and dropped if it raises. Writers take turns.

    Reading creates no file, so a model on a read-only disk can be served.
    """
    path = folder / FILE
    # An empty file is one that a first writer has yet to commit to.
    source = path if write or (path.exists() and path.stat().st_size) else ":memory:"
    try:
        with closing(sqlite3.connect(source, timeout=_WAIT_SECONDS, isolation_level=None)) as connection:
            connection.execute("PRAGMA synchronous = EXTRA")
            connection.execute("BEGIN IMMEDIATE" if write else "BEGIN")
            _prepare(connection, path)
            yield Log(connection)
            connection.execute("COMMIT" if write else "ROLLBACK")
    except sqlite3.OperationalError as error:
        raise OSError(f"{path}: cannot be used ({error}). Nothing was changed.") from error
    except sqlite3.DatabaseError as error:
        raise InputError(f"{path}: is damaged ({error}). Restore it, or move it away to start afresh.") from error


def _prepare(connection: sqlite3.Connection, path: Path) -> None:
    [version] = connection.execute("PRAGMA user_version").fetchone()
    if version == 0 and not connection.execute("SELECT 1 FROM sqlite_master").fetchone():
        for statement in _SCHEMA:
            connection.execute(statement)
    elif version > VERSION:
        raise InputError(f"{path}: has version {version}, and this taxokg reads {VERSION}. Upgrade taxokg.")
    elif version != VERSION:
        raise InputError(f"{path}: is not a file of decisions. Move it out of the model's folder.")
