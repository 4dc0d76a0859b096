"""From data to a model. `fit_default` is the default model's pipeline, from top to bottom."""

import logging
import os
import tempfile
import time
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
import torch

from taxokg.config import Config, checked
from taxokg.embedding.counting import COUNTING
from taxokg.embedding.presets import resolve
from taxokg.embedding.training.plan import validation_evaluator
from taxokg.embedding.training.run import Job, OnProgress, configure, is_first_worker, train_network
from taxokg.errors import InputError
from taxokg.formats.folder import checkpoint_path, require_replaceable
from taxokg.formats.loading import Data, load
from taxokg.formats.output import remove_leavings
from taxokg.kb.graph import Dataset, KnowledgeBase
from taxokg.kb.splits import validation_split
from taxokg.kernels.jit import has_bfloat16
from taxokg.model import Model
from taxokg.reranker.calibration import calibration
from taxokg.reranker.domain import fit_domain_tests
from taxokg.reranker.examples import Examples
from taxokg.reranker.fitting import fit, tuning_rate
from taxokg.reranker.prior import prior_ranker
from taxokg.reranker.scorer import Reranker
from taxokg.reranker.training import MOST_QUERIES, Split, training_examples, validation_examples, validation_report
from taxokg.review.retraining import save_trained, with_edits
from taxokg.text.encoder import TextEncoder

log = logging.getLogger("taxokg")

_RANKER_PASSES = 2
_MOST_REPORTED, _FEWEST_REPORTED = 1500, 20  # terms, and facts
_FEWEST_BATCHES = 3


def train(
    data: Data,
    output: str | os.PathLike[str] | None = None,
    config: Config | None = None,
    *,
    resume: bool = False,
    on_progress: OnProgress | None = None,
    started: float | None = None,
    **settings: Any,
) -> Model:
    """Train a model on `data` and, if `output` is given, save it there.

    `settings` are Config fields, such as `model="transe"` or `time_limit=60`, and win over `config`. With an
    `output`, an interrupted run leaves a checkpoint for `resume`. The time limit counts from `started`, a reading
    of `time.monotonic` that is now unless given.
    """
    stated = checked((config.model_dump(exclude_unset=True) if config else {}) | settings)
    job = Job(time.monotonic() if started is None else started, resume=resume, on_progress=on_progress)
    model = _train(data, None if output is None else Path(output), stated, job)
    assert model is not None
    return model


def train_together(
    data: Data, output: Path, config: Config, resume: bool, on_progress: OnProgress | None, started: float
) -> Model | None:
    """`train` for each process that torchrun starts. The first one saves the model and returns it."""
    return _train(data, output, config, Job(started, resume=resume, on_progress=on_progress, distributed=True))


def _train(data: Data, output: Path | None, stated: Config, job: Job) -> Model | None:
    resolve(stated, has_text=True)  # a wrong setting is reported before any data is read
    job = replace(job, checkpoint=_checkpoint_for(output, job.resume))
    source = load(data)
    given = with_edits(source, output)
    if not len(given.train):
        raise InputError("There are no training edges. Give a file of triples, or a folder with a training file.")
    config, text_encoder = configure(stated, given.train)
    if config.decoder in COUNTING:
        model = _count(config, given) if not job.distributed or is_first_worker() else None
    else:
        model = (fit_default if config.evidence else _fit_embedding)(config, text_encoder, given, job)
    if model and output and job.checkpoint:
        save_trained(model, source.train, output)
        job.checkpoint.unlink(missing_ok=True)
        remove_leavings(job.checkpoint)
    return model


