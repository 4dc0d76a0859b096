"""Time and memory on generated knowledge bases, with ten facts an entity. Each job has a process of its own."""

import argparse
import json
import shutil
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
from runner import figure, measured, remembered, seconds_of, table
from speed import SHARED

import taxokg
from taxokg.embedding.training.memory import needs

JOBS = {
    "DistMult, one epoch": SHARED | {"model": "distmult", "encoder": "ids", "dim": 200, "epochs": 1},
    "HakeGCN, 120 s": {"model": "hakegcn", "encoder": "ids", "fanout": 8, "optimizer": "adagrad", "learning_rate": 0.1}
    | {"layer_rate": 0.1, "averaging": 0, "time_limit": 120, "epochs": 3},
    "Default model, 300 s": {"time_limit": 300, "epochs": 5},
}


def training(data: str, output: str, job: str) -> dict:
    ticks = []

    def tick(stage: str, *_: object) -> None:
        ticks.extend([time.perf_counter()] * (stage == "Training"))

    model = taxokg.train(data, output, on_progress=tick, **JOBS[job])
    estimate = sum(needs(model.config, model.kb, 0, False).values())
    step = float(np.median(np.diff(ticks)))
    return {"step": step, "rate": model.config.batch / step, "validation": model.validation, "estimate": estimate}


def answering(output: str) -> dict:
    started, model = time.perf_counter(), taxokg.Model.load(output)
    names = model.kb.entities.take(np.random.default_rng(0).integers(len(model.kb.entities), size=21)).ids
    model.classify([names[0], "unseen"])
    model.predict((names[0], "r0", "?"))
    ready = time.perf_counter() - started
    works = (
        [partial(model.classify, name) for name in names[1:]],
        [partial(model.predict, (name, "r0", "?")) for name in names[1:]],
        [partial(model.classify, f"new {name}") for name in names[1:6]],
    )
    return {"ready": ready, "queries": [float(np.median([seconds_of(work) for work in own])) for own in works]}


def in_process(*words: object) -> dict:
    output, seconds, megabytes = measured([sys.executable, *words], 2)
    return {"seconds": seconds, "gigabytes": megabytes / 1024} | json.loads(output or "{}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--facts", type=int, nargs="+", default=[10**5, 10**6, 10**7])
    parser.add_argument("--results", type=Path, default=Path("runs"), help="where data and finished jobs are kept")
    options, rows, answers = parser.parse_args(), [], []
    options.results.mkdir(parents=True, exist_ok=True)
    for facts in options.facts:
        data, model, coarse = (options.results / f"scale-{facts}.{end}" for end in ("tsv", "model", "metagraph"))

        def result(name: str, *words: object, facts: int = facts) -> dict:
            return remembered(options.results / f"scale-{facts}-{name}.json", partial(in_process, *words))

        result("data", Path(__file__).with_name("generate.py"), data, "--entities", facts // 10, "--facts", facts)
        for job in JOBS:
            own = result(job.split(",")[0], __file__, "training", data, model, job)
            quality = " / ".join(
                figure([own["validation"][task][key]]) for task, key in (("concepts", "map"), ("facts", "mrr"))
            )
            memory = f"{own['gigabytes']:.1f} ({own['estimate']:.1f})"
            rows.append(
                [
                    job,
                    f"{facts:,}",
                    round(own["seconds"]),
                    memory,
                    f"{1000 * own['step']:.1f}",
                    f"{own['rate']:,.0f}",
                    quality,
                ]
            )
        recall = [figure([own["validation"][task]["recall"]]) for task in ("concepts", "facts")]
        own = result("answers", __file__, "answering", model)
        queries = (round(1000 * seconds) for seconds in own["queries"])
        answers.append([f"{facts:,}", f"{own['ready']:.1f}", *queries, f"{own['gigabytes']:.1f}", " / ".join(recall)])
        shutil.rmtree(coarse, ignore_errors=True)
        own = result("metagraph", "-m", "taxokg", "metagraph", data, "--ratio", 0.7, "-o", coarse)
        rows.append(
            ["Metagraph, ratio 0.7", f"{facts:,}", round(own["seconds"]), f"{own['gigabytes']:.1f}", "-", "-", "-"]
        )
    header = ["Job", "Facts", "Seconds", "Peak GB (estimate)", "Step, ms", "Triples/s", "Validation MAP / MRR"]
    table("Training", header, sorted(rows, key=lambda row: row[0]))
    header = [
        "Facts",
        "Loading, s",
        "`classify`, ms",
        "`predict`, ms",
        "Unseen term, ms",
        "Peak GB",
        "Retrieval's recall",
    ]
    table("The default model's answers", header, answers)


if __name__ == "__main__":
    if sys.argv[1:2] in (["training"], ["answering"]):
        print(json.dumps(globals()[sys.argv[1]](*sys.argv[2:])))
    else:
        main()
