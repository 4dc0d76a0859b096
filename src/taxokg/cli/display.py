"""Results on stdout, as tables or JSON, and progress on stderr."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from taxokg.cli import printable

if TYPE_CHECKING:
    from taxokg import Dataset, Model
    from taxokg.embedding.training.trainer import OnProgress
    from taxokg.metagraph.operations import Similar
    from taxokg.queries import Answer, Result

log = logging.getLogger("taxokg")

_SECONDS_BETWEEN_LINES = 10


@contextmanager
def progress() -> Iterator[OnProgress]:
    """A bar on a terminal, and a line now and then anywhere else."""
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    console, logged = Console(stderr=True), time.monotonic()
    columns = (
        "{task.description}",
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[note]}"),
    )
    with Progress(*columns, console=console, transient=True, disable=not console.is_terminal) as bar:
        task = bar.add_task("Loading", total=1, note="")

        def update(stage: str, done: float, note: str) -> None:
            nonlocal logged
            bar.update(task, description=stage, completed=done, note=note)
            if not console.is_terminal and time.monotonic() - logged > _SECONDS_BETWEEN_LINES:
                logged = time.monotonic()
                log.info("%s: %s", stage, note)

        yield update


def trained(model: Model, output: Path) -> None:
    from taxokg.evaluation.metrics import figure_text

    report = model.validation or {}
    scores = [
        f"{name.upper()} {figure_text(report[task], name)} on {report[task]['queries']:,} queries"
        for task, name in (("concepts", "map"), ("facts", "mrr"))
        if report and report[task]["queries"]
    ]
    log.info("Saved %s.%s", output, f" Validation: {', '.join(scores)}." if scores else "")


def interrupted(output: Path) -> None:
    from taxokg.formats.folder import checkpoint_path

    kept = checkpoint_path(output).exists()
    log.info("Interrupted. %s", "Run the same command with --resume to go on." if kept else "Nothing was written.")


def written(data: Dataset, output: Path) -> None:
    log.info("Wrote %s: %s edges.", output, ", ".join(f"{len(part):,} {name}" for name, part in data.parts.items()))


def results(found: list[Result], as_json: bool) -> None:
    for result in found:
        if as_json:
            print(json.dumps(asdict(result)))
            continue
        title = result.query if isinstance(result.query, str) else " | ".join(result.query)
        unseen = f"  (unseen: {', '.join(result.unseen)})" if result.unseen else ""
        weighed = any(answer.probability is not None for answer in result.answers)
        rows = [
            (place, _shown(answer), answer.probability if weighed else answer.score, _remark(answer))
            for place, answer in enumerate(result.answers, 1)
        ]
        print_table(title + unseen, ["#", "answer", *(["probability", "why"] if weighed else ["score", ""])], rows)


def _remark(answer: Answer) -> str:
    state = "known" if answer.known else "unseen" if answer.unseen else ""
    return ": ".join(filter(None, [state, *(reason.text for reason in answer.evidence[:1])]))


def similar(found: list[tuple[str, list[Similar]]], as_json: bool) -> None:
    for entity, others in found:
        if as_json:
            print(json.dumps({"query": entity, "answers": [other._asdict() for other in others]}))
        else:
            print_table(entity, ["entity", "affinity"], [(_shown(other), other.affinity) for other in others])


def figures(report: dict[str, Any], as_json: bool) -> None:
    from taxokg.evaluation.metrics import figure_text

    if as_json:
        print(json.dumps(report))
        return
    for task, overall in report.items():
        groups = {"all": overall} | {name: overall[name] for name in ("seen", "unseen") if name in overall}
        if overall.get("queries") != 0:
            metrics = [name for name in overall if not isinstance(overall[name], dict | list)]
            rows = [(name, *(figure_text(group, name) for group in groups.values())) for name in metrics]
            print_table(task, ["", *groups], rows)


def _shown(name: Answer | Similar) -> str:
    return name.label if name.label == name.id else f"{name.label} [{name.id}]"


def print_table(title: str, header: list[str], rows: Iterable[tuple[Any, ...]]) -> None:
    """Cells are Text objects, so that brackets in a name are never read as markup."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    def cell(value: Any) -> Text:
        if isinstance(value, str):
            return Text(printable(value))
        return Text(
            "-" if value is None else f"{value:,.3f}" if isinstance(value, float) else f"{value:,}", justify="right"
        )

    table = Table(*header, box=box.SIMPLE_HEAD, show_edge=False)
    for column in table.columns:
        column.overflow = "fold"
    for row in rows:
        table.add_row(*map(cell, row))
    Console().print(Text(printable(title), style="bold"), table, "", sep="\n")
