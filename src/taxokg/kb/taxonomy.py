"""Walks in a taxonomy: ancestors, descendants, paths, cycles, depth and redundant edges. All hold among cycles."""

from __future__ import annotations

import re
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from graphlib import TopologicalSorter
from typing import TYPE_CHECKING, Generic, TypeVar

import numpy as np

from taxokg.arrays import Ints
from taxokg.kb.adjacency import DOWN, UP

if TYPE_CHECKING:
    from taxokg.kb.graph import KnowledgeBase
    from taxokg.kb.vocabulary import Vocabulary

Node = TypeVar("Node")  # an entity's number or its id


def reach(starts: Iterable[Node], neighbours: Callable[[Node], Iterable[Node]]) -> dict[Node, Node | None]:
    """`starts` and all that they lead to, nearest first, each with the node that it was reached from."""
    came_from: dict[Node, Node | None] = dict.fromkeys(starts)
    queue = list(came_from)
    for node in queue:
        for neighbour in neighbours(node):
            if neighbour not in came_from:
                came_from[neighbour] = node
                queue.append(neighbour)
    return came_from


def path_from_root(node: Node, parents_of: Callable[[Node], Sequence[Node]]) -> list[Node]:
    """A shortest way down from a root to `node`. Where all ways up end in a cycle, it starts in that cycle."""
    below = reach([node], parents_of)
    step: Node | None = next((above for above in below if not parents_of(above)), next(reversed(below)))
    path = []
    while step is not None:
        path.append(step)
        step = below[step]
    return path


class Ancestry(Generic[Node]):
    """Answers many queries about ancestors, and walks each edge about once. A set of nodes is an integer's bits."""

    def __init__(self, parents_of: Callable[[Node], Sequence[Node]]) -> None:
        self._parents_of = parents_of
        self._bits: dict[Node, int] = {}  # the position of each node that has been met
        self._above: dict[Node, int] = {}  # a node and its ancestors

    def is_at_or_above(self, one: Node, other: Node) -> bool:
        return self.has(self.of([other]), one)

    def has(self, nodes: int, node: Node) -> bool:
        return node in self._bits and bool(nodes >> self._bits[node] & 1)

    def of(self, nodes: Iterable[Node]) -> int:
        """`nodes` and their ancestors."""
        found = 0
        for node in nodes:
            if node not in self._above:
                for each in reversed(reach([node], self._parents_to_walk)):  # from the top, so that each walk is short
                    self._remember(each)
            found |= self._above[node]
        return found

    def _remember(self, node: Node) -> None:
        above = 0
        for each in reach([node], self._parents_to_walk):
            above |= self._above.get(each) or 1 << self._bits.setdefault(each, len(self._bits))
        self._above[node] = above

    def _parents_to_walk(self, node: Node) -> Sequence[Node]:
        return () if node in self._above else self._parents_of(node)


def parents(kb: KnowledgeBase, entity: int) -> list[int]:
    return _neighbours(kb, entity, UP)


def children(kb: KnowledgeBase, entity: int) -> list[int]:
    return _neighbours(kb, entity, DOWN)


def ancestors(kb: KnowledgeBase, entity: int) -> Ints:
    """The other entities that is-a edges lead to from `entity`, nearest first."""
    return np.array(list(reach([entity], lambda each: parents(kb, each)))[1:], np.int64)


def descendants(kb: KnowledgeBase, entity: int) -> Ints:
    """The other entities from which is-a edges lead to `entity`, nearest first."""
    return np.array(list(reach([entity], lambda each: children(kb, each)))[1:], np.int64)


def _neighbours(kb: KnowledgeBase, entity: int, direction: int) -> list[int]:
    """Is-a is relation 0, so its two directions are among the first two groups of an entity."""
    adjacency = kb.adjacency
    first, stop = adjacency.starts[entity : entity + 2].tolist()
    for group in range(first, min(first + 2, stop)):
        if adjacency.relations[group] == direction:
            return adjacency.targets[adjacency.bounds[group] : adjacency.bounds[group + 1]].tolist()
    return []


