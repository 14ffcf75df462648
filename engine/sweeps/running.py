"""Starts, resumes and extends sweeps."""

import json
import os
import shlex
import sys
from collections.abc import Mapping
from contextlib import closing, redirect_stdout
from pathlib import Path
from typing import Any

from emcomm.engine.cluster import pool
from emcomm.engine.settings import Simulation
from emcomm.engine.sweeps import resources
from emcomm.engine.sweeps.coordinator import Coordinator
from emcomm.engine.sweeps.ledger import CLAIMED, Sweep
from emcomm.engine.sweeps.plan import Plan
from emcomm.engine.sweeps.settings import as_layer, read_source, resolve
from emcomm.engine.sweeps.trial import updates
from emcomm.experiment.errors import Interrupted
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.progress import Report, progress_bar
from emcomm.experiment.runs import CONFIG, fresh_location
from emcomm.experiment.settings import Assignments, read_assignments
from emcomm.tasks.registry import TASK_OF_SWEEP

Source = Location | Mapping[str, Any]


def _run_here(coordinator: Coordinator, report: Report) -> None:
    resources.slots(coordinator.plan, [resources.this_machine()], "this machine does not have")
    with coordinator.session(report):
        coordinator.start_clock()
        while work := coordinator.next_order():
            order, inputs = work
            with closing(updates(order, inputs.arrays)) as stream:
                for update in stream:
                    if not coordinator.receive(order.trial, update) or coordinator.must_stop:
                        break


def _run_trials(coordinator: Coordinator, shown: bool) -> None:
    plan, done = coordinator.plan, coordinator.done
    with (
        progress_bar("trial", max(plan.expected_trials, done + 1), done, shown) as report,
        redirect_stdout(sys.stderr),  # what Ray and a user's task print is no part of the result
    ):
        if plan.settings.workers == 0:
            _run_here(coordinator, report)
        else:
            from emcomm.engine.sweeps.ray_tune import run_on_tune

            address = pool.cluster_address(Simulation(address=plan.settings.address))
            run_on_tune(coordinator, address, report)


def _origin(source: Source, out: Location | None) -> tuple[Mapping[str, Any], Location | None, str]:
    """The sweep's settings, its folder if that is known, and a name for a new one."""
    if isinstance(source, Mapping):
        return source, out, "sweep"
    name = os.fspath(source)
    is_preset_or_file = name in TASK_OF_SWEEP or Path(name).expanduser().is_file()
    if not is_preset_or_file and Folder(name).has(CONFIG):
        # A folder cannot choose the cluster.
        return Sweep(name).settings | {"address": None}, out or name, "sweep"
    return read_source(name), out, f"sweep-{Path(name).stem}"


def run_sweep(
    source: Source,
    *,
    out: Location | None = None,
    data: Location | None = None,
    set: Assignments = (),
    progress: bool = True,
    **settings: Any,
) -> Sweep:
    """Run the trials that `out` still lacks. `emcomm.analysis.sweep` also writes the report.

    `source` is a preset's name, a sweep file, a sweep's folder, or a mapping such as a file holds.
    Keyword arguments are the sweep's own settings, such as `seeds=10`. They win over `set`, which
    also takes the task's. `data` is the task's setting `data`. Bad input raises `EmcommError`; a
    failed trial does not, and has the status `failed`.
    """
    first, out, label = _origin(source, out)
    given_data = {"settings": {"data": os.fspath(data)}} if data else {}
    plan = Plan(resolve(first, as_layer(read_assignments(set)), given_data, settings))
    folder = Folder(out or fresh_location(label))
    with folder.locked():
        sweep = Sweep.open_or_create(folder, plan.resolved)
        coordinator = Coordinator(plan, sweep)
        sweep.amend(plan.resolved.model_dump(mode="json"))
        try:
            if coordinator.has_work:
                _run_trials(coordinator, progress)
        except KeyboardInterrupt:
            saved = f"{coordinator.done} trials are saved"
            raise Interrupted(
                f"{saved}. To go on: emcomm resume {shlex.quote(str(folder))}"
            ) from None
        except Exception:
            if not sweep.rows():
                sweep.discard(CLAIMED if out else [""])  # a new folder goes whole
            raise
        if best := sweep.best:
            task = plan.task_type(json.loads(best["given"]))
            sweep.save_best(
                {k: v for k, v in task.own_settings().items() if k not in task.tuned_on}
            )
    return sweep
