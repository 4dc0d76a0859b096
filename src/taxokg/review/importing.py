"""The files that `update` is given, as edits."""

import logging
import os
import re
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np

from taxokg.errors import InputError
from taxokg.formats.files import ending
from taxokg.formats.iris import label_of
from taxokg.formats.loading import Data, load
from taxokg.formats.ontologies import with_ids_of
from taxokg.formats.reading import Reading
from taxokg.formats.tables.frames import is_frame
from taxokg.formats.tables.headers import TRIPLE
from taxokg.formats.tables.rows import split_list
from taxokg.formats.tables.sheets import read_records
from taxokg.formats.tables.writing import TABLES
from taxokg.kb import edits, taxonomy
from taxokg.kb.edits import SAME_AS, SAME_RELATION_AS, AddTerm
from taxokg.kb.graph import IS_A_ID, Edge, KnowledgeBase
from taxokg.kb.spellings import means_is_a
from taxokg.kb.vocabulary import NO_DETAILS, NearMissError
from taxokg.review.drafting import ActionDraft
from taxokg.review.ids import is_global_id

log = logging.getLogger("taxokg")

Similar = Literal["refuse", "same", "new"]  # what becomes of a name that is a known one's synonym, or in other case
Records = list[tuple[int, dict[str, str]]]  # each row's line, and its cells by header

_SUGGESTION_COLUMNS = {"head_label", "tail_label", "definition", "synonyms", "children"}
_BELOW_A_HALF = r"0[.,][0-4]"
_SHOWN = 5


def add_data(draft: ActionDraft, data: Data, reading: Reading, similar: Similar) -> None:
    sources = list(data) if isinstance(data, list | tuple) else [data]
    tables = [(source, _suggestion_records(source, reading)) for source in sources]
    left_out = 0
    if others := [source for source, records in tables if records is None]:
        defaults = Reading(
            find_is_a=not draft.before.source.keeps_is_a_as_fact,
            is_known=lambda name: bool(draft.resolver(False).matches(name)),
        )
        given = load(others, **(defaults | reading))
        if held_out := len(given.valid) + len(given.test):
            log.warning("Left out %d validation and test edges, which never join a model.", held_out)
        left_out += _Importer(draft, with_ids_of(draft.before.knowledge_base(), given.train), similar).run()
    for source, records in tables:
        left_out += _add_suggestions(draft, records or [], "The data frame" if is_frame(source) else source)
    if left_out:
        log.warning("Left out %d of the new edges, which were rejected in review.", left_out)


def _suggestion_records(source: Any, reading: Reading) -> Records | None:
    """The rows of a table such as `complete -o` writes. None for anything else."""
    is_table = isinstance(source, str | os.PathLike) and ending(Path(source)) in TABLES and Path(source).is_file()
    if reading.get("columns") or not (is_table or is_frame(source)):
        return None
    records = read_records(source, TRIPLE, reading.get("encoding"))
    return records if records and _SUGGESTION_COLUMNS & records[0][1].keys() else None


def _add_suggestions(draft: ActionDraft, records: Records, source: object) -> int:
    """Accept each row that the curator has kept. Returns how many had been rejected before, and are left out."""
    draft.expect(_requests(records))
    records, left_out = _without_unlikely_matches(records, source), 0

    def order(record: tuple[int, dict[str, str]]) -> bool:
        return record[1]["relation"] not in (SAME_AS, SAME_RELATION_AS)  # other rows may name a term that these settle

    rows = [(line, cells, False) for line, cells in sorted(records, key=order)]
    rows += [(line, cells, True) for line, cells in records if cells.get("children")]
    for line, cells, is_for_children in rows:
        try:
            head = cells["head"] or cells.get("head_label", "")
            if is_for_children:
                _insert(draft, head, split_list(cells["children"]))
                continue
            edge = head, cells["relation"], _tail(draft, cells)
            if not all(edge):
                raise InputError("a head, a relation and a tail are needed. Fill them in, or remove the row.")
            known = draft.edge_as_known(edge)
            if draft.before.verdicts.get(known) is False:
                left_out += 1
            elif draft.after.has(known):
                draft.describe_request(head)
            elif not _is_known_to_be_same(draft, known, cells.get("head_label", "")):
                draft.accept(edge)
        except InputError as error:
            raise InputError(f"{source}, line {line}: {error}") from error
    return left_out


