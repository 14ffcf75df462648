"""Paper III's agents: recurrent Q-learners that talk through DIAL's noisy softmax.

Where the paper is silent, this follows the DIAL code of Foerster et al. (2016).
"""

from functools import partial

import torch
from torch import Tensor

from emcomm.experiment.arrays import Arrays
from emcomm.populations import channels, ops
from emcomm.populations.game import Interaction, Side
from emcomm.populations.modules import Copies, Lagged, copies
from emcomm.populations.penalties import activation_penalty
from emcomm.populations.stack import LAGGED, Weights
from emcomm.tasks.guess_who import dial_formats
from emcomm.tasks.guess_who.agents import Agents, candidates_of
from emcomm.tasks.guess_who.dial_network import DialNetwork, Mind
from emcomm.tasks.guess_who.settings import GuessWhoSettings


class _Player:
    """One side's network over one dialogue."""

    def __init__(self, network: Copies, looks: Tensor, remembers: bool) -> None:
        self._network, self._looks, self._remembers = network, looks, remembers
        self.mind: Mind | None = None

    def step(self, message: Tensor | None, last_action: Tensor | None = None) -> Tensor:
        """From and to `[pairs, features, games]`."""
        heard = None if message is None else message.mT
        if self.mind is None:
            output, mind = self._network.begin(self._looks, heard, last_action)
        else:
            output, mind = self._network(self.mind, heard, last_action)
        self.mind = mind if self._remembers else Mind(mind.hidden, mind.seen)
        return torch.transpose(output, 1, 2)


class _Dialogue:
    """One unroll of both networks: the online ones, or their targets."""

    def __init__(
        self, agents: "DialAgents", answerer: Side, asker: Side, looks: list[Tensor], lagged: bool
    ) -> None:
        self._agents, self._name, settings = agents, LAGGED if lagged else "", agents.settings
        self.answerer = _Player(answerer.module(lagged=lagged), looks[0], settings.stateful)
        self.asker = _Player(asker.module(lagged=lagged), looks[1], remembers=True)
        self.values: list[Tensor] = []
        self.actions: list[Tensor] = []
        self.said: list[Tensor] = []
        answer, action = None, torch.full_like(asker.deal.stimulus, settings.candidates)
        for turn in range(settings.questions + 1):
            values, logits = self.asker.step(answer, action).split(
                [settings.candidates, settings.words], 1
            )
            action = self._choose(values, asker, turn)
            self.values.append(values)
            self.actions.append(action)
            if turn < settings.questions:
                own, question = self._transmit(logits, asker, f"question {turn}")
                _, answer = self._transmit(self.answerer.step(question), answerer, f"answer {turn}")
                self.said += [ops.argmax(own), ops.argmax(answer)]

    def _choose(self, values: Tensor, asker: Side, turn: int) -> Tensor:
        _, actions, games = values.shape
        if not asker.training:
            return ops.argmax(values)
        explores = asker.draws.uniform(f"explore {turn}", games) < self._agents.settings.exploration
        return asker.draws.integers(f"action {turn}", actions, games).where(
            explores, ops.argmax(values)
        )

    def _transmit(self, logits: Tensor, side: Side, name: str) -> tuple[Tensor, Tensor]:
        """The discretise/regularise unit. Returns the message as sent, and as received."""
        if not side.training:
            return logits, channels.one_hot(side.send(ops.argmax(logits)), logits.shape[1])
        message = ops.softmax(logits + self._agents.noise(side.draws, name + self._name, logits))
        return message, side.send(message)


class DialAgents(Agents):
    def __init__(self, settings: GuessWhoSettings, features: Tensor) -> None:
        super().__init__(settings, features)
        self._portraits = features.T.contiguous()
        pixels, candidates, words = len(features), settings.candidates, settings.words
        answerer = partial(DialNetwork, settings, pixels, hears=words, says=2, actions=0)
        asker = partial(
            DialNetwork, settings, pixels * candidates, hears=2, says=words, actions=candidates
        )
        self.networks = {
            "speaker": Lagged(answerer, settings.target_refresh),
            "listener": Lagged(asker, settings.target_refresh),
        }

    def _looks(self, shown: Tensor) -> Tensor:
        """`[pairs, games, pixels]` of the `[pairs, portraits, games]` shown, side by side."""
        return torch.embedding(self._portraits, shown.mT).flatten(2)

    def play(self, answerer: Side, asker: Side) -> Interaction:
        looks = [self._looks(answerer.deal.stimulus[:, None]), self._looks(candidates_of(asker))]
        online = _Dialogue(self, answerer, asker, looks, lagged=False)
        message, guess = torch.stack(online.said, 1), online.actions[-1]
        if not asker.training:
            return Interaction(None, message, guess)
        with torch.no_grad():
            target = _Dialogue(self, answerer, asker, looks, lagged=True)
        ahead = [values.amax(1) for values in target.values[1:]]
        reward = candidates_of(asker).gather(1, guess[:, None])[:, 0] == asker.deal.stimulus
        taken = torch.stack(online.values, 1).gather(2, torch.stack(online.actions, 1)[:, :, None])
        error = taken[:, :, 0] - torch.stack([*ahead, reward.float()], 1)  # the discount is 1
        loss = error.square().sum() / (2 * 2 * guess.shape[1])  # halved, and a mean over two agents
        if self.settings.penalty_weight:
            assert online.answerer.mind is not None
            loss = loss + activation_penalty(online.answerer.mind.hidden.mT, self.settings)
        return Interaction(loss, message, guess)

    def describe(self, answerer: Weights) -> Tensor:
        network, portraits = copies(answerer), len(self._portraits)
        mind = network.see(self._portraits[None])
        questions = torch.eye(self.settings.words, device=self.features.device)
        answers = [network(mind, one.expand(1, portraits, -1), None)[0] for one in questions]
        return torch.stack(answers, 1).permute(0, 3, 1, 2)

    def upgrade(self, state: Arrays) -> Arrays:
        return dial_formats.upgrade(state, self.settings.questions)
