"""A model's quality as HTML: one file for `evaluate`, and the same sections for the review page."""

import os
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, tostring

from taxokg.errors import InputError
from taxokg.evaluation.metrics import figure_text
from taxokg.evaluation.placing import placing_sentence, placing_tables
from taxokg.evaluation.protocol import Report
from taxokg.formats.output import write_file
from taxokg.model import Model
from taxokg.review.charts import Line, chart, tag

PAGE = Path(__file__).parent / "server" / "page"

_OPENING = '<!doctype html>\n<html lang="en"><head><meta name="generator" content="taxokg">'
_TASKS = {"concepts": "Parents", "facts": "Facts"}
_METRICS = {
    "map": ("MAP", "Mean average precision at 15"),
    "p@1": ("P@1", "Terms whose first parent is right"),
    "mrr": ("MRR", "Mean of 1 / rank of the true answer"),
    "hits@10": ("Hits@10", "True answers in the first ten"),
    "mr": ("Mean rank", "Of the true answer"),
    "ece": ("Calibration error", "Mean gap between probability and the share that was true"),
    "overlap": ("Left out", "Edges that were asked, but that the model already had"),
    "recall": ("Retrieval recall", "Share of true answers that reach the reranker"),
}
_HEADLINES = {"concepts": ("map", "p@1"), "facts": ("mrr", "hits@10")}
_PLAIN = (
    ("concepts", "p@1", "The first parent is right"),
    ("facts", "hits@1", "A fact's first answer is right"),
    ("facts", "hits@10", "It is in the first ten"),
)
_SAFE = 0.9  # the precision at which a curator may do without a look
_ABOUT_METRICS = (
    "For comparison with published results. P@k is the share of the first k answers that are right, so where a term "
    "has one parent, P@10 can be 0.1 at most."
)


def write_report(model: Model, report: Report, path: str | os.PathLike[str]) -> None:
    """Write `report`, a result of `evaluate`, as one HTML file that loads nothing. It may replace only a report."""
    path = Path(path)
    if path.exists() and not (path.is_file() and path.read_bytes().startswith(_OPENING.encode())):
        raise InputError(f"{path}: exists and is not a taxokg report. Choose another path.")
    styles = "".join((PAGE / name).read_text("utf-8") for name in ("base.css", "report.css"))
    head = '<meta charset="utf-8"><meta name="viewport" content="width=device-width"><title>Model quality</title>'
    page = f"{_OPENING}{head}<style>{styles}</style></head><body>{sections(model, report)}</body></html>\n"
    write_file(path, page.encode())


def sections(model: Model, report: Report | None) -> str:
    """The figures, the reliability plot and the training curve, as one HTML element."""
    tasks = {task: figures for task, figures in (report or {}).items() if figures and figures.get("queries") != 0}
    kb, placing = model.kb, tasks.pop("placing", None)
    source = "validation edges that were hidden in training" if report is model.validation else "held-out edges"
    size = f"{len(kb.entities):,} entities, {len(kb.taxonomy):,} is-a edges and {len(kb.facts):,} facts"
    measured = f"Measured on {source}." if tasks or placing else "It had too few edges to validate on."
    about = f"The {model.config.model} model of {size}. {measured}"
    tiles = [
        _tile(f"{_TASKS[task]}: {_METRICS[metric][0]}", figure_text(figures, metric), _METRICS[metric][1])
        for task, figures in tasks.items()
        for metric in _HEADLINES.get(task, ())
        if metric in figures
    ]
    plots = [*_reliability(tasks), *_training(model)]
    parts = [tag("h1", "Model quality"), tag("p", about, class_="muted")]
    parts += _placing(placing) if placing else [tag("div", *_plain_tiles(tasks), class_="tiles")]
    if tasks:
        parts += [
            tag("h2", "The papers' metrics", class_="part"),
            tag("p", _ABOUT_METRICS, class_="muted"),
            tag("div", *tiles, class_="tiles"),
            tag("div", *(_table(task, figures) for task, figures in tasks.items()), class_="panels"),
        ]
    parts.append(tag("div", *plots, class_="panels"))
    return tostring(tag("div", *parts, class_="report"), encoding="unicode", method="html")