def _without_unlikely_matches(records: Records, source: object) -> Records:
    """A request that has both a parent and an unlikely `same_as` left in the table is a new term, not a synonym."""
    placed = {cells["head"] for _, cells in records if cells["head"] and means_is_a(cells["relation"])}
    kept = []
    for line, cells in records:
        is_unlikely = re.match(_BELOW_A_HALF, cells.get("probability", ""))
        if cells["relation"] == SAME_AS and cells["head"] in placed and is_unlikely:
            message = "%s, line %d: left out, as %r is more likely new. If it is not, delete its is_a rows."
            log.warning(message, source, line, cells.get("head_label") or cells["head"])
        else:
            kept.append((line, cells))
    return kept


def _is_known_to_be_same(draft: ActionDraft, edge: Edge, label: str) -> bool:
    head, relation, tail = edge
    if relation not in (SAME_AS, SAME_RELATION_AS):
        return False
    return head == tail or (not draft.after.has_term(head) and (label or head) in draft.after.details(tail).synonyms)


def _insert(draft: ActionDraft, term: str, children: list[str]) -> None:
    is_a = draft.before.is_a
    if moved := tuple(child for child in children if not draft.after.has(draft.edge_as_known((child, is_a, term)))):
        draft.add(edits.Insert(term, moved))


def _requests(records: Records) -> Iterator[AddTerm]:
    """The text of each head, from whichever of its rows has it."""
    found: dict[str, AddTerm] = {}
    for _, cells in records:
        if head := cells["head"] or cells.get("head_label", ""):
            label, earlier = cells.get("head_label") or head, found.get(head)
            term = earlier or AddTerm(label, head if label != head or is_global_id(head) else "", request=head)
            synonyms = *term.synonyms, *split_list(cells.get("synonyms", ""))
            found[head] = replace(term, definition=term.definition or cells.get("definition", ""), synonyms=synonyms)
    yield from found.values()


def _tail(draft: ActionDraft, cells: dict[str, str]) -> str:
    """Curators edit what they can read, so a label that no longer fits its id must not be passed over."""
    tail, label, is_relation = cells["tail"], cells.get("tail_label", ""), cells["relation"] == SAME_RELATION_AS
    if not tail or not label:
        return tail or label
    known = draft.find(tail, is_relation)
    if known is None and not draft.is_expected(tail):
        draft.expect([AddTerm(label, tail)] if is_global_id(tail) and label != tail else [])
    elif known is not None and label not in (tail, draft.label_of(tail, known, is_relation)):
        raise InputError(
            f"the tail {tail!r} is {draft.label_of(tail, known, is_relation)!r}, but tail_label says {label!r}. "
            "Empty the cell that is out of date."
        )
    return tail


