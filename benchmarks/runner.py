"""Run training jobs through the command line, resumably, and print their results as Markdown tables."""

import argparse
import json
import os
import re
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from statistics import mean, stdev
from typing import Any, NamedTuple

import httpx
from filelock import FileLock, Timeout

Result = dict[str, Any]


class Job(NamedTuple):
    name: str
    data: Path
    options: str  # for `taxokg train`


def parser_for(description: str | None, parts: Sequence[str], seconds: float) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds the data folders")
    parser.add_argument("--seconds", type=float, default=seconds, help="the time limit of a job")
    parser.add_argument("--results", type=Path, default=Path("runs"), help="where finished jobs are kept")
    parser.add_argument("--parts", nargs="+", choices=parts, default=parts, help="the experiments to run")
    parser.add_argument("--workers", type=int, default=2, help="jobs at a time; 0 prints what is finished")
    parser.add_argument("--threads", type=int, default=1, help="threads a job")
    return parser


def run_all(jobs: Iterable[Job], options: argparse.Namespace) -> dict[str, Result]:
    """Run the jobs that have no result yet, and return all results by name."""
    distinct = {job.name: job for job in jobs}
    options.results.mkdir(parents=True, exist_ok=True)
    if options.workers:
        with ThreadPoolExecutor(options.workers) as pool:
            list(pool.map(lambda job: _run(job, options.results, options.threads), distinct.values()))
    results = {name: _kept(job, options.results) for name, job in distinct.items()}
    return {name: result for name, result in results.items() if result}


def taxokg(words: Sequence[object], threads: int) -> tuple[str, float, float]:
    return measured([sys.executable, "-m", "taxokg", *words], threads)


def measured(words: Sequence[object], threads: int) -> tuple[str, float, float]:
    """Run a command in a process of its own. Returns its output, its seconds and its peak memory in MB."""
    limits = dict.fromkeys(("OMP_NUM_THREADS", "POLARS_MAX_THREADS"), str(threads))
    command, started = list(map(str, words)), time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=os.environ | limits) as process:
        output = process.stdout.read() if process.stdout else ""
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"Failed: {' '.join(command)}")
    return output, time.monotonic() - started, usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)


@contextmanager
def served(model: Path) -> Iterator[httpx.Client]:
    """A client of `taxokg serve`, on a free port of this machine."""
    words = [sys.executable, "-m", "taxokg", "serve", model, "--port", "0"]
    with subprocess.Popen(words, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(found[0] for line in server.stderr or () if (found := re.search(r"http://127\S+", line)))
            with httpx.Client(base_url=address, timeout=600, trust_env=False) as client:
                yield client
        finally:
            server.terminate()


def seconds_of(work: Callable[[], object]) -> float:
    started = time.perf_counter()
    work()
    return time.perf_counter() - started


def remembered(path: Path, work: Callable[[], Any]) -> Any:
    """The result of `work`, which is kept as JSON so that a benchmark can resume."""
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps(work()))
    return json.loads(path.read_text())


def _kept(job: Job, folder: Path) -> Result | None:
    path = folder / f"{job.name}.json"
    result = json.loads(path.read_text()) if path.exists() else None
    return result if result and result["options"] == job.options else None


def _run(job: Job, folder: Path, threads: int) -> None:
    try:
        with FileLock(folder / f"{job.name}.lock", timeout=0):  # so that several runners can share a folder
            if not _kept(job, folder):
                aside = folder / f"{job.name}.partial"
                aside.write_text(json.dumps(_measure(job, folder / f"{job.name}.model", threads)))
                aside.replace(folder / f"{job.name}.json")
    except Timeout:
        pass


def _measure(job: Job, model: Path, threads: int) -> Result:
    _, seconds, megabytes = taxokg(["train", job.data, "-o", model, *job.options.split()], threads)
    test = json.loads(taxokg(["evaluate", model, job.data, "--json"], threads)[0])
    kept = json.loads((model / "model.json").read_text())
    shutil.rmtree(model)
    result = {"options": job.options, "threads": threads, "seconds": seconds, "megabytes": megabytes, "test": test}
    return result | {key: kept[key] for key in ("config", "validation", "history")}


def figure(values: Sequence[float | None], digits: int = 3) -> str:
    """The mean, with the standard deviation if there are several values."""
    known = [value for value in values if value is not None]
    if not known:
        return "-"
    parts = [mean(known), *([stdev(known)] if len(known) > 1 else [])]
    return " ± ".join(f"{part:,.{digits}f}".removeprefix("0" if digits else "") for part in parts)


def table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"### {title}\n")
    for row in (header, ["---"] * len(header), *rows):
        print(f"| {' | '.join(map(str, row))} |")
    print()