def _placing(figures: dict[str, Any]) -> list[Element]:
    """What a curator asks first: how often the parent is right, against a search, and how much needs no look."""
    searches = [figures[key] for key in ("nearest_label", "nearest_sibling") if figures.get(key)]
    tiles = []
    for title, metric in (("The first parent is right", "hits@1"), ("A right one is in the first three", "hits@3")):
        search = f"A search for the nearest label: {max(own[metric] for own in searches):.0%}." if searches else ""
        tiles.append(_tile(title, f"{figures[metric]:.0%}", f"Of {figures['queries']:,} held-out terms. {search}"))
    if figures.get("labels_only"):
        share = f"{figures['labels_only']['hits@1']:.0%}"
        tiles.append(_tile("Without a definition", share, "The first parent is right, from the label alone."))
    if "thresholds" in figures:
        tiles.append(_unseen_tile(figures["thresholds"]))
    cards = []
    for title, header, rows in placing_tables(figures):
        body = (tag("tr", tag("th", first), *(tag("td", cell) for cell in cells)) for first, *cells in rows)
        table = tag("table", tag("tr", *(tag("th", name) for name in header)), *body)
        cards.append(tag("section", tag("h2", title), table, class_="card"))
    summary = tag("p", placing_sentence(figures), class_="muted")
    return [tag("div", *tiles, class_="tiles"), summary, tag("div", *cards, class_="panels wide")]


def _unseen_tile(thresholds: list[dict[str, Any]]) -> Element:
    title = "Can be accepted unseen"
    reached = [row for row in thresholds if row["min_probability"] is not None and row["precision"] >= _SAFE]
    if not reached:
        return _tile(title, "None", f"At no probability were {_SAFE:.0%} of the first parents right. Look at each.")
    row = reached[0]
    least = row["min_probability"]
    which = f"those whose first parent has a probability of {least:.0%} or more" if least else "all"
    meaning = f"Of terms like the held-out ones: {which}. At least {row['precision']:.0%} were right."
    return _tile(title, f"{row['coverage']:.0%}", meaning)


def _plain_tiles(tasks: Report) -> list[Element]:
    """For a report without figures of placing."""
    return [
        _tile(title, f"{tasks[task][metric]:.0%}", f"Of {tasks[task]['queries']:,} held-out queries.")
        for task, metric, title in _PLAIN
        if tasks.get(task, {}).get(metric) is not None
    ]


def _tile(title: str, value: str, meaning: str) -> Element:
    return tag("div", tag("h3", title), tag("strong", value), tag("p", meaning, class_="muted"), class_="card")


def _table(task: str, overall: dict[str, Any]) -> Element:
    groups = {"all": overall} | {name: overall[name] for name in ("seen", "unseen") if name in overall}
    rows = [tag("tr", tag("td"), *(tag("th", name.capitalize()) for name in groups))]
    for metric, value in overall.items():
        if not isinstance(value, dict | list):
            name, meaning = _METRICS.get(metric, (metric.capitalize(), ""))
            cells = (tag("td", figure_text(group, metric)) for group in groups.values())
            rows.append(tag("tr", tag("th", name, title=meaning), *cells))
    note = "A query is unseen if it has a name with no training edge. In brackets: the 95% interval."
    return _panel(_TASKS.get(task, task), note, tag("table", *rows))


def _reliability(tasks: Report) -> list[Element]:
    lines = [
        Line(_TASKS[task], task, [(each["probability"], each["observed"]) for each in bins if each["answers"]])
        for task, figures in tasks.items()
        if (bins := figures.get("reliability"))
    ]
    if not any(line.points for line in lines):
        return []
    note = "On the dashed line, probabilities are exact."
    return [_panel("Reliability", note, chart(lines, "Probability", "Share that was true", diagonal=True))]


def _training(model: Model) -> list[Element]:
    history = model.history
    note = (
        "Of the embedding model alone, without the reranker."
        if model.config.evidence
        else "A point for each validation."
    )

    def line(name: str, colour: str, key: str) -> Line:
        return Line(name, colour, [(check["seconds"], check[key]) for check in history if check.get(key) is not None])

    plots = (
        ("Training curve", "Validation", [line("Parents: MAP", "concepts", "map"), line("Facts: MRR", "facts", "mrr")]),
        ("Training loss", "Loss", [line("Loss", "loss", "loss")]),
    )
    return [
        _panel(title, note, chart(drawn, "Seconds", axis))
        for title, axis, lines in plots
        if (drawn := [each for each in lines if each.points])
    ]


def _panel(title: str, note: str, content: Element) -> Element:
    return tag("section", tag("h2", title), tag("p", note, class_="muted"), content, class_="card")
