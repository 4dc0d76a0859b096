"""The gradients of a bare id table from one kernel, with no tensor in between. `losses.backward` is its plain form.

The kernel knows no decoder. It reads a decoder's query off its PyTorch code, as a form on pairs of values.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from taxokg.arrays import Floats, Ints
from taxokg.config import Config
from taxokg.embedding.decoders import Decoder
from taxokg.embedding.encoders import IdEncoder
from taxokg.embedding.network import Network, View
from taxokg.embedding.training.batches import BatchPart, TrainingBatch
from taxokg.embedding.training.distributed import ShardedTable
from taxokg.embedding.training.losses import Penalty
from taxokg.kernels.fused_step import FusedStep, fused_step

_FEWEST_SHARING = 16


def fused(network: Network, view: View, config: Config) -> Callable[[TrainingBatch], float] | None:
    """What `losses.backward` does, if the kernel can do it for this network."""
    tables = network.inputs
    if not isinstance(tables, IdEncoder) or config.layers or network.phrases is not None or config.device != "cpu":
        return None
    is_plain = config.loss == "softmax" and not (
        config.relation_negative or config.alternate or config.decoder == "cosine"
    )
    if not (is_plain and tables.entity_table.sparse) or 0 < config.sharing < _FEWEST_SHARING:
        return None
    tails, heads = (_forms(network.decoder, inverse and not config.reciprocal) for inverse in (False, True))
    if tails is None or heads is None:
        return None
    paired = bool(network.decoder.sizes(torch.tensor([[3.0, 4.0]]))[0, 0] == 5)
    return partial(_backward, tables, network.decoder, view, config, np.stack([tails, heads]), paired)


@torch.no_grad()
def _forms(decoder: Decoder, inverse: bool) -> Floats | None:
    """The query and its two derivatives as forms, or None if a pair of its values needs more than the same pairs."""
    entity, relation = torch.linspace(-1, 2, 16).sin().view(2, 1, 8)
    if decoder.entities(entity) is not entity or decoder.relations(relation).shape != relation.shape:
        return None
    corners = torch.tensor([[1.0, 0, 1], [0, 1, 1], [0, 0, 1]])
    values = decoder.query(corners[:, :2].repeat_interleave(3, 0), corners[:, :2].repeat(3, 1), inverse)
    form = corners.inverse() @ values.T.reshape(2, 3, 3) @ corners.inverse().T
    first, second = (torch.cat([vector.view(2, 4), torch.ones(1, 4)]) for vector in (entity, relation))
    expected = torch.einsum("abc,bk,ck->ak", form, first, second).reshape(1, 8)
    if form[:, 2, 2].any() or not torch.allclose(decoder.query(entity, relation, inverse), expected, atol=1e-5):
        return None
    whole = torch.cat([form, torch.zeros(1, 3, 3)])
    return torch.stack([form, whole.permute(1, 0, 2)[:2], whole.permute(2, 0, 1)[:2]]).numpy()


def _backward(
    tables: IdEncoder, decoder: Decoder, view: View, config: Config, forms: Floats, paired: bool, batch: TrainingBatch
) -> float:
    table, pieces = tables.entity_table, [_pieces(part) for part in batch.parts]
    rows = table.usable(view.entity_rows.index_select(0, torch.cat([entities for _, entities in pieces])))
    is_sharded = isinstance(table, ShardedTable)
    # A whole table is read in place. The rows of a sharded one have to be fetched.
    vectors, places = (table.take(rows), torch.arange(len(rows))) if is_sharded else (table.weight, rows)
    grads, sizes, loss = torch.empty(len(rows), config.dim), [len(entities) for _, entities in pieces], 0.0
    for part, (piece, _), own, own_grads in zip(
        batch.parts, pieces, places.split(sizes), grads.split(sizes), strict=True
    ):
        relation_rows = tables.relation_table.usable(view.relation_rows.take(part.edges[:, 1])).numpy()
        distinct, relation_of_edge, counts = np.unique(relation_rows, return_inverse=True, return_counts=True)
        learned = tables.relation_table.take(torch.from_numpy(distinct))
        relations = decoder.relations(learned.view(len(distinct), -1, config.dim)).expand(-1, 2, -1)
        step = FusedStep(
            vectors.detach().numpy(),
            own.numpy(),
            piece,
            (part.negatives[False].arrays(), part.negatives[True].arrays()),
            relations.detach().reshape(-1, config.dim).contiguous().numpy(),
            relation_of_edge,
            forms,
            part.weights.numpy() / batch.queries,
            config.negligible / (2 * len(part.edges)),
            2 * config.penalty / batch.queries,
            config.penalty_power,
            paired,
        )
        own_loss, relation_grads = fused_step(decoder.measure, step, own_grads.numpy())
        outputs, slopes = [relations], [torch.from_numpy(relation_grads).view(relations.shape)]
        if config.penalty:
            outputs.append(_relation_penalty(decoder, learned, counts, config))
            slopes.append(torch.tensor(step.penalty))
            loss += step.penalty * outputs[1].item()
        torch.autograd.backward(outputs, slopes)
        loss += own_loss
    if is_sharded:
        vectors.backward(grads)
    else:
        table.weight.grad = torch.sparse_coo_tensor(rows[None], grads, vectors.shape, check_invariants=False)
    return loss


def _pieces(part: BatchPart) -> tuple[int, Tensor]:
    """How many edges share a piece, and the entities that `FusedStep.rows` has the rows of."""
    edges, drawn = len(part.edges), [side.drawn for side in part.negatives.values()]
    groups = max(map(len, drawn))
    piece = -(-edges // (groups if groups > 1 else torch.get_num_threads()))
    negatives = (own.expand(-(-edges // piece), -1).flatten() for own in drawn)
    return piece, torch.cat([part.edges[:, 0], part.edges[:, 2], *negatives])


def _relation_penalty(decoder: Decoder, vectors: Tensor, counts: Ints, config: Config) -> Tensor:
    """Scaling a vector by a root of its count counts its size that often."""
    shares = counts / (2 if config.reciprocal else 1)
    scaled = vectors * torch.from_numpy(shares[:, None] ** (1 / config.penalty_power)).float()
    return Penalty.apply(scaled.view(-1, config.dim), decoder, config.penalty_power)
