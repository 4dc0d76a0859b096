"""The gradients of a bare id table from one kernel, with no tensor in between. `objective` is its plain form.

The kernel knows no decoder. It reads a decoder's query off its PyTorch code, as a form on pairs of values.
"""

from collections.abc import Callable
from functools import partial

import numpy as np
import torch
from torch import Tensor

from taxokg.kb.names import Floats, Ints
from taxokg.kernels.jit import in_parallel
from taxokg.models.config import Config
from taxokg.models.decoders import Decoder
from taxokg.models.network import Network, View
from taxokg.training.batches import Batch, Part
from taxokg.training.fused_loop import Step, step_loop
from taxokg.training.objective import Penalty

_FEWEST_SHARING = 16


def fused(network: Network, view: View, config: Config) -> Callable[[Batch], float] | None:
    """What `objective.backward` does, if the kernel can do it for this network."""
    is_table = config.encoder == "ids" and not config.layers and network.phrases is None and config.device == "cpu"
    is_plain = config.loss == "softmax" and not (config.relation_negative or config.alternate)
    if not (is_table and is_plain and network.inputs.tables[0].sparse) or 0 < config.sharing < _FEWEST_SHARING:
        return None
    forms = [_forms(network.decoder, inverse and not config.reciprocal) for inverse in (False, True)]
    if forms[0] is None or forms[1] is None:
        return None
    paired = bool(network.decoder.sizes(torch.tensor([[3.0, 4.0]]))[0, 0] == 5)
    return partial(_backward, network, view.entities.firsts, view.relations.firsts, config, np.stack(forms), paired)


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
    network: Network, entity_rows: Ints, relation_rows: Ints, config: Config, forms: Floats, paired: bool, batch: Batch
) -> float:
    entity_table, relation_table = network.inputs.tables
    pieces = [_pieces(part) for part in batch.parts]
    rows = entity_table.usable(entity_rows[np.concatenate([entities for _, entities in pieces])])
    grads, loss, start = np.empty((len(rows), config.dim), np.float32), 0.0, 0
    loop, table = step_loop(network.decoder.measure), entity_table.weight.detach().numpy()
    for part, (piece, entities) in zip(batch.parts, pieces, strict=True):
        own, start = slice(start, start + len(entities)), start + len(entities)
        distinct, link_of_edge, counts = np.unique(
            relation_table.usable(relation_rows[part.edges[:, 1]]).numpy(), return_inverse=True, return_counts=True
        )
        vectors = relation_table.take(torch.from_numpy(distinct))
        links = network.decoder.relations(vectors.view(len(distinct), -1, config.dim)).expand(-1, 2, -1)
        step = Step(
            table,
            rows[own].numpy(),
            piece,
            (part.negatives[False], part.negatives[True]),
            links.detach().reshape(-1, config.dim).contiguous().numpy(),
            link_of_edge,
            forms,
            part.weights / batch.questions,
            config.negligible / (2 * len(part.edges)),
            2 * config.penalty / batch.questions,
            config.penalty_power,
            paired,
        )

        def run(first: int, last: int, step: Step = step, own: slice = own) -> tuple[float, Floats]:
            link_grads = np.empty_like(step.links)
            return loop(step, first, last, grads[own], link_grads), link_grads

        work = len(part.edges) * config.negatives * config.dim
        losses, link_grads = zip(*in_parallel(run, -(-len(part.edges) // piece), work), strict=True)
        outputs, slopes = [links], [torch.from_numpy(sum(link_grads[1:], link_grads[0])).view(links.shape)]
        if config.penalty:
            outputs.append(step.penalty * _relation_penalty(network.decoder, vectors, counts, config))
            slopes.append(torch.ones(()))
            loss += outputs[1].item()
        torch.autograd.backward(outputs, slopes)
        loss += sum(losses)
    entity_table.weight.grad = torch.sparse_coo_tensor(
        rows[None], torch.from_numpy(grads), table.shape, check_invariants=False
    )
    return loss


def _pieces(part: Part) -> tuple[int, Ints]:
    """How many edges share a piece, and the entities that `Step.rows` has the rows of."""
    edges, drawn = len(part.edges), [side.drawn for side in part.negatives.values()]
    groups = max(map(len, drawn))
    piece = -(-edges // (groups if groups > 1 else torch.get_num_threads()))
    negatives = (np.broadcast_to(own, (-(-edges // piece), own.shape[1])).ravel() for own in drawn)
    return piece, np.concatenate([part.edges[:, 0], part.edges[:, 2], *negatives])


def _relation_penalty(decoder: Decoder, vectors: Tensor, counts: Ints, config: Config) -> Tensor:
    """Scaling a vector by a root of its count counts its size that often."""
    shares = counts / (2 if config.reciprocal else 1)
    scaled = vectors * torch.from_numpy(shares[:, None] ** (1 / config.penalty_power)).float()
    return Penalty.apply(scaled.view(-1, config.dim), decoder, config.penalty_power)
