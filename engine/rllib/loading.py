"""A run's agents as an RLModule."""

from collections.abc import Collection
from typing import Any

from emcomm.engine.rllib import module
from emcomm.engine.rllib.ppo import module as ppo_module
from emcomm.engine.rllib.quiet import quietly
from emcomm.engine.rllib.stacked import ShardSource
from emcomm.engine.stored_simulation import stored_settings
from emcomm.engine.training.job import Assignment, Job
from emcomm.experiment import checkpoints
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Location
from emcomm.experiment.runs import Run


def load_module(location: Location, allow_import: Collection[str] = ()) -> Any:
    """The agents of a run's last checkpoint, on the CPU.

    A PPO run gives a `MultiRLModule` of the policies `speaker` and `listener`, and any other run
    a `PopulationModule`. Of modules inside the folder, only those in `allow_import` are imported.
    """
    run = Run(location, "simulation")
    settings, game = stored_settings(run, allow_import)
    if not (checkpoint := checkpoints.latest(run.folder)):
        raise EmcommError(f"{run.folder} has no checkpoint yet")
    job = Job(game, settings.model_dump(), run.inputs)
    source = ShardSource(job, Assignment(range(settings.seeds)))
    shard = source.open()
    shard.begin_round(checkpoint.step)
    for piece in checkpoint.read(run.folder):
        shard.restore(piece)
    kind = module if settings.chosen_trainer.uses_game_agents else ppo_module
    with quietly():
        return kind.module_spec(source).build()
