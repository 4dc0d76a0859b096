"""The log in words and in counts."""

from dataclasses import asdict, dataclass

from taxokg.kb import edits
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import Edit
from taxokg.review.replay import Replay, subject
from taxokg.review.staleness import DONE, is_change
from taxokg.review.store import Action, Basis

_EDITS_NAMED = 3
_WORDS = {
    "add_edge": "Add {head} {relation} {tail}",
    "remove_edge": "Remove {head} {relation} {tail}",
    "reject_edge": "Reject {head} {relation} {tail}",
    "keep_edge": "Keep {head} {relation} {tail}",
    "add_term": "Add the name “{label}”",
    "set_label": "Label {term} “{label}”",
    "set_definition": "Define {term}",
    "add_synonym": "Give {term} the synonym “{text}”",
    "remove_synonym": "Take the synonym “{text}” from {term}",
    "set_id": "Give {term} the id {id}",
    "merge": "Merge {term} into {into}",
    "keep_apart": "Keep {term} apart from {other}",
    "mark_obsolete": "Mark {term} obsolete",
    "dismiss": "Dismiss the request “{request}”",
    "postpone": "Put off the request “{request}”",
    "keep_statements": "Keep further statements of a file",
}


@dataclass(frozen=True)
class Counts:
    """The first four are the difference between the source and `export --with-kb`."""

    added_edges: int  # those that a plain `export` writes
    removed_edges: int
    new_terms: int
    changed_terms: int  # of the source: with other text, merged or obsolete
    kept_edges: int
    rejected_suggestions: int
    done: int  # edits that the source has taken in
    held_back: int

    def __str__(self) -> str:
        return ", ".join(f"{name.replace('_', ' ')}: {count:,}" for name, count in asdict(self).items() if count)


@dataclass(frozen=True)
class HeldBack:
    action: int
    text: str
    state: str  # "stale" or "conflict"
    reason: str


@dataclass(frozen=True)
class ActionSummary:
    action: int
    time: str
    text: str
    note: str  # such as the file that `update` read
    undone: bool


def summarise(edited: EditedKB, action: Action) -> ActionSummary:
    return ActionSummary(action.id, action.time, describe_action(edited, action), action.note, action.undone)


def counts(replay: Replay) -> Counts:
    edited = replay.edited
    outcomes = [
        (edit, status, action.basis.source != replay.source_fingerprint)
        for action in replay.actions
        for edit, status in zip(action.edits, replay.statuses.get(action.id, ()), strict=False)
        if not status.is_held_back
    ]
    last_word = {subject(edit): edit for edit, _, _ in outcomes}.values()
    kept = [edit.edge for edit in last_word if isinstance(edit, edits.KeepEdge)]
    return Counts(
        added_edges=len(edited.added),
        removed_edges=len(edited.removed),
        new_terms=len(edited.new_entities()),
        changed_terms=len(edited.entities.changed()) + len(edited.relations.changed()),
        kept_edges=sum(edge not in edited.added for edge in kept),
        rejected_suggestions=sum(isinstance(edit, edits.RejectEdge | edits.KeepApart) for edit in last_word),
        done=sum(status == DONE and is_older and is_change(edit) for edit, status, is_older in outcomes),
        held_back=len(replay.held_back()),
    )


def held_back(replay: Replay) -> list[HeldBack]:
    return [
        HeldBack(action.id, describe(replay.edited, edit, action.basis), *status)
        for action, edit, status in replay.held_back()
    ]


def describe(edited: EditedKB, edit: Edit, basis: Basis) -> str:
    """With the labels that the terms had when the edit was made."""

    def label(name: str, is_relation: bool) -> str:
        then = basis.relation_labels.get(name) if is_relation else basis.labels.get(name, basis.new_labels.get(name))
        return then or edited.names(is_relation).label(name)

    labels = {name: f"“{label(*name)}”" for name in edits.names_in(edit)}
    fields = vars(edits.renamed(edit, labels)).copy()
    if isinstance(edit, edits.EdgeEdit):
        fields["relation"] = "is a" if edit.relation == edited.is_a else label(edit.relation, True)
    if isinstance(edit, edits.AddSynonym) and edit.request and edit.text == label(edit.term, edit.is_relation):
        return f"Record that the request “{edit.text}” exists already"
    return _WORDS[edit.op].format(**fields)


def describe_action(edited: EditedKB, action: Action) -> str:
    """Its main edits, without the new terms and text that come with them."""
    new = {edit.id for edit in action.edits if isinstance(edit, edits.AddTerm)}
    main: list[Edit] = [
        edit for edit in action.edits if not isinstance(edit, edits.AddTerm) and getattr(edit, "term", "") not in new
    ]
    main = main or list(action.edits)
    words = "; ".join(describe(edited, edit, action.basis) for edit in main[:_EDITS_NAMED])
    return words + (f"; and {len(main) - _EDITS_NAMED:,} more" if len(main) > _EDITS_NAMED else "")
