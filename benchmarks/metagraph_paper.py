"""The experiments of the metagraph paper. DATA holds closed/{WN18,NELL-995,FB15K,metagraph-labels} and taxokg/.

clusters  Tables 1 and 2: agreement with the authors' clusters, the metagraphs' sizes, time and memory
table4    three models with and without pre-training at equal time, and a plot of validation MRR against time
best      ComplEx on FB15K, for five minutes
paper     the TransE pair on WN18 with the paper's settings and epochs
hakegcn   HakeGCN with and without pre-training, on the sets in taxokg/
"""

import argparse
import json
import tempfile
from pathlib import Path
from statistics import mean

import matplotlib.pyplot as plt
import numpy as np
import taxokg_paper
from runner import Job, Result, figure, parser_for, run_all, table, taxokg
from sklearn.metrics import adjusted_rand_score

RATIOS = {"WN18": 0.7, "NELL-995": 0.85, "FB15K": 0.7}
PAPER_TRIPLES = {"WN18": 63_423, "NELL-995": 67_568, "FB15K": 224_824}
PAPER_MRR = {  # Table 4, pre-trained
    "WN18": {"transe": 0.535, "distmult": 0.463, "rotate": 0.655},
    "NELL-995": {"transe": 0.287, "distmult": 0.288, "rotate": 0.352},
    "FB15K": {"transe": 0.551, "distmult": 0.541, "rotate": 0.690},
}
SECONDS = 80
SEEDS = {"WN18": 3, "NELL-995": 3, "FB15K": 1}
TIME_FACTORS = {"WN18": 1, "NELL-995": 1, "FB15K": 3}
ARMS = {"alone": "", "pre-trained": " --pretrain metagraph"}
METRICS = {"mr": -1, "mrr": 1, "hits@10": 1}  # the sign of a gain
HEADER = ["MR", "MRR", "Hits@10", "Gains, %", "Total gain, %"]

Pair = dict[str, list[Result]]  # each arm's runs


def clusters(options: argparse.Namespace) -> None:
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        star = Path(scratch, "star.tsv")
        star.write_text("".join(f"{n}\tr\thub\n" for n in range(200_000)))
        for name, ratio in (RATIOS | {"A star of 200,000": 0.7}).items():
            data, out = options.data / "closed" / name if name in RATIOS else star, Path(scratch, name)
            _, seconds, megabytes = taxokg(["metagraph", data, "--ratio", ratio, "-o", out], options.threads)
            against_paper = ["-"] * 3
            if name in RATIOS:
                own = [int(line.rpartition("\t")[2]) for line in (out / "clusters.tsv").read_text().splitlines()]
                theirs = np.loadtxt(options.data / "closed" / "metagraph-labels" / f"labels_{name}_{ratio}.txt")
                triples = json.loads(taxokg(["inspect", out, "--json"], options.threads)[0])["splits"]["train"]["facts"]
                against_paper = [figure([adjusted_rand_score(theirs, own)]), f"{triples:,}", f"{PAPER_TRIPLES[name]:,}"]
            rows.append([name, ratio, *against_paper, f"{seconds:.1f}", round(megabytes)])
    table("Clusters", ["Set", "p", "Adjusted Rand index", "Training triples", "The paper's", "s", "MB"], rows)


def paired(cells: dict[tuple[str, str], list[Job]], options: argparse.Namespace) -> dict[tuple[str, str], Pair]:
    """Run each job with and without pre-training, first seeds first. Only seeds that both arms finished count."""
    twins = {
        job: [Job(job.name + ("_metagraph" if flag else ""), job.data, job.options + flag) for flag in ARMS.values()]
        for job in sorted((job for jobs in cells.values() for job in jobs), key=lambda job: job.name[-1])
    }
    results = run_all([twin for pair in twins.values() for twin in pair], options)
    whole = {job for job, pair in twins.items() if all(twin.name in results for twin in pair)}
    return {
        key: {arm: [results[twins[job][side].name] for job in jobs if job in whole] for side, arm in enumerate(ARMS)}
        for key, jobs in cells.items()
        if whole & set(jobs)
    }


def compared(pair: Pair, task: str, metric: str) -> str:
    return " → ".join(
        figure([run["test"][task][metric] for run in runs], 0 if metric == "mr" else 3) for runs in pair.values()
    )


