"""The stages that a training run goes through."""

import logging
import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from taxokg.config import Config
from taxokg.embedding.encoders import IdEncoder
from taxokg.embedding.network import Network, View
from taxokg.embedding.scoring import NetworkScorer
from taxokg.embedding.training.distributed import ProcessGroup, ShardedScorer
from taxokg.embedding.tuned_text import TunedTextEncoder
from taxokg.evaluation.protocol import Evaluator, Report
from taxokg.kb.graph import KnowledgeBase
from taxokg.metagraph.coarsening import cluster, sample_edges, super_entities

log = logging.getLogger("taxokg")

MOST_EPOCHS = 1000
_STEPS_WITHOUT_VALIDATION = 300
_SCORES_IN_A_CHECK = 40_000_000
_FEWEST_IN_A_CHECK = 500
_EPOCHS_WITH_EVIDENCE, _EDGES_WITH_EVIDENCE = 20, 3_000_000
_MOST_TUNING_STEPS = 800
_RETURN_SHARE = 0.1
_FEWEST_RETURN_STEPS = 100
_PRETRAINING_SETTINGS = ("batch", "learning_rate", "margin", "temperature", "penalty")
_PAPER_EPOCHS, _PAPER_SHARE = 200, 200 / 500
_OPEN_ENDED_EPOCHS = 20


@dataclass(frozen=True)
class Stage:
    """One stretch of training on one graph."""

    name: str
    view: View
    config: Config
    steps: Callable[[int, list[int]], int]  # from the steps in an epoch and the steps of the stages before
    time_share: float  # of the time that is left when it starts
    validate: Callable[[], Report] | None = None
    continues: bool = False  # whether it keeps the optimiser of the stage before
    finish: Callable[[], None] | None = None


