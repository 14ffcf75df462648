"""The actor and the critic of one role. Tensors are `[pairs, features, games]`."""

import math

import torch
from torch import Tensor

from emcomm.engine.rllib.ppo.settings import PpoSettings
from emcomm.engine.rllib.views import Views
from emcomm.populations import ops
from emcomm.populations.game import Role
from emcomm.populations.stack import Weights, layer

_NEVER = -1e4  # the logit of an action that stands for no candidate


class ActorCritic:
    """Each has one hidden layer. A listener may guess by comparing instead: a candidate x then
    scores tanh(Wx + b) · thought, where the thought is a layer over the moves so far."""

    def __init__(self, views: Views, role: Role, settings: PpoSettings) -> None:
        size, hidden = views.sizes[role], settings.hidden
        self._views, self._actions = views, views.actions[role]
        turns = sum(turn.role == role for turn in views.game.turns)
        self._compares = role == "listener" and views.candidates > 0 and settings.compare_candidates
        self._only_compares = self._compares and turns == 1
        self.layers = {"critic": layer(size, hidden), "value": layer(hidden, 1)}
        self.activations = size + 2 * hidden + self._actions
        """Roughly how many numbers one move computes."""
        if not self._only_compares:
            self.layers |= {"hidden": layer(size, hidden), "output": layer(hidden, self._actions)}
        if self._compares:
            self.layers["thought"] = layer(views.offsets[-1], hidden)
            self.layers["candidate"] = layer(views.features, hidden)
            self.activations += 2 * views.candidates * hidden

    def values(self, weights: Weights, observations: Tensor) -> Tensor:
        """`[pairs, 1, games]`: the rewards that the critic expects."""
        return ops.linear(weights["value"], ops.linear(weights["critic"], observations, "tanh"))

    def _scores(self, weights: Weights, candidates: Tensor, history: Tensor) -> Tensor:
        thought = ops.linear(weights["thought"], history, "tanh")
        codes = ops.linear(weights["candidate"], candidates.flatten(2), "tanh")
        scores = (torch.unflatten(codes, 2, candidates.shape[2:]) * thought[:, :, None]).sum(1)
        return scores / math.sqrt(thought.shape[1])

    def logits(self, weights: Weights, observations: Tensor) -> Tensor:
        if self._only_compares:
            return self._scores(weights, *self._views.split(observations))
        logits = ops.linear(weights["output"], ops.linear(weights["hidden"], observations, "tanh"))
        if not self._compares:
            return logits
        candidates, history = self._views.split(observations)
        scores = self._scores(weights, candidates, history)
        spare = self._actions - scores.shape[1]
        scores = torch.nn.functional.pad(scores, (0, 0, 0, spare), value=_NEVER)
        return scores.where(self._views.is_time_to_guess(history)[:, None], logits)
