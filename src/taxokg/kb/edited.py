"""A knowledge base under edit. Every edit, from wherever it comes, passes the checks here."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Literal, Self

from taxokg.errors import InputError
from taxokg.kb import edits
from taxokg.kb.edits import SAME_AS, SAME_RELATION_AS, AddEdge, Edit, RemoveEdge
from taxokg.kb.graph import Edge, KnowledgeBase
from taxokg.kb.overlay import Overlay
from taxokg.kb.provenance import Provenance
from taxokg.kb.taxonomy import reach
from taxokg.kb.vocabulary import EXACT, PATH_SEPARATOR, Details, distinct

RequestState = Literal["open", "placed", "synonym", "dismissed", "postponed"]


class EditedKB(Overlay):
    """A source with edits applied, and with what the curator has decided without changing it."""

    def __init__(self, source: KnowledgeBase) -> None:
        super().__init__(source)
        self.verdicts: dict[Edge, bool] = {}  # whether each decided edge is right; the last word counts
        self.requested: dict[str, str] = {}  # the id that each request was added under
        self._request_of: dict[str, str] = {}
        self._request_labels: dict[str, str] = {}
        self._answers: dict[str, RequestState] = {}  # to the requests that were not added
        self._apart: dict[tuple[str, bool], frozenset[str]] = {}

    def copy(self) -> Self:
        twin = super().copy()
        twin.verdicts, twin._answers, twin._apart = dict(self.verdicts), dict(self._answers), dict(self._apart)
        twin.requested, twin._request_of = dict(self.requested), dict(self._request_of)
        twin._request_labels = dict(self._request_labels)
        return twin

    def is_decided(self, edge: Edge) -> bool:
        """Under the ids of its ends, or under the names that they were requested by."""
        head, relation, tail = edge
        if relation in (SAME_AS, SAME_RELATION_AS):
            is_relation = relation == SAME_RELATION_AS
            is_merged = self.current_id(head, is_relation) == self.current_id(tail, is_relation)
            if is_merged or self.kept_apart(head, tail, is_relation) or edge[::-1] in self.verdicts:
                return True
        return any(
            (one, relation, other) in self.verdicts for one in self._aliases(head) for other in self._aliases(tail)
        )

    def kept_apart(self, one: str, other: str, is_relation: bool = False) -> bool:
        apart = self._apart.get((self.current_id(one, is_relation), is_relation), ())
        return self.current_id(other, is_relation) in {self.current_id(name, is_relation) for name in apart}

    def request_id(self, request: str, label: str = "") -> str:
        """The id that a request has by now, or else its own name."""
        return (
            request if self._is_other_request(request, label) else self.current_id(self.requested.get(request, request))
        )

    def _is_other_request(self, request: str, label: str) -> bool:
        """Each sheet may number its requests from 1, so only the label tells that one has been seen before."""
        return bool(label) and request != label and self._request_labels.get(request, label) != label

    def request_state(self, request: str, label: str = "") -> RequestState:
        if self._is_other_request(request, label):
            return "open"
        term = self.request_id(request)
        if any(self.verdicts.get((term, self.is_a, parent)) for parent in self.parents(term)):
            return "placed"
        return "synonym" if term != self.requested.get(request, request) else self._answers.get(request, "open")

    def apply(self, edit: Edit) -> None:
        """Carry out an edit that names terms by id. One that is refused raises `InputError` and changes nothing."""
        if not isinstance(edit, edits.RejectEdge | edits.KeepApart):  # these may name a request
            for name, is_relation in edits.names_in(edit):
                if not self.has_term(name, is_relation):
                    raise InputError(f"There is no {'relation' if is_relation else 'term'} {name!r}. Add it first.")
        self._forget_walks()
        match edit:
            case edits.EdgeEdit():
                self._decide_edge(edit)
            case edits.AddTerm():
                self._add_term(edit)
            case edits.Move() | edits.Insert():
                for step in self.steps_of(edit):
                    self._decide_edge(step)
            case edits.Merge():
                self._merge(edit.term, edit.into, edit.is_relation)
            case edits.MarkObsolete():
                self._mark_obsolete(edit)
            case edits.SetId():
                self._set_id(edit)
            case edits.KeepApart():
                self._keep_apart(edit.term, edit.other, edit.is_relation)
            case edits.Dismiss() | edits.Postpone():
                self._answers[edit.request] = "dismissed" if isinstance(edit, edits.Dismiss) else "postponed"
            case edits.KeepStatements(term=""):
                stated = Provenance(prefixes=dict(edit.prefixes), rdf=edit.rdf, obo=edit.obo)
                self.provenance = self.provenance.merged(stated)
            case _:
                self._change_text(edit)

    def steps_of(self, edit: edits.Move | edits.Insert) -> list[AddEdge | RemoveEdge]:
        """The edges that a move or an insertion adds and removes, once all the additions have passed their checks."""
        if isinstance(edit, edits.Move):
            parents = self.parents(edit.term)
            if edit.old_parent and edit.old_parent not in parents:
                raise InputError(f"{self._quoted(edit.term)} is not under {self._quoted(edit.old_parent)}.")
            added = [(edit.term, edit.parent)]
            removed = [(edit.term, old) for old in ([edit.old_parent] if edit.old_parent else parents)]
        else:
            added = [(child, edit.term) for child in edit.children]
            above = reach([edit.term], self.parents)
            removed = [
                (below, parent)
                for below in reach(edit.children, self.children)
                for parent in self.parents(below)
                if parent in above and (below in edit.children or not self._is_implied(below, parent))
            ]
        for child, parent in added:
            self._check_new_edge((child, self.is_a, parent))
        return [
            *(AddEdge(child, self.is_a, parent) for child, parent in added),
            *(RemoveEdge(child, self.is_a, parent) for child, parent in removed if (child, parent) not in added),
        ]

    def note_request(self, request: str, term: str, label: str) -> None:
        if request:
            self.requested[request], self._request_of[term] = term, request
            self._request_labels[request] = label
            self._answers.pop(request, None)

    def _aliases(self, name: str) -> set[str]:
        return {name, self.request_id(name), self._request_of.get(name, name)}

    def _decide_edge(self, edit: edits.EdgeEdit) -> None:
        edge = edit.edge
        if isinstance(edit, AddEdge):
            self._check_new_edge(edge)
            self._put(edge, (edit.confidence, edit.predicate))
        elif isinstance(edit, RemoveEdge):
            self._drop(edge)
        elif isinstance(edit, edits.KeepEdge) and not self.has(edge):
            raise InputError("The edge to keep is not in the knowledge base.")
        elif isinstance(edit, edits.RejectEdge) and self.has(edge):
            raise InputError("The rejected edge is in the knowledge base. Remove it, or keep it.")
        self.verdicts[edge] = isinstance(edit, AddEdge | edits.KeepEdge)

    def _check_new_edge(self, edge: Edge) -> None:
        """Cycles that the source has are let be."""
        head, relation, tail = edge
        if self.has(edge):
            return
        for end in (head, tail):
            is_put_back = edge in self.removed and self.source.obsolete[self.source.entities.numbers[end]]
            if self.details(end).obsolete and not is_put_back:
                raise InputError(f"{self._quoted(end)} is obsolete, so it takes no new edges. Choose another term.")
        if relation == self.is_a and self._is_at_or_above(head, tail):
            raise InputError(
                f"{self._quoted(head)} cannot go under {self._quoted(tail)}: that would make it its own ancestor. "
                "Remove an edge between them first."
            )

    def _is_at_or_above(self, one: str, other: str) -> bool:
        return one == other or (bool(self.children(one)) and one in reach([other], self.parents))

    def _is_implied(self, child: str, ancestor: str) -> bool:
        """Whether a way up leads from one to the other through a third term."""
        return ancestor in reach([parent for parent in self.parents(child) if parent != ancestor], self.parents)

    def _shortcuts(self, terms: Iterable[str]) -> Iterator[tuple[str, str]]:
        """The is-a edges of `terms` that their other parents imply. In a cycle, none counts."""
        for term in terms:
            parents = self.parents(term)
            if len(parents) > 1 and term not in reach(parents, self.parents):
                yield from ((term, parent) for parent in parents if self._is_implied(term, parent))

    @contextmanager
    def _without_new_shortcuts(self, terms: list[str]) -> Iterator[None]:
        """Remove the is-a edges, at or below `terms`, that the changes within make redundant. Older ones stay."""
        below = sorted(reach(terms, self.children))
        before = list(self._shortcuts(below))
        yield
        older = {(self.current_id(term), self.current_id(parent)) for term, parent in before}
        for term, parent in self._shortcuts(distinct(map(self.current_id, below))):
            if (term, parent) not in older:
                self._drop((term, self.is_a, parent))

    def _add_term(self, edit: edits.AddTerm) -> None:
        name, names = edit.id or edit.label, self.names(edit.is_relation)
        self._require_free(name, edit.is_relation)
        names.put(name, edit.label, Details(edit.synonyms, edit.definition, scopes=(EXACT,) * len(edit.synonyms)))
        if not edit.is_relation:
            self.note_request(edit.request, name, edit.label)

    def _require_free(self, name: str, is_relation: bool) -> None:
        if self.has_term(name, is_relation) or name in self.names(is_relation).successors:
            raise InputError(f"The id {name!r} is taken, by {self._quoted(name, is_relation)}. Choose another.")

    def _change_text(self, edit: edits.TermEdit) -> None:
        names = self.names(edit.is_relation)
        self._require_not_is_a(edit.is_relation, edit.term)
        label, details = names.label(edit.term), names.details(edit.term)
        match edit:
            case edits.SetLabel():
                label = edit.label
                details = details.with_synonyms(pair for pair in details.scoped_synonyms if pair[0] != label)
            case edits.SetDefinition():
                details = replace(details, definition=edit.definition)
            case edits.AddSynonym():
                if edit.text != label:
                    details = details.with_synonyms([*details.scoped_synonyms, (edit.text, edit.scope)])
                if edit.request:
                    self._answers[edit.request], self._request_labels[edit.request] = "synonym", edit.text
                    self.requested.pop(edit.request, None)
            case edits.RemoveSynonym():
                details = details.with_synonyms(pair for pair in details.scoped_synonyms if pair[0] != edit.text)
            case edits.KeepStatements():
                details = details.merged(Details(rdf=edit.rdf, obo=edit.obo))
        names.put(edit.term, label, details)

    def _merge(self, term: str, into: str, is_relation: bool) -> None:
        names, pair = (
            self.names(is_relation),
            f"{self._quoted(term, is_relation)} and {self._quoted(into, is_relation)}",
        )
        self._require_not_is_a(is_relation, term, into)
        if names.current_id(term) == names.current_id(into):
            raise InputError(f"{pair} are one already.")
        if names.details(into).obsolete or term in names.successors:
            raise InputError(f"{pair} cannot be merged: one is obsolete. Choose the term that replaces it.")
        if self.kept_apart(term, into, is_relation):
            raise InputError(f"{pair} cannot be merged: they, or terms merged into them, were kept apart.")
        if not is_relation and (self._is_implied(term, into) or self._is_implied(into, term)):
            raise InputError(f"{pair} cannot be merged: a term between them would become its own ancestor.")
        label, old, kept = names.label(term), names.details(term), names.details(into)
        synonyms = [*kept.scoped_synonyms, (label, EXACT), *old.scoped_synonyms]
        kept = kept.with_synonyms(each for each in synonyms if each[0] != names.label(into))
        names.put(into, names.label(into), replace(kept, definition=kept.definition or old.definition))
        with self._without_new_shortcuts([] if is_relation else [term, into]):
            self._hand_over(term, into, is_relation)
        if self._is_published(term, is_relation):
            names.put(term, label, replace(old, obsolete=True, replaced_by=into))
        else:
            names.gone.add(term)

    def _is_published(self, name: str, is_relation: bool) -> bool:
        """Whether others may refer to a term by its id: the source has it, and it is more than a label or a path."""
        source = self.names(is_relation).source
        is_id = source.label_of(name) != name or "://" in name or bool(source.details.get(name, Details()).obo)
        return name in source.numbers and is_id and PATH_SEPARATOR not in name

    def _hand_over(self, old: str, new: str, is_relation: bool) -> None:
        """Give `new` the edges of `old`, and the terms that it was kept apart from."""
        for edge in self.edges_of(old, is_relation):
            head, relation, tail = edge
            if is_relation:
                moved = head, new, tail
            else:
                moved = new if head == old else head, relation, new if tail == old else tail
            if moved[0] != moved[2] or head == tail:  # an edge between the two says nothing now
                self._put(moved, self.note(edge))
                if self.verdicts.get(edge):
                    self.verdicts[moved] = self.verdicts.pop(edge)
            self._drop(edge)
        apart = self._apart.get((old, is_relation), frozenset())
        self._apart[new, is_relation] = self._apart.get((new, is_relation), frozenset()) | apart
        self.names(is_relation).successors[old] = new

    def _set_id(self, edit: edits.SetId) -> None:
        names = self.names(edit.is_relation)
        if edit.term in names.source.numbers or edit.term == self.is_a:
            raise InputError(f"{edit.term!r} is an id of the source, so it stays. Add a term, and merge this into it.")
        self._require_free(edit.id, edit.is_relation)
        names.put(edit.id, names.label(edit.term), names.details(edit.term))
        self._hand_over(edit.term, edit.id, edit.is_relation)
        names.gone.add(edit.term)
        if not edit.is_relation:
            self.note_request(self._request_of.get(edit.term, ""), edit.id, names.label(edit.id))

    def _mark_obsolete(self, edit: edits.MarkObsolete) -> None:
        term, replacement, names = edit.term, edit.replaced_by, self.names(edit.is_relation)
        self._require_not_is_a(edit.is_relation, term, replacement)
        if replacement == term or (replacement and names.details(replacement).obsolete):
            raise InputError(
                f"{self._quoted(replacement, edit.is_relation)} cannot be the replacement: choose another."
            )
        adopted = []
        for child in [] if edit.is_relation else self.children(term):
            # The replacement may itself lie below the term, and then cannot adopt its own ancestors.
            can_adopt = replacement and not self._is_at_or_above(child, replacement)
            parents = [replacement] if can_adopt else self.parents(term)
            adopted += [(child, self.is_a, parent) for parent in parents if parent != child]
        with self._without_new_shortcuts([] if edit.is_relation else [term]):
            for edge in adopted:
                self._put(edge)
            for edge in self.edges_of(term, edit.is_relation):
                self._drop(edge)
        names.put(term, names.label(term), replace(names.details(term), obsolete=True, replaced_by=replacement))

    def _keep_apart(self, one: str, other: str, is_relation: bool) -> None:
        one, other = self.current_id(one, is_relation), self.current_id(other, is_relation)
        if one == other:
            raise InputError(f"Both are {self._quoted(one, is_relation)}. Undo their merge to keep them apart.")
        for name, opposite in ((one, other), (other, one)):
            self._apart[name, is_relation] = self._apart.get((name, is_relation), frozenset()) | {opposite}

    def _require_not_is_a(self, is_relation: bool, *names: str) -> None:
        if is_relation and self.is_a and self.is_a in names:
            raise InputError("The relation is_a is the taxonomy itself, and cannot be edited or merged.")

    def _quoted(self, name: str, is_relation: bool = False) -> str:
        return repr(self.names(is_relation).label(name))
