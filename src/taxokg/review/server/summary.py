"""What every view of the page needs: the model's size and measured precision, and the counts of the decisions."""

import hashlib
from dataclasses import dataclass
from typing import Any

import numpy as np

from taxokg.evaluation.metrics import interval
from taxokg.formats.folder import MANIFEST
from taxokg.kb.edited import EditedKB
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kb.vocabulary import Term
from taxokg.review.history import Counts, counts
from taxokg.review.server.changes import editable_source
from taxokg.review.server.request_review import WAITING, state_of
from taxokg.review.server.state import ReviewState
from taxokg.review.updating import changes_between, in_model_order

_MOST_RELATIONS = 500
_FEWEST_ANSWERS = 10  # the share right among fewer says nothing


@dataclass(frozen=True)
class Precision:
    """How often the held-out answers with at least this probability were right."""

    min_probability: float
    right: float
    interval: list[float]


@dataclass(frozen=True)
class Summary:
    name: str
    model: str
    source: str | None  # the file that an export can edit
    has_probabilities: bool
    precision: dict[str, list[Precision]]  # for requests, parents and facts, by rising probability
    entities: int
    taxonomy_edges: int
    facts: int
    relations: list[Term]  # the most used
    terms: int  # in the list of requests
    terms_left: int
    accepted: int  # new edges, as `export` writes them
    rejected: int  # suggestions that were rejected, and edges that were removed
    pending: int  # changes that wait for `update`
    counts: Counts
    revision: int
    stamp: str


def stamp(state: ReviewState) -> str:
    workspace = state.workspace
    parts = workspace.revision(), (workspace.folder / MANIFEST).stat().st_mtime_ns, state.request_list.stored_text()
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def summarise(state: ReviewState) -> Summary:
    taken = stamp(state)  # first, so that a change while this is put together is noticed later
    model, replay = state.workspace.model(), state.workspace.replay()
    kb, edited, tally, terms = model.kb, replay.edited, counts(replay), state.listed_terms()
    most_used = np.argsort(-kb.relation_counts, kind="stable")[:_MOST_RELATIONS]
    return Summary(
        name=state.workspace.folder.resolve().name,
        model=model.config.model,
        source=editable_source(edited.source),
        has_probabilities=model.scorer(kb).calibrated,
        precision=_precision(model.validation or {}),
        entities=len(kb.entities),
        taxonomy_edges=len(kb.taxonomy),
        facts=len(kb.facts),
        relations=[Term(kb.relations.ids[n], kb.relations.labels[n]) for n in most_used if n != IS_A],
        terms=len(terms),
        terms_left=sum(state_of(term, edited) in WAITING for term in terms.values()),
        accepted=tally.added_edges,
        rejected=tally.rejected_suggestions + tally.removed_edges,
        pending=_pending(edited, kb),
        counts=tally,
        revision=replay.revision,
        stamp=taken,
    )


def _precision(validation: dict[str, Any]) -> dict[str, list[Precision]]:
    def bins(task: str) -> list[dict[str, Any]]:
        return (validation.get(task) or {}).get("reliability") or []

    return {
        "requests": _of_first_parents(validation.get("placing") or {}),
        "parents": _of_answers(bins("concepts")),
        "facts": _of_answers(bins("facts")),
    }


def _of_first_parents(placing: dict[str, Any]) -> list[Precision]:
    if placing.get("queries", 0) < _FEWEST_ANSWERS:
        return []
    found = {0.0: Precision(0.0, placing["hits@1"], interval(placing["hits@1"], placing["queries"]))}
    for row in placing.get("thresholds", ()):
        if least := row["min_probability"]:
            found[least] = Precision(least, row["precision"], row["interval"])
    return [found[least] for least in sorted(found)]


def _of_answers(bins: list[dict[str, Any]]) -> list[Precision]:
    """From the bins of a reliability plot, which are tenths."""
    found = []
    for position, first in enumerate(bins):
        answers = sum(each["answers"] for each in bins[position:])
        if answers >= _FEWEST_ANSWERS:
            right = sum(each["answers"] * each["observed"] for each in bins[position:]) / answers
            found.append(Precision(min(int(first["probability"] * 10), 9) / 10, right, interval(right, answers)))
    return found


def _pending(edited: EditedKB, model_kb: KnowledgeBase) -> int:
    """How many edges and terms the model has yet to take in."""
    if edited.source is model_kb:
        changed = len(edited.entities.changed()) + len(edited.relations.changed())
        unlinked = [name for name in edited.new_entities() if not edited.edges_of(name)]
        return len(edited.added) + len(edited.removed) + changed + len(unlinked)
    changes = changes_between(model_kb, in_model_order(edited, model_kb))
    return (changes.added_edges + changes.removed_edges + changes.names_with_new_text) or changes.new_entities
