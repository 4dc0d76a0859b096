import numpy as np
import pytest
from conftest import knowledge_base, rows_of

from taxokg import Dataset, KnowledgeBase
from taxokg.kb.splits import hold_out, split_edges, twin_groups, validation_split

INVERSES = {"related": "related", "part of": "has part", "has part": "part of", "is_a": "tops", "tops": "is_a"}


def twinned_rows():
    rng = np.random.default_rng(0)
    rows = {(f"e{n}", "is_a", f"c{n % 5}") for n in range(60)}
    for relation in ("related", "part of"):
        rows |= {(f"e{head}", relation, f"e{tail}") for head, tail in rng.integers(60, size=(150, 2))}
    return sorted(rows | {(tail, INVERSES[relation], head) for head, relation, tail in rows})


def test_twins_are_mirrors_and_the_edges_of_inverse_relations():
    rows = [(f"a{n}", relation, f"b{n}") for n in range(12) for relation in ("in", "sees")]
    rows += [(f"b{n}", "has", f"a{n}") for n in range(6)] + [(f"x{n}", "eats", f"y{n}") for n in range(12)]
    rows = [row for row in rows if row[1] != "sees" or row[0] == "a11"]
    rows += [("b7", "eats", "a7"), ("b8", "eats", "a8"), ("y0", "eats", "x0"), ("x1", "eats", "x1")]
    kb = knowledge_base(rows)
    groups, edges = twin_groups(kb), kb.to_table().rows()
    members = [frozenset(edges[n] for n in np.flatnonzero(groups == group)) for group in range(groups.max() + 1)]
    inverses = {frozenset([(f"a{n}", "in", f"b{n}"), (f"b{n}", "has", f"a{n}")]) for n in range(6)}
    mirror = frozenset([("x0", "eats", "y0"), ("y0", "eats", "x0")])
    assert {group for group in members if len(group) != 1} == inverses | {mirror}
    assert not len(twin_groups(KnowledgeBase()))


@pytest.mark.parametrize("kind", ["paper", "unseen-entity", "transductive", "validation"])
def test_no_split_parts_an_edge_from_its_twin(kind):
    kb = knowledge_base(twinned_rows())
    parts = hold_out(kb, 0) if kind == "validation" else split_edges(kb, kind, None, None, 0).parts.values()
    assert sum(map(len, parts)) == len(kb)
    for rows in map(rows_of, parts):
        assert rows and rows == {(tail, INVERSES[relation], head) for head, relation, tail in rows}


def test_validation_edges_that_only_repeat_training_edges_give_way_to_a_split(caplog):
    rows = twinned_rows()
    train, valid = validation_split(Dataset(knowledge_base(rows), knowledge_base(rows[:30])), 0)
    assert len(valid) and not rows_of(train) & rows_of(valid)
    assert "30 of the 30 validation edges" in caplog.text
