"""One role's policies, for all agents, as an RLModule."""

from functools import cached_property
from typing import Any

import torch
from ray.rllib.core.columns import Columns
from ray.rllib.core.distribution.torch.torch_distribution import TorchCategorical
from ray.rllib.core.rl_module.apis import ValueFunctionAPI
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from torch import Tensor

from emcomm.engine.rllib.ppo.policies import PolicyGame
from emcomm.engine.rllib.stacked import ShardSource, StackedModule
from emcomm.populations import ops
from emcomm.populations.game import ROLES
from emcomm.populations.stack import Weights

SEAT = "seat"
"""The column that says whose moves each row holds."""


def module_spec(source: ShardSource) -> MultiRLModuleSpec:
    game = source.open().game
    assert isinstance(game, PolicyGame)
    specs: dict[str, RLModuleSpec] = {
        role: RLModuleSpec(
            PolicyModule, *game.views.spaces(role), model_config={"source": source, "role": role}
        )
        for role in ROLES
    }
    return MultiRLModuleSpec(rl_module_specs=specs)


class FusedCategorical(TorchCategorical):
    """RLlib's distribution, for `[rows, moves, actions]` logits. One kernel gives PPO both of the
    terms that it needs, so torch's distribution is built only if something else is asked."""

    def __init__(self, logits: Tensor) -> None:
        self.logits, self.probs = logits, None
        self._entropy: Tensor | None = None

    @cached_property
    def _dist(self) -> Any:
        return self._get_torch_distribution(self.logits)

    def logp(self, value: Tensor, **_: Any) -> Tensor:
        log_prob, self._entropy = ops.choice_terms(self.logits.movedim(-1, 1), value)
        return log_prob

    def entropy(self) -> Any:
        return super().entropy() if self._entropy is None else self._entropy


class PolicyModule(StackedModule, ValueFunctionAPI):
    """An actor and a critic for each agent. A row of a batch is one agent's: it has a `seat`, and
    `obs` of `[rows, features]` or `[rows, moves, features]`."""

    def setup(self) -> None:
        self.roles = [self.model_config["role"]]
        super().setup()
        assert isinstance(self.shard.game, PolicyGame)
        self._player = self.shard.game.players[self.roles[0]]

    def get_train_action_dist_cls(self) -> Any:
        return FusedCategorical

    def get_exploration_action_dist_cls(self) -> Any:
        return FusedCategorical

    def _weights(self, batch: Any) -> Weights:
        rows = self.shard.row[self.own_seats(batch[SEAT])]
        return self.parameters_of(self.roles[0], torch.from_numpy(rows))

    @staticmethod
    def _run(network: Any, weights: Weights, batch: Any) -> Tensor:
        observations = batch[Columns.OBS]
        moves = observations.reshape(len(observations), -1, observations.shape[-1])
        outputs: Tensor = network(weights, moves.mT).mT
        return outputs if observations.ndim == 3 else outputs[:, 0]

    def _forward(self, batch: Any, **_: Any) -> dict[str, Any]:
        logits = self._run(self._player.logits, self._weights(batch), batch)
        return {Columns.ACTION_DIST_INPUTS: logits}

    def _forward_train(self, batch: Any, **_: Any) -> dict[str, Any]:
        weights = self._weights(batch)
        return {
            Columns.ACTION_DIST_INPUTS: self._run(self._player.logits, weights, batch),
            Columns.EMBEDDINGS: self._run(self._player.values, weights, batch),
            "weights": weights,
        }

    def compute_values(self, batch: Any, embeddings: Tensor | None = None) -> Tensor:
        if embeddings is None:
            embeddings = self._run(self._player.values, self._weights(batch), batch)
        return embeddings[..., 0]
