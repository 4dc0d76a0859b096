"""From data to a model."""

import hashlib
import logging
import os
import tempfile
import time
from pathlib import Path
from typing import Any

import torch

from taxokg.config import Config, checked
from taxokg.embedding.counting import COUNTING
from taxokg.embedding.network import Network
from taxokg.embedding.phrases import vocabulary_of
from taxokg.embedding.presets import resolve
from taxokg.embedding.training.distributed import ALONE, Team, joined
from taxokg.embedding.training.memory import needs, require_room
from taxokg.embedding.training.plan import plan, validation_evaluator
from taxokg.embedding.training.process import recycled_memory, usable_device
from taxokg.embedding.training.trainer import OnProgress, Trainer
from taxokg.errors import InputError
from taxokg.formats.folder import checkpoint_path, require_replaceable
from taxokg.formats.loading import Data, load
from taxokg.formats.output import remove_leavings
from taxokg.kb.graph import Dataset, KnowledgeBase
from taxokg.kb.splits import validation_split
from taxokg.model import Model
from taxokg.reranker.fitting import Clock, fit_judge
from taxokg.review.retraining import save_trained, with_edits
from taxokg.text.embeddings import TextEmbeddings, names_have_meaning
from taxokg.text.encoder import NO_TEXT_MODEL, TextEncoder

log = logging.getLogger("taxokg")

# Kept back from a time limit, to save the model and leave.
_CLOSING_SECONDS = 1.5
_SAVED_VALUES_A_SECOND = 5e7
_MOST_UNKNOWN = 0.1  # share of the pieces of names
_EMBEDDING_SHARE = 0.4  # of a time limit, where evidence takes the rest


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
    started = time.monotonic() if started is None else started
    stated = checked((config.model_dump(exclude_unset=True) if config else {}) | settings)
    model = _train(ALONE, data, output, stated, resume, on_progress, started)
    assert model is not None
    return model


def train_together(
    data: Data, output: Path, config: Config, resume: bool, on_progress: OnProgress | None, started: float
) -> Model | None:
    """`train` for each process that torchrun starts. The first one saves the model and returns it."""
    with joined(usable_device(config.device), _nearest_folder(output)) as team:
        config = checked(config.model_dump(exclude_unset=True) | {"device": team.device})
        return _train(team, data, output, config, resume, on_progress, started)


def _train(
    team: Team,
    data: Data,
    output: str | os.PathLike[str] | None,
    stated: Config,
    resume: bool,
    on_progress: OnProgress | None,
    started: float,
) -> Model | None:
    resolve(stated, has_text=True)  # a wrong setting is reported before any data is read
    checkpoint = _prepare(Path(output)) if output is not None else None
    if resume and not (checkpoint and checkpoint.exists()):
        raise InputError(f"There is no checkpoint to resume for {output}. Train without --resume.")
    # When torchrun restarts its workers after a failure, it repeats their command.
    resume |= team.size > 1 and bool(team.latest(_is_restart() and bool(checkpoint and checkpoint.exists())))
    if checkpoint and checkpoint.exists() and not resume:
        log.warning("Starting afresh, over an interrupted run. To go on with that one, stop now and add --resume.")
    source = load(data)
    given = with_edits(source, output)
    if not len(given.train):
        raise InputError("There are no training edges. Give a file of triples, or a folder with a training file.")
    if len(given.train.entities) < team.size:
        raise InputError(f"{team.size} workers are more than there are entities. Train with fewer.")
    config = resolve(stated, given.train.has_text, len(given.train.entities), len(given.train))
    config = config.model_copy(update={"device": usable_device(config.device)})
    edges, valid = validation_split(given, config.seed)
    model: Model | None
    if config.decoder in COUNTING:
        model = None if team.rank else _count(config, given.train, edges, valid)
    else:
        with torch.random.fork_rng([config.device] if config.device.startswith("cuda") else []), torch.enable_grad():
            network = _new_network(config, given.train, team)
            trainer = Trainer(network, _digest(config, given), checkpoint, started, _time_to_train(network, team), team)
            if resume and checkpoint:
                trainer.resume(checkpoint)
            model = _learn(trainer, given.train, edges, valid, on_progress or (lambda *_: None))
    if model and output is not None and checkpoint:
        save_trained(model, source.train, output)
        checkpoint.unlink(missing_ok=True)
        remove_leavings(checkpoint)
    return model


