"""One of Tune's schedulers, which learns of earlier commands' trials from their curves."""

import math
import warnings
from typing import Any

from ray.tune import schedulers
from ray.tune.experiment import Trial

from emcomm.engine.sweeps import curves
from emcomm.engine.sweeps.ledger import WITH_RESULTS, Sweep
from emcomm.engine.sweeps.plan import Plan
from emcomm.engine.sweeps.tune import classes
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.settings import Tree

_COPY_WEIGHTS = (schedulers.PopulationBasedTraining, schedulers.PopulationBasedTrainingReplay)


def _defaults(plan: Plan) -> Tree:
    """Time is in rungs, unless the scheduler's own arguments give it in steps."""
    settings = plan.settings
    defaults: Tree = {
        "reduction_factor": settings.reduction,
        "min_time_slice": math.inf,  # or the median rule pauses trials, which is costly here
    }
    if settings.scheduler.name == "asha":
        defaults["stop_last_trials"] = "max_t" in settings.scheduler.arguments
    if "time_attr" in settings.scheduler.arguments:
        return defaults
    if settings.counts_in_rungs:
        return defaults | {
            "time_attr": "budget",
            "grace_period": 1,
            "max_t": plan.reporting.full_budget,
        }
    longest = max(length or 0 for length in plan.lengths)
    return defaults | {"time_attr": "training_iteration"} | ({"max_t": longest} if longest else {})


class Scheduling:
    """Holds the scheduler, and stands in for Tune's controller where Tune does not run.

    That is for the trials of earlier commands, and for those that run in this process.
    """

    def __init__(self, plan: Plan) -> None:
        self._plan, self._component = plan, plan.settings.scheduler
        name, found = self._component.name, classes.find("scheduler", self._component)
        if issubclass(found, _COPY_WEIGHTS):
            raise EmcommError(f"{name} copies weights between trials, and trials keep none")
        self.fills_brackets = issubclass(found, schedulers.HyperBandScheduler)
        """It pauses each trial until the others of its bracket have come as far."""
        if self.fills_brackets and plan.settings.workers == 0:
            raise EmcommError(f"{name} pauses trials, so it needs Ray; leave out workers=0")
        if plan.settings.counts_in_rungs and None in plan.lengths:
            raise EmcommError(f"{name} needs a trial's length, which {plan.settings.task} lacks")
        self.scheduler = classes.make("scheduler", self._component, _defaults(plan))
        if self.scheduler.metric is None:
            self.scheduler.set_search_properties(plan.metric, plan.goal)
        self._trials: list[Any] = []
        warnings.filterwarnings("ignore", "All-NaN slice", module="numpy|ray.tune")

    def get_trials(self) -> list[Any]:
        return self._trials

    def get_live_trials(self) -> list[Any]:
        return self._trials[-1:]

    def start(self, number: int, config: Tree) -> None:
        """The calls that follow are about this trial."""
        trial = Trial("sweep", config=config, trial_id=f"trial-{number}", stub=True)
        self._trials.append(trial)
        with classes.blaming("scheduler", self._component):
            self.scheduler.on_trial_add(self, trial)
        trial.set_status(Trial.RUNNING)

    def goes_on(self, result: Tree) -> bool:
        """No other trial waits here, so one that is paused goes on at once."""
        with classes.blaming("scheduler", self._component):
            decision = self.scheduler.on_trial_result(self, self._trials[-1], result)
        return bool(decision != self.scheduler.STOP)

    def complete(self, result: Tree) -> None:
        with classes.blaming("scheduler", self._component):
            self.scheduler.on_trial_complete(self, self._trials[-1], result)
        self._trials[-1].set_status(Trial.TERMINATED)

    def replay(self, sweep: Sweep) -> None:
        if self.fills_brackets:  # theirs are closed, and new trials open new ones
            return
        for row in sweep.rows(*WITH_RESULTS):
            results = curves.results(sweep.curve(row["trial"]), self._plan.reporting)
            self.start(row["trial"], {name: row.get(name) for name in self._plan.axes})
            for count, result in enumerate(results, 1):
                result["time_total_s"] = row["seconds"] * count / len(results)
                if count < len(results) or row["status"] == "stopped":
                    self.goes_on(result)
            self.complete(results[-1])
