"""`trainer=rllib`: the game as an RLModule, and its loss and update as a Learner.

The Learners of one group are data-parallel copies of the same weights, while a population's
workers hold different agents. So each worker has a group of its own, with one local Learner.
"""

from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Discrete
from ray.rllib.algorithms.algorithm_config import AlgorithmConfig
from ray.rllib.core import DEFAULT_MODULE_ID
from ray.rllib.core.columns import Columns
from ray.rllib.core.learner.torch.torch_learner import TorchLearner
from ray.rllib.core.rl_module.multi_rl_module import MultiRLModuleSpec
from ray.rllib.core.rl_module.rl_module import RLModuleSpec
from ray.rllib.core.rl_module.torch import TorchRLModule
from ray.rllib.policy.sample_batch import MultiAgentBatch, SampleBatch

from emcomm.engine.rllib.quiet import quietly
from emcomm.engine.training.job import Assignment, Job
from emcomm.engine.training.shard import Play, Shard
from emcomm.engine.training.worker import Worker
from emcomm.populations.batching import PairBatch
from emcomm.populations.exchange import Communicator


class PopulationModule(TorchRLModule):
    """A worker's stacked agents. A batch has one row: a batch of pairs, whose games the module
    deals and plays. Both sides are in one graph, so gradients cross the channel."""

    def adopt(self, shard: Shard) -> None:
        self.shard = shard
        for role, stack in shard.stacks.items():
            for name in stack.means:
                flat_name = f"{role}/{name}".replace(".", "/")
                self.register_parameter(flat_name, torch.nn.Parameter(stack.weights[name]))

    def _forward_train(self, batch: Any, **_: Any) -> dict[str, Play]:
        (row,) = batch[Columns.INFOS]
        pairs = row["batch"]
        return {"play": self.shard.play(self.shard.indices(pairs), pairs, watched=row["watched"])}


class PopulationLearner(TorchLearner):
    """Only the agents at a batch take a step, and each counts its own: no torch optimiser does
    that, so the stack's Adam takes its place."""

    def adopt(self, shard: Shard) -> None:
        self.plays: list[Play] = []
        # RLlib would ask Ray for the device, and start a Ray to ask if none is running.
        self._shard, self._device = shard, shard.clock.device
        self.module[DEFAULT_MODULE_ID].adopt(shard)

    def configure_optimizers_for_module(self, module_id: Any, config: Any = None) -> None:
        """The optimiser's state is part of the stack."""

    def compute_loss_for_module(self, *, fwd_out: Any, **_: Any) -> Any:
        self.plays.append(fwd_out["play"])
        return fwd_out["play"].interaction.loss

    def compute_gradients(self, loss_per_module: Any, **_: Any) -> Any:
        return self._shard.gradients(loss_per_module[DEFAULT_MODULE_ID], self.plays[-1].updates)

    def postprocess_gradients(self, gradients_dict: Any) -> Any:
        """`optimizer.clip` applies to each agent's summed gradient, within the step."""
        return gradients_dict

    def apply_gradients(self, gradients_dict: Any) -> None:
        self._shard.descend(gradients_dict, self.plays[-1].updates)

    def _log_steps_trained_metrics(self, batch: Any) -> None:
        """The run's tables count the games; RLlib's counters would take a tenth of the time."""


class LearnerWorker(Worker):
    def __init__(
        self,
        job: Job,
        assignment: Assignment,
        device: str,
        round: int,
        communicator: Communicator | None = None,
    ) -> None:
        super().__init__(job, assignment, device, round, communicator)
        config = AlgorithmConfig().learners(learner_class=PopulationLearner, num_learners=0)
        spaces: Any = (
            Discrete(len(self.shard.game.stimuli)),
            Discrete(self.shard.game.turns[-1].choices),
        )
        module = RLModuleSpec(PopulationModule, *spaces, model_config={})
        specs = MultiRLModuleSpec(rl_module_specs={DEFAULT_MODULE_ID: module})
        with quietly():
            self.group = config.build_learner_group(
                spaces={DEFAULT_MODULE_ID: spaces}, rl_module_spec=specs
            )
        (local,) = self.group.foreach_learner(lambda learner: learner)
        self.learner: PopulationLearner = local.get()
        self.learner.adopt(self.shard)

    def learn_batch(self, batch: PairBatch, watched: bool) -> Play | None:
        info = np.array([{"batch": batch, "watched": watched}])
        row = SampleBatch({Columns.T: self.shard.clock[None], Columns.INFOS: info})
        self.group.update(batch=MultiAgentBatch({DEFAULT_MODULE_ID: row}, env_steps=1))
        return self.learner.plays.pop()
