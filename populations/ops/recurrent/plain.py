"""What the recurrent operations mean, in plain torch. This is also the CUDA path.

A cell has two weights, with the gates in torch's order. `table` is `[pairs, gates, words]`: what
each word adds to the gates, which is the cell's input layer applied to the word's embedding.
`weight` is `[pairs, gates, hidden + 1]`: the layer on the hidden state, with the bias last.

A state is `[pairs, hidden, games]`. An LSTM's may have its memory in front, in twice the rows;
otherwise the memory starts at zero.
"""

from typing import Literal

import torch
from torch import Tensor

from emcomm.populations.ops import plain

Cell = Literal["rnn", "gru", "lstm"]
GATES: dict[Cell, int] = {"rnn": 1, "gru": 3, "lstm": 4}


def next_state(cell: Cell, given: Tensor, weight: Tensor, state: Tensor) -> Tensor:
    """From and to `[pairs, 2 * hidden, games]`: the memory, then the hidden state."""
    memory, hidden = state.chunk(2, 1)
    held = plain.linear(weight, hidden)
    if cell == "rnn":
        hidden = (given + held).tanh()
    elif cell == "gru":
        reset, keep, _ = (given + held).sigmoid().chunk(3, 1)
        fresh = (given.chunk(3, 1)[2] + reset * held.chunk(3, 1)[2]).tanh()
        hidden = fresh.lerp(hidden, keep)
    else:
        admit, keep, fresh, show = (given + held).chunk(4, 1)
        memory = keep.sigmoid() * memory + admit.sigmoid() * fresh.tanh()
        hidden = show.sigmoid() * memory.tanh()
    return torch.cat([memory, hidden], 1)


def _with_memory(start: Tensor, hidden: int) -> Tensor:
    return torch.nn.functional.pad(start, (0, 0, 2 * hidden - start.shape[1], 0))


def read(
    table: Tensor,
    weight: Tensor,
    cell: Cell,
    message: Tensor,
    start: Tensor | None = None,
    lengths: Tensor | None = None,
) -> Tensor:
    """The state after each symbol, `[pairs, rows, steps, games]`, with as many rows as `start`.

    `message` is `[pairs, steps, games]` symbols, or `[pairs, words, steps, games]` mixtures of
    them. Given `[pairs, games]` lengths, the result has one step: the last of each message.
    """
    hidden = weight.shape[2] - 1
    if start is None:
        start = weight.new_zeros(len(weight), hidden, message.shape[-1])
    state, states = _with_memory(start, hidden), []
    for word in message.unbind(-2):
        given = table @ word if word.is_floating_point() else plain.look_up(table, word)
        state = next_state(cell, given, weight, state)
        states.append(state[:, -start.shape[1] :])
    every = torch.stack(states, 2)
    if lengths is None:
        return every
    return every.gather(2, (lengths - 1)[:, None, None].expand(-1, every.shape[1], -1, -1))


def speak(
    table: Tensor,
    weight: Tensor,
    cell: Cell,
    output: Tensor,
    start: Tensor,
    steps: int,
    uniform: Tensor | None = None,
) -> tuple[Tensor, Tensor]:
    """Choose symbols from the layer `output`, and read each to choose the next.

    The first input is an extra word, the table's last. The choices are samples, given
    `[pairs, steps, games]` uniform numbers, and otherwise the likeliest. Returns them, and the
    states `[pairs, hidden, steps, games]` that they were chosen from.
    """
    hidden = weight.shape[2] - 1
    state, given = _with_memory(start, hidden), table[:, :, -1:]
    symbols, states = [], []
    for step in range(steps):
        state = next_state(cell, given, weight, state)
        logits = plain.linear(output, state[:, hidden:]).detach()
        if uniform is None:
            symbol = plain.argmax(logits)
        else:
            symbol = plain.sample(logits.softmax(1), uniform[:, step])
        given = plain.look_up(table, symbol)
        symbols.append(symbol)
        states.append(state[:, hidden:])
    return torch.stack(symbols, 1), torch.stack(states, 2)
