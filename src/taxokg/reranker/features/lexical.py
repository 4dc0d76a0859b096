"""Lexical features: the label or the definition of one of the two terms names the other."""

from collections.abc import Mapping

import numpy as np
import polars as pl

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.walks import NONE
from taxokg.reranker.batch import SHORTLIST, QueryBatch
from taxokg.reranker.family import Explanation, Family
from taxokg.reranker.index import GraphIndex
from taxokg.reranker.words import LETTERS, Words, codes_of, label_of, text_of
from taxokg.text.tokens import tokenize

# What one term's text says of the other's label. The genus is the noun phrase that a definition opens with.
_MEASURES = (
    "ends in it",
    "starts with it",
    "has its head word",
    "share in the label",
    "share in the text",
    "is one word longer",
    "mentions it",
    "has it as genus",
    "has its head word as genus",
    "first letters",
    "last letters",
    "words named",
    "lists it",
)
_ENDS, _STARTS, _HEAD, _IN_LABEL, _IN_TEXT, _LONGER, _MENTION, _GENUS, _GENUS_HEAD = range(9)
_FIRST, _LAST, _NAMED, _LISTED = range(9, 13)
_SIDE = len(_MEASURES)
_SCALE = 2
_RELATION_REACH = 4  # words before a mention


@in_place
def _find(phrase: Ints, text: Ints, start: int) -> int:
    """Where `phrase` first stands in `text` from `start` on, or NONE."""
    for place in range(start, len(text) - len(phrase) + 1):
        if _stands_at(phrase, text, place):
            return place
    return NONE


@in_place
def _stands_at(phrase: Ints, text: Ints, place: int) -> bool:
    if place < 0 or place + len(phrase) > len(text):
        return False
    same = 0
    while same < len(phrase) and text[place + same] == phrase[same]:
        same += 1
    return same == len(phrase)


@in_place
def _phrase_end(words: Words, entity: int, start: int, stop: int) -> int:
    """Where the noun phrase ends that starts at the entity's word number `start`."""
    end = start + 1
    while end < stop and not words.is_qualifier[words.starts[entity] + end]:
        end += 1
    return end


@in_place
def _share(words: Words, phrase: Ints, text: Ints) -> float:
    """How much of `phrase` stands anywhere in `text`. Rare words weigh more."""
    found, total = 0.0, 0.0
    for place, code in enumerate(phrase):
        total += words.rarities[code]
        found += words.rarities[code] * (_find(phrase[place : place + 1], text, 0) != NONE)
    return found / total


@in_place
def _common_start(own: Ints, other: Ints) -> float:
    same, length = 0, 4
    while same < LETTERS and own[same] and own[same] == other[same]:
        same += 1
    while length < LETTERS and other[length]:
        length += 1
    return same / length


@in_place
def _compare(words: Words, one: int, other: int, out: Floats) -> tuple[int, int]:
    """Fill in _MEASURES. Returns where the text of `one` mentions `other`, as a start and a stop, or NONE twice."""
    text, label, name = text_of(words, one), label_of(words, one), label_of(words, other)
    head_end, name_end = _phrase_end(words, one, 0, len(label)), _phrase_end(words, other, 0, len(name))
    out[_ENDS] = _stands_at(name, label, len(label) - len(name)) or _stands_at(name, label, head_end - len(name))
    out[_STARTS] = _stands_at(name, label, 0)
    out[_HEAD] = label[head_end - 1] == name[name_end - 1]
    out[_IN_LABEL], out[_IN_TEXT] = _share(words, name, label), _share(words, name, text)
    out[_LONGER] = out[_IN_LABEL] > 0.999 and len(label) == len(name) + 1
    out[_FIRST] = _common_start(words.first_letters[one], words.first_letters[other])
    out[_LAST] = _common_start(words.last_letters[one], words.last_letters[other])

    # Many definitions open by repeating the label.
    repeated = _find(label, text[: 2 * len(label) + 1], len(label))
    start = len(label) if repeated == NONE else repeated + len(label)
    genus_end = _phrase_end(words, one, start, len(text))
    phrase = name[:name_end] if name_end > 1 else name
    mention = _find(phrase, text, start)
    if mention != NONE:
        out[_MENTION], out[_GENUS] = 4 / (4 + mention - start), mention < genus_end
    out[_GENUS_HEAD] = _find(name[name_end - 1 : name_end], text[:genus_end], start) != NONE
    if out[_IN_TEXT] > 0.999:
        out[_NAMED] = min(len(name), 6) / 4
    # A list leaves out the words that go without saying: a fleshy fruit "includes berry", not "berry fruit".
    listed = _share(words, name, text[words.list_starts[one] :])
    out[_LISTED] = listed > 0.4 and listed + out[_IN_LABEL] > 0.999 > out[_IN_LABEL]
    return mention, NONE if mention == NONE else mention + len(phrase)


