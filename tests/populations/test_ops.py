"""Each fused operation against its meaning in plain torch."""

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from emcomm.populations.ops import AdamConstants, AdamStep, Noise, fused, plain
from tests.support.tensors import assert_same_value_and_gradients, quick, random

sizes = st.integers(1, 130)
shapes = given(pairs=st.integers(0, 3), inputs=sizes, outputs=sizes, games=sizes)
KEYS = torch.tensor([0, 1, -7, 2**62 + 12345])


@pytest.mark.parametrize("count", [1, 17, 5000])
def test_draws(count):
    assert torch.equal(fused.uniform(KEYS, 99, count), plain.uniform(KEYS, 99, count))
    torch.testing.assert_close(fused.normal(KEYS, 99, count), plain.normal(KEYS, 99, count))


def test_draws_are_normal_and_independent():
    draws = torch.cat([fused.normal(KEYS, stream, 200_000) for stream in (0, 1)])
    assert stats.kstest(draws.ravel(), "norm").pvalue > 0.01
    with_lags = torch.cat([draws[:, 1:], draws[:, :-1]])
    assert (with_lags.corrcoef() - torch.eye(16)).abs().max() < 0.01


@pytest.mark.parametrize("activation", [None, "relu", "tanh"])
@pytest.mark.parametrize("shared", [False, True])
@quick
@shapes
def test_linear(activation, shared, pairs, inputs, outputs, games):
    weight, x = (
        random(pairs, outputs, inputs + 1) / 4,
        random(1 if shared else pairs, inputs, games),
    )
    assert_same_value_and_gradients(lambda ops, *given: ops.linear(*given, activation), weight, x)


@pytest.mark.parametrize("pairs", [0, 3])
def test_tanh(pairs):
    assert_same_value_and_gradients(lambda ops, x: ops.tanh(x[:, 1:]), random(pairs, 6, 7) * 5)


@pytest.mark.parametrize("logarithm", [False, True])
@pytest.mark.parametrize("noise", [None, Noise(KEYS, 5, 0.7)])
@quick
@given(features=sizes, games=sizes)
def test_softmax(logarithm, noise, features, games):
    x = random(4, features, games) * 20
    assert_same_value_and_gradients(lambda ops, x: ops.softmax(x, noise, logarithm), x)


@quick
@shapes
def test_choices(pairs, inputs, outputs, games):
    weight, x = random(pairs, outputs, inputs + 1) / 4, random(pairs, inputs, games)
    uniform, logits = plain.uniform(KEYS[:pairs], 1, games), plain.linear(weight, x)
    expected = plain.sample(logits.softmax(1), uniform)
    assert torch.equal(fused.sample(logits.softmax(1), uniform), expected)
    assert torch.equal(fused.linear_sample(weight, x, uniform)[0], expected)
    assert torch.equal(fused.argmax(logits.round()), plain.argmax(logits.round()))
    assert_same_value_and_gradients(lambda ops, *t: ops.linear_sample(*t, uniform)[1], weight, x)


@quick
@shapes
def test_choice_terms(pairs, inputs, outputs, games):
    logits = random(pairs, outputs, 2, games) * inputs**0.5
    choices = (plain.uniform(KEYS[:pairs], 1, 2 * games) * outputs).long().view(pairs, 2, games)
    assert_same_value_and_gradients(
        lambda ops, x: torch.stack(ops.choice_terms(x, choices)), logits
    )


def test_samples_follow_their_probabilities():
    probabilities = torch.tensor([0.5, 0.0, 0.125, 0.375])
    choices = fused.sample(probabilities[:, None].expand(4, 4, 9999), fused.uniform(KEYS, 0, 9999))
    shares = choices.ravel().bincount() / choices.numel()
    torch.testing.assert_close(shares, probabilities, atol=0.01, rtol=0)
    assert shares[1] == 0


@quick
@shapes
def test_table_product(pairs, inputs, outputs, games):
    table, index = random(7, inputs), (plain.uniform(KEYS[:pairs], 2, games) * 7).long()
    values = random(pairs, inputs, outputs)
    assert_same_value_and_gradients(lambda ops, v: ops.table_product(table, index, v), values)


@quick
@given(size=sizes, rows=st.lists(st.integers(0, 4), max_size=8), clip_norm=st.floats(1, 20))
def test_adam(size, rows, clip_norm):
    rows = torch.tensor(rows, dtype=torch.int64)
    constants = AdamConstants(0.9, 0.999, 1e-8, 1.5, clip_norm)
    step = AdamStep(rows.argsort(), 0.1 + rows / 9, 1 + rows / 9, rows / 20, constants)
    states = [random(3, 5, size).abs() for _ in range(2)]
    for backend, state in zip((fused, plain), states, strict=True):
        backend.adam(rows, step, [(*state, random(len(rows), size))])
    torch.testing.assert_close(*states)


def test_a_nan_reaches_the_result():
    weight, x = random(1, 40, 4), random(1, 3, 5)
    x[0, 1, 2] = torch.nan
    for value in (
        fused.linear(weight, x, "relu")[:, 0],
        fused.linear(weight, x, "tanh")[:, 0],
        fused.softmax(x)[:, 0],
        fused.linear_sample(weight, x, torch.full((1, 5), 0.5))[1],
    ):
        assert value.isnan().tolist() == [[False, False, True, False, False]]


def test_wrong_shapes_are_refused():
    with pytest.raises(ValueError, match="linear cannot take"):
        fused.linear(random(2, 3, 4), random(2, 4, 5))
    with pytest.raises(IndexError):
        fused.table_product(random(2, 3), torch.tensor([[2]]), random(1, 3, 4))


@quick
@given(choices=sizes, games=sizes)
def test_search(choices, games):
    cumulative, rows = random(2, choices).softmax(1).cumsum(1), torch.tensor([0, 1, 2, 1])
    arguments = cumulative, rows, plain.uniform(KEYS, 3, games)
    assert torch.equal(fused.search(*arguments), plain.search(*arguments))


@pytest.mark.parametrize("shared", [False, True])
@quick
@shapes
def test_look_up(shared, pairs, inputs, outputs, games):
    index = (plain.uniform(KEYS[:pairs], 2, games) * inputs).long()
    table = random(1 if shared else pairs, outputs, inputs)
    assert_same_value_and_gradients(lambda ops, table: ops.look_up(table, index), table)
