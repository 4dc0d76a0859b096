"""A run's state, and the one file that holds it between an interruption and `--resume`."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from torch import Tensor, nn

from taxokg.embedding.network import SHARDED
from taxokg.embedding.training.distributed import Team
from taxokg.errors import InputError
from taxokg.formats.output import tensor_file, write_file

FORMAT = 1
Moments = dict[str, dict[str, Tensor]]  # an optimiser's state: by its key, then by the weights' name


@dataclass
class State:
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


def save_checkpoint(
    path: Path, run: str, state: State, network: nn.Module, copies: Copies, optimizer: torch.optim.Optimizer, team: Team
) -> None:
    """`run` is a digest of the data and the settings. The file has whole tables, whatever the number of workers."""
    names = {weights: name for name, weights in network.named_parameters()}
    groups = {"weights": network.state_dict(), **copies._asdict()}
    tensors = {f"{group}/{name}": value for group, entries in groups.items() for name, value in entries.items()}
    tensors |= {f"{key}/{names[own]}": value for own in names for key, value in optimizer.state.get(own, {}).items()}
    tensors = {
        key: team.gathered(value) if _is_sharded(key, value) else value for key, value in sorted(tensors.items())
    }
    if team.rank == 0:
        path.parent.mkdir(parents=True, exist_ok=True)
        write_file(path, tensor_file(tensors, {"format": str(FORMAT), "run": run, "state": json.dumps(asdict(state))}))


def _is_sharded(key: str, value: Tensor) -> bool:
    return key.endswith(SHARDED) and value.dim() > 0


def load_checkpoint(path: Path, run: str, network: nn.Module, team: Team) -> tuple[State, Copies, Moments]:
    """Put the weights into `network`, and return the state, the copies and the optimiser's state."""
    groups: dict[str, dict[str, Tensor]] = {}
    device = next(network.parameters()).device
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            for key in file.keys():  # noqa: SIM118 (the file is not a dict)
                (group, _, name), value = key.partition("/"), file.get_tensor(key)  # mapped, not read
                own = team.share(value) if _is_sharded(key, value) else value
                groups.setdefault(group, {})[name] = own.to(device, copy=True, memory_format=torch.contiguous_format)
    except SafetensorError as error:
        raise InputError(f"{path}: is damaged ({error}). Train without --resume.") from error
    if metadata.get("format") != str(FORMAT):
        raise InputError(f"{path}: comes from another version of taxokg. Resume with that, or train without --resume.")
    if metadata["run"] != run:
        raise InputError(
            f"{path}: was made with other data or settings. Give the same ones, or train without --resume."
        )
    network.load_state_dict(groups.pop("weights"))
    copies = Copies(*(groups.pop(name, {}) for name in Copies._fields))
    return State(**json.loads(metadata["state"])), copies, groups
