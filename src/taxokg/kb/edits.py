"""The operations that edit a knowledge base. `kb.edited` checks and applies them, and a workspace stores them.

A user may name terms by label or path. Once stored, an edit names them by id, so it outlives any model.
"""

from dataclasses import dataclass, field, replace
from typing import Any, Literal, TypeVar

from taxokg.kb.graph import Edge

SAME_AS = "same_as"  # the relation of a suggestion that two entities are one
SAME_RELATION_AS = "same_relation_as"  # and that two relations are


@dataclass(frozen=True)
class EdgeEdit:
    head: str
    relation: str
    tail: str

    @property
    def edge(self) -> Edge:
        return self.head, self.relation, self.tail


@dataclass(frozen=True)
class AddEdge(EdgeEdit):
    confidence: float | None = None
    predicate: str = ""  # how a file stated it, such as skos:broader
    op: Literal["add_edge"] = "add_edge"


@dataclass(frozen=True)
class RemoveEdge(EdgeEdit):
    op: Literal["remove_edge"] = "remove_edge"


@dataclass(frozen=True)
class RejectEdge(EdgeEdit):
    """A suggested edge is wrong, and is not to be suggested again."""

    op: Literal["reject_edge"] = "reject_edge"


@dataclass(frozen=True)
class KeepEdge(EdgeEdit):
    """A doubted edge is right, and is not to be doubted again."""

    op: Literal["keep_edge"] = "keep_edge"


@dataclass(frozen=True)
class AddTerm:
    """A new term, even if its label is in use. A workspace mints its id unless one is given."""

    label: str
    id: str = ""
    definition: str = ""
    synonyms: tuple[str, ...] = ()
    request: str = ""  # the name under which it was requested and reviewed
    is_relation: bool = False
    op: Literal["add_term"] = "add_term"


@dataclass(frozen=True)
class TermEdit:
    term: str
    is_relation: bool = field(default=False, kw_only=True)


@dataclass(frozen=True)
class SetLabel(TermEdit):
    label: str
    op: Literal["set_label"] = "set_label"


@dataclass(frozen=True)
class SetDefinition(TermEdit):
    definition: str
    op: Literal["set_definition"] = "set_definition"


@dataclass(frozen=True)
class AddSynonym(TermEdit):
    text: str
    scope: Literal["exact", "related", "broad", "narrow", ""] = "exact"
    request: str = ""  # the request that this answers
    op: Literal["add_synonym"] = "add_synonym"


@dataclass(frozen=True)
class RemoveSynonym(TermEdit):
    text: str
    op: Literal["remove_synonym"] = "remove_synonym"


@dataclass(frozen=True)
class SetId(TermEdit):
    """Give a term that the source lacks another id."""

    id: str
    op: Literal["set_id"] = "set_id"


@dataclass(frozen=True)
class Merge(TermEdit):
    """The edges of `term` move to `into`, and its names become synonyms. A published id stays, as obsolete."""

    into: str
    op: Literal["merge"] = "merge"


@dataclass(frozen=True)
class KeepApart(TermEdit):
    """Two terms are different things, which no chain of merges may join."""

    other: str
    op: Literal["keep_apart"] = "keep_apart"


@dataclass(frozen=True)
class MarkObsolete(TermEdit):
    """The term loses its edges. Its children go to its replacement, or else to its parents."""

    replaced_by: str = ""
    op: Literal["mark_obsolete"] = "mark_obsolete"


@dataclass(frozen=True)
class Move:
    """Put a term under `parent`, in place of `old_parent` or else of all its parents."""

    term: str
    parent: str
    old_parent: str = ""
    op: Literal["move"] = "move"


@dataclass(frozen=True)
class Insert:
    """Put `children` under a term, and remove the edges that this makes redundant."""

    term: str
    children: tuple[str, ...]
    op: Literal["insert"] = "insert"


@dataclass(frozen=True)
class Dismiss:
    """A requested term is not to be added."""

    request: str
    op: Literal["dismiss"] = "dismiss"


@dataclass(frozen=True)
class Postpone:
    """A requested term goes to the end of the queue."""

    request: str
    op: Literal["postpone"] = "postpone"


@dataclass(frozen=True)
class KeepStatements(TermEdit):
    """What an OBO or RDF file says of a term beyond its text and edges, for writing it again. No term: of the file."""

    rdf: tuple[str, ...] = ()
    obo: tuple[str, ...] = ()
    prefixes: tuple[tuple[str, str], ...] = ()
    op: Literal["keep_statements"] = "keep_statements"


UserEdit = (
    AddTerm | AddEdge | RemoveEdge | RejectEdge | KeepEdge | Move | Insert | SetLabel | SetDefinition | AddSynonym
) | (RemoveSynonym | SetId | Merge | KeepApart | MarkObsolete | Dismiss | Postpone)
Edit = UserEdit | KeepStatements

AnyEdit = TypeVar("AnyEdit", bound=Edit)
_TERM_FIELDS = ("head", "tail", "term", "into", "other", "replaced_by", "parent", "old_parent")


def names_in(edit: Edit) -> list[tuple[str, bool]]:
    """The existing names that an edit refers to, each with whether it is a relation's."""
    is_relation = getattr(edit, "is_relation", False)
    names = [(name, is_relation) for each in _TERM_FIELDS if (name := getattr(edit, each, ""))]
    if isinstance(edit, Insert):
        names += [(child, False) for child in edit.children]
    return [*names, (edit.relation, True)] if isinstance(edit, EdgeEdit) else names


def renamed(edit: AnyEdit, new_names: dict[tuple[str, bool], str]) -> AnyEdit:
    """With each of `names_in(edit)` replaced by its entry in `new_names`."""
    if all(old == new for (old, _), new in new_names.items()):
        return edit
    is_relation = getattr(edit, "is_relation", False)
    fields: dict[str, Any] = {
        each: new_names[name, is_relation] for each in _TERM_FIELDS if (name := getattr(edit, each, ""))
    }
    if isinstance(edit, Insert):
        fields["children"] = tuple(new_names[child, False] for child in edit.children)
    if isinstance(edit, EdgeEdit):
        fields["relation"] = new_names[edit.relation, True]
    return replace(edit, **fields)
