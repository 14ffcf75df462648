"""Transformer speakers and listeners: causal and pre-norm, with ReLU and sinusoidal positions."""

import math
from collections.abc import Callable
from functools import partial

import torch
from torch import Tensor, nn

from emcomm.populations.modules import copies
from emcomm.populations.sequences.networks import Listener, Relax, Speaker
from emcomm.populations.sequences.settings import SequenceSettings
from emcomm.populations.stack import Weights

_NAME = "transformer"


class _Layers(nn.Module):
    """What both ends have. Tensors here are one agent's, `[games, steps, ...]`."""

    def __init__(self, kind: type[nn.Module], settings: SequenceSettings, hidden: int) -> None:
        super().__init__()
        self.width, self.words = settings.embedding_size, settings.words
        self.embedding = nn.Parameter(torch.randn(self.words, self.width) * self.width**-0.5)
        self.layers = nn.ModuleList(
            kind(self.width, settings.heads, hidden, dropout=0, batch_first=True, norm_first=True)
            for _ in range(settings.layers)
        )
        self.norm = nn.LayerNorm(self.width)

    def embed(self, message: Tensor) -> Tensor:
        if not message.is_floating_point():
            return nn.functional.embedding(message, self.embedding) * math.sqrt(self.width)
        return message @ self.embedding * math.sqrt(self.width)

    def with_positions(self, inputs: Tensor) -> tuple[Tensor, Tensor]:
        """The inputs, and the mask that keeps each step from seeing later ones."""
        steps, unit = inputs.shape[1], torch.arange(self.width, device=inputs.device)
        speeds = 10_000.0 ** (unit // 2 * -2 / self.width)
        angles = torch.arange(steps, device=inputs.device)[:, None] * speeds
        positions = angles.sin().where(unit % 2 == 0, angles.cos())
        return inputs + positions, nn.Transformer.generate_square_subsequent_mask(
            steps, unit.device
        )


class _Decoder(_Layers):
    def __init__(self, settings: SequenceSettings, hidden: int) -> None:
        super().__init__(nn.TransformerDecoderLayer, settings, hidden)
        self.steps = settings.max_length
        self.start = nn.Parameter(torch.zeros(self.width))
        self.output = nn.Linear(self.width, self.words)

    def forward(self, thought: Tensor, said: Tensor | None = None) -> Tensor:
        """The logits of the first symbol, and of the one after each that was said."""
        inputs = self.start.expand(len(thought), 1, -1)
        if said is not None:
            inputs = torch.cat([inputs, self.embed(said)], 1)
        states, mask = self.with_positions(inputs)
        for layer in self.layers:
            states = layer(states, thought[:, None], tgt_mask=mask, tgt_is_causal=True)
        logits: Tensor = self.output(self.norm(states))
        return logits

    def speak(self, thought: Tensor, uniform: Tensor | None = None) -> Tensor:
        said = torch.zeros(len(thought), 0, dtype=torch.int64, device=thought.device)
        for step in range(self.steps):
            logits = self(thought, said if step else None)[:, -1]
            if uniform is None:
                symbol = logits.argmax(1, keepdim=True)
            else:
                below = logits.softmax(1)[:, :-1].cumsum(1) < uniform[:, step, None]
                symbol = below.sum(1, keepdim=True)
            said = torch.cat([said, symbol], 1)
        return said


class _Encoder(_Layers):
    def __init__(self, settings: SequenceSettings, hidden: int) -> None:
        super().__init__(nn.TransformerEncoderLayer, settings, hidden)

    def forward(self, message: Tensor) -> Tensor:
        states, mask = self.with_positions(self.embed(message))
        for layer in self.layers:
            states = layer(states, mask, is_causal=True)
        thoughts: Tensor = self.norm(states)
        return thoughts


class _Transformer:
    def __init__(
        self, module: Callable[..., _Layers], settings: SequenceSettings, hidden: int
    ) -> None:
        self.parameters = {_NAME: partial(module, settings, hidden)}
        self.width, self.steps = settings.embedding_size, settings.max_length
        per_step = 16 * self.width + 2 * hidden + 2 * settings.heads * self.steps
        self.activations = (self.steps + 1) * (settings.layers * per_step + 3 * settings.words)


def _games_first(message: Tensor) -> Tensor:
    """`[pairs, games, steps]`, or `[pairs, games, steps, words]`."""
    return message.transpose(1, -1)


class TransformerSpeaker(_Transformer, Speaker):
    """It attends to its thought, and to a learnt token and the symbols that it has said."""

    def __init__(self, settings: SequenceSettings, hidden: int) -> None:
        super().__init__(_Decoder, settings, hidden)

    def sample(self, weights: Weights, thought: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
        with torch.no_grad():
            symbols = copies(weights, _NAME).speak(thought.mT, uniform.mT).mT
        return symbols, self.logits(weights, thought, symbols)

    def likeliest(self, weights: Weights, thought: Tensor) -> Tensor:
        symbols: Tensor = copies(weights, _NAME).speak(thought.mT).mT
        return symbols

    def _after(self, weights: Weights, thought: Tensor, said: Tensor | None) -> Tensor:
        """`[pairs, words, steps, games]`."""
        given = () if said is None else (_games_first(said),)
        logits: Tensor = copies(weights, _NAME)(thought.mT, *given)
        return logits.transpose(1, 3)

    def logits(self, weights: Weights, thought: Tensor, symbols: Tensor) -> Tensor:
        return self._after(weights, thought, symbols[:, :-1] if self.steps > 1 else None)

    def relaxed(self, weights: Weights, thought: Tensor, relax: Relax) -> Tensor:
        said: list[Tensor] = []
        for step in range(self.steps):
            logits = self._after(weights, thought, torch.stack(said, 2) if said else None)
            said.append(relax(step, logits[:, :, -1]))
        return torch.stack(said, 2)


class TransformerListener(_Transformer, Listener):
    """Its thought is its state at a symbol, which sees none of the later ones."""

    def __init__(self, settings: SequenceSettings, hidden: int) -> None:
        super().__init__(_Encoder, settings, hidden)

    def read(self, weights: Weights, message: Tensor, lengths: Tensor | None = None) -> Tensor:
        thoughts: Tensor = copies(weights, _NAME)(_games_first(message)).transpose(1, 3)
        if lengths is None:
            return thoughts
        return thoughts.take_along_dim((lengths - 1)[:, None, None], 2)
