"""What a data set holds: counts, unseen names, histograms, overlap between splits, and the taxonomy's health."""

from itertools import combinations
from typing import Any

import numpy as np

from taxokg.arrays import Ints
from taxokg.kb import taxonomy
from taxokg.kb.graph import Dataset, KnowledgeBase

MOST_EXAMPLES = 100


def statistics(data: Dataset) -> dict[str, Any]:
    whole = data.whole()
    parts = {name: whole.with_edges(whole.locate(part)[1]) for name, part in data.parts.items() if len(part)}
    return {
        **_counts(whole),
        "entities": len(whole.entities),  # a file may declare entities that no edge uses
        "health": _health(whole),
        "splits": {name: _counts(part) for name, part in parts.items()},
        "unseen": {
            name: _unseen_shares(part, parts["train"])
            for name, part in parts.items()
            if name != "train" and "train" in parts
        },
        "overlap": {
            f"{first}/{second}": _overlap(parts[first], parts[second]) for first, second in combinations(parts, 2)
        },
        "histograms": {kind: _histogram(counts) for kind, counts in _frequencies(whole).items()},
    }


def _health(kb: KnowledgeBase) -> dict[str, Any]:
    """Counts, and the first few of each finding. An example is the list of the entities that it is about."""
    findings: dict[str, Any] = {
        "roots": taxonomy.roots(kb)[:, None],
        "orphans": taxonomy.orphans(kb)[:, None],
        "obsolete": np.flatnonzero(kb.obsolete)[:, None],
        "cycles": taxonomy.cycles(kb),
        "redundant_edges": taxonomy.redundant_edges(kb)[:, ::2],
        "near_duplicates": taxonomy.near_duplicates(kb.entities),
    }
    examples = {
        kind: [
            [{"id": kb.entities.ids[number], "label": kb.entities.labels[number]} for number in example]
            for example in found[:MOST_EXAMPLES]
        ]
        for kind, found in findings.items()
    }
    counts = {kind: len(found) for kind, found in findings.items()}
    return {"depth": int(taxonomy.depths(kb).max(initial=0)), **counts, "examples": examples}


def _frequencies(kb: KnowledgeBase) -> dict[str, Ints]:
    return {
        "entities": kb.degrees,
        "concepts": np.bincount(kb.taxonomy[:, 2], minlength=len(kb.entities)),
        "relations": kb.relation_counts[1:],
    }


def _counts(kb: KnowledgeBase) -> dict[str, int]:
    names = {kind: int(np.count_nonzero(counts)) for kind, counts in _frequencies(kb).items()}
    return {**names, "terms": len(_terms(kb)), "facts": len(kb.facts), "taxonomy_edges": len(kb.taxonomy)}


def _terms(kb: KnowledgeBase) -> Ints:
    return np.unique(kb.taxonomy[:, 0])


def _unseen_shares(part: KnowledgeBase, train: KnowledgeBase) -> dict[str, float | None]:
    trained = _frequencies(train)
    return {
        kind: float(np.mean(trained[kind][counts > 0] == 0)) if counts.any() else None
        for kind, counts in _frequencies(part).items()
    }


def _overlap(first: KnowledgeBase, second: KnowledgeBase) -> dict[str, int]:
    return {
        "facts": int(first.states(second.facts).sum()),
        "taxonomy_edges": int(first.states(second.taxonomy).sum()),
        "terms": len(np.intersect1d(_terms(first), _terms(second))),
    }


def _histogram(counts: Ints) -> dict[str, int]:
    """How many names occur 1, 2-3, 4-7, ... times."""
    bins = np.bincount(np.log2(counts[counts > 0]).astype(np.int64))
    return {f"{2**power}-{2 ** (power + 1) - 1}" if power else "1": int(size) for power, size in enumerate(bins)}
