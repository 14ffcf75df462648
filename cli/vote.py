"""`emcomm vote`."""

from typing import Annotated

from typer import Option

from emcomm.cli.options import AllowImport, ExamGames, ExamSeed, KeptRound, SimulationFolder
from emcomm.cli.output import AsJson, console, print_json, print_table
from emcomm.experiment.wording import counted


def vote(
    folder: SimulationFolder,
    listeners: Annotated[int, Option(min=2, metavar="N", help="The most who vote.")] = 50,
    speakers: Annotated[int, Option(min=1, metavar="N", help="The most who speak, in turn.")] = 10,
    games: ExamGames = 1000,
    round: KeptRound = None,
    seed: ExamSeed = 0,
    allow_import: AllowImport = None,
    as_json: AsJson = False,
) -> None:
    """Compare a run's listeners alone with their vote, which averages their probabilities."""
    from emcomm import engine

    found = engine.vote(
        folder,
        listeners=listeners,
        speakers=speakers,
        games=games,
        round=round,
        seed=seed,
        allow_import=allow_import or (),
    )
    if as_json:
        print_json(found)
        return
    console().print(
        f"{found['listeners']} listeners and {counted(found['speakers'], 'speaker')} "
        f"a run, over {counted(len(found['runs']), 'run')}\n"
    )
    exams = [name for name in found if f"voted_{name}" in found]
    print_table(["", "alone", "voting"], ([e, found[e], found[f"voted_{e}"]] for e in exams))
