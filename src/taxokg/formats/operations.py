"""What can be done from data to data: inspect it, split it, and align two sources."""

import logging
import os
from pathlib import Path
from typing import Any

from taxokg.errors import InputError
from taxokg.formats.benchmark import write_benchmark
from taxokg.formats.loading import Data, load
from taxokg.formats.output import new_folder
from taxokg.kb.alignment import aligned
from taxokg.kb.base import Dataset
from taxokg.kb.splits import split_edges
from taxokg.kb.statistics import statistics

log = logging.getLogger("taxokg")

Output = str | os.PathLike[str] | None


def inspect(data: Data) -> dict[str, Any]:
    """Counts, the shares of unseen names, frequency histograms, and the overlap between splits."""
    return statistics(load(data))


def split(
    data: Data,
    output: Output = None,
    *,
    kind: str = "paper",
    valid: float | None = None,
    test: float | None = None,
    seed: int = 0,
) -> Dataset:
    """Split all the edges of `data` anew and, if `output` is given, write them there as a benchmark folder.

    `kind` is "paper", "unseen-entity" or "transductive". `valid` and `test` replace its usual shares.
    """
    parts = split_edges(load(data).whole(), kind, valid, test, seed)
    if output is not None:
        with new_folder(Path(output)) as folder:
            write_benchmark(parts, folder)
    return parts


def align(
    taxonomy: Data,
    facts: Data,
    output: Output = None,
    *,
    min_concept: int = 3,
    min_entity: int = 2,
    min_relation: int = 1,
    sample: float = 1.0,
    seed: int = 0,
) -> Dataset:
    """Join a taxonomy and open triples by string match, drop rare names, and split the result as the paper does."""
    pairs, triples = load(taxonomy).whole(), load(facts, find_is_a=False).whole()
    if not len(pairs.taxonomy):
        raise InputError("The taxonomy has no is-a edges. Give rows of child and parent, or triples with is_a.")
    if strays := len(pairs.facts) + len(triples.taxonomy):
        log.warning("Left out %d edge(s): facts in the taxonomy's files, or a taxonomy in the facts' files.", strays)
    return split(aligned(pairs, triples, min_concept, min_entity, min_relation, sample, seed), output, seed=seed)
