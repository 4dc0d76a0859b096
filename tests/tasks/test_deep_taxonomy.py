from collections import Counter
from types import SimpleNamespace

from conftest import knowledge_base

from taxokg.kb.edited import EditedKB
from taxokg.scorer import Scored, Scorer
from taxokg.tasks.suggestions import Finder, Wanted

DEPTH = 2000


class NeighbourScorer(Scorer):
    """Prefers the terms next to the anchor in the chain, as a trained model does, and then the one off it."""

    calibrated = True

    def __init__(self, kb):
        self.kb, self.queries = kb, 0

    def best_answers(self, anchors, relations, inverse, candidates, top, **_):
        self.queries += len(anchors)
        near = [[(anchor + step) % DEPTH for step in (-2, -3, 1, 2) if anchor < DEPTH] for anchor in anchors.tolist()]
        return [[*(Scored(each, 1.0) for each in own), Scored(DEPTH, 0.0)] for own in near]

    def _scores(self, anchors, relations, inverse, candidates):
        return candidates * 0.0


def test_a_deep_chain_is_completed_in_near_linear_work_with_progress(monkeypatch):
    names = [f"n{number:04}" for number in range(DEPTH)]
    kb = knowledge_base([*zip(names[1:], ["is_a"] * DEPTH, names, strict=False), ("other", "is_a", names[-1500])])
    scorer, calls, shares, parents = NeighbourScorer(kb), Counter(), [], EditedKB.parents
    monkeypatch.setattr(EditedKB, "parents", lambda self, name: calls.update([name]) or parents(self, name))
    finder = Finder(SimpleNamespace(kb=kb, scorer=lambda _: scorer), lambda _, share, __: shares.append(share))
    found = finder.find(EditedKB(kb), Wanted(), 1000)
    assert len(found) == 1000 and {each.tail.id for each in found} == {"other"}
    assert [term.id for term in found[-1].path] == [*names[:501], "other"]
    assert scorer.queries <= DEPTH + 1 and calls.total() < 10 * DEPTH
    assert len(shares) > 2 and shares == sorted(shares) and shares[-1] == 1
