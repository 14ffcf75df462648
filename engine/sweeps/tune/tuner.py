"""Runs a sweep's trials with Tune's `Tuner`."""

import logging
import math
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import ray
from ray import tune

from emcomm.engine.cluster import nodes, ray_internals
from emcomm.engine.cluster.ray_session import environment, joined_ray, private_ray
from emcomm.engine.sweeps import resources
from emcomm.engine.sweeps.plan import Plan
from emcomm.engine.sweeps.tracker import TrialTracker
from emcomm.engine.sweeps.trial import cause
from emcomm.engine.sweeps.tune import classes, hooks
from emcomm.engine.sweeps.tune.scheduling import Scheduling
from emcomm.engine.sweeps.tune.trainable import PARCEL, TrialActor
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.progress import Report

_MOST_QUEUED = 200  # as Tune has it for its own random search
_TUNE_OPTIONS = {
    "TUNE_DISABLE_AUTO_CALLBACK_LOGGERS": "1",
    "TUNE_DISABLE_SIGINT_HANDLER": "1",
    "TUNE_PRINT_ALL_TRIAL_ERRORS": "0",
    "TUNE_GLOBAL_CHECKPOINT_S": str(10**9),  # the trial table is the only state that is kept
    "RAY_AIR_NEW_OUTPUT": "0",  # the new one prints a banner whatever the verbosity
    "RAY_CHDIR_TO_TRIAL_DIR": "0",
}


def _cluster_slots(plan: Plan, most: int) -> int | None:
    """Trials that are queued beyond what the nodes hold make an autoscaler start more."""
    settings, lacking = plan.settings, "no node of the cluster has"
    one_trial = nodes.Request(1, settings.cpus, settings.gpus)
    may_grow = ray_internals.may_grow()
    if may_grow and not any(map(one_trial.fits, nodes.present())):
        nodes.grow(one_trial, settings.resource_wait)
    present = nodes.present()
    slots = resources.slots(plan, present, lacking)
    # Ray would put a queued trial on any free CPU, even on a node whose memory is taken.
    processors = [{name: node.get(name, 0) for name in ("CPU", "GPU")} for node in present]
    if not may_grow or slots < resources.slots(plan, processors, lacking):
        return min(slots, most, settings.workers or most)
    if settings.workers:
        return min(settings.workers, most)
    # A search that learns from results should not draw its points long before they run.
    return min(max(slots, _MOST_QUEUED), most) if settings.search.name == "random" else None


@contextmanager
def _slots(plan: Plan, address: str | None, most: int) -> Iterator[int | None]:
    """Be connected to Ray, and say how many trials to run or queue at a time.

    With None, Tune runs as many as fit and queues one more.
    """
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
        yield _cluster_slots(plan, most)


def _scratch_folder() -> tempfile.TemporaryDirectory[str]:
    """For Tune's own files. Inside Ray's, a private Ray's cleanup removes it after a kill too."""
    parent = ray.get_runtime_context().get_temp_dir()
    return tempfile.TemporaryDirectory(prefix="tune", dir=parent, ignore_cleanup_errors=True)


class _TuneConfig(hooks.Unsaved, tune.TuneConfig):
    pass


class _RunConfig(hooks.Unsaved, tune.RunConfig):
    pass


def _trial_name(trial: Any) -> str:
    return f"trial-{trial.config[PARCEL].number:05d}"


def _fit(
    tracker: TrialTracker,
    search: hooks.Suggestions,
    scheduler: Any,
    slots: int | None,
    callbacks: list[Any],
) -> None:
    settings, halt = tracker.plan.settings, hooks.Halt(tracker)
    with _scratch_folder() as scratch:
        tuner = tune.Tuner(
            tune.with_resources(TrialActor, {"cpu": settings.cpus, "gpu": settings.gpus}),
            tune_config=_TuneConfig(
                search_alg=search,
                scheduler=scheduler,
                num_samples=tracker.most_left,
                max_concurrent_trials=slots,
                reuse_actors=True,
                trial_name_creator=_trial_name,
                trial_dirname_creator=_trial_name,
            ),
            run_config=_RunConfig(
                name="sweep",
                storage_path=scratch,
                stop=halt,
                callbacks=[hooks.Recorder(tracker), halt, *callbacks],
                failure_config=tune.FailureConfig(max_failures=hooks.ATTEMPTS - 1),
                checkpoint_config=tune.CheckpointConfig(checkpoint_at_end=False),
                verbose=0,
            ),
        )
        try:
            tuner.fit()
        except (EmcommError, OSError):
            raise
        except tune.TuneError as error:
            raise EmcommError(f"Tune stopped: {hooks.last_line(str(error))}") from error
        except Exception as error:  # most likely the scheduler's, or a callback's
            raise EmcommError(f"Tune stopped: {cause(error)}") from error


def run_on_tune(
    tracker: TrialTracker, scheduling: Scheduling | None, address: str | None, report: Report
) -> None:
    settings = tracker.plan.settings
    callbacks = [classes.make("callback", component) for component in settings.callbacks]
    fills_brackets = bool(scheduling and scheduling.fills_brackets)
    if fills_brackets and address and settings.workers:
        raise EmcommError(f"on a cluster, {settings.scheduler.name} cannot keep to `workers`")
    logging.getLogger("ray.tune").setLevel(logging.CRITICAL)  # failures go in the trial table
    with (
        _slots(tracker.plan, address, tracker.most_left) as slots,
        tracker.session(report),  # after Ray has installed its own signal handler
        environment(_TUNE_OPTIONS),
    ):
        if scheduling and tracker.adds_seeds_next:
            _fit(tracker, hooks.Suggestions(tracker, only_more_seeds=True), None, slots, callbacks)
        if not tracker.must_stop and tracker.has_next():
            search = hooks.Suggestions(tracker, only_more_seeds=False)
            scheduler = scheduling.scheduler if scheduling else None
            if not fills_brackets:
                _fit(tracker, search, scheduler, slots, callbacks)
                return
            # A bracket's trials must all be queued at once, so only the CPUs limit how many run.
            queued = max(slots or 1, math.ceil(tracker.reporting.full_budget))
            with environment({"TUNE_MAX_PENDING_TRIALS_PG": str(queued)}):
                _fit(tracker, search, scheduler, None, callbacks)
