"""The parts of a model as the files of its folder."""

import json
from collections.abc import Mapping

import numpy as np
import torch
from safetensors import numpy as numpy_files
from safetensors import torch as torch_files

from taxokg.evidence.judge import Judge
from taxokg.formats.output import Content, tensor_file
from taxokg.kb.base import KnowledgeBase
from taxokg.models.config import Config
from taxokg.models.network import Network
from taxokg.text.meanings import Meanings
from taxokg.text.reader import Reader


def learned_files(network: Network | None, judge: Judge | None) -> dict[str, Content]:
    if network is None:
        return {}
    files = {"weights.safetensors": tensor_file(network.state_dict())}
    if network.vocabulary:
        files["tokens.json"] = json.dumps(network.vocabulary, ensure_ascii=False).encode()
    if meanings := network.meanings:
        halves = {"entities": meanings.entities.astype(np.float16), "relations": meanings.relations.astype(np.float16)}
        files["phrases.safetensors"] = numpy_files.save(halves | {"frames": np.ascontiguousarray(meanings.frames)})
        if meanings.reader:
            files["text.zip"] = meanings.reader.archive
    if judge:
        files["judge.safetensors"] = tensor_file(judge.state_dict())
    return files


def learned_parts(config: Config, kb: KnowledgeBase, files: Mapping[str, bytes]) -> tuple[Network | None, Judge | None]:
    if "weights.safetensors" not in files:
        return None, None
    meanings = judge = None
    if "phrases.safetensors" in files:
        arrays = {
            name: values.astype(np.float32) for name, values in numpy_files.load(files["phrases.safetensors"]).items()
        }
        meanings = Meanings(**arrays, reader=Reader(files["text.zip"]) if "text.zip" in files else None)
    with torch.random.fork_rng(devices=[]):
        network = Network(config, kb, tuple(json.loads(files.get("tokens.json", "[]"))), meanings)
        if meanings and config.evidence:
            judge = Judge(meanings.entities.shape[1])
            judge.load_state_dict(torch_files.load(files["judge.safetensors"]))
    network.load_state_dict(torch_files.load(files["weights.safetensors"]))
    return network, judge
