"""The CPU kernels for an optimiser's step."""

from typing import Any

from emcomm.populations.ops.simd import LANES, floats, fma, helper, kernel, load, sqrt, store, where
from emcomm.populations.ops.vector_math import maximum


@helper
def _end_of_row(rows: Any, order: Any, first: int) -> int:
    """Where, in `order`, the pairs that share a row with the `first` end."""
    end = first + 1
    while end < len(order) and rows[order[end]] == rows[order[first]]:
        end += 1
    return end


@kernel()
def add_squares(grads: Any, rows: Any, order: Any, totals: Any) -> None:
    """Of each row's summed gradient, into the lanes of its first pair."""
    first = 0
    while first < len(order):
        pair, end = order[first], _end_of_row(rows, order, first)
        total = load(totals, pair, 0)
        for column in range(0, grads.shape[1], LANES):
            grad = load(grads, pair, column)
            for other in range(first + 1, end):
                grad = grad + load(grads, order[other], column)
            total = fma(grad, grad, total)
        store(totals, pair, 0, total)
        first = end


@kernel()
def adam(
    weights: Any,
    means: Any,
    squares: Any,
    grads: Any,
    rows: Any,
    order: Any,
    step_sizes: Any,
    square_scales: Any,
    decays: Any,
    grad_scales: Any,
    constants: tuple[float, float, float, float],
) -> None:
    mean_decay, square_decay, epsilon, clip = constants
    first = 0
    while first < len(order):
        pair = order[first]
        row, end = rows[pair], _end_of_row(rows, order, first)
        retained, grad_scale = floats(1.0 - decays[pair]), floats(grad_scales[pair])
        step_size, square_scale = floats(step_sizes[pair]), floats(square_scales[pair])
        for column in range(0, weights.shape[1], LANES):
            grad = load(grads, pair, column)
            for other in range(first + 1, end):
                grad = grad + load(grads, order[other], column)
            grad = grad * grad_scale
            grad = maximum(-clip, where(floats(clip) < grad, clip, grad))
            mean = fma(load(means, row, column), mean_decay, grad * (1.0 - mean_decay))
            square = load(squares, row, column) * square_decay
            square = fma(grad * grad, 1.0 - square_decay, square)
            step = mean * step_size / fma(sqrt(square), square_scale, epsilon)
            store(means, row, column, mean)
            store(squares, row, column, square)
            store(weights, row, column, load(weights, row, column) * retained - step)
        first = end
