"""The metagraph of a data set, and an entity's most similar entities."""

import os
from pathlib import Path
from typing import NamedTuple

import numpy as np
import polars as pl

from taxokg.errors import InputError
from taxokg.formats.benchmarks import require_writable_names, write_benchmark
from taxokg.formats.loading import Data, load
from taxokg.formats.output import new_folder, require_free
from taxokg.formats.tables.delimited import write_tabbed
from taxokg.formats.text import tidied_name
from taxokg.kb.graph import Dataset
from taxokg.metagraph.affinity import Hypergraph
from taxokg.metagraph.coarsening import cluster, sample_edges, super_entities


class Metagraph(NamedTuple):
    clusters: dict[str, int]  # from entity id to cluster number
    data: Dataset  # its entities are the cluster numbers


class Similar(NamedTuple):
    id: str
    label: str
    affinity: float


def build_metagraph(
    data: Data, output: str | os.PathLike[str] | None = None, *, ratio: float | None = None, seed: int = 0
) -> Metagraph:
    """Cluster by the training edges, sample each split's edges between the clusters, and write both to `output`.

    There are floor(n x ratio) clusters or, without a ratio, as many as leave about half of the training edges.
    """
    if ratio is not None and not 0 < ratio <= 1:
        raise InputError(f"The ratio of clusters to entities must be above 0 and at most 1, not {ratio}.")
    if output is not None:
        require_free(Path(output))
    given = load(data)
    if not len(given.train):
        raise InputError("There are no training edges to cluster by.")
    kb, valid = given.train.locate(given.valid)
    kb, test = kb.locate(given.test)
    clusters = cluster(kb, ratio)
    coarse, rng, parts = super_entities(kb, clusters), np.random.default_rng(seed), []
    for edges in (kb.edges, valid, test):
        sampled = sample_edges(coarse, clusters, edges, rng)
        parts.append(coarse.only(sampled[~coarse.states(sampled)]))  # an edge belongs to its first split alone
        coarse = coarse.with_edges(np.concatenate([coarse.edges, sampled]))
    result = Metagraph(dict(zip(kb.entities.ids, clusters.tolist(), strict=True)), Dataset(*parts))
    if output is not None:
        with new_folder(Path(output)) as folder:
            require_writable_names(kb)
            write_benchmark(result.data, folder)
            write_tabbed(pl.DataFrame({"entity": kb.entities.ids, "cluster": clusters}), folder / "clusters.tsv")
    return result


def similar(data: Data, entity: str, *, top: int = 5) -> list[Similar]:
    """The `top` entities with the highest affinity to `entity` in the training edges, and any that tie with them."""
    kb = load(data).train
    number = kb.find_entity(tidied_name(entity))
    if number is None:
        raise InputError(f"The training edges have no entity {entity!r}. Affinity needs edges: give an id or a label.")
    affinities = Hypergraph.of(kb).affinities(number).astype(np.float32)  # rounded, so that equals tie
    affinities[number] = 0
    order = np.argsort(-affinities, kind="stable")
    lowest = affinities[order[:top]].min(initial=np.inf)
    chosen = order[(affinities[order] >= lowest) & (affinities[order] > 0)]
    return [Similar(kb.entities.ids[n], kb.entities.labels[n], float(affinities[n])) for n in chosen]
