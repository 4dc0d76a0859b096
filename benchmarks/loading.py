"""Time and peak memory of loading a large table of triples: python benchmarks/loading.py [--triples N]."""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import polars as pl

# A process of its own, so that making the file adds nothing to the peak. Linux counts the peak in KiB.
LOAD = """
import json, resource, sys, time
started = time.perf_counter()
import taxokg
kb = taxokg.load(sys.argv[1]).train
used = resource.getrusage(resource.RUSAGE_SELF)
print(json.dumps({
    "edges": len(kb),
    "entities": len(kb.entities),
    "seconds": round(time.perf_counter() - started, 1),
    "cpu_seconds": round(used.ru_utime + used.ru_stime, 1),
    "peak_gb": round(used.ru_maxrss * 1024 / 1e9, 2),
}))
"""
ROWS_AT_ONCE = 100_000


def write_triples(path: Path, triples: int) -> None:
    """Random triples among a fifth as many entities, with accents, and 1,000 relations, of which one is is-a."""
    rng = np.random.default_rng(0)
    head, tail = (pl.format("entité numéro {}", end).alias(end) for end in ("head", "tail"))
    relation = pl.when(pl.col("relation") > 0).then(pl.format("relation {}", "relation")).otherwise(pl.lit("is_a"))
    with path.open("wb") as file:
        for start in range(0, triples, ROWS_AT_ONCE):
            numbers = rng.integers([triples // 5, 1000, triples // 5], size=(min(ROWS_AT_ONCE, triples - start), 3))
            table = pl.DataFrame(numbers, ["head", "relation", "tail"], orient="row")
            table.select(head, relation.alias("relation"), tail).write_csv(file, separator="\t", include_header=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--triples", type=int, default=5_000_000)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "triples.tsv"
        write_triples(path, parser.parse_args().triples)
        figures = json.loads(subprocess.check_output([sys.executable, "-c", LOAD, path]))
        print(json.dumps({"file_mb": round(path.stat().st_size / 1e6), **figures}))


if __name__ == "__main__":
    main()
