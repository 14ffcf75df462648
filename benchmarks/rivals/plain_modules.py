"""Modules that the engine trains too, here trained one pair at a time with a fused optimiser."""

import copy
import itertools
from collections.abc import Callable
from typing import Any

import torch
from torch import Tensor, nn
from torch.distributions import Categorical
from torch.nn.functional import cross_entropy, pad

from emcomm.populations.game import ROLES, GameSettings
from emcomm.populations.module_game import ModuleGame

ATTRIBUTES, VALUES, ENTROPY = 4, 4, 0.1


class Sizes(GameSettings):
    hidden: int = 20
    embedding_size: int = 10
    words: int = 10
    max_length: int = 4


def lengths_of(message: Tensor) -> Tensor:
    """Through the first EOS, which is 0, or through one that is appended."""
    return (message != 0).cumprod(1).sum(1) + 1


class Sender(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.sizes = sizes
        self.see = nn.Linear(ATTRIBUTES * VALUES, sizes.hidden)
        self.embed = nn.Embedding(sizes.words + 1, sizes.embedding_size)
        self.cell = nn.LSTMCell(sizes.embedding_size, sizes.hidden)
        self.say = nn.Linear(sizes.hidden, sizes.words)

    def forward(self, objects: Tensor) -> tuple[Tensor, Tensor]:
        hidden = self.see(objects)
        state = hidden, torch.zeros_like(hidden)
        symbols, logits = [torch.full((len(objects),), self.sizes.words)], []
        for _ in range(self.sizes.max_length):
            state = self.cell(self.embed(symbols[-1]), state)
            logits.append(self.say(state[0]))
            symbols.append(Categorical(logits=logits[-1]).sample())
        return torch.stack(symbols[1:], 1), torch.stack(logits, 1)


class Receiver(nn.Module):
    def __init__(self, sizes: Sizes) -> None:
        super().__init__()
        self.embed = nn.Embedding(sizes.words, sizes.embedding_size)
        self.lstm = nn.LSTM(sizes.embedding_size, sizes.hidden, batch_first=True)
        self.guess = nn.Linear(sizes.hidden, ATTRIBUTES * VALUES)

    def forward(self, message: Tensor) -> Tensor:
        states, _ = self.lstm(self.embed(pad(message, (0, 1))))
        last = states[torch.arange(len(message)), lengths_of(message) - 1]
        return self.guess(last).view(-1, ATTRIBUTES, VALUES)


class Reconstruction(ModuleGame[Sizes]):
    settings_type = Sizes
    objects = torch.cartesian_prod(*[torch.arange(VALUES)] * ATTRIBUTES)
    eos = 0

    def speaker(self) -> nn.Module:
        return Sender(self.settings)

    def listener(self) -> nn.Module:
        return Receiver(self.settings)

    def loss(self, target: Tensor, scores: Tensor, message: Tensor, logits: Tensor) -> Tensor:
        error = cross_entropy(scores.mT, target, reduction="none").mean(1)
        policy, lengths = Categorical(logits=logits), lengths_of(message)
        spoken = torch.arange(message.shape[1]) < lengths[:, None]
        reinforce = (error - error.mean()).detach() * (policy.log_prob(message) * spoken).sum(1)
        return error + reinforce - ENTROPY * (policy.entropy() * spoken).sum(1) / lengths


def lstm_update(game: Reconstruction) -> Callable[[], None]:
    sender, receiver, looks = game.speaker(), game.listener(), game.features.T
    adam = torch.optim.Adam([*sender.parameters(), *receiver.parameters()], fused=True)

    def update() -> None:
        chosen = torch.randint(len(looks), (game.settings.batch,))
        message, logits = sender(looks[chosen])
        adam.zero_grad()
        game.loss(game.objects[chosen], receiver(message), message, logits).mean().backward()
        adam.step()

    return update


def dial_update(game: Any) -> Callable[[], None]:
    """All the work of `paper3` with two candidates and one question, target network included."""
    settings, faces, updates = game.settings, game.features.T.contiguous(), itertools.count()
    online = nn.ModuleList(game.networks[role].factory() for role in ROLES)
    target = copy.deepcopy(online)
    orders = torch.tensor(list(itertools.permutations(range(len(faces)), 2)))
    rmsprop = torch.optim.Adam(online.parameters(), 5e-4, (0.0, 0.99), fused=True)

    def channel(logits: Tensor) -> Tensor:
        return (logits + settings.noise_start * torch.randn_like(logits)).softmax(1)

    def choose(values: Tensor) -> Tensor:
        explores = torch.rand(len(values)) < settings.exploration
        return torch.randint(2, (len(values),)).where(explores, values.argmax(1))

    def unroll(agents: nn.ModuleList, shown: Tensor, meant: Tensor) -> tuple[Tensor, Tensor]:
        answerer, asker = agents
        first, mind = asker.begin(faces[shown].flatten(1), None, torch.full_like(meant, 2))
        action = choose(first[:, :2])
        answer, _ = answerer.begin(faces[meant], channel(first[:, 2:]), None)
        last = asker(mind, channel(answer), action)[0][:, :2]
        return torch.stack([first[:, :2], last], 1), torch.stack([action, choose(last)], 1)

    def update() -> None:
        if next(updates) % settings.target_refresh == 0:
            target.load_state_dict(online.state_dict())
        shown = orders[torch.randint(len(orders), (settings.batch,))]
        position = torch.randint(2, (settings.batch,))
        meant = shown.gather(1, position[:, None])[:, 0]
        values, actions = unroll(online, shown, meant)
        with torch.no_grad():
            ahead = unroll(target, shown, meant)[0][:, 1].amax(1)
        wanted = torch.stack([ahead, (actions[:, 1] == position).float()], 1)
        rmsprop.zero_grad()
        ((values.gather(2, actions[:, :, None])[:, :, 0] - wanted).square().mean() / 2).backward()
        nn.utils.clip_grad_value_(online.parameters(), 10)
        rmsprop.step()

    return update
