"""OBO ontologies as a knowledge base. A term's lines are kept as they stand, for writing back."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

from taxokg.errors import InputError
from taxokg.formats.edges import Edge, report_left_out, stated_edges
from taxokg.formats.files import read_text
from taxokg.formats.reading import Reading, further_is_a
from taxokg.formats.text import require_short, tidied_text
from taxokg.formats.vocabulary import OBO_ID, SOME, SUBCLASS, iri_of
from taxokg.kb.graph import IS_A_ID, KnowledgeBase
from taxokg.kb.provenance import Provenance
from taxokg.kb.vocabulary import Details, Vocabulary, distinct

_USED_TAGS = ("name", "def", "synonym", "is_obsolete", "is_a", "relationship")


def read_obo(path: Path, reading: Reading) -> KnowledgeBase:
    # fastobo takes comment lines only in some places.
    content, comments = re.subn(r"^[ \t]*!.*", "", read_text(path, reading.get("encoding")), flags=re.MULTILINE)
    report_left_out(path, {"comment line(s)": comments})
    header, *frames = _frames(content)
    _parsed(*header, path)
    terms: dict[str, list[Any]] = defaultdict(list)
    typedefs: dict[str, list[Any]] = defaultdict(list)
    typedef_texts, instances = {}, []
    for line, text in frames:
        if text.startswith("[Instance]"):  # fastobo cannot give their clauses
            instances.append(text)
            continue
        [frame] = _parsed(line, text, path)
        if text.startswith("[Term]"):
            terms[_id(frame.id)].extend(frame)
        else:
            typedefs[_id(frame.id)].extend(frame)
            typedef_texts[_id(frame.id)] = text
    if not terms:
        raise InputError(f"{path}: has no [Term]. Check that it is an OBO ontology.")

    stated = list(_edges(terms, further_is_a(reading)))
    edges: dict[Edge, set[str]] = defaultdict(set)
    for edge, predicate in stated:
        edges[edge].add(predicate)
    kb = stated_edges(edges)
    used = {name: typedefs[name] for name in kb.relations.ids if name in typedefs}
    rest = [header[1], *(text for name, text in typedef_texts.items() if name not in used), *instances]
    counts = {
        "other clause(s), such as xref": sum(one.raw_tag() not in _USED_TAGS for own in terms.values() for one in own),
        "instance(s)": len(instances),
        "duplicate edge(s)": len(stated) - sum(map(len, edges.values())),
    }
    report_left_out(path, counts, " Writing OBO puts them back.")
    provenance = Provenance(kb.provenance.notes, last_obo_id=_last_id(terms), obo=tuple(text.strip() for text in rest))
    kb = replace(kb, provenance=provenance).with_names(_names(terms, path), _names(used, path))
    require_short(kb.entities.ids + kb.relations.ids, path)
    return kb


def _frames(text: str) -> Iterator[tuple[int, str]]:
    """The header and then each frame, with the number of its first line."""
    line = 1
    for part in re.split(r"^[ \t]*(?=\[)", text, flags=re.MULTILINE):
        yield line, part
        line += part.count("\n")


def _parsed(line: int, text: str, path: Path) -> Any:
    import fastobo  # type: ignore[import-untyped]

    try:
        return fastobo.loads(text.strip() + "\n", threads=1)
    except SyntaxError as error:
        lines = text.split("\n")
        blank = text[: len(text) - len(text.lstrip())].count("\n")
        within = min(blank + (error.lineno or 1), len(lines)) - 1
        remedy = "Mend the line, or export the file as OBO 1.4"
        raise InputError(
            f"{path}, line {line + within}: is not valid OBO: {lines[within][:80]!r}. {remedy}."
        ) from error


def _id(ident: Any) -> str:
    """An id without its escapes."""
    if hasattr(ident, "prefix"):
        return f"{ident.prefix}:{ident.local}"
    return str(getattr(ident, "unescaped", ident))


def _edges(terms: dict[str, list[Any]], further: set[str]) -> Iterator[tuple[Edge, str]]:
    for name, clauses in terms.items():
        for clause in clauses:
            if clause.raw_tag() == "is_a":
                yield (name, IS_A_ID, _id(clause.term)), SUBCLASS
            elif clause.raw_tag() == "relationship":
                relation, tail = _id(clause.typedef), _id(clause.term)
                is_a = relation.casefold() in further
                yield (name, IS_A_ID if is_a else relation, tail), iri_of(relation) if is_a else SOME


def _names(frames: dict[str, list[Any]], path: Path) -> Vocabulary:
    labels, details = [], {}
    for name, clauses in frames.items():
        by_tag = defaultdict(list)
        for clause in clauses:
            by_tag[clause.raw_tag()].append(clause)
        label, *further = [text for clause in by_tag["name"] if (text := tidied_text(clause.name))] or [name]
        synonyms = [*further, *(tidied_text(clause.synonym.desc) for clause in by_tag["synonym"])]
        require_short([label, *synonyms], path)
        labels.append(label)
        details[name] = Details(
            distinct(synonym for synonym in synonyms if synonym not in ("", label)),
            next((tidied_text(clause.definition) for clause in by_tag["def"]), ""),
            any(clause.obsolete for clause in by_tag["is_obsolete"]),
            obo=(f"id: {name}", *map(str, clauses)),  # with its id, so that even a bare frame leaves a trace
        )
    return Vocabulary(tuple(frames), tuple(labels), details)


def _last_id(terms: dict[str, list[Any]]) -> str:
    """The highest id with the usual prefix. Former ids count, as they must never be given again."""
    former = [_id(clause.alt_id) for own in terms.values() for clause in own if clause.raw_tag() == "alt_id"]
    numbered = [match for name in (*terms, *former) if (match := OBO_ID.fullmatch(name))]
    if 2 * len(numbered) < len(terms):
        return ""
    [(prefix, _)] = Counter(match[1] for match in numbered).most_common(1)
    return max((match for match in numbered if match[1] == prefix), key=lambda match: int(match[2]))[0]
