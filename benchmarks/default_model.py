"""The default model on test data: its figures, those of its parts, triple classification and the reliability plot."""

import argparse
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import torch
from runner import figure, remembered, table
from runner import taxokg as command

import taxokg
from taxokg.evaluation.protocol import Evaluator
from taxokg.reranker.scorer import RerankerScorer

OPEN = ["music", "general-reverb", "commonsense", "wikidata"]
SETS = {name: (f"taxokg/{name}", []) for name in OPEN} | {
    "CoDEx-S": ("closed/CoDEx-S", []),
    "WN18RR": ("closed/WN18RR", ["--time-limit", 1200]),
    "FB15k-237": ("closed/FB15k-237", ["--time-limit", 1200]),
}
TASKS = {"concepts": "map", "facts": "mrr"}


def measure(name: str, options: argparse.Namespace) -> dict:
    folder, trained = options.data / SETS[name][0], options.results / f"default-{name}.model"
    _, seconds, megabytes = command(["train", folder, "-o", trained, *SETS[name][1]], options.threads)
    model, data = taxokg.Model.load(trained), taxokg.load(folder)
    result = {"seconds": seconds, "megabytes": megabytes, "test": taxokg.evaluate(model, data)}
    result["Embedding model alone"] = taxokg.evaluate(replace(model, reranker=None), data)
    if name in OPEN:
        evaluator = Evaluator(model.kb, data.test, [data.valid])
        scorer = model.scorer(evaluator.kb)
        without = RerankerScorer(replace(scorer.index, embedding=None), model.reranker)
        result["Without it"] = evaluator.evaluate(without)[0]
    if (folder / "test_negatives.txt").exists():
        result["accuracy"] = triple_accuracy(model, folder)
    return result


def triple_accuracy(model: taxokg.Model, folder: Path) -> float:
    """CoDEx's protocol: a threshold for each relation from the validation triples, or else one for all."""

    def scored(split: str) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        true, false = (
            model.kb.locate(taxokg.load(folder / f"{split}{kind}.txt", find_is_a=False).train)[1]
            for kind in ("", "_negatives")
        )
        edges = np.concatenate([true, false])
        return edges[:, 1], model.scorer(model.kb).score_triples(edges), np.arange(len(edges)) < len(true)

    def threshold(scores: np.ndarray, truths: np.ndarray) -> float:
        return max(scores, key=lambda cut: np.mean((scores >= cut) == truths))

    (relations, scores, truths), (test_relations, test_scores, test_truths) = scored("valid"), scored("test")
    cuts = np.full(len(model.kb.relations), threshold(scores, truths))
    for relation in np.unique(relations):
        cuts[relation] = threshold(scores[relations == relation], truths[relations == relation])
    return float(np.mean((test_scores >= cuts[test_relations]) == test_truths))


def plot(results: dict[str, dict], path: Path) -> None:
    import matplotlib.pyplot as plt

    picture, panels = plt.subplots(1, 2, figsize=(9, 4.4), sharey=True, layout="constrained")
    for panel, task in zip(panels, TASKS, strict=True):
        panel.plot([0, 1], [0, 1], color="0.7", linestyle="--")
        for number, (name, result) in enumerate(results.items()):
            if bins := [each for each in result["test"][task]["reliability"] if each["answers"] >= 20]:
                points = ([each[key] for each in bins] for key in ("probability", "observed"))
                panel.plot(*points, f"C{number}o-", markersize=4, label=name)
        panel.set(
            title=task.capitalize(), xlabel="Mean probability (bins of 20 answers or more)", xlim=(0, 1), ylim=(0, 1)
        )
    panels[0].set_ylabel("Share that are test edges")
    panels[1].legend(frameon=False)
    picture.savefig(path, dpi=110)


def pair(report: dict | None, key: str | None = None) -> str:
    return " / ".join(figure([report[task].get(key or name)]) for task, name in TASKS.items()) if report else "-"


def pooled_error(report: dict) -> float:
    """The calibration error over the answers of both tasks together."""
    gaps, answers = np.zeros(10), 0
    for each in (each for task in TASKS for each in report[task]["reliability"]):
        gaps[min(int(10 * each["probability"]), 9)] += (each["probability"] - each["observed"]) * each["answers"]
        answers += each["answers"]
    return float(np.abs(gaps).sum() / answers)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds taxokg/ and closed/")
    parser.add_argument("--sets", nargs="+", choices=SETS, default=list(SETS))
    parser.add_argument("--results", type=Path, default=Path("runs"), help="where finished sets are kept")
    parser.add_argument("--threads", type=int, default=2)
    parser.add_argument("--plot", type=Path, help="where to write the reliability plot")
    options, results = parser.parse_args(), {}
    options.results.mkdir(parents=True, exist_ok=True)
    torch.set_num_threads(options.threads)
    for name in options.sets:
        results[name] = remembered(options.results / f"default-{name}.json", partial(measure, name, options))
    header = ["Set", "MAP / MRR", "Retrieval's recall", "Calibration error", "Both tasks", "Training, s", "MB"]
    rows = [
        [
            name,
            *(pair(own["test"], key) for key in (None, "recall", "ece")),
            figure([pooled_error(own["test"])]),
            round(own["seconds"]),
            round(own["megabytes"]),
        ]
        for name, own in results.items()
    ]
    table("Concepts / facts", header, rows)
    parts = ["Embedding model alone", "Without it"]
    table("Parts", ["Set", *parts], [[name, *(pair(own.get(part)) for part in parts)] for name, own in results.items()])
    accuracies = [[name, figure([own["accuracy"]])] for name, own in results.items() if "accuracy" in own]
    table("Triple classification", ["Set", "Accuracy"], accuracies)
    if options.plot:
        plot(results, options.plot)


if __name__ == "__main__":
    main()
