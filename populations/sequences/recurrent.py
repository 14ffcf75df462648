"""Speakers and listeners of one RNN, GRU or LSTM layer, built and initialised as EGG's are."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from emcomm.populations import ops
from emcomm.populations.sequences.networks import Listener, Relax, Speaker
from emcomm.populations.sequences.settings import SequenceSettings
from emcomm.populations.stack import Parameter, Weights, layer


class _Cell:
    """An embedding and the cell that it feeds."""

    def __init__(self, settings: SequenceSettings, hidden: int) -> None:
        assert settings.cell != "transformer"
        self.cell: ops.Cell = settings.cell
        self.width, self.steps = hidden, settings.max_length
        gates, size, words = ops.GATES[self.cell] * hidden, settings.embedding_size, settings.words
        # Mixtures are embedded by a linear layer, which has a bias.
        self._has_bias = settings.estimator == "gumbel"
        self.parameters = {
            "embedding": (
                layer(words, size) if self._has_bias else Parameter((size, words), 1.0, "normal")
            ),
            "input": Parameter((gates, size + 1), hidden**-0.5),
            "state": Parameter((gates, hidden + 1), hidden**-0.5),
        }
        self.activations = (self.steps + 2) * (gates + 3 * hidden + 3 * words)

    def embeddings(self, weights: Weights) -> Tensor:
        """`[pairs, embedding_size, words]`."""
        embedding = weights["embedding"]
        return embedding[:, :, :-1] + embedding[:, :, -1:] if self._has_bias else embedding


class RecurrentSpeaker(_Cell, Speaker):
    """The thought is its first hidden state, and a learnt vector its first input."""

    def __init__(self, settings: SequenceSettings, hidden: int) -> None:
        super().__init__(settings, hidden)
        self.parameters["start"] = Parameter((settings.embedding_size, 1), 0.01, "normal")
        self.parameters["output"] = layer(hidden, settings.words)

    def _table(self, weights: Weights) -> Tensor:
        inputs = torch.cat([self.embeddings(weights), weights["start"]], 2)
        return ops.linear(weights["input"], inputs)

    def _output(self, weights: Weights, states: Tensor) -> Tensor:
        return torch.unflatten(
            ops.linear(weights["output"], states.flatten(2)), 2, states.shape[2:]
        )

    def _speak(
        self, weights: Weights, thought: Tensor, uniform: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        table, state, output = self._table(weights), weights["state"], weights["output"]
        return ops.speak(table, state, self.cell, output, thought, self.steps, uniform)

    def sample(self, weights: Weights, thought: Tensor, uniform: Tensor) -> tuple[Tensor, Tensor]:
        symbols, states = self._speak(weights, thought, uniform)
        return symbols, self._output(weights, states)

    def likeliest(self, weights: Weights, thought: Tensor) -> Tensor:
        return self._speak(weights, thought, None)[0]

    def logits(self, weights: Weights, thought: Tensor, symbols: Tensor) -> Tensor:
        table = self._table(weights)
        inputs = pad(symbols[:, :-1], (0, 0, 1, 0), value=table.shape[2] - 1)
        return self._output(weights, ops.read(table, weights["state"], self.cell, inputs, thought))

    def relaxed(self, weights: Weights, thought: Tensor, relax: Relax) -> Tensor:
        words, start = self._table(weights).split([weights["output"].shape[1], 1], 2)
        state = pad(thought, (0, 0, self.width, 0)) if self.cell == "lstm" else thought
        table, mixture, said = start, torch.ones_like(thought[:, :1]), []
        for step in range(self.steps):
            state = ops.read(table, weights["state"], self.cell, mixture[:, :, None], state)[
                :, :, 0
            ]
            table, mixture = (
                words,
                relax(step, ops.linear(weights["output"], state[:, -self.width :])),
            )
            said.append(mixture)
        return torch.stack(said, 2)


class RecurrentListener(_Cell, Listener):
    """It starts from a state of zeros, and its thought is its hidden state."""

    def read(self, weights: Weights, message: Tensor, lengths: Tensor | None = None) -> Tensor:
        table = ops.linear(weights["input"], self.embeddings(weights))
        return ops.read(table, weights["state"], self.cell, message, None, lengths)
