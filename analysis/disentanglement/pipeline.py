"""Trains a disentanglement experiment, and reports on it."""

import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Any

from emcomm.analysis.pipeline import Analysis, publish
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.statistics.intervals import summarize
from emcomm.experiment.arrays import Arrays
from emcomm.experiment.errors import Interrupted
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.interruption import deferred_interrupt
from emcomm.experiment.progress import progress_bar
from emcomm.experiment.runs import Run, fresh_location
from emcomm.experiment.settings import Assignments, ConfigFile, given_layers

if TYPE_CHECKING:
    from emcomm.tasks.disentanglement.runs import Models
    from emcomm.tasks.disentanglement.settings import Disentanglement

CONDITION = ["penalty", "penalty_weight"]


def train(
    settings: "Disentanglement",
    out: Location | None,
    progress: bool = True,
    inputs: Arrays | None = None,
    kind: str = "disentanglement",
) -> "Models":
    """Start the experiment in a folder, or go on with the same one there.

    `inputs`, from `examples.prepare`, stand in for the file `settings.data`.
    """
    import torch

    from emcomm.experiment.devices import choose_device, compute_mode
    from emcomm.experiment.machine import require_memory
    from emcomm.tasks.disentanglement import examples, training
    from emcomm.tasks.disentanglement.runs import Models

    is_too_small_for_gpu = settings.device == "auto" and not settings.data
    device = torch.device(choose_device("cpu" if is_too_small_for_gpu else settings.device))
    inputs = inputs or examples.read_inputs(settings)
    advice = "lower seeds or units, or use fewer examples"
    require_memory(training.needed_bytes(settings, inputs), advice)
    folder = Folder(out or fresh_location(f"disentangle-{settings.experiment}"))
    with (
        folder.locked(),
        progress_bar("step", settings.steps, shown=progress) as report,
        deferred_interrupt() as interrupt,
        compute_mode(settings.threads),
    ):
        models = Models.open_or_create(folder, settings, inputs, kind)
        if not models.train(inputs, device, report, interrupt):
            way_on = ": emcomm resume" if kind == "disentanglement" else ", repeat with --out"
            raise Interrupted(f"saved. To go on{way_on} {shlex.quote(str(folder))}")
    return models


def tabulate(run: Run) -> Tables:
    """`summary` has each penalty's means on the test examples, with intervals over the seeds."""
    results = run.table("results")
    measures = list(results.columns.drop(["model", "seed", *CONDITION]))
    summary = summarize(results, CONDITION, measures).rename(columns={"n": "seeds"})
    return {"summary": summary} | ({"pca": run.table("pca")} if run.folder.has("pca") else {})


def report_disentanglement(run: Run) -> Analysis:
    from emcomm.analysis.disentanglement import sections as disentanglement_sections

    tables, settings = tabulate(run), run.settings
    subject = Path(settings["data"]).name if settings["data"] else settings["experiment"]
    sections = disentanglement_sections.sections(run, tables)
    return publish(run.folder, f"Disentangling {subject}", tables, sections)


def disentangle(
    *,
    out: Location | None = None,
    config: ConfigFile = None,
    set: Assignments = (),
    progress: bool = True,
    **settings: Any,
) -> Analysis:
    """Train models with a penalty on their code, and without, and write a folder with a report.

    Keyword arguments are settings, such as `experiment="xor"` or `data="vectors.npy"`. They win
    over `set`, which wins over the file `config`. Bad input raises `EmcommError`.
    """
    from emcomm.tasks.disentanglement.settings import resolve

    resolved = resolve(*given_layers(config, set, settings))
    return report_disentanglement(train(resolved, out, progress))
