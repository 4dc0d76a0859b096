"""Finding terms by their words, and telling terms with one label apart."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import chain, islice

import polars as pl

from taxokg.formats.text import tidied_name
from taxokg.kb.edited import EditedKB
from taxokg.kb.graph import KnowledgeBase
from taxokg.kb.taxonomy import reach
from taxokg.kb.vocabulary import PATH_SEPARATOR, Vocabulary

_MOST_PATHS_READ = 5000  # of the terms that have only some of the words
_STEP = " › "


def search(edited: EditedKB, text: str, top: int) -> list[str]:
    """Ids: the one given; those with all the words in a name; with the rest in their ancestors; with it in their id."""
    text, table = tidied_name(text), _current_texts(edited)
    wanted, name = text.lower(), pl.col("text")
    words = [word for word in wanted.split() if word not in (PATH_SEPARATOR.strip(), _STEP.strip())] or [wanted]
    found = table.with_columns(words=pl.sum_horizontal(name.str.contains(word, literal=True) for word in words))
    starts_a_word = (" " + name).str.contains(f" {wanted}", literal=True)
    closest_first = -pl.col("words").cast(int), ~starts_a_word, name.str.len_chars(), name, "id"
    found = found.filter(pl.col("words") > 0).sort(closest_first)
    is_whole = pl.col("words") == len(words)
    ranked = chain(
        table.filter(pl.col("id") == text)["id"],
        found.filter(is_whole)["id"],
        _with_words_above(edited, found.filter(~is_whole).head(_MOST_PATHS_READ), words),
        _with_id_part(table, wanted),
    )
    return list(islice(_once(ranked), top))


def _with_words_above(edited: EditedKB, partial: pl.DataFrame, words: list[str]) -> Iterator[str]:
    for entity, text in partial.select("id", "text").iter_rows():
        above = " ".join(edited.term(each).label for each in reach([entity], edited.parents)).lower()
        if all(word in text or word in above for word in words):
            yield entity


def _with_id_part(table: pl.DataFrame, wanted: str) -> Iterator[str]:
    ids = table.filter(pl.col("id").str.to_lowercase().str.contains(wanted, literal=True))
    yield from ids.sort(pl.col("id").str.len_chars(), "id")["id"]


def _once(names: Iterable[str]) -> Iterator[str]:
    seen = set()
    for name in names:
        if name not in seen:
            seen.add(name)
            yield name


def _current_texts(edited: EditedKB) -> pl.DataFrame:
    names = edited.entities
    known = _source_texts(edited.source).filter(~pl.col("id").is_in([*names.texts, *names.gone]))
    left_out = {*names.new(), *names.gone} - {*edited.new_entities()}
    return pl.concat([known, _texts(names.overrides()).filter(~pl.col("id").is_in(list(left_out)))])


def _texts(names: Vocabulary) -> pl.DataFrame:
    """Every label and synonym in lower case, with its entity's id."""
    labels = [(entity, label, True) for entity, label in zip(names.ids, names.labels, strict=True)]
    synonyms = [(entity, text, False) for entity, details in names.details.items() for text in details.synonyms]
    schema = {"id": pl.String, "text": pl.String, "is_label": pl.Boolean}
    table = pl.DataFrame([*labels, *synonyms], schema=schema, orient="row")
    return table.with_columns(pl.col("text").str.to_lowercase())


@lru_cache(maxsize=1)
def _source_texts(source: KnowledgeBase) -> pl.DataFrame:
    return _texts(source.entities)


@lru_cache(maxsize=1)
def qualifiers(edited: EditedKB) -> dict[str, str]:
    """For each term whose label another has too: the fewest of its nearest ancestors that set it apart, or its id."""
    repeated = _current_texts(edited).filter("is_label").filter(pl.col("text").is_duplicated())
    groups = defaultdict(list)
    for entity, label in repeated.select("id", "text").iter_rows():
        groups[label].append(entity)
    return {entity: text for group in groups.values() for entity, text in _told_apart(edited, group).items()}


def _told_apart(edited: EditedKB, group: list[str]) -> dict[str, str]:
    above = {entity: [term.label for term in edited.path(entity)[:-1]] for entity in group}
    found: dict[str, str] = {}
    for depth in range(1, 1 + max(map(len, above.values()))):
        ends = {entity: _STEP.join(path[-depth:]) for entity, path in above.items()}
        uses = Counter(ends.values())
        found = {entity: end for entity, end in ends.items() if end and uses[end] == 1} | found
    return {entity: found.get(entity, entity) for entity in group}
