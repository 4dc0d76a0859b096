"""Suggestions for the whole knowledge base: missing edges, doubtful edges and duplicates."""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from itertools import islice
from typing import Literal, get_args

import numpy as np

from taxokg.arrays import Ints
from taxokg.embedding.training.trainer import OnProgress
from taxokg.errors import InputError
from taxokg.formats.requests import ASKED
from taxokg.formats.text import tidied_name
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import SAME_AS, SAME_RELATION_AS
from taxokg.kb.graph import IS_A, Edge, KnowledgeBase, Link
from taxokg.kb.taxonomy import descendants
from taxokg.kb.vocabulary import Term
from taxokg.model import Model
from taxokg.queries import Answer
from taxokg.review.rules import EdgeFilter
from taxokg.scorer import Reason
from taxokg.tasks.doubtful import doubtful_edges
from taxokg.tasks.duplicates import Duplicates
from taxokg.tasks.missing import explained, missing_edges

Kind = Literal["missing", "parents", "facts", "doubtful", "duplicates"]
Candidates = list[tuple[Edge, float | None]]  # with probabilities, best first

_FEWEST_ASKED = 400  # so that a queue lasts a while before the model is asked again
_GROWTH = 4


@dataclass(frozen=True)
class Suggestion(Link):
    probability: float | None
    evidence: list[Reason]
    path: list[Term]  # from a root down to the tail
    unseen: bool  # the model does not have the head

    @classmethod
    def of(
        cls, edited: EditedKB, edge: Edge, probability: float | None, evidence: list[Reason], unseen: bool | None = None
    ) -> "Suggestion":
        link, unseen = edited.link(edge), not edited.has_term(edge[0]) if unseen is None else unseen
        return cls(link.head, link.relation, link.tail, probability, evidence, edited.path(link.tail.id), unseen)


@dataclass(frozen=True)
class Wanted:
    kind: Kind = "missing"
    relations: tuple[str, ...] = ()
    under: str | None = None  # an end is this concept, or below it
    about: str | None = None  # an end is this entity


class Finder:
    """Remembers what one model proposes, apart from any decision, so that a decision or an undo costs no scoring."""

    def __init__(self, model: Model, on_progress: OnProgress | None = None) -> None:
        self.model, self._on_progress = model, on_progress
        self._locks: dict[Wanted, threading.Lock] = {}
        self._candidates: dict[Wanted, tuple[int, Candidates]] = {}  # with the number that was asked for
        self._evidence: dict[Edge, list[Reason]] = {}
        self._duplicates: Duplicates | None = None

    def find(self, edited: EditedKB, wanted: Wanted, count: int, min_probability: float = 0) -> list[Suggestion]:
        """The best `count` suggestions that the rules and the decisions allow."""
        if wanted.kind not in get_args(Kind):
            raise InputError(f"There is no kind {wanted.kind!r}. Choose from: {', '.join(get_args(Kind))}.")
        if min_probability and wanted.kind == "doubtful":
            raise InputError("A least probability is for missing edges and duplicates, not for the kind doubtful.")
        if wanted.kind == "duplicates":
            return self._find_duplicates(edited, wanted, count, min_probability)
        kb = self.model.kb
        relations, entities = _relations(kb, wanted), _entities(edited, kb, wanted)
        asked = max(2 * count, 0 if wanted.about else _FEWEST_ASKED)
        with self._locks.setdefault(wanted, threading.Lock()):  # two tabs share one computation
            while True:
                if self._candidates.get(wanted, (0,))[0] < asked:
                    self._candidates[wanted] = asked, self._ask(kb, wanted.kind, asked, relations, entities)
                asked, candidates = self._candidates[wanted]
                likely = [(edge, chance) for edge, chance in candidates if (chance or 0) >= min_probability]
                allows = _rule(edited, wanted.kind)
                inside = _within(kb, likely, relations, entities)
                chosen = list(islice(((edge, chance) for edge, chance in inside if allows(edge)), count))
                no_more = len(likely) < len(candidates) or len(candidates) < asked / 2  # it gives about what is asked
                if len(chosen) == count or no_more:
                    break
                asked *= _GROWTH
            self._explain(kb, wanted.kind, [edge for edge, _ in chosen])
        return [Suggestion.of(edited, edge, chance, self._evidence[edge]) for edge, chance in chosen]

    def _find_duplicates(self, edited: EditedKB, wanted: Wanted, count: int, least: float) -> list[Suggestion]:
        kb, kinds = self.model.kb, (SAME_AS, SAME_RELATION_AS)
        if not set(wanted.relations) <= set(kinds):
            raise InputError(f"Duplicates have the relation {SAME_AS} or {SAME_RELATION_AS}, and no other.")
        numbers = _entities(edited, kb, wanted)
        entities = None if numbers is None else {kb.entities.ids[number] for number in numbers}
        with self._locks.setdefault(Wanted("duplicates"), threading.Lock()):
            duplicates = self._duplicates = self._duplicates or Duplicates(self.model.matcher)
        chosen = list(islice(duplicates.undecided(edited, wanted.relations or kinds, entities, least), count))
        evidence = duplicates.reasons([found for _, _, found in chosen])
        return [
            Suggestion.of(edited, edge, probability, reasons, unseen=False)
            for (edge, probability, _), reasons in zip(chosen, evidence, strict=True)
        ]

    def _ask(
        self, kb: KnowledgeBase, kind: Kind, count: int, relations: Ints | None, entities: Ints | None
    ) -> Candidates:
        if any(chosen is not None and not len(chosen) for chosen in (relations, entities)):
            return []
        if kind == "doubtful":
            rows, probabilities = doubtful_edges(self.model, count)
        else:
            rows, probabilities = missing_edges(
                self.model, count, relations=relations, entities=entities, on_progress=self._on_progress
            )
        return list(zip(kb.edge_ids(rows), probabilities.tolist(), strict=True))

    def _explain(self, kb: KnowledgeBase, kind: Kind, edges: list[Edge]) -> None:
        if new := [edge for edge in edges if edge not in self._evidence]:
            reasons = _alternatives(self.model, new) if kind == "doubtful" else explained(self.model, kb.rows(new))
            self._evidence.update(zip(new, reasons, strict=True))


