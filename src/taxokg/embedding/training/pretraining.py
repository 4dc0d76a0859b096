"""Stages on metagraphs, coarsest first. The network stays the same: only its view of the graph changes."""

import logging
import math

import numpy as np

from taxokg.embedding.inputs import IdInputs
from taxokg.embedding.network import Network, View
from taxokg.embedding.training.trainer import Stage
from taxokg.kb.graph import KnowledgeBase
from taxokg.metagraph.coarsening import cluster, sample_edges, super_entities

log = logging.getLogger("taxokg")

_OWN_SETTINGS = ("batch", "learning_rate", "margin", "temperature", "penalty")
_PAPER_EPOCHS, _PAPER_SHARE = 200, 200 / 500
_OPEN_ENDED_EPOCHS = 20


def pretraining_stages(network: Network, kb: KnowledgeBase) -> list[Stage]:
    views = _metagraphs(network, kb)[::-1]
    stages, time_left = [], 1.0
    for view in views:
        share = network.config.pretrain_share * len(view.kb) / sum(len(each.kb) for each in views)
        stages.append(_stage(network, view, share / time_left))
        time_left -= share
    return stages


def _metagraphs(network: Network, kb: KnowledgeBase) -> list[View]:
    """A super-entity's bag holds the rows of all its members: their tokens, or their ids."""
    config, views = network.config, [network.view(kb)]
    rng = np.random.default_rng(config.seed)
    for _ in range(config.metagraph_levels):
        fine = views[-1]
        clusters = cluster(fine.kb, config.metagraph_ratio)
        coarse = super_entities(fine.kb, clusters)
        coarse = coarse.with_edges(sample_edges(coarse, clusters, fine.kb.edges, rng))
        if not len(coarse) or len(coarse.entities) == len(fine.kb.entities):
            log.warning("There is no smaller graph to pre-train on%s.", " beyond that" if views[1:] else "")
            break
        log.info("Metagraph: %d super-entities and %d edges.", len(coarse.entities), len(coarse))
        views.append(network.view_of(coarse, fine.entities.pooled(clusters), fine.relations)._replace(names=fine.names))
    return views[1:]


def _stage(network: Network, view: View, time_share: float) -> Stage:
    config = network.config
    own = {key: value for key in _OWN_SETTINGS if (value := getattr(config, f"pretrain_{key}")) is not None}
    unstated = _PAPER_EPOCHS if config.time_limit else _OPEN_ENDED_EPOCHS
    epochs = config.pretrain_epochs or (math.ceil(config.epochs * _PAPER_SHARE) if config.epochs else unstated)

    def project() -> None:
        """Tokens are shared already. Entities that the metagraph omits keep their random start."""
        if isinstance(network.inputs, IdInputs):
            network.inputs.spread(view.entities.take(np.flatnonzero(view.kb.degrees)))

    settings = config.model_copy(update=own)
    return Stage("Pre-training", view, settings, lambda per_epoch, _: epochs * per_epoch, time_share, finish=project)
