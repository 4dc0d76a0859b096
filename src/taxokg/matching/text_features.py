"""What the text of two terms says about their being one thing."""

from math import log1p
from typing import NamedTuple

import numpy as np
from rapidfuzz import fuzz, process
from rapidfuzz.distance import JaroWinkler

from taxokg.arrays import Floats, Ints
from taxokg.matching import names
from taxokg.matching.names import Name
from taxokg.matching.search import ranks_within
from taxokg.matching.terms import PhraseVectors, Profile, Substitutions, Terms, Words
from taxokg.text.encoder import unit

Features = dict[str, np.ndarray]  # a value for each pair, by the feature's name

_WORDS_COMPARED = 3  # by meaning, of those in which two names differ
_PAIRS_AT_ONCE = 20_000


class Spelling(NamedTuple):
    """Of the two most alike names of a pair."""

    same_text: bool
    same_key: bool
    same_words: bool
    same_core: bool
    acronym: bool
    contraction: bool
    same_first_word: bool
    same_last_word: bool
    left_inside: bool
    right_inside: bool
    left_lists: bool  # its further words come with "and", as in "Gloves & Mitts"
    right_lists: bool
    left_share: float  # of its words, by rarity, that the other has
    right_share: float
    left_extra: float
    right_extra: float
    rarest_extra: float
    rarest_shared: float
    shorter_words: float
    shorter_letters: float
    letters_alike: float
    extras_alike: float
    extras_start_alike: float
    clashing_numbers: bool
    one_numbered: bool
    same_numbers: bool
    capitals: bool  # the shorter name is written as an abbreviation
    opposites: bool
    one_negated: bool
    homonyms: float


class Learned(NamedTuple):
    """Of the words in which two names differ, by the knowledge base's own synonyms and hierarchy."""

    seen_in_synonyms: float
    seen_in_relatives: float
    least_changeable: float
    mean_changeable: float
    most_telling: float
    explained: float


class WholeText(NamedTuple):
    same_label: bool
    same_name: bool
    related_synonym: bool
    shared_related_synonym: bool
    broad_or_narrow: bool
    left_in_names: float
    right_in_names: float
    left_in_definition: float
    right_in_definition: float
    genus: bool
    both_defined: bool
    definitions_overlap: float


def text_features(
    left: Terms, right: Terms, pairs: Ints, phrases: PhraseVectors, corpus: Terms
) -> tuple[Features, Ints]:
    """The features, and for each pair the positions in `left.names` and `right.names` of its most alike names.

    `corpus` tells which words are rare, and which ones synonyms differ in.
    """
    closest, meaning, label_meaning = _closest_names(left, right, pairs, phrases)
    columns = (*Spelling._fields, *Learned._fields, *WholeText._fields, *_WORD_MEANINGS)
    table = np.empty((len(columns), len(pairs)), np.float32)
    for start in range(0, len(pairs), _PAIRS_AT_ONCE):
        part = slice(start, start + _PAIRS_AT_ONCE)
        table[:, part] = _rows(left, right, pairs[part], closest[part], phrases, corpus).T
    features = dict(zip(columns, table, strict=True))
    features["names_meaning"], features["labels_meaning"] = meaning, label_meaning
    features["definitions_meaning"] = _definitions_meaning(left, right, pairs, features["both_defined"] > 0, phrases)
    if left.of_relations:
        inverses = [names.read_as_inverses(left.labels[one], right.labels[other]) for one, other in pairs.tolist()]
        features["inverse_wording"] = np.array(inverses, np.float32)
        shared = [names.share_a_content_word(left.labels[one], right.labels[other]) for one, other in pairs.tolist()]
        features["word_in_common"] = np.array(shared, np.float32)
    features["left_names"] = np.log(left.name_counts[pairs[:, 0]], dtype=np.float32)
    features["right_names"] = np.log(right.name_counts[pairs[:, 1]], dtype=np.float32)
    return features, closest


def rival_features(features: Features, pairs: Ints, is_one_side: bool, with_right: bool) -> Features:
    """How far each pair is ahead of the best other pair of its left term, and of its right term."""
    spelling = (features["letters_alike"] + (features["left_share"] + features["right_share"]) / 2) / 2
    scores = {"meaning": features["names_meaning"], "spelling": spelling, "name": features["same_name"]}
    scores |= {"inside": np.maximum(features["left_inside"], features["acronym"])}
    scores |= {"definitions_meaning": features["definitions_meaning"]}
    # Within one knowledge base a term has rivals in both columns.
    owners = np.concatenate([pairs[:, 0], pairs[:, 1] if is_one_side else -1 - pairs[:, 1]])
    rivals = {}
    for name, score in scores.items():
        left, right = np.split(_best_other(owners, np.tile(score, 2)), 2)
        rivals[f"left_rival_{name}"], rivals[f"right_rival_{name}"] = score - left, (score - right) * with_right
    return rivals


