"""The kernel that retrieves each question's shortlist and measures all its signals."""

from typing import NamedTuple

import numpy as np

from taxokg.evidence import rules, votes
from taxokg.evidence import tally as t
from taxokg.evidence.links import DOWN, UP, Links, degree_of, entries_of, group_of, sample, size_of, spread
from taxokg.evidence.question import Question, Room, worded_like
from taxokg.evidence.rules import Rules
from taxokg.evidence.tally import NONE, Tally, add, clear, keep_best, slot_of
from taxokg.evidence.wording import WORD_CODES, WORDINGS, Words, compare_words, last_word, text_of
from taxokg.kb.names import Bools, Floats, Ints, Reals
from taxokg.kernels.jit import in_place, kernel

_FITTED_VOTERS = 64
_PROBES = ("known answers", "like answers", "usual answers", "front runners")
_COUNTS = ("degree", "as the answer", "as the given", "parents", "children", "is the given")

# The name and family of every number that describes a candidate. The first is its retrieval score.
FEATURES = [
    ("retrieval", "retrieval"),
    *((f"{name}, {part}", family) for name, family in t.SIGNALS for part in ("sum", "largest")),
    *((f"alike by {way}", "likeness") for way in t.LIKENESSES),
    *((f"like the {probe} by {way}", "profiles") for probe in _PROBES for way in t.LIKENESSES[: t.DENSE]),
    *((f"{side} {wording}", "wording") for side in ("given", "candidate") for wording in WORDINGS),
    *((count, "counts") for count in _COUNTS),
]
_ALIKE = 1 + 2 * t.COUNT
_PROFILES = _ALIKE + t.WAYS
_WORDING = _PROFILES + len(_PROBES) * t.DENSE
_COUNTED = _WORDING + 2 * len(WORDINGS)
_PROBE_COUNT, _WORDING_COUNT = len(_PROBES), len(WORDINGS)
TIMES_ANSWERED = _COUNTED + 1

# How much each finder counts towards retrieval. Votes are shares, so they count as they are.
RETRIEVAL = np.ones(t.FINDERS, np.float32)
RETRIEVAL[t.ROLE_VOTE : t.ROLE_VOTE + t.WAYS] = RETRIEVAL[t.USUAL] = 0.5
RETRIEVAL[t.FITTED_VOTE] = 2
RETRIEVAL[t.ANY_LINK] = 0.05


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
    probes, mentioned = np.empty((_PROBE_COUNT, tables.vectors.shape[1]), np.float32), np.zeros(WORD_CODES, np.bool_)
    promise, front = np.empty(len(asked.allowed), np.float32), np.empty(8, np.int64)
    products = np.empty((_FITTED_VOTERS, _FITTED_VOTERS + 1))
    for row in range(start, stop):
        given, relation, kind = asked.given[row], asked.relations[row], asked.kinds[row]
        known = group_of(links, given, relation)
        question = Question(given, relation, known, asked.alike[row], asked.worded[kind], asked.used[kind])
        first, last = asked.rule_starts[kind], asked.rule_starts[kind + 1]
        votes.count_likeness(links, tables.lengths, question, room)
        for way in range(t.WAYS):
            out.nearest[row, way] = votes.vote(links, question, way, tally, room)
            out.nearest[row, t.WAYS + way] = votes.vote_loosely(links, question, way, tally, room)
        _fit_votes(tables, question, products, tally, room)
        votes.ask_relatives(links, question, tally, room)
        votes.follow_links(links, question, tally, room)
        votes.recall_usual(links, question, tally, room)
        own_rules = Rules(asked.rules.chains[first:last], asked.rules.confidences[first:last])
        rules.follow_paths(links, own_rules, question, tally, room, paths)
        rules.apply_fact_rules(links, question, tally, room)
        rules.find_typical(links, question, tally, room)
        _weigh(tables, question, tally, mentioned, promise)
        candidates = out.candidates[row]
        _retrieve(links, question, asked.allowed, promise, room, front)
        rules.add_companions(links, question, front, promise, tally, room)
        for slot in range(tally.used[0]):
            promise[tally.entities[slot]] += tally.values[slot, t.COMPANION, 0]
        _retrieve(links, question, asked.allowed, promise, room, candidates[asked.named.shape[1] :])
        _add_named(asked.named[row], candidates)
        _aim_probes(tables, question, front, room, probes)
        for place in range(len(candidates)):
            if candidates[place] >= 0:
                out.features[row, place, 0] = promise[candidates[place]]
                slot = _describe(tables, question, candidates[place], probes, tally, room, out.features[row, place])
                if len(out.cited):
                    for signal in range(t.COUNT):
                        for step in range(3):
                            has_part = tally.values[slot, signal, 1] > 0
                            out.cited[row, place, signal, step] = tally.cited[slot, signal, step] if has_part else NONE
        clear(tally)


