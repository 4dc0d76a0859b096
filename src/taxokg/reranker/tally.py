"""The signals that rest on known edges, and where one question adds them up."""

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import in_place

# The ways in which two entities can be alike. The first three compare vectors, two count, and the last mixes them all.
LIKENESSES = ("name", "context", "usage", "facts", "neighbours", "all")
NAME, CONTEXT, USAGE, FACTS, NEIGHBOURS, ALL = range(6)
MIX = np.array([2, 1, 0.5, 1, 1], np.float32) / 5.5
DENSE, WAYS = 3, len(LIKENESSES)

# Each signal with the family that the ablation and the reasons know it by.
SIGNALS: list[tuple[str, str]] = []


def _signal(name: str, family: str) -> int:
    SIGNALS.append((name, family))
    return len(SIGNALS) - 1


def _one_for_each_way(name: str, family: str) -> int:
    return min([_signal(f"{name} by {way}", family) for way in LIKENESSES])


# For the question (h, r, ?) and a candidate c:
VOTE = _one_for_each_way("vote", "votes")  # entities like h have (r, c)
LOOSE_VOTE = _one_for_each_way("loose vote", "loose votes")  # entities like h reach c by a relation like r
ROLE_VOTE = _one_for_each_way("role vote", "role votes")  # the same, by a relation used as r is
PARENTS, CHILDREN, SIBLINGS = (_signal(kin, "taxonomy") for kin in ("parents", "children", "siblings"))
LINK, BACK_LINK, ROLE_LINK, ANY_LINK = (_signal(f"{kind} link", "links") for kind in ("like", "back", "role", "any"))
PATH = min([_signal(f"path of {steps}", "paths") for steps in (1, 2, 3)])
IMPLIED, TYPICAL = _signal("implied by a fact", "fact rules"), _signal("typical answer", "fact rules")
USUAL, USUAL_LOOSELY = _signal("usual answer", "frequency"), _signal("usual for like relations", "frequency")
# Those above find candidates. Those below are worked out for the shortlist only.
FINDERS = len(SIGNALS)
LIKE_ANSWER = _signal("like a known answer", "answers")
COUNT = len(SIGNALS)

MOST_CANDIDATES = 2**15
RESERVED = 2**10  # slots that only the shortlist may take
NONE = -1


class Tally(NamedTuple):
    """A slot for each candidate that some signal has reached."""

    slots: Ints  # of each entity, or -1
    entities: Ints  # of each slot
    used: Ints  # the number of slots taken, as an array of one
    sums: Floats  # slot x signal
    # The rest is empty unless reasons are wanted.
    largest: Floats  # slot x signal: the largest part of its sum
    cited: Ints  # slot x signal x the entries behind that part

    @classmethod
    def empty(cls, entities: int, citing: bool) -> "Tally":
        slots = min(entities, MOST_CANDIDATES) + RESERVED
        return cls(
            np.full(entities, NONE),
            np.empty(slots, np.int64),
            np.zeros(1, np.int64),
            np.empty((slots, COUNT), np.float32),
            np.empty((slots if citing else 0, COUNT), np.float32),
            np.empty((slots if citing else 0, COUNT, 3), np.int64),
        )


@in_place
def slot_of(tally: Tally, entity: int) -> int:
    slot = tally.slots[entity]
    if slot < 0:
        slot = tally.slots[entity] = tally.used[0]
        tally.entities[slot] = entity
        tally.used[0] += 1
        for signal in range(COUNT):
            tally.sums[slot, signal] = 0
    return slot


@in_place
def add(tally: Tally, entity: int, signal: int, part: float, first: int, second: int, third: int) -> None:
    """Count one piece of evidence for `entity`, which rests on up to three entries."""
    if part <= 0 or (tally.used[0] >= MOST_CANDIDATES and tally.slots[entity] < 0):
        return
    slot = slot_of(tally, entity)
    if len(tally.cited) and (not tally.sums[slot, signal] or part > tally.largest[slot, signal]):
        tally.largest[slot, signal], cited = part, tally.cited[slot, signal]
        cited[0], cited[1], cited[2] = first, second, third
    tally.sums[slot, signal] += part


@in_place
def clear(tally: Tally) -> None:
    for slot in range(tally.used[0]):
        tally.slots[tally.entities[slot]] = NONE
    tally.used[0] = 0
