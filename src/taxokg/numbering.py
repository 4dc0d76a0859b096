"""From the names in one call to numbers."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from taxokg.arrays import Ints
from taxokg.errors import InputError
from taxokg.formats.requests import ASKED
from taxokg.formats.text import tidied_name
from taxokg.kb.graph import KnowledgeBase, renumbered
from taxokg.kb.vocabulary import Vocabulary

OPEN = -1  # stands for the position that a query asks about


class _NameNumbers:
    """Numbers the names of one call. Those that `find` does not know get the next numbers after `known`."""

    def __init__(self, known: Vocabulary, find: Callable[[str], int | None]) -> None:
        self.known, self._find = known, find
        self.new: dict[str, int] = {}

    def number(self, text: str) -> int:
        text = tidied_name(text)
        found = self._find(text)
        return self.new.setdefault(text, len(self.known) + len(self.new)) if found is None else found

    def names(self) -> Vocabulary:
        return self.known.joined(Vocabulary.of(self.new))[0]


def _merged(known: Vocabulary, find: Callable[[str], int | None], given: Vocabulary) -> tuple[Vocabulary, Ints]:
    """`known` followed by those of `given` that it lacks, with their text, and each given name's number there."""
    numbering = _NameNumbers(known, find)
    numbers = np.array(
        [known.numbers[name] if name in known.numbers else numbering.number(name) for name in given.ids], np.int64
    )
    return known.joined(given.take(np.flatnonzero(numbers >= len(known))))[0], numbers


class Numbering:
    """A knowledge base as one call sees it: with the caller's further facts, and the new names that it meets."""

    def __init__(self, kb: KnowledgeBase, facts: KnowledgeBase) -> None:
        entities, entity_numbers = _merged(kb.entities, kb.find_entity, facts.entities)
        relations, relation_numbers = _merged(kb.relations, kb.find_relation, facts.relations)
        if len(facts.entities):
            provenance = facts.provenance.renamed(
                dict(zip(facts.entities.ids, entities.take(entity_numbers).ids, strict=True)),
                dict(zip(facts.relations.ids, relations.take(relation_numbers).ids, strict=True)),
            )
            kb = replace(kb, entities=entities, relations=relations, provenance=kb.provenance.merged(provenance))
        if len(facts):
            kb = kb.with_edges(np.concatenate([kb.edges, renumbered(facts.edges, entity_numbers, relation_numbers)]))
        self.kb = kb
        self._entities = _NameNumbers(kb.entities, kb.find_entity)
        self._relations = _NameNumbers(kb.relations, kb.find_relation)

    def entity(self, text: str) -> int:
        return self._entities.number(text)

    def relation(self, text: str) -> int:
        return self._relations.number(text)

    def row(self, query: Sequence[str]) -> list[int]:
        """A query as numbers."""
        texts = [] if np.ndim(query) == 0 else [tidied_name(text) for text in query]
        if len(texts) != 3 or texts.count(ASKED) > 1:
            raise InputError(f"A query is a head, a relation and a tail, with ? for at most one. Not so: {query!r}.")
        numberings = self.entity, self.relation, self.entity
        return [OPEN if text == ASKED else number(text) for number, text in zip(numberings, texts, strict=True)]

    def widened(self) -> KnowledgeBase:
        """`self.kb` with every name that has been given a number."""
        if not (self._entities.new or self._relations.new):
            return self.kb
        return self.kb.extended(self._entities.names(), self._relations.names())
