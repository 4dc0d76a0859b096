"""The workers that train one model together, on torch.distributed. A lone process is a group of one."""

from __future__ import annotations

import os
import tempfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, distributed, nn

from taxokg.arrays import Floats, Ints
from taxokg.config import Config
from taxokg.embedding.encoders import EmbeddingTable, IdEncoder
from taxokg.embedding.network import Network, View, rows
from taxokg.embedding.scoring import relation_directions
from taxokg.scorer import Scorer

SHARDED = "entity_table.weight"  # the end of the name of the weights that workers share out
_VALUES_A_MESSAGE = 2**24


@dataclass(frozen=True)
class ProcessGroup:
    """Row i of a sharded table lives with worker i % size. All workers must make the same calls in the same order."""

    rank: int = 0
    size: int = 1
    device: str = "cpu"  # where messages lie
    scratch: Path | None = None  # where the first worker puts a whole table, so that it needs no memory for it

    def share(self, rows: Any) -> Any:
        return rows[self.rank :: self.size]

    def maximum(self, value: float) -> float:
        """The largest of the workers' values, so that all decide alike."""
        return value if self.size == 1 else float(self._reduced(np.array([value], float), distributed.ReduceOp.MAX)[0])

    def total(self, values: np.ndarray) -> np.ndarray:
        return values if self.size == 1 else self._reduced(values, distributed.ReduceOp.SUM)

    def _reduced(self, values: np.ndarray, how: Any) -> np.ndarray:
        message = torch.tensor(values, device=self.device)
        distributed.all_reduce(message, how)
        return message.cpu().numpy()

    def average_gradients(self, replicated: Iterable[Tensor]) -> None:
        if self.size == 1:
            return
        weights = list(replicated)
        flat = torch.cat([(torch.zeros_like(w) if w.grad is None else w.grad.to_dense()).flatten() for w in weights])
        distributed.all_reduce(flat)
        for own, grad in zip(weights, flat.div_(self.size).split([w.numel() for w in weights]), strict=True):
            own.grad = grad.view_as(own)

    def fetch(self, rows: Tensor, look_up: Any) -> Tensor:
        """Rows of a sharded table. `look_up` gives those of this worker's shard, and gets their mean gradients."""
        distinct, places = rows.unique(return_inverse=True)
        owners, order = (distinct % self.size).sort(stable=True)
        wanted = owners.bincount(minlength=self.size)
        asked = _exchanged(wanted, [1] * self.size, [1] * self.size).tolist()
        own = look_up(_exchanged(distinct[order] // self.size, wanted.tolist(), asked))
        return _Exchange.apply(own, asked, wanted.tolist()).index_select(0, order.argsort()[places])

    def gathered(self, shard: Tensor) -> Tensor:
        """For the first worker, the whole table, backed by a file. The others keep their shard."""
        if self.size == 1:
            return shard
        rows, step = int(self.total(np.array([len(shard)]))[0]), max(_VALUES_A_MESSAGE // shard[0].numel(), 1)
        if self.rank:
            for block in shard.detach().split(step):
                distributed.send(block.to(self.device).contiguous(), 0)
            return shard
        with tempfile.TemporaryFile(dir=self.scratch) as file:
            if hasattr(os, "posix_fallocate"):  # else a full disk would kill the process at a write to the mapping
                os.posix_fallocate(file.fileno(), 0, 4 * rows * shard[0].numel())
            whole = torch.from_numpy(np.memmap(file, np.float32, "r+", shape=(rows, *shard.shape[1:])))
        whole[:: self.size] = shard.detach()
        for worker in range(1, self.size):
            for block in whole[worker :: self.size].split(step):
                message = torch.empty(block.shape, device=self.device)
                distributed.recv(message, worker)
                block.copy_(message)
        return whole


SINGLE_PROCESS = ProcessGroup()


@contextmanager
def joined(device: str, output: Path | None) -> Iterator[ProcessGroup]:
    """The group that torchrun has started this process in. Whole tables are put aside near `output`."""
    folders = (output.resolve(), *output.resolve().parents) if output else ()
    scratch = next((folder for folder in folders if folder.is_dir()), None)
    if device == "cuda":
        device = f"cuda:{os.environ['LOCAL_RANK']}"
        torch.cuda.set_device(device)
    distributed.init_process_group("nccl" if device.startswith("cuda") else "gloo")
    try:
        yield ProcessGroup(distributed.get_rank(), distributed.get_world_size(), device, scratch)
    finally:
        distributed.destroy_process_group()


class ShardedTable(EmbeddingTable):
    """An id table of which each worker holds its share of the rows."""

    def __init__(self, workers: ProcessGroup, rows: int, width: int, config: Config) -> None:
        self.workers = workers
        super().__init__(rows, width, config)

    def first_values(self, rows: int, width: int, config: Config, generator: torch.Generator | None = None) -> Tensor:
        generator = torch.Generator().manual_seed(hash((config.seed, self.workers.rank)))
        return super().first_values(len(self.workers.share(range(rows))), width, config, generator)

    def take(self, rows: Tensor) -> Tensor:
        return self.workers.fetch(rows, super().take)

    def copy_rows(self, sources: Ints, rows: Ints) -> None:
        own = rows % self.workers.size == self.workers.rank
        super().copy_rows(sources[own], rows[own] // self.workers.size)


def unshard(network: Network) -> None:
    """Give the first worker the whole id table, as an ordinary one."""
    if isinstance(network.inputs, IdEncoder) and isinstance(sharded := network.inputs.entity_table, ShardedTable):
        whole = network.inputs.entity_table = EmbeddingTable(0, 1, network.config)
        whole.weight, whole.uses = nn.Parameter(sharded.workers.gathered(sharded.weight.detach())), sharded.uses


class ShardedScorer(Scorer):
    """Each worker scores the candidates whose rows it holds. All the workers must be asked the same queries."""

    @torch.no_grad()
    def __init__(self, network: Network, view: View, workers: ProcessGroup) -> None:
        self.network, self.view, self.workers, count = network.eval(), view, workers, len(view.kb.entities)
        own = np.resize(workers.share(np.arange(count)), -(-count // workers.size))  # as many as any other worker's
        self.entities = network.encode_all(view, own, network.decoder.entities)
        self.directions = relation_directions(network, view)

    @torch.no_grad()
    def _scores(self, anchors: Ints, relations: Ints, inverse: bool, candidates: Ints) -> Floats:
        decoder, (vectors, invert) = self.network.decoder, self.directions[inverse]
        encoded = self.network.encode_all(self.view, anchors, decoder.entities)
        query = decoder.query(encoded, rows(vectors, relations), invert)
        places, owners = np.divmod(candidates, self.workers.size)
        is_own = owners == self.workers.rank
        scores, columns = np.zeros((len(anchors), candidates.shape[1]), np.float32), np.flatnonzero(is_own.any(0))
        if len(columns):
            own = decoder.score(query, self.entities, self.network.placed(places[:, columns])).cpu().numpy()
            scores[:, columns] = own * is_own[:, columns]
        return self.workers.total(scores)


def _exchanged(values: Tensor, sent: list[int], received: list[int]) -> Tensor:
    out = values.new_empty(sum(received), *values.shape[1:])
    distributed.all_to_all_single(out, values.contiguous(), received, sent)
    return out


class _Exchange(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, values: Tensor, sent: list[int], received: list[int]) -> Tensor:
        ctx.way_back = received, sent
        return _exchanged(values, sent, received)

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        return _exchanged(grads[0], *ctx.way_back).div_(distributed.get_world_size()), None, None
