"""Fit the weights that every ranker starts from, and write them to src/taxokg/reranker/prior.safetensors.

It learns from whole taxonomies and from small branches of them, with and without a text model. The weights belong to
features such as "the label ends in the candidate's", and hold no name and no edge.
"""

import argparse
import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch

import taxokg
from taxokg import Config, Dataset, KnowledgeBase
from taxokg.embedding.training.run import Job, configure, train_network
from taxokg.kb.taxonomy import descendants
from taxokg.kernels.jit import has_bfloat16
from taxokg.reranker.examples import Examples
from taxokg.reranker.fitting import fit
from taxokg.reranker.holdout import without_terms
from taxokg.reranker.prior import save_prior
from taxokg.reranker.ranker import Ranker
from taxokg.reranker.training import Split, training_examples

BRANCH_SIZES = (25, 40, 60, 120, 300)
MOST_TERMS, MOST_EXAMPLES = 2500, 5000


def cases(kb: KnowledgeBase, rng: np.random.Generator) -> Iterator[tuple[KnowledgeBase, Config]]:
    branches = [np.append(descendants(kb, concept), concept) for concept in rng.permutation(kb.concepts)[:1500]]

    def nearest_in_size(size: int) -> KnowledgeBase:
        members = min(branches, key=lambda branch: abs(len(branch) - size))
        return kb.only(kb.edges[np.isin(kb.edges[:, ::2], members).all(axis=1)])

    yield kb if len(kb.entities) < 1.5 * MOST_TERMS else nearest_in_size(MOST_TERMS), Config()
    for size in BRANCH_SIZES:
        yield nearest_in_size(size), Config()
    yield nearest_in_size(BRANCH_SIZES[-1]), Config(text_model="none", dim=32)


def without_labels(kb: KnowledgeBase, labels: set[str]) -> KnowledgeBase:
    rest = without_terms(kb, np.array([label.casefold() in labels for label in kb.entities.labels]))
    return rest.only(rest.edges)


def examples_of(kb: KnowledgeBase, stated: Config, kept: Path) -> Examples:
    """The networks are kept, so that a change to the features needs no tuning again."""
    config, encoder = configure(stated, kb)
    split = Split.of(Dataset(kb), config)
    if not kept.exists():
        network = train_network(config, encoder, Dataset(kb), split.learned, KnowledgeBase(), Job(0)).network
        taxokg.Model(config.model_copy(update={"evidence": False}), kb, network).save(kept)
    network = taxokg.Model.load(kept).network
    found = Examples.joined(training_examples(split, network))
    return found.take(torch.randperm(len(found))[:MOST_EXAMPLES])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sources", type=Path, nargs="+", help="taxonomies and ontologies")
    parser.add_argument("--exclude", type=Path, nargs="*", default=[], help="tables of test terms, to leave out")
    parser.add_argument("--networks", type=Path, default=Path("runs/prior"), help="where tuned encoders are kept")
    options = parser.parse_args()
    rows = (row for path in options.exclude for row in csv.DictReader(path.read_text("utf-8").splitlines()))
    test_labels = {row["label"].casefold() for row in rows}
    torch.manual_seed(0)

    def parts() -> Iterator[Examples]:
        for path in options.sources:
            source = without_labels(taxokg.load(path).train, test_labels)
            for number, (kb, config) in enumerate(cases(source, np.random.default_rng(0))):
                found = examples_of(kb, config, options.networks / f"{path.stem}-{number}")
                print(path.name, kb, len(found), "queries", flush=True)
                yield found

    ranker = Ranker()
    fit(ranker, Examples.joined(parts(), 20_000), passes=4, rate=0.01, seconds=None, bfloat16=has_bfloat16())
    save_prior(ranker)


if __name__ == "__main__":
    main()
