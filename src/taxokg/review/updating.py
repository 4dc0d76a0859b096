"""Take new files and the curator's decisions into a model, without training it again."""

import logging
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from taxokg.errors import InputError
from taxokg.formats.loading import Data, load
from taxokg.formats.reading import Reading
from taxokg.kb.base import KnowledgeBase
from taxokg.kb.names import Names
from taxokg.ranking.folder import locked
from taxokg.review.graph import Graph
from taxokg.review.index import Index
from taxokg.review.workspace import Folder, Workspace

log = logging.getLogger("taxokg")


@dataclass(frozen=True)
class Changes:
    new_entities: int
    new_relations: int
    added_edges: int
    removed_edges: int


def update(model: Folder, data: Data = None, **reading: Unpack[Reading]) -> Changes:
    """Add `data` and the accepted edges to the model in a folder, and remove the rejected ones.

    Ids keep their meaning. The folder holds the old model until the new one is whole.
    """
    workspace = Workspace(model)
    with locked(Path(model)):  # so that two updates cannot lose each other's edges
        old, graph = workspace.state()
        kb = old.kb if data is None else old.kb.union(_new_edges(old.kb, data, reading))
        graph = Graph(Index(kb), graph.actions)
        if refused := sum(not stated for stated in Index(old.kb).stated(graph.removed).values()):
            log.warning("Left out %d of the new edges, which were rejected in review.", refused)
        kb = graph.knowledge_base()
        kept = int(kb.states(old.kb.edges).sum())
        if kb is not old.kb:
            old.updated(kb).save(model)
    names = len(kb.entities) - len(old.kb.entities), len(kb.relations) - len(old.kb.relations)
    return Changes(*names, added_edges=len(kb) - kept, removed_edges=len(old.kb) - kept)


def _new_edges(kb: KnowledgeBase, data: Data, reading: Reading) -> KnowledgeBase:
    given = load(data, **(Reading(find_is_a=not kb.keeps_is_a_as_fact) | reading))
    if held_out := len(given.valid) + len(given.test):
        log.warning("Left out %d validation and test edges, which never join a model.", held_out)
    new = given.train
    return replace(new, entities=_with_ids(new.entities, kb.entities), relations=_with_ids(new.relations, kb.relations))


def _with_ids(new: Names, known: Names) -> Names:
    """A plain table may call an entity by its label. Letter case counts, as it does within a file."""
    by_label = defaultdict(list)
    for name, label in zip(known.ids, known.labels, strict=True):
        by_label[label].append(name)
    ids = []
    for name, label in zip(new.ids, new.labels, strict=True):
        fits = [] if name in known.numbers or name != label else by_label.get(name, [])
        if len(fits) > 1:
            raise InputError(f"{name!r} fits several names: {', '.join(map(repr, fits))}. Give one of these ids.")
        ids.append(fits[0] if fits and fits[0] else name)
    renamed = dict(zip(new.ids, ids, strict=True))
    return Names(tuple(ids), new.labels, {renamed[name]: details for name, details in new.details.items()})
