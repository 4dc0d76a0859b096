"""Make the judge of a knowledge base, from edges hidden a fold at a time and from validation edges."""

import time
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from taxokg.arrays import Bools, Ints
from taxokg.embedding.network import Network, NetworkScorer
from taxokg.embedding.training.trainer import OnProgress
from taxokg.evaluation.protocol import Evaluator, Report
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.kernels.jit import has_bfloat16
from taxokg.reranker.examples import Examples, examples
from taxokg.reranker.hiding import QUESTIONS_WANTED, Fold, directed, folds
from taxokg.reranker.index import Index
from taxokg.reranker.judge import Judge
from taxokg.reranker.learning import adjust_members, calibrate, fit_members
from taxokg.reranker.scorer import EvidenceScorer
from taxokg.reranker.sense import nonsense_tests
from taxokg.reranker.wording import Words
from taxokg.text.embeddings import TextEmbeddings

_MOST_VALIDATION, _MOST_REPORTED = 20_000, 1_500  # terms, and facts
_DECOYS = 4


class Clock(NamedTuple):
    deadline: float | None  # a reading of `time.monotonic`
    on_progress: OnProgress

    def share(self, share: float) -> float | None:
        """That share of the seconds left."""
        return None if self.deadline is None else max(self.deadline - time.monotonic(), 1e-3) * share

    def gather(self, stage: str, chunks: Iterable[Examples], expected: int, share: float) -> Examples:
        """As many examples as that share of the time allows, and some in any case."""
        seconds, started = self.share(share), time.monotonic()

        def in_time() -> Iterator[Examples]:
            count = 0
            for number, chunk in enumerate(chunks, 1):
                yield chunk
                count += len(chunk.given)
                self.on_progress(stage, min(count / expected, 1), f"{count:,} questions")
                if seconds is not None and time.monotonic() - started > seconds and number >= 3:
                    return

        return Examples.joined(in_time(), expected)


def fit_judge(
    network: Network, train: KnowledgeBase, valid: KnowledgeBase, clock: Clock
) -> tuple[Judge, Report | None]:
    """`network` is the embedding model, which has been trained on `train` and has not seen `valid`."""
    text_embeddings, seed = network.text_embeddings, network.config.seed
    assert text_embeddings is not None
    bfloat16 = network.config.bfloat16 and has_bfloat16()
    judge = Judge(text_embeddings.entities.shape[1])
    judge.nonsense.numpy()[:] = nonsense_tests(text_embeddings, seed)
    expected = min(2 * len(train), QUESTIONS_WANTED)
    hidden = clock.gather("Gathering evidence", fold_examples(train, text_embeddings, seed), expected, 0.4)
    clock.on_progress("Combining evidence", 0, f"{len(hidden.given):,} questions")
    fit_members(judge, hidden, clock.share(0.3), bfloat16)
    parts = [(hidden, judge.unbiased_scores(hidden.sheets, hidden.given))]
    if not len(valid):
        calibrate(judge, parts)
        return judge, None
    evaluator = Evaluator(train, valid)
    evaluator.shorten(_MOST_VALIDATION, seed)
    view = network.view(evaluator.kb)
    index, embedding = Index.of(evaluator.kb, text_embeddings.widened(evaluator.kb)), NetworkScorer(network, view)
    started = time.monotonic()
    checked = clock.gather(
        "Validating",
        exam_examples(evaluator, index, embedding),
        2 * len(evaluator.facts) + len(evaluator.taxonomy),
        0.45,
    )
    pace = len(checked.given) / (time.monotonic() - started)
    adjust_members(judge, checked, clock.share(0.4), bfloat16)
    calibrate(judge, [*parts, (checked, judge.unbiased_scores(checked.sheets, checked.given))])
    seconds = clock.share(0.4)
    evaluator.shorten(_MOST_REPORTED if seconds is None else int(np.clip(pace * seconds / 3, 20, _MOST_REPORTED)), seed)
    return judge, evaluator.evaluate(EvidenceScorer(index, embedding, judge, unbiased=True), top=0)[0]


def fold_examples(kb: KnowledgeBase, text_embeddings: TextEmbeddings, seed: int) -> Iterator[Examples]:
    """Each fold has an index of its own, so that no signal, rule or count knows the edges that it is asked about."""
    words, everyone = Words.of(kb.entities), np.ones(len(kb.entities), bool)
    rng = np.random.default_rng([seed, 3])
    for number, fold in enumerate(folds(kb, seed)):
        if kb.entities.details:
            bare = {kb.entities.ids[entity] for entity in fold.bare}
            details = {name: own for name, own in kb.entities.details.items() if name not in bare}
            names = Vocabulary(kb.entities.ids, kb.entities.labels, details)
            index = Index.of(fold.visible, text_embeddings.reread(names, fold.bare), Words.of(names))
        else:
            index = Index.of(fold.visible, text_embeddings, words)
        # Some folds offer every entity as a parent, to teach what a list of candidates with few concepts is like.
        concepts = everyone if number % 3 == 1 else _with_decoys(index.is_concept, kb.concepts, rng)
        yield from examples(index, fold, concepts, everyone)


def _with_decoys(is_concept: Bools, concepts: Ints, rng: np.random.Generator) -> Bools:
    """A concept whose children are all hidden is still offered. So are others with none, else that would betray it."""
    offered = is_concept.copy()
    offered[concepts] = True
    emptied = np.count_nonzero(offered > is_concept)
    offered[rng.permutation(np.flatnonzero(~offered))[: _DECOYS * emptied]] = True
    return offered


def exam_examples(evaluator: Evaluator, index: Index, embedding: NetworkScorer) -> Iterator[Examples]:
    hidden = np.concatenate([evaluator.taxonomy, directed(evaluator.facts)])
    fold = Fold(evaluator.kb, hidden, hidden[:0, 0], hidden[:0, :2], (1, 1))
    return examples(index, fold, evaluator.concepts.columns >= 0, evaluator.entities.columns >= 0, embedding)
