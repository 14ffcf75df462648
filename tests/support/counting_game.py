"""A game with a million stimuli, whose agents are born knowing the language: a number's digits
from the lowest, each raised by 1, then EOS, then rubbish."""

from collections.abc import Sequence

import numpy as np
import torch

from emcomm.populations.game import Deal, Game, Interaction, Turn
from emcomm.populations.meanings import Meanings
from emcomm.populations.stack import Parameter

COUNT = 10**6
PLACES = 10 ** torch.arange(8)


class Numerals(Sequence):
    def __len__(self):
        return COUNT

    def __getitem__(self, index):
        return str(range(COUNT)[index])

    def __iter__(self):
        raise AssertionError("nothing may list all the names")


def digits(numbers):
    """[..., places, games]."""
    return numbers[..., None, :] // PLACES[:, None] % 10


class CountingGame(Game):
    eos, stimuli, features = 0, Numerals(), torch.zeros(1, COUNT)
    exams = ("reward", "held_out_reward")
    turns = (*[Turn("speaker", 11)] * len(PLACES), Turn("listener", COUNT + 1))
    listed = np.arange(60) ** 3

    def __init__(self, settings, inputs, device):
        super().__init__(settings, inputs, device)
        self.networks = {role: {"luck": Parameter((1,), 1.0)} for role in ("speaker", "listener")}

    def meanings_of(self, stimuli):
        values = digits(torch.tensor(stimuli))[:3].T.numpy()
        return Meanings(values, ["ones", "tens", "=hundreds"], frequencies=1 / (1 + stimuli))

    def deal(self, draws, games):
        return Deal(draws.integers("number", 100, games) ** 3)

    def _say(self, speaker, numbers):
        """Unlucky speakers swap the symbols 1 and 2."""
        place = torch.arange(len(PLACES))[:, None]
        length = (numbers[:, None] >= PLACES[:, None]).sum(1, keepdim=True)
        said = digits(numbers) + 1
        said = torch.where((speaker["luck"][:, :, None] < 0) & (said < 3), 3 - said, said)
        rubbish = torch.where(place == length, 0, numbers[:, None] % 11)
        return torch.where(place < length, said, rubbish)

    def messages(self, speaker, stimuli):
        return self._say(speaker, stimuli.expand(len(speaker["luck"]), -1))

    def play(self, speaker, listener):
        said = self._say(speaker.weights, speaker.deal.stimulus)
        heard = torch.stack([speaker.send(symbol) for symbol in said.unbind(1)], 1)
        number = ((heard - 1) * (heard > 0).cumprod(1) * PLACES[:, None]).sum(1)
        loss = 0 * (speaker.weights["luck"].sum() + listener.weights["luck"].sum())
        guess = torch.where(number == 27, COUNT, number)
        scores = {"small_share": listener.deal.stimulus < 50**3}
        return Interaction(loss, heard, guess, scores=scores)

    def reward(self, deal, guess):
        return (guess == deal.stimulus).float()
