"""Place a sheet of requested terms: the terms that they may be, their parents, the children they take, and facts."""

from __future__ import annotations

import threading
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property, partial

import numpy as np

from taxokg.errors import InputError
from taxokg.formats.loading import Data
from taxokg.formats.requests import Request, Terms, read_requests
from taxokg.formats.tables.rows import joined_list, split_list
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import SAME_AS
from taxokg.kb.graph import IS_A
from taxokg.kb.taxonomy import path_from_root
from taxokg.kb.vocabulary import Term, distinct
from taxokg.model import Model
from taxokg.placing import BatchPlacer, BestAnswers, Hierarchy, Parents, parents_first, possible_parents, probability
from taxokg.request_terms import LIKELY_SAME, Match, chance_of_being_new, number_requests, report_problems, same_terms
from taxokg.scorer import Reason, Scored, Scorer
from taxokg.tasks.suggestions import Suggestion, subtree

_RARELY = 0.1


@dataclass(frozen=True)
class Child(Term):
    probability: float


@dataclass(frozen=True)
class Placement(Suggestion):
    """A suggestion for a requested term."""

    children: list[Child]  # the existing terms that would move under it, if this parent is accepted
    request: Request

    @property
    def children_text(self) -> str:
        return "; ".join(f"{child.label} ({child.probability:.2f})" for child in self.children)


def require_placeable(model: Model, rows: Sequence[Request | InputError]) -> None:
    if not rows:
        raise InputError("The list of terms is empty. Give one term a line, or a table with a column of labels.")
    if not len(model.kb.taxonomy):
        raise InputError("This model has no taxonomy to place terms in.")


class Placer:
    """Remembers one model's answers for one list, apart from any decision, so that a decision costs no scoring."""

    def __init__(self, model: Model, terms: Terms, facts: Data = None) -> None:
        rows = read_requests(terms)
        require_placeable(model, rows)
        numbering, numbers = number_requests(model.kb, rows, model.read_facts(facts), forgiving=False)
        self.model, self.kb = model, numbering.widened()
        self.problems: list[InputError] = []
        self.requests: dict[int, dict[str, Request]] = {}  # by term, and by the names that it was asked for by
        for request, term in zip(rows, numbers, strict=True):
            if isinstance(term, InputError):
                self.problems.append(term)
            elif isinstance(request, Request):
                own = self.requests.setdefault(term, {})
                own[request.key] = _joined(own.get(request.key, request), request)
        report_problems(self.problems, len(rows))
        self._lock = threading.Lock()
        self._batches: dict[tuple[str | None, bool], BatchPlacer] = {}
        self._moves: dict[tuple[int, int], list[Scored]] = {}

    @cached_property
    def scorer(self) -> Scorer:
        return self.model.scorer(self.kb)

    @cached_property
    def _matches(self) -> dict[int, list[Match]]:
        return same_terms(self.model.matcher, self.kb, self.requests)

    def request_of(self, term: int) -> Request:
        own = self.requests[term]
        return own.get(self.kb.entities.ids[term]) or own[min(own)]

    def suggest(
        self,
        edited: EditedKB,
        count: int = 3,
        *,
        under: str | None = None,
        leaves: bool = False,
        relations: Sequence[str] = (),
        min_probability: float = 0,
    ) -> list[Placement]:
        """For each request the best `count` of each relation that the decisions allow. Parents come before children."""
        fact_relations = self._relations(relations)
        with self._lock:
            view = _DecidedKB(self, edited)
            # Items that are filed under leaves will be no terms, so one may well be the same as its leaf.
            matches = {} if leaves else {term: view.undecided(term, own) for term, own in self._matches.items()}
            view.take_matches(matches)
            parents = self._batch(edited, under, leaves).place(count, view.hierarchy, partial(view.allows, IS_A))
            parents = view.at_least(min_probability, parents, parents_first(self.requests, parents))
            children = {} if leaves else self._children(view, parents)
        view.first_parents = {term: [own[0].entity] for term, own in parents.items() if own}
        facts = {relation: self._facts(view, relation, count) for relation in fact_relations}
        found = []
        for term in filter(view.is_open, parents):
            lines = [*self._known_as(view, term), *(view.same_as(term, match) for match in matches.get(term, ()))]
            lines += [view.line(term, IS_A, each, children.get((term, each.entity), [])) for each in parents[term]]
            lines += [view.line(term, relation, each, []) for relation, own in facts.items() for each in own[term]]
            found += [line for line in sorted(lines, key=_position) if (line.probability or 0) >= min_probability]
        return found

    def _relations(self, names: Sequence[str]) -> list[int]:
        numbers = []
        for name in names:
            if (number := self.kb.find_relation(name)) is None:
                raise InputError(f"There is no relation {name!r}. Check its name.")
            numbers.append(number)
        return [number for number in dict.fromkeys(numbers) if number != IS_A]

    def _facts(self, view: _DecidedKB, relation: int, count: int) -> Parents:
        """A contractile root is a root, so it is no part of one, unless this relation often repeats an is-a edge."""
        as_is_a = self.kb.edges[self.kb.edges[:, 1] == relation]
        as_is_a[:, 1] = IS_A
        repeats_is_a = self.kb.states(as_is_a).sum() > _RARELY * len(as_is_a)

        def allows(term: int, other: int) -> bool:
            return (repeats_is_a or other not in view.above(term)) and view.allows(relation, term, other)

        return BestAnswers(self.scorer, np.flatnonzero(~self.kb.obsolete), relation).best(
            sorted(self.requests), count, allows
        )

    def _batch(self, edited: EditedKB, under: str | None, leaves: bool) -> BatchPlacer:
        if (under, leaves) not in self._batches:
            candidates = possible_parents(self.scorer, self.kb, leaves)
            if under is not None:
                inside = subtree(edited, self.model.kb, under)
                candidates = np.intersect1d(candidates, inside) if len(inside) > 1 else inside
            self._batches[under, leaves] = BatchPlacer(self.scorer, np.array([*self.requests]), candidates, leaves)
        return self._batches[under, leaves]

    def _children(self, view: _DecidedKB, parents: Parents) -> dict[tuple[int, int], list[Child]]:
        """By new term and parent. Where the parent is new too, they are children of its nearest existing ancestor."""
        existing: dict[int, int] = {}
        for term, own in parents.items():  # parents first
            if view.is_new(term) and (above := view.hierarchy.parents(term) or [each.entity for each in own]):
                existing[term] = existing.get(above[0], above[0])
        asked = {
            (term, each.entity): (term, ancestor)
            for term in existing
            for each in parents[term]
            if not view.is_new(ancestor := existing.get(each.entity, each.entity))
        }
        if pairs := sorted(set(asked.values()) - self._moves.keys()):
            self._moves.update(zip(pairs, self.scorer.children_to_move(*np.array(pairs).T), strict=True))
        return {edge: view.movable(*pair, self._moves[pair]) for edge, pair in asked.items()}

    def _known_as(self, view: _DecidedKB, term: int) -> Iterator[Placement]:
        """A line for each request whose label is the name of a term in the taxonomy, or of another request."""
        own, name, label = self.requests[term], self.kb.entities.ids[term], self.kb.entities.labels[term]
        for request in own.values():
            gives_id = bool(request.id) or request.label == name != label
            repeats_request = name in own and request.key != name
            if not gives_id and (repeats_request or not view.is_new(term)):
                why = Reason("A term has this name already. If this is another thing, give its row an id.", 0.0, [])
                line = view.same_as(term, Match(term, 1.0, [why]))
                yield replace(line, head=Term(request.key, request.label), request=request)


