"""Starts and resumes simulations."""

import logging
from collections.abc import Collection, Mapping
from typing import Any

import torch

from emcomm.engine.cluster import pool, workers
from emcomm.engine.games import GameType
from emcomm.engine.inputs import read_inputs
from emcomm.engine.recording import records
from emcomm.engine.recording.notebook import summary_html
from emcomm.engine.recording.summary import stored_mode_maps, summarize
from emcomm.engine.recording.upgrade import upgrade
from emcomm.engine.settings import Simulation, resolve
from emcomm.engine.stored_simulation import checkpoint_to_resume, stored_settings
from emcomm.engine.training import memory
from emcomm.engine.training.driver import REWRITTEN, Driver
from emcomm.engine.training.job import Job
from emcomm.engine.watching import trackers
from emcomm.engine.watching.callbacks import Progress
from emcomm.engine.watching.settings import SENDING
from emcomm.engine.watching.watchers import Watchers
from emcomm.experiment import checkpoints, devices, machine
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import DivergedError, EmcommError, Interrupted
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.progress import progress_bar
from emcomm.experiment.repeats import require_unedited_files
from emcomm.experiment.resuming import extending
from emcomm.experiment.runs import Run, fresh_location
from emcomm.experiment.settings import Assignments, ConfigFile, Stored, given_layers
from emcomm.experiment.stops import rows_at
from emcomm.experiment.training_loop import train_to_end
from emcomm.populations.game import Game

_CLAIMED = (
    *records.TABLES,
    checkpoints.FOLDER,
    checkpoints.KEPT,
    trackers.TENSORBOARD,
    trackers.TOKEN,
)
_LOSSES_IN_A_ROW = 3
_log = logging.getLogger("emcomm")


class Result(Run):
    """A finished run: its tables, and a summary of its last round."""

    def __init__(
        self, run: Run, settings: Simulation, game: Game[Any], how: Mapping[str, Any]
    ) -> None:
        super().__init__(run.folder.location)
        self.mode_maps = stored_mode_maps(self, game, settings.rounds)
        """`[runs, stimuli]`: the commonest word for each listed stimulus."""
        last = rows_at(self, "metrics", settings.rounds)
        self.summary: dict[str, Any] = {
            "out": str(self.folder),
            "game": settings.game.name,
            **settings.model_dump(include={"preset", "population", "seed", "seeds", "rounds"}),
            **how,
            **summarize(last, settings.seed, settings.stopping.is_on),
        }
        """Means over the runs, and each run's figures under `runs`."""

    def _repr_html_(self) -> str:
        return summary_html(self.summary, self.tables)


def _build_game(settings: Simulation, game_type: GameType, inputs: Arrays) -> Game[Any]:
    """The driver's copy of the game, once it is clear that this machine can do its part."""
    game = memory.largest(Job(game_type, settings.model_dump(), inputs).build_games())
    needed = memory.driver_bytes(settings, game, inputs)
    for_workers = memory.worker_bytes(settings, game, inputs)
    if pool.cluster_address(settings) is None:
        gpus = devices.local_gpus()
        if pool.choose_device(settings, gpus, "this machine") == "cpu":
            needed += for_workers + memory.actor_bytes(settings, inputs)
        else:
            usable = range(gpus if settings.seeds > 1 or (settings.workers or 0) > 1 else 1)
            on_gpus = sum(torch.cuda.get_device_properties(gpu).total_memory for gpu in usable)
            memory.require_memory(settings, for_workers, on_gpus, "the GPU")
    memory.require_memory(settings, needed, machine.free_memory(), "this machine")
    return game


def _saved_round(run: Run) -> int:
    """-1 before the first checkpoint."""
    checkpoint = checkpoints.latest(run.folder)
    return checkpoint.step if checkpoint else -1


def _train(
    run: Run, settings: Simulation, game: Game[Any], progress: Progress, may_send: bool
) -> dict[str, Any]:
    """Train to the last round, going back to the checkpoint whenever a worker is lost."""
    job, losses = Job(type(game), settings.model_dump(), run.inputs), 0
    watchers = Watchers(job, [progress] if callable(progress) else [])
    shown = bool(progress) and not callable(progress)
    with (
        watchers.tracking(run.folder, settings, _saved_round(run) + 1, may_send),
        progress_bar("round", settings.rounds, max(_saved_round(run), 0), shown) as show,
        workers.session(settings, job, memory.worker_bytes(settings, game, run.inputs)) as start,
    ):
        while True:
            saved = _saved_round(run)
            try:
                with start(max(saved, 0)) as running:
                    driver = Driver(settings, game, run.inputs, running, saved, show, watchers)
                    train_to_end(run, driver)
                return {"workers": running.workers, "device": running.device}
            except pool.WorkerLostError as error:
                losses = 1 if _saved_round(run) > saved else losses + 1
                if losses > _LOSSES_IN_A_ROW:
                    raise EmcommError(f"workers keep dying ({error}); {_way_on(run)}") from None
                _log.warning("%s; going on from round %d", error, max(_saved_round(run), 0))
            except DivergedError as error:
                saved = _saved_round(run)
                kept = f"the checkpoint of round {saved} is kept"
                group = settings.chosen_trainer.own_settings or "optimizer"
                raise DivergedError(
                    f"{error}; {kept if saved >= 0 else 'no checkpoint was due yet'}. "
                    f"Try a lower {group}.learning_rate"
                ) from None


