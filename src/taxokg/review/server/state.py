"""What one server holds: a workspace, the terms to place, and the model's remembered answers."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain, islice

import numpy as np

from taxokg.formats.loading import Data
from taxokg.kb.edited import EditedKB
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kb.vocabulary import Term
from taxokg.review.reporting import Counts, counts
from taxokg.review.updating import changes_between, in_model_order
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
    accepted: int  # new edges, as `export` writes them
    rejected: int  # suggestions that were rejected, and edges that were removed
    pending: int  # changes that wait for `update`
    counts: Counts
    revision: int


class ReviewState:
    def __init__(self, workspace: Workspace, terms: Sequence[str] = (), facts: Data = None) -> None:
        self.workspace, self._terms, self._facts = workspace, terms, facts
        model = workspace.model()
        self._sources = Finder(model), Placer(model, facts)

    def suggestions(self, wanted: Wanted, count: int, min_probability: float) -> Queue:
        edited, finder, _ = self._state()
        return _queue(edited, finder.find(edited, wanted, count, min_probability))

    def waiting_terms(self, under: str | None, count: int) -> Queue:
        edited, _, placer = self._state()
        return _queue(
            edited, list(islice(chain.from_iterable(placer.place(edited, self.waiting(edited), 1, under)), count))
        )

    def place(self, term: str, facts: Data, top: int) -> Queue:
        edited, _, placer = self._state()
        [parents] = (placer if facts is None else Placer(placer.model, facts)).place(edited, [term], top)
        return _queue(edited, parents)

    def summary(self) -> Summary:
        model, replay = self.workspace.model(), self.workspace.replay()
        kb, edited, tally = model.kb, replay.edited, counts(replay)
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
            terms_left=len(self.waiting(edited)),
            accepted=tally.added_edges,
            rejected=tally.rejected_suggestions + tally.removed_edges,
            pending=_pending(edited, kb),
            counts=tally,
            revision=replay.revision,
        )

    def waiting(self, edited: EditedKB) -> list[str]:
        """The requests that have no answer yet, with those that were put off last."""
        states = {term: edited.request_state(term) for term in self._terms}
        return [term for wanted in ("open", "postponed") for term, state in states.items() if state == wanted]

    def _state(self) -> tuple[EditedKB, Finder, Placer]:
        model, edited = self.workspace.state()
        sources = self._sources
        if sources[0].model is not model:
            sources = self._sources = Finder(model), Placer(model, self._facts)
        return edited, *sources


def _pending(edited: EditedKB, model_kb: KnowledgeBase) -> int:
    """How many edges and terms the model has yet to take in."""
    if edited.source is model_kb:
        changed = len(edited.entities.changed()) + len(edited.relations.changed())
        unlinked = [name for name in edited.new_entities() if not edited.edges_of(name)]
        return len(edited.added) + len(edited.removed) + changed + len(unlinked)
    changes = changes_between(model_kb, in_model_order(edited, model_kb))
    return (changes.added_edges + changes.removed_edges + changes.names_with_new_text) or changes.new_entities


def _queue(edited: EditedKB, suggestions: list[Suggestion]) -> Queue:
    cited = {edge for suggestion in suggestions for reason in suggestion.evidence for edge in reason.edges}
    terms = (term for edge in sorted(cited) for term in vars(edited.link(edge)).values())
    return Queue(suggestions, [term for term in dict.fromkeys(terms) if term.id != term.label])
