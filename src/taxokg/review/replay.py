"""Apply the log to a source. Where the source has changed, each edit is checked against what it was made on."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from contextlib import suppress
from dataclasses import dataclass

from taxokg.errors import InputError
from taxokg.kb import edits
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import AddEdge, AddTerm, Edit, RemoveEdge
from taxokg.kb.graph import KnowledgeBase
from taxokg.review.staleness import CLOSED, DONE, Name, SourceChecker, Status, status_on_own_source
from taxokg.review.store import Action


@dataclass(frozen=True)
class Replay:
    """The log at one revision, applied to one source."""

    edited: EditedKB
    actions: Sequence[Action]
    statuses: dict[int, list[Status]]  # of each edit, for the actions that are not undone
    source_fingerprint: str
    revision: int = 0

    def held_back(self) -> list[tuple[Action, Edit, Status]]:
        """Without those whose subject a later edit has settled."""
        found: dict[Hashable, tuple[Action, Edit, Status]] = {}
        if any(status.is_held_back for statuses in self.statuses.values() for status in statuses):
            for action in self.actions:
                for edit, status in zip(action.edits, self.statuses.get(action.id, ()), strict=False):
                    if status.is_held_back:
                        found[subject(edit)] = action, edit, status
                    else:
                        found.pop(subject(edit), None)
        return list(found.values())

    def with_action(self, action: Action, edited: EditedKB, revision: int) -> Replay:
        statuses = [status_on_own_source(edit) for edit in action.edits]
        return Replay(
            edited, [*self.actions, action], self.statuses | {action.id: statuses}, self.source_fingerprint, revision
        )


def subject(edit: Edit) -> Hashable:
    """What an edit settles. Of several edits with one subject, the last counts."""
    match edit:
        case edits.EdgeEdit():
            return edit.edge
        case edits.AddSynonym() | edits.RemoveSynonym():
            return edit.term, edit.is_relation, "synonym", edit.text
        case edits.SetLabel() | edits.SetDefinition() | edits.Merge() | edits.MarkObsolete():
            return edit.term, edit.is_relation, edit.op
        case AddTerm():
            return edit.request, edit.is_relation, edit.op
    return edit


def replay(source: KnowledgeBase, source_fingerprint: str, actions: Sequence[Action], revision: int = 0) -> Replay:
    edited, statuses = EditedKB(source), {}
    live = [action for action in actions if not action.undone]
    is_new_source = any(action.basis.source != source_fingerprint or action.taken_in for action in actions)
    checker = SourceChecker(source, live) if is_new_source else None
    needed = _terms_of_undone_actions_in_use(actions)
    for action in actions:
        outcomes = []
        for position, edit in enumerate(action.edits):
            if action.undone and (action.id, position) not in needed:
                continue
            if checker is None:
                status = status_on_own_source(edit)
            else:
                edit, status = checker.check(edit, action, position)
            status = _carry_out(edited, edit, status)
            outcomes.append((edit, status))
            if action.undone and isinstance(edit, AddTerm) and not edit.is_relation:
                edited.keep_only_with_edges(edit.id)
            elif status.is_held_back and isinstance(edit, AddEdge):
                edited.keep_only_with_edges(edit.head, edit.tail)
        if not action.undone:
            statuses[action.id] = _without_half_moves(edited, outcomes)
    return Replay(edited, actions, statuses, source_fingerprint, revision)


def _terms_of_undone_actions_in_use(actions: Sequence[Action]) -> set[tuple[int, int]]:
    """An undone action keeps the terms that it brought, with their text, for the later actions that name them."""
    needed: set[tuple[int, int]] = set()
    named: set[Name] = set()
    for action in reversed(actions if any(each.undone for each in actions) else []):
        added = {(edit.id, edit.is_relation) for edit in action.edits if isinstance(edit, AddTerm)}
        if not action.undone:
            named.update(name for edit in action.edits for name in edits.names_in(edit))
        for position, edit in enumerate(action.edits if action.undone else []):
            if isinstance(edit, AddTerm | edits.SetDefinition | edits.AddSynonym | edits.KeepStatements):
                name = edit.id if isinstance(edit, AddTerm) else edit.term, edit.is_relation
                if name in added and name in named:
                    needed.add((action.id, position))
        named -= added
    return needed


def _carry_out(edited: EditedKB, edit: Edit, status: Status) -> Status:
    if status.is_held_back:
        return status
    if status == DONE and isinstance(edit, AddTerm):
        if not edit.is_relation and edited.has_term(edit.id):
            edited.note_request(edit.request, edit.id, edit.label)
        return status
    if status == CLOSED or (status == DONE and isinstance(edit, edits.SetId)):
        return DONE
    try:
        edited.apply(edit)
    except InputError as error:
        is_moot = isinstance(edit, RemoveEdge | edits.RemoveSynonym)  # its term is gone
        return DONE if is_moot else Status("conflict", str(error))
    return status


def _without_half_moves(edited: EditedKB, outcomes: list[tuple[Edit, Status]]) -> list[Status]:
    """Where an action's new edge is held back, the edge that it was to replace stays."""
    held = {edit.edge[:2] for edit, status in outcomes if isinstance(edit, AddEdge) and status.is_held_back}
    statuses = []
    for edit, status in outcomes:
        if isinstance(edit, RemoveEdge) and edit.edge[:2] in held and edit.edge in edited.removed:
            with suppress(InputError):
                edited.apply(AddEdge(*edit.edge))
                del edited.verdicts[edit.edge]
                status = Status("stale", "The edge that was to replace this one is held back.")
        statuses.append(status)
    return statuses
