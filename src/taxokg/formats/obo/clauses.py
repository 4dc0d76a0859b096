"""What the clauses of a frame mean: edges, and a term's text."""

from collections.abc import Iterable

from taxokg.formats.obo.syntax import Clause, quotation, unescaped
from taxokg.formats.text import tidied_text
from taxokg.kb.graph import IS_A_ID
from taxokg.kb.vocabulary import SCOPES, Details

Target = tuple[str, str]  # the relation and the tail of an edge that a frame states

# How many ids each clause of an edge takes.
EDGE_TAGS = {"is_a": (1,), "relationship": (2,), "intersection_of": (1, 2)}
SYNONYM_TAGS = ("synonym", "exact_synonym", "related_synonym", "broad_synonym", "narrow_synonym")
SINGLE_TAGS = ("name", "def", "namespace", "comment")  # where two sources differ, the first counts
TEXT_TAGS = ("name", "def", "is_obsolete", "replaced_by", *SYNONYM_TAGS)


def target(clause: Clause, further_is_a: set[str]) -> Target | None:
    """The edge that a clause names, whether or not it `holds`."""
    if clause.tag not in EDGE_TAGS or len(words := clause.words) not in EDGE_TAGS[clause.tag]:
        return None
    is_a = len(words) == 1 or words[0].casefold() in further_is_a
    return IS_A_ID if is_a else words[0], words[-1]


def holds(clause: Clause) -> bool:
    """Whether an edge is true of the whole term, and not denied, merely allowed, or true in some context only."""
    qualifiers = clause.qualifiers
    if "gci_relation" in qualifiers or "gci_filler" in qualifiers:
        return False
    if counts := {key: value for key, value in qualifiers.items() if key.lower().endswith("cardinality")}:
        return any(value != "0" for key, value in counts.items() if key != "maxCardinality")
    return qualifiers.get("all_only") != "true" or qualifiers.get("all_some") == "true"


def text_of(clause: Clause) -> str:
    """The text of a name, definition or synonym."""
    return tidied_text(unescaped(clause.value) if clause.tag == "name" else quotation(clause.value)[0])


def scope_of(clause: Clause) -> str:
    """A synonym that gives no scope is related, says the specification."""
    if clause.tag != "synonym":
        return clause.tag.removesuffix("_synonym") if clause.tag in SYNONYM_TAGS else ""
    word, *_ = [*quotation(clause.value)[1].lower().replace("[", " [").split(), ""]
    return word if word and word in SCOPES else "related"


def described(name: str, clauses: Iterable[Clause]) -> tuple[str, Details]:
    """A term's label and details. Its further names are synonyms."""
    names, synonyms, definitions, replacements, obsolete = [], [], [], [], False
    for clause in clauses:
        if clause.tag == "name":
            names.append(text_of(clause))
        elif clause.tag in SYNONYM_TAGS:
            synonyms.append((text_of(clause), scope_of(clause)))
        elif clause.tag == "def":
            definitions.append(text_of(clause))
        elif clause.tag == "replaced_by":
            replacements += clause.words[:1]
        elif clause.tag == "is_obsolete":
            obsolete |= clause.value.lower() == "true"
    label, *further = [*filter(None, names)] or [name]
    details = Details(
        definition=next(iter(definitions), ""),
        obsolete=obsolete,
        replaced_by=replacements[0] if obsolete and replacements else "",
    )
    scoped = [*((text, "") for text in further), *synonyms]
    return label, details.with_synonyms(pair for pair in scoped if pair[0] not in ("", label))