def validation_evaluator(train: KnowledgeBase, valid: KnowledgeBase, seed: int) -> Evaluator:
    """The validation queries: all of them or, on a large graph, a fixed sample that is quick to rank."""
    evaluator = Evaluator(train, valid)
    evaluator.shorten(max(_SCORES_IN_A_CHECK // (2 * len(evaluator.kb.entities)), _FEWEST_IN_A_CHECK), seed)
    return evaluator


def plan(
    network: Network, whole: KnowledgeBase, train: KnowledgeBase, valid: KnowledgeBase, workers: ProcessGroup
) -> list[Stage]:
    """Train on `train`. If it is less than `whole`, because `valid` was split off, finish on all of `whole`.

    The default model's network takes a fixed number of steps on `train` alone: its reranker learns from the rest.
    """
    config = network.config
    stages = pretraining_stages(network, train) if config.pretrain == "metagraph" else []
    if config.evidence or not len(valid):
        stages.append(
            Stage("Training", network.view(train), config, partial(_main_steps, config, len(train), False), 1)
        )
    elif len(train) == len(whole):
        stages.append(_validated_stage(network, train, valid, 1, workers))
    else:
        stages += [
            _validated_stage(network, train, valid, 1 - _RETURN_SHARE, workers),
            _returning_stage(network, whole),
        ]
    if isinstance(network.inputs, TunedTextEncoder):
        stages[-1] = replace(stages[-1], finish=partial(network.inputs.store, whole.entities))
    return stages


def _main_steps(config: Config, edges: int, validated: bool, per_epoch: int, before: list[int]) -> int:
    stated = [steps for steps in (config.steps, config.epochs and config.epochs * per_epoch) if steps]
    if config.is_bi_encoder and not config.steps:
        stated.append(tuning_steps(edges))
    if stated:
        return min(stated)
    if config.evidence:  # the embedding model is one feature among many, and more of it soon stops paying
        enough = max(_EPOCHS_WITH_EVIDENCE * per_epoch, _STEPS_WITHOUT_VALIDATION)
        return 2 * enough if config.time_limit else min(enough, max(_EDGES_WITH_EVIDENCE // config.batch, per_epoch))
    if not validated:
        return _STEPS_WITHOUT_VALIDATION
    return 2**62 if config.time_limit else MOST_EPOCHS * per_epoch


def tuning_steps(edges: int) -> int:
    """6 for 30 edges, 40 for 200, 180 for 2,000 and 400 for 10,000. A text model soon overfits a small graph."""
    return math.ceil(min(edges / 5, 4 * math.sqrt(edges), _MOST_TUNING_STEPS))


def _validated_stage(
    network: Network, train: KnowledgeBase, valid: KnowledgeBase, share: float, workers: ProcessGroup
) -> Stage:
    config = network.config
    evaluator = validation_evaluator(train, valid, config.seed)
    widened = network.view(evaluator.kb)

    def validate() -> Report:
        is_sharded = workers.size > 1 and config.encoder != "text"
        scorer = ShardedScorer(network, widened, workers) if is_sharded else NetworkScorer(network, widened)
        return evaluator.evaluate(scorer, top=0)[0]

    return Stage(
        "Training", network.view(train), config, partial(_main_steps, config, len(train), True), share, validate
    )


def _returning_stage(network: Network, whole: KnowledgeBase) -> Stage:
    def steps(per_epoch: int, before: list[int]) -> int:
        return max(int(before[-1] * _RETURN_SHARE), min(before[-1], _FEWEST_RETURN_STEPS))

    config = network.config
    gentle = config.model_copy(update={"learning_rate": config.learning_rate / 3, "schedule": "decay"})
    return Stage("Learning the validation edges", network.view(whole), gentle, steps, 1, continues=True)


def pretraining_stages(network: Network, kb: KnowledgeBase) -> list[Stage]:
    """Stages on metagraphs, coarsest first. The network stays the same: only its view of the graph changes."""
    views = _metagraphs(network, kb)[::-1]
    stages, time_left = [], 1.0
    for view in views:
        share = network.config.pretrain_share * len(view.kb) / sum(len(each.kb) for each in views)
        stages.append(_pretraining_stage(network, view, share / time_left))
        time_left -= share
    return stages


def _metagraphs(network: Network, kb: KnowledgeBase) -> list[View]:
    """A super-entity's bag holds the rows of all its members: their tokens, or their ids."""
    config, views = network.config, [network.view(kb)]
    rng = np.random.default_rng(config.seed)
    for _ in range(config.metagraph_levels):
        fine = views[-1]
        clusters = cluster(fine.kb, config.metagraph_ratio)
        coarse = super_entities(fine.kb, clusters)
        coarse = coarse.with_edges(sample_edges(coarse, clusters, fine.kb.edges, rng))
        if not len(coarse) or len(coarse.entities) == len(fine.kb.entities):
            log.warning("There is no smaller graph to pre-train on%s.", " beyond that" if views[1:] else "")
            break
        log.info("Metagraph: %d super-entities and %d edges.", len(coarse.entities), len(coarse))
        views.append(network.view_of(coarse, fine.names, fine.entities.pooled(clusters), fine.relations))
    return views[1:]


def _pretraining_stage(network: Network, view: View, time_share: float) -> Stage:
    config = network.config
    own = {key: value for key in _PRETRAINING_SETTINGS if (value := getattr(config, f"pretrain_{key}")) is not None}
    unstated = _PAPER_EPOCHS if config.time_limit else _OPEN_ENDED_EPOCHS
    epochs = config.pretrain_epochs or (math.ceil(config.epochs * _PAPER_SHARE) if config.epochs else unstated)

    def project() -> None:
        """Tokens are shared already. Entities that the metagraph omits keep their random start."""
        if isinstance(network.inputs, IdEncoder):
            network.inputs.spread(view.entities.take(np.flatnonzero(view.kb.degrees)))

    settings = config.model_copy(update=own)
    return Stage("Pre-training", view, settings, lambda per_epoch, _: epochs * per_epoch, time_share, finish=project)