def with_gains(pair: Pair) -> list[str]:
    alone, pretrained = (
        {key: mean(run["test"]["facts"][key] for run in runs) for key in METRICS} for runs in pair.values()
    )
    gains = [sign * (pretrained[key] - alone[key]) / alone[key] * 100 for key, sign in METRICS.items()]
    return [
        *(compared(pair, "facts", key) for key in METRICS),
        ", ".join(f"{g:+.1f}" for g in gains),
        f"{sum(gains):+.1f}",
    ]


def table4(options: argparse.Namespace) -> None:
    def jobs(name: str, model: str) -> list[Job]:
        flags = f"--model {model} --time-limit {options.seconds * TIME_FACTORS[name]:g} --set patience=0"
        data = options.data / "closed" / name
        return [Job(f"{name}_{model}_{seed}", data, f"{flags} --seed {seed}") for seed in range(SEEDS[name])]

    cells = [(name, model) for name, models in PAPER_MRR.items() for model in reversed(models)]
    pairs = paired({cell: jobs(*cell) for cell in cells}, options)
    rows = [
        [name, model, len(pair["alone"]), *with_gains(pair), figure([PAPER_MRR[name][model]])]
        for (name, model), pair in sorted(pairs.items(), reverse=True)
    ]
    table("Alone → pre-trained", ["Set", "Model", "Seeds", *HEADER, "The paper's MRR"], rows)
    plot(pairs, options.results / "pretraining.png")


def plot(pairs: dict[tuple[str, str], Pair], path: Path) -> None:
    picture, grid = plt.subplots(3, 3, figsize=(10, 7.5), layout="constrained", sharex="row")
    for row, (name, models) in zip(grid, PAPER_MRR.items(), strict=True):
        for axes, model in zip(row, models, strict=True):
            for colour, (arm, runs) in enumerate(pairs.get((name, model), {}).items()):
                for seed, run in enumerate(runs):
                    points = np.array([(check["seconds"], check["mrr"]) for check in run["history"]])
                    axes.plot(*points.T, f"C{colour}.-", linewidth=1, markersize=3, label=None if seed else arm)
            axes.set(title=f"{name}, {model}", xlim=(0, None))
            axes.grid(alpha=0.3)
    grid[0, 0].legend()
    picture.supxlabel("Seconds since the command started, clustering and pre-training included")
    picture.supylabel("Validation MRR")
    picture.savefig(path, dpi=100)


def best(options: argparse.Namespace) -> None:
    job = Job("FB15K_complex_0", options.data / "closed" / "FB15K", "--model complex --time-limit 300 --set patience=0")
    results = run_all([job], options)
    rows = [
        ["FB15K", "complex", *(compared({"alone": [run]}, "facts", key) for key in METRICS)] for run in results.values()
    ]
    table("The best model", ["Set", "Model", *HEADER[:3]], rows)


def paper(options: argparse.Namespace) -> None:
    job = Job("WN18_transe-paper_0", options.data / "closed" / "WN18", "--model transe-paper")
    pairs = paired({("WN18", "transe-paper"): [job]}, options)
    table("The paper's settings", ["Set", "Model", *HEADER], [[*key, *with_gains(pair)] for key, pair in pairs.items()])


def hakegcn(options: argparse.Namespace) -> None:
    cells = {
        (folder.name, "hakegcn"): [
            taxokg_paper.job(folder, "hakegcn", taxokg_paper.SECONDS, seed) for seed in range(1 if size else 3)
        ]
        for size, folder in enumerate(taxokg_paper.benchmark_folders(options.data / "taxokg"))
    }
    rows = [
        [name, len(pair["alone"]), *(compared(pair, *metric) for metric in taxokg_paper.HEADLINES)]
        for (name, _), pair in paired(cells, options).items()
    ]
    table("HakeGCN, alone → pre-trained", ["Set", "Seeds", "MAP", "MRR"], rows)


def main() -> None:
    parts = {part.__name__: part for part in (clusters, table4, best, paper, hakegcn)}
    options = parser_for(__doc__, list(parts), SECONDS).parse_args()
    for name in options.parts:
        parts[name](options)


if __name__ == "__main__":
    main()
