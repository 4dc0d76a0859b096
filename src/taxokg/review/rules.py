"""What may be suggested, and what may be accepted."""

from collections import defaultdict

from taxokg.errors import InputError
from taxokg.review.graph import Graph, reach
from taxokg.review.store import Edge


class Proposals:
    """A set of new edges that grows best first, and that could be accepted whole."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._parents: dict[str, list[str]] = defaultdict(list)

    def admit(self, edge: Edge) -> bool:
        """Add `edge`, unless it is known, decided, implied, obsolete, or closes a cycle with the edges so far."""
        graph, (head, relation, tail) = self._graph, edge
        if head == tail or edge in graph.verdicts or graph.has(edge) or has_obsolete_end(graph, edge):
            return False
        if relation != graph.index.is_a:
            return True
        if tail in reach([head], graph.parents) or head in reach([tail], self._all_parents):
            return False
        self._parents[head].append(tail)
        return True

    def _all_parents(self, entity: str) -> list[str]:
        return self._graph.parents(entity) + self._parents.get(entity, [])


def has_obsolete_end(graph: Graph, edge: Edge) -> bool:
    return any(graph.index.details(end).obsolete for end in edge[::2])


def require_no_new_cycle(before: Graph, after: Graph, edges: list[Edge]) -> None:
    """Refuse a change that brings in one of `edges` as part of a cycle. Cycles that the source has are let be."""
    for edge in edges:
        child, relation, parent = edge
        is_new = relation == after.index.is_a and after.has(edge) and not before.has(edge)
        if is_new and child in reach([parent], after.parents):
            link = after.index.link(edge)
            raise InputError(
                f"{link.head.label!r} cannot go under {link.tail.label!r}: that would make it its own ancestor. "
                "Reject an edge between them first."
            )
