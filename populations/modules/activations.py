"""Pointwise functions, made to round a number alike wherever it lies in the stack.

On a CPU, torch computes the last few numbers of a tensor by another formula than the others.
"""

from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional

from emcomm.populations import ops
from emcomm.populations.modules.pair import Pair, Rule

_WHOLE_VECTORS = 64


def _pointwise(
    pair: Pair, function: Callable[..., Tensor], input: Any, *rest: Any, **options: Any
) -> Any:
    has_others = any(isinstance(other, Tensor) for other in (*rest, *options.values()))
    if has_others or not (isinstance(input, Tensor) and input.is_cpu):
        return function(input, *rest, **options)
    count, is_in_place = input.numel(), options.pop("inplace", False)
    row = input.reshape(count).contiguous()
    if spare := -count % _WHOLE_VECTORS:
        row = functional.pad(row, (0, spare), value=1)
    elif is_in_place:
        row = row.clone()  # the backward pass may need it
    y = function(row, *rest, **options)
    y = (y[:count] if spare else y).view(input.shape)
    return input.copy_(y) if is_in_place else y


def _tanh(pair: Pair, tanh: Callable[..., Tensor], input: Tensor) -> Any:
    return pair.stacked(ops.tanh, input) if input.dtype == torch.float32 else tanh(input)


_ACTIVATIONS = "sigmoid", "silu", "gelu", "elu", "selu", "celu", "softplus", "mish", "logsigmoid"
_POINTWISE = [
    *(getattr(functional, name) for name in _ACTIVATIONS),
    *(getattr(owner, name) for owner in (torch, Tensor) for name in ("sigmoid", "pow", "rsqrt")),
    Tensor.__pow__,
]
RULES: dict[Any, Rule] = {
    **dict.fromkeys(_POINTWISE, _pointwise),
    **dict.fromkeys((torch.tanh, Tensor.tanh, functional.tanh), _tanh),
}
