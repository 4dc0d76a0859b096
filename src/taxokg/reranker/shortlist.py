"""The kernel that retrieves each question's shortlist and measures all its signals."""

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Bools, Floats, Ints
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.selection import keep_best
from taxokg.reranker import profiles, rules, votes
from taxokg.reranker import tally as t
from taxokg.reranker.links import DOWN, UP, Links, degree_of, group_of, size_of
from taxokg.reranker.question import Question, Room
from taxokg.reranker.rules import Rules
from taxokg.reranker.tally import NONE, Tally, clear, slot_of
from taxokg.reranker.wording import WORD_CODES, WORDINGS, Words, compare_words, last_word, text_of

LEAST_SUPPORT = 0.02
_COUNTS = ("degree", "as the answer", "as the given", "its parents", "its children", "is the given")

# The name and family of every number that describes a candidate. The first is its support.
FEATURES = [
    ("support", "support"),
    *t.SIGNALS,
    *((f"alike by {way}", "wording" if way == "name" else "likeness") for way in t.LIKENESSES),
    *((f"like the {probe} by {way}", "profiles") for probe in profiles.PROBES for way in t.LIKENESSES[: t.DENSE]),
    *((f"{side} {wording}", "wording") for side in ("given", "candidate") for wording in WORDINGS),
    *((count, "counts") for count in _COUNTS),
]
_ALIKE = 1 + t.COUNT
_PROFILES = _ALIKE + t.WAYS
_WORDING = _PROFILES + profiles.PROBE_COUNT * t.DENSE
_COUNTED = _WORDING + 2 * len(WORDINGS)
_WORDING_COUNT = len(WORDINGS)
TIMES_ANSWERED = _COUNTED + 1
SHARED_NEIGHBOURS = _ALIKE + t.NEIGHBOURS
SHARED_WORDS = [_WORDING + side + WORDINGS.index("shared words") for side in (0, len(WORDINGS))]
# Retrieval, and the prior after it, lean towards names like the given one and like its answers, this strongly.
OWN_LEANING, ANSWER_LEANING = 3.0, 2.0
OWN_COSINE, ANSWER_COSINE = _ALIKE + t.NAME, _PROFILES + profiles.LIKE_ANSWERS * t.DENSE + t.NAME

# How much each finder counts towards support. Votes are shares, so they count as they are.
SUPPORT = np.ones(t.FINDERS, np.float32)
SUPPORT[t.ROLE_VOTE : t.ROLE_VOTE + t.WAYS] = SUPPORT[t.USUAL] = 0.5
SUPPORT[t.ANY_LINK] = 0.05


class Tables(NamedTuple):
    """What the kernel reads of a knowledge base."""

    links: Links
    words: Words
    vectors: Floats  # for each entity, a unit vector for each dense way of being alike, side by side
    spans: Ints  # where each of those starts, and where the last ends
    lengths: Floats  # of each entity's vectors of facts and of neighbours


class Asked(NamedTuple):
    """Questions, with what matrix products have worked out for them."""

    given: Ints
    relations: Ints  # directed
    alike: Floats  # question x way x entity, with zeros for the ways that count
    probes: Floats  # question x probe x vector
    leanings: Floats  # question x entity: what its name multiplies its support by, in retrieval
    kinds: Ints  # of each question: the row of its relation in what follows
    worded: Floats
    used: Floats
    rule_starts: Ints
    rules: Rules
    allowed: Bools  # for each entity, whether retrieval may pick it
    named: Ints  # for each question, candidates that join its shortlist first, or -1


class Shortlists(NamedTuple):
    candidates: Ints  # question x place, and -1 where a place is empty
    features: Floats  # question x place x FEATURES
    nearest: Floats  # for each question and way, how like the nearest entity with the relation is, then of all
    cited: Ints  # question x place x signal x entries, or empty


