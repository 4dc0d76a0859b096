import numpy as np
from conftest import knowledge_base

from taxokg.matching import search
from taxokg.matching.duplicates import clusters
from taxokg.matching.terms import PhraseVectors, Terms
from taxokg.text.encoder import unit


def test_the_search_by_clusters_finds_what_the_exact_one_does(monkeypatch):
    rng = np.random.default_rng(0)
    vectors = unit(rng.normal(size=(2000, 16)).astype(np.float32))
    queries = unit(vectors + rng.normal(scale=0.05, size=vectors.shape).astype(np.float32))
    exact = search.nearest(queries, vectors, 1)
    monkeypatch.setattr(search, "_MOST_EXACT_PRODUCTS", 0)
    found = search.nearest(queries, vectors, 1)
    assert len(found) == 2000
    assert len({*map(tuple, found.tolist())} & {*map(tuple, exact.tolist())}) > 1980


def test_candidates_grow_with_the_names_even_if_all_share_one():
    kb = knowledge_base([(f"shelf {n} > Other", "is_a", "shop") for n in range(600)])
    kb = kb.with_names(kb.entities.labelled(dict.fromkeys(kb.entities.ids, "Other")))
    terms = Terms(kb)
    vectors = search.term_vectors(terms, PhraseVectors(None))
    pairs = search.usable(search.TextIndex(terms, vectors).candidates(terms, vectors), terms, terms)
    assert len(pairs) < 25 * 600
    assert len(np.unique(pairs)) == len(terms)


def test_a_chain_never_joins_a_pair_that_is_apart():
    groups = clusters(5, same=np.array([[0, 1], [3, 2], [1, 2], [3, 4]]), apart=np.array([[3, 0]]))
    assert groups[0] == groups[1] != groups[2] == groups[3] == groups[4]
