"""The CPU kernels. Arrays are `[pairs, features, games]`, so that a vector holds several games.

Each pair is computed alone: its result does not depend on what else is on the stack.
`plain.py` says in torch what each kernel means.
"""

from typing import Any

import numpy as np

from emcomm.populations.ops import vector_math
from emcomm.populations.ops.panels import (
    copy_rows,
    copy_runs,
    multiply,
    multiply_rows,
    panel,
    run_panel,
    transpose,
)
from emcomm.populations.ops.simd import LANES, floats, fma, helper, kernel, load, sqrt, store, where
from emcomm.populations.ops.vector_math import exp, log, maximum, tanh, where_equal

ACTIVATIONS = {None: 0, "relu": 1, "tanh": 2}
_RELU, _TANH = ACTIVATIONS["relu"], ACTIVATIONS["tanh"]


@kernel("void(int64, int64, boolean, float32[:, ::1], intp)")
def _draw_row(key: int, stream: int, gaussian: bool, out: Any, row: int) -> None:
    # Two short loops overlap better in the CPU than one long one.
    for counter in range(0, out.shape[1], LANES):
        store(out, row, counter, vector_math.uniform(key, stream, counter))
    for counter in range(0, out.shape[1] if gaussian else 0, LANES):
        store(out, row, counter, vector_math.normal_quantile(load(out, row, counter)))


@kernel()
def draw(keys: Any, stream: int, gaussian: bool, out: Any) -> None:
    for pair in range(len(keys)):
        _draw_row(keys[pair], stream, gaussian, out, pair)


@kernel()
def search(cumulative: Any, rows: Any, uniform: Any, found: Any) -> None:
    for pair in range(len(found)):
        bounds, places, values = (
            cumulative[rows[pair] % len(cumulative)],
            found[pair],
            uniform[pair],
        )
        places[:] = 0
        span = len(bounds)
        while span > 1:  # all games halve their span together, so no branch is mispredicted
            half = span // 2
            for game in range(len(places)):
                places[game] += half * (bounds[np.uintp(places[game] + half - 1)] < values[game])
            span -= half


@helper
def fill_row(matrix: Any, row: int, value: float) -> None:
    for game in range(0, matrix.shape[1], LANES):
        store(matrix, row, game, floats(value))


@kernel()
def linear(weight: Any, x: Any, activation: int, out: Any) -> None:
    inputs, games = x.shape[1:]
    packed = panel(inputs + 1, games)
    fill_row(packed, inputs, 1.0)
    for pair in range(len(out)):
        y = out[pair]
        copy_rows(x[pair % len(x)], packed)
        multiply(weight[pair], packed, y)
        for row in range(len(y) if activation else 0):
            for game in range(0, games, LANES):
                value = load(y, row, game)
                store(y, row, game, maximum(0.0, value) if activation == _RELU else tanh(value))


@kernel()
def linear_backward(
    grad: Any, weight_grad: Any, x_grad: Any, weight: Any, x: Any, activation: int, out: Any
) -> None:
    inputs, games = x.shape[1:]
    slope, runs = panel(out.shape[1], games), run_panel(inputs + 1, games)
    copy_runs(np.ones((inputs + 1, games), np.float32), runs)  # the last row stays, for the bias
    for pair in range(len(out)):
        y, y_grad = out[pair], grad[pair]
        for row in range(len(y)):
            for game in range(0, games, LANES):
                value = load(y_grad, row, game)
                if activation == _RELU:
                    value = where(floats(0.0) < load(y, row, game), value, 0.0)
                elif activation == _TANH:
                    value = value * (1.0 - load(y, row, game) * load(y, row, game))
                store(slope, row, game, value)
        if pair < len(x):
            copy_runs(x[pair], runs)
        multiply_rows(slope[:, :games], runs, weight_grad[pair])
        if len(x_grad):
            multiply(weight[pair].T, slope, x_grad[pair])


@kernel()
def squash(x: Any, out: Any) -> None:
    """tanh of one long row. torch's own is several times as slow on AMD's processors."""
    for column in range(0, x.shape[1], LANES):
        store(out, 0, column, tanh(load(x, 0, column)))


@helper
def _peak(logits: Any, game: int) -> Any:
    peak = other = load(logits, len(logits) - 1, game)
    for row in range(0, len(logits) - 1, 2):  # two chains, since each step waits for the last
        peak = maximum(peak, load(logits, row, game))
        other = maximum(other, load(logits, row + 1, game))
    return maximum(peak, other)


