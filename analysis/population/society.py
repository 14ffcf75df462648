"""The parts of the report on dialects, and on who understands whom."""

from collections.abc import Sequence
from functools import partial

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.population.conditions import by_condition
from emcomm.analysis.population.history import History
from emcomm.analysis.population.network_figure import DIALECT_COLORS, networks
from emcomm.analysis.population.overview import summary_table
from emcomm.analysis.population.success import KINDS
from emcomm.analysis.report import Block, Plot, Section, Table, plotting
from emcomm.analysis.report.frames import RUN, Tables
from emcomm.experiment.wording import counted, listed, spans

DIALECTS = "Dialects and society"
"""The section's title."""
_MOST_EXAMPLES = 3
_MOST_SPEAKERS_LISTED = 60
_MOST_TICKS = 12


def examples(histories: Sequence[History]) -> list[History]:
    """The first folder of each of the first conditions that have more than one agent."""
    firsts = (first for first, *_ in by_condition(histories).values())
    return [first for first in firsts if first.source.shape.population > 1][:_MOST_EXAMPLES]


def of_first_run(table: pd.DataFrame, history: History) -> pd.DataFrame:
    source = history.source
    return table[(table.folder == source.name) & (table.run == source.first_run)]


def _success_matrices(success: pd.DataFrame, histories: Sequence[History]) -> Figure:
    figure, grid = plotting.panels(len(histories), height=3.8 if len(histories) < 3 else 2.8)
    scale = min(success.reward.min(), 0), success.reward.max()
    for axes, history in zip(grid, histories, strict=True):
        matrix = of_first_run(success, history).pivot_table("reward", "speaker", "listener")
        dialect = history.dialect[0, matrix.index]
        order = dialect.argsort(kind="stable")
        image = axes.imshow(matrix.iloc[order, order], vmin=scale[0], vmax=scale[1])
        numbers, starts, sizes = np.unique(dialect[order], return_index=True, return_counts=True)
        for draw in (axes.hlines, axes.vlines):
            draw(starts[1:] - 0.5, -0.5, len(order) - 0.5, color="white", linewidth=0.6)
        has_room = sizes >= len(order) / (2 * _MOST_TICKS)
        for axis in (axes.xaxis, axes.yaxis):
            axis.set_ticks((starts + (sizes - 1) / 2)[has_room], numbers[has_room])
        axes.tick_params(length=0)
        axes.set_title(plotting.label(history.source.name))
        axes.set(xlabel="listeners, by dialect", ylabel="speakers, by dialect")
    figure.colorbar(image, ax=grid, label="reward", shrink=0.8)
    return figure


def _speakers(seats: pd.DataFrame) -> str:
    if "name" in seats and seats["name"].notna().all():
        return listed(
            [f"{row.name} ({row.seat})" for row in seats.itertuples()], _MOST_SPEAKERS_LISTED
        )
    return spans(seats.seat, _MOST_SPEAKERS_LISTED)


def _understanding(dialects: pd.DataFrame) -> str:
    """Whether speakers understand each other better than they do the agents next to them."""
    both = dialects.dropna(subset=["reward_within", "reward_with_neighbours"])
    if both.empty:
        return ""
    within, across = (
        np.average(both[name], weights=both.agents)
        for name in ("reward_within", "reward_with_neighbours")
    )
    return (
        f" Speakers of one dialect earn {within:.2f} together, and {across:.2f} with "
        "neighbours who speak another."
    )


def _dialects(history: History, tables: Tables) -> list[Block]:
    dialects, seats = (of_first_run(tables[name], history) for name in ("dialects", "seats"))
    run = f"{history.source.name}, run {history.source.first_run}"
    if len(dialects) == 1:
        return [f"In {run}, all {len(seats):,} agents speak one dialect."]
    by_dialect = seats.groupby("dialect")
    rows = dialects.drop(columns=RUN).assign(speakers=[_speakers(some) for _, some in by_dialect])
    if seats.community.nunique() > 1:
        rows["communities"] = [spans(some.community) for _, some in by_dialect]
    caption = (
        f"The {counted(len(rows), 'dialect')} of {run}.{_understanding(rows)} Speakers are listed "
        "by seat, their place in the network. A reward is blank if the panel has no such pair."
    )
    return [Table(caption, rows, dict(enumerate(DIALECT_COLORS)))]


def society(histories: Sequence[History], tables: Tables) -> list[Section]:
    if not (shown := examples(histories)):
        return []
    success = tables["success"]
    caption = (
        "Each dot is an agent, in its dialect's color; in a small network it shows its seat's "
        "number. Lines are the network's edges or, where all may meet, recent games."
    )
    blocks: list[Block] = [
        "A dialect is a group of agents who mostly have the same words. They are numbered from the "
        f"largest down. Figures show the first run of {listed([h.source.name for h in shown])}; "
        "the tables dialects and seats have every run.",
        summary_table(tables, "Over all runs.", ["dialects", "largest_dialect", *KINDS]),
        Plot("network", caption, partial(networks, shown)),
    ]
    if played := [history for history in shown if len(of_first_run(success, history))]:
        caption = "Who understands whom: each agent of the panel speaks to each, itself included."
        blocks.append(Plot("success", caption, partial(_success_matrices, success, played)))
    blocks += [block for history in shown for block in _dialects(history, tables)]
    return [Section(DIALECTS, blocks)]