def roots(kb: KnowledgeBase) -> Ints:
    """The concepts without a parent."""
    return np.setdiff1d(kb.concepts, kb.taxonomy[:, 0])


def orphans(kb: KnowledgeBase) -> Ints:
    """The entities with neither a parent nor a child, unless they are obsolete."""
    return np.flatnonzero(~kb.ends_of(kb.taxonomy) & ~kb.obsolete)


def cycles(kb: KnowledgeBase) -> list[Ints]:
    """The groups of entities that are all each other's ancestors. An entity that is its own parent is one too."""
    groups = _groups(kb)
    children, _, parents = kb.taxonomy.T
    members = np.unique(children[groups[children] == groups[parents]])
    members = members[np.argsort(groups[members], kind="stable")]
    return np.split(members, np.flatnonzero(np.diff(groups[members])) + 1) if len(members) else []


def depths(kb: KnowledgeBase) -> Ints:
    """For each entity, the edges on its longest way up. A cycle counts as one entity."""
    groups = _groups(kb)
    return np.array(_depths(_parents(kb, groups), len(groups)), np.int64)[groups]


def redundant_edges(kb: KnowledgeBase) -> Ints:
    """The is-a edges to a parent that another parent already leads to. A cycle counts as one entity."""
    groups = _groups(kb)
    parents = _parents(kb, groups)
    depth = _depths(parents, len(groups))
    implied = set()
    for child, own in parents.items():
        if len(own) < 2:
            continue
        # Depth falls along every edge, so nothing as high as the highest parent can lead to one.
        highest = min(depth[parent] for parent in own)
        reached, pending = set(), list(own)
        while pending:
            for above in parents.get(pending.pop(), ()):
                if above not in reached and depth[above] >= highest:
                    reached.add(above)
                    pending.append(above)
        implied |= {(child, parent) for parent in own & reached}
    is_implied = [(child, parent) in implied for child, parent in groups[kb.taxonomy[:, ::2]].tolist()]
    return kb.taxonomy[np.array(is_implied, bool)]


def near_duplicates(names: Vocabulary) -> list[list[int]]:
    """The groups of names whose labels differ only in case, accents, spaces, hyphens, dots, or a plural s."""
    groups = defaultdict(list)
    for number, label in enumerate(names.labels):
        plain = unicodedata.normalize("NFKD", label).casefold()
        key = _UNTELLING.sub("", plain)
        groups[key or plain].append(number)
    return [group for group in groups.values() if len(group) > 1]


# A dot or hyphen before a digit tells numbers apart, and the s of "glass" or "gas" is no plural.
_UNTELLING = re.compile(r"[\u0300-\u036f\s_'\u2019]|[.,-](?!\d)|(?<=[a-z]{2}[a-rt-z])s\b")


def _groups(kb: KnowledgeBase) -> Ints:
    """A number for each entity, which only the members of one cycle share."""
    from scipy import sparse
    from scipy.sparse import csgraph

    heads, _, tails = kb.taxonomy.T
    upwards = sparse.csr_array((np.ones(len(heads)), (heads, tails)), shape=(len(kb.entities),) * 2)
    return csgraph.connected_components(upwards, connection="strong")[1].astype(np.int64)


def _parents(kb: KnowledgeBase, groups: Ints) -> dict[int, set[int]]:
    parents = defaultdict(set)
    for child, parent in groups[kb.taxonomy[:, ::2]].tolist():
        if child != parent:
            parents[child].add(parent)
    return dict(parents)


def _depths(parents: dict[int, set[int]], count: int) -> list[int]:
    depth = [0] * count
    for node in TopologicalSorter(parents).static_order():
        depth[node] = 1 + max((depth[parent] for parent in parents.get(node, ())), default=-1)
    return depth
