"""What each feature family adds: the ranker is fitted without it, and examined on validation queries.

No test edge is read, and the shortlists stay the same.
"""

import argparse
import time
from functools import partial
from pathlib import Path

import torch
from runner import remembered, table

import taxokg
from taxokg.embedding.training.run import Job, configure, train_network
from taxokg.kernels.jit import has_bfloat16
from taxokg.reranker.examples import Examples
from taxokg.reranker.feature_batch import COLUMNS, FACT, PARENT
from taxokg.reranker.features import FAMILIES
from taxokg.reranker.fitting import fit
from taxokg.reranker.ranker import EMPTY, Ranker
from taxokg.reranker.training import Split, training_examples, validation_examples

NOTHING = "nothing"
NAMES = [NOTHING, *(family.name for family in FAMILIES)]
PASSES, RATE = 2, 0.01


def mean_reciprocal_ranks(train: Examples, valid: Examples, family: str) -> list[float | None]:
    """For parents and for facts. The ranker starts afresh, since the prior leans on every family."""
    torch.manual_seed(0)
    ranker, kept = Ranker(), torch.tensor([not column.startswith(f"{family}:") for column in COLUMNS])
    ranker.register_forward_pre_hook(
        lambda _, given: (given[0]._replace(features=given[0].features * kept), *given[1:])
    )
    ranker.choose_relations(train.batch.relations)
    fit(ranker, train, passes=PASSES, rate=RATE, seconds=None, bfloat16=has_bfloat16())
    with torch.no_grad():
        scores = torch.cat([ranker(valid.batch.take(rows)).scores for rows in torch.arange(len(valid)).split(128)])
    queries, places = valid.right.nonzero().T
    ranks = 1 + (scores.masked_fill(valid.right, EMPTY)[queries] > scores[queries, places, None]).sum(1)
    by_kind = (1 / ranks[valid.batch.kinds[queries] == kind] for kind in (PARENT, FACT))
    return [float(values.mean()) if len(values) else None for values in by_kind]


def measure(path: Path) -> dict[str, list]:
    data = taxokg.load(path)
    config, encoder = configure(taxokg.Config(), data.train)
    split, job = Split.of(data, config), Job(time.monotonic())
    network = train_network(config, encoder, data, split.learned, taxokg.KnowledgeBase(), job).network
    found = Examples.joined(training_examples(split, network))
    valid = Examples.joined(validation_examples(split, network))
    return {family: mean_reciprocal_ranks(found, valid, family) for family in NAMES}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, nargs="+", help="benchmark folders or taxonomy files")
    parser.add_argument("--results", type=Path, default=Path("runs"), help="where finished sets are kept")
    options, columns = parser.parse_args(), {}
    for path in options.data:
        name = (path if path.is_dir() else path.parent).name
        own = remembered(options.results / f"ablation-{name}.json", partial(measure, path))
        changes = (zip(own[family], own[NOTHING], strict=True) for family in NAMES[1:])
        columns[name] = [" / ".join(f"{round(1000 * (new - old)):+}" for new, old in each if old) for each in changes]
    rows = zip(NAMES[1:], *columns.values(), strict=True)
    table("Change in MRR for parents / facts, in thousandths", ["Without", *columns], rows)


if __name__ == "__main__":
    main()
