"""Spread a kernel over PyTorch's threads."""

import ctypes
import os
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import torch

Result = TypeVar("Result")

_WORK_PER_THREAD = 2_000_000  # below this, waking a thread costs more than it saves
_BODY = ctypes.CFUNCTYPE(None, ctypes.c_void_p)
_IMPORTED_BY = os.getpid()


def in_parallel(run: Callable[[int, int], Result], count: int, work: int) -> list[Result]:
    """Call `run(start, stop)` on ranges that cover `count` items, which take `work` operations together."""
    parts = max(1, min(torch.get_num_threads(), count, work // _WORK_PER_THREAD))
    if parts == 1:
        return [run(0, count)]
    turns, results, errors = iter(range(parts)), {}, []

    def take_turns(_: Any = None) -> None:
        try:
            for turn in turns:
                results[turn] = run(count * turn // parts, count * (turn + 1) // parts)
        except BaseException as error:  # it cannot pass through OpenMP
            errors.append(error)

    if open_region := _openmp(os.getpid()):
        open_region(_BODY(take_turns), None, torch.get_num_threads(), 0)
    else:
        with ThreadPoolExecutor(parts - 1) as pool:
            for _ in range(parts - 1):
                pool.submit(take_turns)
            take_turns()
    if errors:
        raise errors[0]
    return [results[turn] for turn in range(parts)]


@cache
def _openmp(process: int) -> Any:
    """PyTorch's threads spin between operations, and would halve the speed of any others. So kernels run on them.

    None where PyTorch has no GNU OpenMP, and after a fork, which its threads do not survive.
    """
    library = getattr(getattr(torch, "_C", None), "__file__", None)
    return getattr(ctypes.CDLL(library), "GOMP_parallel", None) if library and process == _IMPORTED_BY else None
