"""Pairs of entities that may be one thing: they read alike, or stand in the same places in the graph."""

import re
from collections import defaultdict
from difflib import SequenceMatcher
from itertools import pairwise

import numpy as np
from scipy.sparse import csr_array, triu

from taxokg.arrays import Ints, Reals
from taxokg.kb.graph import Edge, KnowledgeBase
from taxokg.kb.taxonomy import near_duplicates
from taxokg.metagraph.affinity import Hypergraph
from taxokg.scorer import Reason

SAME_AS = "same_as"

_SAME_LABEL, _SPELLING, _SHARED_SYNONYM = 0.95, 0.8, 0.6  # how much each sign in the text says
_AFFINITY = 0.4  # how much the same places say: siblings often have them
_LEAST_OVERLAP = 0.5  # of trigrams, before two names are compared letter by letter
_LEAST_RATIO = 0.88  # of letters that match, in the words that differ
_LEAST_AFFINITY = 0.9  # for a pair whose names say nothing
_SMALL = 8  # members of a hyperedge: sharing a larger one says little, and makes many pairs
_FEWEST_SHARED = 3


def likely_duplicates(kb: KnowledgeBase) -> dict[Edge, list[Reason]]:
    """Each pair as an edge with the relation `SAME_AS`, with its reasons, most likely first."""
    hypergraph = Hypergraph.of(kb)
    names = [" ".join(re.findall(r"[^\W_]+|[+#]", label.casefold())) for label in kb.entities.labels]
    memberships = hypergraph.incidence().T.tocsr()
    namesakes = _namesakes(kb) if kb.has_text else {}
    found = [np.array(list(namesakes), np.int64).reshape(-1, 2), _sharing_places(hypergraph, memberships)]
    pairs = np.unique(np.sort(np.concatenate(found + (_close_in_order(names) if kb.has_text else []))), axis=0)
    # The metagraph's affinity sums the weights of the shared hyperedges. As a cosine it is 1 for the same places.
    affinities = _cosines(csr_array(memberships * np.sqrt(hypergraph.weights)), pairs)
    shared = (memberships[pairs[:, 0]] * memberships[pairs[:, 1]]).sum(axis=1)
    affinities *= np.minimum(shared / _FEWEST_SHARED, 1)  # two leaves of one parent are not alike for that alone
    close = _cosines(_trigrams(names), pairs) >= _LEAST_OVERLAP
    links, rows = kb.with_edges(kb.edges * np.array([1, 0, 1])), np.insert(pairs, 1, 0, axis=1)  # of whatever relation
    linked = links.states(rows) | links.states(rows[:, ::-1])

    duplicates = {}
    for row, (first, second) in enumerate(pairs.tolist()):
        affinity = float(affinities[row])
        if (first, second) in namesakes:
            text, wording = namesakes[first, second]
        elif linked[row]:
            continue  # an edge between two entities tells them apart
        else:
            text = _likeness(names[first], names[second]) if kb.has_text and close[row] else 0
            wording = "Their names differ by a few letters."
        if text or affinity >= _LEAST_AFFINITY:
            reasons = [Reason(wording, text, [])] if text else []
            if shared[row]:
                wording = f"Edges in common: {shared[row]:.0f} (affinity {affinity:.2f})."
                reasons.append(Reason(wording, _AFFINITY * affinity, []))
            duplicates[kb.entities.ids[first], SAME_AS, kb.entities.ids[second]] = reasons
    return dict(sorted(duplicates.items(), key=lambda pair: -sum(reason.weight for reason in pair[1])))


def _namesakes(kb: KnowledgeBase) -> dict[tuple[int, int], tuple[float, str]]:
    """Entities that go by one name, each paired with the next, with how much that says and its wording."""
    names, owners = kb.entities, defaultdict(set)
    texts = zip(names.ids, names.labels, names.synonyms, strict=True)
    for entity, text in ((name, text.lower()) for name, label, more in texts for text in (label, *more)):
        owners[text].add(names.numbers[entity])
    by_synonym = {
        pair: (_SHARED_SYNONYM, f"Both are called “{text}”.")
        for text, numbers in owners.items()
        for pair in pairwise(sorted(numbers))
    }
    wording = "Their labels differ at most in case, accents, punctuation or a plural."
    return by_synonym | {pair: (_SAME_LABEL, wording) for group in near_duplicates(names) for pair in pairwise(group)}


def _likeness(first: str, second: str) -> float:
    """How likely two names are spellings of one. Another word, a prefix or other digits make another thing."""
    left, right = (
        "".join(word for word in own.split() if word not in other.split())
        for own, other in ((first, second), (second, first))
    )
    if left[:2] != right[:2] or re.findall(r"\d+", first) != re.findall(r"\d+", second):
        return 0
    ratio = SequenceMatcher(None, left, right).ratio()
    return _SPELLING * ratio if ratio >= _LEAST_RATIO else 0


def _sharing_places(hypergraph: Hypergraph, memberships: csr_array) -> Ints:
    small = memberships[:, np.flatnonzero(np.diff(hypergraph.starts) <= _SMALL)]
    shared = triu(small @ small.T, 1).tocoo()
    return np.column_stack([shared.row, shared.col])[shared.data >= _FEWEST_SHARED].astype(np.int64)


def _close_in_order(names: list[str]) -> list[Ints]:
    """Names that are neighbours when sorted forwards, backwards or word by word. A typo spoils only one order."""
    keys = names, [name[::-1] for name in names], [" ".join(sorted(name.split())) for name in names]
    orders = (np.array(sorted(range(len(names)), key=key.__getitem__), np.int64) for key in keys)
    return [np.column_stack([order[:-gap], order[gap:]]) for order in orders for gap in (1, 2)]


def _trigrams(names: list[str]) -> csr_array:
    columns: dict[str, int] = {}
    rows = [
        {columns.setdefault(f" {name} "[start : start + 3], len(columns)) for start in range(len(name))}
        for name in names
    ]
    starts = np.cumsum([0, *map(len, rows)])
    cells = np.array([column for row in rows for column in row], np.int64)
    return csr_array((np.ones(len(cells)), cells, starts), (len(names), len(columns) + 1))


def _cosines(vectors: csr_array, pairs: Ints) -> Reals:
    lengths = np.sqrt((vectors * vectors).sum(axis=1))
    products = (vectors[pairs[:, 0]] * vectors[pairs[:, 1]]).sum(axis=1)
    return products / np.maximum(lengths[pairs].prod(axis=1), 1e-30)
