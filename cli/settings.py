"""`emcomm settings`."""

import importlib
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from emcomm.cli.options import Assignments, Config, Game, Preset, given
from emcomm.cli.output import AsJson, console, print_json, print_table
from emcomm.experiment.errors import EmcommError, suggestion
from emcomm.tasks.registry import DEFAULT_TASK, SETTINGS_MODULES, TASKS

if TYPE_CHECKING:
    from emcomm.experiment.settings import Settings


def resolved(command: str, *layers: dict[str, Any]) -> "Settings":
    if command not in TASKS:
        raise EmcommError(f"unknown command {command!r}; {suggestion(command, TASKS)}")
    found = importlib.import_module(SETTINGS_MODULES[command]).resolve(*layers)
    chosen: Settings = found[0] if command == "simulate" else found
    return chosen


def settings(
    command: Annotated[
        str, Argument(metavar="[COMMAND]", help=f"{', '.join(TASKS)}.")
    ] = DEFAULT_TASK,
    game: Game = None,
    preset: Preset = None,
    config: Config = None,
    assignments: Assignments = None,
    as_json: AsJson = False,
) -> None:
    """List a command's settings, with the values that it would use."""
    from emcomm.experiment.settings import describe, given_layers

    layers = given_layers(config, assignments or (), given(game=game, preset=preset))
    chosen = resolved(command, *layers)
    if as_json:
        print_json(chosen.model_dump(mode="json"))
        return
    print_table(["setting", "value", "meaning"], describe(chosen))
    if command == "simulate":
        from emcomm.engine.settings import resolve

        console().print(f"\nPresets: {', '.join(resolve(*layers)[1].presets)}")
