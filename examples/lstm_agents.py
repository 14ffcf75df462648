"""Two LSTM agents and a REINFORCE loss, as one would write them for EGG. From this folder:

emcomm simulate --game lstm_agents:Reconstruction --population 4
"""

import torch
from torch import nn
from torch.distributions import Categorical

from emcomm.populations.module_game import ModuleGame

ATTRIBUTES, VALUES, WORDS, LENGTH, HIDDEN, EMBEDDING = 3, 4, 10, 4, 64, 16


class Sender(nn.Module):
    def __init__(self):
        super().__init__()
        self.see, self.say = nn.Linear(ATTRIBUTES * VALUES, 2 * HIDDEN), nn.Linear(HIDDEN, WORDS)
        self.embed, self.cell = nn.Embedding(WORDS + 1, EMBEDDING), nn.LSTMCell(EMBEDDING, HIDDEN)

    def forward(self, objects):
        state = self.see(objects).chunk(2, 1)
        symbols, logits = [torch.full((len(objects),), WORDS, device=objects.device)], []
        for _ in range(LENGTH):
            state = self.cell(self.embed(symbols[-1]), state)
            logits.append(self.say(state[0]))
            symbols.append(Categorical(logits=logits[-1]).sample())  # greedy in exams
        return torch.stack(symbols[1:], 1), torch.stack(logits, 1)


class Receiver(nn.Module):
    def __init__(self):
        super().__init__()
        self.embed = nn.Embedding(WORDS, EMBEDDING)
        self.lstm = nn.LSTM(EMBEDDING, HIDDEN, batch_first=True)
        self.guess = nn.Linear(HIDDEN, ATTRIBUTES * VALUES)

    def forward(self, message):
        states, _ = self.lstm(self.embed(message))
        return self.guess(states[:, -1]).view(-1, ATTRIBUTES, VALUES)


class Reconstruction(ModuleGame):
    presets = {"default": {"game": {"batch": 128}, "optimizer": {"learning_rate": 0.005}}}  # noqa: RUF012
    objects = torch.cartesian_prod(*[torch.arange(VALUES)] * ATTRIBUTES)
    held_out = 0.1
    speaker, listener = Sender, Receiver

    def loss(self, target, scores, message, logits):
        error = nn.functional.cross_entropy(scores.mT, target, reduction="none").mean(1)
        policy = Categorical(logits=logits)
        advantage = (error.mean() - error).detach() / (error.detach().std() + 1e-6)
        return error - advantage * policy.log_prob(message).sum(1) - 0.4 * policy.entropy().mean(1)
