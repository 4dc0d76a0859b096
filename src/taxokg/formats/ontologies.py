"""Ontology files of every syntax, and the ids that their terms have across files."""

import hashlib
import logging
import re
from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from taxokg.formats.files import ending, read_text
from taxokg.formats.iris import OBO_ID, OWN_NAMESPACE, expanded, iri_of, label_of, obo_id_of
from taxokg.formats.obo.reading import read_obo
from taxokg.formats.rdf.reading import read_rdf
from taxokg.formats.rdf.syntax import SYNTAXES, read_triples
from taxokg.formats.reading import Reading
from taxokg.kb.difference import Difference, TermChange
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.taxonomy import ancestors
from taxokg.kb.vocabulary import Vocabulary

log = logging.getLogger("taxokg")

_ONTOLOGY_KEY = re.compile(r'"(?:@context|@graph|@id)"\s*:|"graphs"\s*:\s*\[\s*\{')


def is_ontology(path: Path, reading: Reading) -> bool:
    """By its ending. A .json file is one if it has the keys of JSON-LD or of OBO Graphs, and else it is a table."""
    if ending(path) == ".json":
        return bool(_ONTOLOGY_KEY.search(read_text(path, reading.get("encoding"))))
    return ending(path) in (".obo", *SYNTAXES)


def read_ontology(path: Path, reading: Reading) -> KnowledgeBase:
    if ending(path) == ".obo":
        return read_obo(path, reading)
    return read_rdf(*read_triples(path, reading.get("encoding")), path, reading)


def with_shared_ids(parts: list[KnowledgeBase]) -> list[KnowledgeBase]:
    """Give one id to the names that stand for one IRI, such as PO:0000001 in an OBO file and its IRI in the OWL twin.

    The ids of OBO files come first, and then those of RDF files.
    """
    ontologies = [kb for kb in parts if kb.provenance.obo or kb.provenance.namespace]
    ontologies.sort(key=lambda kb: not kb.provenance.obo)
    if len(parts) < 2 or not ontologies:
        return parts
    ids = {iri: name for kb in reversed(ontologies) for name, iri in _iris(kb).items()}
    return [_renamed(kb, {name: ids.get(iri, name) for name, iri in _iris(kb).items()}) for kb in parts]


def with_ids_of(known: KnowledgeBase, kb: KnowledgeBase) -> KnowledgeBase:
    """`kb` with the ids that `known` has for the same IRIs."""
    ids = {iri: name for name, iri in _iris(known).items()}
    return _renamed(
        kb, {name: ids.get(iri, name) for name, iri in _iris(kb).items() if name not in known.entities.numbers}
    )


def _iris(kb: KnowledgeBase) -> dict[str, str]:
    names = (*kb.entities.ids, *kb.relations.ids)
    irregular = kb.provenance.iris
    return {name: irregular.get(name) or iri_of(name) for name in names if ":" in name or name in irregular}


def with_minted_ids(kb: KnowledgeBase, path: Path) -> KnowledgeBase:
    """A plain name that a table adds to an ontology gets an id like the ontology's own, for writing to `path`."""
    names = zip(kb.entities.ids, kb.entities.all_details, strict=True)
    plain = sorted(name for name, own in names if not (own.obo or own.rdf or re.fullmatch(r"\w+:\S+", name)))
    provenance = kb.provenance
    plain = [name for name in plain if name not in provenance.iris]  # those are the ontology's own
    if plain and ending(path) == ".obo" and provenance.last_obo_id:
        prefix, _, digits = provenance.last_obo_id.partition(":")
        numbered = (OBO_ID.fullmatch(obo_id_of(name)) for name in kb.entities.ids)
        last = max([int(digits), *(int(match[2]) for match in numbered if match and match[1] == prefix)])
        log.info("%s: %d new term(s) have the ids after %s:%0*d.", path, len(plain), prefix, len(digits), last)
        return _renamed(kb, {name: f"{prefix}:{number:0{len(digits)}}" for number, name in enumerate(plain, last + 1)})
    if ending(path) in SYNTAXES and provenance.namespace not in ("", OWN_NAMESPACE):
        return _renamed(kb, {name: provenance.namespace + slug(name) for name in plain})
    return kb


def slug(name: str) -> str:
    """The digest keeps it from being another term's."""
    words = re.findall("[a-z0-9]+", name.lower())[:8]
    return "-".join([*words, hashlib.sha256(name.encode()).hexdigest()[:8]])


def with_inherited_schemes(source: KnowledgeBase, kb: KnowledgeBase) -> KnowledgeBase:
    """A new SKOS concept joins the schemes of its nearest ancestor in the source: tools show no concept outside one."""
    relation = kb.relations.numbers.get(expanded("skos:inScheme"))
    if relation is None:
        return kb
    schemes = defaultdict(list)
    for concept, _, scheme in kb.edges[kb.edges[:, 1] == relation].tolist():
        schemes[concept].append(scheme)
    is_new = source.entities.numbers_of(kb.entities) < 0
    edges = []
    for concept in np.flatnonzero(is_new & ~kb.obsolete).tolist():
        nearest = next((above for above in ancestors(kb, concept).tolist() if not is_new[above]), None)
        if concept not in schemes and kb.entities.labels[concept] != kb.entities.ids[concept]:
            edges += [(concept, relation, scheme) for scheme in schemes.get(nearest, [])]
    return kb.with_edges(np.concatenate([kb.edges, np.array(edges, np.int64).reshape(-1, 3)]))


def reads_back_as(written: KnowledgeBase, expected: KnowledgeBase) -> bool:
    """Whether a file says what it should. Of a name that is only an id, it may know a label, or nothing."""
    difference = Difference.between(written, expected)

    def is_only_an_id(change: TermChange) -> bool:
        has_text = change.new.synonyms or change.new.definition or change.new.obsolete
        return not has_text and change.label in (change.id, label_of(change.id))

    def shows_a_note(change: TermChange) -> bool:
        """In RDF, a note stands in for a definition that was removed."""
        is_cleared = bool(expected.provenance.namespace) and change.definition_changed and not change.new.definition
        return is_cleared and not replace(change, old=replace(change.old, definition=""))

    terms = [own for own in difference.terms if not (":" in own.id and is_only_an_id(own)) and not shows_a_note(own)]
    relations = [relation for relation in difference.relations if not is_only_an_id(relation)]
    return not replace(difference, terms=terms, relations=relations)


def _renamed(kb: KnowledgeBase, ids: Mapping[str, str]) -> KnowledgeBase:
    """A name keeps its id if the new one is taken."""
    taken = {*kb.entities.ids, *kb.relations.ids}
    ids = {old: new for new, old in {new: old for old, new in ids.items() if new not in taken}.items()}
    if not ids:
        return kb

    def renamed(names: Vocabulary) -> Vocabulary:
        details = {
            ids.get(name, name): replace(own, replaced_by=ids.get(own.replaced_by, own.replaced_by))
            for name, own in names.details.items()
        }
        # A label that only stood in for a missing one must not outlive the id that it was made from.
        labels = [
            ids[name] if name in ids and ":" in name and label in (name, label_of(name)) else label
            for name, label in zip(names.ids, names.labels, strict=True)
        ]
        return Vocabulary(tuple(ids.get(name, name) for name in names.ids), tuple(labels), details)

    provenance = kb.provenance.renamed(ids, ids)
    return replace(kb, entities=renamed(kb.entities), relations=renamed(kb.relations), provenance=provenance)
