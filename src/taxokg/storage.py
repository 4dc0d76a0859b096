"""The parts of a model as the files of its folder."""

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
from taxokg.reranker.judge import Judge
from taxokg.text.embeddings import TextEmbeddings
from taxokg.text.encoder import TextEncoder


def learned_files(network: Network | None, judge: Judge | None) -> dict[str, Content]:
    if network is None:
        return {}
    files = {"weights.safetensors": tensor_file(network.state_dict())}
    if network.vocabulary:
        files["tokens.json"] = json.dumps(network.vocabulary, ensure_ascii=False).encode()
    if text_embeddings := network.text_embeddings:
        halves = {
            "entities": text_embeddings.entities.astype(np.float16),
            "relations": text_embeddings.relations.astype(np.float16),
        }
        files["phrases.safetensors"] = numpy_files.save(
            halves | {"frames": np.ascontiguousarray(text_embeddings.frames)}
        )
        if text_embeddings.encoder:
            files["text.zip"] = text_embeddings.encoder.archive
    if judge:
        files["judge.safetensors"] = tensor_file(judge.state_dict())
    return files


def learned_parts(config: Config, kb: KnowledgeBase, files: Mapping[str, bytes]) -> tuple[Network | None, Judge | None]:
    if "weights.safetensors" not in files:
        return None, None
    text_embeddings = judge = None
    if "phrases.safetensors" in files:
        arrays = {
            name: values.astype(np.float32) for name, values in numpy_files.load(files["phrases.safetensors"]).items()
        }
        text_embeddings = TextEmbeddings(
            **arrays, encoder=TextEncoder(files["text.zip"]) if "text.zip" in files else None
        )
    with torch.random.fork_rng(devices=[]):
        network = Network(config, kb, tuple(json.loads(files.get("tokens.json", "[]"))), text_embeddings)
        if text_embeddings and config.evidence:
            judge = Judge(text_embeddings.entities.shape[1])
            judge.load_state_dict(torch_files.load(files["judge.safetensors"]))
    network.load_state_dict(torch_files.load(files["weights.safetensors"]))
    return network, judge
