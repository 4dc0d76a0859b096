"""Fact rules: whatever has one particular fact tends to have another. For is-a, what a term does suggests a parent."""

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kb.adjacency import Adjacency
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.selection import keep_best
from taxokg.kernels.walks import entries_of, group_of, sample, size_of
from taxokg.reranker.family import Accumulator, add, begin, walking_family

_IMPLIED, _TYPICAL = range(2)
_FACTS, _HOLDERS, _ANSWERS_A_HOLDER, _KNOWN_ANSWERS = 48, 48, 32, 128
_SMOOTHING = 5


@kernel
def _apply_rules(graph: Adjacency, anchors: Ints, relations: Ints, out: Accumulator) -> None:
    # Both steps leave the counts at zero.
    by_entity, by_group = np.zeros(len(graph.starts), np.int32), np.zeros(len(graph.owners), np.int32)
    scratch, shares = np.empty((4, _KNOWN_ANSWERS * _FACTS), np.int64), np.empty(_FACTS, np.float32)
    for row, anchor in enumerate(anchors):
        begin(out, row)
        _implied(graph, anchor, relations[row], by_entity, scratch, out, row)
        _typical(graph, group_of(graph, anchor, relations[row]), by_group, scratch, shares, out, row)


@in_place
def _implied(
    graph: Adjacency, anchor: int, relation: int, counts: Ints, scratch: Ints, out: Accumulator, row: int
) -> None:
    """For each fact of the anchor: of the others with that fact and with the relation, the share with each answer."""
    holders, answers = scratch[1], scratch[2]
    for fact in sample(graph, anchor, scratch[0, :_FACTS]):
        asked, reached = 0, 0
        for holder in entries_of(graph, graph.mirrors[fact], _HOLDERS):
            group = group_of(graph, graph.targets[holder], relation)
            if group >= 0 and graph.targets[holder] != anchor:
                asked += 1
                for entry in entries_of(graph, group, _ANSWERS_A_HOLDER):
                    if not counts[graph.targets[entry]]:
                        holders[reached], answers[reached] = holder, entry
                        reached += 1
                    counts[graph.targets[entry]] += 1
        for place in range(reached):
            target = graph.targets[answers[place]]
            share, counts[target] = counts[target] / (asked + 2), 0
            add(out, row, target, _IMPLIED, share**2 * graph.strengths[fact], (fact, holders[place], answers[place]))


@in_place
def _typical(
    graph: Adjacency, known: int, counts: Ints, scratch: Ints, shares: Floats, out: Accumulator, row: int
) -> None:
    """Find the facts whose holders are most often known answers, and propose their other holders."""
    sampled, answers, facts, best = entries_of(graph, known, _KNOWN_ANSWERS), scratch[1], scratch[2], scratch[3]
    reached, count = 0, 0
    for answer in sampled:
        for fact in sample(graph, graph.targets[answer], scratch[0, :_FACTS]):
            holders = graph.mirrors[fact]
            if holders != known:
                if not counts[holders]:
                    answers[reached], facts[reached] = answer, fact
                    reached += 1
                counts[holders] += 1
    for place in range(reached):
        holders = graph.mirrors[facts[place]]
        # Scaled up for the known answers that were not sampled, except for the first, which may be chance.
        hits, counts[holders] = 1 + (counts[holders] - 1) * size_of(graph, known) / len(sampled), 0
        if hits < size_of(graph, holders):
            count = keep_best(best[:_FACTS], shares, count, place, hits / (size_of(graph, holders) + _SMOOTHING))
    for rank in range(count):
        answer, fact = answers[best[rank]], facts[best[rank]]
        for entry in entries_of(graph, graph.mirrors[fact], _KNOWN_ANSWERS):
            part = shares[rank] ** 2 * graph.strengths[entry]
            add(out, row, graph.targets[entry], _TYPICAL, part, (answer, fact, entry))


FAMILY = walking_family(
    "fact rules",
    {"implied by a fact": 1.0, "typical answer": 1.0},
    lambda batch, out: _apply_rules(batch.graph, batch.anchors, batch.relations, out),
    "A fact in common: {edges}.",
)
