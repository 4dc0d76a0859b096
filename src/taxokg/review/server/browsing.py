"""Looking around the reviewed knowledge base: search, the tree, one entity, and the decisions so far."""

from dataclasses import dataclass

import numpy as np
import polars as pl

from taxokg.errors import InputError
from taxokg.formats.text import tidied_name
from taxokg.kb.graph import IS_A
from taxokg.review.graph import Graph
from taxokg.review.index import Link, Term

_MOST_EDGES = 200  # of each sort in an entity's view


@dataclass(frozen=True)
class Node(Term):
    children: int
    new: bool  # accepted, and not yet in the model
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
    known: bool  # the model had the edge when this was decided
    overruled: bool  # by a later decision


@dataclass(frozen=True)
class Entry:
    action: int
    time: str
    verdicts: list[Verdict]


def search(graph: Graph, text: str, top: int) -> list[Hit]:
    """The entity with this id, then those with all its words in a label or synonym, closest first."""
    text, index = tidied_name(text), graph.index
    wanted, column = text.lower(), pl.col("text")
    new = pl.DataFrame([graph.new_entities, [each.lower() for each in graph.new_entities]], schema=index.texts.schema)
    found = (
        pl.concat([index.texts, new])
        .filter(*(column.str.contains(word, literal=True) for word in wanted.split() or [wanted]))
        .sort(~(" " + column).str.contains(f" {wanted}", literal=True), column.str.len_chars(), column, "id")["id"]
        .unique(maintain_order=True)
    )
    ids = dict.fromkeys([*([text] if text in index.kb.entities.numbers else []), *found.head(top)])
    return [Hit(**vars(_node(graph, entity)), path=graph.path(entity)) for entity in list(ids)[:top]]


def branch(graph: Graph, parent: str | None, offset: int, count: int) -> Branch:
    """A page of the children of `parent`, or of the roots."""
    entities = graph.roots if parent is None else graph.children(existing(graph, parent))
    return Branch(len(entities), [_node(graph, entity) for entity in entities[offset : offset + count]])


def entity(graph: Graph, name: str) -> Entity:
    name, index = existing(graph, name), graph.index
    rows = index.touching(name)
    rows = rows[rows[:, 1] != IS_A]
    added, removed = (
        [edge for edge in edges if name in edge[::2] and edge[1] != index.is_a]
        for edges in (graph.added, graph.removed)
    )
    # An entity's own facts come before those that only point at it.
    rows = rows[np.argsort(rows[:, 0] != index.kb.entities.numbers.get(name), kind="stable")]
    edges = [
        *((name, index.is_a, parent) for parent in graph.parents(name)),
        *((child, index.is_a, name) for child in graph.children(name)[:_MOST_EDGES]),
        *added,
        *(edge for edge in index.edges(rows[:_MOST_EDGES]) if edge not in removed),
    ]
    return Entity(
        **vars(_node(graph, name)),
        path=graph.path(name),
        synonyms=list(index.details(name).synonyms),
        definition=index.details(name).definition,
        edges=[Stated(**vars(index.link(edge)), accepted=not graph.was_known.get(edge, True)) for edge in edges],
        facts=len(rows) + len(added) - len(removed),
    )


def history(graph: Graph, offset: int, count: int) -> list[Entry]:
    """A page of the actions, newest first."""
    entries = []
    for action in graph.actions[::-1][offset : offset + count]:
        verdicts = []
        for stored, accepted, known in action.decisions:
            edge = graph.index.current_ids(stored)
            link, overruled = graph.index.link(edge), graph.verdicts[edge] != accepted
            verdicts.append(Verdict(link.head, link.relation, link.tail, accepted, known, overruled))
        entries.append(Entry(action.id, action.time, verdicts))
    return entries


def existing(graph: Graph, name: str) -> str:
    """The id of an entity that the model has, or that an accepted edge brings."""
    found = graph.index.entity_id(name)
    if found not in graph.index.kb.entities.numbers and found not in graph.new_entities:
        raise InputError(f"There is no entity {name!r}. Give an id or a label.")
    return found


def _node(graph: Graph, entity: str) -> Node:
    index = graph.index
    is_new = entity not in index.kb.entities.numbers
    return Node(entity, index.term(entity).label, len(graph.children(entity)), is_new, index.details(entity).obsolete)