@helper
def exponentiate(logits: Any, game: int, out: Any) -> Any:
    """Write `exp(logits - peak)` for one vector of games; return the peak and the sum."""
    peak, total = _peak(logits, game), floats(0.0)
    for row in range(len(logits)):
        value = exp(load(logits, row, game) - peak)
        store(out, row, game, value)
        total = total + value
    return peak, total


@helper
def invert(weights: Any, game: int, threshold: Any) -> Any:
    """How many of the running sums over all but the last row lie below the threshold."""
    running, count = floats(0.0), floats(0.0)
    for row in range(len(weights) - 1):
        running = running + load(weights, row, game)
        count = count + where(running < threshold, 1.0, 0.0)
    return count


@kernel()
def softmax(x: Any, keys: Any, stream: int, noise: float, logarithm: bool, out: Any) -> None:
    rows, games = x.shape[1:]
    logits, weights, draws = panel(rows, games), panel(rows, games), panel(1, rows * games)
    for pair in range(len(x)):
        source, y = x[pair], out[pair]
        if noise:
            _draw_row(keys[pair], stream, True, draws, 0)
        for row in range(rows):
            for game in range(0, games, LANES):
                value = load(source, row, game)
                if noise:
                    value = fma(load(draws, 0, row * games + game), noise, value)
                store(logits, row, game, value)
        for game in range(0, games, LANES):
            peak, total = exponentiate(logits, game, weights)
            scale, log_total = 1.0 / total, log(total)
            for row in range(rows):
                if logarithm:
                    store(y, row, game, load(logits, row, game) - peak - log_total)
                else:
                    store(y, row, game, load(weights, row, game) * scale)


@kernel()
def softmax_backward(out: Any, grad: Any, logarithm: bool, x_grad: Any) -> None:
    for pair in range(len(out)):
        y, y_grad, result = out[pair], grad[pair], x_grad[pair]
        for game in range(0, y.shape[1], LANES):
            total = floats(0.0)
            for row in range(len(y)):
                value = load(y_grad, row, game)
                total = total + value if logarithm else fma(value, load(y, row, game), total)
            for row in range(len(y)):
                value, probability = load(y_grad, row, game), load(y, row, game)
                value = (
                    value - exp(probability) * total if logarithm else (value - total) * probability
                )
                store(result, row, game, value)


@kernel()
def sample(probabilities: Any, uniform: Any, choice: Any) -> None:
    for pair in range(len(choice)):
        for game in range(0, choice.shape[1], LANES):
            store(choice, pair, game, invert(probabilities[pair], game, load(uniform, pair, game)))


@helper
def best_row(values: Any, game: int) -> Any:
    peak, best = load(values, 0, game), floats(0.0)
    for row in range(1, len(values)):
        value = load(values, row, game)
        peak, best = maximum(peak, value), where(peak < value, row, best)
    return best


@kernel()
def argmax(x: Any, choice: Any) -> None:
    for pair in range(len(x)):
        for game in range(0, x.shape[2], LANES):
            store(choice, pair, game, best_row(x[pair], game))


