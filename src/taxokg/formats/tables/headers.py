"""The usual names of columns, and the role that each column of a header has."""

import re
from functools import lru_cache

TRIPLE = ["head", "relation", "tail"]
PAIR = ["child", "parent"]
SKIP = "-"
REPEATABLE = ("synonyms", "path", "parent")

# Each role's names, without case, spaces, hyphens or underscores. Where a header has several, the first one here wins.
_USUAL_NAMES = {
    "head": "subjectid headid head subject subj headentity entity1 node1 startid sourceid source src from h s",
    "relation": "predicateid predicate relation relationtype relationship relationshiptype edgetype rel pred "
    "property r p",
    "tail": "objectid tailid tail object obj tailentity entity2 node2 endid targetid target dst to t o",
    "confidence": "confidence conf probability prob score weight",
    "negated": "negated predicatemodifier",
    "predicates": "statedas",
    "child": "child term entity hyponym narrower subclass subcategory",
    "parent": "parentid parent parents parentterm parentcategory broader broaderterm hypernym superclass subclassof "
    "isa pid",
    "id": "id childid termid entityid conceptid categoryid classid uniqueid identifier curie iri uri code",
    "tree": "tree treenumber treenumbers",
    "label": "label preflabel preferredlabel preferredterm name title text",
    "synonyms": "synonym synonyms alias aliases altlabel altlabels",
    "definition": "definition definitions def description gloss",
    "obsolete": "obsolete isobsolete deprecated",
    "replaced_by": "replacedby",
    "path": "path categorypath fullpath breadcrumb breadcrumbs",
}
_NAMES = {role: names.split() for role, names in _USUAL_NAMES.items()}
# These name the parent only where nothing else does. Beside a parent, the first three name the term itself.
_KINDS = ["category", "concept", "class", "type", "entitytype", "nodelabels"]
# These name the relation only between a head and a tail.
_EDGE_TEXTS = ["label", "type", "edgelabel", "interaction", "description"]
_ROLES = {"category": "parent", "concept": "parent", "level": "path"}
_ROLES |= {name: role for role, names in _NAMES.items() for name in names}

_ID_WORD = "(?:id|code|key|uri|iri)s?"
_LABEL_WORD = "(?:name|label|title)s?"
_PARENT_OF = "(?:parent|broader|super)(?:term|category|class|concept|node)?"
_NUMBERED = {
    "synonyms": r"(?:synonym|alias|altlabel)(?:s|es)?\d+|(?:exact|related|broad|narrow)synonyms?",
    "parent": r"(?:parent|parentid|broader)\d+",
    "path": rf"(?:category)?(?:level|tier|lvl|l|category|cat)\d+(?:{_LABEL_WORD})?",
}
_NEO4J = {"ID": "id", "START_ID": "start id", "END_ID": "end id", "TYPE": "relation", "LABEL": "node labels"}
_LEVEL_WORDS = "segment sector division department group family item product commodity kingdom phylum genus species"
_TERM_TEXT = ("synonyms", "definition", "obsolete", "replaced_by")


@lru_cache(maxsize=4096)
def plain_name(cell: str) -> str:
    """`preflabel`, whether it was `Pref label`, `skos:prefLabel@en` or Neo4j's `prefLabel:string`."""
    name = re.sub(r"\(.*\)$|@[\w-]+$|\[\]$", "", cell.lstrip("#?~ ")).strip()
    name = re.sub(r"^(skos|rdfs?|dc|dcterms|owl):|:(string|int|long|float|double|boolean)$", "", name)
    name = _NEO4J.get(name.rpartition(":")[2].upper(), name) if ":" in name else name
    return re.sub(r"[\s_-]", "", name).lower()


@lru_cache(maxsize=4096)
def role_of(cell: str) -> str:
    """The role that a column's name has when nothing else is known, or an empty text."""
    name = plain_name(cell)
    return _ROLES.get(name) or next((role for role, form in _NUMBERED.items() if re.fullmatch(form, name)), "")


def id_space(cell: str) -> str:
    """The ID space of a Neo4j column, such as `Person` in `:START_ID(Person)`, or an empty text."""
    found = re.search(r":(?:START_|END_)?ID\((.+)\)$", cell, re.IGNORECASE)
    return found[1] if found else ""


def is_column_name(cell: str) -> bool:
    """Whether people would write `cell` above a column: a usual name, `Family` or `2022 Sector Code`."""
    words = re.findall("[a-z]+", re.sub("(?<=[a-z])(?=[A-Z])", " ", cell).lower())
    is_described = bool(words) and bool(re.fullmatch(f"{_ID_WORD}|{_LABEL_WORD}|description|value", words[-1]))
    return is_described or bool(role_of(cell)) or plain_name(cell) in (*_KINDS, *_LEVEL_WORDS.split())


