"""OWL's own syntaxes as RDF, through horned-owl: functional, OWL/XML and Manchester."""

import re
from itertools import accumulate
from pathlib import Path

from taxokg.errors import InputError
from taxokg.kb.spellings import W3C

_NAMES = {"ofn": "OWL functional syntax", "owx": "OWL/XML", "omn": "Manchester syntax"}
_START = re.compile(r"(?:\s|#.*+)*+(?:Prefix|Ontology)(?:(?P<ofn>\s*\()|(?P<omn>:))")
_BRACKETS = re.compile(r'"(?:[^"\\]++|\\.)*+"|<[^<>\s]*+>|#.*|([()])')
_MOST_NESTED = 100


def owl_syntax(text: str) -> str:
    """The ending of the syntax that a text starts in, ofn or omn, or else nothing."""
    return match.lastgroup or "" if (match := _START.match(text)) else ""


def owl_as_n_triples(text: str, syntax: str, path: Path) -> tuple[str, dict[str, str]]:
    """The ontology's statements and prefixes. Imports are not followed."""
    import pyhornedowl

    steps = ({"(": 1, ")": -1, "": 0}[bracket] for bracket in _BRACKETS.findall(text))
    if syntax != "owx" and max(accumulate(steps), default=0) > _MOST_NESTED:  # the parser's stack would overflow
        raise InputError(f"{path}: is nested too deeply. Export it as plain N-Triples.")
    # OWL lets a file use the W3C's prefixes without declaring them. They go on the first line, so that lines count.
    form = {"ofn": "Prefix({}:=<{}>) ", "omn": "Prefix: {}: <{}> ", "owx": ""}[syntax]
    standard = "".join(form.format(prefix, W3C[prefix]) for prefix in ("rdf", "rdfs", "xsd", "owl"))
    try:
        ontology = pyhornedowl.open_ontology_from_string(standard + text, syntax)  # type: ignore[arg-type]
        return ontology.save_to_string("nt"), dict(ontology.prefix_mapping)  # type: ignore[arg-type]
    except ValueError as error:
        raise _refusal(str(error), standard + text, syntax, path) from error


def _refusal(message: str, text: str, syntax: str, path: Path) -> InputError:
    position = re.search(r"Byte(?:Position|Span)\((\d+)", message)
    place, problem = str(path), re.search(r'ValidityError\("([^"]*)"', message)
    if position and syntax != "owx":  # the XML that was parsed has other lines than the file
        line = text.encode()[: int(position[1])].count(b"\n") + 1
        place += f", line {line}"
    reason = f": {problem[1]}" if problem else ""
    return InputError(f"{place}: is not valid {_NAMES[syntax]}{reason}. Mend it, or export it again.")