def _best_other(owners: Ints, scores: Floats) -> Floats:
    groups = np.unique(owners, return_inverse=True)[1]
    ranks, best_two = ranks_within(groups, scores), np.zeros((2, len(groups)), np.float32)
    best_two[ranks[ranks < 2], groups[ranks < 2]] = scores[ranks < 2]
    return best_two[(ranks == 0).astype(int), groups]


def _closest_names(left: Terms, right: Terms, pairs: Ints, phrases: PhraseVectors) -> tuple[Ints, Floats, Floats]:
    """For each pair its most alike two names and their cosine, and the cosine of its labels."""
    widths = right.name_counts[pairs[:, 1]]
    sizes = left.name_counts[pairs[:, 0]] * widths
    owners, starts = np.repeat(np.arange(len(pairs)), sizes), np.cumsum(sizes) - sizes
    offsets = np.column_stack(np.divmod(np.arange(len(owners)) - starts[owners], widths[owners]))
    places = np.column_stack([left.first_names[pairs[owners, 0]], right.first_names[pairs[owners, 1]]]) + offsets
    firsts, seconds = [left.names[n] for n in places[:, 0].tolist()], [right.names[n] for n in places[:, 1].tolist()]
    cosines = phrases.cosines(*np.split(phrases.rows([name.text for name in firsts + seconds]), 2))
    letters = process.cpdist([name.key for name in firsts], [name.key for name in seconds], scorer=fuzz.ratio) / 100
    # Equal names come first, and an acronym counts as much as a fairly close name.
    acronyms = [
        one.core in other.initials or other.core in one.initials for one, other in zip(firsts, seconds, strict=True)
    ]
    likeness = np.maximum(cosines + letters / 2 + (letters == 1), np.array(acronyms, bool) * 1.1)
    best = np.flatnonzero(ranks_within(owners, likeness) == 0)
    return places[best], cosines[best], cosines[starts]


def _rows(left: Terms, right: Terms, pairs: Ints, closest: Ints, phrases: PhraseVectors, corpus: Terms) -> Floats:
    rows, extras, rarity = [], [], _Rarities(corpus)
    for (left_term, right_term), (left_name, right_name) in zip(pairs.tolist(), closest.tolist(), strict=True):
        first, second = left.names[left_name], right.names[right_name]
        only_first, only_second = names.differing_words(first, second)
        extras.append((only_first, only_second))
        rows.append(
            _spelling(first, second, only_first, only_second, rarity, right.key_counts[second.key] - (left is right))
            + _learned(frozenset(only_first), frozenset(only_second), corpus.substitutions)
            + _whole_text(first, second, left.profile(left_term), right.profile(right_term), rarity)
        )
    return np.hstack([np.array(rows, np.float32), _word_meanings(extras, phrases)])


class _Rarities(dict[str, float]):
    def __init__(self, terms: Terms) -> None:
        self._terms = terms

    def __missing__(self, word: str) -> float:
        self[word] = self._terms.rarity(word)
        return self[word]

    def share(self, words: Words, among: Words) -> float:
        """The share of `words`, by rarity, that are `among` the others."""
        shared = words & among
        return sum(map(self.__getitem__, shared)) / sum(map(self.__getitem__, words)) if shared else 0


def _spelling(
    first: Name, second: Name, only_first: list[str], only_second: list[str], rarity: _Rarities, homonyms: int
) -> Spelling:
    short, long = (first, second) if len(first.key) <= len(second.key) else (second, first)
    same_key, extras = first.key == second.key, ("".join(only_first), "".join(only_second))
    acronym = names.is_acronym(short, long)
    return Spelling(
        same_text=first.text.casefold() == second.text.casefold(),
        same_key=same_key,
        same_words=first.word_set == second.word_set or same_key,
        same_core=first.core == second.core,
        acronym=acronym,
        contraction=names.is_contraction(short, long),
        same_first_word=first.words[0] == second.words[0],
        same_last_word=first.words[-1] == second.words[-1],
        left_inside=not only_first,
        right_inside=not only_second,
        left_lists=bool(only_first) and first.conjunctions > second.conjunctions,
        right_lists=bool(only_second) and second.conjunctions > first.conjunctions,
        left_share=1 if same_key else rarity.share(first.word_set, second.word_set),
        right_share=1 if same_key else rarity.share(second.word_set, first.word_set),
        left_extra=log1p(len(only_first)),
        right_extra=log1p(len(only_second)),
        rarest_extra=max(map(rarity.__getitem__, only_first + only_second), default=0),
        rarest_shared=max(map(rarity.__getitem__, first.word_set & second.word_set), default=0),
        shorter_words=log1p(len(short.words)),
        shorter_letters=log1p(len(short.key)),
        letters_alike=fuzz.ratio(first.key, second.key) / 100,
        extras_alike=fuzz.ratio(*extras) / 100,
        extras_start_alike=JaroWinkler.similarity(*extras),
        clashing_numbers=not acronym and names.numbers_clash(first, second),
        one_numbered=first.numbers != second.numbers and not same_key,
        same_numbers=bool(first.numbers) and first.numbers == second.numbers and not same_key,
        capitals=short.text.isupper() and not long.text.isupper(),
        opposites=names.opposite_words(only_first, only_second) is not None,
        one_negated=names.is_negated(first) != names.is_negated(second) and not (same_key or acronym),
        homonyms=log1p(max(homonyms - 1, 0)),
    )


