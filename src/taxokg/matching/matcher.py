"""Whether a requested term exists already, or repeats an earlier request."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice

import numpy as np

from taxokg.arrays import Reals
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.matching import search
from taxokg.matching.comparison import Comparison, at_most_one
from taxokg.matching.reasons import reasons
from taxokg.matching.search import TextIndex
from taxokg.matching.terms import PhraseVectors, Terms
from taxokg.matching.text_features import rival_features
from taxokg.scorer import Reason
from taxokg.text.embeddings import TextEmbeddings, names_have_meaning
from taxokg.text.encoder import TextEncoder

_REPEAT_ODDS = 0.25  # a list has fewer repeats than requests that exist, and more siblings


@dataclass(frozen=True)
class Same:
    """A term that a request may be."""

    id: str
    label: str
    probability: float
    reasons: list[Reason]
    listed: bool  # it is an earlier request, and no entity of the knowledge base


class Matcher:
    """Looks names up in one knowledge base. With a model's `embeddings` it encodes only the candidates' names."""

    def __init__(
        self, kb: KnowledgeBase, encoder: TextEncoder | None = None, embeddings: TextEmbeddings | None = None
    ) -> None:
        self.kb, self._encoder = kb, encoder
        self._embeddings = embeddings if embeddings and embeddings.encoder else None

    @cached_property
    def has_text(self) -> bool:
        return names_have_meaning(self.kb)

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.kb)

    @cached_property
    def index(self) -> TextIndex:
        vectors = self._embeddings.entities if self._embeddings else search.term_vectors(self.terms, self.phrases())
        return TextIndex(self.terms, vectors)

    def phrases(self) -> PhraseVectors:
        """New for each call, since a server answers several at once and would keep every phrase that it met."""
        return PhraseVectors(self._embeddings.encoder if self._embeddings else self._encoder)

    def same_terms(
        self, terms: Vocabulary, top: int = 2, min_probability: float = 0.1, repeats: bool = True
    ) -> list[list[Same]]:
        """For each of `terms`, the entities that it may be, and with `repeats` the earlier terms, best first."""
        found: list[list[Same]] = [[] for _ in terms.ids]
        if not len(terms) or not self.has_text:
            return found
        for comparison in islice(self.compare(terms), 2 if repeats else 1):
            probabilities, listed = comparison.probabilities(), comparison.right is not self.terms
            if listed:
                odds = np.where(comparison.features["same_name"] > 0, 1, _REPEAT_ODDS)
                probabilities = odds * probabilities / (odds * probabilities + 1 - probabilities)
            _add_best(
                found, comparison, at_most_one(probabilities, comparison.pairs[:, 0]), top, min_probability, listed
            )
        return [sorted(own, key=lambda same: -same.probability)[:top] for own in found]

    def compare(self, terms: Vocabulary) -> Iterator[Comparison]:
        """The requests beside the entities, and then beside the earlier requests."""
        phrases, requests = self.phrases(), Terms(KnowledgeBase(terms))
        vectors = self._embeddings.read(terms, 0) if self._embeddings else search.term_vectors(requests, phrases)
        pairs = search.usable(self.index.candidates(requests, vectors), requests, self.terms)
        own_numbers = self.kb.entities.numbers_of(terms)
        known = Comparison("requests", requests, self.terms, pairs[own_numbers[pairs[:, 0]] != pairs[:, 1]], phrases)
        yield known

        pairs = search.usable(TextIndex(requests, vectors).candidates(requests, vectors), requests, requests)
        pairs = np.sort(pairs, axis=1)[:, ::-1]
        pairs = pairs[own_numbers[pairs[:, 1]] < 0]  # one that the knowledge base has is found there
        listed = Comparison("requests", requests, requests, pairs, phrases, corpus=self.terms)
        # In a short list any neighbour is the closest, so the entities count as its rivals.
        both = {name: np.concatenate([values, known.features[name]]) for name, values in listed.features.items()}
        rivals = rival_features(both, np.concatenate([listed.pairs, known.pairs]), False, with_right=False)
        listed.features |= {name: values[: len(pairs)] for name, values in rivals.items()}
        yield listed


def _add_best(
    found: list[list[Same]], comparison: Comparison, probabilities: Reals, top: int, least: float, listed: bool
) -> None:
    is_best = search.ranks_within(comparison.pairs[:, 0], probabilities) < top
    rows, others = np.flatnonzero(is_best & (probabilities >= least)), comparison.right.vocabulary
    for row, why in zip(rows, reasons(comparison, rows), strict=True):
        request, other = comparison.pairs[row]
        found[request].append(Same(others.ids[other], others.labels[other], float(probabilities[row]), why, listed))
