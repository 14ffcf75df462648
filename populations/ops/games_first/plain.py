"""What these operations mean, in plain torch. This is also the CUDA path."""

import torch
from torch import Tensor

from emcomm.populations.ops.recurrent.plain import Cell, next_state


def dense(x: Tensor, weight: Tensor, bias: Tensor | None) -> Tensor:
    """`torch.nn.functional.linear` for each pair."""
    return x @ weight.mT if bias is None else torch.baddbmm(bias[:, None], x, weight.mT)


def sequence(
    x: Tensor, hidden: Tensor, memory: Tensor | None, weights: tuple[Tensor, ...], cell: Cell
) -> tuple[Tensor, Tensor]:
    """One recurrent layer over `[pairs, steps, games, inputs]`, from a hidden state and an LSTM's
    memory. Returns each step's hidden state, and an LSTM's last memory.

    `weights` are torch's: on the input, on the hidden state, and the biases of both.
    """
    on_input, on_state, input_bias, state_bias = weights
    givens = dense(x.flatten(1, 2), on_input, input_bias).unflatten(1, x.shape[1:3])
    weight = torch.cat([on_state, state_bias[:, :, None]], 2)
    state, outputs = torch.cat([hidden if memory is None else memory, hidden], 2).mT, []
    for given in givens.unbind(1):
        state = next_state(cell, given.mT, weight, state)
        memory, hidden = state.mT.chunk(2, 2)
        outputs.append(hidden)
    assert memory is not None
    return torch.stack(outputs, 1).contiguous(), memory.contiguous()
