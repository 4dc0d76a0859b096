import multiprocessing

import numpy as np
import pytest
import torch

from taxokg import Config
from taxokg.embedding.training.optimizers import Optimizer
from taxokg.kernels import measures
from taxokg.kernels import threads as threading
from taxokg.kernels.aggregation import Segments, aggregate, aggregate_plainly
from taxokg.kernels.measures import DOT, L1, MODULI, SINES, compare, compare_plainly, plain_measure
from taxokg.kernels.row_updates import update_rows_plainly
from taxokg.kernels.selection import best_columns, top_k

MEASURES = [DOT, L1, MODULI, SINES]


def assert_same_with_gradients(first, second, inputs):
    results = [function(*inputs) for function in (first, second)]
    torch.testing.assert_close(*results, atol=1e-4, rtol=1e-4)
    weights = torch.randn_like(results[0])
    gradients = [torch.autograd.grad(result, inputs, weights) for result in results]
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


@pytest.fixture(params=[1, 3])
def threads(request, monkeypatch):
    torch.manual_seed(0)
    monkeypatch.setattr(threading, "_WORK_PER_THREAD", 1)
    monkeypatch.setattr(torch, "get_num_threads", lambda: request.param)


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(("groups", "candidates", "width"), [(1, 9, 70), (2, 4, 2), (5, 7, 200), (37, 1, 16)])
def test_measures_match_plain_pytorch(threads, monkeypatch, measure, groups, candidates, width):
    monkeypatch.setattr(measures, "_MOST_PLAIN_ELEMENTS", 500)
    index = torch.randint(11, (groups, candidates))
    assert_same_with_gradients(
        lambda queries, table: compare(measure, queries, table, index),
        lambda queries, table: compare_plainly(measure, queries, table, index, -(-37 // groups)),
        [torch.randn(rows, width, requires_grad=True) for rows in (37, 11)],
    )


def test_sines_of_unit_vectors_are_the_sines_of_their_angles():
    first, second = torch.linspace(-3, 3, 20), torch.linspace(2, -1, 20)
    units = [torch.cat([angles.cos(), angles.sin()]) for angles in (first, second)]
    torch.testing.assert_close(plain_measure(SINES, *units), (first - second).sin().abs().sum())


@pytest.mark.parametrize("measure", MEASURES)
def test_a_ranking_score_does_not_depend_on_its_batch(threads, measure):
    queries, table, everyone = torch.randn(40, 200), torch.randn(23, 200), torch.arange(23)[None]
    with torch.no_grad():
        together = compare(measure, queries, table, everyone)
        assert torch.equal(together[7:8, 21:22], compare(measure, queries[7:8], table, torch.tensor([[21]])))
        own = torch.randint(23, (40, 3))
        assert torch.equal(together.gather(1, own), compare(measure, queries, table, own))


@pytest.mark.parametrize("measure", MEASURES)
def test_equal_vectors_have_finite_gradients_and_nan_is_not_hidden(measure):
    vector, index = torch.ones(1, 8, requires_grad=True), torch.tensor([[0]])
    compare(measure, vector, vector, index).backward()
    assert vector.grad.isfinite().all()
    assert compare(measure, vector * torch.nan, vector, index).isnan().all()


@pytest.mark.parametrize("multiply", [False, True])
@pytest.mark.parametrize("maximum", [False, True])
def test_aggregation_matches_plain_pytorch(threads, multiply, maximum):
    rng = np.random.default_rng(0)
    edges = Segments(np.array([0, 0, 1, 12, 12, 30, 30]), rng.integers(9, size=30), rng.integers(4, size=30))
    assert_same_with_gradients(
        lambda nodes, relations: aggregate(nodes, relations, edges, multiply=multiply, maximum=maximum),
        lambda nodes, relations: aggregate_plainly(nodes, relations, edges, multiply, maximum),
        [torch.randn(rows, 50, requires_grad=True) for rows in (9, 4)],
    )


@pytest.mark.parametrize("adaptive", [False, True])
def test_row_updates_match_the_formula(threads, adaptive):
    table = torch.nn.Parameter(torch.randn(9, 20))
    expected, squares = table.detach().clone(), torch.zeros(9)
    plain = expected.clone(), squares.clone()
    optimizer = Optimizer(torch.nn.ParameterDict({"table": table}), Config(optimizer="adagrad" if adaptive else "sgd"))
    for rows in map(torch.tensor, ([3, 1, 3, 8], [1, 1, 0])):
        torch.nn.functional.embedding(rows, table, sparse=True).sin().sum().backward()
        grad = table.grad.to_dense()
        squares += grad.square().mean(1)
        expected -= 0.1 * (grad / (squares[:, None] + 1e-30).sqrt() if adaptive else grad)
        update_rows_plainly(*plain, rows, table.detach()[rows].cos(), 0.1, adaptive)
        optimizer.step(0.1)
    torch.testing.assert_close([table.detach(), plain[0]], [expected, expected])


@pytest.mark.parametrize("k", [0, 1, 7, 280, 400])
def test_top_k_goes_by_score_then_position_and_leaves_out_minus_infinity(k):
    scores = np.random.default_rng(0).integers(9, size=(3, 300)).astype(np.float32)
    scores[scores == 0] = scores[2, 5:] = -np.inf
    for row, columns, values in zip(scores, *top_k(scores, k), strict=True):
        expected = sorted(np.flatnonzero(row > -np.inf).tolist(), key=lambda column: -row[column])[:k]
        assert columns.tolist() == expected + [-1] * (k - len(expected))
        assert values.tolist() == row[expected].tolist() + [-np.inf] * (k - len(expected))
        assert best_columns(row, k).tolist() == expected


def covered():
    assert [item for part in threading.in_parallel(range, 10, 10) for item in part] == list(range(10))


def test_an_error_in_any_thread_reaches_the_caller(threads):
    with pytest.raises(ZeroDivisionError):
        threading.in_parallel(lambda start, stop: 1 / (stop - 10), 10, 10)


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="needs fork")
def test_threads_work_in_a_forked_child(threads):
    covered()
    child = multiprocessing.get_context("fork").Process(target=covered, daemon=True)
    child.start()
    child.join(20)
    assert child.exitcode == 0
