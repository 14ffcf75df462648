"""The network of Paper III's agents. Where the paper is silent, it follows the DIAL code of
Foerster et al. (2016)."""

from collections.abc import Sequence
from typing import NamedTuple

from torch import Tensor, nn

from emcomm.tasks.guess_who.settings import GuessWhoSettings

_RECURRENT_SCALE = 0.08


class Mind(NamedTuple):
    """What an agent carries through a dialogue, as `[games, units]`."""

    hidden: Tensor
    """The image encoder's hidden layer."""
    seen: Tensor
    """The image encoder's output."""
    states: Sequence[Tensor | None] = (None, None)


def _normalised(inputs: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.BatchNorm1d(inputs), nn.Linear(inputs, outputs))


class DialNetwork(nn.Module):
    """Sums what it sees, hears and last did, and passes that through two GRU layers."""

    def __init__(
        self, settings: GuessWhoSettings, pixels: int, hears: int, says: int, actions: int
    ) -> None:
        super().__init__()
        hidden = settings.hidden
        self.image, self.code = _normalised(pixels, hidden // 2), _normalised(hidden // 2, hidden)
        self.message = _normalised(hears, hidden)
        if actions:
            self.action = nn.Embedding(actions + 1, hidden)  # the last is "none yet"
        self.memory = nn.ModuleList(nn.GRUCell(hidden, hidden) for _ in range(2))
        for weight in self.memory.parameters():
            nn.init.uniform_(weight, -_RECURRENT_SCALE, _RECURRENT_SCALE)
        self.dropout = nn.Dropout(settings.dropout)
        self.head, self.output = nn.Linear(hidden, hidden), nn.Linear(hidden, actions + says)

    def forward(
        self, mind: Mind, message: Tensor | None, action: Tensor | None
    ) -> tuple[Tensor, Mind]:
        """Any Q-values followed by the logits of its message, and its mind after the step."""
        x, states = mind.seen, []
        if message is not None:
            x = x + self.message(message)
        if action is not None:
            x = x + self.action(action)
        for cell, state in zip(self.memory, mind.states, strict=True):
            states.append(cell(x, state))
            x = self.dropout(states[-1])
        return self.output(self.head(x).relu()), mind._replace(states=states)

    def see(self, looks: Tensor) -> Mind:
        hidden = self.image(looks).relu()
        return Mind(hidden, self.code(hidden))

    def begin(self, looks: Tensor, *given: Tensor | None) -> tuple[Tensor, Mind]:
        """A dialogue's first step."""
        return self.forward(self.see(looks), *given)
