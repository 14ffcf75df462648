"""The default agents, which learn in seconds and do not collapse onto one question.

Both roles have the same network: it gives a portrait's answer to each question, given the
questions so far. The answerer answers with it. The asker uses its own to predict the candidates'
answers: it asks the question on which the likeliest candidates differ most, and weighs the answer
by Bayes's rule. Both learn from the asker's log-belief in the target, through a noisy answer.
"""

import torch
from torch import Tensor
from torch.nn.functional import logsigmoid

from emcomm.populations import ops
from emcomm.populations.game import ROLES, Interaction, Side
from emcomm.populations.penalties import activation_penalty
from emcomm.populations.stack import Parameter, Weights, layer
from emcomm.tasks.guess_who.agents import Agents, candidates_of
from emcomm.tasks.guess_who.settings import GuessWhoSettings


class _Oracle:
    """One side's network, for the portraits `[pairs, shown, games]` of a batch's games."""

    def __init__(self, weights: Weights, features: Tensor, shown: Tensor) -> None:
        self._weights, self._shape = weights, shown.shape
        self._memory: Tensor | None = None
        self._index: Tensor | None = shown.flatten(1)
        if features.shape[1] <= shown.shape[1] * shown.shape[2]:  # encode each portrait once
            self._codes = ops.linear(weights["encoder"], features[None], "tanh")
        else:
            looks = ops.look_up(features[None], shown.flatten(1))
            self._codes, self._index = ops.linear(weights["encoder"], looks, "tanh"), None

    def _per_game(self, values: Tensor) -> Tensor:
        if self._index is not None:
            values = ops.look_up(values, self._index)
        return torch.unflatten(values, 2, self._shape[1:])

    @property
    def hidden(self) -> Tensor:
        return self._per_game(self._codes)

    def answers(self) -> Tensor:
        """`[pairs, words, shown, games]`: half the log-odds of yes."""
        if self._memory is None:
            return self._per_game(ops.linear(self._weights["answers"], self._codes))
        gated = (self.hidden * self._memory[:, :, None]).flatten(2)
        return torch.unflatten(ops.linear(self._weights["answers"], gated), 2, self._shape[1:])

    def remember(self, question: Tensor) -> None:
        cue = ops.look_up(self._weights["question"], question)
        if self._memory is not None:
            cue = cue + ops.linear(self._weights["memory"], self._memory)
        self._memory = ops.tanh(cue)


def _to(question: Tensor, answers: Tensor) -> Tensor:
    return answers.gather(1, question[:, None, None].expand(-1, 1, answers.shape[2], -1))[:, 0]


def _weighed(evidence: Tensor, leaning: Tensor, answer: Tensor) -> Tensor:
    """`[pairs, candidates, games]`: Bayes's rule, for an answer from -1 (no) to 1 (yes)."""
    odds = 2 * leaning
    return evidence + logsigmoid(odds) + odds * ((answer - 1) / 2)[:, None]


class Planners(Agents):
    def __init__(self, settings: GuessWhoSettings, features: Tensor) -> None:
        super().__init__(settings, features)
        hidden, words, questions = settings.hidden, settings.words, settings.questions
        network = {"encoder": layer(len(features), hidden), "answers": layer(hidden, words)}
        if settings.stateful and questions > 1:
            network["question"] = Parameter((hidden, words), 1.0, "normal")
        if settings.stateful and questions > 2:
            network["memory"] = layer(hidden, hidden)
        self.networks = dict.fromkeys(ROLES, network)

    def _ask(self, asker: Side, expected: Tensor, evidence: Tensor, turn: int) -> Tensor:
        leaning, belief = ops.tanh(expected.detach()), ops.softmax(evidence.detach())[:, None]
        weighted = leaning * belief
        spread = (weighted * leaning).sum(2) - weighted.sum(2).square()  # [pairs, words, games]
        if not asker.training:
            return ops.argmax(spread)
        uniform = asker.draws.uniform(f"question {turn}", spread.shape[2])
        return ops.sample(ops.softmax(spread * self.settings.focus), uniform)

    def play(self, answerer: Side, asker: Side) -> Interaction:
        settings, candidates = self.settings, candidates_of(asker)
        truth = _Oracle(answerer.weights, self.features, answerer.deal.stimulus[:, None])
        model = _Oracle(asker.weights, self.features, candidates)
        evidence, said = torch.zeros(candidates.shape, device=candidates.device), []
        for turn in range(settings.questions):
            expected = model.answers()
            question = self._ask(asker, expected, evidence, turn)
            heard = asker.send(question)
            leaning = _to(heard, truth.answers())[:, 0]
            if answerer.training:
                noise = self.noise(answerer.draws, f"answer {turn}", leaning)
                answer = answerer.send(ops.tanh(leaning + noise))
            else:
                answer = answerer.send((leaning > 0).long()) * 2.0 - 1
            evidence = _weighed(evidence, _to(question, expected), answer)
            said += [question, (answer > 0).long()]
            if settings.stateful and turn + 1 < settings.questions:
                model.remember(question)
                truth.remember(heard)
        loss = None
        if asker.training:
            is_target = candidates == asker.deal.stimulus[:, None]
            loss = (ops.softmax(evidence, logarithm=True) * is_target).sum() / -candidates.shape[2]
            if settings.penalty_weight:
                loss = loss + activation_penalty(truth.hidden[:, :, 0], settings)
        return Interaction(loss, torch.stack(said, 1), ops.argmax(evidence))

    def evidence(self, asker: Weights, dialogue: Tensor, candidates: Tensor) -> Tensor:
        pairs, _, choices, games = candidates.shape
        shown = torch.arange(pairs * choices * games, device=candidates.device)
        features = candidates.transpose(0, 1).flatten(1)
        model = _Oracle(asker, features, shown.view(pairs, choices, games))
        evidence = torch.zeros_like(candidates[:, 0])
        for turn in range(self.settings.questions):
            question, answer = dialogue[:, 2 * turn], dialogue[:, 2 * turn + 1] * 2.0 - 1
            evidence = _weighed(evidence, _to(question, model.answers()), answer)
            if self.settings.stateful and turn + 1 < self.settings.questions:
                model.remember(question)
        return evidence

    def describe(self, answerer: Weights) -> Tensor:
        codes = ops.linear(answerer["encoder"], self.features[None], "tanh")
        leaning = ops.linear(answerer["answers"], codes)
        return torch.stack([-leaning, leaning], 1)
