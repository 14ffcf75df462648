"""One pair's view of a call that many pairs may be making at once, under `torch.vmap`."""

import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import torch
from torch import Tensor

from emcomm.populations import ops
from emcomm.populations.keys import stream

Rule = Callable[..., Any]
"""Stands in for a torch function. It takes the `Pair`, that function, and then its arguments."""


class _Stacked(torch.autograd.Function):
    """Steps out of `vmap`. Autograd records what the function does there, so it needs no
    backward of its own."""

    @staticmethod
    def forward(*arguments: Any) -> Any:
        raise AssertionError("the key is batched, so `vmap` below is what runs")

    @staticmethod
    def setup_context(ctx: Any, inputs: Any, output: Any) -> None:
        """Nothing is saved."""

    @staticmethod
    def vmap(info: Any, axes: Any, function: Any, key: Tensor, *tensors: Tensor | None) -> Any:
        def pairs_first(tensor: Tensor | None, axis: int | None) -> Tensor | None:
            if tensor is None or axis == 0:
                return tensor
            if axis is None:
                return tensor.expand(info.batch_size, *tensor.shape)
            return tensor.movedim(axis, 0)

        return function(*map(pairs_first, tensors, axes[2:])), 0


def _in_turn(function: Callable[..., Any], *tensors: Tensor | None) -> Any:
    pairs = len(cast(Tensor, tensors[0]))
    columns = [[None] * pairs if tensor is None else tensor.unbind() for tensor in tensors]
    results = [function(*own) for own in zip(*columns, strict=True)]
    if isinstance(results[0], Tensor):
        return torch.stack(results)
    return tuple(torch.stack(parts) for parts in zip(*results, strict=True))


class Pair:
    """What the rules for torch's functions know of the pair that calls them."""

    def __init__(self, key: Tensor, purpose: str, training: bool, is_vectorised: bool) -> None:
        self.key, self.training, self.is_vectorised = key, training, is_vectorised
        self._purpose, self._draws = purpose, 0

    def stacked(self, function: Callable[..., Any], *tensors: Tensor | None) -> Any:
        """Apply a function of `[pairs, ...]` tensors to this pair's."""
        if self.is_vectorised:
            return cast(Any, _Stacked).apply(function, self.key, *tensors)
        result = function(*(None if tensor is None else tensor.unsqueeze(0) for tensor in tensors))
        if isinstance(result, Tensor):
            return result.squeeze(0)
        return tuple(part.squeeze(0) for part in result)

    def alone(self, function: Callable[..., Any], *tensors: Tensor | None) -> Any:
        """Apply a function to this pair's tensors as they are, apart from any other pair's."""
        if self.is_vectorised:
            return self.stacked(lambda *stacks: _in_turn(function, *stacks), *tensors)
        return function(*tensors)

    def _draw(self, operation: Callable[..., Tensor], shape: Sequence[int]) -> Tensor:
        self._draws += 1
        purpose, count = stream(f"{self._purpose} {self._draws}"), math.prod(shape)
        numbers: Tensor = self.stacked(lambda keys: operation(keys, purpose, count), self.key)
        return numbers.view(tuple(shape))

    def uniform(self, shape: Sequence[int]) -> Tensor:
        return self._draw(ops.uniform, shape)

    def normal(self, shape: Sequence[int]) -> Tensor:
        return self._draw(ops.normal, shape)