class _Importer:
    """Adds a knowledge base to a draft. Its text corrects that of known terms."""

    def __init__(self, draft: ActionDraft, given: KnowledgeBase, similar: Similar) -> None:
        self._draft, self._given, self._similar = draft, given, similar
        self._ids: dict[tuple[str, bool], str | None] = {(IS_A_ID, True): draft.before.is_a}

    def run(self) -> int:
        """Returns how many edges had been rejected, and are left out."""
        given, draft = self._given, self._draft
        rows = [(name, False) for name in given.entities.ids] + [(name, True) for name in given.relations.ids[1:]]
        self._find_all(rows)
        left_out, other_confidences, (predicates, codes) = 0, 0, given.predicates
        for row, confidence, code in zip(given.edges.tolist(), given.confidences.tolist(), codes, strict=True):
            names = (
                (given.entities.ids[row[0]], False),
                (given.relations.ids[row[1]], True),
                (given.entities.ids[row[2]], False),
            )
            head, relation, tail = (self._ids[name] or name[0] for name in names)
            confidence = None if np.isnan(confidence) else confidence
            if draft.before.verdicts.get((head, relation, tail)) is False:
                left_out += 1
            elif all(self._ids[name] for name in names) and draft.after.has((head, relation, tail)):
                other_confidences += confidence not in (None, draft.after.note((head, relation, tail))[0])
            else:
                head, relation, tail = map(self._id, names)
                draft.record(edits.AddEdge(head, relation, tail, confidence, predicates[code]))
        if other_confidences:
            message = "%d known edge(s) keep the confidence that they had. To change it, edit the source and train."
            log.warning(message, other_confidences)
        for name, is_relation in rows:
            has_edges = is_relation or given.degrees[given.entities.numbers[name]]
            if not has_edges and self._describes_relation(name):
                self._add_text(name, False, self._draft.find(name, True), True)
            elif self._ids[name, is_relation] or not has_edges:
                self._add_text(name, is_relation, self._id((name, is_relation)), is_relation)
        own = given.provenance
        if draft.edits and (own.rdf or own.obo or own.prefixes):
            draft.record(edits.KeepStatements("", own.rdf, own.obo, tuple(own.prefixes.items())))
        return left_out

    def _find_all(self, names: list[tuple[str, bool]]) -> None:
        """All the near misses are reported at once."""
        near_misses = []
        for name in names:
            try:
                self._ids[name] = self._find(*name)
            except NearMissError as error:
                self._ids[name] = error.known.id if self._similar == "same" else None
                near_misses.append(f"{error.text!r} ({error.known.label!r})")
        if near_misses and self._similar == "refuse":
            more = f" and {len(near_misses) - _SHOWN:,} more" if len(near_misses) > _SHOWN else ""
            raise InputError(
                f"These names may be the known ones in brackets: {', '.join(near_misses[:_SHOWN])}{more}. "
                "Spell them as the known ones, or say what they all are with --similar same or --similar new."
            )

    def _find(self, name: str, is_relation: bool) -> str | None:
        draft, given = self._draft, self._given
        if (found := draft.find(name, is_relation)) is not None:
            return found
        label = (given.relations if is_relation else given.entities).label_of(name)
        if label != name:
            return self._term_accepted_by_name(name, label, is_relation)
        if not is_relation:
            number = given.entities.numbers[name]
            if not given.degrees[number] and self._describes_relation(name):
                return None
            is_only_a_parent = 0 < len(taxonomy.children(given, number)) == given.degrees[number]
            if is_only_a_parent and (concept := draft.concept_in_any_case(name)):
                return concept
        return draft.resolver(is_relation).find_for_writing(name)

    def _term_accepted_by_name(self, name: str, label: str, is_relation: bool) -> str | None:
        """It takes the id that the row gives. A term of the source with that label may be another thing."""
        draft, names = self._draft, self._draft.after.names(is_relation)
        matches = draft.resolver(is_relation).matches(label, forgiving=False)
        new = [each for each in matches if each in names and each not in names.source.numbers]
        if len(new) != 1 or (not is_relation and draft.before.requested.get(label) != new[0]):
            return None
        parents = {draft.find(parent) for parent in ([] if is_relation else self._given.parent_ids(name))}
        if parents and draft.after.parents(new[0]) and parents.isdisjoint(draft.after.parents(new[0])):
            raise NearMissError(name, draft.after.term(new[0]))  # in another place, it may be another thing
        draft.record(edits.SetId(new[0], name, is_relation=is_relation))
        return name

    def _describes_relation(self, name: str) -> bool:
        is_relation = self._draft.find(name, is_relation=True) not in (None, self._draft.before.is_a)
        return is_relation and self._draft.find(name) is None

    def _id(self, name: tuple[str, bool]) -> str:
        """A new term is added when it is first needed."""
        found = self._ids[name]
        if found is None:
            text, is_relation = name
            label = (self._given.relations if is_relation else self._given.entities).label_of(text)
            own_id = text if label != text or is_global_id(text) else ""
            found = self._ids[name] = self._draft.add_term(AddTerm(label, own_id, is_relation=is_relation))
        return self._draft.after.current_id(found, name[1])

    def _add_text(self, name: str, among_relations: bool, term: str | None, is_relation: bool) -> None:
        assert term is not None
        draft, given = self._draft, self._given.relations if among_relations else self._given.entities
        label, details, names = (
            given.label_of(name),
            given.details.get(name, NO_DETAILS),
            draft.after.names(is_relation),
        )
        if term == draft.before.is_a and is_relation:
            return
        # A reader derives a label from the id where the file gives none.
        if label not in (name, label_of(name), names.label(term)) and name not in names.successors:
            draft.add(edits.SetLabel(term, label, is_relation=is_relation))
        if details.definition not in ("", names.details(term).definition):
            draft.record(edits.SetDefinition(term, details.definition, is_relation=is_relation))
        for text, scope in details.scoped_synonyms:
            if text not in (names.label(term), *names.details(term).synonyms):
                draft.record(edits.AddSynonym(term, text, scope, is_relation=is_relation))  # type: ignore[arg-type]
        own = names.details(term)
        if not {*details.rdf, *details.obo} <= {*own.rdf, *own.obo}:
            draft.record(edits.KeepStatements(term, details.rdf, details.obo, is_relation=is_relation))
        if details.obsolete and not own.obsolete:
            replacement = details.replaced_by if details.replaced_by in names else ""
            draft.record(edits.MarkObsolete(term, replacement, is_relation=is_relation))
