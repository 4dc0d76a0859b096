"""Looking around the reviewed knowledge base: search results, the tree, one entity, and the decisions so far."""

from collections.abc import Iterable
from dataclasses import dataclass, field

from taxokg.kb import edits
from taxokg.kb.edited import EditedKB
from taxokg.kb.graph import Link
from taxokg.kb.vocabulary import Term
from taxokg.review.history import ActionSummary, describe, summarise
from taxokg.review.replay import Replay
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
    synonyms: list[str]
    is_request: bool = field(default=False, kw_only=True)  # and no term yet


@dataclass(frozen=True)
class Branch:
    total: int
    nodes: list[Node]


@dataclass(frozen=True)
class Stated(Link):
    accepted: bool  # by the curator; otherwise the source has it


@dataclass(frozen=True)
class Entity(Hit):
    definition: str
    replaced_by: Term | None
    parents: list[Term]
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
    terms: list[Term]  # that it names


@dataclass(frozen=True)
class Entry(ActionSummary):
    verdicts: list[Verdict]  # its edits of edges
    edits: list[ShownEdit]
    size: int  # how many edits it has; the lists above have only the first


def hit(edited: EditedKB, entity: str) -> Hit:
    synonyms = list(edited.details(entity).synonyms)
    return Hit(**vars(_node(edited, entity)), path=edited.path(entity), synonyms=synonyms)


def with_requests(hits: list[Hit], requests: Iterable[edits.AddTerm], text: str) -> list[Hit]:
    """The requests with all the words of `text` come first, after any hit that has just that text."""
    wanted = text.strip().lower()
    fitting = [each for each in requests if all(word in each.label.lower() for word in wanted.split())]
    fitting.sort(key=lambda each: len(each.label))
    waiting = [
        Hit(each.request, each.label, 0, True, False, [], list(each.synonyms), is_request=True) for each in fitting
    ]
    return sorted([*waiting, *hits], key=lambda each: wanted not in (each.id.lower(), each.label.lower()))


def branch(edited: EditedKB, parent: str | None, offset: int, count: int) -> Branch:
    """A page of the children of `parent`, or of the roots."""
    entities = edited.roots if parent is None else edited.children(existing(edited, parent))
    return Branch(len(entities), [_node(edited, entity) for entity in entities[offset : offset + count]])


def entity(edited: EditedKB, name: str) -> Entity:
    name = existing(edited, name)
    details = edited.details(name)
    facts = [edge for edge in edited.edges_of(name) if edge[1] != edited.is_a]
    # The accepted ones come first, and an entity's own facts before those that only point at it.
    facts.sort(key=lambda edge: (edge not in edited.added, edge[0] != name))
    edges = [
        *((name, edited.is_a, parent) for parent in edited.parents(name)),
        *((child, edited.is_a, name) for child in edited.children(name)[:_MOST_EDGES]),
        *facts[:_MOST_EDGES],
    ]
    return Entity(
        **vars(hit(edited, name)),
        definition=details.definition,
        replaced_by=edited.term(details.replaced_by) if details.replaced_by else None,
        parents=list(map(edited.term, edited.parents(name))),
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
        terms = [edited.term(name) for name, is_relation in edits.names_in(edit) if not is_relation]
        shown.append(ShownEdit(describe(edited, edit, action.basis), state, reason, terms))
        if isinstance(edit, edits.EdgeEdit):
            accepted = isinstance(edit, edits.AddEdge | edits.KeepEdge)
            known = isinstance(edit, edits.KeepEdge | edits.RemoveEdge)
            overruled = edited.verdicts.get(edit.edge, accepted) != accepted
            verdicts.append(
                Verdict(**vars(edited.link(edit.edge)), accepted=accepted, known=known, overruled=overruled)
            )
    return Entry(**vars(summarise(edited, action)), verdicts=verdicts, edits=shown, size=len(action.edits))


def still_added(replay: Replay, number: int) -> list[Link]:
    """The edges of an undone action that stay, because another action adds them too."""
    action, edited = next(each for each in replay.actions if each.id == number), replay.edited
    return [
        edited.link(edit.edge) for edit in action.edits if isinstance(edit, edits.AddEdge) and edit.edge in edited.added
    ]


def _node(edited: EditedKB, entity: str) -> Node:
    is_new = entity not in edited.source.entities.numbers
    return Node(
        entity, edited.term(entity).label, len(edited.children(entity)), is_new, edited.details(entity).obsolete
    )
