"""Changes in the Knowledge Graph Change Language: one command a line."""

import logging
import re
from collections.abc import Iterator

from taxokg.formats.conventions import predicates_for
from taxokg.formats.iris import edges_with_predicates, short_name, stated_link
from taxokg.kb.difference import Difference, TermChange
from taxokg.kb.graph import Edge, KnowledgeBase

log = logging.getLogger("taxokg")

_APOSTROPHE = "\N{RIGHT SINGLE QUOTATION MARK}"


def kgcl_commands(difference: Difference) -> list[str]:
    """In an order in which they apply: a term exists before its edges, and loses them before it is obsolete."""
    writer, terms = _KgclWriter(difference.after), difference.terms
    gone = set(difference.removed)
    removed = {edge: predicates for edge, predicates in edges_with_predicates(difference.before) if edge in gone}
    commands = [
        *(command for term in (*terms, *difference.relations) for command in writer.text_commands(term)),
        *writer.edge_commands("delete edge", removed),
        *writer.edge_commands("create edge", predicates_for(difference.added, difference)),
        *(command for term in terms for command in writer.obsolete_commands(term)),
        *(f"delete {writer.name(name)}" for name in difference.dropped_terms),
    ]
    if writer.respelled:
        message = "KGCL cannot hold an apostrophe or a line break. %d text(s) have %s or a space instead, such as %s."
        log.warning(message, len(writer.respelled), _APOSTROPHE, writer.respelled[0][:60])
    return commands


class _KgclWriter:
    def __init__(self, kb: KnowledgeBase) -> None:
        self._kb = kb
        self._language = f"@{kb.provenance.language}" if kb.provenance.language else ""
        self.respelled: list[str] = []

    def name(self, name: str) -> str:
        """With a prefix where there is one."""
        short = short_name(self._kb, name)
        for prefix, start in self._kb.provenance.prefixes.items():
            if (
                start
                and short.startswith(start)
                and re.fullmatch(r"\w+:[\w.-]+", curie := short.replace(start, f"{prefix}:", 1))
            ):
                return curie
        return short if re.fullmatch(r"\w+:[\w.-]+", short) else f"<{short}>"

    def text_commands(self, term: TermChange) -> Iterator[str]:
        name, language = self.name(term.id), self._language
        if term.is_new and (term.label_changed or ":" not in term.id):  # a bare id is another ontology's
            yield f"create node {name} {self._quoted(term.label)}{language}"
        elif term.label_changed:
            yield f"rename {name} from {self._quoted(term.old_label)}{language} to {self._quoted(term.label)}{language}"
        if term.definition_changed and not term.new.definition:
            yield f"remove definition for {name}"
        elif term.definition_changed and term.old.definition:
            yield f"change definition of {name} to {self._quoted(term.new.definition)}"
        elif term.definition_changed:
            yield f"add definition {self._quoted(term.new.definition)} to {name}"
        for synonym in term.removed_synonyms + term.rescoped_synonyms:
            yield f"remove synonym {self._quoted(synonym)}{language} for {name}"
        for synonym in term.added_synonyms + term.rescoped_synonyms:
            kind = f"{term.scope(synonym)} synonym".lstrip()
            yield f"create {kind} {self._quoted(synonym)}{language} for {name}"

    def obsolete_commands(self, term: TermChange) -> Iterator[str]:
        if term.made_obsolete or term.new.replaced_by not in ("", term.old.replaced_by):
            replacement = f" with replacement {self.name(term.new.replaced_by)}" if term.new.replaced_by else ""
            yield f"obsolete {self.name(term.id)}{replacement}"
        elif term.old.obsolete and not term.new.obsolete:
            yield f"unobsolete {self.name(term.id)}"

    def edge_commands(self, command: str, edges: dict[Edge, list[str]]) -> Iterator[str]:
        """One for each statement of an edge: a thesaurus may have both skos:broader and skos:narrower."""
        for edge, predicates in edges.items():
            for predicate in predicates:
                yield " ".join([command, *map(self.name, stated_link(edge, predicate))])

    def _quoted(self, text: str) -> str:
        plain = " ".join(text.splitlines()).replace("'", _APOSTROPHE)
        if plain != text:
            self.respelled.append(plain)
        return f"'{plain}'"
