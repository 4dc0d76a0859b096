"""No learner may see an edge, or the twin of an edge, that it is examined on."""

import numpy as np
import pytest
from conftest import knowledge_base, random_rows, rows_of

from taxokg import Config, Dataset
from taxokg.kb.adjacency import DOWN, UP
from taxokg.reranker.folds import directed, folds, release_fold
from taxokg.reranker.holdout import KEPT, HeldOut, without_terms
from taxokg.reranker.training import Split

PLANTS = [("berry", "fleshy"), ("drupe", "fleshy"), ("fleshy", "fruit"), ("nut", "fruit"), ("fruit", "organ")]


def tuples(rows):
    return set(map(tuple, rows.tolist()))


def tree_rows(seed, terms=300):
    rng = np.random.default_rng(seed)
    rows = [(f"t{n}", "is_a", f"t{rng.integers(n)}") for n in range(1, terms)]
    return rows + [(f"t{h}", "near", f"t{t}") for h, t in rng.integers(terms, size=(terms, 2))]


def marked(kb, names):
    return np.isin(kb.entities.ids, names)


@pytest.mark.parametrize("seed", range(3))
def test_a_fold_shows_no_edge_that_it_asks_about(seed):
    kb, asked, rng = knowledge_base(random_rows(seed, entities=60, edges=300)), set(), np.random.default_rng(seed)
    for fold in folds(HeldOut.of(kb, 60, 300, rng), rng, release_passes=2, gaps=True):
        assert not tuples(fold.hidden) & tuples(directed(fold.visible.edges))
        asked |= tuples(fold.hidden)
    assert tuples(directed(kb.facts)) <= asked <= tuples(directed(kb.edges))


def test_a_fold_hides_a_fact_with_its_mirror():
    pairs = [row for row in random_rows(0, entities=80, relations=1) if row[1] != "is_a"]
    kb, rng = knowledge_base(pairs + [row[::-1] for row in pairs]), np.random.default_rng(0)
    found = list(folds(HeldOut.of(kb, 0, 100, rng), rng, release_passes=0, gaps=True))
    assert len(found) > 3
    for fold in found:
        assert not tuples(fold.hidden[:, ::2]) & tuples(directed(fold.visible.edges)[:, ::2])


def test_the_children_of_a_new_term_wait_under_its_nearest_old_ancestor():
    kb = knowledge_base([(child, "is_a", parent) for child, parent in PLANTS] + [("fleshy", "has", "nut")])
    rest = without_terms(kb, marked(kb, ["fleshy", "fruit"]))
    assert rows_of(rest) == {(child, "is_a", "organ") for child in ("berry", "drupe", "nut")}


@pytest.mark.parametrize(("offered", "parent_of_berry"), [(True, "fleshy"), (False, "fruit")])
def test_a_release_asks_for_parents_and_children(offered, parent_of_berry):
    kb = knowledge_base([(child, "is_a", parent) for child, parent in PLANTS])
    fold, ids = (
        release_fold(kb, marked(kb, ["fleshy", "berry"]), False, offered, np.random.default_rng(0)),
        kb.entities.ids,
    )
    hidden = {(ids[anchor], relation, ids[answer]) for anchor, relation, answer in fold.hidden}
    assert hidden >= {("berry", UP, parent_of_berry), ("fleshy", UP, "fruit"), ("fleshy", DOWN, "drupe")}
    assert fold.query_sets[0].allowed[ids.index("fleshy")] == offered


@pytest.mark.parametrize("encoder", ["text", "ids"])
@pytest.mark.parametrize("seed", range(2))
def test_the_embedding_model_sees_nothing_of_the_ranker_or_the_validation(encoder, seed):
    kb = knowledge_base(tree_rows(seed))
    split = Split.of(Dataset(kb), Config(encoder=encoder, seed=seed))
    assert not rows_of(split.valid) & rows_of(split.train)
    assert 30 < len(split.valid) < 80
    for held in (split.validation, split.unlearned):
        assert not split.learned.states(held.edges()).any()
        assert encoder == "ids" or not split.learned.degrees[held.terms != KEPT].any()
    rng = np.random.default_rng(0)
    for fold in folds(split.unlearned, rng, release_passes=3 * (encoder == "text"), gaps=True):
        assert not tuples(fold.hidden) & tuples(directed(split.learned.edges))
