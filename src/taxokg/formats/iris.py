"""The predicates that state edges, and how ids and IRIs stand for each other."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from urllib.parse import quote, unquote

import numpy as np

from taxokg.kb.graph import IS_A_ID, Edge, KnowledgeBase
from taxokg.kb.spellings import IS_A_SPELLINGS, W3C, plain_spelling
from taxokg.kb.vocabulary import local_name

# An edge keeps how its file stated it, as words parted by spaces. An is-a edge has these, or the IRI of a relation
# that --is-a named. An edge of skos:narrower is stored from child to parent like any other.
SUBCLASS, TYPE, BROADER, NARROWER = TAXONOMY = "rdfs:subClassOf", "rdf:type", "skos:broader", "skos:narrower"
# A fact is a triple of its own, or an OWL restriction to some value, which is also what OBO's relationship means.
DIRECT, SOME = "direct", "some"
DEFINED = "owl:intersectionOf"  # of an edge that only follows from its head's logical definition
DOWNWARD = "inverse:"  # in front of the IRI of a further predicate that leads from parent to child
PREDICATE_LIST = r"^(?:(?:direct|some|[A-Za-z][A-Za-z0-9+.-]*:[^\s<>\"{}|\\^`]+)(?: |$))*$"

OWN_NAMESPACE = "urn:taxokg:"  # holds the ids that are no IRIs
OBO_NAMESPACE = "http://purl.obolibrary.org/obo/"
OBO_ID = re.compile(r"([A-Z][A-Za-z0-9]*):([0-9]+)")
OBO_IN_OWL = "http://www.geneontology.org/formats/oboInOwl#"
HAS_OBO_ID = OBO_IN_OWL + "id"  # how OWL editions of OBO files keep their short ids


def expanded(name: str) -> str:
    """The IRI of a name such as skos:broader."""
    prefix, _, rest = name.partition(":")
    return W3C[prefix] + rest if prefix in W3C else name


def leads_down(predicate: str) -> bool:
    return predicate == NARROWER or predicate.startswith(DOWNWARD)


def stated_link(edge: Edge, predicate: str) -> Edge:
    """The subject, property and object by which one of its predicates states an edge."""
    head, relation, tail = edge
    if relation != IS_A_ID:
        return edge
    link = SUBCLASS if predicate in (DIRECT, SOME) else predicate.removeprefix(DOWNWARD)
    return (tail, link, head) if leads_down(predicate) else (head, link, tail)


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


def iri_in(kb: KnowledgeBase, name: str) -> str:
    """As `iri_of`, unless the name's file says otherwise."""
    iris, (prefix, colon, local) = kb.provenance.iris, name.partition(":")
    if name not in iris and prefix + colon in iris:
        return iris[prefix + colon] + quote(local)
    return iris.get(name) or iri_of(name)


def short_name(kb: KnowledgeBase, name: str) -> str:
    """What other ontology tools call it: its OBO id, or else its IRI."""
    iri = iri_in(kb, name)
    return name if ":" in name and iri == OBO_NAMESPACE + name.replace(":", "_") else obo_id_of(iri)


def obo_id_of(iri: str) -> str:
    """PO:0000001 for that term's IRI. Any other name stays as it is."""
    short = iri.removeprefix(OBO_NAMESPACE).replace("_", ":", 1)
    return short if iri.startswith(OBO_NAMESPACE) and OBO_ID.fullmatch(short) else iri


def last_obo_id(ids: Sequence[str]) -> str:
    """The highest id with the usual prefix, or "" if most are no OBO ids."""
    numbered = [match for name in ids if (match := OBO_ID.fullmatch(name))]
    if not numbered or 2 * len(numbered) < len(ids):
        return ""
    [(prefix, _)] = Counter(match[1] for match in numbered).most_common(1)
    return max((match for match in numbered if match[1] == prefix), key=lambda match: int(match[2]))[0]


def id_of(iri: str) -> str:
    return unquote(iri.removeprefix(OWN_NAMESPACE)) or iri if iri.startswith(OWN_NAMESPACE) else iri


def label_of(name: str) -> str:
    """What an id is called where nothing labels it: the words at the end of an IRI."""
    if not is_iri(name):
        return name
    words = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", unquote(local_name(name))).replace("_", " ")
    return " ".join(words.split()) or name


def edges_with_predicates(kb: KnowledgeBase) -> Iterator[tuple[Edge, list[str]]]:
    """Each edge and the predicates to state it with. A new one takes those that the source mostly uses."""
    usual, entities, relations = usual_predicates(kb), kb.entities.ids, kb.relations.ids
    names, codes = kb.predicates
    for (head, link, tail), code in zip(kb.edges.tolist(), codes.tolist(), strict=True):
        relation = relations[link]
        stated = _outside_definitions(names[code], relation) or usual.get(relation)
        yield (entities[head], relation, entities[tail]), (stated or (DIRECT if link else SUBCLASS)).split()


def edges_stated_as(kb: KnowledgeBase, predicate: str) -> set[Edge]:
    names, codes = kb.predicates
    rows = kb.edges[np.array([name == predicate for name in names])[codes]].tolist()
    return {(kb.entities.ids[head], kb.relations.ids[link], kb.entities.ids[tail]) for head, link, tail in rows}


def _outside_definitions(predicate: str, relation: str) -> str:
    return predicate if predicate != DEFINED else SUBCLASS if relation == IS_A_ID else SOME


def usual_predicates(kb: KnowledgeBase) -> dict[str, str]:
    """By relation id. The notes cover the whole source, even where `kb` is a few edges of it."""
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for notes in kb.provenance.notes:
        kinds = len(notes.predicate_names)
        for pair, count in zip(
            *np.unique(notes.edges[:, 1] * kinds + notes.predicates, return_counts=True), strict=True
        ):
            if name := notes.predicate_names[pair % kinds]:
                relation = notes.relations.ids[pair // kinds]
                counts[relation][_outside_definitions(name, relation)] += count
    return {relation: own.most_common(1)[0][0] for relation, own in counts.items()}