def is_layout(roles: list[str]) -> bool:
    """Whether columns with these roles make a table of triples, paths or terms."""
    held = set(roles) - {SKIP}
    if any(roles.count(role) > 1 for role in held.difference(REPEATABLE)):
        return False
    if "path" in held:
        return held <= {"path", "id", "label", *_TERM_TEXT}
    if "head" in held:
        return "tail" in held and held <= {*TRIPLE, "confidence", "predicates", "negated"}
    names = held & {"id", "child", "label"}
    beside = {"parent", "confidence", "negated"} if "parent" in held else {"tree"}
    return len(held) > 1 and len(names) < 3 and bool(names or "tree" in held) and held <= {*names, *beside, *_TERM_TEXT}


def header_roles(cells: list[str]) -> list[str] | None:
    """The role of each column, if `cells` name enough of them to make a table. Any other column is skipped."""
    for choose in (_triples, _terms):
        header = _Header(cells)
        if choose(header) and not header.is_ambiguous and is_layout(header.roles):
            return header.roles
    return None


def sheet_roles(cells: list[str]) -> list[str] | None:
    """The columns that hold the id, label, definition and synonyms in a sheet of terms, if `cells` name a label."""
    header = _Header(cells)
    names = [*_NAMES["label"], f"(?:new|requested|proposed)?(?:term|entity|item|product)(?:{_LABEL_WORD})?"]
    if not header.take("label", *names, *_NAMES["child"], f"(?:{'|'.join(_KINDS[:3])}){_LABEL_WORD}"):
        return None
    # In a sheet of items, `category id` is where the item is filed.
    header.take("id", *(name for name in _NAMES["id"] if name != "categoryid"), "(?:item|product)id")
    header.take("definition")
    header.take_all("synonyms")
    return header.roles


class _Header:
    """A header whose columns are given their roles one by one."""

    def __init__(self, cells: list[str]) -> None:
        self.cells = cells
        self.names = [plain_name(cell) for cell in cells]
        self.roles = [SKIP] * len(cells)
        self.is_ambiguous = False

    def take(self, role: str, *patterns: str) -> str:
        """Give `role` to a free column that fits the earliest pattern, by default a usual name. Returns its name."""
        for pattern in patterns or _NAMES[role]:
            for column, name in enumerate(self.names):
                if self.roles[column] == SKIP and re.fullmatch(pattern, name):
                    self.roles[column] = role
                    self.is_ambiguous |= self.cells.count(self.cells[column]) > 1 and role not in REPEATABLE
                    return name
        return ""

    def take_all(self, role: str, *patterns: str) -> bool:
        while self.take(role, *(patterns or (*_NAMES[role], _NUMBERED[role]))):
            pass
        return role in self.roles

    @property
    def is_graphrag(self) -> bool:
        return "humanreadableid" in self.names


def _triples(header: _Header) -> bool:
    if header.take("relation"):
        # A child and a parent that a column relates are not always is-a.
        header.take("head", *_NAMES["head"], *_NAMES["child"], *_NAMES["id"])
        header.take("tail", *_NAMES["tail"], *_NAMES["parent"], "value")
    else:
        header.take("head")
        header.take("tail")
        # GraphRAG describes each pair in a paragraph, which is no relation.
        if not header.is_graphrag and not header.take("relation", *_EDGE_TEXTS):
            return False
    for role in ("confidence", "predicates", "negated"):
        header.take(role)
    return "head" in header.roles


def _terms(header: _Header) -> bool:
    by_id, by_label = (f"{_PARENT_OF}{word}|{word}parent" for word in (_ID_WORD, _LABEL_WORD))
    parent = header.take("parent", by_id, *_NAMES["parent"], by_label, f"{_PARENT_OF}(?:e?s)?")
    has_parent = header.take_all("parent", _NUMBERED["parent"], *([parent] if parent else []))
    has_tree = not has_parent and bool(header.take("tree"))
    has_paths = not (has_parent or has_tree) and bool(header.take("path") or header.take_all("path", _NUMBERED["path"]))

    if re.fullmatch(by_id, parent):  # `parent code` refers to `code`, and `parent id` perhaps to `topic id`
        header.take("id", parent.replace("parent", ""), *_NAMES["id"], f"(?!{_PARENT_OF}).*{_ID_WORD}")
    elif not header.is_graphrag:  # whose relationships refer to titles
        header.take("id")
    label = header.take("label")
    child = "" if has_paths or (label and "id" in header.roles) else header.take("child")
    if not label and not ("id" in header.roles and child) and (has_parent or has_tree or "id" in header.roles):
        own_kind = _KINDS[:3] if has_parent or has_tree else []
        header.take("label", f"(?!{_PARENT_OF}|nodelabels|.*\\d).*{_LABEL_WORD}", *own_kind)

    if not (has_parent or has_tree or has_paths):
        header.take("parent", *_KINDS)
    header.take_all("synonyms")
    for role in (*_TERM_TEXT[1:], *(("confidence", "negated") if "parent" in header.roles else ())):
        header.take(role)
    # Below a category and a subcategory, a further column may be a third level.
    has_more = label or any(name and role == SKIP for name, role in zip(header.names, header.roles, strict=True))
    return not (child == "subcategory" and has_more and not has_parent)
