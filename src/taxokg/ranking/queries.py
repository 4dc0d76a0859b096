"""Answer questions that are asked by name."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from taxokg.errors import InputError
from taxokg.evaluation.ranks import Pool, best_columns, scored_chunks
from taxokg.formats.queries import ASKED
from taxokg.formats.text import MOST_CHARACTERS, tidied_cell
from taxokg.kb.base import IS_A, IS_A_ID, IS_A_NAME, KnowledgeBase, means_is_a
from taxokg.kb.names import Bools, Floats, Ints, Names
from taxokg.kb.questions import KnownAnswers
from taxokg.models.scorer import Scorer

Triple = tuple[str, str, str]
OPEN = -1


@dataclass(frozen=True)
class Answer:
    id: str
    label: str
    score: float
    known: bool  # the knowledge base already states it
    unseen: bool  # the knowledge base does not have this name
    probability: float | None = None
    evidence: list[Any] = field(default_factory=list)


@dataclass(frozen=True)
class Result:
    query: str | Triple
    unseen: list[str]  # the names in the query that the knowledge base does not have
    answers: list[Answer]


class _Namer:
    """Numbers the names of one call. Those that `names` lacks get the next free numbers."""

    def __init__(self, names: Names) -> None:
        self.known = names
        self.new: dict[str, int] = {}

    def number(self, text: str) -> int:
        text = tidied_cell(text)
        if not 0 < len(text) <= MOST_CHARACTERS:
            raise InputError(f"A name needs 1 to {MOST_CHARACTERS:,} characters, but one has {len(text):,}.")
        found = self.known.find(text)
        if found is not None:
            return found
        return self.new.setdefault(text, len(self.known) + len(self.new))

    def names(self) -> Names:
        return self.known.joined(Names.of(self.new))[0]


class Call:
    """One call's view of a knowledge base: with the caller's further facts, and the new names that it meets."""

    def __init__(self, kb: KnowledgeBase, facts: KnowledgeBase) -> None:
        self.base = self.kb = kb
        self._entities, self._relations = _Namer(kb.entities), _Namer(kb.relations)
        if len(facts):
            entities = np.array([self._entities.number(name) for name in facts.entities.ids])
            relations = np.array([IS_A, *map(self._relations.number, facts.relations.ids[1:])])
            heads, links, tails = facts.edges.T
            added = np.stack([entities[heads], relations[links], entities[tails]], axis=1)
            self._widen()
            self.kb = self.kb.with_edges(np.concatenate([kb.edges, added]))
            # From here on the facts' names are found like any others, in another letter case too.
            self._entities, self._relations = _Namer(self.kb.entities), _Namer(self.kb.relations)

    def entity(self, text: str) -> int:
        return self._entities.number(text)

    def relation(self, text: str) -> int:
        is_own_fact = text in self.kb.relations.numbers and not (text == IS_A_NAME and len(self.kb.taxonomy))
        return IS_A if means_is_a(text) and not is_own_fact else self._relations.number(text)

    def row(self, query: Sequence[str]) -> list[int]:
        """A query as numbers, with -1 in the open position."""
        if isinstance(query, str) or len(query) != 3 or sum(text.strip() == ASKED for text in query) > 1:
            raise InputError(
                f"A query is a head, a relation and a tail, with ? for at most one. This is not: {query!r}."
            )
        numberings = self.entity, self.relation, self.entity
        return [OPEN if text.strip() == ASKED else number(text) for number, text in zip(numberings, query, strict=True)]

    def answer(
        self,
        queries: Sequence[str | Triple],
        rows: list[list[int]],
        candidates: Sequence[str] | None,
        scorer_for: Callable[[KnowledgeBase], Scorer],
        top: int,
        include_known: bool,
    ) -> list[Result]:
        if top < 1:
            raise InputError("top must be at least 1.")
        table = np.array(rows, np.int64).reshape(-1, 3)
        pools = self._pools(table, candidates)
        self._widen()
        scorer = scorer_for(self.kb)
        answers: dict[int, list[Answer]] = {}
        for inverse, open_end in ((False, 2), (True, 0)):
            for is_a in (False, True):
                positions = np.flatnonzero((table[:, open_end] == OPEN) & ((table[:, 1] == IS_A) == is_a))
                if len(positions):
                    pool = pools["concepts" if is_a and not inverse else "entities"]
                    questions = table[positions][:, [2 - open_end, 1]]
                    found = self._ends(
                        scorer, questions, inverse, pool, is_a and candidates is None, top, include_known
                    )
                    answers.update(zip(positions.tolist(), found, strict=True))
        for position in np.flatnonzero(table[:, 1] == OPEN).tolist():
            edges = np.tile(table[position], (len(pools["relations"]), 1))
            edges[:, 1] = pools["relations"]
            answers[position] = self._best(
                1, edges[:, 1], scorer.whole(edges), self.kb.states(edges), top, include_known
            )
        whole = np.flatnonzero((table != OPEN).all(axis=1))
        if len(whole):
            scored = zip(whole.tolist(), scorer.whole(table[whole]), self.kb.states(table[whole]), strict=True)
            answers |= {
                position: [self._answer(2, rows[position][2], score, known)] for position, score, known in scored
            }
        return [Result(query, self._unseen(rows[n]), answers[n]) for n, query in enumerate(queries)]

    def _pools(self, table: Ints, candidates: Sequence[str] | None) -> dict[str, Ints]:
        """Another query's new names are no candidates, so that an answer does not depend on the batch."""
        if candidates is None:
            if not len(self.kb.concepts) and ((table[:, 1] == IS_A) & (table[:, 2] == OPEN)).any():
                raise InputError("This model has no taxonomy, so it knows no concepts. Name some with --candidates.")
            relations = np.flatnonzero(self.kb.relation_counts)
            return {"concepts": self.kb.concepts, "entities": np.arange(len(self.kb.entities)), "relations": relations}
        if not len(candidates):
            raise InputError("The list of candidates is empty. Give one name a line.")
        entities, relations = (
            np.array(list(dict.fromkeys(map(number, candidates))) if (asked == OPEN).any() else [], np.int64)
            for number, asked in ((self.entity, table[:, ::2]), (self.relation, table[:, 1]))
        )
        return {"concepts": entities, "entities": entities, "relations": relations}

    def _ends(
        self,
        scorer: Scorer,
        questions: Ints,
        inverse: bool,
        numbers: Ints,
        skip_self: bool,
        top: int,
        include_known: bool,
    ) -> list[list[Answer]]:
        pool, stated, found = Pool(numbers, len(self.kb.entities)), KnownAnswers(self.kb, inverse), []
        for _, chunk, scores in scored_chunks(scorer, questions, inverse, pool):
            known = np.zeros(scores.shape, bool)
            known[pool.cells(stated, chunk)] = True
            if skip_self:
                scores[(chunk[:, :1] == numbers) & ~known] = -np.inf
            found += [self._best(0, numbers, *row, top, include_known) for row in zip(scores, known, strict=True)]
        return found

    def _best(
        self, place: int, numbers: Ints, scores: Floats, known: Bools, top: int, include_known: bool
    ) -> list[Answer]:
        columns = best_columns(np.where(known, -np.inf, scores), top)
        if include_known:
            columns = np.concatenate([best_columns(np.where(known, scores, -np.inf), top), columns])[:top]
        return [self._answer(place, numbers[column], scores[column], known[column]) for column in columns]

    def _answer(self, place: int, number: int, score: float, known: bool) -> Answer:
        names, base = self._names_at(place)
        shown = IS_A_NAME if names.ids[number] == IS_A_ID else names.ids[number]
        return Answer(shown, names.labels[number], float(score), bool(known), bool(number >= len(base)))

    def _unseen(self, row: list[int]) -> list[str]:
        places = ((number, *self._names_at(place)) for place, number in enumerate(row))
        return [names.ids[number] for number, names, base in places if number >= len(base)]

    def _names_at(self, place: int) -> tuple[Names, Names]:
        """This call's names and the model's own, for the head (0), the relation (1) or the tail (2)."""
        return (self.kb.relations, self.base.relations) if place == 1 else (self.kb.entities, self.base.entities)

    def _widen(self) -> None:
        if self._entities.new or self._relations.new:
            self.kb = replace(self.kb, entities=self._entities.names(), relations=self._relations.names())
