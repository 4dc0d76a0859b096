"""Kills at random moments, a disk that fills, and writers that meet."""

import multiprocessing
import random
import socket
import sys
import time
from contextlib import suppress
from itertools import count
from threading import Timer

import httpx
import pytest
from conftest import knowledge_base, rows_of, toy_rows

import taxokg
from taxokg import Model
from taxokg.formats.folder import checkpoint_path
from taxokg.review.workspace import Workspace

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs a fork server and resource limits")
QUICK = {"model": "distmult", "encoder": "ids", "dim": 8, "epochs": 3, "checkpoint_seconds": 0}
KILLS = 17  # of each command


@pytest.fixture(scope="module")
def processes():
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(["taxokg.train", "taxokg.review.server.app", "httpx", "conftest"])
    return context


@pytest.fixture
def folder(toy, tmp_path):
    taxokg.train(toy, tmp_path / "model", **QUICK)
    return tmp_path / "model"


def keep_training(folder, name, report):
    kb = knowledge_base(toy_rows())
    for seed in count():
        taxokg.train(kb, folder, seed=seed, **QUICK)
        report.send(seed)


def keep_updating(folder, name, report, times=None):
    for number in range(times) if times else count():
        taxokg.update(folder, knowledge_base([edge := (f"{name} {number}", "is_a", "bird")]))
        report.send(edge)


def killed_at_work(processes, work, folder):
    """After each kill, what the worker had reported as done."""
    moments = random.Random(0)
    for round_ in range(KILLS):
        reports, report = processes.Pipe(duplex=False)
        worker = processes.Process(target=work, args=(folder, f"round {round_}", report))
        worker.start()
        report.close()
        done = [reports.recv()]
        time.sleep(moments.uniform(0, 0.1))
        worker.kill()
        worker.join()
        with suppress(EOFError, OSError):
            while True:
                done.append(reports.recv())
        yield done


def test_a_killed_train_leaves_the_last_model(processes, folder, toy):
    for seeds in killed_at_work(processes, keep_training, folder):
        assert Model.load(folder).config.seed in (seeds[-1], seeds[-1] + 1)
    taxokg.train(toy, folder, **QUICK)
    assert list(folder.parent.iterdir()) == [folder]
    assert not list(folder.glob(".*.partial"))


def test_a_killed_update_leaves_every_edge_that_it_acknowledged(processes, folder):
    acknowledged = set(toy_rows())
    for edges in killed_at_work(processes, keep_updating, folder):
        acknowledged.update(edges)
        assert acknowledged <= rows_of(Model.load(folder).kb)


def test_a_killed_server_leaves_every_decision_that_it_acknowledged(processes, folder):
    acknowledged, moments, names = set(), random.Random(0), count()
    for _ in range(KILLS):
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        server, kill = processes.Process(target=taxokg.serve, args=(folder,), kwargs={"port": port}), None
        server.start()
        with httpx.Client(base_url=f"http://127.0.0.1:{port}", trust_env=False, timeout=30, verify=False) as client:
            while server.is_alive():
                try:
                    edge = f"term {next(names)}", "is_a", "bird"
                    client.post("/api/decisions", json={"accept": [edge]}).raise_for_status()
                    acknowledged.add(edge)
                    if not kill:
                        kill = Timer(moments.uniform(0, 0.1), server.kill)
                        kill.start()
                except httpx.TransportError:
                    time.sleep(0.02)
        assert kill
        assert acknowledged <= set(Workspace(folder).state()[1].added)


def test_two_writers_lose_nothing(processes, folder):
    reports, report = processes.Pipe(duplex=False)
    writers = [processes.Process(target=keep_updating, args=(folder, name, report, 10)) for name in "ab"]
    for writer in writers:
        writer.start()
    while any(writer.is_alive() for writer in writers):
        assert set(toy_rows()) <= rows_of(Model.load(folder).kb)
        time.sleep(0.02)
    assert [writer.exitcode for writer in writers] == [0, 0]
    assert {reports.recv() for _ in range(20)} <= rows_of(Model.load(folder).kb)


@pytest.mark.parametrize("room", [100, 3000, 20_000])
def test_a_disk_that_fills_during_a_save_leaves_the_model_and_the_decisions(folder, toy, room):
    import resource

    Workspace(folder).decide(accept=[("wren", "is_a", "bird")])
    larger, before = taxokg.train(toy, **QUICK | {"dim": 512}), sorted(folder.iterdir())
    limits = resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (room, limits[1]))  # the system then refuses to write past `room` bytes
    try:
        for write in (lambda: larger.save(folder), lambda: taxokg.train(toy, folder, **QUICK | {"dim": 512})):
            with pytest.raises(OSError, match="too large"):
                write()
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
    model, graph = Workspace(folder).state()
    assert (model.config.dim, list(graph.added), sorted(folder.iterdir())) == (8, [("wren", "is_a", "bird")], before)
    assert not checkpoint_path(folder).exists()
