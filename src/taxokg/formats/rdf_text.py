"""The labels, synonyms and definitions among RDF statements, by language."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from functools import cache
from pathlib import Path

from pyoxigraph import Literal

from taxokg.errors import InputError
from taxokg.formats.text import tidied_text
from taxokg.formats.vocabulary import label_of
from taxokg.kb.vocabulary import Details, distinct, local_name

log = logging.getLogger("taxokg")

# Properties count by the end of their IRI, so that SKOS, RDFS, Dublin Core, schema.org and a publisher's own
# prefLabel are all found. The best come first.
_LABELS = ["prefLabel", "label", "title", "name"]
_SYNONYMS = ["altLabel", "hasExactSynonym", "alternateName", "IAO_0000118", "hiddenLabel"]
_SYNONYMS += ["hasRelatedSynonym", "hasNarrowSynonym", "hasBroadSynonym"]
_DEFINITIONS = ["definition", "IAO_0000115", "description", "scopeNote", "comment"]
_TEXTS = _LABELS + _SYNONYMS + _DEFINITIONS
_DEPRECATED = "deprecated"

Said = tuple[str, Literal]  # a property's name, and its value


@cache
def property_name(iri: str) -> str:
    """The name under which a property is text or marks obsolete terms, or ""."""
    return name if (name := local_name(iri)) in (*_TEXTS, _DEPRECATED) else ""


def chosen_language(said: Iterable[Said], wanted: str | None, path: Path) -> str:
    """English unless less than a tenth of the tagged text is, else the most used. "" if little text has any tag."""
    counts = Counter(value.language or "" for name, value in said if name != _DEPRECATED)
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


def described(name: str, said: list[Said], language: str) -> tuple[str, Details, int]:
    """A name's label and details, and how many of the literals they use."""
    texts = [
        (_distance(value.language, language), _TEXTS.index(kind), text, kind)
        for kind, value in said
        if kind != _DEPRECATED and (text := tidied_text(value.value))
    ]
    labels, synonyms, definitions = (
        [(distance < _FOREIGN, text) for distance, _, text, kind in sorted(texts, key=_best) if kind in kinds]
        for kinds in (_LABELS, _SYNONYMS, _DEFINITIONS)
    )
    own_labels, own_synonyms, own_definitions = (
        [text for is_own, text in kind if is_own] for kind in (labels, synonyms, definitions)
    )
    # With no label in the language, words in the IRI serve better than another language, and that better than a code.
    derived = label_of(name)
    foreign = [text for _, text in labels[:1] if not own_labels and re.search(r"\d", derived)]
    label, *further = [*own_labels, *foreign] or [derived]
    flags = [value.value.lower() in ("true", "1") for kind, value in said if kind == _DEPRECATED]
    others = distinct(text for text in further + own_synonyms if text != label)
    used = len(own_labels + foreign + own_synonyms + own_definitions[:1]) + len(flags)
    return label, Details(others, next(iter(own_definitions), ""), any(flags)), used


_FOREIGN = 3


def _distance(tag: str | None, language: str) -> int:
    if (tag or "") == language:
        return 0
    if not tag:
        return 2
    return 1 if _main(tag) == _main(language or "en") else _FOREIGN


def _best(text: tuple[int, int, str, str]) -> tuple[int, int]:
    return text[:2]


def _main(tag: str) -> str:
    return tag.lower().partition("-")[0]
