"""`emcomm resume`, for whatever a folder holds."""

import importlib
import inspect
from typing import Annotated

from typer import Argument, Option

from emcomm.cli.options import Address, AllowImport, Device, Force, Rounds, Workers, given
from emcomm.cli.output import AsJson
from emcomm.experiment.errors import EmcommError
from emcomm.tasks.registry import TASK_OF_KIND

_COMMAND_OF_KIND = TASK_OF_KIND | {"sweep": "sweep"}


def resume(
    folder: Annotated[str, Argument(metavar="DIR", help="What a command wrote to --out.")],
    rounds: Rounds = None,
    workers: Workers = None,
    address: Address = None,
    device: Device = None,
    allow_import: AllowImport = None,
    track: Annotated[
        bool, Option("--track", help="Go on sending metrics to the run's W&B or MLflow.")
    ] = False,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Finish an interrupted job, or extend a simulation to more rounds."""
    from emcomm.experiment.runs import Run

    run = Run(folder)
    options = given(rounds=rounds, workers=workers, address=address, device=device)
    options |= given(allow_import=allow_import or None, force=force or None, track=track or None)
    if not (command := _COMMAND_OF_KIND.get(run.kind)):
        raise EmcommError(f"{run.folder} holds a run of an unknown kind, {run.kind!r}")
    held = f"{run.folder} holds a run of `emcomm {command}`"
    go_on = getattr(importlib.import_module(f"emcomm.cli.{command}"), "resume", None)
    if go_on is None:
        raise EmcommError(f"{held}, which goes on, if at all, by repeating its command")
    if unusable := sorted(options.keys() - inspect.signature(go_on).parameters.keys()):
        raise EmcommError(f"{held}, which takes no --{unusable[0].replace('_', '-')}")
    go_on(folder, as_json, **options)
