"""What a sweep gives Tune beside the user's classes: its points, its record and when to stop."""

import logging
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, Self

import ray
from ray import tune
from ray.tune.search import Searcher

from emcomm.engine.sweeps.inputs import Inputs
from emcomm.engine.sweeps.ledger import LOGS
from emcomm.engine.sweeps.tracker import Trial, TrialTracker
from emcomm.engine.sweeps.tune.search import TuneSearch
from emcomm.engine.sweeps.tune.trainable import PARCEL, UPDATE, Parcel
from emcomm.experiment.errors import EmcommError

ATTEMPTS = 3
"""Of a trial whose actor dies."""
_ACTOR_START_SECONDS = 30.0
_log = logging.getLogger("emcomm")


class Unsaved:
    """Tune pickles its settings, to restore from. A sweep goes on from its tables instead, and
    its objects, like the user's, may hold locks and open files."""

    def __getstate__(self) -> dict[str, Any]:
        return {}

    def __copy__(self) -> Self:
        return self


class _Hook(Unsaved):
    def __init__(self, tracker: TrialTracker) -> None:
        super().__init__()
        self._tracker = tracker


class Suggestions(_Hook, Searcher):
    """Gives Tune the trials that earlier commands left undone, and then the search's."""

    def __init__(self, tracker: TrialTracker, only_more_seeds: bool) -> None:
        super().__init__(tracker)
        self._only_more_seeds = only_more_seeds
        self._numbers: dict[str, int] = {}
        self._sent: tuple[Any, Any] = None, None

    def _reference(self, inputs: Inputs) -> Any:
        if self._sent[0] != inputs.digests:
            self._sent = inputs.digests, ray.put(inputs.arrays)
        return self._sent[1]

    def suggest(self, trial_id: str) -> Any:
        tracker = self._tracker
        if self._only_more_seeds and not tracker.adds_seeds_next:
            return Searcher.FINISHED
        if not (started := tracker.start_next()):
            return Searcher.FINISHED if tracker.is_exhausted or tracker.must_stop else None
        trial, spec, inputs = started
        self._numbers[trial_id] = trial.number
        values = {name: trial.point.cells[name] for name in tracker.plan.axes}
        return values | {PARCEL: Parcel(trial.number, spec, self._reference(inputs))}

    def on_trial_result(self, trial_id: str, result: dict[str, Any]) -> None:
        self._tracker.search.observe(self._numbers[trial_id], result)

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The search is told once the trial is in the table."""

    def on_pause(self, trial_id: str) -> None:
        if isinstance(search := self._tracker.search, TuneSearch):
            search.relay("on_pause", self._numbers[trial_id])

    def on_unpause(self, trial_id: str) -> None:
        if isinstance(search := self._tracker.search, TuneSearch):
            search.relay("on_unpause", self._numbers[trial_id])

    def save(self, checkpoint_path: str) -> None:
        """The trial table holds the search."""


class Recorder(_Hook, tune.Callback):
    """Passes what happens to Tune's trials on to the tracker. It must be the first callback.

    It does so at the end of Tune's step. Before then, Tune would take a full disk for a fault of
    the trial's, and run the trial again.
    """

    def __init__(self, tracker: TrialTracker) -> None:
        super().__init__(tracker)
        self._due: list[Callable[[], None]] = []

    def _ours(self, trial: Any) -> Trial | None:
        return self._tracker.running.get(trial.config[PARCEL].number)

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._tracker.start_clock()

    def on_trial_result(
        self, iteration: int, trials: Any, trial: Any, result: Any, **_: Any
    ) -> None:
        update = result.pop(UPDATE)
        trial.config[PARCEL].steps_done += len(update.steps)
        if ours := self._ours(trial):
            self._due.append(partial(self._tracker.receive, ours, update))

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._due.append(partial(self._close, trial, "stopped"))

    def on_trial_recover(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        if trial.last_result.get("done"):  # so the fault was not the actor's
            self._due.append(partial(_raise_fault, trial))

    def on_trial_error(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        error = f"its worker died {ATTEMPTS} times; it may lack memory"
        self._due.append(partial(self._close, trial, "failed", error))

    def _close(self, trial: Any, status: str, error: str | None = None) -> None:
        """A trial that came to its own end has been closed by its last update."""
        if ours := self._ours(trial):
            self._tracker.close(ours, status, error)
        trial.config[PARCEL].release()
        trial.metric_n_steps.clear()  # Tune's running means, which it is slow to save in the end
        self._keep_logs(trial)

    def _keep_logs(self, trial: Any) -> None:
        """Tune's folder is temporary, and its pickles do not belong in a sweep's."""
        if self._tracker.plan.settings.callbacks:
            logs = Path(trial.local_path)
            for file in logs.rglob("*"):
                if file.is_file() and file.suffix != ".pkl":
                    kept = f"{LOGS}/{trial}/{file.relative_to(logs).as_posix()}"
                    self._tracker.sweep.folder.write(kept, file.read_bytes())

    def on_step_end(self, iteration: int, trials: Any, **_: Any) -> None:
        due, self._due = self._due, []
        for record in due:
            record()


def last_line(text: str) -> str:
    """Of a traceback that Tune has turned into text."""
    return text.strip().splitlines()[-1]


def _raise_fault(trial: Any) -> None:
    fault = last_line(Path(trial.error_file).read_text())
    raise EmcommError(f"the scheduler or a callback failed: {fault}")


class Halt(_Hook, tune.Stopper, tune.Callback):
    """Ends the experiment at an interrupt, when its time is up, or if no trial finds room."""

    def __init__(self, tracker: TrialTracker) -> None:
        super().__init__(tracker)
        self._actors: dict[str, Any] = {}
        self._active_at, self._has_warned, self._has_stopped = time.monotonic(), False, False

    def __call__(self, trial_id: str, result: dict[str, Any]) -> bool:
        return False

    def stop_all(self) -> bool:
        self._has_stopped = self._tracker.must_stop
        return self._has_stopped

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._actors[trial.trial_id] = trial.temporary_state.ray_actor

    def on_trial_complete(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._actors.pop(trial.trial_id, None)

    def on_step_end(self, iteration: int, trials: Any, **_: Any) -> None:
        if self._has_stopped:
            self._tracker.cut_off()
            for actor in self._actors.values():
                ray.kill(actor)  # Tune would wait for its step to end
            return
        now, wait = time.monotonic(), self._tracker.plan.settings.resource_wait
        if any(trial.status == trial.RUNNING for trial in reversed(trials)):
            self._active_at = now
        elif now - self._active_at > _ACTOR_START_SECONDS + wait:
            raise EmcommError("the cluster had no room for a trial within resource_wait")
        elif now - self._active_at > _ACTOR_START_SECONDS and not self._has_warned:
            self._has_warned = True
            _log.warning("waiting up to %.0f s for room for a trial", wait)
