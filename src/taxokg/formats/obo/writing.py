"""A knowledge base as a new OBO 1.4 file."""

from collections import defaultdict

from taxokg.formats.conventions import KeyOrder
from taxokg.formats.iris import edges_with_predicates, id_of, usual_predicates
from taxokg.formats.obo.clauses import SINGLE_TAGS, Target, target
from taxokg.formats.obo.revising import STANDARD_ORDER, FrameReviser, remove
from taxokg.formats.obo.syntax import Clause, escaped, written_id
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.provenance import READER_VERSION
from taxokg.kb.vocabulary import Details


def obo_bytes(kb: KnowledgeBase) -> bytes:
    edges: dict[str, dict[Target, list[str]]] = defaultdict(dict)
    for (head, relation, tail), predicates in edges_with_predicates(kb):
        edges[head][relation, tail] = predicates
    is_a_predicates = {word for own in edges.values() for edge in own if edge[0] == IS_A_ID for word in own[edge]}
    further_is_a = {id_of(word).casefold() for word in is_a_predicates}
    reviser = FrameReviser(kb, KeyOrder([], STANDARD_ORDER), further_is_a)

    # The first block of an OBO source is its header, and that of any further source has no place.
    header, *rest = kb.provenance.obo or ["format-version: 1.4"]
    blocks = [header]
    terms = zip(kb.entities.ids, kb.entities.labels, kb.entities.all_details, kb.degrees.tolist(), strict=True)
    for name, label, details, degree in sorted(terms, key=lambda term: written_id(term[0])):
        # A term that an OBO source only points to is defined in another ontology.
        is_imported = kb.provenance.obo and ":" in name and name == label and name not in kb.entities.details
        if name in edges or not degree or not is_imported:
            clauses = _described(reviser, name, label, details)
            _state_edges(reviser, clauses, name, edges.get(name, {}))
            blocks.append(_frame("Term", clauses))
    in_source = usual_predicates(kb) if kb.provenance.obo else {}
    for name, label, details in list(zip(kb.relations.ids, kb.relations.labels, kb.relations.all_details, strict=True))[
        1:
    ]:
        if name in kb.relations.details or name != label or name not in in_source:
            blocks.append(_frame("Typedef", _described(reviser, name, label, details)))
    blocks += [block for block in rest if block.startswith("[")]
    return ("\n\n".join(filter(None, blocks)) + "\n").encode()


def _described(reviser: FrameReviser, name: str, label: str, details: Details) -> list[Clause]:
    """The clauses kept from OBO sources, with the name's present text."""
    clauses = [Clause("id", f"id: {written_id(name)}\n")]
    for line in details.obo[1:] or ([] if details.obo else [f"name: {escaped(label, '!{}')}"]):
        clause = Clause.of(line + "\n")
        is_second = clause.tag in SINGLE_TAGS and any(other.tag == clause.tag for other in clauses)
        if clause.tag != "id" and not is_second:
            clauses.append(clause)
    reviser.revise_text(clauses, name, label, details)
    return clauses


def _state_edges(reviser: FrameReviser, clauses: list[Clause], name: str, wanted: dict[Target, list[str]]) -> None:
    if reviser.kb.provenance.reader_version == READER_VERSION:
        reviser.revise_edges(clauses, name, wanted)
        return
    # Version 1 took no edge from a logical definition, and took one from every other clause whatever its qualifiers.
    named = {clause: target(clause, reviser.further_is_a) for clause in clauses if clause.tag != "intersection_of"}
    remove(clauses, lambda clause: named.get(clause) not in (None, *wanted))
    reviser.add_edges(clauses, wanted, stated={*filter(None, named.values())})


def _frame(kind: str, clauses: list[Clause]) -> str:
    return f"[{kind}]\n" + "".join(clause.line for clause in clauses).removesuffix("\n")
