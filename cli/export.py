"""`emcomm export`."""

import shlex
from pathlib import Path
from typing import Annotated

from typer import Option

from emcomm.cli.options import Force, SimulationFolder
from emcomm.cli.output import AsJson, console, print_json
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.wording import counted

_OUT = "A .csv or .parquet table with meanings, or a .jsonl corpus for ELCC and XferBench."


def export(
    folder: SimulationFolder,
    out: Annotated[Path, Option(metavar="FILE", help=_OUT)],
    seat: Annotated[int | None, Option(metavar="N", help="Whose language; by default 0's.")] = None,
    every_agent: Annotated[bool, Option("--every-agent", help="All agents' languages.")] = False,
    run: Annotated[int, Option(metavar="R", help="Which of the folder's runs.")] = 0,
    round: Annotated[
        int | None, Option(metavar="R", help="Which snapshot; by default the latest.")
    ] = None,
    force: Force = False,
    as_json: AsJson = False,
) -> None:
    """Write a run's language: an agent's greedy message for each stimulus."""
    from emcomm.analysis.language import exporting

    if every_agent and seat is not None:
        raise EmcommError("pass --seat or --every-agent, not both")
    chosen = None if every_agent else seat or 0
    written = exporting.export(folder, out, seat=chosen, run=run, round=round, force=force)
    if as_json:
        print_json(written)
        return
    whose = "every agent" if every_agent else f"the agent in seat {chosen}"
    console().print(
        f"Saved {counted(written['rows'], 'message')} of {whose}, from run {run} at round "
        f"{written['round']:,}, in {out}",
        soft_wrap=True,
    )
    if out.suffix.lower() != ".jsonl":
        command = ["emcomm", "score", str(out)]
        for name, value in written["score_options"].items():
            command += [f"--{name.replace('_', '-')}", str(value)]
        console().print(f"To measure it: {shlex.join(command)}", soft_wrap=True)
