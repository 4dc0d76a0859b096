"""A model's folder under review: the source that was trained on, and the log of edits to it."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from taxokg.errors import InputError
from taxokg.formats.folder import MANIFEST, locked
from taxokg.formats.stored import kb_files, kb_from_files, read_kb
from taxokg.kb import edits
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import AddTerm, Edit
from taxokg.kb.graph import Edge, KnowledgeBase
from taxokg.review.drafting import ActionDraft
from taxokg.review.history import ActionSummary, Counts, HeldBack, counts, describe_action, held_back, summarise
from taxokg.review.ids import IdMinter, parse_id_style
from taxokg.review.migration import migrate
from taxokg.review.replay import Replay, replay
from taxokg.review.staleness import basis_of, fingerprint
from taxokg.review.store import Action, EventKind, Log, transaction

if TYPE_CHECKING:
    from taxokg.model import Model

Folder = str | os.PathLike[str]


class ConflictError(InputError):
    """Another window or program has changed the same terms since the revision that the caller saw."""


class _LoadedSource(NamedTuple):
    kb: KnowledgeBase
    fingerprint: str


class Workspace:
    """Follows the folder, so it sees what other tabs, `update` and `train` do. Threads can share it.

    Each method that writes takes `revision`, the one that the caller last saw, and `key`, any unique text. A call
    that repeats a key changes nothing and returns what the first one did.
    """

    def __init__(self, folder: Folder) -> None:
        if not isinstance(folder, str | os.PathLike):
            raise InputError(f"Give a model's folder, which is where edits are kept, not a {type(folder).__name__}.")
        self.folder = Path(folder)
        self._lock = threading.RLock()
        self._stamp: tuple[int, int] | None = None
        self._model: Model | None = None
        self._kb: KnowledgeBase | None = None
        self._source: _LoadedSource | None = None
        self._replay: Replay | None = None
        if self._manifest_stamp() is None:
            read_kb(self.folder)  # which says why this is not a model

    def model(self) -> Model:
        from taxokg.model import Model

        with self._lock:
            self._follow_folder()
            if self._model is None:
                self._model = Model.load(self.folder)
                self._kb = self._model.kb
            return self._model

    def model_kb(self) -> KnowledgeBase:
        """The model's knowledge base, which needs neither its weights nor PyTorch."""
        with self._lock:
            self._follow_folder()
            if self._kb is None:
                self._kb = read_kb(self.folder)
            return self._kb

    def replay(self) -> Replay:
        with self.transaction() as log:
            return self._replayed(log)

    def edited(self) -> EditedKB:
        """The source with the edits that are in force. Do not change it: use `edit`."""
        return self.replay().edited

    def state(self) -> tuple[Model, EditedKB]:
        return self.model(), self.edited()

    def revision(self) -> int:
        """Grows with every action, undo and redo."""
        return self.replay().revision

    def counts(self) -> Counts:
        return counts(self.replay())

    def held_back(self) -> list[HeldBack]:
        """The edits that no longer fit the source, each with the reason."""
        return held_back(self.replay())

    def history(self) -> list[ActionSummary]:
        """Oldest first, with the undone actions."""
        replayed = self.replay()
        return [summarise(replayed.edited, action) for action in replayed.actions]

    def describe(self, action: int) -> str:
        """An action in words."""
        replayed = self.replay()
        return describe_action(replayed.edited, next(each for each in reversed(replayed.actions) if each.id == action))

    def set_ids(self, style: str) -> None:
        """Make the ids of new terms from a range ("PO:0090000..0090999"), a first id, a prefix or a namespace."""
        parse_id_style(style)
        with self.transaction(write=True) as log:
            log.set_setting("ids", style)

    def edit(self, changes: Iterable[Edit], *, revision: int | None = None, key: str | None = None) -> int:
        """Store edits as one action, all or none, and return its number."""

        def fill(draft: ActionDraft) -> None:
            for change in changes:
                draft.add(change)

        return _required(self.write(fill, revision=revision, key=key))

    def decide(
        self,
        accept: Iterable[Edge] = (),
        reject: Iterable[Edge] = (),
        *,
        terms: Iterable[AddTerm] = (),
        then: Iterable[Edit] = (),
        revision: int | None = None,
        key: str | None = None,
    ) -> int:
        """Accept and reject edges as one action, and return its number. Rejecting a known edge removes it.

        `terms` has the text of the requests that the edges name, and `then` further edits for the same action.
        """
        accepted, rejected = (list(dict.fromkeys(map(_as_edge, edges))) for edges in (accept, reject))

        def fill(draft: ActionDraft) -> None:
            draft.expect(terms)
            for edge in rejected:
                draft.reject(edge)
            refused = {edit.edge for edit in draft.edits if isinstance(edit, edits.EdgeEdit)}
            for edge in accepted:
                draft.accept(edge)
            if set(accepted) & set(rejected) or any(map(draft.after.verdicts.get, refused)):
                raise InputError("Either accept an edge or reject it, not both.")
            for change in then:
                draft.add(change)

        return _required(self.write(fill, revision=revision, key=key))

    def write(
        self,
        fill: Callable[[ActionDraft], None],
        *,
        note: str = "",
        revision: int | None = None,
        key: str | None = None,
    ) -> int | None:
        """Store as one action whatever `fill` adds to a draft. Returns its number, or None if there is nothing."""
        with self.transaction(write=True) as log:
            if (repeated := _repeated(log, key, "action")) is not None:
                return repeated
            before = self._replayed(log)
            draft = ActionDraft(before.edited, IdMinter(before.edited.source, log.used_ids(), log.setting("ids")))
            fill(draft)
            if not draft.edits:
                return None
            _require_no_conflict(log, before, draft.edits, revision)
            action = log.add(draft.edits, basis_of(draft.edits, draft.after, before.source_fingerprint), note, key)
            log.add_ids(dict.fromkeys(edit.id for edit in draft.edits if isinstance(edit, AddTerm | edits.SetId)))
            after = before.with_action(action, draft.after, log.revision())
        self._replay = after
        return action.id

    def undo(self, action: int, *, revision: int | None = None, key: str | None = None) -> str:
        """Take back one action, and say in words what it was. The model follows at the next `update`."""
        return self._set_undone(action, True, revision, key)

    def redo(self, action: int, *, revision: int | None = None, key: str | None = None) -> str:
        """Bring back an undone action, with the ids that it had."""
        return self._set_undone(action, False, revision, key)

    def _set_undone(self, number: int, undone: bool, revision: int | None, key: str | None) -> str:
        verb: EventKind = "undo" if undone else "redo"
        with self.transaction(write=True) as log:
            before = self._replayed(log)
            action = next((each for each in before.actions if each.id == number), None)
            if action is not None and _repeated(log, key, verb) == number:
                return describe_action(before.edited, action)
            if action is None or action.undone == undone:
                raise InputError(f"There is no action {number} to {verb}. That may have been done in another tab.")
            _require_no_conflict(log, before, action.edits, revision)
            log.set_undone(number, undone, key)
            after = replay(*self._source_of(log), log.actions(), log.revision())
            _require_none_newly_held_back(before, after, f"Cannot {verb} action {number}")
        self._replay = after
        return describe_action((before if undone else after).edited, action)

    def save_model(self, model: Model, source: KnowledgeBase) -> None:
        """Save a model that has taken in edits. Its source goes to the log first, so that a kill cannot lose it."""
        model_fingerprint = fingerprint(model.kb)
        with locked(self.folder):
            with self.transaction(write=True) as log:
                log.keep_source(model_fingerprint, {} if model.kb is source else kb_files(source))
            model.save(self.folder)
            with self.transaction(write=True) as log:
                log.drop_other_sources(model_fingerprint)

    @contextmanager
    def transaction(self, *, write: bool = False) -> Iterator[Log]:
        with self._lock, transaction(self.folder, lambda log: migrate(log, self.model_kb()), write=write) as log:
            yield log

    def _replayed(self, log: Log) -> Replay:
        source, cached = self._source_of(log), self._replay
        if cached is None or cached.revision != log.revision() or cached.edited.source is not source.kb:
            cached = self._replay = replay(*source, log.actions(), log.revision())
        return cached

    def _source_of(self, log: Log) -> _LoadedSource:
        kb = self.model_kb()
        if self._source is None:
            model_fingerprint = fingerprint(kb)
            if files := log.source_files(model_fingerprint):
                source = kb_from_files(files)
                self._source = _LoadedSource(source, fingerprint(source))
            else:
                self._source = _LoadedSource(kb, model_fingerprint)
        return self._source

    def _follow_folder(self) -> None:
        if (stamp := self._manifest_stamp()) != self._stamp:
            self._stamp, self._model, self._kb, self._source = stamp, None, None, None

    def _manifest_stamp(self) -> tuple[int, int] | None:
        """Every save puts a new manifest in place."""
        if not (self.folder / MANIFEST).is_file():
            return None
        status = (self.folder / MANIFEST).stat()
        return status.st_ino, status.st_mtime_ns


