import os
import subprocess
import sys
from collections import Counter
from copy import deepcopy
from functools import partial

import numpy as np
import pytest
import torch
from conftest import SMALL, interrupt_at, knowledge_base, random_rows, rows_of, same_weights, toy_rows
from fit import ranks_of

import taxokg
from taxokg import Config, Dataset, InputError, Model
from taxokg.embedding.network import Network
from taxokg.embedding.presets import resolve
from taxokg.embedding.training import losses
from taxokg.embedding.training import trainer as loop
from taxokg.embedding.training.batches import Batches
from taxokg.embedding.training.losses import batch_loss
from taxokg.embedding.training.optimizers import Optimizer
from taxokg.embedding.training.schedule import rate_factor
from taxokg.errors import NotFiniteError
from taxokg.evaluation.protocol import headline
from taxokg.formats.folder import checkpoint_path
from taxokg.kernels.negatives import EXCLUDED
from taxokg.kernels.neighbours import NO_MASK, neighbourhood

on_cpu = partial(Config, device="cpu")
VALID = knowledge_base([("small bird", "is_a", "bird"), ("small bird", "nests in", "tree")])


@pytest.mark.parametrize("settings", [{}, {"model": "rotate", "encoder": "ids", "batch": 26}], ids=str)
@pytest.mark.parametrize("step", [7, 70, 80, 95])  # early, after a validation, at a stage's end, in the last stage
def test_resuming_gives_what_an_unbroken_run_gives(toy, tmp_path, settings, step):
    settings, folder = SMALL | settings | {"epochs": 20}, tmp_path / "model"
    with pytest.raises(KeyboardInterrupt):
        taxokg.train(toy, folder, on_progress=interrupt_at(step), **settings)
    with pytest.raises(InputError, match="--resume"):
        Model.load(folder)
    with pytest.raises(InputError, match="other data or settings"):
        taxokg.train(toy, folder, resume=True, seed=1, **settings)
    resumed, unbroken = taxokg.train(toy, folder, resume=True, **settings), taxokg.train(toy, **settings)
    assert same_weights(resumed, unbroken)
    assert resumed.validation == unbroken.validation
    assert not checkpoint_path(folder).exists()


@pytest.mark.parametrize("name", ["hakegcn", "evidence"])
def test_the_same_seed_gives_the_same_model_in_another_process(toy_file, tmp_path, name):
    command = [sys.executable, "-m", "taxokg", "train", toy_file, "-o", tmp_path / "m", "--epochs", "3", "--seed", "5"]
    command += ["--model", name, "--set", "text_model=none"]
    subprocess.run([*command, "--time-limit", "600"], check=True, env=os.environ | {"PYTHONHASHSEED": "7"})
    other = Model.load(tmp_path / "m")
    assert same_weights(other, taxokg.train(toy_file, model=name, text_model="none", epochs=3, seed=5))
    assert not same_weights(other, taxokg.train(toy_file, model=name, text_model="none", epochs=3, seed=6))


@pytest.mark.parametrize("name", ["hakegcn", "evidence"])
def test_test_edges_change_nothing_and_given_splits_never_join(toy, name):
    valid, test = (
        knowledge_base([(f"{name} bird", "is_a", "bird"), (name, "sings in", "tree")]) for name in ("v", "t")
    )
    settings = SMALL | {"model": name, "epochs": 15}
    with_test, without = (taxokg.train(Dataset(toy, valid, *more), **settings) for more in ([test], []))
    assert same_weights(with_test, without)
    assert with_test.validation == without.validation
    assert with_test.kb.entities == toy.entities
    assert rows_of(with_test.kb) == rows_of(toy)
    assert not {"v", "t", "sings"} & set(with_test.network.vocabulary)


def test_edges_split_off_for_validation_return(model):
    assert model.validation["facts"]["queries"] > 0
    assert rows_of(model.kb) == set(toy_rows())
    assert model.network.inputs.table.uses[1:].all()


def test_early_stopping_keeps_the_best_model():
    data = taxokg.split(knowledge_base(random_rows(0, edges=400)), valid=0.3, test=0)  # nothing to learn but noise
    model = taxokg.train(data, epochs=100_000, patience=2, **SMALL)
    assert model.history[-1]["epoch"] < 1000
    counts = {task: model.validation[task]["queries"] for task in ("concepts", "facts")}
    curve = [{task: check | {"queries": count} for task, count in counts.items()} for check in model.history]
    assert headline(model.validation) == max(map(headline, curve))
    assert model.validation["facts"]["mrr"] in [check["mrr"] for check in model.history[:-1]]
    assert headline(taxokg.evaluate(model, data, split="valid")) == pytest.approx(headline(model.validation))


