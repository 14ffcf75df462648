"""One pair's view of a call that many pairs may be making at once, under `torch.vmap`."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from typing import Any, ClassVar, cast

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


class Pair(ABC):
    """What the rules for torch's functions know of the pair that calls them."""

    is_batched: ClassVar[bool]

    def __init__(self, key: Tensor, purpose: str, training: bool) -> None:
        self.key, self.training = key, training
        self._purpose, self._draws = purpose, 0

    @abstractmethod
    def stacked(self, function: Callable[..., Any], *tensors: Tensor | None) -> Any:
        """Apply a function of `[pairs, ...]` tensors to this pair's."""

    @abstractmethod
    def alone(self, function: Callable[..., Any], *tensors: Tensor | None) -> Any:
        """Apply a function to this pair's tensors as they are, apart from any other pair's."""

    def next_stream(self) -> int:
        """Tells this draw from the call's others."""
        self._draws += 1
        return stream(f"{self._purpose} {self._draws}")

    def _draw(self, operation: Callable[..., Tensor], shape: Sequence[int]) -> Tensor:
        purpose, count = self.next_stream(), math.prod(shape)

        def draw(keys: Tensor) -> Tensor:
            return operation(keys, purpose, count).view(len(keys), *shape)

        return cast(Tensor, self.stacked(draw, self.key))

    def uniform(self, shape: Sequence[int]) -> Tensor:
        return self._draw(ops.uniform, shape)

    def normal(self, shape: Sequence[int]) -> Tensor:
        return self._draw(ops.normal, shape)


class BatchedPair(Pair):
    """Stands for all the pairs under `vmap`."""

    is_batched = True

    def stacked(self, function: Callable[..., Any], *tensors: Tensor | None) -> Any:
        return cast(Any, _Stacked).apply(function, self.key, *tensors)

    def alone(self, function: Callable[..., Any], *tensors: Tensor | None) -> Any:
        return self.stacked(lambda *stacks: _in_turn(function, *stacks), *tensors)


class Unstacked:
    """Stacks of one pair without their first axis, and the way back."""

    def __init__(self, stacks: Sequence[Tensor]) -> None:
        # By the id of each tensor, which is kept alive so that the id stays its own.
        self.origins: dict[int, tuple[Tensor, Tensor, int]] = {}
        self.tensors = [_unstack(stack, self.origins) for stack in stacks]


def _unstack(stack: Tensor, origins: dict[int, tuple[Tensor, Tensor, int]]) -> Tensor:
    tensor = stack.squeeze(0)
    origins[id(tensor)] = tensor, stack, tensor._version
    return tensor


class LonePair(Pair):
    """A pair that computes by itself."""

    is_batched = False

    def __init__(self, keys: Tensor, purpose: str, training: bool, weights: Unstacked) -> None:
        self._origins = weights.origins.copy()
        super().__init__(self.unstacked(keys), purpose, training)

    def unstacked(self, stack: Tensor) -> Tensor:
        return _unstack(stack, self._origins)

    def as_stack(self, tensor: Tensor) -> Tensor:
        """Going back to the stack that it came from spares autograd two steps."""
        _, stack, version = self._origins.get(id(tensor), (None, tensor, None))
        return stack if version == tensor._version else tensor.unsqueeze(0)

    def stacked(self, function: Callable[..., Any], *tensors: Tensor | None) -> Any:
        result = function(
            *(None if tensor is None else self.as_stack(tensor) for tensor in tensors)
        )
        if isinstance(result, Tensor):
            return self.unstacked(result)
        return tuple(map(self.unstacked, result))

    def alone(self, function: Callable[..., Any], *tensors: Tensor | None) -> Any:
        return function(*tensors)
