"""A device that is not the CPU, for machines that have none: tensors labelled `meta` that carry real values.

Like a GPU's, they cannot become arrays, and cannot meet a CPU tensor in an operation.
"""

from contextlib import contextmanager

import torch
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode, return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only

DEVICE, CPU = torch.device("meta"), torch.device("cpu")
aten = torch.ops.aten
MAY_MIX = {aten.copy_, aten.index, aten.index_put_, aten.index_put, aten._index_put_impl_}


class Elsewhere(torch.Tensor):
    def __new__(cls, values):
        layout = {"size": values.shape, "strides": values.stride(), "storage_offset": values.storage_offset()}
        tensor = cls._make_wrapper_subclass(cls, **layout, dtype=values.dtype, device=DEVICE)
        tensor.values = values
        return tensor

    @classmethod
    def __torch_dispatch__(cls, *_):
        raise AssertionError("Used outside stand_in_device")


class Operations(TorchDispatchMode):
    def __torch_dispatch__(self, operation, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        tensors = [each for each in tree_leaves((args, kwargs)) if isinstance(each, torch.Tensor)]
        away = [isinstance(each, Elsewhere) for each in tensors]
        if any(away) and operation.overloadpacket not in MAY_MIX:
            assert all(is_away or not each.dim() for each, is_away in zip(tensors, away, strict=True)), operation
        lands_away = kwargs["device"] == DEVICE if kwargs.get("device") else any(away)
        plain, named = tree_map_only(Elsewhere, lambda each: each.values, (args, kwargs))
        result = operation(*plain, **named | ({"device": CPU} if "device" in named else {}))
        if not lands_away or (operation is aten.copy_.default and not away[0]):
            return result
        result = tree_map_only(torch.Tensor, Elsewhere, result)
        return return_and_correct_aliasing(operation, args, kwargs, result) if any(away) else result


class Factories(TorchFunctionMode):
    """These would drop their values on seeing `meta`."""

    def __torch_function__(self, function, types, args=(), kwargs=None):
        kwargs = kwargs or {}
        if function in (torch.tensor, torch.as_tensor) and torch.device(kwargs.get("device") or CPU) == DEVICE:
            return args[0] if isinstance(args[0], Elsewhere) else function(*args, **kwargs | {"device": CPU}).to(DEVICE)
        if function in (torch.Tensor.__getitem__, torch.Tensor.__setitem__):
            args = args[0], tree_map_only(type(torch.empty(0).numpy()), torch.as_tensor, args[1]), *args[2:]
        return function(*args, **kwargs)


@contextmanager
def stand_in_device():
    with Factories(), Operations():
        yield "meta"
