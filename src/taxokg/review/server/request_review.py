"""Requests as the page shows them: each with its state, the terms that it may be, and its best parents."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import count

import polars as pl

from taxokg.errors import InputError
from taxokg.formats.loading import Data
from taxokg.formats.requests import Request
from taxokg.formats.text import tidied_name
from taxokg.kb.edited import EditedKB, RequestState
from taxokg.kb.edits import SAME_AS, AddTerm
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Term
from taxokg.placing import parents_first
from taxokg.scorer import Reason, Scored
from taxokg.tasks.place import Child, Placement

WAITING = "open", "postponed"  # the states of a request that has no answer yet, in the order of the queue


@dataclass(frozen=True)
class Option(Term):
    """A parent for a request, or a term that it may be."""

    path: list[Term]
    definition: str
    probability: float | None
    evidence: list[Reason]
    children: list[Child]  # that would move under the request
    is_request: bool  # and not placed yet
    is_namesake: bool = False  # it has the request's label, as its own or as a synonym


@dataclass(frozen=True)
class Requested(Term):
    """Its id is that of its term if there is one by now, and else the name that edges call it by."""

    name: str  # in the list
    text: AddTerm  # to send with a decision
    columns: dict[str, str]
    state: RequestState
    is_term: bool
    has_children: bool
    answer: list[Term]  # its parents, or the term that it is a synonym of
    matches: list[Option]
    parents: list[Option]


@dataclass(frozen=True)
class TypedName(Term):
    new: bool


@dataclass(frozen=True)
class TypedFact:
    relation: TypedName
    tail: TypedName


def as_term(request: Request, edited: EditedKB, model_kb: KnowledgeBase) -> AddTerm:
    """A request is for a new term. If its label is in use, the log knows it by another name than that label."""
    label = request.label or edited.term(request.id).label
    name = request.id
    if not name:
        plain, marked = label, f"{label} (new)"
        answered = [each for each in (marked, plain) if _is_answered(edited, each)]
        name = answered[0] if answered else marked if _is_in_use(label, edited, model_kb) else plain
    return AddTerm(label, request.id, request.definition, request.synonyms, request=name)


def unused_name(label: str, edited: EditedKB, model_kb: KnowledgeBase) -> str:
    """A name for the request of a further term with this label."""

    def names() -> Iterator[str]:
        yield from (label, f"{label} (new)")
        yield from (f"{label} (new {number})" for number in count(2))

    return next(name for name in names() if not (_is_answered(edited, name) or _is_in_use(name, edited, model_kb)))


def _is_answered(edited: EditedKB, name: str) -> bool:
    return name in edited.requested or edited.request_state(name) not in ("open", "placed")


def _is_in_use(label: str, edited: EditedKB, model_kb: KnowledgeBase) -> bool:
    return any(resolver.matches(label, forgiving=False) for resolver in (edited.resolver, model_kb.resolver))


def for_placer(term: AddTerm) -> Request:
    own_id = term.request if term.id or term.request != term.label else ""
    return Request(term.label, own_id, term.definition, term.synonyms)


def state_of(term: AddTerm, edited: EditedKB) -> RequestState:
    return edited.request_state(term.request, term.label)


def term_of(term: AddTerm, edited: EditedKB) -> str | None:
    """The id of the term that a request has become, or that its row gives the id of."""
    name = edited.request_id(term.request, term.label)
    is_own = name != term.request or name in edited.requested or edited.term(name).label == term.label
    return name if is_own and edited.has_term(name) else None


def namesakes(label: str, edited: EditedKB) -> list[str]:
    """The terms that have this label, in any letter case, or have it as a synonym."""
    return [name for name in edited.resolver.matches(label) if not edited.details(name).obsolete]


class RequestViewer:
    """Puts requests together with a placer's lines for them."""

    def __init__(self, edited: EditedKB, terms: Iterable[AddTerm], lines: Sequence[Placement]) -> None:
        self._edited = edited
        self._waiting = {
            term_of(term, edited) or term.request: term for term in terms if state_of(term, edited) in WAITING
        }
        self._lines: dict[str, list[Placement]] = defaultdict(list)
        for line in lines:
            self._lines[line.request.key].append(line)

    def view(self, name: str, text: AddTerm, columns: dict[str, str]) -> Requested:
        edited, state, term = self._edited, state_of(text, self._edited), term_of(text, self._edited)
        answer = namesakes(text.label, edited)[:1] if state == "synonym" else edited.parents(term) if term else []
        if term and state != "synonym":
            label, details = edited.term(term).label, edited.details(term)
            text = replace(text, label=label, definition=details.definition, synonyms=details.synonyms)
        own = term or text.request
        lines = self._lines[text.request] if state in WAITING else []
        matches = [self._option(line) for line in lines if line.relation.id == SAME_AS]
        return Requested(
            own,
            text.label,
            name=name,
            text=text,
            columns=columns,
            state=state,
            is_term=term is not None,
            has_children=bool(term and edited.children(term)),
            answer=list(map(edited.term, answer)),
            matches=self._with_namesakes(own, text.label, matches) if state in WAITING else [],
            parents=[self._option(line) for line in lines if line.relation.id != SAME_AS],
        )

    def _option(self, line: Placement) -> Option:
        tail, request = line.tail, self._waiting.get(line.tail.id)
        definition = self._edited.details(tail.id).definition or (request.definition if request else "")
        is_request = request is not None and not self._edited.parents(tail.id)
        return Option(
            tail.id, tail.label, line.path, definition, line.probability, line.evidence, line.children, is_request
        )

    def _with_namesakes(self, own: str, label: str, matches: list[Option]) -> list[Option]:
        """They come first, whatever the model makes of them."""
        edited, scored = self._edited, {match.id: match for match in matches if match.id != own}
        first = []
        for name in namesakes(label, edited):
            if name != own and not edited.is_decided((own, SAME_AS, name)):
                definition = edited.details(name).definition
                unscored = Option(name, edited.term(name).label, edited.path(name), definition, None, [], [], False)
                first.append(replace(scored.pop(name, unscored), is_namesake=True))
        return [*first, *scored.values()]


def in_working_order(requests: list[Requested]) -> list[Requested]:
    """In the order of the list, except that a request comes after the one that is its first parent."""
    positions = {request.id: position for position, request in enumerate(requests) if request.state in WAITING}
    above = {
        position: [Scored(positions[parent.id], 0.0) for parent in request.parents[:1] if parent.id in positions]
        for position, request in enumerate(requests)
    }
    return [requests[position] for position in parents_first(above, above)]


def read_typed_facts(edited: EditedKB, facts: Sequence[tuple[str, str]]) -> list[TypedFact]:
    """Pairs of a relation and a tail, as the names that they mean. A name that means none is marked as new."""

    def typed(text: str, is_relation: bool) -> TypedName:
        text = tidied_name(text)
        if is_relation and edited.source.names_taxonomy(text):
            raise InputError(f"{text!r} gives a parent, not a fact. Choose the parent among the answers.")
        found = (edited.relation_resolver if is_relation else edited.resolver).find(text)
        return TypedName(found or text, edited.names(is_relation).label(found or text), found is None)

    return [TypedFact(typed(relation, True), typed(tail, False)) for relation, tail in facts]


def facts_table(edges: Sequence[Sequence[str]]) -> Data:
    rows = [[tidied_name(name) for name in edge] for edge in edges]
    return pl.DataFrame(rows, schema=["head", "relation", "tail"], orient="row") if rows else None
