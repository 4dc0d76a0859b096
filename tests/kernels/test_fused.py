"""The fused training kernel against the plain objective."""

import pytest
import torch
from conftest import knowledge_base, random_rows

from taxokg import Config
from taxokg.embedding.network import Network
from taxokg.embedding.presets import resolve
from taxokg.embedding.training.batches import Batches
from taxokg.embedding.training.fused import fused
from taxokg.embedding.training.losses import backward

KB = knowledge_base(random_rows(0, entities=90, relations=3, edges=500) + [("e0", "r0", f"e{n}") for n in range(40)])


def prepared(**settings):
    certain = {
        "encoder": "ids",
        "unknown_rate": 0,
        "bfloat16": False,
        "init_scale": 0.3,
        "negligible": 0,
        "device": "cpu",
    }
    config = resolve(Config(**certain | settings), has_text=False)
    torch.manual_seed(0)
    network = Network(config, KB, ())
    network.count_uses(network.view(KB))
    return network, network.view(KB), config


@pytest.mark.parametrize("model", ["distmult", "complex", "transe", "rotate"])
@pytest.mark.parametrize(
    "settings",
    [
        {"dim": 200, "negatives": 21, "sharing": 50},
        {"dim": 6, "negatives": 75, "sharing": 0, "reciprocal": False, "penalty": 0.1, "penalty_power": 2},
        {"dim": 34, "negatives": 70, "sharing": 16, "self_negative": False, "weigh_rare": True, "penalty": 0.1},
    ],
    ids=["groups", "one group", "small groups"],
)
def test_the_kernel_gives_the_plain_loss_and_gradients(model, settings):
    network, view, config = prepared(model=model, **settings)
    batch, results = Batches(KB, config).at(0), []
    for gradients in (fused(network, view, config), lambda batch: backward(network, view, config, batch)):
        network.zero_grad()
        results.append([gradients(batch), *(weights.grad.to_dense() for weights in network.parameters())])
    torch.testing.assert_close(*results, rtol=1e-3, atol=2e-6)


@pytest.mark.parametrize(
    "settings", [{"model": "hole"}, {"model": "hake"}, {"model": "transe", "unit_vectors": True}, {"model": "compgcn"}]
)
def test_what_the_kernel_cannot_do_is_left_to_pytorch(settings):
    assert fused(*prepared(dim=8, **settings)) is None
