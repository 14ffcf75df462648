"""`emcomm simulate`."""

from typing import TYPE_CHECKING, Annotated

from typer import Option

from emcomm.cli.options import (
    Address,
    Assignments,
    Config,
    Device,
    Game,
    Out,
    Preset,
    Rounds,
    Seed,
    Seeds,
    Workers,
    given,
)
from emcomm.cli.output import AsJson, console, print_json, print_table

if TYPE_CHECKING:
    from emcomm.engine import Result

_RUNS_LISTED = 5


def show_simulation(result: "Result", as_json: bool) -> None:
    summary = result.summary
    if as_json:
        print_json(summary)
        return
    out, runs = console(), summary["runs"]
    out.print(
        "{game} game, population {population}, {rounds:,} rounds: {games:,} games in "
        "{seconds:.1f} s ({games_per_second:,.0f} a second)\n".format(**summary),
        soft_wrap=True,
    )
    # A row for each figure, since a game may have more of them than fit across a terminal.
    listed = {f"seed {run['seed']}": run for run in runs[:_RUNS_LISTED]}
    listed |= {f"mean of {len(runs)}": summary} if len(runs) > 1 else {}
    figures = [name for name in runs[0] if name not in ("run", "seed")]
    print_table(
        ["", *listed], ([name, *(run[name] for run in listed.values())] for name in figures)
    )
    if summary["game"] == "color":
        from emcomm.tasks.color.terminal import draw_map

        out.print("\nThe commonest word for each chip" + (" in run 0" if len(runs) > 1 else ""))
        out.print(draw_map(result.mode_maps[0], result.inputs["srgb"], out.width), crop=False)
    out.print(f"\nSaved in {summary['out']}", soft_wrap=True)


def simulate(
    game: Game = None,
    population: Annotated[int | None, Option(metavar="N", help="Agents in a run.")] = None,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    rounds: Rounds = None,
    seed: Seed = None,
    seeds: Seeds = None,
    workers: Workers = None,
    address: Address = None,
    trainer: Annotated[str | None, Option(metavar="engine|rllib|ppo", help="What trains.")] = None,
    device: Device = None,
    out: Out = None,
    as_json: AsJson = False,
) -> None:
    """Train a population and write a run folder.

    Flags win over --set, which wins over --config, which wins over the preset.
    """
    from emcomm import engine

    flags = given(game=game, population=population, preset=preset, rounds=rounds, trainer=trainer)
    flags |= given(seed=seed, seeds=seeds, workers=workers, address=address, device=device)
    show_simulation(
        engine.simulate(out=out, config=config, set=assignments or (), **flags), as_json
    )


def resume(
    folder: str,
    as_json: bool,
    rounds: int | None = None,
    workers: int | None = None,
    address: str | None = None,
    device: str | None = None,
    allow_import: list[str] | None = None,
) -> None:
    from emcomm import engine

    options = given(rounds=rounds, workers=workers, address=address, device=device)
    options |= given(allow_import=allow_import)
    show_simulation(engine.resume(folder, **options), as_json)
