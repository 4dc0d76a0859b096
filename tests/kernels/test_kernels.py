import multiprocessing

import numpy as np
import pytest
import torch

from taxokg.embedding.dense import Dropout, PReLU
from taxokg.embedding.training.optimizers import RowOptimizer, update_plainly
from taxokg.kernels import measures
from taxokg.kernels import threads as threading
from taxokg.kernels.aggregation import Segments, aggregate, aggregate_plainly
from taxokg.kernels.measures import DOT, L1, MODULI, SINES, compare, compare_plainly, plain_measure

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
    optimizer = RowOptimizer([table], {"lr": 0.1, "adaptive": adaptive})
    for rows in ([3, 1, 3, 8], [1, 1, 0]):
        optimizer.zero_grad()
        torch.nn.functional.embedding(torch.tensor(rows), table, sparse=True).sin().sum().backward()
        grad = table.grad.to_dense()
        squares += grad.square().mean(1)
        expected -= 0.1 * (grad / (squares[:, None] + 1e-30).sqrt() if adaptive else grad)
        update_plainly(*plain, table.grad, 0.1, adaptive)
        optimizer.step()
    torch.testing.assert_close([table.detach(), plain[0]], [expected, expected])


def test_prelu_matches_pytorch():
    own = PReLU()
    inputs = [torch.randn(7, 30, requires_grad=True), own.slope]
    assert_same_with_gradients(lambda values, _: own(values), torch.nn.functional.prelu, inputs)


def test_dropout_drops_its_share_and_keeps_the_mean():
    torch.manual_seed(0)
    dropout = Dropout(0.3)
    values = dropout(torch.ones(301, 333))
    assert (values == 0).float().mean() == pytest.approx(0.3, abs=0.01)
    assert values.mean() == pytest.approx(1, abs=0.01)
    assert dropout.eval()(torch.ones(5)).tolist() == [1] * 5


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