def _way_on(run: Run) -> str:
    checkpoint = checkpoints.latest(run.folder)
    saved = (
        f"saved at round {checkpoint.step}" if checkpoint else "stopped before the first checkpoint"
    )
    return f"{saved}. To go on: emcomm resume {run.folder.as_argument}"


def simulate(
    *,
    out: Location | None = None,
    config: ConfigFile = None,
    set: Assignments = (),
    progress: Progress = True,
    **settings: Any,
) -> Result:
    """Train populations and write a run folder.

    Keyword arguments are settings, such as `population=50` or `game={"words": 8}`. They win over
    `set` (`["game.words=8"]` or `{"game.words": 8}`), which wins over the file `config`, which
    wins over the preset. Bad input raises `EmcommError`.

    `progress` may be a function. It is called with each run's row of `metrics` at every logged
    round, and a dictionary that it returns is added to the row.
    """
    layers = given_layers(config, set, settings)
    if isinstance(layers[0], Stored):  # a run's config does not choose where data is sent
        layers[0].update(dict.fromkeys(SENDING))
    resolved, game_type = resolve(*layers)
    require_unedited_files(config, layers, lambda stored: read_inputs(*resolve(stored)))
    return start_run(resolved, game_type, read_inputs(resolved, game_type), out, progress)


def start_run(
    settings: Simulation,
    game_type: GameType,
    inputs: Arrays,
    out: Location | None,
    progress: Progress,
) -> Result:
    """`simulate`, once its settings are resolved and its files are read."""
    game = _build_game(settings, game_type, inputs)
    folder = Folder(out or fresh_location(settings.game.name.rpartition(":")[2].lower()))
    with folder.locked():
        run = Run.create(folder, settings.model_dump(mode="json"), inputs, _CLAIMED, "simulation")
        try:
            return Result(run, settings, game, _train(run, settings, game, progress, may_send=True))
        except KeyboardInterrupt:
            raise Interrupted(_way_on(run)) from None
        except Exception:
            if not folder.has("metrics"):
                run.discard(_CLAIMED)
            raise


def resume(
    location: Location,
    *,
    rounds: int | None = None,
    workers: int | None = None,
    device: str | None = None,
    address: str | None = None,
    allow_import: Collection[str] = (),
    track: bool = False,
    progress: Progress = True,
) -> Result:
    """Finish a run, or extend it to `rounds`. Where it runs may change; the results do not.

    A folder cannot choose the cluster: pass `address` again, or set `RAY_ADDRESS`. Nor can it
    bring code: a module inside it is imported only if `allow_import` names it. Nothing is sent
    to its Weights & Biases project or MLflow experiment without `track`.
    """
    with Run(location, "simulation").folder.locked():
        run = Run(location)
        checkpoint = checkpoint_to_resume(run, stored_settings(run, allow_import)[0])
        changes = {"rounds": rounds, "workers": workers, "device": device}
        if address and run.settings.get("workers") == 0:
            run.settings = run.settings | {"workers": None}
        given = {name: value for name, value in changes.items() if value is not None}
        settings, game_type = resolve(run.settings, given, {"address": address}, preset=False)
        saved = checkpoint.step if checkpoint else -1
        if settings.rounds < saved or (
            settings.rounds == saved and saved != run.settings["rounds"]
        ):
            raise EmcommError(
                f"{run.folder} has reached round {saved}; rounds must be more than that"
            )
        game = _build_game(settings, game_type, run.inputs)
        upgrade(run, settings, game)
        how: dict[str, Any] = {"resumed_from": max(saved, 0)}
        if saved < settings.rounds:
            amended = settings.model_dump(mode="json")
            try:
                with extending(run, amended, Driver.streamed, REWRITTEN):
                    how |= _train(run, settings, game, progress, may_send=track)
            except KeyboardInterrupt:
                raise Interrupted(_way_on(run)) from None
        return Result(run, settings, game, how)
