"""Signals from rules, each weighted by how often it holds among the known edges.

A path rule says that a chain of up to three relations implies the one asked. A fact rule says that whatever has one
particular fact tends to have another.
"""

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kb.adjacency import expand
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.selection import keep_best
from taxokg.reranker import tally as t
from taxokg.reranker.links import Links, entries_of, group_of, position_of, sample, size_of, spread
from taxokg.reranker.question import Question, Room
from taxokg.reranker.tally import NONE, Tally, add

MOST_PATHS = 2048
_EXAMPLES, _FEWEST_EXAMPLES = 400, 5
_BASE = 2**21 - 9  # a chain's relations are the digits of its code
_DOUBT = 5  # failures imagined for every rule, so that one seen twice is not taken for certain
_CHAIN, _LAST_GROUP, _FIRST_ENTRY, _SECOND_ENTRY = range(4)  # the columns of a path


class Rules(NamedTuple):
    chains: Ints  # sorted codes of chains of relations
    confidences: Floats


def mine(links: Links, relation: int) -> Rules:
    """The path rules of one directed relation: how often each chain finds an edge of it that is left out."""
    groups = links.by_relation[links.relation_starts[relation] : links.relation_starts[relation + 1]]
    examples = np.sort(expand(links.bounds[groups], links.bounds[groups + 1])[1])
    examples = examples[:: -(-len(examples) // _EXAMPLES)] if len(examples) >= _FEWEST_EXAMPLES else examples[:0]
    chains, sizes, hits = _try_paths(links, examples, np.empty((2, 64), np.int64))
    found, successes = np.unique(chains[hits], return_counts=True)
    found, successes = found[successes > 1], successes[successes > 1]
    return Rules(found, (successes / (_totals(found, chains, sizes) + _DOUBT)).astype(np.float32))


@kernel
def _try_paths(links: Links, examples: Ints, entries: Ints) -> tuple:
    paths, count = np.empty((MOST_PATHS, 4), np.int64), 0
    chains, sizes = np.empty(len(examples) * MOST_PATHS, np.int64), np.empty(len(examples) * MOST_PATHS, np.int64)
    hits = np.empty(len(chains), np.bool_)
    for example in examples:
        asked, answer = links.groups[example], links.targets[example]
        for path in range(_walk(links, links.owners[asked], asked, example, paths, entries)):
            group, first = paths[path, _LAST_GROUP], paths[path, _FIRST_ENTRY]
            if first < 0 or links.targets[first] != answer != links.owners[group]:
                chains[count], sizes[count] = paths[path, _CHAIN], size_of(links, group)
                hits[count] = position_of(links.targets, links.bounds[group], links.bounds[group + 1], answer) >= 0
                count += 1
    return chains[:count], sizes[:count], hits[:count]


@kernel
def _totals(found: Ints, chains: Ints, sizes: Ints) -> Ints:
    totals = np.zeros(len(found) + 1, np.int64)  # the last one takes the chains that were not found
    for path in range(len(chains)):
        totals[position_of(found, 0, len(found), chains[path])] += sizes[path]
    return totals[:-1]


@in_place
def _walk(links: Links, start: int, asked: int, left_out: int, paths: Ints, entries: Ints) -> int:
    """Fill `paths` with walks from `start`. Each ends in a whole group. Returns how many there are."""
    count = 0
    for group in spread(links.starts[start], links.starts[start + 1], 256):
        if group != asked:
            count = _note(paths, count, links.relations[group] + 1, group, NONE, NONE)
    firsts = sample(links, start, 48, entries[0])
    for first in firsts:
        middle, chain = links.targets[first], (links.relations[links.groups[first]] + 1) * _BASE
        if first == left_out or middle == start:
            continue
        for group in spread(links.starts[middle], links.starts[middle + 1], 768 // len(firsts)):
            count = _note(paths, count, chain + links.relations[group] + 1, group, first, NONE)
        for second in sample(links, middle, min(128 // len(firsts), 64), entries[1]):
            far, longer = links.targets[second], (chain + links.relations[links.groups[second]] + 1) * _BASE
            if start != far != middle:
                for group in spread(links.starts[far], links.starts[far + 1], 8):
                    count = _note(paths, count, longer + links.relations[group] + 1, group, first, second)
    return count


@in_place
def _note(paths: Ints, count: int, chain: int, group: int, first: int, second: int) -> int:
    paths[count, _CHAIN], paths[count, _LAST_GROUP] = chain, group
    paths[count, _FIRST_ENTRY], paths[count, _SECOND_ENTRY] = first, second
    return count + 1


@in_place
def follow_paths(links: Links, rules: Rules, question: Question, tally: Tally, room: Room, paths: Ints) -> None:
    if not len(rules.chains):
        return
    for path in range(_walk(links, question.given, question.known, NONE, paths, room.entries)):
        rule = position_of(rules.chains, 0, len(rules.chains), paths[path, _CHAIN])
        if rule < 0 or rules.confidences[rule] < 5e-4:
            continue
        first, second, confidence = paths[path, _FIRST_ENTRY], paths[path, _SECOND_ENTRY], rules.confidences[rule]
        confidence *= (links.strengths[first] if first >= 0 else 1) * (links.strengths[second] if second >= 0 else 1)
        for entry in entries_of(links, paths[path, _LAST_GROUP], 32):
            if first < 0 or links.targets[entry] != links.targets[first]:
                signal = t.PATH + (first >= 0) + (second >= 0)
                add(tally, links.targets[entry], signal, confidence * links.strengths[entry], first, second, entry)


@in_place
def apply_fact_rules(links: Links, question: Question, tally: Tally, room: Room) -> None:
    """For each fact of the entity: of the others with that fact and with the relation, the share with each answer."""
    counts = room.by_entity
    for fact in sample(links, question.given, 48, room.entries[0]):
        askers, reached = 0, 0
        for holder in entries_of(links, links.mirrors[fact], 48):
            group = group_of(links, links.targets[holder], question.relation)
            if group >= 0 and group != question.known:
                askers += 1
                for entry in entries_of(links, group, 32):
                    if not counts[links.targets[entry]]:
                        room.entries[1, reached], room.entries[2, reached] = holder, entry
                        reached += 1
                    counts[links.targets[entry]] += 1
        for place in range(reached):
            holder, entry = room.entries[1, place], room.entries[2, place]
            share, counts[links.targets[entry]] = counts[links.targets[entry]] / (askers + 2), 0
            add(tally, links.targets[entry], t.IMPLIED, share**2 * links.strengths[fact], fact, holder, entry)


@in_place
def find_typical(links: Links, question: Question, tally: Tally, room: Room) -> None:
    """Find the facts whose holders are most often known answers, and propose their other holders."""
    counts, reached, answers = room.by_group, 0, entries_of(links, question.known, 128)
    for answer in answers:
        for fact in sample(links, links.targets[answer], 48, room.entries[0]):
            holders = links.mirrors[fact]
            if holders != question.known:
                if not counts[holders]:
                    room.entries[1, reached], room.entries[2, reached] = answer, fact
                    reached += 1
                counts[holders] += 1
    places, shares, count = room.items[:48], room.values[:48], 0
    for place in range(reached):
        holders = links.mirrors[room.entries[2, place]]
        # Scaled up for the known answers that were not sampled, except for the first, which may be chance.
        hits = min(1 + (counts[holders] - 1) * size_of(links, question.known) / len(answers), size_of(links, holders))
        if hits < size_of(links, holders):
            count = keep_best(places, shares, count, place, hits / (size_of(links, holders) + _DOUBT))
        counts[holders] = 0
    for best in range(count):
        answer, fact = room.entries[1, places[best]], room.entries[2, places[best]]
        for entry in entries_of(links, links.mirrors[fact], 128):
            add(tally, links.targets[entry], t.TYPICAL, shares[best] ** 2 * links.strengths[entry], answer, fact, entry)
