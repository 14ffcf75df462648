"""Any game as an RLlib `MultiAgentEnv`, for any RLlib algorithm."""

import itertools
from collections.abc import Iterator
from typing import Any

import numpy as np
import torch
from ray.rllib.env.env_context import EnvContext
from ray.rllib.env.multi_agent_env import MultiAgentEnv

from emcomm.engine.inputs import read_inputs
from emcomm.engine.rllib.views import Views
from emcomm.engine.settings import resolve
from emcomm.engine.training.job import Job
from emcomm.populations import keys
from emcomm.populations.draws import Draws
from emcomm.populations.game import ROLES, Deal, Game, Role
from emcomm.populations.society import Society

_GAMES_DEALT_AT_ONCE = 32


def env_config(**settings: Any) -> dict[str, Any]:
    """The `env_config` of `GameEnv`, from the settings that `simulate` takes."""
    resolved, game = resolve(settings)
    return {"job": Job(game, resolved.model_dump(), read_inputs(resolved, game)), "run": 0}


def agent_id(role: Role, seat: int) -> str:
    return f"{role}_{seat}"


class GameEnv(MultiAgentEnv):
    """An episode is one game between two partners drawn from the society, who move in turn.
    After EOS comes the guess.

    Chance comes from the setting `seed` and from the environment's place among its siblings.
    The seed that `reset` is given is ignored: RLlib passes the same one again and again, to all
    environments alike, or consecutive ones to runs that should be independent.
    """

    def __init__(self, config: dict[str, Any]) -> None:
        super().__init__()
        job: Job = config["job"]
        settings, place = job.simulation(), (0, 0)
        if isinstance(
            config, EnvContext
        ):  # siblings share it, so it counts them and holds the game
            place = config.worker_index or 0, config.vector_index
            config.vector_index += 1
            config["game"] = config.get("game") or job.build_game()
        self._game: Game[Any] = config.get("game") or job.build_game()
        seeds = np.array([settings.seed + config["run"]])
        self.society = Society(settings.society, settings.population, seeds, job.inputs)
        self._views = views = Views(self._game)
        self._key = keys.fold(keys.from_seeds(seeds), "environment", *place)
        roles = {agent_id(r, seat): r for seat in range(settings.population) for r in ROLES}
        self.possible_agents = list(roles)
        spaces = {role: views.spaces(role) for role in ROLES}
        self.observation_spaces = {agent: spaces[role][0] for agent, role in roles.items()}
        self.action_spaces = {agent: spaces[role][1] for agent, role in roles.items()}
        self.begin_round(0)

    def begin_round(self, round: int) -> None:
        """Deal from now on as in that round: its draws, and its place in any schedule."""
        self._deals = self._deal(round)

    def _deal(self, round: int) -> Iterator[tuple[tuple[int, int], Deal, list[Any]]]:
        society, slots = self.society, np.arange(_GAMES_DEALT_AT_ONCE)
        for block in itertools.count():
            drawn = keys.fold(self._key, round, block, slots)
            speakers, listeners, _ = society.draw_pairs(drawn, round)
            tensors = (
                torch.from_numpy(a) for a in (drawn.view(np.int64), society.community[speakers])
            )
            deal = self._game.deal(
                Draws(next(tensors), next(tensors), torch.tensor(float(round))), 1
            )
            starts = [self._views.observe(self._views.shown(r, deal), [])[0].numpy() for r in ROLES]
            for slot in slots:
                one = Deal._make(None if part is None else part[slot : slot + 1] for part in deal)
                yield (
                    (speakers[slot], listeners[slot]),
                    one,
                    [start[slot, :, 0] for start in starts],
                )

    def _observe(self, *roles: Role) -> dict[Any, Any]:
        return {self.agents[ROLES.index(r)]: self._vectors[ROLES.index(r)].copy() for r in roles}

    def reset(self, *, seed: int | None = None, options: Any = None) -> tuple[Any, Any]:
        seats, self.deal, self._vectors = next(self._deals)
        self.agents = [agent_id(role, seat) for role, seat in zip(ROLES, seats, strict=True)]
        self._turn = 0
        return self._observe(self._game.turns[0].role), {}

    def step(self, action_dict: Any) -> tuple[Any, Any, Any, Any, Any]:
        turns, offsets = self._game.turns, self._views.offsets
        role, choices = turns[self._turn]
        move = int(action_dict[self.agents[ROLES.index(role)]]) % choices
        if self._turn == len(turns) - 1:
            reward = self._game.reward(self.deal, torch.tensor([[move]])).item()
            ended = dict.fromkeys([*self.agents, "__all__"], True)
            return self._observe(*ROLES), dict.fromkeys(self.agents, reward), ended, {}, {}
        for vector in self._vectors:
            vector[offsets[self._turn] + move - offsets[-1]] = 1
        has_ended = role == "speaker" and move == self._game.eos
        self._turn = len(turns) - 1 if has_ended else self._turn + 1
        return self._observe(turns[self._turn].role), {}, {"__all__": False}, {}, {}
