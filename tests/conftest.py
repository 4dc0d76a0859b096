import json
import os
import signal
import sys
from itertools import count

import numpy as np
import polars as pl
import pytest
import torch
from hypothesis import settings

import taxokg
from taxokg import cli
from taxokg.text import cache
from taxokg.text.encoder import ENGLISH_MODEL, TextEncoder

# Runs on a GPU do not repeat exactly, so only the tests of devices use one.
if not os.environ.get("TAXOKG_TEST_GPU"):
    os.environ["CUDA_VISIBLE_DEVICES"] = ""
if not torch.cuda.is_available():
    os.environ["TRITON_INTERPRET"] = "1"  # before anything imports Triton, as PyTorch's optimisers do

settings.register_profile("seeded", derandomize=True, max_examples=30, deadline=None, database=None)
settings.load_profile("seeded")

KINDS = {
    "bird": ("nests in", "tree"),
    "fish": ("swims in", "river"),
    "tool": ("kept in", "shed"),
    "fruit": ("grows in", "orchard"),
}
# Not every processor has bfloat16, and a test should not turn on which one runs it.
SMALL = {"model": "hakegcn", "dim": 32, "token_dim": 32, "negatives": 16, "bfloat16": False, "text_model": "none"}
EVIDENCE = SMALL | {"model": "evidence", "epochs": 20}


def toy_rows():
    """Twelve members of each kind. Half are named after their kind, and all have the kind's own fact."""
    rows = []
    for kind, (relation, place) in KINDS.items():
        for number in range(12):
            name = f"{kind[::-1]}{number}" + (f" {kind}" if number % 2 else "")
            rows += [(name, "is_a", kind), (name, relation, place)]
        rows += [(kind, "is_a", "thing"), (kind, relation, place)]
    return rows


def knowledge_base(rows):
    return taxokg.load(pl.DataFrame(rows, schema=["head", "relation", "tail"], orient="row")).train


def random_rows(seed, entities=30, relations=4, edges=150):
    rng = np.random.default_rng(seed)
    names = ["is_a", *(f"r{n}" for n in range(relations))]
    return sorted({(f"e{h}", str(rng.choice(names)), f"e{t}") for h, t in rng.integers(entities, size=(edges, 2))})


def rows_of(kb):
    return {(head, relation or "is_a", tail) for head, relation, tail in kb.to_table().rows()}


def write_rows(path, rows):
    path.write_text("".join("\t".join(row) + "\n" for row in rows), encoding="utf-8")
    return path


def interrupt_at(step):
    """A progress callback that presses Ctrl-C."""
    steps = count(1)
    return lambda *_: next(steps) == step and signal.raise_signal(signal.SIGINT)


def same_weights(first, second):
    weights = [
        each.network.state_dict() | (each.reranker.state_dict() if each.reranker else {}) for each in (first, second)
    ]
    return all(torch.equal(weights[0][name], weights[1][name]) for name in weights[0])


@pytest.fixture(scope="session", autouse=True)
def own_phrase_cache(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cache")
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(cache, "user_cache_path", lambda *_, **__: folder)
        yield folder


@pytest.fixture(scope="session")
def english():
    return TextEncoder.fetch(ENGLISH_MODEL)


@pytest.fixture(scope="session")
def toy():
    return knowledge_base(toy_rows())


@pytest.fixture(scope="session")
def toy_file(tmp_path_factory):
    return write_rows(tmp_path_factory.mktemp("data") / "toy.tsv", toy_rows())


@pytest.fixture(scope="session")
def model_folder(tmp_path_factory, toy_file):
    folder = tmp_path_factory.mktemp("models") / "toy"
    taxokg.train(toy_file, folder, epochs=60, **SMALL)
    return folder


@pytest.fixture(scope="session")
def model(model_folder):
    return taxokg.Model.load(model_folder)


@pytest.fixture(scope="session")
def evidence_model(tmp_path_factory, toy):
    folder = tmp_path_factory.mktemp("models") / "evidence"
    taxokg.train(toy, folder, **EVIDENCE)
    return taxokg.Model.load(folder)


class Ran:
    def __init__(self, code, out, err):
        self.code, self.out, self.err = code, out, err

    @property
    def json(self):
        assert self.code == 0, self.err
        return [json.loads(line) for line in self.out.splitlines()]


@pytest.fixture
def run(monkeypatch, capsys):
    """Run the command line in this process."""

    def command(*arguments):
        monkeypatch.setattr(sys, "argv", ["taxokg", *map(str, arguments)])
        monkeypatch.setattr(cli, "STARTED", cli.time.monotonic())
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return Ran(stopped.value.code, *capsys.readouterr())

    return command


@pytest.fixture
def read(tmp_path, caplog):
    """Loads some text or bytes as a file."""
    caplog.set_level("INFO", "taxokg")

    def read(content, name="table.txt", **reading):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return taxokg.load(tmp_path / name, **reading).train

    return read
