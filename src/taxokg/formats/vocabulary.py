"""The predicates that state edges, and how ids and IRIs stand for each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from urllib.parse import quote, unquote

import numpy as np

from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.spellings import IS_A_SPELLINGS, W3C, plain_spelling
from taxokg.kb.vocabulary import local_name

# An edge keeps how its file stated it, as words parted by spaces. An is-a edge has these, or the IRI of a relation
# that --is-a named. An edge of skos:narrower is stored from child to parent like any other.
SUBCLASS, TYPE, BROADER, NARROWER = TAXONOMY = "rdfs:subClassOf", "rdf:type", "skos:broader", "skos:narrower"
# A fact is a triple of its own, or an OWL restriction to some value, which is also what OBO's relationship means.
DIRECT, SOME = "direct", "some"
PREDICATE_LIST = r"^(?:(?:direct|some|[A-Za-z][A-Za-z0-9+.-]*:[^\s<>\"{}|\\^`]+)(?: |$))*$"

OWN_NAMESPACE = "urn:taxokg:"  # holds the ids that are no IRIs
OBO_NAMESPACE = "http://purl.obolibrary.org/obo/"
OBO_ID = re.compile(r"([A-Z][A-Za-z0-9]*):([0-9]+)")
# The statement by which OWL editions of OBO files keep their short ids.
HAS_OBO_ID = "http://www.geneontology.org/formats/oboInOwl#id"


def expanded(name: str) -> str:
    """The IRI of a name such as skos:broader."""
    prefix, _, rest = name.partition(":")
    return W3C[prefix] + rest if prefix in W3C else name


def spelled_predicate(relation: str, further: set[str]) -> str | None:
    """The predicate of a table's relation that belongs to the taxonomy, or "" for plain is-a. None for a fact."""
    spelling = plain_spelling(relation)
    if spelling in ("narrower", "hasnarrower", "skos:narrower"):
        return NARROWER
    return IS_A_SPELLINGS.get(spelling, iri_of(relation) if relation.casefold() in further else None)


def is_iri(name: str) -> bool:
    from pyoxigraph import NamedNode

    if ":" not in name or name.startswith(OWN_NAMESPACE) or OBO_ID.fullmatch(name):
        return False
    try:
        NamedNode(name)
    except ValueError:
        return False
    return True


def iri_of(name: str) -> str:
    if obo_id := OBO_ID.fullmatch(name):
        return f"{OBO_NAMESPACE}{obo_id[1]}_{obo_id[2]}"
    return name if is_iri(name) else OWN_NAMESPACE + quote(name, safe="")


def id_of(iri: str) -> str:
    return unquote(iri.removeprefix(OWN_NAMESPACE)) or iri if iri.startswith(OWN_NAMESPACE) else iri


def label_of(name: str) -> str:
    """What an id is called where nothing labels it: the words at the end of an IRI."""
    if not is_iri(name):
        return name
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unquote(local_name(name))).replace("_", " ")
    return " ".join(words.split()) or name


def edges_with_predicates(kb: KnowledgeBase) -> Iterator[tuple[int, int, int, list[str]]]:
    """Each edge and its predicates. One that has none takes those that the source mostly uses for its relation."""
    usual = usual_predicates(kb)
    defaults = [usual.get(name, SUBCLASS if name == IS_A_ID else DIRECT) for name in kb.relations.ids]
    names, codes = kb.predicates
    for (head, relation, tail), code in zip(kb.edges.tolist(), codes.tolist(), strict=True):
        yield head, relation, tail, (names[code] or defaults[relation]).split()


def usual_predicates(kb: KnowledgeBase) -> dict[str, str]:
    """By relation id. The notes cover the whole source, even where `kb` is a few edges of it."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for notes in kb.provenance.notes:
        kinds = len(notes.predicate_names)
        for pair, count in zip(
            *np.unique(notes.edges[:, 1] * kinds + notes.predicates, return_counts=True), strict=True
        ):
            if name := notes.predicate_names[pair % kinds]:
                counts[notes.relations.ids[pair // kinds]][name] += count
    return {relation: own.most_common(1)[0][0] for relation, own in counts.items()}
