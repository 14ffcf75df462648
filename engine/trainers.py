"""The trainers, and what each can do. To add one, subclass `Worker` and give it a line here."""

import pkgutil
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

if TYPE_CHECKING:
    from emcomm.engine.settings import Simulation
    from emcomm.populations.game import Game


class Trainer(NamedTuple):
    """What the engine must know of a trainer before it imports it."""

    worker: str
    """`module:Class` of its `Worker`."""
    own_game: str = ""
    """`module:Class` of a game that plays another's rules with the trainer's own networks. It is
    built from that game and the settings."""
    own_settings: str = ""
    """The group of settings that only this trainer reads."""
    splits_runs: bool = True
    """Whether one run may be spread over several workers."""
    prefers_cpu: bool = False
    """Whether `device=auto` leaves a GPU unused."""
    needs_ray: bool = False
    """Whether it needs a running Ray even with `workers=0`."""
    size_settings: str = "game.words or society.degree"
    """What else to lower, besides the numbers of agents and games, when memory is short."""

    @property
    def uses_game_agents(self) -> bool:
        """Whether it trains the game's own networks and losses, with `optimizer`."""
        return not self.own_game

    def game_to_train(self, game: "Game[Any]", settings: "Simulation") -> "Game[Any]":
        return pkgutil.resolve_name(self.own_game)(game, settings) if self.own_game else game


TRAINERS = {
    "engine": Trainer("emcomm.engine.training.worker:Worker"),
    "rllib": Trainer("emcomm.engine.rllib.learner:LearnerWorker"),
    "ppo": Trainer(
        "emcomm.engine.rllib.ppo.worker:PpoWorker",
        own_game="emcomm.engine.rllib.ppo.policies:PolicyGame",
        own_settings="ppo",
        splits_runs=False,
        prefers_cpu=True,  # its small steps cannot be replayed as CUDA graphs
        needs_ray=True,
        size_settings="ppo.hidden or the number of choices, since PPO has an action for each",
    ),
}

if TYPE_CHECKING:
    TrainerName = str
else:
    TrainerName = Literal[*TRAINERS]
