"""`trainer=ppo`: RLlib's stock PPO on `GameEnv`, with a policy for each agent and role."""

import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any

import numpy as np
import torch
from ray.rllib.algorithms.ppo import PPO, PPOConfig
from ray.rllib.core.rl_module.default_model_config import DefaultModelConfig
from torch import Tensor

from emcomm.engine.recording.observation import Observation
from emcomm.engine.rllib.environment import GameEnv, agent_id
from emcomm.engine.rllib.quiet import quietly
from emcomm.engine.rllib.views import PolicyGame
from emcomm.engine.training.job import Assignment, Job
from emcomm.engine.training.shard import Play
from emcomm.engine.training.worker import Worker
from emcomm.experiment.arrays import Arrays, Ints
from emcomm.populations import keys
from emcomm.populations.batching import PairBatch
from emcomm.populations.exchange import Communicator
from emcomm.populations.game import ROLES, Game, Role
from emcomm.populations.keys import Keys
from emcomm.populations.modules.seeding import seeded

_MOST_ENVIRONMENTS = 50


def _seeded(key: Keys) -> AbstractContextManager[None]:
    """RLlib draws from the global generators: key them, and put them back afterwards."""
    device = "cuda" if torch.cuda.is_initialized() else "cpu"
    return seeded(int(key.item() >> 32), torch.device(device))


class _Ppo(PPO):
    def _setup_logdir(self) -> None:
        """Nothing is logged there, so leave no empty folder in the user's home."""
        self._logdir = tempfile.gettempdir()


def _own_policy(agent: Any, *_: Any, **__: Any) -> Any:
    return agent


def _configure(job: Job, run: int, turns: int, device: str) -> Any:
    settings = job.simulation()
    games = max(
        1, round(settings.population * settings.game.batch * settings.society.participation)
    )
    environments = max(n for n in range(1, _MOST_ENVIRONMENTS + 1) if games % n == 0)
    network = DefaultModelConfig(fcnet_hiddens=[settings.ppo.hidden], vf_share_layers=False)
    policies = [agent_id(role, seat) for seat in range(settings.population) for role in ROLES]
    return (
        PPOConfig()
        .environment(GameEnv, env_config={"job": job, "run": run}, disable_env_checking=True)
        .multi_agent(policies=policies, policy_mapping_fn=_own_policy)
        # Whole episodes, so that no game is under way at a checkpoint.
        .env_runners(
            num_env_runners=0, num_envs_per_env_runner=environments, batch_mode="complete_episodes"
        )
        .learners(num_learners=0, num_gpus_per_learner=device == "cuda")
        .rl_module(model_config=network)
        .training(
            lr=settings.ppo.learning_rate,
            num_epochs=settings.ppo.epochs,
            entropy_coeff=settings.ppo.entropy,
            train_batch_size_per_learner=games * turns,
            minibatch_size=None,
            gamma=1.0,
            use_kl_loss=False,
        )
        .reporting(log_gradients=False)
        .debugging(log_sys_usage=False)
    )


class PpoWorker(Worker):
    """The shard holds a copy of each policy, from which the run's tables are measured."""

    def __init__(
        self,
        job: Job,
        assignment: Assignment,
        device: str,
        round: int,
        communicator: Communicator | None = None,
    ) -> None:
        super().__init__(job, assignment, device, round, communicator)
        turns = len(self.shard.game.turns)
        with quietly(), _seeded(self.shard.society.keys[:1]):
            self.algorithms = [_Ppo(_configure(job, run, turns, device)) for run in assignment.runs]
        self._learners = [
            next(iter(algorithm.learner_group.foreach_learner(lambda learner: learner))).get()
            for algorithm in self.algorithms
        ]
        self._renew(self.shard.seats)

    def build_game(self, job: Job, device: str) -> Game[Any]:
        return PolicyGame(job.build_game(device), job.settings["ppo"]["hidden"])

    def _policy(self, role: Role, seat: int) -> tuple[Any, Any]:
        """An RLModule and its optimiser."""
        run, place = divmod(seat, self.shard.society.size)
        learner, name = self._learners[run], agent_id(role, place)
        return learner.module[name], learner.get_optimizer(name)

    def _state(self, role: Role, seat: int) -> Iterator[tuple[str, Tensor]]:
        module, optimizer = self._policy(role, seat)
        for name, weight in module.named_parameters():
            zeros = {"exp_avg": torch.zeros_like(weight), "exp_avg_sq": torch.zeros_like(weight)}
            moments = optimizer.state[weight] = {
                "step": torch.zeros(()),
                **zeros,
            } | optimizer.state[weight]
            for kind, tensor in {"weight": weight.data, **moments}.items():
                yield f"{role}.{name}.{kind}", tensor

    def _publish(self) -> None:
        """Copy the learners' weights to the environment runners and to the shard."""
        for algorithm in self.algorithms:
            algorithm.env_runner.module.set_state(algorithm.learner_group.get_weights())
        self._copy_to_shard()

    def _copy_to_shard(self) -> None:
        for role, stack in self.shard.stacks.items():
            for seat in self.shard.seats.tolist():
                module = self._policy(role, seat)[0]
                layers = module.encoder.actor_encoder.net.mlp[0], module.pi.net.mlp[0]
                for stacked, linear in zip(stack.weights.values(), layers, strict=True):
                    stacked[seat] = (
                        torch.column_stack([linear.weight, linear.bias]).detach().ravel()
                    )

    def _renew(self, seats: Ints) -> None:
        for seat in seats:
            with _seeded(self.shard.society.lives.keys(seat[None])):
                for role in ROLES:
                    module, optimizer = self._policy(role, seat)
                    optimizer.state.clear()
                    for layer in module.modules():
                        if isinstance(layer, torch.nn.Linear):
                            layer.reset_parameters()
        self._publish()

    def replace(self, seats: Ints) -> None:
        self.shard.society.replace(seats)
        self._renew(seats)

    def learn_batch(self, batch: PairBatch, watched: bool) -> Play | None:
        """Games like the round's, for the log. PPO has already learnt from its own."""
        return self.shard.play(self.shard.indices(batch), batch, watched=True)

    def learn_round(self, seen: list[Observation] | None) -> Ints:
        society, games = self.shard.society, []
        for run, algorithm in enumerate(self.algorithms):
            environments = [env.unwrapped for env in algorithm.env_runner.env.unwrapped.envs]
            for environment in environments:
                environment.games_played = 0
                environment.society.skip_to(self.round)
                environment.begin_round(self.round)
            with _seeded(keys.fold(society.keys[[run * society.size]], "ppo", self.round)):
                algorithm.train()
            games.append(sum(environment.games_played for environment in environments))
        self._copy_to_shard()
        if seen is not None:
            super().learn_round(seen)
        return np.array(games)

    def export(self, start: int, count: int) -> Arrays:
        seats = self.shard.seats[start : start + count]
        states = [
            dict(item for role in ROLES for item in self._state(role, seat)) for seat in seats
        ]
        names = states[0] if states else ()
        arrays = {
            name: torch.stack([state[name] for state in states]).numpy(force=True) for name in names
        }
        return arrays | {"seats": seats + self.shard.first_seat}

    def restore(self, state: Arrays) -> None:
        for index, seat in enumerate(state["seats"] - self.shard.first_seat):
            for role in ROLES if seat in self.shard.seats else ():
                for name, tensor in self._state(role, seat):
                    tensor.copy_(torch.tensor(state[name][index]))
        self._publish()
