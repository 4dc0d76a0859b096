"""The labels, synonyms and definitions among RDF statements, by language."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from pyoxigraph import Literal, NamedNode, Triple

from taxokg.errors import InputError
from taxokg.formats.iris import label_of
from taxokg.formats.text import tidied_text
from taxokg.kb.spellings import W3C
from taxokg.kb.vocabulary import Details, local_name

log = logging.getLogger("taxokg")

# Properties count by the end of their IRI, so that SKOS, RDFS, Dublin Core, schema.org and a publisher's own
# prefLabel are all found. The best come first.
LABELS = ["prefLabel", "label", "title", "name"]
SYNONYMS = ["altLabel", "hasExactSynonym", "alternateName", "IAO_0000118", "hiddenLabel"]
SYNONYMS += ["hasRelatedSynonym", "hasNarrowSynonym", "hasBroadSynonym"]
SCOPES = {f"has{scope.title()}Synonym": scope for scope in ("exact", "related", "narrow", "broad")}
DEFINITIONS = ["definition", "IAO_0000115", "hasDefinition", "description", "scopeNote", "comment"]
DEPRECATED = "deprecated"
_TEXTS = LABELS + SYNONYMS + DEFINITIONS
_REPLACEMENTS = ("IAO_0100001", "isReplacedBy", "supersededBy")
# Where a text is given as a node, the first of these that the node has holds the text.
NODE_VALUES = (W3C["skosxl"] + "literalForm", W3C["rdf"] + "value", W3C["rdfs"] + "label")
_FOREIGN = 3


class Text(NamedTuple):
    """A label, synonym, definition or obsolete mark."""

    kind: str  # its property's name
    literal: Literal
    link: Triple  # the term's own statement
    holder: Triple  # the statement with the literal, which is another one if the text is given as a node

    @property
    def text(self) -> str:
        return tidied_text(self.literal.value)

    @property
    def scope(self) -> str:
        return SCOPES.get(self.kind, "")

    @property
    def is_literal(self) -> bool:
        return self.link is self.holder

    @property
    def is_true(self) -> bool:
        return self.literal.value.lower() in ("true", "1")

    def is_in(self, language: str) -> bool:
        return _distance(self.literal.language, language) < _FOREIGN


@cache
def property_name(iri: str) -> str:
    """The name under which a property is text or marks obsolete terms, or ""."""
    return name if (name := local_name(iri)) in (*_TEXTS, DEPRECATED) else ""


def replacements(triples: Iterable[Triple]) -> list[Triple]:
    """The statements that name the term to use in place of an obsolete one."""
    named = (triple for triple in triples if isinstance(triple.object, NamedNode | Literal))
    return [triple for triple in named if triple.predicate.value.endswith(_REPLACEMENTS)]


def chosen_language(texts: Iterable[Text], wanted: str | None, path: Path) -> str:
    """English unless less than a tenth of the tagged text is, else the most used. "" if little text has any tag."""
    counts = Counter(text.literal.language or "" for text in texts if text.kind != DEPRECATED)
    untagged = counts.pop("", 0)
    tags = [tag for tag, _ in counts.most_common()]
    fitting = [tag for tag in tags if _main(tag) == _main(wanted or "en")]
    if wanted and tags and not fitting:
        raise InputError(f"{path}: has no text in {wanted!r}. Give --language one of: {', '.join(tags)}.")
    if wanted:
        return wanted.lower() if wanted.lower() in tags or not fitting else fitting[0]
    if untagged > counts.total():
        return ""
    language = fitting[0] if 10 * sum(counts[tag] for tag in fitting) >= counts.total() > 0 else next(iter(tags), "")
    if others := sorted({*map(_main, tags)} - {_main(language)}):
        log.info("%s: took the text in %r. --language can choose: %s.", path, language, ", ".join(others))
    return language


def described(name: str, texts: list[Text], language: str) -> tuple[str, Details, int]:
    """A name's label and details, and how many of the literals they use."""
    flags = [text.is_true for text in texts if text.kind == DEPRECATED]
    ranked = [text for text in texts if text.kind != DEPRECATED and text.text]
    ranked.sort(key=lambda text: (_distance(text.literal.language, language), _TEXTS.index(text.kind)))
    labels, synonyms, definitions = (
        [text for text in ranked if text.kind in kinds and text.is_in(language)]
        for kinds in (LABELS, SYNONYMS, DEFINITIONS)
    )
    # With no label in the language, words in the IRI serve better than another language, and that better than a code.
    if not labels and re.search(r"\d", label_of(name)):
        labels = [text for text in ranked if text.kind in LABELS][:1]
    label = labels[0].text if labels else label_of(name)
    details = Details(definition=definitions[0].text if definitions else "", obsolete=any(flags))
    scoped = [(text.text, text.scope) for text in labels + synonyms if text.text != label]
    return label, details.with_synonyms(scoped), len(labels + synonyms + definitions[:1]) + len(flags)


def _distance(tag: str | None, language: str) -> int:
    if (tag or "") == language:
        return 0
    if not tag:
        return 2
    return 1 if _main(tag) == _main(language or "en") else _FOREIGN


def _main(tag: str) -> str:
    return tag.lower().partition("-")[0]