def fit_default(config: Config, text_encoder: TextEncoder | None, data: Dataset, job: Job) -> Model | None:
    """Each step learns from edges that those before it have not seen, and none is changed afterwards."""
    # Split: some edges for validation, and some more for the ranker.
    split = Split.of(data, config)

    # Encode: tune the text encoder, or else learn an embedding of the ids.
    trained = train_network(config, text_encoder, data, split.learned, KnowledgeBase(), replace(job, time_share=0.45))
    if trained is None:
        return None
    network, clock = trained.network, _Clock(job, config.time_limit)
    assert network.text_embeddings is not None

    with torch.random.fork_rng(devices=[]), torch.enable_grad():
        torch.default_generator.manual_seed(config.seed)
        reranker = Reranker(prior_ranker(), network.text_embeddings.entities.shape[1])

        # Retrieve, and compute the features: hidden edges become queries with shortlists.
        expected = min(2 * len(split.train), MOST_QUERIES)
        examples = clock.gather("Gathering evidence", training_examples(split, network), expected, 0.45)

        # Rank: go on from the prior.
        if examples:
            clock.report("Fitting the ranker", 0, f"{len(examples):,} queries")
            reranker.ranker.choose_relations(examples.batch.relations)
            rate, bfloat16 = tuning_rate(examples), config.bfloat16 and has_bfloat16()
            fit(
                reranker.ranker,
                examples,
                passes=_RANKER_PASSES,
                rate=rate,
                seconds=clock.share(0.35),
                bfloat16=bfloat16,
            )
        del examples

    # Calibrate, on the validation edges and on names that do not belong.
    tests = fit_domain_tests(split.whole, network.text_embeddings, config.seed)
    reranker.domain_tests.copy_(torch.from_numpy(tests))
    report = None
    if len(split.valid):
        started = time.monotonic()
        if examples := clock.gather("Validating", validation_examples(split, network), 2 * len(split.valid), 0.4):
            reranker.calibration.copy_(torch.from_numpy(calibration(reranker.ranker, examples)))
        pace, seconds = len(examples or ()) / (time.monotonic() - started + 1e-9), clock.share(0.15)
        most = _MOST_REPORTED if seconds is None else np.clip(pace * seconds, _FEWEST_REPORTED, _MOST_REPORTED)
        report = validation_report(split, network, reranker, int(most))
    log.info("Trained %s in %.0f s.", config.model, time.monotonic() - job.started)
    return Model(network.config, data.train, network, reranker, report, trained.history)


def _fit_embedding(config: Config, text_encoder: TextEncoder | None, data: Dataset, job: Job) -> Model | None:
    trained = train_network(config, text_encoder, data, *validation_split(data, config.seed), job)
    if trained is None:
        return None
    log.info("Trained %s in %.0f s.", config.model, time.monotonic() - job.started)
    return Model(trained.network.config, data.train, trained.network, None, trained.validation, trained.history)


def _count(config: Config, data: Dataset) -> Model:
    edges, valid = validation_split(data, config.seed)
    if not len(valid):
        return Model(config, data.train, None)
    evaluator = validation_evaluator(edges, valid, config.seed)
    return Model(config, data.train, None, None, evaluator.evaluate(COUNTING[config.decoder](evaluator.kb), top=0)[0])


def _checkpoint_for(output: Path | None, resume: bool) -> Path | None:
    """Fail now, not after training, if the model cannot be saved or there is nothing to resume."""
    checkpoint = None
    if output is not None:
        require_replaceable(output)
        nearest = next(folder for folder in (output.resolve(), *output.resolve().parents) if folder.exists())
        try:
            tempfile.TemporaryFile(dir=nearest).close()
        except OSError as error:
            raise InputError(f"{output}: cannot be written ({error.strerror}). Choose another path.") from error
        checkpoint = checkpoint_path(output)
    is_interrupted = checkpoint is not None and checkpoint.exists()
    if resume and not is_interrupted:
        raise InputError(f"There is no checkpoint to resume for {output}. Train without --resume.")
    if is_interrupted and not resume:
        log.warning("Starting afresh, over an interrupted run. To go on with that one, stop now and add --resume.")
    return checkpoint


class _Clock:
    """Shares out what is left of a time limit, and reports progress."""

    def __init__(self, job: Job, limit: float | None) -> None:
        self._deadline = None if limit is None else job.started + limit
        self.report: OnProgress = job.on_progress or (lambda *_: None)

    def share(self, share: float) -> float | None:
        """That share of the seconds left."""
        return None if self._deadline is None else max(self._deadline - time.monotonic(), 1e-3) * share

    def gather(self, stage: str, batches: Iterable[Examples], expected: int, share: float) -> Examples | None:
        """As many examples as that share of the time allows, and some in any case."""
        seconds, started = self.share(share), time.monotonic()

        def in_time() -> Iterator[Examples]:
            count = 0
            for number, batch in enumerate(batches, 1):
                yield batch
                count += len(batch)
                self.report(stage, min(count / expected, 1), f"{count:,} queries")
                if seconds is not None and time.monotonic() - started > seconds and number >= _FEWEST_BATCHES:
                    return

        return Examples.joined(in_time(), expected)
