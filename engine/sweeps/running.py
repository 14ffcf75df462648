"""Starts, resumes and extends sweeps."""

import json
import os
import sys
from collections.abc import Collection, Mapping
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emcomm.engine.cluster import pool
from emcomm.engine.settings import Simulation
from emcomm.engine.sweeps import resources
from emcomm.engine.sweeps.ledger import CLAIMED, WITH_RESULTS, Sweep
from emcomm.engine.sweeps.plan import Plan
from emcomm.engine.sweeps.search import RandomSearch
from emcomm.engine.sweeps.settings import (
    SweepSettings,
    as_layer,
)
from emcomm.engine.sweeps.sources import is_folder, read_settings
from emcomm.engine.sweeps.tracker import TrialTracker
from emcomm.engine.sweeps.trial import updates
from emcomm.experiment.classes import refuse_code_inside
from emcomm.experiment.errors import Interrupted
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.progress import Report, progress_bar
from emcomm.experiment.runs import CONFIG, fresh_location
from emcomm.experiment.settings import Assignments, read_assignments

if TYPE_CHECKING:
    from emcomm.engine.sweeps.tune.scheduling import Scheduling

Source = Location | Mapping[str, Any]


def _search(plan: Plan) -> RandomSearch:
    if plan.settings.search.name == "random":
        return RandomSearch(plan)
    from emcomm.engine.sweeps.tune.search import TuneSearch

    return TuneSearch(plan)


def _scheduling(plan: Plan) -> "Scheduling | None":
    if not plan.settings.is_scheduled:
        return None
    from emcomm.engine.sweeps.tune.scheduling import Scheduling

    return Scheduling(plan)


def _run_here(tracker: TrialTracker, scheduling: "Scheduling | None", report: Report) -> None:
    """One trial after another, with the calls that Tune would make of a searcher and scheduler."""
    resources.slots(tracker.plan, [resources.this_machine()], "this machine does not have")
    with tracker.session(report):
        tracker.start_clock()
        while started := tracker.start_next():
            trial, spec, inputs = started
            judge = None if trial.seeds_done else scheduling
            if judge:
                judge.start(trial.number, {n: trial.point.cells[n] for n in tracker.plan.axes})
            with closing(updates(spec, inputs.arrays)) as stream:
                for update in stream:
                    tracker.receive(trial, update)
                    result = update.result | {"time_total_s": trial.seconds}
                    if result["done"] or tracker.must_stop:
                        break
                    if judge and not judge.goes_on(result):
                        tracker.close(trial, "stopped")
                        break
                    tracker.search.observe(trial.number, result)
            if judge:
                judge.complete(result)


def _run_trials(tracker: TrialTracker, scheduling: "Scheduling | None", shown: bool) -> None:
    plan, done = tracker.plan, tracker.done
    if scheduling:
        scheduling.replay(tracker.sweep)
    with (
        progress_bar("trial", max(plan.expected_trials, done + 1), done, shown) as report,
        redirect_stdout(sys.stderr),  # what Ray and a user's task print is no part of the result
    ):
        if plan.settings.workers == 0:
            _run_here(tracker, scheduling, report)
        else:
            from emcomm.engine.sweeps.tune.tuner import run_on_tune

            address = pool.cluster_address(Simulation(address=plan.settings.address))
            run_on_tune(tracker, scheduling, address, report)


def _how_to_go_on(sweep: Sweep, settings: SweepSettings) -> str:
    saved, folder = len(sweep.rows(*WITH_RESULTS, "failed")), sweep.folder.as_argument
    if settings.named_code:
        return f"{saved} trials are saved. To go on, repeat the command with --out {folder}"
    return f"{saved} trials are saved. To go on: emcomm resume {folder}"


def run_sweep(
    source: Source,
    *,
    out: Location | None = None,
    data: Location | None = None,
    set: Assignments = (),
    progress: bool = True,
    allow_import: Collection[str] = (),
    **settings: Any,
) -> Sweep:
    """Run the trials that `out` still lacks. `emcomm.analysis.sweep` also writes the report.

    `source` is a preset's name, a sweep file, a sweep's folder, or a mapping such as a file holds.
    Keyword arguments are the sweep's own settings, such as `seeds=10`. They win over `set`, which
    also takes the task's. `search`, `scheduler` and `callbacks` take Tune's objects as well as
    names. `data` is the task's setting `data`. Bad input raises `EmcommError`; a failed trial
    does not, and has the status `failed`. `allow_import` trusts modules inside the folder.
    """
    given_data = {"settings": {"data": os.fspath(data)}} if data else {}
    asked = [as_layer(read_assignments(set)), given_data, settings]
    resolved = read_settings(source, asked, allow_import)
    label = "sweep"
    if not isinstance(source, Mapping):
        out = out or (source if is_folder(os.fspath(source)) else None)
        label = f"sweep-{Path(source).stem}"
    plan = Plan(resolved, Sweep(out) if out and Folder(out).has(CONFIG) else None)
    search, scheduling = _search(plan), _scheduling(plan)
    folder = Folder(out or fresh_location(label))
    with folder.locked():
        sweep = Sweep.open_or_create(folder, plan.resolved)
        refuse_code_inside(folder, [json.loads(row["given"]) for row in sweep.rows()], allow_import)
        try:
            tracker = TrialTracker(plan, sweep, search)
            has_work = tracker.has_next()
            sweep.amend(plan.resolved.model_dump(mode="json"))
            if has_work:
                _run_trials(tracker, scheduling, progress)
        except KeyboardInterrupt:
            raise Interrupted(_how_to_go_on(sweep, resolved)) from None
        except Exception:
            if not sweep.rows():
                sweep.discard(CLAIMED if out else [""])  # a new folder goes whole
            raise
        if best := sweep.best:
            task = plan.points.of(json.loads(best["given"])).task
            sweep.save_best(
                {k: v for k, v in task.own_settings().items() if k not in task.tuned_on}
            )
    return sweep
