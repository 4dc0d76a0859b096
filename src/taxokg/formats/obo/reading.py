"""An OBO ontology as a knowledge base. A term's clauses are kept as they stand, for writing back."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from urllib.parse import quote

from taxokg.errors import InputError
from taxokg.formats.edges import report_left_out, stated_edges
from taxokg.formats.files import read_text
from taxokg.formats.iris import DEFINED, OBO_NAMESPACE, SOME, SUBCLASS, expanded, iri_of, is_iri, last_obo_id
from taxokg.formats.obo.clauses import EDGE_TAGS, TEXT_TAGS, described, holds, target
from taxokg.formats.obo.syntax import Clause, Frame, frames_of
from taxokg.formats.reading import Reading, further_is_a
from taxokg.formats.text import require_short
from taxokg.kb.graph import IS_A_ID, Edge, KnowledgeBase
from taxokg.kb.provenance import READER_VERSION, Provenance
from taxokg.kb.spellings import W3C
from taxokg.kb.vocabulary import Vocabulary

_NO_COLON = re.compile(r"(?:is_a|(?:relationship|intersection_of)(?: +\S+)?) +\S+:\S+")


def read_obo(path: Path, reading: Reading) -> KnowledgeBase:
    header, *frames = frames_of(read_text(path, reading.get("encoding")))
    for frame in (frame for frame in frames if frame.kind == "term"):
        _require_sound(frame, path)
    terms, typedefs = _clauses_by_id(frames, "term"), _clauses_by_id(frames, "typedef")
    if not terms:
        raise InputError(f"{path}: has no [Term]. Check that it is an OBO ontology.")

    edges, left_out = _edges(terms, further_is_a(reading))
    kb = stated_edges(edges)
    used = {name: typedefs[name] for name in kb.relations.ids[1:] if name in typedefs}
    kb = kb.with_names(_names(terms, path), _names(used, path))
    require_short(kb.entities.ids + kb.relations.ids, path)

    others = [frame for frame in frames if frame.kind != "term" and (frame.kind != "typedef" or frame.id not in used)]
    left_out["instance(s)"] = sum(frame.kind == "instance" for frame in others)
    left_out["frame(s) of other kinds"] = sum(frame.kind not in ("instance", "typedef") for frame in others)
    report_left_out(path, left_out, " Writing OBO puts them back.")
    former_ids = [" ".join(clause.words) for own in terms.values() for clause in own if clause.tag == "alt_id"]
    provenance = Provenance(
        kb.provenance.notes,
        last_obo_id=last_obo_id([*terms, *former_ids]),
        obo=tuple(frame.text.strip() for frame in (header, *others)),
        iris=_iris([*kb.entities.ids, *kb.relations.ids[1:]], header, typedefs),
        reader_version=READER_VERSION,
    )
    return replace(kb, provenance=provenance)


def _require_sound(frame: Frame, path: Path) -> None:
    """Only a fault that would lose a term or an edge refuses a file."""
    ids = [clause for clause in frame.clauses if clause.tag == "id"]
    if not ids and any(clause.tag for clause in frame.clauses):
        raise InputError(f"{path}, line {frame.line}: this [Term] has no id. Give it one.")
    for clause in frame.clauses:
        if clause.tag == "id" and clause.words != ids[0].words:
            remedy = "Put [Term] on a line of its own before it"
        elif clause.tag == "id" and len(clause.words) != 1:
            remedy = "Give one id, with no space in it"
        elif clause.tag in EDGE_TAGS and clause.words and not target(clause, set()):
            remedy = "Write `is_a: ID` or `relationship: RELATION ID`, with a ! before any label"
        elif not clause.tag and _NO_COLON.match(clause.text):
            remedy = "Put a colon after the tag"
        else:
            continue
        raise InputError(f"{path}, line {frame.line_of(clause)}: is not valid OBO: {clause.text[:80]!r}. {remedy}.")


def _clauses_by_id(frames: list[Frame], kind: str) -> dict[str, list[Clause]]:
    """Several frames may describe one id."""
    clauses: dict[str, list[Clause]] = defaultdict(list)
    for frame in frames:
        if frame.kind == kind and (name := frame.id):
            clauses[name] += [clause for clause in frame.clauses if clause.tag != "id" and clause.line.strip()]
    return clauses


def _edges(terms: dict[str, list[Clause]], further: set[str]) -> tuple[dict[Edge, set[str]], Counter[str]]:
    """The edges with their predicates, and counts of the clauses that give neither an edge nor text."""
    edges: dict[Edge, set[str]] = defaultdict(set)
    left_out = Counter[str]()
    for name, clauses in terms.items():
        for clause in clauses:
            if not (named := target(clause, further)):
                kind = "other clause(s), such as xref" if clause.tag else "comment(s) or line(s) without a tag"
                left_out[kind] += clause.tag not in TEXT_TAGS
            elif not holds(clause):
                left_out["negated or conditional edge(s)"] += 1
            else:
                predicates, predicate = edges[name, *named], _predicate(clause, named[0])
                left_out["duplicate edge(s)"] += predicate in predicates
                predicates.add(predicate)
    return {edge: own - {DEFINED} or own for edge, own in edges.items()}, left_out


def _predicate(clause: Clause, relation: str) -> str:
    if relation == IS_A_ID and len(clause.words) == 2:  # a relation that --is-a named
        return iri_of(clause.words[0])
    if clause.tag == "intersection_of":
        return DEFINED
    return SUBCLASS if relation == IS_A_ID else SOME


def _names(frames: dict[str, list[Clause]], path: Path) -> Vocabulary:
    labels, details = [], {}
    for name, clauses in frames.items():
        label, own = described(name, clauses)
        require_short([label, *own.synonyms], path)
        labels.append(label)
        # With its id, so that even a bare frame leaves a trace.
        details[name] = replace(own, obo=(f"id: {name}", *(clause.text for clause in clauses)))
    return Vocabulary(tuple(frames), tuple(labels), details)


def _iris(names: Iterable[str], header: Frame, typedefs: dict[str, list[Clause]]) -> dict[str, str]:
    """IRIs by section 5.9 of the OBO 1.4 specification: of plain names, and where `iri_of` would give others."""
    declared = [clause.words for clause in header.clauses if clause.tag == "idspace"]
    idspaces = {words[0]: words[1] for words in declared if len(words) > 1}
    ontology = next((clause.value for clause in header.clauses if clause.tag == "ontology"), "")
    iris = {name: _iri(_full_id(name, typedefs.get(name, [])), idspaces, ontology) for name in names}
    iris |= {f"{prefix}:": start for prefix, start in idspaces.items()}  # for the ids of new terms
    return {name: iri for name, iri in iris.items() if ":" not in name or (iri != iri_of(name) and is_iri(iri))}


def _full_id(name: str, typedef: list[Clause]) -> str:
    """A relation's short name, such as part_of, stands for its xref. Those of BFO and RO come first."""
    words = [word for clause in typedef if clause.tag == "xref" for word in clause.words[:1]]
    xrefs = [word for word in words if re.fullmatch(r"\w+:\w+", word) or is_iri(word)]
    if ":" in name or not xrefs:
        return name
    return min(xrefs, key=lambda xref: not xref.startswith(("BFO:", "RO:")))


def _iri(name: str, idspaces: dict[str, str], ontology: str) -> str:
    prefix, colon, local = name.partition(":")
    if not colon:
        iri = f"{ontology if '://' in ontology else OBO_NAMESPACE + quote(ontology)}#{quote(name)}"
        return iri if ontology and is_iri(iri) else iri_of(name)
    if prefix in idspaces:
        return idspaces[prefix] + quote(local)
    if local.startswith("//") or prefix in ("urn", *W3C):
        return expanded(name)
    return OBO_NAMESPACE + quote(prefix) + ("#_" if "_" in local else "_") + quote(local)
