"""Torch's recurrent layers and cells, which `vmap` cannot carry or carries slowly."""

import functools
from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

from emcomm.populations import ops
from emcomm.populations.modules import chance
from emcomm.populations.modules.pair import Pair, Rule
from emcomm.populations.ops.blas import is_large
from emcomm.populations.ops.recurrent.plain import Cell

State = Sequence[Tensor]
"""The hidden state, and then an LSTM's memory."""


def _as_state(hidden: Tensor | State) -> State:
    return (hidden,) if isinstance(hidden, Tensor) else tuple(hidden)


def _as_hidden(state: State) -> Tensor | State:
    """The form that torch's functions take and return."""
    return state[0] if len(state) == 1 else state


def _suits_torch(pair: Pair, weight: Tensor, is_fused_in_torch: bool) -> bool:
    """Whether a layer is best left to torch's own kernels, one pair at a time."""
    if not weight.is_cpu:
        return not pair.is_batched
    return is_large(*weight.shape) and (is_fused_in_torch or torch.get_num_threads() > 1)


def _unroll(kind: Cell, x: Tensor, state: State, weights: Sequence[Any]) -> tuple[Tensor, Tensor]:
    if len(weights) == 2 or weights[2] is None:
        no_bias = x.new_zeros(weights[0].shape[:2])
        weights = *weights[:2], no_bias, no_bias
    return ops.sequence(x, state[0], state[1] if kind == "lstm" else None, tuple(weights), kind)


def _cell(
    kind: Cell | None, pair: Pair, cell: Any, x: Tensor, hidden: Tensor | State, *weights: Tensor
) -> Any:
    state = _as_state(hidden)
    parts = len(state)

    def by_torch(x: Tensor, *tensors: Tensor) -> Any:
        return cell(x, _as_hidden(tensors[:parts]), *tensors[parts:])

    def by_stack(x: Tensor, *tensors: Tensor) -> Any:
        assert kind is not None
        outputs, memory = _unroll(kind, x.unsqueeze(1), tensors[:parts], tensors[parts:])
        return _as_hidden((outputs.squeeze(1), memory)[:parts])

    fits = x.shape[1] == weights[0].shape[1]  # torch words the error better
    if kind is None or not fits or _suits_torch(pair, weights[1], is_fused_in_torch=False):
        return pair.alone(by_torch, x, *state, *weights)
    return pair.stacked(by_stack, x, *state, *weights)


def _stacked_layer(kind: Cell, parts: int, x: Tensor, *tensors: Tensor) -> State:
    """From `[pairs, steps, games, inputs]`, a `[pairs, directions, games, units]` state and each
    direction's weights, to the outputs and the last state."""
    state, weights = tensors[:parts], tensors[parts:]
    if state[0].shape[1] == 1:
        outputs, memory = _unroll(kind, x, [part.squeeze(1) for part in state], weights)
        return (outputs, outputs[:, -1:], memory.unsqueeze(1))[: 1 + parts]
    half = len(weights) // 2
    forwards, *ends = _stacked_layer(kind, parts, x, *(p[:, :1] for p in state), *weights[:half])
    backwards, *beginnings = _stacked_layer(
        kind, parts, x.flip(1), *(part[:, 1:] for part in state), *weights[half:]
    )
    last = (torch.cat(both, 1) for both in zip(ends, beginnings, strict=True))
    return torch.cat([forwards, backwards.flip(1)], -1), *last


def _layers(kind: Cell | None, pair: Pair, layers: Any, x: Tensor, *arguments: Any) -> Any:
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

    is_usual = not is_packed and state[0].shape == state[-1].shape  # without a projection
    if kind and is_usual and not _suits_torch(pair, weights[1], is_fused_in_torch=kind == "lstm"):
        layer = functools.partial(pair.stacked, functools.partial(_stacked_layer, kind, parts))
    else:
        layer = functools.partial(pair.alone, by_torch)
    x, ends = x.transpose(0, 1) if batch_first else x, []
    for number, start in enumerate(zip(*(part.chunk(depth) for part in state), strict=True)):
        if number and training:
            x = chance.drop(pair, x, dropout)
        x, *end = layer(x, *start, *weights[number * each : (number + 1) * each])
        ends.append(end)
    return x.transpose(0, 1) if batch_first else x, *map(torch.cat, zip(*ends, strict=True))


_KINDS: dict[str, Cell | None] = {"lstm": "lstm", "gru": "gru", "rnn_tanh": "rnn", "rnn_relu": None}
RULES: dict[Any, Rule] = {
    getattr(torch, name + suffix): functools.partial(rule, kind)
    for name, kind in _KINDS.items()
    for suffix, rule in (("", _layers), ("_cell", _cell))
}
