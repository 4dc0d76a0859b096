"""From settings and a knowledge base to a trained network, in one process or in those that torchrun starts."""

import logging
import os
from contextlib import nullcontext
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import torch

from taxokg.config import Config
from taxokg.embedding.counting import COUNTING
from taxokg.embedding.encoders import EmbeddingTable, vocabulary_of
from taxokg.embedding.network import Network
from taxokg.embedding.presets import resolve
from taxokg.embedding.training.batches import seed_device
from taxokg.embedding.training.checkpoint import RunIdentity
from taxokg.embedding.training.distributed import SINGLE_PROCESS, ProcessGroup, ShardedTable, joined, unshard
from taxokg.embedding.training.memory import needs, require_memory
from taxokg.embedding.training.plan import plan
from taxokg.embedding.training.trainer import OnProgress, Trainer
from taxokg.errors import InputError
from taxokg.evaluation.protocol import Report
from taxokg.kb.graph import Dataset, KnowledgeBase
from taxokg.text.embeddings import TextEmbeddings, names_have_meaning, texts
from taxokg.text.encoder import NO_TEXT_MODEL, TextEncoder
from taxokg.text.language import encoder_for

__all__ = ["Job", "OnProgress", "Trained", "configure", "is_first_worker", "train_network"]

log = logging.getLogger("taxokg")

# Kept back from a time limit, to save the model and leave.
_CLOSING_SECONDS = 1.5
_SAVED_VALUES_A_SECOND = 5e7
_LEAST_TAXONOMY_SHARE = 1 / 3


@dataclass(frozen=True)
class Job:
    """How a network is trained, apart from the settings that shape it."""

    started: float  # the `time.monotonic` reading that the time limit counts from
    checkpoint: Path | None = None
    resume: bool = False
    on_progress: OnProgress | None = None
    time_share: float = 1.0  # of the time that is left once the text is read
    distributed: bool = False  # whether torchrun has started this process as one of several


class Trained(NamedTuple):
    network: Network
    validation: Report | None
    history: list[dict[str, Any]]


def is_first_worker() -> bool:
    """Under torchrun, whether this is the process that saves the model."""
    return os.environ.get("RANK", "0") == "0"


def configure(stated: Config, kb: KnowledgeBase) -> tuple[Config, TextEncoder | None]:
    """All settings for `kb`, and the text encoder if its names are to be read."""
    sizes = kb.has_text, len(kb.entities), len(kb)
    config, encoder = resolve(stated, *sizes), None
    device, name = _usable_device(config.device), config.text_model
    if config.evidence or config.text_model != NO_TEXT_MODEL:
        if names_have_meaning(kb):
            name, encoder = encoder_for(texts(kb.entities), name if "text_model" in stated.model_fields_set else None)
        else:
            log.info("The names look like ids, not words, so no text model reads them.")
    width = encoder.bert.width if encoder and encoder.bert else 0
    if config.encoder == "text" and not width:
        raise InputError(
            "encoder=text needs names that are words, and a text_model that is a mean-pooled BERT. "
            "Set another text_model, or leave out encoder."
        )
    if len(kb.taxonomy) >= _LEAST_TAXONOMY_SHARE * len(kb) or config.encoder == "text":
        config = resolve(stated, *sizes, text_width=width)
    return config.model_copy(update={"device": device, "text_model": name}), encoder


def _usable_device(device: str) -> str:
    """`auto` is CUDA where there is one."""
    device = ("cuda" if torch.cuda.is_available() else "cpu") if device == "auto" else device
    try:
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"PyTorch cannot use the device {device!r} here. Use --device cpu.") from error
    return "cpu" if device.startswith("cpu") else device


def train_network(
    config: Config, encoder: TextEncoder | None, data: Dataset, edges: KnowledgeBase, valid: KnowledgeBase, job: Job
) -> Trained | None:
    """Train on `edges`, which has the names of `data.train`. Under torchrun, only the first worker gets a result.

    The default model's network learns `edges` alone, and its last checkpoint is left for the reranker's sake. Any
    other is validated on `valid`, and ends on all of `data.train`.
    """
    assert config.decoder not in COUNTING
    with joined(config.device, job.checkpoint) if job.distributed else nullcontext(SINGLE_PROCESS) as workers:
        if len(data.train.entities) < workers.size:
            raise InputError(f"{workers.size} workers are more than there are entities. Train with fewer.")
        config = config.model_copy(update={"device": workers.device}) if job.distributed else config
        with torch.random.fork_rng([config.device] if config.device.startswith("cuda") else []), torch.enable_grad():
            network = _new_network(config, data.train, encoder, workers)
            trainer = Trainer(network, RunIdentity(config, data, edges), job.checkpoint, job.started, None, workers)
            # When torchrun restarts its workers after a failure, it repeats their command.
            restarted = job.distributed and int(os.environ.get("TORCHELASTIC_RESTART_COUNT", 0)) > 0
            if job.checkpoint and (job.resume or (restarted and workers.maximum(job.checkpoint.exists()))):
                trainer.resume(job.checkpoint)
            trainer.allow(_time_to_train(network, workers), job.time_share)
            state = trainer.fit(plan(network, data.train, edges, valid, workers), job.on_progress)
            if config.evidence:
                trainer.save()
            unshard(network)
    return None if workers.rank else Trained(network.cpu().eval(), state.validation, state.history)


def _new_network(config: Config, kb: KnowledgeBase, encoder: TextEncoder | None, workers: ProcessGroup) -> Network:
    vocabulary = vocabulary_of(kb) if config.encoder == "tokens" else ()
    require_memory(config, needs(config, kb, len(vocabulary), encoder is not None, workers.size))
    has_phrases = config.evidence or config.text_model != NO_TEXT_MODEL
    text_embeddings = TextEmbeddings.of(kb, encoder) if has_phrases else None
    seed_device(config, config.seed)
    entity_table = partial(ShardedTable, workers) if workers.size > 1 else EmbeddingTable
    return Network(config, kb, vocabulary, text_embeddings, entity_table).to(config.device)


def _time_to_train(network: Network, workers: ProcessGroup) -> float | None:
    limit = network.config.time_limit
    values = workers.size * workers.maximum(sum(parameter.numel() for parameter in network.parameters()))
    return None if limit is None else limit - _CLOSING_SECONDS - values / _SAVED_VALUES_A_SECOND
