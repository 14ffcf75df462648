"""Writes a run's language as a table, or as a corpus in the format of ELCC and XferBench."""

import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from emcomm.analysis.population.folders import RunFolder
from emcomm.analysis.report import frames
from emcomm.experiment.errors import EmcommError
from emcomm.experiment.folder import Folder, Location
from emcomm.experiment.outputs import output_files
from emcomm.populations import messages
from emcomm.populations.meanings import Meanings
from emcomm.populations.messages import Messages

_SUFFIXES = (".csv", ".parquet", ".jsonl")
_MEANING = "meaning."


def _lacks_symbols(source: RunFolder, rows: Any) -> bool:
    """Whether the words stand for several symbols each. Only runs of one symbol have `encoders`."""
    if "symbols" in rows.column_names:
        return True
    if source.config["format_version"] > 1 or source.folder.has("encoders"):
        return False
    return source.shape.game != "color"


def _said(source: RunFolder, rows: Any) -> Messages:
    """`[rows, positions]`. Format 1 stored a message of several symbols only as its word."""
    if "symbols" in rows.column_names and not rows["symbols"].null_count:
        return messages.from_lists(rows["symbols"])
    words = rows["word"].to_numpy()
    if source.shape.game == "guess-who":
        return messages.spell(words, 2, source.settings["game"]["words"])
    if _lacks_symbols(source, rows):
        raise EmcommError(
            f"{source.folder} has this snapshot in format 1, which stored no symbols; "
            "`emcomm resume` adds them, unless they overflowed"
        )
    return np.asarray(words[:, None])


def _meanings(source: RunFolder) -> pd.DataFrame:
    """What the game stated or, failing that, what the run was given; at the least, the names."""
    if source.folder.has("stimuli"):
        stated = source.table("stimuli")
        stated = stated[[name for name in stated if name.startswith(_MEANING)]]
        taken = {_MEANING + "message", _MEANING + "agent"}
        return stated.rename(columns=lambda c: c if c in taken else c.removeprefix(_MEANING))
    if source.shape.game == "color":
        return pd.DataFrame(source.inputs["lab"], columns=["L", "a", "b"])
    if source.shape.game == "guess-who" and len(source.inputs.get("attribute_names", ())):
        labels = np.nan_to_num(source.inputs["attributes"], nan=-1).astype(np.int64)
        return pd.DataFrame(labels, columns=source.inputs["attribute_names"])
    return pd.DataFrame({"stimulus": source.stimuli})


def _score_options(source: RunFolder, meanings: pd.DataFrame) -> dict[str, Any]:
    """What `score` must be told to measure as the run did."""
    if not source.folder.has("stimuli"):
        return {"meaning_distance": "euclidean"} if source.shape.game == "color" else {}
    stated = source.arrow("stimuli", ["eos", "meaning_distance", "message_distance"]).to_pylist()[0]
    defaults = {"eos": None, "message_distance": "edit"}
    if Meanings(meanings.to_numpy()).are_attributes:
        defaults["meaning_distance"] = "hamming"
    return {name: value for name, value in stated.items() if value != defaults.get(name)}


def export(
    location: Location,
    out: Location,
    *,
    seat: int | None = 0,
    run: int = 0,
    round: int | None = None,
    force: bool = False,
) -> dict[str, Any]:
    """Write the greedy messages of the agent in a seat or, with `seat=None`, of every agent.

    `out` ends in .csv, .parquet or .jsonl, and `round` is by default the latest snapshot. Returns
    what was written, and under `score_options` the arguments with which `score` gives the run's
    own figures.
    """
    path, source = Path(out).expanduser(), RunFolder(location)
    if path.suffix.lower() not in _SUFFIXES:
        raise EmcommError(f"{out}: the name must end in {', '.join(_SUFFIXES)}")
    population, seeds = source.shape.population, source.shape.seeds
    if not (0 <= (seat or 0) < population and 0 <= run < seeds):
        raise EmcommError(
            f"{source.folder} has seats 0 to {population - 1} and runs 0 to {seeds - 1}"
        )
    round = source.last_round_of(run) if round is None else round
    if not 0 <= round <= source.last_round or not (
        rows := source.arrow("lexicon", round=round, run=run)
    ):
        rounds = ", ".join(
            map(str, source.arrow("lexicon", ["round"], run=run)["round"].unique()[-20:])
        )
        raise EmcommError(f"{source.folder} has no snapshot of round {round}; it has {rounds}")
    meanings = _meanings(source)
    if len(rows) != population * len(meanings):
        raise EmcommError(f"{source.folder} is damaged: its lexicon does not fit its stimuli")
    options = _score_options(source, meanings)
    if seat is None:
        table = pd.concat([meanings] * population, ignore_index=True)
        table.insert(0, "agent", rows["agent"].to_numpy())
        options["by"] = "agent"
    else:
        table, rows = meanings, rows.slice(seat * len(meanings), len(meanings))
    said = _said(source, rows)
    with output_files("export", [path], force=force):
        if path.suffix.lower() == ".jsonl":
            lines = (json.dumps(row) + "\n" for row in messages.to_lists(said).to_pylist())
            Folder(path.parent).write(path.name, "".join(lines).encode())
        else:
            texts = messages.to_texts(said).to_pylist()
            frames.save(Folder(path.parent), path.name, table.assign(message=texts))
    written = {"out": str(out), "rows": len(said), "run": run, "round": round, "seat": seat}
    return written | {"score_options": options}
