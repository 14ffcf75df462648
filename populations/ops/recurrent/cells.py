"""The pointwise part of a cell's step and of its backward pass, on one tile of games.

A step keeps a frame, whose rows are its gates, its memory and its hidden state. On entry the
gates hold the layer on the earlier hidden state, and `given` holds the input's part. A GRU has no
memory, and keeps there what the earlier state added to its candidate.
"""

from typing import Any

from emcomm.populations.ops.simd import LANES, fma, helper, load, store
from emcomm.populations.ops.vector_math import sigmoid, tanh

RNN, GRU, LSTM = range(3)


@helper
def _summed(given: Any, frame: Any, row: int, game: int) -> Any:
    return load(given, row, game) + load(frame, row, game)


@helper
def forward(cell: int, hidden: int, given: Any, earlier: Any, frame: Any) -> None:
    memory, width = len(given), given.shape[1]
    state = memory + hidden
    # Short loops overlap better in the CPU than one long one, so the gates come first.
    if cell == RNN:
        for unit in range(hidden):
            for game in range(0, width, LANES):
                store(frame, state + unit, game, tanh(_summed(given, frame, unit, game)))
        return
    for row in range(2 * hidden):
        for game in range(0, width, LANES):
            store(frame, row, game, sigmoid(_summed(given, frame, row, game)))
    if cell == GRU:
        for unit in range(hidden):
            row = 2 * hidden + unit
            for game in range(0, width, LANES):
                held = load(frame, row, game)
                fresh = tanh(fma(load(frame, unit, game), held, load(given, row, game)))
                keep, before = load(frame, hidden + unit, game), load(earlier, state + unit, game)
                store(frame, row, game, fresh)
                store(frame, memory + unit, game, held)
                store(frame, state + unit, game, fma(keep, before - fresh, fresh))
        return
    for unit in range(hidden):
        row = 2 * hidden + unit
        for game in range(0, width, LANES):
            fresh = tanh(_summed(given, frame, row, game))
            kept = load(frame, hidden + unit, game) * load(earlier, memory + unit, game)
            store(frame, row, game, fresh)
            store(frame, memory + unit, game, fma(load(frame, unit, game), fresh, kept))
    for unit in range(hidden):
        row = 3 * hidden + unit
        for game in range(0, width, LANES):
            show = sigmoid(_summed(given, frame, row, game))
            store(frame, row, game, show)
            store(frame, state + unit, game, show * tanh(load(frame, memory + unit, game)))


@helper
def _sigmoid_slope(value: Any) -> Any:
    return value * (1.0 - value)


@helper
def _tanh_slope(value: Any) -> Any:
    return 1.0 - value * value


@helper
def backward(
    cell: int, hidden: int, earlier: Any, frame: Any, grad: Any, given_grad: Any, held_grad: Any
) -> None:
    """From `grad`, of the memory and the hidden state, to the gradients of both parts of the
    gates, which differ only in a GRU. `grad` is left with what bypasses the gates."""
    memory, width = len(given_grad), given_grad.shape[1]
    state = memory + hidden
    for unit in range(hidden):
        second, third, fourth = hidden + unit, 2 * hidden + unit, 3 * hidden + unit
        for game in range(0, width, LANES):
            output = load(grad, hidden + unit, game)
            bypass = output * 0.0
            if cell == RNN:
                store(given_grad, unit, game, output * _tanh_slope(load(frame, state + unit, game)))
            elif cell == GRU:
                reset, keep = load(frame, unit, game), load(frame, second, game)
                fresh, bypass = load(frame, third, game), output * keep
                candidate = (output - bypass) * _tanh_slope(fresh)
                to_reset = candidate * load(frame, memory + unit, game) * _sigmoid_slope(reset)
                to_keep = bypass * (1.0 - keep) * (load(earlier, state + unit, game) - fresh)
                for target in (given_grad, held_grad):
                    store(target, unit, game, to_reset)
                    store(target, second, game, to_keep)
                store(given_grad, third, game, candidate)
                store(held_grad, third, game, candidate * reset)
            else:
                admit, keep = load(frame, unit, game), load(frame, second, game)
                fresh, show = load(frame, third, game), load(frame, fourth, game)
                squashed = tanh(load(frame, memory + unit, game))
                total = fma(output * show, _tanh_slope(squashed), load(grad, unit, game))
                remembered = load(earlier, memory + unit, game)
                store(given_grad, unit, game, total * fresh * _sigmoid_slope(admit))
                store(given_grad, second, game, total * remembered * _sigmoid_slope(keep))
                store(given_grad, third, game, total * admit * _tanh_slope(fresh))
                store(given_grad, fourth, game, output * squashed * _sigmoid_slope(show))
                store(grad, unit, game, total * keep)
            store(grad, hidden + unit, game, bypass)
