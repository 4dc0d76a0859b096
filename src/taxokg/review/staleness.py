"""What an edit was made on, and whether it still fits a source that has changed since."""

from __future__ import annotations

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from taxokg.kb import edits
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import AddEdge, AddTerm, Edit, RemoveEdge
from taxokg.kb.graph import Edge, KnowledgeBase
from taxokg.kb.vocabulary import NO_DETAILS, Resolver, Vocabulary, folded
from taxokg.review.store import Action, Basis

_SAMPLE = 8  # terms to know a source by, and edges to know a term by
_MOST_TAILS = 1.5  # on average, of a relation in which one tail replaces another
Name = tuple[str, bool]  # an id, and whether it is a relation's


class Status(NamedTuple):
    """Pending: in force, and not in the source. Done: the source has it. Stale or in conflict: held back."""

    state: Literal["pending", "done", "stale", "conflict"]
    reason: str = ""

    @property
    def is_held_back(self) -> bool:
        return self.state in ("stale", "conflict")


PENDING, DONE = Status("pending"), Status("done")
CLOSED = Status("done", "The source has merged its term, or made it obsolete.")


def fingerprint(kb: KnowledgeBase) -> str:
    digest = hashlib.sha256(np.ascontiguousarray(kb.edges, "<i8").data)
    for names in (kb.entities, kb.relations):
        texts = {name: (own.synonyms, own.definition, own.obsolete) for name, own in names.details.items()}
        texts = {name: text for name, text in texts.items() if any(text)}
        digest.update(json.dumps([names.ids, names.labels, texts], sort_keys=True).encode())
    return digest.hexdigest()


def basis_of(action: Sequence[Edit], edited: EditedKB, source_fingerprint: str) -> Basis:
    """`edited` has the action's new terms."""
    source = edited.source
    sample = np.linspace(0, len(source.entities) - 1, _SAMPLE).astype(int).tolist() if source.entities else []
    basis = Basis(source_fingerprint, {source.entities.ids[n]: source.entities.labels[n] for n in sample})
    for name, is_relation in dict.fromkeys(name for edit in action for name in edits.names_in(edit)):
        names = _names(source, is_relation)
        if name in names.numbers:
            label = (basis.relation_labels if is_relation else basis.labels)[name] = names.label_of(name)
            if not is_relation and (label.isdigit() or not source.has_text):
                basis.edges[name] = source.edge_ids(source.edges_of(names.numbers[name])[:_SAMPLE])
        elif not is_relation and (label := edited.entities.label(name)) != name:
            basis.new_labels[name] = label
    for edit in action:
        if isinstance(edit, AddEdge) and edit.head in basis.labels:
            tails = basis.tails.setdefault(edit.head, {})
            if edit.relation not in tails:
                tails[edit.relation] = _tails(source, edit.head, edit.relation)
        elif isinstance(edit, edits.SetDefinition):
            basis.definitions[edit.term] = (
                _names(source, edit.is_relation).details.get(edit.term, NO_DETAILS).definition
            )
        elif isinstance(edit, AddTerm) and (homonyms := _homonyms(source, edit)):
            basis.homonyms[edit.id] = homonyms
    return basis


def is_change(edit: Edit) -> bool:
    """Whether an edit is meant for the source. The others only answer suggestions."""
    return not isinstance(edit, edits.RejectEdge | edits.KeepEdge | edits.KeepApart | edits.Dismiss | edits.Postpone)


def status_on_own_source(edit: Edit) -> Status:
    return PENDING if is_change(edit) else DONE


def is_stated(edit: Edit, source: KnowledgeBase) -> bool:
    """Whether the source already is as an edit would have it."""
    if isinstance(edit, AddEdge | RemoveEdge):
        return source.has(edit.edge) == isinstance(edit, AddEdge)
    if not isinstance(edit, edits.TermEdit):
        return False
    names = _names(source, edit.is_relation)
    details = names.details.get(edit.term, NO_DETAILS)
    match edit:
        case edits.SetLabel():
            return edit.term in names.numbers and names.label_of(edit.term) == edit.label
        case edits.SetDefinition():
            return edit.term in names.numbers and details.definition == edit.definition
        case edits.AddSynonym():
            return edit.term in names.numbers and edit.text in (*details.synonyms, names.label_of(edit.term))
        case edits.RemoveSynonym():
            return edit.term in names.numbers and edit.text not in details.synonyms
        case edits.KeepStatements():
            return edit.term in names.numbers and bool(details.obo or details.rdf)
    return False