def _as_edge(edge: Sequence[str]) -> Edge:
    if isinstance(edge, str) or len(edge) != 3:
        raise InputError(f"An edge is a head, a relation and a tail. Not so: {edge!r}.")
    return edge[0], edge[1], edge[2]


def _required(action: int | None) -> int:
    if action is None:
        raise InputError("Give at least one edge or edit.")
    return action


def _repeated(log: Log, key: str | None, kind: EventKind) -> int | None:
    """The action of the earlier call with this key."""
    event = log.event_with(key)
    if event is not None and event.kind != kind:
        raise InputError(f"The key {key!r} was used for something else. Give each call a key of its own.")
    return None if event is None else event.action


def _require_no_conflict(log: Log, current: Replay, own: Sequence[Edit], revision: int | None) -> None:
    """Changes to other terms since `revision` are no conflict."""
    if revision is None or revision == current.revision:
        return
    actions: dict[int, Action] = {action.id: action for action in current.actions}
    changed = _changed_terms(own)
    for kind, number in reversed(log.events_after(revision)):
        if changed & _changed_terms(actions[number].edits):
            what = {"action": "made", "undo": "undone", "redo": "redone"}[kind]
            raise ConflictError(
                f"Not saved: this was {what} elsewhere in the meantime. "
                f"{describe_action(current.edited, actions[number])}. Look again, and then decide."
            )


def _changed_terms(made: Sequence[Edit]) -> set[str]:
    return {getattr(edit, field, "") for edit in made for field in ("head", "term", "id", "request")} - {""}


def _require_none_newly_held_back(before: Replay, after: Replay, refusal: str) -> None:
    for action, statuses in after.statuses.items():
        earlier = before.statuses.get(action)
        for position, status in enumerate(statuses):
            if status.is_held_back and not (earlier and earlier[position].is_held_back):
                blocker = f", because of action {action}" if earlier else ""
                raise InputError(f"{refusal}{blocker}. {status.reason}")
