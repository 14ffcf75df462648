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


def show_simulation(result: "Result", as_json: bool) -> None:
    from emcomm.engine.recording.notebook import summary_table

    summary = result.summary
    if as_json:
        print_json(summary)
        return
    out, runs = console(), summary["runs"]
    heading, header, rows = summary_table(summary)
    out.print(f"{heading}\n", soft_wrap=True)
    print_table(header, rows)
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
    track: bool = False,
) -> None:
    from emcomm import engine

    options = given(rounds=rounds, workers=workers, address=address, device=device)
    options |= given(allow_import=allow_import, track=track)
    show_simulation(engine.resume(folder, **options), as_json)
