"""What changed between two versions of a knowledge base, in terms of no file format."""

from __future__ import annotations

import re
from collections.abc import Iterator
from dataclasses import dataclass

from taxokg.kb.graph import Edge, KnowledgeBase, renumbered
from taxokg.kb.vocabulary import NO_DETAILS, Details, Vocabulary

OBSOLETE_MARK = re.compile(r"obsolete[.:_ ]+", re.IGNORECASE)  # how OBO files start the text of obsolete terms


@dataclass(frozen=True)
class TermChange:
    """A term that is new or has other text. A new one had its id for a label, and no details."""

    id: str
    is_new: bool
    old_label: str
    label: str
    old: Details
    new: Details

    def __bool__(self) -> bool:
        """Whether the term says anything else than it did."""
        says_the_same = _meaning(self.old_label, self.old) == _meaning(self.label, self.new)
        return self.is_new or bool(self.rescoped_synonyms) or not says_the_same

    @property
    def label_changed(self) -> bool:
        return self.label != self.old_label

    @property
    def definition_changed(self) -> bool:
        return self.new.definition != self.old.definition

    @property
    def added_synonyms(self) -> list[str]:
        return [synonym for synonym in self.new.synonyms if synonym not in (*self.old.synonyms, self.label)]

    @property
    def removed_synonyms(self) -> list[str]:
        return [synonym for synonym in self.old.synonyms if synonym not in self.new.synonyms]

    @property
    def rescoped_synonyms(self) -> list[str]:
        """A scope that one side does not state is no change."""
        return [text for text, scope in self.old.scoped_synonyms if scope and self.scope(text) not in ("", scope)]

    def scope(self, synonym: str) -> str:
        return dict(self.new.scoped_synonyms).get(synonym, "")

    @property
    def made_obsolete(self) -> bool:
        return self.new.obsolete and not self.old.obsolete


@dataclass(frozen=True)
class Difference:
    """The changes from `before` to `after`. It is false if there are none. An is-a edge's relation is `IS_A_ID`."""

    before: KnowledgeBase
    after: KnowledgeBase
    terms: list[TermChange]
    dropped_terms: list[str]
    added: list[Edge]
    removed: list[Edge]
    relations: list[TermChange]  # those in use that are new or have other text

    @classmethod
    def between(cls, before: KnowledgeBase, after: KnowledgeBase) -> Difference:
        terms = list(_term_changes(before.entities, after.entities))
        dropped = [name for name in before.entities.ids if name not in after.entities.numbers]
        added, removed = _edges_only_in(after, before), _edges_only_in(before, after)
        in_use = {name for name, count in zip(after.relations.ids, after.relation_counts, strict=True) if count}
        relations = [own for own in _term_changes(before.relations, after.relations) if own.id in in_use]
        return cls(before, after, terms, dropped, added, removed, relations)

    def __bool__(self) -> bool:
        return bool(self.terms or self.dropped_terms or self.added or self.removed or self.relations)

    @property
    def new_relations(self) -> list[str]:
        """The relations of added edges that `before` does not have."""
        return sorted({relation for _, relation, _ in self.added} - self.before.relations.numbers.keys())

    def label(self, term: str) -> str:
        return _label(term, self.after.entities, self.before.entities)

    def relation_label(self, relation: str) -> str:
        return _label(relation, self.after.relations, self.before.relations)


def _label(name: str, *vocabularies: Vocabulary) -> str:
    return next((names.labels[names.numbers[name]] for names in vocabularies if name in names.numbers), name)


def _term_changes(before: Vocabulary, after: Vocabulary) -> Iterator[TermChange]:
    for name, label, details in zip(after.ids, after.labels, after.all_details, strict=True):
        if name not in before.numbers:
            yield TermChange(name, True, name, label, NO_DETAILS, details)
            continue
        old_label, old = before.labels[before.numbers[name]], before.details.get(name, NO_DETAILS)
        if (label, details) != (old_label, old) and (change := TermChange(name, False, old_label, label, old, details)):
            yield change


def _meaning(label: str, details: Details) -> tuple[object, ...]:
    """What a term's text says, whatever the order of its synonyms and however its file marks it as obsolete."""
    texts = [label, details.definition]
    if details.obsolete:
        texts = [text[mark.end() :] if (mark := OBSOLETE_MARK.match(text)) else text for text in texts]
    return texts, {*details.synonyms} - {label, texts[0]}, details.obsolete, details.replaced_by


def _edges_only_in(kb: KnowledgeBase, other: KnowledgeBase) -> list[Edge]:
    there = renumbered(kb.edges, other.entities.numbers_of(kb.entities), other.relations.numbers_of(kb.relations))
    shared = there.min(axis=1) >= 0
    shared[shared] = other.states(there[shared])
    entities, relations = kb.entities.ids, kb.relations.ids
    return [(entities[head], relations[link], entities[tail]) for head, link, tail in kb.edges[~shared].tolist()]
