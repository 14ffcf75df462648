"""`emcomm disentangle`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from emcomm.cli.options import Assignments, Config, Device, Force, Out, Seeds, given
from emcomm.cli.output import AsJson, as_records, console, print_frame, print_json
from emcomm.cli.reading import Encoding
from emcomm.experiment.errors import EmcommError


def _what_was_read(location: str) -> dict[str, Any]:
    """Empty unless the data is a table."""
    from emcomm.experiment.runs import Run

    if not (run := Run(location)).folder.has("columns"):
        return {}
    table = run.table("columns")
    return {
        "rows": len(run.arrow("codes", ["unit_0"])),
        "columns": table.column[table.used].tolist(),
        "label_columns": table.column[~table.used].tolist(),
    }


def _describe(rows: int, columns: list[str], label_columns: list[str]) -> str:
    from emcomm.experiment.matrices.columns import listed

    count = "1 column" if len(columns) == 1 else f"{len(columns):,} columns"
    text = f"Used {count} of {rows:,} rows: {listed(columns)}\n"
    if label_columns:
        text += f"Kept as labels in `codes`, and not trained on: {listed(label_columns)}\n"
    return text


def disentangle(
    what: Annotated[
        str | None,
        Argument(
            metavar="[linear|xor|DATA]",
            help="linear (the default), xor, CIFAR-10, an .npz of images, or a matrix.",
        ),
    ] = None,
    data: Annotated[Path | None, Option(metavar="PATH", help="The same as DATA.")] = None,
    columns: Annotated[
        list[str] | None,
        Option("--columns", metavar="A,B", help="Of a matrix: names, numbers, A:B or dim_*."),
    ] = None,
    header: Annotated[
        bool | None, Option("--header/--no-header", help="If the first row leaves doubt.")
    ] = None,
    encoding: Encoding = None,
    penalty: Annotated[str | None, Option(metavar="lsigma|l1|decov", help="On the code.")] = None,
    weight: Annotated[float | None, Option(metavar="LAMBDA", help="Of the penalty.")] = None,
    units: Annotated[int | None, Option(metavar="N", help="In the code.")] = None,
    steps: Annotated[int | None, Option(metavar="N", help="Of the optimiser, in all.")] = None,
    seeds: Seeds = None,
    config: Config = None,
    assignments: Assignments = None,
    device: Device = None,
    out: Out = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Learn a code with uncorrelated units, beside one without the penalty.

    Flags win over --set, which wins over --config. With the same --out, it resumes.
    """
    from emcomm import analysis
    from emcomm.tasks.disentanglement.settings import DEFAULTS

    if what in DEFAULTS:
        options = given(experiment=what, data=data)
    elif what and data:
        raise EmcommError(f"give the data once, not as both {what!r} and --data")
    else:
        options = given(data=what or data)
    options |= given(penalty=penalty, penalty_weight=weight, units=units, steps=steps)
    options |= given(encoding=encoding, seeds=seeds, device=device)
    options |= given(columns=",".join(columns) if columns else None, header=header, force=force)
    result = analysis.disentangle(out=out, config=config, set=assignments or (), **options)
    summary, pca = result.tables["summary"], result.tables.get("pca")
    read = _what_was_read(result.folder.location)
    if as_json:
        baseline = {} if pca is None else {"pca": as_records(pca)[-1]}
        *others, chosen = as_records(summary)
        print_json(result.files | chosen | {"compared": others} | baseline | read)
        return
    if read:
        console().print(_describe(**read), soft_wrap=True)
    print_frame(summary.drop(columns=["seeds", "variance"]).rename(columns={"penalty_weight": "λ"}))
    if pca is not None:
        line = "\nPCA with {components} components: mse {mse:.3g}, ud90 {ud90}"
        console().print(line.format(**as_records(pca)[-1]))
    console().print(f"\nReport: {result.files['report']}", soft_wrap=True)


def resume(folder: str, as_json: bool, device: str | None = None, force: bool = False) -> None:
    from emcomm.experiment.folder import Folder
    from emcomm.experiment.runs import CONFIG

    config = Path(Folder(folder).path(CONFIG))
    disentangle(config=config, device=device, out=folder, force=force, as_json=as_json)
