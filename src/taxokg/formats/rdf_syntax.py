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
from taxokg.formats.files import ending, read_text
from taxokg.kb.spellings import W3C

SYNTAXES = {
    **dict.fromkeys([".ttl", ".turtle", ".n3"], RdfFormat.TURTLE),
    **dict.fromkeys([".rdf", ".owl", ".rdfs", ".skos", ".xml"], RdfFormat.RDF_XML),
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
    text, syntax = read_text(path, encoding), SYNTAXES[ending(path)]
    prefixes: dict[str, str] = {}
    if syntax == RdfFormat.RDF_XML and not _XML_START.match(text):
        syntax = RdfFormat.TURTLE  # Protégé saves every syntax as .owl
    if syntax == RdfFormat.RDF_XML:
        text, prefixes = _plain_xml(text, path)
    if syntax == RdfFormat.JSON_LD:
        _require_json(text, path)
    if max(accumulate(1 if mark == "<<" else -1 for mark in _TRIPLE_MARKS.findall(text)), default=0) > _MOST_NESTED:
        raise _too_deep(path)  # the parser's stack would overflow
    # Blank nodes get names that are the same on every reading, and differ from those of other files.
    blanks: dict[BlankNode, BlankNode] = {}
    mark = f"{zlib.crc32(text.encode()):x}"

    def renamed(node: Any) -> Any:
        return blanks.setdefault(node, BlankNode(f"n{mark}x{len(blanks)}")) if isinstance(node, BlankNode) else node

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
    triples = list(dict.fromkeys(Triple(renamed(quad.subject), quad.predicate, renamed(quad.object)) for quad in quads))
    graphs = {quad.graph_name for quad in quads} - {DefaultGraph()}
    report_left_out(path, {"duplicate statement(s)": len(quads) - len(triples), "name(s) of graphs": len(graphs)})
    return triples, prefixes or parser.prefixes


def _plain_xml(text: str, path: Path) -> tuple[str, dict[str, str]]:
    """The XML without its declarations, and its prefixes.

    The RDF parser accepts a file that is cut short and expands entities without bound. Expat does neither.
    """
    try:
        events = ElementTree.iterparse(io.StringIO(text.lstrip()), ["start-ns"])
        prefixes = dict(namespace for _, namespace in events)
        root = events.root  # type: ignore[attr-defined]
        if root.tag == f"{{{W3C['owl']}}}Ontology":
            raise InputError(f"{path}: is OWL/XML, which is not RDF. Save it as RDF/XML or Turtle.")
        return ElementTree.tostring(root, encoding="unicode"), prefixes
    except ElementTree.ParseError as error:
        problem = error.msg.partition(": line")[0]
        raise InputError(f"{path}, line {error.position[0]}: {problem}. Mend the XML, or export it again.") from error
    except RecursionError:
        raise _too_deep(path) from None


def _require_json(text: str, path: Path) -> None:
    """Python's parser gives the line of a fault, and refuses nesting that would overflow the RDF parser's stack."""
    try:
        json.loads(text)
    except json.JSONDecodeError as error:
        remedy = "Mend the JSON, or name a file of one object a line .jsonl"
        raise InputError(f"{path}, line {error.lineno}: {error.msg}. {remedy}.") from error
    except RecursionError:
        raise _too_deep(path) from None


def _too_deep(path: Path) -> InputError:
    return InputError(f"{path}: is nested too deeply. Export it as plain N-Triples.")
