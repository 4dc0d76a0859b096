"""Measure the review loop on one benchmark folder: complete, serve, a cold classify, and update.

python benchmarks/review.py DATA/commonsense [--model FOLDER] [--parts complete serve update]
"""

import argparse
import json
import shutil
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from runner import served, table
from runner import taxokg as command

import taxokg
from taxokg.formats.benchmarks import write_benchmark

Rows = Iterator[tuple[str, str]]
CLIENTS = 8


def complete(model: Path, options: argparse.Namespace, scratch: Path) -> Rows:
    output, seconds, _ = command(["complete", model, "--count", 1000, "--json"], options.threads)
    found = [
        tuple(each[part]["id"] for part in ("head", "relation", "tail"))
        for each in map(json.loads, output.splitlines())
    ]
    data = taxokg.load(options.data)
    held_out = {
        (head, relation or "is_a", tail) for head, relation, tail in data.valid.union(data.test).to_table().rows()
    }
    yield "`complete`, top 1,000", f"{seconds:.1f} s"
    yield "Their mean probability", f"{np.mean([json.loads(line)['probability'] for line in output.splitlines()]):.3f}"
    for top in (100, 1000):
        yield (
            f"Share of the top {top:,} that are held-out edges",
            f"{np.mean([e in held_out for e in found[:top]]):.3f}",
        )


def serve(model: Path, options: argparse.Namespace, scratch: Path) -> Rows:
    test = taxokg.load(options.data).test
    known = [test.entities.ids[number] for number in np.unique(test.taxonomy[:, 0])[:150]]
    terms = {"known": known, "unseen": [f"small old {term}" for term in known]}
    for kind, each in terms.items():
        seconds = [command(["classify", model, each[0]], options.threads)[1] for _ in range(3)]
        yield f"Cold `classify`, {kind} term, median of 3", f"{np.median(seconds):.1f} s"
    every = [*terms["known"], *terms["unseen"]]
    printed = command(["classify", model, "--json", "--", *every], options.threads)[0]
    with served(model) as client:

        def ask(term: str) -> tuple[float, object]:
            started = time.perf_counter()
            reply = client.get("api/classify", params={"term": term}).raise_for_status().json()
            return 1000 * (time.perf_counter() - started), reply

        ask("warm up")
        for kind, each in terms.items():
            median, p95 = np.percentile([ask(term)[0] for term in each], [50, 95])
            yield f"Warm HTTP query, {kind} term: median / 95th percentile", f"{median:.0f} / {p95:.0f} ms"
        with ThreadPoolExecutor(CLIENTS) as pool:
            replies = [reply for _, reply in pool.map(ask, every)]
    pairs = [
        (reply["answers"], json.loads(line)["answers"])
        for reply, line in zip(replies, printed.splitlines(), strict=True)
    ]
    same = sum([a["id"] for a in first] == [a["id"] for a in second] for first, second in pairs)
    gap = max(abs(a["probability"] - b["probability"]) for pair in pairs for a, b in zip(*pair, strict=True))
    yield f"Rankings for {CLIENTS} clients at once that equal the command's", f"{same} of {len(every)}"
    yield "Largest difference in a probability", f"{gap:.0e}"


def update(model: Path, options: argparse.Namespace, scratch: Path) -> Rows:
    """A random tenth of the training edges arrives later. The full model is the one that the other parts use."""
    data = taxokg.load(options.data)
    edges = np.random.default_rng(0).permutation(data.train.edges)
    late, early = np.split(edges, [len(edges) // 10])
    parts = {"early": taxokg.Dataset(data.train.only(early), data.valid), "late": taxokg.Dataset(data.train.only(late))}
    for name, part in parts.items():
        (scratch / name).mkdir()
        write_benchmark(part, scratch / name)

    def figures(folder: Path) -> str:
        report = json.loads(command(["evaluate", folder, options.data, "--json"], options.threads)[0])
        return f"{report['concepts']['map']:.3f} / {report['facts']['mrr']:.3f}"

    updated = scratch / "updated"
    command(["train", scratch / "early", "-o", updated, *options.train.split()], options.threads)
    yield "MAP / MRR, trained on 90%", figures(updated)
    yield "`update` with the last 10%", f"{command(['update', updated, scratch / 'late'], options.threads)[1]:.1f} s"
    yield "MAP / MRR, updated", figures(updated)
    yield "MAP / MRR, trained on all", figures(model)


def main() -> None:
    parts = {part.__name__: part for part in (complete, serve, update)}
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="a benchmark folder with a taxonomy and facts")
    parser.add_argument("--model", type=Path, help="a model of it, instead of training one")
    parser.add_argument("--parts", nargs="+", choices=parts, default=list(parts), help="what to measure")
    parser.add_argument("--train", default="", help="options for `taxokg train`")
    parser.add_argument("--threads", type=int, default=2, help="threads a command")
    options, rows = parser.parse_args(), []
    with tempfile.TemporaryDirectory() as scratch:
        model = Path(scratch, "model")
        if options.model:
            shutil.copytree(options.model, model, ignore=shutil.ignore_patterns("decisions.*"))
        else:
            seconds = command(["train", options.data, "-o", model, *options.train.split()], options.threads)[1]
            rows.append(("`train` on all", f"{seconds:.0f} s"))
        for name in options.parts:
            rows += parts[name](model, options, Path(scratch))
    table(options.data.name, ["Measure", "Result"], rows)


if __name__ == "__main__":
    main()
