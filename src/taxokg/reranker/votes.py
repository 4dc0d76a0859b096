"""Signals from entities like the one asked about, from its relatives, and from its own links."""

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import in_place
from taxokg.kernels.selection import keep_best
from taxokg.reranker import tally as t
from taxokg.reranker.links import DOWN, UP, Links, degree_of, entries_of, group_of, sample, size_of, spread
from taxokg.reranker.question import MOST_SAMPLED, Question, Room, used_like, worded_like
from taxokg.reranker.tally import NONE, Tally, add

_VOTERS, _LOOSE_VOTERS = 48, 16


@in_place
def count_likeness(links: Links, lengths: Floats, question: Question, room: Room) -> None:
    """Fill in the cosines over shared facts and shared neighbours. What few entities have weighs more."""
    facts, neighbours = question.alike[t.FACTS], question.alike[t.NEIGHBOURS]
    for entry in sample(links, question.given, 96, room.entries[0]):
        holders, middle = links.mirrors[entry], links.targets[entry]
        weight = links.strengths[entry] * size_of(links, holders) ** -0.5 / lengths[0, question.given]
        for other in entries_of(links, holders, 768):
            facts[links.targets[other]] += weight / lengths[0, links.targets[other]]
        weight = links.strengths[entry] * degree_of(links, middle) ** -0.5 / lengths[1, question.given]
        for other in spread(links.bounds[links.starts[middle]], links.bounds[links.starts[middle + 1]], 512):
            neighbours[links.targets[other]] += weight / lengths[1, links.targets[other]]
    mixed = question.alike[t.ALL]
    for way in range(t.ALL):
        alike, weight = question.alike[way], t.MIX[way]
        for entity in range(len(mixed)):
            mixed[entity] += weight * alike[entity]


@in_place
def _as_shares(values: Floats, full: bool) -> None:
    """Falling likenesses to shares of a vote. The scale is their own spread, so that it suits every way."""
    best, scale = values[0], (values[0] - (values[-1] if full else 0)) / 4 + 1e-4
    total = 0.0
    for place in range(len(values)):
        values[place] = np.exp((values[place] - best) / scale)
        total += values[place]
    for place in range(len(values)):
        values[place] /= total


@in_place
def vote(links: Links, question: Question, way: int, tally: Tally, room: Room) -> float:
    """The nearest entities that have the relation give their answers. Returns how like the very nearest is."""
    groups, shares = room.items[:_VOTERS], room.values[:_VOTERS]
    count = nearest_askers(links, question, way, groups, shares)
    if not count:
        return 0.0
    nearest = shares[0]
    _as_shares(shares[:count], count == _VOTERS)
    for place in range(count):
        cast_vote(links, groups[place], t.VOTE + way, shares[place], tally)
    return nearest


@in_place
def nearest_askers(links: Links, question: Question, way: int, groups: Ints, likenesses: Floats) -> int:
    """Find the answer groups of the most alike entities that have the relation. Returns how many there are."""
    alike, count = question.alike[way], 0
    for group in links.by_relation[
        links.relation_starts[question.relation] : links.relation_starts[question.relation + 1]
    ]:
        likeness = alike[links.owners[group]]
        if likeness > (likenesses[-1] if count == len(groups) else 0) and group != question.known:
            count = keep_best(groups, likenesses, count, group, likeness)
    return count


@in_place
def cast_vote(links: Links, group: int, signal: int, share: float, tally: Tally) -> None:
    share *= size_of(links, group) ** -0.25
    for entry in entries_of(links, group, 64):
        add(tally, links.targets[entry], signal, share * links.strengths[entry], entry, NONE, NONE)


@in_place
def vote_loosely(links: Links, question: Question, way: int, tally: Tally, room: Room) -> float:
    """The nearest entities of all give what they link to. Returns how like the very nearest is."""
    alike, voters, shares = question.alike[way], room.items[:_LOOSE_VOTERS], room.values[:_LOOSE_VOTERS]
    count, lowest = 0, 0.0
    for entity in range(len(alike)):
        if alike[entity] > lowest and entity != question.given and degree_of(links, entity):
            count = keep_best(voters, shares, count, entity, alike[entity])
            lowest = shares[-1] if count == _LOOSE_VOTERS else 0.0
    if not count:
        return 0.0
    nearest = shares[0]
    _as_shares(shares[:count], count == _LOOSE_VOTERS)
    for place in range(count):
        share = shares[place] * degree_of(links, voters[place]) ** -0.25
        for entry in sample(links, voters[place], 64, room.entries[0]):
            relation, part = links.relations[links.groups[entry]], share * links.strengths[entry]
            add(
                tally,
                links.targets[entry],
                t.LOOSE_VOTE + way,
                part * worded_like(question.worded, question.relation, relation),
                entry,
                NONE,
                NONE,
            )
            add(tally, links.targets[entry], t.ROLE_VOTE + way, part * used_like(question, relation), entry, NONE, NONE)
    return nearest


