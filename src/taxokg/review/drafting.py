"""From what a user asks for, by name, to checked edits, by id."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import count

from taxokg.errors import InputError
from taxokg.formats.iris import label_of
from taxokg.formats.text import tidied_name
from taxokg.kb import edits
from taxokg.kb.edited import EditedKB
from taxokg.kb.edits import SAME_AS, SAME_RELATION_AS, AddTerm, Edit
from taxokg.kb.graph import Edge
from taxokg.kb.vocabulary import PATH_SEPARATOR, AmbiguousNameError, NearMissError, Resolver
from taxokg.review.ids import IdMinter, is_global_id


class ActionDraft:
    """One action while it is put together. Names mean what they meant `before` it, or the terms that it adds."""

    def __init__(self, before: EditedKB, minter: IdMinter) -> None:
        self.before, self.after = before, before.copy()
        self.edits: list[Edit] = []
        self._minter = minter
        self._resolvers = {False: before.resolver, True: before.relation_resolver}
        self._ids: dict[tuple[str, bool], str] = {}  # by text, and by whether it names a relation
        self._requests: dict[str, AddTerm] = {}

    def resolver(self, is_relation: bool) -> Resolver:
        return self._resolvers[is_relation]

    def record(self, edit: Edit) -> None:
        """Check and keep an edit that names terms by id."""
        self.after.apply(edit)
        self.edits.append(edit)

    def add(self, edit: Edit) -> None:
        """Check and keep an edit that may name terms by label or path. Only an added edge brings new terms."""
        edit = _tidied(edit)
        match edit:
            case AddTerm():
                self.add_term(edit)
            case edits.AddEdge():
                head, relation, tail = self._new_edge(edit.edge)
                self.record(replace(edit, head=head, relation=relation, tail=tail))
            case edits.RejectEdge():
                self.record(edits.RejectEdge(*self.edge_as_known(edit.edge)))
            case _:
                self._add_about_known_terms(edit)

    def _add_about_known_terms(self, edit: Edit) -> None:
        edit = edits.renamed(edit, {name: self._existing(*name) for name in edits.names_in(edit)})
        if isinstance(edit, edits.RemoveEdge) and not self.after.has(edit.edge):
            raise InputError("The edge to remove is not in the knowledge base.")
        if isinstance(edit, edits.SetLabel):
            self._check_label(edit.label)
        for step in self.after.steps_of(edit) if isinstance(edit, edits.Move | edits.Insert) else [edit]:
            self.record(step)

    def add_term(self, term: AddTerm) -> str:
        """Its text becomes edits of its own, since a source may take in the term without the text."""
        self._check_label(term.label)
        request, is_relation = term.request or term.id or term.label, term.is_relation
        name = self._new_id(term)
        self.record(AddTerm(term.label, name, request=request, is_relation=is_relation))
        self._ids[request, is_relation] = name
        if not term.id or not self.resolver(is_relation).matches(term.label, forgiving=False):
            self._ids.setdefault((term.label, is_relation), name)
        self._add_text(name, term)
        return name

    def expect(self, requests: Iterable[AddTerm]) -> None:
        """Give the text of requested terms. Each is added if an accepted edge names it, by its id or else its label."""
        for term in map(_tidied, requests):
            self._requests[term.request or term.id or term.label] = term

    def is_expected(self, request: str) -> bool:
        return request in self._requests

    def label_of(self, text: str, term: str, is_relation: bool) -> str:
        """The label that a user saw beside `text`, before this action may have merged it into `term`."""
        if text in self._requests and not self.before.has_term(text):
            return self._requests[text].label
        return self.after.names(is_relation).label(text if self.before.has_term(text, is_relation) else term)

    def accept(self, edge: Edge) -> None:
        """A known edge is kept and a new one added. `same_as` records a synonym, or merges the head into the tail."""
        known = self.edge_as_known(edge)
        if self.after.has(known):
            self.record(edits.AddEdge(*known) if known in self.after.added else edits.KeepEdge(*known))
        elif known[1] in (SAME_AS, SAME_RELATION_AS):
            self._accept_same(tidied_name(edge[0]), tidied_name(edge[2]), known[1] == SAME_RELATION_AS)
        else:
            self.add(edits.AddEdge(*edge))

    def reject(self, edge: Edge) -> None:
        """A known edge is removed. Rejecting `same_as` keeps the two apart."""
        head, relation, tail = known = self.edge_as_known(edge)
        is_relation = relation == SAME_RELATION_AS
        if self.after.has(known):
            self.record(edits.RemoveEdge(*known))
        elif relation in (SAME_AS, SAME_RELATION_AS):
            head, tail = (self._known_or_typed(end, is_relation) for end in (edge[0], edge[2]))
            self.record(edits.KeepApart(head, tail, is_relation=is_relation))
        else:
            self._refuse_near_miss_of_known_edge(known)
            self.record(edits.RejectEdge(*known))

    def find(self, text: str, is_relation: bool = False) -> str | None:
        """The id that a text surely means."""
        if is_relation and text == self.before.is_a:
            return text
        text = tidied_name(text)
        if (text, is_relation) in self._ids:
            return self.after.current_id(self._ids[text, is_relation], is_relation)
        if is_relation and self.before.source.names_taxonomy(text):
            return self.before.is_a
        request = None if is_relation else self._requests.get(text)
        if self.after.has_term(text, is_relation):
            if request and request.id:
                self._require_own_id(request)
            return self.after.current_id(text, is_relation)
        if not is_relation and (added := self.after.request_id(text, request.label if request else "")) != text:
            return added
        if request and request.id:
            return None  # with an id of its own, it is new whatever its label
        found = self.resolver(is_relation).find_exact(text)
        return None if found is None else self.after.current_id(found, is_relation)

    def _require_own_id(self, request: AddTerm) -> None:
        label = self.after.entities.label(request.id)
        if request.label not in (request.id, label, *self.after.details(request.id).synonyms):
            raise InputError(f"{request.id!r} is the id of {label!r}, not of {request.label!r}. Correct one of them.")

    def find_or_add(self, text: str, is_relation: bool = False) -> str:
        found = self.find(text, is_relation)
        if found is not None:
            return found
        text = tidied_name(text)
        if not is_relation and text in self._requests:
            return self.add_term(self._requests[text])
        self.resolver(is_relation).find_for_writing(text)
        is_id = is_global_id(text)
        return self.add_term(AddTerm(label_of(text) if is_id else text, text if is_id else "", is_relation=is_relation))

    def concept_in_any_case(self, text: str) -> str | None:
        """A parent in other letter case is no guess if it has children already: "Bird" for the concept "bird"."""
        found = self.resolver(False).matches(text)
        if len(found) == 1 and self.before.term(found[0]).label.casefold() == text.casefold():
            return found[0] if self.before.children(found[0]) else None
        return None

    def describe_request(self, text: str) -> None:
        """Give a term that is there already the text of its request."""
        if text in self._requests and (term := self.find(text)) is not None:
            is_own = self.after.requested.get(text) == term and term not in self.before.source.entities.numbers
            self._add_text(term, self._requests[text], is_own=is_own)

    def _new_edge(self, edge: Edge) -> Edge:
        self.describe_request(edge[0])
        relation = self.find_or_add(edge[1], is_relation=True)
        return self.find_or_add(edge[0]), relation, self._parent(relation, edge[2]) or self.find_or_add(edge[2])

    def _parent(self, relation: str, text: str) -> str | None:
        if relation != self.before.is_a or text in self._requests:
            return None
        return self.find(text) or self.concept_in_any_case(tidied_name(text))

    def edge_as_known(self, edge: Edge) -> Edge:
        """With ids for the names that surely have one. The others may be requests."""
        relation = self._known_or_typed(edge[1], True)
        return self._known_or_typed(edge[0]), relation, self._parent(relation, edge[2]) or self._known_or_typed(edge[2])

    def _known_or_typed(self, text: str, is_relation: bool = False) -> str:
        found = self.find(text, is_relation)
        return tidied_name(text) if found is None else found

    def _refuse_near_miss_of_known_edge(self, edge: Edge) -> None:
        """Or else a removal with a name in the wrong case would pass for the rejection of a suggestion."""
        try:
            head, tail = (self.resolver(False).find(end) or end for end in edge[::2])
        except AmbiguousNameError:
            return
        for typed, known in ((edge[0], head), (edge[2], tail)):
            if typed != known and typed not in self._requests and self.after.has((head, edge[1], tail)):
                raise NearMissError(typed, self.before.term(known))

    def _existing(self, text: str, is_relation: bool) -> str:
        found = self.find(text, is_relation)
        if found is None:
            self.resolver(is_relation).find_for_writing(tidied_name(text))
            raise InputError(f"There is no {'relation' if is_relation else 'term'} {text!r}. Give an id or a label.")
        return found

    def _accept_same(self, head: str, tail: str, is_relation: bool) -> None:
        if self.find(tail, is_relation) is None and self.find(head, is_relation) is not None:
            head, tail = tail, head
        into, term = self.find_or_add(tail, is_relation), self.find(head, is_relation)
        was_merged = any(self.after.current_id(name, is_relation) != name for name in (head, tail))
        if term == into and was_merged and head not in self._requests:
            return  # other pairs have joined the two already
        if term is not None and (term != into or head not in self._requests):
            self.record(edits.Merge(term, into, is_relation=is_relation))
            return
        request = self._requests.get(head, AddTerm(head))
        self.record(edits.AddSynonym(into, request.label, request=head, is_relation=is_relation))
        self._add_text(into, replace(request, is_relation=is_relation), is_own=False)
        self._ids[head, is_relation] = into

    def _add_text(self, name: str, term: AddTerm, *, is_own: bool = True) -> None:
        """A request's definition never replaces that of a term which it did not bring."""
        details = self.after.names(term.is_relation).details(name)
        if term.definition not in ("", details.definition) and (is_own or not details.definition):
            self.record(edits.SetDefinition(name, term.definition, is_relation=term.is_relation))
        for synonym in dict.fromkeys(term.synonyms):
            if synonym not in details.synonyms:
                self.record(edits.AddSynonym(name, synonym, is_relation=term.is_relation))

    def _new_id(self, term: AddTerm) -> str:
        # In an ontology, a request's plain id is a ticket's number, or the like.
        if term.id and (is_global_id(term.id) or term.is_relation or not self._minter.is_for_ontology):
            self._minter.reserve(term.id)
            return term.id
        if not term.is_relation and self._minter.style:
            return self._minter.mint(term.label)
        names = self.after.names(term.is_relation)
        ids = (term.label if number == 1 else f"{term.label} ({number})" for number in count(1))
        return next(name for name in ids if name not in names and name not in names.successors)

    def _check_label(self, label: str) -> None:
        if PATH_SEPARATOR.strip() in label and any(PATH_SEPARATOR in name for name in self.before.source.entities.ids):
            raise InputError(f"{label!r} cannot be a label among category paths, where > parts the steps. Reword it.")


def _tidied(edit: edits.AnyEdit) -> edits.AnyEdit:
    """With its text as a file's would be read."""
    texts = {name: getattr(edit, name, None) for name in ("label", "text", "id", "request", "definition")}
    required = ("label", "text", *(() if isinstance(edit, AddTerm | edits.AddSynonym) else ("id", "request")))
    fields: dict[str, object] = {
        name: tidied_name(text) for name, text in texts.items() if text is not None and (text != "" or name in required)
    }
    if isinstance(edit, AddTerm):
        synonyms = [edit.synonyms] if isinstance(edit.synonyms, str) else edit.synonyms
        fields["synonyms"] = tuple(map(tidied_name, synonyms))
    return replace(edit, **fields)  # type: ignore[arg-type]
