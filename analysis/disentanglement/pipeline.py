"""The tables and the report of a disentanglement experiment."""

from pathlib import Path
from typing import Any

from emcomm.analysis.report import provenance
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.publishing import Analysis, publish
from emcomm.analysis.statistics.intervals import summarize
from emcomm.experiment.folder import Location
from emcomm.experiment.repeats import require_unedited_files
from emcomm.experiment.report_folder import ReportFolder
from emcomm.experiment.runs import Run
from emcomm.experiment.settings import Assignments, ConfigFile, given_layers

CONDITION = ["penalty", "penalty_weight"]


def tabulate(run: Run) -> Tables:
    """`summary` has each penalty's means on the test examples, with intervals over the seeds."""
    results = run.table("results")
    measures = list(results.columns.drop(["model", "seed", *CONDITION]))
    summary = summarize(results, CONDITION, measures).rename(columns={"n": "seeds"})
    return {"summary": summary} | ({"pca": run.table("pca")} if run.folder.has("pca") else {})


def report_disentanglement(run: Run, force: bool = False) -> Analysis:
    from emcomm.analysis.disentanglement import sections

    tables, settings = tabulate(run), run.settings
    commands = provenance.repeat(run, ["disentangle"], "this experiment")
    subject = Path(settings["data"]).name if settings["data"] else settings["experiment"]
    place = ReportFolder(run.folder.location, "disentangle", force)
    return publish(
        place,
        f"Disentangling {subject}",
        tables,
        [sections.in_short(run, tables), *sections.sections(run, tables, commands)],
    )


def disentangle(
    *,
    out: Location | None = None,
    config: ConfigFile = None,
    set: Assignments = (),
    progress: bool = True,
    force: bool = False,
    **settings: Any,
) -> Analysis:
    """Train models with a penalty on their code, and without, and write a folder with a report.

    Keyword arguments are settings, such as `experiment="xor"` or `data="vectors.npy"`. They win
    over `set`, which wins over the file `config`. Bad input raises `EmcommError`.
    """
    from emcomm.tasks.disentanglement.examples import read_inputs
    from emcomm.tasks.disentanglement.experiment import train
    from emcomm.tasks.disentanglement.settings import resolve

    layers = given_layers(config, set, settings)
    resolved = resolve(*layers)
    require_unedited_files(config, layers, lambda stored: read_inputs(resolve(stored)))
    return report_disentanglement(train(resolved, out, progress), force)
