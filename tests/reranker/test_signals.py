"""The evidence kernels, against slow versions written from the definitions."""

from collections import Counter

import numpy as np
import pytest
from conftest import knowledge_base, random_rows

from taxokg.reranker import hiding, tally
from taxokg.reranker.index import Index
from taxokg.reranker.rules import mine
from taxokg.reranker.shortlist import FEATURES
from taxokg.text.embeddings import TextEmbeddings
from taxokg.text.encoder import TextEncoder

COLUMNS = {name: column for column, (name, _) in enumerate(FEATURES)}


def index_of(rows):
    kb = knowledge_base(rows)
    return Index.of(kb, TextEmbeddings.of(kb, TextEncoder()))


def features(index, given, relation, candidate, inverse=False):
    entities, relation = index.kb.entities.numbers, 2 * index.kb.relations.numbers[relation] + inverse
    nobody, named = np.zeros(len(entities), bool), np.array([[entities[candidate]]])
    found = index.shortlists(np.array([entities[given]]), np.array([relation]), nobody, 0, named)
    return {name: found.features[0, 0, column] for name, column in COLUMNS.items()}


@pytest.mark.parametrize("seed", range(3))
def test_links_hold_every_edge_at_both_ends(seed):
    kb = knowledge_base(random_rows(seed))
    links = kb.adjacency
    assert Counter(map(tuple, links.edges(np.arange(2 * len(kb))))) == dict.fromkeys(map(tuple, kb.edges), 2)
    assert (links.owners[links.mirrors] == links.targets).all()
    assert (links.relations[links.mirrors] == links.relations[links.groups] ^ 1).all()


@pytest.mark.parametrize("seed", range(3))
def test_counts_and_likeness_by_facts(seed):
    rows = [row for row in random_rows(seed) if row[1] != "is_a"]
    index = index_of(rows)
    pairs = [(h, (r, t)) for h, r, t in rows] + [(t, (h, r)) for h, r, t in rows]
    holders = Counter(fact for _, fact in pairs)

    def vector(entity):
        return np.array([((entity, fact) in pairs) * count**-0.25 for fact, count in holders.items()])

    for (given, relation, _), (other, _, _) in zip(rows[::9], rows[::-7], strict=False):
        found, one, two = features(index, given, relation, other), vector(given), vector(other)
        assert found["alike by facts"] == pytest.approx(one @ two / np.sqrt((one @ one) * (two @ two)), abs=1e-5)
        assert found["as the answer"] == sum(row[1:] == (relation, other) for row in rows)
        assert found["any link"] == sum((h, t) == (given, other) for h, _, t in rows) + sum(
            (t, h) == (given, other) for h, _, t in rows
        )


def chain_rows():
    """Whoever lives in a town of a land is its citizen, except that it is not stated for person 0."""
    rows = [(f"p{n}", "lives in", f"town{n}") for n in range(11)] + [(f"town{n}", "in", f"land{n}") for n in range(11)]
    return rows + [(f"p{n}", "citizen of", f"land{n}") for n in range(1, 11)]


def test_a_path_rule_holds_ten_times_in_ten_and_five_imagined_failures():
    index = index_of(chain_rows())
    assert mine(index.tables.links, 2 * index.kb.relations.numbers["citizen of"]).confidences == pytest.approx(
        [10 / 15]
    )
    assert features(index, "p0", "citizen of", "land0")["path of 2"] == pytest.approx(10 / 15)
    assert features(index, "land0", "citizen of", "p0", inverse=True)["path of 2"] == pytest.approx(10 / 15)
    assert features(index, "p0", "citizen of", "land1")["path of 2"] == 0


def test_the_taxonomy_lends_facts_down_up_and_across():
    rows = [("otter", "is_a", "mammal"), ("seal", "is_a", "mammal"), ("mammal", "has", "fur"), ("seal", "has", "fins")]
    index = index_of(rows)
    assert features(index, "otter", "has", "fur")["parents"] == 1
    assert features(index, "mammal", "has", "fins")["children"] == 0.5
    assert features(index, "otter", "has", "fins")["siblings"] == 0.5
    assert features(index, "otter", "has", "fur")["siblings"] == 0


def test_wording():
    index = index_of([("sea otters", "r", "otter"), ("kelp, a plant of the sea", "r", "plant")])
    assert features(index, "sea otters", "r", "otter")["given ends in it"] == 1
    assert features(index, "otter", "r", "sea otters")["given ends in it"] == 0
    assert features(index, "otter", "r", "sea otters")["candidate ends in it"] == 1
    defined = features(index, "kelp, a plant of the sea", "r", "plant")
    assert (defined["given ends in it"], defined["given mentions it"] > 0) == (0, True)


def test_a_hub_is_sampled_and_known_answers_are_never_retrieved():
    rows = [(f"leaf{n}", "r", "hub") for n in range(tally.MOST_CANDIDATES + 100)] + [("x", "s", "hub")]
    kb = knowledge_base(rows)
    index, hub = Index.of(kb, TextEmbeddings.of(kb, None)), kb.entities.numbers["hub"]
    found = index.shortlists(np.array([hub]), np.array([3]), np.ones(len(kb.entities), bool), 9, np.array([[hub]]))
    assert sorted(kb.entities.ids[n] for n in found.candidates[0] if n >= 0) == ["hub", "x"]


@pytest.mark.parametrize("seed", range(3))
def test_a_fold_shows_no_edge_that_it_asks_about(seed):
    kb, asked = knowledge_base(random_rows(seed, entities=60, edges=300)), set()
    for fold in hiding.folds(kb, seed):
        assert not set(map(tuple, fold.hidden)) & set(map(tuple, hiding.directed(fold.visible.edges)))
        asked |= set(map(tuple, fold.hidden))
    assert set(map(tuple, kb.edges * [1, 2, 1])) <= asked <= set(map(tuple, hiding.directed(kb.edges)))
