"""How well a batch of new terms is placed, beside searches for the nearest label."""

from typing import Any

import numpy as np

from taxokg.arrays import Bools, Floats, Ints, Reals
from taxokg.evaluation.metrics import figure_text, interval, means
from taxokg.kb import taxonomy
from taxokg.kb.graph import KnowledgeBase
from taxokg.kernels.selection import best_columns
from taxokg.placing import BatchPlacer, Hierarchy, Parents, parents_first, possible_parents, probability
from taxokg.scorer import Scorer
from taxokg.text.embeddings import TextEmbeddings

DEPTHS = (1, 3, 10)
PRECISIONS = (0.8, 0.9, 0.95)
_FEWEST_COVERED = 10  # terms; the share right among fewer says nothing
_TERMS_AT_ONCE = 64
_METHODS = {
    "labels_only": "taxokg, without definitions",
    "nearest_label": "The nearest label",
    "nearest_sibling": "Its parent",
}


def evaluate_placing(
    scorer: Scorer, terms: Ints, edges: Ints, text_embeddings: TextEmbeddings | None
) -> dict[str, Any]:
    """Place `terms` together, as `complete` does, and score them by their right is-a `edges`.

    The scorer's knowledge base has the terms, but not those edges. A term without a right parent is placed, but not
    scored. Without text embeddings there is no search to compare with.
    """
    kb, right = scorer.kb, set(map(tuple, edges[:, ::2].tolist()))
    scored = np.intersect1d(terms, edges[:, 0])

    def hits(rankings: list[list[int]]) -> dict[int, Bools]:
        pairs = list(zip(scored.tolist(), rankings, strict=True))
        return {
            k: np.array([any((term, each) in right for each in own[:k]) for term, own in pairs], bool) for k in DEPTHS
        }

    def figures(found: dict[int, Bools]) -> dict[str, Any]:
        return means({f"hits@{k}": own * 1.0 for k, own in found.items()}, np.ones(len(scored), bool))

    chosen = BatchPlacer(scorer, terms, possible_parents(scorer, kb)).place(max(DEPTHS), Hierarchy.of(kb))
    found = hits([[parent.entity for parent in chosen[term]] for term in scored.tolist()])
    report = figures(found)
    if scorer.calibrated and len(scored):
        firsts = {term: probability(own[0].score) if own else 0.0 for term, own in chosen.items()}
        weakest = _weakest_links(chosen, firsts)
        report["mean_probability"] = float(np.mean([firsts[term] for term in scored]))
        report["thresholds"] = thresholds(np.array([weakest[term] for term in scored]), found[1])
    if text_embeddings is not None and text_embeddings.encoder is not None:
        nearest = nearest_terms(kb, text_embeddings.widened(kb).entities, scored)
        report["nearest_label"] = figures(hits(nearest))
        report["nearest_sibling"] = figures(hits([parents_of_all(kb, own) for own in nearest]))
    return report


def thresholds(probabilities: Reals, right: Bools) -> list[dict[str, Any]]:
    """For each precision, the lowest `--min-probability` that reaches it, and the share of terms that it keeps."""
    cuts = np.arange(100) / 100
    is_covered = probabilities >= cuts[:, None]
    covered, correct = is_covered.sum(axis=1), (is_covered & right).sum(axis=1)
    found = []
    for precision in PRECISIONS:
        reached = np.flatnonzero((covered >= _FEWEST_COVERED) & (correct / covered.clip(1) >= precision))
        row: dict[str, Any] = {"precision": precision, "min_probability": None, "coverage": 0.0, "interval": None}
        if len(reached):
            cut, count = reached[0], int(covered[reached[0]])
            row["min_probability"], row["coverage"] = float(cuts[cut]), count / len(right)
            row["interval"] = interval(int(correct[cut]) / count, count)
        found.append(row)
    return found


def _weakest_links(chosen: Parents, firsts: dict[int, float]) -> dict[int, float]:
    """A least probability that drops a new term drops those below it too."""
    weakest: dict[int, float] = {}
    for term in parents_first(chosen, chosen):
        weakest[term] = min([firsts[term], *(weakest.get(parent.entity, 1) for parent in chosen[term][:1])])
    return weakest


def nearest_terms(kb: KnowledgeBase, vectors: Floats, terms: Ints) -> list[list[int]]:
    """For each of `terms`, the terms of the taxonomy with the nearest vectors: the search that a curator would try."""
    known = np.flatnonzero(kb.ends_of(kb.taxonomy) & ~kb.obsolete)
    columns = vectors[known].T
    chunks = np.split(terms, range(_TERMS_AT_ONCE, len(terms), _TERMS_AT_ONCE))
    return [known[best_columns(row, 5 * max(DEPTHS))].tolist() for chunk in chunks for row in vectors[chunk] @ columns]


def parents_of_all(kb: KnowledgeBase, terms: list[int]) -> list[int]:
    return list(dict.fromkeys(parent for term in terms for parent in taxonomy.parents(kb, term)))


def placing_tables(figures: dict[str, Any]) -> list[tuple[str, list[str], list[list[str]]]]:
    """The figures in plain words, as tables with a title, a header and rows."""
    methods = {"taxokg": figures} | {title: figures[key] for key, title in _METHODS.items() if figures.get(key)}
    rows = [[title, *(percent(own, f"hits@{k}") for k in DEPTHS)] for title, own in methods.items()]
    header = ["A right parent is", "first", "in the first 3", "in the first 10"]
    tables = [(f"Placing {figures['queries']:,} new terms", header, rows)]
    if "thresholds" in figures:
        header = ["To have right", "--min-probability", "terms placed", "right (95% interval)"]
        tables.append(("Accepting first parents unseen", header, list(map(_threshold_cells, figures["thresholds"]))))
    return tables


def _threshold_cells(row: dict[str, Any]) -> list[str]:
    if row["min_probability"] is None:
        return [f"{row['precision']:.0%}", "none reaches it", "-", "-"]
    low, high = row["interval"]
    return [
        f"{row['precision']:.0%}",
        f"{row['min_probability']:.2f}",
        f"{row['coverage']:.0%}",
        f"{low:.0%} to {high:.0%}",
    ]


def placing_sentence(figures: dict[str, Any]) -> str:
    first, three, ten = (percent(figures, f"hits@{k}") for k in DEPTHS)
    sentence = (
        f"Of {figures['queries']:,} held-out terms, the first parent is right for {first}; "
        f"a right one is in the first three for {three}, and in the first ten for {ten}."
    )
    if figures.get("labels_only"):
        sentence += f" Without definitions the first is right for {percent(figures['labels_only'], 'hits@1')}."
    if searches := [figures[key] for key in ("nearest_label", "nearest_sibling") if key in figures]:
        best = max(searches, key=lambda search: search["hits@1"])
        sentence += f" Nearest-label search gets {percent(best, 'hits@1')}."
    return sentence


def percent(figures: dict[str, Any], name: str) -> str:
    return figure_text(figures, name, ".0%")
