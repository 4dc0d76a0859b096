"""What one server holds: a workspace, the list of requests, and the model's remembered answers."""

import threading
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from taxokg.errors import InputError
from taxokg.formats.loading import Data
from taxokg.formats.requests import Request, Terms, read_requests
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import SAME_AS, AddTerm
from taxokg.kb.vocabulary import Term
from taxokg.model import Model
from taxokg.request_terms import report_problems
from taxokg.review.server import request_review as review
from taxokg.review.server.request_list import RequestList
from taxokg.review.server.request_review import WAITING, Requested, RequestViewer, TypedFact, state_of, term_of
from taxokg.review.workspace import Workspace
from taxokg.tasks.place import Placement, Placer, require_placeable
from taxokg.tasks.suggestions import Finder, Suggestion, Wanted

_PARENTS_SHOWN = 3


@dataclass(frozen=True)
class Queue:
    suggestions: list[Suggestion]
    labels: list[Term]  # of the ids that the evidence cites, where they differ from the id
    parents: dict[str, list[Term]]  # that the head of each is-a edge has now


@dataclass(frozen=True)
class PlacementQueue:
    suggestions: list[Placement]
    labels: list[Term]
    problems: list[str]  # of the rows that are not answered


@dataclass(frozen=True)
class RequestQueue:
    requests: list[Requested]  # each after the request that is its first parent
    labels: list[Term]
    problems: list[str]
    facts: list[TypedFact] = field(default_factory=list)


