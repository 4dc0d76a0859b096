"""What one server holds: a workspace, the terms to place, and the model's remembered answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from taxokg.formats.loading import Data
from taxokg.formats.queries import Request, Terms, read_requests
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import SAME_AS
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kb.vocabulary import Term
from taxokg.model import Model
from taxokg.review.reporting import Counts, counts
from taxokg.review.updating import changes_between, in_model_order
from taxokg.review.workspace import Workspace
from taxokg.tasks.place import Placement, Placer
from taxokg.tasks.suggestions import Finder, Suggestion, Wanted

_MOST_RELATIONS = 500
_WAITING = "open", "postponed"  # the states of a request that has no answer yet, in the order of the queue


@dataclass(frozen=True)
class Queue:
    suggestions: list[Suggestion]
    labels: list[Term]  # of the ids that the evidence cites, where they differ from the id


@dataclass(frozen=True)
class PlacementQueue:
    suggestions: list[Placement]
    labels: list[Term]
    problems: list[str]  # of the rows that are not answered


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
    accepted: int  # new edges, as `export` writes them
    rejected: int  # suggestions that were rejected, and edges that were removed
    pending: int  # changes that wait for `update`
    counts: Counts
    revision: int


class ReviewState:
    def __init__(self, workspace: Workspace, terms: Terms = None, facts: Data = None) -> None:
        self.workspace, model = workspace, workspace.model()
        self._rows = None if terms is None else read_requests(terms)
        self._facts = None if facts is None else model.read_facts(facts)
        self._sources = self._sources_of(model)

    def suggestions(self, wanted: Wanted, count: int, min_probability: float) -> Queue:
        edited, finder, _ = self._state()
        found = finder.find(edited, wanted, count, min_probability)
        return Queue(found, _cited(edited, found))

    @property
    def requests(self) -> list[Request]:
        """Those of `serve --terms`, one for each term."""
        placer = self._sources[1]
        return [placer.request_of(term) for term in placer.requests] if placer else []

    def waiting_terms(self, under: str | None, count: int) -> PlacementQueue:
        """For each request that waits, the term that it is likely to be, or else its best parent."""
        edited, _, placer = self._state()
        lines = placer.suggest(edited, 1, under=under) if placer else []
        firsts: dict[str, Placement] = {}
        for line in lines:
            if line.unseen or line.relation.id != SAME_AS:  # a known term has nothing to be merged into
                firsts.setdefault(line.request.key, line)
        states = {key: edited.request_state(key, line.request.label) for key, line in firsts.items()}
        waiting = [line for wanted in _WAITING for key, line in firsts.items() if states[key] == wanted][:count]
        return PlacementQueue(waiting, _cited(edited, waiting), [])

    def place(self, request: Request, facts: Data, top: int, leaves: bool) -> PlacementQueue:
        """Parents for one term. A bare name may be that of a term that the model does not have yet."""
        model, edited = self.workspace.state()
        if request == Request(request.label) and (known := edited.resolver.find(request.label)):
            details, label = edited.details(known), edited.term(known).label
            request = Request("" if known in model.kb.entities.numbers else label, known, details.definition)
        lines = Placer(model, request, self._facts if facts is None else facts).suggest(edited, top, leaves=leaves)
        parents = [line for line in lines if line.relation.id != SAME_AS]
        return PlacementQueue(parents, _cited(edited, parents), [])

    def complete(self, terms: Terms, facts: Data, **options: Any) -> PlacementQueue:
        model, edited = self.workspace.state()
        placer = Placer(model, terms, facts)
        lines = placer.suggest(edited, **options)
        return PlacementQueue(lines, _cited(edited, lines), list(map(str, placer.problems)))

    def summary(self) -> Summary:
        model, replay = self.workspace.model(), self.workspace.replay()
        kb, edited, tally = model.kb, replay.edited, counts(replay)
        most_used = np.argsort(-kb.relation_counts, kind="stable")[:_MOST_RELATIONS]
        return Summary(
            name=self.workspace.folder.resolve().name,
            model=model.config.model,
            has_probabilities=model.reranker is not None,
            entities=len(kb.entities),
            taxonomy_edges=len(kb.taxonomy),
            facts=len(kb.facts),
            relations=[Term(kb.relations.ids[n], kb.relations.labels[n]) for n in most_used if n != IS_A],
            terms=len(self.requests),
            terms_left=sum(edited.request_state(each.key, each.label) in _WAITING for each in self.requests),
            accepted=tally.added_edges,
            rejected=tally.rejected_suggestions + tally.removed_edges,
            pending=_pending(edited, kb),
            counts=tally,
            revision=replay.revision,
        )

    def _sources_of(self, model: Model) -> tuple[Finder, Placer | None]:
        return Finder(model), None if self._rows is None else Placer(model, self._rows, self._facts)

    def _state(self) -> tuple[EditedKB, Finder, Placer | None]:
        model, edited = self.workspace.state()
        sources = self._sources
        if sources[0].model is not model:
            sources = self._sources = self._sources_of(model)
        return edited, *sources


def _pending(edited: EditedKB, model_kb: KnowledgeBase) -> int:
    """How many edges and terms the model has yet to take in."""
    if edited.source is model_kb:
        changed = len(edited.entities.changed()) + len(edited.relations.changed())
        unlinked = [name for name in edited.new_entities() if not edited.edges_of(name)]
        return len(edited.added) + len(edited.removed) + changed + len(unlinked)
    changes = changes_between(model_kb, in_model_order(edited, model_kb))
    return (changes.added_edges + changes.removed_edges + changes.names_with_new_text) or changes.new_entities


def _cited(edited: EditedKB, suggestions: Sequence[Suggestion]) -> list[Term]:
    cited = {edge for suggestion in suggestions for reason in suggestion.evidence for edge in reason.edges}
    terms = (term for edge in sorted(cited) for term in vars(edited.link(edge)).values())
    return [term for term in dict.fromkeys(terms) if term.id != term.label]
