"""Model names.

A preset is some settings. Those under `table` apply to a bare id table, those under `large` with many entities, and
those under `metagraph` with pre-training.
"""

import math
from typing import Any

from taxokg.config import Config, checked
from taxokg.embedding.counting import COUNTING
from taxokg.embedding.decoders import DECODERS
from taxokg.errors import InputError
from taxokg.text.encoder import ENGLISH_MODEL

Settings = dict[str, Any]

# What a preset starts from: a network with layers, from tokens or over a graph, trains unlike a bare id table.
_FROM_LAYERS: Settings = {
    "dropout": 0.25,
    "averaging": 0.2,
    "unknown_rate": 0.25,
    "token_dropout": 0.1,
    "weight_decay": 0.3,
    "relation_negative": 0.3,
}
_FROM_ID_TABLE: Settings = {"optimizer": "adagrad", "learning_rate": 0.1, "unknown_rate": 0.2, "negligible": 0.002}

_GRAPH: Settings = {"layers": 1, "edge_dropout": 0.15, "dim": 128}
_PRODUCT_TABLE: Settings = {
    "dim": 512,
    "init_scale": 0.1,
    "learning_rate": 0.2,
    "penalty": 0.01,
    "negatives": 512,
    "frequent_share": 0.3,
    "negligible": 0.0,
}
_DISTANCE: Settings = {"negatives": 64, "sharing": 64}

# On a large graph no step may touch all of a table, nor all of a hub's neighbours.
_MANY_ENTITIES, _MANY_EDGES = 100_000, 1_000_000
_ROW_BY_ROW: Settings = {
    "optimizer": "adagrad",
    "learning_rate": 0.1,
    "layer_rate": 0.1,
    "averaging": 0.0,
    "dim": 128,
    "token_dim": 128,
}
_SAMPLED: Settings = {"fanout": 8}

# A step of the text encoder costs by the names that it reads.
_FROM_TEXT: Settings = {
    "text_model": ENGLISH_MODEL,
    "dropout": 0.0,
    "averaging": 0.0,
    "batch": 64,
    "negatives": 64,
    "sharing": 0,
    "fanout": 2,
}
_BI_ENCODER: Settings = {
    "encoder": "text",
    "decoder": "cosine",
    "optimizer": "adamw",
    "learning_rate": 1e-3,
    "layer_rate": 0.1,
    "weight_decay": 0.01,
    "init_scale": 1e-4,
    "token_dropout": 0.0,
    "penalty": 0.0,
    "relation_negative": 0.0,
    "self_negative": False,
}

_EVIDENCE: Settings = {
    "evidence": True,
    "text_model": ENGLISH_MODEL,
    "encoder": "ids",
    "decoder": "complex",
    "optimizer": "adamw",
    "weight_decay": 0.1,
    "averaging": 0.2,
    "init_scale": 0.1,
    "unknown_rate": 0.4,
    "token_dropout": 0.1,
    "penalty": 0.025,
    "negatives": 512,
    "frequent_share": 0.3,
    "relation_negative": 1.0,
    "negligible": 0.0,
    "learning_rate": 0.015,
    "patience": 0,
    # A distance learns in far fewer passes, and without a negative relation it trains in one kernel.
    "large": {
        "decoder": "transe",
        "init_scale": 0.02,
        "penalty": 0.0,
        "relation_negative": 0.0,
        "token_dropout": 0.0,
        "batch": 4096,
        **_DISTANCE,
        "negligible": 0.002,
    },
}

# The settings that the two papers and their authors' releases state. All that taxokg adds is switched off.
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

PRESETS: dict[str, Settings] = {
    "evidence": _EVIDENCE,
    "hakegcn": {**_GRAPH, "negatives": 128, "modulus_weight": 5.0, "phase_weight": 2.0},
    "transe": {"decoder": "transe", **_DISTANCE},
    "rotate": {"decoder": "rotate", **_DISTANCE},
    "hake": {"decoder": "hake", "polar": False, "phase_bound": False, **_DISTANCE},
    "distmult": {"decoder": "distmult", "table": _PRODUCT_TABLE},
    "complex": {"decoder": "complex", "penalty": 0.01, "table": _PRODUCT_TABLE},
    "hole": {"decoder": "hole", "table": _PRODUCT_TABLE},
    "rgcn": {"decoder": "distmult", "layer": "rgcn", **_GRAPH},
    "compgcn": {"decoder": "distmult", "layer": "compgcn", "operator": "multiply", **_GRAPH},
    "ltcag": {"decoder": "ltcag"},
    "frequency": {"decoder": "frequency"},
    **PAPER_PRESETS,
}


def resolve(config: Config, has_text: bool, entities: int = 0, edges: int = 0, text_width: int = 0) -> Config:
    """The settings that `config` states, over its preset, with the encoder decided.

    With a `text_width`, that of a text model which may be tuned, the default model becomes a bi-encoder.
    """
    if config.model not in PRESETS:
        raise InputError(f"There is no model {config.model!r}. Choose from: {', '.join(PRESETS)}.")
    stated = config.model_dump(exclude_unset=True)
    preset = dict(PRESETS[config.model])
    for_table, for_large, for_pretraining = (preset.pop(key, {}) for key in ("table", "large", "metagraph"))
    encoder = (preset | stated).get("encoder", "auto")
    if encoder == "auto":
        encoder = "tokens" if has_text else "ids"
    is_free = text_width and entities < _MANY_ENTITIES and not stated.keys() & {"encoder", "decoder", "layers"}
    if config.model == "evidence" and (is_free or (encoder == "text" and "decoder" not in stated)):
        preset |= _BI_ENCODER | ({"dim": text_width} if text_width else {})
        encoder, for_large = "text", {}
    is_table = encoder == "ids" and not (preset | stated).get("layers")
    settings = _FROM_ID_TABLE | preset | for_table if is_table else _FROM_LAYERS | preset
    if config.model not in PAPER_PRESETS:
        if entities >= _MANY_ENTITIES and encoder != "text":
            settings |= _ROW_BY_ROW if settings.get("optimizer") != "adagrad" else {"dim": _ROW_BY_ROW["dim"]}
            settings |= for_large
        if entities >= _MANY_ENTITIES or edges >= _MANY_EDGES:
            settings |= _SAMPLED
    if encoder == "text":
        settings |= _FROM_TEXT
    if config.pretrain == "metagraph":
        settings |= for_pretraining
    resolved = checked(settings | stated | {"encoder": encoder})
    if resolved.decoder not in DECODERS | COUNTING:
        raise InputError(f"There is no decoder {resolved.decoder!r}. Choose from: {', '.join(DECODERS | COUNTING)}.")
    if resolved.decoder in COUNTING and resolved.pretrain != "none":
        raise InputError(f"{resolved.model} learns nothing, so it cannot be pre-trained. Leave out --pretrain.")
    if resolved.decoder in COUNTING and (resolved.evidence or resolved.text_model != "none"):
        raise InputError(f"The decoder {resolved.decoder} only counts, so it takes no text_model and no evidence.")
    return resolved
