"""The settings that the two papers and their authors' releases state."""

import math
from typing import Any

Settings = dict[str, Any]

# Everything that taxokg adds to the papers' recipes, switched off.
_PLAIN: Settings = {
    "unknown_rate": 0.0,
    "token_dropout": 0.0,
    "hide_batch": False,
    "reciprocal": False,
    "identity_start": False,
    "calm_origin": False,
    "frequent_share": 0.0,
    "self_negative": False,
    "relation_negative": 0.0,
    "negligible": 0.0,
    "averaging": 0.0,
    "layer_rate": 1.0,
    "patience": 0,
}

_HAKEGCN: Settings = {
    "token_dim": 200,
    "dim": 1000,
    "init_scale": 1.0,
    "dropout": 0.5,
    "layers": 2,
    "edge_dropout": 0.15,
    "modulus_weight": 1.0,
    "phase_weight": math.pi / 2,
    "loss": "self-adversarial",
    "margin": 12.0,
    "negatives": 256,
    "sharing": 1,
    "weigh_rare": True,
    "batch": 256,
    "alternate": True,
    "optimizer": "adam",
    "learning_rate": 1e-3,
    "l2_decay": 5e-5,
    "schedule": "one-cycle",
    "epochs": 700,
}

_OPENKE: Settings = {"encoder": "ids", "schedule": "constant", "epochs": 500, "init_scale": 0.007, "sharing": 64}
_OPENKE_MODELS: dict[str, Settings] = {
    "transe": {"dim": 200, "negatives": 25, "loss": "margin", "optimizer": "sgd", "unit_vectors": True},
    "distmult": {"dim": 200, "negatives": 25, "loss": "softplus", "optimizer": "adagrad", "penalty_power": 2},
    "rotate": {"dim": 1024, "negatives": 64, "loss": "self-adversarial", "optimizer": "adam", "batch": 1000},
}
# TransE and DistMult take 100 steps an epoch, on the graph and on its metagraph.
_COLUMNS = {"fb15k": (0.7, 4832, 2249), "nell995": (0.85, 1497, 676), "wn18": (0.7, 1415, 635)}
# Table 3 of the metagraph paper: alone, on the metagraph, and after it.
_TABLE_3_KEYS = {
    "transe": ("learning_rate", "margin"),
    "distmult": ("learning_rate", "penalty"),
    "rotate": ("learning_rate", "margin", "temperature"),
}
_TABLE_3: dict[tuple[str, str], list[tuple[float, ...]]] = {
    ("transe", "fb15k"): [(5, 5), (5, 5), (5, 2)],
    ("transe", "nell995"): [(5, 5), (5, 10), (1, 5)],
    ("transe", "wn18"): [(0.1, 10), (0.1, 10), (0.1, 10)],
    ("distmult", "fb15k"): [(0.01, 0.1), (0.01, 0.1), (0.1, 0.1)],
    ("distmult", "nell995"): [(0.1, 0.1), (0.1, 0.1), (0.1, 0.1)],
    ("distmult", "wn18"): [(0.5, 2), (1, 5), (1, 1)],
    ("rotate", "fb15k"): [(5e-5, 12, 1), (1e-4, 9, 0.5), (5e-5, 12, 1)],
    ("rotate", "nell995"): [(1e-4, 12, 2), (1e-4, 3, 1), (1e-4, 12, 2)],
    ("rotate", "wn18"): [(1e-4, 3, 0.5), (1e-4, 3, 0.1), (1e-4, 3, 0.5)],
}


def _table_3_preset(decoder: str, column: str) -> Settings:
    alone, before, after = (dict(zip(_TABLE_3_KEYS[decoder], row, strict=True)) for row in _TABLE_3[decoder, column])
    ratio, batch, metagraph_batch = _COLUMNS[column]
    if decoder != "rotate":
        alone["batch"], before["batch"] = batch, metagraph_batch
    if decoder == "distmult":
        # Beta weighs the mean square of three vectors against half of the softplus loss. Here it is a sum against all.
        for settings in (alone, before, after):
            settings["penalty"] *= 2 / (3 * _OPENKE_MODELS[decoder]["dim"])
    pretrained = {f"pretrain_{key}": value for key, value in before.items()} | after
    metagraph = {**pretrained, "metagraph_ratio": ratio}
    return {**_PLAIN, **_OPENKE, **_OPENKE_MODELS[decoder], **alone, "decoder": decoder, "metagraph": metagraph}


PAPER_PRESETS: dict[str, Settings] = {
    "hakegcn-paper": _PLAIN | _HAKEGCN,
    **{
        f"{decoder}-paper" + ("" if column == "wn18" else f"-{column}"): _table_3_preset(decoder, column)
        for decoder, column in _TABLE_3
    },
}
