"""Blocks that say how a result was made, and how to make it again."""

import json
from collections.abc import Mapping, Sequence
from importlib import metadata
from typing import Any

import pandas as pd

from emcomm.analysis.report.blocks import Command, Section, Table
from emcomm.experiment.identity import INCIDENTAL
from emcomm.experiment.runs import CONFIG, Run
from emcomm.experiment.settings import Tree, dotted
from emcomm.experiment.wording import listed, shown_setting, spans


def this_version() -> str:
    return metadata.version("emcomm")


def trained_by(run: Run) -> str:
    """The versions of emcomm that started a run and went on with it."""
    stretches = run.config.get("stretches") or []
    noted = [run.config["versions"], *(stretch["versions"] for stretch in stretches)]
    versions = [str(each["emcomm"]) for each in noted if "emcomm" in each]
    return listed(list(dict.fromkeys(versions))) or "unknown"


def settings_table(caption: str, settings: Mapping[str, Any], heading: str = "setting") -> Table:
    rows = pd.DataFrame({heading: list(settings), "value": map(shown_setting, settings.values())})
    return Table(caption, rows, most_rows=len(rows) or 1)


def deciding(settings: Tree) -> Tree:
    """Stored settings under their dotted names, but for those that only say where a job ran."""
    return {name: value for name, value in dotted(settings).items() if name not in INCIDENTAL}


def run_settings(run: Run, commands: Sequence[Command]) -> Section:
    """The last section of a report on one folder."""
    settings = deciding(run.settings)
    if "seeds" in settings:
        settings["seed"] = spans(range(settings["seed"], settings["seed"] + settings["seeds"]))
    versions = {"trained by emcomm": trained_by(run), "report by emcomm": this_version()}
    return Section("Settings", [*commands, settings_table("Every setting.", versions | settings)])


def assignments(settings: Mapping[str, Any]) -> list[str]:
    """The arguments that give a command exactly these settings."""
    arguments = []
    for name, value in settings.items():
        text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
        arguments += ["--set", f"{name}={'none' if value is None else text}"]
    return arguments


def options(**given: object) -> list[object]:
    """`--name value` for each option that is given. A flag has no value, and a list repeats."""
    arguments: list[object] = []
    for name, value in given.items():
        if value is True:
            arguments.append(f"--{name}")
        elif value is not None and value is not False:
            for each in value if isinstance(value, list) else [value]:
                arguments += [f"--{name}", each]
    return arguments


def repeat(run: Run, command: Sequence[object], what: str, **changed: Any) -> list[Command]:
    """Two ways to repeat a run: from its folder, and from nothing but the page."""
    config = ["--config", f"{run.folder}/{CONFIG}", *assignments(changed)]
    spelt_out = assignments(deciding(run.settings) | changed)
    caption = "The same without its folder. Files that the settings name must be in place."
    return [
        Command(f"To repeat {what} in a new folder:", ["emcomm", *command, *config]),
        Command(caption, ["emcomm", *command, *spelt_out], is_folded=True),
    ]
