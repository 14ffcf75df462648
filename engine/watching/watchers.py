"""All that watches one simulation."""

import functools
import logging
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from emcomm.engine.agents.population import Population
from emcomm.engine.agents.weights import RoleArrays, by_role
from emcomm.engine.cluster.pool import WorkerPool
from emcomm.engine.settings import Simulation
from emcomm.engine.training.job import Job
from emcomm.engine.watching.callbacks import Function, call_back, find_callbacks
from emcomm.engine.watching.settings import SENDING
from emcomm.engine.watching.trackers import TRACKERS, Tracker
from emcomm.experiment.arrays import Ints
from emcomm.experiment.errors import EmcommError, missing_extra
from emcomm.experiment.folder import Folder

_MOST_SEEDS_TRACKED = 10
_log = logging.getLogger("emcomm")


class _LivePopulation(Population):
    """The agents on the workers, which wait while a callback runs."""

    pool: WorkerPool

    def __str__(self) -> str:
        return "the simulation"

    def _read(self, seats: Ints) -> RoleArrays:
        if not self.settings.chosen_trainer.uses_game_agents:
            raise EmcommError(f"trainer={self.settings.trainer} has none of the game's networks")
        held = (piece for own in self.pool.call("export_seats", seats)() for piece in own)
        pieces = {piece["seats"].item(): piece for piece in held}
        ordered = [pieces[seat] for seat in seats.tolist()]
        return by_role({key: np.concatenate([p[key] for p in ordered]) for key in ordered[0]})


def _tracked(metrics: Any, first_seed: int) -> dict[str, float]:
    """Each figure's mean over the runs and, if they are few, each run's under `seed_S/`."""
    figures = {}
    for name in metrics.drop_columns(["run", "round"]).column_names:
        values = metrics[name].to_numpy().astype(np.float64)
        if (is_known := np.isfinite(values)).any():
            figures[name] = float(values[is_known].mean())
        if 1 < len(values) <= _MOST_SEEDS_TRACKED:
            runs = metrics["run"].to_numpy()[is_known]
            for run, value in zip(runs.tolist(), values[is_known].tolist(), strict=True):
                figures[f"seed_{first_seed + run}/{name}"] = value
    return figures


class Watchers:
    """A simulation's callbacks and trackers."""

    def __init__(self, job: Job, functions: Sequence[Function] = ()) -> None:
        self._job = job
        named = (callback() for callback in find_callbacks(job.settings["callbacks"]))
        self.callbacks: list[Function] = [*named, *functions]
        self._trackers: list[Tracker] = []

    @functools.cached_property
    def _population(self) -> _LivePopulation:
        return _LivePopulation(self._job)

    def see(self, metrics: Any, pool: WorkerPool) -> Any:
        """Returns a logged round's rows, with what the callbacks have added."""
        round = metrics["round"][0].as_py()

        def population() -> Population:
            self._population.pool, self._population.round = pool, round
            return self._population

        if self.callbacks:
            metrics = call_back(self.callbacks, metrics, population)
        if self._trackers:
            figures = _tracked(metrics, self._job.settings["seed"])
            self._tell(lambda tracker: tracker.log(round, figures))
        return metrics

    def flush(self) -> None:
        self._tell(lambda tracker: tracker.flush())

    def _tell(self, action: Callable[[Tracker], None]) -> None:
        for tracker in list(self._trackers):
            try:
                action(tracker)
            except Exception as error:  # a lost connection must not end the training
                _log.warning("%s failed, and gets no more metrics: %s", tracker.setting, error)
                self._trackers.remove(tracker)

    def _open(self, kind: type[Tracker], *arguments: Any) -> None:
        try:
            self._trackers.append(kind(*arguments))
        except ImportError:
            raise missing_extra(f"the setting {kind.setting}", kind.setting) from None
        except Exception as error:  # each library has its own
            raise EmcommError(f"cannot start {kind.setting}: {error}") from None

    @contextmanager
    def tracking(
        self, folder: Folder, settings: Simulation, first_round: int, may_send: bool
    ) -> Iterator[None]:
        """Keep the trackers open that the settings turn on."""
        is_finished = False
        try:
            for kind in (kind for kind in TRACKERS if getattr(settings, kind.setting)):
                if may_send or kind.setting not in SENDING:
                    self._open(kind, folder, settings, first_round)
                else:
                    _log.warning("nothing is sent to %s unless you add --track", kind.setting)
            yield
            is_finished = True
        finally:
            self._tell(lambda tracker: tracker.close(is_finished))
