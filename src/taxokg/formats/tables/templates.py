"""ROBOT templates: tables of terms whose second row says what each column states (robot.obolibrary.org/template)."""

import re
from collections import Counter
from collections.abc import Iterator

import polars as pl

from taxokg.formats.edges import report_left_out, stated_edges
from taxokg.formats.iris import SOME
from taxokg.formats.tables.headers import SKIP
from taxokg.formats.tables.layout import Layout
from taxokg.formats.tables.rows import Table, joined_list
from taxokg.formats.tables.terms import keyed, read_terms
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.vocabulary import Vocabulary

_MOST_ROWS_ABOVE = 12
_ANY_STRING = re.compile(r"ID|LABEL|[A-Z_]*TYPE|DOMAIN|RANGE|CHARACTERISTIC.*|>*(A[TLI]?|[SED]?[CP]|[TSD]?I|IP) .*")
_ANNOTATION = r"A[LT]? (?:\S*[:#/]|')?(?:{})'?(?:@\S+|\^\^\S+)?"
_ROLES = {
    "ID": "id",
    "LABEL|" + _ANNOTATION.format("label|prefLabel"): "label",
    _ANNOTATION.format("0000115|IAO_0000115|definition"): "definition",
    _ANNOTATION.format(
        r"0000118|IAO_0000118|alternative (?:term|label)|altLabel|has[ _]?\w+[ _]?[sS]ynonym"
    ): "synonyms",
    _ANNOTATION.format("deprecated"): "obsolete",
    r"(?:[SE]?C|TI) .*%.*|TYPE": "parent",
}
_WORD = re.compile(r"(?<!\w)'.*?'(?!\w)|[()]|[^\s()]+")
_KEYWORDS = {"some", "only", "value", "min", "max", "exactly", "or", "not", "and", "that", "inverse", "(", ")"}
_CLASS_TYPES = re.compile(r"(owl:)?(class|(named ?)?individual|thing)", re.IGNORECASE)


def template_layout(table: Table) -> Layout | None:
    """The layout of a template, whose `header` is its row of template strings. None for any other table."""
    top = table.rows.head(_MOST_ROWS_ABOVE).rows() if table.names is None else []
    line, strings = next((row for row in top if _are_template_strings(row[1])), (0, []))
    if not strings:
        return None
    roles: list[str] = []
    for string in strings:
        role = next((role for form, role in _ROLES.items() if re.fullmatch(form, _split(string)[0])), SKIP)
        roles.append(SKIP if role in roles and role not in ("parent", "synonyms") else role)
    return Layout(roles, strings, line, is_template=True)


def read_template(table: pl.DataFrame, layout: Layout, source: object) -> KnowledgeBase:
    """Named superclasses are parents, and `R some C` is a fact, alone or joined by `and`."""
    strings = [_split(string) for string, role in zip(layout.header, layout.roles, strict=True) if role == "parent"]
    named = table.filter(pl.col("id" if "id" in table else "label") != "")
    left_out = Counter({"row(s) without an ID": len(table) - len(named)})
    if not strings:
        return read_terms(named, source)
    table = keyed(named, source)
    ids = dict(table.select("label", "id").iter_rows()) if "label" in table else {}
    labels = {name: label for label, name in ids.items() if label}
    parents, facts, is_term = [], {}, []
    for name, cells in table.select("id", "parent").iter_rows():
        own, is_property = [], False
        for (string, separator), cell in zip(strings, cells, strict=True):
            for value in filter(None, map(str.strip, cell.split(separator) if separator else [cell])):
                if string == "TYPE" and re.search("property$|datatype$", value, re.IGNORECASE):
                    is_property = True
                elif string != "TYPE" or not _CLASS_TYPES.fullmatch(value):
                    form = string.partition(" ")[2] or "%"
                    for relation, other in _statements(form, f"'{value}'" if value in ids else value):
                        if not other:
                            left_out["other class expression(s)"] += 1
                        elif relation:
                            facts[name, ids.get(relation, relation), ids.get(other, other)] = [SOME]
                        elif other != "owl:Thing":
                            own.append(other)
        parents.append([joined_list(own)])
        is_term.append(not is_property)
    report_left_out(source, left_out + Counter({"properties": is_term.count(False)}))
    kb = read_terms(table.with_columns(parent=pl.Series(parents)).filter(is_term), source)
    kb = kb.union(stated_edges(facts))
    return kb.with_names(Vocabulary(), kb.relations.labelled(labels))


def _are_template_strings(cells: list[str]) -> bool:
    known = [cell for cell in cells if _ANY_STRING.fullmatch(cell)]
    has_argument = any(re.search(r" .*[%:]|^A[LT]? [a-z']", cell) for cell in known)
    return has_argument and not {"ID", "LABEL"}.isdisjoint(known) and 2 * len(known) > sum(map(bool, cells))


def _split(string: str) -> tuple[str, str]:
    """A template string without its SPLIT, and the separator that this names."""
    rest, _, separator = string.partition("SPLIT=")
    return rest.strip(), separator.strip()


def _statements(form: str, value: str) -> Iterator[tuple[str, str]]:
    """The relation and class of each part of an expression. A parent has no relation, and other parts have neither."""
    words = _WORD.findall(value)
    is_name = _KEYWORDS.isdisjoint(words)
    words = _WORD.findall(form.replace("%", f"'{value.strip(chr(39))}'" if is_name else f"({value})"))
    for part in _conjuncts(words):
        names = [word.removeprefix("'").removesuffix("'") for word in part]
        if "some" in part[1:-1] and sum(word in _KEYWORDS for word in part) == 1:
            yield " ".join(names[: part.index("some")]), " ".join(names[part.index("some") + 1 :])
        else:
            yield "", " ".join(names) if _KEYWORDS.isdisjoint(part) else ""


def _conjuncts(words: list[str]) -> Iterator[list[str]]:
    """The parts that `and` joins, without the brackets around them. With an `or` among them, none holds by itself."""
    parts, depth = list[list[str]]([[]]), 0
    is_bracketed = words[:1] == ["("]
    for position, word in enumerate(words):
        depth += (word == "(") - (word == ")")
        is_bracketed &= depth > 0 or position == len(words) - 1
        if not depth and word == "or":
            yield words
            return
        if not depth and word in ("and", "that"):
            parts.append([])
        else:
            parts[-1].append(word)
    if is_bracketed or len(parts) > 1:
        for part in [words[1:-1]] if is_bracketed else parts:
            yield from _conjuncts(part)
    else:
        yield words
