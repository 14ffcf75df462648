"""`emcomm settings`."""

import importlib
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument

from emcomm.cli.options import Assignments, Config, Game, Preset, given
from emcomm.cli.output import AsJson, console, print_json, print_table
from emcomm.experiment.errors import EmcommError, suggestion

if TYPE_CHECKING:
    from emcomm.experiment.settings import Settings

COMMANDS = {
    "simulate": "emcomm.engine.settings",
    "disentangle": "emcomm.tasks.disentanglement.settings",
    "embed": "emcomm.tasks.embeddings.settings",
    "summarize": "emcomm.tasks.summarization.settings",
    "wsd": "emcomm.tasks.wsd.settings",
    "wsi": "emcomm.tasks.wsi.settings",
}
"""Each module's `resolve` lays settings over their defaults."""


def resolved(command: str, *layers: dict[str, Any]) -> "Settings":
    if command not in COMMANDS:
        raise EmcommError(f"unknown command {command!r}; {suggestion(command, COMMANDS)}")
    found = importlib.import_module(COMMANDS[command]).resolve(*layers)
    chosen: Settings = found[0] if command == "simulate" else found
    return chosen


def settings(
    command: Annotated[
        str, Argument(metavar="[COMMAND]", help=f"{', '.join(COMMANDS)}.")
    ] = "simulate",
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
