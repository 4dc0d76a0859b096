"""Looking around the reviewed knowledge base: search, the tree, one entity, and the decisions so far."""

from dataclasses import dataclass
from functools import lru_cache

import polars as pl

from taxokg.formats.text import tidied_name
from taxokg.kb import edits
from taxokg.kb.edited import EditedKB
from taxokg.kb.graph import KnowledgeBase, Link
from taxokg.kb.vocabulary import Term, Vocabulary
from taxokg.review.replay import Replay
from taxokg.review.reporting import ActionSummary, describe, summarise
from taxokg.review.store import Action
from taxokg.tasks.suggestions import existing

_MOST_EDGES = 200  # of each sort in an entity's view


@dataclass(frozen=True)
class Node(Term):
    children: int
    new: bool  # not in the source
    obsolete: bool


@dataclass(frozen=True)
class Hit(Node):
    path: list[Term]


@dataclass(frozen=True)
class Branch:
    total: int
    nodes: list[Node]


@dataclass(frozen=True)
class Stated(Link):
    accepted: bool  # by the curator; otherwise the source has it


@dataclass(frozen=True)
class Entity(Hit):
    synonyms: list[str]
    definition: str
    edges: list[Stated]  # parents, then some children, then some facts
    facts: int


@dataclass(frozen=True)
class Verdict(Link):
    accepted: bool
    known: bool  # the edge was in the knowledge base: it was kept or removed
    overruled: bool  # by a later decision


@dataclass(frozen=True)
class ShownEdit:
    text: str
    state: str  # pending, done, stale, conflict or undone
    reason: str  # why it is held back


@dataclass(frozen=True)
class Entry(ActionSummary):
    verdicts: list[Verdict]  # its edits of edges
    edits: list[ShownEdit]
    size: int  # how many edits it has; the lists above have only the first


def search(edited: EditedKB, text: str, top: int) -> list[Hit]:
    """The entity with this id, then those with all its words in a label or synonym, closest first."""
    text, names = tidied_name(text), edited.entities
    wanted, column = text.lower(), pl.col("text")
    known = _source_texts(edited.source).filter(~pl.col("id").is_in([*names.texts, *names.gone]))
    left_out = {*names.new(), *names.gone} - {*edited.new_entities()}
    found = (
        pl.concat([known, _texts(names.overrides()).filter(~pl.col("id").is_in(list(left_out)))])
        .filter(*(column.str.contains(word, literal=True) for word in wanted.split() or [wanted]))
        .sort(~(" " + column).str.contains(f" {wanted}", literal=True), column.str.len_chars(), column, "id")["id"]
        .unique(maintain_order=True)
    )
    ids = dict.fromkeys([*([text] if edited.has_term(text) and text not in left_out else []), *found.head(top)])
    return [Hit(**vars(_node(edited, entity)), path=edited.path(entity)) for entity in list(ids)[:top]]


def _texts(names: Vocabulary) -> pl.DataFrame:
    """Every label and synonym in lower case, with its entity's id."""
    synonyms = [(entity, text) for entity, details in names.details.items() for text in details.synonyms]
    rows = [*zip(names.ids, names.labels, strict=True), *synonyms]
    table = pl.DataFrame(rows, schema={"id": pl.String, "text": pl.String}, orient="row")
    return table.with_columns(pl.col("text").str.to_lowercase())


@lru_cache(maxsize=1)
def _source_texts(source: KnowledgeBase) -> pl.DataFrame:
    return _texts(source.entities)


def branch(edited: EditedKB, parent: str | None, offset: int, count: int) -> Branch:
    """A page of the children of `parent`, or of the roots."""
    entities = edited.roots if parent is None else edited.children(existing(edited, parent))
    return Branch(len(entities), [_node(edited, entity) for entity in entities[offset : offset + count]])


def entity(edited: EditedKB, name: str) -> Entity:
    name = existing(edited, name)
    facts = [edge for edge in edited.edges_of(name) if edge[1] != edited.is_a]
    # The accepted ones come first, and an entity's own facts before those that only point at it.
    facts.sort(key=lambda edge: (edge not in edited.added, edge[0] != name))
    edges = [
        *((name, edited.is_a, parent) for parent in edited.parents(name)),
        *((child, edited.is_a, name) for child in edited.children(name)[:_MOST_EDGES]),
        *facts[:_MOST_EDGES],
    ]
    return Entity(
        **vars(_node(edited, name)),
        path=edited.path(name),
        synonyms=list(edited.details(name).synonyms),
        definition=edited.details(name).definition,
        edges=[Stated(**vars(edited.link(edge)), accepted=edge in edited.added) for edge in edges],
        facts=len(facts),
    )


def history(replay: Replay, offset: int, count: int, undone: bool = False) -> list[Entry]:
    """A page of the actions, newest first: those in force, or the undone ones."""
    actions = [action for action in reversed(replay.actions) if action.undone == undone]
    return [_entry(replay, action) for action in actions[offset : offset + count]]


def _entry(replay: Replay, action: Action) -> Entry:
    edited, statuses = replay.edited, replay.statuses.get(action.id)
    verdicts, shown = [], []
    for position, edit in enumerate(action.edits[:_MOST_EDGES]):
        state, reason = statuses[position] if statuses else ("undone", "")
        shown.append(ShownEdit(describe(edited, edit, action.basis), state, reason))
        if isinstance(edit, edits.EdgeEdit):
            accepted = isinstance(edit, edits.AddEdge | edits.KeepEdge)
            known = isinstance(edit, edits.KeepEdge | edits.RemoveEdge)
            overruled = edited.verdicts.get(edit.edge, accepted) != accepted
            verdicts.append(
                Verdict(**vars(edited.link(edit.edge)), accepted=accepted, known=known, overruled=overruled)
            )
    return Entry(**vars(summarise(edited, action)), verdicts=verdicts, edits=shown, size=len(action.edits))


def _node(edited: EditedKB, entity: str) -> Node:
    is_new = entity not in edited.source.entities.numbers
    return Node(
        entity, edited.term(entity).label, len(edited.children(entity)), is_new, edited.details(entity).obsolete
    )
