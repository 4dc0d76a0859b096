"""How much memory a training run will take, so that one which cannot fit is refused before it starts."""

from contextlib import suppress
from pathlib import Path

import psutil
import torch

from taxokg.config import Config
from taxokg.errors import InputError
from taxokg.kb.graph import KnowledgeBase
from taxokg.text.tuning import MOST_KEPT_BYTES

_GB = 2**30
_LIBRARIES = 0.6 * _GB
# Bytes, as benchmarks/scale.py finds them.
_AN_ENTITY, _AN_EDGE, _AN_EDGE_WITH_LAYERS, _AN_EDGE_WITH_EVIDENCE, _A_PHRASE = 350, 170, 260, 120, 9000
_TUNING, _A_TUNED_ENTITY = 0.4 * _GB, 50_000
_EXAMPLES = 1.2 * _GB  # that the default model's combiners are fitted on, at most
_EDGES_FOR_ALL_EXAMPLES = 20_000
_CONTAINER_LIMITS = ("/sys/fs/cgroup/memory.max", "/sys/fs/cgroup/memory/memory.limit_in_bytes")


def needs(config: Config, kb: KnowledgeBase, tokens: int, reads_text: bool, workers: int = 1) -> dict[str, float]:
    """One worker's peak, in GB, by what it is for."""
    entities, dense = len(kb.entities), config.optimizer not in ("adagrad", "sgd")
    table = entities * config.dim / workers if config.encoder == "ids" else tokens * config.token_dim
    copies = 2 + 3 * dense + 2 * bool(config.averaging)  # with the best so far, Adam's state and gradient, the mean
    ranked = entities * config.dim * (2 if config.decoder == "hake" else 1) / workers
    reached = min(entities, 3 * config.batch * (2 * (config.fanout or entities)) ** config.layers)
    step = config.batch * (8 * config.negatives + 30 * config.dim) + 8 * reached * config.dim * bool(config.layers)
    drawn = min(entities, config.negatives * config.batch / (config.sharing or config.batch))
    per_edge = _AN_EDGE + _AN_EDGE_WITH_LAYERS * bool(config.layers) + _AN_EDGE_WITH_EVIDENCE * config.evidence
    sizes = {
        "graph": _LIBRARIES + entities * _AN_ENTITY + len(kb) * per_edge,
        "weights": 4 * (table * copies + ranked + 20 * config.layers * config.dim**2),
        "step": 4 * (step + 6 * drawn * config.dim),
        "phrases": entities * _A_PHRASE * reads_text,
    }
    if config.encoder == "text":
        sizes["phrases"] += _TUNING + min(entities * _A_TUNED_ENTITY, MOST_KEPT_BYTES)
    sizes["graph"] += config.evidence * _EXAMPLES * min(len(kb) / _EDGES_FOR_ALL_EXAMPLES, 1)
    return {name: size / _GB for name, size in sizes.items()}


def require_memory(config: Config, sizes: dict[str, float]) -> None:
    budgets = [(sizes, config.memory_limit or _installed() / _GB, "memory")]
    if config.device.startswith("cuda") and not config.memory_limit:
        on_device = {name: size for name, size in sizes.items() if name in ("weights", "step")}
        budgets = [({name: sizes[name] for name in sizes.keys() - on_device}, *budgets[0][1:])]
        budgets.append((on_device, torch.cuda.get_device_properties(config.device).total_memory / _GB, "GPU memory"))
    for own, available, kind in budgets:
        if sum(own.values()) > available:
            advice = {
                "graph": "Train on fewer edges"
                + (", or with --model complex" if config.evidence or config.layers else ""),
                "weights": f"Lower dim from {config.dim} with --set, or share an id table among machines with torchrun",
                "step": "Lower batch, negatives or fanout with --set",
                "phrases": "Train with --model complex --set encoder=ids, which reads no text",
            }[max(own, key=own.__getitem__)]
            raise InputError(
                f"Training needs about {sum(own.values()):.1f} GB of {kind}, and may use {available:.1f}. {advice}. "
                "To try anyway, raise memory_limit."
            )


def _installed() -> int:
    limits = [psutil.virtual_memory().total]
    for path in _CONTAINER_LIMITS:
        with suppress(OSError, ValueError):  # no such file, or no limit
            limits.append(int(Path(path).read_text()))
    return min(limits)
