"""The answers to `classify` and `predict`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
import polars as pl
from scipy.special import logit

from taxokg.arrays import Bools, Floats, Ints
from taxokg.errors import InputError
from taxokg.formats.requests import FlatList, Request, with_requests
from taxokg.kb import taxonomy
from taxokg.kb.graph import IS_A, IS_A_ID, IS_A_NAME, KnowledgeBase
from taxokg.kb.vocabulary import PATH_SEPARATOR, AmbiguousNameError, Candidate, Term, Vocabulary
from taxokg.kernels.selection import best_columns
from taxokg.numbering import OPEN, Numbering
from taxokg.placing import BestAnswers, Hierarchy, possible_parents, probability, scaled_odds
from taxokg.request_terms import Match, chance_of_being_new, report_problems
from taxokg.scorer import KNOWN, NOT_RERANKED, Reason, Scored, Scorer

HEAD, RELATION, TAIL = range(3)


@dataclass(frozen=True)
class Answer:
    id: str
    label: str
    score: float
    known: bool  # the knowledge base already states it
    unseen: bool  # the knowledge base does not have this name
    probability: float | None = None
    evidence: list[Reason] = field(default_factory=list)


@dataclass(frozen=True)
class Result:
    query: str | tuple[str, str, str]
    unseen: list[str] = field(default_factory=list)  # the names in the query that the knowledge base does not have
    answers: list[Answer] = field(default_factory=list)
    parents: list[Term] = field(default_factory=list)  # the known ones, where parents were asked for
    same_as: list[Answer] = field(default_factory=list)  # the known or listed terms that a new term may be
    request: Request | None = None  # as `classify` read it
    error: str | None = None  # why there are no answers
    ambiguous: list[Candidate] = field(default_factory=list)  # the names that fit, if that is the error


class Results(FlatList[Result]):
    """A result for each query. As a table, it has a row for each answer, and one for a query without any."""

    def __init__(self, results: Sequence[Result], kb: KnowledgeBase) -> None:
        super().__init__(results)
        self._kb = kb

    def to_polars(self) -> pl.DataFrame:
        rows = [(result, rank) for result in self for rank in range(max(len(result.answers), 1))]
        table = pl.DataFrame([self._cells(*row) for row in rows], schema=_COLUMNS)
        requests = [result.request for result, _ in rows]
        return with_requests(table, [each or Request("") for each in requests]) if any(requests) else table

    def _cells(self, result: Result, rank: int) -> dict[str, object]:
        cells: dict[str, object] = {
            "query": result.query if isinstance(result.query, str) else " | ".join(result.query),
            "query_label": result.request.label if result.request else None,
            "known_parents": "; ".join(parent.label for parent in result.parents),
            "same_as": "; ".join(same.label for same in result.same_as),
            "error": result.error,
        }
        if result.answers:
            answer, names = result.answers[rank], self._kb.entities
            path = taxonomy.path_from_root(answer.id, self._kb.parent_ids) if answer.id in names.numbers else []
            cells |= {name: getattr(answer, name) for name in ("id", "label", "probability", "score", "known")}
            cells["rank"], cells["path"] = rank + 1, PATH_SEPARATOR.join(map(names.label_of, path))
            cells["evidence"] = "; ".join(reason.text for reason in answer.evidence)
        return cells


_COLUMNS = pl.Schema(
    dict.fromkeys(["query", "query_label"], pl.String)
    | {"rank": pl.Int64, "id": pl.String, "label": pl.String, "probability": pl.Float64, "score": pl.Float64}
    | {"known": pl.Boolean}
    | dict.fromkeys(["path", "evidence", "known_parents", "same_as", "error"], pl.String)
)


@dataclass(frozen=True)
class Options:
    top: int
    candidates: list[str] | None  # in place of the usual ones
    include_known: bool
    leaves: bool = False
    matches: dict[int, list[Match]] = field(default_factory=dict)  # the terms that each new one may be


def number_queries(numbering: Numbering, given: list[Any]) -> list[tuple[Result, list[int] | InputError]]:
    """One (head, relation, tail), or several, each as its blank result and its numbers."""
    numbered: list[tuple[Result, list[int] | InputError]] = []
    for query in [given] if given and np.ndim(given[0]) == 0 else given:
        row: list[int] | InputError
        try:
            row = numbering.row(query)
        except AmbiguousNameError as error:
            row = error
        numbered.append((Result(tuple(query)), row))
    return numbered


def answer_queries(
    own: KnowledgeBase,
    scorer_for: Callable[[KnowledgeBase], Scorer],
    numbering: Numbering,
    queries: list[tuple[Result, list[int] | InputError]],
    options: Options,
) -> Results:
    """Fill in the result of each query, which comes as numbers or as the error that kept it from getting any."""
    if options.top < 1:
        raise InputError("top must be at least 1.")
    report_problems([row for _, row in queries if isinstance(row, InputError)], len(queries))
    rows = np.array([row for _, row in queries if not isinstance(row, InputError)], np.int64).reshape(-1, 3)
    listed = _listed_candidates(rows, numbering, options)
    kb = numbering.widened()
    answerer = _Answerer(own, numbering.kb, scorer_for(kb), listed, options)
    answered, results = zip(rows, answerer.answers(rows), strict=True), []
    for blank, problem in queries:
        if isinstance(problem, InputError):
            fitting = problem.candidates if isinstance(problem, AmbiguousNameError) else []
            results.append(replace(blank, error=str(problem), ambiguous=fitting))
        else:
            row, answers = next(answered)
            unseen, parents, same_as = answerer.unseen(row), answerer.parents(row), answerer.same_as(row[HEAD])
            results.append(replace(blank, unseen=unseen, answers=answers, parents=parents, same_as=same_as))
    return Results(results, kb)


def _listed_candidates(rows: Ints, numbering: Numbering, options: Options) -> tuple[Ints, Ints] | None:
    """The caller's candidates, as entities and as relations."""
    if options.candidates is None:
        if not len(numbering.kb.concepts) and ((rows[:, RELATION] == IS_A) & (rows[:, TAIL] == OPEN)).any():
            raise InputError("This model has no taxonomy, so it knows no concepts. Name some with --candidates.")
        return None
    if options.leaves:
        raise InputError("--leaves and --candidates both say what the candidates are. Give one of them.")
    if not options.candidates:
        raise InputError("The list of candidates is empty. Give one name a line.")
    entities, relations = (
        np.array(list(dict.fromkeys(map(number, options.candidates))) if (asked == OPEN).any() else [], np.int64)
        for number, asked in ((numbering.entity, rows[:, ::2]), (numbering.relation, rows[:, RELATION]))
    )
    return entities, relations


