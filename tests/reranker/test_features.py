"""The feature families, against slow versions written from the definitions."""

from collections import Counter

import numpy as np
import polars as pl
import pytest
from conftest import knowledge_base, random_rows

import taxokg
from taxokg.reranker.batch import SHORTLIST, Queries, QueryBatch
from taxokg.reranker.feature_batch import COLUMNS, QUERY_COLUMNS, featurize
from taxokg.reranker.features import FAMILIES
from taxokg.reranker.features.paths import mine
from taxokg.reranker.index import GraphIndex
from taxokg.reranker.retrieval import retrieve
from taxokg.text.embeddings import TextEmbeddings
from taxokg.text.encoder import TextEncoder


def index_of(kb):
    kb = knowledge_base(kb) if isinstance(kb, list) else kb
    return GraphIndex.of(kb, TextEmbeddings.of(kb, TextEncoder()), None)


def features(index, anchor, relation, candidate, inverse=False):
    entities = index.kb.entities.numbers
    relation = 2 * index.kb.relations.numbers.get(relation, 0) + inverse
    nobody, extra = np.zeros(len(entities), bool), np.array([[entities[candidate]]])
    batch = featurize(QueryBatch(index, Queries(np.array([entities[anchor]]), np.array([relation]), nobody, extra)))
    return dict(zip(COLUMNS, batch.features[0, SHORTLIST].tolist(), strict=True))


def sum_of(value):
    return pytest.approx(np.log1p(value / 0.002) / 3, abs=1e-5)


def test_every_column_has_a_name_of_its_own_and_a_value_of_modest_size():
    index = index_of(random_rows(0))
    for relation in (0, 1, 2):
        batch = featurize(QueryBatch(index, Queries(np.arange(9), np.full(9, relation), np.ones(30, bool))))
        assert (batch.features.shape[2], batch.query_features.shape[1]) == (len(set(COLUMNS)), len(set(QUERY_COLUMNS)))
        assert batch.features.abs().max() < 10


def test_a_family_of_the_wrong_shape_is_named(monkeypatch):
    wrong = FAMILIES[0]._replace(name="odd", compute=lambda batch, candidates: np.zeros(3))
    monkeypatch.setattr("taxokg.reranker.feature_batch.FAMILIES", [wrong])
    with pytest.raises(ValueError, match="'odd' gave the shape"):
        features(index_of(random_rows(0)), "e1", "r1", "e2")


@pytest.mark.parametrize("seed", range(3))
def test_the_adjacency_holds_every_edge_at_both_ends(seed):
    kb = knowledge_base(random_rows(seed))
    graph = kb.adjacency
    assert Counter(map(tuple, graph.edges(np.arange(2 * len(kb))))) == dict.fromkeys(map(tuple, kb.edges), 2)
    assert (graph.owners[graph.mirrors] == graph.targets).all()
    assert (graph.relations[graph.mirrors] == graph.relations[graph.groups] ^ 1).all()


@pytest.mark.parametrize("seed", range(3))
def test_counts_and_similarity_by_facts(seed):
    rows = [row for row in random_rows(seed) if row[1] != "is_a"]
    index = index_of(rows)
    pairs = [(h, (r, t)) for h, r, t in rows] + [(t, (h, r)) for h, r, t in rows]
    holders = Counter(fact for _, fact in pairs)

    def vector(entity):
        return np.array([((entity, fact) in pairs) * count**-0.25 for fact, count in holders.items()])

    for (anchor, relation, _), (other, _, _) in zip(rows[::9], rows[::-7], strict=False):
        found, one, two = features(index, anchor, relation, other), vector(anchor), vector(other)
        cosine = one @ two / np.sqrt((one @ one) * (two @ two))
        assert found["similarity: by facts"] / 3 == pytest.approx(cosine, abs=1e-5)
        answered = sum(row[1:] == (relation, other) for row in rows)
        assert found["counts: as the answer"] == pytest.approx(np.log1p(answered) / 2)
        ends = [ends for h, _, t in rows for ends in ((h, t), (t, h))]
        assert found["links: any"] == sum_of(ends.count((anchor, other)))


def chain_rows():
    """Whoever lives in a town of a land is its citizen, except that it is not stated for person 0."""
    rows = [(f"p{n}", "lives in", f"town{n}") for n in range(11)] + [(f"town{n}", "in", f"land{n}") for n in range(11)]
    return rows + [(f"p{n}", "citizen of", f"land{n}") for n in range(1, 11)]


def test_a_path_rule_holds_ten_times_in_ten_and_five_imagined_failures():
    index = index_of(chain_rows())
    assert mine(index, 2 * index.kb.relations.numbers["citizen of"]).confidences == pytest.approx([10 / 15])
    assert features(index, "p0", "citizen of", "land0")["paths: length 2"] == sum_of(10 / 15)
    assert features(index, "land0", "citizen of", "p0", inverse=True)["paths: length 2"] == sum_of(10 / 15)
    assert features(index, "p0", "citizen of", "land1")["paths: length 2"] == 0


def test_relatives_share_facts_down_up_and_across():
    rows = [("otter", "is_a", "mammal"), ("seal", "is_a", "mammal"), ("mammal", "has", "fur"), ("seal", "has", "fins")]
    index = index_of(rows)
    assert features(index, "otter", "has", "fur")["relatives: parents"] == sum_of(1)
    assert features(index, "mammal", "has", "fins")["relatives: children"] == sum_of(0.5)
    assert features(index, "otter", "has", "fins")["relatives: siblings"] == sum_of(0.5)
    assert features(index, "otter", "has", "fur")["relatives: siblings"] == 0


