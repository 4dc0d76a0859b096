"""SemEval-2018 Task 9, hypernym discovery (Camacho-Collados et al.), with the default model.

It trains on the training pairs, validates on the trial pairs, and ranks the whole vocabulary for each test term.
"""

import argparse
import time
from collections import Counter
from functools import partial
from pathlib import Path

import polars as pl
from runner import remembered, table

import taxokg

TASKS = {"1A": "english", "2A": "medical", "2B": "music"}
DEPTH = 15


def lines(path: Path) -> list[list[str]]:
    return [[cell.strip().lower() for cell in line.split("\t")] for line in path.read_text("utf-8").strip().split("\n")]


def pairs(folder: Path, task: str, split: str) -> list[tuple[str, list[str]]]:
    terms, golds = (lines(folder / split / k / f"{task}.{TASKS[task]}.{split}.{k}.txt") for k in ("data", "gold"))
    return [(term[0], list(filter(None, gold))) for term, gold in zip(terms, golds, strict=True)]


def taxonomy(terms: list[tuple[str, list[str]]]) -> taxokg.KnowledgeBase:
    rows = [(term, parent) for term, parents in terms for parent in parents]
    return taxokg.load(pl.DataFrame(rows, schema=["child", "parent"], orient="row")).train


def official_map(answers: list[list[str]], golds: list[list[str]]) -> float:
    """Only the first min(n, 15) answers can hit, for a term with n gold hypernyms."""
    total = 0.0
    for own, gold in zip(answers, golds, strict=True):
        hits = [answer in gold for answer in own[: min(len(gold), DEPTH)]]
        total += sum(sum(hits[:k]) / min(k, len(gold)) for k in range(1, DEPTH + 1)) / DEPTH
    return 100 * total / len(golds)


def measure(folder: Path, task: str, train: list, test: list) -> dict[str, float]:
    vocabulary = [line[0] for line in lines(folder / "vocabulary" / f"{task}.{TASKS[task]}.vocabulary.txt") if line[0]]
    started = time.monotonic()
    model = taxokg.train(taxokg.Dataset(taxonomy(train), taxonomy(pairs(folder, task, "trial"))))
    trained = time.monotonic()
    terms, golds = zip(*test, strict=True)
    results = model.classify(terms, candidates=vocabulary, top=DEPTH, include_known=True)
    frequent = [name for name, _ in Counter(parent for _, parents in train for parent in parents).most_common(DEPTH)]
    return {
        "Candidates": len(vocabulary),
        "Most frequent": round(official_map([frequent] * len(test), golds), 2),
        "taxokg": round(official_map([[answer.id for answer in result.answers] for result in results], golds), 2),
        "Training, s": round(trained - started),
        "Ranking, s": round(time.monotonic() - trained),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the task's folder, with training, trial, test and vocabulary")
    parser.add_argument("--tasks", nargs="+", choices=TASKS, default=list(TASKS))
    parser.add_argument("--results", type=Path, default=Path("runs"), help="where finished tasks are kept")
    options = parser.parse_args()
    results = {}
    for task in options.tasks:
        train, test = (pairs(options.data, task, split) for split in ("training", "test"))
        results[task] = remembered(
            options.results / f"semeval-{task}.json", partial(measure, options.data, task, train, test)
        )
    table("Official MAP", ["Task", *results[task]], [[task, *own.values()] for task, own in results.items()])


if __name__ == "__main__":
    main()
