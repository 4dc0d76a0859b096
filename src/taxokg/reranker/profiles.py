"""Signals from comparing a candidate's vectors with those of known and likely answers."""

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.selection import keep_best
from taxokg.reranker import tally as t
from taxokg.reranker.links import Links, entries_of, group_of, sample, size_of, spread
from taxokg.reranker.question import Question, Room, worded_like
from taxokg.reranker.tally import NONE, Tally, add

# Mean vectors that a candidate is compared with. The last is known only once retrieval is over.
PROBES = ("known answers", "like answers", "usual answers", "front runners")
KNOWN_ANSWERS, LIKE_ANSWERS, USUAL_ANSWERS, FRONT_RUNNERS = range(4)
PROBE_COUNT, FRONT = len(PROBES), 12


@kernel
def aim_probes(links: Links, vectors: Floats, given: Ints, relations: Ints, kinds: Ints, worded: Floats) -> Floats:
    probes, entries = np.zeros((len(given), PROBE_COUNT, vectors.shape[1]), np.float32), np.empty(64, np.int64)
    for row, relation in enumerate(relations):
        answers = entries_of(links, group_of(links, given[row], relation), 48)
        for entry in answers:
            _shift(probes[row, KNOWN_ANSWERS], vectors[links.targets[entry]], 1 / len(answers))
        total = 1e-9
        for entry in sample(links, given[row], len(entries), entries):
            weight = worded_like(worded[kinds[row]], relation, links.relations[links.groups[entry]]) + 0.02
            _shift(probes[row, LIKE_ANSWERS], vectors[links.targets[entry]], weight)
            total += weight
        for k in range(vectors.shape[1]):
            probes[row, LIKE_ANSWERS, k] /= total
        usual = spread(links.relation_starts[relation], links.relation_starts[relation + 1], 64)
        for place in usual:
            group = links.by_relation[place]
            answer = links.targets[links.bounds[group] + place % size_of(links, group)]
            _shift(probes[row, USUAL_ANSWERS], vectors[answer], 1 / len(usual))
    return probes


@in_place
def aim_at_front(vectors: Floats, front: Ints, probes: Floats) -> None:
    for place in range(len(front)):
        if front[place] >= 0:
            _shift(probes[FRONT_RUNNERS], vectors[front[place]], 0.5 / (1 + place))


@in_place
def closest_answers(links: Links, question: Question, room: Room) -> int:
    """Put the entity's edges that are most like the one asked for into `room.items`. Returns how many there are."""
    count = 0
    for entry in sample(links, question.given, 128, room.entries[0]):
        likeness = worded_like(question.worded, question.relation, links.relations[links.groups[entry]])
        if likeness > 0.05:
            count = keep_best(room.items[:20], room.values[:20], count, entry, likeness * links.strengths[entry])
    return count


@in_place
def compare_answers(
    links: Links, vectors: Floats, width: int, candidate: int, answers: int, tally: Tally, room: Room
) -> None:
    """How like the candidate's name, its first `width` values, is that of each known answer."""
    name = vectors[candidate, :width]
    for place in range(answers):
        entry = room.items[place]
        if links.targets[entry] != candidate:
            cosine = max(dot(name, vectors[links.targets[entry], :width]), 0)
            add(tally, candidate, t.LIKE_ANSWER, cosine**3 * room.values[place], entry, NONE, NONE)


@in_place
def dot(first: Floats, second: Floats) -> float:
    total = np.float32(0)
    for k in range(len(first)):
        total += first[k] * second[k]
    return float(total)


@in_place
def _shift(total: Floats, vector: Floats, weight: float) -> None:
    for k in range(len(total)):
        total[k] += np.float32(weight) * vector[k]
