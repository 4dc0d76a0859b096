"""Write a knowledge base in the format that a path's ending names."""

import gzip
import logging
import os
from pathlib import Path

import numpy as np
from pyoxigraph import RdfFormat

from taxokg.errors import InputError
from taxokg.formats.files import ending, is_gzipped
from taxokg.formats.obo.writing import obo_bytes
from taxokg.formats.ontologies import with_minted_ids
from taxokg.formats.output import write_file
from taxokg.formats.paths import path_lines
from taxokg.formats.rdf.writing import rdf_bytes
from taxokg.formats.tables.writing import TABLES, count_predicates, edge_table, table_bytes, term_table
from taxokg.formats.vocabulary import DIRECT, SUBCLASS, TAXONOMY, spelled_predicate
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.provenance import Provenance
from taxokg.kb.vocabulary import Details

log = logging.getLogger("taxokg")

_RDF = {".ttl": RdfFormat.TURTLE, ".nt": RdfFormat.N_TRIPLES}
WRITTEN = (*TABLES, *_RDF, ".obo", ".txt")


def require_writable(path: Path, endings: tuple[str, ...] = WRITTEN) -> None:
    if ending(path) not in endings:
        raise InputError(f"{path}: the ending must name a format: {', '.join(endings)}. Any can be followed by .gz.")
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"{path}: is a folder, or lies in one that does not exist. Choose another path.")


def write(kb: KnowledgeBase, path: str | os.PathLike[str], terms: str | os.PathLike[str] | None = None) -> None:
    """Write or replace `path` in one step, and warn of whatever its format cannot hold.

    `terms` is a second file, for a table of the labels, synonyms and definitions.
    """
    path, kind = Path(path), ending(Path(path))
    require_writable(path)
    contents, lost = {}, _unkept_statements(kb, kind)
    if terms is not None:
        require_writable(Path(terms), TABLES)
        contents[Path(terms)] = table_bytes({"terms": term_table(kb)}, Path(terms))
    if kind not in TABLES:
        lost["{} confidence(s)"] = int(np.count_nonzero(~np.isnan(kb.confidences)))
    if kind in _RDF:
        contents[path] = rdf_bytes(with_minted_ids(kb, path), _RDF[kind], path)
    elif kind == ".obo":
        contents[path] = obo_bytes(with_minted_ids(kb, path))
        names, codes = kb.predicates
        unspoken = np.array([bool({*name.split()} & {*TAXONOMY} - {SUBCLASS}) for name in names])
        lost["{} predicate(s) other than rdfs:subClassOf"] = int(unspoken[codes].sum())
    elif kind == ".txt":
        text, lost["the ids of {} term(s), which read back as paths"] = path_lines(kb, path)
        contents[path] = text.encode()
        lost["{} fact(s)"] = len(kb.facts)
        lost["{} predicate(s)"] = count_predicates(kb.with_edges(kb.taxonomy), but=(SUBCLASS,))
        described = (own.synonyms or own.definition or own.obsolete for own in kb.entities.details.values())
        lost["the synonyms, definitions or obsolete marks of {} term(s)"] = 0 if terms else sum(map(bool, described))
    else:
        contents[path] = _table(kb, path, terms is not None, lost)
    for target, content in contents.items():
        write_file(target, gzip.compress(content, compresslevel=6, mtime=0) if is_gzipped(target) else content)
    if parts := [what.format(f"{count:,}") for what, count in lost.items() if count]:
        log.warning("%s: its format cannot hold %s.", path, "; ".join(parts))


def _table(kb: KnowledgeBase, path: Path, terms_are_apart: bool, lost: dict[str, int]) -> bytes:
    """The table's bytes. What it cannot hold is added to `lost`."""
    kind = ending(path)
    # Programs rely on the keys of JSON Lines, so they do not depend on the source's format.
    tables = {"edges": edge_table(kb, with_predicates=kind != ".jsonl")}
    if kind == ".jsonl":
        lost["{} original predicate(s)"] = count_predicates(kb, but=(SUBCLASS, DIRECT))
    terms = term_table(kb)
    if kind == ".xlsx" and len(terms):
        tables = {name: table for name, table in (tables | {"terms": terms}).items() if len(table)}
    elif not terms_are_apart:
        lost["{} name(s) with text or without edges, which convert --terms writes"] = len(terms)
    like_is_a = [spelled_predicate(name, set()) is not None for name in kb.relations.ids]
    lost["{} fact(s) spelled like is-a, which read back as taxonomy"] = int(kb.relation_counts[like_is_a].sum())
    return table_bytes(tables, path)


def _unkept_statements(kb: KnowledgeBase, kind: str) -> dict[str, int]:
    """What an RDF or OBO source says beyond edges and text goes back only into its own format."""
    holders: list[Details | Provenance] = [*kb.entities.details.values(), *kb.relations.details.values(), kb.provenance]
    lost = {}
    if kind not in _RDF:
        lost["{} other statement(s) of the RDF source in their own form"] = sum(len(own.rdf) for own in holders)
    if kind != ".obo":
        lost["{} clause(s) of the OBO source in their own form"] = sum(len(own.obo) for own in holders)
    return lost
