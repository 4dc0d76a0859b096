"""What each family of signals adds: the combiners are fitted without it, and cross-validated on the training folds.

No validation or test edge is read. The shortlists stay the same, and only the right answers on them count.
"""

import argparse
from functools import partial
from pathlib import Path

import numpy as np
import torch
from runner import remembered, table
from taxokg.reranker.judge import Judge
from taxokg.reranker.learning import fit_members
from taxokg.reranker.links import UP
from taxokg.reranker.sheets import Sheets, without
from taxokg.reranker.shortlist import FEATURES

import taxokg
from taxokg.embedding.presets import PRESETS
from taxokg.evaluation.metrics import concept_metrics
from taxokg.kernels.jit import has_bfloat16
from taxokg.reranker.examples import Examples
from taxokg.reranker.fitting import fold_examples
from taxokg.text.embeddings import TextEmbeddings
from taxokg.text.encoder import TextEncoder

NOTHING = "nothing"
FAMILIES = [NOTHING, *dict.fromkeys(family for _, family in FEATURES[1:])]


def figures(examples: Examples, family: str) -> list[float | None]:
    parts = (without(examples.sheets.take(rows), [family]) for rows in torch.arange(len(examples.given)).split(512))
    examples = examples._replace(sheets=Sheets.joined([part._replace(features=part.features.half()) for part in parts]))
    torch.manual_seed(0)
    judge = Judge(1)
    fit_members(judge, examples, None, has_bfloat16())
    scores = judge.unbiased_scores(examples.sheets, examples.given).numpy()
    questions, places = examples.right.numpy().nonzero()
    ranks = 1 + (np.where(examples.right, -np.inf, scores)[questions] > scores[questions, places, None]).sum(1)
    is_up = (examples.sheets.relations == UP).numpy()[questions]
    terms = np.unique(questions[is_up], return_inverse=True)[1]
    return [concept_metrics(ranks[is_up], terms)["map"].mean() if is_up.any() else None, (1 / ranks[~is_up]).mean()]


def measure(folder: Path) -> dict[str, list]:
    kb = taxokg.load(folder).train
    text_embeddings = TextEmbeddings.of(kb, TextEncoder.fetch(PRESETS["evidence"]["text_model"]))
    examples = Examples.joined(part.take(part.right.any(1)) for part in fold_examples(kb, text_embeddings, 0))
    return {family: figures(examples, family) for family in FAMILIES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="benchmark folders")
    parser.add_argument("--results", type=Path, default=Path("runs"), help="where finished sets are kept")
    options, columns = parser.parse_args(), []
    for folder in options.data:
        own = remembered(options.results / f"ablation-{folder.name}.json", partial(measure, folder))
        changes = (zip(own[family], own[NOTHING], strict=True) for family in FAMILIES[1:])
        columns.append([" / ".join(f"{round(1000 * (new - old)):+}" for new, old in each if old) for each in changes])
    rows = zip(FAMILIES[1:], *columns, strict=True)
    table("Change in MAP / MRR, in thousandths", ["Without", *(folder.name for folder in options.data)], rows)


if __name__ == "__main__":
    main()