@kernel
def fill(tables: Tables, asked: Asked, start: int, stop: int, tally: Tally, room: Room, out: Shortlists) -> None:
    links, paths = tables.links, np.empty((rules.MOST_PATHS, 4), np.int64)
    support, promise = np.empty((2, len(asked.allowed)), np.float32)
    mentioned = np.zeros(WORD_CODES, np.bool_)
    for row in range(start, stop):
        given, relation, kind = asked.given[row], asked.relations[row], asked.kinds[row]
        known = group_of(links, given, relation)
        question = Question(given, relation, known, asked.alike[row], asked.worded[kind], asked.used[kind])
        first, last = asked.rule_starts[kind], asked.rule_starts[kind + 1]
        votes.count_likeness(links, tables.lengths, question, room)
        for way in range(t.WAYS):
            out.nearest[row, way] = votes.vote(links, question, way, tally, room)
            out.nearest[row, t.WAYS + way] = votes.vote_loosely(links, question, way, tally, room)
        votes.ask_relatives(links, question, tally, room)
        votes.follow_links(links, question, tally, room)
        votes.recall_usual(links, question, tally, room)
        own_rules = Rules(asked.rules.chains[first:last], asked.rules.confidences[first:last])
        rules.follow_paths(links, own_rules, question, tally, room, paths)
        rules.apply_fact_rules(links, question, tally, room)
        rules.find_typical(links, question, tally, room)
        _weigh(tables.words, question, tally, mentioned, support)
        for entity in range(len(promise)):
            promise[entity] = support[entity] * asked.leanings[row, entity]
        candidates, probes = out.candidates[row], asked.probes[row]
        _retrieve(links, question, asked.allowed, promise, room, candidates[asked.named.shape[1] :])
        _add_named(asked.named[row], candidates)
        front = candidates[asked.named.shape[1] :][: profiles.FRONT]
        profiles.aim_at_front(tables.vectors, front, probes)
        answers = profiles.closest_answers(links, question, room)
        for place, candidate in enumerate(candidates):
            if candidate >= 0:
                out.features[row, place, 0] = support[candidate]
                profiles.compare_answers(links, tables.vectors, tables.spans[1], candidate, answers, tally, room)
                slot = _describe(tables, question, candidate, probes, tally, out.features[row, place])
                if len(out.cited):
                    for signal in range(t.COUNT):
                        for step in range(3):
                            has_part = tally.sums[slot, signal] > 0
                            out.cited[row, place, signal, step] = tally.cited[slot, signal, step] if has_part else NONE
        clear(tally)


@in_place
def _weigh(words: Words, question: Question, tally: Tally, mentioned: Bools, support: Floats) -> None:
    """Every entity's support: a fixed sum of the signals that find candidates."""
    for word in text_of(words, question.given):
        mentioned[word % WORD_CODES] = True
    for entity in range(len(support)):
        named = max(question.alike[t.NAME, entity], 0) * mentioned[last_word(words, entity) % WORD_CODES]
        support[entity] = LEAST_SUPPORT + 0.3 * named + 0.1 * question.alike[t.NEIGHBOURS, entity]
    for word in text_of(words, question.given):
        mentioned[word % WORD_CODES] = False
    for slot in range(tally.used[0]):
        for signal in range(t.FINDERS):
            support[tally.entities[slot]] += SUPPORT[signal] * tally.sums[slot, signal]


@in_place
def _retrieve(links: Links, question: Question, allowed: Bools, promise: Floats, room: Room, best: Ints) -> None:
    """The most promising allowed candidates that are no known answers."""
    count, values = 0, room.values[: len(best)]
    for entity in range(len(promise) if len(best) else 0):
        if allowed[entity] and (count < len(best) or promise[entity] > values[-1]):
            start, stop = links.bounds[max(question.known, 0)], links.bounds[question.known + 1]
            if rules.position_of(links.targets, start, stop, entity) < 0:
                count = keep_best(best, values, count, entity, promise[entity])
    for place in range(count, len(best)):
        best[place] = NONE


@in_place
def _add_named(named: Ints, out: Ints) -> None:
    """Put the named candidates at the start of the shortlist, but none that is on it already."""
    for place in range(len(named)):
        out[place] = named[place]
        for earlier in range(len(out)):
            if out[earlier] == named[place] and earlier != place:
                out[place] = NONE


@in_place
def _describe(tables: Tables, question: Question, candidate: int, probes: Floats, tally: Tally, out: Floats) -> int:
    """Fill in a candidate's features after the first. Returns its slot."""
    links, spans, vector, slot = tables.links, tables.spans, tables.vectors[candidate], slot_of(tally, candidate)
    for signal in range(t.COUNT):
        out[1 + signal] = tally.sums[slot, signal]
    for way in range(t.WAYS):
        out[_ALIKE + way] = question.alike[way, candidate]
    for probe in range(profiles.PROBE_COUNT):
        for way in range(t.DENSE):
            start, stop = spans[way], spans[way + 1]
            out[_PROFILES + probe * t.DENSE + way] = profiles.dot(vector[start:stop], probes[probe, start:stop])
    compare_words(tables.words, question.given, candidate, out[_WORDING:])
    compare_words(tables.words, candidate, question.given, out[_WORDING + _WORDING_COUNT :])
    out[_COUNTED] = degree_of(links, candidate)
    out[TIMES_ANSWERED] = size_of(links, group_of(links, candidate, question.relation ^ 1))
    out[_COUNTED + 2] = size_of(links, group_of(links, candidate, question.relation))
    out[_COUNTED + 3] = size_of(links, group_of(links, candidate, UP))
    out[_COUNTED + 4] = size_of(links, group_of(links, candidate, DOWN))
    out[_COUNTED + 5] = candidate == question.given
    return slot
