"""The stages that a training run goes through."""

import math
from dataclasses import replace
from functools import partial

from taxokg.config import Config
from taxokg.embedding.network import Network, NetworkScorer, ShardScorer
from taxokg.embedding.text_inputs import TextInputs
from taxokg.embedding.training.distributed import Team
from taxokg.embedding.training.pretraining import pretraining_stages
from taxokg.embedding.training.trainer import Stage
from taxokg.evaluation.protocol import Evaluator, Report
from taxokg.kb.graph import KnowledgeBase

MOST_EPOCHS = 1000
_STEPS_WITHOUT_VALIDATION = 300
_SCORES_IN_A_CHECK = 40_000_000
_FEWEST_IN_A_CHECK = 500
_EPOCHS_WITH_EVIDENCE, _EDGES_WITH_EVIDENCE = 20, 3_000_000
_MOST_TUNING_STEPS = 800
_RETURN_SHARE = 0.1
_FEWEST_RETURN_STEPS = 100


def validation_evaluator(train: KnowledgeBase, valid: KnowledgeBase, seed: int) -> Evaluator:
    """The validation questions: all of them or, on a large graph, a fixed sample that is quick to rank."""
    evaluator = Evaluator(train, valid)
    evaluator.shorten(max(_SCORES_IN_A_CHECK // (2 * len(evaluator.kb.entities)), _FEWEST_IN_A_CHECK), seed)
    return evaluator


def plan(network: Network, whole: KnowledgeBase, train: KnowledgeBase, valid: KnowledgeBase, team: Team) -> list[Stage]:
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
        stages.append(_validated_stage(network, train, valid, 1, team))
    else:
        stages += [_validated_stage(network, train, valid, 1 - _RETURN_SHARE, team), _returning_stage(network, whole)]
    if isinstance(network.inputs, TextInputs):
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


def _validated_stage(network: Network, train: KnowledgeBase, valid: KnowledgeBase, share: float, team: Team) -> Stage:
    config = network.config
    evaluator = validation_evaluator(train, valid, config.seed)
    widened = network.view(evaluator.kb)

    def validate() -> Report:
        is_sharded = team.size > 1 and config.encoder != "text"
        scorer = ShardScorer(network, widened, team) if is_sharded else NetworkScorer(network, widened)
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
