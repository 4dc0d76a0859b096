"""What may be suggested."""

from collections import defaultdict

from taxokg.kb.edited import EditedKB
from taxokg.kb.graph import Edge
from taxokg.kb.taxonomy import Ancestry


class EdgeFilter:
    """Admits suggested edges, best first, so that all those admitted could be accepted together."""

    def __init__(self, edited: EditedKB) -> None:
        self._edited, self._ancestry = edited, Ancestry(edited.parents)
        self._parents: dict[str, list[str]] = defaultdict(list)  # by the admitted edges
        self._tails: set[str] = set()

    def admit(self, edge: Edge) -> bool:
        """Add `edge`, unless it is known, decided, implied, obsolete, or closes a cycle with the edges so far."""
        edited, (head, relation, tail) = self._edited, edge
        if relation == edited.is_a and self._ancestry.is_at_or_above(tail, head):
            return False
        if head == tail or edited.is_decided(edge) or edited.has(edge) or has_retired_name(edited, edge):
            return False
        if relation != edited.is_a:
            return True
        if (head in self._tails or edited.children(head)) and self._leads_up_to(tail, head):
            return False
        self._parents[head].append(tail)
        self._tails.add(tail)
        return True

    def _leads_up_to(self, start: str, goal: str) -> bool:
        """By known edges and admitted ones. Only the admitted ones are walked."""
        starts, unused = [start], list(self._parents)
        while starts:
            above = self._ancestry.of(starts)
            if self._ancestry.has(above, goal):
                return True
            passed = {head for head in unused if self._ancestry.has(above, head)}
            starts = [parent for head in passed for parent in self._parents[head]]
            unused = [head for head in unused if head not in passed]
        return False


def has_retired_name(edited: EditedKB, edge: Edge) -> bool:
    """Whether an end or the relation is obsolete, or has been merged into another."""
    head, relation, tail = edge
    names = (edited.entities, head), (edited.relations, relation), (edited.entities, tail)
    return any(own.details(name).obsolete or name in own.successors for own, name in names)
