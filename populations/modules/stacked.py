"""Layers for many pairs at once, with games before features: `[pairs, games, features]`."""

import torch
from torch import Tensor

from emcomm.populations import ops


def dense(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`torch.nn.functional.linear` for each pair. `x` may have any axes before its last."""
    rows = x.reshape(len(x), -1, x.shape[-1])
    y = rows @ weight.mT if bias is None else torch.baddbmm(bias[:, None], rows, weight.mT)
    return y.view(*x.shape[:-1], weight.shape[1])


def embed(index: Tensor, table: Tensor) -> Tensor:
    width = table.shape[2]
    rows = index.reshape(len(index), -1, 1).expand(-1, -1, width).long()
    return table.gather(1, rows).view(*index.shape, width)


def lstm_step(given: Tensor, held: Tensor, cell: Tensor) -> tuple[Tensor, Tensor]:
    """The next state and cell, from the gates' parts that come from the input and the state."""
    enter, keep, fresh, leave = (given + held).chunk(4, -1)
    cell = keep.sigmoid() * cell + enter.sigmoid() * ops.tanh(fresh)
    return leave.sigmoid() * ops.tanh(cell), cell


def gru_step(given: Tensor, held: Tensor, state: Tensor) -> Tensor:
    width = state.shape[-1]
    given_gates, given_fresh = given.split([2 * width, width], -1)
    held_gates, held_fresh = held.split([2 * width, width], -1)
    reset, keep = (given_gates + held_gates).sigmoid().chunk(2, -1)
    return ops.tanh(given_fresh + reset * held_fresh).lerp(state, keep)
