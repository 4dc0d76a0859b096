"""A model's folder under review: the current model, and the decisions about it."""

import os
import threading
from collections.abc import Iterable
from pathlib import Path

from taxokg.errors import InputError
from taxokg.formats.folder import MANIFEST, locked
from taxokg.model import Model
from taxokg.review.graph import Graph
from taxokg.review.index import Index
from taxokg.review.rules import has_obsolete_end, require_no_new_cycle
from taxokg.review.store import Decision, Edge, Log, transaction

Folder = str | os.PathLike[str]


class Workspace:
    """Follows the folder, so it sees what other tabs, `update` and `train` do. Threads can share it."""

    def __init__(self, folder: Folder) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise InputError(
                f"Give a model's folder, which is where decisions are kept, not a {type(folder).__name__}."
            )
        self.folder = Path(folder)
        self._lock = threading.Lock()
        self._saved = self._stamp()
        self._load()
        self._cached: tuple[object, Graph] | None = None

    def model(self) -> Model:
        return self._current()[0]

    def state(self) -> tuple[Model, Graph]:
        """The model, and its knowledge base as the decisions leave it."""
        model, index = self._current()
        with transaction(self.folder) as log:
            key, cached = (index, log.revision()), self._cached
            if cached is None or cached[0] != key:
                cached = self._cached = key, Graph(index, log.actions())
        return model, cached[1]

    def decide(self, accept: Iterable[Edge] = (), reject: Iterable[Edge] = ()) -> int:
        """Store decisions as one action, and return its number. Rejecting a known edge removes it."""
        index = self._current()[1]
        accepted, rejected = ([index.edge_ids(edge) for edge in edges] for edges in (accept, reject))
        verdicts = dict.fromkeys(rejected, False) | dict.fromkeys(accepted, True)
        if not verdicts or set(accepted) & set(rejected):
            raise InputError("Give at least one edge, and either accept it or reject it.")
        known = index.stated(verdicts)
        with transaction(self.folder, write=True) as log:
            before = Graph(index, log.actions())
            for edge in accepted:
                if has_obsolete_end(before, edge) and not known[edge]:
                    raise InputError("An obsolete term takes no new edges. Choose another term.")
            action = log.add([Decision(edge, verdict, known[edge]) for edge, verdict in verdicts.items()])
            require_no_new_cycle(before, Graph(index, log.actions()), accepted)
        return action

    def undo(self, action: int) -> None:
        # An update under way may be taking this very decision in, so it has to end first.
        with locked(self.folder), transaction(self.folder, write=True) as log:
            _undo(self._current()[1], log, action)

    def _current(self) -> tuple[Model, Index]:
        with self._lock:
            if (stamp := self._stamp()) != self._saved:
                self._load()
                self._saved = stamp
            return self._model, self._index

    def _load(self) -> None:
        self._model = Model.load(self.folder)
        self._index = Index(self._model.kb)

    def _stamp(self) -> tuple[int, int] | None:
        """Every save puts a new manifest in place."""
        if not (self.folder / MANIFEST).is_file():
            return None
        status = (self.folder / MANIFEST).stat()
        return status.st_ino, status.st_mtime_ns


def _undo(index: Index, log: Log, action: int) -> None:
    before = Graph(index, log.actions())
    edges = [index.current_ids(made.edge) for each in before.actions if each.id == action for made in each.decisions]
    if not edges:
        raise InputError(f"There is no action {action} to undo. It may have been undone in another tab.")
    log.undo(action)
    after = Graph(index, log.actions())
    if any(edge not in after.verdicts and after.has(edge) != before.was_known[edge] for edge in edges):
        raise InputError("The model has already taken in this decision. Reverse it instead of undoing it.")
    require_no_new_cycle(before, after, edges)
