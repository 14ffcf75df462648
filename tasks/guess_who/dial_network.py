"""The network of Paper III's agents. Where the paper is silent, it follows the DIAL code of
Foerster et al. (2016)."""

from torch import Tensor, nn

from emcomm.tasks.guess_who.settings import GuessWhoSettings

_RECURRENT_SCALE = 0.08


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
        self.memory = nn.GRU(hidden, hidden, num_layers=2, dropout=settings.dropout)
        for weight in self.memory.parameters():
            nn.init.uniform_(weight, -_RECURRENT_SCALE, _RECURRENT_SCALE)
        self.dropout = nn.Dropout(settings.dropout)
        self.head, self.output = nn.Linear(hidden, hidden), nn.Linear(hidden, actions + says)

    def see(self, looks: Tensor) -> tuple[Tensor, Tensor]:
        """The image encoder's hidden layer, and its output."""
        hidden = self.image(looks).relu()
        return hidden, self.code(hidden)

    def forward(
        self, seen: Tensor, message: Tensor | None, action: Tensor | None, state: Tensor | None
    ) -> tuple[Tensor, Tensor]:
        """Any Q-values followed by the logits of its message, and its next state."""
        x = seen
        if message is not None:
            x = x + self.message(message)
        if action is not None:
            x = x + self.action(action)
        output, next_state = self.memory(x.unsqueeze(0), state)
        return self.output(self.head(self.dropout(output.squeeze(0))).relu()), next_state
