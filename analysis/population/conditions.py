"""What sets conditions apart: their settings, and the differences in their results."""

import json
from collections.abc import Sequence
from itertools import combinations

import numpy as np
import pandas as pd

from emcomm.analysis.population.history import History
from emcomm.analysis.report.provenance import deciding
from emcomm.analysis.statistics.differences import differences
from emcomm.experiment.errors import EmcommError, suggestion

_MOST_COMPARED_IN_PAIRS = 5


def by_condition(histories: Sequence[History]) -> dict[str, list[History]]:
    grouped: dict[str, list[History]] = {}
    for history in histories:
        grouped.setdefault(history.source.condition, []).append(history)
    return grouped


def conditions_table(histories: Sequence[History]) -> pd.DataFrame:
    """Each condition's settings. Those that are not plain numbers in all are given as text."""
    sources = (first.source for first, *_ in by_condition(histories).values())
    table = pd.DataFrame(
        {"condition": source.condition} | deciding(source.settings) | source.design
        for source in sources
    ).drop(columns=["seed", "seeds"])
    for name in table.columns[table.dtypes == np.dtype(object)]:
        table[name] = table[name].map(json.dumps, na_action="ignore").astype("string")
    return table


def varied(histories: Sequence[History]) -> list[str]:
    """The settings in which the conditions differ: only the game if that does, or `inputs`."""
    firsts = [first.source for first, *_ in by_condition(histories).values()]
    settings = [deciding(source.settings) | source.design for source in firsts]
    names = dict.fromkeys(name for each in settings for name in each)
    differing = [n for n in names if any(each.get(n) != settings[0].get(n) for each in settings)]
    if "game.name" in differing:
        return ["game.name"]
    of_design = {name for source in firsts for name in source.design} - {"inputs"}
    found = [name for name in differing if name in of_design]
    if "inputs" in differing:  # the design leaves out the names of files
        found += [n for n in differing if n.startswith(("game.", "society.")) and n not in found]
    return found or [name for name in differing if name == "inputs"]


def baseline_condition(histories: Sequence[History], name: str) -> str:
    """The condition of this name, or that of the folder with this name or path."""
    known: dict[str, str] = {}
    for source in (history.source for history in histories):
        for each in (source, *source.repeats):
            known |= dict.fromkeys(
                (source.condition, each.name, str(each.folder)), source.condition
            )
    if (found := known.get(name.rstrip("/"))) is None:
        names = [history.source.name for history in histories[:20]]
        raise EmcommError(f"unknown baseline {name!r}; {suggestion(name, names)}")
    return found


def compare(runs: pd.DataFrame, measures: Sequence[str], baseline: str | None) -> pd.DataFrame:
    """Each condition less the baseline. Without one, all pairs; or of many, each less the first."""
    names = runs.condition.unique().tolist()
    if baseline is None and len(names) <= _MOST_COMPARED_IN_PAIRS:
        pairs = [(later, earlier) for earlier, later in combinations(names, 2)]
    else:
        against = names[0] if baseline is None else baseline
        pairs = [(name, against) for name in names if name != against]
    return differences(runs, "condition", measures, pairs)
