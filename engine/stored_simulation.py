"""Opens a simulation's folder in order to use its agents, which needs the game's code."""

from collections.abc import Callable, Collection

from emcomm.engine.games import GameType
from emcomm.engine.settings import Simulation, resolve
from emcomm.engine.training import schedule
from emcomm.experiment import checkpoints
from emcomm.experiment.checkpoints import Checkpoint
from emcomm.experiment.classes import refuse_code_inside
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.identity import changed_settings
from emcomm.experiment.resuming import lost_checkpoint, lost_rows, require_whole
from emcomm.experiment.runs import CONFIG, Run
from emcomm.experiment.settings import flatten


def _require_unedited(run: Run, settings: Simulation) -> None:
    """The table `runs` has the settings that the checkpoint was trained with."""
    (trained,) = run.arrow("runs", run=0).to_pylist()
    cells = {
        name: str(value or "") if isinstance(value, dict | list) else value
        for name, value in flatten(settings).items()
        if name in trained
    }
    if edited := changed_settings({name: trained[name] for name in cells}, cells, ["rounds"]):
        name = edited[0]
        raise EmcommError(
            f"{run.folder}/{CONFIG} has been edited: the run was trained with "
            f"{name}={trained[name]}, not {cells[name]}; undo that, or start a new run"
        )


def stored_settings(run: Run, allow_import: Collection[str] = ()) -> tuple[Simulation, GameType]:
    """The settings and the game of a run. Of modules inside its folder, only those named in
    `allow_import` are imported."""
    refuse_code_inside(run.folder, run.settings, allow_import)
    settings, game = resolve(run.settings, preset=False)
    if checkpoints.latest(run.folder):
        _require_unedited(run, settings)
    return settings, game


def _rounds_in(run: Run, table: str) -> set[int]:
    if not run.folder.names(table):
        return set()
    return set(run.arrow(table, ["round"], run=0)["round"].unique().to_pylist())


def _require_rounds(run: Run, table: str, following: Callable[[int], int], last: int) -> None:
    present, round = _rounds_in(run, table), -1
    while round < last and (round := following(round)) <= last:
        if round not in present:
            raise lost_rows(run, table)


def checkpoint_to_resume(run: Run, settings: Simulation) -> Checkpoint | None:
    """`require_whole`. Format 1 keeps no count of its files, so there the rows are checked."""
    checkpoint = require_whole(run)
    if checkpoint is None:
        if "stretches" not in run.config and settings.rounds in _rounds_in(run, "metrics"):
            raise lost_checkpoint(run)
    elif not checkpoint.parts:
        last = min(checkpoint.step, settings.rounds)
        # Format 1 took no snapshot at the round of contact.
        society = settings.society.model_copy(update={"contact": 0})
        settings = settings.model_copy(update={"society": society})
        _require_rounds(run, "metrics", lambda after: schedule.next_logged(settings, after), last)
        _require_rounds(run, "lexicon", lambda after: schedule.next_snapshot(settings, after), last)
    return checkpoint
