"""`emcomm crossplay`."""

from typing import Annotated

from typer import Argument, Option

from emcomm.cli.options import AllowImport, ExamGames, ExamSeed, KeptRound
from emcomm.cli.output import AsJson, console, print_json, print_table
from emcomm.experiment.wording import shown

_MOST_SHOWN = 10


def crossplay(
    folders: Annotated[list[str], Argument(metavar="DIR...", help="Simulations of one game.")],
    agents: Annotated[
        int | None, Option(min=1, metavar="N", help="From each run; by default up to 10.")
    ] = None,
    games: ExamGames = 500,
    round: KeptRound = None,
    seed: ExamSeed = 0,
    allow_import: AllowImport = None,
    as_json: AsJson = False,
) -> None:
    """Pair the speakers of each run with the listeners of every run."""
    from emcomm import engine

    found = engine.crossplay(
        folders, agents=agents, games=games, round=round, seed=seed, allow_import=allow_import or ()
    )
    if as_json:
        print_json(found)
        return
    out, names, matrix = console(), found["folders"], found["reward"]
    if len(names) == 1:
        names, matrix = [f"seed {run['seed']}" for run in found["runs"]], found["reward_by_run"]
    if len(names) <= _MOST_SHOWN:
        out.print("Reward of each row's speakers with each column's listeners\n")
        rows = ([f"{n + 1}  {name}", *matrix[n]] for n, name in enumerate(names))
        print_table(["", *(str(n + 1) for n in range(len(names)))], rows)
        out.print()
    for exam in (name.removesuffix("_within") for name in found if name.endswith("_within")):
        within, across, chance = (
            shown(found[f"{exam}_{part}"]) for part in ("within", "across", "by_chance")
        )
        out.print(f"{exam}: {within} within runs, {across} across them, {chance} by chance")
