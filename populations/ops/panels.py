"""Small matrix products on panels: aligned scratch matrices whose rows are padded to whole vectors.

BLAS reaches a third of this speed at an agent's sizes, where packing and edges dominate.
"""

from typing import Any

import numpy as np

from emcomm.populations.ops.simd import LANES, helper, kernel, load, store
from emcomm.populations.ops.tiles import RUN, copy_run, dot_strip, flip_block, product_strip

# A tile's sums must fit in registers: 32 with AVX-512, 16 with AVX2.
_WIDEST = 4 if LANES == 16 else 3
_ONE, _TWO = product_strip(8, 1), product_strip(5, 2)
_THREE, _FOUR = product_strip(4, 3), product_strip(4, _WIDEST)
_WIDEST_DOT = 6 if LANES == 16 else 3
_DOT_ONE, _DOT_TWO = dot_strip(8, 1), dot_strip(5, 2)
_DOT_MORE, _DOT_MOST = dot_strip(4, _WIDEST), dot_strip(4, _WIDEST_DOT)
_COLUMNS_IN_A_VECTOR = LANES // RUN


def padded(columns: int) -> int:
    """An odd number of vectors, so that the rows of a panel fall in different cache sets."""
    return (-(-columns // LANES) | 1) * LANES


_padded = helper(padded)


@kernel("float32[:, ::1](intp, intp)")
def panel(rows: int, columns: int) -> Any:
    """Zeros, with room for `columns`."""
    width = _padded(columns)
    room = np.zeros(rows * width + LANES, np.float32)
    start = (LANES - np.intp(room.ctypes.data) // 4 % LANES) % LANES
    return room[start : start + rows * width].reshape(rows, width)


@kernel("void(float32[:, :], float32[:, :], float32[:, :])")
def multiply(left: Any, right: Any, out: Any) -> None:
    """`out = left @ right`, for `left` with any strides and a panel `right`."""
    column = 0
    while column < out.shape[1]:
        remaining = (out.shape[1] - column + LANES - 1) // LANES
        vectors = 3 if remaining == _WIDEST + 1 and _WIDEST == 4 else min(remaining, _WIDEST)
        if vectors == 1:
            _ONE(left, right, out, column)
        elif vectors == 2:
            _TWO(left, right, out, column)
        elif vectors == 3:
            _THREE(left, right, out, column)
        else:
            _FOUR(left, right, out, column)
        column += vectors * LANES


@kernel("float32[:, ::1](intp, intp)")
def run_panel(rows: int, columns: int) -> Any:
    """For `copy_runs` to lay out a matrix of this shape in."""
    return panel((columns + RUN - 1) // RUN, rows * RUN + LANES)


@helper
def copy_runs(source: Any, target: Any) -> None:
    whole = source.shape[1] // RUN
    for row in range(source.shape[0]):
        for run in range(whole):
            copy_run(source, target, row, run)
        for column in range(whole * RUN, source.shape[1]):
            target[whole, row * RUN + column % RUN] = source[row, column]


@kernel("void(float32[:, :], float32[:, :], float32[:, :])")
def multiply_rows(left: Any, runs: Any, out: Any) -> None:
    """`out = left @ other.T`, for a panel `left` and the `copy_runs` of `other`."""
    for column in range(0, out.shape[1], _WIDEST_DOT * _COLUMNS_IN_A_VECTOR):
        vectors = (out.shape[1] - column - 1) // _COLUMNS_IN_A_VECTOR + 1
        if vectors == 1:
            _DOT_ONE(left, runs, out, column)
        elif vectors == 2:
            _DOT_TWO(left, runs, out, column)
        elif vectors <= _WIDEST:
            _DOT_MORE(left, runs, out, column)
        else:
            _DOT_MOST(left, runs, out, column)


@helper
def copy_rows(source: Any, target: Any) -> None:
    for row in range(source.shape[0]):
        for column in range(0, source.shape[1], LANES):
            store(target, row, column, load(source, row, column))


@kernel("void(float32[:, :], float32[:, :])")
def transpose(source: Any, target: Any) -> None:
    rows, columns = source.shape
    exact = target[:columns, :rows]
    for row in range(0, rows, LANES):
        for column in range(0, columns, LANES):
            flip_block(source, exact, row, column)