class SourceChecker:
    """Compares a source with the basis of each edit. A change that the log itself asked for is no surprise."""

    def __init__(self, source: KnowledgeBase, live: Sequence[Action]) -> None:
        self._source = source
        self._labels: dict[Name, set[str]] = defaultdict(set)  # that the log gives a term
        self._definitions: dict[Name, set[str]] = defaultdict(set)
        self._edges: dict[str, set[Edge]] = defaultdict(set)  # that the log adds or removes at an entity
        self._new_ids: dict[Name, str] = {}  # under which the source has the log's new terms
        self._closed: dict[Name, int] = {}  # the action that merged or retired a term, where the source has followed
        self._lost: set[Name] = set()  # new terms that are held back
        self._added: set[Name] = set()
        self._is_unrelated = False  # to the source of the action at hand
        for action in live:
            for edit in action.edits:
                self._learn(edit, action)

    def _learn(self, edit: Edit, action: Action) -> None:
        if isinstance(edit, AddEdge | RemoveEdge):
            self._edges[edit.head].add(edit.edge)
            self._edges[edit.tail].add(edit.edge)
        elif isinstance(edit, AddTerm):
            self._labels[edit.id, edit.is_relation].add(edit.label)
            self._added.add((edit.id, edit.is_relation))
        elif isinstance(edit, edits.TermEdit):
            name, names = (edit.term, edit.is_relation), _names(self._source, edit.is_relation)
            is_obsolete = names.details.get(edit.term, NO_DETAILS).obsolete
            # A term that was never in a source cannot be missed from this one.
            has_left = edit.term not in names.numbers and name not in self._added
            if isinstance(edit, edits.SetLabel):
                self._labels[name].add(edit.label)
            elif isinstance(edit, edits.SetDefinition):
                self._definitions[name].add(edit.definition)
            elif isinstance(edit, edits.SetId) and self._reads_as((edit.id, edit.is_relation), self._labels[name]):
                self._new_ids[name] = edit.id
            elif isinstance(edit, edits.MarkObsolete) and (is_obsolete or has_left):
                self._closed[name] = action.id
            elif isinstance(edit, edits.Merge) and edit.into in names.numbers:
                is_synonym = edit.term not in names.numbers and self._reads_as((edit.into, name[1]), self._labels[name])
                if is_obsolete or has_left or is_synonym:
                    self._closed[name] = action.id

    def check(self, edit: Edit, action: Action, position: int) -> tuple[Edit, Status]:
        """The edit in the ids that its terms have now, and what is to become of it."""
        if position == 0 or action.undone:
            sample = action.basis.sample.items()
            self._is_unrelated = not any(self._reads_as((name, False), [label]) for name, label in sample)
        if self._is_unrelated:
            return edit, Status("stale", "It was made on other data.")
        names = [(edit.id, edit.is_relation)] if isinstance(edit, AddTerm) else edits.names_in(edit)
        if not isinstance(edit, edits.KeepApart) and any(self._closed.get(name, 0) >= action.id for name in names):
            return edit, CLOSED
        was_taken_in = position in action.taken_in
        if isinstance(edit, AddTerm):
            status = self._check_new_term(edit, action.basis, was_taken_in)
            (self._lost.add if status.is_held_back else self._lost.discard)(names[0])
            return replace(edit, id=self._new_ids.get(names[0], edit.id)), status
        for name in names:
            if problem := self._problem_with(name, action.basis):
                return edit, Status("stale", problem)
        old, edit = edit, edits.renamed(edit, {name: self._new_ids.get(name, name[0]) for name in names})
        if is_stated(edit, self._source) or (isinstance(edit, edits.SetId) and edit.term == edit.id):
            return edit, DONE
        if was_taken_in:
            return edit, Status("stale", "The source took this in, and has changed it since.")
        return edit, self._check_context(old, edit, action.basis) or status_on_own_source(edit)

    def _check_new_term(self, edit: AddTerm, basis: Basis, was_taken_in: bool) -> Status:
        name, names = (edit.id, edit.is_relation), _names(self._source, edit.is_relation)
        if name in self._new_ids:
            return DONE
        if edit.id in names.numbers and (edit.id != edit.label or edit.is_relation):
            if self._reads_as(name, self._labels[name] | {edit.label}) or edit.is_relation:
                return DONE
            return Status("conflict", f"The source now has {edit.id} for {names.label_of(edit.id)!r}.")
        twins = [each for each in _homonyms(self._source, edit) if each not in basis.homonyms.get(edit.id, ())]
        twins = [edit.id] if edit.id in names.numbers else twins
        for twin in twins:
            if edit.is_relation or self._shares_an_edge(edit.id, twin):
                self._new_ids[name] = twin
                return DONE
        if twins:
            return Status("conflict", f"The source now has a {edit.label!r} of its own, in another place.")
        return Status("stale", "The source took this term in, and has dropped it since.") if was_taken_in else PENDING

    def _shares_an_edge(self, term: str, twin: str) -> bool:
        """A term that the log gives no edge has only its name to go by."""
        ids = self._new_ids | {(term, False): twin}
        edges = [(ids.get((h, False), h), r, ids.get((t, False), t)) for h, r, t in self._edges.get(term, ())]
        return not edges or any(map(self._source.has, edges))

    def _problem_with(self, name: Name, basis: Basis) -> str:
        """Why an id no longer means the term that it meant, if so."""
        term, is_relation = name
        names, label = (
            _names(self._source, is_relation),
            (basis.relation_labels if is_relation else basis.labels).get(term),
        )
        if label is None:
            return f"The new term {basis.new_labels.get(term, term)!r} is held back." if name in self._lost else ""
        if term not in names.numbers:
            return ""  # a removal is done, and anything else fails when it is applied
        if not self._reads_as(name, self._labels[name] | {label}):
            return f"{term} was {label!r}, and is now {names.label_of(term)!r}."
        edges = [] if is_relation else [edge for edge in basis.edges.get(term, []) if edge not in self._edges[term]]
        if 2 * sum(map(self._source.has, edges)) < len(edges):
            return f"{term} has other edges now, so it may be another term."
        return ""

    def _reads_as(self, name: Name, labels: Iterable[str]) -> bool:
        names = _names(self._source, name[1])
        texts = {names.label_of(name[0]), *names.details.get(name[0], NO_DETAILS).synonyms}
        return name[0] in names.numbers and not set(map(folded, texts)).isdisjoint(map(folded, labels))

    def _check_context(self, old: Edit, edit: Edit, basis: Basis) -> Status | None:
        """Whether the source has since answered the same question in another way. `old` has the ids of the log."""
        for term, is_relation in [] if isinstance(edit, edits.RejectEdge | edits.KeepApart) else edits.names_in(old):
            label = (basis.relation_labels if is_relation else basis.labels).get(term)
            if label is not None and term not in _names(self._source, is_relation).numbers:
                return Status("stale", f"The source no longer has {label!r}.")
        if isinstance(old, AddEdge) and isinstance(edit, AddEdge):
            before, now = basis.tails.get(old.head, {}).get(old.relation, []), _tails(self._source, *edit.edge[:2])
            own = {self._new_ids.get((tail, False), tail) for _, _, tail in self._edges[old.head]}
            if ({*before} ^ {*now}) - own and self._has_few_tails(edit.relation, now):
                what = "parents" if edit.relation == self._source.is_a else f"answers for {edit.relation!r}"
                return Status(
                    "stale", f"The source now gives {self._source.entities.label_of(edit.head)!r} other {what}."
                )
        if isinstance(old, edits.SetDefinition) and isinstance(edit, edits.SetDefinition):
            definition = _names(self._source, edit.is_relation).details.get(edit.term, NO_DETAILS).definition
            if definition not in (basis.definitions.get(old.term, ""), *self._definitions[old.term, old.is_relation]):
                return Status("conflict", "The source has changed this definition too.")
        return None

    def _has_few_tails(self, relation: str, tails: list[str]) -> bool:
        """Where heads have many tails, a further one in the source says nothing against the log's."""
        number = self._source.relation_number(relation)
        if relation == self._source.is_a:
            return True
        heads = np.diff(self._source.adjacency.relation_starts[2 * number : 2 * number + 2]).sum()
        return len(tails) == 1 and bool(self._source.relation_counts[number] < _MOST_TAILS * heads)


def _names(kb: KnowledgeBase, is_relation: bool) -> Vocabulary:
    return kb.relations if is_relation else kb.entities


def _tails(kb: KnowledgeBase, head: str, relation: str) -> list[str]:
    row = kb.rows([(head, relation, head)])
    if row.min() < 0:
        return []
    return [kb.entities.ids[tail] for tail in kb.adjacency.answers(row[:, 0], 2 * row[:, 1])[1].tolist()]


def _homonyms(kb: KnowledgeBase, term: AddTerm) -> list[str]:
    return Resolver(_names(kb, term.is_relation), is_relation=term.is_relation).matches(term.label)
