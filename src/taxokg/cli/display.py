"""Results on stdout, as tables or JSON, and progress on stderr."""

from __future__ import annotations

import json
import logging
import time
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Any

from taxokg.cli import printable

if TYPE_CHECKING:
    from taxokg import Dataset, Model
    from taxokg.embedding.training.trainer import OnProgress
    from taxokg.kb.vocabulary import Term
    from taxokg.metagraph.operations import Similar
    from taxokg.queries import Answer, Result
    from taxokg.tasks.suggestions import Suggestion

log = logging.getLogger("taxokg")

_SECONDS_BETWEEN_LINES = 10
_BAR_WIDTH = 30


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
    from taxokg.evaluation.placing import placing_sentence

    report = model.validation or {}
    scores = [
        f"{name.upper()} {figure_text(report[task], name)} on {report[task]['queries']:,} queries"
        for task, name in (("concepts", "map"), ("facts", "mrr"))
        if report and report[task]["queries"]
    ]
    log.info("Saved %s.", output)
    if report.get("placing", {}).get("queries"):
        log.info("%s", placing_sentence(report["placing"]))
    if scores:
        log.info("Validation: %s.", ", ".join(scores))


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
        if result.error:  # it has been reported on stderr
            continue
        weighed = any(answer.probability is not None for answer in result.answers)
        rows = [
            (place, _shown(answer), answer.probability if weighed else answer.score, _remark(answer))
            for place, answer in enumerate(result.answers, 1)
        ]
        header = ["#", "further parent" if result.parents else "answer"]
        header += ["probability", "why"] if weighed else ["score", ""]
        print_table(_title(result), header, rows, _notes(result))


def _title(result: Result) -> str:
    title = result.query if isinstance(result.query, str) else " | ".join(result.query)
    if result.request and result.request.label not in ("", title):
        title = f"{result.request.label} [{title}]"
    return title + (f"  (unseen: {', '.join(result.unseen)})" if result.unseen else "")


def _notes(result: Result) -> Iterator[str]:
    if result.parents:
        yield f"Known parents: {'; '.join(map(_shown, result.parents))}"
    for same in result.same_as:
        yield f"May be the same as: {_shown(same)} ({same.probability:.2f})"


def _remark(answer: Answer) -> str:
    state = "known" if answer.known else "unseen" if answer.unseen else ""
    return ": ".join(filter(None, [state, *(reason.text for reason in answer.evidence[:1])]))


def suggestions(found: Sequence[Suggestion]) -> None:
    """A tail is shown below its parent, which tells most equal labels apart."""
    rows = [
        (
            each.head.label,
            each.relation.label,
            " > ".join(term.label for term in each.path[-2:] or [each.tail]),
            each.probability,
        )
        for each in found
    ]
    children = [getattr(each, "children_text", "") for each in found]
    header = ["head", "relation", "tail", "probability", *(["children to move"] if any(children) else [])]
    print_table("Suggestions", header, [(*row, own)[: len(header)] for row, own in zip(rows, children, strict=True)])


def similar(found: list[tuple[str, list[Similar]]], as_json: bool) -> None:
    for entity, others in found:
        if as_json:
            print(json.dumps({"query": entity, "answers": [other._asdict() for other in others]}))
        else:
            print_table(entity, ["entity", "affinity"], [(_shown(other), other.affinity) for other in others])


def figures(report: dict[str, Any], as_json: bool) -> None:
    from taxokg.evaluation.metrics import figure_text
    from taxokg.evaluation.placing import placing_tables

    if as_json:
        print(json.dumps(report))
        return
    if report.get("placing", {}).get("queries"):
        for table in placing_tables(report["placing"]):
            print_table(*table)
    for task, overall in report.items():
        groups = {"all": overall} | {name: overall[name] for name in ("seen", "unseen") if name in overall}
        if task != "placing" and overall.get("queries") != 0:
            metrics = [name for name in overall if not isinstance(overall[name], dict | list)]
            rows = [(name, *(figure_text(group, name) for group in groups.values())) for name in metrics]
            print_table(task, ["", *groups], rows)


def statistics(report: dict[str, Any], as_json: bool) -> None:
    if as_json:
        print(json.dumps(report))
        return
    totals = {name: value for name, value in report.items() if isinstance(value, int)}
    _groups("Counts", {"all": totals} | (report["splits"] if len(report["splits"]) > 1 else {}))
    health = report["health"]
    rows = [
        (name.replace("_", " "), count, _examples(name, health["examples"].get(name, []), count))
        for name, count in health.items()
        if name != "examples"
    ]
    print_table("Health", ["", "count", "examples"], rows)
    _groups("Share of names that training lacks", report["unseen"])
    _groups("Overlap between splits", report["overlap"])
    for kind, bins in report["histograms"].items():
        bars = [(edges, size, "#" * -(-_BAR_WIDTH * size // max(bins.values()))) for edges, size in bins.items()]
        if bars:
            print_table(f"{kind.capitalize()} by number of edges", ["edges", kind, ""], bars)


def _examples(kind: str, examples: list[list[dict[str, str]]], count: int) -> str:
    between = " is_a " if kind == "redundant_edges" else " ~ "
    shown = [between.join(name["label"] for name in example[:4]) for example in examples[:3]]
    return "; ".join(shown) + ("; ..." if shown and count > len(shown) else "")


def _groups(title: str, groups: dict[str, dict[str, Any]]) -> None:
    if groups:
        names = next(iter(groups.values()))
        print_table(title, ["", *groups], [(name, *(group[name] for group in groups.values())) for name in names])


def _shown(name: Answer | Similar | Term) -> str:
    return name.label if name.label == name.id else f"{name.label} [{name.id}]"


def print_table(title: str, header: list[str], rows: Iterable[Sequence[Any]], notes: Iterable[str] = ()) -> None:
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
    Console().print(Text(printable(title), style="bold"), *map(cell, notes), table, "", sep="\n")
