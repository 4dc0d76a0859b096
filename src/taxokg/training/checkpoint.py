"""A run's state, and the one file that holds it between an interruption and `--resume`."""

import json
import math
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

import torch
from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import Tensor, nn

from taxokg.errors import InputError
from taxokg.formats.output import write_file

FORMAT = 1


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
    validation: dict[str, Any] | None = None
    history: list[dict[str, Any]] = field(default_factory=list)
    finished: list[int] = field(default_factory=list)  # the steps of each finished stage


class Copies(NamedTuple):
    """Further sets of a stage's weights. Each is empty until there is one."""

    best: dict[str, Tensor]
    average: dict[str, Tensor]


def save_checkpoint(
    path: Path, run: str, state: State, network: nn.Module, copies: Copies, optimizer: torch.optim.Optimizer
) -> None:
    """`run` is a digest of the data and the settings."""
    groups = {"weights": network.state_dict(), **copies._asdict(), **optimizer.state_dict()["state"]}
    tensors = {f"{group}/{name}": value for group, entries in groups.items() for name, value in entries.items()}
    metadata = {"format": str(FORMAT), "run": run, "state": json.dumps(asdict(state))}
    path.parent.mkdir(parents=True, exist_ok=True)
    write_file(path, save({name: value.cpu().contiguous() for name, value in tensors.items()}, metadata))


def load_checkpoint(path: Path, run: str, network: nn.Module) -> tuple[State, Copies, dict[int, Any]]:
    """Put the weights into `network`, and return the state, the copies and the optimiser's state."""
    groups: dict[str, dict[str, Tensor]] = {}
    try:
        with safe_open(path, "pt") as file:
            metadata = file.metadata() or {}
            for key in file.keys():  # noqa: SIM118 (the file is not a dict)
                group, _, name = key.partition("/")
                groups.setdefault(group, {})[name] = file.get_tensor(key).clone()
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
    return State(**json.loads(metadata["state"])), copies, {int(number): entries for number, entries in groups.items()}
