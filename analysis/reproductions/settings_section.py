"""The part of a study's report from which it can be repeated."""

from collections.abc import Mapping
from typing import Any

import pandas as pd

from emcomm.analysis.report import Block, Command, Section, Table, provenance
from emcomm.experiment.folder import Folder
from emcomm.experiment.runs import CONFIG, Run
from emcomm.experiment.wording import shown_setting, spans


def _row(name: str, run: Run, given: Mapping[str, Any]) -> dict[str, str | None]:
    first, count = run.settings.get("seed"), run.settings.get("seeds", 1)
    own = [f"{key}={shown_setting(value)}" for key, value in given.items() if key != "seeds"]
    return {
        "folder": name,
        "seeds": None if first is None else spans(range(first, first + count)),
        "trained by emcomm": provenance.trained_by(run),
        "settings": " ".join(own) or None,
    }


def settings_section(
    study: str, options: Mapping[str, Any], folder: Folder, given: Mapping[str, Mapping[str, Any]]
) -> Section:
    """`given` has the settings of each condition, if the study trains populations."""
    names = given or [name for name in folder.names("runs") if folder.has(f"runs/{name}/{CONFIG}")]
    rows = [_row(n, Run(folder.location_of(f"runs/{n}")), given.get(n, {})) for n in names]
    used = {"emcomm version": provenance.this_version()}
    used |= {f"--{name}": value for name, value in options.items()}
    command = ["emcomm", "reproduce", study, *provenance.options(**options, out=f"{folder}-again")]
    caption = f"What was trained, under runs. Each folder's {CONFIG} has every one of its settings."
    blocks: list[Block] = [
        Command("To repeat this study in a new folder:", command),
        provenance.settings_table("The study's options.", used, "option"),
        Table(caption, pd.DataFrame(rows), most_rows=len(rows)),
    ]
    return Section("Settings", blocks)
