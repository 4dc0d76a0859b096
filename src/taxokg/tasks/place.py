"""Suggested parents for a list of terms."""

from collections.abc import Iterator, Sequence
from itertools import islice

import numpy as np

from taxokg.formats.loading import Data
from taxokg.kb.edited import EditedKB
from taxokg.kb.taxonomy import reach
from taxokg.model import Model
from taxokg.queries import Answer
from taxokg.review.rules import EdgeFilter
from taxokg.tasks.suggestions import Suggestion, subtree

_BATCH = 64
_SPARE = 5  # further answers to ask for, since the rules drop some


class Placer:
    """Remembers one model's answers, apart from any decision. Terms are scored only as far as they are read."""

    def __init__(self, model: Model, facts: Data = None) -> None:
        self.model, self._facts = model, facts
        self._answers: dict[tuple[str, str | None], tuple[int, list[Answer]]] = {}  # with the number asked for

    def place(
        self, edited: EditedKB, terms: Sequence[str], top: int, under: str | None = None, min_probability: float = 0
    ) -> Iterator[list[Suggestion]]:
        """For each term, its best `top` parents that the rules and the decisions allow."""
        proposals, ids = EdgeFilter(edited), [edited.resolver.find(term) or term for term in terms]
        for position, term in enumerate(ids):
            if position % _BATCH == 0:
                self._ask(edited, ids[position : position + _BATCH], top + _SPARE, under)
            allowed = (
                Suggestion.of(edited, edge, answer.probability, answer.evidence)
                for answer in self._ranked(edited, term, under, min_probability)
                if proposals.admit(edge := (term, edited.is_a, answer.id))
            )
            yield list(islice(allowed, top))

    def _ranked(self, edited: EditedKB, term: str, under: str | None, min_probability: float) -> Iterator[Answer]:
        """All the answers, best first. More are asked for when those at hand run out."""
        given = 0
        while True:
            asked, answers = self._answers[term, under]
            for answer in answers[given:]:
                if (answer.probability or 0) < min_probability:
                    return
                yield answer
            if len(answers) < asked:
                return
            given = max(given, asked)
            self._ask(edited, [term], 2 * asked + len(reach([term], edited.parents)), under)

    def _ask(self, edited: EditedKB, terms: list[str], top: int, under: str | None) -> None:
        terms = [term for term in terms if self._answers.get((term, under), (0,))[0] < top]
        if not terms:
            return
        kb, candidates = self.model.kb, None
        if under is not None:
            concepts = np.intersect1d(subtree(edited, kb, under), kb.concepts)
            candidates = [kb.entities.ids[number] for number in concepts] or [under]
        for result in self.model.classify(terms, top=top, facts=self._facts, candidates=candidates):
            self._answers[str(result.query), under] = top, result.answers
