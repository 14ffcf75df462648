"""`emcomm ease`."""

from typing import Annotated

from typer import Option

from emcomm.cli.options import (
    Address,
    AllowImport,
    Assignments,
    Config,
    Device,
    KeptRound,
    Out,
    SimulationFolder,
    Workers,
    given,
)
from emcomm.cli.output import AsJson, console, print_json, print_table
from emcomm.experiment.wording import counted

_SPEAKERS_LISTED = 20


def ease(
    folder: SimulationFolder,
    speakers: Annotated[int, Option(min=1, metavar="N", help="The most from each run.")] = 5,
    listeners: Annotated[int, Option(min=1, metavar="N", help="New ones for each speaker.")] = 3,
    rounds: Annotated[
        int | None, Option(metavar="R", help="Of learning; by default 1,000.")
    ] = None,
    round: KeptRound = None,
    config: Config = None,
    assignments: Assignments = None,
    workers: Workers = None,
    address: Address = None,
    device: Device = None,
    out: Out = None,
    allow_import: AllowImport = None,
    as_json: AsJson = False,
) -> None:
    """Measure ease of learning: train new listeners against a run's frozen speakers.

    --set changes the task or the listeners, as in --set game.task=discrimination.
    """
    from emcomm import engine

    found = engine.ease_of_learning(
        folder,
        speakers=speakers,
        listeners=listeners,
        round=round,
        out=out,
        config=config,
        set=assignments or (),
        allow_import=allow_import or (),
        **given(rounds=rounds, workers=workers, address=address, device=device),
    )
    if as_json:
        print_json(found)
        return
    each, names = found["speakers"], list(found["speakers"][0])
    console().print(
        f"{counted(found['listeners'], 'new listener')} for each of "
        f"{counted(len(each), 'speaker')}, after {counted(found['rounds'], 'round')}\n"
    )
    rows = [list(speaker.values()) for speaker in each[:_SPEAKERS_LISTED]]
    rows.append(["all", "", *(found[name] for name in names[2:])])
    print_table([name.replace("_", " ") for name in names], rows)
    console().print(f"\nSaved in {found['out']}", soft_wrap=True)
