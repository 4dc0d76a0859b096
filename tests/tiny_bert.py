"""A sentence-transformers folder with a tiny random BERT, whose word pieces are letters."""

import json
import string

import torch
from safetensors.torch import save_file
from tokenizers import Tokenizer, models, normalizers, pre_tokenizers, processors

WIDTH, DEPTH = 32, 3


def write_tiny_bert(folder, prefix="", **settings):
    """`settings` are laid over the JSON files, by their stem. `prefix` goes before the name of each weight."""
    letters = string.ascii_letters + string.digits + ":,"
    pieces = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *(f"##{letter}" for letter in letters)]
    tokenizer = Tokenizer(models.WordPiece({piece: n for n, piece in enumerate(pieces)}, unk_token="[UNK]"))
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizers.BertNormalizer(), pre_tokenizers.BertPreTokenizer()
    tokenizer.post_processor = processors.BertProcessing(("[SEP]", 3), ("[CLS]", 2))
    files = {
        "config": {
            "model_type": "bert",
            "hidden_act": "gelu",
            "hidden_size": WIDTH,
            "intermediate_size": 2 * WIDTH,
            "num_hidden_layers": DEPTH,
            "num_attention_heads": 2,
            "max_position_embeddings": 160,
            "vocab_size": len(pieces),
            "layer_norm_eps": 1e-12,
        },
        "tokenizer_config": {"tokenizer_class": "BertTokenizer"},
        "sentence_bert_config": {"max_seq_length": 128},
        "config_sentence_transformers": {},
        "1_Pooling/config": {"word_embedding_dimension": WIDTH, "pooling_mode_mean_tokens": True},
    }
    (folder / "1_Pooling").mkdir(parents=True)
    for name, content in files.items():
        (folder / f"{name}.json").write_text(json.dumps(content | settings.get(name, {})))
    modules = [
        {"idx": n, "name": str(n), "path": path, "type": f"sentence_transformers.models.{kind}"}
        for n, (kind, path) in enumerate([("Transformer", ""), ("Pooling", "1_Pooling")])
    ]
    (folder / "modules.json").write_text(json.dumps(modules))
    tokenizer.save(str(folder / "tokenizer.json"))
    save_file({prefix + name: value for name, value in _weights(len(pieces))}, folder / "model.safetensors")
    return str(folder)


def _weights(pieces):
    generator = torch.Generator().manual_seed(0)
    for kind, rows, spread in (("word", pieces, 1), ("position", 160, 0.3), ("token_type", 2, 0.1)):
        yield f"embeddings.{kind}_embeddings.weight", spread * torch.randn(rows, WIDTH, generator=generator)
    shapes = {"embeddings.LayerNorm": (WIDTH,)}
    for layer in (f"encoder.layer.{n}" for n in range(DEPTH)):
        attention = ("self.query", "self.key", "self.value", "output.dense")
        shapes |= {f"{layer}.attention.{part}": (WIDTH, WIDTH) for part in attention}
        shapes |= {f"{layer}.intermediate.dense": (2 * WIDTH, WIDTH), f"{layer}.output.dense": (WIDTH, 2 * WIDTH)}
        shapes |= {f"{layer}.attention.output.LayerNorm": (WIDTH,), f"{layer}.output.LayerNorm": (WIDTH,)}
    for name, shape in shapes.items():
        yield f"{name}.weight", 0.1 * torch.randn(shape, generator=generator) + ("LayerNorm" in name)
        yield f"{name}.bias", 0.02 * torch.randn(shape[0], generator=generator)
