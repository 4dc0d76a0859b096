"""Why two terms may be one thing, in words that a curator can check."""

from collections.abc import Callable, Iterable
from math import log

import numpy as np

from taxokg.arrays import Ints
from taxokg.kb.graph import IS_A, Edge
from taxokg.matching import names, network
from taxokg.matching.comparison import KEPT_APART, Comparison
from taxokg.matching.network import SAME
from taxokg.matching.terms import Terms
from taxokg.scorer import Reason

_EXAMPLES = 3
_LEAST_WEIGHT = 0.2  # in log odds
_LIKE_DEFINITIONS = 0.5
_OBJECTIONS = {
    "conflict": "with the likely pairs, this one would join two things that differ",
    "definitions": "their definitions are about other things",
    "inverses": "one reads as the inverse of the other",
    "scope": "the label of one is listed as a broad or narrow synonym of the other",
    "unrelated": "they have neither a word nor a fact in common",
}

Statement = tuple[str, list[Edge]] | None


def reasons(comparison: Comparison, rows: Ints) -> list[list[Reason]]:
    """For each of some pairs, what speaks for it, strongest first, and then any rule that speaks against it."""
    weights = network.shipped(comparison.reading)
    log_odds = weights.log_odds(comparison.features, rows)[:, SAME]
    found: list[list[Reason]] = [[] for _ in rows]
    for word, features in _kinds_of_evidence(weights.features):
        falls = log_odds - weights.log_odds(comparison.features, rows, without=features)[:, SAME]
        for own, row, fall in zip(found, rows.tolist(), falls.tolist(), strict=True):
            if (fall >= _LEAST_WEIGHT or not own) and (statement := word(_Pair(comparison, row))):
                own.append(Reason(statement[0], round(fall, 3), statement[1]))
    objections = comparison.objections()
    for own, row in zip(found, rows.tolist(), strict=True):
        own.sort(key=lambda reason: -reason.weight)
        if rule := next((rule for rule, applies in objections.items() if applies[row]), None):
            own.append(Reason(f"Against: {_objection(_Pair(comparison, row), rule)}.", round(log(KEPT_APART), 3), []))
    return found


class _Pair:
    def __init__(self, comparison: Comparison, row: int) -> None:
        self.comparison, self._row = comparison, row
        self.sides = comparison.left, comparison.right
        self.terms: list[int] = comparison.pairs[row].tolist()
        self.labels = [side.labels[term] for side, term in zip(self.sides, self.terms, strict=True)]
        self.names = [side.names[name] for side, name in zip(self.sides, comparison.closest_names[row], strict=True)]

    def __getitem__(self, feature: str) -> float:
        values = self.comparison.features.get(feature)
        return 0 if values is None else float(values[self._row])

    def quoted(self, side: int) -> str:
        """The name that was compared, and whose synonym it is."""
        name, label = self.names[side], self.labels[side]
        return f"“{name.text}”" if name is label else f"“{name.text}” (a synonym of “{label.text}”)"


def _kinds_of_evidence(features: tuple[str, ...]) -> list[tuple[Callable[[_Pair], Statement], tuple[str, ...]]]:
    """How to word each kind, and the features behind it."""

    def having(*parts: str) -> tuple[str, ...]:
        return tuple(name for name in features if any(part in name for part in parts))

    of_names = having("same_", "_share", "_extra", "extras_", "alike", "inside", "acronym", "contraction", "synonym")
    of_names += having("names_meaning", "labels_meaning", "rival_meaning", "rival_spelling", "rival_name", "_in_names")
    of_facts = having("neighbours_shared", "directed_shared", "topics_meaning", "alias")
    of_taxonomy = having("same_parent", "ancestors_", "parent_above", "children_share")
    return [
        (_names, tuple(name for name in of_names if name not in of_facts + of_taxonomy)),
        (_substitution, having("seen_in_", "changeable", "most_telling", "explained")),
        (_definitions, having("definitions_")),
        (_facts, of_facts),
        (_taxonomy, of_taxonomy),
    ]


