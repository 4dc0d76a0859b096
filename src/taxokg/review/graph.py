"""The knowledge base as the decisions leave it: without the rejected edges, and with the accepted ones."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property

import numpy as np

from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.review.index import Index, Term
from taxokg.review.store import Action, Edge


class Graph:
    """The decisions lie over the index, so making one takes no time that grows with the knowledge base."""

    def __init__(self, index: Index, actions: Sequence[Action] = ()) -> None:
        self.index, self.actions = index, actions
        self.verdicts: dict[Edge, bool] = {}  # whether each decided edge is accepted; the last word counts
        self.was_known: dict[Edge, bool] = {}  # whether the model had it before its first decision
        for action in actions:
            for decision in action.decisions:
                edge = index.current_ids(decision.edge)
                self.verdicts[edge] = decision.accepted
                self.was_known.setdefault(edge, decision.known)
        # What the decisions change in the model's knowledge base.
        changes = [edge for edge, stated in index.stated(self.verdicts).items() if stated != self.verdicts[edge]]
        self.added = [edge for edge in changes if self.verdicts[edge]]
        self.removed = [edge for edge in changes if not self.verdicts[edge]]
        self._up: dict[str, list[tuple[str, bool]]] = defaultdict(list)
        self._down: dict[str, list[tuple[str, bool]]] = defaultdict(list)
        for edge in changes:
            child, relation, parent = edge
            if relation == index.is_a:
                self._up[child].append((parent, self.verdicts[edge]))
                self._down[parent].append((child, self.verdicts[edge]))

    @cached_property
    def accepted(self) -> list[Edge]:
        """The edges that the curator brought in, whether or not `update` has taken them."""
        return [edge for edge, accepted in self.verdicts.items() if accepted and not self.was_known[edge]]

    @cached_property
    def new_entities(self) -> list[str]:
        ends = dict.fromkeys(end for edge in self.added for end in edge[::2])
        return [end for end in ends if end not in self.index.kb.entities.numbers]

    def has(self, edge: Edge) -> bool:
        return self.verdicts[edge] if edge in self.verdicts else self.index.stated([edge])[edge]

    def parents(self, entity: str) -> list[str]:
        return _changed(self.index.parents.get(entity, []), self._up.get(entity))

    def children(self, entity: str) -> list[str]:
        return _changed(self.index.children.get(entity, []), self._down.get(entity))

    def path(self, entity: str) -> list[Term]:
        """A shortest way down from a root to `entity`. Where all ways up end in a cycle, it starts in that cycle."""
        below = reach([entity], self.parents)
        step: str | None = next((above for above in below if not self.parents(above)), next(reversed(below)))
        path = []
        while step is not None:
            path.append(self.index.term(step))
            step = below[step]
        return path

    @cached_property
    def roots(self) -> list[str]:
        """Enough concepts to reach the whole taxonomy: those with no parent, and one of each cycle that has none."""
        concepts = [each for each in dict.fromkeys([*self.index.children, *self._down]) if self.children(each)]
        roots = [concept for concept in concepts if not self.parents(concept)]
        reached = reach(roots, self.children)
        for concept in concepts:
            if concept not in reached:
                roots.append(self.path(concept)[0].id)
                reached |= reach(roots[-1:], self.children)
        return sorted(roots, key=lambda root: self.index.term(root).label.casefold())

    def knowledge_base(self) -> KnowledgeBase:
        """With the decisions carried out. The model's names keep their numbers."""
        kb = self.index.kb
        if not (self.added or self.removed):
            return kb
        relations = Vocabulary.of(
            [kb.relations.ids[0], *(edge[1] for edge in self.added if edge[1] != self.index.is_a)]
        )
        kb, _ = kb.locate(KnowledgeBase(Vocabulary.of(self.new_entities), relations))
        wider = Index(kb)
        kept = kb.edges[~np.isin(kb.keys(kb.edges), kb.keys(wider.rows(self.removed)))]
        return kb.with_edges(np.concatenate([kept, wider.rows(self.added)]))


def reach(starts: Iterable[str], neighbours: Callable[[str], Iterable[str]]) -> dict[str, str | None]:
    """`starts` and all that they lead to, nearest first, each with the entity that it was reached from."""
    came_from: dict[str, str | None] = dict.fromkeys(starts)
    queue = list(came_from)
    for entity in queue:
        for neighbour in neighbours(entity):
            if neighbour not in came_from:
                came_from[neighbour] = entity
                queue.append(neighbour)
    return came_from


def _changed(stated: list[str], changes: list[tuple[str, bool]] | None) -> list[str]:
    """The accepted entities come first, where the curator will see them."""
    if not changes:
        return stated
    removed = {entity for entity, accepted in changes if not accepted}
    return [entity for entity, accepted in changes if accepted] + [each for each in stated if each not in removed]
