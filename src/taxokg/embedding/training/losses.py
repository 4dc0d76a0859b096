"""The loss of a batch, and the loss functions: one value a query, from the scores of its answer and its negatives."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional
from torch.nn.functional import softplus

from taxokg.config import Config
from taxokg.embedding.decoders import Decoder
from taxokg.embedding.network import Network, View
from taxokg.embedding.training.batches import BatchPart, TrainingBatch
from taxokg.embedding.tuned_text import Role
from taxokg.kernels.jit import has_bfloat16
from taxokg.kernels.negatives import EXCLUDED


def backward(network: Network, view: View, config: Config, batch: TrainingBatch) -> float:
    """Leave the batch's gradients in the network, and return its loss."""
    with torch.autocast("cpu", torch.bfloat16, enabled=config.bfloat16 and config.device == "cpu" and has_bfloat16()):
        loss = batch_loss(network, view, batch, config)
    loss.backward()
    return loss.item()


def batch_loss(network: Network, view: View, batch: TrainingBatch, config: Config) -> Tensor:
    """The mean loss of the batch's queries, with all their names encoded in one pass."""
    entities, relations, groups = [], [], []
    for part in batch.parts:
        entities += [part.edges[:, 0], part.edges[:, 2]]
        relations += [part.edges[:, 1], part.negative_relations]
        for side in part.negatives.values():
            distinct, index = side.drawn.unique(return_inverse=True)
            entities.append(distinct)
            groups.append(index)
    roles = np.repeat(list(_roles(batch)), [*map(len, entities)]) if config.is_bi_encoder else Role.ANCHOR
    encoded = network.encode(view, torch.cat(entities), torch.cat(relations), batch.mask, roles)
    entity_vectors, relation_vectors = (
        iter(vectors.split([len(numbers) for numbers in lists]))
        for vectors, lists in zip(encoded, (entities, relations), strict=True)
    )
    indexes = iter(groups)
    losses = [_part_loss(network, part, entity_vectors, relation_vectors, indexes, config) for part in batch.parts]
    return torch.stack(losses).sum() / batch.queries


def _roles(batch: TrainingBatch) -> Iterator[Role]:
    """Of each part's heads, tails and negatives. A bi-encoder's part is asked in one direction."""
    for part in batch.parts:
        (inverse,) = part.negatives
        yield from (Role.CANDIDATE, Role.ANCHOR) if inverse else (Role.ANCHOR, Role.CANDIDATE)
        yield Role.CANDIDATE


def _part_loss(
    network: Network,
    part: BatchPart,
    entities: Iterator[Tensor],
    relations: Iterator[Tensor],
    indexes: Iterator[Tensor],
    config: Config,
) -> Tensor:
    """The summed loss of one part. It takes its vectors in the order that `batch_loss` listed them."""
    decoder = network.decoder
    heads, tails, true_relations, negative_relations = next(entities), next(entities), next(relations), next(relations)
    ends, own = (
        (decoder.entities(heads), decoder.entities(tails)),
        torch.arange(len(heads), device=heads.device)[:, None],
    )

    def ask(anchors: Tensor, vectors: Tensor, inverse: bool) -> Tensor:
        directed, invert = network.directed(vectors, inverse)
        return decoder.query(anchors, decoder.relations(directed), invert)

    total = heads.new_zeros(())
    for inverse, negatives in part.negatives.items():
        anchors, answer = ends[::-1] if inverse else ends
        query, log_weights = ask(anchors, true_relations, inverse), negatives.by_query()
        positive = decoder.score(query, answer, own)
        itself = (
            decoder.score(query, anchors, own) if negatives.with_anchor else positive.detach()
        )  # else it is excluded
        negative = [itself, decoder.score(query, decoder.entities(next(entities)), next(indexes))]
        if config.negligible:  # the kernels skip a pair whose gradient is zero
            negative[1].register_hook(partial(functional.hardshrink, lambd=config.negligible / (2 * len(own))))
        if len(negative_relations):
            negative.append(decoder.score(ask(anchors, negative_relations, inverse), answer, own))
            log_weights = torch.column_stack([log_weights, part.relation_log_weights])
        losses = LOSSES[config.loss](positive[:, 0], torch.cat(negative, 1), log_weights, config)
        total = total + (losses * part.weights).sum()
    if config.penalty:
        penalised = heads, tails, true_relations.reshape(-1, config.dim)  # a row for each of a relation's reciprocals
        sizes = [Penalty.apply(vectors, decoder, config.penalty_power) for vectors in penalised]
        # A query meets only one of a relation's two reciprocal vectors.
        per_query = sizes[0] + sizes[1] + sizes[2] / (2 if config.reciprocal else 1)
        total = total + config.penalty * len(part.negatives) * per_query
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


def softmax_loss(positive: Tensor, negative: Tensor, log_weights: Tensor, config: Config) -> Tensor:
    """Cross-entropy against all negatives, their sum estimated from the sample by importance weights."""
    return -torch.cat([positive[:, None], negative + log_weights], 1).log_softmax(1)[:, 0]


def self_adversarial_loss(positive: Tensor, negative: Tensor, log_weights: Tensor, config: Config) -> Tensor:
    """Equations 11 and 12."""
    negative = _without_excluded(negative, log_weights)
    chances = _without_excluded(config.temperature * negative.detach(), log_weights).softmax(1)
    return softplus(-config.margin - positive) + (chances * softplus(config.margin + negative)).sum(1)


def margin_loss(positive: Tensor, negative: Tensor, log_weights: Tensor, config: Config) -> Tensor:
    return _mean_of_included((config.margin + negative - positive[:, None]).relu(), log_weights)


def softplus_loss(positive: Tensor, negative: Tensor, log_weights: Tensor, config: Config) -> Tensor:
    return softplus(-positive) + _mean_of_included(softplus(negative), log_weights)


def _without_excluded(values: Tensor, log_weights: Tensor) -> Tensor:
    return values.masked_fill(log_weights <= EXCLUDED, EXCLUDED)


def _mean_of_included(values: Tensor, log_weights: Tensor) -> Tensor:
    included = log_weights > EXCLUDED
    return (values * included).sum(1) / included.sum(1).clamp(min=1)


LOSSES = {
    "softmax": softmax_loss,
    "self-adversarial": self_adversarial_loss,
    "margin": margin_loss,
    "softplus": softplus_loss,
}
