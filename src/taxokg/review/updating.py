"""`update`: take new files and the log of edits into a model, without training it again."""

import os
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Unpack, get_args

from taxokg.errors import InputError
from taxokg.formats.folder import locked
from taxokg.formats.loading import Data
from taxokg.formats.reading import Reading
from taxokg.kb.edited import EditedKB
from taxokg.kb.graph import KnowledgeBase, renumbered
from taxokg.kb.overlay import EditedNames
from taxokg.kb.vocabulary import Details, Vocabulary
from taxokg.review.drafting import ActionDraft
from taxokg.review.importing import Similar, add_data
from taxokg.review.retraining import warn_of_held_back
from taxokg.review.staleness import fingerprint
from taxokg.review.workspace import Folder, Workspace


@dataclass(frozen=True)
class Changes:
    new_entities: int
    new_relations: int
    added_edges: int
    removed_edges: int
    names_with_new_text: int


def update(
    model: Folder, data: Data = None, *, similar: Similar = "refuse", ids: str | None = None, **reading: Unpack[Reading]
) -> Changes:
    """Add `data` to the log of edits as one action, and bring the model in a folder up to date with the log.

    `similar` says whether a name that is a known one's synonym, or differs only in case, is the "same" or "new".
    `ids` is as for `Workspace.set_ids`. The folder holds the old model until the new one is whole.
    """
    if similar not in get_args(Similar):
        raise InputError(f"Similar names cannot be {similar!r}. Choose from: {', '.join(get_args(Similar))}.")
    workspace = Workspace(model)

    def fill(draft: ActionDraft) -> None:
        add_data(draft, data, reading, similar)

    with locked(Path(model)):  # so that two updates cannot lose each other's edges
        old = workspace.model()
        if ids:
            workspace.set_ids(ids)
        if data is not None:
            workspace.write(fill, note=_file_names(data))
        replayed = workspace.replay()
        warn_of_held_back(replayed, model)
        kb = in_model_order(replayed.edited, old.kb)
        if not len(kb):
            raise InputError("This update would leave the model with no edge. Undo a rejection, or add DATA.")
        if fingerprint(kb) != fingerprint(old.kb):
            workspace.save_model(old.updated(kb), replayed.edited.source)
    return changes_between(old.kb, kb)


def in_model_order(edited: EditedKB, model_kb: KnowledgeBase) -> KnowledgeBase:
    """The edited knowledge base, starting with the model's names. Numbers keep their meaning."""
    kb = edited.knowledge_base()
    if kb is model_kb:
        return kb
    entities = _after(model_kb.entities, kb.entities, edited.entities)
    relations = _after(model_kb.relations, kb.relations, edited.relations)
    edges = renumbered(kb.edges, entities.numbers_of(kb.entities), relations.numbers_of(kb.relations))
    return replace(kb, entities=entities, relations=relations).with_edges(edges)


def placeholder(number: int) -> str:
    """The name that holds the number of a term which was taken back after an update."""
    return f"(withdrawn {number})"


def _after(old: Vocabulary, new: Vocabulary, edited: EditedNames) -> Vocabulary:
    """A name that was merged away stays as obsolete. One that was taken back leaves only a placeholder."""
    ids, labels, details = list(old.ids), list(old.labels), dict(new.details)
    for number, (name, own) in enumerate(zip(old.ids, old.all_details, strict=True)):
        successor = edited.current_id(name)
        if name in new.numbers:
            labels[number] = new.label_of(name)
        elif successor in new.numbers or name in edited.source.numbers:
            details[name] = replace(own, obsolete=True, replaced_by=successor if successor in new.numbers else "")
        else:
            ids[number] = labels[number] = placeholder(number)
            details[ids[number]] = Details(obsolete=True)
    added = [name for name in new.ids if name not in old.numbers]
    return Vocabulary((*ids, *added), (*labels, *map(new.label_of, added)), details)


def changes_between(old: KnowledgeBase, new: KnowledgeBase) -> Changes:
    """`new` starts with the names of `old`."""
    kept, retold = int(new.states(old.edges).sum()), 0
    for before, after in ((old.entities, new.entities), (old.relations, new.relations)):
        texts = (zip(own.ids, own.labels, own.synonyms, own.definitions, strict=True) for own in (before, after))
        retold += sum(one[0] == other[0] and one != other for one, other in zip(*texts, strict=False))
    names = len(new.entities) - len(old.entities), len(new.relations) - len(old.relations)
    return Changes(*names, len(new) - kept, len(old) - kept, retold)


def _file_names(data: Data) -> str:
    sources = data if isinstance(data, list | tuple) else [data]
    names = ", ".join(Path(each).name if isinstance(each, str | os.PathLike) else "data" for each in sources)
    return f"update {names}".encode(errors="replace").decode()
