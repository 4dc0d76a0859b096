"""The loss of one batch."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from taxokg.config import Config
from taxokg.embedding.decoders import Decoder
from taxokg.embedding.network import Network, View
from taxokg.embedding.text_inputs import Role
from taxokg.embedding.training.batches import Batch, Part
from taxokg.embedding.training.losses import LOSSES
from taxokg.embedding.training.process import precision


def backward(network: Network, view: View, config: Config, batch: Batch) -> float:
    """Leave the batch's gradients in the network, and return its loss."""
    with precision(config):
        loss = batch_loss(network, view, batch, config)
    loss.backward()
    return loss.item()


def batch_loss(network: Network, view: View, batch: Batch, config: Config) -> Tensor:
    """The mean loss of the batch's questions, with all their names encoded in one pass."""
    entities, relations, groups = [], [], []
    for part in batch.parts:
        entities += [part.edges[:, 0], part.edges[:, 2]]
        relations += [part.edges[:, 1], part.rivals]
        for side in part.negatives.values():
            distinct, index = side.drawn.unique(return_inverse=True)
            entities.append(distinct)
            groups.append(index)
    roles = np.repeat(list(_roles(batch)), [*map(len, entities)]) if config.is_bi_encoder else Role.ANCHOR
    encoded = network.encode(view, torch.cat(entities), torch.cat(relations), batch.veil, roles)
    entity_vectors, relation_vectors = (
        iter(vectors.split([len(numbers) for numbers in lists]))
        for vectors, lists in zip(encoded, (entities, relations), strict=True)
    )
    indexes = iter(groups)
    losses = [_part_loss(network, part, entity_vectors, relation_vectors, indexes, config) for part in batch.parts]
    return torch.stack(losses).sum() / batch.questions


def _roles(batch: Batch) -> Iterator[Role]:
    """Of each part's heads, tails and negatives. A bi-encoder's part is asked in one direction."""
    for part in batch.parts:
        (inverse,) = part.negatives
        yield from (Role.CANDIDATE, Role.ANCHOR) if inverse else (Role.ANCHOR, Role.CANDIDATE)
        yield Role.CANDIDATE


def _part_loss(
    network: Network,
    part: Part,
    entities: Iterator[Tensor],
    relations: Iterator[Tensor],
    indexes: Iterator[Tensor],
    config: Config,
) -> Tensor:
    """The summed loss of one part. It takes its vectors in the order that `batch_loss` listed them."""
    decoder = network.decoder
    heads, tails, links, rivals = next(entities), next(entities), next(relations), next(relations)
    ends, own = (
        (decoder.entities(heads), decoder.entities(tails)),
        torch.arange(len(heads), device=heads.device)[:, None],
    )

    def ask(given: Tensor, vectors: Tensor, inverse: bool) -> Tensor:
        directed, invert = network.directed(vectors, inverse)
        return decoder.query(given, decoder.relations(directed), invert)

    total = heads.new_zeros(())
    for inverse, negatives in part.negatives.items():
        given, answer = ends[::-1] if inverse else ends
        query, log_weights = ask(given, links, inverse), negatives.by_question()
        right = decoder.score(query, answer, own)
        itself = decoder.score(query, given, own) if negatives.use_given else right.detach()  # else it is excluded
        wrong = [itself, decoder.score(query, decoder.entities(next(entities)), next(indexes))]
        if config.negligible:  # the kernels skip a pair whose gradient is zero
            wrong[1].register_hook(partial(functional.hardshrink, lambd=config.negligible / (2 * len(own))))
        if len(rivals):
            wrong.append(decoder.score(ask(given, rivals, inverse), answer, own))
            log_weights = torch.column_stack([log_weights, part.rival_log_weights])
        losses = LOSSES[config.loss](right[:, 0], torch.cat(wrong, 1), log_weights, config)
        total = total + (losses * part.weights).sum()
    if config.penalty:
        penalised = heads, tails, links.reshape(-1, config.dim)  # a row for each of a relation's reciprocals
        sizes = [Penalty.apply(vectors, decoder, config.penalty_power) for vectors in penalised]
        # A question meets only one of a relation's two reciprocal vectors.
        per_question = sizes[0] + sizes[1] + sizes[2] / (2 if config.reciprocal else 1)
        total = total + config.penalty * len(part.negatives) * per_question
    return total


class Penalty(torch.autograd.Function):
    """The sum of size^power. Its gradient is known outright, which spares autograd a root that is not smooth at 0."""

    @staticmethod
    def forward(ctx: Any, vectors: Tensor, decoder: Decoder, power: int) -> Tensor:
        ctx.power, ctx.slopes = power, vectors * decoder.sizes(vectors) if power == 3 else vectors.detach()
        return ctx.slopes.flatten().dot(vectors.flatten())

    @staticmethod
    def backward(ctx: Any, *grads: Tensor) -> tuple[Tensor, None, None]:
        return ctx.slopes * (ctx.power * grads[0]), None, None
