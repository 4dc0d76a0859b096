"""What training asks of its process: precision, memory, and a pause before Ctrl-C."""

import ctypes
import os
import platform
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import torch

from taxokg.config import Config
from taxokg.errors import InputError
from taxokg.kernels.jit import has_bfloat16

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3  # from glibc's malloc.h


def usable_device(device: str) -> str:
    """`auto` is CUDA where there is one."""
    device = ("cuda" if torch.cuda.is_available() else "cpu") if device == "auto" else device
    try:
        torch.ones(1, device=device).cpu()
    except (RuntimeError, AssertionError, ImportError) as error:
        raise InputError(f"PyTorch cannot use the device {device!r} here. Use --device cpu.") from error
    return "cpu" if device.startswith("cpu") else device


def precision(config: Config) -> torch.autocast:
    # oneDNN keeps 1,024 compiled products by shape. A graph layer's shapes never recur, so that only grows the heap.
    for variable in ("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "LRU_CACHE_CAPACITY"):
        os.environ.setdefault(variable, "32")
    return torch.autocast("cpu", torch.bfloat16, enabled=config.bfloat16 and config.device == "cpu" and has_bfloat16())


def seed_device(config: Config, seed: int) -> None:
    """For a CPU, `torch.manual_seed` would also format a stack trace for every other kind of device."""
    (torch.default_generator.manual_seed if config.device == "cpu" else torch.manual_seed)(seed)


@contextmanager
def deferred_interrupt() -> Iterator[threading.Event]:
    """Hold Ctrl-C until the step is over, so that the checkpoint is whole. A second Ctrl-C acts at once."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():
        yield interrupted
        return

    def defer(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, signal.default_int_handler)

    previous = signal.signal(signal.SIGINT, defer)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous)


@contextmanager
def recycled_memory() -> Iterator[None]:
    """Have glibc keep freed memory. Else each step returns its temporaries, and the next pays to fault them in."""
    if platform.libc_ver()[0] != "glibc":
        yield
        return
    libc = ctypes.CDLL(None)
    libc.mallopt(_M_MMAP_THRESHOLD, 2**25)  # the most that mallopt(3) allows
    libc.mallopt(_M_TRIM_THRESHOLD, 2**30)
    try:
        yield
    finally:
        libc.mallopt(_M_TRIM_THRESHOLD, 2**26)  # where glibc's own adjustment ends up
        libc.malloc_trim(0)
