"""`emcomm sweep`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from emcomm.cli.options import Address, AllowImport, Assignments, Force, Out, Seeds, given
from emcomm.cli.output import AsJson, as_records, console, print_json, print_table
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.registry import TASK_OF_SWEEP

if TYPE_CHECKING:
    import pandas as pd

    from emcomm.analysis.sweeps.ranking import SweepResult

_TRIALS_LISTED = 10


def _print_ranking(ranking: "pd.DataFrame", settings: dict[str, Any]) -> None:
    metric, second = settings["metric"], [name for name in [settings["second_metric"]] if name]
    interval = [f"{metric}_low", f"{metric}_high"]
    names = ["trial", *settings["space"], metric, *interval, *second]
    header = ["trial", *settings["space"], metric, "95% from", "to", *second]
    print_table(header, ranking[names][:_TRIALS_LISTED].itertuples(index=False))


def _show_sweep(result: "SweepResult", as_json: bool) -> None:
    ranking, failures = result.tables["ranking"], result.tables["failures"]
    counts = {status: int(count) for status, count in result.trials.status.value_counts().items()}
    best_file = f"{result.folder}/best.yaml" if len(ranking) else None
    folds, metric = result.tables.get("cross_validation"), result.settings["metric"]
    held_out = {} if folds is None else {"cross_validated": float(folds[metric].mean())}
    if as_json:
        print_json(
            result.files
            | held_out
            | {name: result.settings[name] for name in ("task", "metric", "goal", "seeds")}
            | {"trials": len(result.trials), "trials_run": result.trials_run, "statuses": counts}
            | {"best": next(iter(as_records(ranking[:1])), None), "best_config": best_file}
            | {"ranking": as_records(ranking), "failures": as_records(failures)}
        )
        return
    out = console()
    statuses = ", ".join(f"{count} {status}" for status, count in counts.items()) or "none"
    out.print(f"Trials: {statuses}; {result.trials_run} of them ran now\n")
    if len(ranking):
        _print_ranking(ranking, result.settings)
        for mean in held_out.values():
            out.print(f"\nCross-validated {metric}, each fold at the others' best: {mean:.3f}")
        out.print(f"\nBest settings, for --config: {best_file}", soft_wrap=True)
    if len(failures):
        out.print("\nFailed")
        print_table(list(failures), failures[:_TRIALS_LISTED].itertuples(index=False))
    out.print(f"Report: {result.files['report']}", soft_wrap=True)


def sweep(
    source: Annotated[
        str,
        Argument(
            metavar="FILE_OR_PRESET",
            help="A TOML or YAML file, a sweep's folder to go on with, or a preset: "
            f"{', '.join(TASK_OF_SWEEP)}.",
        ),
    ],
    data: Annotated[Path | None, Option(metavar="DIR", help="The task's data.")] = None,
    assignments: Assignments = None,
    seeds: Seeds = None,
    trials: Annotated[int | None, Option(metavar="N", help="Points to try, in all.")] = None,
    seconds: Annotated[float | None, Option(metavar="S", help="A time budget.")] = None,
    cpus: Annotated[int | None, Option(metavar="N", help="For each trial.")] = None,
    gpus: Annotated[float | None, Option(metavar="SHARE", help="For each trial.")] = None,
    workers: Annotated[
        int | None, Option(metavar="W", help="Trials at a time; 0 runs without Ray.")
    ] = None,
    address: Address = None,
    out: Out = None,
    allow_import: AllowImport = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Search a task's settings, and rank them over several seeds.

    With the same --out, it runs only what is missing: repeat it to resume, or with more trials,
    seeds or values to extend.
    """
    from emcomm import analysis

    options = given(seeds=seeds, trials=trials, seconds=seconds, cpus=cpus, gpus=gpus)
    options |= given(workers=workers, address=address, allow_import=allow_import, force=force)
    result = analysis.sweep(source, out=out, data=data, set=assignments or (), **options)
    _show_sweep(result, as_json)
    if len(failures := result.tables["failures"]):
        count, first = f"{len(failures)} of {len(result.trials)}", failures.iloc[0]
        raise EmcommError(f"{count} trials failed. Trial {first.trial}: {first.error}")
    if set(result.trials.status) == {"stopped"}:
        raise EmcommError("the scheduler stopped every trial; is its max_t below a trial's length?")
    if result.tables["ranking"].empty:
        raise EmcommError("no trial finished in time; allow more --seconds")


def resume(
    folder: str,
    as_json: bool,
    workers: int | None = None,
    address: str | None = None,
    allow_import: list[str] | None = None,
    force: bool = False,
) -> None:
    options = given(workers=workers, address=address, allow_import=allow_import)
    sweep(folder, force=force, as_json=as_json, **options)