class ReviewState:
    def __init__(self, workspace: Workspace, terms: Terms = None, facts: Data = None) -> None:
        self.workspace, model = workspace, workspace.model()
        self._served = [] if terms is None else read_requests(terms)
        self._facts = None if facts is None else model.read_facts(facts)
        self.request_list = RequestList(workspace, self._served)
        self.request_list.entries()  # a damaged or newer list is reported now
        self._finder = Finder(model)
        self._lock = threading.Lock()
        self._placers: dict[str, tuple[Sequence[Request | InputError], Placer]] = {}  # the last one for each purpose
        if terms is not None:
            report_problems([row for row in self._served if isinstance(row, InputError)], len(self._served))
            require_placeable(model, self._served)

    def suggestions(self, wanted: Wanted, count: int, min_probability: float) -> Queue:
        model, edited = self.workspace.state()
        if (finder := self._finder).model is not model:
            finder = self._finder = Finder(model)
        found = finder.find(edited, wanted, count, min_probability)
        heads = {each.head.id for each in found if each.relation.id == edited.is_a}
        parents = {head: list(map(edited.term, edited.parents(head))) for head in heads}
        return Queue(found, _cited(edited, found), parents)

    def listed_terms(self) -> dict[str, AddTerm]:
        """By their names in the list of requests."""
        edited, kb = self.workspace.edited(), self.workspace.model_kb()
        return {name: review.as_term(each.current, edited, kb) for name, each in self.request_list.entries().items()}

    def unplaced_terms(self) -> list[AddTerm]:
        """The waiting requests that are no terms yet."""
        edited, terms = self.workspace.edited(), self.listed_terms().values()
        return [term for term in terms if state_of(term, edited) in WAITING and not term_of(term, edited)]

    def expected_terms(self) -> list[AddTerm]:
        """The text of every request that a decision may name. A term that the log has added keeps its own."""
        edited = self.workspace.edited()
        rows = [row for row in self._served if isinstance(row, Request) and row.label]
        served = [AddTerm(row.label, row.id, row.definition, row.synonyms, row.key) for row in rows]
        terms = [*served, *self.listed_terms().values()]
        return [term for term in terms if not (term.request in edited.requested and term_of(term, edited))]

    def request_queue(self) -> RequestQueue:
        (model, edited), entries = self.workspace.state(), self.request_list.entries()
        terms = {name: review.as_term(each.current, edited, model.kb) for name, each in entries.items()}
        # The answered ones stay in the batch until the model has them, so that a decision costs no scoring.
        batch = [
            review.for_placer(term)
            for term in terms.values()
            if state_of(term, edited) in WAITING or term_of(term, edited) not in model.kb.entities.numbers
        ]
        lines, problems = [], list(self.request_list.served_problems)
        try:
            if batch:
                placer = self._placer("listed", model, batch)
                lines = placer.suggest(edited, _PARENTS_SHOWN)
                problems += map(str, placer.problems)
        except InputError as error:  # the requests can still be placed by hand
            problems.append(str(error))
        viewer = RequestViewer(edited, terms.values(), lines)
        views = [viewer.view(name, term, entries[name].current.columns) for name, term in terms.items()]
        return RequestQueue(review.in_working_order(views), _cited(edited, lines), problems)

    def try_request(self, request: Request, facts: Sequence[tuple[str, str]]) -> RequestQueue:
        model, edited = self.workspace.state()
        name, typed = review.unused_name(request.label, edited, model.kb), review.read_typed_facts(edited, facts)
        term = AddTerm(request.label, "", request.definition, request.synonyms, request=name)
        table = review.facts_table([(name, fact.relation.id, fact.tail.id) for fact in typed])
        lines = Placer(model, review.for_placer(term), table).suggest(edited, _PARENTS_SHOWN)
        view = RequestViewer(edited, [term], lines).view(name, term, {})
        return RequestQueue([view], _cited(edited, lines), [], typed)

    def clear_requests(self, waiting: bool) -> None:
        edited, terms = self.workspace.edited(), self.listed_terms()
        self.request_list.remove(name for name in terms if waiting or state_of(terms[name], edited) not in WAITING)

    def waiting_terms(self, under: str | None, count: int) -> PlacementQueue:
        """For each served request that waits, the term that it is likely to be, or else its best parent."""
        model, edited = self.workspace.state()
        lines = self._placer("served", model, self._served).suggest(edited, 1, under=under) if self._served else []
        firsts: dict[str, Placement] = {}
        for line in lines:
            if line.unseen or line.relation.id != SAME_AS:  # a known term has nothing to be merged into
                firsts.setdefault(line.request.key, line)
        states = {key: edited.request_state(key, line.request.label) for key, line in firsts.items()}
        waiting = [line for wanted in WAITING for key, line in firsts.items() if states[key] == wanted][:count]
        return PlacementQueue(waiting, _cited(edited, waiting), [])

    def place(self, request: Request, facts: Data, top: int, leaves: bool) -> PlacementQueue:
        """Parents for one term. A bare name may be that of a term that the model does not have yet."""
        model, edited = self.workspace.state()
        if request == Request(request.label) and (known := edited.resolver.find(request.label)):
            details, label = edited.details(known), edited.term(known).label
            request = Request("" if known in model.kb.entities.numbers else label, known, details.definition)
        lines = Placer(model, request, self._facts if facts is None else facts).suggest(edited, top, leaves=leaves)
        parents = [line for line in lines if line.relation.id != SAME_AS]
        return PlacementQueue(parents, _cited(edited, parents), [])

    def complete(self, terms: Terms, facts: Data, **options: Any) -> PlacementQueue:
        model, edited = self.workspace.state()
        placer = Placer(model, terms, facts)
        lines = placer.suggest(edited, **options)
        return PlacementQueue(lines, _cited(edited, lines), list(map(str, placer.problems)))

    def _placer(self, purpose: str, model: Model, rows: Sequence[Request | InputError]) -> Placer:
        with self._lock:
            last = self._placers.get(purpose)
            if last is None or last[0] != rows or last[1].model is not model:
                last = self._placers[purpose] = rows, Placer(model, rows, self._facts)
            return last[1]


def _cited(edited: EditedKB, suggestions: Sequence[Suggestion]) -> list[Term]:
    cited = {edge for suggestion in suggestions for reason in suggestion.evidence for edge in reason.edges}
    terms = (term for edge in sorted(cited) for term in vars(edited.link(edge)).values())
    return [term for term in dict.fromkeys(terms) if term.id != term.label]