class _Pick(NamedTuple):
    number: int
    score: float
    known: bool
    reasons: Sequence[Reason] = ()

    @property
    def reranked(self) -> bool:
        return bool(NOT_RERANKED < self.score < KNOWN)


@dataclass(frozen=True)
class _Answerer:
    own: KnowledgeBase  # the model's
    with_facts: KnowledgeBase  # and the call's facts. The scorer's has the queries' new names too
    scorer: Scorer
    listed: tuple[Ints, Ints] | None
    options: Options

    @property
    def kb(self) -> KnowledgeBase:
        return self.scorer.kb

    def answers(self, rows: Ints) -> list[list[Answer]]:
        """Queries of one kind are scored together."""
        open_position = np.where((rows == OPEN).any(axis=1), (rows == OPEN).argmax(axis=1), -1)
        answers: dict[int, list[Answer]] = {}
        for position in (-1, HEAD, RELATION, TAIL):
            for is_a in (False, True):
                chosen = np.flatnonzero((open_position == position) & ((rows[:, RELATION] == IS_A) == is_a))
                if len(chosen):
                    answers.update(zip(chosen.tolist(), self._of_one_kind(rows[chosen], position, is_a), strict=True))
        return [answers[n] for n in range(len(rows))]

    def unseen(self, row: Ints) -> list[str]:
        new = (position for position, number in enumerate(row) if number >= len(_names_at(self.own, position)))
        return [_names_at(self.kb, position).ids[row[position]] for position in new]

    def parents(self, row: Ints) -> list[Term]:
        names, asks_parents = self.kb.entities, row[RELATION] == IS_A and row[TAIL] == OPEN
        return (
            [Term(names.ids[n], names.labels[n]) for n in taxonomy.parents(self.kb, row[HEAD])] if asks_parents else []
        )

    def same_as(self, term: int) -> list[Answer]:
        names, known = self.kb.entities, len(self.own.entities)
        return [
            Answer(names.ids[n], names.labels[n], float(logit(chance).clip(max=KNOWN)), False, n >= known, chance, why)
            for n, chance, why in self.options.matches.get(term, ())
        ]

    def _of_one_kind(self, rows: Ints, position: int, is_a: bool) -> list[list[Answer]]:
        if position == RELATION:
            picks = [self._with_reasons(row, RELATION, self._relations(row)) for row in rows]
        elif position in (HEAD, TAIL):
            picks = self._ends(rows, position, is_a)
        else:
            scored = zip(rows[:, TAIL], self.scorer.score_triples(rows), self.kb.states(rows), strict=True)
            picks = [[pick] for pick in self._with_reasons(rows, TAIL, [_Pick(*each) for each in scored])]
        filled = TAIL if position < 0 else position
        return [[self._answer(row, filled, pick) for pick in each] for row, each in zip(rows, picks, strict=True)]

    def _relations(self, row: Ints) -> list[_Pick]:
        candidates = self.listed[1] if self.listed else np.flatnonzero(self.with_facts.relation_counts)
        edges = _filled(row, RELATION, candidates)
        return self._best(candidates, self.scorer.score_relations(edges), self.kb.states(edges))

    def _ends(self, rows: Ints, position: int, is_a: bool) -> list[list[_Pick]]:
        inverse, anchors, top = position == HEAD, rows[:, TAIL - position], self.options.top
        candidates = self._entities(as_parents=is_a and not inverse)
        if is_a:
            ranking = BestAnswers(self.scorer, candidates, inverse=inverse, exclusive=self.options.leaves)
            allows = (lambda *_: True) if self.listed else Hierarchy.of(self.kb).unrelated()
            by_anchor = ranking.best(anchors.tolist(), top, allows)
            best = [self._if_new(anchor, by_anchor[anchor]) for anchor in anchors.tolist()]
        else:
            best = self.scorer.best_answers(anchors, rows[:, RELATION], inverse, candidates, top)
        picks = []
        for row, answers in zip(rows, best, strict=True):
            known = self._known(row, position, candidates) if self.options.include_known else []
            picks.append((known + [_Pick(each.entity, each.score, False, each.reasons) for each in answers])[:top])
        return picks

    def _if_new(self, term: int, parents: list[Scored]) -> list[Scored]:
        chance = chance_of_being_new(self.options.matches.get(term, [])) if self.scorer.calibrated else 1
        return [parent._replace(score=scaled_odds(parent.score, chance)) for parent in parents]

    def _entities(self, as_parents: bool) -> Ints:
        """Another query's new names are no candidates, so that an answer does not depend on its batch."""
        if self.listed:
            return self.listed[0]
        kb = self.with_facts
        usual = possible_parents(self.scorer, kb, self.options.leaves) if as_parents else np.flatnonzero(~kb.obsolete)
        return usual[(usual < len(self.own.entities)) | (kb.degrees[usual] > 0)]

    def _known(self, row: Ints, position: int, candidates: Ints) -> list[_Pick]:
        inverse = position == HEAD
        _, answers = self.kb.adjacency.answers(row[[TAIL - position]], 2 * row[RELATION] + inverse)
        answers = candidates[np.isin(candidates, answers)]
        scores = self.scorer.score_direction(_filled(row, position, answers), inverse)
        return self._best(answers, scores, np.ones(len(answers), bool)) if len(answers) else []

    def _best(self, numbers: Ints, scores: Floats, known: Bools) -> list[_Pick]:
        columns = best_columns(np.where(known, -np.inf, scores), self.options.top)
        if self.options.include_known:
            columns = np.concatenate([best_columns(np.where(known, scores, -np.inf), self.options.top), columns])[
                : self.options.top
            ]
        return [_Pick(numbers[column], scores[column], known[column]) for column in columns]

    def _with_reasons(self, rows: Ints, position: int, picks: list[_Pick]) -> list[_Pick]:
        """For picks that make whole edges of one row, or of a row each."""
        chosen = [pick.reranked for pick in picks]
        if not any(chosen):
            return picks
        why = iter(self.scorer.explain(_filled(rows, position, [pick.number for pick in picks])[chosen]))
        return [pick._replace(reasons=next(why)) if pick.reranked else pick for pick in picks]

    def _answer(self, row: Ints, position: int, pick: _Pick) -> Answer:
        names, unseen = _names_at(self.kb, position), pick.number >= len(_names_at(self.own, position))
        shown = IS_A_NAME if names.ids[pick.number] == IS_A_ID else names.ids[pick.number]
        answer = Answer(shown, names.labels[pick.number], float(pick.score), bool(pick.known), bool(unseen))
        if not self.scorer.calibrated:
            return answer
        why = list(pick.reasons)
        if pick.known:
            why = [
                Reason("The knowledge base states it.", 0.0, self.kb.edge_ids(_filled(row, position, [pick.number])))
            ]
        return replace(answer, probability=probability(answer.score), evidence=why)


def _filled(rows: Ints, position: int, numbers: Ints | list[int]) -> Ints:
    edges = np.broadcast_to(rows, (len(numbers), 3)).copy()
    edges[:, position] = numbers
    return edges


def _names_at(kb: KnowledgeBase, position: int) -> Vocabulary:
    return kb.relations if position == RELATION else kb.entities
