"""Paths: a chain of up to three relations leads to the candidate, weighted by how often it implies the one asked."""

from typing import NamedTuple

import numpy as np

from taxokg.arrays import Floats, Ints
from taxokg.kb.adjacency import Adjacency, expand
from taxokg.kernels.jit import in_place, kernel
from taxokg.kernels.walks import NONE, entries_of, group_of, position_of, relation_of, sample, size_of, spread
from taxokg.reranker.batch import QueryBatch
from taxokg.reranker.family import Accumulator, add, begin, walking_family
from taxokg.reranker.index import GraphIndex

_MOST_PATHS = 2048
_EXAMPLES, _FEWEST_EXAMPLES = 400, 5
_SMOOTHING = 5  # failures imagined for every rule, so that one seen twice is not taken for certain
_LEAST_CONFIDENCE = 5e-4
_BASE = 2**21 - 9  # a chain's relations are the digits of its code
_CHAIN, _LAST_GROUP, _FIRST_ENTRY, _SECOND_ENTRY = range(4)  # the columns of a path


class PathRules(NamedTuple):
    chains: Ints  # sorted codes of chains of relations
    confidences: Floats


def mine(index: GraphIndex, relation: int) -> PathRules:
    """The rules of one directed relation: how often each chain finds an edge of it that is left out."""
    graph = index.kb.adjacency
    groups = graph.by_relation[graph.relation_starts[relation] : graph.relation_starts[relation + 1]]
    examples = np.sort(expand(graph.bounds[groups], graph.bounds[groups + 1])[1])
    examples = examples[:: -(-len(examples) // _EXAMPLES)] if len(examples) >= _FEWEST_EXAMPLES else examples[:0]
    chains, sizes, hits = _try_paths(graph, np.ascontiguousarray(examples))
    found, successes = np.unique(chains[hits], return_counts=True)
    found, successes = found[successes > 1], successes[successes > 1]
    return PathRules(found, (successes / (_totals(found, chains, sizes) + _SMOOTHING)).astype(np.float32))


@kernel
def _try_paths(graph: Adjacency, examples: Ints) -> tuple:
    """For each path from each example's anchor: its chain, how many entities it reaches, and whether the answer."""
    paths, scratch, count = np.empty((_MOST_PATHS, 4), np.int64), np.empty((2, 64), np.int64), 0
    chains, sizes = np.empty(len(examples) * _MOST_PATHS, np.int64), np.empty(len(examples) * _MOST_PATHS, np.int64)
    hits = np.empty(len(chains), np.bool_)
    for example in examples:
        asked, answer = graph.groups[example], graph.targets[example]
        for path in range(_walk(graph, graph.owners[asked], asked, example, paths, scratch)):
            group, first = paths[path, _LAST_GROUP], paths[path, _FIRST_ENTRY]
            if first == NONE or graph.targets[first] != answer != graph.owners[group]:
                chains[count], sizes[count] = paths[path, _CHAIN], size_of(graph, group)
                hits[count] = position_of(graph.targets, graph.bounds[group], graph.bounds[group + 1], answer) >= 0
                count += 1
    return chains[:count], sizes[:count], hits[:count]


@kernel
def _totals(found: Ints, chains: Ints, sizes: Ints) -> Ints:
    totals = np.zeros(len(found) + 1, np.int64)  # the last one takes the chains that were not found
    for path in range(len(chains)):
        totals[position_of(found, 0, len(found), chains[path])] += sizes[path]
    return totals[:-1]


@in_place
def _walk(graph: Adjacency, start: int, asked: int, left_out: int, paths: Ints, scratch: Ints) -> int:
    """Fill `paths` with walks from `start`. Each ends in a whole group. Returns how many there are."""
    count = 0
    for group in spread(graph.starts[start], graph.starts[start + 1], 256):
        if group != asked:
            count = _note(paths, count, graph.relations[group] + 1, group, NONE, NONE)
    firsts = sample(graph, start, scratch[0, :48])
    for first in firsts:
        middle, chain = graph.targets[first], (relation_of(graph, first) + 1) * _BASE
        if first == left_out or middle == start:
            continue
        for group in spread(graph.starts[middle], graph.starts[middle + 1], 768 // len(firsts)):
            count = _note(paths, count, chain + graph.relations[group] + 1, group, first, NONE)
        for second in sample(graph, middle, scratch[1, : 128 // len(firsts)]):
            far, longer = graph.targets[second], (chain + relation_of(graph, second) + 1) * _BASE
            if start != far != middle:
                for group in spread(graph.starts[far], graph.starts[far + 1], 8):
                    count = _note(paths, count, longer + graph.relations[group] + 1, group, first, second)
    return count


@in_place
def _note(paths: Ints, count: int, chain: int, group: int, first: int, second: int) -> int:
    paths[count, _CHAIN], paths[count, _LAST_GROUP] = chain, group
    paths[count, _FIRST_ENTRY], paths[count, _SECOND_ENTRY] = first, second
    return count + 1


def _follow(batch: QueryBatch, out: Accumulator) -> None:
    distinct, kinds = np.unique(batch.relations, return_inverse=True)
    rules = [batch.index.cached(mine, relation) for relation in distinct.tolist()]
    starts = np.cumsum([0, *(len(each.chains) for each in rules)])
    joined = PathRules(*map(np.concatenate, zip(*rules, strict=True)))
    _follow_paths(batch.graph, batch.anchors, batch.relations, joined, starts[kinds], starts[kinds + 1], out)


@kernel
def _follow_paths(
    graph: Adjacency, anchors: Ints, relations: Ints, rules: PathRules, starts: Ints, stops: Ints, out: Accumulator
) -> None:
    """Query q has the rules `starts[q]:stops[q]`."""
    paths, scratch = np.empty((_MOST_PATHS, 4), np.int64), np.empty((2, 64), np.int64)
    for row, anchor in enumerate(anchors):
        begin(out, row)
        if starts[row] == stops[row]:
            continue
        for path in range(_walk(graph, anchor, group_of(graph, anchor, relations[row]), NONE, paths, scratch)):
            rule = position_of(rules.chains, starts[row], stops[row], paths[path, _CHAIN])
            if rule == NONE or rules.confidences[rule] < _LEAST_CONFIDENCE:
                continue
            first, second = paths[path, _FIRST_ENTRY], paths[path, _SECOND_ENTRY]
            confidence, column = rules.confidences[rule], 0
            for step in (first, second):
                if step != NONE:
                    confidence *= graph.strengths[step]
                    column += 1
            for entry in entries_of(graph, paths[path, _LAST_GROUP], 32):
                target = graph.targets[entry]
                if first == NONE or target != graph.targets[first]:
                    add(out, row, target, column, confidence * graph.strengths[entry], (first, second, entry))


FAMILY = walking_family(
    "paths", {f"length {steps}": 1.0 for steps in (1, 2, 3)}, _follow, "Such a path often implies it: {edges}."
)
