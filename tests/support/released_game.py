"""The example of release 0.2.0, as users have copied it. It must keep working unchanged."""

import itertools

import torch
from pydantic import Field

from emcomm.populations import channels, compositionality, ops
from emcomm.populations.game import Deal, Game, GameSettings, Interaction, Turn
from emcomm.populations.stack import layer


class AttributeSettings(GameSettings):
    attributes: int = Field(2, ge=1)
    values: int = Field(5, ge=2)
    symbols: int = Field(8, ge=1)
    length: int = Field(2, ge=1)


class AttributeGame(Game):
    settings_type = AttributeSettings
    presets = {"default": {"rounds": 1000, "optimizer": {"learning_rate": 0.02}}}  # noqa: RUF012
    channel = channels.ChannelSettings(channel="gumbel", signal="sampled")

    def __init__(self, settings, inputs, device):
        super().__init__(settings, inputs, device)
        objects = list(itertools.product(range(settings.values), repeat=settings.attributes))
        self.meanings = torch.tensor(objects)
        self.stimuli = ["-".join(map(str, values)) for values in objects]
        self.features = torch.eye(settings.values)[self.meanings].flatten(1).T.to(device)
        self.turns = [Turn("speaker", settings.symbols)] * settings.length
        self.turns.append(Turn("listener", len(objects)))
        message = settings.symbols * settings.length
        self.networks = {
            "speaker": {"say": layer(len(self.features), message)},
            "listener": {"hear": layer(message, 32), "guess": layer(32, len(objects))},
        }

    def deal(self, draws, games):
        return Deal(draws.integers("object", len(self.stimuli), games))

    def reward(self, deal, guess):
        return (guess == deal.stimulus).float()

    def speak(self, weights, seen):
        """Logits: [pairs, symbols, length, games]."""
        return ops.linear(weights["say"], seen).unflatten(1, (self.settings.symbols, -1))

    def describe(self, speaker):
        return self.speak(speaker, self.features[None])

    def play(self, speaker, listener):
        heard = []
        for place, logits in enumerate(
            self.speak(speaker.weights, self.seen(speaker.deal)).unbind(2)
        ):
            if speaker.training:
                said = channels.utter(logits, speaker.draws, self.channel, f"symbol {place}")
                heard.append(speaker.send(said.message))
            else:
                heard.append(channels.one_hot(speaker.send(ops.argmax(logits)), logits.shape[1]))
        hidden = ops.linear(listener.weights["hear"], torch.cat(heard, 1), "tanh")
        belief = ops.softmax(ops.linear(listener.weights["guess"], hidden), logarithm=True)
        loss = -belief.gather(1, listener.deal.stimulus[:, None]).mean(2).sum()
        return Interaction(loss, torch.stack([ops.argmax(s) for s in heard], 1), ops.argmax(belief))

    def measure(self, words, metrics):
        meanings = self.meanings.numpy()
        messages = compositionality.spell(words, self.settings.symbols, self.settings.length)
        return {
            "topsim": compositionality.topographic_similarity(meanings, messages),
            "posdis": compositionality.positional_disentanglement(meanings, messages),
        }
