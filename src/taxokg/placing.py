"""Choose parents for terms from a scorer's answers: for each term alone, or for a batch that is placed together."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache, partial
from itertools import islice
from typing import NamedTuple

import numpy as np
from scipy import sparse
from scipy.sparse import csgraph
from scipy.special import expit, log_expit

from taxokg.arrays import Ints, Reals
from taxokg.kb import taxonomy
from taxokg.kb.adjacency import UP
from taxokg.kb.graph import IS_A, KnowledgeBase
from taxokg.kb.taxonomy import reach
from taxokg.scorer import NOT_RERANKED, Scored, Scorer

Allows = Callable[[int, int], bool]  # whether an anchor may have an answer
Parents = dict[int, list[Scored]]  # of each term, best first

_SPARE = 2  # further answers to ask for, since some will be ruled out
_GROWTH = 4
_FEWEST_OPTIONS = 10  # of a term in a batch, so that its first parent does not depend on how many are wanted


class Hierarchy(NamedTuple):
    """The is-a edges as they stand, which may be newer than the scorer's."""

    parents: Callable[[int], Sequence[int]]
    children: Callable[[int], Sequence[int]]

    @classmethod
    def of(cls, kb: KnowledgeBase) -> Hierarchy:
        return cls(partial(taxonomy.parents, kb), partial(taxonomy.children, kb))

    def unrelated(self) -> Allows:
        """Rules out a term itself, its ancestors and its descendants: such an edge is implied, or makes a cycle."""

        @lru_cache(maxsize=1)  # a term's answers are checked one after another
        def relatives(term: int) -> set[int]:
            return {*reach([term], self.parents), *reach([term], self.children)}

        return lambda term, other: other not in relatives(term)


def possible_parents(scorer: Scorer, kb: KnowledgeBase, leaves: bool = False) -> Ints:
    """The terms of `kb` to offer. Only a calibrated model has learned how often a leaf gains children."""
    if leaves:
        offered = np.setdiff1d(kb.taxonomy[:, 0], kb.concepts)
    else:
        offered = np.arange(len(kb.entities)) if scorer.calibrated else kb.concepts
    return offered[~kb.obsolete[offered]]


def probability(score: float) -> float:
    """Of a calibrated score."""
    return float(expit(score)) if score > NOT_RERANKED else 0.0


class BestAnswers:
    """A scorer's best answers for one relation. They are asked for in large calls, and remembered.

    A calibrated score presumes that an answer is missing. That is sure for the parent of a term that has none, but not
    for a further parent or for a fact, so those scores take in the chance that anything is missing.
    """

    def __init__(
        self, scorer: Scorer, candidates: Ints, relation: int = IS_A, *, inverse: bool = False, exclusive: bool = False
    ) -> None:
        self.scorer, self.candidates, self.relation = scorer, candidates, relation
        self.inverse, self.exclusive = inverse, exclusive
        self._answers: dict[int, tuple[int, list[Scored]]] = {}  # with the number that was asked for

    def best(self, anchors: Iterable[int], count: int, allows: Allows) -> dict[int, list[Scored]]:
        """The best `count` allowed answers of each anchor. Those that run short are asked again, for more."""
        found: dict[int, list[Scored]] = {anchor: [] for anchor in anchors}
        pending, top = list(found) if len(self.candidates) else [], count + _SPARE
        while pending:
            self._ask([anchor for anchor in pending if self._answers.get(anchor, (0,))[0] < top], top)
            for anchor in pending:
                allowed = (answer for answer in self._answers[anchor][1] if allows(anchor, answer.entity))
                found[anchor] = list(islice(allowed, count))
            pending = [anchor for anchor in pending if len(found[anchor]) < count and self._may_have_more(anchor)]
            top *= _GROWTH
        return found

    def _may_have_more(self, anchor: int) -> bool:
        asked, answers = self._answers[anchor]
        return len(answers) == asked

    def _ask(self, wanted: list[int], top: int) -> None:
        if not wanted:
            return
        scorer, anchors, relations = self.scorer, np.array(wanted), np.full(len(wanted), self.relation)
        answers = scorer.best_answers(anchors, relations, self.inverse, self.candidates, top, exclusive=self.exclusive)
        unsure = np.flatnonzero((relations != IS_A) | (scorer.kb.adjacency.sizes(anchors, UP) > 0))
        for row in () if self.inverse else unsure:
            answers[row] = [answer._replace(score=scaled_odds(answer.score, answer.gap)) for answer in answers[row]]
        self._answers.update((anchor, (top, own)) for anchor, own in zip(wanted, answers, strict=True))


def scaled_odds(score: float, factor: float) -> float:
    """The log odds of a probability times `factor`. It stays above the scores of answers that were not reranked."""
    if score <= NOT_RERANKED or factor >= 1:
        return score
    product = log_expit(score) + np.log(max(factor, 1e-12))
    return max(float(product - np.log(-np.expm1(product))), NOT_RERANKED + 1)


