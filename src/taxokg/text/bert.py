"""Mean-pooled BERT, the architecture of the default text models.

It gives the vectors of sentence-transformers, which takes longer to import than all the rest of a `classify`. Texts
are packed end to end, with no padding, and the layers can be run apart, so that the top ones can be tuned.
"""

import json
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
import torch
from safetensors.torch import load
from tokenizers import Tokenizer, normalizers
from torch import Tensor
from torch.nn import functional

from taxokg.arrays import Floats, Ints
from taxokg.kernels.jit import has_bfloat16

MOST_PIECES = 128
_PIECES_AT_ONCE = 2048
_BULK = 2000  # from this many phrases on, speed is worth bfloat16's rounding
# A batch's rows are rounded up to a multiple of the first, or of the second if they are many. Matrix products are
# compiled for each shape, and they round a row differently only in a batch of very few.
_ROW_MULTIPLES = 16, 64
# A layer's weights: our name, and the modules of the file that are stacked to make it.
_PARTS = {
    "attend": ("attention.self.query", "attention.self.key", "attention.self.value"),
    "mix": ("attention.output.dense",),
    "mix_norm": ("attention.output.LayerNorm",),
    "expand": ("intermediate.dense",),
    "contract": ("output.dense",),
    "contract_norm": ("output.LayerNorm",),
}

Weights = Mapping[str, Tensor]


def _settings(files: Mapping[str, bytes], name: str) -> dict:
    return json.loads(files.get(name, b"{}"))


def is_plain_bert(files: Mapping[str, bytes]) -> bool:
    """Whether `Bert` computes what sentence-transformers would for these files."""
    modules = [module["type"].rpartition(".")[2] for module in _settings(files, "modules.json")]
    config, pooling = _settings(files, "config.json"), _settings(files, "1_Pooling/config.json")
    modes = [value if key == "pooling_mode" else key for key, value in pooling.items() if "mode" in key and value]
    wrapper = _settings(files, "config_sentence_transformers.json")
    return (
        modules in (["Transformer", "Pooling"], ["Transformer", "Pooling", "Normalize"])
        and modes in (["mean"], ["pooling_mode_mean_tokens"])
        and (config.get("model_type"), config.get("hidden_act")) == ("bert", "gelu")
        and config.get("position_embedding_type", "absolute") == "absolute"
        and not config.get("is_decoder")
        and not (wrapper.get("default_prompt_name") or wrapper.get("truncate_dim"))
        and {"tokenizer.json", "model.safetensors"} <= files.keys()
    )


