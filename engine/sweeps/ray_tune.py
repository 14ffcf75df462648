"""Trials on Ray Tune. Their results come back to the driver, so nodes need share no disk."""

import logging
import tempfile
import time
from collections.abc import Generator, Iterator
from contextlib import contextmanager, suppress
from pickle import PicklingError
from typing import Any

import ray
from ray import cloudpickle, tune
from ray.tune.search import Searcher

from emcomm.engine.cluster import ray_pool
from emcomm.engine.cluster.ray_session import environment, joined_ray, private_ray, send_along
from emcomm.engine.sweeps import resources
from emcomm.engine.sweeps.coordinator import Coordinator
from emcomm.engine.sweeps.plan import Plan
from emcomm.engine.sweeps.trial import Order, Update, cause, updates
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.progress import Report

_TUNE_OPTIONS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "TUNE_GLOBAL_CHECKPOINT_S": str(10**9),  # the trial table is the only state that is kept
    "RAY_AIR_NEW_OUTPUT": "0",  # the new one prints a banner whatever the verbosity
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}
_ACTOR_START_SECONDS = 30.0
_log = logging.getLogger("emcomm")


class _Parcel:
    """An order, and a reference to its inputs. Tune copies configs, and this must stay whole."""

    def __init__(self, order: Order, inputs: Any) -> None:
        self.trial, self.inputs = order.trial, inputs
        for kind in order.task.classes():
            send_along(kind)
        try:
            self.order: bytes = cloudpickle.dumps(order)
        except (TypeError, PicklingError) as error:
            raise EmcommError(f"cannot send the task to Ray ({error}); try --workers 0") from None

    def __deepcopy__(self, _: object) -> "_Parcel":
        return self


class TrialActor(tune.Trainable):
    """It starts no actors of its own, so it can never wait for any."""

    _updates: Generator[Update, None, None] | None = None

    def step(self) -> dict[str, Any]:
        if self._updates is None:
            parcel = self.config["parcel"]
            try:
                order = cloudpickle.loads(parcel.order)
            except ImportError as error:  # this node lacks a package that the user's code needs
                return {"update": [Update([], is_last=True, error=cause(error))]}
            self._updates = updates(order, ray.get(parcel.inputs))
        return {"update": [next(self._updates)]}

    def reset_config(self, new_config: dict[str, Any]) -> bool:
        if self._updates is not None:
            self._updates.close()
        self._updates = None
        return True


class _Orders(Searcher):
    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__()
        self._coordinator, self._stored = coordinator, dict[int, Any]()

    def suggest(self, trial_id: str) -> dict[str, Any] | None:
        if not (work := self._coordinator.next_order()):
            if not self._coordinator.running:  # Tune would sleep, and ask again
                raise _Over
            return None
        order, inputs = work
        if inputs.checksum not in self._stored:
            self._stored = {inputs.checksum: ray.put(inputs.arrays)}
        return {"parcel": _Parcel(order, self._stored[inputs.checksum])}

    def on_trial_complete(self, trial_id: str, result: Any = None, error: bool = False) -> None:
        """The scheduler has told the coordinator."""

    def save(self, checkpoint_path: str) -> None:
        """The trial table holds the search."""


class _Verdicts(tune.schedulers.FIFOScheduler):
    def __init__(self, coordinator: Coordinator) -> None:
        super().__init__()  # type: ignore[no-untyped-call]
        self._coordinator = coordinator

    def on_trial_result(self, tune_controller: Any, trial: Any, result: dict[str, Any]) -> str:
        goes_on = self._coordinator.receive(trial.config["parcel"].trial, *result["update"])
        return self.CONTINUE if goes_on else self.STOP

    def on_trial_error(self, tune_controller: Any, trial: Any) -> None:
        self._coordinator.lose(trial.config["parcel"].trial)


class _Over(Exception):  # noqa: N818
    """Leaves `tune.run` without its closing snapshot and analysis, which pickle every trial."""


class _Watch(tune.Callback):
    def __init__(self, coordinator: Coordinator) -> None:
        self._coordinator, self._active_at, self._has_warned = coordinator, time.monotonic(), False

    def on_trial_start(self, iteration: int, trials: Any, trial: Any, **_: Any) -> None:
        self._coordinator.start_clock()

    def on_step_end(self, iteration: int, trials: Any, **_: Any) -> None:
        if self._coordinator.must_stop:
            raise _Over
        now, settings = time.monotonic(), self._coordinator.plan.settings
        if any(trial.status == trial.RUNNING for trial in reversed(trials)):
            self._active_at = now
        elif now - self._active_at > _ACTOR_START_SECONDS + settings.resource_wait:
            raise EmcommError("the cluster had no room for a trial within resource_wait")
        elif now - self._active_at > _ACTOR_START_SECONDS and not self._has_warned:
            self._has_warned = True
            _log.warning("waiting up to %.0f s for room for a trial", settings.resource_wait)


@contextmanager
def _slots(plan: Plan, address: str | None, most: int) -> Iterator[int]:
    """Be connected to Ray, and say how many trials to run at a time."""
    settings = plan.settings
    if address is None:
        machine = dict(resources.this_machine())
        resources.slots(plan, [machine], "this machine does not have")
        machine["CPU"] = settings.cpus * settings.workers if settings.workers else machine["CPU"]
        slots = min(resources.slots(plan, [machine], "this machine does not have"), most)
        with private_ray(slots * settings.cpus, int(machine["GPU"])):
            yield slots
        return
    if address.startswith("ray://"):
        raise EmcommError("a sweep cannot use Ray Client; run it on a node, or submit it as a job")
    with joined_ray(address):
        nodes = [*ray_pool.present_nodes(), *ray_pool.possible_nodes()]
        slots = resources.slots(plan, nodes, "no node of the cluster has")
        yield min(slots, most, settings.workers or most)


def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """For Tune's own files. Inside Ray's, a private Ray's janitor removes it after a kill too."""
    parent = ray.get_runtime_context().get_temp_dir()
    return tempfile.TemporaryDirectory(prefix="tune", dir=parent, ignore_cleanup_errors=True)


def run_on_tune(coordinator: Coordinator, address: str | None, report: Report) -> None:
    settings = coordinator.plan.settings
    with (
        _slots(coordinator.plan, address, coordinator.most_left) as slots,
        _scratch_folder() as scratch,
        coordinator.session(report),  # after Ray has installed its own signal handler
        environment(_TUNE_OPTIONS),
        suppress(_Over),
    ):
        logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # failures go in the trial table
        tune.run(
            TrialActor,
            name="sweep",
            search_alg=_Orders(coordinator),
            scheduler=_Verdicts(coordinator),
            callbacks=[_Watch(coordinator)],
            num_samples=-1,
            max_concurrent_trials=slots,
            resources_per_trial={"cpu": settings.cpus, "gpu": settings.gpus},
            reuse_actors=True,
            storage_path=scratch,
            trial_dirname_creator=lambda trial: str(trial.trial_id),
            verbose=0,
        )
