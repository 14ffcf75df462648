"""An EnvRunner that plays all the games of many pairs at once."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from ray.rllib.core import COMPONENT_RL_MODULE
from ray.rllib.core.columns import Columns
from ray.rllib.env import INPUT_ENV_SPACES
from ray.rllib.env.env_runner import EnvRunner
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch
from torch import Tensor

from emcomm.engine.rllib.ppo.module import SEAT, module_spec
from emcomm.engine.rllib.ppo.policies import PolicyGame, Step
from emcomm.engine.rllib.quiet import quietly
from emcomm.experiment.arrays import Ints
from emcomm.experiment.devices import compute_mode
from emcomm.populations import ops
from emcomm.populations.game import ROLES, Role, Side
from emcomm.populations.society import Pairs


class GameRunner(EnvRunner):
    """Its environment is the game's own tensor code, so a turn of all games is one step."""

    def __init__(self, *, config: Any, **options: Any) -> None:
        super().__init__(config=config, **options)
        source = config.env_config["source"]
        self.shard = source.open()
        self.game: PolicyGame = self.shard.game
        with quietly():
            self.module = module_spec(source).build()

    def assert_healthy(self) -> None:
        """It keeps nothing between calls that could go wrong."""

    def get_spaces(self) -> dict[str, Any]:
        spaces = {role: self.game.views.spaces(role) for role in ROLES}
        return {INPUT_ENV_SPACES: (None, None), **spaces}

    def set_state(self, state: dict[str, Any]) -> None:
        self.module.set_state(state.get(COMPONENT_RL_MODULE, {}))

    def _logits(self, role: Role, seats: Ints, observations: Tensor) -> Tensor:
        outputs = self.module[role].forward_exploration({SEAT: seats, Columns.OBS: observations.mT})
        logits: Tensor = outputs[Columns.ACTION_DIST_INPUTS]
        return logits.mT

    def _moves(self, role: Role, seats: Ints, steps: Sequence[Step], reward: Tensor) -> SampleBatch:
        """A row for each pair, with the role's moves in all its games, turn after turn."""
        own = [step for step in steps if step.role == role]
        observations = torch.cat([step.observation for step in own], 2).mT
        values = self.module[role].compute_values({SEAT: seats, Columns.OBS: observations})
        log_probs = [ops.choice_terms(step.logits, step.action)[0] for step in own]
        columns = {
            Columns.OBS: observations,
            Columns.ACTIONS: torch.cat([step.action for step in own], 1),
            Columns.ACTION_LOGP: torch.cat(log_probs, 1),
            # The logits would fill most of the batch, for a KL penalty that is off.
            Columns.ACTION_DIST_INPUTS: observations[..., :0],
            Columns.VF_PREDS: values,
            # A game's one reward comes at its end and is not discounted.
            Columns.VALUE_TARGETS: reward.repeat(1, len(own)),
            Columns.LOSS_MASK: torch.cat([step.counts for step in own], 1),
        }
        arrays = {name: column.numpy(force=True) for name, column in columns.items()}
        return SampleBatch({SEAT: seats, **arrays})

    def sample(self, *, pairs: Pairs, round: int, **_: Any) -> MultiAgentBatch:
        """The games of these pairs in that round. They do not depend on which runner plays them."""
        shard, game = self.shard, self.game
        pairs = Pairs._make(map(np.array, pairs))  # torch warns of Ray's read-only arrays
        seats = {role: getattr(pairs, role) + shard.first_seat for role in ROLES}
        shard.begin_round(round)
        with compute_mode(shard.settings.threads), torch.no_grad():
            draws = shard.draws(shard.index("speaker", pairs, learns=False))
            deal = game.deal(draws, game.settings.batch)
            side = Side({}, deal, draws, lambda move: move, training=True, watched=True)
            policies = [partial(self._logits, role, seats[role]) for role in ROLES]
            steps, interaction = game.roll_out([side, side], policies)
            assert interaction.guess is not None
            reward = game.reward(deal, interaction.guess)
            batches: Any = {role: self._moves(role, seats[role], steps, reward) for role in ROLES}
        return MultiAgentBatch(batches, env_steps=reward.numel() * len(steps))
