"""Compile with Numba, and ask what the processor can do."""

from collections.abc import Callable
from functools import cache
from typing import Any

import numba
from llvmlite import binding

# Everything but "nnan" and "ninf": a NaN has to reach the code that reports it.
_OPTIONS = {"nogil": True, "error_model": "numpy", "fastmath": {"reassoc", "contract", "arcp", "nsz", "afn"}}
_HELPER = _OPTIONS | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}


def kernel(function: Callable[..., Any]) -> Callable[..., Any]:
    """A serial kernel, cached on disk. Numba's own threads would reset PyTorch's and break forked children."""
    try:
        return numba.njit(cache=True, **_OPTIONS)(function)
    except RuntimeError:  # no cache folder is writable
        return numba.njit(**_OPTIONS)(function)


def inline(function: Callable[..., Any]) -> Callable[..., Any]:
    """As `in_place`, and LLVM inlines it, which compiles far sooner than Numba's own inlining."""
    return numba.njit(forceinline=True, _nrt=False, **_HELPER)(function)


def allocating(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that makes arrays."""
    return numba.njit(**_HELPER)(function)


def in_place(function: Callable[..., Any]) -> Callable[..., Any]:
    """A helper that makes no array. It counts no references, which would cost more than its work on tuples of them."""
    return numba.njit(_nrt=False, **_HELPER)(function)


def slicing(function: Callable[..., Any]) -> Callable[..., Any]:
    """A one-line helper that returns a slice, which `in_place` ones may not. Numba pastes it into its callers."""
    return numba.njit(inline="always", **_OPTIONS)(function)


@cache
def has_bfloat16(device: str = "cpu") -> bool:
    """Whether this kind of device multiplies bfloat16 matrices itself."""
    if device == "cpu":
        return any(binding.get_host_cpu_features().get(feature) for feature in ("avx512bf16", "amx-bf16"))
    import torch

    return device == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False)
