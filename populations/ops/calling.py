"""What it takes to call a kernel from torch. Kernels check no bounds, so their callers do."""

import math
from typing import Any

import numpy as np
from torch import Tensor
from torch.autograd import Function

# Freeing one large block teaches glibc to keep a round's buffers, instead of faulting them in anew.
np.empty(31 << 20, np.uint8)


def as_array(tensor: Tensor) -> Any:
    return tensor.contiguous().numpy(force=True)


def empty(*shape: int) -> Any:
    return np.empty(shape, np.float32)


def aligned(*shape: int) -> Any:
    """On a cache line. torch would do that with memalign, whose blocks glibc may fail to reuse."""
    room = empty(math.prod(shape) + 16)
    return room[-room.ctypes.data // 4 % 16 :][: len(room) - 16].reshape(shape)


def apply(function: type[Function], *arguments: Any) -> Any:
    """`function.apply`, less its checks for torch.func, which cost as much as a small kernel."""
    return super(Function, function).apply(*arguments)  # type: ignore[misc]


def require(fits: bool, operation: str, *tensors: Tensor) -> None:
    if not fits:
        shapes = " and ".join(str(list(tensor.shape)) for tensor in tensors)
        raise ValueError(f"{operation} cannot take tensors of shape {shapes}")


def checked(index: Tensor, entries: int) -> Any:
    """The indices as an array, if all lie within a table of so many entries."""
    array = as_array(index.long())
    if array.size and array.view(np.uint64).max() >= entries:  # negative ones read as huge
        raise IndexError(f"an index is outside a table of {entries} entries")
    return array
