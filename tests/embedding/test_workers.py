"""Training under torchrun, on loopback."""

import socket
import subprocess
import sys
import time

import psutil
import pytest
from conftest import knowledge_base, rows_of
from safetensors import safe_open
from test_default_model import world_rows

import taxokg
from taxokg import Model
from taxokg.formats.folder import checkpoint_path

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="torchrun is tried on Linux only")
SETTINGS = {"model": "complex", "encoder": "ids", "dim": 32, "negatives": 64, "batch": 256, "patience": 0}


@pytest.fixture(scope="module")
def data(tmp_path_factory):
    folder = tmp_path_factory.mktemp("data") / "world"
    taxokg.split(knowledge_base(world_rows()), folder, kind="transductive", valid=0.15, test=0)
    return folder


def launch(placement, data, output, settings, *options):
    torchrun = [sys.executable, "-m", "torch.distributed.run", *placement.split(), "-m", "taxokg"]
    words = [
        *torchrun,
        "train",
        data,
        "-o",
        output,
        *options,
        *(f"--set={key}={value}" for key, value in settings.items()),
    ]
    return subprocess.Popen(words, stderr=subprocess.PIPE, text=True)


def on_loopback():
    with socket.create_server(("127.0.0.1", 0)) as free:
        return f"--master-addr 127.0.0.1 --master-port {free.getsockname()[1]}"


def finish(*jobs):
    for job in jobs:
        errors = job.communicate(timeout=200)[1]
        assert job.returncode == 0, errors


def test_two_nodes_reach_one_workers_quality_and_rank_their_shards_right(data, tmp_path):
    settings, address = SETTINGS | {"epochs": 15, "pretrain": "metagraph", "pretrain_epochs": 1}, on_loopback()
    finish(*[launch(f"--nnodes 2 --node-rank {rank} {address}", data, tmp_path / "model", settings) for rank in (0, 1)])
    together, alone = Model.load(tmp_path / "model"), taxokg.train(data, **settings)
    unsharded = taxokg.evaluate(together, data, split="valid")["facts"]
    assert together.validation["facts"]["mr"] == pytest.approx(unsharded["mr"], rel=1e-3)
    assert unsharded["mrr"] == pytest.approx(alone.validation["facts"]["mrr"], abs=0.05)


def test_a_killed_worker_ends_the_job_and_another_number_of_workers_resumes_it(data, tmp_path):
    settings = SETTINGS | {"model": "evidence", "text_model": "none", "epochs": 20, "checkpoint_seconds": 0}
    job = launch(f"--nproc-per-node 3 {on_loopback()}", data, tmp_path / "model", settings)
    while not checkpoint_path(tmp_path / "model").exists():
        assert job.poll() is None, job.communicate()[1]
        time.sleep(0.01)
    psutil.Process(job.pid).children()[-1].kill()
    job.communicate(timeout=60)
    assert job.returncode
    with safe_open(checkpoint_path(tmp_path / "model"), "pt") as file:
        rows = {len(file.get_tensor(f"{part}/inputs.entity_table.weight")) for part in ("weights", "exp_avg")}
    assert rows == {len(taxokg.load(data).train.entities) + 1}
    settings["checkpoint_seconds"] = 60
    finish(launch(f"--nproc-per-node 2 {on_loopback()}", data, tmp_path / "model", settings, "--resume"))
    model = Model.load(tmp_path / "model")
    assert rows_of(model.kb) == rows_of(taxokg.load(data).train)
    assert model.validation["concepts"]["map"] > 0.7
