"""Stacked copies of a module against the plain module with plain Adam."""

from functools import partial

import numpy as np
import pytest
import torch
from torch import nn

from emcomm.populations.modules import copies
from tests.support.modules import draws, newborns, wrapped

AGENTS, GAMES, STEPS, WIDTH = 3, 5, 4, 6


def everything(layer, x):
    outputs, state = layer(x)
    states = state if isinstance(state, tuple) else [state]
    return torch.cat([part.flatten() for part in (outputs, *states)])


def unrolled(cell, x):
    state = None
    for step in x.unbind(1):
        state = cell(step, state)
    return torch.cat(state) if isinstance(state, tuple) else state


def packed(layer, x):
    lengths = (x[:, :, 0] > 0).sum(1).clamp(min=1)
    sequences = nn.utils.rnn.pack_padded_sequence(x, lengths, True, enforce_sorted=False)
    return layer(sequences)[1][0]


def symbols(x):
    return x.argmax(-1)


class Tied(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed, self.output = nn.Embedding(WIDTH, 7), nn.Linear(7, WIDTH, bias=False)
        self.output.weight = self.embed.weight

    def forward(self, x):
        return self.output(self.embed(symbols(x)).tanh())


class Counting(nn.Module):
    def __init__(self):
        super().__init__()
        self.scale = nn.Parameter(torch.rand(()))
        self.register_buffer("calls", torch.tensor(2**40))
        self.register_buffer("mean", torch.zeros(WIDTH))

    def forward(self, x):
        self.calls += 1
        self.mean = self.mean.lerp(x.mean((0, 1)), 0.5)
        return (x - self.mean) * self.scale * (self.calls - 2**40)


class Masked(nn.Module):
    def __init__(self):
        super().__init__()
        layer = nn.TransformerEncoderLayer(WIDTH, 2, 8, 0.0, batch_first=True, norm_first=True)
        self.encoder = nn.TransformerEncoder(layer, 2, enable_nested_tensor=False)
        self.register_buffer("causal", nn.Transformer.generate_square_subsequent_mask(STEPS))

    def forward(self, x):
        return self.encoder(x, self.causal)


def attend(layer, x):
    ignored = (x[:, :, 0] > 0) & (torch.arange(STEPS) > 0)
    quick, _ = layer(x, x, x, ignored, need_weights=False)
    return quick + layer(x, x, x, ignored)[1].sum(1)[..., None]


def written_in_place(layer, x):
    result = torch.zeros(GAMES, STEPS, 3)
    for step in range(STEPS):
        result[:, step] = layer(x[:, step])
    return result


def half_frozen():
    return nn.Sequential(nn.Linear(WIDTH, 4).requires_grad_(False), nn.Linear(4, 3))


VECTORISED = {
    "perceptron": lambda: nn.Sequential(nn.Linear(WIDTH, 19), nn.ReLU(), nn.Linear(19, 3)),
    "large layer": lambda: nn.Sequential(nn.Linear(WIDTH, 300), nn.Linear(300, 300)),
    "batch norm": lambda: nn.Sequential(nn.BatchNorm1d(STEPS), nn.Flatten(), nn.BatchNorm1d(24)),
    "layer norm": partial(nn.LayerNorm, WIDTH),
    "convolution": partial(nn.Conv1d, STEPS, 3, 2, padding=1),
    "images": wrapped(partial(nn.Conv2d, 1, 2, 3), lambda layer, x: layer(x[:, None])),
    "embedding": wrapped(partial(nn.Embedding, WIDTH, 3, 1), lambda layer, x: layer(symbols(x))),
    "lstm": wrapped(partial(nn.LSTM, WIDTH, 19, 2, bidirectional=True), everything),
    "projected lstm": wrapped(partial(nn.LSTM, WIDTH, 5, proj_size=3), everything),
    "large lstm": wrapped(partial(nn.LSTM, WIDTH, 140, batch_first=True), everything),
    "gru": wrapped(partial(nn.GRU, WIDTH, 19, 2, batch_first=True), everything),
    "rnn": wrapped(partial(nn.RNN, WIDTH, 5, bias=False), everything),
    "relu rnn": wrapped(partial(nn.RNN, WIDTH, 5, nonlinearity="relu"), everything),
    "lstm cell": wrapped(partial(nn.LSTMCell, WIDTH, 5), unrolled),
    "gru cell": wrapped(partial(nn.GRUCell, WIDTH, 5, bias=False), unrolled),
    "rnn cell": wrapped(partial(nn.RNNCell, WIDTH, 5), unrolled),
    "attention": wrapped(partial(nn.MultiheadAttention, WIDTH, 2, batch_first=True), attend),
    "transformer": Masked,
    "tied": Tied,
    "counting": Counting,
    "half frozen": half_frozen,
    "written in place": wrapped(partial(nn.Linear, WIDTH, 3), written_in_place),
}
LOOPED = {
    "packed": wrapped(partial(nn.LSTM, WIDTH, 5, 2), packed),
    "branching": wrapped(partial(nn.Linear, WIDTH, 3), lambda f, x: f(x if x.sum() > 0 else -x)),
}


def loss_of(outputs):
    return (outputs + 1).sin().sum()


def train_stack(stack, x):
    rows, weights = torch.arange(AGENTS), stack.take(slice(0, AGENTS), trained=True)
    loss = loss_of(copies(weights, "", draws(range(AGENTS)), training=True)(x))
    grads = torch.autograd.grad(loss, [weights[name] for name in stack.means])
    factors = stack.count_step(rows.numpy(), np.ones(AGENTS))
    stack.update(grads, rows, rows, *(torch.tensor(f, dtype=torch.float32) for f in factors))
    stack.keep(stack.changes(weights), rows, rows)


@pytest.mark.filterwarnings("ignore:LSTM with projections", "ignore:There is a performance")
@pytest.mark.parametrize("name", VECTORISED | LOOPED)
def test_each_agent_learns_as_the_plain_module_does(name):
    architecture, stack = newborns((VECTORISED | LOOPED)[name], AGENTS)
    plain = [architecture.module(stack.take(slice(None)), row).train() for row in range(AGENTS)]
    optimisers = [torch.optim.Adam(module.parameters(), 0.01, eps=1e-3) for module in plain]
    generator = torch.Generator().manual_seed(0)
    *batches, exam = torch.randn(4, AGENTS, GAMES, STEPS, WIDTH, generator=generator)
    for x in batches:
        train_stack(stack, x)
        for module, optimiser, own in zip(plain, optimisers, x, strict=True):
            optimiser.zero_grad()
            loss_of(module(own)).backward()
            optimiser.step()
    weights = stack.take(slice(None))
    answers = copies(weights)(exam)
    for row, module in enumerate(plain):
        held = architecture.module(weights, row)
        torch.testing.assert_close(held.state_dict(), module.state_dict(), atol=2e-5, rtol=1e-4)
        torch.testing.assert_close(answers[row], module.eval()(exam[row]), atol=1e-4, rtol=1e-4)
    assert bool(architecture.pairwise.looped) == (name in LOOPED)
    assert copies(stack.take(slice(0, 0)))(exam[:0]).shape == (0, *answers.shape[1:])