@in_place
def _fit_votes(tables: Tables, question: Question, system: Reals, tally: Tally, room: Room) -> None:
    """Kernel ridge regression on the nearest entities with the relation. A voter's share can be negative."""
    links, groups = tables.links, room.items[:_FITTED_VOTERS]
    count = votes.nearest_askers(links, question, t.ALL, groups, room.values[:_FITTED_VOTERS])
    for i in range(count):
        voter = links.owners[groups[i]]
        for j in range(i, count):
            system[i, j] = _kernel(tables, voter, links.owners[groups[j]]) + (i == j)
        system[i, count] = _kernel(tables, voter, question.given)
    for i in range(count):  # Gaussian elimination. The matrix is symmetric, so its upper half is enough.
        for j in range(i + 1, count):
            factor = system[i, j] / system[i, i]
            for k in range(j, count + 1):
                system[j, k] -= factor * system[i, k]
    for i in range(count - 1, -1, -1):
        for j in range(i + 1, count):
            system[i, count] -= system[i, j] * system[j, count]
        system[i, count] /= system[i, i]
        votes.cast_vote(links, groups[i], t.FITTED_VOTE, system[i, count], tally)


@in_place
def _kernel(tables: Tables, one: int, other: int) -> float:
    cosine = 0.0
    for way in range(t.DENSE):
        start, stop = tables.spans[way], tables.spans[way + 1]
        cosine += t.MIX[way] * _dot(tables.vectors[one, start:stop], tables.vectors[other, start:stop])
    return 1.5 * cosine + 4 * max(cosine, 0) ** 2


@in_place
def _weigh(tables: Tables, question: Question, tally: Tally, mentioned: Bools, promise: Floats) -> None:
    """Every entity's retrieval score."""
    for word in text_of(tables.words, question.given):
        mentioned[word % WORD_CODES] = True
    for entity in range(len(promise)):
        named = max(question.alike[t.NAME, entity], 0) ** 2
        promise[entity] = 1e-4 + 0.3 * named**2 + 0.5 * named * mentioned[last_word(tables.words, entity) % WORD_CODES]
        promise[entity] += 0.1 * question.alike[t.NEIGHBOURS, entity]
    for word in text_of(tables.words, question.given):
        mentioned[word % WORD_CODES] = False
    for slot in range(tally.used[0]):
        for signal in range(t.FINDERS):
            promise[tally.entities[slot]] += RETRIEVAL[signal] * max(tally.values[slot, signal, 0], 0)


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
def _aim_probes(tables: Tables, question: Question, front: Ints, room: Room, probes: Floats) -> None:
    """Weighted means of entities' vectors, in the order of _PROBES."""
    links, vectors = tables.links, tables.vectors
    for probe in probes:
        for k in range(len(probe)):
            probe[k] = 0
    answers = entries_of(links, question.known, 48)
    for entry in answers:
        _shift(probes[0], vectors[links.targets[entry]], 1 / len(answers))
    own, total = sample(links, question.given, 64, room.entries[0]), 0.0
    for entry in own:
        total += worded_like(question, links.relations[links.groups[entry]]) + 0.02
    for entry in own:
        weight = worded_like(question, links.relations[links.groups[entry]]) + 0.02
        _shift(probes[1], vectors[links.targets[entry]], weight / total)
    usual = spread(links.relation_starts[question.relation], links.relation_starts[question.relation + 1], 64)
    for place in usual:
        group = links.by_relation[place]
        _shift(probes[2], vectors[links.targets[links.bounds[group] + place % size_of(links, group)]], 1 / len(usual))
    for place in range(len(front)):
        if front[place] >= 0:
            _shift(probes[3], vectors[front[place]], 0.5 / (1 + place))


@in_place
def _shift(total: Floats, vector: Floats, weight: float) -> None:
    for k in range(len(total)):
        total[k] += np.float32(weight) * vector[k]


@in_place
def _dot(first: Floats, second: Floats) -> float:
    total = np.float32(0)
    for k in range(len(first)):
        total += first[k] * second[k]
    return float(total)


@in_place
def _describe(
    tables: Tables, question: Question, candidate: int, probes: Floats, tally: Tally, room: Room, out: Floats
) -> int:
    """Fill in a candidate's features after the first. Returns its slot."""
    links, spans, vector, slot = tables.links, tables.spans, tables.vectors[candidate], slot_of(tally, candidate)
    votes.compare_peers(links, question, candidate, tally, room)
    for entry in entries_of(links, question.known, 12):
        cosine = _dot(vector[: spans[1]], tables.vectors[links.targets[entry], : spans[1]])
        add(tally, candidate, t.LIKE_ANSWER, max(cosine, 0) ** 2 * links.strengths[entry], entry, NONE, NONE)
    for signal in range(t.COUNT):
        out[1 + 2 * signal], out[2 + 2 * signal] = tally.values[slot, signal, 0], tally.values[slot, signal, 1]
    for way in range(t.WAYS):
        out[_ALIKE + way] = question.alike[way, candidate]
    for probe in range(_PROBE_COUNT):
        for way in range(t.DENSE):
            start, stop = spans[way], spans[way + 1]
            out[_PROFILES + probe * t.DENSE + way] = _dot(vector[start:stop], probes[probe, start:stop])
    compare_words(tables.words, question.given, candidate, out[_WORDING:])
    compare_words(tables.words, candidate, question.given, out[_WORDING + _WORDING_COUNT :])
    out[_COUNTED] = degree_of(links, candidate)
    out[TIMES_ANSWERED] = size_of(links, group_of(links, candidate, question.relation ^ 1))
    out[_COUNTED + 2] = size_of(links, group_of(links, candidate, question.relation))
    out[_COUNTED + 3] = size_of(links, group_of(links, candidate, UP))
    out[_COUNTED + 4] = size_of(links, group_of(links, candidate, DOWN))
    out[_COUNTED + 5] = candidate == question.given
    return slot