def _alternatives(model: Model, edges: list[Edge]) -> list[list[Reason]]:
    """A known edge would be its own evidence, so a doubt is explained by what the model would put in its place."""
    askable = [edge for edge in edges if ASKED not in edge[:2]]  # an entity may be called "?"
    results = model.predict([(head, relation, ASKED) for head, relation, _ in askable], top=2)
    answers = {edge: result.answers for edge, result in zip(askable, results, strict=True)}

    def reason(answer: Answer) -> Reason:
        return Reason(
            f"The model suggests “{answer.label}” instead ({answer.probability:.0%}).", -(answer.probability or 0), []
        )

    return [[reason(answer) for answer in answers.get(edge, [])] for edge in edges]


def existing(edited: EditedKB, name: str) -> str:
    """The id of an entity. That of an obsolete one stays as it is, so that it can be looked at."""
    found = name if edited.has_term(name) else edited.resolver.find(tidied_name(name))
    if found is None:
        raise InputError(f"There is no entity {name!r}. Give an id or a label.")
    return found


def subtree(edited: EditedKB, kb: KnowledgeBase, concept: str) -> Ints:
    """The numbers in a model's `kb` of `concept` and all that is below it there."""
    number = kb.entities.numbers.get(existing(edited, concept))
    return np.array([] if number is None else sorted([number, *descendants(kb, number)]), np.int64)


def _relations(kb: KnowledgeBase, wanted: Wanted) -> Ints | None:
    numbers = []
    for name in wanted.relations:
        number = kb.find_relation(tidied_name(name))
        if number is None:
            raise InputError(f"There are no {wanted.kind} suggestions with the relation {name!r}. Check its name.")
        numbers.append(number)
    chosen = np.unique(numbers) if numbers else np.arange(len(kb.relations))
    if wanted.kind in ("parents", "facts"):
        return chosen[(chosen == IS_A) == (wanted.kind == "parents")]
    return chosen if numbers else None


def _entities(edited: EditedKB, kb: KnowledgeBase, wanted: Wanted) -> Ints | None:
    if wanted.about is None:
        return None if wanted.under is None else subtree(edited, kb, wanted.under)
    if wanted.under is not None:
        raise InputError("Give a subtree or one entity, not both.")
    number = kb.entities.numbers.get(existing(edited, wanted.about))
    return np.array([] if number is None else [number], np.int64)


def _within(kb: KnowledgeBase, candidates: Candidates, relations: Ints | None, entities: Ints | None) -> Candidates:
    rows, kept = kb.rows([edge for edge, _ in candidates]), np.ones(len(candidates), bool)
    if relations is not None:
        kept &= np.isin(rows[:, 1], relations)
    if entities is not None:
        kept &= np.isin(rows[:, ::2], entities).any(axis=1)
    return [candidates[position] for position in np.flatnonzero(kept)]


def _rule(edited: EditedKB, kind: Kind) -> Callable[[Edge], bool]:
    """The model may be behind the log, and speak of edges and terms that are gone."""
    if kind == "doubtful":
        return lambda edge: edited.has(edge) and not edited.is_decided(edge)
    edge_filter = EdgeFilter(edited)
    return lambda edge: edited.has_term(edge[0]) and edited.has_term(edge[2]) and edge_filter.admit(edge)
