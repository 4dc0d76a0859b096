"""The library leaves its caller's process as it was."""

import subprocess
import sys

from tiny_bert import write_tiny_bert

# In a process of its own, as the test run has imported and trained already. Our dependencies' imports come first.
PROGRAM = """
import logging, os, random, signal, sys, threading, warnings
import numba, numpy, polars, scipy.sparse.csgraph, torch

def state():
    return {
        "environment": dict(os.environ),
        "random": (random.getstate(), numpy.random.get_state()[1].tolist(), torch.get_rng_state().tolist()),
        "threads": (threading.enumerate(), torch.get_num_threads()),
        "signals": [signal.getsignal(number) for number in (signal.SIGINT, signal.SIGTERM)],
        "torch": (torch.is_grad_enabled(), torch.get_default_dtype(), torch.get_float32_matmul_precision()),
        "logging": (logging.root.level, list(logging.root.handlers)),
        "folder": os.getcwd(),
    }

before = state()
import taxokg
data, folder, text_model = sys.argv[1:]
for settings in ({"model": "hakegcn", "dim": 8}, {"text_model": text_model}):
    taxokg.train(data, folder, epochs=2, **settings)
    taxokg.Model.load(folder).classify("wren")
changed = {key: (before[key], now) for key, now in state().items() if now != before[key]}
assert not changed, changed
"""


def test_importing_training_and_asking_change_nothing(toy_file, tmp_path):
    arguments = toy_file, tmp_path / "model", write_tiny_bert(tmp_path / "bert")
    ran = subprocess.run([sys.executable, "-c", PROGRAM, *arguments], capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr[-2000:]