def test_the_schedule_fits_a_time_limit(toy, monkeypatch):
    now, rates = [0.0], []
    monkeypatch.setattr(loop.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(loop, "rate_factor", lambda *state: rates.append(rate_factor(*state)) or rates[-1])
    taxokg.train(
        Dataset(toy, VALID), time_limit=100, patience=0, on_progress=lambda *_: now.append(now.pop() + 1), **SMALL
    )
    assert 95 <= now[0] <= 100
    assert max(rates) == 1
    assert rates[-1] < 0.05


def test_one_cycle_is_pytorchs():
    optimizer = torch.optim.Adam([torch.zeros(1, requires_grad=True)])
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimizer, 1, total_steps=1000)
    for step in range(999):
        assert rate_factor("one-cycle", step, 1000, step / 1000) == pytest.approx(schedule.get_last_lr()[0], abs=0.01)
        optimizer.step()
        schedule.step()


def test_divergence_stops_with_advice(toy):
    with pytest.raises(NotFiniteError, match="learning_rate"):
        taxokg.train(toy, model="distmult", encoder="ids", optimizer="sgd", learning_rate=1e6, epochs=40)


def test_divergence_keeps_the_best_weights(toy, tmp_path, monkeypatch):
    monkeypatch.setattr(loop, "rate_factor", lambda _, step, *__: 1 if step < 70 else 1e30)
    settings = {"model": "distmult", "encoder": "ids", "dim": 16, "epochs": 200}
    with pytest.raises(NotFiniteError, match=r"learning_rate.*--resume"):
        taxokg.train(toy, tmp_path / "model", **settings)
    model = taxokg.train(toy, tmp_path / "model", resume=True, **settings)
    assert [check["step"] for check in model.history] == [50]
    assert rows_of(model.kb) == rows_of(toy)
    assert (1 / ranks_of(model, toy.taxonomy, False, toy.concepts)).mean() > 0.8


@pytest.mark.parametrize("name", ["hakegcn", "complex"])
def test_a_model_learns_in_bfloat16(name, toy, monkeypatch):
    """Where the processor has no bfloat16, PyTorch imitates it."""
    monkeypatch.setattr(losses, "has_bfloat16", lambda: True)
    exact, rounded = (taxokg.train(toy, epochs=40, **SMALL | {"model": name, "bfloat16": on}) for on in (False, True))
    assert not same_weights(exact, rounded)
    assert ranks_of(rounded, toy.facts, False).mean() < 2


@pytest.mark.parametrize(
    ("settings", "reference"),
    [
        ({"optimizer": "adamw", "weight_decay": 0.1}, partial(torch.optim.AdamW, betas=(0.9, 0.99), weight_decay=0.1)),
        ({"optimizer": "adam", "l2_decay": 0.1}, partial(torch.optim.Adam, weight_decay=0.1)),
        ({"optimizer": "radam", "l2_decay": 0.1}, partial(torch.optim.RAdam, weight_decay=0.1)),
    ],
)
def test_the_adam_family_is_pytorchs(settings, reference):
    layer = torch.nn.Linear(5, 3)
    twin, inputs = deepcopy(layer), torch.randn(8, 4, 5)
    own, expected = Optimizer(layer, on_cpu(layer_rate=1, **settings)), reference(twin.parameters(), 0.1)
    for batch in inputs:
        expected.zero_grad()
        (layer(batch).sin().sum() + twin(batch).sin().sum()).backward()
        own.step(0.1)
        expected.step()
    torch.testing.assert_close(layer.state_dict(), twin.state_dict())


@pytest.mark.parametrize("rows", [[("a", "is_a", "b")], [("a", "r", "a")], [("a", "is_a", "b"), ("b", "is_a", "a")]])
@pytest.mark.parametrize("name", ["evidence", "hakegcn", "rgcn", "hole", "ltcag", "frequency"])
def test_the_smallest_graphs_train(rows, name):
    model = taxokg.train(knowledge_base(rows), epochs=3, **SMALL | {"model": name})
    assert model.predict(("c", rows[0][1], "?"))[0].answers


