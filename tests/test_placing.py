from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from taxokg.placing import heaviest_tree


def reaches_root(parent_of, root):
    for node in parent_of:
        for _ in parent_of:
            node = parent_of.get(node, root)
        if node != root:
            return False
    return True


@pytest.mark.parametrize("root_weight", [0.05, 1])
@given(seed=st.integers(0, 10**6), nodes=st.integers(1, 5))
def test_the_tree_is_the_heaviest_of_all(seed, nodes, root_weight):
    table = np.random.default_rng(seed).random((nodes, nodes + 1)) * ([1] * nodes + [root_weight])
    children, parents = np.nonzero(~np.eye(nodes, nodes + 1, dtype=bool))
    chosen = heaviest_tree(children, parents, table[children, parents], nodes + 1)
    trees = [own for own in product(range(nodes + 1), repeat=nodes) if reaches_root(dict(enumerate(own)), nodes)]
    assert tuple(parents[chosen]) == max(trees, key=lambda own: table[range(nodes), own].sum())
