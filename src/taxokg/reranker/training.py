"""Which edges each part of the default model learns from, and the examples that they give."""

from collections.abc import Iterator
from itertools import zip_longest
from typing import NamedTuple

import numpy as np

from taxokg.config import Config
from taxokg.embedding.network import Network
from taxokg.evaluation.placing import evaluate_placing
from taxokg.evaluation.protocol import Evaluator, Report
from taxokg.kb.graph import IS_A, Dataset, KnowledgeBase
from taxokg.kb.splits import FEWEST_EDGES_TO_VALIDATE, validation_split
from taxokg.reranker.examples import Examples, examples, fold_index
from taxokg.reranker.folds import Fold, edge_fold, folds, labels_only, release_fold
from taxokg.reranker.holdout import KEPT, HeldOut, without_terms
from taxokg.reranker.scorer import Reranker, RerankerScorer


class Size(NamedTuple):
    share: float
    most: int

    def of(self, count: int) -> int:
        return min(round(self.share * count), self.most)


# Terms and facts: for validation, kept from the embedding model, and asked without its scores.
_VALIDATION = Size(0.08, 600), Size(0.1, 2000)
_UNLEARNED = Size(0.12, 1200), Size(0.1, 14_000)
_UNLEARNED_BY_IDS = Size(0, 0), _UNLEARNED[1]
_LEARNED = Size(1, 4000), Size(1, 16_000)
_LEARNED_BESIDE_TEXT = Size(0.05, 100), Size(1, 4000)
_NEWCOMERS = Size(0.3, 1200)
_FEWEST_LEARNED_FACTS = 2000
MOST_QUERIES = 2 * _LEARNED[1].most + 2 * _LEARNED[0].most
_MOST_CALIBRATED = 2000  # terms, and facts


class Split(NamedTuple):
    """Each knowledge base has all the names, and lacks some edges of the one before."""

    whole: KnowledgeBase
    train: KnowledgeBase  # without the validation edges
    learned: KnowledgeBase  # without those that the ranker is fitted on: all that the embedding model sees
    valid: KnowledgeBase  # with names of its own
    validation: HeldOut | None  # None where the user gave the validation edges
    unlearned: HeldOut

    @classmethod
    def of(cls, data: Dataset, config: Config) -> "Split":
        """A text encoder must not meet a held-out term at all. An id table has to, and lacks only its parents."""
        rng, whole_terms = np.random.default_rng([config.seed, 1]), config.encoder == "text"
        train, valid = validation_split(data, config.seed) if len(data.valid) else (data.train, data.valid)
        validation = None
        if valid is not data.valid or not len(valid):
            validation = _held_out(data.train, _VALIDATION, rng)
            train, valid = validation.rest(whole_terms), data.train.only(validation.edges())
        unlearned = _held_out(train, _UNLEARNED if whole_terms else _UNLEARNED_BY_IDS, rng)
        return cls(data.train, train, unlearned.rest(whole_terms), valid, validation, unlearned)


def _held_out(kb: KnowledgeBase, sizes: tuple[Size, Size], rng: np.random.Generator) -> HeldOut:
    """Nothing, where too little would be left."""
    held = HeldOut.of(kb, sizes[0].of(_count_terms(kb)), sizes[1].of(len(kb.facts)), rng)
    is_enough = len(kb) >= FEWEST_EDGES_TO_VALIDATE and len(held.rest(whole_terms=True))
    return held if is_enough else HeldOut.of(kb, 0, 0, rng)


def _count_terms(kb: KnowledgeBase) -> int:
    return len(np.unique(kb.taxonomy[:, 0]))


def training_examples(split: Split, network: Network) -> Iterator[Examples]:
    """Examples as serving has them. The first come from edges that the embedding model has not seen.

    Doubting a known edge has to do without that model, as do parents and new terms beside an id table. The other
    edges give the examples for these.
    """
    rng, kb, has_text = np.random.default_rng([network.config.seed, 2]), split.train, network.config.encoder == "text"
    unlearned = folds(split.unlearned, rng, release_passes=3 if has_text else 0, gaps=True)

    terms, facts = _LEARNED_BESIDE_TEXT if has_text else _LEARNED
    wanted = max(facts.of(len(kb.facts)) - int((split.unlearned.facts != KEPT).sum()), _FEWEST_LEARNED_FACTS)
    learned = folds(HeldOut.of(kb, terms.of(_count_terms(kb)), wanted, rng), rng, release_passes=0, gaps=True)
    newcomers = HeldOut.of(kb, 0 if has_text else _NEWCOMERS.of(_count_terms(kb)), 0, rng)
    newcomers = newcomers if len(kb.taxonomy) else newcomers.with_entities(_NEWCOMERS.of(len(kb.entities)), rng)
    releases = folds(newcomers, rng, release_passes=2 if kb.entities.details else 1, gaps=False)

    for turn in zip_longest(unlearned, releases, learned):
        for fold, with_embedding in zip(turn, (True, False, False), strict=True):
            if fold:
                yield from examples(fold_index(fold.visible, kb, network, with_embedding), fold)


def validation_examples(split: Split, network: Network) -> Iterator[Examples]:
    evaluator, rng = Evaluator(split.train, split.valid), np.random.default_rng([network.config.seed, 3])
    evaluator.shorten(_MOST_CALIBRATED, network.config.seed)
    edges = np.concatenate([evaluator.taxonomy, evaluator.facts])
    found: list[Fold] = []
    if split.validation and (is_new := split.validation.terms != KEPT).any():
        bare = (False, True) if split.whole.entities.details else (False,)
        found += [release_fold(split.whole, is_new, each, offered=True, rng=rng) for each in bare]
        edges = edges[edges[:, 1] != IS_A] if network.config.encoder == "text" else edges
    found.append(edge_fold(evaluator.kb, edges, evaluator.concepts.columns >= 0, evaluator.entities.columns >= 0))
    for fold in found:
        if len(fold.hidden):
            yield from examples(fold_index(fold.visible, split.whole, network, with_embedding=True), fold)


def validation_report(split: Split, network: Network, reranker: Reranker, most: int) -> Report:
    """The papers' figures for up to `most` terms and facts, and how well the held-out terms are placed as new ones."""

    def scorer(kb: KnowledgeBase) -> RerankerScorer:
        return RerankerScorer(fold_index(kb, split.whole, network, with_embedding=True), reranker)

    evaluator = Evaluator(split.train, split.valid)
    evaluator.shorten(most, network.config.seed)
    report = evaluator.evaluate(scorer(evaluator.kb), top=0)[0]
    if split.validation and (is_new := split.validation.terms != KEPT).any():
        edges = split.whole.taxonomy[is_new[split.whole.taxonomy[:, 0]]]
        before, terms = without_terms(split.whole, is_new), np.flatnonzero(is_new)

        def placing(kb: KnowledgeBase) -> Report:
            own = scorer(kb)
            return evaluate_placing(own, terms, edges, own.index.text if own.index.text.encoder else None)

        report["placing"] = placing(before)
        if any(split.whole.entities.definitions[term] for term in terms):
            report["placing"]["labels_only"] = placing(labels_only(before, is_new))
    return report
