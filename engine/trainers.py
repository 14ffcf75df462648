"""The trainers, and what each can do. To add one, subclass `Worker` and give it a line here."""

from typing import TYPE_CHECKING, Literal, NamedTuple


class Trainer(NamedTuple):
    """What the engine must know of a trainer before it imports it."""

    worker: str
    """`module:Class` of its `Worker`."""
    uses_game_agents: bool = True
    """Whether it trains the game's own networks and losses, with `optimizer`. If not, it has
    networks of its own, which know only the rules."""
    own_settings: str = ""
    """The group of settings that only this trainer reads."""
    splits_runs: bool = True
    """Whether one run may be spread over several workers."""
    prefers_cpu: bool = False
    """Whether `device=auto` leaves a GPU unused."""
    needs_ray: bool = False
    """Whether it needs a running Ray even with `workers=0`."""


TRAINERS = {
    "engine": Trainer("emcomm.engine.training.worker:Worker"),
    "rllib": Trainer("emcomm.engine.rllib.learner:LearnerWorker"),
    "ppo": Trainer(
        "emcomm.engine.rllib.ppo:PpoWorker",
        uses_game_agents=False,
        own_settings="ppo",
        splits_runs=False,
        prefers_cpu=True,  # its time goes to its environments
        needs_ray=True,
    ),
}

if TYPE_CHECKING:
    TrainerName = str
else:
    TrainerName = Literal[*TRAINERS]