class Bert:
    """A pre-trained model's tokenizer and weights. They never change: whoever tunes a layer holds a copy."""

    def __init__(self, files: Mapping[str, bytes]) -> None:
        self.config = _settings(files, "config.json")
        self.width, self.depth = self.config["hidden_size"], self.config["num_hidden_layers"]
        self.weights = {name.removeprefix("bert."): value for name, value in load(files["model.safetensors"]).items()}
        self.tokenizer = _tokenizer(files)
        self._layers: dict[tuple[int, torch.device, torch.dtype], Weights] = {}

    @torch.no_grad()
    def __call__(self, phrases: Sequence[str]) -> Floats:
        """The vectors of the model as it was published."""
        cpu, pieces = torch.device("cpu"), self.pieces(phrases, MOST_PIECES)
        dtype = torch.bfloat16 if len(pieces) >= _BULK and has_bfloat16() else torch.float32
        vectors = np.empty((len(pieces), self.width), np.float32)
        for batch in batches_by_length([len(own) for own in pieces]):
            own = [pieces[n] for n in batch]
            vectors[batch] = mean_pooled(self.states(own, self.depth, cpu, dtype), [*map(len, own)]).numpy()
        return vectors

    def pieces(self, texts: Sequence[str], most: int) -> list[list[int]]:
        """The word pieces of each text. A longer one is cut to `most`, and keeps its closing mark."""
        encoded = (encoding.ids for encoding in self.tokenizer.encode_batch_fast(list(texts)))
        return [ids if len(ids) <= most else [*ids[: most - 1], ids[-1]] for ids in encoded]

    def states(self, pieces: Sequence[list[int]], depth: int, device: torch.device, dtype: torch.dtype) -> Tensor:
        """The output of the first `depth` layers: a row for each piece of each text."""
        lengths = [len(own) for own in pieces]
        numbers = torch.from_numpy(np.concatenate(pieces))
        places = torch.from_numpy(np.concatenate([np.arange(length) for length in lengths]))
        words, positions, kinds, scale, shift = (self.weights[f"embeddings.{name}"] for name in _EMBEDDINGS)
        summed = words[numbers].float() + positions[places] + kinds[0]
        states = self._normalised(summed, scale.float(), shift.float()).to(device)
        return self.through([self.layer(n, device, dtype) for n in range(depth)], states, lengths, dtype)

    def layer(self, number: int, device: torch.device, dtype: torch.dtype) -> Weights:
        """A layer's weights, with those of its matrix products in `dtype`."""
        if (number, device, dtype) not in self._layers:
            self._layers[number, device, dtype] = {
                f"{part}_{kind}": torch.cat(
                    [self.weights[f"encoder.layer.{number}.{module}.{kind}"] for module in modules]
                ).to(device, torch.float32 if part.endswith("norm") else dtype)
                for part, modules in _PARTS.items()
                for kind in ("weight", "bias")
            }
        return self._layers[number, device, dtype]

    def through(self, layers: Sequence[Weights], states: Tensor, lengths: list[int], dtype: torch.dtype) -> Tensor:
        """Packed `states` after `layers`. It is quickest when texts of one length stand together."""
        rows = len(states)
        if filler := -rows % _ROW_MULTIPLES[rows > MOST_PIECES]:
            states, lengths = functional.pad(states, (0, 0, 0, filler)), [*lengths, filler]
        for weights in layers:
            states = self._transformed(weights, states, lengths, dtype)
        return states[:rows]

    def _transformed(self, weights: Weights, states: Tensor, lengths: list[int], dtype: torch.dtype) -> Tensor:
        def linear(part: str, values: Tensor) -> Tensor:
            return functional.linear(
                *(x.to(dtype) for x in (values, weights[f"{part}_weight"], weights[f"{part}_bias"]))
            )

        def added(part: str, states: Tensor, update: Tensor) -> Tensor:
            scale, shift = weights[f"{part}_norm_weight"], weights[f"{part}_norm_bias"]
            return self._normalised(states + linear(part, update), scale, shift)

        attended = [self._attended(block) for block in _blocks(linear("attend", states), lengths)]
        states = added("mix", states, torch.cat(attended))
        return added("contract", states, functional.gelu(linear("expand", states)))

    def _attended(self, block: Tensor) -> Tensor:
        """Self-attention within texts of one length, from their stacked queries, keys and values."""
        if block.requires_grad and block.is_cpu:  # there, its backward pass is several times slower in bfloat16
            block = block.float()
        query, key, value = block.unflatten(-1, (3, self.config["num_attention_heads"], -1)).permute(2, 0, 3, 1, 4)
        return functional.scaled_dot_product_attention(query, key, value).transpose(1, 2).reshape(-1, self.width)

    def _normalised(self, values: Tensor, scale: Tensor, shift: Tensor) -> Tensor:
        return functional.layer_norm(values, (self.width,), scale, shift, self.config["layer_norm_eps"])


_EMBEDDINGS = (
    "word_embeddings.weight",
    "position_embeddings.weight",
    "token_type_embeddings.weight",
    "LayerNorm.weight",
    "LayerNorm.bias",
)


def _tokenizer(files: Mapping[str, bytes]) -> Tokenizer:
    """tokenizer.json, with the settings that transformers and sentence-transformers lay over it."""
    tokenizer = Tokenizer.from_buffer(files["tokenizer.json"])
    stated, wrapper = _settings(files, "tokenizer_config.json"), _settings(files, "sentence_bert_config.json")
    if (stated.get("tokenizer_class") or "BertTokenizer").startswith("BertTokenizer"):
        tokenizer.normalizer = normalizers.BertNormalizer(
            handle_chinese_chars=stated.get("tokenize_chinese_chars", True),
            strip_accents=stated.get("strip_accents"),
            lowercase=stated.get("do_lower_case", True),
        )
    if wrapper.get("do_lower_case"):
        tokenizer.normalizer = normalizers.Sequence([normalizers.Lowercase(), *filter(None, [tokenizer.normalizer])])
    longest = wrapper.get("max_seq_length") or stated.get("model_max_length") or MOST_PIECES
    tokenizer.no_padding()
    tokenizer.enable_truncation(min(longest, _settings(files, "config.json")["max_position_embeddings"], MOST_PIECES))
    return tokenizer


def batches_by_length(lengths: Sequence[int]) -> Iterator[Ints]:
    """The positions of texts, shortest first, in batches that stay in a processor's cache."""
    order = np.argsort(lengths, kind="stable")
    batch_numbers = (np.cumsum(np.array(lengths, np.int64)[order]) - 1) // _PIECES_AT_ONCE
    yield from np.split(order, np.flatnonzero(np.diff(batch_numbers)) + 1) if len(order) else ()


def mean_pooled(states: Tensor, lengths: list[int]) -> Tensor:
    """The mean of each text's rows."""
    return torch.cat([block.mean(1) for block in _blocks(states, lengths)])


def _blocks(rows: Tensor, lengths: list[int]) -> list[Tensor]:
    """Packed rows as (texts, length, width) blocks, one for each run of texts with the same length."""
    runs = [(len(list(run)), length) for length, run in groupby(lengths)]
    blocks = rows.split([count * length for count, length in runs])
    return [block.unflatten(0, run) for block, run in zip(blocks, runs, strict=True)]
