"""The triples of an RDF file, in any of its syntaxes."""

import io
import json
import re
import zlib
from itertools import accumulate
from pathlib import Path
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

from pyoxigraph import BlankNode, DefaultGraph, RdfFormat, Triple, parse

from taxokg.errors import InputError
from taxokg.formats.edges import report_left_out
from taxokg.formats.files import ending, read_bytes, read_text
from taxokg.formats.rdf.obographs import obographs_triples
from taxokg.formats.rdf.owl import owl_as_n_triples, owl_syntax
from taxokg.kb.spellings import W3C

SYNTAXES = {
    **dict.fromkeys([".ttl", ".turtle", ".n3"], RdfFormat.TURTLE),
    # Editors save every syntax as .owl, so for these the content decides.
    **dict.fromkeys([".rdf", ".owl", ".rdfs", ".skos", ".xml", ".owx", ".ofn", ".omn"], RdfFormat.RDF_XML),
    **dict.fromkeys([".jsonld", ".json"], RdfFormat.JSON_LD),
    ".nt": RdfFormat.N_TRIPLES,
    ".nq": RdfFormat.N_QUADS,
    ".trig": RdfFormat.TRIG,
}
_XML_START = re.compile(r"\s*<(\?|!|[\w:.-]+\s)")
_TRIPLE_MARKS = re.compile(r"<<(?=\()|\)>>")  # around a triple that is the object of another
_MOST_NESTED = 100


def read_triples(path: Path, encoding: str | None) -> tuple[list[Triple], dict[str, str]]:
    """The distinct triples of all the file's graphs, and its prefixes. Nothing that it refers to is fetched."""
    text = read_text(path, encoding or _declared_encoding(path))
    stated, prefixes = _stated_triples(text, path)
    # Blank nodes get names that are the same on every reading, and differ from those of other files.
    blanks: dict[BlankNode, BlankNode] = {}
    mark = f"{zlib.crc32(text.encode()):x}"

    def renamed(node: Any) -> Any:
        return blanks.setdefault(node, BlankNode(f"n{mark}x{len(blanks)}")) if isinstance(node, BlankNode) else node

    triples = list(dict.fromkeys(Triple(renamed(own.subject), own.predicate, renamed(own.object)) for own in stated))
    report_left_out(path, {"duplicate statement(s)": len(stated) - len(triples)})
    return triples, prefixes


def _declared_encoding(path: Path) -> str | None:
    """That of an XML declaration. Unicode needs none, and is often still declared after a change of encoding."""
    from bs4.dammit import EncodingDetector

    is_xml = SYNTAXES[ending(path)] == RdfFormat.RDF_XML and path.is_file()
    declared = EncodingDetector.find_declared_encoding(read_bytes(path)[:1024]) if is_xml else None
    return None if not declared or declared.startswith("utf") else declared


def _stated_triples(text: str, path: Path) -> tuple[list[Triple], dict[str, str]]:
    syntax = SYNTAXES[ending(path)]
    if syntax == RdfFormat.JSON_LD:
        document = _parsed_json(text, path)
        if isinstance(document, dict) and "graphs" in document:
            return obographs_triples(document, path), {}
    if syntax != RdfFormat.RDF_XML:
        return parsed_triples(text, syntax, path)
    if _XML_START.match(text):
        root, prefixes = _parsed_xml(text, path)
        if root.tag != f"{{{W3C['owl']}}}Ontology":
            return parsed_triples(_plain_xml(root, path), syntax, path)[0], prefixes
        owl = "owx"
    elif not (owl := owl_syntax(text)):
        return parsed_triples(text, RdfFormat.TURTLE, path)
    lines, prefixes = owl_as_n_triples(_plain_xml(root, path) if owl == "owx" else text, owl, path)
    return parsed_triples(lines, RdfFormat.N_TRIPLES, path)[0], prefixes


def parsed_triples(text: str, syntax: RdfFormat, path: Path) -> tuple[list[Triple], dict[str, str]]:
    """Every triple in the order of the text, and the prefixes."""
    if max(accumulate(1 if mark == "<<" else -1 for mark in _TRIPLE_MARKS.findall(text)), default=0) > _MOST_NESTED:
        raise _too_deep(path)  # the parser's stack would overflow
    try:
        parser = parse(text, syntax, base_iri=f"file:///{quote(path.name, errors='replace')}")
        quads = list(parser)
    except SyntaxError as error:
        if "remote context" in error.msg:
            raise InputError(
                f"{path}: its @context is another document, which is never fetched. Paste it in."
            ) from error
        place = f"{path}, line {error.lineno}" if error.lineno and syntax != RdfFormat.RDF_XML else path
        problem = re.sub(r"^Parser error .*?: ", "", error.msg).rstrip(".")
        raise InputError(f"{place}: is not valid {syntax.name}: {problem}. Mend it, or export it again.") from error
    report_left_out(path, {"name(s) of graphs": len({quad.graph_name for quad in quads} - {DefaultGraph()})})
    return [quad.triple for quad in quads], parser.prefixes


def _parsed_xml(text: str, path: Path) -> tuple[ElementTree.Element, dict[str, str]]:
    """The RDF and OWL parsers accept a file that is cut short, or expand entities without bound. Expat does neither."""
    try:
        events = ElementTree.iterparse(io.StringIO(text.lstrip()), ["start-ns"])
        prefixes = dict(namespace for _, namespace in events)
        return events.root, prefixes  # type: ignore[attr-defined]
    except ElementTree.ParseError as error:
        problem = error.msg.partition(": line")[0]
        raise InputError(f"{path}, line {error.position[0]}: {problem}. Mend the XML, or export it again.") from error


def _plain_xml(root: ElementTree.Element, path: Path) -> str:
    """Without declarations and entities."""
    try:
        return ElementTree.tostring(root, encoding="unicode")
    except RecursionError:
        raise _too_deep(path) from None


def _parsed_json(text: str, path: Path) -> Any:
    """Python's parser gives the line of a fault, and refuses nesting that would overflow the RDF parser's stack."""
    try:
        return json.loads(text)
    except json.JSONDecodeError as error:
        remedy = "Mend the JSON, or name a file of one object a line .jsonl"
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. {remedy}.") from error
    except RecursionError:
        raise _too_deep(path) from None


def _too_deep(path: Path) -> InputError:
    return InputError(f"{path}: is nested too deeply. Export it as plain N-Triples.")
