"""`emcomm resume`, for whatever a folder holds."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from emcomm.cli import disentangle, simulate, sweep
from emcomm.cli.options import Address, Device, Rounds, Workers, given
from emcomm.cli.output import AsJson
from emcomm.experiment.errors import EmcommError

_OPTIONS = {
    "simulation": {"rounds", "workers", "address", "device"},
    "sweep": {"workers", "address"},
    "disentanglement": {"device"},
}


def resume(
    folder: Annotated[str, Argument(metavar="DIR", help="What a command wrote to --out.")],
    rounds: Rounds = None,
    workers: Workers = None,
    address: Address = None,
    device: Device = None,
    as_json: AsJson = False,
) -> None:
    """Finish an interrupted job, or extend a simulation to more rounds."""
    from emcomm.experiment.runs import CONFIG, KINDS, Run

    run = Run(folder)
    options = given(rounds=rounds, workers=workers, address=address, device=device)
    held = f"{run.folder} holds {KINDS.get(run.kind, repr(run.kind))}"
    if run.kind not in _OPTIONS:
        raise EmcommError(f"{held}, which goes on, if at all, by repeating its command")
    if unusable := sorted(options.keys() - _OPTIONS[run.kind]):
        raise EmcommError(f"{held}, which takes no --{unusable[0]}")
    if run.kind == "simulation":
        from emcomm import engine

        simulate.show_simulation(engine.resume(folder, **options), as_json)
    elif run.kind == "sweep":
        sweep.sweep(folder, workers=workers, address=address, as_json=as_json)
    else:
        config = Path(run.folder.path(CONFIG))
        disentangle.disentangle(config=config, device=device, out=folder, as_json=as_json)
