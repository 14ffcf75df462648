"""The report's part on whatever else a run logged: its language's measures, and its game's own."""

from collections.abc import Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.population.tables import CURVES
from emcomm.analysis.report import plotting
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.page import Block, Plot, Section, Table
from emcomm.analysis.statistics.intervals import ENDS

_MOST_PANELS = 16
_COLUMNS = 4


def _over_rounds(curves: pd.DataFrame, names: Sequence[str]) -> Figure:
    figure, grid = plotting.panels(len(names), min(len(names), _COLUMNS), height=2.4)
    plotting.bands(grid, curves, "condition", "round", {name: name for name in names})
    plotting.legend(figure, grid[0])
    return figure


def sections(tables: Tables) -> list[Section]:
    curves, summary = tables["curves"], tables["summary"].set_index("condition")
    names = [name for name in curves if f"{name}_low" in curves and name not in CURVES]
    if not names:
        return []
    by_name = {name: summary[[name + end for end in ENDS]] for name in names}
    columns = [f"mean{end}" for end in ENDS]
    rows = pd.concat(
        {name: values.set_axis(columns, axis=1) for name, values in by_name.items()},
        names=["measure"],
    )
    caption = "At the latest snapshot: means over runs, with 95% intervals."
    blocks: list[Block] = [Table(caption, rows.dropna(subset="mean").reset_index())]
    changes = curves.groupby("condition")[names].nunique().max() > 1
    if drawn := [name for name in names if changes[name]][:_MOST_PANELS]:
        caption = "The measures that changed. Shading is the 95% interval over runs."
        blocks.append(Plot("measures", caption, partial(_over_rounds, curves, drawn)))
    return [Section("Measures", blocks)]
