import logging
from collections import defaultdict

import numpy as np
import pytest
import torch
from conftest import SMALL, interrupt_at, knowledge_base, random_rows, rows_of, same_weights
from sklearn.cluster import AgglomerativeClustering
from sklearn.metrics import adjusted_rand_score

import taxokg
from taxokg import Config, InputError
from taxokg.embedding.encoders import vocabulary_of
from taxokg.embedding.network import Network
from taxokg.embedding.presets import PRESETS, resolve
from taxokg.embedding.training.plan import pretraining_stages
from taxokg.metagraph import linkage
from taxokg.metagraph.affinity import Hypergraph
from taxokg.metagraph.coarsening import cluster, expected_edges, sample_edges, super_entities


def dense_affinity(kb):
    """Algorithm 1 and equation 1, as the paper writes them."""
    sets = defaultdict(set)
    for head, relation, tail in kb.edges.tolist():
        sets["heads", relation, tail].add(head)
        sets["tails", relation, head].add(tail)
    hyperedges = [members for members in sets.values() if len(members) > 1]
    h = np.array([[entity in members for members in hyperedges] for entity in range(len(kb.entities))], float)
    a = h @ np.diag(h.sum(axis=0) ** -2) @ h.T
    sums = np.maximum(a.sum(axis=1), 1e-300)
    return a / sums[:, None] + a / sums[None, :]


def star(leaves):
    return knowledge_base([(f"leaf{n}", "r", "hub") for n in range(leaves)])


@pytest.mark.parametrize("seed", range(3))
def test_affinity(seed):
    kb = knowledge_base(random_rows(seed, edges=90))
    own = [Hypergraph.of(kb).affinities(entity) for entity in range(len(kb.entities))]
    np.testing.assert_allclose(own, dense_affinity(kb), atol=1e-12)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("ratio", [0.1, 0.5, 0.85])
def test_clusters_are_scikit_learns_average_linkage(seed, ratio):
    kb = knowledge_base(random_rows(seed, entities=61, relations=2, edges=500))  # dense enough to have no ties
    affinity = dense_affinity(kb)
    theirs = AgglomerativeClustering(int(61 * ratio), metric="precomputed", linkage="average")
    assert adjusted_rand_score(cluster(kb, ratio), theirs.fit_predict(affinity.max() - affinity)) == 1


def test_the_default_ratio_halves_the_edges():
    kb = knowledge_base(random_rows(0, entities=300, edges=2000))
    assert expected_edges(kb, cluster(kb, None)) / len(kb) == pytest.approx(0.5, abs=0.01)


def test_a_hub_is_cut_into_blocks_and_still_gives_the_clusters_asked(monkeypatch, caplog):
    monkeypatch.setattr(linkage, "MOST_PAIRS", 100_000)
    kb = star(1999)
    sizes = np.diff(linkage.affordable(Hypergraph.of(kb)).starts)
    assert sizes.sum() == 1999
    assert sizes @ sizes <= 100_000
    with caplog.at_level(logging.INFO, "taxokg"):
        cluster_sizes = np.bincount(cluster(kb, 0.7))
    assert len(cluster_sizes) == 1400
    assert cluster_sizes.max() <= 3
    assert "approximate" in caplog.text


def test_equation_2():
    kb = knowledge_base([("a", "r", "x"), ("b", "r", "x"), ("b", "r", "y"), ("a", "q", "y"), ("a", "r", "b")])
    clusters, rng = np.array([0, 0, 1, 1]), np.random.default_rng(0)
    drawn = np.concatenate([sample_edges(super_entities(kb, clusters), clusters, kb.edges, rng) for _ in range(2000)])
    edges, counts = np.unique(drawn, axis=0, return_counts=True)
    assert edges.tolist() == [[0, kb.relations.numbers[name], 1] for name in "qr"]
    assert counts / 2000 == pytest.approx([1 / 4, 3 / 4], abs=0.03)


def test_the_command_writes_clusters_and_a_loadable_metagraph(run, tmp_path):
    taxokg.split(knowledge_base(random_rows(0, entities=50, edges=900)), tmp_path / "data")
    data = taxokg.load(tmp_path / "data")
    assert run("metagraph", tmp_path / "data", "--ratio", 0.7, "-o", tmp_path / "meta").code == 0
    clusters = dict(line.split("\t") for line in (tmp_path / "meta" / "clusters.tsv").read_text().splitlines())
    assert (len(clusters), len(set(clusters.values()))) == (50, 35)
    assert list(map(int, clusters.values())) == cluster(data.train, 0.7).tolist()  # from the training edges alone
    written = [rows_of(part) for part in taxokg.load(tmp_path / "meta").parts.values()]
    assert sum(map(len, written)) == len(set.union(*written))
    for rows, part in zip(written, data.parts.values(), strict=True):
        assert (
            set() < rows <= {(clusters[h], r, clusters[t]) for h, r, t in rows_of(part) if clusters[h] != clusters[t]}
        )


