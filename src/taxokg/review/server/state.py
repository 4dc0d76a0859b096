"""What one server holds: a workspace, the terms to place, and the model's remembered answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from taxokg.formats.loading import Data
from taxokg.kb.graph import IS_A
from taxokg.review.graph import Graph
from taxokg.review.index import Term
from taxokg.review.workspace import Workspace
from taxokg.tasks.place import Placer
from taxokg.tasks.suggestions import Finder, Suggestion, Wanted

_MOST_RELATIONS = 500


@dataclass(frozen=True)
class Queue:
    suggestions: list[Suggestion]
    labels: list[Term]  # of the ids that the evidence cites, where they differ from the id


@dataclass(frozen=True)
class Summary:
    name: str
    model: str
    has_probabilities: bool
    entities: int
    taxonomy_edges: int
    facts: int
    relations: list[Term]  # the most used
    terms: int  # in the list to place
    terms_left: int
    accepted: int
    rejected: int
    pending: int  # decisions that wait for `update`


class Desk:
    def __init__(self, workspace: Workspace, terms: Sequence[str] = (), facts: Data = None) -> None:
        self.workspace, self._terms, self._facts = workspace, terms, facts
        model = workspace.model()
        self._sources = Finder(model), Placer(model, facts)

    def suggestions(self, wanted: Wanted, count: int, min_probability: float) -> Queue:
        graph, finder, _ = self._state()
        return _queue(graph, finder.find(graph, wanted, count, min_probability))

    def waiting_terms(self, under: str | None, count: int) -> Queue:
        graph, _, placer = self._state()
        return _queue(
            graph, list(islice(chain.from_iterable(placer.place(graph, self.waiting(graph), 1, under)), count))
        )

    def place(self, term: str, facts: Data, top: int) -> Queue:
        graph, _, placer = self._state()
        [parents] = (placer if facts is None else Placer(placer.model, facts)).place(graph, [term], top)
        return _queue(graph, parents)

    def summary(self) -> Summary:
        model, graph = self.workspace.state()
        kb, accepted = model.kb, sum(graph.verdicts.values())
        most_used = np.argsort(-kb.relation_counts, kind="stable")[:_MOST_RELATIONS]
        return Summary(
            name=self.workspace.folder.resolve().name,
            model=model.config.model,
            has_probabilities=model.judge is not None,
            entities=len(kb.entities),
            taxonomy_edges=len(kb.taxonomy),
            facts=len(kb.facts),
            relations=[Term(kb.relations.ids[n], kb.relations.labels[n]) for n in most_used if n != IS_A],
            terms=len(self._terms),
            terms_left=len(self.waiting(graph)),
            accepted=accepted,
            rejected=len(graph.verdicts) - accepted,
            pending=len(graph.added) + len(graph.removed),
        )

    def waiting(self, graph: Graph) -> list[str]:
        """The terms of the list that have no accepted parent."""
        placed = {head for head, relation, _ in graph.accepted if relation == graph.index.is_a}
        return [term for term in self._terms if graph.index.current_id(term) not in placed]

    def _state(self) -> tuple[Graph, Finder, Placer]:
        model, graph = self.workspace.state()
        sources = self._sources
        if sources[0].model is not model:
            sources = self._sources = Finder(model), Placer(model, self._facts)
        return graph, *sources


def _queue(graph: Graph, suggestions: list[Suggestion]) -> Queue:
    cited = {edge for suggestion in suggestions for reason in suggestion.evidence for edge in reason.edges}
    terms = (term for edge in sorted(cited) for term in vars(graph.index.link(edge)).values())
    return Queue(suggestions, [term for term in dict.fromkeys(terms) if term.id != term.label])
