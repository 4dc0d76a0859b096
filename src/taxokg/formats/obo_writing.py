"""A knowledge base as OBO 1.4."""

import logging
import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from taxokg.formats.text import tidied_text
from taxokg.formats.vocabulary import OBO_ID, TAXONOMY, edges_with_predicates, id_of, is_iri
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kb.vocabulary import Details

log = logging.getLogger("taxokg")

# The order of clauses that the OBO specification recommends. Others follow these.
_ORDER = (
    "is_anonymous name namespace alt_id def comment subset synonym xref builtin property_value is_a intersection_of "
    "union_of equivalent_to disjoint_from relationship"
)
_PLACES = {tag: place for place, tag in enumerate(_ORDER.split())}
_SINGLE = ("name", "def", "namespace", "comment")  # where two sources differ, the first counts
_EDGE = re.compile(r"is_a: (?:\\.|\S)+|relationship: (?:\\.|\S)+ (?:\\.|\S)+")
_SPELLED = {"\n": "n", "\t": "t", "\r": "r", "\f": "f"}


def obo_bytes(kb: KnowledgeBase, path: Path) -> bytes:
    ids, relations = _entity_ids(kb, path), [_ident(name) for name in kb.relations.ids]
    edges: dict[int, dict[str, str]] = defaultdict(dict)  # each term's clauses, with their comments
    for head, relation, tail, predicates in edges_with_predicates(kb):
        for predicate in predicates:
            if relation == IS_A and (predicate in TAXONOMY or ":" not in predicate):
                clause = f"is_a: {ids[tail]}"
            else:
                clause = (
                    f"relationship: {_ident(id_of(predicate)) if relation == IS_A else relations[relation]} {ids[tail]}"
                )
            label = kb.entities.labels[tail]
            edges[head][clause] = "" if label == kb.entities.ids[tail] else f" ! {' '.join(label.split())}"

    # The first block of an OBO source is its header, and that of any further source has no place.
    header, *rest = kb.provenance.obo or ["format-version: 1.4"]
    blocks = [header]
    all_details = kb.entities.all_details
    for number in sorted(range(len(ids)), key=ids.__getitem__):
        name, label, details = kb.entities.ids[number], kb.entities.labels[number], all_details[number]
        # A term that an OBO source only points to is defined in another ontology.
        is_imported = kb.provenance.obo and ids[number] == name == label and name not in kb.entities.details
        if number in edges or not is_imported or not kb.degrees[number] or ":" not in name:
            kept = [line for line in details.obo[1:] if not _EDGE.match(line) or _clause(line) in edges[number]]
            stated = set(map(_clause, kept))
            added = [clause + comment for clause, comment in edges[number].items() if clause not in stated]
            blocks.append(_frame("Term", ids[number], kept, added, label, details))
    for ident, label, details in list(zip(relations, kb.relations.labels, kb.relations.all_details, strict=True))[1:]:
        blocks.append(_frame("Typedef", ident, list(details.obo[1:]), [], label, details))
    blocks += [block for block in rest if block.startswith("[")]
    return ("\n\n".join(filter(None, blocks)) + "\n").encode()


def _entity_ids(kb: KnowledgeBase, path: Path) -> list[str]:
    """A term that is new to an OBO source gets the next number under the source's prefix."""
    ids = [_ident(name) for name in kb.entities.ids]
    if not kb.provenance.last_obo_id:
        return ids
    prefix, _, digits = kb.provenance.last_obo_id.partition(":")
    numbered = [OBO_ID.fullmatch(name) for name in kb.entities.ids]
    last = max([int(digits), *(int(match[2]) for match in numbered if match and match[1] == prefix)])
    new = [
        number
        for number, (name, details) in enumerate(zip(kb.entities.ids, kb.entities.all_details, strict=True))
        if not details.obo and not re.fullmatch(r"\w+:\S+", name)
    ]
    for value, number in enumerate(sorted(new, key=kb.entities.ids.__getitem__), last + 1):
        ids[number] = f"{prefix}:{value:0{len(digits)}}"
    if new:
        log.info("%s: %d new term(s) have the ids after %s:%0*d.", path, len(new), prefix, len(digits), last)
    return ids


def _frame(kind: str, ident: str, kept: list[str], edges: list[str], label: str, details: Details) -> str:
    """The `kept` clauses in their order, and among them the new `edges` and whatever text they do not give."""
    clauses: list[str] = []
    for position, clause in enumerate([*kept, *_text_clauses(kept, ident, label, details), *edges]):
        tag = clause.partition(":")[0]
        if tag in _SINGLE and any(other.startswith(f"{tag}:") for other in clauses):
            continue
        before = len(clauses)
        while position >= len(kept) and before and _place(clauses[before - 1]) > _place(clause):
            before -= 1
        clauses.insert(before, clause)
    return "\n".join([f"[{kind}]", f"id: {ident}", *clauses])


def _place(clause: str) -> int:
    return _PLACES.get(clause.partition(":")[0], len(_PLACES))


def _text_clauses(kept: list[str], ident: str, label: str, details: Details) -> Iterator[str]:
    if not details.obo or label != _unescaped(ident):
        yield f"name: {_escaped(label, '!{}')}"
    if details.definition:
        yield f"def: {_quoted(details.definition)} []"
    quoted = (re.match(r'synonym: "((?:\\.|[^"\\])*)"', clause) for clause in kept)
    given = {tidied_text(_unescaped(match[1])) for match in quoted if match}
    for synonym in details.synonyms:
        if synonym not in given:
            yield f"synonym: {_quoted(synonym)} RELATED []"
    if details.obsolete and not any(clause.startswith("is_obsolete: true") for clause in kept):
        yield "is_obsolete: true"


def _clause(line: str) -> str:
    """An edge's line without its qualifiers and comment."""
    return match[0] if (match := _EDGE.match(line)) else line


def _ident(name: str) -> str:
    import fastobo  # type: ignore[import-untyped]

    if "://" in name and is_iri(name) and fastobo.id.is_valid(name):
        return name
    prefix, colon, local = name.partition(":")
    special = ' !{}":,[]'
    if re.fullmatch(r"[A-Za-z]\w*", prefix, re.ASCII) and local and not local.startswith("//"):
        return prefix + colon + _escaped(local, special)
    return _escaped(name, special)


def _quoted(text: str) -> str:
    # fastobo takes a last backslash, even an escaped one, for the escape of the closing quotation mark.
    return '"' + _escaped(text, '"') + (' "' if text.endswith("\\") else '"')


def _escaped(text: str, special: str) -> str:
    return "".join(
        f"\\{_SPELLED.get(letter, letter)}" if letter in special or letter in _SPELLED or letter == "\\" else letter
        for letter in text
    )


def _unescaped(text: str) -> str:
    letters = {spelled: letter for letter, spelled in _SPELLED.items()}
    return re.sub(r"\\(.)", lambda match: letters.get(match[1], match[1]), text)
