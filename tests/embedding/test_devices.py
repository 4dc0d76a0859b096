"""Triton's kernels, and training off the CPU. Without a GPU: in Triton's interpreter, and on a stand-in device."""

from contextlib import nullcontext

import numpy as np
import pytest
import torch
from conftest import EVIDENCE, KINDS, SMALL, knowledge_base
from fit import ranks_of
from stand_in import stand_in_device
from test_kernels import MEASURES, assert_same_with_gradients

import taxokg
from taxokg import Dataset, Model
from taxokg.kernels.measures import compare_plainly

HAS_GPU = torch.cuda.is_available()


@pytest.fixture(scope="module")
def triton_measures():
    pytest.importorskip("triton")
    from taxokg.kernels import triton_measures

    return triton_measures


@pytest.mark.parametrize("measure", MEASURES)
@pytest.mark.parametrize(("count", "groups", "candidates", "width"), [(37, 1, 21, 70), (37, 5, 40, 2), (5, 5, 70, 34)])
def test_triton_kernels_match_plain_pytorch(triton_measures, measure, count, groups, candidates, width):
    torch.manual_seed(0)
    device, group = "cuda" if HAS_GPU else "cpu", -(-count // groups)
    index = torch.randint(11, (groups, candidates), device=device)
    assert_same_with_gradients(
        lambda queries, table: triton_measures.OnGpu.apply(queries, table, index, measure, group),
        lambda queries, table: compare_plainly(measure, queries, table, index, group),
        [torch.randn(rows, width, device=device, requires_grad=True) for rows in (count, 11)],
    )


@pytest.mark.parametrize(
    "settings",
    [
        SMALL | {"fanout": 4, "pretrain": "metagraph", "pretrain_epochs": 1, "epochs": 12},
        SMALL | {"model": "rgcn", "composition": "gru", "epochs": 12},
        SMALL | {"model": "rotate", "encoder": "ids", "optimizer": "adamw", "weigh_rare": True, "epochs": 40},
        EVIDENCE,
    ],
    ids=lambda settings: settings["model"],
)
def test_a_model_trains_on_another_device_and_loads_on_the_cpu(toy, tmp_path, settings):
    data = Dataset(toy, knowledge_base([(f"new {kind}", *fact) for kind, fact in KINDS.items()]))
    with nullcontext("auto") if HAS_GPU else stand_in_device() as device:
        taxokg.train(data, tmp_path / "model", device=device, **settings)
    model = Model.load(tmp_path / "model")
    assert model.config.device == ("cuda" if HAS_GPU else "meta")
    assert model.classify("drib1 bird", include_known=True)[0].answers[0].id == "bird"
    assert np.mean([1 / ranks_of(model, toy.facts, inverse) for inverse in (False, True)]) > 0.3
    if not model.config.evidence:
        on_cpu = taxokg.evaluate(model, data, split="valid")["facts"]["mrr"]
        assert model.validation["facts"]["mrr"] == pytest.approx(on_cpu, abs=0.02)
