"""A module's random draws, its initialisation, and the rounding of each pair."""

import random
from functools import partial

import numpy as np
import pytest
import torch
from scipy import stats
from torch import distributions, nn
from torch.nn import functional

from emcomm.populations.modules import copies
from tests.support.modules import draws, newborns, wrapped

PAIRS = 5


def after_a_layer(use):
    return wrapped(partial(nn.Linear, 6, 13), lambda layer, x: use(layer(x)))


def between_layers(*parts):
    return lambda: nn.Sequential(nn.Linear(6, 13), *(part() for part in parts), nn.Linear(13, 3))


def convolution():
    layers = nn.Conv2d(1, 3, 2), nn.BatchNorm2d(3), nn.Dropout2d(0.3), nn.MaxPool2d(2)
    return nn.Sequential(nn.Unflatten(1, (1, 4)), *layers)


def normalised():
    return nn.Sequential(nn.Flatten(), nn.Linear(24, 13), nn.BatchNorm1d(13), nn.Dropout(0.3))


def sampled(logits):
    policy = distributions.Categorical(logits=logits)
    return policy.log_prob(policy.sample())


RANDOM = {
    "linear, batch norm": normalised,
    "convolution, batch norm": convolution,
    "lstm": wrapped(partial(nn.LSTM, 6, 5, 2, dropout=0.5), lambda layer, x: layer(x)[0]),
    "transformer": partial(nn.TransformerEncoderLayer, 6, 2, 9, 0.3, batch_first=True),
    "categorical": after_a_layer(sampled),
    "gumbel": after_a_layer(functional.gumbel_softmax),
    "normal": after_a_layer(lambda y: distributions.Normal(y, 1.0).rsample()),
    "noise": after_a_layer(lambda y: y + torch.randn_like(y) * torch.rand(13)),
    "without a rule": after_a_layer(lambda y: y[:, torch.randperm(4)] + torch.poisson(y.abs())),
}
ACTIVATIONS = nn.Sigmoid, nn.Tanh, nn.GELU, nn.SiLU, partial(nn.ELU, inplace=True), nn.Softplus
STEADY = {
    "activations": between_layers(*ACTIVATIONS),
    "norms": between_layers(partial(nn.LayerNorm, 13), partial(nn.GroupNorm, 2, 4)),
}


def played(stack, rows, x, keys=range(PAIRS)):
    """The outputs, gradients and buffers of some of the pairs."""
    weights = stack.take(rows, trained=True)
    y = copies(weights, "", draws(keys[rows]), training=True)(x[rows])
    gradients = torch.autograd.grad(y.square().sum(), [weights[name] for name in stack.means])
    return [y, *gradients, *stack.changes(weights).values()]


@pytest.mark.parametrize("name", RANDOM | STEADY)
def test_a_pair_computes_the_same_bits_among_others_alone_and_in_a_loop(name):
    architecture, stack = newborns((RANDOM | STEADY)[name], PAIRS)
    x = torch.randn(PAIRS, 5, 4, 6, generator=torch.Generator().manual_seed(0))
    before = torch.get_rng_state()
    together = played(stack, slice(0, PAIRS), x)
    assert bool(architecture.pairwise.looped) == (name == "without a rule")
    for architecture.pairwise.vectorises in (True, False):
        for rows in (slice(0, 1), slice(1, 4), slice(4, 5)):
            expected = [tensor[rows] for tensor in together]
            torch.testing.assert_close(played(stack, rows, x), expected, atol=0, rtol=0)
    other_round = played(stack, slice(0, PAIRS), x, range(PAIRS, 2 * PAIRS))
    assert torch.equal(other_round[0], together[0]) == (name in STEADY)
    assert torch.equal(torch.get_rng_state(), before)


def drawn(draw, training=True):
    _, stack = newborns(wrapped(nn.Identity, lambda _, x: draw(x)), 2)
    module = copies(stack.take(slice(0, 2)), "", draws([1, 2]), training)
    first, second = module(torch.ones(1, 4000)), module(torch.ones(1, 4000))
    return torch.cat([first, second])


