"""A run's state, and the one file that holds it between an interruption and `--resume`."""

import hashlib
import json
import logging
import math
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from taxokg.config import Config
from taxokg.embedding.training.distributed import SHARDED, ProcessGroup
from taxokg.embedding.training.optimizers import Optimizer
from taxokg.errors import InputError
from taxokg.formats.output import tensor_file, write_file
from taxokg.kb.graph import Dataset, KnowledgeBase
from taxokg.kb.splits import twin_groups
from taxokg.kb.vocabulary import Vocabulary
from taxokg.text.embeddings import texts

log = logging.getLogger("taxokg")

FORMAT = 2
_MAY_CHANGE = {"device", "time_limit", "memory_limit", "checkpoint_seconds"}
_SETTINGS_SINCE_FORMAT_1 = {"steps", "tuned_layers", "text_pieces", "text_learning_rate", "definition_dropout"}
Moments = dict[str, dict[str, Tensor]]  # an optimiser's state: by its key, then by the weights' name


@dataclass
class TrainingState:
    """Everything about a run except its tensors."""

    stage: int = 0
    step: int = 0  # within the stage
    steps: int = 0  # where the stage ends, unless the clock ends it first
    stage_start: float = 0.0  # in seconds of the run
    seconds: float = 0.0
    next_check: int = 0
    check_seconds: float = 0.0
    best: float = -math.inf
    stale: int = 0  # checks since the last real gain
    diverged: bool = False  # so that no further step is taken
    validation: dict[str, Any] | None = None
    history: list[dict[str, Any]] = field(default_factory=list)
    finished: list[int] = field(default_factory=list)  # the steps of each finished stage


class Copies(NamedTuple):
    """Further sets of a stage's weights. Each is empty until there is one."""

    best: dict[str, Tensor]
    average: dict[str, Tensor]


@dataclass(frozen=True)
class RunIdentity:
    """What must be the same for a run to resume: the settings, the data, and the edges that are learned first."""

    config: Config
    data: Dataset
    edges: KnowledgeBase

    @cached_property
    def digest(self) -> str:
        digest = self._settings_digest(_MAY_CHANGE)
        for kb in (self.data.train, self.data.valid):
            digest.update(json.dumps([(names.ids, texts(names)) for names in (kb.entities, kb.relations)]).encode())
            digest.update(kb.edges.data)
            digest.update(kb.weights.data)
        digest.update(self.edges.edges.data)
        return digest.hexdigest()

    def require_match(self, path: Path, metadata: dict[str, str]) -> None:
        if metadata.get("format") == "1":
            self._require_format_1_match(path, metadata["run"])
        elif metadata.get("format") != str(FORMAT):
            raise InputError(
                f"{path}: comes from another version of taxokg. Resume with that, or train without --resume."
            )
        elif metadata["run"] != self.digest:
            raise InputError(
                f"{path}: was made with other data or settings. Give the same ones, or train without --resume."
            )

    def _require_format_1_match(self, path: Path, stored: str) -> None:
        remedy = "Resume with taxokg 0.1, whose models this version opens, or train without --resume."
        if self.config.evidence:
            raise InputError(f"{path}: comes from taxokg 0.1, whose default model learned other edges. {remedy}")
        digest = self._settings_digest(_MAY_CHANGE | _SETTINGS_SINCE_FORMAT_1)
        for kb in (self.data.train, self.data.valid):
            digest.update(f"({_format_1_text(kb.entities)}, {_format_1_text(kb.relations)})".encode())
            digest.update(kb.edges.data)
        if digest.hexdigest() != stored or self.config.steps:
            raise InputError(
                f"{path}: was made by taxokg 0.1 with other data or settings, or from a file that is now read "
                f"differently. {remedy}"
            )
        if not np.isnan(self.data.train.confidences).all():
            log.warning("%s: taxokg 0.1 did not record the confidences, so a change in them goes unnoticed.", path)
        if len(self.edges) < len(self.data.train) and twin_groups(self.data.train).max() + 1 < len(self.data.train):
            log.warning("%s: taxokg 0.1 held other edges out, so the validation figures will be too high.", path)

    def _settings_digest(self, left_out: set[str]) -> Any:
        digest = hashlib.sha256(self.config.model_dump_json(exclude=left_out).encode())
        digest.update(
            bytes([self.config.time_limit is None])
        )  # the limit may change, but it can be all that ends a run
        return digest


def _format_1_text(names: Vocabulary) -> str:
    """The `repr` that a vocabulary had when format 1 took its digest."""
    fields = "synonyms", "definition", "obsolete", "rdf", "obo"
    details = ", ".join(
        f"{name!r}: Details({', '.join(f'{field}={getattr(own, field)!r}' for field in fields)})"
        for name, own in names.details.items()
    )
    return f"Names(ids={names.ids!r}, labels={names.labels!r}, details={{{details}}})"


def save_checkpoint(
    path: Path,
    run: RunIdentity,
    state: TrainingState,
    network: nn.Module,
    copies: Copies,
    optimizer: Optimizer,
    workers: ProcessGroup,
) -> None:
    """The file has whole tables, whatever the number of workers."""
    names = {weights: name for name, weights in network.named_parameters()}
    groups = {"weights": network.state_dict(), **copies._asdict()}
    tensors = {f"{group}/{name}": value for group, entries in groups.items() for name, value in entries.items()}
    tensors |= {f"{key}/{names[own]}": value for own in names for key, value in optimizer.state.get(own, {}).items()}
    tensors = {
        key: workers.gathered(value) if _is_sharded(key, value) else value for key, value in sorted(tensors.items())
    }
    if workers.rank == 0:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(
            path, tensor_file(tensors, {"format": str(FORMAT), "run": run.digest, "state": json.dumps(asdict(state))})
        )


def _is_sharded(key: str, value: Tensor) -> bool:
    return key.endswith(SHARDED) and value.dim() > 0


def load_checkpoint(
    path: Path, run: RunIdentity, network: nn.Module, workers: ProcessGroup
) -> tuple[TrainingState, Copies, Moments]:
    """Put the weights into `network`, and return the state, the copies and the optimiser's state."""
    groups: dict[str, dict[str, Tensor]] = {}
    device = next(network.parameters()).device
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            for key in file.keys():  # noqa: SIM118 (the file is not a dict)
                (group, _, name), value = key.partition("/"), file.get_tensor(key)  # mapped, not read
                own = workers.share(value) if _is_sharded(key, value) else value
                groups.setdefault(group, {})[name] = own.to(device, copy=True, memory_format=torch.contiguous_format)
    except SafetensorError as error:
        raise InputError(f"{path}: is damaged ({error}). Train without --resume.") from error
    run.require_match(path, metadata)
    network.load_state_dict(groups.pop("weights"))
    copies = Copies(*(groups.pop(name, {}) for name in Copies._fields))
    return TrainingState(**json.loads(metadata["state"])), copies, groups