def _is_restart() -> bool:
    return int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)) > 0


def _new_network(config: Config, kb: KnowledgeBase, team: Team) -> Network:
    vocabulary = vocabulary_of(kb) if config.encoder == "tokens" else ()
    has_phrases = config.evidence or config.text_model != NO_TEXT_MODEL
    reads_text = has_phrases and names_have_meaning(kb)
    require_room(config, needs(config, kb, len(vocabulary), reads_text, team.size))
    text_embeddings = _meanings(config, kb, reads_text) if has_phrases else None
    torch.manual_seed(config.seed)
    return Network(config, kb, vocabulary, text_embeddings, team).to(config.device)


def _meanings(config: Config, kb: KnowledgeBase, reads_text: bool) -> TextEmbeddings:
    if not reads_text:
        log.info("The names look like ids, not words, so no text model reads them.")
        return TextEmbeddings.of(kb, None)
    encoder = TextEncoder.fetch(config.text_model)
    if encoder.unknown_shares(kb.entities.labels[:: len(kb.entities) // 1000 + 1]).mean() > _MOST_UNKNOWN:
        log.warning(
            "The text model cannot read many of these names, so their spelling stands in. For their meaning, "
            "add --set text_model=paraphrase-multilingual-MiniLM-L12-v2."
        )
    return TextEmbeddings.of(kb, encoder)


def _learn(
    trainer: Trainer, whole: KnowledgeBase, edges: KnowledgeBase, valid: KnowledgeBase, on_progress: OnProgress
) -> Model | None:
    network, limit, judge, report = trainer.network, trainer.limit, None, None
    stages, is_first = plan(network, whole, edges, valid, trainer.team), trainer.team.rank == 0
    if network.config.evidence:
        # The judge is made before any validation edge returns, and a resumed run must find the network as it was then.
        clock = Clock(None if limit is None else trainer.started + limit, on_progress)
        trainer.limit = None if limit is None else limit - trainer.team.latest(clock.share(1 - _EMBEDDING_SHARE) or 0)
        trainer.fit([stage for stage in stages if not stage.continues], on_progress)
        trainer.save()
        trainer.go_on_alone()
        if not is_first:
            return None
        trainer.limit, trainer.checkpoint = limit, None
        torch.manual_seed(network.config.seed)
        with recycled_memory():
            judge, report = fit_judge(network, edges, valid, clock)
    state = trainer.fit(stages, on_progress)
    trainer.go_on_alone()
    if not is_first:
        return None
    log.info("Trained %s in %.0f s.", network.config.model, state.seconds)
    return Model(network.config, whole, network.cpu().eval(), judge, report or state.validation, state.history)


def _prepare(output: Path) -> Path:
    """Fail now, not after training, if the model cannot be saved. Returns where its checkpoint goes."""
    require_replaceable(output)
    try:
        tempfile.TemporaryFile(dir=_nearest_folder(output)).close()
    except OSError as error:
        raise InputError(f"{output}: cannot be written ({error.strerror}). Choose another path.") from error
    return checkpoint_path(output)


def _nearest_folder(output: Path) -> Path:
    return next(folder for folder in (output.resolve(), *output.resolve().parents) if folder.exists())


def _count(config: Config, whole: KnowledgeBase, edges: KnowledgeBase, valid: KnowledgeBase) -> Model:
    if not len(valid):
        return Model(config, whole, None)
    evaluator = validation_evaluator(edges, valid, config.seed)
    return Model(config, whole, None, None, evaluator.evaluate(COUNTING[config.decoder](evaluator.kb), top=0)[0])


def _time_to_train(network: Network, team: Team) -> float | None:
    limit = network.config.time_limit
    values = team.size * team.latest(sum(parameter.numel() for parameter in network.parameters()))
    return None if limit is None else limit - _CLOSING_SECONDS - values / _SAVED_VALUES_A_SECOND


def _digest(config: Config, data: Dataset) -> str:
    """What must be the same for a run to resume."""
    digest = hashlib.sha256(
        config.model_dump_json(exclude={"device", "time_limit", "memory_limit", "checkpoint_seconds"}).encode()
    )
    digest.update(bytes([config.time_limit is None]))  # the limit may change, but it can be all that ends the run
    for kb in (data.train, data.valid):
        digest.update(repr((kb.entities, kb.relations)).encode())
        digest.update(kb.edges.data)
    return digest.hexdigest()
