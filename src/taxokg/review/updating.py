"""Take new files and the curator's decisions into a model, without training it again."""

import logging
from collections import defaultdict
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack

from taxokg.errors import InputError
from taxokg.formats.folder import locked
from taxokg.formats.loading import Data, load
from taxokg.formats.reading import Reading
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary
from taxokg.review.graph import Graph
from taxokg.review.index import Index
from taxokg.review.workspace import Folder, Workspace
from taxokg.text.embeddings import texts

log = logging.getLogger("taxokg")


@dataclass(frozen=True)
class Changes:
    new_entities: int
    new_relations: int
    added_edges: int
    removed_edges: int
    names_with_new_text: int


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
        if not len(kb):
            raise InputError("This update would leave the model with no edge. Undo a rejection, or add DATA.")
        kept = int(kb.states(old.kb.edges).sum())
        if kb is not old.kb:
            old.updated(kb).save(model)
    names = len(kb.entities) - len(old.kb.entities), len(kb.relations) - len(old.kb.relations)
    pairs = (old.kb.entities, kb.entities), (old.kb.relations, kb.relations)
    retold = sum(before != after for both in pairs for before, after in zip(*map(texts, both), strict=False))
    return Changes(*names, len(kb) - kept, len(old.kb) - kept, retold)


def _new_edges(kb: KnowledgeBase, data: Data, reading: Reading) -> KnowledgeBase:
    given = load(data, **(Reading(find_is_a=not kb.keeps_is_a_as_fact) | reading))
    if held_out := len(given.valid) + len(given.test):
        log.warning("Left out %d validation and test edges, which never join a model.", held_out)
    new = given.train
    entities, relations = _with_ids(new.entities, kb.entities), _with_ids(new.relations, kb.relations)
    ids = (
        dict(zip(old.ids, now.ids, strict=True)) for old, now in ((new.entities, entities), (new.relations, relations))
    )
    return replace(new, entities=entities, relations=relations, provenance=new.provenance.renamed(*ids))


def _with_ids(new: Vocabulary, known: Vocabulary) -> Vocabulary:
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
    return Vocabulary(tuple(ids), new.labels, {renamed[name]: details for name, details in new.details.items()})