def test_similar_entities_include_ties(run, toy_file):
    [result] = run("metagraph", toy_file, "--similar", "drib0", "--top", 2, "--json").json
    assert len(result["answers"]) == 11
    assert all(answer["id"].startswith("drib") for answer in result["answers"])
    assert run("metagraph", toy_file, "--similar", "nobody").code == 2


@pytest.mark.parametrize(
    ("rows", "message"),
    [([], "no hyperedges"), ([("a0", "r", "c")], "Too few hyperedges")],
)
def test_a_graph_with_too_few_hyperedges_says_so_and_trains(rows, message, caplog):
    kb = knowledge_base([(f"a{n}", "r", f"b{n}") for n in range(5)] + rows)
    model = taxokg.train(kb, pretrain="metagraph", metagraph_ratio=0.5, epochs=2, **SMALL)
    assert message in caplog.text
    assert model.predict(("a1", "r", "?"))[0].answers


@pytest.mark.parametrize("encoder", ["tokens", "ids"])
@pytest.mark.parametrize(
    "name", [name for name in PRESETS if "paper-" not in name and name not in ("ltcag", "frequency")]
)
def test_every_learned_model_pretrains(toy, name, encoder):
    stages = []
    settings = SMALL | {"model": name, "encoder": encoder, "epochs": 2}
    model = taxokg.train(toy, pretrain="metagraph", on_progress=lambda stage, *_: stages.append(stage), **settings)
    assert list(dict.fromkeys(stages))[:2] == ["Pre-training", "Training"]
    assert not same_weights(model, taxokg.train(toy, **settings))
    assert rows_of(model.kb) == rows_of(toy)


def stages_of(kb, **settings):
    config = resolve(Config(model="transe", pretrain="metagraph", metagraph_ratio=0.7, **settings), has_text=True)
    network = Network(config, kb, vocabulary_of(kb))
    return network, pretraining_stages(network, kb)


def test_projection_gives_members_their_clusters_vector():
    kb = knowledge_base(random_rows(0, entities=60, edges=200))
    network, [stage] = stages_of(kb, encoder="ids")
    before = network.inputs.entity_table.weight.detach().clone()[1:]
    learned = network.inputs.entity_table.weight[stage.view.entities.rows[stage.view.entities.starts[:-1]]].detach()
    stage.finish()
    clusters = cluster(kb, 0.7)
    omitted = torch.tensor(stage.view.kb.degrees[clusters] == 0)[:, None]
    assert torch.equal(network.inputs.entity_table.weight[1:], torch.where(omitted, before, learned[clusters]))


def test_levels_run_coarsest_first_on_the_tokens_of_all_members():
    kb = knowledge_base(random_rows(0, entities=100, edges=900))
    network, (coarsest, middle) = stages_of(kb, metagraph_levels=2)
    assert (len(coarsest.view.kb.entities), len(middle.view.kb.entities)) == (49, 70)
    assert coarsest.time_share + (1 - coarsest.time_share) * middle.time_share == pytest.approx(
        network.config.pretrain_share
    )
    clusters = cluster(middle.view.kb, 0.7)[cluster(kb, 0.7)]
    for number in range(49):
        tokens = {network.vocabulary[row - 1] for row in coarsest.view.entities.take(np.array([number])).rows}
        assert tokens == set(kb.entities.take(np.flatnonzero(clusters == number)).ids)


def test_resuming_inside_pretraining(toy, tmp_path):
    settings = SMALL | {"model": "distmult", "encoder": "ids", "pretrain": "metagraph", "epochs": 20}
    with pytest.raises(KeyboardInterrupt):
        taxokg.train(toy, tmp_path / "m", on_progress=interrupt_at(3), **settings)
    assert same_weights(taxokg.train(toy, tmp_path / "m", resume=True, **settings), taxokg.train(toy, **settings))


def test_table_3_has_settings_for_each_stage():
    alone, pretrained = (
        resolve(Config(model="transe-paper-nell995", pretrain=way), False) for way in ("none", "metagraph")
    )
    assert (alone.learning_rate, alone.margin) == (5, 5)
    assert (pretrained.pretrain_margin, pretrained.learning_rate, pretrained.metagraph_ratio) == (10, 1, 0.85)


def test_counting_models_cannot_be_pretrained(toy):
    with pytest.raises(InputError, match="learns nothing"):
        taxokg.train(toy, model="ltcag", pretrain="metagraph")
