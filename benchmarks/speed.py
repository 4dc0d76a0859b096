"""taxokg beside PyKEEN, TorchKGE and PyTorch-BigGraph: one job at a time, each in its own process on the same cores.

The peers live in an environment of their own, which `make peers` makes. Settings were chosen on validation edges.
"""

import argparse
import json
import sys
from functools import partial
from pathlib import Path

import numpy as np
from runner import measured, remembered, table
from runner import taxokg as command

import taxokg

NAMES = {"taxokg": "taxokg", "biggraph": "BigGraph", "pykeen": "PyKEEN", "torchkge": "TorchKGE"}
AUTHORS_EPOCH = 148  # seconds of the HakeGCN authors' code on two cores: recorded, not rerun
# Real numbers in a vector, for us. The peers count RotatE's and ComplEx's complex ones.
DIMENSIONS = {"TransE": 200, "DistMult": 200, "RotatE": 512}
SHARED = {"batch": 4096, "negatives": 64, "sharing": 64, "frequent_share": 0, "penalty": 0, "negligible": 0}
SOFTMAX = {"loss": "crossentropy", "regularizer": None}


def models(name: str) -> dict[str, dict]:
    dim = DIMENSIONS[name]
    own = {"taxokg": {"model": name.lower(), "dim": dim}}
    if name == "RotatE":
        return own | {"pykeen": {"model": name, "embedding_dim": dim // 2}}
    return own | {
        "pykeen": {"model": name, "embedding_dim": dim, "regularizer": None},
        "torchkge": {"model": f"{name}Model", "dim": dim} | ({"dissimilarity_type": "L1"} if name == "TransE" else {}),
    }


def works(limit: float) -> dict[str, tuple[str, str, dict[str, dict]]]:
    """For each row of the table: the job, the data, and each tool's settings."""
    rows = {
        "Seconds to MRR .80, WN18": (
            "quality",
            "WN18",
            {
                "taxokg": {
                    "model": "complex",
                    "dim": 128,
                    "batch": 2048,
                    "negatives": 64,
                    "sharing": 128,
                    "learning_rate": 0.4,
                },
                "biggraph": {
                    "operator": "complex_diagonal",
                    "dimension": 200,
                    "num_batch_negs": 0,
                    "num_uniform_negs": 1000,
                    "lr": 0.3,
                },
                "pykeen": {
                    "model": "complex",
                    "embedding_dim": 64,
                    "batch": 4096,
                    "negatives": 8,
                    "rate": 0.1,
                    "scale": 0.01,
                    **SOFTMAX,
                },
                "torchkge": {"model": "ComplExModel", "dim": 64, "batch": 4096, "negatives": 8, "rate": 0.1},
            },
        ),
        "Seconds to MRR .28, FB15k-237": (
            "quality",
            "FB15k-237",
            {
                "taxokg": {
                    "model": "transe",
                    "dim": 192,
                    "batch": 2048,
                    "negatives": 128,
                    "sharing": 256,
                    "frequent_share": 0,
                    "learning_rate": 0.05,
                },
                "biggraph": {
                    "operator": "translation",
                    "dimension": 128,
                    "num_batch_negs": 0,
                    "num_uniform_negs": 250,
                    "lr": 0.3,
                },
                "pykeen": {
                    "model": "transe",
                    "embedding_dim": 128,
                    "batch": 512,
                    "negatives": 64,
                    "rate": 0.05,
                    "scale": 0.02,
                    "entity_constrainer": None,
                    **SOFTMAX,
                },
                "torchkge": {
                    "model": "TransEModel",
                    "dissimilarity_type": "L1",
                    "dim": 128,
                    "batch": 512,
                    "negatives": 64,
                    "rate": 0.05,
                },
            },
        ),
    }
    for (_, _, tools), mark in zip(rows.values(), (0.8, 0.28), strict=True):
        for settings in tools.values():
            settings["race"] = {"mark": mark, "limit": limit}
    for name in DIMENSIONS:
        tools = {
            tool: own | (SHARED if tool == "taxokg" else {"batch": 1024, "negatives": 64})
            for tool, own in models(name).items()
        }
        if name == "DistMult":
            tools["biggraph"] = {
                "dimension": 200,
                "batch_size": 1000,
                "num_batch_negs": 0,
                "num_uniform_negs": 64,
                "lr": 0.1,
            }
        rows[f"Training {name}, triples/s"] = "training", "WN18", tools
    for name in DIMENSIONS:
        triples = 16 if name == "RotatE" else 192
        own = {"taxokg": {}, "pykeen": {"triples": triples, "batch": 8}, "torchkge": {"triples": triples, "batch": 1}}
        rows[f"Ranking {name}, queries/s"] = (
            "ranking",
            "WN18",
            {tool: s | own[tool] for tool, s in models(name).items()},
        )
    for name, layers in (
        ("CompGCN", {"encoder_kwargs": {"num_layers": 1}, "inverses": True}),
        ("R-GCN", {"num_layers": 1, "decomposition": "bases", "decomposition_kwargs": {"num_bases": 4}}),
    ):
        model, common = name.replace("-", ""), {"batch": 4096, "negatives": 64}
        tools = {
            "taxokg": {"model": model.lower(), "dim": 128, **common},
            "pykeen": {"model": model, "embedding_dim": 128, **common, **layers},
        }
        rows[f"Training {name} on FB15k-237, triples/s"] = "training", "FB15k-237", tools
    return rows


def exported(name: str, options: argparse.Namespace) -> Path:
    """The same integer triples for every tool."""
    path = options.results / f"{name}.npz"
    if not path.exists():
        data = taxokg.load(options.data / "closed" / name)
        whole = data.whole()
        splits = {split: whole.locate(part)[1] - [0, 1, 0] for split, part in data.parts.items()}
        np.savez(path, entities=len(whole.entities), relations=len(whole.relations) - 1, **splits)
    return path


def run(tool: str, job: str, data: Path, settings: dict, options: argparse.Namespace) -> dict:
    python = sys.executable if tool == "taxokg" else options.peers / "bin" / "python"
    script = Path(__file__).with_name("peers") / f"run_{tool}.py"
    output, _, megabytes = measured([python, script, job, data, json.dumps(settings)], options.threads)
    return json.loads(output) | {"megabytes": megabytes}


def whole_commands(options: argparse.Namespace) -> dict:
    model, data = options.results / "speed.model", options.data / "closed" / "WN18"
    command(["train", data, "-o", model, "--model", "transe", "--set", "dim=200", "--epochs", 1], options.threads)
    output, seconds, megabytes = command(["evaluate", model, data, "--json"], options.threads)
    evaluate = {"rate": json.loads(output)["facts"]["queries"] / seconds, "megabytes": megabytes}
    words = ["train", options.data / "taxokg" / "music", "-o", model, "--model", "hakegcn-paper", "--epochs", 2]
    megabytes = command(words, options.threads)[2]
    *_, before, last = json.loads((model / "model.json").read_text())["history"]
    pace = (last["seconds"] - before["seconds"]) / (last["epoch"] - before["epoch"])  # with a validation
    return {"evaluate": evaluate, "epoch": {"seconds": pace, "megabytes": megabytes}}


def cell(result: dict | None) -> str:
    if result is None:
        return "-"
    if "rate" in result:
        value = f"{result['rate']:,.0f}"
    elif result["seconds"]:
        value = f"{result['seconds']:.1f}"
    else:
        value = f"only {max(mrr for _, mrr in result['curve']):.3f} in {result['curve'][-1][0]:.0f} s"
    return value + (f" ({result['megabytes']:,.0f} MB)" if "megabytes" in result else "")


def row(title: str, results: dict[str, dict]) -> list[str]:
    speeds = {tool: own.get("rate") or 1 / (own["seconds"] or np.inf) for tool, own in results.items()}
    ours = speeds.pop("taxokg")
    ratios = (f"{ours / speed:,.1f}x" if speed else "-" for speed in (max(speeds.values()), speeds.get("pykeen")))
    return [title, *(cell(results.get(tool)) for tool in NAMES), *ratios]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder that holds closed/ and taxokg/")
    parser.add_argument("--peers", type=Path, default=Path(".peers"), help="the peers' virtual environment")
    parser.add_argument("--limit", type=float, default=600, help="seconds that a tool has to reach a mark")
    parser.add_argument("--results", type=Path, default=Path("runs"), help="where finished jobs are kept")
    parser.add_argument("--threads", type=int, default=2)
    options, results = parser.parse_args(), {}
    options.results.mkdir(parents=True, exist_ok=True)
    # The longest jobs go last.
    for title, (job, data, tools) in sorted(works(options.limit).items(), key=lambda item: item[1][0] == "quality"):
        name = "".join(filter(str.isalnum, title))
        results[title] = {
            tool: remembered(
                options.results / f"speed-{name}-{tool}.json",
                partial(run, tool, job, exported(data, options), own, options),
            )
            for tool, own in tools.items()
        }
    commands = remembered(options.results / "speed-commands.json", partial(whole_commands, options))
    rows = [row(title, results[title]) for title in works(options.limit)]
    rows.append(
        row(
            "The same for TransE, our start-up included",
            results["Ranking TransE, queries/s"] | {"taxokg": commands["evaluate"]},
        )
    )
    table("Beside the peers", ["Work", *NAMES.values(), "Over the best peer", "Over PyKEEN"], rows)
    epoch = commands["epoch"]
    print(
        f"An epoch of hakegcn-paper on music: {cell(epoch)}, {AUTHORS_EPOCH / epoch['seconds']:.1f}x the authors' code."
    )


if __name__ == "__main__":
    main()
