"""A sheet of proposed edges for people to judge, and the validity that their verdicts give."""

import csv
from pathlib import Path

import numpy as np
import polars as pl

from taxokg.errors import InputError
from taxokg.evaluation.protocol import Report, TopAnswers, answer_rows
from taxokg.formats.tables.delimited import guarded, read_delimited
from taxokg.formats.tables.rows import refuse
from taxokg.kb.adjacency import oriented
from taxokg.kb.graph import KnowledgeBase

_HEADER = ["task", "head", "relation", "tail", "valid"]
_TASKS = ("concepts", "facts")
_YES, _NO = ["yes", "y", "1", "true"], ["no", "n", "0", "false"]


def write_sheet(path: Path, kb: KnowledgeBase, tops: list[TopAnswers], queries: int, seed: int) -> None:
    """The best answers to `queries` random queries of each task, shuffled so that no rank sways a verdict."""
    rng = np.random.default_rng(seed)
    with path.open("x", encoding="utf-8-sig", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(_HEADER)
        for task, sides in zip(_TASKS, (tops[:1], tops[1:]), strict=True):
            chosen = rng.permutation(sum(len(side.queries) for side in sides)) < queries
            edges = [
                oriented(answer_rows(TopAnswers(side.inverse, side.queries[mask], side.best[mask])), side.inverse)
                for side, mask in zip(sides, np.split(chosen, [len(sides[0].queries)]), strict=False)
            ]
            rows = [
                (task, kb.entities.labels[head], kb.relations.labels[relation], kb.entities.labels[tail], "")
                for head, relation, tail in rng.permutation(np.concatenate(edges))
            ]
            table = pl.DataFrame(rows, dict.fromkeys(_HEADER, pl.String), orient="row")
            writer.writerows(table.select(guarded(pl.col(name)).alias(name) for name in _HEADER).rows())


def read_validity(path: Path) -> Report:
    """For each task, the share of judged rows that were found valid, and how many are judged and not."""
    rows = read_delimited(path).with_columns(pl.col("cells").list.eval(pl.element().str.to_lowercase()))
    header = rows.filter(pl.col("cells").list.contains("task") & pl.col("cells").list.contains("valid"))
    if header.is_empty():
        raise InputError(f"{path}: has no header with the columns task and valid. Use a sheet written by --sheet.")
    line, names = header.row(0)
    table = rows.filter(pl.col("line") > line).select(
        "line",
        *(
            pl.col("cells").list.get(names.index(name), null_on_oob=True).fill_null("").alias(name)
            for name in ("task", "valid")
        ),
    )
    refuse(table, ~pl.col("task").is_in(_TASKS), path, "the task should be concepts or facts.")
    refuse(table, ~pl.col("valid").is_in([*_YES, *_NO, ""]), path, "write yes or no under valid, or leave it empty.")
    report = {}
    for task in _TASKS:
        verdicts = table.filter(task=task)["valid"]
        judged = verdicts.filter(verdicts != "")
        report[task] = {
            "validity": judged.is_in(_YES).mean(),
            "judged": len(judged),
            "unjudged": len(verdicts) - len(judged),
        }
    return report