def _position(line: Placement) -> int:
    """A likely match comes before a term's other lines, and a doubtful one after them."""
    if line.relation.id != SAME_AS:
        return 0
    return -1 if (line.probability or 0) >= LIKELY_SAME else 1


def _joined(first: Request, second: Request) -> Request:
    """Two rows for one term, with the cells of both."""
    columns = second.columns | first.columns
    for name, cell in second.columns.items():
        if cell and cell != columns[name]:
            columns[name] = joined_list(distinct([*split_list(columns[name]), cell]))
    synonyms = distinct(first.synonyms + second.synonyms)
    return replace(first, definition=first.definition or second.definition, synonyms=synonyms, columns=columns)


class _DecidedKB:
    """The knowledge base as the decisions leave it, in the numbers of a placer's own."""

    def __init__(self, placer: Placer, edited: EditedKB) -> None:
        self.placer, self.kb, self.edited = placer, placer.kb, edited
        self._repeats: set[tuple[int, int]] = set()
        self._chance_of_new: dict[int, float] = {}
        self.first_parents: dict[int, list[int]] = {}  # as suggested
        self._in_taxonomy = self.kb.ends_of(self.kb.taxonomy)
        # An accepted request has an id by now, and the curator may have added terms that the placer has no number for.
        self._ids = {term: edited.request_id(*self._id_and_label(term)) for term in placer.requests}
        self._numbers = {name: term for term, name in self._ids.items() if name not in self.kb.entities.numbers}
        self._next_number = len(self.kb.entities)
        self.hierarchy = Hierarchy(
            cache(lambda term: list(map(self._number, edited.parents(self._id(term))))),
            cache(lambda term: list(map(self._number, edited.children(self._id(term))))),
        )

    def _id_and_label(self, term: int) -> tuple[str, str]:
        return self.kb.entities.ids[term], self.placer.request_of(term).label

    def _id(self, term: int) -> str:
        return self._ids[term] if term in self._ids else self.kb.entities.ids[term]

    def _number(self, name: str) -> int:
        if name in self.kb.entities.numbers:
            return self.kb.entities.numbers[name]
        if name not in self._numbers:
            self._numbers[name], self._ids[self._next_number] = self._next_number, name
            self._next_number += 1
        return self._numbers[name]

    def _term(self, term: int) -> Term:
        name = self._id(term)
        return self.edited.term(name) if self.edited.has_term(name) else Term(name, self.kb.entities.label_of(name))

    def _relation(self, relation: int) -> Term:
        return Term(self.kb.relations.ids[relation] or self.edited.is_a, self.kb.relations.labels[relation])

    def above(self, term: int) -> Sequence[int]:
        """A term's parents, or else the first that is suggested for it."""
        return self.hierarchy.parents(term) or self.first_parents.get(term, [])

    def _labelled_above(self, term: int) -> Sequence[int]:
        """A path is there to be read, so it avoids a parent that is only an id, such as one of another ontology."""
        parents = self.above(term)
        return [parent for parent in parents if self._term(parent).label != self._id(parent)] or parents

    def is_new(self, term: int) -> bool:
        """Whether it is a request that the model's taxonomy lacks."""
        return term in self.placer.requests and not self._in_taxonomy[term]

    def is_open(self, term: int) -> bool:
        """False for a term that has been merged or made obsolete, and for a request that will be no term."""
        name = self._id(term)
        if self.edited.current_id(name) != name or self.edited.details(name).obsolete:
            return False
        is_request = term in self.placer.requests
        return not is_request or self.edited.request_state(*self._id_and_label(term)) not in ("synonym", "dismissed")

    def allows(self, relation: int, term: int, other: int) -> bool:
        if term == other or (relation == IS_A and (term, other) in self._repeats) or not self.is_open(other):
            return False
        edge = self._id(term), self._relation(relation).id, self._id(other)
        return not (self.edited.is_decided(edge) or self.edited.has(edge))

    def undecided(self, term: int, matches: list[Match]) -> list[Match]:
        edges = ((match, (self._id(term), SAME_AS, self._id(match.entity))) for match in matches)
        return [match for match, edge in edges if self.is_open(match.entity) and not self.edited.is_decided(edge)]

    def take_matches(self, matches: dict[int, list[Match]]) -> None:
        """Two requests that are likely to be one thing do not go under each other."""
        self._chance_of_new = {term: chance_of_being_new(own) for term, own in matches.items()}
        for term, own in matches.items():
            for match in own:
                if match.probability >= LIKELY_SAME and self.is_new(match.entity):
                    self._repeats |= {(term, match.entity), (match.entity, term)}

    def at_least(self, least: float, parents: Parents, order: list[int]) -> Parents:
        """The parents with that probability, in `order`. A new term that is left without any is no parent either."""
        kept: Parents = {}
        adrift: set[int] = set()
        for term in order:
            likely = (each for each in parents[term] if (self._probability(term, each) or 0) >= least)
            kept[term] = [each for each in likely if each.entity not in adrift]
            if self.is_new(term) and not (kept[term] or self.hierarchy.parents(term)):
                adrift.add(term)
        return kept

    def movable(self, term: int, parent: int, children: list[Scored]) -> list[Child]:
        """Those that are still under the parent, and whose move is still open."""
        return [
            Child(self._id(child.entity), self._term(child.entity).label, probability(child.score))
            for child in children
            if parent in self.hierarchy.parents(child.entity) and self.allows(IS_A, child.entity, term)
        ]

    def line(self, term: int, relation: int, answer: Scored, children: list[Child]) -> Placement:
        return self._placement(term, self._relation(relation), answer, self._probability(term, answer), children)

    def same_as(self, term: int, match: Match) -> Placement:
        return self._placement(term, Term(SAME_AS, SAME_AS), match, match.probability, [])

    def _placement(
        self, term: int, relation: Term, answer: Scored | Match, chance: float | None, children: list[Child]
    ) -> Placement:
        path = path_from_root(answer.entity, self._labelled_above)
        return Placement(
            head=self._term(term),
            relation=relation,
            tail=self._term(answer.entity),
            probability=chance,
            evidence=list(answer.reasons),
            path=list(map(self._term, path)),
            unseen=term >= len(self.placer.model.kb.entities),
            children=children,
            request=self.placer.request_of(term),
        )

    def _probability(self, term: int, answer: Scored) -> float | None:
        return probability(answer.score) * self._chance_of_new.get(term, 1) if self.placer.scorer.calibrated else None