@in_place
def _lend(
    links: Links, question: Question, via: int, before: int, signal: int, share: float, tally: Tally, room: Room
) -> None:
    """The entity that the entry `via` leads to lends its answers: to the relation asked, and to those like it."""
    lender = links.targets[via]
    if lender == question.given:
        return
    share *= links.strengths[via]
    for entry in entries_of(links, group_of(links, lender, question.relation), 24):
        add(tally, links.targets[entry], signal, share * links.strengths[entry], before, via, entry)
    for entry in sample(links, lender, 24, room.entries[1]):
        relation = links.relations[links.groups[entry]]
        if relation != question.relation:
            part = share * links.strengths[entry] * worded_like(question.worded, question.relation, relation)
            add(tally, links.targets[entry], signal, part, before, via, entry)


@in_place
def ask_relatives(links: Links, question: Question, tally: Tally, room: Room) -> None:
    parents, children = group_of(links, question.given, UP), group_of(links, question.given, DOWN)
    for entry in entries_of(links, children, 32):
        _lend(links, question, entry, NONE, t.CHILDREN, 1 / min(size_of(links, children), 32), tally, room)
    for entry in entries_of(links, parents, 12):
        share, family = 1 / min(size_of(links, parents), 12), links.mirrors[entry]
        _lend(links, question, entry, NONE, t.PARENTS, share, tally, room)
        for sibling in entries_of(links, family, 12):
            _lend(links, question, sibling, entry, t.SIBLINGS, share / min(size_of(links, family), 12), tally, room)


@in_place
def follow_links(links: Links, question: Question, tally: Tally, room: Room) -> None:
    """What the entity links to already."""
    for entry in sample(links, question.given, MOST_SAMPLED, room.entries[0]):
        target, relation, strength = links.targets[entry], links.relations[links.groups[entry]], links.strengths[entry]
        add(
            tally,
            target,
            t.LINK,
            strength * worded_like(question.worded, question.relation, relation),
            entry,
            NONE,
            NONE,
        )
        add(
            tally,
            target,
            t.BACK_LINK,
            strength * worded_like(question.worded, question.relation, relation ^ 1),
            entry,
            NONE,
            NONE,
        )
        add(tally, target, t.ROLE_LINK, strength * used_like(question, relation), entry, NONE, NONE)
        add(tally, target, t.ANY_LINK, strength, entry, NONE, NONE)


@in_place
def _usual(links: Links, relation: int, most: int, signal: int, weight: float, tally: Tally) -> None:
    start, stop = links.relation_starts[relation ^ 1], links.relation_starts[(relation ^ 1) + 1]
    askers = links.relation_starts[relation + 1] - links.relation_starts[relation]
    for group in links.by_relation[start : min(stop, start + most)]:
        share = weight * size_of(links, group) / (askers + 1)
        add(tally, links.owners[group], signal, share, links.bounds[group], NONE, NONE)


@in_place
def recall_usual(links: Links, question: Question, tally: Tally, room: Room) -> None:
    """The commonest answers of the relation, and of the relations worded most like it."""
    _usual(links, question.relation, 256, t.USUAL, 1.0, tally)
    relations, weights, count = room.items[:32], room.values[:32], 0
    for relation in range(question.relation % 2, len(question.used), 2):
        is_like = question.worded[relation // 2] > 0.2 and relation != question.relation
        if is_like and links.relation_starts[relation + 1] > links.relation_starts[relation]:
            count = keep_best(
                relations, weights, count, relation, worded_like(question.worded, question.relation, relation)
            )
    for place in range(count):
        _usual(links, relations[place], 32, t.USUAL_LOOSELY, weights[place] / count**0.5, tally)
