"""A file's own conventions, learned from what it already holds, so that new lines look like the old ones."""

import logging
import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import combinations, pairwise
from typing import TypeVar

from taxokg.formats.iris import SUBCLASS, TYPE, edges_with_predicates
from taxokg.kb.difference import OBSOLETE_MARK, Difference, TermChange
from taxokg.kb.graph import IS_A_ID, Edge, KnowledgeBase
from taxokg.kb.vocabulary import NO_DETAILS, distinct

log = logging.getLogger("taxokg")

T = TypeVar("T")

_SORTED_SHARE = 0.9  # of neighbours that must be in order. Files that people edit are never quite sorted.


def most_common(values: Iterable[T], default: T) -> T:
    return next((value for value, _ in Counter(values).most_common(1)), default)


def line_ending(text: str) -> str:
    return most_common(re.findall(r"\r\n|\r|\n", text[:100_000]), "\n")


def is_sorted(names: Sequence[str]) -> bool:
    return sum(first <= second for first, second in pairwise(names)) >= _SORTED_SHARE * (len(names) - 1)


def place_among(names: Sequence[str], name: str) -> int:
    """Where `name` goes in a short list: in order if the list is sorted, and else last."""
    return sum(other <= name for other in names) if is_sorted(names) else len(names)


def with_obsolete_marks(difference: Difference) -> list[TermChange]:
    """The changed terms, of which the newly obsolete ones say so in their text if the file's others do."""
    names = difference.before.entities
    obsolete = names.take(difference.before.obsolete.nonzero()[0])
    marks = _usual_mark(obsolete.labels), _usual_mark([*filter(None, obsolete.definitions)])

    def marked(term: TermChange) -> TermChange:
        texts = zip(marks, (term.label, term.new.definition), strict=True)
        label, definition = (mark + text if text and not OBSOLETE_MARK.match(text) else text for mark, text in texts)
        return replace(term, label=label, new=replace(term.new, definition=definition))

    return [marked(term) if term.made_obsolete else term for term in difference.terms]


def _usual_mark(texts: Sequence[str]) -> str:
    """What most of these labels or definitions of obsolete terms start with, such as "obsolete ", or ""."""
    marks = [match[0] for text in texts if (match := OBSOLETE_MARK.match(text))]
    return most_common(marks, "") if 2 * len(marks) > len(texts) else ""


def predicates_for(edges: Iterable[Edge], difference: Difference) -> dict[Edge, list[str]]:
    """How to state new edges. A class stays a class and an instance an instance. A new term is like its siblings."""
    of_child, of_parent = defaultdict(list), defaultdict(list)
    for (child, relation, parent), predicates in edges_with_predicates(difference.before):
        if relation == IS_A_ID:
            of_child[child].append(tuple(predicates))
            of_parent[parent].append(tuple(predicates))
    usual = dict(edges_with_predicates(difference.after))
    new_parents = {
        tail for _, relation, tail in usual if relation == IS_A_ID
    } - difference.before.entities.numbers.keys()

    def chosen(edge: Edge) -> list[str]:
        child, relation, parent = edge
        habit = most_common(of_child[child] or of_parent[parent], ()) if relation == IS_A_ID else ()
        predicates = list(habit) or usual[edge]
        return [SUBCLASS] if TYPE in predicates and child in new_parents else predicates

    return {edge: chosen(edge) for edge in edges}


def warn_of_lost_definition(kb: KnowledgeBase, term: str) -> None:
    if not kb.entities.details.get(term, NO_DETAILS).obsolete:
        log.warning("%s: its logical definition lost an edge, so it is removed. Its other edges stay.", term)


class KeyOrder:
    """The order in which a file's records give their keys, such as OBO tags or RDF predicates."""

    def __init__(self, records: Iterable[Iterable[str]], standard: Sequence[str]) -> None:
        """`standard` decides between two keys that no record has together."""
        self._places = {key: place for place, key in enumerate(standard)}
        self._votes = Counter[tuple[str, str]]()
        for keys, count in Counter(map(distinct, records)).items():
            self._votes.update(dict.fromkeys(combinations(keys, 2), count))

    def place(self, keys: Sequence[str], key: str) -> int:
        """The position for `key` that leaves the fewest of `keys` on its wrong side. Of equal ones, the last."""
        costs = [0]
        for other in keys:
            costs.append(costs[-1] + self._comes_before(key, other))
        return min(reversed(range(len(costs))), key=costs.__getitem__)

    def _comes_before(self, key: str, other: str) -> int:
        """Above 0 if `key` goes first, below 0 if `other` does. The file's own habit weighs more than the standard."""
        if votes := self._votes[key, other] - self._votes[other, key]:
            return 10 if votes > 0 else -10
        own, others = (self._places.get(each, len(self._places)) for each in (key, other))
        return (own < others) - (own > others)