@pytest.mark.parametrize(
    ("draw", "law"),
    [
        (torch.rand_like, stats.uniform()),
        (lambda x: torch.normal(x, 3.0), stats.norm(1, 3)),
        (lambda x: torch.empty(len(x)).uniform_(2, 5), stats.uniform(2, 3)),
        (lambda x: distributions.Exponential(2 * x).sample(), stats.expon(scale=0.5)),
    ],
)
def test_draws_follow_their_laws_and_differ_between_pairs_and_calls(draw, law):
    numbers = drawn(draw).numpy()
    assert stats.kstest(numbers.ravel(), law.cdf).pvalue > 0.001
    assert np.abs(np.corrcoef(numbers) - np.eye(4)).max() < 0.06


@pytest.mark.parametrize(
    ("draw", "shares", "greedy"),
    [
        (lambda p, x: distributions.Categorical(p).sample(x.shape), [0.2, 0, 0.5, 0.3, 0], 2),
        (lambda p, x: p.expand(len(x), 5).multinomial(2)[:, 0], [0.2, 0, 0.5, 0.3, 0], 2),
        (
            lambda p, x: functional.gumbel_softmax(p.log() * x[:, None]).argmax(1),
            [0.2, 0, 0.5, 0.3],
            2,
        ),
        (lambda p, x: distributions.Bernoulli(0.7 * x).sample(), [0.3, 0.7], 1),
        (lambda p, x: torch.randint(1, 3, x.shape), [0, 0.5, 0.5], None),
    ],
)
def test_choices_are_sampled_in_training_and_greedy_in_exams(draw, shares, greedy):
    draw = partial(draw, torch.tensor([0.2, 0, 0.5, 0.3, 0]))
    counts = drawn(draw).long().flatten().bincount(minlength=len(shares))
    np.testing.assert_allclose(counts / counts.sum(), shares, atol=0.015)
    assert greedy is None or drawn(draw, training=False).unique().tolist() == [greedy]


def test_dropout_keeps_the_mean():
    kept = drawn(lambda x: functional.dropout(x, 0.2))
    assert kept.unique().tolist() == [0, 1.25]
    assert kept.mean() == pytest.approx(1, abs=0.015)


def test_each_newborn_has_the_modules_own_initialisation_from_its_key():
    def build():
        layer = nn.Linear(40, 40)
        nn.init.orthogonal_(layer.weight)
        layer.bias.data[:2] = torch.tensor([np.random.rand(), random.random()])
        return layer

    before = torch.get_rng_state(), np.random.get_state()[1].copy(), random.getstate()
    three, two = (newborns(build, agents)[1].take(slice(None)) for agents in (3, 2))
    torch.testing.assert_close({name: own[:2] for name, own in three.items()}, dict(two))
    torch.testing.assert_close(
        three["weight"] @ three["weight"].mT, torch.eye(40).expand(3, -1, -1)
    )
    assert len(three["bias"].unique()) == 3 * 40
    assert torch.equal(torch.get_rng_state(), before[0])
    assert (np.random.get_state()[1] == before[1]).all()
    assert random.getstate() == before[2]


def test_pretrained_weights_are_copied_if_they_learn_and_shared_if_frozen():
    pretrained = nn.Linear(6, 6).state_dict()

    def build():
        layers = nn.Sequential(*(nn.Linear(6, 6) for _ in range(3)))
        for layer in layers[:2]:
            layer.load_state_dict(pretrained)
        layers[::2].requires_grad_(False)
        return layers

    architecture, stack = newborns(build, 2)
    assert list(stack.weights) == ["1.weight", "1.bias", "2.weight", "2.bias"]
    assert list(stack.means) == ["1.weight", "1.bias"]
    held, x = architecture.module(stack.take(slice(None)), 1), torch.ones(3, 6)
    for layer in held[:2]:
        torch.testing.assert_close(layer.state_dict(), pretrained)
    torch.testing.assert_close(copies(stack.take(slice(None)))(x[None])[1], held(x))