@pytest.mark.parametrize(
    ("anchor", "candidate", "true", "false"),
    [
        ("sea otters", "otter", ["ends in it", "has its head word", "is one word longer"], ["starts with it"]),
        ("otter", "sea otters", ["has its head word"], ["ends in it", "is one word longer"]),
        ("zone of a nodule", "zone", ["ends in it", "starts with it"], []),
        ("zone of a nodule", "nodule", [], ["has its head word"]),
        ("infection zone", "plant tissue", ["has it as genus", "mentions it"], ["ends in it"]),
        ("infection zone", "nodule", ["mentions it"], ["has it as genus", "has its head word as genus"]),
        ("kelp", "plant tissue", [], ["mentions it"]),
        ("kelp", "otter", ["has it as genus"], ["lists it"]),
        ("wet otter", "sea otters", ["lists it"], []),
        ("wet otter", "kelp", ["mentions it"], ["lists it"]),
    ],
)
def test_lexical_features(anchor, candidate, true, false):
    definitions = {
        "infection zone": "A plant tissue that is part of a nodule.",
        "wet otter": "One that lives in kelp. Includes river and sea forms.",
        "kelp": "Kelp is a kind of otter food.",
        **dict.fromkeys(["sea otters", "otter", "zone of a nodule", "zone", "nodule", "plant tissue"], ""),
    }
    table = pl.DataFrame({"label": list(definitions), "parent": "thing", "definition": list(definitions.values())})
    index = index_of(taxokg.load(table).train)
    forwards, backwards = features(index, anchor, "", candidate), features(index, candidate, "", anchor)
    assert [name for name in true + false if forwards[f"lexical: anchor {name}"]] == true
    assert [name for name in true + false if backwards[f"lexical: candidate {name}"]] == true


def test_the_hierarchy_has_the_best_and_the_mean_child():
    rows = [(child, "is_a", "boat") for child in ("sail boat", "canoe", "motor yacht")] + [("x", "r", "sail yacht")]
    index = index_of(rows)
    each = [features(index, "sail yacht", "", child)["similarity: by words"] for child, _, _ in rows[:3]]
    found = features(index, "sail yacht", "", "boat")
    assert each[1] == 0 < min(each[::2])
    assert (found["hierarchy: best child: words"], found["hierarchy: mean child: words"]) == pytest.approx(
        (max(each), np.mean(each))
    )


def test_a_hub_is_sampled_and_known_answers_are_never_retrieved():
    kb = knowledge_base([(f"leaf{n}", "r", "hub") for n in range(40_000)] + [("x", "s", "hub")])
    index, hub = GraphIndex.of(kb, TextEmbeddings.of(kb, None), None), kb.entities.numbers["hub"]
    found = retrieve(QueryBatch(index, Queries(np.array([hub]), np.array([3]), np.ones(len(kb.entities), bool))))
    assert sorted(kb.entities.ids[n] for n in found.candidates[0] if n >= 0) == ["hub", "x"]


def test_a_long_list_of_new_parents_shares_one_chance():
    kb = knowledge_base([(f"fish {n}", "is_a", "fish") for n in range(19)])

    def offset(new):
        wider = kb.with_names(taxokg.kb.vocabulary.Vocabulary.of(f"fish {n} new" for n in range(new)))
        queries = Queries(np.array([1]), np.array([0]), np.ones(len(wider.entities), bool), np.array([[20]]))
        return retrieve(QueryBatch(index_of(wider), queries)).offsets.min()

    assert [offset(new) for new in (5, 20, 160, 1000)] == pytest.approx(-np.log([1, 4, 32, 32]))


def test_a_bare_id_among_named_terms_is_no_parent_to_retrieve():
    def retrieved(rows):
        index = index_of([(child, "is_a", parent) for child, parent in rows])
        queries = Queries(np.array([len(index.kb.entities) - 1]), np.array([0]), index.kb.degrees > 0)
        return {index.kb.entities.ids[n] for n in retrieve(QueryBatch(index, queries)).candidates[0] if n >= 0}

    assert retrieved([("cell", "BFO:0000040"), ("root", "organ")]) == {"cell"}
    assert retrieved([("X:0002", "X:0001"), ("X:0004", "X:0003")]) == {"X:0001", "X:0002"}


def test_a_mention_is_whole_unless_a_longer_one_covers_it():
    terms = pl.DataFrame({"label": ["zone"], "parent": "tissue", "definition": "A tissue, part of a root nodule."})
    facts = knowledge_base([("root nodule", "part_of", "root")])
    index = index_of(taxokg.load(terms).train.union(facts))
    kb, columns = index.kb, [COLUMNS.index(f"lexical: mentioned {how}") for how in ("whole", "after the relation")]
    queries = Queries(np.array([kb.entities.numbers["zone"]]), np.array([2]), kb.degrees > 0)
    batch = featurize(QueryBatch(index, queries))
    found = zip(batch.candidates[0].tolist(), (batch.features[0][:, columns] > 0).tolist(), strict=True)
    assert {kb.entities.ids[candidate]: flags for candidate, flags in found if candidate >= 0} == {
        "tissue": [True, False],
        "root nodule": [True, True],
        "root": [False, True],
        "zone": [False, False],
    }
