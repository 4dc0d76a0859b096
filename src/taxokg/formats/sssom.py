"""A mapping between two taxonomies, as SSSOM (https://w3id.org/sssom) or as a plain table."""

import gzip
import hashlib
import json
import re
from pathlib import Path
from urllib.parse import quote

import polars as pl

from taxokg.formats.files import is_gzipped
from taxokg.formats.output import write_file
from taxokg.formats.tables.writing import table_bytes
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.spellings import W3C

EXACT_MATCH, BROAD_MATCH = "skos:exactMatch", "skos:broadMatch"
JUSTIFICATION = "semapv:CompositeMatching"
COLUMNS = {
    **dict.fromkeys(["subject_id", "subject_label", "predicate_id", "object_id", "object_label"], pl.String),
    "mapping_justification": pl.String,
    "confidence": pl.Float64,
    "comment": pl.String,
}

# SSSOM fixes what these stand for.
_BUILT_IN = {name: W3C[name] for name in ("owl", "rdf", "rdfs", "skos")} | {
    "semapv": "https://w3id.org/semapv/vocab/",
    "sssom": "https://w3id.org/sssom/",
}
_OBO = "http://purl.obolibrary.org/obo/"
_PREFIX = r"[A-Za-z][\w.-]*"
_CURIE = re.compile(rf"({_PREFIX}):(?!//)([^\s|]+)", re.ASCII)
_IRI = re.compile(r"(\w+://.*[/#])([^/#]*)")


def write_mapping(mapping: pl.DataFrame, source: KnowledgeBase, target: KnowledgeBase, path: Path) -> None:
    if path.name.lower().removesuffix(".gz").endswith(".sssom.tsv"):
        content = _sssom_bytes(mapping, source, target, path)
    else:
        content = table_bytes({"mapping": mapping}, path)
    write_file(path, gzip.compress(content) if is_gzipped(path) else content)


def _sssom_bytes(mapping: pl.DataFrame, source: KnowledgeBase, target: KnowledgeBase, path: Path) -> bytes:
    """The table with its ids as CURIEs, under a header that says what their prefixes stand for."""
    prefixes = _Prefixes()
    for column, kb, role in (("subject_id", source, "source"), ("object_id", target, "target")):
        curies = [prefixes.curie(name, kb, role) for name in mapping[column]]
        mapping = mapping.with_columns(pl.Series(column, curies, pl.String))
    table = table_bytes({"mapping": mapping}, path)
    header = [
        "curie_map:",
        # JSON's strings are YAML's too, and so a prefix such as NO stays text.
        *(f"  {json.dumps(prefix)}: {json.dumps(namespace)}" for prefix, namespace in sorted(prefixes.named.items())),
        f"mapping_set_id: https://w3id.org/sssom/mappings/{hashlib.sha256(table).hexdigest()[:32]}",
        "license: https://w3id.org/sssom/license/unspecified",
        "mapping_tool: taxokg",
    ]
    return "".join(f"#{line}\n" for line in header).encode() + table


class _Prefixes:
    """The prefixes of one file. Each namespace has one, and no two share one."""

    def __init__(self) -> None:
        self.named = dict(_BUILT_IN)
        self._of = {namespace: prefix for prefix, namespace in _BUILT_IN.items()}

    def curie(self, name: str, kb: KnowledgeBase, role: str) -> str:
        prefix, namespace, local = _parts(name, kb, role)
        if namespace not in self._of:
            candidates = (prefix, *(f"{prefix}{number}" for number in range(2, len(self.named) + 3)))
            self._of[namespace] = next(own for own in candidates if own not in self.named)
            self.named[self._of[namespace]] = namespace
        return f"{self._of[namespace]}:{local}"


def _parts(name: str, kb: KnowledgeBase, role: str) -> tuple[str, str, str]:
    """An id as the prefix that it would like, its namespace, and the rest. A plain id gets the prefix `role`."""
    declared = kb.provenance.prefixes
    if obo := re.fullmatch(rf"{re.escape(_OBO)}([A-Za-z]+)_(\w+)", name):
        return obo[1], f"{_OBO}{obo[1]}_", obo[2]
    if curie := _CURIE.fullmatch(name):
        return curie[1], declared.get(curie[1]) or _BUILT_IN.get(curie[1], f"{_OBO}{curie[1]}_"), curie[2]
    if iri := _IRI.fullmatch(name):
        fitting = (own for own, namespace in declared.items() if namespace == iri[1] and re.fullmatch(_PREFIX, own))
        return next(fitting, role), iri[1], iri[2].replace("|", "%7C")
    return role, f"https://example.org/{role}/", quote(name, safe="")
