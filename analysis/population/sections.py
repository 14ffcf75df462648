"""The parts of the report that every game has."""

from collections.abc import Mapping, Sequence
from functools import partial

import pandas as pd
from matplotlib.figure import Figure

from emcomm.analysis.population import logged_figures
from emcomm.analysis.population.history import History
from emcomm.analysis.population.network_figure import networks
from emcomm.analysis.population.success import KINDS
from emcomm.analysis.report import plotting
from emcomm.analysis.report.frames import Tables
from emcomm.analysis.report.page import Block, Plot, Section, Table

_MOST_EXAMPLES = 3
_LEARNING = {"reward": "reward", "terms": "terms per agent", "agreement": "agreement"}
_CHANGE = {
    "like_final": "named as at the end",
    "renamed": "renamed since last snapshot",
    "agreement_within": "agreement within communities",
    "agreement_between": "agreement between communities",
}


def examples(histories: Sequence[History]) -> list[History]:
    """The first folder of each of the first conditions that have more than one agent."""
    firsts: dict[str, History] = {}
    for history in histories:
        if history.source.shape.population > 1:
            firsts.setdefault(history.source.condition, history)
    return list(firsts.values())[:_MOST_EXAMPLES]


def summary_table(tables: Tables, caption: str, measures: Sequence[str]) -> Table:
    columns = [measure + end for measure in measures for end in ("", "_low", "_high")]
    summary = tables["summary"].rename(columns={"n": "runs"})
    return Table(caption, summary.reindex(columns=["condition", "runs", *columns]))


def _over_rounds(table: pd.DataFrame, measures: Mapping[str, str], marker: str) -> Figure:
    figure, grid = plotting.panels(len(measures))
    plotting.bands(grid, table, "condition", "round", measures, marker=marker)
    for axes, measure in zip(grid, measures, strict=True):
        if measure != "reward":  # a game may pay on any scale
            axes.set_ylim(0, None if measure == "terms" else 1.03)
    plotting.legend(figure, grid[0])
    return figure


def _success_matrices(success: pd.DataFrame, histories: Sequence[History]) -> Figure:
    figure, grid = plotting.panels(len(histories), height=4.2 if len(histories) < 3 else 3.2)
    for axes, history in zip(grid, histories, strict=True):
        rows = success[success.folder == history.source.name]
        matrix = rows.pivot_table("reward", "speaker", "listener")
        order = history.dialect[0, matrix.index].argsort(kind="stable")
        image = axes.imshow(matrix.iloc[order, order], vmin=0, vmax=success.reward.max())
        axes.set(title=plotting.label(history.source.name), xticks=[], yticks=[])
        axes.set(xlabel="listener", ylabel="speaker")
    figure.colorbar(image, ax=grid, label="reward", shrink=0.8)
    return figure


def overview(histories: Sequence[History], tables: Tables) -> Section:
    unfinished = [h.source for h in histories if h.rounds[-1] < h.source.shape.rounds]
    blocks: list[Block] = [
        f"{source.name} is unfinished: its latest snapshot is of round {source.last_round:,} "
        f"of {source.shape.rounds:,}."
        for source in unfinished[:10]
    ]
    caption = "Means over runs, with 95% intervals by Student's t."
    blocks.append(summary_table(tables, caption, [*_LEARNING, "shared_terms", "dialects"]))
    return Section("Overview", blocks)


def _learning(tables: Tables) -> Section:
    curves, change = tables["curves"], tables["change"]
    shown = len(plotting.PALETTE)
    note = f" The first {shown} conditions are drawn." if len(tables["summary"]) > shown else ""
    measures = dict(list(_CHANGE.items())[: 4 if change.agreement_between.notna().any() else 2])
    plots = [
        Plot(
            "learning",
            "Greedy play between partners. Agreement is the chance that two agents have the same "
            f"word for a stimulus. Shading is the 95% interval over runs.{note}",
            partial(_over_rounds, curves, _LEARNING, ""),
        ),
        Plot(
            "change",
            f"Shares of the stimuli, by each community's commonest word, at each snapshot.{note}",
            partial(_over_rounds, change, measures, "."),
        ),
    ]
    return Section("Learning and change", plots)


def _society(shown: Sequence[History], tables: Tables) -> Section:
    success = tables["success"]
    blocks: list[Block] = [
        Plot(
            "network",
            "The first run's agents, colored by dialect; dialects after the tenth are gray. Lines "
            "are the network's edges or, where all may meet, recent games.",
            partial(networks, shown),
        )
    ]
    if played := [h for h in shown if (success.folder == h.source.name).any()]:
        caption = "A panel of the first run's agents, all playing each other, ordered by dialect."
        blocks.append(Plot("success", caption, partial(_success_matrices, success, played)))
    caption = "Strangers share no edge of the network, or live in different communities."
    measures = [*KINDS, "agreement_within", "agreement_between", "largest_dialect"]
    return Section("Society", [*blocks, summary_table(tables, caption, measures)])


def _settings(conditions: pd.DataFrame) -> Section:
    texts = conditions.astype("string").fillna("none").set_index("condition")
    varies = texts.nunique() > 1
    shared = texts.iloc[0][~varies].rename_axis("setting").reset_index(name="value")
    blocks = [Table("Settings that all runs share.", shared)]
    if varies.any():
        blocks.insert(0, Table("Settings that differ.", texts.loc[:, varies].reset_index()))
    return Section("Settings", blocks)


def details(histories: Sequence[History], tables: Tables) -> list[Section]:
    society = [_society(shown, tables)] if (shown := examples(histories)) else []
    return [
        _learning(tables),
        *logged_figures.sections(tables),
        *society,
        _settings(tables["conditions"]),
    ]
