"""The learned parts of a model, as the files of its folder."""

import json
from collections.abc import Mapping

import numpy as np
import torch
from safetensors import numpy as numpy_files
from safetensors import torch as torch_files

from taxokg.config import Config
from taxokg.embedding.network import Network
from taxokg.formats.output import Content, tensor_file
from taxokg.kb.graph import KnowledgeBase
from taxokg.reranker.feature_batch import COLUMNS, QUERY_COLUMNS
from taxokg.reranker.ranker import Ranker
from taxokg.reranker.scorer import Reranker
from taxokg.text.embeddings import TextEmbeddings
from taxokg.text.encoder import TextEncoder

FORMAT_1_RERANKER = "judge.safetensors"  # never read: a folder that has it is fitted again
_COLUMNS = {"candidate": COLUMNS, "query": QUERY_COLUMNS}


def learned_files(network: Network | None, reranker: Reranker | None) -> dict[str, Content]:
    if network is None:
        return {}
    files = {"weights.safetensors": tensor_file(network.state_dict())}
    if network.vocabulary:
        files["tokens.json"] = json.dumps(network.vocabulary, ensure_ascii=False).encode()
    if text := network.text_embeddings:
        halves = {"entities": text.entities.astype(np.float16), "relations": text.relations.astype(np.float16)}
        files["phrases.safetensors"] = numpy_files.save(halves | {"frames": np.ascontiguousarray(text.frames)})
        if text.encoder:
            files["text.zip"] = text.encoder.archive
    if reranker:
        files["reranker.safetensors"] = tensor_file(reranker.state_dict())
        files["columns.json"] = json.dumps(_COLUMNS, indent=1).encode()
    return files


def is_out_of_date(config: Config, files: Mapping[str, bytes]) -> bool:
    """Whether a default model's reranker was fitted on other columns than today's."""
    return config.evidence and json.loads(files.get("columns.json", "null")) != _COLUMNS


def stored_text_encoder(files: Mapping[str, bytes]) -> TextEncoder | None:
    return TextEncoder(files["text.zip"]) if "text.zip" in files else None


def learned_parts(
    config: Config, kb: KnowledgeBase, files: Mapping[str, bytes]
) -> tuple[Network | None, Reranker | None]:
    if "weights.safetensors" not in files:
        return None, None
    text = reranker = None
    if "phrases.safetensors" in files:
        stored = numpy_files.load(files["phrases.safetensors"])
        arrays = {name: values.astype(np.float32) for name, values in stored.items()}
        text = TextEmbeddings(**arrays, encoder=stored_text_encoder(files))
    with torch.random.fork_rng(devices=[]):
        network = Network(config, kb, tuple(json.loads(files.get("tokens.json", "[]"))), text)
        if text and config.evidence:
            reranker = Reranker(Ranker(), text.entities.shape[1])
            reranker.load_state_dict(torch_files.load(files["reranker.safetensors"]))
    network.load_state_dict(torch_files.load(files["weights.safetensors"]))
    return network, reranker
