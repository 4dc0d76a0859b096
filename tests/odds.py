"""A model whose probabilities a test writes down."""

from dataclasses import dataclass, field

import numpy as np
from conftest import knowledge_base
from scipy.special import logit

from taxokg import Config, KnowledgeBase, Model
from taxokg.matching.matcher import Same
from taxokg.scorer import Scored, Scorer

UNLISTED = 0.001
PLANTS = [("berry", "fruit"), ("drupe", "fruit"), ("nut", "fruit"), ("fruit", "organ"), ("root", "organ")]


@dataclass
class OddsScorer(Scorer):
    kb: KnowledgeBase
    model: "OddsModel"
    calibrated = True

    def _scores(self, anchors, relations, inverse, candidates):
        ids, table = np.array(self.kb.entities.ids), self.model.probabilities
        pairs = zip(ids[anchors], np.broadcast_to(ids[candidates], (len(anchors), candidates.shape[1])), strict=True)
        rows = [[table.get((anchor, other), UNLISTED) for other in row] for anchor, row in pairs]
        return logit(rows).astype("f").reshape(len(anchors), candidates.shape[1])

    def best_answers(self, anchors, relations, inverse, candidates, top, *, exclusive=False):
        self.model.calls.append((len(anchors), exclusive, self.kb))
        found = super().best_answers(anchors, relations, inverse, candidates, top)
        return [[answer._replace(gap=0.25) for answer in answers] for answers in found]

    def children_to_move(self, terms, parents):
        names = self.kb.entities
        moves = (self.model.moves.get((names.ids[t], names.ids[p]), {}) for t, p in zip(terms, parents, strict=True))
        return [[Scored(names.numbers[child], logit(chance)) for child, chance in own.items()] for own in moves]


@dataclass(eq=False, repr=False)
class OddsModel(Model):
    probabilities: dict = field(default_factory=dict)  # by (term, answer)
    moves: dict = field(default_factory=dict)  # by (term, parent): children with probabilities
    same: dict = field(default_factory=dict)  # by term: the terms that it may be, with probabilities
    calls: list = field(default_factory=list)

    @property
    def matcher(self):
        return self

    def same_terms(self, terms):
        found = (self.same.get(term, {}).items() for term in terms.ids)
        return [[Same(name, name, chance, [], name in terms.ids) for name, chance in own] for own in found]

    def scorer(self, kb):
        return OddsScorer(kb, self)


def odds_model(probabilities, moves=None, kb=None):
    kb = kb or knowledge_base([(child, "is_a", parent) for child, parent in PLANTS] + [("nut", "part of", "root")])
    return OddsModel(Config(model="frequency"), kb, None, probabilities=probabilities, moves=moves or {})
