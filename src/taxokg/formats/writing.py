"""Write a knowledge base in the format that a path's ending names."""

import gzip
import logging
import os
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

import numpy as np
from pyoxigraph import RdfFormat

from taxokg.errors import InputError
from taxokg.formats.files import decoded, ending, is_gzipped
from taxokg.formats.iris import DIRECT, SUBCLASS, TAXONOMY, spelled_predicate
from taxokg.formats.loading import load
from taxokg.formats.obo.editing import edit_obo
from taxokg.formats.obo.writing import obo_bytes
from taxokg.formats.ontologies import reads_back_as, with_inherited_schemes, with_minted_ids
from taxokg.formats.output import write_file
from taxokg.formats.paths import path_lines
from taxokg.formats.rdf.editing import edit_turtle
from taxokg.formats.rdf.writing import rdf_bytes
from taxokg.formats.source import NotInPlace
from taxokg.formats.tables.editing import edit_table
from taxokg.formats.tables.writing import TABLES, count_predicates, edge_table, table_bytes, taxonomy_table, term_table
from taxokg.kb.difference import Difference
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.provenance import Provenance, Source
from taxokg.kb.vocabulary import Details

log = logging.getLogger("taxokg")

_RDF = {".ttl": RdfFormat.TURTLE, ".nt": RdfFormat.N_TRIPLES}
WRITTEN = (*TABLES, *_RDF, ".obo", ".txt")
# The formats whose files can be edited in place.
_DELIMITED = (".tsv", ".csv", ".txt")
_EDITORS: dict[str, Callable[[str, Difference], str]] = {".obo": edit_obo, ".ttl": edit_turtle, ".nt": edit_turtle}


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
        _save(target, content)
    if parts := [what.format(f"{count:,}") for what, count in lost.items() if count]:
        log.warning("%s: its format cannot hold %s.", path, "; ".join(parts))


def write_edited(unedited: KnowledgeBase, edited: KnowledgeBase, path: Path) -> None:
    """As `write`, but a file of the source's own format is the source with only the edits made."""
    source, kind = edited.provenance.source, ending(path)
    if source is None and (edited.provenance.obo if kind == ".obo" else kind in _RDF and edited.provenance.namespace):
        log.warning("%s: is written anew, as the model keeps no single source file to make the edits in.", path)
    if source is None or ending(Path(source.name)) != kind or kind not in (*_EDITORS, *_DELIMITED):
        write(edited, path)
        return
    require_writable(path)
    edited = edited if kind in _DELIMITED else with_inherited_schemes(unedited, with_minted_ids(edited, path))
    try:
        content, notes = _edited_source(source, unedited, edited)
    except NotInPlace as reason:
        log.warning("%s: is written anew. The edits cannot be made within %s, as %s.", path, source.name, reason)
        if kind in TABLES and not len(edited.facts) and edited.entities.labels != edited.entities.ids:
            _save(path, table_bytes({"terms": taxonomy_table(edited)}, path))
        else:
            write(edited, path)
        return
    _save(path, content)
    for note in notes:
        log.warning("%s: %s.", path, note)


def _edited_source(source: Source, unedited: KnowledgeBase, edited: KnowledgeBase) -> tuple[bytes, list[str]]:
    """The source's bytes with the edits, once they read back rightly, and what the user should know of them."""
    changes = Difference.between(_parsed(source, "it no longer reads"), edited)
    if not changes:
        return source.content, []
    name = Path(source.name)
    text, codec = decoded(source.content, name, source.reading.get("encoding"))
    byte_order_mark = source.content[: len(source.content) - len(text.encode(codec))]
    if ending(name) in _DELIMITED:
        with _without_messages():
            draft = edit_table(text, source, changes, unedited)
        text, expected, notes = draft.grid.text(), draft.expected(), draft.notes
    else:
        text, expected, notes = _EDITORS[ending(name)](text, changes), edited, []
    try:
        content = byte_order_mark + text.encode(codec)
    except UnicodeEncodeError as error:
        raise NotInPlace(f"its encoding, {codec}, has no {error.object[error.start]!r}") from error
    if not reads_back_as(_parsed(replace(source, content=content), "the result would not read"), expected):
        raise NotInPlace("the result would not read back as the edited knowledge base")
    return content, notes


def _parsed(source: Source, problem: str) -> KnowledgeBase:
    with tempfile.TemporaryDirectory() as folder, _without_messages():
        path = Path(folder, Path(source.name).name)
        path.write_bytes(source.content)
        try:
            return load(path, **source.reading).train
        except InputError as error:
            raise NotInPlace(f"{problem} ({str(error).replace(str(path), source.name)})") from error


@contextmanager
def _without_messages() -> Iterator[None]:
    """The readers have said what they had to when the source was first loaded. Other threads still log."""
    thread = threading.get_ident()

    def is_from_elsewhere(record: logging.LogRecord) -> bool:
        return record.thread != thread

    log.addFilter(is_from_elsewhere)
    try:
        yield
    finally:
        log.removeFilter(is_from_elsewhere)


def _save(path: Path, content: bytes) -> None:
    write_file(path, gzip.compress(content, compresslevel=6, mtime=0) if is_gzipped(path) else content)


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
        lost["{} name(s) with text or without edges, which --terms writes"] = len(terms)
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
