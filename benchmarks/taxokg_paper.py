"""The experiments of the TaxoKG paper, on every benchmark folder inside DATA.

tables     Tables 1 to 3: every model at one time limit, with freshness and diversity
ablations  Table 4 and Figure 5, on the smallest set with three seeds and on --second with one
scaling    a plot of epoch time against data size, on samples of the largest set
"""

import json
from pathlib import Path

from runner import Job, Result, figure, parser_for, run_all, table

MODELS = [
    "frequency", "ltcag", "transe", "distmult", "hole", "complex", "rotate", "hake", "rgcn", "compgcn",
    "hakegcn",
]  # fmt: skip
ABLATIONS = {
    "HakeGCN": "",
    "without taxonomy sampling": "edge_dropout=0",
    "without polar convolution": "polar=false",
    "without the phase bound": "phase_bound=false",
    "taxonomy neighbours only": "neighbours=taxonomy",
    "fact neighbours only": "neighbours=facts",
}
COLUMNS = {
    "concepts": {"map": "MAP", "p@1": "P@1", "p@3": "P@3", "p@10": "P@10", "freshness": "Fresh", "diversity": "Div"},
    "facts": {
        "mrr": "MRR", "hits@10": "H@10", "hits@30": "H@30", "hits@50": "H@50", "freshness": "Fresh", "diversity": "Div",
    },
}  # fmt: skip
HEADLINES = (("concepts", "map"), ("facts", "mrr"))
SECONDS = 90


def benchmark_folders(root: Path) -> list[Path]:
    """Smallest first."""
    folders = {path.parent for path in root.glob("*/cg_pairs.train.*")}
    return sorted(folders, key=lambda folder: sum(path.stat().st_size for path in folder.iterdir()))


def job(folder: Path, model: str, seconds: float, seed: int = 0, setting: str = "") -> Job:
    name = "_".join(filter(None, [folder.name, model, setting, str(seed)]))
    return Job(
        name, folder, f"--model {model} --time-limit {seconds:g} --seed {seed} {setting and '--set'} {setting}".strip()
    )


def cell(results: dict[str, Result], jobs: list[Job], task: str, metric: str) -> str:
    return figure([results[each.name]["test"][task][metric] for each in jobs if each.name in results])


def main() -> None:
    parser = parser_for(__doc__, ["tables", "ablations", "scaling"], SECONDS)
    parser.add_argument("--second", default="commonsense", help="the second set of the ablations, if it is there")
    options = parser.parse_args()
    folders = benchmark_folders(options.data)
    if not folders:
        parser.error(f"{options.data} holds no folder with a cg_pairs.train.txt")

    if "tables" in options.parts:
        jobs = {(folder, model): job(folder, model, options.seconds) for folder in folders for model in MODELS}
        results = run_all(jobs.values(), options)
        metrics = [(task, metric) for task, names in COLUMNS.items() for metric in names]
        for folder in folders:
            finished = {model: jobs[folder, model] for model in MODELS if jobs[folder, model].name in results}
            rows = [
                [model, *(cell(results, [each], *metric) for metric in metrics), round(results[each.name]["seconds"])]
                for model, each in finished.items()
            ]
            table(folder.name, ["Model", *(COLUMNS[task][metric] for task, metric in metrics), "s"], rows)

    if "ablations" in options.parts:
        second = [folder for folder in folders[1:] if folder.name == options.second] or folders[1:2]
        seeds = {folders[0]: range(3)} | {folder: range(1) for folder in second}
        variants = {
            label: [
                [job(folder, "hakegcn", options.seconds, seed, setting) for seed in seeds[folder]] for folder in seeds
            ]
            for label, setting in ABLATIONS.items()
        }
        results = run_all([each for groups in variants.values() for group in groups for each in group], options)
        header = ["Variant", *(f"{folder.name} {metric.upper()}" for folder in seeds for _, metric in HEADLINES)]
        rows = [
            [label, *(cell(results, group, *metric) for group in groups for metric in HEADLINES)]
            for label, groups in variants.items()
        ]
        table("Ablations", header, rows)

    if "scaling" in options.parts:
        kept = options.results / "scaling.json"
        if options.workers and not kept.exists():
            import scaling  # only now: with PyTorch loaded, this process's size would be every job's least peak memory

            options.results.mkdir(parents=True, exist_ok=True)
            kept.write_text(json.dumps(scaling.draw(folders[-1], kept.with_suffix(".png"), options.threads)))
        if kept.exists():
            sizes, *lines = json.loads(kept.read_text()).items()
            rows = [[name, *(f"{second:.2f}" for second in seconds)] for name, seconds in lines]
            table("Seconds an epoch", [sizes[0], *(f"{size:,}" for size in sizes[1])], rows)


if __name__ == "__main__":
    main()
