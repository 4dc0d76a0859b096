"""Fit the weights that every ranker starts from, and write them to src/taxokg/reranker/prior.safetensors.

It learns from whole taxonomies and from small branches of them, with and without a text model. The weights belong to
features such as "the label ends in the candidate's", and hold no name and no edge.
"""

import argparse
import csv
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

import taxokg
from taxokg import Config, Dataset, KnowledgeBase
from taxokg.embedding.network import Network
from taxokg.embedding.training.run import Job, configure, train_network
from taxokg.kb.adjacency import UP
from taxokg.kb.taxonomy import children, descendants
from taxokg.kb.vocabulary import Details
from taxokg.kernels.jit import has_bfloat16
from taxokg.reranker.batch import Queries
from taxokg.reranker.examples import Examples, examples, fold_index
from taxokg.reranker.feature_batch import FACT
from taxokg.reranker.fitting import fit
from taxokg.reranker.folds import Fold, usual_candidates
from taxokg.reranker.holdout import KEPT, HeldOut, without_terms
from taxokg.reranker.prior import save_prior
from taxokg.reranker.ranker import Ranker
from taxokg.reranker.training import Split, training_examples

BRANCH_SIZES = (20, 25, 30, 40, 50, 70, 100, 150, 300)
HELD_TERMS, HELD_FACTS, OUTSIDERS, LISTING_SHARE = 0.25, 0.2, 0.1, 0.6
MOST_HELD, MOST_FACT_QUERIES = 800, 1200


def cases(kb: KnowledgeBase, rng: np.random.Generator) -> Iterator[tuple[KnowledgeBase, Config]]:
    branches = [np.append(descendants(kb, concept), concept) for concept in rng.permutation(kb.concepts)[:1500]]

    def nearest_in_size(size: int) -> KnowledgeBase:
        members = min(branches, key=lambda branch: abs(len(branch) - size))
        return kb.only(kb.edges[np.isin(kb.edges[:, ::2], members).all(axis=1)])

    yield kb, Config()
    for size in BRANCH_SIZES:
        yield nearest_in_size(size), Config()
    yield nearest_in_size(BRANCH_SIZES[-1]), Config(text_model="none", dim=32)


def without_labels(kb: KnowledgeBase, labels: set[str]) -> KnowledgeBase:
    rest = without_terms(kb, np.array([label.casefold() in labels for label in kb.entities.labels]))
    return rest.only(rest.edges)


def examples_of(kb: KnowledgeBase, source: KnowledgeBase, stated: Config, kept: Path) -> Examples:
    """The networks are kept, so that a change to the features needs no tuning again."""
    (config, encoder), rng = configure(stated, kb), np.random.default_rng(0)
    terms = min(int(HELD_TERMS * len(np.unique(kb.taxonomy[:, 0]))), MOST_HELD)
    held = HeldOut.of(kb, terms, int(HELD_FACTS * len(kb.facts)), rng)
    split = Split(kb, kb, held.rest(config.encoder == "text"), KnowledgeBase(), None, held)
    if not kept.exists():
        network = train_network(config, encoder, Dataset(kb), split.learned, KnowledgeBase(), Job(0)).network
        taxokg.Model(config.model_copy(update={"evidence": False}), kb, network).save(kept)
    network = taxokg.Model.load(kept).network
    listing = with_listed_children(kb, held.terms != KEPT, rng)
    split = split._replace(train=listing, unlearned=held._replace(whole=listing))
    found = Examples.joined([*training_examples(split, network), *outsiders(kb, source, network, rng)])
    rows = torch.randperm(len(found))
    is_fact = found.batch.kinds[rows] == FACT
    return found.take(rows[~is_fact | (is_fact.cumsum(0) < MOST_FACT_QUERIES)])


def with_listed_children(kb: KnowledgeBase, is_held: np.ndarray, rng: np.random.Generator) -> KnowledgeBase:
    """A request for a grouping term often lists its members, which a published definition seldom does."""
    names, details = kb.entities, dict(kb.entities.details)
    for term in kb.concepts[is_held[kb.concepts] & (rng.random(len(kb.concepts)) < LISTING_SHARE)]:
        own, shared = details.get(names.ids[term], Details()), names.labels[term].split()
        members = [names.labels[child].split() for child in rng.permutation(children(kb, term))[:4]]
        listed = ", ".join(" ".join(word for word in words if word not in shared) for words in members)
        if own.definition:
            details[names.ids[term]] = replace(own, definition=f"{own.definition} Includes {listed}.")
    return replace(kb, entities=replace(names, details=details))


def outsiders(
    kb: KnowledgeBase, source: KnowledgeBase, network: Network, rng: np.random.Generator
) -> Iterator[Examples]:
    """Terms from the source's other branches, for which no parent in this one is right."""
    others = np.flatnonzero(kb.entities.numbers_of(source.entities) < 0)
    chosen = rng.permutation(others)[: min(int(OUTSIDERS * len(kb.entities)) + 3, 12)]
    if len(chosen):
        wider, anchors = kb.with_names(source.entities.take(chosen)), len(kb.entities) + np.arange(len(chosen))
        queries = Queries(anchors, np.full(len(anchors), UP), usual_candidates(wider))
        # A term is never its own candidate, so this answer is missing and on no shortlist.
        hidden = np.column_stack([anchors, queries.relations, anchors])
        fold = Fold(wider, hidden, [queries], [np.full(len(anchors), np.nan, np.float32)])
        yield from examples(fold_index(wider, kb, network, with_embedding=True), fold)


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
                found = examples_of(kb, source, config, options.networks / f"{path.stem}-{number}")
                print(path.name, kb, len(found), "queries", flush=True)
                yield found

    ranker = Ranker()
    fit(ranker, Examples.joined(parts(), 20_000), passes=3, rate=0.01, seconds=None, bfloat16=has_bfloat16())
    save_prior(ranker)


if __name__ == "__main__":
    main()
