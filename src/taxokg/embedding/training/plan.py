"""The stages that a training run goes through."""

from taxokg.config import Config
from taxokg.embedding.network import Network, NetworkScorer, ShardScorer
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
_RETURN_SHARE = 0.1
_FEWEST_RETURN_STEPS = 100


def validation_evaluator(train: KnowledgeBase, valid: KnowledgeBase, seed: int) -> Evaluator:
    """The validation questions: all of them or, on a large graph, a fixed sample that is quick to rank."""
    evaluator = Evaluator(train, valid)
    evaluator.shorten(max(_SCORES_IN_A_CHECK // (2 * len(evaluator.kb.entities)), _FEWEST_IN_A_CHECK), seed)
    return evaluator


def plan(network: Network, whole: KnowledgeBase, train: KnowledgeBase, valid: KnowledgeBase, team: Team) -> list[Stage]:
    """Train on `train`. If it is less than `whole`, because `valid` was split off, finish on all of `whole`."""
    config = network.config
    returning = len(train) < len(whole)
    stages = pretraining_stages(network, train) if config.pretrain == "metagraph" else []
    stages += [_main_stage(network, config, train, valid, 1 - _RETURN_SHARE if returning else 1, team)]
    if returning:

        def steps(per_epoch: int, before: list[int]) -> int:
            return max(int(before[-1] * _RETURN_SHARE), min(before[-1], _FEWEST_RETURN_STEPS))

        gentle = config.model_copy(update={"learning_rate": config.learning_rate / 3, "schedule": "decay"})
        stages.append(Stage("Learning the validation edges", network.view(whole), gentle, steps, 1, continues=True))
    return stages


def _main_stage(
    network: Network, config: Config, train: KnowledgeBase, valid: KnowledgeBase, share: float, team: Team
) -> Stage:
    def steps(per_epoch: int, before: list[int]) -> int:
        if config.epochs:
            return config.epochs * per_epoch
        if not len(valid):
            return _STEPS_WITHOUT_VALIDATION
        if config.evidence:  # the embedding model is one voice among many, and more of it soon stops paying
            enough = max(_EPOCHS_WITH_EVIDENCE * per_epoch, _STEPS_WITHOUT_VALIDATION)
            return (
                2 * enough if config.time_limit else min(enough, max(_EDGES_WITH_EVIDENCE // config.batch, per_epoch))
            )
        return 2**62 if config.time_limit else MOST_EPOCHS * per_epoch

    if not len(valid):
        return Stage("Training", network.view(train), config, steps, share)
    evaluator = validation_evaluator(train, valid, config.seed)
    widened = network.view(evaluator.kb)

    def validate() -> Report:
        return evaluator.evaluate(
            NetworkScorer(network, widened) if team.size == 1 else ShardScorer(network, widened, team), top=0
        )[0]

    return Stage("Training", network.view(train), config, steps, share, validate)