def _names(pair: _Pair) -> Statement:
    if pair.comparison.reading == "edges":
        return None
    first, second = pair.quoted(0), pair.quoted(1)
    short, long = (first, second) if len(pair.names[0].key) <= len(pair.names[1].key) else (second, first)
    if pair["same_label"]:
        text = "The labels are the same but for case, accents, punctuation or a plural."
    elif pair["same_key"]:
        synonyms = [(name, label) for name, label in zip(pair.names, pair.labels, strict=True) if name is not label]
        text = f"“{synonyms[0][0].text}” is a synonym of {_listed(label.text for _, label in synonyms)}."
    elif pair["same_name"]:
        text = "They have a synonym in common."
    elif pair["related_synonym"]:
        text = "A name of one is listed as a related synonym of the other."
    elif pair["same_words"]:
        text = f"{first} and {second} have the same words."
    elif pair["same_core"]:
        text = f"{first} and {second} differ only in a company's form."
    elif pair["acronym"]:
        text = f"{short} is the initials of {long}."
    elif pair["left_inside"] or pair["right_inside"]:
        text = f"{short} is part of {long}."
    elif pair["extras_alike"] >= 0.75:
        text = f"{first} and {second} differ by a few letters."
    elif pair["contraction"]:
        text = f"{short} may be short for {long}."
    elif pair.comparison.reading == "meaning":
        text = f"{first} and {second} have a likeness in meaning of {pair['names_meaning']:.2f}."
    else:
        text = f"{first} and {second} have {pair['letters_alike']:.0%} of their letters in common."
    return text, []


def _substitution(pair: _Pair) -> Statement:
    count = round(np.expm1(pair["seen_in_synonyms"]))
    if not count:
        return None
    words = _listed(" ".join(own) for own in names.differing_words(*pair.names) if own)
    return f"Known synonyms that differ in just the same way ({words}): {count}.", []


def _definitions(pair: _Pair) -> Statement:
    likeness = pair["definitions_meaning" if pair.comparison.reading == "meaning" else "definitions_overlap"]
    if likeness < _LIKE_DEFINITIONS:
        return None
    return f"The definitions are alike ({likeness:.2f}): “{pair.sides[1].details[pair.terms[1]].definition}”", []


def _facts(pair: _Pair) -> Statement:
    if pair.sides[0].of_relations:
        return _restated_facts(pair)
    if pair["alias"]:
        return "A fact gives one as another name of the other.", []
    labels, edges = _in_common(pair, is_a=False)
    return (f"Both are linked to {_listed(labels)}.", edges) if labels else None


def _taxonomy(pair: _Pair) -> Statement:
    labels, edges = _in_common(pair, is_a=True)
    return (f"Both have the parents or children {_listed(labels)}.", edges) if labels else None


def _in_common(pair: _Pair, is_a: bool) -> tuple[list[str], list[Edge]]:
    """The labels of a few neighbours that both have, and the edges to them."""
    if pair.comparison.groups is None:
        return [], []
    first, second = (
        _edges_by_group(side, term, groups, is_a)
        for side, term, groups in zip(pair.sides, pair.terms, pair.comparison.groups, strict=True)
    )
    shared = [group for group in second if group in first][:_EXAMPLES]
    edges = [
        side.kb.edge_ids(own[group][1][None])[0]
        for group in shared
        for side, own in zip(pair.sides, (first, second), strict=True)
    ]
    return sorted(pair.sides[1].labels[second[group][0]].text for group in shared), edges


def _edges_by_group(side: Terms, term: int, groups: Ints, is_a: bool) -> dict[object, tuple[int, Ints]]:
    """For each group of the term's neighbours, one of them and the edge to it. Parents and children stay apart."""
    edges = side.edges_at(term)
    found: dict[object, tuple[int, Ints]] = {}
    for edge in edges[(edges[:, 1] == IS_A) == is_a]:
        is_head = edge[0] == term
        neighbour = int(edge[2] if is_head else edge[0])
        found.setdefault((groups[neighbour], is_a and is_head), (neighbour, edge))
    return found


def _restated_facts(pair: _Pair) -> Statement:
    kb = pair.sides[0].kb
    first, second = (
        {(edge[0], edge[2]): edge for edge in pair.sides[0].edges_at(term).tolist()} for term in pair.terms
    )
    shared = [ends for ends in first if ends in second]
    if not shared:
        return None
    example = _listed(kb.entities.labels[end] for end in shared[0])
    edges = kb.edge_ids(np.array([own[ends] for ends in shared[:_EXAMPLES] for own in (first, second)]))
    return f"Pairs that both link: {len(shared)}, such as {example}.", edges


def _objection(pair: _Pair, rule: str) -> str:
    if rule in _OBJECTIONS:
        return _OBJECTIONS[rule]
    if rule == "edges":
        return "they have many heads and no fact in common" if pair.sides[0].of_relations else "a fact links the two"
    if opposites := names.opposite_words(*names.differing_words(*pair.names)):
        return f"{_listed(opposites)} exclude each other"
    return "their numbers or letters differ" if pair["clashing_numbers"] else "one is negated"


def _listed(texts: Iterable[str]) -> str:
    *rest, last = (f"“{text}”" for text in texts)
    return f"{', '.join(rest)} and {last}" if rest else last
