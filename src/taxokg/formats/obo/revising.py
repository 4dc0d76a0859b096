"""Bring the clauses of one frame up to date with a knowledge base, and leave all others as they are."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from taxokg.formats.conventions import KeyOrder, place_among, warn_of_lost_definition
from taxokg.formats.iris import TAXONOMY, id_of
from taxokg.formats.obo.clauses import SYNONYM_TAGS, Target, described, holds, scope_of, target, text_of
from taxokg.formats.obo.syntax import Clause, escaped, quotation, quoted, written_id
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.vocabulary import NO_DETAILS, Details

# The order of clauses that the OBO specification recommends.
STANDARD_ORDER = (
    *("id", "is_anonymous", "name", "namespace", "alt_id", "def", "comment", "subset", "synonym", "xref", "builtin"),
    *("property_value", "is_a", "intersection_of", "union_of", "equivalent_to", "disjoint_from", "relationship"),
    *("created_by", "creation_date", "is_obsolete", "replaced_by", "consider"),
)
# An obsolete term takes no part in reasoning.
AXIOM_TAGS = ("union_of", "equivalent_to", "disjoint_from")


@dataclass(frozen=True)
class FrameReviser:
    """Changes lists of clauses in place, in one file's style."""

    kb: KnowledgeBase
    order: KeyOrder
    further_is_a: set[str]
    newline: str = "\n"
    labels_in_comments: bool = True

    def revise_text(self, clauses: list[Clause], name: str, label: str, details: Details) -> None:
        old_label, old = described(name, clauses)
        if label != old_label:
            self._set(clauses, "name", lambda _: escaped(label, "!{}"))
        if details.definition != old.definition:
            self._set_definition(clauses, details.definition)
        self._revise_synonyms(clauses, details, old_label if label == old_label else "")
        self._revise_obsolete(clauses, old, details)

    def _set_definition(self, clauses: list[Clause], definition: str) -> None:
        if definition:
            self._set(clauses, "def", lambda old: quoted(definition) + (quotation(old)[1] or " []"))
        else:
            remove(clauses, lambda clause: clause.tag == "def")

    def _revise_synonyms(self, clauses: list[Clause], details: Details, unchanged_label: str) -> None:
        scopes = dict(details.scoped_synonyms)
        names = [clause for clause in clauses if clause.tag == "name"]
        given = names[1:] + [clause for clause in clauses if clause.tag in SYNONYM_TAGS]
        texts = {text_of(clause) for clause in names[:1] + given}
        scoped = {(text_of(clause), scope_of(clause)) for clause in given}
        for clause in given:
            text = text_of(clause)
            if text not in (*scopes, unchanged_label, ""):
                clauses.remove(clause)
            elif scopes.get(text) and (text, scopes[text]) not in scoped and clause.tag == "synonym":
                rest = quotation(clause.value)[1].removeprefix(f" {scope_of(clause).upper()}")
                clauses[clauses.index(clause)] = clause.with_value(f"{quoted(text)} {scopes[text].upper()}{rest}")
        for text, scope in scopes.items():
            if text not in texts:
                self.add(clauses, "synonym", f"{quoted(text)} {(scope or 'related').upper()} []")

    def _revise_obsolete(self, clauses: list[Clause], old: Details, new: Details) -> None:
        if new.obsolete and not old.obsolete:
            self._set(clauses, "is_obsolete", lambda _: "true")
            remove(clauses, lambda clause: clause.tag in AXIOM_TAGS)
        if old.obsolete and not new.obsolete:
            remove(clauses, lambda clause: clause.tag in ("is_obsolete", "replaced_by"))
        if new.obsolete and new.replaced_by not in ("", old.replaced_by):
            self._set(clauses, "replaced_by", lambda _: written_id(new.replaced_by))

    def revise_edges(self, clauses: list[Clause], name: str, wanted: Mapping[Target, list[str]]) -> None:
        """`wanted` has all the term's edges, each with its predicates."""
        clauses[:] = [self._after_merges(clause, clauses, wanted) for clause in clauses]
        stale = {clause for clause in clauses if (edge := self._edge(clause)) and edge not in wanted}
        # Without one of its parts, a logical definition would claim more than it did. The others become plain edges.
        if any(clause.tag == "intersection_of" for clause in stale):
            stale |= {clause for clause in clauses if clause.tag == "intersection_of"}
            warn_of_lost_definition(self.kb, name)
        remove(clauses, stale.__contains__)
        self.add_edges(clauses, wanted, stated={*filter(None, map(self._edge, clauses))})

    def add_edges(self, clauses: list[Clause], wanted: Mapping[Target, list[str]], stated: set[Target]) -> None:
        values: dict[str, set[str]] = {"is_a": set(), "relationship": set()}
        for relation, tail in wanted.keys() - stated:
            for predicate in wanted[relation, tail]:
                link = _written_relation(relation, predicate)
                values["relationship" if link else "is_a"].add(
                    f"{link} {written_id(tail)}".lstrip() + self._comment(tail)
                )
        for tag, own in values.items():
            if own:
                self.add(clauses, tag, *sorted(own))

    def _edge(self, clause: Clause) -> Target | None:
        named = target(clause, self.further_is_a)
        return named if named and holds(clause) else None

    def _after_merges(self, clause: Clause, clauses: list[Clause], wanted: Mapping[Target, list[str]]) -> Clause:
        """A clause about a merged term turns to its replacement, and so keeps its qualifiers and its meaning."""
        edge = self._edge(clause)
        if not edge or edge in wanted:
            return clause
        relation, tail = edge[0], self.kb.entities.details.get(edge[1], NO_DETAILS).replaced_by
        is_stated = any(other.tag == clause.tag and self._edge(other) == (relation, tail) for other in clauses)
        if (relation, tail) not in wanted or is_stated:
            return clause
        line = clause.with_value(" ".join(map(written_id, [*clause.words[:-1], tail]))).text
        uncommented, mark, _ = line.rpartition(" ! ")
        return Clause(clause.tag, (uncommented + self._comment(tail) if mark else line) + self.newline)

    def _comment(self, name: str) -> str:
        label = self.kb.entities.labels[self.kb.entities.numbers[name]]
        words = label.rstrip("\\").split()  # a last backslash would carry the line on
        return f" ! {' '.join(words)}" if self.labels_in_comments and label != name else ""

    def add(self, clauses: list[Clause], tag: str, *values: str) -> None:
        """Among the clauses of their tag, or else where the file puts that tag."""
        new = [Clause(tag, f"{tag}: {value}{self.newline}") for value in values]
        tags = [clause.tag for clause in clauses]
        if tag in tags:
            for clause in new:
                clauses.insert(_place_among_alike(clauses, clause), clause)
            return
        if tag == "replaced_by" and "is_obsolete" in tags:
            previous = tags.index("is_obsolete")
        else:
            tagged = [position for position, own in enumerate(tags) if own]
            previous = tagged[max(self.order.place([*filter(None, tags)], tag) - 1, 0)]  # the id stays first
        clauses[previous + 1 : previous + 1] = new

    def _set(self, clauses: list[Clause], tag: str, new_value: Callable[[str], str]) -> None:
        for position, clause in enumerate(clauses):
            if clause.tag == tag:
                clauses[position] = clause.with_value(new_value(clause.value))
                return
        self.add(clauses, tag, new_value(""))


def remove(clauses: list[Clause], is_unwanted: Callable[[Clause], bool]) -> None:
    clauses[:] = [clause for clause in clauses if not is_unwanted(clause)]


def _place_among_alike(clauses: list[Clause], new: Clause) -> int:
    alike = [position for position, clause in enumerate(clauses) if clause.tag == new.tag]
    place = place_among([clauses[position].line.casefold() for position in alike], new.line.casefold())
    return alike[place - 1] + 1 if place else alike[0]


def _written_relation(relation: str, predicate: str) -> str:
    """The relation of an edge's clause, or "" for is_a. An is-a edge may be of a relation that --is-a named."""
    if relation != IS_A_ID:
        return written_id(relation)
    return "" if predicate in TAXONOMY or ":" not in predicate else written_id(id_of(predicate))
