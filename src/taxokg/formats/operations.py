"""What can be done from data to data: inspect it, convert it, and split it."""

import logging
import os
from pathlib import Path
from typing import Any, Unpack

from taxokg.errors import InputError
from taxokg.formats.benchmarks import write_benchmark
from taxokg.formats.loading import Data, load
from taxokg.formats.output import new_folder
from taxokg.formats.reading import Reading
from taxokg.formats.writing import require_writable, write
from taxokg.kb.graph import Dataset, KnowledgeBase
from taxokg.kb.splits import split_edges
from taxokg.kb.statistics import statistics

log = logging.getLogger("taxokg")

Output = str | os.PathLike[str] | None


def inspect(data: Data, **reading: Unpack[Reading]) -> dict[str, Any]:
    """Counts, the taxonomy's health, the shares of unseen names, histograms, and the overlap between splits."""
    return statistics(load(data, **reading))


def convert(
    data: Data, output: str | os.PathLike[str], *, terms: Output = None, **reading: Unpack[Reading]
) -> KnowledgeBase:
    """Write all of `data` as one file, in the format that its ending names. `terms` is a second table, of text."""
    targets = [Path(path) for path in (output, terms) if path is not None]
    require_writable(targets[0])
    sources = [
        Path(own) for own in (data if isinstance(data, list | tuple) else [data]) if isinstance(own, str | os.PathLike)
    ]
    taken = {source.resolve() for source in sources}
    for target in targets:
        if target.resolve() in taken:
            raise InputError(f"{target}: is also an input or the other output, and would be lost. Choose another path.")
        taken.add(target.resolve())
    parts = load(data, **reading)
    if len(parts.valid) or len(parts.test):
        log.info("%s: takes the validation and test edges too.", output)
    kb = parts.whole()
    write(kb, output, terms)
    return kb


def split(
    data: Data,
    output: Output = None,
    *,
    kind: str = "paper",
    valid: float | None = None,
    test: float | None = None,
    seed: int = 0,
    **reading: Unpack[Reading],
) -> Dataset:
    """Split all the edges of `data` anew and, if `output` is given, write them there as a benchmark folder.

    `kind` is "paper", "unseen-entity" or "transductive". `valid` and `test` replace its usual shares.
    """
    parts = split_edges(load(data, **reading).whole(), kind, valid, test, seed)
    if output is not None:
        with new_folder(Path(output)) as folder:
            write_benchmark(parts, folder)
    return parts
