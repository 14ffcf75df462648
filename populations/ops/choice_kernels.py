"""The CPU kernels for softmaxes, and for choosing from them."""

from typing import Any

from emcomm.populations.ops.kernels import draw_row, fill_row
from emcomm.populations.ops.panels import (
    copy_rows,
    copy_runs,
    multiply,
    multiply_rows,
    panel,
    run_panel,
)
from emcomm.populations.ops.simd import LANES, floats, fma, helper, kernel, load, store, where
from emcomm.populations.ops.vector_math import exp, log, maximum, where_equal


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
            draw_row(keys[pair], stream, True, draws, 0)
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
