"""The stages that a training run goes through."""

from taxokg.evaluation.protocol import Exam, Report
from taxokg.kb.base import KnowledgeBase
from taxokg.models.config import Config
from taxokg.models.network import Network, NetworkScorer, ShardScorer
from taxokg.team import Team
from taxokg.training.loop import Stage
from taxokg.training.pretraining import pretraining_stages

MOST_EPOCHS = 1000
_STEPS_WITHOUT_VALIDATION = 300
_SCORES_IN_A_CHECK = 40_000_000
_FEWEST_IN_A_CHECK = 500
_EPOCHS_WITH_EVIDENCE, _EDGES_WITH_EVIDENCE = 20, 3_000_000
_RETURN_SHARE = 0.1
_FEWEST_RETURN_STEPS = 100


def validation_exam(train: KnowledgeBase, valid: KnowledgeBase, seed: int) -> Exam:
    """The validation questions: all of them or, on a large graph, a fixed sample that is quick to rank."""
    exam = Exam(train, valid)
    exam.shorten(max(_SCORES_IN_A_CHECK // (2 * len(exam.kb.entities)), _FEWEST_IN_A_CHECK), seed)
    return exam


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
    exam = validation_exam(train, valid, config.seed)
    widened = network.view(exam.kb)

    def validate() -> Report:
        return exam.take(
            NetworkScorer(network, widened) if team.size == 1 else ShardScorer(network, widened, team), top=0
        )[0]

    return Stage("Training", network.view(train), config, steps, share, validate)
