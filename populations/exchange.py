"""Hands tensors to partners on other workers, and their gradients back."""

from collections.abc import Sequence
from typing import Any, Protocol, cast

import torch
from torch import Tensor


class Communicator(Protocol):
    """Connects the workers that share one population."""

    rank: int
    size: int

    def swap(self, outgoing: Sequence[Tensor], incoming: Sequence[Tensor]) -> None:
        """Send `outgoing[w]` to each worker `w`, and fill `incoming[w]` with what it sends."""


def _all_to_all(
    communicator: Communicator, tensor: Tensor, sent: list[int], received: list[int]
) -> Tensor:
    arrived = torch.empty(sum(received), *tensor.shape[1:], dtype=tensor.dtype)
    communicator.swap(tensor.cpu().contiguous().split(sent), arrived.split(received))
    return arrived.to(tensor.device)


class _Exchange(torch.autograd.Function):
    # All workers build the same graph, so they reach these calls in the same order both ways.
    @staticmethod
    def forward(
        ctx: Any, tensor: Tensor, communicator: Communicator, sent: list[int], received: list[int]
    ) -> Tensor:
        ctx.route = communicator, sent, received
        return _all_to_all(communicator, tensor.detach(), sent, received)

    @staticmethod
    def backward(ctx: Any, grad: Tensor) -> tuple[Tensor, None, None, None]:
        communicator, sent, received = ctx.route
        return _all_to_all(communicator, grad, received, sent), None, None, None


def exchange(
    communicator: Communicator, sent: list[int], received: list[int], tensor: Tensor
) -> Tensor:
    """Send `sent[w]` rows to each worker `w` and return the rows received, differentiably."""
    if tensor.shape[0] != sum(sent):
        raise ValueError(f"send() needs a row for each of {sum(sent)} pairs, not {len(tensor)}")
    return cast(Tensor, cast(Any, _Exchange).apply(tensor, communicator, sent, received))
