"""Torch's recurrent layers and cells, which `vmap` cannot carry or carries slowly."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import torch
from torch import Tensor

from emcomm.populations import ops
from emcomm.populations.modules import chance, stacked
from emcomm.populations.modules.layers import suits_torch
from emcomm.populations.modules.pair import Pair, Rule

State = Sequence[Tensor]
"""The hidden state, and then an LSTM's cell."""
Step = Callable[[Tensor, Tensor, State], State]
"""The next state, from what the input and the hidden state give to the gates."""


def _lstm(given: Tensor, held: Tensor, state: State) -> State:
    return stacked.lstm_step(given, held, state[1])


def _gru(given: Tensor, held: Tensor, state: State) -> State:
    return (stacked.gru_step(given, held, state[0]),)


def _tanh(given: Tensor, held: Tensor, state: State) -> State:
    return (ops.tanh(given + held),)


def _relu(given: Tensor, held: Tensor, state: State) -> State:
    return ((given + held).relu(),)


def _as_state(hidden: Tensor | State) -> State:
    return (hidden,) if isinstance(hidden, Tensor) else tuple(hidden)


def _as_hidden(state: State) -> Tensor | State:
    """The form that torch's functions take and return."""
    return state[0] if len(state) == 1 else state


def _cell(
    step: Step, pair: Pair, cell: Any, x: Tensor, hidden: Tensor | State, *weights: Tensor
) -> Any:
    state = _as_state(hidden)
    parts = len(state)

    def by_torch(x: Tensor, *tensors: Tensor) -> Any:
        return cell(x, _as_hidden(tensors[:parts]), *tensors[parts:])

    def by_stack(x: Tensor, *tensors: Tensor) -> Any:
        from_input, from_state, input_bias, state_bias = tensors[parts:]
        given = stacked.dense(x, from_input, input_bias)
        held = stacked.dense(tensors[0], from_state, state_bias)
        return _as_hidden(step(given, held, tensors[:parts]))

    fits = x.shape[1] == weights[0].shape[1] and len(weights) == 4
    fits = fits and all(part.shape == (len(x), weights[1].shape[1]) for part in state)
    if not fits or suits_torch(pair, weights[1]):
        return pair.alone(by_torch, x, *state, *weights)
    return pair.stacked(by_stack, x, *state, *weights)


def _unroll(
    step: Step, x: Tensor, state: State, weights: Sequence[Tensor], backwards: bool
) -> State:
    """One direction over `[pairs, steps, games, inputs]`: the outputs, then the last state."""
    from_input, from_state, *biases = weights
    input_bias, state_bias = biases or (None, None)
    inputs, outputs = stacked.dense(x, from_input, input_bias).unbind(1), []
    for given in reversed(inputs) if backwards else inputs:
        state = step(given, stacked.dense(state[0], from_state, state_bias), state)
        outputs.append(state[0])
    return torch.stack(outputs[::-1] if backwards else outputs, 1), *state


def _stacked_layer(step: Step, parts: int, x: Tensor, *tensors: Tensor) -> State:
    """`tensors`: the `[pairs, directions, games, units]` state, then each direction's weights."""
    state, weights = tensors[:parts], tensors[parts:]
    if state[0].shape[1] == 1:
        outputs, *last = _unroll(step, x, [part.squeeze(1) for part in state], weights, False)
        return outputs, *(part.unsqueeze(1) for part in last)
    half = len(weights) // 2
    forwards = _unroll(step, x, [part[:, 0] for part in state], weights[:half], False)
    backwards = _unroll(step, x, [part[:, 1] for part in state], weights[half:], True)
    sequences, *ends = zip(forwards, backwards, strict=True)
    return torch.cat(sequences, -1), *(torch.stack(both, 1) for both in ends)


def _layers(step: Step, pair: Pair, layers: Any, x: Tensor, *arguments: Any) -> Any:
    """One layer at a time, so that the dropout between them is keyed."""
    is_packed = not isinstance(arguments[2], bool)
    batch_sizes, arguments = (arguments[:1], arguments[1:]) if is_packed else ((), arguments)
    hidden, weights, has_biases, depth, dropout, training, is_bidirectional, *layout = arguments
    state, batch_first = _as_state(hidden), any(layout)
    parts, each = len(state), len(weights) // depth

    def by_torch(x: Tensor, *tensors: Tensor) -> Any:
        # cuDNN has no backward pass outside training mode.
        options = has_biases, 1, 0.0, torch.is_grad_enabled(), is_bidirectional
        steps_first = () if is_packed else (False,)
        start = _as_hidden(tensors[:parts])
        return layers(x, *batch_sizes, start, tensors[parts:], *options, *steps_first)

    is_projected = state[0].shape != state[-1].shape
    if is_packed or is_projected or suits_torch(pair, weights[1]):
        layer = functools.partial(pair.alone, by_torch)
    else:
        layer = functools.partial(pair.stacked, functools.partial(_stacked_layer, step, parts))
    x, ends = x.transpose(0, 1) if batch_first else x, []
    for number, start in enumerate(zip(*(part.chunk(depth) for part in state), strict=True)):
        if number and training:
            x = chance.drop(pair, x, dropout)
        x, *end = layer(x, *start, *weights[number * each : (number + 1) * each])
        ends.append(end)
    return x.transpose(0, 1) if batch_first else x, *map(torch.cat, zip(*ends, strict=True))


_STEPS = {"lstm": _lstm, "gru": _gru, "rnn_tanh": _tanh, "rnn_relu": _relu}
RULES: dict[Any, Rule] = {
    getattr(torch, name + suffix): functools.partial(rule, step)
    for name, step in _STEPS.items()
    for suffix, rule in (("", _layers), ("_cell", _cell))
}
