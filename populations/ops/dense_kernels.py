"""Kernels for a layer whose arrays are `[pairs, games, features]`, with the bias apart.

A tile of games is turned, so that a vector holds several games and the weights are read as they
lie. An argument that is not used is empty.
"""

from typing import Any

import numpy as np

from emcomm.populations.ops.kernels import fill_row
from emcomm.populations.ops.panels import (
    copy_rows,
    copy_runs,
    multiply,
    multiply_rows,
    panel,
    run_panel,
    transpose,
)
from emcomm.populations.ops.simd import LANES, floats, helper, kernel, load, store

_TILE = 16 * LANES


@helper
def add_bias(bias: Any, rows: Any) -> None:
    for row in range(len(bias)):
        value = floats(bias[row])
        for game in range(0, rows.shape[1], LANES):
            store(rows, row, game, load(rows, row, game) + value)


@helper
def add_rows(source: Any, target: Any) -> None:
    for row in range(len(source)):
        for column in range(0, source.shape[1], LANES):
            store(target, row, column, load(target, row, column) + load(source, row, column))


@helper
def clear(matrix: Any) -> None:
    for row in range(len(matrix)):
        fill_row(matrix, row, 0.0)


@kernel("float32[:, ::1](intp)")
def runs_of_ones(games: int) -> Any:
    """`multiply_rows` with these sums each row."""
    runs = run_panel(1, games)
    copy_runs(np.ones((1, games), np.float32), runs)
    return runs


@kernel()
def forward(x: Any, weight: Any, bias: Any, out: Any) -> None:
    (games, inputs), outputs = x.shape[1:], out.shape[2]
    x_room, y_room = panel(inputs, min(games, _TILE)), panel(outputs, min(games, _TILE))
    for pair in range(len(out)):
        for first in range(0, games, _TILE):
            last = min(first + _TILE, games)
            y = y_room[:, : last - first]
            transpose(x[pair, first:last], x_room)
            multiply(weight[pair], x_room, y)
            add_bias(bias[pair], y)
            transpose(y, out[pair, first:last])


@kernel()
def backward(grad: Any, x: Any, weight: Any, x_grad: Any, weight_grad: Any, bias_grad: Any) -> None:
    """`bias_grad` is `[pairs, outputs, 1]`."""
    (games, inputs), outputs = x.shape[1:], grad.shape[2]
    tile, is_tiled = min(games, _TILE), games > _TILE
    slope_room, rows, ones = panel(outputs, tile), panel(tile, inputs), runs_of_ones(tile)
    x_room = panel(inputs if len(x_grad) else 0, tile)
    weight_part = np.empty((outputs if is_tiled else 0, inputs), np.float32)
    bias_part = np.empty((outputs, 1), np.float32)
    for pair in range(len(grad)):
        for first in range(0, games, _TILE):
            last = min(first + _TILE, games)
            if last - first < tile:
                clear(slope_room)  # the sum over games reads a little past the last
            slope = slope_room[:, : last - first]
            transpose(grad[pair, first:last], slope_room)
            if len(x_grad):
                multiply(weight[pair].T, slope_room, x_room[:, : last - first])
                transpose(x_room[:, : last - first], x_grad[pair, first:last])
            copy_rows(x[pair, first:last], rows)
            multiply(slope, rows, weight_part if first else weight_grad[pair])
            multiply_rows(slope, ones, bias_part if first else bias_grad[pair])
            if first:
                add_rows(weight_part, weight_grad[pair])
                add_rows(bias_part, bias_grad[pair])
