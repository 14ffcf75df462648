"""Paper III's agents: recurrent Q-learners that talk through DIAL's noisy softmax.

Where the paper is silent, this follows the DIAL code of Foerster et al. (2016).
"""

import torch
from torch import Tensor

from emcomm.populations import channels, ops
from emcomm.populations.draws import Draws
from emcomm.populations.game import Interaction, Role, Side
from emcomm.populations.penalties import activation_penalty
from emcomm.populations.stack import LAGGED, Parameter, Weights, layer
from emcomm.tasks.guess_who.agents import Agents, candidates_of
from emcomm.tasks.guess_who.settings import GuessWhoSettings

_MOMENTUM, _EPSILON, _RECURRENT_SCALE = 0.1, 1e-5, 0.08


def _batch_norm(name: str, units: int) -> dict[str, Parameter]:
    """Gain and variance are stored less 1, so that all four start at zero."""
    return {
        name: Parameter((units, 2), 0.0),
        f"{name}_running": Parameter((units, 2), 0.0, trained=False),
    }


def _network(
    settings: GuessWhoSettings, pixels: int, hears: int, says: int, actions: int
) -> dict[str, Parameter]:
    hidden = settings.hidden
    network = {
        **_batch_norm("image_norm", pixels),
        "image": layer(pixels, hidden // 2),
        **_batch_norm("code_norm", hidden // 2),
        "code": layer(hidden // 2, hidden),
        **_batch_norm("message_norm", hears),
        "message": layer(hears, hidden),
        **({"action": Parameter((hidden, actions + 1), 1.0, "normal")} if actions else {}),
        **{
            f"gru{depth}_{source}": Parameter((3 * hidden, hidden + 1), _RECURRENT_SCALE)
            for depth in range(2)
            for source in ("input", "state")
        },
        "head": layer(hidden, hidden),
        "output": layer(hidden, actions + says),
    }
    return {
        name: p._replace(lag=settings.target_refresh) if p.trained else p
        for name, p in network.items()
    }


class _Player:
    """One side's network over one dialogue. Without draws it is examined: no dropout, and batch
    norm uses its running averages."""

    def __init__(
        self, weights: Weights, looks: Tensor, dropout: float, draws: Draws | None, name: str
    ) -> None:
        self._weights, self._dropout, self._draws, self._name = weights, dropout, draws, name
        self._keeps_averages = not name.endswith(LAGGED)
        self.running: dict[str, Tensor] = {}
        self.hidden = ops.linear(weights["image"], self._normalise("image_norm", looks), "relu")
        self._image = ops.linear(weights["code"], self._normalise("code_norm", self.hidden))
        self._steps = 0
        self.forget()

    def forget(self) -> None:
        self._states: list[Tensor | None] = [None, None]

    def _normalise(self, name: str, x: Tensor) -> Tensor:
        key, games = f"{name}_running", x.shape[2]
        running = self.running.get(key, self._weights[key])
        is_exam = self._draws is None
        mean = running[:, :, :1] if is_exam else x.mean(2, keepdim=True)
        centred = x - mean
        variance = running[:, :, 1:] + 1 if is_exam else (centred * centred).mean(2, keepdim=True)
        if not is_exam and self._keeps_averages:
            batch = torch.cat([mean, variance * (games / (games - 1)) - 1], 2)
            self.running[key] = running.lerp(batch.detach(), _MOMENTUM)
        gain, shift = self._weights[name].chunk(2, 2)
        return (centred * ((gain + 1) * (variance + _EPSILON).rsqrt())).add_(shift)

    def _drop(self, x: Tensor, depth: int) -> Tensor:
        if self._draws is None or not self._dropout:
            return x
        uniform = self._draws.uniform(f"{self._name} dropout {self._steps} {depth}", *x.shape[1:])
        return x * ((uniform > self._dropout) / (1 - self._dropout))

    def step(self, message: Tensor | None, last_action: Tensor | None = None) -> Tensor:
        """Q-values, if it has actions, and then the logits of its message."""
        weights, x = self._weights, self._image
        self._steps += 1
        if message is not None:
            x = x + ops.linear(weights["message"], self._normalise("message_norm", message))
        if last_action is not None:
            x = x + ops.look_up(weights["action"], last_action)
        for depth, state in enumerate(self._states):
            given = ops.linear(weights[f"gru{depth}_input"], x).chunk(3, 1)
            recurrent = weights[f"gru{depth}_state"]
            # A dialogue starts from a state of zeros, which leaves only the bias.
            held = (recurrent[:, :, -1:] if state is None else ops.linear(recurrent, state)).chunk(
                3, 1
            )
            reset, keep = (given[0] + held[0]).sigmoid(), (given[1] + held[1]).sigmoid()
            fresh = ops.tanh(given[2] + reset * held[2])
            self._states[depth] = x = (
                fresh * (1 - keep) if state is None else fresh.lerp(state, keep)
            )
            x = self._drop(x, depth)
        return ops.linear(weights["output"], ops.linear(weights["head"], x, "relu"))


class _Dialogue:
    """One unroll of both networks: the online ones, or their targets."""

    def __init__(self, agents: "DialAgents", answerer: Side, asker: Side, name: str = "") -> None:
        self._agents, self._name, settings = agents, name, agents.settings
        self.answerer = self._player(answerer, answerer.deal.stimulus[:, None], "answerer")
        self.asker = self._player(asker, candidates_of(asker), "asker")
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
                if not settings.stateful:
                    self.answerer.forget()
                _, answer = self._transmit(self.answerer.step(question), answerer, f"answer {turn}")
                self.said += [ops.argmax(own), ops.argmax(answer)]

    def _player(self, side: Side, shown: Tensor, role: str) -> _Player:
        weights, features = side.weights, self._agents.features
        weights = {
            name: weights.get(f"{name}{self._name}", weight) for name, weight in weights.items()
        }
        looks = torch.cat([ops.look_up(features[None], one) for one in shown.unbind(1)], 1)
        draws = side.draws if side.training else None
        return _Player(weights, looks, self._agents.settings.dropout, draws, role + self._name)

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
        pixels, candidates = len(features), settings.candidates
        self.networks = {
            "speaker": _network(settings, pixels, settings.words, says=2, actions=0),
            "listener": _network(settings, pixels * candidates, 2, settings.words, candidates),
        }

    def play(self, answerer: Side, asker: Side) -> Interaction:
        online = _Dialogue(self, answerer, asker)
        message, guess = torch.stack(online.said, 1), online.actions[-1]
        if not asker.training:
            return Interaction(None, message, guess)
        with torch.no_grad():
            ahead = [
                values.amax(1) for values in _Dialogue(self, answerer, asker, LAGGED).values[1:]
            ]
        reward = candidates_of(asker).gather(1, guess[:, None])[:, 0] == asker.deal.stimulus
        taken = torch.stack(online.values, 1).gather(2, torch.stack(online.actions, 1)[:, :, None])
        error = taken[:, :, 0] - torch.stack([*ahead, reward.float()], 1)  # the discount is 1
        loss = error.square().sum() / (2 * 2 * guess.shape[1])  # halved, and a mean over two agents
        if self.settings.penalty_weight:
            loss = loss + activation_penalty(online.answerer.hidden, self.settings)
        running: dict[Role, Weights] = {
            "speaker": online.answerer.running,
            "listener": online.asker.running,
        }
        return Interaction(loss, message, guess, running)

    def describe(self, answerer: Weights) -> Tensor:
        words, portraits = self.settings.words, self.features.shape[1]
        player, answers = _Player(answerer, self.features[None], 0.0, None, ""), []
        for question in torch.eye(words, device=self.features.device):
            player.forget()
            answers.append(player.step(question[None, :, None].expand(1, -1, portraits)))
        return torch.stack(answers, 2)
