"""Rank the answers to queries."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from scipy.special import expit

from taxokg.arrays import Bools, Floats, Ints
from taxokg.errors import InputError
from taxokg.evaluation.ranks import best_columns
from taxokg.kb.graph import IS_A, IS_A_ID, IS_A_NAME, KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.naming import OPEN, Naming
from taxokg.reranker.reasons import stated
from taxokg.scorer import KNOWN, NOT_RERANKED, Reason, Scorer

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
    unseen: list[str]  # the names in the query that the knowledge base does not have
    answers: list[Answer]


class _Pick(NamedTuple):
    number: int
    score: float
    known: bool
    reasons: Sequence[Reason] = ()

    @property
    def reranked(self) -> bool:
        return bool(NOT_RERANKED < self.score < KNOWN)


class Candidates(NamedTuple):
    concepts: Ints
    entities: Ints
    relations: Ints
    listed: bool  # by the caller


def candidates_for(rows: Ints, naming: Naming, listed: list[str] | None) -> Candidates:
    """Another query's new names are no candidates, so that an answer does not depend on its batch."""
    kb = naming.kb
    if listed is None:
        if not len(kb.concepts) and ((rows[:, RELATION] == IS_A) & (rows[:, TAIL] == OPEN)).any():
            raise InputError("This model has no taxonomy, so it knows no concepts. Name some with --candidates.")
        concepts, entities = kb.concepts[~kb.obsolete[kb.concepts]], np.flatnonzero(~kb.obsolete)
        return Candidates(concepts, entities, np.flatnonzero(kb.relation_counts), False)
    if not listed:
        raise InputError("The list of candidates is empty. Give one name a line.")
    entities, relations = (
        np.array(list(dict.fromkeys(map(number, listed))) if (asked == OPEN).any() else [], np.int64)
        for number, asked in ((naming.entity, rows[:, ::2]), (naming.relation, rows[:, RELATION]))
    )
    return Candidates(entities, entities, relations, True)


@dataclass(frozen=True)
class Ranker:
    own: KnowledgeBase  # the model's
    kb: KnowledgeBase  # with this call's names and facts
    scorer: Scorer
    candidates: Candidates
    top: int
    include_known: bool

    def results(self, queries: list[Any], rows: Ints) -> list[Result]:
        """`rows` holds the queries as numbers. Those of one kind are scored together."""
        open_position = np.where((rows == OPEN).any(axis=1), (rows == OPEN).argmax(axis=1), -1)
        answers: dict[int, list[Answer]] = {}
        for position in (-1, HEAD, RELATION, TAIL):
            for is_a in (False, True):
                chosen = np.flatnonzero((open_position == position) & ((rows[:, RELATION] == IS_A) == is_a))
                if len(chosen):
                    answers.update(zip(chosen.tolist(), self._of_one_kind(rows[chosen], position, is_a), strict=True))
        return [Result(query, self._unseen(rows[n]), answers[n]) for n, query in enumerate(queries)]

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
        edges = _filled(row, RELATION, self.candidates.relations)
        return self._best(self.candidates.relations, self.scorer.score_relations(edges), self.kb.states(edges))

    def _ends(self, rows: Ints, position: int, is_a: bool) -> list[list[_Pick]]:
        inverse, anchors, relations = position == HEAD, rows[:, TAIL - position], rows[:, RELATION]
        numbers = self.candidates.concepts if is_a and not inverse else self.candidates.entities
        best = self.scorer.best_answers(anchors, relations, inverse, numbers, self.top + 1)
        picks = []
        for row, anchor, answers in zip(rows, anchors, best, strict=True):
            if is_a and not self.candidates.listed:  # nothing is proposed as its own parent
                answers = [answer for answer in answers if answer.entity != anchor]
            known = self._known(row, position, numbers) if self.include_known else []
            picks.append((known + [_Pick(entity, score, False, why) for entity, score, why in answers])[: self.top])
        return picks

    def _known(self, row: Ints, position: int, candidates: Ints) -> list[_Pick]:
        inverse = position == HEAD
        _, answers = self.kb.adjacency.answers(row[[TAIL - position]], 2 * row[RELATION] + inverse)
        answers = candidates[np.isin(candidates, answers)]
        scores = self.scorer.score_direction(_filled(row, position, answers), inverse)
        return self._best(answers, scores, np.ones(len(answers), bool)) if len(answers) else []

    def _best(self, numbers: Ints, scores: Floats, known: Bools) -> list[_Pick]:
        columns = best_columns(np.where(known, -np.inf, scores), self.top)
        if self.include_known:
            columns = np.concatenate([best_columns(np.where(known, scores, -np.inf), self.top), columns])[: self.top]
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
        probability = float(expit(answer.score)) if answer.score > NOT_RERANKED else 0.0
        why = [stated(self.kb, _filled(row, position, [pick.number])[0])] if pick.known else list(pick.reasons)
        return replace(answer, probability=probability, evidence=why)

    def _unseen(self, row: Ints) -> list[str]:
        new = (position for position, number in enumerate(row) if number >= len(_names_at(self.own, position)))
        return [_names_at(self.kb, position).ids[row[position]] for position in new]


def _filled(rows: Ints, position: int, numbers: Ints | list[int]) -> Ints:
    edges = np.broadcast_to(rows, (len(numbers), 3)).copy()
    edges[:, position] = numbers
    return edges


def _names_at(kb: KnowledgeBase, position: int) -> Vocabulary:
    return kb.relations if position == RELATION else kb.entities