class BatchPlacer:
    """Places `terms` under `candidates` and, with a calibrated scorer, the new ones under each other too.

    With `exclusive`, only `candidates` are offered, and they share all the probability.
    """

    def __init__(self, scorer: Scorer, terms: Ints, candidates: Ints, exclusive: bool = False) -> None:
        in_taxonomy = scorer.kb.ends_of(scorer.kb.taxonomy)
        self.terms: list[int] = np.unique(terms).tolist()
        self.new = {term for term in self.terms if not in_taxonomy[term]}
        new = np.array(sorted(self.new), np.int64)
        existing = np.setdiff1d(candidates, new)
        self._among_existing = self._among_all = BestAnswers(scorer, existing, exclusive=exclusive)
        if scorer.calibrated and not exclusive:
            self._among_all = BestAnswers(scorer, np.union1d(existing, new))

    def place(self, count: int, hierarchy: Hierarchy, allows: Allows = lambda *_: True) -> Parents:
        """The best `count` parents of each term. Together they make no cycle, and the first ones reach the taxonomy."""
        unplaced = [term for term in self.terms if term in self.new and not hierarchy.parents(term)]
        unrelated = hierarchy.unrelated()
        options = self._options(count, set(unplaced), lambda *edge: unrelated(*edge) and allows(*edge))
        firsts = _first_parents({term: options[term] for term in unplaced})
        others = [(term, each) for term in self.terms for each in options[term] if each is not firsts.get(term)]
        chosen: Parents = {term: [] for term in self.terms}
        suggested: dict[int, list[int]] = defaultdict(list)

        def above(entity: int) -> list[int]:
            return [*hierarchy.parents(entity), *suggested.get(entity, ())]

        for term, parent in [*firsts.items(), *sorted(others, key=lambda other: -other[1].score)]:
            if len(chosen[term]) < count and term not in reach([parent.entity], above):
                chosen[term].append(parent)
                suggested[term].append(parent.entity)
        return chosen

    def _options(self, count: int, unplaced: set[int], allows: Allows) -> Parents:
        """Any unplaced parent may have to give way to avoid a cycle, so each term gets `count` others too."""
        options = self._among_all.best(self.terms, max(count, _FEWEST_OPTIONS), allows)
        short = [term for term, own in options.items() if sum(each.entity not in unplaced for each in own) < count]
        for term, more in self._among_existing.best(short, count, allows).items():
            # These had less competition, yet they ranked below the others.
            have, lowest = {each.entity for each in options[term]}, min((e.score for e in options[term]), default=0.0)
            options[term] += [e._replace(score=min(e.score, lowest)) for e in more if e.entity not in have]
        return options


def _first_parents(options: Parents) -> dict[int, Scored]:
    """One option for each term, such that all ways up leave these terms, at the highest total probability."""
    nodes, outside = {term: node for node, term in enumerate(options)}, len(options)
    # Going without a parent is the last resort, and makes sure that there is a solution.
    choices = [(term, each) for term, own in options.items() for each in (*own, None)]
    children = np.array([nodes[term] for term, _ in choices], np.int64)
    parents = np.array([nodes.get(each.entity, outside) if each else outside for _, each in choices], np.int64)
    weights = np.array([probability(each.score) if each else -len(options) for _, each in choices], np.float64)
    chosen = (choices[position] for position in heaviest_tree(children, parents, weights, outside + 1))
    return {term: parent for term, parent in chosen if parent}


def heaviest_tree(children: Ints, parents: Ints, weights: Reals, nodes: int) -> Ints:
    """The positions of the edges in a maximum spanning arborescence, by the algorithm of Chu, Liu and Edmonds.

    The root is the one node that is no edge's child. Every other node must have an edge to it.
    """
    rounds = []
    while True:
        order = np.lexsort((-weights, children))
        best = order[np.diff(children[order], prepend=-1) > 0]
        graph = sparse.coo_array((np.ones(len(best)), (children[best], parents[best])), shape=(nodes, nodes))
        count, groups = csgraph.connected_components(graph, connection="strong")
        if count == nodes:
            break
        # Each cycle becomes one node. Leaving it by an edge costs what that edge's child gives up.
        kept, given_up = np.flatnonzero(groups[children] != groups[parents]), np.zeros(nodes)
        given_up[children[best]] = weights[best]
        rounds.append((best, kept, children))
        weights = (weights - given_up[children])[kept]
        children, parents, nodes = groups[children[kept]], groups[parents[kept]], count
    for earlier_best, kept, children in reversed(rounds):
        leaving = kept[best]
        best = np.concatenate([leaving, earlier_best[~np.isin(children[earlier_best], children[leaving])]])
    return np.sort(best)


def parents_first(terms: Iterable[int], chosen: Parents) -> list[int]:
    """`terms` in their own order, except that a term comes after those of them that are suggested as its parents."""
    ordered: dict[int, None] = {}
    stack = list(terms)[::-1]
    while stack:
        term = stack[-1]
        waiting = [each.entity for each in chosen[term] if each.entity in chosen and each.entity not in ordered]
        if waiting:
            stack += reversed(waiting)
        else:
            ordered[stack.pop()] = None
    return list(ordered)