@kernel()
def linear_sample(
    weight: Any, x: Any, uniform: Any, choice: Any, log_prob: Any, residual: Any, totals: Any
) -> None:
    """`residual / -totals` is left as the gradient of `log_prob` with respect to the logits."""
    inputs, games = x.shape[1:]
    packed = panel(inputs + 1, games)
    fill_row(packed, inputs, 1.0)
    for pair in range(len(x)):
        logits = residual[pair]
        copy_rows(x[pair], packed)
        multiply(weight[pair], packed, logits[:, : (games + LANES - 1) // LANES * LANES])
        for game in range(0, games, LANES):
            _, total = exponentiate(logits, game, logits)
            store(totals, pair, game, total)
            store(choice, pair, game, invert(logits, game, load(uniform, pair, game) * total))
            for lane in range(game, min(game + LANES, games)):
                chosen = int(choice[pair, lane])
                log_prob[pair, lane] = logits[chosen, lane]
                logits[chosen, lane] -= totals[pair, lane]
            store(log_prob, pair, game, log(load(log_prob, pair, game) / total))


@kernel()
def linear_sample_backward(
    weight: Any, x: Any, residual: Any, scale: Any, weight_grad: Any, x_grad: Any
) -> None:
    # Scaling the narrow input instead of the wide residual saves a pass over the latter.
    inputs, games = x.shape[1:]
    scaled, runs = panel(inputs + 1, games), run_panel(inputs + 1, games)
    for pair in range(len(x)):
        source, result = x[pair], x_grad[pair]
        multiply(weight[pair].T, residual[pair], result)
        for game in range(0, games, LANES):
            factor = load(scale, pair, game)
            store(scaled, inputs, game, factor)
            for row in range(inputs):
                store(scaled, row, game, load(source, row, game) * factor)
                store(result, row, game, load(result, row, game) * factor)
        copy_runs(scaled[:, :games], runs)
        multiply_rows(residual[pair, :, :games], runs, weight_grad[pair])


@kernel()
def choice_terms(logits: Any, choices: Any, log_prob: Any, entropy: Any, normalisers: Any) -> None:
    for pair in range(len(logits)):
        values = logits[pair]
        for game in range(0, values.shape[1], LANES):
            peak, choice = _peak(values, game), load(choices, pair, game)
            total, weighted, chosen = floats(0.0), floats(0.0), floats(0.0)
            for row in range(len(values)):
                value = load(values, row, game) - peak
                weight = exp(value)
                total, weighted = total + weight, fma(weight, value, weighted)
                chosen = where_equal(choice, row, value, chosen)
            log_total = log(total)
            store(log_prob, pair, game, chosen - log_total)
            store(entropy, pair, game, log_total - weighted / total)
            store(normalisers, pair, game, peak + log_total)


@kernel()
def choice_terms_backward(
    logits: Any,
    log_prob_grad: Any,
    entropy_grad: Any,
    grad: Any,
    choices: Any,
    entropies: Any,
    normalisers: Any,
) -> None:
    for pair in range(len(logits)):
        values, result = logits[pair], grad[pair]
        for game in range(0, values.shape[1], LANES):
            to_choice, to_entropy = load(log_prob_grad, pair, game), load(entropy_grad, pair, game)
            choice, normaliser = load(choices, pair, game), load(normalisers, pair, game)
            common = fma(to_entropy, load(entropies, pair, game), to_choice)
            for row in range(len(values)):
                log_probability = load(values, row, game) - normaliser
                spread = exp(log_probability) * fma(to_entropy, log_probability, common)
                store(result, row, game, where_equal(choice, row, to_choice, 0.0) - spread)


@helper
def _copy_entries(table: Any, index: Any, rows: Any) -> None:
    for game in range(len(index)):
        for column in range(0, table.shape[1], LANES):
            store(rows, game, column, load(table, index[game], column))


@kernel()
def look_up(table: Any, index: Any, out: Any) -> None:
    (features, entries), games = table.shape[1:], index.shape[1]
    is_small = entries <= games  # then it pays to turn the table, and copy whole vectors
    flipped, rows = panel(entries * is_small, features), panel(games * is_small, features)
    for pair in range(len(out)):
        own = table[pair % len(table)]
        if is_small:
            transpose(own, flipped)
            _copy_entries(flipped[:, :features], index[pair], rows)
            transpose(rows[:, :features], out[pair])
            continue
        for feature in range(features):
            for game in range(games):
                out[pair, feature, game] = own[feature, np.uintp(index[pair, game])]


@kernel()
def look_up_backward(index: Any, grad: Any, table_grad: Any) -> None:
    (features, entries), games = table_grad.shape[1:], index.shape[1]
    sums, rows = panel(entries, features), panel(games, features)
    for pair in range(len(grad)):
        transpose(grad[pair], rows)
        for entry in range(entries):
            fill_row(sums, entry, 0.0)
        for game in range(games):
            entry = index[pair, game]
            for column in range(0, features, LANES):
                store(sums, entry, column, load(sums, entry, column) + load(rows, game, column))
        transpose(sums[:, :features], table_grad[pair])


@kernel()
def table_product(table: Any, index: Any, values: Any, out: Any) -> None:
    inner, width = values.shape[1:]
    games = index.shape[1]
    rows, packed, flipped = panel(games, inner), panel(inner, width), panel(games, width)
    for pair in range(len(out)):
        _copy_entries(table, index[pair], rows)
        copy_rows(values[pair], packed)
        multiply(rows[:, :inner], packed, flipped[:, :width])
        transpose(flipped[:, :width], out[pair])


@kernel()
def table_product_backward(table: Any, index: Any, grad: Any, values_grad: Any) -> None:
    inner, width = values_grad.shape[1:]
    games = index.shape[1]
    rows, flipped = panel(games, inner), panel(games, width)
    for pair in range(len(grad)):
        _copy_entries(table, index[pair], rows)
        transpose(grad[pair], flipped)
        multiply(rows[:, :inner].T, flipped, values_grad[pair])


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
