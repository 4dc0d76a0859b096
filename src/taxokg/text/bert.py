"""Mean-pooled BERT, the architecture of the default text model.

Importing sentence-transformers takes longer than all the rest of a `classify`, and it pads its batches. This gives
the same vectors without either.
"""

import json
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from safetensors.torch import load
from tokenizers import Tokenizer
from torch import Tensor
from torch.nn import functional

from taxokg.arrays import Floats
from taxokg.kernels.jit import has_bfloat16

MOST_PIECES = 128
_PIECES_AT_ONCE = 2048
_BULK = 2000  # from this many phrases on, speed is worth bfloat16's rounding


def is_plain_bert(files: Mapping[str, bytes]) -> bool:
    def settings(name: str) -> dict:
        return json.loads(files.get(name, b"{}"))

    modules = [module["type"].rpartition(".")[2] for module in settings("modules.json")]
    config, pooling = settings("config.json"), settings("1_Pooling/config.json")
    modes = [value if key == "pooling_mode" else key for key, value in pooling.items() if "mode" in key and value]
    return (
        modules in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
        and modes in (["mean"], ["pooling_mode_mean_tokens"])
        and (config.get("architectures"), config.get("hidden_act")) == (["BertModel"], "gelu")
        and config.get("position_embedding_type", "absolute") == "absolute"
        and config.get("max_position_embeddings", 0) >= MOST_PIECES
        and not settings("sentence_bert_config.json").get("do_lower_case")
        and not settings("config_sentence_transformers.json").get("default_prompt_name")
        and {"tokenizer.json", "model.safetensors"} <= files.keys()
    )


class Bert:
    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.config = json.loads(files["config.json"])
        self.weights = {name: value.float() for name, value in load(files["model.safetensors"]).items()}
        self.tokenizer = Tokenizer.from_buffer(files["tokenizer.json"])
        self.tokenizer.no_padding()
        self.tokenizer.enable_truncation(MOST_PIECES)

    @torch.inference_mode()
    def __call__(self, phrases: Sequence[str]) -> Floats:
        pieces = [encoding.ids for encoding in self.tokenizer.encode_batch_fast(list(phrases))]
        lengths = np.array([len(ids) for ids in pieces])
        vectors = np.empty((len(pieces), self.config["hidden_size"]), np.float32)
        with torch.autocast("cpu", torch.bfloat16, enabled=len(pieces) >= _BULK and has_bfloat16()):
            for length in np.unique(lengths):
                alike, step = np.flatnonzero(lengths == length), _PIECES_AT_ONCE // length
                for batch in np.split(alike, range(step, len(alike), step)):
                    vectors[batch] = self._states(torch.tensor([pieces[n] for n in batch])).mean(1).numpy()
        return vectors

    def _states(self, pieces: Tensor) -> Tensor:
        words, places, kinds = (self.weights[f"embeddings.{k}_embeddings.weight"] for k in _EMBEDDINGS)
        states = self._norm("embeddings", words[pieces] + places[: pieces.shape[1]] + kinds[0])
        for depth in range(self.config["num_hidden_layers"]):
            layer = f"encoder.layer.{depth}"
            query, key, value = (
                self._linear(f"{layer}.attention.self.{role}", states)
                .unflatten(-1, (self.config["num_attention_heads"], -1))
                .transpose(1, 2)
                for role in ("query", "key", "value")
            )
            mixed = functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).flatten(2)
            states = self._added(f"{layer}.attention.output", states, mixed)
            wide = functional.gelu(self._linear(f"{layer}.intermediate.dense", states))
            states = self._added(f"{layer}.output", states, wide)
        return states

    def _added(self, name: str, states: Tensor, update: Tensor) -> Tensor:
        return self._norm(name, states + self._linear(f"{name}.dense", update))

    def _linear(self, name: str, values: Tensor) -> Tensor:
        return functional.linear(values, self.weights[f"{name}.weight"], self.weights[f"{name}.bias"])

    def _norm(self, name: str, values: Tensor) -> Tensor:
        scale, shift = (self.weights[f"{name}.LayerNorm.{part}"] for part in ("weight", "bias"))
        return functional.layer_norm(values, scale.shape, scale, shift, self.config["layer_norm_eps"])


_EMBEDDINGS = ("word", "position", "token_type")