@pytest.mark.parametrize("alternate", [False, True])
def test_an_epoch_asks_every_edge_from_both_ends(alternate):
    kb = knowledge_base(random_rows(0))
    batches = Batches(kb, on_cpu(batch=32, alternate=alternate))
    parts = [part for step in range(batches.steps_per_epoch) for part in batches.at(step).parts]
    asked = Counter((*edge, side) for part in parts for side in part.negatives for edge in part.edges.tolist())
    assert asked == Counter((*edge, side) for side in (False, True) for edge in kb.edges.tolist())


@pytest.mark.parametrize(("negatives", "sharing"), [(2, 1), (12, 5), (12, 0), (100, 0)])
def test_only_right_answers_are_excluded_from_the_negatives(negatives, sharing):
    kb = knowledge_base(
        random_rows(1, edges=500) + [("e0", "r0", f"e{n}") for n in range(0, 30, 3) for n in (n, n + 1)]
    )
    true = set(map(tuple, kb.edges.tolist()))
    for part in Batches(kb, on_cpu(negatives=negatives, sharing=sharing)).at(0).parts:
        for inverse, drawn in part.negatives.items():
            group = -(-len(part.edges) // len(drawn.drawn))
            log_weights = drawn.by_query()
            assert torch.equal(log_weights, drawn.by_query_plainly())
            for position, (head, relation, tail) in enumerate(part.edges.tolist()):
                anchor = tail if inverse else head
                row = [anchor, *drawn.drawn[position // group].tolist()]
                right = [((e, relation, anchor) if inverse else (anchor, relation, e)) in true for e in row]
                again = [column > 0 and entity == anchor for column, entity in enumerate(row)]
                assert (log_weights[position] == EXCLUDED).tolist() == np.logical_or(right, again).tolist()


def test_importance_weights_count_every_wrong_answer_once():
    kb = knowledge_base([(f"h{n}", "r", f"t{n % 3 and n}") for n in range(60)])
    batches = Batches(kb, on_cpu(negatives=20, frequent_share=0.5))
    totals = [batches.at(step).parts[0].negatives[False].by_query().exp().sum(1).mean() for step in range(300)]
    assert np.mean(totals) == pytest.approx(len(kb.entities) - 1, rel=0.03)


def seen(kb, mask, fanout=0, kinds="both"):
    """The edges out of each entity that carry messages."""
    _, (starts, sources, relations) = neighbourhood(kb, np.arange(len(kb.entities)), kinds, mask, fanout)
    segments = np.repeat(np.arange(len(starts) - 1), np.diff(starts))
    return np.column_stack([segments // 2, relations, sources])[segments % 2 == 1]


def unseen(kb, mask):
    return ~kb.with_edges(seen(kb, mask)).states(kb.edges)


def test_messages_come_from_the_chosen_kinds_of_edges():
    kb = knowledge_base(random_rows(4))
    for kinds, edges in {"both": kb.edges, "taxonomy": kb.taxonomy, "facts": kb.facts}.items():
        assert seen(kb, NO_MASK, kinds=kinds).tolist() == edges.tolist()


def test_a_hub_gives_a_fair_sample_of_its_edges():
    kb = knowledge_base([("hub", f"r{n % 7}", f"t{n}") for n in range(50)] + [("a", "r", "b")])
    samples = [seen(kb, NO_MASK._replace(seed=seed), fanout=5) for seed in range(400)]
    assert {len(kb.with_edges(sample)) for sample in samples} == {6}
    counts = np.sort(np.unique(kb.keys(np.concatenate(samples)), return_counts=True)[1])
    assert counts == pytest.approx([40] * 50 + [400], abs=20)


def test_a_large_graph_gets_steps_that_do_not_grow_with_it():
    large, stated = (resolve(Config(**own), True, 10**6, 10**7) for own in ({"model": "hakegcn"}, {"dim": 300}))
    assert (large.optimizer, large.averaging, large.fanout > 0, stated.dim) == ("adagrad", 0, True, 300)


def test_a_run_that_cannot_fit_is_refused_with_advice(toy):
    with pytest.raises(InputError, match=r"needs about \d+\.\d GB of memory, and may use 1.0. Lower batch"):
        taxokg.train(toy, model="transe", batch=10**6, memory_limit=1)


def test_taxonomy_sampling_drops_by_the_number_of_ends_in_the_taxonomy():
    kinds = {"is_a": "tc", "none": "xy", "one": "ty", "two": "tc"}
    kb = knowledge_base([(f"{h}{n}", kind, f"{t}{n}") for kind, (h, t) in kinds.items() for n in range(200)])
    batches = Batches(kb, on_cpu(layers=1, edge_dropout=0.05, hide_batch=False))
    dropped = np.array([unseen(kb, batches.at(step).mask) for step in range(300)])
    assert dropped.mean() == pytest.approx(0.05, rel=0.03)
    by_relation = np.bincount(kb.edges[:, 1], dropped.sum(axis=0))
    assert by_relation / by_relation[0] == pytest.approx([1, 1, 1 / 3, 1 / 5], rel=0.12)


def test_a_batch_is_hidden_from_the_graph_with_its_terms_other_parents():
    kb = knowledge_base(random_rows(2))
    batch = Batches(kb, on_cpu(layers=1, batch=20)).at(0)
    facts, taxonomy = (part.edges.tolist() for part in batch.parts)
    hidden = [edge in facts or (edge[1] == 0 and edge[0] in [e[0] for e in taxonomy]) for edge in kb.edges.tolist()]
    assert unseen(kb, batch.mask).tolist() == hidden


def test_a_negative_relation_is_excluded_where_it_is_true():
    kb = knowledge_base(random_rows(3, entities=8))
    true = set(map(tuple, kb.edges.tolist()))
    for part in Batches(kb, on_cpu(relation_negative=0.5)).at(0).parts:
        drawn = zip(part.edges.tolist(), part.negative_relations.tolist(), strict=True)
        expected = [EXCLUDED if (head, other, tail) in true else np.log(0.5) for (head, _, tail), other in drawn]
        assert part.relation_log_weights.tolist() == pytest.approx(expected)


@pytest.mark.parametrize("reciprocal", [False, True])
@pytest.mark.parametrize(("decoder", "power"), [("distmult", 2), ("distmult", 3), ("complex", 3)])
def test_the_penalty_and_its_gradient(toy, decoder, power, reciprocal):
    config = on_cpu(encoder="ids", decoder=decoder, dim=8, init_scale=1, reciprocal=reciprocal, penalty_power=power)
    network = Network(config, toy, ())
    view, batch = network.view(toy), Batches(toy, config).at(0)
    network.count_uses(view)
    without, penalised = (batch_loss(network, view, batch, config.model_copy(update={"penalty": w})) for w in (0, 0.5))
    entities, relations = network.inputs.entity_table.weight, network.inputs.relation_table.weight
    links = relations[toy.edges[:, 1] + 1]
    directions = links.chunk(2, 1) if reciprocal else (links, links)
    used = torch.cat([*[entities[toy.edges[:, ::2].ravel() + 1]] * 2, *directions])
    sizes = torch.complex(*used.chunk(2, 1)).abs() if decoder == "complex" else used.abs()
    expected = without + 0.5 * (sizes**power).sum() / (2 * len(toy))
    torch.testing.assert_close(penalised, expected)
    torch.testing.assert_close(*(torch.autograd.grad(loss, [entities, relations]) for loss in (penalised, expected)))


def test_held_out_files_among_several_stay_held_out(tmp_path, toy):
    data = taxokg.split(toy, tmp_path / "data")
    model = taxokg.train(sorted((tmp_path / "data").iterdir()), model="frequency")
    assert rows_of(model.kb) == rows_of(data.train)
    assert model.validation["facts"]["queries"] == 2 * len(data.valid.facts)


def test_a_timed_run_resumes_only_with_a_limit_and_then_validates(toy, tmp_path):
    data, folder = Dataset(toy, VALID), tmp_path / "model"
    with pytest.raises(KeyboardInterrupt):
        taxokg.train(data, folder, time_limit=600, on_progress=interrupt_at(2), **SMALL)
    with pytest.raises(InputError, match="other data or settings"):
        taxokg.train(data, folder, resume=True, **SMALL)
    assert taxokg.train(data, folder, resume=True, time_limit=0.001, **SMALL).validation["facts"]["queries"]


def test_a_slow_validation_fits_the_time_limit_too(toy, monkeypatch):
    now = [0.0]
    monkeypatch.setattr(loop.time, "monotonic", lambda: now[0])
    monkeypatch.setattr(loop, "headline", lambda report: now.append(now.pop() + 20) or headline(report))
    taxokg.train(
        Dataset(toy, VALID), time_limit=100, on_progress=lambda *_: now.append(now.pop() + 2), batch=1, **SMALL
    )
    assert 90 < now[0] <= 102  # one step's grace