@kernel
def _compare_all(words: Words, relation_words: Ints, anchors: Ints, candidates: Ints, out: Floats) -> None:
    starts, stops = np.empty(candidates.shape[1], np.int64), np.empty(candidates.shape[1], np.int64)
    for row, anchor in enumerate(anchors):
        starts[:], stops[:], text = NONE, NONE, text_of(words, anchor)
        for place, candidate in enumerate(candidates[row]):
            if candidate != NONE:
                starts[place], stops[place] = _compare(words, anchor, candidate, out[row, place, :_SIDE])
                _compare(words, candidate, anchor, out[row, place, _SIDE:])
        for place in range(len(starts)):
            start, stop = starts[place], stops[place]
            if start == NONE:
                continue
            # "Part of a root nodule" does not speak of a root.
            covers = (starts[:SHORTLIST] <= start) & (stops[:SHORTLIST] >= stop)
            is_whole = not (covers & (stops[:SHORTLIST] - starts[:SHORTLIST] > stop - start)).any()
            is_after = _find(relation_words[row : row + 1], text[:start], max(start - _RELATION_REACH, 0)) != NONE
            out[row, place, -3], out[row, place, -2], out[row, place, -1] = is_whole, is_after, is_whole and is_after


def _relation_words(index: GraphIndex) -> Ints:
    """The longest word of each relation's label, as "part" is of "part of"."""
    words = tokenize(index.kb.relations.labels)
    return codes_of(words.list.get(words.list.eval(pl.element().str.len_chars()).list.arg_max()))


def compute(batch: QueryBatch, candidates: Ints) -> Floats:
    values = np.zeros((*candidates.shape, len(_COLUMNS)), np.float32)
    if batch.index.text.encoder:  # else the names are ids
        known: Ints = np.append(batch.index.cached(_relation_words), NONE)
        relation_words = known[np.minimum(batch.relations // 2, len(known) - 1)]
        _compare_all(batch.index.words, relation_words, batch.anchors, candidates, values)
    return _SCALE * values


def explain(batch: QueryBatch, row: int, candidate: int, values: Mapping[str, float]) -> Explanation | None:
    anchor, answer = batch.label(batch.anchors[row]), batch.label(candidate)
    for measure, least, sentence in _SENTENCES:
        for side, one, other in (("anchor", anchor, answer), ("candidate", answer, anchor)):
            if values[f"{side} {measure}"] >= _SCALE * least:
                return Explanation(sentence.format(one, other))
    return None


_SENTENCES = (
    ("ends in it", 1, "{} names a kind of {}."),
    ("has it as genus", 1, "The text of {} opens with {}."),
    ("lists it", 1, "The text of {} lists {} as an example."),
    ("share in the label", 0.999, "{} has all the words of {}."),
    ("mentions it", 0.01, "The text of {} mentions {}."),
    ("has its head word", 1, "{} and {} have the same head word."),
    ("last letters", 1, "{} ends like {}."),
    ("share in the label", 0.5, "{} shares words with {}."),
)


def retrieve(batch: QueryBatch, table: Floats) -> None:
    table += 0.3 * np.square(batch.coverage)


_COLUMNS = [f"{side} {measure}" for side in ("anchor", "candidate") for measure in _MEASURES]
_COLUMNS += ["mentioned whole", "mentioned after the relation", "mentioned whole after the relation"]
FAMILY = Family("lexical", _COLUMNS, compute, explain, retrieve)