def _learned(only_first: Words, only_second: Words, counts: Substitutions) -> Learned:
    words = only_first | only_second
    if not words:
        return Learned(0, 0, 1, 1, 0, 1)
    changed, kept, replacements = counts.changed, counts.kept, counts.replacements
    changeable = [(changed.get(word, 0) + 0.5) / (changed.get(word, 0) + kept.get(word, 0) + 2) for word in words]
    explained = sum(
        "" in replacements[word] or not replacements[word].isdisjoint(only_second if word in only_first else only_first)
        for word in words
        if word in replacements
    )
    difference = frozenset((only_first, only_second))
    return Learned(
        seen_in_synonyms=log1p(counts.same.get(difference, 0)),
        seen_in_relatives=log1p(counts.apart.get(difference, 0)),
        least_changeable=min(changeable),
        mean_changeable=sum(changeable) / len(words),
        most_telling=max(log1p(counts.telling.get(word, 0)) - log1p(changed.get(word, 0)) for word in words),
        explained=explained / len(words),
    )


def _whole_text(first: Name, second: Name, left: Profile, right: Profile, rarity: _Rarities) -> WholeText:
    both_defined = bool(left.definition and right.definition)
    definitions = left.definition_words, right.definition_words
    same_name = not left.keys.isdisjoint(right.keys)
    return WholeText(
        same_label=left.label.key == right.label.key,
        same_name=same_name,
        related_synonym=not (left.keys.isdisjoint(right.related_keys) and right.keys.isdisjoint(left.related_keys)),
        shared_related_synonym=not left.related_keys.isdisjoint(right.related_keys),
        broad_or_narrow=left.label.key in right.broad_or_narrow_keys or right.label.key in left.broad_or_narrow_keys,
        left_in_names=rarity.share(first.word_set, right.words),
        right_in_names=rarity.share(second.word_set, left.words),
        left_in_definition=rarity.share(first.word_set - second.word_set, right.definition_words),
        right_in_definition=rarity.share(second.word_set - first.word_set, left.definition_words),
        genus=not same_name and (right.label.word_set <= left.genus or left.label.word_set <= right.genus),
        both_defined=both_defined,
        definitions_overlap=min(rarity.share(*definitions), rarity.share(*definitions[::-1])) if both_defined else 0,
    )


_WORD_MEANINGS = ("extras_meaning", "left_extras_meaning", "right_extras_meaning")


def _word_meanings(extras: list[tuple[list[str], list[str]]], phrases: PhraseVectors) -> Floats:
    """The cosine of the words that differ, taken together, and for each side how well its worst word is answered."""
    padding = [""] * _WORDS_COMPARED
    words = [
        word for pair in extras for own in pair for word in ((own if all(pair) else []) + padding)[:_WORDS_COMPARED]
    ]
    rows = phrases.rows(words).reshape(-1, 2, _WORDS_COMPARED)
    first, second = phrases.table[rows[:, 0]], phrases.table[rows[:, 1]]
    cosines = phrases.rescaled(first @ second.transpose(0, 2, 1))
    together = phrases.rescaled((unit(first.sum(1)) * unit(second.sum(1))).sum(1))
    worst = [np.where(rows[:, side] > 0, cosines.max(2 - side), 1).min(1) * (rows[:, 0, 0] > 0) for side in (0, 1)]
    return np.column_stack([together, *worst])


def _definitions_meaning(left: Terms, right: Terms, pairs: Ints, defined: np.ndarray, phrases: PhraseVectors) -> Floats:
    texts = [
        side.profile(term).definition
        for side, terms in zip((left, right), pairs[defined].T, strict=True)
        for term in terms.tolist()
    ]
    cosines = np.zeros(len(pairs), np.float32)
    cosines[defined] = phrases.cosines(*np.split(phrases.rows(texts), 2))
    return cosines
