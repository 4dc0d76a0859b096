"""The ways in which people write is-a."""

import re
from functools import lru_cache

W3C = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "rdfs": "http://www.w3.org/2000/01/rdf-schema#",
    "owl": "http://www.w3.org/2002/07/owl#",
    "skos": "http://www.w3.org/2004/02/skos/core#",
    "skosxl": "http://www.w3.org/2008/05/skos-xl#",
    "xsd": "http://www.w3.org/2001/XMLSchema#",
}
# Each usual spelling of is-a, and the RDF predicate that it stands for, if any.
IS_A_SPELLINGS = {
    **dict.fromkeys(["isa", "isan", "/r/isa", "kindof", "isakindof", "typeof", "isatypeof", "subtypeof"], ""),
    **dict.fromkeys(["subclassof", "issubclassof", "rdfs:subclassof", "biolink:subclassof"], "rdfs:subClassOf"),
    **dict.fromkeys(["instanceof", "isinstanceof", "rdf:type", "type", "hastype"], "rdf:type"),
    **dict.fromkeys(["broader", "hasbroader", "skos:broader"], "skos:broader"),
}


@lru_cache(maxsize=2**16)
def plain_spelling(relation: str) -> str:
    """`subclassof`, whether it was `Subclass of` or `subclass_of`. The IRIs of the W3C count by their short forms."""
    for prefix, namespace in W3C.items():
        relation = relation.replace(namespace, f"{prefix}:")
    return re.sub(r"[\s_<>-]", "", relation).lower()


def means_is_a(relation: str) -> bool:
    """Whether a relation is written as some form of is-a: `is_a`, `Is A`, `subClassOf`, `skos:broader`."""
    return plain_spelling(relation) in IS_A_SPELLINGS
